# SPDX-License-Identifier: BSD-3-Clause
"""Reads the network file, a node's file and its key file.

It reads only the plain form of each setting, and leaves validation to 'pvctl check'.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from .crypto import Keys
from .wire import SECOND

FileName = str | PathLike[str]
Prefix = IPv4Network | IPv6Network
Settings = dict[str, Any]

_UNITS = {"us": 1000, "ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
_UNITS["d"] = 24 * _UNITS["h"]


class ConfigError(ValueError):
    """A file cannot be used, or a node refuses a path."""


@contextmanager
def reading(file: FileName) -> Iterator[None]:
    """Turns any error in its block into a ConfigError that names the file."""
    try:
        yield
    except ConfigError:
        raise
    except KeyError as error:
        raise ConfigError(f"{file}: {error} is missing or unknown") from error
    except (OSError, ValueError, TypeError, AttributeError, IndexError, yaml.YAMLError) as error:
        raise ConfigError(f"{file}: {error}") from error


def check_version(version: object) -> None:
    if str(version) != "1":
        raise ValueError("this release reads version 1; upgrade pathval")


def _load(text: bytes) -> Settings:
    # Every value stays text: YAML 1.1 would make a number of some MAC addresses, and True of 'on'.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    settings: Settings = yaml.load(text, loader)
    check_version(settings["version"])
    return settings


def listed(value: Any) -> list[Any]:
    """Returns a setting as a list. A list of one may be written as a plain value."""
    return value if isinstance(value, list) else [value] if value else []


def duration(text: str) -> int:
    """Parses a duration such as '20ms' into nanoseconds."""
    if not (match := re.fullmatch(r"(\d+)(us|ms|s|m|h|d)", text)):
        raise ValueError(f"'{text}' is not a duration")
    return int(match[1]) * _UNITS[match[2]]


def tag_prefix(text: str) -> tuple[int, int]:
    """Parses a prefix of ICING's tags, such as '0x80000000/8', into the tag and its bits."""
    tag, bits = text.split("/")
    return int(tag, 0), int(bits)


def prefixes(settings: Settings) -> list[Prefix]:
    return [ip_network(prefix) for prefix in listed(settings.get("prefixes"))]


@dataclass(frozen=True)
class Member:
    """A node as the network file has it."""

    name: str
    id: int
    public_key: bytes


@dataclass(frozen=True)
class Link:
    """A link as one of its ends sees it."""

    node: Member
    peer: Member
    interface: int
    address: bytes  # all zeros at an end that roams
    peer_address: bytes
    encapsulation: str
    udp_port: int
    vlan: int
    mtu: int
    dscp: int | None  # None if each packet has that of the packet inside it


class Network:
    """The contents of a network file. Its links are indexed by the names of both ends."""

    def __init__(self, text: bytes) -> None:
        settings = _load(text)
        self.epoch_length = duration(settings.get("epoch_length", "1d"))
        self.lifetime = duration(settings.get("lifetime", "2s"))
        self.skew = duration(settings.get("skew", "1s"))
        self.members = {
            each["name"]: Member(
                each["name"], int(each["id"]), base64.b64decode(each["public_key"])
            )
            for each in settings["nodes"]
        }
        self.links: dict[tuple[str, str], Link] = {}
        for link in settings["links"]:
            one, other = link["ends"]
            self._add_link(link, one, other)
            self._add_link(link, other, one)

    def _add_link(self, link: Settings, near: Settings, far: Settings) -> None:
        encapsulation = link.get("encapsulation", "udp")

        def address(end: Settings) -> bytes:
            if end["address"].lower() == "any":
                return bytes(len(address(far if end is near else near)))
            if encapsulation == "ethernet":
                return bytes.fromhex(end["address"].replace(":", ""))
            return ip_address(end["address"]).packed

        self.links[near["node"], far["node"]] = Link(
            node=self.members[near["node"]],
            peer=self.members[far["node"]],
            interface=int(near["interface"]),
            address=address(near),
            peer_address=address(far),
            encapsulation=encapsulation,
            udp_port=int(link.get("udp_port", 7253)),
            vlan=int(near.get("vlan") or link.get("vlan") or 0),
            mtu=int(link.get("mtu", 1500)),
            dscp=int(link["dscp"]) if "dscp" in link else None,
        )

    @property
    def epoch_span(self) -> int:
        """For how many nanoseconds after an epoch's start nodes accept its packets."""
        return self.epoch_length + self.lifetime + self.skew

    def epochs_in_use(self, now: int) -> range:
        """Returns the epochs whose packets a node accepts at this time."""
        first = (now - self.epoch_span) // self.epoch_length + 1
        return range(first, (now + self.skew) // self.epoch_length + 1)


_shared_network = lru_cache(maxsize=1)(Network)


class Rule:
    """A rule of a node's policy."""

    def __init__(self, settings: Settings, node_roles: list[str]) -> None:
        self.roles = listed(settings.get("role")) or node_roles
        self.protocols = listed(settings["protocols"])
        self._sources = listed(settings["sources"])
        self._neighbors = listed(settings.get("neighbors", "any"))
        self._must_pass = set(listed(settings.get("must_pass")))
        self._must_avoid = set(listed(settings.get("must_avoid")))
        self.until = 2**64
        if "until" in settings:
            time = datetime.fromisoformat(settings["until"]).replace(tzinfo=UTC)
            self.until = int(time.timestamp()) * SECOND

    def carries(self, protocol: str, neighbors: list[str]) -> bool:
        """Tells whether the rule allows the protocol between two neighbors, or from just one."""
        return (
            protocol in self.protocols
            and ("router" if len(neighbors) == 2 else "destination") in self.roles
            and (self._neighbors == ["any"] or set(neighbors) <= set(self._neighbors))
        )

    def allows(self, protocol: str, names: list[str], hop: int) -> bool:
        """Tells whether the rule allows the path through the named nodes, with this node at hop."""
        return (
            self.carries(protocol, [names[hop - 1], *names[hop + 1 : hop + 2]])
            and (self._sources == ["any"] or names[0] in self._sources)
            and self._must_pass <= set(names)
            and self._must_avoid.isdisjoint(names)
        )


class Config:
    """A node's file, with its network and its keys."""

    def __init__(self, file: FileName) -> None:
        self.file = Path(file)
        with reading(file):
            self.settings = settings = _load(self.file.read_bytes())
            with reading(
                network_file := self.file.parent / settings.get("network", "network.yaml")
            ):
                self.network = _shared_network(network_file.read_bytes())
            self.me = self.network.members[settings["name"]]
            self.roles: list[str] = listed(settings["role"])
            self.options: dict[str, str] = settings.get("options") or {}
            self.policy = [Rule(rule, self.roles) for rule in listed(settings.get("policy"))]
            self.peers: list[Settings] = listed(settings.get("peers"))
            self.paths: list[Settings] = listed(settings.get("paths"))
            ends = {
                e["to"] for p in self.paths for e in [p, *listed(p.get("backups"))] if "to" in e
            }
            if (
                settings.get("require")
                or any("source_prefixes" in path for path in self.paths)
                or any("prefixes" not in peer for peer in self.peers)
                or (self.peers and not ends <= {peer["name"] for peer in self.peers})
            ):
                raise ValueError("the model lacks require, source_prefixes and implied peers")
            self.revoked = {
                tag_prefix(entry["tags"]): int(entry.get("generation", 1))
                for entry in listed(settings.get("revoke"))
            }
            self.keys = _read_key(
                self.file.parent / settings.get("key_file", f"{self.me.name}.key")
            )
            if self.keys.public != self.me.public_key:
                raise ValueError("the network file has another key for this node")
        self.links = {
            link.interface: link for link in self.network.links.values() if link.node == self.me
        }

    @property
    def has_transit(self) -> bool:
        """Tells whether the node is a gateway, and a router as well."""
        return "router" in self.roles and len(self.roles) > 1

    def relays(self, protocol: str) -> bool:
        """Tells whether a rule lists the protocol for the node as a router."""
        return any("router" in r.roles and protocol in r.protocols for r in self.policy)

    def named_file(self, setting: str) -> Path | None:
        """Returns the file that a setting names, relative to the node's file, if it is set."""
        return self.file.parent / self.settings[setting] if setting in self.settings else None

    def consent_until(self, protocol: str, names: list[str]) -> int:
        """Returns the time up to which the policy allows a path, or 0 if it does not."""
        hop = names.index(self.me.name)
        return max((r.until for r in self.policy if r.allows(protocol, names, hop)), default=0)


def _read_key(file: Path) -> Keys:
    with reading(file):
        words = file.read_text().split()
        if len(words) != 3 or words[0] != "pathval-secret-key":
            raise ValueError("this is not a key file")
        check_version(words[1])
        return Keys(base64.b64decode(words[2]))

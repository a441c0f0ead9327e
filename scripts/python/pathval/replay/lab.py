# SPDX-License-Identifier: BSD-3-Clause
"""Reads what a replay needs from a lab's files. The nodes themselves validate the files."""

import ipaddress
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from . import programs, wire
from .errors import Failure
from .units import UNITS_NS, duration_ns

FILE_SETTINGS = ("network", "key_file", "session_file", "audit_log")

# Every scalar stays text, so that a node called 'no' or '010' keeps its name.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_settings(file: Path) -> Any:
    try:
        return yaml.load(file.read_bytes(), _LOADER)
    except OSError as error:
        raise Failure(f"{file}: cannot read it: {error.strerror}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{file}:{mark.line + 1}" if mark else file
        raise Failure(f"{place}: this is not valid YAML; mend it") from None


def write_settings(file: Path, settings: Any) -> None:
    file.write_text(yaml.safe_dump(settings))


def as_list(value: Any) -> list[Any]:
    """Returns a setting as a list. A list of one may be written as a plain value."""
    return value if isinstance(value, list) else [value] if value else []


@dataclass(frozen=True)
class Node:
    file: Path
    settings: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.settings["name"])

    @property
    def role(self) -> str:
        roles = as_list(self.settings["role"])
        if len(roles) != 1:
            raise Failure(f"{self.file}: role: a replay runs each node in one role; give it one")
        return str(roles[0]).lower()

    def path_of(self, setting: str) -> Path:
        return self.file.parent / str(self.settings[setting])

    def files(self) -> Iterator[Path]:
        yield self.file
        yield from (self.path_of(name) for name in FILE_SETTINGS if name in self.settings)
        yield from (self.file.parent / name for name in as_list(self.settings.get("delegations")))

    def check(self) -> None:
        """Runs 'pvctl check', so that a message names the user's file and not a copy."""
        programs.pvctl("check", self.file.absolute())

    def variant(self, folder: Path, **changes: str | Path | None) -> "Node":
        """Copies the node's file to another folder, with settings changed, or removed by None."""
        settings = dict(self.settings)
        for name in settings.keys() & FILE_SETTINGS:
            settings[name] = str(self.path_of(name).absolute())
        # Only provisioning reads these files.
        for name, value in {"delegations": None, **changes}.items():
            if value is None:
                settings.pop(name, None)
            else:
                settings[name] = str(value)
        write_settings(folder / self.file.name, settings)
        return Node(folder / self.file.name, settings)


@dataclass(frozen=True)
class Lab:
    protocol: str
    nodes: list[Node]  # by hop, from the source
    links: dict[int, wire.Link]  # by the hop that they lead to
    files: list[Path]
    is_own: bool = False  # it was made for this run, so the run may change it

    @property
    def hops(self) -> int:
        return len(self.nodes) - 1

    @property
    def audited(self) -> bool:
        listed = programs.ask("protocols")["protocols"]
        return any(p["name"] == self.protocol and p["capabilities"]["retroactive"] for p in listed)

    @property
    def epoch_s(self) -> float:
        setting = read_settings(self.nodes[0].path_of("network")).get("epoch_length", "")
        return (duration_ns(setting.lower()) or UNITS_NS["d"]) / UNITS_NS["s"]

    @property
    def udp_ports(self) -> set[int]:
        return {wire.UDP_PORT, *(link.udp_port for link in self.links.values())}


def _address(text: str, encapsulation: str) -> bytes:
    if encapsulation == "ethernet":
        return bytes.fromhex(text.replace(":", "").replace("-", ""))
    return ipaddress.ip_address(text).packed


def _link(network: Any, sender: str, receiver: str) -> wire.Link:
    for link in as_list(network["links"]):
        ends = {end["node"]: end for end in link["ends"]}
        if ends.keys() == {sender, receiver}:
            encapsulation = link.get("encapsulation", "udp").lower()
            return wire.Link(
                encapsulation,
                _address(ends[sender]["address"], encapsulation),
                _address(ends[receiver]["address"], encapsulation),
                int(link.get("udp_port", wire.UDP_PORT)),
                int(ends[receiver].get("vlan", link.get("vlan", 0))),
            )
    raise LookupError


def _nodes_in(folder: Path) -> list[Node]:
    found = ((file, read_settings(file)) for file in sorted(folder.glob("*.yaml")))
    return [
        Node(file, {"network": "network.yaml", "key_file": f"{settings['name']}.key"} | settings)
        for file, settings in found
        if isinstance(settings, dict) and {"name", "role"} <= settings.keys()
    ]


def _follow_path(folder: Path, source: Node, everyone: Sequence[Node]) -> Lab:
    """Returns the lab of the nodes and links along the source's only path."""
    paths = as_list(source.settings["paths"])
    if len(paths) > 1:
        raise Failure(f"{source.file}: paths: a replay follows one path; remove the others")
    nodes = [source]
    for name in [*as_list(paths[0].get("via")), paths[0]["to"]]:
        named = [node for node in everyone if node.name == name]
        if len(named) != 1:
            raise Failure(
                f"{folder}: the path crosses {name}, which has {len(named)} files here; give it one"
            )
        nodes += named
    network = read_settings(source.path_of("network"))
    links = {
        hop: _link(network, nodes[hop - 1].name, nodes[hop].name) for hop in range(1, len(nodes))
    }
    files = [file for node in everyone for file in node.files()]
    return Lab(paths[0]["protocol"].lower(), nodes, links, files)


def load(folder: Path) -> Lab:
    if not folder.is_dir():
        raise Failure(f"{folder}: --lab: there is no such folder; make it with pvctl lab")
    everyone = _nodes_in(folder)
    sources = [node for node in everyone if node.role == "source"]
    if len(sources) != 1:
        raise Failure(
            f"{folder}: --lab: it has the files of {len(sources)} sources, and needs one; "
            "make a lab with pvctl lab"
        )
    try:
        return _follow_path(folder, sources[0], everyone)
    except (LookupError, TypeError, ValueError, AttributeError):
        sources[0].check()  # it can say what is wrong, and where
        raise Failure(
            f"{sources[0].file}: paths: cannot follow the path; write it as pvctl lab does"
        ) from None


def make(folder: Path, options: Sequence[str]) -> Lab:
    programs.pvctl("lab", folder, *options)
    return replace(load(folder), is_own=True)

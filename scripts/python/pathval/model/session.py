# SPDX-License-Identifier: BSD-3-Clause
"""Describes paths and their legs, and reads and writes session files."""

import json
import os
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path as File
from typing import NamedTuple

from .config import Config, Member, Network, Settings, check_version, reading
from .crypto import be, number, sha256
from .protocols import Protocol, protocol_named


class Grant(NamedTuple):
    """What one hop gives a leg: a public part, and a secret part for each of the two ends."""

    public: bytes = b""
    for_sender: bytes = b""
    for_receiver: bytes = b""


class Hop(NamedTuple):
    node: Member
    ingress: int
    egress: int
    tag_block: int


@dataclass
class Path:
    """A named route from a source to a destination, with its protocol and options."""

    network: Network
    name: str
    protocol: Protocol
    options: dict[str, str]
    names: list[str]
    tag_blocks: list[int]
    backup: bool = False

    @property
    def option(self) -> str:
        """The value of the path's option. Beside the binding, no protocol has more than one."""
        option = self.protocol.option
        return self.options.get(option.name, option.default) if option else ""

    @property
    def full(self) -> bool:
        return self.options.get("binding") == "full"

    @cached_property
    def number(self) -> int:
        """The number that identifies the path among those of its source."""
        return number(sha256(self.name.encode())[:4]) or 1

    @cached_property
    def hops(self) -> list[Hop]:
        """The hops in order, from the source to the destination."""

        def interface(at: int, toward: int) -> int:
            if not 0 <= toward < len(self.names):
                return 0
            return self.network.links[self.names[at], self.names[toward]].interface

        blocks = self.tag_blocks or [0] * len(self.names)
        return [
            Hop(self.network.members[name], interface(i, i - 1), interface(i, i + 1), blocks[i])
            for i, name in enumerate(self.names)
        ]

    @cached_property
    def digest(self) -> bytes:
        """The hash of all that the nodes of a session must agree on."""

        def numbers(*values: int) -> bytes:
            return b"".join(be(value, 8) for value in values)

        times = self.network.epoch_length, self.network.lifetime, self.network.skew
        text = numbers(self.protocol.number, self.number, *times, len(self.hops) - 1)
        for hop in self.hops:
            text += numbers(hop.node.id, hop.ingress, hop.egress)
            text += numbers(hop.tag_block) if self.tag_blocks else b""
            text += hop.node.public_key
        if (option := self.protocol.option) and self.option != option.default:
            text += numbers(option.place, option.code(self.option))
        if self.full and self.protocol.binding_place is not None:
            text += numbers(self.protocol.binding_place, 1)
        return sha256(text)


@dataclass
class Leg:
    """One direction of a session in one epoch. Hops and grants are in the order of travel."""

    path: Path
    epoch: int
    reverse: bool
    grants: list[Grant] = field(default_factory=list)

    @cached_property
    def hops(self) -> list[Hop]:
        if not self.reverse:
            return self.path.hops
        return [h._replace(ingress=h.egress, egress=h.ingress) for h in reversed(self.path.hops)]

    @property
    def n(self) -> int:
        return len(self.hops) - 1

    @cached_property
    def session_id(self) -> bytes:
        return sha256(self.path.digest, be(self.epoch, 8), be(self.reverse, 8))[:16]


def read_path(network: Network, entry: Settings) -> Path:
    """Makes a path from an entry of a session file, or of the list of audited paths."""
    path = Path(
        network,
        entry["name"],
        protocol_named(entry["protocol"]),
        entry["options"],
        entry["nodes"],
        entry["tag_blocks"],
        entry.get("backup", False),
    )
    if path.digest.hex() != entry["digest"]:
        raise ValueError(f"the network has changed since '{path.name}' was set up")
    return path


def read_json(file: File, format_name: str) -> Settings:
    contents: Settings = json.loads(file.read_bytes())
    if contents["format"] != format_name:
        raise ValueError(f"its format is not {format_name}")
    check_version(contents["version"])
    return contents


def read_sessions(config: Config) -> list[Leg]:
    if not (file := config.named_file("session_file")):
        return []
    legs = []
    with reading(file):
        for entry in read_json(file, "pathval-sessions")["sessions"]:
            path = read_path(config.network, entry)
            for direction in ("forward", "reverse"):
                for epoch, row in enumerate(entry[direction], entry["first_epoch"]):
                    grants = [Grant(*map(bytes.fromhex, parts)) for parts in row]
                    legs.append(Leg(path, epoch, direction == "reverse", grants))
    return legs


def write_sessions(config: Config, file: File, sessions: list[list[Leg]]) -> None:
    """Writes a node's session file, with only those parts of grants that are for the node.

    Each session is a list of its legs by rising epoch.
    """

    def parts(leg: Leg, grant: Grant) -> list[str]:
        return [
            grant.public.hex(),
            grant.for_sender.hex() if leg.hops[0].node == config.me else "",
            grant.for_receiver.hex() if leg.hops[-1].node == config.me else "",
        ]

    def entry(legs: list[Leg]) -> Settings:
        path, option = legs[0].path, legs[0].path.protocol.option
        options = {option.name: path.option} if option else {}
        return {
            "name": path.name,
            "protocol": path.protocol.name,
            "options": options | ({"binding": "full"} if path.full else {}),
            "nodes": path.names,
            "tag_blocks": path.tag_blocks,
            **({"backup": True} if path.backup else {}),
            "digest": path.digest.hex(),
            "first_epoch": legs[0].epoch,
            "forward": [[parts(leg, g) for g in leg.grants] for leg in legs if not leg.reverse],
            "reverse": [[parts(leg, g) for g in leg.grants] for leg in legs if leg.reverse],
        }

    heading = {"format": "pathval-sessions", "version": 1, "node": config.me.name}
    text = json.dumps({**heading, "sessions": [entry(legs) for legs in sessions]})
    target = File(file).resolve()
    descriptor, temporary = tempfile.mkstemp(".tmp", f"{target.name}.", target.parent)
    try:
        with open(descriptor, "w") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(descriptor)
        os.replace(temporary, target)
    finally:
        File(temporary).unlink(missing_ok=True)

# SPDX-License-Identifier: BSD-3-Clause
"""Defines the interface between a node and a protocol, and the checks that protocols share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from . import links
from .choices import Choices
from .config import Config, Link
from .crypto import be
from .protocols import Protocol
from .session import Grant, Leg
from .wire import FULL_BINDING, Common, Drop, Kind, require, stamp_time


@dataclass(frozen=True)
class Arrival:
    """A packet that has come in on a link, with its common header parsed."""

    common: Common
    body: bytes  # all that follows the common header
    link: Link
    flow: int
    now: int
    mark: int = 0  # the ECN field of the outer header


class Sent(NamedTuple):
    """A packet that this node has originated."""

    packet: bytes
    stamp: bytes = b""
    proof: bytes = b""  # the proof that the packet's receipt should hold


class Forward(NamedTuple):
    """The outcome that a packet goes on through the egress interface."""

    packet: bytes
    egress: int
    flow: int
    mark: int = 0  # the ECN field that the packet came with


class Accept(NamedTuple):
    """The outcome that a packet has reached its receiver and is valid."""

    leg: Leg
    kind: int
    payload: bytes
    stamp: bytes = b""
    proof: bytes = b""  # the proof to put in the packet's receipt
    mark: int = 0  # the ECN field that the packet came with


class Reported(Drop):
    """A drop that is reported to the sender, in a 'failed' receipt or in an error packet."""

    def __init__(self, reason: str, report: Accept | Forward) -> None:
        super().__init__(reason)
        self.report = report


Outcome = Forward | Accept | Drop


class Family(ABC):
    """The base class of a protocol instance, which is one protocol at one node."""

    routers_hold_sessions = False

    def __init__(self, protocol: Protocol, config: Config, legs: list[Leg], choices: Choices):
        self.protocol = protocol
        self.config = config
        self.network = config.network
        self.choices = choices
        self.legs = [leg for leg in legs if leg.path.protocol == protocol]
        self._duplicate_filter: set[Hashable] = set()

    @abstractmethod
    def grant(self, leg: Leg, i: int, until: int) -> Grant:
        """Returns this node's grant as hop i. The leg already has the grants of the later hops."""

    @abstractmethod
    def header_len(self, leg: Leg) -> int:
        """Returns the most bytes that the protocol adds to a payload, with the common header."""

    @abstractmethod
    def originate(self, leg: Leg, kind: Kind, payloads: list[bytes], now: int) -> list[Sent]:
        """Wraps each payload in a packet for the leg, as its sender."""

    @abstractmethod
    def receive(self, arrival: Arrival) -> list[Outcome]:
        """Validates a packet, and then updates or accepts it. It may also raise Drop."""

    def poll(self, now: int, *, ending: bool) -> list[Outcome]:
        """Returns the outcomes of the held packets that have timed out, or of all if ending."""
        return []

    @property
    def demands_full(self) -> bool:
        """Whether this node's options refuse packets without the full binding."""
        has_option = self.protocol.binding_place is not None
        return has_option and self.config.options.get("binding") == "full"

    def has_kind(self, kind: int) -> bool:
        return kind in (Kind.DATA, Kind.PROBE) or (
            kind == Kind.CONFIRMATION and self.protocol.confirms
        )

    def proof_len(self, leg: Leg) -> int:
        """Returns the length of the proof in a receipt."""
        return 0

    def common(self, leg: Leg, kind: Kind, payload: bytes) -> Common:
        """Returns the common header of a new packet."""
        flags = FULL_BINDING * leg.path.full | leg.epoch % 16
        return Common(self.protocol.number, kind, flags, 1, leg.n, len(payload))

    def new_stamp(self, now: int) -> bytes:
        return be(self.choices.stamp(now), 8)

    def epoch_key(self, purpose: int, epoch: int) -> bytes:
        return self.config.keys.epoch_key(self.protocol.number, purpose, epoch)

    def check_stamp(self, stamp: bytes, now: int) -> None:
        age = now - stamp_time(stamp)
        require(age <= self.network.lifetime + self.network.skew, "too_old")
        require(age >= -self.network.skew, "too_new")

    def epoch_of(self, arrival: Arrival) -> int:
        """Returns the epoch in use whose low bits the packet has, or raises Drop."""
        for epoch in self.network.epochs_in_use(arrival.now):
            if epoch % 16 == arrival.common.flags % 16:
                return epoch
        raise Drop("bad_epoch")

    def legs_toward_here(self, epoch: int) -> Iterator[Leg]:
        """Yields the legs of an epoch that this node receives or forwards."""
        me = self.config.me
        return (leg for leg in self.legs if leg.epoch == epoch and leg.hops[0].node != me)

    def find_leg(self, epoch: int, matches: Callable[[Leg], bool]) -> Leg:
        for leg in filter(matches, self.legs_toward_here(epoch)):
            return leg
        raise Drop("unknown_session")

    def leg_with_id(self, arrival: Arrival, session_id: bytes) -> Leg:
        return self.find_leg(self.epoch_of(arrival), lambda leg: leg.session_id == session_id)

    def check_place(self, arrival: Arrival, leg: Leg) -> None:
        """Checks that the packet's hop and ingress are this node's in the session."""
        i, n = arrival.common.hop, arrival.common.n
        require(n == leg.n and leg.hops[i].node == self.config.me, "bad_hop")
        require(arrival.link.interface == leg.hops[i].ingress, "wrong_ingress")

    def check_egress(self, egress: int, packet_len: int) -> None:
        require(egress in self.config.links, "unknown_link")
        require(packet_len <= links.room(self.config.links[egress]), "too_big")

    def check_new(self, identity: Hashable) -> None:
        """Drops a replay. The duplicate filter is an exact set that never forgets."""
        if self.config.settings.get("replay") not in ("off", "false"):
            require(identity not in self._duplicate_filter, "replayed")
            self._duplicate_filter.add(identity)

    def checks_payload(self, common: Common) -> bool:
        """Tells whether this node hashes the payload.

        The programs' 'adaptive' check samples by a secret, so the model treats it as 'off'.
        """
        return common.hop == common.n or self.config.options.get("payload_check") == "always"

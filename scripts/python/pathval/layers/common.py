# SPDX-License-Identifier: BSD-3-Clause
"""Defines the layer of the common header, and the base class of the protocols' headers."""

from typing import Any

from scapy.fields import BitField, ByteEnumField, ByteField, ShortField
from scapy.layers.inet import IP
from scapy.layers.inet6 import IPv6
from scapy.packet import Packet, Raw

from .fields import Bytes, Layer
from .payloads import Confirmation, ICINGError, Probe

DATA, CONTROL, CONFIRMATION, ERROR, PROBE = range(5)
FULL_BINDING = 1  # among the four bits of flags
KINDS = dict(enumerate(["data", "control", "confirmation", "error", "probe"]))
PROTOCOLS = dict(
    enumerate(
        [
            "none",
            *(f"epic-l{level}" for level in range(5)),
            *("opt", "opt-ext", "opt-origin", "opt-trace", "opt-retro"),
            *("icing", "symphony", "symphony-pr", "atomos", "atomos-sas"),
        ]
    )
)
_PAYLOADS: dict[int, type[Packet]] = {CONFIRMATION: Confirmation, ERROR: ICINGError, PROBE: Probe}


class Header(Layer):
    """The base class of the headers between the common header and the payload."""

    def implied(self) -> dict[str, int]:
        """Returns values for the fields of the common header that the user has left as None."""
        kinds = (kind for kind, cls in _PAYLOADS.items() if isinstance(self.payload, cls))
        return {"kind": next(kinds, DATA), "hop": 1, "n": self.path_len()}

    def path_len(self) -> int:
        """Returns the number of hops that this header shows, or 1 if it shows none."""
        return 1

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes | None]:
        if self.underlayer is None:
            return s, None
        return s[: self.common("payload_len")], s[self.common("payload_len") :]

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        if self.common("kind") != DATA:
            return _PAYLOADS.get(self.common("kind"), Raw)
        version = payload[0] >> 4
        if version == 4 and 20 <= (payload[0] & 0xF) * 4 <= len(payload):
            return IP
        return IPv6 if version == 6 and len(payload) >= 40 else Raw


class _UpToPayload(Bytes):
    """Takes all bytes but those of the payload, whose length the common header gives."""

    def getfield(self, pkt: Any, s: bytes) -> tuple[bytes, bytes]:
        length = len(s) - pkt.common("payload_len")
        if length < 0:
            raise ValueError("the bytes end inside the payload")
        return s[length:], s[:length]


class UnknownHeader(Header):
    """The header of a protocol that has no layer of its own. The payload must end the packet."""

    name = "unknown protocol"
    fields_desc = [_UpToPayload("data", 8)]

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        known = self.common("kind") in (DATA, PROBE)
        return super().guess_payload_class(payload) if known else Raw


class PathVal(Layer):
    """The common header. Fields that are None follow from the layers above it."""

    name = "pathval"
    fields_desc = [
        ByteField("version", 1),
        ByteEnumField("protocol", 0, PROTOCOLS),
        ByteEnumField("kind", None, KINDS),
        BitField("flags", 0, 4),
        BitField("epoch_bits", 0, 4),
        ByteField("hop", None),
        ByteField("n", None),
        ShortField("payload_len", None),
    ]

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        if self.version != 1:
            return Raw
        return super().guess_payload_class(payload)

    def default_payload_class(self, payload: bytes) -> type[Packet]:
        return UnknownHeader

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        built = bytearray(pkt)
        if isinstance(header := self.payload, Header):
            implied = header.implied()
            for name, at in (("kind", 2), ("hop", 4), ("n", 5)):
                if self.getfieldval(name) is None:
                    built[at] = implied[name]
            if self.payload_len is None:
                built[6:8] = (len(pay) - len(header.self_build())).to_bytes(2, "big")
        return bytes(built) + pay

    def mysummary(self) -> Any:
        return self.sprintf("pathval %protocol% %kind% hop %hop% of %n%")

# SPDX-License-Identifier: BSD-3-Clause
"""Defines the layers for the payloads of confirmations, errors and probes."""

from scapy.fields import (
    ByteEnumField,
    ByteField,
    FlagsField,
    IntField,
    LongField,
    ShortField,
    XLongField,
)
from scapy.packet import Packet

from .fields import Bytes, Layer, Parts

_LAST_EPIC = 5
_PROBE_TYPES = [
    "question",
    "answer",
    "request",
    "grant",
    "report",
    "size question",
    "size answer",
]
_TAGGED = (1, 2, 5, 6, 7)  # the types of probes that may have a tag


class Receipt(Layer):
    name = "receipt"
    fields_desc = [
        XLongField("stamp", 0),
        FlagsField("flags", 0, 8, ["failed"]),
        Bytes("proof", lambda receipt: receipt.parent.proof_len() if receipt.parent else None),
    ]


class Confirmation(Layer):
    name = "confirmation"
    fields_desc = [Parts("receipts", Receipt)]

    def proof_len(self) -> int:
        return 3 * self.common("n") if 1 <= self.common("protocol") <= _LAST_EPIC else 16


class ICINGError(Layer):
    name = "ICING error"
    fields_desc = [
        ByteField("node", 1),
        ByteEnumField(
            "cause",
            1,
            {
                1: "hop_expired",
                2: "bad_proof",
                3: "unknown_link",
                4: "too_big",
                5: "unknown_session",
            },
        ),
        Bytes("original_hash", 31),
    ]


class ProbeTag(Layer):
    name = "probe tag"
    fields_desc = [
        LongField("time_ns", 0),
        IntField("fallback", 0),
        ShortField("length", 66),
        IntField("serial", 0),
        IntField("source_sent", 0),
        IntField("destination_delivered", 0),
        IntField("destination_sent", 0),
        IntField("rtt_us", 0),
        IntField("interval_ms", 0),
        ShortField("mtu", 0),
        ByteEnumField("health", 0, {0: "unknown", 1: "up", 2: "down", 3: "degraded"}),
        Bytes("tag", 16),
        Bytes("padding", lambda _: None),
    ]


class Probe(Layer):
    name = "probe"
    fields_desc = [
        ByteEnumField("type", 1, dict(enumerate(_PROBE_TYPES, 1))),
        LongField("value", 0),
        Bytes("sealed", lambda probe: 0 if probe.type in _TAGGED else None),
    ]

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        return ProbeTag

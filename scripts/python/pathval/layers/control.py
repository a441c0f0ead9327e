# SPDX-License-Identifier: BSD-3-Clause
"""Defines the layers of control packets, and of the set-up messages that they carry."""

from scapy.fields import (
    ByteEnumField,
    ByteField,
    ConditionalField,
    FieldLenField,
    FlagsField,
    IntField,
    LongField,
    ShortField,
    XLongField,
)
from scapy.packet import Packet, Raw

from .common import CONTROL, PROTOCOLS, Header
from .fields import Bytes, Counted, CountedPart, Layer, Part, Parts, Text, Values

_ICING = 11
_REFUSAL = 3
_DRAIN_NOTICE = 16
_SIGNATURE = Bytes("signature", 64)


class CharterOption(Layer):
    name = "option"
    fields_desc = [ByteField("place", 0), IntField("value", 0)]


class Charter(Layer):
    name = "charter"
    fields_desc = [
        LongField("time_ns", 0),
        LongField("epoch", 0),
        ByteEnumField("purpose", 0, {0: "session", 1: "source_audit", 2: "destination_audit"}),
        FlagsField("flags", 0, 8, {0x01: "backup", 0x10: "version_2"}),
        ByteEnumField("protocol", 1, PROTOCOLS),
        FieldLenField("n", None, count_of="nodes", fmt="B", adjust=lambda _, count: count - 1),
        Bytes("digest", 32),
        Text("path_name"),
        Values("nodes", IntField("node", 0), lambda c: c.n + 1, default=[0, 0]),
        Values("tag_blocks", ShortField("block", 0), lambda c: (c.n + 1) * (c.protocol == _ICING)),
        FieldLenField("option_count", None, count_of="options", fmt="B"),
        Parts("options", CharterOption, lambda charter: charter.option_count),
        _SIGNATURE,
    ]


class Entry(Layer):
    name = "entry"
    fields_desc = [Counted("forward"), Counted("reverse"), Counted("sealed"), _SIGNATURE]


class Refusal(Layer):
    name = "refusal"
    fields_desc = [
        IntField("node", 0),
        ByteEnumField("cause", 0, {0: "refuses", 1: "next_is_silent", 2: "epoch_too_old"}),
        Text("reason"),
        _SIGNATURE,
    ]


class Message(Layer):
    name = "message"
    fields_desc = [
        ByteEnumField("step", 1, {1: "request", 2: "answer", _REFUSAL: "refusal"}),
        CountedPart("charter", Charter(), Charter),
        ConditionalField(Parts("entries", Entry), lambda message: message.step != _REFUSAL),
        ConditionalField(Part("refusal", None, Refusal), lambda m: m.step == _REFUSAL),
    ]


class Hello(Layer):
    """The payload of a control packet with no pieces: a question if piece is 1, an answer if 2."""

    name = "hello"
    fields_desc = [XLongField("received", 0), XLongField("cookie", 0)]


class DrainNotice(Layer):
    """The payload of a control packet with no pieces, if piece is 16."""

    name = "drain notice"
    fields_desc = [
        IntField("router", 0),
        LongField("time_ns", 0),
        ByteField("draining", 1),
        _SIGNATURE,
    ]


class Control(Header):
    """A control packet's header. A Message, a Hello or a DrainNotice follows, or else Raw."""

    name = "control"
    fields_desc = [
        XLongField("stamp", 0),
        XLongField("message_id", 0),
        IntField("sender", 0),
        ShortField("message_len", 0),
        ByteField("piece", 0),
        ByteField("pieces", 1),
        Bytes("payload_hash", 16),
        Bytes("mac", 16),
    ]

    def implied(self) -> dict[str, int]:
        return {"kind": CONTROL, "hop": 0, "n": 0}

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        if self.pieces == 0 and self.piece != 0:
            return DrainNotice if self.piece == _DRAIN_NOTICE else Hello
        of_measurement = payload[:1] in (b"\x04", b"\x05")
        return Message if self.pieces == 1 and not of_measurement else Raw

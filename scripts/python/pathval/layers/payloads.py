# SPDX-License-Identifier: BSD-3-Clause
"""The payloads of confirmations, errors and probes."""

from scapy.fields import ByteEnumField, ByteField, FlagsField, LongField, XLongField

from .fields import Bytes, Layer, Parts

_LAST_EPIC = 5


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


class Probe(Layer):
    name = "probe"
    fields_desc = [
        ByteEnumField("type", 1, {1: "question", 2: "answer", 3: "request", 4: "grant"}),
        LongField("value", 0),
        Bytes("sealed", lambda _: None),
    ]

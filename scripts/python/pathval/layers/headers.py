# SPDX-License-Identifier: BSD-3-Clause
"""Defines a layer for each protocol's own header. The field names follow the manual."""

from typing import Any

from scapy.fields import (
    ByteField,
    ConditionalField,
    IntField,
    LongField,
    ShortField,
    XIntField,
    XLongField,
)

from .common import ERROR, FULL_BINDING, Header
from .fields import Bytes, Fields, Layer, Number, Parts, Values

_STAMP = XLongField("stamp", 0)
_SESSION_ID = Bytes("session_id", 16)
_PER_PACKET: Fields = [_STAMP, Bytes("data_hash", 16), _SESSION_ID]


def _n(header: Header) -> int:
    return header.common("n")


def _with_full_binding(name: str, size: int) -> Bytes:
    """Returns a field that is empty unless the common header has the full binding's flag."""
    return Bytes(name, lambda header: size if header.common("flags") & FULL_BINDING else 0)


_HASH_TAIL = _with_full_binding("data_hash_tail", 16)
_HI: Fields = [ShortField("expiry", 0), ShortField("ingress", 0), ShortField("egress", 0)]


class EPICL0Hop(Layer):
    name = "EPIC L0 hop"
    fields_desc = [*_HI, Bytes("v", 3)]


class EPICHop(Layer):
    name = "EPIC hop"
    fields_desc = [*_HI, Bytes("s", 2), Bytes("v", 3)]


_EPIC_PATH: Fields = [
    IntField("src_node", 0),
    IntField("src_host", 0),
    IntField("dest_node", 0),
    IntField("dest_host", 0),
    IntField("ts_path", 0),
]
_EPIC_HOPS = Parts("hops", EPICHop, _n)


class _EPIC(Header):
    def path_len(self) -> int:
        return len(self.hops)


class EPICL0(_EPIC):
    name = "EPIC L0"
    fields_desc = [*_EPIC_PATH, Parts("hops", EPICL0Hop, _n)]


class EPICL1(_EPIC):
    name = "EPIC L1"
    fields_desc = [_STAMP, *_EPIC_PATH, _EPIC_HOPS]


class EPICL2(_EPIC):
    name = "EPIC L2"
    fields_desc = [_STAMP, Bytes("v_sd", 16), *_EPIC_PATH, _EPIC_HOPS]


class EPICL3(_EPIC):
    name = "EPIC L3"
    fields_desc = EPICL2.fields_desc


class EPICL4(_EPIC):
    name = "EPIC L4"
    fields_desc = EPICL2.fields_desc


class OPTHop(Layer):
    """A router's entry. Its proof is an OPV, an OV or empty."""

    name = "OPT hop"
    fields_desc = [
        ShortField("egress", 0),
        Bytes("proof", lambda hop: hop.parent.hop_proof_len() if hop.parent else None),
    ]


_PVF = Bytes("pvf", 16)
_OPT_HOPS = Parts("hops", OPTHop, lambda header: _n(header) - 1)


class _OPT(Header):
    def path_len(self) -> int:
        return len(self.hops) + 1

    def hop_proof_len(self) -> int:
        return 16 if isinstance(self, OPT | OPTExt) else 0


class OPT(_OPT):
    name = "OPT"
    fields_desc = [*_PER_PACKET, _PVF, _OPT_HOPS, Bytes("opv_d", 16)]


class OPTExt(_OPT):
    name = "OPT ext"
    fields_desc = [
        *_PER_PACKET,
        _PVF,
        Bytes("pvf_d", 16),
        _HASH_TAIL,
        _with_full_binding("receiver", 4),
        _OPT_HOPS,
        Bytes("opv_d", 16),
    ]


class OPTOrigin(_OPT):
    name = "OPT origin"
    fields_desc = [*_PER_PACKET, ByteField("ov_len", 16), _OPT_HOPS, Bytes("ov_d", 16)]

    def hop_proof_len(self) -> int:
        return int(self.ov_len)


class OPTTrace(_OPT):
    name = "OPT trace"
    fields_desc = [*_PER_PACKET, _PVF, _OPT_HOPS]


class OPTRetro(_OPT):
    name = "OPT retro"
    fields_desc = [*_PER_PACKET, _PVF, _OPT_HOPS, Bytes("ov_d", 16)]


class ICINGVerifier(Layer):
    name = "ICING verifier"
    fields_desc = [ShortField("expire", 0), Bytes("proofs", 12), Bytes("hardener", 4)]


class ICINGNode(Layer):
    name = "ICING node"
    fields_desc = [Bytes("id", 20), XIntField("tag", 0)]


class ICING(Header):
    name = "ICING"
    fields_desc = [
        _STAMP,
        Parts("verifiers", ICINGVerifier, _n),
        Bytes("v_0", lambda header: 12 if header.common("kind") == ERROR else 0),
        Parts("path", ICINGNode, lambda header: _n(header) + 1),
    ]

    def path_len(self) -> int:
        return len(self.verifiers)


def _share(name: str, whole: int) -> Bytes:
    """Returns a field for one packet's share of a value of whole bytes in a Symphony group."""

    def size(header: Header) -> int:
        if header.group_size not in (1, 2, 4, 8, 16):
            raise ValueError("no group has this size")
        return whole // int(header.group_size)

    return Bytes(name, size, default_size=whole)


_GROUP: Fields = [
    _SESSION_ID,
    XIntField("group_tag", 0),
    ByteField("group_size", 1),
    ByteField("order_tag", 0),
]
_SHARES_OF_V = Values("v", _share("v", 16), _n)


class _Symphony(Header):
    def path_len(self) -> int:
        return len(self.v)


class Symphony(_Symphony):
    name = "Symphony"
    fields_desc = [
        *_GROUP,
        ConditionalField(_STAMP, lambda header: header.order_tag == 0),
        _share("data_hash", 32),
        _share("sigma", 16),
        _SHARES_OF_V,
    ]


class SymphonyPR(_Symphony):
    name = "Symphony PR"
    fields_desc = [
        *_GROUP,
        ByteField("former", 0),
        _STAMP,
        Bytes("data_hash", 32),
        Bytes("sigma", 16),
        _SHARES_OF_V,
        XLongField("original_stamp", 0),
        Bytes("epsilon", 16),
    ]


class _Implied(ShortField):
    """A key size, which is not on the wire: the largest whose proof fits before the payload."""

    __slots__ = ["proof_lens"]

    def __init__(self, name: str, proof_lens: dict[int, int]) -> None:
        super().__init__(name, 2048)
        self.proof_lens = proof_lens

    def getfield(self, pkt: Any, s: bytes) -> tuple[bytes, int]:
        room = len(s) - pkt.common("payload_len")
        fitting = [bits for bits, size in self.proof_lens.items() if size <= room]
        return s, max(fitting, default=min(self.proof_lens))

    def addfield(self, pkt: Any, s: bytes, val: int | None) -> bytes:
        return s


_SIGMA_LEN = {500: 35, 600: 37, 768: 38, 1024: 41, 2048: 49, 3072: 53}


def _byte_len(bits: int) -> int:
    return -(-bits // 8)


class Atomos(Header):
    name = "Atomos"
    fields_desc = [
        *_PER_PACKET,
        _Implied("group_bits", {bits: 8 + n + _byte_len(bits) for bits, n in _SIGMA_LEN.items()}),
        LongField("r", 0),
        Number("sigma", lambda header: _SIGMA_LEN[header.group_bits]),
        Number("u", lambda header: _byte_len(header.group_bits), default=1),
    ]


class AtomosSAS(Header):
    name = "Atomos SAS"
    fields_desc = [
        *_PER_PACKET,
        _HASH_TAIL,
        _Implied("modulus_bits", {2048: 292, 3072: 420}),
        Number("s", lambda header: _byte_len(header.modulus_bits)),
        Bytes("t", 32),
        XIntField("b", 0),
    ]

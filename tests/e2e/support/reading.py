# SPDX-License-Identifier: BSD-3-Clause
"""Parses packets as the manual describes them, to give the dissector's tests expected values."""

import time
from collections import defaultdict

from harness import PROTOCOLS

DATA, CONTROL, CONFIRMATION, ERROR, PROBE = range(5)
ATOMOS = {500: (35, 63), 600: (37, 75), 768: (38, 96), 1024: (41, 128), 2048: (49, 256)}
ATOMOS[3072] = (53, 384)


def without_link(data):
    """Returns the pathval packet in a frame of any encapsulation."""
    kind, rest = data[12:14], data[14:]
    if kind == b"\x81\x00":
        kind, rest = rest[2:4], rest[4:]
    if kind == b"\x88\xb5":
        return rest
    protocol, rest = (rest[9], rest[20:]) if kind == b"\x08\x00" else (rest[6], rest[40:])
    return rest[8:] if protocol == 17 else rest


def date(seconds, nanoseconds=0):
    return time.strftime(f"%b %e, %Y %H:%M:%S.{nanoseconds:09} UTC", time.gmtime(seconds))


class Reading:
    """The fields that the manual finds in a packet, in the form in which tshark prints them."""

    def __init__(self, packet, pieces):
        self.rest, self.fields = packet, defaultdict(list)
        self.number(version=1)
        self.protocol = ["none", *PROTOCOLS][self.number(protocol=1)]
        self.kind, flags = self.number(kind=1), self.take(1)[0]
        self.put("flags", f"0x{flags >> 4:02x}")
        self.put("epoch_bits", flags & 15)
        self.full = flags >> 4 == 1
        self.hop, self.n = self.number(hop=1), self.number(hops=1)
        self.length = self.number(payload_len=2)
        getattr(self, self.protocol.split("-")[0].replace("none", "control"))()
        self.put("header_len", len(packet) - len(self.rest))
        self.payload = self.rest
        assert len(self.payload) == self.length
        self.put("payload", self.payload.hex())
        if self.kind == CONTROL:
            self.piece(pieces)
        elif self.kind != DATA:
            {CONFIRMATION: self.receipts, ERROR: self.error, PROBE: self.probe}[self.kind]()

    def put(self, name, value):
        if value != "":
            self.fields[name.replace("__", ".")].append(str(value))

    def take(self, size):
        taken, self.rest = self.rest[:size], self.rest[size:]
        assert len(taken) == size
        return taken

    def counted(self):
        return self.take(int.from_bytes(self.take(2), "big"))

    # raw() and number() take each field as name=size, with __ for a dot in the name.
    def raw(self, **sizes):
        for name, size in sizes.items():
            self.put(name, self.take(size).hex())

    def number(self, in_hex=False, **sizes):
        for name, size in sizes.items():
            value = int.from_bytes(self.take(size), "big")
            self.put(name, f"0x{value:0{2 * size}x}" if in_hex else value)
        return value

    def stamp(self, name="stamp"):
        value = self.number(True, **{f"{name}.raw": 8})
        if self.kind != CONTROL:
            self.put(f"{name}.worker", value & 63)
            value &= ~63
        self.put(name, date(value >> 32, value % 2**32 * 10**9 >> 32))

    def nanoseconds(self, name):
        self.put(name, date(*divmod(int.from_bytes(self.take(8), "big"), 10**9)))

    def mark(self, hop, size):
        """Expects the next size bytes in the field 'next', if this hop validates next."""
        if hop == self.hop:
            self.put("next", self.rest[:size].hex())

    def epic(self):
        level = int(self.protocol[-1])
        if level >= 1:
            self.stamp()
        self.raw(epic__v_sd=16 * (level >= 2))
        for end in ("src", "dest"):
            self.number(**{f"epic.{end}_node": 4})
            self.number(True, **{f"epic.{end}_host": 4})
        start = int.from_bytes(self.take(4), "big")
        self.put("epic.ts_path", date(start))
        for hop in range(1, self.n + 1):
            self.mark(hop, 11 if level else 9)
            self.put("epic.valid_before", date(start + 2 * self.number(epic__expiry=2)))
            self.number(epic__ingress=2, epic__egress=2)
            self.raw(epic__s=2 * (level >= 1), epic__v=3)

    def opt(self):
        self.stamp()
        self.raw(data_hash=16, session_id=16)
        if self.protocol == "opt-origin":
            tag, size = "opt.ov", self.number(opt__ov_len=1)
        else:
            self.raw(opt__pvf=16, opt__pvf_d=16 * (self.protocol == "opt-ext"))
            if self.full:
                self.raw(data_hash_tail=16)
                self.number(opt__receiver=4)
            tag, size = ("opt.opv", 16) if self.protocol in ("opt", "opt-ext") else ("opt.ov", 0)
        for hop in range(1, self.n):
            self.mark(hop, 2 + size)
            self.number(opt__egress=2)
            self.raw(**{tag: size})
        if self.protocol != "opt-trace":
            self.mark(self.n, 16)
            self.raw(**{f"{tag}_d": 16})

    def icing(self):
        self.stamp()
        for hop in range(1, self.n + 1):
            self.mark(hop, 18)
            self.number(icing__expire=2)
            self.raw(icing__proofs=12, icing__hardener=4)
        if self.kind == ERROR:
            self.mark(0, 12)
            self.raw(icing__v_0=12)
        for hop in range(self.n + 1):
            self.mark(hop, 24)
            self.raw(icing__id=20)
            tag = self.number(True, icing__tag=4)
            if hop > 0:
                self.put("icing.block", f"0x{tag >> 16:04x}")
                self.put("icing.egress", tag & 0xFFFF)

    def symphony(self):
        whole = self.protocol == "symphony-pr"
        self.raw(session_id=16)
        self.number(True, symphony__group_tag=4)
        share, order = 16 // self.number(symphony__group_size=1), self.number(symphony__order_tag=1)
        if whole:
            self.number(symphony__former=1)
        if whole or order == 0:
            self.stamp()
        self.raw(data_hash=32 if whole else 2 * share, symphony__sigma=16 if whole else share)
        for hop in range(1, self.n + 1):
            self.mark(hop, share)
            self.raw(symphony__v=share)
        if whole:
            self.stamp("symphony.original_stamp")
            self.raw(symphony__epsilon=16)

    def atomos(self):
        self.stamp()
        self.raw(data_hash=16, session_id=16, data_hash_tail=16 * self.full)
        size = len(self.rest) - self.length
        if self.protocol == "atomos-sas":
            self.put("atomos.modulus_bits", 8 * (size - 36))
            self.raw(atomos__s=size - 36, atomos__t=32)
            self.number(True, atomos__b=4)
        else:
            (bits,) = [bits for bits, parts in ATOMOS.items() if 8 + sum(parts) == size]
            self.put("atomos.group_bits", bits)
            self.number(atomos__r=8)
            self.raw(atomos__sigma=ATOMOS[bits][0], atomos__u=ATOMOS[bits][1])

    def receipts(self):
        while self.rest:
            self.stamp("receipt.stamp")
            self.put("receipt.failed", self.number(True, receipt__flags=1) & 1)
            self.raw(receipt__proof=3 * self.n if self.protocol.startswith("epic") else 16)

    def error(self):
        self.number(icing__error__index=1, icing__error__cause=1)
        self.raw(icing__error__hash=31)

    def probe(self):
        kind, _ = self.number(probe__type=1), self.number(probe__value=8)
        if kind != 3 and self.rest:
            self.nanoseconds("probe.time")
            self.number(probe__fallback=4, probe__length=2, probe__serial=4, probe__source_sent=4)
            self.number(probe__destination_delivered=4, probe__destination_sent=4, probe__rtt_us=4)
            self.number(probe__interval_ms=4, probe__mtu=2, probe__health=1)
            self.raw(probe__tag=16, probe__padding=len(self.rest) - 16)
        self.raw(probe__sealed=len(self.rest))

    def control(self):
        self.stamp()
        self.id = self.number(True, control__message_id=8)
        self.number(control__sender=4, control__message_len=2)
        self.index, self.count = self.number(control__piece=1), self.number(control__pieces=1)
        self.raw(control__payload_hash=16, control__mac=16)

    def piece(self, pieces):
        """Collects a piece of a control message, and parses the message once it is whole."""
        known = pieces.setdefault(self.id, {})
        if self.count > 1 and self.index not in known:
            known[self.index] = self.payload
            if len(known) == self.count:
                self.rest = b"".join(known[index] for index in range(self.count))
                self.message()
        elif self.count == 1 and self.payload:
            self.message()
        elif self.count == 0 and self.index == 16:
            self.number(drain__router=4, drain__time_ns=8, drain__draining=1)
            self.raw(drain__signature=64)
        elif self.count == 0 and self.index != 0:
            self.number(True, hello__received=8, hello__cookie=8)

    def message(self):
        step = self.number(message__step=1)
        self.take(2)
        self.nanoseconds("charter.time")
        purpose = self.number(charter__epoch=8, charter__purpose=1)
        flags = self.number(True, charter__flags=1)
        self.put("charter.backup", flags & 1)
        self.put("charter.version", 1 + (flags >> 4))
        protocol, n = PROTOCOLS[self.number(charter__protocol=1) - 1], self.number(charter__hops=1)
        self.raw(charter__digest=32)
        self.put("charter.name", self.counted().decode())
        nodes = [self.number(charter__node=4) for _ in range(n + 1)]
        for _ in range((n + 1) * (protocol == "icing")):
            self.number(True, charter__block=2)
        for _ in range(self.number(charter__options=1)):
            self.number(charter__option__place=1, charter__option__value=4)
        self.raw(charter__signature=64)
        if step == 3:
            self.number(refusal__node=4, refusal__cause=1)
            self.put("refusal.reason", self.counted().decode())
            self.raw(refusal__signature=64)
        authors = iter(nodes if step == 1 else [nodes[::-1], nodes[-2::-1], nodes[1:]][purpose])
        while self.rest:
            self.put("entry.node", next(authors))
            for part in ("forward", "reverse", "sealed"):
                self.put(f"entry.{part}", self.counted().hex())
            self.raw(entry__signature=64)

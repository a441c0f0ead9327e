# SPDX-License-Identifier: BSD-3-Clause
"""The dissector in tshark, against the programs' packets as the manual says to read them."""

import hashlib
import json
import os
import random
import re
import struct
import subprocess
import sys
import time
from collections import defaultdict

import pytest
from harness import PROTOCOLS, ROOT, Lab, Record, edit, frame, pcap_bytes
from namespaces import LAB, netlab_files, wait_until
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6

pytestmark = pytest.mark.tools

PAGE = (ROOT / "docs/wireshark.md").read_text()
FIELDS = re.findall(r"`([a-z_0-9.]+)`", "".join(re.findall(r"\|.*", PAGE.split("## Fields")[1])))
HEADINGS = {"receipt", "message", "charter", "entry", "refusal"}  # fields without a value
OTHERS = ["frame.protocols", "_ws.col.Info", "_ws.lua.error", "_ws.malformed", "udp.payload"]
COMPLAINTS = {name for name in FIELDS if name.startswith("expert.")} - {"expert.failure"}

DATA, CONTROL, CONFIRMATION, ERROR, PROBE = range(5)
ATOMOS = {500: (35, 63), 600: (37, 75), 768: (38, 96), 1024: (41, 128), 2048: (49, 256)}
ATOMOS[3072] = (53, 384)

# The paths with an option, beside one for each protocol at its defaults.
VARIANTS = [("epic-l4", "mode", "hard"), ("opt-origin", "ov_bytes", 5)]
VARIANTS += [("symphony-pr", "group_size", 4), ("atomos", "group_bits", 500)]

DATAGRAM = UDP(sport=40000, dport=40001) / b"inner"  # on ports that Wireshark makes nothing of
PLAIN = frame(IP(src="192.0.2.2", dst="198.51.100.2") / DATAGRAM)


class Tshark:
    """With a home of its own, where the manual's commands have installed the dissector."""

    def __init__(self, home):
        self.file = home / "shown.pcap"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC"}
        commands = re.search(r"```sh\n(.*?)```", PAGE, re.S)[1]
        subprocess.run(["sh", "-ec", commands], cwd=ROOT, env=self.env, check=True)

    def run(self, *arguments):
        done = subprocess.run(
            ["tshark", *arguments], env=self.env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0 and "Lua" not in done.stderr, done.stderr
        return done.stdout

    def read(self, capture, *options, fields=FIELDS):
        """For each frame, the values of each field that it has. None may have a Lua error."""
        self.file.write_bytes(capture if isinstance(capture, bytes) else capture_of(capture))
        names = [*OTHERS, *(f"pathval.{name}" for name in fields)]
        output = self.run("-nr", self.file, "-Tjson", *options, *(f"-e{name}" for name in names))
        rows = [
            {name.removeprefix("pathval."): v for name, v in row["_source"]["layers"].items()}
            for row in json.loads(output)
        ]
        assert [(i + 1, row) for i, row in enumerate(rows) if "_ws.lua.error" in row][:1] == []
        return rows


@pytest.fixture
def tshark(tmp_path):
    return Tshark(tmp_path)


def capture_of(frames):
    return pcap_bytes(Record(data, time_us) for time_us, data in enumerate(frames))


def on_ethernet(packet):
    return bytes(12) + b"\x88\xb5" + packet


def without_link(data):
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
        self.hop, self.n = self.number(hop=1), self.number(hops=1)
        self.length = self.number(payload_length=2)
        getattr(self, self.protocol.split("-")[0].replace("none", "control"))()
        self.put("header_length", len(packet) - len(self.rest))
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

    # These take name=size, with __ for a dot.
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

    def mark(self, hop, size):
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
            tag, size = "opt.ov", self.number(opt__ov_length=1)
        else:
            self.raw(opt__pvf=16, opt__pvf_d=16 * (self.protocol == "opt-ext"))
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
        self.raw(data_hash=16, session_id=16)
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
        self.number(probe__type=1, probe__value=8)
        self.raw(probe__sealed=len(self.rest))

    def control(self):
        self.stamp()
        self.id = self.number(True, control__message_id=8)
        self.number(control__sender=4, control__message_length=2)
        self.index, self.count = self.number(control__piece=1), self.number(control__pieces=1)
        self.raw(control__payload_hash=16, control__mac=16)

    def piece(self, pieces):
        known = pieces.setdefault(self.id, {})
        if self.count > 1 and self.index not in known:
            known[self.index] = self.payload
            if len(known) == self.count:
                self.rest = b"".join(known[index] for index in range(self.count))
                self.message()
        elif self.count == 1:
            self.message()

    def message(self):
        step = self.number(message__step=1)
        self.take(2)
        self.put("charter.time", date(*divmod(int.from_bytes(self.take(8), "big"), 10**9)))
        purpose = self.number(charter__epoch=8, charter__purpose=1)
        self.put("charter.backup", self.number(True, charter__flags=1) & 1)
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


def compare(tshark, frames, *options):
    """Insists that tshark shows just the fields that the bytes have. Returns both readings."""
    pieces = {}
    readings = [Reading(without_link(data), pieces) for data in frames]
    rows = tshark.read(frames, *options)
    apart = {*OTHERS, *HEADINGS, "expert.failure", "charter.option"}
    apart |= {"control.piece_in", "control.reassembled_in"}
    for reading, row in zip(readings, rows, strict=True):
        assert {name: row[name] for name in row.keys() - apart} == reading.fields
        assert "_ws.malformed" not in row
    return list(zip(readings, rows, strict=True))


def info(row):
    return row["_ws.col.Info"][0]


def complaints(row):
    return {name.removeprefix("expert.") for name in row.keys() & COMPLAINTS}


def spoil(tshark, packets, garblings):
    """Cuts each packet at every length, on the wire and by the snap length, and garbles it."""
    chance = random.Random(7253)
    frames = [on_ethernet(packet) for packet in packets]
    cuts = [(data[:size], len(data)) for data in frames for size in range(15, len(data))]
    garbled = []
    for packet in packets * garblings:
        data = bytearray(packet)
        for _ in range(chance.choice([1, 1, 2, 8])):
            at = chance.randrange(min(len(data), chance.choice([8, 32, 64, 160, len(data)])))
            data[at] = chance.choice([0, 1, 2, 3, 4, 255, data[at] ^ 1, chance.randrange(256)])
        if packet[2] == CONTROL:  # another message, so that no earlier piece has its place
            data[16:24] = chance.randbytes(8)
        garbled.append(on_ethernet(data))
    capture = capture_of([data for data, _ in cuts] + garbled)
    capture += b"".join(struct.pack("<4I", 0, 0, len(data), size) + data for data, size in cuts)

    rows = tshark.read(capture, fields=COMPLAINTS)
    assert len(rows) == 2 * len(cuts) + len(garbled)
    for (data, _), short, snapped in zip(cuts, rows, rows[-len(cuts) :], strict=False):
        # What is left of a long proof of Atomos can hold a short one.
        assert complaints(short) & {"truncated", "guessed"}, data.hex()
        assert complaints(snapped) - {"undecoded"} == {"not_captured"}, data.hex()
    found = set().union(*map(complaints, rows[len(cuts) : -len(cuts)]))
    assert found >= {"truncated", "invalid", "unknown"}


def add_paths(network, names, protocols, variants):
    """Gives the source a path to 10.0.i.0/24 and 2001:db8:2:i::/64 for each, and returns them."""
    paths = [{"name": protocol, "protocol": protocol} for protocol in protocols]
    paths += [{"name": f"{p}-{v}", "protocol": p, "options": {key: v}} for p, key, v in variants]
    for i, path in enumerate(paths):
        path.update(via=names[1:-1], to="dst", prefixes=[f"10.0.{i}.0/24", f"2001:db8:2:{i}::/64"])

    def change(contents):
        contents["allow_forgeable"] = True
        if contents["role"] != "router":
            contents.update(audit_log=f"{contents['name']}.audit", audit_records=64)
        if contents["role"] == "router":
            contents.setdefault("options", {})["ov_bytes"] = 2
        if contents["role"] == "source":
            contents["paths"] += paths
        else:
            contents["policy"][0]["protocols"] = protocols
        if contents["role"] == "destination":
            contents["peers"][0]["return_path"] = "main"

    for name in names:
        edit(network.file(name), change)
    return paths


def lab_with_paths(folder, hops, protocols, variants, change_network=lambda contents: None):
    lab = Lab(folder, "symphony", hops, "--set", "flush_after=100ms")
    edit(lab.file("network"), change_network)
    paths = add_paths(lab, lab.names, protocols, variants)
    lab.provision("--epochs", 2)
    return lab, paths


def packets_for(paths):
    """Three for each, which Symphony sends as groups of two and one."""
    packets = []
    for i in range(len(paths)):
        packets += [IP(src="192.0.2.2", dst=f"10.0.{i}.1")] * 2
        packets += [IPv6(src="2001:db8:1::2", dst=f"2001:db8:2:{i}::1")]
    return [frame(ip / DATAGRAM) for ip in packets]


def test_the_manual_lists_the_fields(tshark):
    defined = re.findall(r"^F\t[^\t]*\tpathval\.(\S+)", tshark.run("-G", "fields"), re.MULTILINE)
    assert sorted(defined) == sorted(FIELDS) != []


def test_every_protocol_on_every_form_of_link(tshark, tmp_path):
    def vary(network):
        links = network["links"]
        for i, form in enumerate(["udp", "udp", "ip", "ip", "ethernet", "ethernet"]):
            links[i].update(encapsulation=form, **({"vlan": 77} if i in (1, 2, 5) else {}))
            for j, end in enumerate(links[i]["ends"], 1):
                if form == "ethernet":
                    end["address"] = f"02:00:00:00:a{i}:0{j}"
                elif i % 2:
                    end["address"] = f"2001:2:{i}::{j}"

    lab, paths = lab_with_paths(tmp_path / "lab", 6, PROTOCOLS, VARIANTS, vary)
    sent = records = packets_for(paths)
    frames = []
    for name in lab.names[:-1]:
        records = lab.through(name, records)
        frames += [record.data for record in records]
    assert len(frames) == 6 * len(sent)

    links = ["ip:udp:", "vlan:ethertype:ipv6:udp:", "vlan:ethertype:ip:", "ipv6:", ""]
    links += ["vlan:ethertype:"]
    seen = set()
    for reading, row in compare(tshark, frames):
        assert reading.payload in [record.data[14:] for record in sent]
        inner = "ip" if reading.payload[0] >> 4 == 4 else "ipv6"
        layers = f"eth:ethertype:{links[reading.hop - 1]}pathval:{inner}:udp:data"
        assert row["frame.protocols"] == [layers]
        assert row["udp.payload"][-1] == b"inner".hex()
        group = r", group 0x\w{8} \(\d of \d\)" * reading.protocol.startswith("symphony")
        words = f"{reading.protocol}, hop {reading.hop} of 6{group}: 40000 . 40001 Len=5"
        assert re.fullmatch(words, info(row))
        if reading.protocol.startswith(("opt", "atomos")):
            assert row["data_hash"] == [hashlib.sha256(reading.payload).hexdigest()[:32]]
        seen.add((reading.protocol, reading.hop, inner))
    assert len(seen) == len(PROTOCOLS) * 6 * 2


def test_data_of_every_size_whole_padded_cut_and_garbled(tshark, tmp_path):
    variants = [("atomos", "group_bits", bits) for bits in ATOMOS if bits != 2048]
    variants += [("atomos-sas", "modulus_bits", 3072), ("opt-origin", "ov_bytes", 2)]
    lab, paths = lab_with_paths(tmp_path / "lab", 1, PROTOCOLS, variants)
    records = lab.through("src", packets_for(paths) + [PLAIN] * 31)
    records += Lab(tmp_path / "long", "epic-l4", 32).through("src", [PLAIN])
    packets = [without_link(record.data) for record in records]
    both = compare(tshark, [record.data for record in records])
    for name, values in [("atomos.group_bits", ATOMOS), ("symphony.group_size", [1, 2, 4, 8, 16])]:
        assert {int(row[name][0]) for _, row in both if name in row} == set(values)

    # 14 bytes are enough to make one size of an Atomos proof look like the next.
    padded = tshark.read([on_ethernet(p + bytes(size)) for size in (4, 14) for p in packets])
    for i, row in enumerate(padded):
        reading, plain = both[i % len(both)]
        assert row.pop("trailer") == ["00" * (4 if i < len(both) else 14)]
        assert {name: row[name] for name in row.keys() - {*OTHERS}} == reading.fields
        assert info(row) == info(plain)

    firsts = {
        reading.protocol: p for (reading, _), p in zip(both[::-1], packets[::-1], strict=True)
    }
    del firsts["epic-l4"]
    spoil(tshark, [*firsts.values(), packets[3 * PROTOCOLS.index("epic-l4")]], 150)


def test_other_ports_by_preference_and_by_decode_as(tshark, tmp_path):
    (record,) = Lab(tmp_path / "lab").through("src", [PLAIN])
    ports = [7253, 9000, 9001, 9100]
    frames = [record.data[:36] + port.to_bytes(2, "big") + record.data[38:] for port in ports]
    for options, taken in [
        (["-d", "udp.port==9100,pathval"], [7253, 9100]),
        (["-o", "pathval.udp_ports:9000-9001"], [9000, 9001]),
    ]:
        rows = tshark.read(frames, *options)
        assert [port for port, row in zip(ports, rows, strict=True) if "hop" in row] == taken


def test_each_fault_has_its_expert_info(tshark):
    def packet(protocol, body, payload=b"", kind=DATA, hop=1, hops=1, version=1, flags=0):
        common = struct.pack(">6BH", version, protocol, kind, flags, hop, hops, len(payload))
        return common + body + payload

    def piece(payload, length, index=0, count=1):
        body = struct.pack(">20xHBB32x", length, index, count)
        return packet(0, body, payload, CONTROL, 0, 0)

    def message(step, body):
        charter = bytes(18) + b"\1\1" + bytes(32) + b"\0\2\n\xff" + bytes(9 + 64)
        whole = struct.pack(">BH", step, len(charter)) + charter + body
        return piece(whole, len(whole))

    ip, l0 = bytes(IP(src="192.0.2.2", dst="198.51.100.2")), bytes(29)
    nested = ip
    for _ in range(300):
        nested = bytes(IP(src="192.0.2.2", dst="198.51.100.2", proto=253) / packet(1, l0, nested))
    cases = [
        (packet(1, l0, ip), None),
        (packet(1, l0, ip, version=2), "unknown"),
        (packet(16, l0, ip), "unknown"),
        (packet(1, l0, ip, kind=5), "unknown"),
        (packet(1, l0, ip, flags=0x10), "invalid"),
        (packet(1, l0, ip, hop=2), "invalid"),
        (packet(1, l0, ip, hops=33), "invalid"),
        (packet(1, l0, ip, kind=CONFIRMATION), "invalid"),
        (packet(1, l0, b"1234"), "invalid"),
        (packet(1, l0, nested), "undecoded"),
        (packet(1, l0, b"\5" + bytes(8), PROBE), "unknown"),
        (packet(1, l0, b"\1" + bytes(9), PROBE), "invalid"),
        (packet(1, l0, b"\1" + bytes(7), PROBE), "truncated"),
        (packet(8, bytes(40) + b"\1" + bytes(16), ip), "invalid"),
        (packet(12, bytes(20) + b"\3" + bytes(99), ip), "invalid"),
        (packet(14, bytes(40 + 106), b"\1" + bytes(8), PROBE) + bytes(4), "guessed"),
        (piece(b"ab", 4, 2, 2), "invalid"),
        (piece(b"abc", 4, 0, 2), "invalid"),
        (message(4, b""), "unknown"),
        (message(1, bytes(2 * 70)), None),
        (message(1, bytes(3 * 70)), "invalid"),
        (message(3, bytes(5) + b"\1\0" + bytes(64)), "truncated"),
        (message(3, bytes(5) + b"\0\3%s\x1b" + bytes(64)), None),
        (packet(4, bytes(55), bytes(8) + b"\1abc" + bytes(12), CONFIRMATION), None),
    ]
    rows = tshark.read([on_ethernet(data) for data, _ in cases])
    assert [complaints(row) for row in rows] == [{name} - {None} for _, name in cases]
    assert info(rows[-2]) == "control from node 0: refusal for '??' (epic-l0) by node 0: %s?"
    assert info(rows[-1]) == "epic-l3, hop 1 of 1: confirmation of 2 packets, 1 failed"
    assert rows[-1]["receipt.failed"] == ["1", "0"] and "expert.failure" in rows[-1]


# Writes each pathval frame that comes in over a link of the netlab to a file, as a line of hex.
TAP = """
import ctypes, os, select, socket, sys
def socket_on(netns, interface):
    assert ctypes.CDLL(None).setns(os.open(f"/run/netns/{netns}", os.O_RDONLY), 0) == 0
    made = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
    made.bind((interface, 0x0800))
    return made
ends = [("src", "east"), ("r1", "west"), ("r1", "east"), ("dst", "west")]
taps = [socket_on(f"pv-{name}", f"pv-{side}") for name, side in ends]
with open(sys.argv[1], "w", buffering=1) as out:
    print("ready", flush=True)
    while True:
        for tap in select.select(taps, [], [])[0]:
            if (frame := tap.recv(2000))[36:38] == (7253).to_bytes(2, "big"):
                print(frame.hex(), file=out)
"""
SEND = """
import socket, sys
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for address in sys.argv[2:] * 3:
    sender.sendto(bytes(int(sys.argv[1])), (address, 40001))
"""


def live_frames(sandbox, file):
    """All kinds of packet, from a lab with narrow links and a path of each protocol."""

    def frames():
        return [bytes.fromhex(line) for line in file.read_text().split("\n")[:-1]]

    def kinds():
        return {(PROTOCOLS[data[43] - 1], data[44]) for data in frames() if data[43]}

    def reload(*names):
        for name in names:
            sandbox.run("pvctl", "reload", f"{LAB}/{name}.yaml")

    def set_mtus(*mtus):
        def change(network):
            for link, mtu in zip(network["links"], mtus, strict=True):
                link["mtu"] = mtu

        edit(files.file("network"), change)

    def states():
        return {path["state"] for path in sandbox.ask("status", "src")["paths"]}

    def send(size, protocols):
        addresses = [f"10.0.{live.index(protocol)}.1" for protocol in protocols]
        sandbox.python(SEND, size, *addresses, netns="pv-left")

    sandbox.netlab("up", "--protocol", "symphony-pr", "--hops", 2, "--mtu", 1500)
    tap = sandbox.start(sys.executable, "-c", TAP, file)
    assert tap.stdout.readline() == "ready\n"
    files, names = netlab_files(sandbox), ["src", "r1", "dst"]
    live = [name for name in PROTOCOLS if name != "symphony"]  # that would take a restart
    add_paths(files, names, live, VARIANTS)
    set_mtus(700, 700)
    reload(*reversed(names))
    wait_until(lambda: states() == {"up"})

    confirmed = ["epic-l3", "epic-l4", "opt", "opt-ext", "opt-trace"]
    send(10, live)
    wanted = {(name, CONFIRMATION) for name in confirmed} | {(name, PROBE) for name in live}
    wait_until(lambda: kinds() >= wanted)
    wait_until(lambda: sandbox.ask("stats", "dst")["audit_log"]["records"] > 0)
    for name in ("src", "dst"):
        sandbox.run("pvctl", "audit", "--log", f"{LAB}/dst.audit", f"{LAB}/{name}.yaml")

    # Only r1 learns that its link onward has become narrower.
    set_mtus(700, 660)
    reload("r1")
    send(510, ["icing"])
    wait_until(lambda: ("icing", ERROR) in kinds())

    set_mtus(700, 700)
    edit(files.file("r1"), lambda contents: contents["policy"][0]["protocols"].remove("opt"))
    edit(files.file("src"), lambda c: c["paths"][1 + live.index("opt")].update(name="unwanted"))
    reload("r1", "src")
    wait_until(lambda: any(b"unwanted" in data and b"policy" in data for data in frames()))
    tap.terminate()
    tap.wait()
    return frames()


def test_every_kind_of_packet_from_a_live_lab(tshark, sandbox, tmp_path):
    frames = live_frames(sandbox, tmp_path / "frames")
    sandbox.netlab("down")
    both = compare(tshark, frames, "-2")
    rows = [row for _, row in both]

    def values(name):
        return {value for row in rows for value in row.get(name, ())}

    assert values("probe.type") == {"1", "2", "3", "4"}
    assert values("charter.purpose") == {"0", "1", "2"}
    assert values("charter.option") == {f"{key}={value}" for _, key, value in VARIANTS}
    assert set() < values("receipt.stamp.raw") <= values("stamp.raw")
    for words in [
        r"control from node 1: request for 'icing' \(icing\)",
        r"control from node 2: answer for 'opt-retro' \(opt-retro, audit\)",
        r"control from node 2: refusal for 'unwanted' \(opt\) by node 2: policy: .*",
        r"control from node 3: acknowledgment of message 0x\w{16}",
        r"control from node 2: piece 1 of 3 of message 0x\w{16}",
        r"opt, hop 2 of 2: confirmation of \d packets?",
        r"icing, hop 0 of 2: error from hop 1: too_big",
        r"atomos, hop 1 of 2: probe, question",
    ]:
        assert any(re.fullmatch(words, info(row)) for row in rows), words
    for reading, row in both:
        assert ("expert.failure" in row) == (reading.kind == ERROR or "refusal.node" in row)

    # The pieces point to the frame that has their message, and that to them.
    last = max(range(len(rows)), key=lambda i: len(rows[i].get("control.piece_in", ())))
    places = [int(number) - 1 for number in rows[last]["control.piece_in"]]
    assert [both[place][0].index for place in places] == [0, 1, 2]
    for place in set(places) - {last}:
        assert rows[place]["control.reassembled_in"] == [str(last + 1)]

    # They may come in any order and more than once, and a message that lacks one is not shown.
    mixed = compare(tshark, [frames[places[i]] for i in (2, 0, 2, 0, 1, 1)])
    assert ["charter" in row for _, row in mixed] == [False] * 4 + [True, False]

    filters = re.findall(r"^\| `(pathval.*?)` \|", PAGE, re.MULTILINE)
    tshark.file.write_bytes(capture_of(frames))
    table = tshark.run("-nqr", tshark.file, *(f"-zio,stat,0,{f}" for f in filters))
    counts = re.findall(r"^\|[^|]*<>[^|]*\| *(\d+) ", table, re.MULTILINE)
    assert len(counts) == len(filters) > 0 and "0" not in counts, table

    # The shortest of each form of payload.
    forms = ["receipt", "icing.v_0", "probe.sealed", "refusal", "charter.block", "charter.option"]
    pairs = sorted(zip(frames, rows, strict=True), key=lambda pair: len(pair[0]))
    samples = [next(data for data, row in pairs if name in row) for name in forms]
    spoil(tshark, [without_link(data) for data in [*samples, frames[places[2]]]], 300)

# SPDX-License-Identifier: BSD-3-Clause
"""Tests that each format of capture gives a node the same packets as plain pcap does."""

import gzip
import json
import struct
import subprocess

import pytest
from harness import BUILD, Record, frame, inner, pcap_bytes, read_output, refused, run, udp_frames
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6

V4 = bytes(IP(src="192.0.2.2", dst="198.51.100.2") / UDP() / b"four")
V6 = bytes(IPv6(src="2001:db8:1::2", dst="2001:db8:2::2") / UDP() / b"six")


def ether_type(packet):
    return b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"


def pppoe(packet, protocol=None):
    protocol = protocol or (b"\0\x21" if packet[0] >> 4 == 4 else b"\0\x57")
    return b"\x88\x64\x11\0\0\1" + struct.pack(">H", len(protocol + packet)) + protocol + packet


LABELS = b"\0\6\x40\x40" + b"\0\6\x51\x40"

FRAMINGS = [
    (1, lambda p: bytes(12) + pppoe(p)),
    (1, lambda p: bytes(12) + b"\x81\x00\0\7" + pppoe(p, b"\x21" if p == V4 else b"\x57")),
    (1, lambda p: bytes(12) + pppoe(LABELS + p, b"\x02\x81")),
    (1, lambda p: bytes(12) + b"\x88\x47" + LABELS[4:] + p),
    (113, lambda p: bytes(14) + b"\x88\x48" + LABELS + p),
    (1, lambda p: bytes(12) + b"\0\x40\xaa\xaa\3\0\0\0" + ether_type(p) + p),
    (1, lambda p: bytes(12) + ether_type(p) + p),
    (1, lambda p: bytes(12) + b"\x81\x00\0\5" + ether_type(p) + p),
    (1, lambda p: bytes(12) + b"\x88\xa8\0\5\x81\x00\0\6" + ether_type(p) + p + b"FCS!"),
    (113, lambda p: bytes(14) + ether_type(p) + p),
    (113, lambda p: bytes(14) + b"\x81\x00\0\5" + ether_type(p) + p),
    (276, lambda p: ether_type(p) + bytes(18) + p),
    *((link_type, lambda p: p) for link_type in (12, 14, 101, 228, 229)),
    (0, lambda p: struct.pack("<I", 2 if p[0] >> 4 == 4 else 30) + p),
    (0, lambda p: struct.pack(">I", 2 if p[0] >> 4 == 4 else 24) + p),
    (108, lambda p: struct.pack(">I", 2 if p[0] >> 4 == 4 else 24) + p),
]


class Pcapng:
    def __init__(self, order="<"):
        self.data = b""
        self.section(order)

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def block(self, kind, body):
        body += bytes(-len(body) % 4)
        size = self.pack("I", len(body) + 12)
        self.data += self.pack("I", kind) + size + body + size
        return self

    def section(self, order):
        self.order = order
        return self.block(0x0A0D0D0A, self.pack("IHHq", 0x1A2B3C4D, 1, 0, -1))

    def interface(self, link_type, snap=0, options=()):
        body = self.pack("HHI", link_type, 0, snap)
        for code, value in options:
            body += self.pack("HH", code, len(value)) + value + bytes(-len(value) % 4)
        return self.block(1, body)

    def packet(self, interface, data, ticks=0, full=None):
        head = self.pack("5I", interface, *divmod(ticks, 2**32), len(data), full or len(data))
        return self.block(6, head + data)


def carried(lab, contents):
    """Returns the IP packets that the source wraps from a capture, and its drop counters."""
    (lab.folder / "given").write_bytes(contents)
    wrapped = lab.through("src", lab.folder / "given")
    return [r.data[42 + 74 :] for r in wrapped], lab.stats["src"]["dropped"]


def inspected(tmp_path, contents, status=0):
    (tmp_path / "given").write_bytes(contents)
    done = run("pvctl", "inspect", "--json", tmp_path / "given", status=status)
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


def test_every_link_type_in_pcap_of_each_order_and_unit(tmp_path):
    for i, (link_type, wrap) in enumerate(FRAMINGS):
        records = [Record(wrap(V4), 1_000_001), Record(wrap(V6), 4_000_000_000_000_000)]
        packets, _ = inspected(tmp_path, pcap_bytes(records, link_type, "<>"[i % 2], i % 4 > 1))
        assert [(p["to"], p["time_ns"]) for p in packets] == [
            ("198.51.100.2", 1_000_001_000),
            ("2001:db8:2::2", 4 * 10**18),
        ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_all_link_types_side_by_side_in_two_sections_of_a_pcapng(lab, pack):
    file = Pcapng()
    for order in "<>":
        file.section(order)
        for i, (link_type, _) in enumerate(FRAMINGS):
            file.interface(link_type, snap=1000 + i, options=[(2, b"eth")])
        file.block(4, bytes(4)).block(0x40000BAD, b"a custom block")
        for i, (_, wrap) in enumerate(FRAMINGS):
            file.packet(i, wrap(V4)).packet(i, wrap(V6))
    assert carried(lab, pack(file.data)) == ([V4, V6] * 2 * len(FRAMINGS), {})
    assert lab.last.stderr == ""


def test_the_times_and_the_older_blocks_of_pcapng(tmp_path):
    file = Pcapng(">").interface(101, snap=30).interface(101, options=[(9, b"\x09")])
    file.interface(101, options=[(9, b"\x8a"), (14, struct.pack(">q", 100))])
    file.packet(0, V4, 5).packet(1, V4, 2**60).packet(2, V4, 3 * 512)
    file.block(3, file.pack("I", len(V4)) + V4[:30])
    file.block(2, file.pack("HH4I", 1, 0, 0, 7, len(V4), len(V4)) + V4)
    packets, _ = inspected(tmp_path, file.data)
    assert [p["time_ns"] for p in packets] == [5000, 2**60, 101_500_000_000, 101_500_000_000, 7]
    assert [p["bytes"] for p in packets] == [32, 32, 32, 30, 32]


def test_an_interface_of_an_unknown_link_type_is_counted_and_named(lab):
    file = Pcapng().interface(105).interface(101).packet(0, V4).packet(1, V4)
    assert carried(lab, file.data) == ([V4], {"not_ip": 1})
    assert "packets of the link type 105 count as not_ip" in lab.last.stderr


def test_framings_that_are_cut_or_hold_no_ip(lab):
    cut = [pppoe(V4)[:9], b"\x88\x47" + LABELS[:4] * 3, b"\x88\x47" + LABELS]
    other = [pppoe(b"an echo of LCP", b"\xc0\x21"), b"\0\x26\x42\x42\3" + bytes(35)]
    capture = pcap_bytes([Record(bytes(12) + rest) for rest in cut + other])
    assert carried(lab, capture) == ([], {"truncated": 3, "not_ip": 2})
    assert lab.last.stderr == ""
    pseudowire = b"\x88\x47" + LABELS + bytes(4 + 12) + b"\x08\0" + V4
    for name, rest in [("an MPLS pseudowire", pseudowire), ("MACsec", b"\x88\xe5" + bytes(60))]:
        assert carried(lab, pcap_bytes([Record(bytes(12) + rest)])) == ([], {"not_ip": 1})
        assert f"packets inside {name} are not read" in lab.last.stderr


def test_a_router_takes_its_clock_from_any_form(lab):
    file = Pcapng(">").interface(113, options=[(9, b"\x09")])
    for record in lab.through("src", udp_frames(3)):
        file.packet(0, bytes(14) + record.data[12:], record.time_us * 1000 + 999)
    (lab.folder / "given").write_bytes(gzip.compress(file.data))
    assert inner(lab.along(["r1", "dst"], lab.folder / "given")) == inner(udp_frames(3))


def test_gzip_in_several_members_through_a_pipe(lab):
    data = pcap_bytes(udp_frames(2000))
    packed = b"".join(gzip.compress(data[at : at + 50001]) for at in range(0, len(data), 50001))
    out = lab.folder / "out.pcap"
    run("pv-source", "-c", lab.file("src"), "--read", "-", "--write", out, input=packed, text=False)
    assert len(read_output(out)) == 2000


def test_the_snap_length_matters_only_where_it_cuts_the_packet(lab):
    file = Pcapng().interface(101).packet(0, V4, full=len(V4) + 14).packet(0, V4[:-1], full=len(V4))
    file.packet(0, V6[:40], full=len(V6)).packet(0, V4[:10], full=len(V4))
    assert carried(lab, file.data) == ([V4], {"truncated": 3})


def test_segmentation_offload(lab):
    def offloaded(size):
        tcp = TCP(chksum=1) / bytes(size)
        return [bytes(IP(len=0, chksum=0) / tcp), bytes(IPv6(plen=0, dst="::2", src="::1") / tcp)]

    file = Pcapng().interface(101)
    for packet in offloaded(3000) + offloaded(20000) + offloaded(65000):
        file.packet(0, packet + bytes(200_000) * (len(packet) > 65000))
    for packet in offloaded(3000):
        file.packet(0, packet[:200], full=len(packet))
    tcp = TCP(chksum=1) / bytes(3000)
    mended = [bytes(IP() / tcp), bytes(IPv6(dst="::2", src="::1") / tcp)]
    assert carried(lab, file.data) == (mended, {"too_big": 4, "truncated": 2})


def test_a_file_cut_anywhere_yields_its_whole_packets_and_a_warning(tmp_path):
    file = Pcapng().interface(101)
    ends = [len(file.packet(0, V4).data) for _ in range(2)]
    classic = pcap_bytes([Record(V4)] * 2, 101)
    for data, whole in [(file.data, ends), (classic, [24 + 48, 24 + 96])]:
        for size in range(4, len(data), 11):
            packets, warning = inspected(tmp_path, data[:size])
            assert len(packets) == sum(end <= size for end in whole)
            assert "is cut short" in warning or size in (24, 28, 48, *whole)
    packed = gzip.compress(pcap_bytes(udp_frames(3000)))
    for size in (len(packed) // 2, len(packed) - 3):
        packets, warning = inspected(tmp_path, packed[:size])
        assert len(packets) > 1000 and "is cut short" in warning


def test_empty_captures(lab):
    for contents in (b"", gzip.compress(b""), pcap_bytes([]), Pcapng().data):
        assert carried(lab, contents) == ([], {})
        assert lab.last.stderr == ""


def test_damage_is_named_with_its_place(tmp_path):
    def start():
        return Pcapng().interface(101).packet(0, V4)

    packed = gzip.compress(start().data)
    for contents, words in [
        (start().packet(1, V4).data, "an interface that it has not described"),
        (start().section("<").packet(0, V4).data, "an interface that it has not described"),
        (start().packet(0, V4).data[:-4] + bytes(4), "different lengths at its two ends"),
        (start().block(6, bytes(12) + b"\xff" * 8).data, "longer than its block"),
        (start().data + struct.pack("<II", 6, 13), "an impossible length"),
        (start().interface(1, options=[(9, b"\x7f")]).data, "an option of an interface"),
        (packed[:-8] + bytes(8), "its gzip is damaged"),
    ]:
        packets, message = inspected(tmp_path, contents, status=1)
        assert len(packets) == 1 and "cannot read on after packet 1: " in message
        assert words in message
    assert "Is a directory" in refused("pvctl", "inspect", tmp_path)


@pytest.mark.parametrize("line", ["--read - --write in <in", "--read in --write - >>in"])
def test_the_input_is_not_overwritten_through_a_standard_stream(lab, line):
    before = pcap_bytes([frame(IP() / UDP())])
    (lab.folder / "in").write_bytes(before)
    command = f"{BUILD}/pv-source -c src.yaml {line}"
    done = subprocess.run(command, shell=True, cwd=lab.folder, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "it is also an input" in done.stderr
    assert (lab.folder / "in").read_bytes() == before

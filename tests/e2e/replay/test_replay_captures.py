# SPDX-License-Identifier: BSD-3-Clause
"""Tests that pv-replay reads each format of capture, and refuses damaged ones."""

import gzip
import random
import struct
from collections import Counter

import pytest
from harness import Record, inner, ip_packets_in, pcap_bytes, read_output
from pathval.replay.capture import Capture, Frame
from pathval.replay.errors import Failure
from pathval.replay.report import Report
from pathval.replay.traffic import Traffic
from replay_harness import call, refusal, replay, small_lab
from samples import ODD_PACKETS, V4, V6, extra_captures
from scapy.layers.inet import IP, TCP, UDP, IPOption_RR
from scapy.layers.inet6 import IPv6, IPv6ExtHdrHopByHop

pytestmark = pytest.mark.tools

FOUR, SIX = bytes(IP(**V4) / UDP() / b"four"), bytes(IPv6(**V6) / UDP() / b"six")
TYPES = {FOUR: b"\x08\x00", SIX: b"\x86\xdd"}
ARP_FRAME = bytes(12) + b"\x08\x06" + bytes(28)
PPPOE, PPP = bytes(12) + b"\x88\x64\x11\0\0\1\0\x40", {FOUR: b"\x21", SIX: b"\x57"}
LABELS = b"\0\6\x40\x40" + b"\0\6\x51\x40"

FRAMINGS = {
    "pppoe": (1, lambda p: PPPOE + b"\0" + PPP[p] + p),
    "pppoe, compressed": (1, lambda p: PPPOE + PPP[p] + p),
    "mpls": (1, lambda p: bytes(12) + b"\x81\0\0\2\x88\x47" + LABELS + p),
    "mpls in pppoe": (1, lambda p: PPPOE + b"\x02\x81" + LABELS + p),
    "snap": (113, lambda p: bytes(14) + b"\0\4\xaa\xaa\3\0\0\0" + TYPES[p] + p),
    "ethernet": (1, lambda p: (bytes(12) + TYPES[p] + p).ljust(60, b"\xaa")),
    "checksummed": (0x24000001, lambda p: bytes(12) + TYPES[p] + p + b"fcs!"),
    "tagged": (1, lambda p: bytes(12) + b"\x81\x00\x00\x07" + TYPES[p] + p),
    "tagged twice": (1, lambda p: bytes(12) + b"\x88\xa8\0\1\x81\0\0\2" + TYPES[p] + p),
    "cooked": (113, lambda p: bytes(14) + TYPES[p] + p),
    "cooked 2": (276, lambda p: TYPES[p] + bytes(18) + p),
    **{f"raw {kind}": (kind, bytes) for kind in (12, 14, 101, 228, 229)},
    "null": (0, lambda p: struct.pack("<I", 2 if p == FOUR else 30) + p),
    "null, big-endian": (0, lambda p: struct.pack(">I", 2 if p == FOUR else 28) + p),
    "loop": (108, lambda p: struct.pack(">I", 2 if p == FOUR else 24) + p),
}


class Section:
    """Builds a section of a pcapng file."""

    def __init__(self, order="<"):
        self.order, self.bytes = order, b""
        self.block(0x0A0D0D0A, "IHHq", 0x1A2B3C4D, 1, 0, -1)

    def block(self, kind, layout, *fields, data=b""):
        body = struct.pack(self.order + layout, *fields) + data + bytes(-len(data) % 4)
        size = struct.pack(self.order + "I", len(body) + 12)
        self.bytes += struct.pack(self.order + "I", kind) + size + body + size
        return self

    def interface(self, link_type, resolution=None, offset=0, snap_len=0):
        options = struct.pack(self.order + "HH3sx", 2, 3, b"if0")
        if resolution is not None:
            options += struct.pack(self.order + "HHB3xHHqI", 9, 1, resolution, 14, 8, offset, 0)
        return self.block(1, "HHI", link_type, 0, snap_len, data=options)

    def packet(self, number, data, ticks=0, cut=0):
        fields = number, *divmod(ticks, 2**32), len(data), len(data) + cut
        return self.block(6, "5I", *fields, data=data)


def saved(folder, contents):
    (folder / "in").write_bytes(contents)
    return folder / "in"


def taken(folder, contents):
    """Returns the packets that a replay would send, and the reasons for the other frames."""
    report = Report("", [])
    traffic = Traffic(Capture(str(saved(folder, contents))), report, None)
    return [packet for _, packet in traffic.packets()], dict(report.unsent)


@pytest.mark.parametrize("framing", FRAMINGS)
def test_every_link_type(tmp_path, framing):
    link_type, wrap = FRAMINGS[framing]
    records = [Record(wrap(FOUR)), Record(wrap(SIX))]
    assert taken(tmp_path, pcap_bytes(records, link_type)) == ([FOUR, SIX], {})


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("nano", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_pcap_in_either_order_and_unit(tmp_path, order, nano, pack):
    contents = pack(pcap_bytes([Record(FOUR, 4_000_000_000_000_001)], 101, order, nano))
    frames = list(Capture(str(saved(tmp_path, contents))))
    assert frames == [Frame(4_000_000_000_000_001_000, FOUR, 101)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_pcapng_with_several_sections_and_interfaces(tmp_path, pack):
    cooked = FRAMINGS["cooked"][1](SIX)
    first = Section("<").interface(101).interface(113, resolution=9).interface(105)
    first.packet(1, cooked, 2**32 + 1).packet(0, FOUR, 7).packet(2, FOUR, 8)
    first.block(5, "3I", 0, 0, 0).block(0x40000BAD, "I", 1, data=b"skipped")
    second = Section(">").interface(229, resolution=0x80 | 10, offset=100, snap_len=len(SIX))
    second.packet(0, SIX, 512).block(3, "I", len(SIX) + 4, data=SIX)
    second.block(2, "HH4I", 0, 9, 0, 1024, len(SIX), len(SIX), data=SIX)
    contents = pack(first.bytes + second.bytes)
    assert list(Capture(str(saved(tmp_path, contents)))) == [
        Frame(2**32 + 1, cooked, 113),
        Frame(7000, FOUR, 101),
        Frame(8000, FOUR, 105),
        Frame(100_500_000_000, SIX, 229),
        Frame(100_500_000_000, SIX, 229, cut=True),
        Frame(101_000_000_000, SIX, 229),
    ]
    assert taken(tmp_path, contents) == ([SIX, FOUR, SIX, SIX, SIX], {"not_ip": 1})


def segment(ip, size, **fields):
    return bytes(ip(**(V4 if ip is IP else V6), **fields) / TCP(chksum=1) / bytes(size))


WITH_OPTION = {"options": [IPOption_RR()]}
EMPTY_SIX = bytes(IPv6(**V6, nh=6))
ODDITIES = {
    "only padding is cut": (FOUR + bytes(2), 4, FOUR),
    "IPv4 is cut": (FOUR[:-1], 1, "truncated"),
    "IPv6 is cut": (SIX[:-1], 1, "truncated"),
    "the header is cut": (FOUR[:19], 13, "truncated"),
    "offloaded IPv4": (segment(IP, 3000, len=0), 0, segment(IP, 3000)),
    "with options": (segment(IP, 99, len=0, **WITH_OPTION), 0, segment(IP, 99, **WITH_OPTION)),
    "offloaded IPv6": (segment(IPv6, 3000, plen=0), 0, segment(IPv6, 3000)),
    "offloaded IPv4 is cut": (segment(IP, 3000, len=0), 1, "truncated"),
    "offloaded IPv6 is cut": (segment(IPv6, 3000, plen=0), 1, "truncated"),
    "the longest IPv4": (segment(IP, 65495, len=0), 0, segment(IP, 65495)),
    "too long for IPv4": (segment(IP, 65496, len=0), 0, "too_big"),
    "too long for IPv6": (segment(IPv6, 65516, plen=0), 0, "too_big"),
    "empty and padded": (EMPTY_SIX + bytes(6), 0, EMPTY_SIX),
    "a jumbogram": (bytes(IPv6(**V6, plen=0) / IPv6ExtHdrHopByHop() / UDP()), 0, "bad_ip"),
    "shorter than its header": (segment(IP, 0, len=19), 0, "bad_ip"),
    "another version": (b"\x55" + FOUR[1:], 0, "not_ip"),
}


@pytest.mark.parametrize("case", ODDITIES)
def test_cut_and_offloaded_packets(tmp_path, case):
    data, cut, expected = ODDITIES[case]
    outcome = ([], {expected: 1}) if isinstance(expected, str) else ([expected], {})
    assert taken(tmp_path, Section().interface(101).packet(0, data, cut=cut).bytes) == outcome


TWO_PACKETS = {
    "pcap": pcap_bytes([Record(FOUR), Record(SIX)], 101),
    "pcapng": Section().interface(101).packet(0, FOUR).packet(0, SIX).bytes,
}
TWO_PACKETS["gzip"] = gzip.compress(TWO_PACKETS["pcap"], compresslevel=0, mtime=0)


@pytest.mark.parametrize("form", TWO_PACKETS)
def test_a_file_cut_anywhere_yields_its_whole_packets(tmp_path, form):
    contents = TWO_PACKETS[form]
    ends = [contents.index(packet) + len(packet) for packet in (FOUR, SIX)]
    if form == "pcapng":
        ends = [end + -end % 4 + 4 for end in ends]
    unnoticed = []
    for size in range(4, len(contents)):
        capture = Capture(str(saved(tmp_path, contents[:size])))
        assert [frame.data for frame in capture] == [FOUR, SIX][: sum(e <= size for e in ends)]
        unnoticed += [] if capture.cut_short else [size]
    # Only a cut between two records leaves a whole file.
    assert unnoticed == {"pcap": [24, ends[0]], "pcapng": [28, 56, ends[0]], "gzip": []}[form]


@pytest.mark.parametrize("form", TWO_PACKETS)
def test_a_garbled_file_is_read_or_refused_by_name(tmp_path, form):
    generator, outcomes = random.Random(1), Counter()
    for _ in range(500):
        contents = bytearray(TWO_PACKETS[form])
        for _ in range(3):
            contents[generator.randrange(len(contents))] = generator.choice([0, 1, 9, 12, 255])
        try:
            taken(tmp_path, contents)
            outcomes["read"] += 1
        except Failure as error:
            assert str(error).startswith(f"{tmp_path}/in: ")
            outcomes["refused"] += 1
    assert outcomes["read"] and outcomes["refused"]


@pytest.fixture(scope="module")
def one_hop(tmp_path_factory):
    return small_lab(tmp_path_factory.mktemp("lab"), hops=1)


def test_a_mixed_capture_crosses_a_lab(one_hop, tmp_path):
    section = Section(">").interface(101).interface(1).packet(1, ARP_FRAME)
    for packet in [*map(bytes, ODD_PACKETS), segment(IP, 3000, len=0), segment(IP, 9000, len=0)]:
        section.packet(0, packet)
    capture = saved(tmp_path, gzip.compress(section.packet(0, FOUR[:-1], cut=1).bytes))
    report = replay(capture, one_hop, "--write", tmp_path / "out.pcap")
    expected = [bytes(p) for p in ODD_PACKETS if len(p) <= one_hop.mtu] + [segment(IP, 3000)]
    assert inner(read_output(tmp_path / "out.pcap")) == expected
    assert report["unchanged"] == len(expected)
    assert report["unsent"] == {"not_ip": 1, "truncated": 1}
    assert report["dropped"] == {"src": {"too_big": 2}}


def test_captures_come_through_as_scapy_reads_them(one_hop, tmp_path):
    for capture in [saved(tmp_path, TWO_PACKETS["pcap"]), *extra_captures()]:
        packets = ip_packets_in(capture)
        expected = [p for p in packets if p and len(p) <= one_hop.mtu]
        report = replay(capture, one_hop, "--write", tmp_path / "out.pcap")
        assert inner(read_output(tmp_path / "out.pcap")) == expected, capture
        assert (report["packets"], report["unchanged"]) == (len(packets), len(expected)), capture


@pytest.mark.parametrize(
    "contents",
    [b"", pcap_bytes([]), Section().bytes, gzip.compress(b"", mtime=0)],
    ids=["no bytes", "pcap", "pcapng", "gzip"],
)
def test_an_empty_capture_is_fine(one_hop, tmp_path, contents):
    arguments = ["--lab", one_hop.folder, "--fault", "forge", "--write", tmp_path / "out.pcap"]
    table, errors = call(saved(tmp_path, contents), *arguments)
    assert table.endswith("0  in the capture\n\n0  arrived\n") and errors == ""
    assert read_output(tmp_path / "out.pcap") == []


def test_a_file_cut_short_gives_a_warning(one_hop, tmp_path):
    table, errors = call(saved(tmp_path, TWO_PACKETS["pcap"][:-1]), "--lab", one_hop.folder)
    assert table.endswith("1  arrived  unchanged\n")
    assert errors.startswith(f"pv-replay: warning: {tmp_path}/in: the file ends inside a packet")


BAD_FILES = {
    "cannot read it: No such file": None,
    "not a pcap or pcapng file": b"hello, this is not a capture\n",
    "cannot read the link type 105": pcap_bytes([], link_type=105),
    "a packet claims": TWO_PACKETS["pcap"] + struct.pack("<4I", 0, 0, 2**30, 2**30),
    "interface 1, which is not described": Section().interface(1).packet(1, FOUR).bytes,
    "two lengths differ": TWO_PACKETS["pcapng"][:-1] + b"\1",
    "CRC check failed": TWO_PACKETS["gzip"][:-8] + bytes(8),
}


@pytest.mark.parametrize("complaint", BAD_FILES)
def test_a_bad_capture_is_refused_and_the_old_output_stays(one_hop, tmp_path, complaint):
    capture, out = tmp_path / "in", tmp_path / "out.pcap"
    if BAD_FILES[complaint]:
        saved(tmp_path, BAD_FILES[complaint])
    out.write_text("precious")
    message = refusal(capture, "--lab", one_hop.folder, "--write", out)
    assert f"{capture}: " in message and complaint in message
    assert out.read_text() == "precious"
    assert list(tmp_path.glob("*.tmp")) == []


def test_a_framing_that_hides_packets_is_named(tmp_path, capsys):
    labelled = bytes(12) + b"\x88\x47" + LABELS
    frames = [PPPOE + b"\0", labelled, PPPOE + b"\xc0\x21" + bytes(8), labelled + bytes(60)]
    report = Report("", [])
    capture = Capture(str(saved(tmp_path, pcap_bytes(map(Record, frames)))))
    traffic = Traffic(capture, report, None)
    assert (list(traffic.packets()), report.unsent) == ([], {"truncated": 2, "not_ip": 2})
    traffic.warn_of_unread()
    assert "packets inside an MPLS pseudowire are not read" in capsys.readouterr().err

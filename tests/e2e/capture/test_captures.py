# SPDX-License-Identifier: BSD-3-Clause
"""Tests capture mode: each node's program reads the file that the node before it wrote."""

import os
import signal
import struct
import subprocess
import time
from collections import Counter

import pytest
from harness import (
    BUILD,
    PROTOCOLS,
    Lab,
    Record,
    frame,
    inner,
    ip_packets_in,
    pcap_bytes,
    pcapng_bytes,
    read_output,
    refused,
    run,
    udp_frames,
)
from samples import ODD_PACKETS, V4, extra_captures
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q, Ether

MACS = {"src": "02:00:00:00:00:01", "dst": "02:00:00:00:00:02"}


def ether_type(packet):
    return b"\x08\x00" if packet.version == 4 else b"\x86\xdd"


def own_captures(folder):
    """Writes the unusual packets, and frames that are not IP, in each format of capture."""
    arp = ARP(hwsrc=MACS["src"], psrc="192.0.2.2", pdst="192.0.2.1")
    padded = [Record(frame(p).data.ljust(60, b"\xaa")) for p in [arp, *ODD_PACKETS]]
    tagged = [Record(bytes(Ether(**MACS) / Dot1AD() / Dot1Q() / p)) for p in [arp, *ODD_PACKETS]]
    cooked = [Record(bytes(14) + ether_type(p) + bytes(p)) for p in ODD_PACKETS]
    cooked2 = [Record(ether_type(p) + bytes(18) + bytes(p)) for p in ODD_PACKETS]
    files = {
        "padded.pcap": pcap_bytes(padded),
        "tagged.pcapng": pcapng_bytes(tagged),
        "raw.pcap": pcap_bytes([Record(bytes(p)) for p in ODD_PACKETS], 101, ">", nano=True),
        "cooked.pcap": pcap_bytes(cooked, 113),
        "cooked2.pcap": pcap_bytes(cooked2, 276),
    }
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
    return [folder / name for name in files]


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.sweep
def test_every_capture_comes_through_unchanged(tmp_path, protocol):
    lab = Lab(tmp_path / "lab", protocol, 3)
    wrapped, expected = [], []
    for capture in own_captures(tmp_path) + extra_captures():
        packets = ip_packets_in(capture)
        left_out = ("too_big" if p else "not_ip" for p in packets if not p or len(p) > lab.mtu)
        wrapped += lab.through("src", capture)
        assert lab.stats["src"]["received"] == len(packets), capture
        assert lab.stats["src"]["dropped"] == Counter(left_out), capture
        expected += [p for p in packets if p and len(p) <= lab.mtu]
    delivered = lab.along(["r1", "r2", "dst"], wrapped)
    assert inner(delivered) == expected
    assert [r.data[12:14] for r in delivered] == [
        b"\x08\x00" if p[0] >> 4 == 4 else b"\x86\xdd" for p in expected
    ]


@pytest.mark.parametrize("hops", [1, 2, 32])
@pytest.mark.sweep
def test_paths_of_the_shortest_and_longest_length(tmp_path, hops):
    lab = Lab(tmp_path, "epic-l4", hops, "--mtu", 1500)
    assert lab.mtu == 1500 - 28 - 52 - 11 * hops
    fits, too_big = (frame(IP(**V4) / bytes(lab.mtu - 20 + extra)) for extra in (0, 1))
    assert inner(lab.carry([fits, too_big, *udp_frames(70)])) == inner([fits, *udp_frames(70)])
    assert lab.dropped() == {"src": {"too_big": 1}}


def test_the_largest_mtu_carries_the_largest_packets(tmp_path):
    lab = Lab(tmp_path, "epic-l3", 2, "--mtu", 65000)
    fits, too_big = (frame(IP(**V4) / bytes(size - 20)) for size in (lab.mtu, 65535))
    assert inner(lab.carry([fits, too_big])) == inner([fits])
    assert lab.dropped() == {"src": {"too_big": 1}}


def test_a_long_capture_loses_nothing_and_keeps_its_order(lab):
    template = udp_frames(1)[0].data
    records = [Record(template[:-4] + struct.pack(">I", i)) for i in range(20000)]
    wrapped = lab.through("src", records)
    delivered = lab.along(["r1", "dst"], wrapped)
    # The replay filter may mistake 2 in 10^7 for duplicates.
    mistaken = sum(reasons.pop("replayed", 0) for reasons in lab.dropped().values())
    assert lab.dropped() == {} and mistaken <= 2
    assert inner(delivered) == sorted(set(inner(delivered)) & set(inner(records)))
    assert len(delivered) == len(records) - mistaken


def test_the_wire_is_udp_over_ipv4_with_the_common_header(lab):
    first, again, other = lab.through("src", [*udp_frames(1), *udp_frames(2)])
    packet = Ether(first.data)
    assert (packet[IP].src, packet[IP].dst, packet[UDP].dport) == ("198.18.1.1", "198.18.1.2", 7253)
    del packet[IP].chksum, packet[IP].len, packet[UDP].len
    assert bytes(packet) == first.data
    epoch = first.time_us // 10**6 // 86400
    size = len(inner(udp_frames(1))[0])
    assert struct.unpack_from(">6BH", first.data, 42) == (1, 4, 0, epoch % 16, 1, 2, size)

    # A flow keeps its source port, along the whole path.
    ports = [Ether(r.data)[UDP].sport for r in (first, again, other)]
    assert ports[0] == ports[1] != ports[2] and min(ports) >= 49152
    assert [Ether(r.data)[UDP].sport for r in lab.through("r1", [first, again, other])] == ports


def test_the_source_writes_the_present_time_and_the_others_keep_it(lab):
    before = time.time()
    wrapped = lab.through("src", udp_frames(3))
    assert len(wrapped) == 3
    for record in wrapped:
        stamp = struct.unpack_from(">Q", record.data, 50)[0] / 2**32
        assert before <= record.time_us / 1e6 <= time.time()
        assert stamp == pytest.approx(record.time_us / 1e6, abs=1e-4, rel=0)
    delayed = [record.later(i / 2) for i, record in enumerate(wrapped)]
    assert [r.time_us for r in lab.along(["r1", "dst"], delayed)] == [r.time_us for r in delayed]


def test_confirmations_are_counted_apart_and_discarded(lab):
    lab.carry(udp_frames(5))
    assert lab.stats["dst"]["feedback"] == {"received": 0, "made": 1, "unsent": 1}
    assert lab.stats["dst"]["forwarded_to_lan"] == 5
    assert lab.stats["src"]["paths"][0]["pending"] == 5


def test_pipes(lab):
    data = pcap_bytes(udp_frames(3))
    for name, role in zip(lab.names, ["source", "router", "destination"], strict=True):
        arguments = ["-c", lab.file(name), "--read", "-", "--write", "-"]
        done = run(f"pv-{role}", *arguments, input=data, text=False)
        assert done.stderr.startswith(f"{name}: received 3, forwarded 3, dropped 0".encode())
        data = done.stdout
    (lab.folder / "end.pcap").write_bytes(data)
    assert inner(read_output(lab.folder / "end.pcap")) == inner(udp_frames(3))


def test_a_signal_ends_a_run_that_waits_for_input(lab):
    out = lab.folder / "out.pcap"
    command = [BUILD / "pv-source", "-c", lab.file("src"), "--read", "-", "--write", "-"]
    with (
        out.open("wb") as stream,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=stream, stderr=subprocess.PIPE
        ) as node,
    ):
        node.stdin.write(pcap_bytes(udp_frames(64)))
        node.stdin.flush()
        deadline = time.monotonic() + 60
        while out.stat().st_size == 0 and time.monotonic() < deadline:
            time.sleep(0.02)
        while node.poll() is None and time.monotonic() < deadline:
            node.send_signal(signal.SIGINT)
            time.sleep(0.2)
        assert node.returncode == 0
        assert f"forwarded {len(read_output(out))},".encode() in node.stderr.read()


def test_an_empty_capture_is_fine(lab):
    assert lab.carry([]) == []


def test_a_file_cut_short_yields_its_whole_packets(lab, tmp_path):
    (tmp_path / "cut.pcap").write_bytes(pcap_bytes(udp_frames(3))[:-5])
    assert len(lab.through("src", tmp_path / "cut.pcap")) == 2
    assert "cut.pcap: the file is cut short; its 2 whole packets were read" in lab.last.stderr


def test_packets_cut_short_are_counted(lab):
    whole = bytes(Ether(**MACS) / Dot1Q() / IP(**V4) / UDP())
    assert lab.through("src", [Record(whole[:size]) for size in range(len(whole))]) == []
    assert lab.dropped() == {"src": {"truncated": len(whole)}}


@pytest.mark.parametrize(
    "contents, complaint",
    [
        (None, "cannot read it: No such file"),
        (b"hello, this is not a capture\n", "not a pcap or pcapng file"),
        (pcap_bytes([], link_type=105), "cannot read the link type 105"),
        (
            pcap_bytes([]) + struct.pack("<4I", 0, 0, 2**30, 2**30) + bytes(9999),
            "claims more than 16 MB",
        ),
    ],
    ids=["missing", "text", "wireless", "damaged"],
)
def test_a_bad_capture_is_refused_and_the_old_output_stays(lab, tmp_path, contents, complaint):
    capture, out = tmp_path / "in.pcap", tmp_path / "out.pcap"
    if contents is not None:
        capture.write_bytes(contents)
    out.write_text("precious")
    message = refused("pv-source", "-c", lab.file("src"), "--read", capture, "--write", out)
    assert f"{capture}: " in message and complaint in message
    assert out.read_text() == "precious"
    assert list(tmp_path.glob("*.tmp")) == []


@pytest.mark.parametrize("option", ["--write", "--stats"])
@pytest.mark.parametrize("victim", ["in.pcap", "src.yaml", "src.sessions", "src.key", "r1.key"])
def test_no_input_and_no_key_is_overwritten(lab, option, victim):
    (lab.folder / "in.pcap").write_bytes(pcap_bytes(udp_frames(1)))
    before = (lab.folder / victim).read_bytes()
    arguments = {"--read": "in.pcap", "--write": "out.pcap", option: f"../lab/{victim}"}
    flat = [word for pair in arguments.items() for word in pair]
    assert "choose another name" in refused("pv-source", "-c", "src.yaml", *flat, cwd=lab.folder)
    assert (lab.folder / victim).read_bytes() == before


def test_a_full_disk_is_an_error(lab):
    (lab.folder / "in.pcap").write_bytes(pcap_bytes(udp_frames(200)))
    arguments = ["-c", "src.yaml", "--read", "in.pcap", "--write", "/dev/full"]
    assert "/dev/full: cannot write it" in refused("pv-source", *arguments, cwd=lab.folder)


def test_stats_to_a_redirected_stream_keep_what_was_there(lab):
    (lab.folder / "in.pcap").write_bytes(pcap_bytes(udp_frames(1)))
    log = lab.folder / "log"
    log.write_text("earlier\n")
    arguments = ["-c", "src.yaml", "--read", "in.pcap", "--write", "0.pcap", "--stats"]
    with log.open("a") as stream:
        command = [BUILD / "pv-source", *arguments, "/dev/stdout"]
        subprocess.run(command, cwd=lab.folder, stdout=stream, check=True)
    assert log.read_text().startswith("earlier\n{")


def test_arguments_for_dpdk(lab):
    (lab.folder / "in.pcap").write_bytes(pcap_bytes(udp_frames(1)))
    arguments = ["pv-source", "-c", "src.yaml", "--read", "in.pcap", "--write", "0.pcap", "--"]
    assert "DPDK did not start" in refused(*arguments, "--nonsense", cwd=lab.folder)
    assert "EAL common options" in run(*arguments, "--help", cwd=lab.folder).stdout
    assert list(lab.folder.glob("0.pcap*")) == []
    run(*arguments, "-l", min(os.sched_getaffinity(0)), cwd=lab.folder)

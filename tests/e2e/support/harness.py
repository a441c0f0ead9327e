# SPDX-License-Identifier: BSD-3-Clause
"""Runs the built programs in capture mode, and reads and writes captures independently of them."""

import json
import os
import re
import struct
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import yaml
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("PATHVAL_BUILD", ROOT / "build"))

ETHERNET = 1
OUTER_LEN = 42
HOP_INDEX = OUTER_LEN + 4


def run(program, *args, status=0, prefix=(), **options):
    """Runs a built program, asserts its exit status, and returns the completed process."""
    options.setdefault("text", True)
    command = [*prefix, BUILD / program, *map(str, args)]
    done = subprocess.run(command, capture_output=True, timeout=120, **options)
    assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def refused(program, *args, status=1, **options):
    """Asserts that a program fails with one line on standard error, and returns that line."""
    done = run(program, *args, status=status, **options)
    assert done.stdout == ""
    assert done.stderr.startswith(f"{program}: ")
    assert done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def preloading(library, **variables):
    """Returns the environment variables that preload a library, also under ASan."""
    asan = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    own = {name: str(value) for name, value in variables.items()}
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": asan, **own}


CAPABILITIES = {
    protocol["name"]: protocol["capabilities"]
    for protocol in json.loads(run("pvctl", "protocols", "--json").stdout)["protocols"]
}
PROTOCOLS = list(CAPABILITIES)
CONFIRMING = {name for name in PROTOCOLS if CAPABILITIES[name]["confirms"]}
SLOW = [name for name in PROTOCOLS if CAPABILITIES[name]["slow"]]


def consent(protocol):
    """Returns the options without which 'pvctl lab' refuses a forgeable protocol."""
    forgeable = CAPABILITIES.get(protocol, {}).get("forgeable")
    return ["--set", "allow_forgeable=true"] if forgeable else []


@dataclass(frozen=True)
class Record:
    """A frame in a capture, with its time. The methods return changed copies."""

    data: bytes
    time_us: int = 1_700_000_000_000_000

    def later(self, seconds):
        return replace(self, time_us=self.time_us + round(seconds * 1e6))

    def with_byte(self, offset, value):
        data = bytearray(self.data)
        data[offset] = value
        return replace(self, data=bytes(data))

    def flipped(self, offset):
        return self.with_byte(offset, self.data[offset] ^ 1)


def pcap_bytes(records, link_type=ETHERNET, order="<", nano=False):
    magic = 0xA1B23C4D if nano else 0xA1B2C3D4
    parts = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, 262144, link_type)]
    for record in records:
        seconds, micro = divmod(record.time_us, 10**6)
        size = len(record.data)
        parts.append(struct.pack(order + "4I", seconds, micro * (1000 if nano else 1), size, size))
        parts.append(record.data)
    return b"".join(parts)


def pcapng_bytes(records, link_type=ETHERNET):
    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    parts = [block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))]
    parts.append(block(1, struct.pack("<HHI", link_type, 0, 262144)))
    for record in records:
        size = len(record.data)
        head = struct.pack("<5I", 0, *divmod(record.time_us, 2**32), size, size)
        parts.append(block(6, head + record.data))
    return b"".join(parts)


def read_output(path):
    """Returns the records of a capture that a program wrote, and asserts its format."""
    data = Path(path).read_bytes()
    assert struct.unpack_from("<I16xI", data) == (0xA1B2C3D4, ETHERNET)
    records, at = [], 24
    while at < len(data):
        seconds, micro, size, full_size = struct.unpack_from("<4I", data, at)
        assert size == full_size
        records.append(Record(data[at + 16 : at + 16 + size], seconds * 10**6 + micro))
        at += 16 + size
    return records


def ip_packet(link_type, frame):
    """Returns the IP packet in a frame without its padding, or None."""
    if link_type == 101:
        kind, rest = {4: b"\x08\x00", 6: b"\x86\xdd"}.get(frame[0] >> 4), frame
    else:
        type_at, header_len = {ETHERNET: (12, 14), 113: (14, 16), 276: (0, 20)}[link_type]
        kind, rest = frame[type_at : type_at + 2], frame[header_len:]
    while kind in (b"\x81\x00", b"\x88\xa8"):
        kind, rest = rest[2:4], rest[4:]
    if kind == b"\x08\x00":
        return rest[: int.from_bytes(rest[2:4], "big")]
    if kind == b"\x86\xdd":
        return rest[: 40 + int.from_bytes(rest[4:6], "big")]
    return None


def ip_packets_in(path):
    """Returns ip_packet() of each frame in a capture of any format, as Scapy reads it."""
    with open(path, "rb") as stream:
        reader = RawPcapReader(stream)
        return [
            ip_packet(getattr(meta, "linktype", None) or reader.linktype, frame)
            for frame, meta in reader
        ]


def frame(packet):
    """Returns a record of a Scapy packet in an Ethernet frame."""
    return Record(bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / packet))


def udp_frames(count, src="192.0.2.2", dst="198.51.100.2", ttl=64):
    ip = IP(src=src, dst=dst, ttl=ttl)
    return [frame(ip / UDP(sport=i) / (b"payload %d" % i)) for i in range(count)]


def as_if_from(record, link, hop=None):
    """Gives a frame the outer addresses of another link, and the hop index to match."""
    packet = Ether(record.data)
    packet[IP].src, packet[IP].dst = f"198.18.{link}.1", f"198.18.{link}.2"
    del packet[IP].chksum
    return replace(record, data=bytes(packet)).with_byte(HOP_INDEX, hop or link)


def with_class(record, traffic_class):
    """Returns a frame whose first IP header has this DSCP and ECN field."""
    ip = Ether(record.data).payload
    ip.setfieldval("tos" if ip.version == 4 else "tc", traffic_class)
    if ip.version == 4:
        ip.chksum = None
    header = bytes(ip)[:20]
    return replace(record, data=record.data[:14] + header + record.data[34:])


def inner(records):
    """Returns the bytes of each record after its Ethernet header."""
    return [record.data[14:] for record in records]


def edit(path, change):
    """Changes a YAML file through a function that alters its contents in place."""
    contents = yaml.safe_load(path.read_text())
    change(contents)
    path.write_text(yaml.safe_dump(contents))


class Network:
    """A folder of node files, whose nodes run in capture mode."""

    def __init__(self, folder):
        self.folder = folder
        self.stats = {}

    def file(self, name):
        return self.folder / f"{name}.yaml"

    def through(self, name, capture, *flags, **options):
        """Runs one node on a capture file or on records, and returns the records it wrote.

        The node's counters are left in stats.
        """
        if not isinstance(capture, Path):
            (self.folder / "in.pcap").write_bytes(pcap_bytes(capture))
            capture = self.folder / "in.pcap"
        out, stats = self.folder / "out.pcap", self.folder / "stats.json"
        role = re.search(r"^role: (\w+)", self.file(name).read_text(), re.MULTILINE)[1]
        arguments = ["-c", self.file(name), "--read", capture, "--write", out, "--stats", stats]
        self.last = run(f"pv-{role}", *arguments, *flags, **options)
        counts = self.stats[name] = json.loads(stats.read_text())
        records = read_output(out)
        assert counts["received"] == counts["forwarded"] + sum(counts["dropped"].values())
        assert counts["forwarded"] == len(records)
        return records

    def along(self, names, capture):
        """Runs the named nodes one after another, each on the output of the one before."""
        for name in names:
            capture = self.through(name, capture)
        return capture

    def dropped(self):
        """Returns the drop counters of each node that dropped anything in its last run."""
        return {name: counts["dropped"] for name, counts in self.stats.items() if counts["dropped"]}


class Lab(Network):
    """A line of nodes that 'pvctl lab' has written: src, r1, r2 and so on, and dst."""

    def __init__(self, folder, protocol="epic-l3", hops=2, *options):
        super().__init__(folder)
        # A small replay filter and log, so that each of the many runs starts quickly.
        options = ["--set", "replay_rate=1000000", "--set", "audit_records=4096", *options]
        options += consent(protocol)
        done = run("pvctl", "lab", folder, "--protocol", protocol, "--hops", hops, *options)
        self.mtu = int(re.search(r"up to (\d+) bytes", done.stdout)[1])
        self.names = ["src", *(f"r{i}" for i in range(1, hops)), "dst"]

    def carry(self, capture):
        return self.along(self.names, capture)

    def provision(self, *options):
        return run("pvctl", "provision", *options, *map(self.file, self.names))

# SPDX-License-Identifier: BSD-3-Clause
"""Flips each bit of a packet and cuts it at each length, and holds the verdicts to protocols.md."""

import json
import re
from dataclasses import replace

import pytest
from harness import PROTOCOLS, ROOT, Lab, Record, pcap_bytes, run, udp_frames

FRAMING_LEN = 14
OPTIONS = {
    "symphony": ["--set", "group_size=2", "--set", "reassembly_timeout=10us"],
    "atomos": ["--set", "group_bits=500"],
}


def unprotected(protocol):
    """Returns the fields that the manual lists as unprotected, at any hop and at past hops."""
    table = (
        (ROOT / "docs/first-steps/protocols.md").read_text().split("## What is not protected")[1]
    )
    (row,) = [
        r for r in table.splitlines() if r.startswith("| `") and f"`{protocol}`" in r.split("|")[1]
    ]
    return [set(re.findall(r"`(\w+)`", cell)) for cell in row.split("|")[2:4]]


def changed_fields(lab, record, others):
    """Returns the name and hop of the field in which each of the others differs from record."""
    (lab.folder / "changed.pcap").write_bytes(pcap_bytes([record, *others]))
    lines = run("pvctl", "inspect", "--json", lab.folder / "changed.pcap").stdout.splitlines()

    def fields(line):
        packet = json.loads(line)
        flat = {(key, None): packet[key] for key in ("protocol", "kind", "flags", "hop", "hops")}
        flat |= {(key, None): value for key, value in packet["fields"].items()}
        for hop, own in packet["by_hop"].items():
            flat |= {(key, int(hop)): value for key, value in own.items()}
        return flat | {("payload_len", None): packet["payload_len"]}

    original, *rest = map(fields, lines)
    return {next((k for k in original if original[k] != f.get(k)), ("payload", None)) for f in rest}


@pytest.mark.parametrize("form", [*PROTOCOLS, "opt-ext-full"])
@pytest.mark.sweep
def test_a_change_is_dropped_by_name_or_lies_in_a_field_that_is_listed(tmp_path, form):
    protocol = form.removesuffix("-full")
    options = ["--encapsulation", "ethernet", "--set", "replay=off"]
    options += ["--set", "binding=full"] * (form != protocol)
    lab = Lab(tmp_path, protocol, 3, *options, *OPTIONS.get(protocol.removesuffix("-pr"), []))
    anywhere, behind = set(), set()
    group = lab.through("src", udp_frames(2 if "symphony" in protocol else 1))
    for hop in (1, 2, 3):
        record, *company = group
        bits = range(8 * FRAMING_LEN, 8 * len(record.data))
        flips = [record.with_byte(b // 8, record.data[b // 8] ^ 1 << b % 8) for b in bits]
        cuts = [Record(record.data[:size]) for size in range(FRAMING_LEN, len(record.data))]
        # The time tells them apart, and the intact packet shows that each could have come through.
        tries = {record.time_us + 100 * i: r for i, r in enumerate([record, *flips, *cuts])}
        sent = [replace(r, time_us=t) for t, first in tries.items() for r in (first, *company)]
        wanted = udp_frames(2)[1].data[14:]
        times = [r.time_us for r in lab.along(lab.names[hop:], sent) if r.data[14:] != wanted]
        passed = [tries[time - (time - record.time_us) % 100] for time in times]
        assert passed[0] == record and all(len(r.data) == len(record.data) for r in passed)
        for name, owner in changed_fields(lab, record, passed[1:]):
            (behind if owner is not None and owner < hop else anywhere).add(name)
        group = lab.through(lab.names[hop], group)
    assert [anywhere, behind - anywhere] == unprotected(protocol)

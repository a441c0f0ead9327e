# SPDX-License-Identifier: BSD-3-Clause
"""Runs the dissector in tshark, and gives a lab a path of each kind for it."""

import json
import os
import random
import re
import struct
import subprocess

from harness import ROOT, Record, edit, pcap_bytes
from reading import CONTROL, Reading, without_link

PAGE = (ROOT / "docs/how-to/wireshark.md").read_text()
FIELDS = re.findall(r"`([a-z_0-9.]+)`", "".join(re.findall(r"\|.*", PAGE.split("## Fields")[1])))
HEADINGS = {"receipt", "message", "charter", "entry", "refusal"}  # fields without a value
OTHERS = ["frame.protocols", "_ws.col.Info", "_ws.lua.error", "_ws.malformed", "udp.payload"]
COMPLAINTS = {name for name in FIELDS if name.startswith("expert.")} - {"expert.failure"}

# The paths with an option, beside one for each protocol at its defaults.
VARIANTS = [("epic-l4", "mode", "hard"), ("opt-origin", "ov_bytes", 5)]
VARIANTS += [("symphony-pr", "group_size", 4), ("atomos", "group_bits", 500)]
VARIANTS += [("opt-ext", "binding", "full"), ("atomos-sas", "binding", "full")]


def plain_field(field):
    """Returns a field's name without our prefix, and its values as Wireshark 4.0 prints them."""
    name, values = field
    name = name.replace("_ws.col.info", "_ws.col.Info").removeprefix("pathval.")
    return name, [{"False": "0", "True": "1"}.get(value, value) for value in values]


class Tshark:
    """Runs tshark in a home folder where the manual's commands have installed the dissector."""

    def __init__(self, home):
        self.file = home / "shown.pcap"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "TZ": "UTC"}
        commands = re.search(r"```sh\n(.*?)```", PAGE, re.S)[1]
        subprocess.run(["sh", "-ec", commands], cwd=ROOT, env=self.env, check=True)

    def run(self, *arguments):
        # Wireshark 4.4 loads no personal plugin as root. In a new user namespace, root is nobody.
        command = [*["unshare", "-U"] * (os.geteuid() == 0), "tshark", *arguments]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0 and "Lua" not in done.stderr, done.stderr
        return done.stdout

    def read(self, capture, *options, fields=FIELDS):
        """Returns the values of the fields in each frame, and asserts that Lua had no error."""
        self.file.write_bytes(capture if isinstance(capture, bytes) else capture_of(capture))
        names = [*OTHERS, *(f"pathval.{name}" for name in fields)]
        output = self.run("-nr", self.file, "-Tjson", *options, *(f"-e{name}" for name in names))
        rows = [
            dict(map(plain_field, row["_source"]["layers"].items())) for row in json.loads(output)
        ]
        assert [(i + 1, row) for i, row in enumerate(rows) if "_ws.lua.error" in row][:1] == []
        return rows


def capture_of(frames):
    return pcap_bytes(Record(data, time_us) for time_us, data in enumerate(frames))


def on_ethernet(packet):
    return bytes(12) + b"\x88\xb5" + packet


def compare(tshark, frames, *options):
    """Asserts that tshark shows exactly the expected fields.

    Returns (reading, row) for each frame.
    """
    assert frames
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
    """Adds a path for each protocol and variant to the source's file, and returns the paths.

    Path i leads to 10.0.i.0/24 and 2001:db8:2:i::/64.
    """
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

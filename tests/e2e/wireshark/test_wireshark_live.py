# SPDX-License-Identifier: BSD-3-Clause
"""Tests the dissector on the kinds of packet that only running nodes send.

pv-left --- pv-src === pv-r1 === pv-dst --- pv-right
"""

import re
import sys

import pytest
from harness import PROTOCOLS, edit
from namespaces import LAB, SOCKET_ON, netlab_files, wait_until
from reading import CONFIRMATION, ERROR, PROBE, without_link
from wireshark_harness import PAGE, VARIANTS, add_paths, capture_of, compare, info, spoil

pytestmark = pytest.mark.tools

# Writes each pathval frame that comes in over a link of the netlab to a file, as a line of hex.
TAP = """
import select, sys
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
    """Captures every kind of packet, in a lab with narrow links and a path of each protocol."""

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
    tap = sandbox.start(sys.executable, "-c", SOCKET_ON + TAP, file)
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
    sandbox.request("r1", '{"version": 1, "command": "drain"}')
    wait_until(lambda: any(not d[43] and (d[72], d[73]) == (16, 0) for d in frames()))
    # These are a question from src and an answer from r1, by the sender's id and the hello's type.
    hellos = {(1, 1), (2, 2)}
    wait_until(lambda: hellos <= {(d[69], d[72]) for d in frames() if not d[43] and not d[73]})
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

    assert values("probe.type") - {"5"} == {"1", "2", "3", "4", "6", "7"}
    assert values("charter.purpose") == {"0", "1", "2"}
    assert values("charter.option") == {f"{key}={value}" for _, key, value in VARIANTS}
    assert set() < values("receipt.stamp.raw") <= values("stamp.raw")
    for words in [
        r"control from node 1: request for 'icing' \(icing\)",
        r"control from node 2: answer for 'opt-retro' \(opt-retro, audit\)",
        r"control from node 2: refusal for 'unwanted' \(opt\) by node 2: policy: .*",
        r"control from node 3: acknowledgment of message 0x\w{16}",
        r"control from node 1: hello, question",
        r"control from node 2: hello, answer",
        r"control from node 2: drain notice of node 2",
        r"control from node 2: piece 1 of 3 of message 0x\w{16}",
        r"opt, hop 2 of 2: confirmation of \d packets?",
        r"icing, hop 0 of 2: error from hop 1: too_big",
        r"atomos, hop 1 of 2: probe, question",
    ]:
        assert any(re.fullmatch(words, info(row)) for row in rows), words
    for reading, row in both:
        assert ("expert.failure" in row) == (reading.kind == ERROR or "refusal.node" in row)

    # The pieces point to the frame that has their message, and that to them.
    last = next(i for i, row in enumerate(rows) if len(row.get("control.piece_in", ())) == 3)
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
    forms += ["hello.cookie", "drain.router"]
    pairs = sorted(zip(frames, rows, strict=True), key=lambda pair: len(pair[0]))
    samples = [next(data for data, row in pairs if name in row) for name in forms]
    spoil(tshark, [without_link(data) for data in [*samples, frames[places[2]]]], 300)

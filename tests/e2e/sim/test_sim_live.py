# SPDX-License-Identifier: BSD-3-Clause
"""Checks pv-sim against a live netlab of the same topology file.

a --- r1 --- r2 --- b
 `--- r3 --- r4 ---'
"""

import json

import pytest
from namespaces import SOCKET_ON, wait_until
from sim_harness import simulate, table, two_routes

pytestmark = pytest.mark.sweep

COUNT, SIZE = 50, 1000
# Each node that sends toward b, and the neighbor at whose interface its packets are counted.
LINKS = [("a", "r1"), ("r1", "r2"), ("r2", "b"), ("a", "r3"), ("r3", "r4"), ("r4", "b")]
TRAFFIC = f"--seconds 0.5 --rate 100 --arrivals constant --sizes {SIZE}"

# Sends datagrams from a's host to b's, one at a time. With "replay", each frame that r1 has sent is
# sent again. It prints the bytes of pathval's data packets that each node has sent on its links.
SEND = f"""
import collections, json, sys
def udp_in(netns):
    assert ctypes.CDLL(None).setns(os.open(f"/run/netns/{{netns}}", os.O_RDONLY), 0) == 0
    return socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
def data_at(tap):
    while True:
        frame = tap.recv(10000)
        if frame.endswith(payload):
            yield frame
taps = {{link: socket_on(f"pv-{{link[1]}}", f"to-{{link[0]}}") for link in {LINKS}}}
wire, client, server = socket_on("pv-r1", "to-r2"), udp_in("pv-a-host"), udp_in("pv-b-host")
payload, sent = b"x" * ({SIZE} - 28), collections.Counter()
server.bind(("", 5001))
server.settimeout(30)
for _ in range({COUNT}):
    client.sendto(payload, ("10.2.0.2", 5001))
    assert server.recv(10000) == payload
    for (node, _), tap in taps.items():
        tap.setblocking(False)
        try:
            frame = next(data_at(tap))
        except BlockingIOError:
            continue
        sent[node] += len(frame) - 42
        if node == "r1" and sys.argv[1] == "replay":
            wire.send(frame)
            tap.settimeout(30)
            next(data_at(tap))
print(json.dumps(sent))
"""


def column(folder, name, key):
    return {row["node"]: int(row[key]) for row in table(folder, name) if row[key] != "0"}


@pytest.mark.parametrize("protocol", ["epic-l3", "icing"])
def test_the_simulator_agrees_with_live_nodes(sandbox, tmp_path, protocol):
    def send(how):
        return json.loads(sandbox.python(SOCKET_ON + SEND, how, netns=None))

    def replays_dropped():
        dropped = {node: sandbox.ask("stats", node)["dropped"] for node in ("r1", "r2", "b")}
        return {
            node: counts["replayed"] for node, counts in dropped.items() if counts.get("replayed")
        }

    def states():
        return [path["state"] for path in sandbox.ask("status", "a")["paths"]]

    file = two_routes(tmp_path)
    both = ["--topology", file, "--out", tmp_path]
    sandbox.netlab("up", "--topology", file, "--protocol", protocol)
    wait_until(lambda: states() == ["up", "up"])

    # The same bytes cross the same links, and the same node refuses a replay for the same reason.
    summary = simulate(f"{TRAFFIC} --fault replay,node=r1", *both, protocol=protocol)
    assert summary["delivered"] == COUNT
    assert send("replay") == column(tmp_path, "nodes", "data_bytes")
    wait_until(lambda: replays_dropped() == column(tmp_path, "nodes", "dropped_replayed"))

    # After a cut, the paths have the same states, and the backup carries the same bytes.
    options = f"{TRAFFIC} --seconds 4 --fault cut,between=r1/r2"
    simulate(options, *both, protocol=protocol)
    sandbox.shell("ip -n pv-r1 link set to-r2 down")
    wait_until(
        lambda: states() == [row["state"] for row in table(tmp_path, "paths")] == ["down", "up"]
    )
    carried = int(table(tmp_path, "paths")[1]["delivered"])
    simulated, live = column(tmp_path, "nodes", "data_bytes"), send("plain")
    assert set(live) == {"a", "r3", "r4"}
    assert all(live[node] / COUNT == simulated[node] / carried for node in ("r3", "r4"))

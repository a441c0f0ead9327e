# SPDX-License-Identifier: BSD-3-Clause
"""Keeps all threads of live nodes busy at once, so that ThreadSanitizer can see their races."""

import sys

import pytest
from harness import edit
from namespaces import LAB, TWO_CPUS, lab_down, netlab_files, wait_until

pytestmark = pytest.mark.races

NODES = ("src", "r1", "dst")

# Nothing listens, so ICMP errors make the traffic of the other direction.
SPRAY = """
import itertools, socket, time
sender = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for i in itertools.count():
    sender.sendto(b"x", ("198.51.100.2", 6000 + i % 61))
    if i % 8 == 0:
        time.sleep(0.02)
"""


# In epic-l3 the workers share the confirmation stores, icing gives slow work to another thread,
# and symphony holds packets across snapshots. Links in bare IP make workers hand packets off.
@pytest.mark.parametrize(
    "protocol, encapsulation", [("epic-l3", "ip"), ("icing", "udp"), ("symphony", "ip")]
)
def test_two_workers_under_reloads_and_questions(sandbox, tmp_path, protocol, encapsulation):
    def await_traffic():
        def counts():
            return [w["forwarded"] for name in NODES for w in sandbox.ask("stats", name)["workers"]]

        before = counts()
        assert len(before) == 6
        wait_until(lambda: all(new > old + 20 for old, new in zip(before, counts(), strict=True)))

    settings = ["cores={},{}".format(*TWO_CPUS), "epoch_length=2s", "confirm_store=64"]
    options = ["--protocol", protocol, "--hops", 2, "--mtu", 1500, "--encapsulation", encapsulation]
    sandbox.netlab("up", *options, *(word for each in settings for word in ("--set", each)))
    files = netlab_files(sandbox)
    spray = sandbox.start(sys.executable, "-c", SPRAY, netns="pv-left")
    for turn in range(3):
        await_traffic()
        # New prefixes replace the table of routes, and a new node replaces ICING's state.
        prefixes = ["0.0.0.0/0", f"10.{turn}.0.0/16"]
        edit(files.file("src"), lambda c, p=prefixes: c["paths"][0].update(prefixes=p))
        node = {"name": f"n{turn}", "id": 100 + turn, "public_key": f"{turn}{'A' * 85}=="}
        edit(files.file("network"), lambda c, n=node: c["nodes"].append(n))
        sandbox.shell(f"kill -HUP $(cat {LAB}/../dst.pid)")
        for name in ("src", "r1"):
            sandbox.run("pvctl", "reload", f"{LAB}/{name}.yaml")
        wait_until(lambda n=turn + 1: sandbox.ask("stats", "dst")["setup"]["reloads"] == n)
        assert sandbox.ask("status", NODES[turn])["workers"] == 2
        trace = sandbox.run("pvctl", "trace", f"{LAB}/{NODES[turn]}.yaml", "--count", 20)
        assert trace.count("\n") == 20
    await_traffic()
    assert spray.poll() is None
    assert set(lab_down(sandbox, tmp_path)) == set(NODES)

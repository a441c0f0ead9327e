# SPDX-License-Identifier: BSD-3-Clause
"""Tests requirements and a source's peers between live gateways of two cores each.

Both paths cross r1. The card hosts' path "main" is of opt-ext, and "rest" of epic-l3.
"""

from harness import edit
from namespaces import LAB, RIGHT, TWO_CPUS, lab_down, netlab_files, wait_until

CARDS, DESK = ["192.0.2.2", "2001:db8:1::2"], "192.0.2.3"
REQUIRE = {"prefixes": CARDS, "protocols": "opt-ext"}

# The far gateway's error about this datagram is too big for the path, and so has a shorter quote.
KNOCK = """
import socket
client = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
client.settimeout(30)
client.setsockopt(socket.IPPROTO_IPV6, 25, 1)  # IPV6_RECVERR
client.connect(("2001:db8:2::1", 9))
client.send(bytes(1232))
try:
    client.recv(1)
except ConnectionRefusedError:
    client.settimeout(None)
    print(len(client.recv(2000, socket.MSG_ERRQUEUE)))
"""
FLOOD = """
import socket, sys
for port in range(1, 101):
    client = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    client.bind((sys.argv[1], 0))
    client.sendto(b"", (sys.argv[2], port))
"""


def test_card_traffic_keeps_to_its_path_and_each_refusal_is_logged(sandbox, tmp_path):
    cores = "cores={},{}".format(*TWO_CPUS)
    sandbox.netlab("up", "--protocol", "opt-ext", "--hops", 2, "--mtu", 1300, "--set", cores)
    sandbox.shell(f"ip -n pv-left address add {DESK}/24 dev eth0")
    sandbox.shell("ip -n pv-right address add 203.0.113.9/32 dev eth0")
    files = netlab_files(sandbox)

    def change(name, **settings):
        edit(files.file(name), lambda contents: contents.update(settings))
        sandbox.run("pvctl", "reload", f"{LAB}/{name}.yaml")

    def path(name, protocol, **more):
        prefixes = ["198.51.100.0/24", "2001:db8:2::/64"]
        return dict(name=name, via="r1", to="dst", protocol=protocol, prefixes=prefixes, **more)

    def ping(source, destination, *more):
        sandbox.run("ping", "-c", 1, "-w", 30, "-I", source, *more, destination, netns="pv-left")

    def dropped(name):
        counts = sandbox.ask("stats", name)["dropped"]
        return {key: counts[key] for key in counts.keys() & {"wrong_path", "bad_source"}}

    def refusals(name):
        lines = sandbox.shell(f"cat {LAB}/../{name}.log").splitlines()
        return [line.split(": ")[-2] for line in lines if "was dropped as" in line]

    policy = {"protocols": ["opt-ext", "epic-l3"], "sources": "src"}
    change("r1", policy=policy)
    change("dst", policy=policy, require=REQUIRE)
    paths = [path("main", "opt-ext", source_prefixes=list(CARDS)), path("rest", "epic-l3")]
    # The source too drops the card hosts' replies by the other path, and the desk's by theirs.
    change(
        "src",
        paths=paths,
        require=[REQUIRE, {"prefixes": DESK, "protocols": "epic-l3"}],
        peers="dst",
    )
    wait_until(lambda: [p["state"] for p in sandbox.ask("status", "dst")["paths"]] == ["up"] * 2)
    ping(DESK, RIGHT[0])
    ping(CARDS[0], RIGHT[0], "-M", "dont", "-s", 3000)
    ping(CARDS[1], RIGHT[1], "-s", 1232)
    mtu = sandbox.ask("status", "src")["paths"][0]["mtu"]
    assert int(sandbox.python(KNOCK, netns="pv-left")) == mtu - 2 * (40 + 8)
    assert dropped("dst") == {}

    sandbox.python(FLOOD, "203.0.113.9", DESK, netns="pv-right")
    wait_until(lambda: dropped("src").get("bad_source") == 100)
    wait_until(lambda: any("bad_source" in line for line in refusals("src")))
    start = "a packet from dst on the path 'rest' of src, from 203.0.113.9 to 192.0.2.3"
    assert f"{start}, was dropped as bad_source" in refusals("src")

    change("dst", require=REQUIRE | {"prefixes": "192.0.2.0/24"})
    sandbox.python(FLOOD, DESK, RIGHT[0], netns="pv-left")
    wait_until(lambda: dropped("dst") == {"wrong_path": 100} and refusals("dst"))
    assert len(refusals("dst")) < 10
    assert refusals("dst")[0].startswith(
        "a packet from src on the path 'rest' of src, from " + DESK
    )
    ping(CARDS[0], RIGHT[0])
    lab_down(sandbox, tmp_path)

# SPDX-License-Identifier: BSD-3-Clause
"""Tests a link that crosses a Linux router, which masquerades or is narrower than the link.

pv-left --- pv-src === pv-isp === pv-dst --- pv-right
"""

import json
import re
import signal
import sys

import pytest
from harness import Lab, edit, preloading
from kept import Clock
from namespaces import RIGHT, SOCKET_ON, read_line, start_node, stop_node, transfer, wait_until

WIRES = """
for name in left src isp dst right; do ip netns add pv-$name; ip -n pv-$name link set lo up; done
ip netns exec pv-isp sysctl -q net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
wire() {
    ip -n pv-$1 link add $2 type veth peer name $4 netns pv-$3
    ip -n pv-$1 link set $2 up
    ip -n pv-$3 link set $4 up
}
wire left eth0 src pv-west; wire src pv-east isp inside
wire isp outside dst pv-west; wire dst pv-east right eth0
for host in "left 192.0.2" "right 198.51.100"; do
    set -- $host
    ip -n pv-$1 addr add $2.2/24 dev eth0
    ip -n pv-$1 route add default via $2.1
done
ip -n pv-isp addr add 10.0.0.1/24 dev inside
ip -n pv-isp addr add 203.0.113.1/24 dev outside
ip -n pv-isp addr add 2001:db8:a::1/64 dev inside nodad
ip -n pv-isp addr add 2001:db8:b::1/64 dev outside nodad
"""
MASQUERADE = """
add table ip nat
add chain ip nat out { type nat hook postrouting priority srcnat; }
add rule ip nat out oifname outside masquerade random
"""
# Linux forgets the mappings of an address that goes away.
RENUMBER = """
ip -n pv-isp addr del 203.0.113.1/24 dev outside
ip -n pv-isp addr add 203.0.113.9/24 dev outside
"""
# Records what src sends to dst. After SIGUSR1 it sends the hellos and some data again, as they were
# and from another port, until dst has answered each question.
REPLAYER = """
import signal, time
tap, wire = socket_on("pv-dst", "pv-west"), socket_on("pv-isp", "outside")
hellos, data, go = [], [], []
signal.signal(signal.SIGUSR1, lambda *_: go.append(True))
tap.settimeout(0.05)
print("ready", flush=True)
while not go:
    try:
        if (frame := tap.recv(2000))[23] == 17:
            (hellos if frame[44] == 1 and frame[72:74] == bytes([1, 0]) else data).append(frame)
    except TimeoutError:
        pass
proofs = [frame for frame in hellos if any(frame[114:122])]
assert proofs
wire.close()
wire = socket_on("pv-isp", "outside")
wire.settimeout(0.05)
for frame in data[:10] + data[-10:]:
    wire.send(frame[:34] + bytes([0, 9]) + frame[36:])
for frame in proofs + hellos[-2:]:
    for copy in frame, frame[:34] + bytes([0, 9]) + frame[36:]:
        for _ in range(1000):
            wire.send(copy)
            try:
                port_and_number = copy[34:36] + copy[58:66]
                while (answer := wire.recv(2000))[36:38] + answer[58:66] != port_and_number:
                    pass
                break
            except TimeoutError:
                pass
        else:
            raise SystemExit("no answer")
"""


class Underlay:
    """The namespaces, and the two nodes once they are started."""

    def __init__(self, sandbox, folder, addresses, src_link, dst_link):
        self.sandbox, self.nodes = sandbox, {}
        self.lab = Lab(folder, "epic-l3", 1, "--mtu", 1500, "--in-band")

        def set_addresses(network):
            for end, address in zip(network["links"][0]["ends"], addresses, strict=True):
                end["address"] = address

        edit(self.lab.file("network"), set_addresses)
        edit(self.lab.file("src"), lambda node: node["links"][0].update(src_link))
        edit(self.lab.file("dst"), lambda node: node["links"][0].update(dst_link))
        edit(self.lab.file("dst"), lambda node: node.update(metrics=9253))
        sandbox.shell(WIRES)

    def start(self, name, **options):
        role = {"src": "source", "dst": "destination"}[name]
        node = start_node(self.sandbox, self.lab, role, name, netns=f"pv-{name}", **options)
        self.nodes[name] = node

    def ask(self, command, name):
        return json.loads(self.sandbox.run("pvctl", command, self.lab.file(name), "--json"))

    def link(self, name):
        return self.ask("status", name)["links"][0]

    def await_traffic(self):
        wait_until(lambda: self.sandbox.answers("pv-left", RIGHT[0]))

    def await_log(self, name, text):
        while text not in (line := read_line(self.nodes[name].stderr)):
            assert line, text

    def stop(self):
        for node in self.nodes.values():
            stop_node(node)


@pytest.fixture
def behind_nat(sandbox, tmp_path):
    own = {"address": "10.0.0.2", "next_hop": "10.0.0.1"}
    underlay = Underlay(sandbox, tmp_path / "lab", ["any", "203.0.113.2"], own, {})
    sandbox.run("nft", MASQUERADE, netns="pv-isp")
    return underlay


def test_a_link_follows_its_nat_under_load_and_no_replay_moves_it(sandbox, behind_nat):
    def endpoint():
        return behind_nat.link("dst")["endpoint"]

    def await_echoes():
        """Waits until 200 more pings have been answered."""
        enough = behind_nat.ask("stats", "src")["forwarded_to_lan"] + 200
        wait_until(lambda: behind_nat.ask("stats", "src")["forwarded_to_lan"] >= enough)

    replayer = sandbox.start(sys.executable, "-c", SOCKET_ON + REPLAYER)
    assert read_line(replayer.stdout) == "ready\n"
    behind_nat.start("dst")
    assert behind_nat.link("dst")["peer_roams"] and endpoint() is None
    behind_nat.start("src")
    behind_nat.await_traffic()
    assert endpoint()["address"] == "203.0.113.1"

    load = sandbox.start("ping", "-q", "-i", 0.002, "-s", 1000, RIGHT[0], netns="pv-left")
    await_echoes()
    sandbox.shell(RENUMBER)
    behind_nat.await_log("dst", "the link to src: it is now at 203.0.113.9, port")
    await_echoes()
    moved = endpoint()
    assert (moved["address"], moved["moves"]) == ("203.0.113.9", 2)

    replayer.send_signal(signal.SIGUSR1)
    assert replayer.wait(120) == 0, replayer.stderr.read()
    await_echoes()
    assert endpoint() == moved
    assert behind_nat.ask("stats", "dst")["dropped"]["unknown_link"] > 0

    # The roaming node itself gets another address, by a reload.
    edit(behind_nat.lab.file("src"), lambda node: node["links"][0].update(address="10.0.0.3"))
    sandbox.run("pvctl", "reload", behind_nat.lab.file("src"))
    wait_until(lambda: endpoint()["moves"] == 3)
    await_echoes()
    assert "at 203.0.113.9 port" in sandbox.run("pvctl", "status", behind_nat.lab.file("dst"))
    load.send_signal(signal.SIGINT)
    assert "duplicates" not in load.communicate()[0]
    behind_nat.stop()


def test_neighbors_find_each_other_and_name_a_wrong_clock(sandbox, behind_nat, tmp_path):
    def offset_s(name):
        return round((behind_nat.link(name)["clock_offset_us"] or 0) / 1e6, -1)

    behind_nat.start("src")
    behind_nat.start("dst", env=preloading(Clock(tmp_path).library, CLOCK_SHIFT_S=600))
    wait_until(lambda: (offset_s("src"), offset_s("dst")) == (600, -600))
    behind_nat.await_log("src", "s ahead of this node's")
    gauge = r'pathval_link_clock_offset_seconds\{peer="src"\} -(59|60)\d\b'
    wait_until(lambda: re.search(gauge, sandbox.fetch("http://127.0.0.1:9253/metrics", "pv-dst")))

    stop_node(behind_nat.nodes["dst"])
    behind_nat.start("dst")
    behind_nat.await_log("src", "its clock agrees")
    behind_nat.await_traffic()
    behind_nat.stop()


def test_packets_that_never_leave_do_not_count_as_sent(sandbox, behind_nat):
    def counts():
        path = behind_nat.ask("stats", "src")["paths"][0]
        return path["sent"], path["unsent"]

    def send_three():
        sandbox.run("ping", "-c", 3, "-i", 0.01, "-W", 0.1, RIGHT[0], netns="pv-left", status=1)

    edit(behind_nat.lab.file("src"), lambda node: node.update(probe_interval="off"))
    behind_nat.start("dst")
    behind_nat.start("src")
    behind_nat.await_traffic()
    sent, unsent = counts()

    # The packets wait for a next hop that does not exist, and then for a port that is down.
    edit(behind_nat.lab.file("src"), lambda node: node["links"][0].update(next_hop="10.0.0.7"))
    sandbox.run("pvctl", "reload", behind_nat.lab.file("src"))
    send_three()
    wait_until(lambda: counts() == (sent, unsent + 3))
    own = {"address": "10.0.0.2", "next_hop_mac": "02:00:00:00:00:07"}
    links = [{"peer": "dst", "port": "east"} | own]
    edit(behind_nat.lab.file("src"), lambda node: node.update(links=links))
    sandbox.run("pvctl", "reload", behind_nat.lab.file("src"))
    sandbox.shell("ip -n pv-isp link set inside down")
    behind_nat.await_log("src", "port east is down")
    send_three()
    wait_until(lambda: counts() == (sent, unsent + 6))
    behind_nat.stop()


@pytest.mark.parametrize(
    "addresses, routers",
    [
        (["10.0.0.2", "203.0.113.2"], ["10.0.0.1", "203.0.113.1"]),
        (["2001:db8:a::2", "2001:db8:b::2"], ["2001:db8:a::1", "2001:db8:b::1"]),
    ],
    ids=["ipv4", "ipv6"],
)
def test_a_router_that_is_too_narrow_is_named_and_obeyed(sandbox, tmp_path, addresses, routers):
    def is_narrowed():
        """Sends a packet of the path's full length, and tells whether the link's MTU is down."""
        size = mtu + 100 - 28
        sandbox.shell(f"ip netns exec pv-left ping -c 1 -W 0.2 -s {size} {RIGHT[0]} || true")
        return underlay.link("src")["mtu"] == 1400

    underlay = Underlay(sandbox, tmp_path / "lab", addresses, *({"next_hop": r} for r in routers))
    mtu = underlay.lab.mtu - 100 - 20 * (":" in addresses[0])  # the lab reckons with IPv4
    sandbox.shell("ip -n pv-isp link set outside mtu 1400")
    underlay.start("dst")
    underlay.start("src")
    underlay.await_traffic()
    wait_until(is_narrowed)
    underlay.await_log("src", "to dst: an IP router on it reports an MTU of 1400, and not 1500")
    wait_until(lambda: underlay.ask("status", "src")["paths"][0]["mtu"] == mtu)
    wait_until(lambda: underlay.ask("status", "dst")["paths"][0]["mtu"] == mtu)
    transfer(sandbox, 1)
    underlay.stop()

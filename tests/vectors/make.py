# SPDX-License-Identifier: BSD-3-Clause
"""Records the test vectors from live nodes. docs/how-to/python.md describes the files.

Usage: make.py NAME...

A name is that of a protocol, with "-full" after it for the full binding.

A vector is recorded once, when its protocol is added. To record one again is to change the wire
format, so this writes over none.

    lan --- src === r1 === r2 === dst --- lan
"""

import json
import os
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests/e2e/support"), str(ROOT / "scripts/python")]

from harness import Network  # noqa: E402
from namespaces import Sandbox, start_node, stop_node  # noqa: E402
from vectors import FOLDER, member, write_network  # noqa: E402

IDS = {"src": 0x01020304, "r1": 11, "r2": 0xFFFFFFFE, "dst": 70000}
LINE = ["lan", *IDS, "lan"]
OPTIONS = {
    "epic-l4": {"mode": "hard"},
    "opt-origin": {"ov_bytes": 5},
    "symphony-pr": {"group_size": 8},
    "atomos": {"group_bits": 500},
}
PATIENT = {"flush_after": "20ms", "reassembly_timeout": "1s"}
NODE_OPTIONS = {"opt-origin": {"ov_bytes": 5}, "symphony": PATIENT, "symphony-pr": PATIENT}
WITH_SET_UP = ("epic-l3", "icing", "opt-origin", "atomos-sas")


def mac(name):
    """Returns the address that a node has in capture mode, so that whole frames can be compared."""
    return (b"\x02\x00" + IDS.get(name, 0).to_bytes(4, "big")).hex(":")


def describe(protocol, binding):
    def link(wire, addresses, **settings):
        ends = zip(LINE[wire : wire + 2], (300 + wire, wire), addresses, strict=True)
        return {**settings, "ends": [{"node": n, "interface": i, "address": a} for n, i, a in ends]}

    narrow = {"mtu": 1000} if protocol == "atomos-sas" else {}  # cuts its messages into pieces
    network = {
        "skew": "200ms",
        "nodes": [member(*each) for each in IDS.items()],
        "links": [
            link(1, ["198.18.1.1", "198.18.1.2"], mtu=1000),
            link(2, ["2001:2::1", "2001:2::2"], **narrow),
            link(3, ["198.18.3.1", "198.18.3.2"], encapsulation="ip"),
        ],
    }
    path = {"name": "main", "via": ["r1", "r2"], "to": "dst", "protocol": protocol}
    path |= {"options": OPTIONS.get(protocol, {}) | binding, "prefixes": ["0.0.0.0/0", "::/0"]}
    policy = [{"protocols": protocol, "sources": "src"}]
    peers = [{"name": "src", "prefixes": ["0.0.0.0/0", "::/0"]}]
    own = {"options": NODE_OPTIONS[protocol]} if protocol in NODE_OPTIONS else {}
    return network, {
        "src": {"role": "source", "paths": [path], **own},
        "r1": {"role": "router", "policy": policy, **own},
        "r2": {"role": "router", "policy": policy, **own},
        "dst": {"role": "destination", "policy": policy, "peers": peers, **own},
    }


def live(name, settings, protocol):
    """Returns a node's settings with its ports, for set-up in band."""
    at = LINE.index(name)
    sides = {"west": (LINE[at - 1], f"east{at - 1}"), "east": (LINE[at + 1], f"west{at}")}
    added = {"session_file": None, "control_socket": f"/run/{name}", "ports": [], "links": []}
    for port, (peer, interface) in sides.items():
        added["ports"].append({"name": port, "device": f"net_af_packet_{port},iface={interface}"})
        if peer == "lan":
            added["lan"] = {"port": port, "next_hop_mac": mac("lan")}
        else:
            added["links"].append({"peer": peer, "port": port, "next_hop_mac": mac(peer)})
    if name == "src":
        added |= {"probe_interval": "2s", "probe_timeout": "1m"}
        if protocol == "epic-l3":  # a second path, for the sake of r2's refusal
            unwanted = {"name": "unwanted", "protocol": "epic-l0", "prefixes": "10.0.0.0/8"}
            added["paths"] = [
                *settings["paths"],
                {**settings["paths"][0], **unwanted, "options": {}},
            ]
    if (name, protocol) == ("r1", "epic-l3"):
        added["policy"] = [{"protocols": ["epic-l3", "epic-l0"], "sources": "src"}]
    return settings | added


def record(name, folder):
    protocol = name.removesuffix("-full")
    network, nodes = describe(protocol, {"binding": "full"} if name != protocol else {})
    write_network(folder, network, {n: live(n, s, protocol) for n, s in nodes.items()})
    sandbox = Sandbox()
    try:
        for wire, (west, east) in enumerate(zip(LINE, LINE[1:], strict=False)):
            sandbox.shell(
                f"ip link add west{wire} address {mac(west)} type veth"
                f" peer name east{wire} address {mac(east)} &&"
                f"ip link set west{wire} addrgenmode none up &&"
                f"ip link set east{wire} addrgenmode none up"
            )
        sandbox.env["PYTHONPATH"] = os.pathsep.join(sys.path)
        tap = sandbox.start(sys.executable, FOLDER / "tap.py", mac("src"), mac("dst"))
        assert tap.stdout.readline() == "ready\n", tap.stderr.read()
        running = [start_node(sandbox, Network(folder), nodes[n]["role"], n) for n in reversed(IDS)]
        try:
            output, errors = tap.communicate(timeout=15)
        finally:
            print(*map(stop_node, running), sep="")
        assert tap.returncode == 0, errors
    finally:
        sandbox.close()

    rows = []
    for time_us, interface, is_control, frame in json.loads(output):
        wire = 3 if interface == "stranger" else int(interface[4:])
        ends = ["dst", "stranger"] if interface == "stranger" else LINE[wire : wire + 2]
        if not is_control or (name in WITH_SET_UP and wire == 2):
            rows.append([time_us, *(ends if interface.startswith("east") else ends[::-1]), frame])
    return network, nodes, rows


def main(names):
    for name in names:
        if (file := FOLDER / f"{name}.json").exists():
            sys.exit(f"{file} exists already")
        with tempfile.TemporaryDirectory() as folder:
            network, nodes, rows = record(name, Path(folder))
        frames = ",\n".join(map(json.dumps, rows))
        file.write_text(
            '{"format": "pathval-vectors", "version": 1,\n'
            f'"network": {json.dumps(network)},\n"nodes": {json.dumps(nodes)},\n'
            f'"frames": [\n{frames}\n]}}\n'
        )


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1:])

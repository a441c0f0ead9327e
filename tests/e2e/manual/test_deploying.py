# SPDX-License-Identifier: BSD-3-Clause
"""Follows deploying.md to the letter, with a network namespace for each machine."""

import json
import re
import sys

import manual
import pytest
from harness import ROOT
from namespaces import read_line, stop_node, wait_until

pytestmark = pytest.mark.tools

ROLES = {"office": "source", "firewall": "router", "transit": "router", "datacenter": "destination"}
HOSTS = {"office": ("card-host", "192.0.2"), "datacenter": ("server", "198.51.100")}
SERVER = """
import signal, socket
servers = [socket.create_server(("", port)) for port in (22, 443)]
print("ready", flush=True)
signal.pause()
"""


def build_machines(sandbox):
    """Makes the machines and hosts, with their cables and what the page leaves to the reader."""
    sandbox.shell("ip link add switch up type bridge")
    for name in ROLES:
        sandbox.shell(f"""ip netns add {name}; ip -n {name} link set lo up
            ip link add {name} up master switch type veth peer eth1 netns {name}""")
    for name, (host, net) in HOSTS.items():
        sandbox.shell(f"""ip netns add {host}
            ip -n {host} link add eth0 up type veth peer eth2 netns {name}
            ip -n {host} address add {net}.2/24 dev eth0
            ip -n {host} address add {net}.130/24 dev eth0
            ip -n {host} route add default via {net}.1""")
    server = sandbox.start(sys.executable, "-c", SERVER, netns="server")
    assert server.stdout.readline() == "ready\n"


def share_keys(folder, keys):
    for name in ROLES:
        file = folder / name / "network.yaml"
        text = file.read_text()
        for node, key in keys.items():
            text = re.sub(rf"(?s)(- name: {node}\n.*?public_key: )\S+", rf"\g<1>{key}", text)
        file.write_text(text)


def test_the_guide_passes_one_port_blocks_another_and_refuses_a_bypass(sandbox, tmp_path):
    def command(machine, script):
        variables = f"NODE={machine} ROLE={ROLES.get(machine)} EXAMPLES={ROOT / 'configs'}\n"
        script = script.replace("/etc/pathval", f"{tmp_path}/{machine}").replace("sudo ", "")
        # The shell ignores the status of a negated command, and should pass a signal to a node.
        script = re.sub(r"(?m)^!.*", r"\g<0> || exit", script).replace('"pv-$', 'exec "pv-$')
        return "nsenter", f"--net=/run/netns/{machine}", "sh", "-ec", variables + script

    def ask(machine, what):
        return json.loads(
            sandbox.run("pvctl", what, f"{tmp_path}/{machine}/{machine}.yaml", "--json")
        )

    def states():
        return [path["state"] for path in ask("office", "status")["paths"]]

    build_machines(sandbox)
    nodes, seen = {}, ""
    for block in manual.blocks("deploying.md", "sh"):
        where = re.match(r"# on (.*)", block)[1]
        machines = list(ROLES) if where == "every machine" else where.split(", ")
        if "pv-$ROLE" in block:
            nodes = {name: sandbox.start(*command(name, block)) for name in machines}
            for node in nodes.values():
                assert "is running on" in (line := read_line(node.stderr)), line
            wait_until(lambda: states() == ["up"] * 3)
            continue
        outputs = {name: sandbox.run(*command(name, block)).strip() for name in machines}
        seen += "\n".join(outputs.values())
        if "keygen" in block:
            share_keys(tmp_path, {name: text.split()[0] for name, text in outputs.items()})

    assert "service_dropped" in seen
    sandbox.run("nc", "-z", "-w", 30, "198.51.100.2", 443, netns="card-host")
    sandbox.run("nc", "-z", "-w", 30, "-s", "192.0.2.130", "198.51.100.2", 22, netns="card-host")
    assert states() == ["up"] * 3
    while "wrong_path" not in (line := read_line(nodes["datacenter"].stderr)):
        assert line
    shown = manual.section("README.md", "A firewall in the path")
    for result in "".join(body for _, body in manual.BLOCK.findall(shown)).splitlines():
        assert result.startswith("card-host$") or result in seen + line
    for node in nodes.values():
        stop_node(node)

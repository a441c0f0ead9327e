# SPDX-License-Identifier: BSD-3-Clause
"""Runs topologies with scripts/netlab: the two of labs.md."""

import itertools

import manual
from harness import ROOT
from namespaces import ping, wait_until

SITES = {"office": 1, "branch": 2, "datacenter": 3}


def addresses(site):
    return [f"10.{SITES[site]}.0.2", f"2001:db8:{SITES[site]}::2"]


def test_three_sites_take_five_processes_and_the_firewall_rules_what_crosses_it(sandbox):
    output = sandbox.netlab("up", "--topology", ROOT / "configs/topologies/three-sites.yaml")
    assert [output] == manual.blocks("labs.md", "text")
    assert (
        len(sandbox.shell("ip netns list | cut -d ' ' -f 1 | xargs -n 1 ip netns pids").split())
        == 5
    )
    for source, target in itertools.permutations(SITES, 2):
        for address in addresses(target):
            ping(sandbox, f"pv-{source}-host", address, 1400)

    sandbox.shell("\n".join(line for line in manual.commands("labs.md") if " nft " in line))
    for address in addresses("office"):
        assert not sandbox.answers("pv-datacenter-host", address)
        ping(sandbox, "pv-branch-host", address, 56)
    for address in addresses("datacenter"):
        ping(sandbox, "pv-office-host", address, 56)


def test_a_dead_firewall_fails_over_to_the_second(sandbox, tmp_path):
    def carried_by(namespace, path):
        """Waits until the path is in use, and asserts that pings then cross the firewall."""

        def forwarded():
            return int(
                sandbox.run("awk", "/^Ip: [0-9]/ { print $7 }", "/proc/net/snmp", netns=namespace)
            )

        wait_until(
            lambda: [p["name"] for p in sandbox.ask("status", "a")["paths"] if p["in_use"]]
            == [path]
        )
        wait_until(lambda: sandbox.answers("pv-a-host", "10.2.0.2"))
        before = forwarded()
        ping(sandbox, "pv-a-host", "10.2.0.2", 56)
        assert forwarded() >= before + 10

    (tmp_path / "t.yaml").write_text(manual.blocks("labs.md", "yaml")[1])
    sandbox.netlab("up", "--topology", tmp_path / "t.yaml", "--mtu", 1280)
    carried_by("pv-firewall", "b")
    # The path is too narrow for the hosts' IPv6 fragments, and the firewall must still join them.
    chain = "chain c { type filter hook forward priority 0; ct state invalid drop; }"
    sandbox.run("nft", f"table inet t {{ {chain}; }}", netns="pv-firewall")
    sandbox.shell("for site in a b; do ip -n pv-$site-host link set eth0 mtu 1280; done")
    sandbox.run(
        "ping", "-c", 2, "-i", 0.01, "-w", 30, "-s", 3000, "2001:db8:2::2", netns="pv-a-host"
    )
    sandbox.shell("ip -n pv-firewall link set inside down")
    carried_by("pv-firewall2", "b-backup1")

    # The first comes back, and the second falls silent with its links up.
    sandbox.shell("ip -n pv-firewall link set inside up")
    sandbox.shell("ip -n pv-firewall route add 10.1.0.0/24 via 10.255.1.1")
    sandbox.shell("for side in inside outside; do ip -n pv-firewall2 address flush $side; done")
    wait_until(lambda: sandbox.ask("status", "a")["paths"][1]["state"] == "down")
    carried_by("pv-firewall", "b")

# SPDX-License-Identifier: BSD-3-Clause
"""Follows docs/how-to/upgrading.md, from the programs of release 0.1 and under traffic."""

import pytest
from harness import BUILD
from kept import PROGRAMS
from namespaces import wait_until
from restarts import ROLES, Diamond

pytestmark = pytest.mark.releases

# This stands in for each program. The current pvctl writes the lab, since the old one knows no
# topologies, and what release 0.1 would refuse is then taken out. The nodes in $OLD_NODES are old.
DISPATCHER = r"""#!/bin/sh
program=${{0##*/}} node=${{2##*/}}
case "$program $1: $OLD_NODES " in
"pvctl lab:"*)
    {new}/pvctl "$@" && sed -i -E -e '/^min_setup_version/d; s/, decrement_ttl: true//' \
        -e 's/, interface: ([a-z][a-z0-9-]*)/, device: "net_af_packet_\1,iface=\1,framecnt=128"/' \
        "$2"/*.yaml
    exit ;;
pv-*" ${{node%.yaml}} "*) exec {old}/$program "$@" ;;
esac
exec {new}/$program "$@"
"""


def test_a_rolling_upgrade_loses_traffic_only_where_the_manual_says(sandbox, old_build, tmp_path):
    def upgrade(name):
        assert "drain" not in sandbox.ask("status", name)
        lab.pvctl("check", name)
        lab.restart(name)
        lost = lab.lost()
        lab.await_main_path()
        print(f"the upgrade of {name} lost {lost} pings")
        return lost + lab.lost()

    for program in PROGRAMS:
        (tmp_path / program).write_text(DISPATCHER.format(old=old_build, new=BUILD))
        (tmp_path / program).chmod(0o755)
    sandbox.env |= {"PATH": f"{tmp_path}:{sandbox.env['PATH']}", "OLD_NODES": " ".join(ROLES)}
    lab = Diamond(sandbox, tmp_path, "protocol: epic-l3")
    sandbox.env["OLD_NODES"] = ""

    assert upgrade("r2") == 0
    assert "runs release 0.1, which cannot drain" in lab.pvctl("drain", "r1", status=1)
    upgrade("r1")

    # Gateways of release 0.1 get the notices, and go on as before.
    failovers = sandbox.ask("stats", "a")["setup"]["failovers"]
    assert "still here: epic-l3 from a" in lab.pvctl("drain", "r1", "--seconds", 1, status=1)
    lab.pvctl("drain", "r1", "--undo")
    assert lab.lost() == 0
    assert sandbox.ask("stats", "a")["setup"]["failovers"] == failovers
    assert [sandbox.ask("stats", end)["setup"]["invalid"] for end in "ab"] == [0, 0]

    upgrade("b")
    upgrade("a")
    wait_until(lambda: [path["setup_version"] for path in lab.paths()] == [2, 2])
    network = lab.files.file("network")
    network.write_text(network.read_text() + "min_setup_version: 2\n")
    for name in ROLES:
        lab.pvctl("reload", name)
    lab.pvctl("drain", "r1")
    lab.restart("r1")
    assert lab.lost() == 0

# SPDX-License-Identifier: BSD-3-Clause
"""Tests what pv-sim's faults do, and what it says about their detection."""

import manual
import pytest
from harness import SLOW, refused, run
from sim_harness import simulate, table, two_routes

# The columns of the table in protocols.md that a fault tries, counted from the one after the name.
COLUMNS = {"alter": 0, "replay": 1, "skip": 2, "collude": 5}


@pytest.mark.sweep
def test_each_protocol_detects_what_the_manual_says():
    rows = [cells for _, cells in manual.rows(manual.section("protocols.md", "When nodes cheat"))]
    assert len(rows) >= 15
    for name, *claims in rows:
        protocol, *full = manual.spans(name)
        options = ["--rate", 10 if protocol in SLOW else 200] + ["--set", "binding=full"] * len(
            full
        )
        # The faults take turns, so that no packet meets two.
        for i, kind in enumerate(COLUMNS):
            options += ["--fault", f"{kind},node=r1,from={i * 200}ms,until={i * 200 + 200}ms"]
        summary = simulate(
            "--hops 4 --seconds 0.8 --arrivals constant", *options, protocol=protocol
        )
        for fault in summary["faults"]:
            claim = claims[COLUMNS[fault["kind"]]].split()[0]
            # These two refuse an exact copy. The table's attacker forges a new packet instead.
            if fault["kind"] == "replay" and protocol in ("epic-l1", "atomos"):
                claim = "yes"
            field = {"yes": "stopped", "at": "audited", "no": "succeeded"}[claim]
            assert fault[field] == fault["attacked"] > 0, (name, fault)
            assert fault["detection_rate"] == (claim != "no")


def test_a_source_and_a_router_forge_whole_groups_of_symphony():
    options = "--hops 4 --seconds 0.01 --rate 200000 --fault"
    colluding = simulate(options, "collude,share=50%", protocol="symphony")
    assert colluding["header_bytes"] < 50
    assert colluding["delivered"] == colluding["sent"] > colluding["attacked"] > 0
    alone = simulate(options, "skip,share=50%", protocol="symphony")
    assert alone["faults"][0]["detection_rate"] == 1 and alone["collateral_drops"] == 0


def test_one_dropped_packet_takes_its_group_along():
    summary = simulate(
        "--hops 3 --seconds 0.01 --rate 200000 --fault drop,share=1%", protocol="symphony"
    )
    assert summary["collateral_drops"] == summary["dropped"]["group_incomplete"]
    assert summary["collateral_drops"] > 5 * summary["attacked"] > 0


def test_unnoticed_attacks_count_as_no_goodput():
    options = "--hops 3 --seconds 1 --arrivals constant --rate 100"
    summary = simulate(f"{options} --fault replay --fault alter,until=300ms", protocol="epic-l0")
    assert (summary["delivered"], summary["duplicates"], summary["altered"]) == (100, 100, 60)
    assert summary["goodput_bps"] == 70 * 8000


def test_a_copy_of_a_lost_packet_is_no_successful_replay():
    summary = simulate("--hops 2 --seconds 1 --link between=r1/dst,loss=20% --fault replay")
    assert summary["faults"][0]["detection_rate"] == 1 and summary["duplicates"] == 0


def test_two_routers_tunnel_around_those_between_them(tmp_path):
    options = "--hops 6 --seconds 0.2 --fault collude,node=r1,with=r4 --out"
    summary = simulate(options, tmp_path, protocol="epic-l2")
    forwarded = {row["node"]: int(row["forwarded"]) for row in table(tmp_path, "nodes")}
    assert [node for node, count in forwarded.items() if count] == ["src", "r1", "r5"]
    assert summary["faults"][0]["succeeded"] == summary["sent"]
    assert simulate(options, tmp_path)["faults"][0]["detection_rate"] == 1
    assert {row["node"] for row in table(tmp_path, "packets")} == {"r5"}


def test_a_detour_shows_only_in_the_latency(tmp_path):
    summary = simulate("--seconds 1 --fault detour,node=r1 --topology", two_routes(tmp_path))
    assert summary["faults"][0]["succeeded"] == summary["delivered"] == summary["sent"]
    # From r1 to r2 by way of r3 or r4 is five links of a millisecond each.
    assert summary["latency_ms"]["max"] == 1 + 5 + 1


@pytest.mark.parametrize(
    ("fault", "blamed"),
    [
        ("drop,node=r1,share=30%", "r1/r2"),
        ("cut,between=r2/r1", "r1/r2"),
        ("alter,node=r2", "r2/b"),
    ],
)
def test_the_source_raises_an_alarm_fails_over_and_blames_the_link(tmp_path, fault, blamed):
    options = f"--seconds 13 --rate 100 --fault {fault},from=1s --topology"
    summary = simulate(options, two_routes(tmp_path), "--out", tmp_path)
    (found,) = summary["faults"]
    assert found["detection_rate"] == 1
    assert 0 < found["time_to_detection_s"] <= found["time_to_alarm_s"] < 3
    assert found["blamed"] == blamed and found["time_to_blame_s"] > found["time_to_alarm_s"]
    assert (summary["failovers"], summary["false_alarms"], summary["false_blames"]) == (1, 0, 0)
    main, backup = table(tmp_path, "paths")
    assert main["state"] != "up" and backup["state"] == "up"
    assert int(backup["delivered"]) == int(backup["sent"]) > 800
    suspects = [row["node"] for row in table(tmp_path, "nodes") if row["blamed"] != "0"]
    assert sorted(suspects) == sorted(blamed.split("/"))


def test_a_few_dropped_packets_go_unnoticed():
    (fault,) = simulate("--hops 3 --seconds 3 --fault drop,share=1%")["faults"]
    assert fault["succeeded"] > 0 and fault["detection_rate"] == 0
    assert fault["time_to_detection_s"] is None


def test_a_lossy_link_beside_a_cheat_is_blamed_falsely():
    options = "--hops 5 --seconds 12 --rate 300 --link between=r3/r4,loss=20%"
    summary = simulate(f"{options} --fault replay,node=r1,share=1%")
    assert summary["blamed"] == "r3/r4" and summary["false_blames"] == summary["blames"]
    assert summary["faults"][0]["time_to_blame_s"] is None


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("alter,nod=r1", "'nod' is not a setting of a fault"),
        ("drop,share=1,share=0", "give 'share' once"),
        ("drop,after=1s", "drop has no 'after'"),
        ("drop,from=2s,until=1s", "'until' must be later"),
        ("drop,node=r9", "node: "),
        ("skip,node=r2", "no path has a router there with another after it"),
        ("detour", "a node off the path"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(fault, message):
    line = refused("pv-sim", "--hops", 3, "--protocol", "opt", "--fault", fault)
    assert f"--fault {fault}: " in line and message in line


def test_the_manuals_example_prints_what_it_shows(tmp_path):
    (command,) = [line for line in manual.commands("simulating.md") if "--fault alter" in line]
    assert [run(*command.split(), cwd=tmp_path).stdout] == manual.blocks("simulating.md", "text")


def test_a_fault_gets_no_credit_for_what_another_has_caused(tmp_path):
    options = "--seconds 1 --fault detour,node=r1 --fault alter,node=r1,share=50% --topology"
    detour, alter = simulate(options, two_routes(tmp_path))["faults"]
    assert (detour["detection_rate"], alter["detection_rate"]) == (0, 1)
    assert detour["alarmed_paths"] == 0
    # epic-l2 refuses the changed payloads, and misses every skip.
    options = "--hops 4 --seconds 0.2 --fault skip --fault alter,share=50%"
    assert simulate(options, protocol="epic-l2")["faults"][0]["detection_rate"] == 0

    options = "--hops 3 --seconds 9 --rate 200 --fault drop,until=100ms,share=10%"
    drop, cut = simulate(f"{options} --fault cut,from=7s")["faults"]
    assert (drop["detection_rate"], cut["detection_rate"]) == (0, 1)
    lossy = simulate("--hops 3 --seconds 2 --link loss=10% --fault replay")
    assert lossy["false_alarms"] == lossy["alarms"] > 0


def test_a_degraded_path_that_goes_down_raises_another_alarm():
    summary = simulate("--hops 3 --seconds 7 --rate 200 --link loss=4% --fault drop,from=4s")
    assert summary["false_alarms"] > 0 and summary["faults"][0]["detection_rate"] == 1


def test_a_cut_counts_from_its_start_and_stops_tunnels():
    (cut,) = simulate("--hops 3 --seconds 4 --rate 0.3 --fault cut,from=1s")["faults"]
    assert 1 <= cut["time_to_detection_s"] < 2
    options = "--hops 6 --seconds 0.1 --fault collude,node=r1,with=r4 --fault cut,node=r4,from=0"
    assert simulate(options, protocol="epic-l0")["delivered"] == 0


def test_a_copy_that_overtakes_its_original_is_the_delivery():
    summary = simulate("--hops 2 --seconds 1 --link reorder=20%,delay=20ms --fault replay")
    assert summary["delivered"] == summary["sent"] == summary["faults"][0]["stopped"]

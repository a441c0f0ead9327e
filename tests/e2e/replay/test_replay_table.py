# SPDX-License-Identifier: BSD-3-Clause
"""Tests each cell of the table in docs/first-steps/protocols.md through the real programs.

src === r1 === r2 === dst
"""

import re

import pytest
from harness import PROTOCOLS, ROOT, edit
from replay_harness import capture_of, replay, small_lab

pytestmark = pytest.mark.tools

COUNT = 5  # in Symphony, a group of four and a group of one

# For each column: the fault, where it is made, and the first node that a faulty packet meets.
COLUMNS = {
    "Payload altered": ("alter", "r1", "r1"),
    "Hop skipped": ("skip", "r1", "r2"),
    "Hops swapped": ("swap", "r1", "r2"),
    "Source forged": ("forge", "r1", "r1"),
    "Replayed": ("replay", "r1", "r1"),
}

# A packet must fail for its proof, and not because the fault was made clumsily.
PROOF_REASONS = {"bad_proof", "bad_end_proof", "bad_hardener", "out_of_range"}
REASONS = {"alter": {"bad_payload", "bad_end_proof", "bad_hardener"}, "replay": {"replayed"}}


def read_table():
    section = (ROOT / "docs/first-steps/protocols.md").read_text().split("\n## ")[1]
    heading, *rows = (line.split(" | ") for line in re.findall(r"^\| (.*) \|$", section, re.M))
    return {
        protocol: dict(zip(heading[1:], cells, strict=True))
        for names, *cells in rows
        for protocol in re.findall(r"`(.*?)`", names)
    }


TABLE = read_table()


def test_the_table_has_every_protocol_and_fault():
    assert sorted(TABLE) == sorted(PROTOCOLS)
    assert all(list(row) == list(COLUMNS) for row in TABLE.values())


def check_cell(capture, lab, column, cell):
    kind, at, next_node = COLUMNS[column]
    report = replay(capture, lab, "--fault", kind, "--at", at)
    assert report["fault"] == {"kind": kind, "at": at, "packets": COUNT}
    verdict = re.sub(r" \(\d\)$", "", cell)
    catcher = {
        "no": None,
        "at an audit": None,
        "next": next_node,
        "dest": "dst",
        "dest, and the source": "dst",
    }[verdict]

    drops = {node: sum(reasons.values()) for node, reasons in report["dropped"].items()}
    assert drops == ({catcher: COUNT} if catcher else {}), column
    assert set(report["dropped"].get(catcher, ())) <= REASONS.get(kind, PROOF_REASONS), column

    arrivals = {"unchanged": COUNT if kind == "replay" else 0, "changed": 0, "duplicates": 0}
    if not catcher:
        arrivals[{"alter": "changed", "replay": "duplicates"}.get(kind, "unchanged")] = COUNT
    assert {how: report[how] for how in arrivals} == arrivals, column

    off_path = report["audit"]["off_path"] if report["audit"] else 0
    assert off_path == (COUNT if verdict == "at an audit" else 0), column
    if verdict == "dest, and the source":
        # Nothing arrived, so what the destination sends back tells of failures.
        assert report["feedback"]["dst"] > 0, column


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_fault_is_caught_where_the_table_says(tmp_path, protocol):
    options = ["--set", "group_bits=500"] if protocol == "atomos" else []
    lab, capture = small_lab(tmp_path / "lab", protocol, 3, *options), capture_of(tmp_path, COUNT)
    for column, cell in TABLE[protocol].items():
        check_cell(capture, lab, column, cell)

    if TABLE[protocol]["Payload altered"].endswith("(3)"):
        edit(lab.file("r1"), lambda c: c["options"].update(payload_check="always"))
        check_cell(capture, lab, "Payload altered", "next")


def test_in_hard_mode_the_source_is_not_told(tmp_path):
    lab = small_lab(tmp_path / "lab", "epic-l3", 2, "--set", "mode=hard")
    report = replay(capture_of(tmp_path, COUNT), lab, "--fault", "skip")
    assert (report["dropped"], report["feedback"]) == ({"dst": {"bad_end_proof": COUNT}}, {})

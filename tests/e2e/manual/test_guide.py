# SPDX-License-Identifier: BSD-3-Clause
"""Tests adding-a-protocol.md, on programs that have its example added to their protocol list."""

import json
import re

import harness
import pytest
from harness import OUTER_LEN, PROTOCOLS, ROOT, Lab, inner, run, udp_frames

PAGE = (ROOT / "docs/internals/adding-a-protocol.md").read_text()
TAGS = OUTER_LEN + 32


@pytest.fixture(autouse=True)
def longer_list(monkeypatch):
    monkeypatch.setattr(harness, "BUILD", harness.BUILD / "tests/guide")


def excerpts(language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGE, re.S)
    assert found
    return found


def test_only_these_programs_have_the_example():
    listed = re.findall(r"^\S+", run("pvctl", "protocols").stdout, re.MULTILINE)
    assert listed == [*PROTOCOLS, "hopmac"]
    assert "hopmac" not in PROTOCOLS


@pytest.mark.parametrize(("language", "file"), [("c", "hopmac.c"), ("meson", "meson.build")])
def test_the_excerpts_are_the_source(language, file):
    source = " ".join((ROOT / "tests/guide/hopmac" / file).read_text().split())
    assert [text for text in excerpts(language) if " ".join(text.split()) not in source] == []


def test_the_page_shows_the_demos_real_output():
    (shown,) = excerpts("text")
    printed = run("pvctl", "demo", "--protocol", "hopmac").stdout
    assert printed.replace("hopmac", "mine  ").endswith(shown)


def test_a_lab_carries_a_capture_but_no_forgery_or_replay(tmp_path):
    lab, frames = Lab(tmp_path, "hopmac", 3), udp_frames(100)
    first, second, *rest = lab.through("src", frames)
    out = lab.along(["r1", "r2", "dst"], [first.flipped(TAGS + 8), second, second, *rest])
    assert inner(out) == inner(frames[1:])
    assert lab.dropped() == {"r1": {"replayed": 1}, "r2": {"bad_proof": 1}}


def test_inspect_shows_its_fields(tmp_path):
    (sent,) = Lab(tmp_path, "hopmac").through("src", udp_frames(1))
    shown = run("pvctl", "inspect", tmp_path / "out.pcap").stdout
    assert "hopmac" in shown
    assert sent.data[TAGS + 8 : TAGS + 16].hex() in shown


@pytest.mark.parametrize("role", ["source", "router", "destination"])
def test_the_benchmark_runs_it(role):
    options = f"--protocol hopmac --role {role} --hops 3 --payload 100 --seconds 0.01 --json"
    result = json.loads(run("pv-trafficgen", "bench", *options.split()).stdout)
    assert result["accepted"] > 0


@pytest.mark.parametrize("role", ["router", "destination"])
def test_the_benchmark_finds_its_proof(role):
    options = f"--protocol hopmac --role {role} --hops 3 --payload 100 --seconds 0.01 --invalid 50"
    result = json.loads(run("pv-trafficgen", "bench", "--json", *options.split()).stdout)
    assert result["dropped"]["bad_proof"] == result["invalid"] > 0

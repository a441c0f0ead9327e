# SPDX-License-Identifier: BSD-3-Clause
"""Tests the sweeps that users of scripts/reproduce define."""

import json
import re

import pytest
from harness import ROOT
from reproducing import MANUAL, contents, reproduce, rows

pytestmark = pytest.mark.tools

EXAMPLE = ROOT / "configs/sweeps.toml"
GOOD = """version = 1
[sweep.mine]
protocols = ["opt"]
flags = "--set=replay=off --payload {x}"
values = [100, 200]
"""


def test_the_example_sweeps_the_benchmark_and_the_simulator(tmp_path):
    assert re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1] in EXAMPLE.read_text()
    reproduce(tmp_path, "--sweeps", EXAMPLE, "--repeats=2", "--seconds=0.001", "--protocol=epic-l3")
    latest = (tmp_path / "results/latest").resolve()
    points = json.loads((latest / "run.json").read_text())["points"]
    bursts = [(a["protocol"], a["burst"]) for p in points[:6] for a in p["answers"][:1]]
    assert bursts == [(name, n) for name in ("epic-l3", "no-validation") for n in (1, 4, 32)]
    assert [[a["seed"] for a in p["answers"]] for p in points[6:]] == [[1, 2]] * 4

    row = rows(latest / "dropper.csv")[-1]
    assert (row["series"], row["x"]) == ("epic-l3, busy", "50")
    assert float(row["delivered_percent_median"]) == pytest.approx(50, abs=5)
    latencies = [answer["latency_ms"]["p99"] for answer in points[-1]["answers"]]
    assert float(row["latency_ms.p99_median"]) == pytest.approx(sum(latencies) / 2)

    reproduce(tmp_path, "--redraw", latest)  # with no file of sweeps
    assert contents(tmp_path / "results/latest") == contents(latest)


def test_values_may_be_words_and_a_title_anything(tmp_path):
    text = GOOD.replace("[100, 200]", '["imix", "64,200"]') + 'title = "$1^^ | <$2>"\n'
    text += 'metrics = ["mean_of_sizes", "dropped.bad_proof"]\n'
    (tmp_path / "s.toml").write_text(text, "utf-8-sig", newline="\r\n")
    reproduce(tmp_path, "--sweeps", "s.toml", "--quick", plots=True)
    table = rows(tmp_path / "results/latest/mine.csv")
    cells = [(row["x"], row["mean_of_sizes"], row["dropped.bad_proof"]) for row in table]
    assert cells == [("imix", "343.83333", "0"), ("64,200", "132", "0")]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version = 1", "version = 2", "it has version 2; upgrade"),
        ("version = 1", "", "it must begin with 'version = 1'"),
        ("[100, 200]", "[100, 200", "it is not TOML"),
        ("[sweep.mine]", "[[sweep]]", "it has no sweep"),
        ("sweep.mine", "sweep.hops", "sweep.hops: choose a name"),
        ("sweep.mine", 'sweep."../up"', "sweep.../up: choose a name"),
        ("values", "value", "sweep.mine: there is no setting 'value'; there are: program, "),
        ("values = [100, 200]", "", "'values' is missing"),
        ("[100, 200]", "[100, 100.0]", "values: it lists '100' twice"),
        ("[100, 200]", '[100, "imix"]', "values: it must list either numbers, or texts"),
        ("[100, 200]", "[0, 1]\nlog_x = true", "log_x: it needs values that are numbers above 0"),
        ('["opt"]', '"opt"', "protocols: it must be a list"),
        ('["opt"]', '["epic"]', "protocols: there is no 'epic'; choose from epic-l0, "),
        ('["opt"]', '["opt"]\nprogram = "lab"', "program: 'lab' is neither bench nor sim"),
        ("{x}", "100", "flags: nothing varies"),
        ("{x}", "{x} --seed=3", "flags: leave out --seed"),
        ("{x}", "{x} --hops many", "flags: --hops: 'many' is not a whole number"),
        ("{x}", "{x} --bust 3", "--bust"),
        ('["opt"]', '["opt"]\nmetrics = ["ns"]', "there is no 'ns'; choose from ns_per_packet, "),
    ],
)
def test_a_mistake_is_named_before_the_measuring(tmp_path, old, new, words):
    (tmp_path / "s.toml").write_text(GOOD.replace(old, new))
    done = reproduce(tmp_path, "--sweeps", "s.toml", "--quick", status=2)
    assert done.stderr.startswith("reproduce: s.toml: ") and done.stderr.count("\n") == 1
    assert words in done.stderr and not list(tmp_path.glob("results/*"))

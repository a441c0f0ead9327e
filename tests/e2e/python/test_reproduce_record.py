# SPDX-License-Identifier: BSD-3-Clause
"""Tests that scripts/reproduce loses no measurement, and draws a run again from its record."""

import json
import signal
import subprocess
import time
from pathlib import Path
from unittest import mock

import pytest
from reproducing import COMMAND, contents, environment, reproduce, rows, wrapped

pytestmark = pytest.mark.tools

SMALL = ["header", "--quick", "--protocol", "opt"]  # 2 and 8 hops
# Written before records listed their experiments. It has untimed and timed points with equal flags.
EARLIER = Path(__file__).with_name("earlier_run.json")


def answers(folder):
    return [len(p["answers"]) for p in json.loads((folder / "run.json").read_text())["points"]]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_measurements_and_leaves_an_earlier_run_alone(tmp_path, stop):
    results = tmp_path / "results"
    reproduce(tmp_path, *SMALL)
    first = (results / "latest").resolve()
    before = contents(first)

    # The second run lasts as long as the script does.
    script = """[ "$1" = bench ] && ! mkdir ran && touch waiting &&
        while kill -0 $PPID; do sleep 0.05; done"""
    with subprocess.Popen(
        [*COMMAND, *SMALL],
        cwd=tmp_path,
        env=environment(wrapped(tmp_path, script)),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "waiting").exists():
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.1)
        process.send_signal(stop)
        said = process.stderr.read()
    (stopped,) = set(results.iterdir()) - {first, results / "latest"}
    if stop != signal.SIGKILL:
        assert process.returncode == 1 and f"--redraw results/{stopped.name}\n" in said
    assert set(contents(stopped)) == {"run.json"} and sorted(answers(stopped)) == [0, 1]

    page = (tmp_path / reproduce(tmp_path, "--redraw", stopped).stdout.strip()).read_text()
    assert "stopped early" in page and " not run |" in page and " bytes |" in page
    assert (results / "latest").resolve() == first and contents(first) == before


def test_a_plot_that_fails_spoils_nothing_else_and_can_be_drawn_later(tmp_path):
    from pathval.reproduce import plots

    with mock.patch.object(plots, "draw", side_effect=[RuntimeError("no font"), {"svg": b"fine"}]):
        done = reproduce(tmp_path, "icing-trace", *SMALL, status=1, plots=True)
    (folder,) = (tmp_path / "results").iterdir()
    assert "cannot plot header: RuntimeError: no font" in done.stderr
    assert f"--redraw results/{folder.name}\n" in done.stderr
    before = contents(folder)
    assert before.pop("icing-trace.svg") == b"fine" and "report.md" in before

    reproduce(tmp_path, "--redraw", folder / "run.json", programs=wrapped(tmp_path, "exit 9"))
    assert contents(tmp_path / "results/latest") == before


def test_an_earlier_record_is_drawn_again(tmp_path):
    reproduce(tmp_path, "--redraw", EARLIER)
    latest = tmp_path / "results/latest"
    assert {name for name in contents(latest) if name.endswith(".csv")} == {
        *("header.csv", "payload.csv", "published.csv")
    }
    assert [row["header_bytes"] for row in rows(latest / "header.csv")] == ["98", "206"]
    row = rows(latest / "payload.csv")[1]
    assert (row["role"], row["payload"], row["repeats"]) == ("source", "1000", "2")
    assert (row["ns_per_packet"], row["ns_per_packet_median"]) == ("708.18311", "754.65735")


def test_titles_and_published_marks_can_be_left_out(tmp_path):
    def words(*flags):
        reproduce(tmp_path, "--redraw", "results/latest", *flags, plots=True)
        svg = (tmp_path / "results/latest/position.svg").read_text()
        return "a router's position" in svg, "a single run" in svg, "publ" in svg

    reproduce(tmp_path, "position", "--quick", "--protocol=opt")
    assert words("--no-titles") == (False, False, True)
    assert words("--no-published") == (True, True, False)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda record: record.update(version=2), "it has version 2; upgrade"),
        (lambda record: record.pop("points"), "it has no 'points'"),
        (lambda record: record["points"][0]["answers"][0].update(mpps="x"), "it is damaged"),
        (lambda record: record["experiments"][0].update(name="../x"), "cannot be called '../x'"),
    ],
)
def test_a_bad_record_is_refused(tmp_path, edit, words):
    reproduce(tmp_path, *SMALL)
    record = json.loads((tmp_path / "results/latest/run.json").read_text())
    edit(record)
    (tmp_path / "bad.json").write_text(json.dumps(record))
    done = reproduce(tmp_path, "--redraw", "bad.json", "--output", "new", status=1)
    assert "bad.json: " in done.stderr and words in done.stderr
    assert not (tmp_path / "new").exists()

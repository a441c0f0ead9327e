# SPDX-License-Identifier: BSD-3-Clause
"""Tests the Python of scripts/reproduce, on the real benchmark and on one that misbehaves."""

import csv
import json
import os
import pty
import re
import signal
import subprocess
import sys
import termios
import time
from xml.etree import ElementTree

import pytest
from harness import BUILD, PROTOCOLS, ROOT
from pathval.reproduce import catalogue, metrics, published

pytestmark = pytest.mark.tools

MANUAL = (ROOT / "docs/how-to/reproduce.md").read_text()
EXPERIMENTS = re.findall(r"^\| `([a-z-]+)` \|", MANUAL.split("## Options")[0], re.MULTILINE)
COMMAND = [sys.executable, "-m", "pathval.reproduce"]
SMALL = ["header", "--quick", "--protocol", "opt"]  # 2 and 8 hops

# From the pages of the families.
HEADER_BYTES = {
    "epic-l0": lambda n: 3 * n + 28 + 6 * n,
    "epic-l1": lambda n: 5 * n + 8 + 28 + 6 * n,
    "epic-l3": lambda n: 5 * n + 24 + 28 + 6 * n,
    "opt": lambda n: 52 + 16 * n + 12 + 2 * (n - 1),
    "opt-trace": lambda n: 48 + 16 + 2 * (n - 1),
    "icing": lambda n: 40 + 42 * n,
    "symphony": lambda n: (19 * 16 + 16 * n + 52) / 16 + 11 + 4 / 16,
    "symphony-pr": lambda n: 111 + n,
    "atomos": lambda n: 48 + 313,
}


def environment(programs):
    path = f"{programs}:{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT / "scripts/python")}


def reproduce(folder, *arguments, status=0, programs=BUILD):
    done = subprocess.run(
        [*COMMAND, *arguments],
        cwd=folder,
        env=environment(programs),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done


def rows(file):
    with file.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def wrapped(folder, script):
    """Writes a pv-trafficgen that first runs a shell script, where 'real' is the real one."""
    program = folder / "bin/pv-trafficgen"
    program.parent.mkdir()
    real = f'real() {{ "{BUILD}/pv-trafficgen" "$@"; }}'
    program.write_text(f'#!/bin/sh\n{real}\n{script}\nreal "$@"\n')
    program.chmod(0o755)
    return program.parent


@pytest.mark.parametrize(
    ("protocol", "names"),
    [
        ("symphony", [name for name in EXPERIMENTS if name != "atomos-groups"]),
        ("atomos", ["atomos-groups"]),
    ],
)
def test_every_experiment_writes_its_files(tmp_path, protocol, names):
    chosen = [] if len(names) > 1 else names
    done = reproduce(tmp_path, *chosen, "--quick", "--protocol", protocol, "--seconds", "0.002")
    folder = (tmp_path / "results/latest").resolve()
    assert tmp_path / done.stdout.strip() == folder / "report.md"
    expected = {f"{name}.{kind}" for name in names for kind in ("csv", "svg", "png")}
    assert set(contents(folder)) == expected | {"report.md", "published.csv", "run.json"}

    page = (folder / "report.md").read_text()
    answer = json.loads((folder / "run.json").read_text())["points"][0]["answers"][0]
    for fact in (answer["cpu"], answer["backend"], answer["sha_backend"], "(pathval) 0."):
        assert fact in page
    assert f"--quick --protocol {protocol}" in page and "too rough to quote" in page
    links = re.findall(r"\]\(([^#)]+)\)", page)
    assert links and all((folder / link).exists() for link in links)
    for name in names:
        assert protocol in "".join(ElementTree.parse(folder / f"{name}.svg").getroot().itertext())
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    for name in [*names, "published"]:
        table = rows(folder / f"{name}.csv")
        assert [column for column in table[0] if f"`{column}`" not in MANUAL] == []
        assert {(row["protocol"], row["error"]) for row in table} == {(protocol, "")}
    for row in rows(folder / "published.csv"):
        assert float(row["ours"]) > 0 and f"| {row['stated']} | {row['paper']} paper" in page


def test_header_sizes_are_the_manuals(tmp_path):
    reproduce(tmp_path, "header", "--quick", *(f"--protocol={name}" for name in HEADER_BYTES))
    table = rows(tmp_path / "results/latest/header.csv")
    sizes = {(row["protocol"], int(row["hops"])): float(row["header_bytes"]) for row in table}
    assert sizes == {(name, n): size(n) for name, size in HEADER_BYTES.items() for n in (2, 8)}
    for row in table:
        ratio = 1000 / (1000 + float(row["header_bytes"]))
        assert float(row["goodput_percent"]) == pytest.approx(100 * ratio)
    beside = {
        (row["what"], row["metric"]): (row["published"], row["ours"])
        for row in rows(tmp_path / "results/latest/published.csv")
    }
    assert beside["EPIC L3, 8 hops", "header_bytes"] == ("64", "140")


def test_a_loss_takes_its_group_along_unless_routers_regroup(tmp_path):
    reproduce(tmp_path, "symphony-loss", "--quick")
    table = rows(tmp_path / "results/latest/symphony-loss.csv")
    gone = {
        r["series"]: float(r["undelivered_percent"]) for r in table if r["loss_percent"] == "10"
    }
    # Wide enough for a single round of packets, which is all that a busy machine may manage.
    assert gone["symphony, groups of 8"] == pytest.approx(100 * (1 - 0.9**8), abs=22)
    assert gone["symphony-pr, groups of 8"] == pytest.approx(10, abs=6)


def test_the_fastest_repeat_counts(tmp_path):
    # Each pass has a router's two points. One real answer does for all.
    script = """[ "$1" = bench ] || { real "$@"; exit; }
        [ -f answer ] || real "$@" >answer
        case "$*" in *"--role router"*) echo >>calls;; *) exec cat answer;; esac
        case $(wc -l <calls) in 1|6) ns=50;; 3|4) ns=20;; *) ns=40;; esac
        exec sed -E 's/("ns_per_packet": )[0-9.]+/\\1'$ns'/
                     s/("mpps": )[0-9.]+/\\1'$((1000 / ns))/ answer"""
    arguments = ["payload", "--quick", "--protocol=opt", "--repeats=3"]
    reproduce(tmp_path, *arguments, programs=wrapped(tmp_path, script))
    table = [r for r in rows(tmp_path / "results/latest/payload.csv") if r["role"] == "router"]
    assert [(r["ns_per_packet"], r["spread_percent"]) for r in table] == [("20", "150.0")] * 2


def test_points_that_fail_are_named_and_the_rest_are_kept(tmp_path):
    failures = {
        "epic-l0": ("echo 'pv-trafficgen: out of memory' >&2; exit 1", "out of memory"),
        "epic-l1": ("kill -KILL $$", "was ended by signal 9"),
        "opt": ("echo '[1'; exit", "makes no sense"),
        "icing": ('real "$@" | sed s/mean_header_len/other/; exit', "has no 'mean_header_len'"),
    }
    cases = "".join(f'*" {name} "*"--hops 8"*) {how};; ' for name, (how, _) in failures.items())
    programs = wrapped(tmp_path, f'case "$*" in {cases} esac')
    (tmp_path / "results").mkdir()
    (tmp_path / "results/latest").symlink_to("earlier")
    protocols = [f"--protocol={name}" for name in failures]
    done = reproduce(tmp_path, "header", "--quick", *protocols, status=1, programs=programs)
    assert "4 of 8 points failed" in done.stderr
    assert os.readlink(tmp_path / "results/latest") == "earlier"

    page = tmp_path / done.stdout.strip()
    assert "failed points: 4" in page.with_name("header.svg").read_text()
    for name, (_, why) in failures.items():
        for text in (done.stderr, page.read_text()):
            assert re.search(f"--protocol {name} --role source --hops 8.*{why}", text)
        size = HEADER_BYTES[name](2)
        assert f"| {name} | {size} bytes | **failed** |" in page.read_text()
        good, bad = (row for row in rows(page.with_name("header.csv")) if row["protocol"] == name)
        assert (good["header_bytes"], good["error"], bad["header_bytes"]) == (str(size), "", "")
        assert why in bad["error"]


def test_later_runs_leave_an_earlier_one_alone(tmp_path):
    results = tmp_path / "results"
    reproduce(tmp_path, *SMALL)
    first = (results / "latest").resolve()
    before = contents(first)

    programs = wrapped(tmp_path, '[ "$1" = bench ] && echo $$ >p && mv p pid && exec sleep 60')
    for stop in (signal.SIGINT, signal.SIGTERM):
        with subprocess.Popen(
            [*COMMAND, *SMALL],
            cwd=tmp_path,
            env=environment(programs),
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while not (tmp_path / "pid").exists():
                assert process.poll() is None
                time.sleep(0.02)
            time.sleep(0.1)
            process.send_signal(stop)
            assert b"stopped" in process.stderr.read() and process.wait() == 1
        (tmp_path / "pid").unlink()
        assert set(results.iterdir()) == {first, results / "latest"}
        assert (results / "latest").resolve() == first

    reproduce(tmp_path, *SMALL)
    assert (results / "latest").resolve() != first and contents(first) == before


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(
        [*COMMAND, *SMALL], cwd=tmp_path, env=environment(BUILD), stderr=theirs, check=True
    )
    os.write(theirs, b"end")
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert re.search(rb"measuring: +0%\|.*0/2", shown)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["speed"], 2, "no experiment 'speed'; choose from headline, "),
        (["--protocol", "epic"], 2, "no protocol 'epic'"),
        (["symphony-loss", "--protocol", "opt"], 2, "does not measure opt"),
        (["--seconds", "nan"], 2, "--seconds: 'nan' is not a number"),
        (["--seconds", "0"], 2, "--seconds: '0' is not a number"),
        (["--repeats", "0"], 2, "--repeats: '0' is not a whole number"),
        (["--output", ""], 2, "--output: it is empty"),
        (["--output", "latest/results"], 1, "--output: cannot write there"),
        (["--output", "."], 1, "latest is in the way"),
    ],
)
def test_refusals_come_before_any_measuring(tmp_path, arguments, status, words):
    (tmp_path / "latest").write_text("mine")
    done = reproduce(tmp_path, *arguments, status=status)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert contents(tmp_path) == {"latest": b"mine"}


def test_the_manual_and_the_catalogue_agree(tmp_path):
    assert list(catalogue.PROTOCOLS) == PROTOCOLS
    assert list(catalogue.experiments(quick=False)) == EXPERIMENTS
    usage = reproduce(tmp_path, "--help").stdout
    assert [name for name in EXPERIMENTS if f"\n  {name} " not in usage] == []
    assert re.findall(r"^  (--\w+)", usage, re.M) == re.findall(r"^\| `(--\w+)", MANUAL, re.M)


def test_every_published_figure_has_its_source_and_its_experiment():
    figures = published.load()
    assert {figure.experiment for figure in figures} == set(EXPERIMENTS)
    assert len({figure.paper for figure in figures}) == 5
    for figure in figures:
        assert re.match("§|Table|Figure", figure.where) and figure.point.protocol in PROTOCOLS
    values = {(figure.what, figure.metric): figure.value for figure in figures}
    assert values["OPT router", metrics.SETUP_ROUTER] == 381_000
    assert values["Proof, 3072 bits", metrics.HEADER] == 3559 / 8

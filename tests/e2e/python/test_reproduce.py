# SPDX-License-Identifier: BSD-3-Clause
"""Tests the Python of scripts/reproduce, on the real benchmark and on one that misbehaves."""

import json
import os
import pty
import re
import subprocess
import termios
from unittest import mock
from xml.etree import ElementTree

import pytest
from harness import BUILD, PROTOCOLS, ROOT, Record, pcap_bytes
from pathval.reproduce import catalogue, estimate, looks, metrics, plots, protocols, published
from reproducing import COMMAND, MANUAL, contents, environment, reproduce, rows, wrapped
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

pytestmark = pytest.mark.tools

EXPERIMENTS = re.findall(r"^\| `([a-z-]+)` \|", MANUAL.split("## Options")[0], re.MULTILINE)
OF_OTHERS = ("atomos", "epic", "icing")  # than Symphony
# The papers give these only as graphs, or not at all.
UNPUBLISHED = {"sources", "epic-subtasks", "symphony-sizes", "multihop", "cheating"}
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


@pytest.mark.parametrize(
    ("protocol", "names"),
    [
        ("symphony", [name for name in EXPERIMENTS if not name.startswith(OF_OTHERS)]),
        ("epic-l3", ["epic-subtasks"]),
        ("icing", ["icing-cold", "icing-trace"]),
        ("atomos", ["atomos-groups"]),
    ],
)
def test_every_experiment_writes_its_files(tmp_path, protocol, names):
    chosen = [] if protocol == "symphony" else names
    kinds = ["svg", "png", "pdf"] if protocol == "icing" else ["svg"]  # each takes as long again
    flags = ["--quick", "--protocol", protocol, "--seconds", "0.002"]
    with mock.patch.object(plots, "FORMATS", {kind: plots.FORMATS[kind] for kind in kinds}):
        done = reproduce(tmp_path, *chosen, *flags, plots=True)
    folder = (tmp_path / "results/latest").resolve()
    assert tmp_path / done.stdout.strip() == folder / "report.md"
    expected = {f"{name}.{kind}" for name in names for kind in ("csv", *kinds)}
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
        for kind in kinds[1:]:
            assert (folder / f"{name}.{kind}").read_bytes()[1:4] == kind.upper().encode()
    for name in [*names, "published"]:
        table = rows(folder / f"{name}.csv")
        columns = {re.sub("_(median|low|high)$", "", column) for row in table for column in row}
        assert [column for column in columns if f"`{column}`" not in MANUAL] == []
        assert {(row["protocol"], row["error"]) for row in table} <= {
            (protocol, ""),
            ("no-validation", ""),
        }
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
    assert gone["epic-l3"] == pytest.approx(10, abs=6)


def test_the_interval_has_the_ranks_of_the_sign_test():
    # From the table in Le Boudec's appendix A.
    ranks = {5: 0, 6: 1, 8: 1, 9: 2, 12: 3, 15: 4, 20: 6, 30: 10, 70: 27}
    assert {count: estimate.rank(count) for count in ranks} == ranks


def test_medians_come_with_intervals_from_shuffled_passes(tmp_path):
    # One real answer does for all. The nth run of a router's point takes the nth of these times.
    script = """[ "$1" = bench ] || { real "$@"; exit; }
        [ -f answer ] || real "$@" >answer
        echo "$*" >>calls
        case "$*" in *"opt --role router"*) ;; *) exec cat answer;; esac
        ns=$(echo 50 25 200 10 40 125 20 500 100 | cut -d' ' -f$(grep -cxF -e "$*" calls))
        exec sed -E 's/("ns_per_packet": )[0-9.]+/\\1'$ns'/g
                     s/("mpps": )[0-9.]+/\\1'$((1000 / ns))/g answer"""
    programs, latest = wrapped(tmp_path, script), tmp_path / "results/latest"

    def figures(repeats):
        (tmp_path / "calls").unlink(missing_ok=True)
        reproduce(tmp_path, "position", "--quick", "--protocol=opt", repeats, programs=programs)
        row = rows(latest / "position.csv")[0]
        times = [row[f"ns_per_packet{end}"] for end in ("", "_median", "_low", "_high")]
        return [*times, row["spread_percent"], row["repeats"]], (latest / "report.md").read_text()

    cells, page = figures("--repeats=5")
    assert cells == ["10", "40", "", "", "1900.0", "5"]
    assert "| opt | 40 ns | 40 ns |" in page and "too few repeats" in page
    cells, page = figures("--repeats=9")
    assert cells == ["10", "50", "20", "200", "4900.0", "9"]
    assert "| opt | 50 ns (20 ns to 200 ns) |" in page and "too few repeats" not in page

    calls = (tmp_path / "calls").read_text().splitlines()
    passes = [tuple(calls[start : start + 4]) for start in range(0, len(calls), 4)]
    assert [set(each) for each in passes] == [set(calls)] * 9 and len(set(passes)) > 4
    assert sum("--protocol no-validation" in call for call in passes[0]) == 2


def test_a_new_protocol_gets_every_plot_that_is_not_one_papers(tmp_path):
    wrapped(tmp_path, 'real "$@" | sed s/icing/marks/g; exit', "pvctl")
    programs = wrapped(tmp_path, 'real $(echo "$@" | sed s/marks/epic-l1/); exit')
    with mock.patch.dict(os.environ, environment(programs)):
        experiments = catalogue.experiments(quick=True).values()
    having = [e.name for e in experiments if any(p.protocol == "marks" for p in e.points())]
    assert having == [*EXPERIMENTS[:8], "icing-trace", "multihop", "cheating"]
    reproduce(tmp_path, "position", "--quick", "--protocol=marks", programs=programs, plots=True)
    assert ">marks<" in (tmp_path / "results/latest/position.svg").read_text()


def test_no_two_series_differ_only_in_color():
    with mock.patch.dict(os.environ, environment(BUILD)):
        offered, experiments = protocols.offered(), catalogue.experiments(quick=False)
    for experiment in experiments.values():
        chosen = looks.choose(experiment, offered)
        labels = {label for label, _, _ in experiment.placed_points()}
        shapes = {(chosen[label]["marker"], chosen[label].get("fillstyle")) for label in labels}
        assert len(shapes) == len(labels), experiment.name


def test_the_overhead_on_a_trace_is_the_header_over_its_mean_size(tmp_path):
    packets = [Ether() / IP() / UDP() / bytes(size - 28) for size in (100, 100, 1000)]
    frames = [Record(bytes(packet)) for packet in packets]
    (tmp_path / "my trace.pcap").write_bytes(pcap_bytes(frames))
    for flags, mean in ([], 795), (["--capture", "my trace.pcap"], 400):
        reproduce(tmp_path, "icing-trace", "--quick", "--protocol=icing", *flags)
        table = rows(tmp_path / "results/latest/icing-trace.csv")
        expected = [100 * HEADER_BYTES["icing"](n) / mean for n in (2, 4)]
        assert [float(row["overhead_percent"]) for row in table] == pytest.approx(expected)


def test_cheating_on_a_users_topology_agrees_with_the_table_of_claims(tmp_path):
    (tmp_path / "ring.yaml").write_text(
        "{version: 1, sites: [a, b], routers: [r, s, t, u], paths: [{from: a, to: b, via: [r, s]}],"
        " links: [[a, r], [r, s], [s, b], [r, t], [t, u], [u, s]]}"
    )
    names = ["epic-l1", "opt", "opt-retro", "icing"]
    chosen = [f"--protocol={name}" for name in names]
    reproduce(tmp_path, "cheating", "--quick", "--topology", "ring.yaml", *chosen)
    cells = {(r["protocol"], r["x"]): r for r in rows(tmp_path / "results/latest/cheating.csv")}
    claims = (ROOT / "docs/first-steps/protocols.md").read_text().split("## When nodes cheat")[1]
    for name in names:
        row = re.search(rf"^\| `{name}` \| (.*)", claims, re.MULTILINE)[1].split(" | ")
        for attack, column in {"alter": 0, "skip": 2, "collude": 5}.items():
            cell, claim = cells[name, attack], row[column].split()[0]
            if claim == "no":
                expected = "0", "inf"
            elif claim == "at":  # an audit
                expected = "100", ""
            else:
                expected = "100", pytest.approx(5e6, abs=4.9e6)
            time = cell["time_to_detection_ns_median"]
            time = time if time in ("", "inf") else float(time)
            assert (cell["detected_percent_median"], time) == expected, (name, attack)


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
    chosen = [f"--protocol={name}" for name in failures]
    done = reproduce(
        tmp_path, "header", "--quick", *chosen, status=1, programs=programs, plots=True
    )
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
        (["hops", "--capture", "x"], 2, "--capture: only icing-trace uses it"),
        (["icing-trace", "--capture", "x", "--output", "new"], 1, "x: cannot read it"),
        (["cheating", "--topology", "x", "--output", "new"], 1, "x: cannot read it"),
        (["--redraw", "latest", "--quick"], 2, "--quick: --redraw measures nothing"),
        (["--redraw", "."], 1, "run.json: --redraw: No such file"),
        (["--redraw", "latest"], 1, "latest: it is damaged"),
        (["--output", ""], 2, "--output: it is empty"),
        (["--output", "latest/results"], 1, "--output: cannot write there"),
        (["--output", "."], 1, "latest is in the way"),
    ],
)
def test_refusals_come_before_any_measuring(tmp_path, arguments, status, words):
    (tmp_path / "latest").write_text("mine")
    done = reproduce(tmp_path, *arguments, status=status)
    assert words in done.stderr and done.stderr.count("\n") == 1
    assert [path.name for path in tmp_path.rglob("*") if path.name != "new"] == ["latest"]
    assert (tmp_path / "latest").read_text() == "mine"


def test_the_manual_and_the_catalogue_agree(tmp_path):
    with mock.patch.dict(os.environ, environment(BUILD)):
        assert list(catalogue.PROTOCOLS) == PROTOCOLS
        assert list(catalogue.experiments(quick=False)) == EXPERIMENTS
    usage = subprocess.check_output([*COMMAND, "--help"], env=environment(BUILD), text=True)
    assert [name for name in EXPERIMENTS if f"\n  {name} " not in usage] == []
    assert re.findall(r"^  (--\S+)", usage, re.M) == re.findall(r"^\| `(--[\w-]+)", MANUAL, re.M)


def test_every_published_figure_has_its_source_and_its_experiment():
    figures = published.load()
    assert {figure.experiment for figure in figures} == set(EXPERIMENTS) - UNPUBLISHED
    assert len({figure.paper for figure in figures}) == 5
    for figure in figures:
        assert re.match("§|Table|Figure", figure.where) and figure.point.protocol in PROTOCOLS
    values = {(figure.what, figure.metric): figure.value for figure in figures}
    assert values["OPT router", metrics.SETUP_ROUTER] == 381_000
    assert values["Proof, 3072 bits", metrics.HEADER] == 3559 / 8

# SPDX-License-Identifier: BSD-3-Clause
"""Tests the promises of docs/compatibility.md, by running the programs on each release's files."""

import importlib
import json

import offered
import outputs
import pytest
from harness import PROTOCOLS, edit, inner, read_output, refused, run
from kept import EAST_OUTER_LEN, INSPECT, RELEASES, SINCE_0_2, Clock, copy_of
from namespaces import netlab_files
from pathval import model
from replay_harness import replay, small_lab
from reproducing import reproduce, rows


@pytest.fixture(scope="module")
def clock(tmp_path_factory):
    return Clock(tmp_path_factory.mktemp("clock"))


@pytest.fixture(params=RELEASES)
def kept(request, tmp_path):
    return copy_of(request.param, tmp_path / "kept")


@pytest.fixture(params=SINCE_0_2)
def later(request, tmp_path):
    """The folder of a release that has more than the files of capture mode."""
    return copy_of(request.param, tmp_path / "kept").folder


def json_of(kept, name):
    return json.loads((kept.folder / name).read_text())


def frames_of(kept, name):
    return read_output(kept.folder / f"{name}.pcap")


def lost(old, new, values=True, place=""):
    """Returns the places where new JSON lacks an old field, or differs in its value or type."""
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [(f"{place}.{key}", old[key], new.get(key, ...)) for key in old]
    elif isinstance(old, list) and isinstance(new, list) and len(new) >= len(old):
        parts = [(f"{place}[{i}]", old[i], new[i]) for i in range(len(old))]
    elif values:
        return [] if old == new else [place]
    else:
        return [] if type(old) is type(new) or (None in (old, new) and new is not ...) else [place]
    return [each for where, was, now in parts for each in lost(was, now, values, where)]


def test_this_release_has_left_its_files():
    assert run("pvctl", "--version").stdout.split()[-1].rsplit(".", 1)[0] in RELEASES


def test_kept_sessions_carry_the_kept_captures_and_new_packets(kept, clock):
    sent, old = frames_of(kept, "sent"), {name: frames_of(kept, name) for name in ("src", "r1")}
    new = kept.through("src", sent, env=clock.env(60))
    routed = kept.through("r1", old["src"] + new)
    delivered = kept.through("dst", old["r1"] + routed[len(sent) :])
    assert kept.dropped() == {}
    assert sorted(inner(delivered)) == sorted(2 * inner(sent))
    assert set(frames_of(kept, "dst")) <= set(delivered)
    changed = set(old["r1"]) - set(routed)
    # Only the one-time pairs of Atomos differ from run to run.
    assert {PROTOCOLS[frame.data[EAST_OUTER_LEN + 1] - 1] for frame in changed} == {"atomos"}
    for name, stats in kept.stats.items():
        assert lost(json_of(kept, f"{name}.stats.json"), stats, values=False) == []
    logged = kept.stats["dst"]["audit_log"]["records"]
    assert logged == json_of(kept, "audit.json")["checked"] + 4


def test_a_kept_capture_is_inspected_as_it_was(kept):
    def objects(text):
        return [json.loads(line) for line in text.splitlines()]

    now = run("pvctl", *INSPECT, cwd=kept.folder).stdout
    assert lost(objects((kept.folder / "inspect.jsonl").read_text()), objects(now)) == []


@pytest.mark.parametrize("gateway", ["dst.yaml", "src-in-band.yaml"])
def test_a_kept_log_is_audited_by_a_session_file_and_by_a_list_of_paths(kept, clock, gateway):
    arguments = ["audit", "--json", "--log", "dst.audit", gateway, "r1.yaml"]
    done = run("pvctl", *arguments, cwd=kept.folder, env=clock.env(86400), status=1)
    before = json_of(kept, "audit.json")
    assert lost(before, json.loads(done.stdout)) == [] and before["off_path"] == 1

    found = model.audit(kept.folder / gateway, [kept.file("r1")], log=kept.folder / "dst.audit")
    assert found == model.Audit(before["checked"], 0, [before["strays"][0]["record"]])


def test_a_kept_delegation_stands_in_for_its_router(kept, clock):
    edit(kept.file("src"), lambda c: c.update(paths=c["paths"][-1:]))
    edit(kept.file("r1"), lambda c: c.pop("session_file"))
    run("pvctl", "provision", kept.file("src"), kept.file("dst"), env=clock.env())
    sent = frames_of(kept, "sent")[-2:]
    wrapped = kept.through("src", sent, env=clock.env())
    assert inner(kept.along(["r1", "dst"], wrapped)) == inner(sent)


def test_the_kept_files_of_live_sites_pass_their_check(later):
    for name in "office", "firewall", "branch":
        run("pvctl", "check", "--no-secrets", later / f"sites/{name}.yaml")


def test_kept_evidence_gives_the_same_report(later):
    before = json.loads((later / "lab/report.json").read_text())
    assert before["packets"] >= 10
    assert lost(before, json.loads(outputs.report_on(later / "lab", "json"))) == []
    (later / "now.csv").write_text(outputs.report_on(later / "lab", "csv"))
    assert lost(rows(later / "lab/report.csv"), rows(later / "now.csv")) == []


@pytest.mark.tools
def test_a_kept_topology_makes_the_same_lab_whose_nodes_tell_no_less(later, sandbox):
    now = outputs.of_a_live_lab(sandbox, later / "lab/topology.yaml", later)
    wiring = netlab_files(sandbox).folder / "wiring.txt"
    assert wiring.read_text() == (later / "lab/wiring.txt").read_text()
    before = json.loads((later / "lab/told.json").read_text())
    assert lost(before.pop("metrics"), now["metrics"]) == []
    assert lost(before, now, values=False) == []


@pytest.mark.tools
def test_experiments_write_every_kept_field_and_column(later, tmp_path):
    kept = later / "experiments"
    outputs.of_experiments(tmp_path)
    reproduce(tmp_path, "--sweeps", kept / "sweeps.toml", *outputs.SWEEP)
    (tmp_path / "sweeps").symlink_to("results/latest")
    for file in *kept.rglob("*.json"), *kept.rglob("*.csv"):
        now = tmp_path / file.relative_to(kept)
        if file.suffix == ".csv":
            old, new = (each.read_text().splitlines()[0].split(",") for each in (file, now))
            assert set(old) <= set(new), file
        else:
            old, new = (json.loads(each.read_text()) for each in (file, now))
            assert lost(old, new, values=False) == [], file


@pytest.mark.tools
def test_a_kept_run_gives_the_same_tables(later, tmp_path):
    reproduce(tmp_path, "--redraw", later / "experiments/sweeps/run.json")
    for name in "burst.csv", "dropper.csv":
        before = rows(later / "experiments/sweeps" / name)
        assert before and lost(before, rows(tmp_path / "results/latest" / name)) == []


JSON_VERSION = (b'"version":1', b'"version":9')
AUDIT = "audit --log dst.audit src-in-band.yaml r1.yaml"
NEWER = {
    "network.yaml": ("check r1.yaml", b"version: 1", b"version: 9"),
    "r1.yaml": ("check r1.yaml", b"version: 1", b"version: 9"),
    "r1.test-key": ("check r1.yaml", b"-key 1 ", b"-key 9 "),
    "src.test-sessions": ("provision src.yaml r1.yaml dst.yaml", *JSON_VERSION),
    "r1.test-delegation": (
        "delegate --from r1.test-delegation --tags 0x80010000/16 x",
        *JSON_VERSION,
    ),
    "src.audit.paths": (AUDIT, *JSON_VERSION),
    "dst.audit": (AUDIT, bytes(10) + b"\1", bytes(10) + b"\x09"),
}


@pytest.mark.parametrize("name", NEWER)
def test_a_file_of_a_later_version_is_refused_and_left_alone(tmp_path, name):
    kept = copy_of(RELEASES[-1], tmp_path / "kept")
    (command, old, new), file = NEWER[name], kept.folder / name
    contents = file.read_bytes().replace(old, new, 1)
    file.write_bytes(contents)
    message = refused("pvctl", *command.split(), cwd=kept.folder)
    assert name in message and "reads version 1" in message and "upgrade pathval" in message
    assert file.read_bytes() == contents

    with pytest.raises(model.ConfigError, match="reads version 1; upgrade pathval"):
        if name.endswith("delegation"):
            edit(kept.file("src"), lambda c: c.update(paths=c["paths"][-1:]))
            model.provision([kept.file("src"), kept.file("dst")])
        gateway = kept.file("src" if name.endswith("sessions") else "src-in-band")
        model.audit(gateway, [kept.file("r1")], log=kept.folder / "dst.audit")


@pytest.mark.tools
def test_no_name_that_scripts_rely_on_is_gone(kept, sandbox, tmp_path):
    names = json_of(kept, "names.json")
    for command, flags in names["flags"].items():
        assert set(flags) <= offered.flags_of(command), command
    for module, public in names["python"].items():
        assert set(public) <= set(importlib.import_module(module).__all__)
    # A path's digest has the places and defaults of options, and the ABI the numbers of reasons.
    assert lost(names["options"], offered.options()) == []
    assert lost(names["drop_reasons"], [name for name, _ in offered.drop_reasons()]) == []

    status, metrics = offered.by_a_live_source(sandbox, kept, "src-in-band")
    assert {name: metrics.get(name) for name in names["metrics"]} == names["metrics"]
    assert lost(json_of(kept, "status.json"), status, values=False) == []
    report = replay(kept.folder / "sent.pcap", small_lab(tmp_path / "lab"))
    assert lost(json_of(kept, "replay.json"), report, values=False) == []

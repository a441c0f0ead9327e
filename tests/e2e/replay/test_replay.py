# SPDX-License-Identifier: BSD-3-Clause
"""Tests pv-replay in capture mode: its faults, its command line and its page of the manual."""

import fcntl
import gzip
import json
import os
import pty
import re
import shlex
import shutil
import struct
import subprocess
import termios
from contextlib import suppress
from dataclasses import replace

import pytest
from harness import BUILD, ROOT, edit, inner, pcap_bytes, read_output, run, udp_frames
from namespaces import wait_until
from pathval.replay.arguments import parse
from pathval.replay.lab import load
from replay_harness import ENV, PROGRAM, call, capture_of, refusal, replay, small_lab, start

pytestmark = pytest.mark.tools

PAGE = (ROOT / "docs/how-to/replay.md").read_text()
LINK_FORMS = ["--ipv6", "--vlan=7", "--encapsulation=ip", "--encapsulation=ethernet"]


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    """A lab of src, r1, r2 and dst with EPIC L4. The tests share it, so none may change it."""
    return small_lab(tmp_path_factory.mktemp("lab"), "epic-l4", 3)


@pytest.fixture
def capture(tmp_path):
    return capture_of(tmp_path, 40)


@pytest.mark.parametrize(
    "fault, dropped",
    [
        ("alter", ("dst", "bad_end_proof")),
        ("skip", ("r2", "bad_proof")),
        ("swap", ("r2", "bad_proof")),
        ("forge --at dst", ("dst", "bad_proof")),
        ("delay --at 2", ("r2", "too_old")),
        ("drop --at r2", None),
    ],
)
def test_a_seed_picks_the_same_share_for_every_fault(line, capture, tmp_path, fault, dropped):
    out = tmp_path / "out.pcap"
    options = ["--share", "25%", "--seed", 7, "--write", out]
    report = replay(capture, line, "--fault", *fault.split(), *options)
    hit = [1, 3, 6, 8, 10, 11, 14, 15, 21, 24, 25, 28, 33, 34, 35]  # kept from release to release
    assert inner(read_output(out)) == [
        p for i, p in enumerate(inner(udp_frames(40))) if i not in hit
    ]
    assert report["fault"]["packets"] == len(hit)
    assert report["dropped"] == ({dropped[0]: {dropped[1]: len(hit)}} if dropped else {})
    assert report["removed"] == (0 if dropped else len(hit))


def test_another_seed_picks_another_share(line, capture):
    report = replay(capture, line, "--fault", "drop", "--share", 0.25, "--seed", 0)
    assert (report["removed"], report["unchanged"]) == (2, 38)


@pytest.mark.parametrize(
    "fault, delay, dropped",
    [
        ("delay", "2900ms", {}),
        ("delay", "3.1s", {"dst": {"too_old": 40}}),
        ("replay", "1s", {"dst": {"replayed": 40}}),
        ("replay", "1m", {"dst": {"too_old": 40}}),
    ],
)
def test_how_late_a_packet_comes(line, capture, fault, delay, dropped):
    report = replay(capture, line, "--fault", fault, "--at", "dst", "--delay", delay)
    assert report["dropped"] == dropped


def test_a_lost_packet_takes_its_group_with_it_unless_routers_regroup(tmp_path, capture):
    def outcome(protocol):
        lab = small_lab(tmp_path / protocol, protocol, 2, "--set", "flush_after=100ms")
        return replay(capture, lab, "--fault", "drop", "--share", "10%")

    plain, regrouped = outcome("symphony"), outcome("symphony-pr")
    assert list(plain["dropped"]["r1"]) == ["group_incomplete"]
    assert plain["unchanged"] < regrouped["unchanged"] == 40 - regrouped["removed"]


@pytest.mark.parametrize("form", LINK_FORMS)
def test_other_links_take_faults_and_their_recordings_are_restamped(tmp_path, capture, line, form):
    lab = small_lab(tmp_path / "lab", "epic-l2", 2, form)
    assert replay(capture, lab, "--fault", "skip")["unchanged"] == 40
    recording = tmp_path / "link.pcap"
    recording.write_bytes(pcap_bytes(lab.through("src", capture)))
    replay(recording, line, "--restamp", "--write", tmp_path / "out.pcap")
    assert inner(read_output(tmp_path / "out.pcap")) == inner(udp_frames(40))


def test_only_the_data_packets_of_a_recording_are_restamped(tmp_path):
    lab = small_lab(tmp_path / "lab", "symphony", 1)
    old = [record.later(-3600) for record in lab.through("src", udp_frames(3))]
    others = [
        old[0].with_byte(42, 2),  # the version
        old[0].with_byte(44, 2),  # a confirmation
        old[0].with_byte(48, 9),  # the payload's length
        replace(old[0], data=old[0].data[:-1]),
        *udp_frames(1),
    ]
    (tmp_path / "link.pcap").write_bytes(pcap_bytes(others + old))
    report = replay(tmp_path / "link.pcap", lab, "--restamp")
    assert report["unsent"] == {"bad_version": 1, "bad_kind": 1, "truncated": 2, "not_pathval": 1}
    assert report["unchanged"] == 3


def test_an_audit_covers_the_whole_run_and_leaves_the_lab_alone(tmp_path):
    lab = small_lab(tmp_path / "lab", "opt-retro", 2, "--set", "audit_records=64")
    before = {file: file.read_bytes() for file in lab.folder.iterdir()}
    report = replay(capture_of(tmp_path, 100), lab, "--fault", "skip", "--share", 0.5)
    assert report["audit"] == {"checked": 100, "off_path": report["fault"]["packets"]}
    assert {file: file.read_bytes() for file in lab.folder.iterdir()} == before


def test_a_network_with_its_own_names_and_one_path(example, capture):
    run("pvctl", "provision", *example.files)
    assert "office.yaml: paths: a replay follows one path" in refusal(
        capture, "--lab", example.folder
    )
    edit(example.file("office"), lambda c: c["paths"].pop())
    report = replay(capture, example, "--fault", "forge", "--at", "transit", "--share", "50%")
    assert report["path"] == ["office", "firewall", "transit", "datacenter"]
    assert report["dropped"] == {"transit": {"bad_proof": 40 - report["unchanged"]}}


def test_a_lab_made_for_the_run_takes_its_options_and_a_warning_comes_once(capture):
    settings = ["--set", "allow_forgeable=true", "--set", "group_bits=500", "--mtu", 1500]
    table, errors = call(capture, "--protocol", "atomos", "--hops", 1, *settings)
    assert table.endswith("40  arrived  unchanged\n\nsrc counts pairs_on_the_spot 40\n")
    assert re.fullmatch(r"pv-replay: warning: .*forge.*\n", errors)


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("--lab LAB", "name a capture"),
        ("IN", "either --lab, or --protocol"),
        ("IN --lab LAB --protocol opt --hops 2", "either --lab, or --protocol"),
        ("IN --protocol opt", "--protocol needs --hops"),
        ("IN --protocol opt --hops 33", "--hops"),
        ("IN --protocol nonsense --hops 2", "nonsense"),
        ("IN --protocol opt --hops 2 --set nonsense=1", "nonsense"),
        ("IN --protocol opt --hops 2 --fault swap", "swap needs a path of 3 hops or more"),
        ("IN --lab LAB --set replay=off", "--set needs --protocol"),
        ("IN --lab LAB --nonsense", "--nonsense"),
        ("IN --lab LAB --write ''", "--write: it is empty"),
        ("IN --lab LAB --fault melt", "--fault: invalid choice"),
        ("IN --lab LAB --fault skip --fault drop", "give it once"),
        ("IN --lab LAB --at r1", "--at needs --fault"),
        ("IN --lab LAB --fault skip --at dst", "choose from r1, r2 "),
        ("IN --lab LAB --fault swap --at 2", "choose from r1 "),
        ("IN --lab LAB --fault drop --at src", "choose from r1, r2, dst "),
        ("IN --lab LAB --fault drop --share 10", "--share: '10' is not a share"),
        ("IN --lab LAB --fault drop --share 1 --seed x", "--seed: 'x' is not a seed"),
        ("IN --lab LAB --fault drop --delay 1s", "--delay needs --fault delay"),
        ("IN --lab LAB --fault delay --delay 5", "--delay: '5' is not a duration"),
        ("IN --lab LAB --fault delay --delay 366d", "up to 365d"),
        ("IN --lab LAB --watch eth0", "--watch needs --interface"),
        ("IN --lab LAB --interface none/x --pace 0x", "--pace: '0x' is not a pace"),
        ("IN --lab LAB --interface none/x --fault drop", "only in capture mode"),
        ("IN --lab LAB --interface none/x --write -", "--write needs --watch"),
    ],
)
def test_wrong_usage(line, capture, arguments, complaint):
    words = [{"IN": capture, "LAB": line.folder}.get(w, w) for w in shlex.split(arguments)]
    message = refusal(*words, status=2)
    assert complaint in message and message.endswith(" (see 'pv-replay --help')\n")
    assert "pvctl lab --help" not in message


@pytest.mark.parametrize(
    "spoil, complaint",
    [
        (lambda lab: shutil.rmtree(lab), "--lab: there is no such folder"),
        (lambda lab: (lab / "src.yaml").unlink(), "the files of 0 sources"),
        (lambda lab: (lab / "r1.yaml").unlink(), "crosses r1, which has 0 files"),
        (lambda lab: (lab / "r1.yaml").write_text("a: b\n]"), "r1.yaml:2: this is not valid YAML"),
        (lambda lab: (lab / "network.yaml").unlink(), "network.yaml: cannot read it"),
        (lambda lab: edit(lab / "src.yaml", lambda c: c["paths"][0].pop("to")), "'to'"),
        (lambda lab: (lab / "src.sessions").unlink(), "pvctl provision"),
        (lambda lab: (lab / "r1.key").unlink(), "r1.key"),
    ],
)
def test_a_broken_lab_is_named(line, capture, tmp_path, spoil, complaint):
    folder = shutil.copytree(line.folder, tmp_path / "lab")
    spoil(folder)
    message = refusal(capture, "--lab", folder)
    assert str(folder) in message and complaint in message


@pytest.mark.parametrize("fault", ["forge", "drop --share 0"])
def test_a_mistake_is_named_in_the_labs_own_file(tmp_path, capture, fault):
    lab = small_lab(tmp_path / "lab", "opt-retro", 1)
    edit(lab.file("dst"), lambda c: c.update(nonsense=1))
    message = refusal(capture, "--lab", lab.folder, "--fault", *fault.split())
    assert message.startswith(f"pv-replay: {lab.file('dst')}:") and "nonsense" in message


def test_files_as_people_type_them_give_the_same_lab(line, tmp_path):
    folder = shutil.copytree(line.folder, tmp_path / "lab")
    for file in folder.glob("*.yaml"):
        text = file.read_text().replace("epic-l4", "EPIC-L4").replace("\n", "\r\n")
        file.write_bytes(text.encode("utf-8-sig"))
    typed, clean = load(folder), load(line.folder)
    assert (typed.protocol, typed.links) == (clean.protocol, clean.links)


@pytest.mark.parametrize(
    "victim",
    ["in.pcap", "link", "other.key", "other.sessions"]
    + [f"lab/{name}" for name in ("network.yaml", "r1.yaml", "r2.key", "dst.sessions")],
)
def test_nothing_precious_is_overwritten(line, capture, tmp_path, victim):
    folder = shutil.copytree(line.folder, tmp_path / "lab")
    os.link(capture, tmp_path / "link")
    for kind in ("key", "sessions"):
        shutil.copy(folder / f"src.{kind}", tmp_path / f"other.{kind}")
    before = (tmp_path / victim).read_bytes()
    message = refusal(capture, "--lab", folder, "--write", folder / ".." / victim)
    assert "choose another name" in message
    assert (tmp_path / victim).read_bytes() == before


def test_an_input_that_is_redirected_is_not_overwritten(line, capture):
    with capture.open("rb") as stream:
        process = start("-", "--lab", line.folder, "--write", capture, stdin=stream)
        assert b"this is the input" in process.communicate()[1] and process.returncode == 1


@pytest.mark.parametrize("place", ["/dev/full", "missing/out.pcap", "."])
def test_an_output_that_cannot_be_written(line, capture, tmp_path, place):
    message = refusal(capture, "--lab", line.folder, "--write", tmp_path / place)
    assert "--write: cannot write it" in message


def test_pipes(line, capture, tmp_path):
    process = start("-", "--lab", line.folder, "--write", "-", "--json", stdin=subprocess.PIPE)
    out, errors = process.communicate(gzip.compress(capture.read_bytes()))
    assert process.returncode == 0 and json.loads(errors)["unchanged"] == 40
    (tmp_path / "out.pcap").write_bytes(out)
    assert inner(read_output(tmp_path / "out.pcap")) == inner(udp_frames(40))


def test_a_signal_leaves_nothing_behind(line, tmp_path):
    arguments = ["-", "--lab", line.folder, "--write", tmp_path / "out.pcap"]
    with start(*arguments, env={"TMPDIR": str(tmp_path)}, stdin=subprocess.PIPE) as process:
        process.stdin.write(pcap_bytes(udp_frames(1) * 2000))
        process.stdin.flush()
        wait_until(lambda: list(tmp_path.glob("pv-replay-*/*/out.pcap*")))
        process.terminate()
        assert process.wait(60) == 1
        assert process.stderr.read() == b"pv-replay: stopped before the end of the capture\n"
    assert list(tmp_path.iterdir()) == []


def test_a_terminal_gets_a_progress_bar(line, capture):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    process = start(capture, "--lab", line.folder, "--json", stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert json.loads(process.communicate()[0])["unchanged"] == 40
    assert set(re.findall(r"(\w+): +0%.*? 0/40 ", shown.decode())) == set(line.names)


def test_the_programs_come_from_the_checkout_if_not_from_path(line, capture, tmp_path):
    shutil.copytree(ROOT / "scripts/python/pathval", tmp_path / "scripts/python/pathval")
    (tmp_path / "meson.build").touch()
    env = {"PATH": "/nowhere", "PYTHONPATH": str(tmp_path / "scripts/python")}
    errors = start(capture, "--lab", line.folder, env=env, text=True).communicate()[1]
    assert f"there is no pv-source on PATH or in {tmp_path}/build" in errors
    (tmp_path / "build").symlink_to(BUILD)
    table = start(capture, "--lab", line.folder, env=env, text=True).communicate()[0]
    assert table.endswith("40  arrived  unchanged\n")


def test_the_version_is_the_programs(capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(["--version"])
    assert capsys.readouterr().out == run("pvctl", "--version").stdout.replace("pvctl", "pv-replay")


def test_the_help_and_the_page_have_every_flag_and_field(line, capture, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse(["--help"])
    text = capsys.readouterr().out
    examples = re.findall(r"^  (?:sudo )?pv-replay (.*)", text, re.MULTILINE)
    options, *_ = [parse(shlex.split(example)) for example in examples]
    flags = [f"--{name}" for name in vars(options) if name != "capture"]
    assert [flag for flag in flags if flag not in text or f"`{flag}" not in PAGE] == []
    assert [field for field in replay(capture, line) if f"`{field}`" not in PAGE] == []


def test_the_commands_of_the_page_work(tmp_path):
    capture_of(tmp_path, 100)
    blocks = [b for b in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) if "sudo" not in b]
    (tmp_path / "pv-replay").write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAM)} "$@"\n')
    (tmp_path / "pv-replay").chmod(0o755)
    env = os.environ | ENV | {"PATH": f"{tmp_path}:{ENV['PATH']}"}
    out = subprocess.check_output(["sh", "-ec", "".join(blocks)], cwd=tmp_path, env=env, text=True)
    assert re.search(r"```text\n(.*?)```", PAGE, re.DOTALL)[1] in out
    assert inner(read_output(tmp_path / "out.pcap")) == inner(udp_frames(100))

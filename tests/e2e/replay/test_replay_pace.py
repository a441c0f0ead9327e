# SPDX-License-Identifier: BSD-3-Clause
"""Tests a capture's pace in capture mode, through pv-replay and at the source itself."""

import itertools
import json
import random

import pytest
from harness import Record, pcap_bytes, read_output, refused, udp_frames
from pathval.replay.pacing import Pace
from replay_harness import adds_up, call, small_lab

pytestmark = pytest.mark.tools

SMALL = ["--set", "replay_rate=100000", "--set", "confirm_store=1024"]
IN_2001_US = 10**15
DAY_US = 86400 * 10**6


def records_at(times_us):
    """Returns different packets of one flow."""
    (first,) = udp_frames(1)
    return [
        Record(first.data[:-4] + number.to_bytes(4, "big"), time_us)
        for number, time_us in enumerate(times_us)
    ]


def replay_at(folder, times_us, *options):
    (folder / "in.pcap").write_bytes(pcap_bytes(records_at(times_us)))
    out, errors = call(folder / "in.pcap", "--json", *SMALL, *options)
    return adds_up(json.loads(out)), errors


def poisson_us():
    """Returns a sample that was picked for its 63 pairs within 250 µs, none of which is hit.

    A header has 30 bytes and a share of 136, so the mean is 166 - 63 * 136 / 2000 bytes.
    """
    generator = random.Random(4750)
    gaps = (round(generator.expovariate(100) * 1e6) for _ in range(2000))
    return [IN_2001_US + time_us for time_us in itertools.accumulate(gaps)]


def test_sparse_packets_have_long_headers_and_are_lost_alone(tmp_path):
    options = ["--protocol", "symphony", "--hops", 5, "--fault", "drop", "--share", "1%"]
    report, errors = replay_at(tmp_path, poisson_us(), *options, "--pace", "capture")
    assert (report["pace"], report["depends_on_pace"], errors) == ("capture", True, "")
    assert round(report["mean_header_len"], 1) == 161.7
    assert (report["removed"], report["dropped"], report["unchanged"]) == (26, {}, 1974)

    patient = ["--set", "flush_after=100ms"]  # so that a slow machine still fills its groups
    report, errors = replay_at(tmp_path, poisson_us(), *options, *patient)
    assert (report["pace"], report["depends_on_pace"]) == ("none", True)
    assert "give --pace capture" in errors and report["mean_header_len"] == 38.5
    assert (report["removed"], report["dropped"]) == (26, {"r1": {"group_incomplete": 358}})


def test_the_timers_of_every_hop_delay_what_is_left_of_a_group(tmp_path):
    """The last pair shows that timers also run out after the end of the input."""
    lab = small_lab(tmp_path, "symphony-pr")
    sent = lab.through("src", records_at([0, 100, 10**6, 10**6 + 100]), "--pace", "capture")
    assert lab.stats["src"]["paced_seconds"] == 1.00025
    left = lab.through("r1", sent[::2], "--pace", "capture")
    assert [record.time_us - sent[0].time_us for record in left] == [20250, 1020250]


def test_a_lab_made_for_the_run_lasts_through_pauses_of_many_epochs(tmp_path):
    times_us = [IN_2001_US + minutes * 60 * 10**6 for minutes in (0, 1, 2, 60)]
    options = ["--protocol", "epic-l3", "--hops", 2, "--set", "epoch_length=1m"]
    options += ["--pace", "capture", "--write", tmp_path / "out.pcap"]
    report, errors = replay_at(tmp_path, times_us, *options)
    assert (report["unchanged"], report["depends_on_pace"], errors) == (4, False, "")
    arrived = [record.time_us for record in read_output(tmp_path / "out.pcap")]
    assert [time_us - arrived[0] + IN_2001_US for time_us in arrived] == times_us


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return small_lab(tmp_path_factory.mktemp("lab"), "symphony", 1, "--set", "group_size=1")


@pytest.mark.parametrize("pace", [Pace("capture", 1), Pace(".5x", 0.5), Pace("8pps", rate=8)])
def test_the_source_keeps_the_times_at_which_a_live_replay_sends(lab, pace):
    """The times are of 20 clocks, which take turns, and which stutter and step back."""
    generator = random.Random(1)
    clocks = [IN_2001_US + 10**8 * number for number in range(20)]
    times_us = []
    for _ in range(100):
        which = generator.randrange(len(clocks))
        for _ in range(generator.randrange(4)):
            clocks[which] += 1000 * generator.randrange(-300, 600)
            times_us.append(clocks[which])
    sent = lab.through("src", records_at(times_us), "--pace", pace.name)
    due = [round(at * 1e6) for at, _ in pace.schedule((1000 * us, b"") for us in times_us)]
    assert [record.time_us - sent[0].time_us for record in sent] == due


def test_groups_of_one_do_not_depend_on_the_pace(lab):
    lab.through("src", records_at([0, 1]))
    assert lab.last.stderr == "" and lab.stats["src"]["depends_on_pace"] is False


def test_a_clock_that_was_set_and_a_capture_that_outlasts_the_sessions(lab):
    times_us = [0, *(IN_2001_US + 7 * week * DAY_US for week in range(6))]
    sent = lab.through("src", records_at(times_us), "--pace", "capture")
    assert sent[1].time_us - sent[0].time_us == DAY_US // 24
    assert lab.dropped() == {"src": {"session_expired": 1}}
    assert "shortened to an hour (1 in all)" in lab.last.stderr
    assert "pvctl provision --epochs 37," in lab.last.stderr


@pytest.mark.parametrize(
    "program, flags, words",
    [
        ("pv-source", "--pace capture", "--pace needs --read"),
        ("pv-source", "--read a --write b --pace 0x", "'0x' is not a pace"),
        ("pv-source", "--read a --write b --pace 1.2.3pps", "is not a pace"),
        ("pv-router", "--read a --write b --pace 2x", "only pv-source"),
    ],
)
def test_wrong_usage(program, flags, words):
    assert words in refused(program, "-c", "none.yaml", *flags.split(), status=2)

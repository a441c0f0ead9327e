# SPDX-License-Identifier: BSD-3-Clause
"""Runs pv-replay, either in the test's own process, which is quick, or as a program."""

import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

from harness import BUILD, ROOT, Lab, pcap_bytes, udp_frames
from pathval.replay.cli import main

PROGRAM = [sys.executable, "-m", "pathval.replay"]
ENV = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT / "scripts/python")}


def small_lab(folder, protocol="epic-l3", hops=2, *options):
    """Returns a lab with small tables, whose nodes start quickly."""
    small = ["--set", "confirm_store=1024", "--set", "replay_rate=100000"]
    return Lab(folder, protocol, hops, *small, *options)


def capture_of(folder, count):
    (folder / "in.pcap").write_bytes(pcap_bytes(udp_frames(count)))
    return folder / "in.pcap"


def call(*arguments, status=0):
    """Runs pv-replay in this process, and returns its standard output and standard error."""
    out, errors = io.StringIO(), io.StringIO()
    with mock.patch.dict(os.environ, ENV), redirect_stdout(out), redirect_stderr(errors):
        returned = main(list(map(str, arguments)))
    assert returned == status, errors.getvalue()
    return out.getvalue(), errors.getvalue()


def adds_up(report):
    """Asserts that a report accounts for each packet once, and returns the report."""
    dropped = sum(sum(reasons.values()) for reasons in report["dropped"].values())
    ended = sum(report["unsent"].values()) + report["removed"] + dropped + report["arrived"]
    assert report["packets"] + report["added"] == ended + report["unaccounted"]
    if report["unchanged"] is not None:
        assert report["arrived"] == report["unchanged"] + report["changed"] + report["duplicates"]
    return report


def replay(capture, lab, *arguments):
    report = adds_up(json.loads(call(capture, "--lab", lab.folder, "--json", *arguments)[0]))
    assert report["unaccounted"] == 0
    return report


def refusal(*arguments, status=1):
    """Asserts that pv-replay fails with one line on standard error, and returns that line."""
    out, errors = call(*arguments, status=status)
    assert out == "" and errors.startswith("pv-replay: ") and errors.count("\n") == 1, errors
    return errors


def start(*arguments, env=(), **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*PROGRAM, *map(str, arguments)]
    return subprocess.Popen(command, env=os.environ | ENV | dict(env), **streams | options)

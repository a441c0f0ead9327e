# SPDX-License-Identifier: BSD-3-Clause
"""Runs the Python of scripts/reproduce, with the real programs or with wrappers around them."""

import contextlib
import csv
import io
import os
import sys
from types import SimpleNamespace
from unittest import mock

from harness import BUILD, ROOT
from pathval.reproduce import cli

MANUAL = (ROOT / "docs/how-to/reproduce.md").read_text()
COMMAND = [sys.executable, "-m", "pathval.reproduce"]


def environment(programs):
    path = f"{programs}:{BUILD}:{os.environ['PATH']}"
    return {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT / "scripts/python")}


def reproduce(folder, *arguments, status=0, programs=BUILD, plots=False):
    """Runs it in this process, and draws the plots only on request, since both take long."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
        mock.patch.dict(os.environ, environment(programs)),
        contextlib.nullcontext() if plots else mock.patch.object(cli, "_draw", return_value=0),
    ):
        ended = cli.main([*map(str, arguments)])
    assert ended == status, stderr.getvalue()
    return SimpleNamespace(stdout=stdout.getvalue(), stderr=stderr.getvalue())


def rows(file):
    with file.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def wrapped(folder, script, name="pv-trafficgen"):
    """Writes a program that first runs a shell script, where 'real' is the real program."""
    program = folder / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f'#!/bin/sh\nreal() {{ "{BUILD / name}" "$@"; }}\n{script}\nreal "$@"\n')
    program.chmod(0o755)
    return program.parent

# SPDX-License-Identifier: BSD-3-Clause
"""Runs pv-trafficgen bench for one point, and checks its answer."""

import json
import subprocess

from ..replay import programs
from ..replay.errors import Failure
from . import metrics
from .point import Answer, Point

PROGRAM = "pv-trafficgen"
FORMAT_VERSION = 1
PATIENCE_S = 120  # for making keys and tables, beyond the timed runs
UNTIMED = ["--sessions", "1", "--seconds", "0.001"]


def _check(answer: Answer, point: Point) -> None:
    """Reads every metric once, so that an incomplete answer fails its point and not the report."""
    if answer["version"] != FORMAT_VERSION:
        raise Failure(f"{PROGRAM} answers in format {answer['version']}, not {FORMAT_VERSION}")
    metrics.cost(answer)
    for metric in metrics.OF_SETUP if point.role == "setup" else metrics.OF_PACKETS:
        float(metric.read(answer) or 0)


class Bench:
    def __init__(self, seconds: float) -> None:
        self.program = programs.find(PROGRAM)
        self._seconds = seconds

    def _run(self, *arguments: str) -> str:
        limit_s = PATIENCE_S + 3 * self._seconds
        try:
            done = subprocess.run(
                [self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=limit_s,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"{PROGRAM} did not finish in {limit_s:.0f} seconds") from None
        if done.returncode != 0:
            raise Failure(programs.complaint(PROGRAM, done.returncode, done.stderr))
        return done.stdout

    def version(self) -> str:
        return self._run("--version").strip()

    def measure(self, point: Point) -> Answer:
        length = ["--seconds", f"{self._seconds:.3f}"] if point.timed else UNTIMED
        output = self._run("bench", *point.flags(), *length, "--json")
        try:
            answer: Answer = json.loads(output)
            _check(answer, point)
        except KeyError as error:
            raise Failure(f"{PROGRAM}'s answer has no {error}; build it again") from None
        except (ValueError, TypeError, ZeroDivisionError):
            raise Failure(f"{PROGRAM}'s answer makes no sense: {output[:60]!r}") from None
        return answer

# SPDX-License-Identifier: BSD-3-Clause
"""Runs the benchmark or the simulator for one point, and checks the answer."""

import json
import subprocess
from collections.abc import Iterable, Sequence

from ..replay import programs
from ..replay.errors import Failure, Misuse
from . import metrics
from .point import Answer, AnyPoint, Simulation

FORMAT_VERSION = 1
PATIENCE_S = 300  # for making keys and tables, beyond the timed runs
UNTIMED = ["--sessions", "1", "--seconds", "0.001"]
LENGTHS = {"--seconds", "--packets"}


def check(answer: Answer, point: AnyPoint) -> None:
    """Reads every metric once, so that an incomplete answer fails its point and not the report."""
    if answer["version"] != FORMAT_VERSION:
        raise Failure(
            f"{point.program} answers in format {answer['version']}, not {FORMAT_VERSION}"
        )
    if not isinstance(point, Simulation):
        metrics.cost(answer)
    for metric in metrics.of(point):
        float(metric.read(answer) or 0)


class Runner:
    def __init__(self, points: Iterable[AnyPoint], seconds: float) -> None:
        """Finds the programs that these points need."""
        self._paths = {name: programs.find(name) for name in sorted({p.program for p in points})}
        self._seconds = seconds
        self.warnings: dict[AnyPoint, list[str]] = {}  # what each point's last run has logged

    def _run(
        self, program: str, arguments: Sequence[str], limit_s: float | None
    ) -> subprocess.CompletedProcess[str]:
        try:
            done = subprocess.run(
                [self._paths[program], *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=limit_s,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"{program} did not finish in {limit_s:.0f} seconds") from None
        if done.returncode != 0:
            kind = Misuse if done.returncode == programs.WRONG_USAGE else Failure
            raise kind(programs.complaint(program, done.returncode, done.stderr))
        return done

    def version(self) -> str:
        return ", ".join(
            self._run(name, ["--version"], PATIENCE_S).stdout.strip() for name in self._paths
        )

    def _command(self, point: AnyPoint, repeat: int) -> tuple[list[str], float | None]:
        """Returns the arguments, and a time limit unless the point's own flags set its length."""
        if isinstance(point, Simulation):
            return [*point.flags(), "--seed", str(repeat + 1)], None
        if LENGTHS.intersection(point.more):
            return ["bench", *point.flags()], None
        length = ["--seconds", f"{self._seconds:.3f}"] if point.timed else UNTIMED
        return ["bench", *point.flags(), *length], PATIENCE_S + 3 * self._seconds

    def measure(self, point: AnyPoint, repeat: int) -> Answer:
        arguments, limit_s = self._command(point, repeat)
        done = self._run(point.program, [*arguments, "--json"], limit_s)
        output, self.warnings[point] = done.stdout, done.stderr.splitlines()
        try:
            answer: Answer = json.loads(output)
            check(answer, point)
        except KeyError as error:
            raise Failure(f"{point.program}'s answer has no {error}; build it again") from None
        except (ValueError, TypeError, ZeroDivisionError):
            raise Failure(f"{point.program}'s answer makes no sense: {output[:60]!r}") from None
        return answer

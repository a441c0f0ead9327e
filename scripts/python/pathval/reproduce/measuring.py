# SPDX-License-Identifier: BSD-3-Clause
"""Measures all points in repeated passes, and shows the progress."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..replay import progress
from ..replay.errors import Failure
from .arguments import log
from .bench import Bench
from .point import Outcome, Outcomes, Point

LINES = 10  # of progress, where there can be no bar


def _with_lines(runs: Sequence[Point]) -> Iterator[Point]:
    step = max(len(runs) // LINES, LINES)
    for done, point in enumerate(runs):
        if done % step == 0:
            log(f"{done} of {len(runs)} runs done")
        yield point


@contextmanager
def _tracked(runs: Sequence[Point]) -> Iterator[Iterable[Point]]:
    if progress.is_shown():
        with progress.track(runs, "measuring", len(runs), unit=" runs") as tracked:
            yield tracked
    else:
        yield _with_lines(runs)


def measure(bench: Bench, points: Iterable[Point], repeats: int) -> Outcomes:
    """Runs each point. Its repeats lie a whole pass apart, so a busy moment spoils only one."""
    outcomes = {point: Outcome() for point in points}
    runs = [point for done in range(repeats) for point in outcomes if point.timed or not done]
    with _tracked(runs) as tracked:
        for point in tracked:
            outcome = outcomes[point]
            try:
                if not outcome.error:
                    outcome.answers.append(bench.measure(point))
            except Failure as error:
                outcome.error = str(error)
    return outcomes

# SPDX-License-Identifier: BSD-3-Clause
"""Measures all points in shuffled passes, saves the results as they come, and shows progress."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from ..replay import progress
from ..replay.errors import Failure
from .arguments import log
from .point import AnyPoint, Outcomes
from .runner import Runner

LINES = 10  # of progress, where there can be no bar
# Saving rewrites the whole record. To keep that cost linear, it waits until the unsaved runs are
# this share of all that are done.
UNSAVED_SHARE = 0.01


def _with_lines(runs: Sequence[AnyPoint]) -> Iterator[AnyPoint]:
    step = max(len(runs) // LINES, LINES)
    for done, point in enumerate(runs):
        if done % step == 0:
            log(f"{done} of {len(runs)} runs done")
        yield point


@contextmanager
def _tracked(runs: Sequence[AnyPoint]) -> Iterator[Iterable[AnyPoint]]:
    if progress.is_shown():
        with progress.track(runs, "measuring", len(runs), unit=" runs") as tracked:
            yield tracked
    else:
        yield _with_lines(runs)


def schedule(points: Sequence[AnyPoint], repeats: int) -> list[AnyPoint]:
    """Returns the order of all runs: passes over all points, each pass in a new random order.

    A busy moment then spoils one repeat of several points, and neither a drift of the machine
    nor the run that comes before favors one series.
    """
    shuffler = random.Random(0)
    runs = []
    for done in range(repeats):
        due = [point for point in points if point.timed or not done]
        runs += shuffler.sample(due, len(due))
    return runs


def measure(runner: Runner, outcomes: Outcomes, repeats: int, save: Callable[[], None]) -> None:
    """Fills in the outcomes. The caller saves once more, however this ends."""
    saved = 0
    with _tracked(schedule(list(outcomes), repeats)) as tracked:
        for done, point in enumerate(tracked, 1):
            outcome = outcomes[point]
            if outcome.error:
                continue
            try:
                outcome.answers.append(runner.measure(point, len(outcome.answers)))
            except Failure as error:
                outcome.error = str(error)
            if done - saved >= done * UNSAVED_SHARE:
                save()
                saved = done

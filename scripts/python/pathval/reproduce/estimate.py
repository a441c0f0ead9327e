# SPDX-License-Identifier: BSD-3-Clause
"""Estimates a median from repeated runs, with a confidence interval that assumes no distribution.

The interval is that of the sign test: the k-th lowest and k-th highest of n independent samples
enclose the true median unless fewer than k fall on one side of it, and that count is binomial.
See Le Boudec, "Performance Evaluation of Computer and Communication Systems", Theorem 2.1.
"""

import functools
import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE_PERCENT = 95


@dataclass(frozen=True)
class Estimate:
    median: float
    interval: tuple[float, float] | None  # None if there are too few samples


@functools.cache
def rank(count: int) -> int:
    """Returns the highest k that is confident enough for this many samples, or 0 if none is."""
    # Of the 2**count ways for the samples to fall, those with exactly k, and at most k, below.
    k, exactly, at_most = 0, 1, 1
    while 2 * at_most * 100 <= (100 - CONFIDENCE_PERCENT) * 2**count:
        exactly = exactly * (count - k) // (k + 1)
        at_most += exactly
        k += 1
    return k


FEWEST_SAMPLES = next(filter(rank, itertools.count(1)))


def estimate(samples: Sequence[float]) -> Estimate:
    ordered, k = sorted(samples), rank(len(samples))
    return Estimate(statistics.median(ordered), (ordered[k - 1], ordered[-k]) if k else None)

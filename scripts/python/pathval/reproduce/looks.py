# SPDX-License-Identifier: BSD-3-Clause
"""Chooses how each series of a plot looks. Shape and dashes tell them apart without color."""

from collections.abc import Sequence
from typing import Any

from . import published
from .experiment import Experiment
from .point import BASELINE
from .protocols import Protocol

Look = dict[str, Any]  # the properties of a line, in matplotlib's words

# Okabe and Ito's colors, which the color-blind can tell apart.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00", "#56b4e9")
MARKERS = "os^Dv<>pPh"
FILLS = ("full", "none", "left", "top", "right", "bottom")
DASHES = ("-", (0, (5, 2)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1.2)), (0, (9, 2)))
OF_BASELINE: Look = {"color": "0.5", "marker": "x", "linestyle": "-", "linewidth": 0.8}


def _look(group: int, variant: int) -> Look:
    return {
        "color": COLORS[group % len(COLORS)],
        "marker": MARKERS[group % len(MARKERS)],
        "fillstyle": FILLS[variant % len(FILLS)],
        "linestyle": DASHES[(group + variant) % len(DASHES)],
        "linewidth": 1.2,
    }


def _of_protocols(protocols: Sequence[Protocol]) -> dict[str, Look]:
    """Gives each family a color and a shape, which is solid for what its paper measures."""
    families: dict[str, list[str]] = {protocol.family: [] for protocol in protocols}
    measured = published.measured()
    for protocol in sorted(protocols, key=lambda protocol: protocol.name not in measured):
        families[protocol.family].append(protocol.name)
    return {
        name: _look(group, variant)
        for group, names in enumerate(families.values())
        for variant, name in enumerate(names)
    }


def choose(experiment: Experiment, protocols: Sequence[Protocol]) -> dict[str, Look]:
    """Returns each label's look. Where all are protocols, each keeps its look from plot to plot."""
    labels = dict.fromkeys(label for label, _, _ in experiment.placed_points() if label != BASELINE)
    looks = _of_protocols(protocols)
    if not labels.keys() <= looks.keys():
        looks = {
            label: _look(index, index % 2 + 2 * (index // len(MARKERS)))
            | {"linestyle": DASHES[index % len(DASHES)]}
            for index, label in enumerate(labels)
        }
    return {**looks, BASELINE: OF_BASELINE}

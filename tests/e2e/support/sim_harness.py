# SPDX-License-Identifier: BSD-3-Clause
"""Runs pv-sim, and checks on every run that its counts add up."""

import csv
import json

from harness import run

# a reaches b by r1 and r2, or else by r3 and r4.
TWO_ROUTES = """
version: 1
sites: [a, b]
routers: [r1, r2, r3, r4]
links: [[a, r1, r2, b], [a, r3, r4, b]]
paths:
  - {from: a, to: b, via: [r1, r2], backups: [{via: [r3, r4]}]}
"""


def simulate(options, *more, protocol="opt"):
    """Returns the summary of a run with the words of the options, and any further arguments."""
    done = run("pv-sim", "--json", "--protocol", protocol, *options.split(), *more)
    summary = json.loads(done.stdout)
    assert summary["sent"] == summary["delivered"] + sum(summary["dropped"].values())
    assert "unfinished" not in summary["dropped"]
    return summary


def table(folder, name):
    with (folder / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def two_routes(folder):
    (folder / "two.yaml").write_text(TWO_ROUTES)
    return folder / "two.yaml"

# SPDX-License-Identifier: BSD-3-Clause
"""Parses the command line of scripts/reproduce, and logs to standard error."""

import argparse
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..replay.arguments import VERSION
from ..replay.errors import Misuse
from ..replay.units import NUMBER
from . import catalogue
from .estimate import FEWEST_SAMPLES
from .scope import Scope

PROGRAM = "reproduce"
SECONDS, QUICK_SECONDS, MIN_SECONDS, MAX_SECONDS = 0.05, 0.01, 0.001, 3600
REPEATS, QUICK_REPEATS, MAX_REPEATS = FEWEST_SAMPLES, 1, 1000
MEASURING = (
    "seconds",
    "repeats",
    "quick",
    "sweeps",
    "capture",
    "topology",
)  # the flags that --redraw has no use for

HELP = f"""\
Usage: scripts/reproduce [EXPERIMENT]... [OPTION]...
Reruns the papers' experiments on this machine, or the given ones. Writes CSV files, plots, and
report.md with our figures beside the published ones, in a new folder for each run.

{{experiments}}

  --output DIR       where the run's folder goes, and the link 'latest' (default results)
  --protocol P       measure only this protocol; may be given again
  --seconds S        how long each run of the benchmark lasts (default {SECONDS})
  --repeats N        how often each point runs (default {REPEATS}); the median counts, and
                     has a confidence interval from {FEWEST_SAMPLES} repeats on
  --quick            a rough look: two values of each sweep, once, for {QUICK_SECONDS} seconds
  --capture FILE     the packets for icing-trace (default: the mean size in the paper's trace)
  --topology FILE    the network for cheating, in any form that pv-sim reads
  --sweeps FILE      run the sweeps that this TOML file defines; may be given again
  --redraw RUN       measure nothing, and write all files anew from a run's folder or run.json
  --no-titles        leave the titles out of the plots
  --no-published     leave the papers' figures out of the plots
  -h, --help         show this
  -V, --version      show the version

Examples:
  scripts/reproduce
  scripts/reproduce headline --seconds 0.5 --repeats 15
  scripts/reproduce hops payload --protocol epic-l3 --protocol opt --quick
  scripts/reproduce --sweeps configs/sweeps.toml
  scripts/reproduce --redraw results/latest --no-titles --no-published
"""


@dataclass(frozen=True)
class Options:
    experiments: Sequence[str]  # empty for all
    protocols: Sequence[str]  # empty for all
    output: Path
    seconds: float
    repeats: int
    quick: bool
    capture: Path | None
    topology: Path | None
    sweeps: Sequence[Path]
    redraw: Path | None
    titles: bool
    published: bool


def log(message: str) -> None:
    print(f"{PROGRAM}: {message}", file=sys.stderr)


def _seconds(text: str) -> float:
    if re.fullmatch(NUMBER, text) and MIN_SECONDS <= float(text) <= MAX_SECONDS:
        return float(text)
    raise argparse.ArgumentTypeError(
        f"'{text}' is not a number from {MIN_SECONDS} to {MAX_SECONDS}"
    )


def _repeats(text: str) -> int:
    if re.fullmatch(r"\d{1,9}", text) and 1 <= int(text) <= MAX_REPEATS:
        return int(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {MAX_REPEATS}")


def _path(text: str) -> Path:
    if text:
        return Path(text)
    raise argparse.ArgumentTypeError("it is empty; give a path")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Misuse(message.removeprefix("argument "))

    def format_help(self) -> str:
        experiments = catalogue.within(Scope(quick=True, protocols=[]))
        return HELP.format(experiments="\n".join(f"  {e.name:21}{e.title}" for e in experiments))


def parse(arguments: Sequence[str]) -> Options:
    parser = _Parser(prog=PROGRAM, allow_abbrev=False)
    parser.add_argument("experiments", nargs="*")
    parser.add_argument("--output", type=_path, default="results")
    parser.add_argument("--protocol", action="append", default=[])
    parser.add_argument("--seconds", type=_seconds)
    parser.add_argument("--repeats", type=_repeats)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--capture", type=_path)
    parser.add_argument("--topology", type=_path)
    parser.add_argument("--sweeps", type=_path, action="append", default=[])
    parser.add_argument("--redraw", type=_path)
    parser.add_argument("--no-titles", action="store_true")
    parser.add_argument("--no-published", action="store_true")
    version = f"{PROGRAM} (pathval) {VERSION}"
    parser.add_argument("-V", "--version", action="version", version=version)
    given = parser.parse_intermixed_args(arguments)
    for flag in MEASURING if given.redraw else ():
        if getattr(given, flag):
            raise Misuse(f"--{flag}: --redraw measures nothing; leave it out")
    return Options(
        given.experiments,
        given.protocol,
        given.output,
        given.seconds or (QUICK_SECONDS if given.quick else SECONDS),
        given.repeats or (QUICK_REPEATS if given.quick else REPEATS),
        given.quick,
        given.capture,
        given.topology,
        given.sweeps,
        given.redraw,
        not given.no_titles,
        not given.no_published,
    )

# SPDX-License-Identifier: BSD-3-Clause
"""Parses the command line of scripts/reproduce, and logs to standard error."""

import argparse
import re
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from ..replay.arguments import NUMBER, VERSION
from ..replay.errors import Misuse
from . import catalogue

PROGRAM = "reproduce"
SECONDS, QUICK_SECONDS, MIN_SECONDS, MAX_SECONDS = 0.05, 0.01, 0.001, 3600
REPEATS, QUICK_REPEATS, MAX_REPEATS = 2, 1, 1000

HELP = f"""\
Usage: scripts/reproduce [EXPERIMENT]... [OPTION]...
Reruns the papers' experiments on this machine, or the given ones. Writes CSV files, plots, and
report.md with our figures beside the published ones, in a new folder for each run.

{{experiments}}

  --output DIR       where the run's folder goes, and the link 'latest' (default results)
  --protocol P       measure only this protocol; may be given again
  --seconds S        how long each run of a point lasts (default {SECONDS})
  --repeats N        how often each point runs; the fastest counts (default {REPEATS})
  --quick            a rough look: two values of each sweep, once, for {QUICK_SECONDS} seconds
  -h, --help         show this
  -V, --version      show the version

Examples:
  scripts/reproduce
  scripts/reproduce headline --seconds 0.5 --repeats 5
  scripts/reproduce hops payload --protocol epic-l3 --protocol opt --quick
"""


@dataclass(frozen=True)
class Options:
    experiments: Collection[str]
    protocols: Collection[str]
    output: Path
    seconds: float
    repeats: int
    quick: bool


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


def _folder(text: str) -> Path:
    if text:
        return Path(text)
    raise argparse.ArgumentTypeError("it is empty; name a folder")


def _chosen(kind: str, given: Sequence[str] | None, known: Collection[str]) -> Collection[str]:
    """Returns the given names, or all known ones if none is given. Refuses an unknown name."""
    for name in given or ():
        if name not in known:
            raise Misuse(f"there is no {kind} '{name}'; choose from {', '.join(known)}")
    return given or known


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Misuse(message.removeprefix("argument "))

    def format_help(self) -> str:
        experiments = catalogue.experiments(quick=False).values()
        return HELP.format(experiments="\n".join(f"  {e.name:19}{e.title}" for e in experiments))


def parse(arguments: Sequence[str]) -> Options:
    parser = _Parser(prog=PROGRAM, allow_abbrev=False)
    parser.add_argument("experiments", nargs="*")
    parser.add_argument("--output", type=_folder, default="results")
    parser.add_argument("--protocol", action="append")
    parser.add_argument("--seconds", type=_seconds)
    parser.add_argument("--repeats", type=_repeats)
    parser.add_argument("--quick", action="store_true")
    version = f"{PROGRAM} (pathval) {VERSION}"
    parser.add_argument("-V", "--version", action="version", version=version)
    given = parser.parse_intermixed_args(arguments)
    return Options(
        _chosen("experiment", given.experiments, list(catalogue.experiments(given.quick))),
        _chosen("protocol", given.protocol, catalogue.PROTOCOLS),
        given.output,
        given.seconds or (QUICK_SECONDS if given.quick else SECONDS),
        given.repeats or (QUICK_REPEATS if given.quick else REPEATS),
        given.quick,
    )

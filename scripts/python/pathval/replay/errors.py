# SPDX-License-Identifier: BSD-3-Clause
"""Defines the errors that end a run, and the function that logs to standard error."""

import sys

PROGRAM = "pv-replay"


class Failure(Exception):
    """An error that ends the run. Its message is one line: what is wrong, where, and the cure."""


class Misuse(Failure):
    """The command line is wrong."""


def log(message: str) -> None:
    print(f"{PROGRAM}: {message}", file=sys.stderr)

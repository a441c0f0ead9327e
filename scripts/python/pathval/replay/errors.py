# SPDX-License-Identifier: BSD-3-Clause
"""How a run gives up, and how it warns."""

import sys

PROGRAM = "pv-replay"


class Failure(Exception):
    """Its message is one line that says what is wrong, where, and what to do."""


class Misuse(Failure):
    """The command line is wrong."""


def say(message: str) -> None:
    print(f"{PROGRAM}: {message}", file=sys.stderr)

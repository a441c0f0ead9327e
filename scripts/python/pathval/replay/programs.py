# SPDX-License-Identifier: BSD-3-Clause
"""Finds and runs pathval's own programs."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from .errors import Failure, Misuse

WRONG_USAGE = 2


def find(program: str) -> str:
    """Returns a program's path, from PATH or else from the build of this file's checkout."""
    builds = [
        str(root / "build")
        for root in Path(__file__).resolve().parents[4:5]
        if (root / "meson.build").exists()
    ]
    for place in (None, *builds):
        if found := shutil.which(program, path=place):
            return found
    places = " or in ".join(["on PATH", *builds])
    cure = "install pathval, or build a checkout with scripts/demo and add its build/ to PATH"
    raise Failure(f"there is no {program} {places}; {cure}")


def complaint(program: str, status: int, errors: str) -> str:
    """Returns why a program failed, in the program's own words if it printed any."""
    prefix = f"{program}: "
    said = [line for line in errors.splitlines() if line.startswith(prefix)]
    if said and status > 0:
        return re.sub(r" \(see '[^']*'\)$", "", said[-1].removeprefix(prefix))
    how = f"was ended by signal {-status}" if status < 0 else f"exited with {status}"
    return ": ".join([f"{program} {how}", *errors.strip().splitlines()[-1:]])


def _run_pvctl(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [find("pvctl"), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )


def pvctl(*arguments: str | Path) -> str:
    done = _run_pvctl(*arguments)
    if done.returncode != 0:
        kind = Misuse if done.returncode == WRONG_USAGE else Failure
        raise kind(complaint("pvctl", done.returncode, done.stderr))
    return done.stdout


def ask(command: str, *files: Path) -> Any:
    """Returns pvctl's JSON answer whatever its exit status, since an audit with strays fails."""
    done = _run_pvctl(command, "--json", *(file.absolute() for file in files))
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise Failure(complaint("pvctl", done.returncode, done.stderr)) from None

# SPDX-License-Identifier: BSD-3-Clause
"""Makes a run's folder, which appears whole or not at all and never replaces another folder."""

import itertools
import os
import secrets
import shutil
from datetime import datetime
from pathlib import Path

from ..replay.errors import Failure

LATEST = "latest"


class Folder:
    def __init__(self, parent: Path) -> None:
        """Makes the draft folder, so that a bad --output fails before anything is measured."""
        self._latest = parent / LATEST
        self.draft = parent / f".{secrets.token_hex(4)}.tmp"
        try:
            self.draft.mkdir(parents=True)
        except OSError as error:
            raise Failure(
                f"{parent}: --output: cannot write there: {error.strerror}; choose another folder"
            ) from None
        if self._latest.exists() and not self._latest.is_symlink():
            self.close()
            raise Failure(f"{self._latest} is in the way of the link to the run; move it")

    def commit(self, started: datetime) -> Path:
        """Renames the draft after the run's start time, and returns the new path."""
        for file in self.draft.iterdir():
            with file.open("rb") as stream:
                os.fsync(stream.fileno())
        name = f"{started:%Y%m%dT%H%M%SZ}"
        names = itertools.chain([name], (f"{name}-{n}" for n in itertools.count(2)))
        free = next(path for path in map(self.draft.with_name, names) if not os.path.lexists(path))
        return self.draft.rename(free)

    def make_latest(self, folder: Path) -> None:
        self.draft.symlink_to(folder.name)
        self.draft.replace(self._latest)

    def close(self) -> None:
        shutil.rmtree(self.draft, ignore_errors=True)

# SPDX-License-Identifier: BSD-3-Clause
"""Makes a run's folder, which never replaces another, and writes each file whole or not at all."""

import itertools
import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from ..replay.errors import Failure

LATEST = "latest"


def _make(parent: Path) -> Path:
    """Makes a new folder that is named after the time."""
    parent.mkdir(parents=True, exist_ok=True)
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    path, counts = parent / name, itertools.count(2)
    while True:
        with suppress(FileExistsError):
            path.mkdir()
            return path
        path = parent / f"{name}-{next(counts)}"


class Folder:
    def __init__(self, parent: Path) -> None:
        """Makes the folder, so that a bad --output fails before anything is measured."""
        self._latest = parent / LATEST
        try:
            if self._latest.exists() and not self._latest.is_symlink():
                raise Failure(f"{self._latest} is in the way of the link to the run; move it")
            self.path = _make(parent)
        except OSError as error:
            raise Failure(
                f"{parent}: --output: cannot write there: {error.strerror}; choose another folder"
            ) from None
        self._draft = self.path / ".tmp"

    def write(self, name: str, contents: str | bytes) -> None:
        if isinstance(contents, str):
            contents = contents.encode("utf-8", "replace")
        try:
            with self._draft.open("wb") as stream:
                stream.write(contents)
                stream.flush()
                os.fsync(stream.fileno())
            self._draft.replace(self.path / name)
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path / name) from None

    def make_latest(self) -> None:
        self._draft.symlink_to(self.path.name)
        self._draft.replace(self._latest)

    def close(self) -> None:
        """Deletes a half-written file, and the folder if it is empty."""
        with suppress(OSError):
            self._draft.unlink(missing_ok=True)
            self.path.rmdir()

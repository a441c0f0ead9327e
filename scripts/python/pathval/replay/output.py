# SPDX-License-Identifier: BSD-3-Clause
"""Writes a run's capture atomically, and never over its input or a lab's files."""

import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from .capture import Frame, PcapWriter
from .errors import Failure

# How the files start that cannot be made again: keys, sessions, delegations and audit logs.
PRECIOUS_STARTS = (b"pathval-", b'{"format":"pathval-')


def _status(path: str | Path, standard: IO[str] | None = None) -> os.stat_result | None:
    try:
        return os.fstat(standard.fileno()) if standard and path == "-" else os.stat(path)
    except OSError:
        return None


def _refuse_to_replace(path: str, capture: str, lab_files: Iterable[Path]) -> None:
    target = _status(path, sys.stdout)
    if target and not stat.S_ISREG(target.st_mode):
        return

    def is_target(other: os.stat_result | None) -> bool:
        return bool(target and other and os.path.samestat(target, other))

    def refusal(what: str) -> Failure:
        return Failure(f"{path}: --write: this is {what}; choose another name")

    if is_target(_status(capture, sys.stdin)):
        raise refusal("the input")
    for file in lab_files:
        if is_target(_status(file)) or os.path.realpath(file) == os.path.realpath(path):
            raise refusal("one of the lab's files")
    if target and path != "-":
        with open(path, "rb") as old:
            if old.read(64).startswith(PRECIOUS_STARTS):
                raise refusal("a key or another of a node's files")


def is_standard_output(path: str | None) -> bool:
    return path in ("-", "/dev/stdout", "/dev/fd/1")


class Output:
    """Saves the frames that arrive, or discards them if there is no path."""

    def __init__(self, path: str | None, capture: str, lab_files: Iterable[Path]) -> None:
        self._path = path
        self._writer: PcapWriter | None = None
        self._temporary: str | None = None
        if path is None:
            return
        with self._naming_errors():
            _refuse_to_replace(path, capture, lab_files)
            self._stream = self._open(path)
            self._writer = PcapWriter(self._stream)

    def _open(self, path: str) -> IO[bytes]:
        if is_standard_output(path):
            if sys.stdout.isatty():
                raise Failure("--write: a capture is not for a terminal; redirect it to a file")
            return open(sys.stdout.fileno(), "wb", closefd=False)
        old = _status(path)
        if old and not stat.S_ISREG(old.st_mode):
            return open(path, "wb")  # a pipe or a device, which must not be replaced
        self._target = os.path.realpath(path)
        self._temporary = f"{self._target}.{secrets.token_hex(4)}.tmp"
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        return open(os.open(self._temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb")

    def _failure(self, error: OSError) -> Failure:
        return Failure(
            f"{self._path}: --write: cannot write it: {error.strerror}; choose another place"
        )

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._failure(error) from None

    def write(self, frame: Frame) -> None:
        try:
            if self._writer:
                self._writer.write(frame)
        except OSError as error:
            raise self._failure(error) from None

    def commit(self) -> None:
        """Moves the finished capture into place. Without this call, close() deletes it."""
        if not self._writer:
            return
        with self._naming_errors():
            self._stream.flush()
            if self._temporary:
                os.fsync(self._stream.fileno())
                os.replace(self._temporary, self._target)
                self._temporary = None

    def close(self) -> None:
        if self._writer:
            with suppress(OSError):
                self._stream.close()
        if self._temporary:
            with suppress(OSError):
                os.unlink(self._temporary)

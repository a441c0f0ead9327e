# SPDX-License-Identifier: BSD-3-Clause
"""Runs one node in capture mode."""

import json
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from . import programs, progress
from .capture import Capture, Frame, PcapWriter
from .errors import Failure
from .lab import Node


@dataclass(frozen=True)
class Run:
    """The result of running a node. Iterating reads the frames that it forwarded from disk."""

    file: Path | None
    counters: Any
    warnings: list[str]

    def __len__(self) -> int:
        return int(self.counters["forwarded"]) if self.file else 0

    def __iter__(self) -> Iterator[Frame]:
        return iter(Capture(str(self.file)) if self.file else ())

    def discard(self) -> None:
        if self.file:
            self.file.unlink()


NO_RUN = Run(None, None, [])


def _feed(pipe: IO[bytes], frames: Iterable[Frame]) -> None:
    with suppress(BrokenPipeError), pipe:  # a node that stops reading says why
        writer = PcapWriter(pipe)
        for frame in frames:
            writer.write(frame)


def run_node(
    node: Node, frames: Iterable[Frame], total: int | None, scratch: Path, flags: Sequence[str] = ()
) -> Run:
    """Pipes the frames into a node's program. total is their number, for the progress bar."""
    program = f"pv-{node.role}"
    folder = Path(tempfile.mkdtemp(dir=scratch))
    output, stats, log = folder / "out.pcap", folder / "stats.json", folder / "log"
    files = ["-c", str(node.file), "--read", "-", "--write", str(output), "--stats", str(stats)]
    with (
        log.open("wb") as log_stream,
        subprocess.Popen(
            [programs.find(program), *files, *flags],
            bufsize=1 << 16,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=log_stream,
        ) as process,
        progress.track(frames, node.name, total) as tracked,
    ):
        assert process.stdin
        _feed(process.stdin, tracked)
    said = log.read_text(errors="replace")
    if process.returncode != 0:
        raise Failure(programs.complaint(program, process.returncode, said))
    warnings = [line.removeprefix(f"{program}: ") for line in said.splitlines()]
    return Run(
        output,
        json.loads(stats.read_text()),
        [line for line in warnings if line.startswith("warning: ")],
    )

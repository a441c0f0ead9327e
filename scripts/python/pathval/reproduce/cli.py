# SPDX-License-Identifier: BSD-3-Clause
"""Runs scripts/reproduce from its command line to its folder of results."""

import importlib.util
import shlex
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from ..replay.errors import Failure, Misuse
from . import arguments, measuring, page, tables
from .arguments import log
from .bench import Bench
from .folder import Folder
from .run import Run, plan

COMMAND = "scripts/reproduce"
PAGE = "report.md"


def _write(run: Run, folder: Path) -> None:
    from . import plots  # matplotlib is optional, and slow to import

    for experiment in run.plan.experiments:
        tables.write_experiment(run, experiment, folder / f"{experiment.name}.csv")
        plots.draw(run, experiment, folder)
    tables.write_published(run, folder / "published.csv")
    tables.write_record(run, folder / "run.json")
    (folder / PAGE).write_text(page.text(run), encoding="utf-8", errors="replace")


def _reproduce(argv: Sequence[str]) -> None:
    options = arguments.parse(argv)
    planned = plan(options)
    if importlib.util.find_spec("matplotlib") is None:
        raise Failure("the plots need matplotlib; install python3-matplotlib, or pathval[plots]")
    bench = Bench(options.seconds)
    version = bench.version()
    with closing(Folder(options.output)) as folder:
        started, start_s = datetime.now(UTC), time.monotonic()
        outcomes = measuring.measure(bench, planned.points(), options.repeats)
        command = shlex.join([COMMAND, *argv])
        run = Run(options, command, version, started, time.monotonic() - start_s, planned, outcomes)
        _write(run, folder.draft)
        written = folder.commit(started)
        if not (failures := run.failures()):
            folder.make_latest(written)
    print(written / PAGE)
    for point, error in failures.items():
        log(f"{point}: {error}")
    if failures:
        raise Failure(
            f"{len(failures)} of {len(outcomes)} points failed; the rest are in {written}"
        )


def main(argv: Sequence[str] | None = None) -> int:
    # Treat SIGTERM like SIGINT, so that the benchmark is stopped and the draft folder deleted.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _reproduce(sys.argv[1:] if argv is None else argv)
        return 0
    except Misuse as error:
        log(f"{error} (see '{COMMAND} --help')")
        return 2
    except Failure as error:
        log(str(error))
    except OSError as error:
        log(f"{error.filename or 'cannot write the results'}: {error.strerror}")
    except KeyboardInterrupt:
        log("stopped; earlier results are as they were")
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 1

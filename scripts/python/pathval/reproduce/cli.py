# SPDX-License-Identifier: BSD-3-Clause
"""Runs scripts/reproduce from its command line to its folder of results."""

import importlib.util
import shlex
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from ..replay.errors import Failure, Misuse
from . import arguments, measuring, page, planning, protocols, record, tables
from .arguments import Options, log
from .folder import Folder
from .point import Outcome
from .run import Run
from .runner import Runner
from .scope import usable_cores

COMMAND = "scripts/reproduce"
PAGE = "report.md"
STOPS = {signal.SIGINT, signal.SIGTERM}


def _how_to_redraw(folder: Folder) -> str:
    return shlex.join([COMMAND, "--redraw", str(folder.path)])


@contextmanager
def _uninterrupted() -> Iterator[None]:
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _measure(run: Run, runner: Runner, folder: Folder) -> None:
    """Measures, and leaves all results in the record however that ends."""
    start_s = time.monotonic()

    def save() -> None:
        run.seconds_taken = round(time.monotonic() - start_s, 1)
        folder.write(record.FILE, record.text(run))

    try:
        measuring.measure(runner, run.outcomes, run.repeats, save)
        run.finished = True
    finally:
        with _uninterrupted():  # by a second Ctrl-C
            if any(outcome.answers or outcome.error for outcome in run.outcomes.values()):
                save()


def _draw(run: Run, options: Options, folder: Folder) -> int:
    """Draws every plot that can be drawn, and returns how many could not."""
    failed = 0
    for experiment in run.plan.experiments:
        try:
            from . import plots  # matplotlib is optional, and slow to import

            files = plots.draw(run, experiment, options.titles, options.published)
        except Exception as error:  # whatever matplotlib raises, the other plots may work
            why = " ".join(str(error).split())
            log(f"cannot plot {experiment.name}: {type(error).__name__}: {why}")
            failed += 1
            continue
        for kind, contents in files.items():
            folder.write(f"{experiment.name}.{kind}", contents)
    return failed


def _report(run: Run, options: Options, folder: Folder) -> None:
    """Writes the tables, the page and last the plots. Fails if any point or plot has failed."""
    for experiment in run.plan.experiments:
        folder.write(f"{experiment.name}.csv", tables.of_experiment(run, experiment))
    folder.write("published.csv", tables.of_published(run))
    folder.write(PAGE, page.text(run))
    undrawn = _draw(run, options, folder)
    print(folder.path / PAGE)
    failures = run.failures()
    for point, error in failures.items():
        log(f"{point}: {error}")
    if failures:
        raise Failure(
            f"{len(failures)} of {len(run.plan.points())} points failed; "
            f"the rest are in {folder.path}"
        )
    if undrawn:
        raise Failure(f"the measurements are saved; try again with: {_how_to_redraw(folder)}")
    if run.finished:
        folder.make_latest()
    else:
        log("that run was stopped early, so some of its points lack repeats")


@contextmanager
def _new_folder(options: Options) -> Iterator[Folder]:
    if importlib.util.find_spec("matplotlib") is None:
        raise Failure("the plots need matplotlib; install python3-matplotlib, or pathval[plots]")
    with closing(Folder(options.output)) as folder:
        try:
            yield folder
        except KeyboardInterrupt:
            if not (folder.path / record.FILE).exists():
                raise
            raise Failure(
                f"stopped; the measurements are saved; draw them with: {_how_to_redraw(folder)}"
            ) from None


def _reproduce(options: Options, command: str) -> None:
    offered = protocols.offered()
    plan, inputs = planning.plan(options, offered)
    runner = Runner(plan.points(), options.seconds)
    version = runner.version()
    with _new_folder(options) as folder:
        own = [experiment for experiment in plan.experiments if experiment.name in inputs]
        for experiment in own:
            planning.try_out(experiment, inputs[experiment.name], runner)
        outcomes = {point: Outcome() for point in plan.points()}
        run = Run(
            command,
            version,
            datetime.now(UTC),
            usable_cores(),
            options.seconds,
            options.repeats,
            options.quick,
            offered,
            plan,
            outcomes,
        )
        _measure(run, runner, folder)
        # The programs say what they have assumed about the user's files, or left out of them.
        said = (line for e in own for p in e.points() for line in runner.warnings.get(p, ()))
        for line in dict.fromkeys(said):
            log(line)
        _report(run, options, folder)


def _redraw(options: Options, run: Run, contents: bytes) -> None:
    run = replace(run, plan=planning.narrow(run, options))
    with _new_folder(options) as folder:
        folder.write(record.FILE, contents)
        _report(run, options, folder)


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    # Treat SIGTERM like SIGINT, so that the program under way is stopped and the results saved.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options = arguments.parse(argv)
        if options.redraw:
            _redraw(options, *record.load(options.redraw))
        else:
            _reproduce(options, shlex.join([COMMAND, *argv]))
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

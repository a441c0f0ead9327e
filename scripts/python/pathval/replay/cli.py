# SPDX-License-Identifier: BSD-3-Clause
"""Runs pv-replay from its command line to its report, and turns errors into an exit status."""

import os
import signal
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from . import arguments, faults
from . import lab as labs
from .capture import Capture
from .capture_mode import CaptureReplay
from .errors import PROGRAM, Failure, Misuse, log
from .interface import Interface
from .live import LiveReplay
from .output import Output, is_standard_output
from .pacing import Pace
from .report import Report
from .traffic import Traffic


def _lab(options: Namespace, scratch: Path) -> labs.Lab:
    if options.lab:
        return labs.load(Path(options.lab))
    flags = [f"--protocol={options.protocol}", f"--hops={options.hops}"]
    flags += [f"--mtu={options.mtu}"] if options.mtu else []
    flags += [f"--set={assignment}" for assignment in options.set or ()]
    return labs.make(scratch / "lab", flags)


def _fault(options: Namespace, path: Sequence[str]) -> faults.Fault | None:
    if not options.fault:
        return None
    (kind,) = options.fault
    return faults.Fault(
        kind,
        faults.find_hop(kind, options.at, path),
        share=1.0 if options.share is None else options.share,
        seed=1 if options.seed is None else options.seed,
        delay_ns=faults.DELAYS_NS.get(kind, 0) if options.delay is None else options.delay,
    )


def _replay(options: Namespace, stack: ExitStack) -> Report:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{PROGRAM}-")))
    lab = _lab(options, scratch)
    path = [node.name for node in lab.nodes]
    report = Report(lab.protocol, path, _fault(options, path))
    traffic = Traffic(Capture(options.capture), report, lab.udp_ports if options.restamp else None)
    output = stack.enter_context(closing(Output(options.write, options.capture, lab.files)))
    if options.interface:
        near, far = stack.enter_context(closing(Interface("--interface", options.interface))), None
        if options.watch:
            far = stack.enter_context(closing(Interface("--watch", options.watch, listen=True)))
        pace = options.pace or Pace("capture", speed=1.0)
        report.pace = pace.name
        LiveReplay(lab, report, traffic, output, near, far).run(pace)
    else:
        CaptureReplay(lab, report, scratch, options.pace).run(traffic, output)
    output.commit()
    traffic.warn_of_unread()
    return report


def _print(report: Report, options: Namespace) -> None:
    stream = sys.stderr if is_standard_output(options.write) else sys.stdout
    try:
        print(report.as_json() if options.json else report.as_table(), file=stream, flush=True)
    except OSError as error:
        # Otherwise Python tries again at its exit, and complains.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise Failure(f"cannot print the report: {error.strerror}") from None


def main(argv: Sequence[str] | None = None) -> int:
    # Treat SIGTERM like SIGINT, so that the scratch folder with its keys and traffic is deleted.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        options = arguments.parse(argv)
        with ExitStack() as stack:
            report = _replay(options, stack)
        _print(report, options)
        return 0
    except Misuse as error:
        log(f"{error} (see '{PROGRAM} --help')")
        return 2
    except Failure as error:
        log(str(error))
    except OSError as error:
        log(f"{error.filename or tempfile.gettempdir()}: {error.strerror}")
    except KeyboardInterrupt:
        log("stopped before the end of the capture")
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 1

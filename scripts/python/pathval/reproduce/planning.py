# SPDX-License-Identifier: BSD-3-Clause
"""Decides from the command line which experiments and points a run has."""

from collections.abc import Collection, Iterable, Sequence

from ..replay import programs
from ..replay.errors import Failure, Misuse
from . import catalogue, metrics, sweeps
from .arguments import Options, log
from .experiment import Experiment
from .point import BASELINE, AnyPoint, Point, Simulation
from .protocols import Protocol
from .run import Plan, Run
from .runner import Runner
from .scope import Scope


def _chosen(kind: str, given: Sequence[str], known: Collection[str]) -> Collection[str]:
    """Returns the given names, or all known ones if none is given. Refuses an unknown name."""
    for name in given:
        if name not in known:
            raise Misuse(f"there is no {kind} '{name}'; choose from {', '.join(known)}")
    return given or known


def _nonempty(plan: Plan, experiments: Iterable[str], protocols: Iterable[str]) -> Plan:
    if not plan.experiments:
        raise Misuse(
            f"{', '.join(experiments)} does not measure {', '.join(protocols)}; "
            "leave out --protocol"
        )
    return plan


def _runnable(experiments: Iterable[Experiment]) -> list[str]:
    """Returns the names of all experiments, less the simulated ones if there is no simulator."""
    try:
        programs.find(Simulation.program)
    except Failure:
        log(f"leaving out the simulated experiments, as there is no {Simulation.program}")
        return [experiment.name for experiment in experiments if not experiment.simulated]
    return [experiment.name for experiment in experiments]


def plan(options: Options, offered: Sequence[Protocol]) -> tuple[Plan, dict[str, str]]:
    """Returns the plan, and for each experiment that takes input from the user, where from."""
    all_names = [protocol.name for protocol in offered]
    protocols = _chosen("protocol", options.protocols, all_names)
    scope = Scope(
        options.quick,
        [protocol for protocol in offered if protocol.name in protocols],
        bool(options.protocols),
        capture=options.capture,
        topology=options.topology,
    )
    known = {experiment.name: experiment for experiment in catalogue.within(scope)}
    inputs = {}
    for file in options.sweeps:
        for sweep in sweeps.load(file, all_names, known):
            known[sweep.name], inputs[sweep.name] = sweep, f"{file}: sweep.{sweep.name}"
    names = options.experiments or [*inputs] or _runnable(known.values())
    _chosen("experiment", names, known)
    asked = {point for name in inputs for point in known[name].points()}
    for flag, given, name in [
        ("--capture", options.capture, "icing-trace"),
        ("--topology", options.topology, "cheating"),
    ]:
        if given and name not in names:
            raise Misuse(f"{flag}: only {name} uses it; name that experiment, or leave it out")
        if given:
            inputs[name] = name

    def wanted(point: AnyPoint) -> bool:
        # A paper's figure may be for more cores than there are. A user who asks for them is told.
        fits = not isinstance(point, Point) or point.cores <= scope.cores or point in asked
        return fits and point.protocol in (*protocols, BASELINE)

    chosen = (experiment for name, experiment in known.items() if name in names)
    return _nonempty(Plan.of(chosen, wanted, options.quick), names, protocols), inputs


def try_out(experiment: Experiment, where: str, runner: Runner) -> None:
    """Runs an experiment's first point, to find a wrong file, flag or metric at once."""
    point = next(point for point in experiment.points() if point.protocol != BASELINE)
    try:
        answer = runner.measure(point, 0)
    except Failure as error:
        raise type(error)(f"{where}: {point.program} {point}: {error}") from None
    known = [metric.column for metric in metrics.of(point)]
    for metric in experiment.columns:
        if metric.column not in known and not metrics.has_field(answer, metric.column):
            choices = ", ".join(dict.fromkeys([*known, *metrics.fields_in(answer)]))
            raise Misuse(f"{where}: metrics: there is no '{metric.column}'; choose from {choices}")


def narrow(run: Run, options: Options) -> Plan:
    """Returns the part of a recorded run that is to be drawn again."""
    known = {experiment.name: experiment for experiment in run.plan.experiments}
    names = _chosen("experiment", options.experiments, known)
    measured = dict.fromkeys(p.protocol for p in run.outcomes if p.protocol != BASELINE)
    protocols = _chosen("protocol", options.protocols, measured)

    def wanted(point: AnyPoint) -> bool:
        return point in run.outcomes and point.protocol in (*protocols, BASELINE)

    chosen = (experiment for name, experiment in known.items() if name in names)
    return _nonempty(Plan.of(chosen, wanted, run.quick), names, protocols)

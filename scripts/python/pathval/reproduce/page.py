# SPDX-License-Identifier: BSD-3-Clause
"""Writes the text of report.md, which sets our figures beside the published ones."""

from collections.abc import Iterable, Iterator, Sequence

from . import estimate
from .experiment import Experiment, Panel
from .metrics import Metric
from .point import AnyPoint
from .published import Figure
from .run import Run

CAUTION = """\
**No time or rate here is like for like with a paper's.** The papers ran other code on other CPUs,
and most of their rates are through a NIC. Ours are the CPU time of one node over packets in memory,
in bursts, with no NIC. A gap between the two says as much about the machines as about the code.
Sizes and counts of packets do not depend on the machine. The notes under each comparison say what
else differs, and [the last section](#the-papers) what each paper ran on."""
INTERVALS = f"""\
A figure is the median of a point's repeats. After it comes a confidence interval of at least
{estimate.CONFIDENCE_PERCENT}% for that median, from the ranks of the repeats, unless its ends are
equal. Where two intervals overlap, do not read a difference into the medians."""
TOO_FEW = f"""\
**There are too few repeats for confidence intervals, so any difference here may be noise.** Run
again with `--repeats {estimate.FEWEST_SAMPLES}` or more."""


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def _ours(run: Run, metric: Metric, point: AnyPoint | None) -> str:
    if point is None:
        return ""
    outcome, found = run.outcomes[point], run.estimate(metric, point)
    if found is None:
        return "**failed**" if outcome.error else "" if outcome.answers else "not run"
    ends = dict.fromkeys(map(metric.show, found.interval or ()))
    return metric.show(found.median) + (f" ({' to '.join(ends)})" if len(ends) > 1 else "")


def _opening(run: Run) -> Iterator[str]:
    took = "" if run.seconds_taken is None else f", and took {run.seconds_taken:.0f} s"
    machine = [
        ["CPU", f"{run.reported('cpu')}; usable cores: {run.usable_cores}"],
        ["Back ends", f"AES `{run.reported('backend')}`, SHA `{run.reported('sha_backend')}`"],
        ["Each run of the benchmark", f"{run.seconds:g} s"],
    ]
    yield "# The papers' experiments on this machine"
    yield _table(
        ["This run", ""],
        [
            ["Command", f"`{run.command}`"],
            ["Program", run.version],
            *([] if all(e.simulated for e in run.plan.experiments) else machine),
            ["Started", f"{run.started:%Y-%m-%d %H:%M} UTC{took}"],
            ["Figures", run.method(run.plan.points()) or "exact"],
        ],
    )
    if not run.finished:
        yield "**This run was stopped early. Some of its points lack repeats.**"
    if run.repeats < estimate.FEWEST_SAMPLES:
        yield TOO_FEW
    else:
        yield INTERVALS
    if run.quick:
        yield "**This is a quick run. Its times are too rough to quote.**"
    if run.plan.figures:
        yield CAUTION
    if failures := run.failures():
        yield "## Points that failed"
        yield _table(
            ["Program", "Flags", "Why"],
            ([f"`{point.program}`", f"`{point}`", error] for point, error in failures.items()),
        )


def _panel(run: Run, experiment: Experiment, panel: Panel) -> str:
    """Returns a table with a row for each series, or for each name if the x axis has names."""
    xs = [experiment.show_x(x) for x in panel.xs()]
    labels = [series.label for series in panel.series]
    cells = [
        [_ours(run, experiment.metric_at(panel, x), s.points.get(x)) for x in panel.xs()]
        for s in panel.series
    ]
    if experiment.x_names and not experiment.grid:
        names = [f"`{x}`" for x in xs]
        return _table([panel.title, *labels], zip(names, *cells, strict=True))
    return _table(
        [f"{panel.title}, by {experiment.x_label}", *xs],
        ([label, *row] for label, row in zip(labels, cells, strict=True)),
    )


def _comparison(run: Run, figures: Sequence[Figure]) -> Iterator[str]:
    notes = list(dict.fromkeys(figure.unlike for figure in figures if figure.unlike))

    def row(figure: Figure) -> list[str]:
        return [
            figure.what,
            figure.metric.label,
            _ours(run, figure.metric, figure.point),
            figure.text,
            f"{figure.paper.name} paper, {figure.where}",
            str(notes.index(figure.unlike) + 1) if figure.unlike else "",
        ]

    yield _table(
        ["Beside the papers", "Figure", "Ours", "Published", "In", "Note"], map(row, figures)
    )
    if notes:
        yield "\n".join(f"{number}. {note}" for number, note in enumerate(notes, 1))


def _section(run: Run, experiment: Experiment) -> Iterator[str]:
    yield f"## {experiment.title}"
    yield f"{experiment.about} Data: [{experiment.name}.csv]({experiment.name}.csv)."
    yield f"![{experiment.title}]({experiment.name}.svg)"
    for panel in experiment.panels:
        yield _panel(run, experiment, panel)
    if figures := run.plan.figures_of(experiment):
        yield from _comparison(run, figures)


def _papers(run: Run) -> Iterator[str]:
    yield "## The papers"
    yield "Only figures that a paper states in its text or tables are used. None is from a graph."
    for paper in dict.fromkeys(figure.paper for figure in run.plan.figures):
        yield (
            f'- **{paper.name}**: {paper.authors}, "{paper.title}". '
            f"It ran on {paper.hardware}. {paper.includes}"
        )


def text(run: Run) -> str:
    sections = [block for e in run.plan.experiments for block in _section(run, e)]
    return (
        "\n\n".join([*_opening(run), *sections, *(_papers(run) if run.plan.figures else ())]) + "\n"
    )

# SPDX-License-Identifier: BSD-3-Clause
"""Writes the text of report.md, which sets our figures beside the published ones."""

from collections.abc import Iterable, Iterator, Sequence

from . import catalogue
from .experiment import Experiment, Panel
from .metrics import Metric
from .point import Point
from .published import Figure
from .run import Run

CAUTION = """\
**No time or rate here is like for like with a paper's.** The papers ran other code on other CPUs,
and most of their rates are through a NIC. Ours are the CPU time of one node over packets in memory,
in bursts, with no NIC. A gap between the two says as much about the machines as about the code.
Sizes and counts of packets do not depend on the machine. The notes under each comparison say what
else differs, and [the last section](#the-papers) what each paper ran on."""


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def _ours(run: Run, metric: Metric, point: Point | None) -> str:
    if point is None:
        return ""
    value = metric.of(run.outcomes[point])
    if value is None:
        return "**failed**" if run.outcomes[point].error else ""
    return metric.show(value)


def _opening(run: Run) -> Iterator[str]:
    options = run.options
    yield "# The papers' experiments on this machine"
    yield _table(
        ["This run", ""],
        [
            ["Command", f"`{run.command}`"],
            ["Program", run.version],
            ["CPU", f"{run.reported('cpu')}; usable cores: {catalogue.usable_cores()}"],
            ["Back ends", f"AES `{run.reported('backend')}`, SHA `{run.reported('sha_backend')}`"],
            ["Started", f"{run.started:%Y-%m-%d %H:%M} UTC, and took {run.seconds_taken:.0f} s"],
            ["Each time", f"the lowest of {options.repeats} × {options.seconds:g} s"],
        ],
    )
    if options.quick:
        yield "**This is a quick run. Its times are too rough to quote.**"
    yield CAUTION
    if failures := run.failures():
        yield "## Points that failed"
        yield _table(
            ["`pv-trafficgen bench`", "Why"],
            ([f"`{point}`", error] for point, error in failures.items()),
        )


def _panel(run: Run, experiment: Experiment, panel: Panel) -> str:
    """Returns a table with a row for each series, or for each name if the x axis has names."""
    xs = [experiment.show_x(x) for x in panel.xs()]
    labels = [series.label for series in panel.series]
    cells = [[_ours(run, panel.metric, s.points.get(x)) for x in panel.xs()] for s in panel.series]
    if experiment.x_names:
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
    return "\n\n".join([*_opening(run), *sections, *_papers(run)]) + "\n"

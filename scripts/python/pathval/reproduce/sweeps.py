# SPDX-License-Identifier: BSD-3-Clause
"""Reads a user's file of sweeps into experiments."""

import math
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import tomllib

from ..replay.errors import Misuse
from . import metrics
from .experiment import NAME, Experiment, Panel, Series
from .point import BASELINE, AnyPoint, Point, Simulation, plain

FORMAT_VERSION = 1
PLACE = "{x}"
PROGRAMS: Mapping[str, type[AnyPoint]] = {"bench": Point, "sim": Simulation}
KEYS = ("program", "flags", "values", "metrics", "protocols", "series", "title", "x_label", "log_x")
RESERVED = {
    "--protocol": "list the protocols under 'protocols'",
    "--seed": "the repeats take the seeds from 1 up",
    "--out": "all runs would write to one folder",
    "--json": "every run gets it anyway",
    "--csv": "the results are read as JSON",
}
KINDS = {str: "text in quotes", list: "a list in brackets", dict: "a table", bool: "true or false"}

Table = Mapping[str, Any]
Kind = TypeVar("Kind")


def _refuse_unknown(table: Table, known: Sequence[str]) -> None:
    for key in table:
        if key not in known:
            raise Misuse(f"there is no setting '{key}'; there are: {', '.join(known)}")


def _get(table: Table, key: str, kind: type[Kind], default: Kind | None = None) -> Kind:
    value = table.get(key, default)
    if value is None:
        raise Misuse(f"'{key}' is missing; give it {KINDS[kind]}")
    if not isinstance(value, kind):
        raise Misuse(f"{key}: it must be {KINDS[kind]}")
    return value


def _distinct(key: str, texts: list[Any]) -> list[str]:
    if not texts or not all(isinstance(text, str) for text in texts):
        raise Misuse(f"{key}: it must list one or more names in quotes")
    if len(set(texts)) < len(texts):
        raise Misuse(f"{key}: it lists '{max(texts, key=texts.count)}' twice; leave one out")
    return texts


def _axis(values: list[Any]) -> tuple[dict[float, str], Sequence[str]]:
    """Returns the text of each value by its place on the x axis, and the axis's names if any."""
    if values and all(type(v) in (int, float) and math.isfinite(v) for v in values):
        ordered = sorted(values)
        return dict(zip(ordered, _distinct("values", [*map(plain, ordered)]), strict=True)), ()
    if not values or not all(isinstance(value, str) for value in values):
        raise Misuse("values: it must list either numbers, or texts in quotes")
    return dict(enumerate(_distinct("values", values))), values


def _words(key: str, flags: str) -> list[str]:
    """Splits flags as a shell does, and each --flag=value in two."""
    try:
        split = shlex.split(flags)
    except ValueError as error:
        raise Misuse(f"{key}: {str(error).lower()}") from None
    words = [w for word in split for w in (word.split("=", 1) if word[:2] == "--" else [word])]
    for word in words:
        if word in RESERVED:
            raise Misuse(f"{key}: leave out {word}; {RESERVED[word]}")
    return words


def _protocols(table: Table, offered: Sequence[str], kind: type[AnyPoint]) -> list[str]:
    known = [*offered, *[BASELINE] * (kind is Point)]
    names = _distinct("protocols", _get(table, "protocols", list, list(offered)))
    for name in names:
        if name not in known:
            raise Misuse(f"protocols: there is no '{name}'; choose from {', '.join(known)}")
    if names == [BASELINE]:
        raise Misuse(f"protocols: name one to compare {BASELINE} with")
    return names


def _series(table: Table, axis: Mapping[float, str], offered: Sequence[str]) -> list[Series]:
    """Returns a series for each protocol in each of the variants under 'series'."""
    program = _get(table, "program", str, "bench")
    if program not in PROGRAMS:
        raise Misuse(f"program: '{program}' is neither {' nor '.join(PROGRAMS)}")
    kind, common = PROGRAMS[program], _words("flags", _get(table, "flags", str))
    named = _get(table, "series", dict, {})
    variants = {name: _words(f"series.{name}", _get(named, name, str)) for name in named} or {
        "": []
    }
    if not all(PLACE in " ".join([*common, *own]) for own in variants.values()):
        raise Misuse(f"flags: nothing varies; write {PLACE} where each of the values goes")

    def point(protocol: str, words: Sequence[str], text: str) -> AnyPoint:
        flags = [word.replace(PLACE, text) for word in words]
        try:
            return kind.from_flags(["--protocol", protocol, *flags])
        except ValueError as error:
            raise Misuse(f"flags: {error}") from None

    return [
        Series(
            f"{protocol}, {variant}" if variant else protocol,
            {x: point(protocol, [*common, *own], text) for x, text in axis.items()},
        )
        for protocol in _protocols(table, offered, kind)
        for variant, own in variants.items()
    ]


def _experiment(name: str, table: Table, offered: Sequence[str]) -> Experiment:
    _refuse_unknown(table, KEYS)
    axis, x_names = _axis(_get(table, "values", list))
    log_x = _get(table, "log_x", bool, False)
    if log_x and (x_names or min(axis) <= 0):
        raise Misuse("log_x: it needs values that are numbers above 0")
    series = _series(table, axis, offered)
    first = next(iter(series[0].points.values()))
    columns = _distinct("metrics", _get(table, "metrics", list, [metrics.of(first)[0].column]))
    plotted = [metrics.named(column, first) for column in columns]
    return Experiment(
        name,
        _get(table, "title", str, name),
        f"`{first.program}` ran with `{table['flags']}`.",
        _get(table, "x_label", str, "x"),
        [Panel(metric.label[:1].upper() + metric.label[1:], metric, series) for metric in plotted],
        plotted,
        log_x,
        x_names,
    )


def _tables(file: Path) -> Table:
    try:
        contents = tomllib.loads(file.read_text("utf-8-sig"))
    except OSError as error:
        raise Misuse(f"--sweeps: {error.strerror}") from None
    except ValueError as error:
        raise Misuse(f"it is not TOML in UTF-8: {error}") from None
    version = contents.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise Misuse(f"it has version {version}; upgrade pathval to read it")
    if version != FORMAT_VERSION:
        raise Misuse(f"it must begin with 'version = {FORMAT_VERSION}'")
    _refuse_unknown(contents, ["version", "sweep"])
    if not isinstance(tables := contents.get("sweep"), dict) or not tables:
        raise Misuse("it has no sweep; begin each with a line such as [sweep.my-name]")
    return tables


def load(file: Path, offered: Sequence[str], taken: Collection[str]) -> list[Experiment]:
    """Reads the sweeps, over the offered protocols and under names that are not taken."""
    experiments, where = [], ""
    try:
        for name, table in _tables(file).items():
            where = f"sweep.{name}: "
            if not isinstance(table, dict):
                raise Misuse("begin each sweep with a line such as [sweep.my-name]")
            if name in taken or not NAME.fullmatch(name):
                raise Misuse(
                    "choose a name that no other experiment has, "
                    "of up to 64 small letters, digits, '-' and '_'"
                )
            experiments.append(_experiment(name, table, offered))
    except Misuse as error:
        raise Misuse(f"{file}: {where}{error}") from None
    return experiments

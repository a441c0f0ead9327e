# SPDX-License-Identifier: BSD-3-Clause
"""Defines the experiments that measure any protocol with the benchmark."""

from collections.abc import Callable, Iterable, Sequence

from .. import metrics
from ..experiment import Experiment, Panel, Series
from ..point import BASELINE, Point, bare, untimed
from ..scope import Scope

ROLES = ("source", "router", "destination")
WITHOUT_REPLAY = "Replay suppression is off."


def sweep(
    protocols: Iterable[str], values: Sequence[int], point: Callable[[str, int], Point]
) -> list[Series]:
    return [Series(p, {value: point(p, value) for value in values}) for p in protocols]


def _panels(
    scope: Scope,
    roles: Sequence[str],
    values: Sequence[int],
    point: Callable[[str, str, int], Point],
    slow_values: Sequence[int] = (),
    metric: metrics.Metric = metrics.TIME,
) -> list[Panel]:
    """Returns a panel for each role with the baseline, and another with the slow protocols.

    Those take a thousand times as long. Without slow_values, the papers' slow ones are left out.
    """
    compared = scope.compared(slow=bool(slow_values))
    fast, slow = ([p.name for p in compared if p.slow == which] for which in (False, True))
    return [
        Panel(
            role.capitalize() + suffix,
            metric,
            [Series(p, {x: point(p, role, x) for x in xs}) for p in names],
        )
        for suffix, names, xs in [
            ("", [*fast, BASELINE], values),
            (", public-key protocols", slow, slow_values or values),
        ]
        for role in roles
    ]


def _headline(scope: Scope) -> Experiment:
    columns: dict[str, Callable[[str], Point]] = {
        "router, replay=off": bare,
        "router": Point,
        "router, --io ring": lambda protocol: Point(protocol, io="ring"),
        "source": lambda protocol: Point(protocol, "source"),
        "destination": lambda protocol: Point(protocol, "destination"),
    }
    names = [BASELINE, *scope.names()]
    series = [
        Series(label, {x: point(protocol) for x, protocol in enumerate(names)})
        for label, point in columns.items()
    ]
    return Experiment(
        "headline",
        "Every protocol at 8 hops and 1000 bytes",
        "One core, at the default settings unless the column names another. `--io ring` is the "
        "whole worker loop on DPDK ring ports. Work that a protocol can do in advance is included. "
        f"Where routers have no replay filter, as in `{BASELINE}`, the first two columns measure "
        "the same thing, and show how large the noise is.",
        "protocol",
        [Panel("Time for each packet", metrics.TIME, series)],
        (*metrics.SPEEDS, metrics.MEMORY),
        x_names=names,
    )


def _header(scope: Scope) -> Experiment:
    lengths = scope.values((2, 4, 8, 12, 16, 24, 32), (2, 8))
    series = sweep(scope.names(), lengths, lambda p, n: untimed(p, hops=n))
    return Experiment(
        "header",
        "Header size and goodput ratio by path length",
        "The header is all that pathval puts before a payload, with the route and without the "
        "link's Ethernet, IP and UDP. Where packets form groups, it is the mean over a full group. "
        "The goodput ratio is the payload's share of payload and header, at 1000 bytes. In the "
        "plot, protocols with equal headers lie on one line.",
        "hops",
        [Panel("Header", metrics.HEADER, series), Panel("Goodput ratio", metrics.GOODPUT, series)],
        (metrics.HEADER, metrics.GOODPUT),
    )


def _hops(scope: Scope) -> Experiment:
    return Experiment(
        "hops",
        "Time by path length",
        f"One core and 1000-byte payloads. The router is the path's middle one. {WITHOUT_REPLAY}",
        "hops",
        _panels(
            scope,
            ROLES,
            scope.values((2, 4, 8, 16, 32), (2, 8)),
            lambda p, role, n: bare(p, role=role, hops=n),
            scope.values((2, 8, 16), (2, 8)),
        ),
        metrics.SPEEDS,
        log_x=True,
    )


def _payload(scope: Scope) -> Experiment:
    sizes = scope.values((100, 500, 1000, 1400), (100, 1000))
    return Experiment(
        "payload",
        "Time by payload size",
        f"One core and 8 hops. {WITHOUT_REPLAY}",
        "payload (bytes)",
        _panels(scope, ROLES, sizes, lambda p, role, n: bare(p, role=role, payload=n)),
        metrics.SPEEDS,
    )


def _sources(scope: Scope) -> Experiment:
    counts = scope.values((1, 10, 100, 1000, 10_000), (1, 100))
    return Experiment(
        "sources",
        "Time by number of sources",
        "One core, 8 hops and 1000-byte payloads. Each source has one session, and their packets "
        "come in random order. The OPT and EPIC papers state that a router's cost does not depend "
        f"on their number, whereas ICING's routers cache a key for each. {WITHOUT_REPLAY}",
        "sources",
        _panels(
            scope,
            ROLES[1:],
            counts,
            lambda p, role, n: bare(p, role=role, more=("--sessions", str(n))),
        ),
        (*metrics.SPEEDS, metrics.MEMORY),
        log_x=True,
    )


def _position(scope: Scope) -> Experiment:
    places = scope.values((1, 4, 8, 12, 15), (1, 12))
    return Experiment(
        "position",
        "Time by a router's position",
        "One core, 16 hops and 1000-byte payloads, as in the Atomos paper's Table VI. The ICING "
        f"paper's Figure 11 asks the same of its hardware. {WITHOUT_REPLAY}",
        "hops from the source",
        _panels(
            scope,
            ["router"],
            places,
            lambda p, _, n: bare(p, hops=16, more=("--hop", str(n))),
            places,
        ),
        metrics.SPEEDS,
    )


def _setup(scope: Scope) -> Experiment:
    names, lengths = [p.name for p in scope.compared()], scope.values((2, 4, 8, 16), (2, 8))
    series = sweep(names, lengths, lambda p, n: Point(p, "setup", hops=n))
    return Experiment(
        "setup",
        "Set-up time by path length",
        "The CPU time of one in-band exchange that grants both directions of a path, with no "
        "time on links.",
        "hops",
        [
            Panel("Source", metrics.SETUP_SOURCE, series),
            Panel("Router", metrics.SETUP_ROUTER, series),
            Panel("Destination", metrics.SETUP_DESTINATION, series),
            Panel("All nodes together", metrics.SETUP, series),
        ],
        metrics.OF_SETUP,
        log_x=True,
    )


def _cores(scope: Scope) -> Experiment:
    counts = [n for n in scope.values((1, 2, 4, 8, 16), (1, 2)) if n <= scope.cores]
    return Experiment(
        "cores",
        "Packet rate by cores",
        "The sum over the workers of one node, at 8 hops and 1000-byte payloads, on as many cores "
        "as this machine has, up to 16. Each worker's rate is its packets over its CPU time, so "
        f"neither a NIC nor waiting for a core limits it. {WITHOUT_REPLAY}",
        "cores",
        _panels(
            scope,
            ROLES[:2],
            counts,
            lambda p, role, n: bare(p, role=role, cores=n),
            metric=metrics.RATE,
        ),
        metrics.SPEEDS,
    )


MAKERS = (_headline, _header, _hops, _payload, _sources, _position, _setup, _cores)

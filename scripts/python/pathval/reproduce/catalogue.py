# SPDX-License-Identifier: BSD-3-Clause
"""Defines the experiments. In quick mode, each sweep has only two of its values."""

import os
from collections.abc import Callable, Sequence

from . import metrics
from .experiment import Experiment, Panel, Series
from .point import Point, bare, untimed

PROTOCOLS = (
    *("epic-l0", "epic-l1", "epic-l2", "epic-l3", "epic-l4"),
    *("opt", "opt-ext", "opt-origin", "opt-trace", "opt-retro"),
    *("icing", "symphony", "symphony-pr", "atomos", "atomos-sas"),
)
SYMMETRIC = ("epic-l3", "opt", "icing", "symphony")  # the one that each paper measures
PUBLIC_KEY = ("atomos", "atomos-sas")
SYMPHONIES = ("symphony", "symphony-pr")
ROLES = ("source", "router", "destination")
SPEEDS = (metrics.TIME, metrics.PRECOMPUTED, metrics.RATE, metrics.THROUGHPUT)
WITHOUT_REPLAY = "Replay suppression is off."

# A setting at its default is left out, so that experiments share the point.
DEFAULTS = ("group_size=16", "group_bits=2048", "modulus_bits=2048")


def _setting(key: str, value: int) -> list[str]:
    return [setting for setting in [f"{key}={value}"] if setting not in DEFAULTS]


def _headline(quick: bool) -> Experiment:
    columns: dict[str, Callable[[str], Point]] = {
        "router, replay=off": bare,
        "router": Point,
        "router, --io ring": lambda protocol: Point(protocol, io="ring"),
        "source": lambda protocol: Point(protocol, "source"),
        "destination": lambda protocol: Point(protocol, "destination"),
    }
    series = [
        Series(label, {x: point(protocol) for x, protocol in enumerate(PROTOCOLS)})
        for label, point in columns.items()
    ]
    return Experiment(
        "headline",
        "Every protocol at 8 hops and 1000 bytes",
        "One core, at the default settings unless the column names another. `--io ring` is the "
        "whole worker loop on DPDK ring ports. Atomos includes making its one-time pairs. "
        "Routers of `epic-l0`, `opt-trace` and `opt-retro` have no replay filter, so their first "
        "two columns differ only by noise.",
        "protocol",
        [Panel("Time for each packet", metrics.TIME, series)],
        (*SPEEDS, metrics.MEMORY),
        x_names=PROTOCOLS,
    )


def _header(quick: bool) -> Experiment:
    def lengths(protocol: str) -> Sequence[int]:
        if quick:
            return (2, 8)
        # Each node of atomos-sas has an RSA key to make.
        return (2, 8, 16, 32) if protocol == "atomos-sas" else (2, 4, 8, 12, 16, 24, 32)

    series = [Series(p, {n: untimed(p, hops=n) for n in lengths(p)}) for p in PROTOCOLS]
    return Experiment(
        "header",
        "Header size and goodput ratio by path length",
        "The header is all that pathval puts before a payload, with the route and without the "
        "link's Ethernet, IP and UDP. Symphony's is the mean over a group of 16. The goodput "
        "ratio is the payload's share of payload and header, at 1000 bytes. In the plot, "
        "`epic-l2` to `epic-l4` lie on one line.",
        "hops",
        [Panel("Header", metrics.HEADER, series), Panel("Goodput ratio", metrics.GOODPUT, series)],
        (metrics.HEADER, metrics.GOODPUT),
    )


def _by_role(series: Callable[[str], Sequence[Series]], suffix: str = "") -> list[Panel]:
    return [Panel(role.capitalize() + suffix, metrics.TIME, series(role)) for role in ROLES]


def _hops(quick: bool) -> Experiment:
    def panels(protocols: Sequence[str], lengths: Sequence[int], suffix: str) -> list[Panel]:
        hops = (2, 8) if quick else lengths
        return _by_role(
            lambda role: [
                Series(p, {n: bare(p, role=role, hops=n) for n in hops}) for p in protocols
            ],
            suffix,
        )

    return Experiment(
        "hops",
        "Time by path length",
        f"One core and 1000-byte payloads. The router is the path's middle one. {WITHOUT_REPLAY}",
        "hops",
        [*panels(SYMMETRIC, (2, 4, 8, 16, 32), ""), *panels(PUBLIC_KEY, (2, 8, 16), " of Atomos")],
        SPEEDS,
        log_x=True,
    )


def _payload(quick: bool) -> Experiment:
    sizes = (100, 1000) if quick else (100, 500, 1000, 1400)

    def series(role: str) -> list[Series]:
        return [Series(p, {n: bare(p, role=role, payload=n) for n in sizes}) for p in SYMMETRIC]

    return Experiment(
        "payload",
        "Time by payload size",
        f"One core and 8 hops. {WITHOUT_REPLAY}",
        "payload (bytes)",
        _by_role(series),
        SPEEDS,
    )


def _symphony_groups(quick: bool) -> Experiment:
    sizes = (2, 16) if quick else (1, 2, 4, 8, 16)

    def series(role: str) -> list[Series]:
        return [
            Series(p, {m: bare(p, *_setting("group_size", m), role=role) for m in sizes})
            for p in SYMPHONIES
        ]

    return Experiment(
        "symphony-groups",
        "Symphony by group size",
        f"One core, 8 hops and 1000-byte payloads. Groups arrive whole. {WITHOUT_REPLAY}",
        "packets in a group",
        [*_by_role(series), Panel("Header", metrics.HEADER, series("source"))],
        (*SPEEDS, metrics.HEADER, metrics.GOODPUT),
        log_x=True,
    )


def _symphony_loss(quick: bool) -> Experiment:
    losses = (1, 10) if quick else (0, 1, 5, 10, 20, 30, 45)
    series = [
        Series(
            f"{p}, groups of {m}",
            {loss: bare(p, f"group_size={m}", loss_percent=loss) for loss in losses},
        )
        for p in SYMPHONIES
        for m in (2, 8)
    ]
    return Experiment(
        "symphony-loss",
        "Symphony by packet loss",
        "Packets are lost at random on the link to the middle router of 8 hops. Those that do not "
        "get through are the lost ones and those that the router drops with them. Nothing is sent "
        f"again. The time is for each packet that arrives. {WITHOUT_REPLAY}",
        "loss on the link (%)",
        [
            Panel("Lost or dropped", metrics.UNDELIVERED, series),
            Panel("Router", metrics.TIME, series),
        ],
        (metrics.UNDELIVERED, metrics.TIME),
    )


def _atomos_groups(quick: bool) -> Experiment:
    primes = (500, 1024) if quick else (500, 600, 768, 1024, 2048, 3072)
    moduli = (2048,) if quick else (2048, 3072)

    def sweep(protocol: str, key: str, sizes: Sequence[int], role: str) -> Series:
        return Series(protocol, {n: bare(protocol, *_setting(key, n), role=role) for n in sizes})

    def series(role: str) -> list[Series]:
        return [
            sweep("atomos", "group_bits", primes, role),
            sweep("atomos-sas", "modulus_bits", moduli, role),
        ]

    pooled = [
        Panel(f"{role.capitalize()}, from a full pool", metrics.PRECOMPUTED, series(role)[:1])
        for role in ("source", "router")
    ]
    return Experiment(
        "atomos-groups",
        "Atomos by group size",
        "One core, 8 hops and 1000-byte payloads. The first three tables include making each "
        "one-time pair. The paper makes them in advance, as in the two with a full pool. "
        f"{WITHOUT_REPLAY}",
        "bits of the prime or modulus",
        [*_by_role(series), *pooled, Panel("Header", metrics.HEADER, series("source"))],
        (*SPEEDS, metrics.HEADER, metrics.GOODPUT),
        log_x=True,
    )


def _setup(quick: bool) -> Experiment:
    lengths = (2, 8) if quick else (2, 4, 8, 16)
    series = [
        Series(p, {n: Point(p, "setup", hops=n) for n in lengths}) for p in (*SYMMETRIC, "atomos")
    ]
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


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


def _cores(quick: bool) -> Experiment:
    counts = [n for n in ((1, 2) if quick else (1, 2, 4, 8, 16)) if n <= usable_cores()]

    def series(role: str) -> list[Series]:
        return [Series(p, {n: bare(p, role=role, cores=n) for n in counts}) for p in SYMMETRIC]

    return Experiment(
        "cores",
        "Packet rate by cores",
        "The sum over the workers of one node, at 8 hops and 1000-byte payloads, on as many cores "
        f"as this machine has, up to 16. Each worker's rate is its packets over its CPU time, so "
        f"neither a NIC nor waiting for a core limits it. {WITHOUT_REPLAY}",
        "cores",
        [Panel(role.capitalize(), metrics.RATE, series(role)) for role in ("source", "router")],
        SPEEDS,
    )


def experiments(quick: bool) -> dict[str, Experiment]:
    makers = (
        *(_headline, _header, _hops, _payload, _symphony_groups, _symphony_loss),
        *(_atomos_groups, _setup, _cores),
    )
    return {experiment.name: experiment for experiment in (make(quick) for make in makers)}

# SPDX-License-Identifier: BSD-3-Clause
"""Defines the experiments that one paper makes on its own protocols, with the benchmark."""

from collections.abc import Callable, Sequence

from .. import metrics
from ..experiment import Experiment, Panel, Series
from ..point import BASELINE, Point, bare, untimed
from ..scope import Scope
from .costs import ROLES, WITHOUT_REPLAY, sweep

SYMPHONIES = ("symphony", "symphony-pr")
RIVAL = "epic-l3"  # in the Symphony paper
VIDEO = "480,1400,1400"  # its mix of sizes (§VI-H)
CAIDA_MEAN_LEN = 795  # 28,475 MB in 37,571,701 packets (ICING, §6.1)

# A setting at its default is left out, so that experiments share the point.
DEFAULTS = ("group_size=16", "group_bits=2048", "modulus_bits=2048")


def _setting(key: str, value: int) -> list[str]:
    return [setting for setting in [f"{key}={value}"] if setting not in DEFAULTS]


def _by_role(
    series: Callable[[str], Sequence[Series]], roles: Sequence[str] = ROLES
) -> list[Panel]:
    return [Panel(role.capitalize(), metrics.TIME, series(role)) for role in roles]


def _epic_subtasks(scope: Scope) -> Experiment:
    parts = metrics.EPIC_SUBTASKS
    series = sweep(
        ("epic-l2", "epic-l3", "epic-l4"),
        range(len(parts)),
        lambda p, _: Point(p, more=("--subtasks",)),
    )
    return Experiment(
        "epic-subtasks",
        "An EPIC router's time by subtask",
        "The EPIC paper's Figure 4, at 8 hops and 1000 bytes. The paper counts the copying of "
        "inputs with each cryptographic step, and has no replay filter. Reading the clock keeps "
        "the steps from overlapping, so they add up to more than the whole, which is "
        "`ns_per_packet` in the data.",
        "subtask",
        [Panel("Subtask", metrics.TIME, series)],
        (*parts, metrics.TIME),
        x_names=[part.label for part in parts],
        parts=True,
    )


def _icing_cold(scope: Scope) -> Experiment:
    def series(role: str) -> list[Series]:
        return [
            Series(label, {n: bare("icing", role=role, hops=n, more=more) for n in lengths})
            for label, more in [("icing, cold", ("--cold",)), ("icing, warm", ())]
        ]

    lengths = scope.values((2, 4, 8, 16, 32), (2, 8))
    return Experiment(
        "icing-cold",
        "ICING with cold and warm caches",
        "The ICING paper's Figure 12. A cold node computes a Diffie-Hellman key for each node of "
        "the path, for every packet. Our source computes its keys when it opens a session, so they "
        f"are part of `setup`. One core and 1000-byte payloads. {WITHOUT_REPLAY}",
        "hops",
        _by_role(series, ROLES[1:]),
        (metrics.TIME,),
        log_x=True,
    )


def _icing_trace(scope: Scope) -> Experiment:
    def point(protocol: str, hops: int) -> Point:
        if scope.capture:
            return untimed(protocol, hops=hops, more=("--sizes-of", str(scope.capture)))
        return untimed(protocol, hops=hops, payload=CAIDA_MEAN_LEN)

    names = [p.name for p in scope.compared() if "groups" not in p.capabilities]
    series = sweep(names, scope.values((2, 4, 8, 12, 16), (2, 4)), point)
    trace = f"`{scope.capture}`" if scope.capture else f"packets of {CAIDA_MEAN_LEN} bytes"
    return Experiment(
        "icing-trace",
        "Added bandwidth on a trace",
        f"The bytes that headers add to {trace}, as in the ICING paper's §6.1. Only the mean size "
        f"matters, which in the paper's trace is {CAIDA_MEAN_LEN} bytes. Protocols that form "
        "groups are left out, since their header depends on a trace's timing, which `pv-sim "
        "--capture` keeps.",
        "hops",
        [Panel("Added bytes", metrics.OVERHEAD, series)],
        (metrics.OVERHEAD, metrics.HEADER),
    )


def _symphony_groups(scope: Scope) -> Experiment:
    def series(role: str) -> list[Series]:
        return sweep(SYMPHONIES, sizes, lambda p, m: bare(p, *_setting("group_size", m), role=role))

    def with_baseline(role: str) -> list[Series]:
        return [*series(role), *sweep([BASELINE], sizes, lambda p, _: bare(p, role=role))]

    sizes = scope.values((1, 2, 4, 8, 16), (2, 16))
    return Experiment(
        "symphony-groups",
        "Symphony by group size",
        f"One core, 8 hops and 1000-byte payloads. Groups arrive whole. {WITHOUT_REPLAY}",
        "packets in a group",
        [*_by_role(with_baseline), Panel("Header", metrics.HEADER, series("source"))],
        (*metrics.SPEEDS, metrics.HEADER, metrics.GOODPUT),
        log_x=True,
    )


def _symphony_reassembly(scope: Scope) -> Experiment:
    sizes = scope.values((2, 4, 8, 16), (2, 16))
    # A group that comes whole and in order needs no reassembly, so the link mixes two.
    mixed = ("--subtasks", "--interleave", "2")
    series = [
        Series(label, {m: bare("symphony", *_setting("group_size", m), more=more) for m in sizes})
        for label, more in [
            ("symphony, in order", mixed),
            ("symphony, shuffled", (*mixed, "--reorder", "100")),
        ]
    ]
    return Experiment(
        "symphony-reassembly",
        "Symphony's reassembly and reordering",
        "The Symphony paper's Tables VI and VII. Our router puts each packet straight into its "
        "place in its group, so the two are one step. The link mixes two groups at a time, and a "
        "shuffled group arrives in random order. "
        f"One core, 8 hops and 1000-byte payloads. {WITHOUT_REPLAY}",
        "packets in a group",
        [
            Panel("Reassembly", metrics.REASSEMBLY, series),
            Panel("Whole router", metrics.TIME, series),
        ],
        (metrics.REASSEMBLY, metrics.TIME),
        log_x=True,
    )


def _symphony_sizes(scope: Scope) -> Experiment:
    def series(role: str) -> list[Series]:
        def line(label: str, protocol: str, *settings: str) -> Series:
            return Series(
                label,
                {n: bare(protocol, *settings, role=role, hops=n, payload=VIDEO) for n in hops},
            )

        groups = (line(f"symphony, groups of {m}", "symphony", f"group_size={m}") for m in (4, 16))
        return [*groups, line(RIVAL, RIVAL)]

    hops = scope.values((2, 4, 8, 12, 16), (2, 8))
    return Experiment(
        "symphony-sizes",
        "Symphony and EPIC with mixed packet sizes",
        "The Symphony paper's Figure 9: a third of the packets have 480 bytes, and the rest 1400. "
        "The source is the slowest node, and so limits a path. Throughput counts headers, and "
        f"goodput does not. One core. {WITHOUT_REPLAY}",
        "hops",
        [
            Panel("Source's throughput", metrics.THROUGHPUT, series("source")),
            Panel("Source's goodput", metrics.ACCEPTED, series("source")),
            Panel("Router", metrics.TIME, series("router")),
        ],
        (metrics.THROUGHPUT, metrics.ACCEPTED, metrics.TIME),
    )


def _symphony_loss(scope: Scope) -> Experiment:
    losses = scope.values((0, 1, 5, 10, 20, 30, 45), (1, 10))
    series = [
        Series(
            f"{p}, groups of {m}",
            {loss: bare(p, f"group_size={m}", loss_percent=loss) for loss in losses},
        )
        for p in SYMPHONIES
        for m in (2, 8)
    ] + sweep([RIVAL], losses, lambda p, loss: bare(p, loss_percent=loss))
    return Experiment(
        "symphony-loss",
        "Symphony and EPIC by packet loss",
        "The Symphony paper's Table VIII and Figures 11 and 12. Packets are lost at random on the "
        "link to the middle router of 8 hops. Those that do not get through are the lost ones and "
        "those that the router drops with them. Nothing is sent again, and every repeat loses the "
        "same packets. The time is for each packet "
        "that arrives, and the goodput is the payload that one fully loaded core passes on. "
        f"{WITHOUT_REPLAY}",
        "loss on the link (%)",
        [
            Panel("Lost or dropped", metrics.UNDELIVERED, series),
            Panel("Router", metrics.TIME, series),
            Panel("Router's goodput", metrics.ACCEPTED, series),
        ],
        (metrics.UNDELIVERED, metrics.TIME, metrics.ACCEPTED),
    )


def _atomos_groups(scope: Scope) -> Experiment:
    primes = scope.values((500, 600, 768, 1024, 2048, 3072), (500, 1024))
    moduli = scope.values((2048, 3072), (2048,))

    def line(protocol: str, key: str, sizes: Sequence[int], role: str) -> Series:
        return Series(protocol, {n: bare(protocol, *_setting(key, n), role=role) for n in sizes})

    def series(role: str) -> list[Series]:
        return [
            line("atomos", "group_bits", primes, role),
            line("atomos-sas", "modulus_bits", moduli, role),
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
        (*metrics.SPEEDS, metrics.HEADER, metrics.GOODPUT),
        log_x=True,
    )


MAKERS = (
    *(_epic_subtasks, _icing_cold, _icing_trace),
    *(_symphony_groups, _symphony_reassembly, _symphony_sizes, _symphony_loss, _atomos_groups),
)

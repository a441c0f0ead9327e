# SPDX-License-Identifier: BSD-3-Clause
"""Defines the experiments that run whole networks in the simulator."""

from pathlib import Path

from .. import metrics
from ..experiment import Experiment, Panel, Series
from ..point import Simulation
from ..scope import Scope

BACKBONE = Path(__file__).with_name("backbone.gml")
LAB_SUFFIXES = (".yaml", ".yml")  # such a file lists its own paths
CHEATS = ("drop", "alter", "replay", "skip", "collude", "detour")


def _multihop(scope: Scope) -> Experiment:
    def series(link: str) -> list[Series]:
        flags = ("--seconds", "0.1", "--rate", "50000", "--link", f"delay=0.1ms,{link}")
        return [
            Series(p.name, {n: Simulation(p.name, ("--hops", str(n), *flags)) for n in lengths})
            for p in scope.compared(slow=False)
        ]

    lengths = scope.values((2, 4, 8, 12, 16, 24, 32), (2, 8))
    full, lossy = series("rate=400M,queue=1ms"), series("rate=10G,loss=0.1%")
    return Experiment(
        "multihop",
        "End to end over many hops",
        "A simulated line of nodes, after the Symphony paper's multihop testbed. The source gets "
        "50,000 packets of 1000 bytes a second, at random times, and each link takes 0.1 ms. For "
        "the goodput, links carry 400 Mbit/s, which is too little for any header. For the rest, "
        "they carry 10 Gbit/s and each loses 0.1%. Simulated nodes take no CPU time, so these are "
        "the effects of headers, groups and loss alone, and `hops` has the cost of each node.",
        "hops",
        [
            Panel("On full links", metrics.NETWORK_GOODPUT, full),
            Panel("On lossy links", metrics.DELIVERED, lossy),
            Panel("Latency", metrics.LATENCY, lossy),
        ],
        (metrics.NETWORK_GOODPUT, metrics.DELIVERED, metrics.LATENCY, metrics.NETWORK_HEADER),
    )


def _cheating(scope: Scope) -> Experiment:
    topology = scope.topology or BACKBONE
    paths = () if topology.suffix in LAB_SUFFIXES else ("--paths", "8")
    seconds = "2" if scope.quick else "12"
    sampling = [p.name for p in scope.protocols if "concludes" in p.capabilities]

    def point(protocol: str, cheat: str) -> Simulation:
        traffic = ("--seconds", seconds, "--rate", "4000" if protocol in sampling else "40")
        return Simulation(
            protocol, ("--topology", str(topology), *paths, *traffic, "--fault", cheat)
        )

    series = [
        Series(p, {x: point(p, cheat) for x, cheat in enumerate(CHEATS)}) for p in scope.names()
    ]
    more_packets = "".join(
        f" `{name}` concludes from many packets, so it gets 4000 a second, and its times depend on "
        "that rate. Its findings count as audits, alarms and blame."
        for name in sampling
    )
    return Experiment(
        "cheating",
        "Every protocol against each cheating router",
        f"The network is `{topology.name}`, with {'8 random' if paths else 'its own'} paths that "
        f"carry 40 packets a second in all, for {seconds} s. One router, with its real keys, "
        "attacks every data packet that it can. `skip` goes around the next router, `collude` does "
        "that with the source's keys, and `detour` goes by a node off the path. A packet is "
        "detected if an honest node refuses it or an audit shows it, and a dropped one if its "
        "source raises an alarm. Blame is the first measurement that names a stretch of the path "
        "with the cheating router in it. Both times count from the first attack, and `never` means "
        "not within the run. A cell is empty if only an audit detects, or nothing is attacked."
        + more_packets,
        "attack",
        [
            Panel("Packets detected", metrics.DETECTED, series),
            Panel("Time to detection", metrics.DETECTION, series),
            Panel("Time to blame", metrics.BLAME, series),
        ],
        (metrics.DETECTED, metrics.DETECTION, metrics.BLAME, metrics.MISTAKES),
        x_names=CHEATS,
        grid=True,
    )


MAKERS = (_multihop, _cheating)

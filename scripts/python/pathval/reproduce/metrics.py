# SPDX-License-Identifier: BSD-3-Clause
"""Defines the figures that are worked out from the benchmark's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter

from .point import Answer, Outcome

TIME_UNITS = {"s": 1e9, "ms": 1e6, "µs": 1e3, "ns": 1.0}


def cost(answer: Answer) -> float:
    """Returns the time by which repeats are ranked. Other load on the machine only adds to it."""
    return float(answer["ns_per_setup"] if answer["role"] == "setup" else 1000 / answer["mpps"])


def rounded(value: float) -> str:
    """Formats a value with three digits, and never with an exponent."""
    return f"{value:.0f}" if value >= 99.95 else f"{round(value, 4):.3g}"


def show_time(ns: float) -> str:
    unit = next((unit for unit, size in TIME_UNITS.items() if ns >= 0.9995 * size), "ns")
    return f"{rounded(ns / TIME_UNITS[unit])} {unit}"


@dataclass(frozen=True)
class Metric:
    column: str
    label: str
    unit: str
    read: Callable[[Answer], float | None]

    def of(self, outcome: Outcome) -> float | None:
        """Returns the fastest repeat's figure, or None if the point failed or lacks it."""
        return None if outcome.error else self.read(min(outcome.answers, key=cost))

    def show(self, value: float) -> str:
        return show_time(value) if self.unit == "ns" else f"{rounded(value)} {self.unit}"


def _field(column: str, label: str, unit: str) -> Metric:
    return Metric(column, label, unit, itemgetter(column))


def _packet_len(answer: Answer) -> float:
    return float(answer["payload"] + answer["mean_header_len"])


TIME = _field("ns_per_packet", "time for each packet", "ns")
PRECOMPUTED = Metric(
    "precomputed_ns_per_packet",
    "time for each packet, from a full pool",
    "ns",
    lambda answer: answer.get("precomputed_ns_per_packet"),
)
RATE = _field("mpps", "packet rate", "Mpps")
THROUGHPUT = Metric(
    "gbit_per_s", "throughput", "Gbit/s", lambda a: a["mpps"] * _packet_len(a) * 8 / 1000
)
MEMORY = _field("memory_bytes", "memory", "bytes")
HEADER = Metric("header_bytes", "header", "bytes", itemgetter("mean_header_len"))
GOODPUT = Metric(
    "goodput_percent", "goodput ratio", "%", lambda a: 100 * a["payload"] / _packet_len(a)
)
UNDELIVERED = Metric(
    "undelivered_percent",
    "packets that do not get through",
    "%",
    lambda a: 100 * (1 - a["accepted"] / a["packets"]),
)
SETUP = _field("ns_per_setup", "time for a whole set-up", "ns")
SETUP_SOURCE = _field("source_ns", "time at the source", "ns")
SETUP_ROUTER = _field("router_ns", "time at a router", "ns")
SETUP_DESTINATION = _field("destination_ns", "time at the destination", "ns")
REQUEST = _field("request_bytes", "request", "bytes")
REPLY = _field("reply_bytes", "reply", "bytes")

OF_PACKETS = (TIME, PRECOMPUTED, RATE, THROUGHPUT, MEMORY, HEADER, GOODPUT, UNDELIVERED)
OF_SETUP = (SETUP, SETUP_SOURCE, SETUP_ROUTER, SETUP_DESTINATION, REQUEST, REPLY)
BY_COLUMN = {metric.column: metric for metric in (*OF_PACKETS, *OF_SETUP)}

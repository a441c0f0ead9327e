# SPDX-License-Identifier: BSD-3-Clause
"""Defines the figures that are worked out from the programs' answers."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from .point import Answer, AnyPoint, Outcome, Simulation

TIME_UNITS = {"s": 1e9, "ms": 1e6, "µs": 1e3, "ns": 1.0}
DROPS = "dropped."  # answers leave out the reasons for which nothing was dropped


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
    read: Callable[[Answer], float | None] = field(compare=False)

    def samples(self, outcome: Outcome) -> list[float]:
        """Returns the figure of each repeat that has it, and none if the point failed."""
        values = [] if outcome.error else map(self.read, outcome.answers)
        return [value for value in values if value is not None]

    def of(self, outcome: Outcome) -> float | None:
        """Returns the fastest repeat's figure, or None if the point failed or lacks it."""
        return self.read(min(outcome.answers, key=cost)) if self.samples(outcome) else None

    def show(self, value: float) -> str:
        if math.isinf(value):
            return "never"
        return show_time(value) if self.unit == "ns" else f"{rounded(value)} {self.unit}".strip()


def _field(column: str, label: str, unit: str) -> Metric:
    return Metric(column, label, unit, itemgetter(column))


def _payload_len(answer: Answer) -> float:
    return float(answer.get("mean_payload", answer["payload"]))


def _packet_len(answer: Answer) -> float:
    return _payload_len(answer) + float(answer["mean_header_len"])


def _overhead(answer: Answer) -> float | None:
    size = answer.get("mean_of_sizes")
    return 100 * answer["mean_header_len"] / size if size else None


def _subtask(column: str, label: str, stage: str, name: str = "") -> Metric:
    """Returns the metric for one row of --subtasks, or with no name for all rows of a stage."""

    def read(answer: Answer) -> float | None:
        rows = (row for row in answer.get("subtasks", ()) if row["stage"] == stage)
        times = [row["ns_per_packet"] for row in rows if name in ("", row["name"])]
        return sum(times) if times else None

    return Metric(column, label, "ns", read)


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
    "goodput_percent", "goodput ratio", "%", lambda a: 100 * _payload_len(a) / _packet_len(a)
)
UNDELIVERED = Metric(
    "undelivered_percent",
    "packets that do not get through",
    "%",
    lambda a: 100 * (1 - a["accepted"] / a["packets"]),
)
ACCEPTED = Metric("goodput_gbit_per_s", "goodput", "Gbit/s", lambda a: a.get("goodput_gbps"))
OVERHEAD = Metric("overhead_percent", "added bytes", "%", _overhead)
REASSEMBLY = _subtask("reassembly_ns", "reassembly for each packet", "validate", "other")
EPIC_SUBTASKS = (
    _subtask("authenticator_ns", "hop authenticator", "validate", "aes-prf-1"),
    _subtask("as_key_ns", "key for the source's AS", "validate", "aes-prf-2"),
    _subtask("host_key_ns", "key for the source host", "validate", "aes-mac-1"),
    _subtask("hvf_ns", "hop validation field", "validate", "aes-mac-2"),
    _subtask("checks_ns", "checks and copying", "validate", "other"),
    _subtask("filter_ns", "replay filter", "replay-filter"),
    _subtask("update_ns", "updating the header", "update"),
    _subtask("pipeline_ns", "the rest of the pipeline", "pipeline"),
)
SETUP = _field("ns_per_setup", "time for a whole set-up", "ns")
SETUP_SOURCE = _field("source_ns", "time at the source", "ns")
SETUP_ROUTER = _field("router_ns", "time at a router", "ns")
SETUP_DESTINATION = _field("destination_ns", "time at the destination", "ns")
REQUEST = _field("request_bytes", "request", "bytes")
REPLY = _field("reply_bytes", "reply", "bytes")

SPEEDS = (TIME, PRECOMPUTED, RATE, THROUGHPUT)
OF_PACKETS = (
    *(*SPEEDS, MEMORY, HEADER, GOODPUT, UNDELIVERED),
    *(ACCEPTED, OVERHEAD, REASSEMBLY, *EPIC_SUBTASKS),
)
OF_SETUP = (SETUP, SETUP_SOURCE, SETUP_ROUTER, SETUP_DESTINATION, REQUEST, REPLY)
BY_COLUMN = {metric.column: metric for metric in (*OF_PACKETS, *OF_SETUP)}


def _scaled(value: float | None, factor: float) -> float | None:
    return None if value is None else value * factor


def _first_fault(answer: Answer) -> Answer | None:
    return next((fault for fault in answer["faults"][:1] if fault["attacked"]), None)


def _detected(answer: Answer) -> float | None:
    fault = _first_fault(answer)
    return _scaled(fault["detection_rate"], 100) if fault else None


def _wait(event: str) -> Metric:
    """Returns the metric for the time from an attack to an event.

    A run in which the event never comes counts as infinite. To leave it out would shorten the
    median. An audit comes when its user chooses, so what only an audit shows has no time.
    """

    def read(answer: Answer) -> float | None:
        if (fault := _first_fault(answer)) is None:
            return None
        ns = _scaled(fault[f"time_to_{event}_s"], 1e9)
        by_audit = event == "detection" and fault["audited"]
        return math.inf if ns is None and not by_audit else ns

    return Metric(f"time_to_{event}_ns", f"time to {event}", "ns", read)


DELIVERED = Metric(
    "delivered_percent",
    "packets delivered",
    "%",
    lambda a: 100 * a["delivered"] / a["sent"] if a["sent"] else None,
)
NETWORK_GOODPUT = Metric(
    "goodput_mbit_per_s", "goodput", "Mbit/s", lambda a: _scaled(a["goodput_bps"], 1e-6)
)
LATENCY = Metric(
    "latency_ns", "mean latency", "ns", lambda a: _scaled(a["latency_ms"]["mean"], 1e6)
)
NETWORK_HEADER = _field("header_bytes", "header", "bytes")
DETECTED = Metric("detected_percent", "attacked packets detected", "%", _detected)
DETECTION, BLAME = _wait("detection"), _wait("blame")
MISTAKES = Metric(
    "false_reports", "false alarms and blames", "", lambda a: a["false_alarms"] + a["false_blames"]
)
OF_SIMULATIONS = (
    *(DELIVERED, NETWORK_GOODPUT, LATENCY, NETWORK_HEADER),
    *(DETECTED, DETECTION, BLAME, MISTAKES),
)


def of(point: AnyPoint) -> Sequence[Metric]:
    """Returns the metrics that every answer for this point has, with the main one first."""
    if isinstance(point, Simulation):
        return OF_SIMULATIONS
    return OF_SETUP if point.role == "setup" else OF_PACKETS


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, f"{path}.{key}" if path else str(key))
    elif value is None or type(value) in (int, float):
        yield path, value


def fields_in(answer: Answer) -> dict[str, float | None]:
    """Returns the numbers in an answer, by paths such as 'latency_ms.p99' and 'faults.0.node'."""
    return dict(_leaves(answer))


def has_field(answer: Answer, path: str) -> bool:
    return path in fields_in(answer) or path.startswith(DROPS)


def named(column: str, point: AnyPoint) -> Metric:
    """Returns the metric of this name for such a point, or else one that reads such a field."""
    for metric in of(point):
        if metric.column == column:
            return metric
    unit = "ns" if re.search(r"(^|[._])ns($|[._])", column) else ""
    absent = 0 if column.startswith(DROPS) else None
    return Metric(column, column, unit, lambda answer: fields_in(answer).get(column, absent))

# SPDX-License-Identifier: BSD-3-Clause
"""Reports what became of a capture's packets, as a table or as JSON."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from .faults import Fault

JSON_VERSION = 1


@dataclass
class Comparison:
    """Counts the packets that arrived, by how they compare with the packets that were sent."""

    unchanged: int = 0
    changed: int = 0
    duplicates: int = 0


@dataclass(frozen=True)
class Audit:
    checked: int = 0
    off_path: int = 0


def _own_counters(stats: Mapping[str, Any], protocol: str) -> Counter[str]:
    """Returns what a protocol has counted at a node, both by itself and for its paths."""
    counters = Counter[str](stats["protocols"].get(protocol, {}))
    for path in stats["paths"]:
        if path["protocol"] == protocol:
            counters.update(path.get("counters", {}))
    return counters


@dataclass
class Report:
    protocol: str
    path: list[str]
    fault: Fault | None = None
    pace: str = "none"
    depends_on_pace: bool | None = None
    mean_header_len: float | None = None
    faulted: int = 0
    packets: int = 0
    unsent: Counter[str] = field(default_factory=Counter)
    dropped: dict[str, Counter[str]] = field(default_factory=dict)
    feedback: Counter[str] = field(default_factory=Counter)
    arrived: int = 0
    comparison: Comparison | None = None
    audit: Audit | None = None
    protocol_counters: dict[str, Counter[str]] = field(default_factory=dict)
    findings: list[dict[str, Any]] = field(default_factory=list)

    def add_counters(self, node: str, dropped: Mapping[str, int], feedback: int) -> None:
        self.dropped.setdefault(node, Counter()).update(dropped)
        self.feedback[node] += feedback

    def add_protocol_data(
        self, node: str, stats: Mapping[str, Any], before: Mapping[str, Any] | None = None
    ) -> None:
        """Adds the protocol's own counters and findings from a node's statistics."""
        counted = _own_counters(stats, self.protocol)
        if before:
            counted -= _own_counters(before, self.protocol)
        if counted := +counted:
            self.protocol_counters.setdefault(node, Counter()).update(counted)
        self.findings += [
            {"node": node, "path": path["name"], **path["finding"]}
            for path in stats["paths"]
            if (path["source"], path["protocol"]) == (self.path[0], self.protocol)
            and "finding" in path
            and (path["delivered"] or path["finding"]["since_ns"])
        ]

    @property
    def added(self) -> int:
        return self.faulted if self.fault and self.fault.kind == "replay" else 0

    @property
    def removed(self) -> int:
        return self.faulted if self.fault and self.fault.kind == "drop" else 0

    @property
    def unaccounted(self) -> int:
        dropped = sum(reasons.total() for reasons in self.dropped.values())
        ended = self.unsent.total() + self.removed + dropped + self.arrived
        return self.packets + self.added - ended

    def _drops(self) -> dict[str, dict[str, int]]:
        """Returns the drop counters in the order of the path, without zeros."""
        by_node = ((node, +self.dropped.get(node, Counter())) for node in self.path)
        return {node: dict(sorted(reasons.items())) for node, reasons in by_node if reasons}

    def as_json(self) -> str:
        fault = self.fault and {
            "kind": self.fault.kind,
            "at": self.path[self.fault.hop],
            "packets": self.faulted,
        }
        comparison = asdict(self.comparison or Comparison())
        fields = {
            "version": JSON_VERSION,
            "protocol": self.protocol,
            "path": self.path,
            "fault": fault,
            "pace": self.pace,
            "depends_on_pace": self.depends_on_pace,
            "mean_header_len": self.mean_header_len,
            "packets": self.packets,
            "added": self.added,
            "unsent": dict(sorted(self.unsent.items())),
            "removed": self.removed,
            "dropped": self._drops(),
            "arrived": self.arrived,
            **(comparison if self.comparison else dict.fromkeys(comparison)),
            "unaccounted": self.unaccounted,
            "feedback": {node: self.feedback[node] for node in self.path if self.feedback[node]},
            "audit": self.audit and asdict(self.audit),
            "protocol_counters": self.protocol_counters,
            "findings": self.findings,
        }
        return json.dumps(fields, indent=2)

    def _rows(self) -> list[tuple[int, str, str]]:
        rows = [(count, "not sent", reason) for reason, count in sorted(self.unsent.items())]
        rows.append((self.removed, "removed by the fault", ""))
        for node, reasons in self._drops().items():
            rows += [(count, f"dropped at {node}", reason) for reason, count in reasons.items()]
        if self.comparison and self.arrived:
            rows += [(count, "arrived", how) for how, count in asdict(self.comparison).items()]
        rows.append((self.unaccounted, "unaccounted for", ""))
        rows = [row for row in rows if row[0]]
        if not (self.comparison and self.arrived):
            rows.append((self.arrived, "arrived", ""))
        return rows

    def as_table(self) -> str:
        lines = [f"{self.protocol} over {' > '.join(self.path)}"]
        if self.fault:
            lines.append(f"fault: {self.fault.describe(self.path)}, for {self.faulted} packets")
        if self.depends_on_pace:
            lines.append(
                f"pace: {self.pace}, with headers of {self.mean_header_len:.1f} bytes on average"
            )
        inputs = [(self.packets, "in the capture", "")]
        inputs += [(self.added, "added by the fault", "")] if self.added else []
        outcomes = self._rows()
        digits = max(len(str(count)) for count, _, _ in inputs + outcomes)
        width = max(len(what) for _, what, _ in outcomes)
        for rows in (inputs, outcomes):
            lines.append("")
            lines += [f"{n:>{digits}}  {what:<{width}}  {why}".rstrip() for n, what, why in rows]
        if self.audit:
            off_path, checked = self.audit.off_path, self.audit.checked
            lines += ["", f"audit: {off_path} of {checked} packets left their path"]
        lines += [""] if self.protocol_counters or self.findings else []
        for node, counters in self.protocol_counters.items():
            lines.append(f"{node} counts {', '.join(f'{k} {n}' for k, n in counters.items())}")
        for found in self.findings:
            suspect = f"; the suspect is {found['suspect']}" if found["suspect"] else ""
            lines.append(f"finding of {found['node']}: {found['conclusion']}{suspect}")
        return "\n".join(lines)

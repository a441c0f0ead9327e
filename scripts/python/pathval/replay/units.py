# SPDX-License-Identifier: BSD-3-Clause
"""Reads numbers and durations as flags and settings have them."""

import re

NUMBER = r"(\d{1,12}(?:\.\d*)?|\.\d+)"
UNITS_NS = {"us": 10**3, "ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
UNITS_NS["d"] = 24 * UNITS_NS["h"]


def duration_ns(text: str) -> int | None:
    match = re.fullmatch(f"{NUMBER} ?({'|'.join(UNITS_NS)})", text)
    return round(float(match[1]) * UNITS_NS[match[2]]) if match else None

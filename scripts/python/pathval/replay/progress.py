# SPDX-License-Identifier: BSD-3-Clause
"""Shows a progress bar, if standard error is a terminal and tqdm is installed."""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


def is_shown() -> bool:
    return sys.stderr.isatty() and importlib.util.find_spec("tqdm") is not None


@contextmanager
def track(
    items: Iterable[Item], label: str, total: int | None, unit: str = " packets"
) -> Iterator[Iterable[Item]]:
    """Wraps items in a bar that is erased after the block, so that an error gets its own line."""
    if not is_shown():
        yield items
        return
    from tqdm import tqdm  # takes as long to import as a node takes to run

    with tqdm(items, desc=label, total=total, unit=unit, leave=False) as bar:
        yield bar

# SPDX-License-Identifier: BSD-3-Clause
"""A plain model of source, router and destination, written from the manual and the papers.

It is for reading, testing and experiments: it is slow, and does not guard its secrets against
timing. Only the names below are stable; the modules behind them may change.
"""

from .auditing import Audit, audit
from .choices import Choices
from .config import ConfigError
from .node import Node
from .provisioning import provision

__all__ = ["Audit", "Choices", "ConfigError", "Node", "audit", "provision"]

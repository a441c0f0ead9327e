# SPDX-License-Identifier: BSD-3-Clause
"""Lists the built-in experiments. In quick mode, each sweep has only two of its values."""

from .. import protocols
from ..experiment import Experiment
from ..scope import Scope
from . import costs, networks, papers


def within(scope: Scope) -> list[Experiment]:
    """Returns all experiments. Those about one paper have its protocols whatever the scope."""
    return [make(scope) for make in (*costs.MAKERS, *papers.MAKERS, *networks.MAKERS)]


def experiments(quick: bool) -> dict[str, Experiment]:
    """Returns all experiments by name, for the protocols of this build."""
    return {e.name: e for e in within(Scope(quick, protocols.offered()))}


def __getattr__(name: str) -> tuple[str, ...]:
    """Gives PROTOCOLS, the names of this build's protocols."""
    if name != "PROTOCOLS":
        raise AttributeError(name)
    return tuple(protocol.name for protocol in protocols.offered())

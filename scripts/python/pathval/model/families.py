# SPDX-License-Identifier: BSD-3-Clause
"""Maps each protocol to the class that models it."""

from .atomos import Atomos, AtomosSas
from .choices import Choices
from .config import Config
from .epic import Epic
from .family import Family
from .icing import Icing
from .opt import Opt
from .protocols import Protocol
from .session import Leg
from .symphony import Symphony

_CLASSES: dict[str, type[Family]] = {
    "epic": Epic,
    "opt": Opt,
    "icing": Icing,
    "symphony": Symphony,
    "atomos": Atomos,
    "atomos-sas": AtomosSas,
}


def start(protocol: Protocol, config: Config, legs: list[Leg], choices: Choices) -> Family:
    """Returns a new instance of the protocol for the node that config describes."""
    family = _CLASSES.get(protocol.name) or _CLASSES[protocol.family]
    return family(protocol, config, legs, choices)

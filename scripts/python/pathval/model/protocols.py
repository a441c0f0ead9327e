# SPDX-License-Identifier: BSD-3-Clause
"""Lists the protocols' numbers and options, as 'pvctl protocols' does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    """An option of a path. Its place is its index among all options, with those for nodes."""

    name: str
    place: int
    default: str
    words: tuple[str, ...] = ()

    def code(self, value: str) -> int:
        """Returns the number that stands for a value in a session's digest."""
        return self.words.index(value) if self.words else int(value)


@dataclass(frozen=True)
class Protocol:
    number: int
    name: str
    option: Option | None = None
    confirms: bool = False
    binding_place: int | None = None  # of the option "binding", if it has that

    @property
    def family(self) -> str:
        return self.name.partition("-")[0]


def _choice(name: str, *words: object) -> Option:
    return Option(name, 0, str(words[0]), tuple(map(str, words)))


_MODE = _choice("mode", "soft", "hard")
_GROUP_SIZE = _choice("group_size", 16, 8, 4, 2, 1)

PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol(1, "epic-l0"),
        Protocol(2, "epic-l1"),
        Protocol(3, "epic-l2"),
        Protocol(4, "epic-l3", _MODE, confirms=True),
        Protocol(5, "epic-l4", _MODE, confirms=True),
        Protocol(6, "opt", confirms=True),
        Protocol(7, "opt-ext", confirms=True, binding_place=1),
        Protocol(8, "opt-origin", Option("ov_bytes", 1, "16")),
        Protocol(9, "opt-trace", confirms=True),
        Protocol(10, "opt-retro"),
        Protocol(11, "icing"),
        Protocol(12, "symphony", _GROUP_SIZE),
        Protocol(13, "symphony-pr", _GROUP_SIZE),
        Protocol(14, "atomos", _choice("group_bits", 2048, 500, 600, 768, 1024, 3072)),
        Protocol(15, "atomos-sas", _choice("modulus_bits", 2048, 3072), binding_place=2),
    )
}


def protocol_named(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise ValueError(f"the model has no protocol '{name}'; it knows {', '.join(PROTOCOLS)}")
    return PROTOCOLS[name]

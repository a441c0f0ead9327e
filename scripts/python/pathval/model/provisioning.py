# SPDX-License-Identifier: BSD-3-Clause
"""Provisions sessions from the nodes' files, as 'pvctl provision' does."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from . import families
from .choices import Choices
from .config import Config, ConfigError, FileName, Settings, listed, reading
from .icing import Icing
from .protocols import protocol_named
from .session import Grant, Leg, Path, write_sessions


def _path(source: Config, settings: Settings, *, backup: bool) -> Path:
    names = [source.me.name, *listed(settings.get("via")), settings["to"]]
    protocol, blocks = protocol_named(settings["protocol"]), []
    if protocol.name == "icing":
        tags = {name: int(tag, 0) >> 16 for name, tag in settings.get("tags", {}).items()}
        blocks = [tags.get(name, source.me.id & 0xFFFF) for name in names]
    options = settings.get("options") or {}
    return Path(source.network, settings["name"], protocol, options, names, blocks, backup)


def _paths(source: Config) -> Iterator[Path]:
    for settings in source.paths:
        yield _path(source, settings, backup=False)
        for backup in listed(settings.get("backups")):
            inherited = ["to"] if "protocol" in backup else ["to", "protocol", "options"]
            defaults = {key: settings[key] for key in inherited if key in settings}
            yield _path(source, defaults | backup, backup=True)


def _grant(configs: dict[str, Config], leg: Leg, i: int, now: int) -> Grant:
    """Returns the grant of hop i, from a delegation or else from that node's keys and policy."""
    path, name = leg.path, leg.hops[i].node.name
    source = families.start(path.protocol, configs[path.names[0]], [], Choices())
    if name == path.names[0]:
        return source.grant(leg, i, until=2**64)
    if path.protocol.name == "opt-retro" and name != path.names[-1]:
        return Grant()
    if isinstance(source, Icing) and name != path.names[-1] and (minted := source.mint(leg, i)):
        return minted
    if name not in configs:
        raise ValueError(f"the path '{path.name}' needs the file of {name}")
    until = configs[name].consent_until(path.protocol.name, path.names)
    if until <= now:
        raise ConfigError(f"{configs[name].file}: no rule allows the path '{path.name}'")
    grantor = families.start(path.protocol, configs[name], [], Choices())
    if grantor.demands_full and not path.full:
        raise ConfigError(f"{configs[name].file}: the path '{path.name}' needs 'binding: full'")
    return grantor.grant(leg, i, until)


def provision(files: Iterable[FileName], *, epochs: int = 30, now_ns: int | None = None) -> None:
    """Sets up the paths of the sources among the nodes' files, and writes the session files."""
    if epochs < 1:
        raise ValueError("epochs must be at least 1")
    now = time.time_ns() if now_ns is None else now_ns
    configs = {config.me.name: config for config in map(Config, files)}
    sessions: dict[str, list[list[Leg]]] = defaultdict(list)
    for source in configs.values():
        if len(source.roles) > 1 and not source.named_file("session_file"):
            continue  # it sets up its own paths in band
        first = now // source.network.epoch_length
        with reading(source.file):
            for path in _paths(source):
                span = range(first, first + epochs)
                legs = [Leg(path, epoch, reverse) for epoch in span for reverse in (False, True)]
                for leg in legs:
                    leg.grants = [Grant()] * len(leg.hops)
                    for i in reversed(range(len(leg.hops))):
                        leg.grants[i] = _grant(configs, leg, i, now)
                everyone = families.start(
                    path.protocol, source, [], Choices()
                ).routers_hold_sessions
                for name in path.names if everyone else (path.names[0], path.names[-1]):
                    sessions[name].append(legs)

    targets = {name: config.named_file("session_file") for name, config in configs.items()}
    for name in sessions:
        if not targets[name]:
            raise ConfigError(f"{configs[name].file}: it needs the setting 'session_file'")
    for name, file in targets.items():
        if file:
            with reading(file):
                write_sessions(configs[name], file, sessions[name])

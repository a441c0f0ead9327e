# SPDX-License-Identifier: BSD-3-Clause
"""Audits the log of opt-retro offline, from the routers' own key files."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path as File

from .choices import Choices
from .config import Config, ConfigError, FileName, check_version, reading
from .opt import Opt, first_pvf, step
from .session import Leg, read_json, read_path, read_sessions

_HEADING = struct.Struct("!16s3Q24x")
_RECORD = struct.Struct("!2Q2IB7x64s")


@dataclass
class Audit:
    """The result of an audit: the records checked, those of unknown sessions, and the strays."""

    checked: int = 0
    other_sessions: int = 0
    strays: list[int] = field(default_factory=list)  # the records whose PVF is wrong


def _records(log: File) -> list[tuple[int, int, int, int, int, bytes]]:
    """Returns the used records of an audit log, in the order of their serial numbers."""
    with reading(log):
        data = log.read_bytes()
        name, version, capacity, _ = _HEADING.unpack_from(data.ljust(_HEADING.size))
        if name.rstrip(b"\0") != b"pathval-audit":
            raise ValueError("this is not an audit log")
        check_version(version)
        if len(data) != _HEADING.size + capacity * _RECORD.size:
            raise ValueError("the audit log is cut short")
    return sorted(record for record in _RECORD.iter_unpack(data[_HEADING.size :]) if record[0])


def _on_path(leg: Leg, start: bytes, gateway: Config, routers: dict[str, Config]) -> bool:
    """Tells whether the logged start of a header has the PVF that the leg's routers make."""

    def at(config: Config) -> Opt:
        return Opt(leg.path.protocol, config, [], Choices())

    p, data_hash = start[:4] + b"\0" + start[5:16], start[16:32]
    pvf = first_pvf(at(gateway).retro_key(leg), p, data_hash)
    for hop in leg.hops[1:-1]:
        if not (router := routers.get(hop.node.name)):
            raise ConfigError(f"the path '{leg.path.name}' needs the file of {hop.node.name}")
        if not router.consent_until(leg.path.protocol.name, leg.path.names):
            raise ConfigError(f"{router.file}: no rule allows the path '{leg.path.name}'")
        pvf = step(at(router).router_key(leg.epoch, leg.session_id), hop.egress, p, data_hash, pvf)
    return pvf == start[48:]


def audit(gateway: FileName, routers: Iterable[FileName], *, log: FileName | None = None) -> Audit:
    """Checks the gateway's own audit log, or a log that the far end of its paths has kept."""
    config = Config(gateway)
    own = config.named_file("audit_log")
    if not (file := File(log) if log else own):
        raise ConfigError(f"{gateway}: it needs the setting 'audit_log'")
    known = [leg.path for leg in read_sessions(config)]
    if own and (in_band := own.with_name(own.name + ".paths")).exists():
        with reading(in_band):
            entries = read_json(in_band, "pathval-paths")["paths"]
            known += [read_path(config.network, entry) for entry in entries]
    paths = {(p.hops[0].node.id, p.number): p for p in known if p.protocol.name == "opt-retro"}
    others = {each.me.name: each for each in map(Config, routers)}

    result = Audit()
    for serial, epoch, source, session, reverse, start in _records(file):
        path = paths.get((source, session))
        leg = Leg(path, epoch, bool(reverse)) if path else None
        if leg is None or leg.session_id != start[32:48]:
            result.other_sessions += 1
            continue
        result.checked += 1
        if not _on_path(leg, start, config, others):
            result.strays.append(serial)
    return result

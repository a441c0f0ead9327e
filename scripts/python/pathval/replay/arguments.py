# SPDX-License-Identifier: BSD-3-Clause
"""Parses and checks the command line of pv-replay."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn

from .errors import PROGRAM, Misuse
from .faults import DELAYS_NS, KINDS
from .pacing import Pace
from .units import NUMBER, UNITS_NS, duration_ns

VERSION = "0.2.0"

HELP = """\
Usage: pv-replay CAPTURE --lab DIR [OPTION]...
       pv-replay CAPTURE --protocol P --hops N [--mtu BYTES] [--set KEY=VALUE]... [OPTION]...
Sends the IP packets of a pcap or pcapng file ('-' is standard input) through a lab's nodes,
and reports what arrived, and where and why the rest was dropped.

  --lab DIR          a folder from 'pvctl lab'
  --protocol P, --hops N, --mtu BYTES, --set KEY=VALUE
                     make a lab for this run, as 'pvctl lab' does
  --restamp          the capture is from a pathval link: send the payloads of its data packets
  --pace PACE        capture (its own timing), a factor as 10x, a rate as 500pps, or none. The
                     default is none in capture mode, whose clock is simulated, and else capture
  --write FILE       save what arrives ('-' is standard output)
  --json             print the report as JSON
  -h, --help         show this
  -V, --version      show the version

Faults, in capture mode:
  --fault KIND       alter, skip, swap, replay, drop, delay or forge
  --at NODE          on the link to this node, by its name or hop (default 1)
  --share SHARE      of the packets, as 0.1 or 10% (default all)
  --seed N           chooses that share (default 1)
  --delay DURATION   how late a delayed packet (default 5s) or a replayed copy (0s) comes

Into a running lab, as root:
  --interface [NAMESPACE/]NAME  send here, on the source's LAN
  --watch [NAMESPACE/]NAME      compare what comes in here, on the destination's LAN

Examples:
  pv-replay in.pcap --protocol epic-l4 --hops 4 --fault skip --at r2 --share 10%
  pv-replay in.pcap --protocol symphony --hops 5 --pace capture --fault drop --share 1%
  pv-replay link.pcap --lab lab --restamp --write out.pcap --json
  sudo pv-replay in.pcap --lab /run/pathval-netlab/lab --interface pv-left/eth0 --pace 1000pps
"""

MAX_DELAY_NS = 365 * UNITS_NS["d"]

# Flags that mean nothing without another.
NEEDS = {
    "protocol": "hops",
    "hops": "protocol",
    "mtu": "protocol",
    "set": "protocol",
    "at": "fault",
    "share": "fault",
    "seed": "share",
    "delay": "fault",
    "interface": "lab",
    "watch": "interface",
}


def _share(text: str) -> float:
    if match := re.fullmatch(f"{NUMBER}(%?)", text):
        share = float(match[1]) / (100 if match[2] else 1)
        if share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"'{text}' is not a share; give 0 to 1, or 0% to 100%")


def _seed(text: str) -> int:
    if re.fullmatch(r"\d{1,20}", text):
        return int(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a seed; give a whole number from 0")


def _duration_ns(text: str) -> int:
    if (found := duration_ns(text)) is not None and found <= MAX_DELAY_NS:
        return found
    raise argparse.ArgumentTypeError(
        f"'{text}' is not a duration of up to 365d; give a number and one of {', '.join(UNITS_NS)}"
    )


def _pace(text: str) -> Pace:
    if text in ("capture", "none"):
        return Pace(text, speed=1.0 if text == "capture" else None)
    match = re.fullmatch(f"{NUMBER}(x|pps)", text)
    if match and (value := float(match[1])) > 0:
        return Pace(text, speed=value) if match[2] == "x" else Pace(text, rate=value)
    raise argparse.ArgumentTypeError(
        f"'{text}' is not a pace; give capture, a factor as 10x, a rate as 500pps, or none"
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Misuse(message.removeprefix("argument "))

    def format_help(self) -> str:
        return HELP


def _parser() -> _Parser:
    # No abbreviations, which a new flag could make ambiguous.
    parser = _Parser(prog=PROGRAM, allow_abbrev=False)
    parser.add_argument("capture", nargs="?")
    for flag in ("lab", "protocol", "hops", "mtu", "write", "at", "interface", "watch"):
        parser.add_argument(f"--{flag}")
    parser.add_argument("--set", action="append")
    parser.add_argument("--restamp", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--fault", choices=KINDS, action="append")
    parser.add_argument("--share", type=_share)
    parser.add_argument("--seed", type=_seed)
    parser.add_argument("--delay", type=_duration_ns)
    parser.add_argument("--pace", type=_pace)
    version = f"{PROGRAM} (pathval) {VERSION}"
    parser.add_argument("-V", "--version", action="version", version=version)
    return parser


def _check(given: dict[str, Any]) -> None:
    """Raises Misuse if the given flags do not go together."""
    if not given.get("capture"):
        raise Misuse("name a capture, or '-' for standard input")
    for flag in given:
        if given[flag] == "":
            raise Misuse(f"--{flag}: it is empty; give it a value")
    if ("lab" in given) == ("protocol" in given):
        raise Misuse("give either --lab, or --protocol and --hops")
    for flag, other in NEEDS.items():
        if flag in given and other not in given:
            raise Misuse(f"--{flag} needs --{other}")
    if len(given.get("fault", ())) > 1:
        raise Misuse("--fault: a run makes one fault; give it once")
    if "delay" in given and given["fault"][0] not in DELAYS_NS:
        raise Misuse("--delay needs --fault delay or --fault replay")
    if "interface" in given and "fault" in given:
        raise Misuse(
            "--fault: faults are made only in capture mode, as a running lab's links do not pass "
            "through pv-replay; leave out --interface"
        )
    if "interface" in given and "write" in given and "watch" not in given:
        raise Misuse("--write needs --watch, to see what a running lab delivers")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    options = _parser().parse_args(arguments)
    _check({flag: value for flag, value in vars(options).items() if value is not None})
    return options

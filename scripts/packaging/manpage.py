#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Prints a program's man page, made from the program's --help.

Usage: manpage.py PROGRAM DOC-FOLDER

A help text starts with the usage and a description. Each later paragraph is an indented list of
options, an example, or more text. A program with commands has such a help text for each command.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

CONFIG_PAGE = "pathval.yaml"  # in section 5; config_manpage.py makes it
PURPOSES = {
    "pv-source": "gateway that opens paths and wraps packets in proofs",
    "pv-router": "router that checks and extends proofs",
    "pv-destination": "gateway that accepts paths and unwraps packets",
    "pv-sim": "simulator of a network of path-validating nodes",
    "pv-replay": "send a capture through a lab's nodes, with faults",
    "pv-trafficgen": "traffic generator and benchmark for path validation",
    "pvctl": "set up, try out and watch pathval networks",
}


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def escape(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def verbatim(lines: list[str]) -> list[str]:
    return [".PP", ".EX", *map(escape, lines), ".EE"]


def prose(lines: list[str]) -> list[str]:
    return [".PP", *map(escape, lines)]


def terms(lines: list[str]) -> Iterator[str]:
    """Yields a list of options as roff.

    Two spaces separate an option from its meaning, whose later lines are indented further. Those
    may hold a list of their own, whose items stay on separate lines.
    """
    indent = 0
    for line in lines:
        former_indent, indent = indent, len(line) - len(line.lstrip())
        if indent > 2:
            yield from [".br"] if "  " in line.strip() or indent < former_indent else []
            yield escape(line.strip())
        else:
            term, *meaning = re.split(r"  +", line.strip(), maxsplit=1)
            yield from (".TP", f"\\fB{escape(term)}\\fR", *map(escape, meaning))


def heading(title: str, within_command: bool) -> list[str]:
    return [".PP", f"{title}:"] if within_command else [f".SH {title.upper()}"]


def sections(text: str, within_command: bool) -> Iterator[str]:
    """Yields one help text as roff. The text of a command gets no section headings of its own."""
    first, *paragraphs = (part.splitlines() for part in text.strip().split("\n\n"))
    usage = [line for line in first if line.startswith(("Usage: ", " "))]
    yield from [] if within_command else [".SH SYNOPSIS"]
    yield from verbatim([line[len("Usage: ") :] for line in usage])
    yield from [] if within_command else [".SH DESCRIPTION"]
    yield from prose(first[len(usage) :])
    for lines in paragraphs:
        if lines[0].startswith("Example"):
            yield from heading("Examples", within_command)
            yield from verbatim([line[2:] for line in lines[1:]])
            continue
        text_lines = [line for line in lines if not line.startswith(" ")]
        yield from prose(text_lines) if text_lines else []
        yield from terms([line for line in lines if line.startswith(" ")])


def page(program: str, doc_folder: str) -> Iterator[str]:
    name, text = Path(program).name, output_of(program, "--help")
    yield f'.TH {name.upper()} 1 "" "pathval {output_of(program, "--version").split()[-1]}"'
    yield from (".SH NAME", f"{name} \\- {PURPOSES[name]}")
    yield from sections(text, within_command=False)
    listed = re.search(r"^Commands:\n(.*?)\n\n", text, re.MULTILINE | re.DOTALL)
    if listed:
        yield ".SH COMMANDS"
        for command in re.findall(r"^  (\S+)", listed[1], re.MULTILINE):
            yield f".SS {command}"
            yield from sections(output_of(program, command, "--help"), within_command=True)
    yield from (".SH EXIT STATUS", "0 on success, 1 on failure and 2 on wrong usage.")
    yield ".SH SEE ALSO"
    yield from (f"\\fB{other}\\fR(1)," for other in PURPOSES if other != name)
    yield f"\\fB{CONFIG_PAGE}\\fR(5)"
    yield from prose([f"The full manual is in {doc_folder}."])


if __name__ == "__main__":
    print("\n".join(page(str(Path(sys.argv[1]).absolute()), sys.argv[2])))

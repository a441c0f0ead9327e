#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Prints the man page pathval.yaml(5), made from docs/reference/configuration.md.

Usage: config_manpage.py LOWDOWN PAGE DOC-FOLDER VERSION

lowdown turns the Markdown into roff. This script first adapts the Markdown to a terminal: tables
with sentences in their cells are unreadable in 80 columns, and relative links lead nowhere.
"""

import posixpath
import re
import subprocess
import sys
from pathlib import Path

from manpage import CONFIG_PAGE, PURPOSES

LINK = re.compile(r"\[((?:`[^`]*`|[^][`])+)\]\(([^)#]*)#?[^)]*\)")
TABLE = re.compile(r"(?:^\|.*\n)+", re.MULTILINE)
HEADING = re.compile(r"^#(#+) (.*)", re.MULTILINE)


def as_definitions(table: re.Match[str]) -> str:
    """Returns a table as a definition list, with each row's first cell as the term."""
    head, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in table[0].splitlines()
    )
    # A heading such as `paths[].` is the start of every name in its column.
    prefix = head[0].strip("`") if head[0].endswith(".`") else ""
    definitions = []
    for term, *cells in rows:
        term = re.sub(r"`([^`]+)`", rf"**`{prefix}\1`**", term)
        default = f" Default: {cells[0]}." if head[1] == "Default" and cells[0] else ""
        definitions.append(f"{term}\n: {cells[-1]}{default}\n")
    return "\n".join(definitions)


def as_text(link: re.Match[str]) -> str:
    """Returns a link's text, followed by the target's name within the installed manual."""
    text, target = link.groups()
    return f"{text} (*{posixpath.normpath(f'docs/reference/{target}')}*)" if target else text


def as_section(heading: re.Match[str]) -> str:
    """Returns a heading one level higher. Man pages have their sections in upper case."""
    level, title = heading.groups()
    return f"{level} {title.upper() if level == '#' else title}"


def markdown(page: str, doc_folder: str) -> str:
    """Returns the page with the sections that a man page needs in place of its title."""
    body = page.split("\n", 1)[1]
    body = HEADING.sub(as_section, LINK.sub(as_text, TABLE.sub(as_definitions, body)))
    programs = ", ".join(f"**{program}**(1)" for program in PURPOSES)
    return (
        f"# NAME\n\n{CONFIG_PAGE} - configuration files of a pathval network\n\n"
        f"# DESCRIPTION\n{body}\n"
        f"# SEE ALSO\n\n{programs}\n\n"
        f"The pages and examples named in parentheses are in `{doc_folder}`.\n"
    )


def main(lowdown: str, page: str, doc_folder: str, version: str) -> None:
    metadata = [f"title={CONFIG_PAGE.upper()}", "section=5", f"source=pathval {version}", "date= "]
    roff = subprocess.check_output(
        [lowdown, "-s", "-Tman", "--out-no-smarty", *(f"-M{entry}" for entry in metadata)],
        input=markdown(Path(page).read_text(encoding="utf-8"), doc_folder),
        encoding="utf-8",
    )
    # Hyphenation would break the names of settings and files, so it is off, and lines are ragged.
    plain_lines = ".nr HY 0\n.nh\n.ds AD l\n.ad l\n"
    print(re.sub(r"^\.TH .*\n", rf"\g<0>{plain_lines}", roff, flags=re.MULTILINE), end="")


if __name__ == "__main__":
    main(*sys.argv[1:])

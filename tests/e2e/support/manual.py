# SPDX-License-Identifier: BSD-3-Clause
"""Finds things in the manual: its pages, their code, their tables and their commands."""

import re
import shlex

from harness import ROOT
from offered import NODES, WITH_COMMANDS

_FILES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CONTENTS = ROOT / "docs/README.md"
PAGES = {"docs/README.md" if path == CONTENTS else path.name: path for path in _FILES}
assert len(PAGES) == len(_FILES), "the tests name a page without its folder, so names must differ"
WRAPPERS = re.compile(r"^(sudo |\w+=\S+ |ip netns exec \S+ |taskset -c \S+ |build/)+")
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def text_of(page):
    return PAGES[page].read_text()


def section(page, heading):
    return text_of(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def blocks(page, language):
    return [body for kind, body in BLOCK.findall(text_of(page)) if kind == language]


def spans(text):
    """Returns each text that stands in backticks outside the code blocks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", BLOCK.sub("", text))]


def rows(text):
    """Yields the table's first heading and the row's cells, for each row of each table."""
    for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        head, _, *body = (line.strip("| ").split("|") for line in table.splitlines())
        yield from ((head[0].strip(), cells) for cells in body)


def listed(text, heading):
    """Returns the names in the first column of the tables with this first heading.

    A table whose heading is a prefix such as `paths[].` counts too, and its names get that prefix.
    """
    names = set()
    for head, cells in rows(text):
        if head == heading or head.endswith(".`"):
            names |= {head.strip("`") * (head != heading) + name for name in spans(cells[0])}
    return names


def commands(page):
    """Returns the lines of a page's sh blocks, without comments and sudo."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    lines = (re.sub(r"(^|\s)#.*|^\s*sudo ", "", line) for line in lines)
    return [" ".join(line.split()) for line in lines if line.strip()]


def words_of(line):
    """Splits a shell line into its commands, and each command into its words."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;")
    lexer.whitespace_split = True
    found = [[]]
    for word in lexer:
        if word.strip("|&;"):
            found[-1].append(word)
        else:
            found.append([])
    return [words for words in found if words]


def own_commands(page):
    """Yields each use of a pathval command, such as 'pvctl lab', with its arguments.

    Uses in code blocks come before those in backticks.
    """
    uses = [words for line in commands(page) for words in words_of(line)]
    for words in uses + [span.split() for span in spans(text_of(page))]:
        program, *rest = WRAPPERS.sub("", " ".join(words)).split() or [""]
        if program in WITH_COMMANDS and rest and rest[0].isalpha() and rest[0].islower():
            yield f"{program} {rest[0]}", rest[1:]
        elif program in [*NODES, *WITH_COMMANDS, "pv-replay"] or (
            re.fullmatch(r"scripts/[\w-]+", program) and not (ROOT / program).is_dir()
        ):
            yield program, rest

# SPDX-License-Identifier: BSD-3-Clause
"""Tests scripts/layers on small made-up source trees, each of which breaks one rule."""

import json
import shutil
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.tools

MESON = "foreach folder : [\n  'src/util',\n  'protocols',\n  'src/cheat',\n  'src/daemon',\n]\n"
# For each file of a tree that breaks no rule, the headers that the file includes.
GOOD = {
    "include/pathval/verdict.h": [],
    "src/util/bytes.h": ["pathval/verdict.h"],
    "src/util/bytes.c": ["util/bytes.h"],
    "src/util/error.h": ["util/bytes.h"],
    "protocols/list.h": ["util/error.h"],
    "protocols/one/wire.h": [],
    "protocols/one/one.c": ["protocols/one/wire.h", "protocols/list.h"],
    "src/cheat/cheat.h": ["protocols/one/wire.h"],
    "src/daemon/run.h": ["protocols/list.h"],
    "apps/cli.h": ["daemon/run.h"],
}


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/layers", tmp_path / "scripts")
    (tmp_path / "meson.build").write_text(MESON)
    for file, headers in GOOD.items():
        write_source(tmp_path / file, headers)
    return tmp_path


def write_source(path, headers):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f'#include "{header}"\n' for header in headers))


def findings(tree, *arguments):
    done = subprocess.run([tree / "scripts/layers", *arguments], capture_output=True, text=True)
    assert done.returncode == bool(done.stderr), done.stderr
    return done.stderr.splitlines()


def compile_calls(build, **callees):
    """Makes a build with an object file for each function, which calls the given function."""
    build.mkdir(exist_ok=True)
    for name, callee in callees.items():
        source = f"void {callee}(void); void {name}(void) {{ {callee}(); }}"
        command = ["cc", "-xc", "-c", "-o", build / f"{name}.o", "-"]
        subprocess.run(command, input=source, text=True, check=True)
    entries = [{"file": f"../src/util/{name}.c", "output": f"{name}.o"} for name in callees]
    (build / "compile_commands.json").write_text(json.dumps(entries))
    return build


def test_a_tree_in_layers_passes(tree):
    assert findings(tree, compile_calls(tree / "build", a="b", b="c", c="from_libc")) == []


@pytest.mark.parametrize(
    "file, header, words",
    [
        ("src/util/new.c", "bytes.h", '"bytes.h" does not name a header by its folder'),
        ("src/util/new.c", "../src/daemon/run.h", "does not name a header by its folder"),
        ("src/util/new.c", "daemon/run.h", "src/daemon is a later layer than src/util"),
        ("src/daemon/new.c", "apps/cli.h", "apps is a later layer than src/daemon"),
        ("src/daemon/new.c", "protocols/one/wire.h", "private to protocols/one/"),
        ("protocols/two/two.c", "protocols/one/wire.h", "private to protocols/one/"),
        ("apps/new.c", "cheat/cheat.h", "the cheating node"),
        ("src/unlisted/new.c", "util/bytes.h", "not among the layers"),
    ],
)
def test_a_wrong_include_is_named(tree, file, header, words):
    write_source(tree / file, [header])
    (finding,) = findings(tree)
    assert finding.startswith(f"{file}: ") and words in finding


def test_modules_that_include_each_other_are_named(tree):
    write_source(tree / "src/util/bytes.c", ["util/bytes.h", "util/error.h"])
    (finding,) = findings(tree)
    assert finding.startswith("modules include each other: ")
    assert "src/util/bytes -> src/util/error" in finding


def test_each_cycle_of_object_files_is_named(tree):
    first, second = sorted(
        findings(tree, compile_calls(tree / "b", a="b", b="c", c="a", x="y", y="x"))
    )
    assert "src/util/a.c -> src/util/b.c" in first and "src/util/c.c -> src/util/a.c" in first
    assert "src/util/x.c -> src/util/y.c" in second


def test_a_build_without_objects_does_not_pass(tree):
    (finding,) = findings(tree, compile_calls(tree / "build"))
    assert "build it first" in finding

# SPDX-License-Identifier: BSD-3-Clause
"""Tests session files with many records: their form, their damage and the memory that they take."""

import json
import sys
from copy import deepcopy

import pytest
from harness import Lab, edit, refused, run

# Runs a command, and prints the most kilobytes that it had resident.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def lab_with_paths(folder, count):
    def change(contents):
        first = contents["paths"][0]
        contents["paths"] += [
            deepcopy(first) | {"name": f"p{i}", "prefixes": f"10.{i >> 8}.{i & 255}.0/24"}
            for i in range(1, count)
        ]

    lab = Lab(folder, "epic-l3", 3)
    edit(lab.file("src"), change)
    edit(lab.file("dst"), lambda contents: contents["peers"][0].update(return_path="main"))
    return lab


def test_a_file_is_compact_json_and_any_other_layout_reads_the_same(tmp_path):
    lab = lab_with_paths(tmp_path, 5)
    lab.provision()
    file = tmp_path / "src.sessions"
    text = file.read_text()
    assert text == json.dumps(json.loads(text), separators=(",", ":")) + "\n"

    before, third, after = text.partition(',{"name":"p2"')
    assert third
    for same in (before + " " + third + after, text[:-2] + ',"later":[]}\n', text[:-1]):
        file.write_text(same)
        run("pvctl", "check", lab.file("src"))
    for damaged in (before, before + third[1:] + after, text[:-3] + ",]}\n", text + "]}\n"):
        file.write_text(damaged)
        assert "not a whole session file" in refused("pvctl", "check", lab.file("src"))
        assert "not a whole session file" in refused(
            "pvctl", "provision", *map(lab.file, lab.names)
        )
        assert file.read_text() == damaged


@pytest.mark.sweep  # a sanitizer has memory of its own
def test_memory_grows_no_faster_than_the_files(tmp_path):
    def peak(*arguments):
        return int(run("pvctl", *arguments, prefix=[sys.executable, "-c", PEAK]).stdout) << 10

    lab = lab_with_paths(tmp_path, 400)
    files = list(map(lab.file, lab.names))
    base = peak("provision", "--epochs", 1, *files)
    first, again = peak("provision", *files), peak("provision", *files)
    written = sum(file.stat().st_size for file in tmp_path.glob("*.sessions"))
    assert written > 5 << 20
    assert max(first, again, peak("check", lab.file("src"))) - base < 1.5 * written

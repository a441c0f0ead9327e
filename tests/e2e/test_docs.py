# SPDX-License-Identifier: BSD-3-Clause
"""The manual against the programs."""

import os
import re
import subprocess

import pytest
from harness import BUILD, PROTOCOLS, ROOT, Lab, inner, pcap_bytes, read_output, run, udp_frames

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(path):
    return (ROOT / path).read_text()


def test_the_drop_reasons_are_the_librarys():
    reasons = re.findall(r'X\(\w+, "(\w+)", "(.*)"\)', text_of("include/pathval/verdict.h"))
    table = text_of("docs/counters.md").split("## Drop reasons")[1]
    assert re.findall(r"^\| `(\w+)` \| (.*) \|$", table, re.MULTILINE) == reasons != []


def test_the_labels_are_the_librarys():
    sources = "".join(map(text_of, ["src/core/label.h", *ROOT.glob("protocols/*/*.[ch]")]))
    labels = sorted(re.findall(r"_LABEL_\w+ = 0x(\w\w)", sources))
    listed = re.findall(r"^\| `([0-9a-f]{2})` \|", text_of("docs/wire-format.md"), re.MULTILINE)
    assert listed == labels != []


def test_every_protocol_is_described():
    for page in ("docs/protocols.md", "docs/wire-format.md"):
        assert [p for p in PROTOCOLS if f"`{p}`" not in text_of(page)] == []


def test_every_option_is_on_its_familys_page():
    for line in run("pvctl", "protocols").stdout.splitlines():
        if not line.startswith(" "):
            page = text_of(f"docs/{re.match('[a-z]+', line)[0]}.md")
        else:
            assert f"`{line.split('=')[0].strip()}" in page, line


@pytest.mark.parametrize("protocol", ["epic-l3", "opt-retro", "icing", "symphony-pr", "atomos"])
def test_every_counter_is_described(tmp_path, protocol):
    lab = Lab(tmp_path, protocol)
    lab.through("src", udp_frames(1))
    stats = lab.stats["src"]
    names = [*stats, *stats["paths"][0], *stats["protocols"].get(protocol, ())]
    names += stats.get("audit_log", ())
    for group in ("feedback", "host", "control", "probes", "setup"):
        names += [f"{group}.{key}" for key in stats[group]]
        names.remove(group)
    assert [name for name in names if f"`{name}`" not in text_of("docs/counters.md")] == []


def test_the_readme_shows_the_demos_real_output():
    assert run("pvctl", "demo").stdout in text_of("README.md")


@pytest.mark.parametrize("page", ["README.md", "docs/running.md"])
def test_the_commands_for_a_capture_work(tmp_path, page):
    (commands,) = [c for c in re.findall(r"```sh\n(.*?)```", text_of(page), re.S) if "--read" in c]
    (tmp_path / "in.pcap").write_bytes(pcap_bytes(udp_frames(3)))
    (tmp_path / "build").symlink_to(BUILD)
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
    subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=env, check=True)
    assert inner(read_output(tmp_path / "out.pcap")) == inner(udp_frames(3))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]

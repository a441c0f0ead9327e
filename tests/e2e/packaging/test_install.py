# SPDX-License-Identifier: BSD-3-Clause
"""What 'meson install' puts in place, used as it would be without a checkout."""

import json
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PROTOCOLS, ROOT, Lab, run
from manual import listed, text_of
from offered import WITH_COMMANDS

pytestmark = pytest.mark.installed

PROGRAMS = ["pv-source", "pv-router", "pv-destination", "pv-trafficgen", "pv-sim", "pvctl"]

# No later release may drop one of these or move it to another version.
RELEASED_SYMBOLS = {
    "PATHVAL_0.1": """
        pv_node_free pv_node_max_held pv_node_open pv_node_session pv_session_headroom
        pv_session_mtu pv_verdict_name pv_version pv_worker_background pv_worker_due
        pv_worker_flush pv_worker_free pv_worker_new pv_worker_poll pv_worker_receive
        pv_worker_send
    """,
    "PATHVAL_0.2": """
        pv_live_close pv_live_counters pv_live_due pv_live_flush pv_live_links pv_live_max_held
        pv_live_open pv_live_path pv_live_paths pv_live_poll pv_live_receive pv_live_reload
        pv_live_return_path pv_live_send pv_live_set_log pv_node_links pv_node_load
        pv_node_paths pv_worker_counters
    """,
}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


class Installation:
    def __init__(self, root):
        output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", root)
        self.root = root
        self.library = self.find("libpathval.so")
        self.bin = self.find("bin")
        self.env = {
            **os.environ,
            "PATH": f"{self.bin}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": str(self.library.parent),
            "PKG_CONFIG_LIBDIR": str(self.find("pkgconfig")),
            "PKG_CONFIG_SYSROOT_DIR": str(root),
        }

    def find(self, pattern):
        (path,) = self.root.rglob(pattern)
        return path

    def shell(self, script, *args, **options):
        return output_of("bash", "-ec", script, "bash", *args, env=self.env, **options)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("root"))


def build_example(installed, name):
    """Builds an example by the command in its own comment."""
    source = installed.find(name)
    (command,) = re.findall(r"^ \*   (cc .*)", source.read_text(), re.MULTILINE)
    installed.shell(f"{command} -Wall -Wextra -Werror", cwd=source.parent)
    return source.with_suffix("")


@pytest.fixture(scope="module")
def embed(installed):
    return build_example(installed, "embed.c")


def test_the_library_exports_the_released_symbols_and_no_others(installed):
    symbols = output_of("nm", "-D", "--defined-only", "-j", installed.library).split()
    assert sorted(set(symbols) - set(RELEASED_SYMBOLS)) == sorted(
        f"{name}@@{version}"
        for version, names in RELEASED_SYMBOLS.items()
        for name in names.split()
    )


def test_the_headers_declare_what_the_library_exports(installed):
    headers = "".join(path.read_text() for path in installed.find("include").rglob("*.h"))
    declared = re.findall(r"^(?!typedef)\w.*?\b(pv_\w+)\(", headers, re.MULTILINE)
    assert sorted(declared) == sorted(" ".join(RELEASED_SYMBOLS.values()).split())


def test_the_library_has_a_soname_and_needs_no_dpdk(installed):
    dynamic = output_of("readelf", "-d", installed.library)
    assert "soname: [libpathval.so.1]" in dynamic
    assert "libcrypto" in dynamic and "librte" not in dynamic


def test_only_the_simulator_links_igraph_and_it_links_no_dpdk(installed):
    for path in [installed.library, *installed.bin.iterdir()]:
        assert ("libigraph" in output_of("readelf", "-d", path)) == (path.name == "pv-sim")
    assert "librte" not in output_of("readelf", "-d", installed.bin / "pv-sim")


def test_debian_packages_all_files_of_the_simulator_apart(installed):
    rules = (ROOT / "scripts/packaging/debian/rules").read_text()
    listed_files = re.search(r"^sim_files := (.*)", rules, re.MULTILINE)[1].split()
    files = [path.relative_to(installed.bin.parent) for path in installed.root.rglob("pv-sim*")]
    assert sorted(listed_files) == sorted(map(str, files))


def test_the_packages_are_built_from_a_copy_that_has_all_that_meson_reads():
    script = (ROOT / "scripts/package").read_text()
    copied = re.search(r"^tar -C .*?\|", script, re.MULTILINE | re.DOTALL)[0].split()
    read = json.loads(output_of("meson", "introspect", "--buildsystem-files", BUILD))
    read += json.loads(output_of("meson", "introspect", "--installed", BUILD))
    sources = [Path(name) for name in read if not Path(name).is_relative_to(BUILD)]
    needed = {path.relative_to(ROOT).parts[0] for path in sources if path.is_relative_to(ROOT)}
    assert "README.md" in needed and needed - set(copied) == set()


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_each_header_stands_alone(installed, compiler):
    for header in installed.find("include").rglob("*.h"):
        installed.shell(
            f"{compiler} -pedantic -Wall -Werror -fsyntax-only $(pkg-config --cflags pathval) -",
            input=f"#include <pathval/{header.name}>\n",
        )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_example_carries_a_message_and_not_its_copy(installed, embed, tmp_path, protocol):
    lines = output_of(embed, Lab(tmp_path, protocol).folder, env=installed.env).splitlines()
    delivery = ["r1: forwarded", "dst: delivered", "hello over a proven path"]
    replay = {"epic-l0": delivery, "opt-trace": ["r1: forwarded", "dst: replayed"]}
    replay["opt-retro"] = replay["opt-trace"]
    assert lines == ["src: forwarded", *delivery, *replay.get(protocol, ["r1: replayed"])]


def test_the_live_example_sets_up_its_path_as_the_manual_shows(installed, tmp_path):
    example = build_example(installed, "embed_live.c")
    for protocol in ["epic-l3", "opt-retro", "icing", "symphony"]:
        lab = Lab(tmp_path / protocol, protocol, 2, "--in-band")
        output = output_of(example, lab.folder, env=installed.env)
        assert "dst: hello over a proven path\n  sent 1\n" in output
        if protocol == "epic-l3":
            assert f"```text\n{output}```" in (ROOT / "docs/how-to/embedding.md").read_text()


def test_the_citation_names_this_release(installed):
    version = run("pvctl", "--version").stdout.split()[-1]
    assert f"\nversion: {version}\n" in installed.find("CITATION.cff").read_text()


def test_an_intel_ipsec_mb_that_has_changed_is_left_out_of_the_build(tmp_path):
    def has_it(name, *options):
        # On a slow machine meson draws a progress bar, so its stderr need not be empty.
        command = ["meson", "setup", tmp_path / name, ROOT, "-Dtests=disabled", *options]
        subprocess.run(command, check=True)
        return "PV_HAVE_IPSEC_MB" in (tmp_path / name / "compile_commands.json").read_text()

    (tmp_path / "intel-ipsec-mb.h").write_text("typedef struct renamed IMB_MANAGER;\n")
    assert not has_it("changed", f"-Dc_args=-I{tmp_path}")
    assert has_it("installed") == (platform.machine() == "x86_64")


def help_texts(program):
    text = run(program, "--help").stdout
    listed = text.partition("Commands:\n")[2].partition("\n\n")[0]
    commands = re.findall(r"^  (\S+)", listed, re.MULTILINE)
    assert bool(commands) == (program in WITH_COMMANDS)
    return {"": text} | {command: run(program, command, "--help").stdout for command in commands}


def rendered(page):
    """Returns a man page as plain text with long lines. A warning from groff fails the test."""
    return output_of("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", "-rLL=999n", page)


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_manual_page_has_every_word_of_the_help_in_order(installed, program):
    page = rendered(installed.find(f"man1/{program}.1"))
    assert "pathval.yaml(5)" in page.split("SEE ALSO")[1]
    words = iter(page.split())
    headings = {"Usage:", "Example:", "Examples:"}
    for text in help_texts(program).values():
        assert [word for word in text.split() if word not in headings and word not in words] == []


def test_the_configurations_manual_page_has_every_setting_and_word_of_the_reference(installed):
    page = rendered(installed.find("man5/pathval.yaml.5"))
    reference = text_of("configuration.md")
    assert listed(reference, "Setting") - set(page.replace(",", " ").split()) == set()
    # The man page has lists in place of tables, so it lacks the tables' headings.
    text = re.sub(r"^\|.*\n\|---.*|\]\([^)]*\)|^```\w+", "", reference, flags=re.MULTILINE)
    assert set(re.findall(r"\w+", text.lower())) - set(re.findall(r"\w+", page.lower())) == set()
    assert "pathval.yaml - configuration files" in page
    assert [mark for mark in ("`", "**", "](", "|") if mark in page] == []


def completions(installed, line):
    script = """
        source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _pathval "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"
    """
    words = line.split(" ")
    return installed.shell(script, installed.find(f"completions/{words[0]}"), *words).split()


def test_completion_knows_commands_protocols_and_files(installed):
    assert completions(installed, "pvctl st") == ["stats", "status"]
    assert sorted(completions(installed, "pvctl lab x --protocol ")) == sorted(PROTOCOLS)
    assert "--csv" in completions(installed, "pv-trafficgen bench --c")  # second on its line
    assert completions(installed, "pv-router -c ") == []  # which leaves it to the shell


@pytest.mark.parametrize("program", PROGRAMS)
def test_completion_knows_the_options_of_every_usage(installed, program):
    for command, text in help_texts(program).items():
        offered = completions(installed, " ".join([program, *command.split(), "--"]))
        usage = re.match(r"Usage: .*\n(?: .*\n)*", text)[0]
        assert {"--help", *re.findall(r"--[a-z][a-z-]*", usage)} <= set(offered), command


@pytest.mark.parametrize("role", ["source", "router", "destination"])
def test_a_unit_is_valid_and_confined(installed, tmp_path, role):
    text = installed.find(f"pv-{role}@.service").read_text()
    unit = tmp_path / f"pv-{role}@node.service"
    unit.write_text(re.sub(r"^(Exec\w+=-?)", rf"\1{installed.root}", text, flags=re.MULTILINE))
    assert ("\nExecStop=-" in text) == (role == "router")
    output_of("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    output_of("systemd-analyze", "security", "--offline=yes", "--threshold=40", unit)


def test_the_manual_the_examples_and_the_dissector_are_there(installed):
    manual = installed.find("doc/pathval")
    examples = [path for path in ROOT.glob("configs/**/*.*") if path.suffix != ".key"]
    for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.*"), *examples]:
        assert (manual / path.relative_to(ROOT)).read_bytes() == path.read_bytes()
    installed.shell('pvctl check --no-secrets "$1"/configs/*.yaml', manual)
    for path in (ROOT / "scripts/monitoring").iterdir():
        assert installed.find(f"share/pathval/{path.name}").read_bytes() == path.read_bytes()
    dissector = installed.find("wireshark/plugins/pathval.lua")
    assert dissector.read_bytes() == (ROOT / "scripts/wireshark/pathval.lua").read_bytes()

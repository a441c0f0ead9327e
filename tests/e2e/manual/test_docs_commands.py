# SPDX-License-Identifier: BSD-3-Clause
"""Every command in the manual's sh blocks is run here, or is listed below with the reason why not.

Each page gets a folder with in.pcap, and a sandbox. test_docs.py checks the flags of all commands.
"""

import re
import shlex
import shutil

import manual
import pytest
from harness import BUILD, ROOT, Lab, inner, pcap_bytes, read_output, udp_frames
from namespaces import LAB, set_devices, start_node

pytestmark = pytest.mark.tools

TESTS = {path.name: path for path in ROOT.glob("tests/e2e/*/test_*.py")}

# Beside pathval's own programs, only these are run. The patterns below match a line's start.
HARMLESS = {"cat", "cd", "cmp", "echo", "grep", "head", "ls", "tail"}

NOT_RUN = {
    r"apt(-get)? |dpkg |meson install|ldconfig|scripts/package": "installs something",
    r"systemctl |modprobe |ip (link|route) |echo .* /sys/": "changes the machine",
    r".* /etc/pathval": "changes the machine, or reads its own files",
    r"chronyc |journalctl ": "asks a service of the machine",
    r"dpdk-(devbind|hugepages)\.py ": "needs a NIC or hugepages",
    r"pv-(source|router|destination) (?!.*--read)": "needs the ports and cores that its file names",
    r"pv-trafficgen run .*--port ": "needs NICs",
    r"scripts/platform ": "makes a root of Debian for minutes; CI runs it beside the tests",
    r"scripts/tcpbench\b": "builds wireguard-go, and measures for a minute",
    r"tests/pci/run\b": "boots guests for minutes",
    r"scripts/(test|fuzz)\b|meson test |.* build/tests/|\S+ -m pytest ": "is what runs the tests",
}
RUN_BY = {
    r"scripts/netlab |ip netns exec pv-left ping ": "test_live.py",
    r"ip netns exec pv-(firewall nft|office-host ping) ": "test_topology_live.py",
    r"python3 -m venv |venv/bin/pip install ": "test_layers.py",
    r"(mkdir|cp) .*/wireshark/plugins": "test_wireshark.py",
    r"pv-trafficgen bench .*--baselines": "test_bench.py",
    r"scripts/reproduce\b": "test_reproduce.py",
    r"cc embed(_live)?\.c |\./embed(_live)? ": "test_install.py",
}
PAGES_RUN_BY = {
    "adding-a-protocol.md": ["test_guide.py"],
    "auditing.md": ["test_evidence.py"],
    "deploying.md": ["test_deploying.py"],
    "replay.md": ["test_replay.py", "test_replay_live.py"],
}
# Makes long commands short, and those that never end stop.
REWRITES = {
    r"^scripts/demo": "pvctl demo --protocol opt",  # it builds, and then runs pvctl demo
    r"^scripts/simulate": "pv-sim",
    r"^PATHVAL_(AES|SHA)=\w+ ": "",  # this CPU may lack that back end
    r"--packets \d+": "--packets 1000",
    r"^(pv-trafficgen (?:bench|run))(?!.*--packets)([^|>]*)": r"\1\2 --seconds 0.02 ",
    r"^pvctl trace .*": r"\g<0> --seconds 1",
    r"^pvctl stats .*--watch": r"\g<0> | head -n 1 | grep received",
}


def a_capture_of_a_link(folder, sandbox):
    wrapped = Lab(folder / "lab", "opt").through("src", folder / "in.pcap")
    (folder / "0.pcap").write_bytes(pcap_bytes(wrapped))
    return folder


def a_running_firewall(folder, sandbox):
    lab = Lab(folder)
    set_devices(lab, "r1", "net_null0,no-rx=1", "net_null1,no-rx=1")
    start_node(sandbox, lab, "router", "r1")
    shutil.copy(lab.file("r1"), lab.file("firewall"))
    return folder


def a_running_lab_with_audits(folder, sandbox):
    sandbox.netlab("up", "--protocol", "opt-retro", "--hops", 3, "--mtu", 1500)
    return LAB


def a_running_lab(folder, sandbox):
    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 3)
    return folder


# What a page's commands take for granted. Each returns the folder to run them in.
SCENES = {
    "icing.md": lambda folder, sandbox: Lab(folder, "icing").folder,
    "inspecting.md": a_capture_of_a_link,
    "opt.md": a_running_lab_with_audits,
    "quick-start.md": a_running_lab,
    "revoking.md": lambda folder, sandbox: Lab(folder).folder,
    "watching.md": a_running_firewall,
}


def first_match(table, line):
    return next((value for pattern, value in table.items() if re.match(pattern, line)), None)


def script_for(lines):
    script = []
    for line in lines:
        if test := first_match(RUN_BY, line):
            assert test in TESTS, line
        elif not first_match(NOT_RUN, line):
            for pattern, replacement in REWRITES.items():
                line = re.sub(pattern, replacement, line)
            for program, *_ in manual.words_of(line):
                known = re.fullmatch(r"(build/)?(pvctl|pv-\w+)", program) or program in HARMLESS
                assert known, f"add this to HARMLESS, NOT_RUN or RUN_BY: {line}"
            script.append(line)
    return script


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.commands(page)])
def test_the_commands_of_a_page(page, tmp_path, request):
    if page in PAGES_RUN_BY:
        assert all(page in TESTS[test].read_text() for test in PAGES_RUN_BY[page])
        return
    if not (script := script_for(manual.commands(page))):
        return
    sandbox, sent = request.getfixturevalue("sandbox"), udp_frames(3)
    (tmp_path / "in.pcap").write_bytes(pcap_bytes(sent))
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    folder = SCENES[page](tmp_path, sandbox) if page in SCENES else tmp_path
    sandbox.run("sh", "-exc", "\n".join([f"cd {shlex.quote(str(folder))}", *script]))
    if any("--write out.pcap" in line for line in script):
        assert inner(read_output(tmp_path / "out.pcap")) == inner(sent)


@pytest.mark.parametrize("line", ["make install", "pvctl demo | tee file", "scripts/new"])
def test_a_command_that_is_neither_run_nor_listed_fails(line):
    with pytest.raises(AssertionError, match="add this to"):
        script_for([line])


@pytest.mark.parametrize("page", manual.PAGES)
def test_no_commands_hide_in_another_kind_of_block(page):
    languages = {language for language, _ in manual.BLOCK.findall(manual.text_of(page))}
    assert not languages & {"", "bash", "shell", "console"}

# SPDX-License-Identifier: BSD-3-Clause
"""The manual's names and lists against the programs. test_docs_commands.py runs its commands."""

import json
import re
import sys

import offered
import pytest
import vectors
from harness import PROTOCOLS, edit, run, udp_frames
from kept import RELEASES, copy_of
from manual import CONTENTS, PAGES, blocks, listed, own_commands, rows, section, spans, text_of
from namespaces import set_devices, start_node, stop_node
from pathval.model import Node
from pathval.model.crypto import mac, sha256

pytestmark = pytest.mark.tools

# Other programs' words that the manual uses: DPDK's, and then tshark's and ssh's.
FOREIGN_FLAGS = {"-a", "-l", "-m", "--no-huge", "--no-pci", "--file-prefix", "--log-level"}
FOREIGN_FLAGS |= {"--in-memory", "--vdev", "-d", "-o"}


def everywhere(find):
    """What a function finds in each page, with a page that has it."""
    return {found: page for page in PAGES for found in find(page)}


def unknown(found, known):
    assert found
    return {name: page for name, page in found.items() if name not in known}


@pytest.fixture
def kept(tmp_path):
    """Its files use every setting, and so have every kind of place for one."""
    return copy_of(RELEASES[-1], tmp_path / "kept")


def test_the_settings_are_the_programs(kept):
    def with_their_parents(names):
        cuts = re.compile(r"\[|(?<!\])\.|$")
        return {name[: cut.start()] for name in names for cut in cuts.finditer(name)}

    nodes = ["src", "r1", "dst", "sites/office", "sites/firewall"]
    files = {"The network file": ["network"], "A node's file": nodes}
    every = {option.split("=")[0] for own in offered.options().values() for option in own}
    every.add("patience")  # of the guide's example, as in test_guide.py
    for heading, names in files.items():
        known = offered.settings(*map(kept.file, names))
        assert with_their_parents(listed(section("configuration.md", heading), "Setting")) == known
        every |= {name.split(".")[-1] for name in known}

    topology = kept.file("lab/topology")
    edit(topology, lambda contents: contents.pop("settings"))  # those are the other files' own
    known = offered.settings(topology, command=["lab", kept.folder / "unmade", "--topology"])
    assert with_their_parents(listed(text_of("topology.md"), "Setting")) == known
    every |= {name.split(".")[-1] for name in known}

    def assigned(page):
        typed = [*spans(text_of(page)), *"".join(blocks(page, "yaml")).splitlines()]
        names = [match[1] for text in typed if (match := re.match(r"[ -]*([a-z_]+):( |$)", text))]
        return names + re.findall(r"--set ([a-z_]+)=", text_of(page))

    assert unknown(everywhere(assigned), every) == {}


def test_the_options_are_the_protocols():
    families = {}
    for protocol, options in offered.options().items():
        families.setdefault(protocol.split("-")[0], set()).update(o.split("=")[0] for o in options)
    for family, options in families.items():
        assert listed(text_of(f"{family}.md"), "Option") == options, family


def test_each_flag_is_its_commands():
    def with_commands(page):
        for command, arguments in own_commands(page):
            own = " ".join(arguments).split("-- ")[0]
            yield from ((command, flag) for flag in re.findall(offered.FLAG, own))

    def alone(page):
        flags = (span for span in spans(text_of(page)) if span.startswith("-"))
        return re.findall(offered.FLAG, " ".join(flags))

    named = everywhere(lambda page: (command for command, _ in own_commands(page)))
    assert set(offered.commands()) - named.keys() == set()
    known = {(command, flag) for command in named for flag in offered.flags_of(command)}
    assert unknown(everywhere(with_commands), known) == {}
    assert unknown(everywhere(alone), {flag for _, flag in known} | FOREIGN_FLAGS) == {}

    # A page with a table of flags is about its first command, and must have all of that one's.
    for page in PAGES:
        if any(cells[0].startswith("`--") for _, cells in rows(text_of(page))):
            (command, _), *_ = own_commands(page)
            told = {"-h", "--help", "-V", "--version", *re.findall(offered.FLAG, text_of(page))}
            assert offered.flags_of(command) - told == set(), page


def test_the_metrics_and_the_status_are_a_nodes(kept, sandbox):
    status, metrics = offered.by_a_live_source(sandbox, kept, "src-in-band")
    # Only a path with an older node has a sample of this, as in test_releases.py.
    metrics["pathval_setup_fallback"] += ["source", "path", "node"]
    # Only a path that is up has samples of these, as in test_network.py.
    for name in ("pathval_path_rtt_seconds", "pathval_path_mtu_bytes"):
        metrics[name] += ["source", "path"]
    # Only a neighbor that answers has samples of these.
    for name in ("pathval_link_clock_offset_seconds", "pathval_link_rtt_seconds"):
        metrics[name] += ["peer"]
    # Only a router with a service has these, as in test_appliances.py.
    metrics["pathval_service_total"] += ["event"]
    metrics["pathval_service_up"] += ["port", "vlan"]
    # These need a session, a service or a drain, as in test_monitoring.py.
    metrics["pathval_service_verdicts_total"] = ["verdict"]
    metrics["pathval_service_waiting_packets"] = []
    metrics["pathval_path_drained"] += ["source", "path", "node"]
    metrics["pathval_session_expiry_timestamp_seconds"] = ["source", "path", "set_up"]
    metrics["pathval_path_bytes_total"] = metrics["pathval_path_packets_total"]
    # Only a protocol with findings has samples of these, as in test_guide.py.
    metrics["pathval_path_events_total"] += ["source", "path", "event"]
    metrics["pathval_path_finding"] += ["source", "path", "conclusion", "node"]
    status["drain"]["remaining"] = [
        dict.fromkeys(["from", "protocol", "source", "path", "packets"])
    ]
    status["sides"] = [dict.fromkeys(["port", "vlan", "alive"])]
    table = [cells for head, cells in rows(text_of("metrics.md")) if head == "Metric"]
    assert {name: spans("".join(row[1:])) for row in table for name in spans(row[0])} == metrics
    named = everywhere(lambda page: re.findall(r"\bpathval_[a-z_]+(?:total|up)\b", text_of(page)))
    assert unknown(named, metrics) == {}
    assert listed(section("control-socket.md", "The status"), "Field") == offered.fields_in(status)


def test_the_control_commands_are_a_nodes(lab, sandbox):
    def is_known(command):
        answer = sandbox.request("r1", json.dumps({"version": 1, "command": command}))
        return answer.get("error") != "this node has no such command"

    set_devices(lab, "r1", "net_null0,no-rx=1", "net_null1,no-rx=1")
    node = start_node(sandbox, lab, "router", "r1")
    documented = listed(section("control-socket.md", "Commands"), "`command`")
    assert set(filter(is_known, documented)) == documented != set()
    assert not is_known("undocumented")
    stop_node(node)


def test_the_counters_are_the_programs(kept):
    run("pvctl", "provision", "--epochs", 1, *map(kept.file, ["src", "r1", "dst"]))
    kept.through("src", udp_frames(1, dst="10.0.0.1"))
    stats, page = kept.stats["src"], text_of("counters.md")
    stats["service"] = dict.fromkeys(
        ["sent", "returned", "passed", "waiting"]
    )  # as in test_appliances.py
    groups = [name for name in stats if f"`{name}." in page]
    names = {*stats, *(f"{group}.{key}" for group in groups for key in stats[group])} - {*groups}
    assert listed(page.split("\n## ")[0], "Field") == names
    assert listed(section("counters.md", "Paths"), "Field") == set().union(*stats["paths"])
    told = {name for _, row in rows(section("counters.md", "Protocols")) for name in spans(row[0])}
    assert told == set().union(*stats["protocols"].values())
    assert {*stats["audit_log"], *stats["workers"][0]} <= set(spans(page))


def test_the_drop_reasons_are_the_librarys():
    told = re.findall(r"^\| `(\w+)` \| (.*) \|$", section("counters.md", "Drop reasons"), re.M)
    assert told == offered.drop_reasons() != []


def test_the_labels_are_the_models(tmp_path, monkeypatch):
    """Runs the model on every test vector, and notes the first byte of each MAC's input.

    test_model.py holds the model and the programs to the same vectors.
    """
    used = set()

    def noting_mac(key, *parts):
        used.add(f"{parts[0][0]:02x}")
        return mac(key, *parts)

    def noting_hash(*parts):
        if len(parts[0]) == 2:  # a label and a hop index, in a step of atomos-sas
            used.add(f"{parts[0][0]:02x}")
        return sha256(*parts)

    for name, module in list(sys.modules.items()):
        if name.startswith("pathval.model.") and hasattr(module, "mac"):
            monkeypatch.setattr(module, "mac", noting_mac)
    monkeypatch.setattr("pathval.model.atomos.sha256", noting_hash)
    for protocol in vectors.NAMES:
        vector = vectors.Vector(protocol)
        if protocol == "icing":  # no vector revokes a tag, and one label is for that
            vector.nodes["r1"]["revoke"] = [{"tags": "0x00000000/0"}]
        if protocol == "opt":  # nor has any a gateway that is a router too
            vector.nodes["dst"]["role"] = ["router", "destination"]
        vector.write(tmp_path / protocol)
        nodes = {name: Node(tmp_path / protocol / f"{name}.yaml") for name in vector.nodes}
        for frame in vector.frames:
            if frame.sender == "lan":
                nodes[frame.receiver].send([frame.data[14:]], frame.time_us * 1000)
            elif frame.receiver != "lan":
                nodes[frame.receiver].receive(frame.data, frame.time_us * 1000)
    documented = set(re.findall(r"^\| `([0-9a-f]{2})` \|", text_of("wire-format.md"), re.M))
    # ICING's authenticators and hardeners start with ff and 00, as icing.md says.
    of_measurements = {"05", "06"}  # the model has no live nodes, and so takes part in none
    assert used - {"00", "ff"} == documented - of_measurements


def test_every_protocol_is_described():
    for page in ("protocols.md", "wire-format.md"):
        assert [p for p in PROTOCOLS if f"`{p}`" not in text_of(page)] == []


def test_the_quick_start_shows_the_demos_real_output_and_the_readme_a_part_of_it():
    output = run("pvctl", "demo").stdout
    assert output in blocks("quick-start.md", "text")
    excerpt = blocks("README.md", "text")[0]
    lines = iter(output.splitlines())
    assert [line for line in excerpt.splitlines() if line not in lines] == []


def test_the_contents_list_every_page():
    targets = re.findall(r"^\| \[.*?\]\((.*?)\)", CONTENTS.read_text(), re.MULTILINE)
    pages = set(CONTENTS.parent.rglob("*.md")) - {CONTENTS}
    assert sorted(CONTENTS.parent / target for target in targets) == sorted(pages)


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

# SPDX-License-Identifier: BSD-3-Clause
"""Asks the programs which names they offer: commands, flags, settings, options and metrics."""

import json
import os
import re
import subprocess
import sys
from functools import cache

import yaml
from harness import BUILD, ROOT, refused, run
from namespaces import start_node, stop_node
from replay_harness import ENV

NODES = ["pv-source", "pv-router", "pv-destination"]
WITH_COMMANDS = ["pvctl", "pv-trafficgen"]
MODULES = {
    "pv-replay": "pathval.replay",
    "scripts/reproduce": "pathval.reproduce",
    "scripts/tcpbench": "pathval.tcpbench",
}
PASSED_ON = {
    "scripts/demo": "pvctl demo",
    "scripts/netlab": "pvctl lab",
    "scripts/simulate": "pv-sim",
}
FLAG = r"(?<![\w-])(?:--[a-z][\w-]*|-[a-zA-Z]\b)"


@cache
def help_of(command):
    """Returns the help of a command such as 'pvctl lab', 'pv-replay' or 'scripts/netlab'."""
    program, *words = command.split()
    if program in MODULES:
        start = [sys.executable, "-m", MODULES[program]]
    elif program.startswith("scripts/"):  # not run, since some install and build first
        usage = re.findall(r"^Usage: .*?^END$", (ROOT / program).read_text(), re.M | re.S)
        return "".join(usage) + (help_of(PASSED_ON[program]) if program in PASSED_ON else "")
    else:
        start = [BUILD / program]
    line = [*start, *words, "--help"]
    return subprocess.check_output(line, env=os.environ | ENV, text=True, timeout=120)


def commands():
    found = [*NODES, *MODULES, "scripts/netlab", "scripts/simulate"]
    for program in WITH_COMMANDS:
        listing = help_of(program).split("Commands:\n")[1].split("\n\n")[0]
        found += [f"{program} {line.split()[0]}" for line in listing.splitlines()]
    return found


def flags_of(command):
    """Returns the flags in a command's help.

    It skips the examples, which run other programs too.
    """
    texts = re.sub(r"^Examples?:\n(  .*\n)*", "", help_of(command), flags=re.MULTILINE)
    return {"--help", "--version", *re.findall(FLAG, texts)}


def options():
    """Returns the options of each protocol as 'name=default', in order."""
    found = {}
    for line in run("pvctl", "protocols").stdout.splitlines():
        if not line.startswith(" "):
            own = found[line.split()[0]] = []
        else:
            own.append(line.split()[0].split("|")[0])
    return found


def drop_reasons():
    """Returns the name and meaning of each drop reason, by expanding the public macro."""
    source = "#define X(id, name, meaning) @ name meaning\nPV_DROP_REASONS(X)"
    command = ["cc", "-E", "-P", "-imacros", ROOT / "include/pathval/verdict.h", "-"]
    expanded = subprocess.check_output(command, input=source, text=True)
    return re.findall(r'@ "(\w+)" "([^"]*)"', expanded)


def _maps_in(value, place=""):
    """Yields each mapping inside a value with its place, such as 'paths[].options'."""
    if isinstance(value, dict):
        yield place.lstrip("."), value
        for key, inner in value.items():
            yield from _maps_in(inner, f"{place}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _maps_in(inner, f"{place}[]")


def settings(*files, command=("check",)):
    """Returns the settings, such as 'lan.mtu', that pvctl knows at each place in the files.

    It adds an unknown name at each place, which makes pvctl list the known ones. The files are
    rewritten, and lose their comments.
    """
    found = {}
    for file in files:
        contents = yaml.safe_load(file.read_text())
        for place, members in list(_maps_in(contents)):
            if place in found or place.endswith(("options", "tags")):
                continue
            members["x" * 30] = 1
            file.write_text(yaml.safe_dump(contents))
            found[place] = refused("pvctl", *command, file).split("there are:")[1].split()
            del members["x" * 30]
        file.write_text(yaml.safe_dump(contents))
    return {f"{place}.{name}".lstrip(".") for place, names in found.items() for name in names}


def fields_in(value):
    """Returns the names of all fields in some JSON, such as 'paths[].sent'."""
    return {f"{place}.{key}".lstrip(".") for place, members in _maps_in(value) for key in members}


def by_a_live_source(sandbox, network, name, ready=lambda: None):
    """Starts a source without wires, and returns its status and each metric's labels."""
    sandbox.shell("ip link set lo up")
    node = start_node(sandbox, network, "source", name)
    ready()
    status = json.loads(sandbox.run("pvctl", "status", network.file(name), "--json"))
    page = sandbox.fetch("http://127.0.0.1:9253/metrics")
    stop_node(node)
    return status, metrics_in(page)


def metrics_in(page):
    """Returns the labels of each metric on a page for Prometheus."""
    metrics = {name: [] for name in re.findall(r"^# TYPE (\w+)", page, re.MULTILINE)}
    for metric, labels in re.findall(r"^(\w+)\{(.*)\}", page, re.MULTILINE):
        metrics[metric] = re.findall(r'(\w+)="', labels)
    return metrics

# SPDX-License-Identifier: BSD-3-Clause
"""Tests that idle clients, and a reader of the log that has stalled, hold nobody else up."""

import fcntl
import os

import pytest
from harness import edit
from namespaces import read_line, set_devices, start_node, stop_node

# Served in turn, the idle clients would take far longer than any timeout here.
CROWD = """
import json, socket, subprocess, sys, urllib.request

def control(text=b""):
    client = socket.socket(socket.AF_UNIX)
    client.connect("/run/pathval/r1.sock")
    client.sendall(text)
    return client

def metrics(text=b""):
    client = socket.create_connection(("127.0.0.1", 9253), 60)
    client.sendall(text)
    return client

idle = [control(text) for text in [b"", b'{"vers'] * 60]
subprocess.run(["pvctl", "status", sys.argv[1]], check=True)
unfinished = control(b'{"version": 1, "command": "status"}')
print("without a shutdown:", json.load(unfinished.makefile())["node"])

idle += [metrics(text) for text in [b"", b"GET /met", b"GET /metrics HTTP/1.1\\r\\n\\r\\n"] * 200]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
print(opener.open("http://127.0.0.1:9253/metrics", timeout=60).read().decode())
"""


@pytest.fixture
def router(lab):
    """A router that needs no wires."""
    set_devices(lab, "r1", "net_null0,no-rx=1", "net_null1,no-rx=1")
    return lab


def test_idle_clients_lock_nobody_out(sandbox, router):
    sandbox.shell("ip link set lo up")
    edit(router.file("r1"), lambda contents: contents.update(metrics=9253))
    node = start_node(sandbox, router, "router", "r1")
    said = sandbox.python(CROWD, router.file("r1"), netns=None)
    assert "r1: a router" in said and "without a shutdown: r1" in said
    assert 'pathval_port_up{port="west"} 1' in said
    stop_node(node)


def test_a_log_that_nobody_reads_stops_nothing(sandbox, router):
    node = start_node(sandbox, router, "router", "r1")
    # The test fills the node's pipe through a write end of its own.
    pipe = os.open(f"/proc/self/fd/{node.stderr.fileno()}", os.O_WRONLY | os.O_NONBLOCK)
    filled = os.write(pipe, b"\n" * fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
    os.close(pipe)
    for _ in range(2):
        sandbox.run("pvctl", "reload", router.file("r1"))
    while filled > 0:
        filled -= len(os.read(node.stderr.fileno(), filled))
    sandbox.run("pvctl", "reload", router.file("r1"))
    while "lines are missing here" not in (line := read_line(node.stderr)):
        assert line
    stop_node(node)

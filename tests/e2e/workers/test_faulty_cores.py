# SPDX-License-Identifier: BSD-3-Clause
"""Tests a node whose workers get stuck. support/faulty_cores.c explains how that is done."""

import json
import signal
import time
from pathlib import Path

import pytest
from harness import BUILD, Network, edit, preloading
from namespaces import (
    EAL,
    LAB,
    RIGHT,
    TWO_CPUS,
    kill_in_netlab,
    netlab_files,
    ping,
    set_devices,
    start_node,
    stop_node,
    use_dpdks_driver,
    wait_until,
)


@pytest.fixture
def faulty(tmp_path):
    """The environment that preloads faulty_cores.c, which takes its orders from tmp_path."""
    return preloading(BUILD / "tests/e2e/support/libfaulty_cores.so", FAULTY_CORES=tmp_path)


@pytest.fixture
def router(lab):
    """A router with two workers that needs no wires."""
    set_devices(lab, "r1", "net_null0,no-rx=1", "net_null1,no-rx=1")
    edit(lab.file("r1"), lambda contents: contents.update(cores=TWO_CPUS))
    return lab


def restart_source(sandbox, env, *options):
    """Brings up a netlab whose source has two workers, serves metrics and runs in env."""
    sandbox.netlab("up", "--protocol", "epic-l3", "--hops", 2, "--mtu", 1500, *options)
    kill_in_netlab(sandbox, "src")
    sandbox.shell("ip -n pv-src link set lo up")
    edit(netlab_files(sandbox).file("src"), lambda c: c.update(cores=TWO_CPUS, metrics=9253))
    place = {"netns": "pv-src", "env": env, "eal": use_dpdks_driver(sandbox, "src", queues=2)}
    node = start_node(sandbox, Network(Path(LAB)), "source", "src", **place)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    return node


def hang(folder, worker):
    """Orders a worker to hang, and waits until it does."""
    (folder / f"hang-{worker}").touch()
    wait_until((folder / f"hanging-{worker}").exists)


@pytest.mark.parametrize("worker", [0, 1])
def test_a_node_names_its_stuck_worker_and_goes_on_when_it_wakes(sandbox, faulty, tmp_path, worker):
    def reload(status):
        return sandbox.run("pvctl", "reload", f"{LAB}/src.yaml", status=status)

    def workers_up():
        page = sandbox.fetch("http://127.0.0.1:9253/metrics", netns="pv-src")
        return [f'pathval_worker_up{{worker="{i}"}} 1' in page for i in (0, 1)], page

    # Lost probes would change the session, and the reload would be refused behind that change.
    node = restart_source(sandbox, faulty, "--set", "probe_interval=off")
    # This replaces the session, the routes and the links that the worker is in the middle of using.
    prefixes = ["0.0.0.0/0", "10.0.0.0/16"]
    edit(netlab_files(sandbox).file("src"), lambda c: c["paths"][0].update(prefixes=prefixes))
    hang(tmp_path, worker)
    assert f"not yet in force on every worker: worker {worker} is stuck" in reload(status=1)
    assert reload(status=1).endswith(f"are still live: worker {worker} is stuck\n")
    assert sandbox.ask("status", "src")["stuck_workers"] == [worker]
    assert f"  worker {worker} is stuck\n" in sandbox.run("pvctl", "status", f"{LAB}/src.yaml")
    up, page = workers_up()
    assert up == [worker != 0, worker != 1] and f'worker_up{{worker="{worker}"}} 0' in page
    setup = sandbox.ask("stats", "src")["setup"]
    assert (setup["reloads"], setup["failed_reloads"]) == (1, 1)

    (tmp_path / f"hang-{worker}").unlink()
    wait_until(lambda: sandbox.ask("status", "src")["stuck_workers"] == [])
    assert workers_up()[0] == [True, True]
    reload(status=0)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    node.send_signal(signal.SIGTERM)
    log = node.communicate(timeout=60)[1]
    assert node.returncode == 0, log
    assert f"warning: worker {worker} is stuck" in log
    assert f"worker {worker} is no longer stuck" in log


def test_a_new_path_does_not_show_what_a_stuck_worker_counted_for_an_old_one(
    sandbox, faulty, tmp_path
):
    def rename(name, status):
        edit(netlab_files(sandbox).file("src"), lambda c: c["paths"][0].update(name=name))
        sandbox.run("pvctl", "provision", *(f"{LAB}/{node}.yaml" for node in ("src", "r1", "dst")))
        sandbox.run("pvctl", "reload", f"{LAB}/src.yaml", status=status)

    restart_source(sandbox, faulty, "--provisioned", "--set", "confirm_timeout=100ms")
    assert sandbox.ask("stats", "src")["paths"][0]["sent"] > 0
    rename("second", status=0)
    time.sleep(1.5)  # until the first path's slot, with its counters, can be used again
    for worker in (0, 1):
        hang(tmp_path, worker)
    rename("third", status=1)
    (path,) = sandbox.ask("stats", "src")["paths"]
    assert (path["name"], path["sent"]) == ("third", 0)


def assert_sigterm_ends(sandbox, node, stats):
    """Asserts that SIGTERM ends a stuck node tidily. Returns the last line of its log."""
    node.send_signal(signal.SIGTERM)
    log = node.communicate(timeout=60)[1]
    assert node.returncode == 1, log
    assert json.loads(stats.read_text())["node"] == "r1"
    assert sandbox.shell("ls /run/pathval") == ""
    return log.splitlines()[-1]


@pytest.mark.parametrize("worker", [0, 1])
def test_sigterm_ends_a_node_with_a_stuck_worker(sandbox, router, faulty, tmp_path, worker):
    stats = tmp_path / "stats.json"
    node = start_node(sandbox, router, "router", "r1", "--stats", stats, env=faulty)
    hang(tmp_path, worker)
    last = assert_sigterm_ends(sandbox, node, stats)
    assert f"worker {worker} is stuck, so the node ends without closing its ports" in last


def test_sigterm_ends_a_node_whose_worker_never_starts(sandbox, router, faulty, tmp_path):
    stats = tmp_path / "stats.json"
    (tmp_path / "hang-launch-1").touch()
    node = start_node(sandbox, router, "router", "r1", "--stats", stats, env=faulty)
    status = ["pvctl", "status", router.file("r1"), "--json"]
    wait_until(lambda: 1 in json.loads(sandbox.run(*status))["stuck_workers"])
    assert "is stuck, so the node ends" in assert_sigterm_ends(sandbox, node, stats)


def test_sigterm_ends_a_node_whose_dpdk_never_starts(sandbox, router, faulty, tmp_path):
    (tmp_path / "hang-init-1").touch()
    node = sandbox.start("pv-router", "-c", router.file("r1"), *EAL, env=faulty)
    wait_until((tmp_path / "hanging-1").exists)
    node.send_signal(signal.SIGTERM)
    assert "the node is stuck in its start" in node.communicate(timeout=60)[1]
    assert node.returncode == 1


def test_a_node_ends_if_dpdk_cannot_start_a_worker(sandbox, router, faulty, tmp_path):
    (tmp_path / "no-launch-1").touch()
    node = start_node(sandbox, router, "router", "r1", env=faulty)
    log = node.communicate(timeout=60)[1]
    assert node.returncode == 1
    assert log == "pv-router: DPDK cannot start worker 1 on lcore 1: Broken pipe\n"


def test_only_workers_use_the_pools_of_frames(sandbox, faulty):
    """The controller sends and receives set-up and probes, more of them than it has frames."""
    node = restart_source(sandbox, faulty)
    edit(netlab_files(sandbox).file("src"), lambda c: c.update(probe_interval="20ms"))
    sandbox.run("pvctl", "reload", f"{LAB}/src.yaml")
    wait_until(lambda: sandbox.ask("stats", "src")["probes"]["received"] > 600)
    ping(sandbox, "pv-left", RIGHT[0], 56)
    stop_node(node)

# SPDX-License-Identifier: BSD-3-Clause
"""Provides the fixtures that the end-to-end tests of all areas share."""

import fcntl
import shutil
import subprocess

import pytest
from harness import BUILD, ROOT, Lab, Network, edit, run
from kept import PROGRAMS, RELEASE
from namespaces import Sandbox
from wireshark_harness import Tshark


@pytest.fixture
def lab(tmp_path):
    """A provisioned lab of src, r1 and dst with EPIC L3."""
    return Lab(tmp_path / "lab")


@pytest.fixture
def in_band_example(tmp_path):
    """A copy of the network in support/example/, with new keys."""
    network = Network(tmp_path / "example")
    shutil.copytree(ROOT / "tests/e2e/support/example", network.folder)

    def make_keys(contents):
        for node in contents["nodes"]:
            key_file = network.folder / f"{node['name']}.key"
            node["public_key"] = run("pvctl", "keygen", key_file).stdout.strip()

    edit(network.file("network"), make_keys)
    network.files = [network.file(n) for n in ("office", "firewall", "transit", "datacenter")]
    return network


@pytest.fixture
def example(in_band_example):
    """The example network with session files for capture mode. It is not yet provisioned."""
    for name in ("office", "datacenter"):
        file = in_band_example.file(name)
        file.write_text(f"{file.read_text()}session_file: {name}.sessions\n")
    return in_band_example


@pytest.fixture
def sandbox():
    """Namespaces of its own for a test's live programs, which end with the test."""
    box = Sandbox()
    yield box
    box.close()


@pytest.fixture
def tshark(tmp_path):
    return Tshark(tmp_path)


@pytest.fixture(scope="session")
def old_build():
    """The build of release 0.1. It is made once, and kept inside the current build's folder."""
    folder = BUILD / f"release-{RELEASE}"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build/build.ninja").exists():
            source = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
            if source.returncode != 0:
                pytest.skip(f"this is no git clone with the commit {RELEASE} of release 0.1")
            subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
            options = ["-Dtests=disabled", "-Doptimization=0", "-Ddebug=false"]
            subprocess.run(["meson", "setup", *options, "build"], cwd=folder, check=True)
        subprocess.run(["ninja", "-C", folder / "build", *PROGRAMS], check=True)
    return folder / "build"

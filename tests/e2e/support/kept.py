# SPDX-License-Identifier: BSD-3-Clause
"""Copies the files of a release from tests/fixtures, and sets the date back for them."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import ROOT, Network, preloading

FOLDER = ROOT / "tests/fixtures"
RELEASE = "1b8ed5f"  # the commit of release 0.1
PROGRAMS = ["pvctl", "pv-source", "pv-router", "pv-destination"]
RELEASES = sorted(path.name for path in FOLDER.glob("[0-9]*"))
SINCE_0_2 = RELEASES[1:]  # these also have the folders sites, lab and experiments
MADE_AT_S = 1_767_268_800  # noon of 1 January 2026, whenever they are made
EAST_OUTER_LEN = 14 + 4 + 40  # between r1 and dst: a VLAN tag and IPv6
INSPECT = ["inspect", "--json", "--udp-port", 7000, "src.pcap"]


class Clock:
    """Builds clock.c, which sets the programs' date back before sessions and audits expire."""

    def __init__(self, folder):
        self.library = folder / "clock.so"
        source = Path(__file__).with_name("clock.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.library, source], check=True)

    def env(self, seconds_later=0):
        """Returns an environment whose date is that long after the fixtures were made."""
        shift = MADE_AT_S + seconds_later - int(time.time())
        return os.environ | preloading(self.library, CLOCK_SHIFT_S=shift)


def copy_of(release, folder):
    """Copies a release's files with mode 0600, since git keeps no mode and keys must be private."""
    shutil.copytree(FOLDER / release, folder)
    for file in folder.rglob("*"):
        file.chmod(0o700 if file.is_dir() else 0o600)
    return Network(folder)

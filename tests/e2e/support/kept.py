# SPDX-License-Identifier: BSD-3-Clause
"""The files that each release has left in tests/fixtures, and the date that they are from."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from harness import ROOT, Network, preloading

FOLDER = ROOT / "tests/fixtures"
RELEASES = sorted(path.name for path in FOLDER.glob("[0-9]*"))
MADE_AT_S = 1_767_268_800  # noon of 1 January 2026, whenever they are made
EAST_OUTER_LEN = 14 + 4 + 40  # between r1 and dst: a VLAN tag and IPv6
INSPECT = ["inspect", "--json", "--udp-port", 7000, "src.pcap"]


class Clock:
    """Sets the programs' date back, since sessions, delegations and audits all run out."""

    def __init__(self, folder):
        self.library = folder / "clock.so"
        source = Path(__file__).with_name("clock.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", self.library, source], check=True)

    def env(self, seconds_later=0):
        shift = MADE_AT_S + seconds_later - int(time.time())
        return os.environ | preloading(self.library, CLOCK_SHIFT_S=shift)


def copy_of(release, folder):
    """git keeps no mode, and the programs refuse keys that others can read."""
    shutil.copytree(FOLDER / release, folder)
    for file in folder.iterdir():
        file.chmod(0o600)
    return Network(folder)

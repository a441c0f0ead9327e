# SPDX-License-Identifier: BSD-3-Clause
"""Writes networks with fixed keys, and loads the test vectors in tests/vectors. Runs no program."""

import base64
import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from pathval.model import provision
from pathval.model.crypto import Keys

FOLDER = Path(__file__).resolve().parents[2] / "vectors"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))


def seed(name):
    """Returns a node's secret seed. It is for tests only, since anyone can work it out."""
    return hashlib.sha256(f"pathval test key {name}".encode()).digest()


def member(name, node_id):
    """Returns a node's entry for the network file."""
    public_key = base64.b64encode(Keys(seed(name)).public).decode()
    return {"name": name, "id": node_id, "public_key": public_key}


def _as_yaml(settings):
    def text(value):
        return value if isinstance(value, str) else json.dumps(value)

    return "".join(f"{key}: {text(value)}\n" for key, value in settings.items())


def write_network(folder, network, nodes):
    """Writes the network file, and each node's file and key. Returns the nodes' files."""
    folder.mkdir(exist_ok=True)
    (folder / "network.yaml").write_text(_as_yaml({"version": 1, **network}))
    for name, settings in nodes.items():
        key = folder / f"{name}.key"
        key.touch(0o600)
        key.write_text(f"pathval-secret-key 1 {base64.b64encode(seed(name)).decode()}\n")
        common = {
            "version": 1,
            "name": name,
            "network": "network.yaml",
            "key_file": key.name,
            "session_file": f"{name}.sessions",
            "allow_forgeable": True,
            "replay_rate": 100000,
        }
        if settings["role"] != "router":
            common |= {"audit_log": f"{name}.audit", "audit_records": 256, "confirm_store": 4096}
        chosen = {key: value for key, value in (common | settings).items() if value is not None}
        (folder / f"{name}.yaml").write_text(_as_yaml(chosen))
    return [folder / f"{name}.yaml" for name in nodes]


class Frame(NamedTuple):
    time_us: int
    sender: str
    receiver: str
    data: bytes


class Vector:
    def __init__(self, name):
        contents = json.loads((FOLDER / f"{name}.json").read_text())
        assert (contents["format"], contents["version"]) == ("pathval-vectors", 1)
        self.network, self.nodes = contents["network"], contents["nodes"]
        self.protocol = self.nodes["src"]["paths"][0]["protocol"]
        self.frames = [Frame(*row[:3], bytes.fromhex(row[3])) for row in contents["frames"]]
        self.on_links = [f for f in self.frames if "lan" not in (f.sender, f.receiver)]

    def write(self, folder):
        """Writes the vector's files.

        The model provisions them, since pvctl cannot for a past time.
        """
        files = write_network(folder, self.network, self.nodes)
        provision(files, epochs=1, now_ns=self.frames[0].time_us * 1000)

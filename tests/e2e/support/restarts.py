# SPDX-License-Identifier: BSD-3-Clause
"""A netlab whose path has a backup, with traffic that goes on while its nodes are restarted.

pv-a-host --- a ===== r1 ===== b --- pv-b-host
               \\===== r2 =====/
"""

import re

from namespaces import LAB, kill_in_netlab, netlab_files, start_node, stop_node, wait_until

TOPOLOGY = """
version: 1
sites: [a, b]
routers: [r1, r2]
links: [[a, r1, b], [a, r2, b]]
paths: [{from: a, to: b, name: main, via: r1, backups: [{name: spare, via: r2}]}]
"""
ROLES = {"a": "source", "r1": "router", "r2": "router", "b": "destination"}


class Diamond:
    """The lab, with a ping every 20 ms from one host to the other."""

    def __init__(self, sandbox, folder, more=""):
        self.sandbox, self.nodes, self.counted = sandbox, {}, 0
        (folder / "topology.yaml").write_text(TOPOLOGY + more)
        sandbox.netlab("up", "--topology", folder / "topology.yaml")
        self.files = netlab_files(sandbox)
        self.await_main_path()
        self.replies = folder / "replies"
        self.replies.touch()
        sandbox.start("sh", "-c", f"exec ping -i 0.02 10.2.0.2 >{self.replies}", netns="pv-a-host")
        self.lost()

    def paths(self):
        """Returns the source's status of the path and of its backup."""
        return self.sandbox.ask("status", "a")["paths"][:2]

    def await_main_path(self):
        def is_settled():
            main, spare = self.paths()
            return main["in_use"] and main["state"] == spare["state"] == "up"

        wait_until(is_settled)

    def answered(self):
        return {int(seq) for seq in re.findall(r"icmp_seq=(\d+) ttl", self.replies.read_text())}

    def lost(self):
        """Waits until pings are answered, and returns how many were lost since the last call."""
        before = len(self.answered())
        wait_until(lambda: len(self.answered()) >= before + 10)
        first, self.counted = self.counted, max(self.answered())
        # A reply may be overtaken by later ones that take another path.
        wait_until(lambda: max(self.answered()) >= self.counted + 10)
        return len(set(range(first + 1, self.counted + 1)) - self.answered())

    def pvctl(self, command, name, *options, status=0):
        return self.sandbox.run("pvctl", command, f"{LAB}/{name}.yaml", *options, status=status)

    def restart(self, name):
        if name in self.nodes:
            stop_node(self.nodes[name])
        else:
            kill_in_netlab(self.sandbox, name)
        role = ROLES[name]
        self.nodes[name] = start_node(self.sandbox, self.files, role, name, netns=f"pv-{name}")

# SPDX-License-Identifier: BSD-3-Clause
"""Tests a reload that fails at its last step, after it has allocated the new state."""

import re
from pathlib import Path

from harness import Lab, edit
from namespaces import set_devices, start_node, stop_node


def test_a_failed_reload_leaves_nothing_behind(sandbox, tmp_path):
    def reload(name, protocol, status):
        """Provisions another path. The slots of the earlier sessions stay taken."""
        edit(lab.file("src"), lambda c: c["paths"][0].update(name=name, protocol=protocol))
        lab.provision()
        return sandbox.run("pvctl", "reload", lab.file("dst"), status=status)

    def memory_mb():
        """Returns what the node has allocated, whether or not traffic has made it resident."""
        return int(re.search(r"VmData:\s+(\d+)", (process / "status").read_text())[1]) >> 10

    # EPIC L0 needs no replay filter and no confirmation store. These take 50 MB each.
    settings = ["max_sessions=4", "confirm_timeout=600s", "replay_rate=2000000"]
    lab = Lab(tmp_path, "epic-l0", 1, *(word for each in settings for word in ("--set", each)))
    set_devices(lab, "dst", "net_null0,no-rx=1", "net_null1,no-rx=1")
    sandbox.keep_asans_memory_flat()
    node = start_node(sandbox, lab, "destination", "dst")
    process = Path(f"/proc/{node.pid}")
    for name in ("second", "third", "fourth"):
        reload(name, "epic-l0", status=0)
    before = memory_mb()

    edit(lab.file("dst"), lambda c: c["policy"][0].update(protocols=["epic-l3", "opt-retro"]))
    edit(lab.file("dst"), lambda c: c.update(audit_log="refused.audit"))
    assert "max_sessions: the old and the new" in reload("fifth", "epic-l3", status=1)
    assert "refused.audit" not in (process / "maps").read_text()
    assert not (tmp_path / "refused.audit").exists()
    assert memory_mb() - before < 25

    # The next reload can name another log, and gets the filter and the store.
    edit(lab.file("dst"), lambda c: c["policy"][0]["protocols"].append("epic-l0"))
    edit(lab.file("dst"), lambda c: c.update(audit_log="kept.audit"))
    reload("fourth", "epic-l0", status=0)
    assert "kept.audit" in (process / "maps").read_text()
    assert memory_mb() - before > 75
    stop_node(node)

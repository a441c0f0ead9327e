# SPDX-License-Identifier: BSD-3-Clause
"""pv-router on DPDK's PCI drivers. tests/pci/run prepares and runs these.

pv-left --- pv-src === [NIC  pv-router in QEMU  NIC] === pv-dst --- pv-right
"""

import re

import pytest
from guest import Guest
from namespaces import RIGHT, Sandbox, lab_down, ping, transfer, wait_until

VIRTIO = "virtio-net-pci,disable-legacy=on,iommu_platform=on"

# The NIC, the links' MTU and form, the node's cores and the NIC's queues.
CASES = {
    "e1000": ("e1000", 1500, "", 1, 1),
    "e1000e-jumbo-ipv6-two-cores": ("e1000e", 9000, "--ipv6", 2, 1),
    "virtio-jumbo-ipv6": (VIRTIO, 9000, "--ipv6", 1, 1),
    "virtio-vlan-ethernet": (VIRTIO, 1500, "--vlan 9 --encapsulation ethernet", 1, 1),
    "virtio-rss": (f"{VIRTIO},mq=on,rss=on,vectors=6", 1500, "", 2, 2),
    "vmxnet3": ("vmxnet3", 1500, "", 1, 1),
}


@pytest.fixture
def sandbox(tmp_path):
    box = Sandbox()
    yield box
    for console in tmp_path.glob("console"):
        print(console.read_text(errors="replace"))
    box.close()


@pytest.mark.parametrize("nic, mtu, form, cores, queues", CASES.values(), ids=CASES)
def test_a_nic_carries_ping_and_tcp(sandbox, tmp_path, nic, mtu, form, cores, queues):
    # The guest takes its time from a clock that counts whole seconds.
    options = ["--protocol", "epic-l3", "--hops", 2, "--mtu", mtu, "--set", "skew=3s"]
    path_mtu = int(re.search(r"up to (\d+)", sandbox.netlab("up", *options, *form.split()))[1])
    sandbox.shell("ip -n pv-left route change default via 192.0.2.1")  # without its MTU of 1500
    sandbox.shell("ip -n pv-right route change default via 198.51.100.1")
    guest = Guest(sandbox, tmp_path, nic, mtu, cores, queues)
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    for size in (0, path_mtu - 28):
        ping(sandbox, "pv-left", RIGHT[0], size)
    ping(sandbox, "pv-left", RIGHT[1], 1000)
    transfer(sandbox, 2)

    guest.set_link("east", "down")
    assert not sandbox.answers("pv-left", RIGHT[0])
    guest.set_link("east", "up")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))

    status, stats = guest.stop()
    for port in status["ports"]:
        assert (port["mtu"], port["queues"], port["hands_off"]) == (mtu, queues, queues < cores)
    assert all(worker["frames"] > 0 for worker in stats["workers"])
    assert stats["received"] == stats["forwarded"] + sum(stats["dropped"].values())
    for counts in (stats, *lab_down(sandbox, tmp_path / "stats").values()):
        assert not {"bad_checksum", "bad_proof", "truncated"} & set(counts["dropped"])

# SPDX-License-Identifier: BSD-3-Clause
"""Tests pv-router on DPDK's PCI drivers. tests/pci/run prepares and runs these tests.

pv-left --- pv-src === [NIC  pv-router in QEMU  NIC] === pv-dst --- pv-right
"""

import re

import pytest
from guest import Guest, Machine, output_of
from namespaces import RIGHT, Sandbox, lab_down, ping, transfer, wait_until, widen_lan

DPDK = output_of("pkg-config", "--modversion", "libdpdk")
MEMBER = "slave" if DPDK < "23.11" else "member"
VIRTIO = "virtio-net-pci,disable-legacy=on,iommu_platform=on"
BONDS = tuple(f"net_bonding{i},mode=1,{MEMBER}=0000:00:0{3 + i}.0" for i in (0, 1))
TWO_CORES = {"cores": "0-1", "cpus": 2}

# The machine, and the links' MTU and form.
CASES = {
    "e1000": (Machine("e1000"), 1500, ""),
    "virtio-bond-isolcpus": (
        Machine(VIRTIO, cores="1", cpus=2, kernel_options="isolcpus=1", devices=BONDS),
        1500,
        "",
    ),
    "e1000e-jumbo-ipv6-two-cores": (Machine("e1000e", **TWO_CORES), 9000, "--ipv6"),
    "virtio-jumbo-ipv6": (Machine(VIRTIO), 9000, "--ipv6"),
    "virtio-vlan-ethernet": (Machine(VIRTIO), 1500, "--vlan 9 --encapsulation ethernet"),
    "virtio-rss": (Machine(f"{VIRTIO},mq=on,rss=on,vectors=6", queues=2, **TWO_CORES), 1500, ""),
    "virtio-no-rss": (Machine(f"{VIRTIO},mq=on,vectors=6", queues=2, **TWO_CORES), 1500, ""),
    "vmxnet3": (Machine("vmxnet3"), 1500, ""),
}

UNIT = "/bin/setpriv --bounding-set=-all,+ipc_lock,+net_admin,+net_raw"  # as systemd's has them
# The manual's two ways without an IOMMU, each with no more capabilities than it names.
WITHOUT_IOMMU = {
    "vfio": f"""
        rmmod vfio_pci vfio_pci_core vfio_iommu_type1 vfio
        insmod /vfio-noiommu.ko; modprobe vfio-pci
        attempt unbound
        echo 1 >/sys/module/vfio/parameters/enable_unsafe_noiommu_mode
        bind_nics
        attempt no-rawio {UNIT},+sys_admin
        attempt no-admin {UNIT},+sys_rawio
        wrapper="{UNIT},+sys_rawio,+sys_admin"
    """,
    "uio": f"""
        attempt unbound
        modprobe uio_pci_generic; driver=uio_pci_generic
        bind_nics
        attempt no-admin {UNIT}
        wrapper="{UNIT},+sys_admin"
    """,
}
# A serial port shares its slot, and so its IOMMU group, with the first NIC.
MISTAKES = f"""
    attempt unbound
    bind_nics
    attempt group
    cp /lab/r1.yaml /r1.yaml; sed -i -E 's/device: .*0([34]).0.*/device: net_ring\\1/' /lab/r1.yaml
    eal="-a 00:03.0" attempt allowed timeout 10
    cp /r1.yaml /lab/r1.yaml
    echo 0000:00:03.1 >/sys/bus/pci/devices/0000:00:03.1/driver/unbind
    eal=--no-pci attempt no-pci
    library=$(find /usr/lib -name 'librte_net_e1000.so.*')
    mv $library /library; attempt driver; mv /library $library
    wrapper="{UNIT}" eal=
"""


@pytest.fixture
def sandbox(tmp_path):
    box = Sandbox()
    yield box
    for console in tmp_path.glob("console"):
        print(console.read_text(errors="replace"))
    box.close()


def boot(sandbox, folder, machine, mtu=1500, form=""):
    """Returns the guest and the path's MTU, once traffic flows."""
    # The guest takes its time from a clock that counts whole seconds.
    options = ["--protocol", "epic-l3", "--hops", 2, "--mtu", mtu, "--set", "skew=3s"]
    path_mtu = int(re.search(r"up to (\d+)", sandbox.netlab("up", *options, *form.split()))[1])
    for side in ("left", "right"):
        widen_lan(sandbox, side, mtu)
    guest = Guest(sandbox, folder, machine, mtu)
    assert "check: 0" in guest.log()
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    return guest, path_mtu


@pytest.mark.parametrize("machine, mtu, form", CASES.values(), ids=CASES)
def test_a_nic_carries_ping_and_tcp(sandbox, tmp_path, machine, mtu, form):
    guest, path_mtu = boot(sandbox, tmp_path, machine, mtu, form)
    for size in (0, path_mtu - 28):
        ping(sandbox, "pv-left", RIGHT[0], size)
    ping(sandbox, "pv-left", RIGHT[1], 1000)
    transfer(sandbox, 2)

    guest.set_link("east", "down")
    assert not sandbox.answers("pv-left", RIGHT[0])
    guest.set_link("east", "up")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))

    status, stats = guest.stop()
    assert len(status["ports"]) == 2 and len(stats["workers"]) == status["workers"]
    for port in status["ports"]:
        assert (port["mtu"], port["queues"]) == (mtu, machine.queues)
        assert port["hands_off"] == (machine.queues < status["workers"])
    assert all(worker["frames"] > 0 for worker in stats["workers"])
    assert stats["received"] == stats["forwarded"] + sum(stats["dropped"].values())
    for counts in (stats, *lab_down(sandbox, tmp_path / "stats").values()):
        assert not {"bad_checksum", "bad_proof", "truncated"} & set(counts["dropped"])


@pytest.mark.parametrize(
    "way, cure, refused",
    [
        ("vfio", "enable_unsafe_noiommu_mode=1", ["no-rawio", "no-admin"]),
        ("uio", "bind the NIC to igb_uio or uio_pci_generic", ["no-admin"]),
    ],
)
def test_a_machine_without_an_iommu(sandbox, tmp_path, way, cure, refused):
    machine = Machine("virtio-net-pci,disable-legacy=on", iommu=False, prepare=WITHOUT_IOMMU[way])
    guest, _ = boot(sandbox, tmp_path, machine)
    transfer(sandbox, 1)
    assert all(cure in text for text in guest.attempt("unbound"))
    for name in refused:
        assert all("without an IOMMU, which takes CAP_SYS_" in t for t in guest.attempt(name))
    guest.stop()


def test_each_mistake_is_named(sandbox, tmp_path):
    serial_port = ("-device", "pci-serial,addr=03.1")
    machine = Machine("e1000,multifunction=on", more_hardware=serial_port, prepare=MISTAKES)
    guest, _ = boot(sandbox, tmp_path, machine)
    for name, words in [
        ("unbound", "dpdk-devbind.py --bind=vfio-pci 0000:00:03.0"),
        ("group", "with 0000:00:03.1 (serial), which Linux uses"),
        ("driver", "(8086:100e); install librte-meta-net"),
    ]:
        assert all(words in text for text in guest.attempt(name))
    for name in ("group", "allowed"):  # in the second, only -a names the NIC
        assert "VFIO group is not viable" in guest.attempt(name)[1]
    assert "leave --no-pci out" in guest.attempt("no-pci")[1]
    guest.stop()

# SPDX-License-Identifier: BSD-3-Clause
"""Tests 'pvctl check --host', and the same diagnoses at a node's start, on a fake /sys and /dev."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import Lab, edit, preloading, refused
from kept import Clock
from namespaces import EAL, set_devices, start_node, stop_node

NIC, OTHER = "0000:3b:00.0", "0000:3b:00.1"
IDS = {"i40e": (0x8086, 0x1572), "ice": (0x8086, 0x159B), "mlx5": (0x15B3, 0x1017), "none": (1, 2)}
TAKEN_PAGES = 30  # by other programs
CPU = min(os.sched_getaffinity(0))
LIBRARIES = subprocess.check_output(["pkg-config", "--variable=libdir", "libdpdk"], text=True)
DRIVERS = next(Path(LIBRARIES.strip()).glob("dpdk/pmds-*"))

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only real root can mount hugetlbfs")


class Machine:
    """A fake /sys and /dev. They start out ready for a router with a NIC on NUMA node 1."""

    def __init__(self, sandbox, lab):
        self.sandbox, self.lab, self.tree = sandbox, lab, lab.folder / "machine"
        self.clock, self.clock_error_us, self.prefix, self.mounts = Clock(lab.folder), 900, [], []
        self.add_nic(NIC, "i40e", "vfio-pci")
        self.write(f"sys/devices/system/cpu/cpu{CPU}/node1/cpulist", CPU)
        self.write("sys/devices/system/node/node0/cpulist", "40-47")
        self.set_hugepages(512)
        self.write("dev/vfio/7", "")
        self.write("dev/hugepages/.keep", "")
        self.mounts.append("mount -t hugetlbfs -o pagesize=2M none /dev/hugepages")
        set_devices(lab, "r1", NIC, "net_ring0")
        edit(lab.file("r1"), lambda contents: contents.update(cores=CPU))

    def write(self, path, text):
        (self.tree / path).parent.mkdir(parents=True, exist_ok=True)
        (self.tree / path).write_text(f"{text}\n")

    def link(self, path, target):
        (self.tree / path).unlink(missing_ok=True)
        if target is not None:
            (self.tree / path).symlink_to(f"../{target}")

    def add_nic(self, address, model, driver, group=7, node=1):
        folder = f"sys/bus/pci/devices/{address}"
        for name, number in zip(("vendor", "device"), IDS[model], strict=True):
            self.write(f"{folder}/{name}", f"{number:#06x}")
        self.write(f"{folder}/numa_node", node)
        self.link(f"{folder}/driver", driver)
        self.link(f"{folder}/iommu_group", group)
        self.write(f"sys/kernel/iommu_groups/{group}/devices/{address}", "")

    def set_hugepages(self, count, node=1):
        pages = f"sys/devices/system/node/node{node}/hugepages/hugepages-2048kB"
        self.write(f"{pages}/free_hugepages", count)
        self.write(f"{pages}/nr_hugepages", count + TAKEN_PAGES)

    def check(self, status):
        """Runs 'pvctl check --host' on the fake machine, and returns its warnings and problems."""
        binds = [f"mount --bind {self.tree}/{name} /{name}" for name in ("sys", "dev")]
        script = "; ".join([*binds, *self.mounts, 'exec "$@"'])
        env = preloading(self.clock.library, CLOCK_ERROR_US=self.clock_error_us)
        command = ["env", *map("=".join, env.items()), "pvctl", "check", "--host"]
        inside = ["unshare", "-m", "sh", "-ec", script, "sh", *self.prefix]
        self.output = self.sandbox.run(*inside, *command, self.lab.file("r1"), status=status)
        found = re.findall(r"^  (?:warning|problem) +(.*)", self.output, re.MULTILINE)
        return [text for text in found if "the workers take every CPU" not in text]


@pytest.fixture
def machine(sandbox, lab):
    return Machine(sandbox, lab)


def only_these_drivers(*names):
    """Returns a shell command that hides all other DPDK drivers but those linked in."""
    names += ("net_ring", "bus_vdev", "bus_pci")
    copies = " ".join(f"{DRIVERS}/librte_{name}.so.*" for name in names)
    return f"mkdir /run/pmds; cp -P {copies} /run/pmds; mount --bind /run/pmds {DRIVERS}"


@needs_root
def test_a_machine_that_is_ready_is_left_as_it_is(machine):
    def contents():
        files = (path for path in machine.lab.folder.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    before = contents()
    assert machine.check(0) == []
    for words in "driver net_i40e", "bound to vfio-pci", "group 7", "NUMA node 1", "within 1 ms":
        assert words in machine.output
    assert contents() == before


@needs_root
@pytest.mark.parametrize(
    "model, driver, group, words",
    [
        ("i40e", "i40e", 7, f"dpdk-devbind.py --bind=vfio-pci {NIC}"),
        ("i40e", None, 7, "is bound to no driver; run: modprobe vfio-pci"),
        ("i40e", "vfio-pci", None, "intel_iommu=on"),
        ("i40e", "vfio-pci", 8, "cannot open /dev/vfio/8"),
        ("mlx5", "vfio-pci", 7, "works through Linux's own driver"),
        ("none", "vfio-pci", 7, "(0001:0002); install librte-meta-net"),
        ("ice", "vfio-pci", 7, "needs /lib/firmware/intel/ice/ddp/ice.pkg"),
        ("mlx5", "mlx5_core", None, None),
    ],
)
def test_a_nic_gets_the_cure_for_its_own_problem(machine, model, driver, group, words):
    machine.add_nic(NIC, model, driver, group)
    machine.mounts.append("[ ! -d /lib/firmware ] || mount -t tmpfs none /lib/firmware")
    found = machine.check(1 if words else 0)
    assert [words in text for text in found] == [True] * bool(words), found


@needs_root
def test_a_group_is_viable_only_without_the_kernels_drivers(machine):
    machine.add_nic(OTHER, "i40e", "i40e")
    (found,) = machine.check(1)
    assert f"port west: {NIC} shares IOMMU group 7 with {OTHER} (i40e)" in found
    for driver in ("pcieport", "vfio-pci", None):
        machine.add_nic(OTHER, "i40e", driver)
        assert machine.check(0) == []


@needs_root
def test_a_nic_without_an_iommu_takes_two_capabilities(machine):
    machine.write("sys/kernel/iommu_groups/7/name", "vfio-noiommu")
    machine.write("dev/vfio/noiommu-7", "")
    (found,) = machine.check(0)
    assert "can write to any memory" in found
    for capability in ("sys_rawio", "sys_admin"):
        machine.prefix = ["setpriv", f"--bounding-set=-{capability}"]
        (found,) = machine.check(1)
        assert "takes CAP_SYS_RAWIO and CAP_SYS_ADMIN" in found


@needs_root
def test_the_cure_for_no_iommu_suits_the_kernel(machine):
    machine.add_nic(NIC, "i40e", None, group=None)
    machine.write("sys/module/vfio/refcnt", 0)
    assert machine.check(1)[1].endswith("uio_pci_generic, as this kernel's vfio needs one")
    machine.write("sys/module/vfio/parameters/enable_unsafe_noiommu_mode", "N")
    assert machine.check(1)[1].endswith("load vfio with enable_unsafe_noiommu_mode=1")
    machine.add_nic(NIC, "i40e", "igb_uio", group=None)
    (found,) = machine.check(0)
    assert found.endswith("give the unit CAP_SYS_ADMIN")


@needs_root
def test_a_missing_driver_and_a_bonds_members(machine):
    set_devices(machine.lab, "r1", f"net_bonding0,mode=1,slave={NIC},member={OTHER}", "net_ring0")
    (found,) = machine.check(1)
    assert f"no PCI device {OTHER}" in found and f"{NIC} is bound to vfio-pci" in machine.output
    machine.add_nic(OTHER, "i40e", "vfio-pci")
    machine.mounts.append(only_these_drivers("net_bond"))
    assert ["(8086:1572); install librte-meta-net" in x for x in machine.check(1)] == [True, True]


@needs_root
def test_hugepages_and_cores_belong_on_the_nics_numa_node(machine):
    machine.add_nic(NIC, "i40e", "vfio-pci", node=0)
    pages, cores = machine.check(1)
    assert f"NUMA node 0, and CPU {CPU} on node 1, which is slower; take cores from 40-47" in cores
    megabytes = int(re.search(r"--node 0 --pagesize 2M --mount --reserve (\d+)M", pages)[1])
    machine.set_hugepages(megabytes // 2 - 1, node=0)
    assert f"--reserve {megabytes + 2 * TAKEN_PAGES}M" in machine.check(1)[0]
    machine.set_hugepages(megabytes // 2, node=0)
    assert machine.check(0) == [cores]
    machine.mounts.clear()
    assert "no hugetlbfs is mounted" in machine.check(1)[0]


@needs_root
def test_locked_memory_cpus_and_the_clock(machine):
    for machine.clock_error_us, words in (-1, "install chrony"), (600_000, "may be 600 ms off"):
        (found,) = machine.check(0)
        assert words in found
    machine.clock_error_us = 0
    machine.prefix = ["setpriv", "--bounding-set=-ipc_lock", "prlimit", "--memlock=65536"]
    (found,) = machine.check(1)
    assert "the limit is 64 KB" in found and "ulimit -l" in found
    machine.prefix = []
    edit(machine.lab.file("r1"), lambda contents: contents.update(cores=1023))
    (found,) = machine.check(1)
    assert "CPU 1023 is not among" in found


def test_kernel_interfaces(sandbox, lab):
    def check(status):
        return sandbox.run("pvctl", "check", "--host", lab.file("r1"), status=status)

    set_devices(lab, "r1", "net_af_packet0,iface=one,framecnt=64", "net_ring0")
    assert "port west: there is no interface 'one'" in check(1)
    sandbox.shell("ip link add name one type veth peer name two mtu 9000")
    cures = re.findall(r"run: (ip link set .*)", check(1))
    assert len(cures) == 2
    sandbox.shell("; ".join([*cures, "ip link set two up"]))
    assert not re.search("^  (warning|problem) +port", check(0), re.MULTILINE)
    set_devices(lab, "r1", "net_af_xdp0,iface=one", "net_ring0")
    assert "AF_XDP carries an MTU of at most 3302" in check(1)
    edit(lab.file("r1"), lambda contents: contents["links"].pop())
    assert "the link to dst has no port" in check(1)


@pytest.mark.parametrize(
    "protocol, mtu, prefixes",
    [("epic-l3", 1500, "0.0.0.0/0"), ("symphony", 9000, ["10.0.0.0/8", "2001:db8::/64"])],
)
def test_the_memory_that_it_advises_is_enough_and_not_thrice_that(
    sandbox, tmp_path, protocol, mtu, prefixes
):
    def eal(megabytes):
        return [str(megabytes) if word == "512" else word for word in EAL]

    lab = Lab(tmp_path, protocol, 1, "--mtu", mtu, "--in-band")
    set_devices(lab, "src", "net_ring0", "net_ring1")
    edit(lab.file("src"), lambda contents: contents["paths"][0].update(prefixes=prefixes))
    output = sandbox.run("pvctl", "check", "--host", lab.file("src"))
    megabytes = int(re.search(r"needs about (\d+) MB", output)[1])
    stop_node(start_node(sandbox, lab, "source", "src", eal=eal(megabytes)))
    too_little = ["-c", lab.file("src"), *eal(megabytes // 3)]
    assert "room" in refused("pv-source", *too_little, prefix=sandbox.prefix)


def test_a_start_names_a_driver_that_is_not_installed(sandbox, lab):
    sandbox.shell(only_these_drivers("mempool_ring"))
    set_devices(lab, "r1", "net_af_xdp0,iface=lo", "net_ring0")
    message = refused("pv-router", "-c", lab.file("r1"), *EAL, prefix=sandbox.prefix)
    assert "no installed driver of DPDK makes net_af_xdp0" in message
    assert "install librte-meta-net" in message

# SPDX-License-Identifier: BSD-3-Clause
"""Boots a QEMU guest that takes the place of a netlab's r1. Its NICs reach only that lab."""

import json
import re
import shutil
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ROOT, Network, edit
from namespaces import kill_in_netlab, netlab_files, set_devices

UNPACKED = ROOT / "build/guest"
DRIVERS = ["bus_pci", "bus_vdev", "mempool_ring", "net_bond", "net_e1000", "net_ring"]
DRIVERS += ["net_virtio", "net_vmxnet3"]
SIDES = {"west": ("03", "02:70:76:00:01:02"), "east": ("04", "02:70:76:00:02:01")}


@dataclass
class Machine:
    """The guest's hardware, its kernel options, and the node's cores and devices."""

    nic: str
    cores: str = "0"
    cpus: int = 1
    queues: int = 1
    iommu: bool = True
    devices: tuple = ("0000:00:03.0", "00:04.0")  # with the domain, and without
    kernel_options: str = ""
    more_hardware: tuple = ()
    prepare: str = ""  # commands for init


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def make_initramfs(folder, lab, machine):
    """Packs the programs, their libraries, the kernel modules and the lab's files."""
    tree = folder / "tree"

    def add(file, place=None):
        target = tree / str(place or file).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        # A driver that is there twice would be loaded twice.
        if file in drivers or Path(file).resolve() not in drivers:
            shutil.copy(file, target)
        else:
            target.symlink_to(Path(file).resolve())

    libraries = Path(output_of("pkg-config", "--variable=libdir", "libdpdk").strip())
    drivers = [next(libraries.glob(f"dpdk/pmds-*/librte_{name}.so")).resolve() for name in DRIVERS]
    programs = [BUILD / "pv-router", BUILD / "pvctl", Path(shutil.which("setpriv"))]
    needed = re.findall(r"(/\S+) \(0x", output_of("ldd", *programs, *drivers))
    for file in {*drivers, *needed, libraries / "libgcc_s.so.1"}:  # the last for pthread_cancel
        add(file)
    for program in [*programs, next(UNPACKED.glob("**/bin/busybox"))]:
        add(program, f"bin/{program.name}")
    for pattern in ("vfio*", "irqbypass", "uio", "uio_pci_generic"):
        for module in UNPACKED.glob(f"**/modules/**/{pattern}.ko*"):
            add(module, str(module.relative_to(UNPACKED)).removeprefix("usr/"))
    add(UNPACKED / "noiommu/vfio.ko", "vfio-noiommu.ko")
    add(Path(__file__).with_name("init"), "init")
    (tree / "prepare").write_text(machine.prepare)

    shutil.copytree(lab.folder, tree / "lab")
    lab = Network(tree / "lab")
    set_devices(lab, "r1", *machine.devices)
    edit(lab.file("r1"), lambda contents: contents.update(cores=machine.cores))
    subprocess.run(
        "find . | cpio -o -H newc --quiet >../initramfs", shell=True, check=True, cwd=tree
    )
    return folder / "initramfs"


class Guest:
    def __init__(self, sandbox, folder, machine, mtu):
        nic, queues = machine.nic, machine.queues
        self.console, self.monitor = folder / "console", folder / "monitor"
        initramfs = make_initramfs(folder, netlab_files(sandbox), machine)
        kill_in_netlab(sandbox, "r1")
        nics = []
        for side, (slot, mac) in SIDES.items():
            # The NIC takes the veth's address. The kernel finishes offloaded checksums.
            script = f"""
                ip link set pv-{side} address 06{mac[2:]}
                ethtool -K pv-{side} tx off
                ip link add br-{side} up type bridge mcast_snooping 0
                ip tuntap add tap-{side} mode tap {"multi_queue" if queues > 1 else ""}
                ip link set tap-{side} mtu {mtu + 4} master br-{side} up
                ip link set pv-{side} master br-{side}"""
            sandbox.run("sh", "-ec", script, netns="pv-r1")
            tap = f"tap,id={side},ifname=tap-{side},queues={queues},script=no,downscript=no"
            nics += [
                "-netdev",
                tap,
                "-device",
                f"{nic},netdev={side},addr={slot},mac={mac},romfile=",
            ]
        self.qemu = sandbox.start(
            *["sh", "-c", 'mkfifo "$0.in" && exec "$@" <>"$0.in" >"$0" 2>&1', self.console],
            *["qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none"],
            *["-machine", "q35", "-accel", "tcg", "-cpu", "Westmere", "-m", 1024],
            *["-smp", machine.cpus],
            *["-device", "intel-iommu,intremap=on,aw-bits=48"] * machine.iommu,
            *nics,
            *machine.more_hardware,
            *["-serial", "stdio", "-monitor", f"unix:{self.monitor},server=on,wait=off"],
            *["-kernel", next(UNPACKED.glob("boot/vmlinuz-*")), "-initrd", initramfs, "-append"],
            "console=ttyS0 quiet panic=-1 intel_iommu=on hugepages=200 cryptomgr.notests "
            + machine.kernel_options,
            netns="pv-r1",
        )
        self.await_line("\npv-router: r1 is running on")

    def log(self):
        return self.console.read_text(errors="replace") if self.console.exists() else ""

    def await_line(self, words, count=1):
        deadline = time.monotonic() + 300
        while self.log().count(words) < count:
            assert self.qemu.poll() is None and time.monotonic() < deadline, self.log()
            time.sleep(0.1)

    def attempt(self, name):
        """Returns what 'pvctl check --host' and the node printed in one of init's attempts."""
        return re.search(rf"^attempt {name}: (.*)\|\|\|(.*)", self.log(), re.MULTILINE).groups()

    def set_link(self, side, state):
        """Pulls a cable or plugs it in, and waits until the node has noticed."""
        words = f"the link of the port {side} is {state}"
        before = self.log().count(words)
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self.monitor))
            monitor.sendall(f"set_link {side} {'on' if state == 'up' else 'off'}\n".encode())
            self.await_line(words, before + 1)

    def stop(self):
        """Shuts the guest down, and returns the node's last status and its counters."""
        Path(f"{self.console}.in").write_text("\n")
        self.qemu.wait(timeout=120)
        result = json.loads(re.search(r"^result: (.*)", self.log(), re.MULTILINE)[1])
        assert result["exit"] == 0, self.log()
        return result["status"], result["stats"]

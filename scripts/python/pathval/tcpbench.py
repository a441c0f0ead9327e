# SPDX-License-Identifier: BSD-3-Clause
"""Measures one TCP stream through two pathval gateways, and through two of wireguard-go.

    pv-left --- pv-src === pv-dst --- pv-right

Each round makes this lab with scripts/netlab and measures pathval. It then stops the two nodes,
starts wireguard-go in their namespaces, and measures again on the same wires. scripts/tcpbench runs
this module as root with a private /run.
"""

import argparse
import json
import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from .replay.errors import Failure
from .replay.programs import complaint, pvctl
from .reproduce.estimate import estimate

FORMAT_VERSION = 1
LINK_MTU = 1500
WIREGUARD_OVERHEAD = 60  # IPv4, UDP, and WireGuard's header and tag
WIREGUARD_PORT = 51820
SERVER = "198.51.100.2"
NETLAB_STATE = Path("/run/pathval-netlab")
PATIENCE_S = 30


@dataclass(frozen=True)
class Gateway:
    """A node of the lab, with the addresses that Linux needs to take its place."""

    name: str
    lan_interface: str
    lan_prefix: str  # the first three bytes of a /24, in which the gateway is .1
    link_interface: str
    link_address: str

    @property
    def namespace(self) -> str:
        return f"pv-{self.name}"


SOURCE = Gateway("src", "pv-west", "192.0.2", "pv-east", "203.0.113.1")
DESTINATION = Gateway("dst", "pv-east", "198.51.100", "pv-west", "203.0.113.2")


def log(message: str) -> None:
    print(f"tcpbench: {message}", file=sys.stderr)


def run(*command: str, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise Failure(complaint(Path(command[0]).name, done.returncode, done.stderr))
    return done.stdout


def inside(namespace: str, *command: str) -> list[str]:
    return ["ip", "netns", "exec", namespace, *command]


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"waited {PATIENCE_S} s in vain for {what}")
        time.sleep(0.02)


@contextmanager
def server(name: str, command: Sequence[str], is_ready: Callable[[], object]) -> Iterator[None]:
    """Runs a program from the time that it is ready until the end of the block."""
    with open(NETLAB_STATE / f"{name}.out", "w+", errors="replace") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            wait_until(lambda: process.poll() is not None or is_ready(), f"{name} to start")
            if process.returncode is not None:
                output.seek(0)
                raise Failure(complaint(name, process.returncode, output.read()))
            yield
        finally:
            process.kill()
            process.wait()


@contextmanager
def lab(netlab: str, protocol: str) -> Iterator[None]:
    try:
        run(netlab, "up", "--protocol", protocol, "--hops", "1", "--mtu", str(LINK_MTU))
        yield
    finally:
        run(netlab, "down")


def stop_node(gateway: Gateway) -> None:
    os.kill(int((NETLAB_STATE / f"{gateway.name}.pid").read_text()), signal.SIGTERM)
    wait_until((NETLAB_STATE / f"{gateway.name}.status").exists, f"{gateway.name} to stop")


@contextmanager
def wireguard_end(
    program: str, own: Gateway, peer: Gateway, secrets: dict[Gateway, bytes]
) -> Iterator[None]:
    """Makes Linux route between the LAN of @own and a tunnel to @peer."""
    tunnel = f"wg-{own.name}"
    control = Path(f"/var/run/wireguard/{tunnel}.sock")
    peer_key = X25519PrivateKey.from_private_bytes(secrets[peer]).public_key()
    settings = {
        "set": 1,
        "private_key": secrets[own].hex(),
        "listen_port": WIREGUARD_PORT,
        "public_key": peer_key.public_bytes(Encoding.Raw, PublicFormat.Raw).hex(),
        "endpoint": f"{peer.link_address}:{WIREGUARD_PORT}",
        "allowed_ip": f"{peer.lan_prefix}.0/24",
    }
    wiring = f"""address add {own.lan_prefix}.1/24 dev {own.lan_interface}
        address add {own.link_address}/24 dev {own.link_interface}
        link set {tunnel} mtu {LINK_MTU - WIREGUARD_OVERHEAD} up
        route add {peer.lan_prefix}.0/24 dev {tunnel}
        """
    # Linux shares the CPUs out by session, and netlab gives each node a session of its own.
    command = inside(own.namespace, "setsid", program, "--foreground", tunnel)

    control.unlink(missing_ok=True)
    with server("wireguard-go", command, control.exists):
        with socket.socket(socket.AF_UNIX) as client:
            client.settimeout(PATIENCE_S)
            wait_until(lambda: client.connect_ex(str(control)) == 0, "wireguard-go to listen")
            client.sendall("".join(f"{k}={v}\n" for k, v in settings.items()).encode() + b"\n")
            if (answer := client.recv(100).decode().strip()) != "errno=0":
                raise Failure(f"wireguard-go refuses its settings: {answer}")
        run("ip", "-n", own.namespace, "-batch", "-", stdin=wiring)
        run(*inside(own.namespace, "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward"))
        yield


@contextmanager
def wireguard_for_pathval(program: str) -> Iterator[None]:
    secrets = {SOURCE: os.urandom(32), DESTINATION: os.urandom(32)}
    ping = inside("pv-left", "ping", "-c", "1", "-W", "1", SERVER)
    with ExitStack() as ends:
        for own, peer in (SOURCE, DESTINATION), (DESTINATION, SOURCE):
            stop_node(own)
            ends.enter_context(wireguard_end(program, own, peer, secrets))
        wait_until(
            lambda: subprocess.run(ping, capture_output=True).returncode == 0,
            "a ping to cross wireguard-go",
        )
        yield


def stream(seconds: int) -> dict[str, Any]:
    """Sends one TCP stream from the left host to the right one, and returns iperf3's report."""
    listening = inside("pv-right", "ss", "--no-header", "--listening", "--tcp")
    client = inside("pv-left", "iperf3", "--client", SERVER, "--json", "--time", str(seconds))
    with server("iperf3", inside("pv-right", "iperf3", "--server"), lambda: run(*listening)):
        try:
            done = subprocess.run(client, capture_output=True, timeout=seconds + PATIENCE_S)
            report = json.loads(done.stdout)
        except (subprocess.TimeoutExpired, ValueError):
            raise Failure("iperf3 has stalled, or ended without a report") from None
    if "error" in report:
        raise Failure(f"iperf3: {report['error']}")
    return dict(report["end"])


def wireguard_version(program: str) -> str:
    """Returns the version of the Go module, since --version tells only the last release."""
    built_from = re.search(rb"\nmod\t\S+/wireguard\t(v[!-~]+)", Path(program).read_bytes())
    if built_from:
        return built_from[1].decode()
    return run(program, "--version").partition("\n")[0].removeprefix("wireguard-go ")


def summary(samples: Sequence[float], digits: int) -> dict[str, Any]:
    return {
        "median": round(estimate(samples).median, digits),
        "min": round(min(samples), digits),
        "max": round(max(samples), digits),
        "runs": [round(sample, digits) for sample in samples],
    }


def results(ours: Sequence[float], theirs: Sequence[float]) -> dict[str, Any]:
    """Sums up the rates. A ratio is that of one round, so that a machine's drift cancels out."""
    return {
        "pathval_mbps": summary(ours, 1),
        "wireguard_go_mbps": summary(theirs, 1),
        "ratio": summary([a / b for a, b in zip(ours, theirs, strict=True)], 3),
    }


def measure(options: argparse.Namespace) -> dict[str, Any]:
    program = shutil.which(options.wireguard)
    if program is None:
        raise Failure(f"--wireguard: {options.wireguard} is not a program; name wireguard-go's")
    if not Path("/dev/net/tun").exists():
        raise Failure("wireguard-go needs /dev/net/tun; run 'modprobe tun', or pass the device in")
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    versions = {
        "pathval": pvctl("--version").split()[-1],
        "wireguard_go": wireguard_version(program),
        "iperf3": run("iperf3", "--version").split()[1],
        "linux": platform.release(),
    }
    ours: list[float] = []
    theirs: list[float] = []
    for number in range(1, options.runs + 1):
        with lab(options.netlab, options.protocol):
            ends = [stream(options.seconds)]
            with wireguard_for_pathval(program):
                ends.append(stream(options.seconds))
        for rates, end in zip((ours, theirs), ends, strict=True):
            rates.append(end["sum_received"]["bits_per_second"] / 1e6)
        if not (ours[-1] and theirs[-1]):
            raise Failure("a stream has carried no data; give it more --seconds")
        log(f"run {number}: pathval {ours[-1]:.0f} Mbit/s, wireguard-go {theirs[-1]:.0f} Mbit/s")
    return {
        "version": FORMAT_VERSION,
        "protocol": options.protocol,
        "seconds": options.seconds,
        "link_mtu": LINK_MTU,
        "congestion_control": ends[0].get("sender_tcp_congestion"),
        "cpu": model[1] if model else platform.machine(),
        "usable_cores": len(os.sched_getaffinity(0)),
        "versions": versions,
        **results(ours, theirs),
    }


def text(report: dict[str, Any]) -> str:
    def row(label: str, key: str, form: str) -> str:
        figures = (f"{report[key][column]:>9{form}}" for column in ("median", "min", "max"))
        return f"{label:<22}{''.join(figures)}"

    versions = ", ".join(f"{k.replace('_', '-')} {v}" for k, v in report["versions"].items())
    return "\n".join(
        [
            f"One TCP stream ({report['congestion_control']}), pathval with {report['protocol']}, "
            f"MTU {report['link_mtu']}, {len(report['ratio']['runs'])} x {report['seconds']} s",
            f"{report['usable_cores']} cores of {report['cpu']}; {versions}",
            "",
            f"{'':<22}{'median':>9}{'min':>9}{'max':>9}",
            row("pathval, Mbit/s", "pathval_mbps", ".0f"),
            row("wireguard-go, Mbit/s", "wireguard_go_mbps", ".0f"),
            row("ratio", "ratio", ".2f"),
        ]
    )


def count(word: str) -> int:
    if not word.isdecimal() or not 1 <= int(word) <= 3600:
        raise argparse.ArgumentTypeError(f"give a whole number from 1 to 3600, not '{word}'")
    return int(word)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/tcpbench",
        description="Measures one TCP stream through two pathval gateways on veth pairs, and "
        "through wireguard-go on the same wires, in turns. It uses sudo unless it is run as root.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--protocol", default="epic-l3", metavar="P", help="pathval's (default epic-l3)")
    add("--runs", type=count, default=7, metavar="N", help="of each side (default 7)")
    add("--seconds", type=count, default=4, metavar="N", help="of each run (default 4)")
    add("--wireguard", metavar="PROGRAM", help="a wireguard-go to use instead of building one")
    add("--json", action="store_true", help="print the results as JSON")
    # These two are for scripts/tcpbench.
    add("--netlab", help=argparse.SUPPRESS)
    add("--print-wireguard", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse()
    if options.print_wireguard:
        print(options.wireguard)
        return 0
    for stop in signal.SIGTERM, signal.SIGHUP:
        signal.signal(stop, signal.default_int_handler)  # so that the lab is taken down
    try:
        report = measure(options)
        print(json.dumps(report, indent=2) if options.json else text(report))
        return 0
    except (Failure, OSError) as error:
        log(str(error))
    except KeyboardInterrupt:
        log("stopped")
    return 1


if __name__ == "__main__":
    sys.exit(main())

# SPDX-License-Identifier: BSD-3-Clause
"""Has the programs write the outputs that a release keeps, so that later ones can be compared."""

import json

from harness import run
from namespaces import LAB, ping, wait_until
from offered import metrics_in

SIMULATION = "--hops 3 --protocol epic-l3 --seconds 0.2 --seed 1 --fault alter,share=10%"
BENCHMARKS = {
    "bench": "bench --protocol opt --role source --hops 2 --payload 64 --packets 1024 --repeat 2",
    "setup": "bench --protocol opt --role setup --hops 2 --seconds 0.01",
}
SWEEP = ["--repeats", 1, "--seconds", 0.005]


def of_experiments(folder):
    """Writes the JSON and the tables of a simulation and of the benchmarks into a folder."""
    run("pv-sim", *SIMULATION.split(), "--out", folder / "sim")
    for name, line in BENCHMARKS.items():
        for form in "json", "csv":
            done = run("pv-trafficgen", *line.split(), "--set", "replay=off", f"--{form}")
            (folder / f"{name}.{form}").write_text(done.stdout)


def of_a_live_lab(sandbox, topology, scratch):
    """Runs the lab of a release's topology, and returns what its nodes tell.

    The lab stays up, and keeps its evidence in /run/evidence.
    """

    def has_a_round_trip_time(name):
        return all(path["rtt_us"] for path in sandbox.ask("status", name)["paths"])

    sandbox.serve_metrics_in_netlab(scratch)
    sandbox.netlab("up", "--topology", topology, "--set", "evidence=/run/evidence")
    ping(sandbox, "pv-shop-host", "10.2.0.2", 100)
    wait_until(lambda: has_a_round_trip_time("shop"))
    located = sandbox.run("pvctl", "locate", f"{LAB}/shop.yaml", "cards", "--seconds", 1, "--json")
    told, pages = {"locate": json.loads(located)}, ""
    for name in "shop", "r1", "bank":
        told[name] = {what: sandbox.ask(what, name) for what in ("status", "stats")}
        pages += sandbox.fetch("http://127.0.0.1:9253/metrics", f"pv-{name}")
        told[name]["stats"]["dropped"].clear()  # which reasons occur differs from run to run
    for hop in told["locate"]["hops"]:
        hop["forward"]["drops"].clear()
        hop["reverse"]["drops"].clear()
    return told | {"metrics": metrics_in(pages)}


def report_on(folder, form):
    """Returns the report on the evidence that a release's lab has left."""
    claim = ["--prefix", "10.1.0.0/24", "--must-pass", "r1", f"--{form}"]
    return run(
        "pvctl", "report", "--network", "network.yaml", "evidence", *claim, cwd=folder
    ).stdout

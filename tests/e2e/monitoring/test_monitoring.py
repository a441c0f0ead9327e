# SPDX-License-Identifier: BSD-3-Clause
"""Tests the metrics, the alert rules and the dashboard with Debian's Prometheus, and draining."""

import json
import re
import subprocess
import sys
import urllib.parse

import pytest
import yaml
from harness import ROOT, Lab, udp_frames
from namespaces import LAB, wait_until
from restarts import ROLES, Diamond

pytestmark = pytest.mark.tools

ALERTS = ROOT / "scripts/monitoring/alerts.yaml"
DASHBOARD = ROOT / "scripts/monitoring/dashboard.json"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]

# For each alert: its series, each with the values that make it fire and those that keep it quiet.
# There is a value for each minute, and the alert is looked at after 70.
ON, OFF, BRIEFLY_ON, BRIEFLY_OFF = "1x70", "0x70", "0x69 1", "1x69 0"
PATH = 'source="a",path="p"'
CASES = {
    "NodeDown": [("up", OFF, BRIEFLY_OFF)],
    "WorkerStuck": [('pathval_worker_up{worker="1"}', OFF, BRIEFLY_OFF)],
    "Overloaded": [
        ('pathval_dropped_total{reason="tx_full"}', "0+6x70", "0+4x70"),
        ('pathval_dropped_total{reason="service_dropped"}', OFF, "0+500x70"),
        ("pathval_missed_by_ports_total", "0+6x70", "0+4x70"),
        ("pathval_received_total", "0+1000x70", "0+1000x70"),
    ],
    "ReloadFailed": [("pathval_reload_failed", ON, BRIEFLY_ON)],
    "EvidenceLost": [("pathval_evidence_up", OFF, BRIEFLY_OFF)],
    "NetworkFilesDiffer": [
        ('pathval_network_info{digest="1"}', ON, ON),
        ('pathval_network_info{digest="2"}', ON, "_x60 1x10"),
    ],
    "LeftDraining": [('pathval_drain_state{state="serving"}', OFF, "1x20 0x50")],
    "PortDown": [('pathval_port_up{port="west"}', OFF, BRIEFLY_OFF)],
    "NeighborSilent": [('pathval_link_answers{peer="r"}', "1 0x70", OFF)],
    "ClockOffset": [
        ('pathval_link_clock_offset_seconds{peer="r"}', "-0.6x70", "0.4x70"),
        ('pathval_link_clock_offset_seconds{peer="s"}', OFF, OFF),
        ("pathval_clock_skew_limit_seconds", ON, ON),
    ],
    "BadProofs": [('pathval_dropped_total{reason="bad_proof"}', BRIEFLY_ON, "0 5x70")],
    "TrafficCutOff": [
        (f'pathval_path_active{{{PATH},kind="main"}}', ON, OFF),
        (f'pathval_path_state{{{PATH},state="down"}}', ON, ON),
        ('pathval_path_active{source="a",path="q",kind="backup"}', OFF, ON),
    ],
    "PathDown": [('pathval_path_up{path="p"}', OFF, BRIEFLY_OFF)],
    "PathDegraded": [(f'pathval_path_state{{{PATH},state="degraded"}}', ON, "1x60 stale")],
    "TrafficOnBackup": [
        (f'pathval_path_active{{{PATH},kind="backup"}}', ON, OFF),
        ('pathval_path_active{source="a",path="q",kind="main"}', OFF, ON),
    ],
    "SessionsExpire": [
        (
            f'pathval_session_expiry_timestamp_seconds{{{PATH},set_up="provisioned"}}',
            "90000x70",
            "91000x70",
        ),
        (f'pathval_session_expiry_timestamp_seconds{{{PATH},set_up="in_band"}}', ON, ON),
    ],
    "SetupFallsBack": [(f'pathval_setup_fallback{{{PATH},node="r"}}', ON, "_x20 1x50")],
    "ApplianceDown": [('pathval_service_up{port="inside",vlan="0"}', OFF, BRIEFLY_OFF)],
    "ApplianceChangesPackets": [
        ('pathval_service_verdicts_total{verdict="mismatch"}', "0+100x70", "0+10x70"),
        ('pathval_service_verdicts_total{verdict="dropped"}', OFF, "0+1000x70"),
    ],
}

# It fetches each URL that it reads, which is much cheaper than a process for each.
CLIENT = """
import sys, urllib.request
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for url in sys.stdin:
    print(opener.open(url.strip(), timeout=60).read().decode().strip(), flush=True)
"""


@pytest.fixture(scope="module")
def programs():
    """The folder with prometheus and promtool."""
    subprocess.run(
        ["bash", "-ec", "source scripts/common.sh; need_prometheus"], cwd=ROOT, check=True
    )
    return ROOT / "build/prometheus/usr/bin"


def test_each_alert_fires_and_stays_quiet(programs, tmp_path):
    def group(fires):
        """Has all alerts fire or stay quiet. Each has a job of its own, to keep them apart."""
        series, checks = [], []
        for alert, inputs in CASES.items():
            job = f'job="{"pathval" if alert == "NodeDown" else alert}"'
            for name, loud, quiet in inputs:
                metric, _, labels = name.rstrip("}").partition("{")
                name = f'{metric}{{{job},instance="n",{labels}}}'
                series.append({"series": name, "values": loud if fires else quiet})
            firing = f'count(ALERTS{{{job},alertname="Pathval{alert}",alertstate="firing"}})'
            expected = [{"labels": "{}", "value": 1}] if fires else []
            checks.append({"expr": firing, "eval_time": "70m", "exp_samples": expected})
        return {"interval": "1m", "input_series": series, "promql_expr_test": checks}

    assert [rule["alert"] for rule in RULES] == [f"Pathval{alert}" for alert in CASES]
    manual = (ROOT / "docs/how-to/watching.md").read_text()
    told = re.findall(r"^\| `(Pathval\w+)` \| (\w+)", manual, re.MULTILINE)
    assert dict(told) == {rule["alert"]: rule["labels"]["severity"] for rule in RULES}
    tests = [group(fires=True), group(fires=False)]
    file = tmp_path / "tests.yaml"
    file.write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": tests}))
    subprocess.run([programs / "promtool", "test", "rules", file], check=True)


@pytest.mark.parametrize("encapsulation", ["udp", "ethernet"])
def test_links_and_paths_count_each_packet_and_byte(tmp_path, encapsulation):
    def counts(entry, way):
        return entry[way], entry["bytes"][way]

    def size(records, less=0):
        return len(records), sum(len(record.data) - less for record in records)

    lab = Lab(tmp_path / "lab", "epic-l1", 2, "--encapsulation", encapsulation)
    packets = udp_frames(40)
    first = lab.through("src", packets)
    second = lab.through("r1", first)
    lab.through("dst", second)
    links = {(name, each["peer"]): each for name in lab.names for each in lab.stats[name]["links"]}
    for ends, frames in (("src", "r1"), first), (("r1", "dst"), second):
        out, back = links[ends], links[ends[::-1]]
        assert counts(out, "sent") == counts(back, "received") == size(frames)
        assert counts(back, "sent") == counts(out, "received") == (0, 0)
    [sender], [receiver] = lab.stats["src"]["paths"], lab.stats["dst"]["paths"]
    assert counts(sender, "sent") == counts(receiver, "delivered") == size(packets, less=14)


class Prometheus:
    """A server on the sandbox's loopback, with a wire of its own to each node."""

    def __init__(self, sandbox, programs, folder):
        self.sandbox = sandbox
        targets = []
        sandbox.shell("ip link set lo up")
        for i, name in enumerate(ROLES):
            sandbox.shell(
                f"ip link add to-{name} up type veth peer name metrics netns pv-{name};"
                f"ip address add 10.250.{i}.1/24 dev to-{name};"
                f"ip -n pv-{name} address add 10.250.{i}.2/24 dev metrics;"
                f"ip -n pv-{name} link set metrics up"
            )
            targets.append({"targets": [f"10.250.{i}.2:9253"], "labels": {"instance": name}})
        settings = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(ALERTS)],
            "scrape_configs": [{"job_name": "pathval", "static_configs": targets}],
        }
        (folder / "prometheus.yaml").write_text(yaml.safe_dump(settings))
        sandbox.start(
            programs / "prometheus",
            f"--config.file={folder}/prometheus.yaml",
            f"--storage.tsdb.path={folder}/data",
            "--web.listen-address=127.0.0.1:9090",
            "--log.level=warn",
        )
        self.client = subprocess.Popen(
            [*sandbox.prefix, sys.executable, "-c", CLIENT],
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        sandbox.children.append(self.client)

    def get(self, what, **parameters):
        url = f"http://127.0.0.1:9090/api/v1/{what}?{urllib.parse.urlencode(parameters)}"
        print(url, file=self.client.stdin, flush=True)
        return json.loads(self.client.stdout.readline())["data"]

    def query(self, expression):
        return self.get("query", query=expression)["result"]

    def firing(self):
        alerts = [each["metric"] for each in self.query('ALERTS{alertstate="firing"}')]
        return {(alert["alertname"], alert.get("instance")) for alert in alerts}


def page_of(sandbox, name):
    return sandbox.fetch("http://127.0.0.1:9253/metrics", f"pv-{name}")


def check_that_counters_survive_a_reload(lab):
    def counts(name):
        events = "sent|received|delivered"
        line = rf'^pathval_(?:link|path)_.*"(?:a|r1|main)",event="(?:{events})". (\d+)'
        return list(map(int, re.findall(line, page_of(lab.sandbox, name), re.MULTILINE)))

    for name, samples in ("a", 8), ("r1", 4):
        before = counts(name)
        lab.pvctl("reload", name)
        after = counts(name)
        assert len(before) == samples
        assert all(0 < old <= new for old, new in zip(before, after, strict=True))
    assert re.search(r"link to a: in [1-9]\d* \(\d+ bytes\), out [1-9]", lab.pvctl("stats", "r1"))


def drain_and_restart_the_firewalls_router(lab):
    sandbox = lab.sandbox
    assert "a is no router" in lab.pvctl("drain", "a", status=1)
    assert lab.pvctl("drain", "r1") == "drained: no traffic crosses the router\n"
    assert "it is drained" in lab.pvctl("status", "r1")
    assert "crosses r1, which is draining" in lab.pvctl("status", "a")
    assert "r1 is draining, and no traffic" in sandbox.shell(f"cat {LAB}/../a.log")
    assert "draining: the sources" in sandbox.shell(f"cat {LAB}/../r1.log")
    assert 'pathval_drain_state{state="drained"} 1' in page_of(sandbox, "r1")
    assert 'pathval_path_drained{source="a",path="main",node="r1"} 1' in page_of(sandbox, "a")
    for page in page_of(sandbox, "a"), page_of(sandbox, "b"):
        assert 'pathval_path_active{source="a",path="spare",kind="backup"} 1' in page
        assert 'pathval_path_active{source="a",path="main",kind="main"} 0' in page

    # The traffic has nowhere else to go now.
    drain = json.JSONDecoder().raw_decode(
        lab.pvctl("drain", "r2", "--seconds", 1, "--json", status=1)
    )[0]
    assert drain["state"] == "draining"
    assert {each["from"] for each in drain["remaining"] if each["packets"] > 0} == {"a", "b"}
    assert lab.pvctl("drain", "r2", "--undo").startswith("serving")

    lab.restart("r1")
    lab.await_main_path()
    assert lab.lost() == 0
    assert sandbox.ask("stats", "r1")["service"]["passed"] > 0


def test_prometheus_watches_a_drain_and_a_firewall_that_dies(sandbox, programs, tmp_path):
    sandbox.serve_metrics_in_netlab(tmp_path)
    lab = Diamond(sandbox, tmp_path, "firewalls: [r1]")
    prometheus = Prometheus(sandbox, programs, tmp_path)
    check_that_counters_survive_a_reload(lab)
    drain_and_restart_the_firewalls_router(lab)

    assert prometheus.firing() == set()
    sandbox.shell("ip -n pv-firewall link set inside down")
    pages = [page_of(sandbox, name) for name in ROLES]
    for page in pages:
        subprocess.run(
            [programs / "promtool", "check", "metrics"], input=page, text=True, check=True
        )
    wait_until(lambda: prometheus.firing() == {("PathvalApplianceDown", "r1")})

    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert [rule["health"] for rule in rules] == ["ok"] * len(RULES)
    served = set(re.findall(r"^# TYPE (\w+)", "".join(pages), re.MULTILINE))
    assert set(re.findall(r"pathval_\w+", ALERTS.read_text())) - served == set()

    dashboard = json.loads(DASHBOARD.read_text())
    queries = [each["expr"] for panel in dashboard["panels"] for each in panel.get("targets", [])]
    assert len(queries) == DASHBOARD.read_text().count('"expr"') > 20
    for query in queries:
        # Without its default, a query has data only if its metrics are there.
        query = query.removesuffix(" or vector(0)").replace("$__rate_interval", "1m")
        assert prometheus.query(query.replace("$instance", ".+")), query
    variable = dashboard["templating"]["list"][1]["query"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": metric}) == sorted(ROLES)

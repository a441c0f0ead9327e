# SPDX-License-Identifier: BSD-3-Clause
"""Tests the OPT family's node options, policy on links and audits through the real programs."""

import json
import time

import pytest
from fake_node import fake_node
from harness import Lab, Record, as_if_from, edit, inner, refused, run, udp_frames
from pathval import model


@pytest.mark.parametrize("mode, catcher", [("off", "dst"), ("always", "r1")])
def test_payload_check(tmp_path, mode, catcher):
    lab = Lab(tmp_path, "opt", 2, "--set", f"payload_check={mode}")
    good, altered = lab.through("src", udp_frames(2))
    assert len(lab.along(["r1", "dst"], [good, altered.flipped(-1)])) == 1
    assert lab.dropped() == {catcher: {"bad_payload": 1}}


def test_short_ovs_need_the_routers_consent(tmp_path):
    lab = Lab(tmp_path, "opt-origin", 3, "--set", "ov_bytes=2")
    assert inner(lab.carry(udp_frames(3))) == inner(udp_frames(3))
    edit(lab.file("r2"), lambda c: c["options"].pop("ov_bytes"))
    message = refused("pvctl", "provision", *map(lab.file, lab.names))
    assert "at r2: options: it takes OVs of 16 bytes or more" in message


@pytest.mark.parametrize("protocol", ["opt-ext", "atomos-sas"])
def test_files_name_the_binding_only_if_it_is_full(tmp_path, protocol):
    """Release 0.1 refuses a file that names an option which it does not know."""
    for binding in ("paper", "full"):
        lab = Lab(tmp_path / binding, protocol, 1, "--set", f"binding={binding}")
        for name in ("src.yaml", "dst.yaml", "src.sessions", "dst.sessions"):
            assert ("binding" in (lab.folder / name).read_text()) == (binding == "full")
    edit(lab.file("src"), lambda c: [c.pop("options"), c["paths"][0].pop("options")])
    message = refused("pvctl", "provision", *map(lab.file, lab.names))
    assert "at dst: options: it takes only paths with 'binding: full'" in message


def test_an_option_in_the_wrong_place(tmp_path):
    lab = Lab(tmp_path, "opt")
    edit(lab.file("src"), lambda c: c["paths"][0].update(options={"payload_check": "always"}))
    assert "belongs under the options of each node" in refused("pvctl", "check", lab.file("src"))
    edit(lab.file("r1"), lambda c: c.update(options={"mode": "hard"}))
    assert "no protocol has this option for nodes" in refused("pvctl", "check", lab.file("r1"))


def test_a_router_that_verifies_nothing_goes_by_its_neighbors(tmp_path):
    lab = Lab(tmp_path, "opt-trace")
    wrapped = lab.through("src", udp_frames(1))
    rules = [{"protocols": "opt-trace", "sources": "any", "neighbors": n} for n in ("src", "dst")]
    edit(lab.file("r1"), lambda c: c.update(policy=rules))
    assert lab.through("r1", wrapped) == []
    assert lab.dropped() == {"r1": {"refused": 1}}
    edit(lab.file("r1"), lambda c: c["policy"][1].update(neighbors=["src", "dst"]))
    assert len(lab.through("r1", wrapped)) == 1


@pytest.fixture
def retro(tmp_path):
    return Lab(tmp_path, "opt-retro", 3, "--set", "audit_records=64")


def audit(lab, *arguments, status=0):
    return run("pvctl", "audit", *arguments, "r1.yaml", "r2.yaml", cwd=lab.folder, status=status)


def test_an_audit_names_exactly_the_packets_that_skipped_a_router(retro):
    # No router hears of the session.
    run("pvctl", "provision", retro.file("src"), retro.file("dst"))
    before = retro.along(["src", "r1"], udp_frames(20))
    after = retro.through("r2", before)
    skipped = [2, 3, 17]
    arriving = [as_if_from(before[i], 3) if i in skipped else after[i] for i in range(20)]
    # The log lasts from one run to the next.
    assert len(retro.through("dst", arriving[:10]) + retro.through("dst", arriving[10:])) == 20

    for asker in (["dst.yaml"], ["--log", "dst.audit", "src.yaml"]):
        result = json.loads(audit(retro, "--json", *asker, status=1).stdout)
        assert [stray["stamp"] for stray in result["strays"]] == [
            before[i].data[50:58].hex() for i in skipped
        ]
        assert (result["checked"], result["off_path"]) == (20, 3)
    lines = audit(retro, "dst.yaml", status=1).stdout.splitlines()
    assert [line.split()[1] for line in lines[:-1]] == ["3", "4", "18"]
    assert lines[-1].startswith("3 of 20 packets left their path")


def test_a_full_log_is_counted_and_does_not_grow(retro):
    retro.carry(udp_frames(100))
    assert retro.stats["dst"]["audit_log"] == {"records": 100, "overwritten": 36}
    assert (retro.folder / "dst.audit").stat().st_size == 64 + 64 * 96
    result = json.loads(audit(retro, "--json", "dst.yaml").stdout)
    assert (result["checked"], result["overwritten"], result["strays"]) == (64, 36, [])


def test_an_audit_that_can_check_nothing_fails(retro):
    retro.carry(udp_frames(1))
    edit(retro.file("src"), lambda c: c["paths"][0].update(name="renamed"))
    retro.provision()
    assert "no record could be checked" in audit(retro, "dst.yaml", status=1).stderr


def carry_in_the_past(lab, days):
    """Has the destination log one packet that the model has sent that many days ago."""
    then_ns = time.time_ns() - days * 86400 * 10**9
    model.provision(map(lab.file, lab.names), epochs=1, now_ns=then_ns)
    (frame,) = model.Node(lab.file("src")).send(inner(udp_frames(1)), then_ns)
    assert len(lab.along(lab.names[1:], [Record(frame, then_ns // 1000)])) == 1


def test_an_audit_fails_and_names_a_router_that_does_not_answer(retro):
    carry_in_the_past(retro, 5)
    carry_in_the_past(retro, 0)
    assert json.loads(audit(retro, "--json", "dst.yaml").stdout)["checked"] == 2
    edit(retro.file("r2"), lambda c: c.update(audit_epochs=2))
    for asker in (["dst.yaml"], ["--log", "dst.audit", "src.yaml"]):
        result = json.loads(audit(retro, "--json", *asker, status=1).stdout)
        assert (result["checked"], result["unanswered"]) == (1, 1)
        assert result["unanswered_by"] == {"r2": 1}
    assert "r2 gave no keys for 1 " in audit(retro, "dst.yaml", status=1).stdout


def test_a_router_is_not_named_for_the_records_of_another_session(retro):
    carry_in_the_past(retro, 5)
    edit(retro.file("network"), lambda c: c["links"][1]["ends"][0].update(interface=9))
    carry_in_the_past(retro, 0)
    edit(retro.file("r2"), lambda c: c.update(audit_epochs=2))
    result = json.loads(audit(retro, "--json", "dst.yaml").stdout)
    assert (result["checked"], result["other_sessions"], result["unanswered"]) == (1, 1, 0)


def test_a_slow_router_cannot_have_records_overwritten_before_they_are_checked(retro):
    def stall(request):
        retro.carry(udp_frames(64))
        return {"unanswered": True, "node": "r1"}

    retro.carry(udp_frames(64))
    with fake_node(retro.file("dst"), stall):
        result = json.loads(run("pvctl", "audit", "--json", retro.file("dst"), status=1).stdout)
    assert (result["overwritten"], result["unanswered"]) == (0, 64)
    assert result["unanswered_by"] == {"r1": 64}


def test_who_may_audit_and_with_what(retro):
    def complaint(*arguments):
        return refused("pvctl", "audit", *arguments, cwd=retro.folder)

    retro.carry(udp_frames(1))
    assert "only an end of a path may ask" in complaint("r1.yaml", "r2.yaml")
    assert "crosses r2; name that node's file too" in complaint("dst.yaml", "r1.yaml")
    assert "not an audit log" in complaint("--log", "dst.yaml", "dst.yaml", "r1.yaml", "r2.yaml")
    edit(retro.file("r2"), lambda c: c["policy"][0].update(sources="r1"))
    assert "does not list the source src" in complaint("dst.yaml", "r1.yaml", "r2.yaml")
    log = retro.folder / "dst.audit"
    log.write_bytes(log.read_bytes()[:-1])
    assert "cut short" in complaint("dst.yaml", "r1.yaml", "r2.yaml")


def test_the_log_is_required_and_replaces_no_other_file(retro):
    wrapped = retro.folder / "2.pcap"
    retro.along(["src", "r1", "r2"], udp_frames(1))
    (retro.folder / "out.pcap").rename(wrapped)
    arguments = ["pv-destination", "-c", retro.file("dst"), "--read", wrapped, "--write", "-"]
    key = (retro.folder / "dst.key").read_bytes()
    edit(retro.file("dst"), lambda c: c.update(audit_log="dst.key"))
    arguments[-1] = retro.folder / "out.pcap"
    assert "not an audit log" in refused(*arguments)
    assert (retro.folder / "dst.key").read_bytes() == key
    edit(retro.file("dst"), lambda c: c.pop("audit_log"))
    assert "needs the setting 'audit_log'" in refused(*arguments)

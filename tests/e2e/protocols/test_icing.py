# SPDX-License-Identifier: BSD-3-Clause
"""Tests ICING's delegation, revocation and errors through the real programs."""

import json
import stat
from dataclasses import replace

import pytest
from harness import OUTER_LEN, PROTOCOLS, Lab, edit, inner, refused, run, udp_frames


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path, "icing", 2)


def delegate(lab, *arguments, program=run):
    return program("pvctl", "delegate", *arguments, cwd=lab.folder)


def mint(lab, tag, program=run):
    """Provisions without r1's file: the source makes r1's grant from a delegation."""

    def change(contents):
        contents["delegations"] = ["office"]
        contents["paths"][0]["tags"] = {"r1": tag}

    edit(lab.file("src"), change)
    return program("pvctl", "provision", lab.file("src"), lab.file("dst"))


def test_a_sub_delegate_mints_within_its_prefix_until_it_is_revoked(lab):
    delegate(lab, "-c", "r1.yaml", "--tags", "0x80000000/8", "--epochs", 3, "reseller")
    done = delegate(lab, "--from", "reseller", "--tags", "0x80010000/16", "office")
    until = done.stdout.split()[-1]
    assert stat.S_IMODE((lab.folder / "office").stat().st_mode) == 0o600
    assert len(json.loads((lab.folder / "office").read_text())["keys"]) in (3, 4)

    assert "outside the delegated 0x80010000/16" in mint(lab, "0x80020000", refused)
    assert mint(lab, "0x80010000").stdout.split()[-1] == until
    assert inner(lab.carry(udp_frames(3))) == inner(udp_frames(3))

    edit(lab.file("r1"), lambda c: c.update(revoke=[{"tags": "0x80000000/12"}]))
    assert lab.carry(udp_frames(3)) == []
    assert lab.dropped() == {"r1": {"bad_hardener": 3}}

    assert (
        "no good for the revoked"
        in delegate(lab, "-c", "r1.yaml", "--tags", "0x80000000/1", "wide").stderr
    )
    (lab.folder / "office").unlink()
    delegate(lab, "-c", "r1.yaml", "--tags", "0x80010000/16", "office")
    mint(lab, "0x80010000")
    assert len(lab.carry(udp_frames(3))) == 3
    edit(lab.file("r1"), lambda c: c["revoke"][0].update(generation=2))
    assert lab.carry(udp_frames(3)) == []


def test_the_delegation_that_lasts_longest_is_used(lab):
    given = {
        name: delegate(lab, "-c", "r1.yaml", "--tags", "0x00010000/16", "--epochs", epochs, name)
        for name, epochs in [("short", 1), ("long", 9), ("middle", 2)]
    }
    edit(lab.file("src"), lambda c: c.update(delegations=list(given)))
    done = run("pvctl", "provision", lab.file("src"), lab.file("dst"))
    assert done.stdout.split()[-1] == given["long"].stdout.split()[-1]


def test_a_forged_delegation_gets_nothing_through(lab):
    delegate(lab, "-c", "r1.yaml", "--tags", "0x80010000/16", "office")
    path = lab.folder / "office"
    path.write_text(path.read_text().replace("0x80010000", "0x80020000"))
    mint(lab, "0x80020000")
    assert lab.carry(udp_frames(1)) == []
    assert lab.dropped() == {"r1": {"bad_hardener": 1}}


def test_mistakes_in_delegating(lab, tmp_path):
    delegate(lab, "-c", "r1.yaml", "--tags", "0x80010000/16", "office")
    wider = ["--from", "office", "--tags", "0x80000000/8", "more"]
    assert "it holds only 0x80010000/16" in delegate(lab, *wider, program=refused)
    again = ["-c", "r1.yaml", "--tags", "0x80010000/16", "office"]
    assert "exists already" in delegate(lab, *again, program=refused)
    assert "write 0x80010000" in mint(lab, "0x80010002", refused)

    path = lab.folder / "office"
    contents = json.loads(path.read_text())
    path.write_text(json.dumps({**contents, "first_epoch": contents["first_epoch"] - 100}))
    assert "has run out" in mint(lab, "0x80010000", refused)
    path.write_text(json.dumps({**contents, "keys": ["00"]}))
    assert "it is damaged" in mint(lab, "0x80010000", refused)

    other = Lab(tmp_path / "other", "opt")
    assert "no protocol that has tags" in delegate(other, *again, program=refused)


def test_errors_are_counted_apart_in_capture_mode(lab):
    (record,) = lab.through("src", udp_frames(1))
    assert lab.through("r1", [record.flipped(OUTER_LEN + 18)]) == []
    assert lab.stats["r1"]["dropped"] == {"bad_proof": 1}
    assert lab.stats["r1"]["feedback"] == {"received": 0, "made": 1, "unsent": 1}
    assert lab.stats["r1"]["protocols"]["icing"]["pop_keys_made"] == 3


def test_a_header_that_leaves_too_little_of_the_mtu(tmp_path):
    arguments = ["--protocol", "icing", "--hops", 32, "--mtu", 1500]
    message = refused("pvctl", "lab", tmp_path, *arguments)
    assert "needs 1384 bytes of header" in message and "leaves 1472" in message


def test_one_router_serves_all_protocols_in_one_burst(lab):
    paths = [
        {"name": p, "via": "r1", "to": "dst", "protocol": p, "prefixes": f"10.0.{i}.0/24"}
        for i, p in enumerate(PROTOCOLS)
    ]
    edit(lab.file("src"), lambda c: c.update(paths=paths, audit_log="src.audit", audit_records=64))
    edit(lab.file("dst"), lambda c: c.update(audit_log="dst.audit", audit_records=64))
    edit(lab.file("dst"), lambda c: c["peers"][0].update(return_path="icing"))
    for name in ("r1", "dst"):
        edit(lab.file(name), lambda c: c["policy"][0].update(protocols=PROTOCOLS))
    for name in lab.names:
        settings = {"allow_forgeable": True, "session_file": f"{name}.sessions"}
        edit(lab.file(name), lambda c, settings=settings: c.update(settings))
    lab.provision()

    sent = [udp_frames(1, dst=f"10.0.{i % len(PROTOCOLS)}.{i}")[0] for i in range(32)]
    wrapped = lab.through("src", sent)
    assert len({record.data[OUTER_LEN + 1] for record in wrapped}) == len(PROTOCOLS)
    burst = [replace(record, time_us=wrapped[-1].time_us) for record in wrapped]
    assert sorted(inner(lab.along(["r1", "dst"], burst))) == sorted(inner(sent))

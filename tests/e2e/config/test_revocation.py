# SPDX-License-Identifier: BSD-3-Clause
"""Tests revoked nodes with provisioned sessions and captures, and the network file's digest."""

import hashlib
import json

from harness import Lab, edit, inner, refused, run, udp_frames


def mark(lab, name, revoked=True):
    def change(contents):
        next(node for node in contents["nodes"] if node["name"] == name)["revoked"] = revoked

    edit(lab.file("network"), change)


def add_link(lab, one, other, number):
    ends = [
        {"node": name, "interface": number, "address": f"198.19.{number}.{host}"}
        for host, name in enumerate((one, other), 1)
    ]
    edit(lab.file("network"), lambda c: c["links"].append({"ends": ends}))


def test_the_digest_ignores_only_encoding_and_line_endings(lab):
    def digest_of(contents):
        lab.file("network").write_bytes(contents)
        return run("pvctl", "check", lab.file("network")).stdout.split("digest ")[1].strip()

    text = "# caf\xe9 \u20ac \U0001f512\n\n" + lab.file("network").read_text()
    wanted = hashlib.sha256(text.encode()).hexdigest()
    windows = "\ufeff" + text.replace("\n", "\r\n")
    copies = [windows.encode(encoding) for encoding in ("utf-8", "utf-16-le", "utf-16-be")]
    copies += [each.encode() for each in (text.replace("\n", "\r"), text[:-1], text)]
    assert [digest_of(copy) for copy in copies] == [wanted] * len(copies)
    assert f"network digest {wanted}" in run("pvctl", "check", lab.file("r1")).stdout
    assert digest_of(text.encode() + b"\n") != wanted


def test_mistakes_in_revoking_are_errors_with_the_cure(tmp_path):
    def error_after(change, name="src"):
        edit(lab.file("network"), change)
        message = refused("pvctl", "check", lab.file(name))
        lab.file("network").write_text(good)
        return message

    lab = Lab(tmp_path, "icing")
    mark(lab, "r1")
    good = lab.file("network").read_text()
    assert "add 'revoked: true'" in error_after(lambda c: c["nodes"].pop(1))
    assert "keep a revoked node's links" in error_after(lambda c: c["links"].pop())
    assert "revoked" in error_after(lambda c: c["nodes"][1].update(revoked=""))
    twin = {"name": "twin", "id": 9}
    assert "that key is revoked, so give twin a new one" in error_after(
        lambda c: c["nodes"].append({**twin, "public_key": c["nodes"][1]["public_key"]})
    )

    r1, out = lab.file("r1"), tmp_path / "out"
    assert "revokes r1" in refused("pv-router", "-c", r1, "--read", out, "--write", f"{out}2")
    assert "revokes r1" in refused("pvctl", "delegate", "-c", r1, "--tags", "0x00010000/16", out)
    assert "revokes r1" in refused("pvctl", "provision", *map(lab.file, lab.names))


def test_a_provisioned_path_gives_way_to_its_backup(tmp_path):
    lab, frames = Lab(tmp_path, "opt"), udp_frames(2)
    add_link(lab, "src", "dst", 7)
    edit(lab.file("src"), lambda c: c["paths"][0].update(backups=[{"name": "direct"}]))
    edit(lab.file("dst"), lambda c: c["peers"][0].update(return_path="main"))
    lab.provision()
    from_r1 = lab.along(["src", "r1"], frames)
    mark(lab, "r1")
    assert "'main' is down, since r1 is revoked" in run("pvctl", "check", lab.file("src")).stderr
    assert lab.through("dst", from_r1) == [] and lab.dropped() == {"dst": {"revoked": 2}}
    assert inner(lab.along(["src", "dst"], frames)) == inner(frames)

    # New session files have no keys for the path, so they do not outlast the revocation.
    report = run("pvctl", "provision", lab.file("src"), lab.file("dst")).stdout
    assert "path 'main' is left out, since r1 is revoked" in report
    assert inner(lab.along(["src", "dst"], frames)) == inner(frames)
    mark(lab, "r1", False)
    for name in ("src", "dst"):
        assert "run pvctl provision" in refused("pvctl", "check", lab.file(name))
    lab.provision()
    assert inner(lab.carry(frames)) == inner(frames)


def test_a_revoked_node_widens_no_prefix_and_no_rule(lab):
    key = run("pvctl", "keygen", lab.folder / "lost.key").stdout.strip()
    lost = {"name": "lost", "id": 9, "public_key": key, "revoked": True}
    edit(lab.file("network"), lambda c: c["nodes"].append(lost))
    add_link(lab, "r1", "lost", 7)
    path = {"name": "gone", "via": "r1", "to": "lost", "protocol": "epic-l3"}
    edit(lab.file("src"), lambda c: c["paths"].append({**path, "prefixes": "10.1.0.0/16"}))
    edit(lab.file("dst"), lambda c: c["peers"].append({"name": "lost", "prefixes": "10.2.0.0/16"}))
    frames = udp_frames(1) + udp_frames(1, dst="10.1.0.1") + udp_frames(1, src="10.2.0.1")
    assert inner(lab.carry(frames)) == inner(frames[:1])
    assert lab.dropped() == {"src": {"no_session": 1}, "dst": {"bad_source": 1}}

    edit(lab.file("dst"), lambda c: c["policy"][0].update(must_pass="lost"))
    assert "wants it to pass lost" in refused("pvctl", "check", lab.file("dst"))


def test_an_audit_counts_a_revoked_routers_path_as_unanswered(tmp_path):
    lab = Lab(tmp_path, "opt-retro")
    lab.carry(udp_frames(3))
    mark(lab, "r1")
    found = json.loads(run("pvctl", "audit", "--json", lab.file("dst"), status=1).stdout)
    assert (found["unanswered"], found["unanswered_by"]) == (3, {"r1": 3})

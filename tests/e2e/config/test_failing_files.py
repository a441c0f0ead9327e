# SPDX-License-Identifier: BSD-3-Clause
"""Tests the programs on full disks and under a limit on file sizes, and rotates an audit log."""

import struct
from pathlib import Path

import pytest
from harness import Lab, edit, pcap_bytes, refused, udp_frames
from namespaces import LAB, RIGHT, netlab_files, wait_until

SMALL_FILES = ["prlimit", "--fsize=2048"]


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def disk(sandbox):
    """A disk of 1 MB at /run/disk in the sandbox, by a path that works from outside it."""
    sandbox.shell("mkdir /run/disk; mount -t tmpfs -o size=1m none /run/disk")
    return Path(f"/proc/{sandbox.holder.pid}/root/run/disk")


def fill(disk):
    with pytest.raises(OSError, match="No space"), open(disk / "filler", "wb", 0) as filler:
        while True:
            filler.write(bytes(1 << 16))


def test_provisioning_replaces_all_files_or_none(sandbox, lab, disk):
    edit(lab.file("src"), lambda c: c["paths"][0].update(name="renamed"))
    edit(lab.file("dst"), lambda c: c.update(session_file="/run/disk/dst.sessions"))
    command = ["pvctl", "provision", *map(lab.file, lab.names)]
    before = contents_of(lab.folder)
    fill(disk)
    said = sandbox.run(*command, status=1)
    assert "dst.sessions: cannot write it: No space left on device; make room" in said
    assert "no file has changed" in said
    assert contents_of(lab.folder) == before and set(contents_of(disk)) == {"filler"}

    # A mount point cannot be renamed over, so the files before it have to be put back.
    (disk / "filler").unlink()
    sandbox.shell(
        f"cp -p {lab.folder}/dst.sessions /run/disk; cd /run/disk;"
        "mount --bind dst.sessions dst.sessions"
    )
    assert "no file has changed" in sandbox.run(*command, status=1)
    assert contents_of(lab.folder) == before and set(contents_of(disk)) == {"dst.sessions"}

    sandbox.shell("umount /run/disk/dst.sessions")
    sandbox.run(*command)
    after = contents_of(lab.folder)
    assert after.keys() == before.keys() and b"renamed" in after["src.sessions"]


def test_the_limit_on_file_sizes_is_an_error_and_leaves_no_file(tmp_path):
    arguments = ["lab", tmp_path, "--protocol", "opt", "--hops", 2]
    assert "ulimit -f" in refused("pvctl", *arguments, prefix=SMALL_FILES)
    assert contents_of(tmp_path) == {}

    lab = Lab(tmp_path, "opt-retro", 1)
    (tmp_path / "in.pcap").write_bytes(pcap_bytes(udp_frames(1)))
    before = contents_of(tmp_path)
    arguments = ["-c", lab.file("src"), "--read", tmp_path / "in.pcap", "--write", tmp_path / "out"]
    assert "or lower audit_records" in refused("pv-source", *arguments, prefix=SMALL_FILES)
    assert contents_of(tmp_path) == before


def test_a_full_disk_blocks_no_later_start(sandbox, tmp_path, disk):
    lab = Lab(tmp_path, "opt-retro", 1)
    edit(lab.file("src"), lambda c: c.update(audit_log="/run/disk/src.audit"))
    (tmp_path / "in.pcap").write_bytes(pcap_bytes(udp_frames(1)))
    command = ["pv-source", "-c", lab.file("src"), "--read", tmp_path / "in.pcap"]
    command += ["--write", tmp_path / "out.pcap"]
    fill(disk)
    assert "src.audit: cannot use it as an audit log: No space" in sandbox.run(*command, status=1)
    assert set(contents_of(disk)) == {"filler"}
    (disk / "filler").unlink()
    sandbox.run(*command)

    # A capture and its statistics are replaced together.
    fill(disk)
    before = contents_of(tmp_path)
    assert "stats: cannot write it" in sandbox.run(*command, "--stats", "/run/disk/stats", status=1)
    assert contents_of(tmp_path) == before and set(contents_of(disk)) == {"filler", "src.audit"}


def test_a_live_audit_log_can_be_rotated(sandbox):
    def records(path):
        heading = path.read_bytes()[:64] if path.exists() else b""
        return struct.unpack(">32xQ24x", heading)[0] if len(heading) == 64 else 0

    def await_a_record():
        wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]) and records(log) > 0)

    def await_warning(words):
        wait_until(lambda: words in (folder.parent / "dst.log").read_text())

    sandbox.netlab("up", "--protocol", "opt-retro", "--hops", 1, "--set", "audit_records=4096")
    folder = netlab_files(sandbox).folder
    log = folder / "dst.audit"
    await_a_record()

    log.write_bytes(b"")
    await_a_record()
    await_warning("the audit log was truncated or overwritten; records go to")

    log.rename(folder / "dst.audit.1")
    await_a_record()
    await_warning("the audit log was moved or deleted; records go to")
    assert records(folder / "dst.audit.1") > 0

    # While the name cannot be used, traffic goes on and its records wait in memory.
    with open(log, "r+b") as old:
        (folder / "other").write_text("another program's")
        (folder / "other").rename(log)
        old.truncate(0)
    await_warning("are only in memory until this is mended")
    wait_until(lambda: sandbox.answers("pv-left", RIGHT[0]))
    assert log.read_text() == "another program's"
    log.unlink()
    wait_until(lambda: records(log) > 0)
    sandbox.run("pvctl", "audit", f"{LAB}/dst.yaml")

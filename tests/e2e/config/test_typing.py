# SPDX-License-Identifier: BSD-3-Clause
"""Tests the other ways in which people write a configuration, and its size limits."""

import base64
import re

import pytest
from harness import inner, pcap_bytes, read_output, refused, run, udp_frames

ROLES = ["source", "router", "destination"]


def quote_numbers(text):
    return re.sub(r"(?m)(?<=: )(\d+)(?=[,}]|$)", r'"\1"', text)


def shout(text):
    words = r"epic-l3|source|router|destination|soft|udp|2001:db8\S*|02:00:5e:ab:cd:ef"
    return re.sub(rf"(?<=[ \[\"])({words})(?=[\s\],}}])", lambda m: m[0].upper(), text)


FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "markers": lambda text: f"%YAML 1.1\n---\n{text}...\n".encode(),
    "case": lambda text: shout(text).encode(),
    "dashes": lambda text: text.replace("02:00:5e:ab:cd:ef", "02-00-5E-AB-CD-EF").encode(),
    "quoted": lambda text: quote_numbers(text).encode(),
    "units": lambda text: text.replace("lifetime: 2s", "lifetime: 2000 MS\nskew: 1.0s").encode(),
    "folders": lambda text: text.replace("_file: ", "_file: ../lab/./").encode(),
}


def test_each_form_gives_what_the_clean_one_does(lab):
    def result():
        for i, (role, name) in enumerate(zip(ROLES, lab.names, strict=True)):
            files = ["--read", lab.folder / f"{i}.pcap", "--write", lab.folder / f"{i + 1}.pcap"]
            run(f"pv-{role}", "-c", lab.file(name), *files, cwd="/")
        assert inner(read_output(lab.folder / "3.pcap")) == inner(udp_frames(2))
        return [record.data[:50] for record in read_output(lab.folder / "1.pcap")]

    (lab.folder / "0.pcap").write_bytes(pcap_bytes(udp_frames(2)))
    clean = {name: lab.file(name).read_text() for name in [*lab.names, "network"]}
    clean["network"] = clean["network"].replace("version: 1\n", "version: 1\nlifetime: 2s\n")
    clean["src"] = clean["src"].replace("peer: r1,", "peer: r1, next_hop_mac: 02:00:5e:ab:cd:ef ,")
    results = []
    for form in [str.encode, *FORMS.values()]:
        assert form is str.encode or any(form(text) != text.encode() for text in clean.values())
        for name, text in clean.items():
            lab.file(name).write_bytes(form(text))
        results.append(result())
    assert results[0][0].startswith(bytes.fromhex("02005eabcdef"))
    assert results == results[:1] * len(results)


def test_a_key_file_that_an_editor_has_saved(lab):
    key = lab.folder / "r1.key"
    key.write_bytes(key.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    run("pvctl", "check", lab.file("r1"))
    arguments = ["-c", lab.file("src"), "--read", "/dev/null", "--write", key]
    assert "choose another name" in refused("pv-source", *arguments)


@pytest.mark.parametrize(
    "time", ["2099-01-01t02:00:00z", "2099-01-01 02:00:00+00:00", "2099-01-01T04:30:00+02:30"]
)
def test_times_in_any_form_of_rfc_3339(lab, time):
    past = time.replace("2099", "2001")
    lab.file("r1").write_text(
        lab.file("r1").read_text().replace("[src]", f"[src]\n    until: {past}")
    )
    assert "ended at 2001-01-01T02:00:00Z" in refused(
        "pvctl", "provision", *map(lab.file, lab.names)
    )


def many_nodes(count):
    """Returns the text of a network with count more nodes, each linked to the one before."""
    nodes = "".join(
        f"  - {{name: n{i}, id: {i + 10}, public_key: {base64.b64encode(b'%64d' % i).decode()}}}\n"
        for i in range(count)
    )
    links = "".join(
        f"  - ends: [{{node: n{i - 1}, interface: 2, address: 10.0.0.1}},"
        f" {{node: n{i}, interface: 1, address: 10.0.0.2}}]\n"
        for i in range(1, count)
    )
    return nodes, links


@pytest.mark.sweep
def test_a_network_of_100000_nodes(lab):
    nodes, links = many_nodes(100_000)
    text = lab.file("network").read_text()
    lab.file("network").write_text(text.replace("nodes:\n", f"nodes:\n{nodes}") + links)
    assert len(lab.through("src", udp_frames(1))) == 1
    lab.file("r1").write_text(lab.file("r1").read_text().replace("[src]", "[m54321]"))
    assert "did you mean 'n54321'?" in refused("pvctl", "check", lab.file("r1"))


def test_the_most_prefixes(lab):
    prefixes = ", ".join(f"10.{i >> 8}.{i & 255}.0/24" for i in range(65534))
    text = lab.file("src").read_text()
    lab.file("src").write_text(text.replace("prefixes: [", f"prefixes: [{prefixes}, "))
    run("pvctl", "check", lab.file("src"))
    lab.file("src").write_text(text.replace("prefixes: [", f"prefixes: [{prefixes}, 11.0.0.0/8, "))
    assert "more than 65536 prefixes" in refused("pvctl", "check", lab.file("src"))


def test_each_limit_is_refused_by_name(tmp_path):
    file = tmp_path / "network.yaml"
    for nodes, words in [
        ("[" * 1_000_000, "nested more than 16 deep"),
        ("[" + "a," * 250_001 + "]", "nodes: more than 250000"),
        ("[" + "a," * 500_001 + "]", "at most 500000 items"),
        ("{" + "".join(f"k{i}: 1," for i in range(99)) + "}", "more than 64 settings"),
    ]:
        file.write_text(f"version: 1\nnodes: {nodes}\n")
        assert words in refused("pvctl", "check", file)
    with file.open("w") as stream:
        stream.truncate(65 << 20)
    assert "larger than the limit of 64 MB" in refused("pvctl", "check", file)


def test_a_byte_of_another_encoding_is_refused_with_its_line(lab):
    lines = lab.file("r1").read_bytes().splitlines()
    lines.insert(6, "# Genève".encode("cp1252"))
    for ending in b"\n", b"\r\n", b"\r":
        lab.file("r1").write_bytes(ending.join(lines))
        message = refused("pvctl", "check", lab.file("r1"))
        assert "r1.yaml:7: " in message and "save the file as UTF-8" in message

# SPDX-License-Identifier: BSD-3-Clause
"""Tests source prefixes, requirements and peers' addresses on captures, and pvctl check.

src --- r1 --- dst        "cards" passes r1
  +-------------+         "rest" does not
"""

import json

import pytest
from harness import Lab, edit, frame, inner, refused, run
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.inet6 import ICMPv6DestUnreach, IPv6, IPv6ExtHdrFragment
from scapy.layers.l2 import Ether

CARDS = ["192.0.2.128/25", "2001:db8:1:5::/64"]
FAR = ["198.51.100.0/24", "2001:db8:2::/48"]
THROUGH_R1 = {"prefixes": CARDS, "must_pass": "r1"}


def path(name, **more):
    return {"name": name, "to": "dst", "protocol": "opt-ext", "prefixes": FAR, **more}


def configure(lab, name, **settings):
    edit(lab.file(name), lambda contents: contents.update(json.loads(json.dumps(settings))))


@pytest.fixture
def sites(tmp_path):
    lab = Lab(tmp_path / "lab", "opt-ext")
    ends = [{"node": "src", "address": "198.18.9.1"}, {"node": "dst", "address": "198.18.9.2"}]
    direct = {"ends": [end | {"interface": 9} for end in ends]}
    edit(lab.file("network"), lambda contents: contents["links"].append(direct))
    edit(lab.file("src"), lambda c: c["links"].append({"peer": "dst", "port": "east"}))
    edit(lab.file("dst"), lambda c: c["links"].append({"peer": "src", "port": "west"}))
    configure(lab, "src", paths=[path("cards", via="r1", source_prefixes=CARDS), path("rest")])
    configure(lab, "dst", peers={"name": "src", "prefixes": ["192.0.2.0/24", "2001:db8:1::/48"]})
    return lab


def udp(source, destination):
    return (IPv6 if ":" in source else IP)(src=source, dst=destination) / UDP() / b"payload"


def carry(lab, packets):
    """Sends packets from src. Returns how many of them went to r1, and what dst has delivered."""
    sent = lab.through("src", [frame(packet) for packet in packets])
    direct = [record for record in sent if Ether(record.data)[IP].dst == "198.18.9.2"]
    routed = [record for record in sent if record not in direct]
    arriving = [*direct, *(lab.through("r1", routed) if routed else [])]
    return len(routed), sorted(inner(lab.through("dst", arriving)))


def test_the_receiver_drops_card_traffic_that_has_gone_round_the_firewall(sites):
    far_cards = {"prefixes": "198.51.100.64/26", "must_pass": "r1"}
    configure(sites, "dst", require=[THROUGH_R1, far_cards])
    sites.provision()  # with no return_path, since the requirements tell the paths apart
    plain, plain6 = udp("192.0.2.2", "198.51.100.2"), udp("2001:db8:1::2", "2001:db8:2::2")
    cards = [udp("192.0.2.130", "198.51.100.2"), udp("2001:db8:1:5::2", "2001:db8:2::2")]
    # An error from an address outside the card subnet goes the way of a reply to what it quotes.
    cards += [
        IP(src="192.0.2.1", dst="198.51.100.2") / ICMP(type=3) / udp("198.51.100.2", "192.0.2.130")
    ]
    error6 = IPv6(src="2001:db8:1::1", dst="2001:db8:2::2")
    quote6 = ICMPv6DestUnreach() / udp("2001:db8:2::2", "2001:db8:1:5::2")
    cards += [error6 / quote6]
    good = sorted(map(bytes, [plain, plain6, *cards]))
    assert carry(sites, [plain, plain6, *cards]) == (4, good)
    assert sites.dropped() == {}

    configure(
        sites, "src", paths=[path("cards", via="r1", prefixes="203.0.113.0/24"), path("rest")]
    )
    to_cards, posing = udp("192.0.2.2", "198.51.100.70"), udp("10.9.9.9", "198.51.100.2")
    hidden = error6 / IPv6ExtHdrFragment(m=1, nh=58) / bytes(quote6)[:16]
    last_fragment = IP(src="192.0.2.2", dst="198.51.100.2", proto=1, frag=3) / b"\3"
    packets = [*cards, to_cards, hidden, posing, plain, last_fragment]
    assert carry(sites, packets) == (0, sorted([bytes(plain), bytes(last_fragment)]))
    assert sites.dropped() == {"dst": {"wrong_path": 6, "bad_source": 1}}
    lines = [line for line in sites.last.stderr.splitlines() if "was dropped as" in line]
    start = "pv-destination: warning: a packet from src on the path 'rest' of src, from "
    assert [line.removeprefix(start).split(":")[0] for line in lines] == [
        "192.0.2.130 to 198.51.100.2, was dropped as wrong_path",
        "10.9.9.9 to 198.51.100.2, was dropped as bad_source",
    ]

    configure(sites, "src", require=THROUGH_R1)
    assert carry(sites, [*cards, plain]) == (0, [bytes(plain)])
    assert sites.dropped() == {"src": {"no_allowed_path": 4}}


def test_a_narrower_requirement_adds_to_a_wider_one(sites):
    narrow = {"prefixes": "192.0.2.130", "protocols": "opt-ext"}
    bound = {"prefixes": "192.0.2.131", "binding": "full"}
    avoiding = {"prefixes": "192.0.2.132", "must_avoid": "r1"}
    configure(sites, "dst", require=[narrow, THROUGH_R1, bound, avoiding])
    edit(sites.file("dst"), lambda contents: contents["peers"].update(return_path="rest"))
    packets = [udp(f"192.0.2.{host}", "198.51.100.2") for host in (130, 131, 132)]
    for cards, delivered in (
        (path("cards"), 0),
        (path("cards", via="r1"), 1),
        (path("cards", via="r1", options={"binding": "full"}), 2),
    ):
        configure(sites, "src", paths=[cards, path("rest", prefixes="203.0.113.0/24")])
        sites.provision()
        assert carry(sites, packets)[1] == sorted(map(bytes, packets[:delivered]))


def test_mistakes_are_refused_by_line_and_setting(sites):
    twin = path("twin", source_prefixes=["192.0.2.0/24", *CARDS])
    cards = path("cards", via="r1", source_prefixes=CARDS)
    original = sites.file("src").read_text()
    for settings, message in (
        ({"paths": [cards, twin]}, "with the same source prefix, is listed twice, here and on"),
        ({"paths": [path("a"), path("b", source_prefixes=["0.0.0.0/0", "::/0"])]}, "listed twice"),
        ({"paths": path("a", source_prefixes=[])}, "source_prefixes: it is empty"),
        ({"paths": path("a", source_prefixes=CARDS[0])}, "no source prefix is IPv6 like this"),
        ({"require": {"prefixes": CARDS}}, "require: every path meets this"),
        ({"require": THROUGH_R1 | {"must_pass": []}}, "must_pass: it is empty"),
        ({"require": {"must_pass": "r1"}}, "the setting 'prefixes' is missing"),
        (
            {"require": [THROUGH_R1] * 65},
            "more than 64",
        ),
        ({"peers": "r1"}, "peers: no path ends at r1"),
        ({"peers": ["dst", "dst"]}, "peers: dst is listed twice"),
    ):
        sites.file("src").write_text(original)
        configure(sites, "src", **settings)
        assert message in refused("pvctl", "check", "--no-secrets", sites.file("src"))


def test_check_finds_what_cannot_work_or_proves_nothing(sites):
    def check(name, **settings):
        original = sites.file(name).read_text()
        configure(sites, name, **settings)
        done = run("pvctl", "check", "--no-secrets", sites.file(name))
        sites.file(name).write_text(original)
        return done.stderr

    assert check("src", require=THROUGH_R1) == check("dst", require=THROUGH_R1) == ""
    weak = {"protocols": ["opt-ext", "epic-l2"], "sources": "src"}
    assert "epic-l2 delivers a packet that has skipped" in check(
        "dst", require=THROUGH_R1, policy=weak
    )
    assert check("dst", require=THROUGH_R1 | {"protocols": "opt-ext"}, policy=weak) == ""
    assert "grants can meet it" in check("dst", require=THROUGH_R1 | {"protocols": "icing"})
    assert "has to pass r1" in check("dst", require=THROUGH_R1 | {"must_avoid": "r1"})
    backed = path("cards", via="r1", source_prefixes=CARDS, backups={"name": "round"})
    assert "the path 'round' does not meet" in check("src", require=THROUGH_R1, paths=backed)
    forgotten = [path("cards", via="r1", prefixes="203.0.113.0/24"), path("rest")]
    found = check("src", require=THROUGH_R1, paths=forgotten)
    assert "no packet from 192.0.2.128/25 to 198.51.100.0/24" in found
    both = {"role": ["source", "destination"], "peers": "dst", "paths": path("rest")}
    both["require"] = THROUGH_R1 | {"protocols": "opt-ext"}
    assert check("src", **both, policy={"protocols": "opt-ext", "sources": "dst"}) == ""
    found = check("src", **both, policy={"protocols": "icing", "sources": "dst"})
    assert "give those packets another path" in found
    two = [path("a"), path("b", to="r1", prefixes="203.0.113.0/24")]
    assert "'peers: [dst, r1]'" in check("src", paths=two)
    assert check("src", paths=two, peers="dst") == ""

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests ARP, neighbor discovery, MLD, ICMP and MSS clamping on buffers of the exact size. */
#include <netinet/tcp.h>
#include <stdlib.h>

#include "dataplane/net/icmp.h"
#include "dataplane/net/mld.h"
#include "dataplane/net/mss.h"
#include "dataplane/net/neighbors.h"
#include "tests/unit/support/rig.h"
#include "util/parse.h"

static struct pv_address address(const char *text)
{
	struct pv_address out;
	struct pv_error error;

	(void)!pv_parse_ip(text, &out, &error); /* it fills in those that it refuses too */
	return out;
}

static struct pv_own_address own(bool ipv6, uint8_t host, uint16_t vlan)
{
	struct pv_own_address out = {
		{ address(ipv6 ? "2001:db8::1" : "192.0.2.1"), 24 }, { { 2, [5] = host } }, vlan, 0
	};

	out.subnet.address.bytes[out.subnet.address.len - 1] = host;
	return out;
}

static bool read_message(const struct wire *wire, struct pv_discovery *message)
{
	struct pv_packet frame = rig_exact_copy(wire->bytes, wire->len, 1, 0);
	struct pv_framing framing;
	bool good =
		pv_framing_read(&frame, &framing) && pv_discovery_read(&frame, &framing, message);

	free(frame.buffer);
	return good;
}

static void a_question_and_its_answer_tell_of_both_machines(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 4; i++) {
		const struct pv_own_address a = own(i % 2, 1, i / 2 * 7),
					    b = own(i % 2, 2, i / 2 * 7);
		struct pv_discovery request = { 0 }, answer = { 0 };
		struct wire wire;

		wire.len = pv_discovery_ask(wire.bytes, &a, &b.subnet.address);
		assert_true(read_message(&wire, &request) &&
			    pv_mac_is_group((struct pv_mac *)wire.bytes));
		assert_true(pv_address_equal(&request.wanted, &b.subnet.address));
		assert_true(pv_address_equal(&request.speaker, &a.subnet.address));
		assert_memory_equal(&request.mac, &a.mac, sizeof(a.mac));

		wire.len = pv_discovery_answer(wire.bytes, &b, &request);
		assert_memory_equal(wire.bytes, &a.mac, sizeof(a.mac));
		assert_true(read_message(&wire, &answer) && answer.wanted.len == 0);
		assert_true(pv_address_equal(&answer.speaker, &b.subnet.address));
		assert_memory_equal(&answer.mac, &b.mac, sizeof(b.mac));
		while (wire.len-- > 0)
			assert_false(read_message(&wire, &answer));
	}
}

static void a_solicitation_that_breaks_a_rule_is_ignored(void **state)
{
	enum {
		ICMP_AT = 14 + 40,
		OPTION_AT = ICMP_AT + 24
	};
	static const struct {
		size_t at;
		uint8_t value;
		uint8_t ttl;
		bool valid;
	} cases[] = {
		{ OPTION_AT, 14, 255, true }, /* an unknown option */
		{ OPTION_AT, 1, 254, false },	  { ICMP_AT + 1, 1, 255, false },
		{ OPTION_AT + 1, 0, 255, false }, { OPTION_AT + 1, 2, 255, false },
		{ OPTION_AT + 2, 1, 255, false }, /* a group's MAC address */
	};
	const struct pv_own_address a = own(true, 1, 0), b = own(true, 2, 0);
	struct pv_discovery message;
	struct wire wire;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		wire.len = pv_discovery_ask(wire.bytes, &a, &b.subnet.address);
		wire.bytes[cases[i].at] = cases[i].value;
		pv_icmp_finish(wire.bytes + 14, &a.subnet.address, &b.subnet.address, cases[i].ttl,
			       32);
		assert_int_equal(read_message(&wire, &message), cases[i].valid);
		wire.bytes[ICMP_AT + 2] ^= 1;
		assert_false(read_message(&wire, &message));
	}
}

/* Returns a neighbor discovery message from the MAC address 02:..:07, whose option has 02:..:09. */
static struct wire nd_message(uint8_t type, uint8_t flags, const char *from, const char *to,
			      const char *target, bool option)
{
	const struct pv_address source = address(from), destination = address(to);
	const struct pv_mac mac = { { 2, [5] = 7 } };
	struct wire wire = { .len = 0 };
	const size_t at = pv_framing_write(wire.bytes, &mac, &mac, 0, RTE_ETHER_TYPE_IPV6);
	uint8_t *nd = wire.bytes + at + sizeof(struct pv_ipv6);

	nd[0] = type;
	nd[4] = flags;
	memcpy(nd + 8, address(target).bytes, PV_IPV6_LEN);
	memcpy(nd + 24, (uint8_t[]){ type == 135 ? 1 : 2, 1, 2, 0, 0, 0, 0, 9 }, 8);
	wire.len =
		at + pv_icmp_finish(wire.bytes + at, &source, &destination, 255, option ? 32 : 24);
	return wire;
}

static void addresses_and_flags_decide_what_a_message_may_change(void **state)
{
	enum {
		IGNORED = 0,
		KEEPS = 5,
		REPLACES = 9
	};
	static const struct {
		const char *from, *to, *target;
		uint8_t type, flags; /* 0x40 is solicited, and 0x20 override */
		bool option;
		uint8_t outcome;
	} cases[] = {
		{ "fd00::2", "fd00::1", "fd00::1", 135, 0, true, REPLACES },
		{ "fd00::2", "fd00::1", "fd00::1", 135, 0, false, KEEPS },
		{ "fd00::2", "fd00::1", "ff02::1", 135, 0, true, IGNORED },
		{ "ff02::2", "ff02::1:ff00:1", "fd00::1", 135, 0, false, IGNORED },
		{ "::", "ff02::1:ff00:1", "fd00::1", 135, 0, false, KEEPS },
		{ "::", "ff02::1:ff00:1", "fd00::1", 135, 0, true, IGNORED },
		{ "::", "fd00::1", "fd00::1", 135, 0, false, IGNORED },
		{ "fd00::2", "fd00::1", "fd00::2", 136, 0x60, true, REPLACES },
		{ "fd00::2", "ff02::1", "fd00::2", 136, 0x20, true, REPLACES },
		{ "fd00::2", "ff02::1", "fd00::2", 136, 0x60, true, IGNORED },
		{ "fd00::2", "fd00::1", "fd00::2", 136, 0x40, true, KEEPS },
		{ "fd00::2", "fd00::1", "fd00::2", 136, 0x60, false, KEEPS },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		const struct wire wire = nd_message(cases[i].type, cases[i].flags, cases[i].from,
						    cases[i].to, cases[i].target, cases[i].option);
		struct pv_neighbor known = { .mac = { { 2, [5] = KEEPS } }, .known = true };
		struct pv_neighbor unknown = { .known = false };
		struct pv_discovery message = { 0 };

		assert_int_equal(read_message(&wire, &message), cases[i].outcome != IGNORED);
		if (cases[i].outcome == IGNORED)
			continue;
		assert_int_equal(message.speaker.len != 0, cases[i].type == 136 || cases[i].option);
		pv_neighbor_learn(&known, &message, 1);
		assert_int_equal(known.mac.bytes[5], cases[i].outcome);
		pv_neighbor_learn(&unknown, &message, 1);
		assert_int_equal(unknown.mac.bytes[5], cases[i].option ? 9 : 7);
	}
}

/* Returns a query for @group with a delay of 10 seconds. One of version 2 is four bytes longer. */
static struct wire mld_query(const char *from, const char *group, uint8_t ttl, size_t len)
{
	const struct pv_address source = address(from), all = address("ff02::1");
	const struct pv_mac mac = pv_group_mac(&all);
	struct wire wire = { .len = 0 };
	uint8_t *ip = wire.bytes + pv_framing_write(wire.bytes, &mac, &mac, 0, RTE_ETHER_TYPE_IPV6);
	uint8_t *mld = ip + pv_ip_write(ip, &source, &all, IPPROTO_HOPOPTS, ttl, 8 + len) + 8;

	memcpy(mld - 8, (uint8_t[]){ 58, 0, 5, 2, 0, 0, 1, 0, 130, 0, 0, 0, 0x27, 0x10 }, 14);
	memcpy(mld + 8, address(group).bytes, PV_IPV6_LEN);
	pv_checksum_set(mld + 2, mld, len, pv_checksum_pseudo(ip + 8, PV_IPV6_LEN, 58, len));
	wire.len = (size_t)(mld - wire.bytes) + len;
	return wire;
}

static bool queries(const struct wire *wire, struct pv_own_address listener)
{
	struct pv_packet frame = rig_exact_copy(wire->bytes, wire->len, 1, 0);
	struct pv_mld_query query = { .max_delay_ms = 0 };
	struct pv_headers headers;
	const bool good =
		pv_headers_read(&frame, &headers) && pv_mld_read(&frame, &headers, &query);

	free(frame.buffer);
	assert_int_equal(query.max_delay_ms, good ? 10000 : 0);
	return good && pv_mld_concerns(&query, &listener);
}

static void a_listener_heeds_sound_queries_for_its_group(void **state)
{
	static const struct {
		const char *from, *group;
		uint8_t ttl, len;
		bool heeded;
	} cases[] = {
		{ "fe80::9", "::", 1, 24, true },
		{ "fe80::9", "::", 1, 28, true },
		{ "fe80::9", "ff02::1:ff00:1", 1, 24, true },
		{ "fe80::9", "ff02::1:ff00:2", 1, 24, false },
		{ "fe80::9", "::", 1, 23, false },
		{ "fe80::9", "::", 2, 24, false },
		{ "2001:db8::9", "::", 1, 24, false },
	};
	const struct pv_own_address listener = own(true, 1, 0);
	struct wire wire;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		wire = mld_query(cases[i].from, cases[i].group, cases[i].ttl, cases[i].len);
		assert_int_equal(queries(&wire, listener), cases[i].heeded);
		assert_false(queries(&wire, own(false, 1, 0)));
		while (wire.len-- > 0)
			assert_false(queries(&wire, listener));
	}
	wire = mld_query("fe80::9", "::", 1, 23);
	wire.len++; /* the frame's padding is no part of the group */
	assert_false(queries(&wire, listener));
	wire = mld_query("fe80::9", "::", 1, 24);
	wire.bytes[14 + 40 + 8 + 2] ^= 1; /* the checksum */
	assert_false(queries(&wire, listener));
	wire = mld_query("fe80::9", "::", 1, 24);
	wire.bytes[14 + 40 + 1] = 255; /* the length of the options */
	assert_false(queries(&wire, listener));
}

static void only_a_network_of_more_than_two_has_a_broadcast_address(void **state)
{
	static const struct {
		const char *own, *other;
		uint8_t prefix_len;
		bool broadcast;
	} cases[] = {
		{ "192.0.2.1", "192.0.2.255", 24, true },
		{ "192.0.2.1", "192.0.2.127", 24, false },
		{ "192.0.2.1", "192.0.3.255", 24, false },
		{ "192.0.2.1", "192.0.2.255", 23, false },
		{ "192.0.2.1", "192.0.2.3", 30, true },
		{ "192.0.2.0", "192.0.2.1", 31, false },
		{ "2001:db8::1", "2001:dff::", 24, false },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		const struct pv_subnet subnet = { address(cases[i].own), cases[i].prefix_len };
		const struct pv_address other = address(cases[i].other);

		assert_int_equal(pv_subnet_is_broadcast(&subnet, &other), cases[i].broadcast);
	}
}

/* Returns an IP packet of @protocol whose payload begins with @start. */
static struct wire packet(const char *from, const char *to, uint8_t protocol, const void *start,
			  size_t start_len, size_t len)
{
	const struct pv_address source = address(from), destination = address(to);
	struct wire wire = { .len = 0 };

	wire.len = pv_ip_write(wire.bytes, &source, &destination, protocol, PV_TTL, len);
	memcpy(wire.bytes + wire.len, start, start_len);
	wire.len += len;
	return wire;
}

static size_t error_for(const struct wire *wire, size_t max_len)
{
	struct pv_packet copy = rig_exact_copy(wire->bytes, wire->len, 1, 0);
	uint8_t out[PV_ICMP_MAX_ERROR_LEN];
	const struct pv_span quoted = { copy.data, copy.len };
	struct pv_address from;
	struct pv_ip ip;
	size_t len = 0;

	assert_verdict(pv_ip_read(copy.data, copy.len, pv_ether_type_of(copy.data), &ip),
		       PV_FORWARD);
	from = pv_ip_destination(&ip);
	if (pv_icmp_may_report(quoted, &ip))
		len = pv_icmp_error(out, max_len, &from, quoted, &ip, pv_icmp_too_big(&ip, 1300));
	free(copy.buffer);
	if (len != 0) {
		assert_verdict(pv_ip_read(out, len, pv_ether_type_of(out), &ip), PV_FORWARD);
		assert_int_equal(ip.len, len);
		assert_int_equal(pv_get32(&pv_icmp_find(out, &ip)->value), 1300);
		assert_memory_equal(out + ip.header_len + 8, wire->bytes, len - ip.header_len - 8);
	}
	return len;
}

static void errors_are_bounded_and_never_about_errors_or_groups(void **state)
{
	static const struct {
		const char *from, *to;
		uint8_t protocol, type;
		size_t len;
	} cases[] = {
		{ "192.0.2.2", "198.51.100.2", IPPROTO_UDP, 3, 576 },
		{ "192.0.2.2", "198.51.100.2", IPPROTO_ICMP, 8, 576 },
		{ "192.0.2.2", "198.51.100.2", IPPROTO_ICMP, 3, 0 },
		{ "192.0.2.2", "224.0.0.1", IPPROTO_UDP, 0, 0 },
		{ "0.0.0.0", "198.51.100.2", IPPROTO_UDP, 0, 0 },
		{ "255.255.255.255", "198.51.100.2", IPPROTO_UDP, 0, 0 },
		{ "2001:db8::2", "2001:db8::3", IPPROTO_ICMPV6, 128, 1280 },
		{ "2001:db8::2", "2001:db8::3", IPPROTO_ICMPV6, 2, 0 },
		{ "2001:db8::2", "2001:db8::3", IPPROTO_ICMPV6, 137, 0 }, /* a redirect */
		{ "::", "2001:db8::3", IPPROTO_UDP, 0, 0 },
	};
	struct wire wire;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		wire = packet(cases[i].from, cases[i].to, cases[i].protocol, &cases[i].type, 1,
			      1400);
		assert_int_equal(error_for(&wire, 9000), cases[i].len);
		assert_int_equal(error_for(&wire, 256), PV_MIN(cases[i].len, 256));
	}
	wire = packet(cases[0].from, cases[0].to, IPPROTO_UDP, "", 0, 1400);
	wire.len = 21; /* a port has cut it short */
	assert_int_equal(error_for(&wire, 9000), 20 + 8 + 21);
	wire.bytes[8]++; /* a wrong checksum */
	assert_int_equal(error_for(&wire, 9000), 0);
	wire.bytes[7] = 1; /* a later fragment */
	pv_ipv4_set_checksum((struct pv_ipv4 *)wire.bytes);
	assert_int_equal(error_for(&wire, 9000), 0);
}

static void errors_are_known_behind_extension_headers(void **state)
{
	static const uint8_t nodes[49] = {
		[0] = IPPROTO_ROUTING,
		[8] = IPPROTO_FRAGMENT,
		[9] = 1,
		[24] = IPPROTO_AH,
		[27] = 1,
		[32] = IPPROTO_DSTOPTS,
		[40] = IPPROTO_ICMPV6,
		[48] = 1,
	};
	struct wire wire =
		packet("2001:db8::2", "2001:db8::3", IPPROTO_HOPOPTS, nodes, sizeof(nodes), 1400);
	uint8_t *sent = wire.bytes + sizeof(struct pv_ipv6);

	(void)state;
	assert_int_equal(error_for(&wire, 9000), 0);
	sent[48] = 128; /* a ping */
	assert_int_equal(error_for(&wire, 9000), 1280);
	sent[48] = 1;
	sent[26] = 1; /* a later fragment, whose data only looks like an error */
	assert_int_equal(error_for(&wire, 9000), 1280);
	sent[26] = 0;
	for (wire.len = 41; wire.len < 40 + sizeof(nodes); wire.len++)
		assert_int_equal(error_for(&wire, 9000), 40 + 8 + wire.len);
}

/* Clamps to an MTU of 1000, and returns the sum of the packet. */
static uint16_t clamp(struct wire *wire)
{
	struct pv_packet copy = rig_exact_copy(wire->bytes, wire->len, 1, 0);
	struct pv_ip ip;

	assert_verdict(pv_ip_read(copy.data, copy.len, pv_ether_type_of(copy.data), &ip),
		       PV_FORWARD);
	pv_mss_clamp(copy.data, &ip, 1000);
	memcpy(wire->bytes, copy.data, copy.len);
	free(copy.buffer);
	return rte_raw_cksum(wire->bytes, wire->len);
}

static void the_mss_of_a_syn_is_clamped_wherever_it_lies(void **state)
{
	static const struct {
		uint8_t flags, options[8], at;
		uint16_t mss;
	} cases[] = {
		{ TH_SYN, { 2, 4, 5, 180 }, 2, 960 },
		{ TH_SYN | TH_ACK, { 1, 2, 4, 5, 180 }, 3, 960 },
		{ TH_SYN, { 3, 3, 7, 1, 2, 4, 3, 193 }, 6, 960 },
		{ TH_SYN, { 2, 4, 3, 191 }, 2, 959 },
		{ TH_ACK, { 2, 4, 5, 180 }, 2, 1460 },
		{ TH_SYN, { 0, 2, 4, 5, 180 }, 3, 1460 }, /* after the end of the list */
		{ TH_SYN, { 8, 0, 2, 4, 5, 180 }, 4, 1460 },
	};
	uint8_t tcp[28] = { [12] = 7 << 4, [16] = 0x12, 0x34 };
	uint64_t seed = 1;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct wire wire;
		uint16_t sum;

		tcp[13] = cases[i].flags;
		memcpy(tcp + 20, cases[i].options, 8);
		wire = packet("192.0.2.2", "198.51.100.2", IPPROTO_TCP, tcp, sizeof(tcp),
			      sizeof(tcp));
		sum = rte_raw_cksum(wire.bytes, wire.len);
		assert_int_equal(clamp(&wire), sum);
		assert_int_equal(pv_get16((pv_be16 *)(wire.bytes + 40 + cases[i].at)),
				 cases[i].mss);
	}
	/* Any header of any length keeps its sum. */
	for (size_t i = 0; i < 50000; i++) {
		uint8_t garbage[60];
		struct wire wire;
		uint16_t sum;

		rig_fill(&seed, garbage, sizeof(garbage));
		for (size_t at = 20; at < sizeof(garbage); at++)
			garbage[at] %= 5;
		wire = packet("2001:db8::2", "2001:db8::3", IPPROTO_TCP, garbage, 60, 1 + i % 60);
		sum = rte_raw_cksum(wire.bytes, wire.len);
		assert_int_equal(clamp(&wire), sum);
	}
}

static void a_neighbor_is_asked_again_and_forgotten_if_silent(void **state)
{
	struct pv_neighbor neighbor = { .known = false };
	uint64_t now_ns = RIG_START_NS;

	(void)state;
	assert_true(pv_neighbor_should_solicit(&neighbor, now_ns));
	assert_false(pv_neighbor_should_solicit(&neighbor, now_ns + PV_NS_PER_S - 1));
	pv_neighbor_learn(&neighbor, &(struct pv_discovery){ .mac = { { 2 } } }, now_ns);
	now_ns += 30 * PV_NS_PER_S;
	assert_false(pv_neighbor_should_solicit(&neighbor, now_ns - 1));
	for (unsigned int i = 0; i < 300; i++, now_ns += PV_NS_PER_S) {
		assert_true(pv_neighbor_should_solicit(&neighbor, now_ns));
		assert_int_equal(neighbor.known, i < 3);
	}
	pv_neighbor_learn(&neighbor, &(struct pv_discovery){ .mac = { { 2 } } }, now_ns);
	assert_true(pv_neighbor_should_solicit(&neighbor,
					       RIG_START_NS)); /* the clock has stepped back */
}

static void a_scan_of_the_lan_displaces_no_host_that_answered(void **state)
{
	static struct pv_lan_neighbors table = { .seed = { 0x452821e638d01377,
							   0xbe5466cf34e90c6c } };
	const struct pv_own_address gateway = own(true, 1, 0);
	struct pv_address host = address("2001:db8::1");

	(void)state;
	for (uint32_t i = 0; i < 100000; i++) {
		struct pv_neighbor *neighbor;

		pv_put32((pv_be32 *)(host.bytes + 12), i);
		assert_null(pv_lan_neighbor(&table, &host, NULL, i));
		neighbor = pv_lan_neighbor(&table, &host, &gateway, i);
		if (i < 250)
			pv_neighbor_learn(neighbor,
					  &(struct pv_discovery){ .mac = { { 2, (uint8_t)i } } },
					  i);
	}
	for (uint32_t i = 0; i < 250; i++) {
		pv_put32((pv_be32 *)(host.bytes + 12), i);
		assert_int_equal(pv_lan_neighbor(&table, &host, &gateway, 0)->mac.bytes[1], i);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_question_and_its_answer_tell_of_both_machines),
		cmocka_unit_test(a_solicitation_that_breaks_a_rule_is_ignored),
		cmocka_unit_test(addresses_and_flags_decide_what_a_message_may_change),
		cmocka_unit_test(a_listener_heeds_sound_queries_for_its_group),
		cmocka_unit_test(only_a_network_of_more_than_two_has_a_broadcast_address),
		cmocka_unit_test(errors_are_bounded_and_never_about_errors_or_groups),
		cmocka_unit_test(errors_are_known_behind_extension_headers),
		cmocka_unit_test(the_mss_of_a_syn_is_clamped_wherever_it_lies),
		cmocka_unit_test(a_neighbor_is_asked_again_and_forgotten_if_silent),
		cmocka_unit_test(a_scan_of_the_lan_displaces_no_host_that_answered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

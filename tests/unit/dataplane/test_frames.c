/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the data plane's parsers on buffers of the exact size, since an mbuf would hide a read past
 * the end.
 */
#include <rte_udp.h>
#include <stdlib.h>

#include "dataplane/net/lan.h"
#include "dataplane/net/underlay.h"
#include "tests/unit/support/rig.h"

#define PAYLOAD_LEN 11

static struct pv_port port;
static struct pv_underlay underlay;
static struct pv_session session = { .mtu = 100, .peer = 1 };
static struct pv_lan lan = { .mtu = 100 };

struct frame {
	uint8_t bytes[200];
	size_t len;
};

enum side {
	FROM_LINK,
	FROM_LAN,
	TO_LAN,
};

/* Unwraps a frame from the LAN as a worker does. */
static enum pv_verdict unwrap_from_lan(const struct pv_lan *from, struct pv_packet *packet)
{
	struct pv_headers headers;

	return pv_headers_read(packet, &headers) ? pv_lan_unwrap(from, packet, &headers)
						 : PV_DROP_TRUNCATED;
}

/* Parses a copy of @frame. @result gets the packet's descriptor, whose pointers are stale. */
static enum pv_verdict parse(enum side side, const struct frame *frame, struct pv_packet *result)
{
	size_t headroom =
		side == TO_LAN ? RTE_ETHER_HDR_LEN : 1; /* frames may lie at odd addresses */
	uint8_t *buffer = malloc(headroom + frame->len);
	struct pv_packet packet = {
		.data = memcpy(buffer + headroom, frame->bytes, frame->len),
		.len = (uint32_t)frame->len,
		.headroom = (uint16_t)headroom,
		.session = &session,
	};
	enum pv_verdict verdict;

	if (side == FROM_LINK)
		verdict = pv_underlay_unwrap(&underlay, 0, &packet, false);
	else
		verdict = side == FROM_LAN ? unwrap_from_lan(&lan, &packet)
					   : pv_lan_admit(&lan, NULL, &packet);
	if (verdict == PV_DELIVER)
		verdict = pv_lan_wrap(&lan, &packet);
	packet.data = NULL;
	if (result != NULL)
		*result = packet;
	free(buffer);
	return verdict;
}

/* Returns the frame that a lab's source sends to r1. */
static struct frame link_frame(void)
{
	const struct pv_lab lab = { .hops = 2, .mtu = 1500 };
	struct pv_link_config links[2];
	struct frame frame = { .len = sizeof(struct pv_outer) + PAYLOAD_LEN };
	struct pv_packet packet = {
		.data = frame.bytes + 42, .len = PAYLOAD_LEN, .headroom = 42, .flow = 5
	};
	struct pv_port_config port_config;
	struct pv_link link;

	pv_lab_port_config(&lab, 0, &port_config, links);
	pv_link_init(&link, &links[0], &port);
	assert_verdict(pv_link_wrap(&link, &packet), PV_FORWARD);
	return frame;
}

static struct frame lan_frame(bool ipv6)
{
	static const struct frame frames[] = {
		{ { [12] = 0x08, 0x00, 0x45, 0, 0, 28, [23] = 17 }, 14 + 28 },
		{ { [12] = 0x86, 0xdd, 0x60, [19] = 8, 17 }, 14 + 48 },
	};

	return frames[ipv6];
}

static void a_frame_from_a_link_is_unwrapped(void **state)
{
	struct frame frame = link_frame();
	struct pv_packet packet;

	(void)state;
	frame.len += 7; /* Ethernet's padding */
	assert_verdict(parse(FROM_LINK, &frame, &packet), PV_FORWARD);
	assert_int_equal(packet.len, PAYLOAD_LEN);
	assert_int_equal(packet.interface, PV_LAB_WEST);
	assert_int_equal(packet.flow, PV_FLOW_PORT_BASE | 5);
}

static void each_fault_of_a_links_frame_has_its_reason(void **state)
{
	static const struct {
		size_t offset;
		uint8_t value;
		enum pv_verdict verdict;
	} cases[] = {
		{ 13, 0x06, PV_DROP_NOT_PATHVAL }, /* ARP */
		{ 14, 0x46, PV_DROP_NOT_PATHVAL }, /* options */
		{ 17, 27, PV_DROP_BAD_IP },
		{ 17, 38, PV_DROP_BAD_IP },
		{ 17, 40, PV_DROP_TRUNCATED },
		{ 20, 0x20, PV_DROP_NOT_PATHVAL }, /* a fragment */
		{ 21, 0x01, PV_DROP_NOT_PATHVAL },
		{ 23, 6, PV_DROP_NOT_PATHVAL },
		{ 29, 9, PV_DROP_UNKNOWN_LINK },
		{ 33, 9, PV_DROP_UNKNOWN_LINK },
		{ 37, 0, PV_DROP_NOT_PATHVAL },
		{ 39, 20, PV_DROP_BAD_IP },
		{ 41, 1, PV_DROP_BAD_CHECKSUM },
	};
	struct frame frame;
	struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(frame.bytes + RTE_ETHER_HDR_LEN);

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		frame = link_frame();
		frame.bytes[cases[i].offset] = cases[i].value;
		ip->hdr_checksum = 0;
		ip->hdr_checksum = (uint16_t)~rte_raw_cksum(ip, sizeof(*ip));
		assert_verdict(parse(FROM_LINK, &frame, NULL), cases[i].verdict);
	}
	frame = link_frame();
	ip->time_to_live--;
	assert_verdict(parse(FROM_LINK, &frame, NULL), PV_DROP_BAD_CHECKSUM);

	/* The addresses of the other link, on this link's port. */
	frame = link_frame();
	ip->src_addr = RTE_BE32(RTE_IPV4(198U, 18, 2, 2));
	ip->dst_addr = RTE_BE32(RTE_IPV4(198U, 18, 2, 1));
	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	assert_verdict(parse(FROM_LINK, &frame, NULL), PV_DROP_UNKNOWN_LINK);
}

static void a_sum_is_that_of_rfc_1071_at_any_length_and_address(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (size_t len = 0; len <= UINT16_MAX; len += len < 300 ? 1 : 4349) {
		for (int all_ones = 0; all_ones < 2; all_ones++) {
			uint8_t *buffer = malloc(1 + len), *bytes = buffer + 1;
			uint32_t sum = 0;

			if (all_ones)
				memset(bytes, 0xff, len);
			else
				rig_fill(&seed, bytes, len);
			for (size_t at = 0; at < len; at++) {
				sum += (uint32_t)bytes[at] << 8 * (at % 2);
				sum = (sum & UINT16_MAX) + (sum >> 16);
			}
			assert_int_equal(pv_checksum_fold(pv_checksum_sum(bytes, len)), sum);
			free(buffer);
		}
	}
}

static void a_right_udp_checksum_is_taken(void **state)
{
	struct frame frame = link_frame();
	struct rte_ipv4_hdr *ip = (struct rte_ipv4_hdr *)(frame.bytes + RTE_ETHER_HDR_LEN);
	struct rte_udp_hdr *udp = (struct rte_udp_hdr *)(ip + 1);

	(void)state;
	memcpy(udp + 1, rig_payload(PAYLOAD_LEN), PAYLOAD_LEN);
	udp->dgram_cksum = rte_ipv4_udptcp_cksum(ip, udp);
	assert_verdict(parse(FROM_LINK, &frame, NULL), PV_FORWARD);
}

static void a_link_sends_up_to_its_mtu(void **state)
{
	static uint8_t buffer[1600];
	const struct pv_link *link = pv_underlay_link(&underlay, PV_LAB_EAST);

	(void)state;
	for (uint32_t len = 0; len <= 1473; len++) {
		struct pv_packet packet = { .data = buffer + 42, .len = len, .headroom = 42 };

		assert_verdict(pv_link_wrap(link, &packet),
			       len <= 1472 ? PV_FORWARD : PV_DROP_TOO_BIG);
		assert_int_equal(rte_raw_cksum(buffer + 14, 20), UINT16_MAX);
	}
	assert_null(pv_underlay_link(&underlay, 0));
	assert_null(pv_underlay_link(&underlay, 3));
}

static void every_truncation_of_a_frame_is_named(void **state)
{
	const struct frame frames[] = { link_frame(), lan_frame(false), lan_frame(true) };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(frames); i++) {
		struct frame frame = frames[i];

		for (frame.len = 0; frame.len <= frames[i].len; frame.len++)
			assert_verdict(parse(i == 0 ? FROM_LINK : FROM_LAN, &frame, NULL),
				       frame.len < frames[i].len ? PV_DROP_TRUNCATED : PV_FORWARD);
	}
}

/* Sends a frame from src to r1 in the lab's form, and cuts and garbles it. */
static void check_form(const struct pv_lab *lab, uint64_t *seed)
{
	struct pv_port *const ports[] = { &port, &port };
	const struct pv_underlay kept = underlay;
	struct pv_link_config links[2];
	struct pv_port_config port_config;
	struct pv_packet packet;
	struct pv_link link;
	struct frame whole;

	pv_lab_port_config(lab, 0, &port_config, links);
	pv_link_init(&link, &links[0], &port);
	packet = (struct pv_packet){ .data = whole.bytes + link.template_len,
				     .len = PAYLOAD_LEN,
				     .headroom = link.template_len,
				     .flow = 5 };
	rig_fill(seed, packet.data, PAYLOAD_LEN);
	assert_verdict(pv_link_wrap(&link, &packet), PV_FORWARD);
	whole.len = packet.len;
	pv_lab_port_config(lab, 1, &port_config, links);
	assert_int_equal(pv_underlay_init(&underlay, &port_config, ports), 0);

	assert_verdict(parse(FROM_LINK, &whole, &packet), PV_FORWARD);
	assert_int_equal(packet.len, PAYLOAD_LEN);
	assert_int_equal(packet.flow,
			 lab->encapsulation == PV_IN_ETHERNET ? 0 : PV_FLOW_PORT_BASE | 5);
	for (size_t i = 0; i < 5000; i++) {
		struct frame frame = whole;

		frame.len = i % whole.len;
		/* Ethernet has no length. The pathval header has. */
		if (lab->encapsulation != PV_IN_ETHERNET || frame.len < link.template_len)
			assert_verdict(parse(FROM_LINK, &frame, NULL), PV_DROP_TRUNCATED);
		frame.bytes[rig_random(seed) % whole.len] = (uint8_t)rig_random(seed);
		frame.len = i % 2 ? whole.len : frame.len;
		if (parse(FROM_LINK, &frame, &packet) == PV_FORWARD)
			assert_true(packet.len <= frame.len - link.template_len);
	}
	pv_underlay_clear(&underlay);
	underlay = kept;
}

static void every_form_of_link_is_unwrapped_whole_or_not_at_all(void **state)
{
	uint64_t seed = 1;

	(void)state;
	for (unsigned int i = 0; i < 3 * 2 * 2; i++)
		check_form(&(struct pv_lab){ .hops = 2,
					     .mtu = 1500,
					     .encapsulation = i % 3,
					     .ipv6 = i / 3 % 2,
					     .vlan = i / 6 * 4094 },
			   &seed);
}

static void each_fault_of_a_lan_frame_has_its_reason(void **state)
{
	static const struct {
		bool ipv6;
		uint8_t offset;
		uint8_t value;
		enum pv_verdict verdict;
	} cases[] = {
		{ false, 13, 0x06, PV_DROP_NOT_IP }, { false, 14, 0x65, PV_DROP_BAD_IP },
		{ false, 14, 0x44, PV_DROP_BAD_IP }, { false, 14, 0x48, PV_DROP_BAD_IP },
		{ false, 14, 0x47, PV_FORWARD }, /* options, and no room for ports */
		{ false, 17, 0, PV_DROP_BAD_IP },    { false, 17, 100, PV_DROP_TRUNCATED },
		{ false, 17, 101, PV_DROP_TOO_BIG }, { true, 14, 0x40, PV_DROP_BAD_IP },
		{ true, 19, 0, PV_DROP_BAD_IP },     { true, 19, 61, PV_DROP_TOO_BIG },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		struct frame frame = lan_frame(cases[i].ipv6);

		frame.bytes[cases[i].offset] = cases[i].value;
		assert_verdict(parse(FROM_LAN, &frame, NULL), cases[i].verdict);
	}
}

static void flows_differ_by_port_but_fragments_stay_together(void **state)
{
	struct frame frame = lan_frame(false);
	struct pv_packet packets[4];

	(void)state;
	for (uint8_t i = 0; i < 4; i++) {
		frame.bytes[20] = i < 2 ? 0 : 0x20;
		frame.bytes[34] = i;
		assert_verdict(parse(FROM_LAN, &frame, &packets[i]), PV_FORWARD);
	}
	assert_int_not_equal(packets[0].flow, packets[1].flow);
	assert_int_equal(packets[2].flow, packets[3].flow);
}

static void only_ip_packets_that_fit_are_delivered(void **state)
{
	(void)state;
	for (uint8_t version = 0; version < 16; version++) {
		struct frame frame = { { (uint8_t)(version << 4) }, 0 };

		for (; frame.len <= 101; frame.len++) {
			bool ip = (version == 4 && frame.len >= 20) ||
				  (version == 6 && frame.len >= 40);
			enum pv_verdict fitting = frame.len <= 100 ? PV_DELIVER : PV_DROP_TOO_BIG;

			assert_verdict(parse(TO_LAN, &frame, NULL), ip ? fitting : PV_DROP_NOT_IP);
		}
	}
}

static int attach(void **state)
{
	static const struct pv_route route = { .session = &session };
	static const struct pv_routed_prefix all[] = { { .prefix.ipv6 = false },
						       { .prefix.ipv6 = true } };
	const struct pv_lab lab = { .hops = 2, .mtu = 1500 };
	struct pv_port *const ports[] = { &port, &port };
	struct pv_link_config links[2];
	struct pv_port_config port_config;
	struct pv_error error;

	(void)state;
	pv_lab_port_config(&lab, 1, &port_config, links);
	lan.routes = &route;
	lan.table = pv_routes_new(all, PV_COUNT(all), &error);
	return pv_underlay_init(&underlay, &port_config, ports);
}

static int detach(void **state)
{
	(void)state;
	pv_routes_free((struct pv_routes *)lan.table);
	pv_underlay_clear(&underlay);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_frame_from_a_link_is_unwrapped),
		cmocka_unit_test(each_fault_of_a_links_frame_has_its_reason),
		cmocka_unit_test(a_sum_is_that_of_rfc_1071_at_any_length_and_address),
		cmocka_unit_test(a_right_udp_checksum_is_taken),
		cmocka_unit_test(a_link_sends_up_to_its_mtu),
		cmocka_unit_test(every_truncation_of_a_frame_is_named),
		cmocka_unit_test(every_form_of_link_is_unwrapped_whole_or_not_at_all),
		cmocka_unit_test(each_fault_of_a_lan_frame_has_its_reason),
		cmocka_unit_test(flows_differ_by_port_but_fragments_stay_together),
		cmocka_unit_test(only_ip_packets_that_fit_are_delivered),
	};

	return cmocka_run_group_tests(tests, attach, detach);
}

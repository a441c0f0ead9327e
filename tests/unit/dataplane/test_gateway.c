/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests what a live gateway does with IP packets: which it refuses, its ICMP errors, the TTL, the
 * MSS, fragments and slices.
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#include "dataplane/net/icmp.h"
#include "dataplane/net/mss.h"
#include "tests/unit/support/gateway_rig.h"

/* These are by IP version. The path leads to the far host, and none leads to the stray one. */
static const char *const near[] = { "192.0.2.2", "2001:db8:1::2" };
static const char *const own[] = { "192.0.2.1", "2001:db8:1::1" };
static const char *const far[] = { "198.51.100.2", "2001:db8:2::2" };
static const char *const stray[] = { "203.0.113.9", "2001:db8:9::9" };

static void count_as_a_hop(void)
{
	config.lan.decrement_ttl = tx.links->lan.decrement_ttl = true;
}

static void link_local_and_other_unroutable_addresses_cross_in_neither_direction(void **state)
{
	static const char *const addresses[] = {
		"169.254.1.1", "0.0.0.0", "127.0.0.1", "224.0.0.5", "255.255.255.255", "fe80::1",
		"febf::1",     "::",	  "::1",       "ff02::1",   "::ffff:10.0.0.1",
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(addresses); i++) {
		const bool ipv6 = strchr(addresses[i], ':') != NULL;
		const struct datagram packet = udp(addresses[i], far[ipv6], 100);

		assert_verdict(from_lan(packet), PV_DROP_NOT_ROUTABLE);
		if (strncmp(addresses[i], "fe", 2) == 0)
			assert_error(&lan, own[1], packet, ICMP6_DST_UNREACH, 2, 0);
		else
			assert_int_equal(lan.count + path.count, 0);
		assert_verdict(from_lan(udp(near[ipv6], addresses[i], 100)), PV_DROP_NOT_ROUTABLE);
		assert_int_equal(lan.count + path.count, 0);
		assert_verdict(from_path(udp(addresses[i], near[ipv6], 100)), PV_DROP_NOT_ROUTABLE);
		assert_verdict(from_path(udp(far[ipv6], addresses[i], 100)), PV_DROP_NOT_ROUTABLE);
		assert_int_equal(lan.count + path.count, 0);
	}
	assert_verdict(from_lan(udp("192.0.2.255", far[0], 100)), PV_DROP_NOT_ROUTABLE);
	assert_verdict(from_lan(udp("169.253.255.255", far[0], 100)), PV_FORWARD);
	assert_verdict(from_lan(udp("240.0.0.1", far[0], 100)), PV_FORWARD);
	assert_verdict(from_lan(udp("fec0::1", far[1], 100)), PV_FORWARD);
}

/* Returns ICMPv6 of @type, which may be @hidden behind a header of destination options. */
static struct datagram icmpv6(const char *from, const char *to, uint8_t type, bool hidden)
{
	struct datagram packet =
		packet_of(from, to, hidden ? IPPROTO_DSTOPTS : IPPROTO_ICMPV6, 255, 100);

	memcpy(payload_of(&packet), (uint8_t[8]){ IPPROTO_ICMPV6 }, 8);
	payload_of(&packet)[hidden ? 8 : 0] = type;
	return packet;
}

static void neighbor_discovery_does_not_cross_even_between_global_addresses(void **state)
{
	(void)state;
	for (uint8_t type = 128; type <= 138; type++) {
		const bool stays = type >= MLD_LISTENER_QUERY && type <= ND_REDIRECT;

		for (int hidden = 0; hidden < 2; hidden++) {
			assert_verdict(from_lan(icmpv6(near[1], far[1], type, hidden)),
				       stays ? PV_DROP_NOT_ROUTABLE : PV_FORWARD);
			assert_int_equal(lan.count, 0);
			assert_verdict(from_path(icmpv6(far[1], near[1], type, hidden)),
				       stays ? PV_DROP_NOT_ROUTABLE : PV_DELIVER);
		}
	}
}

static void no_route_gives_an_error_but_a_missing_session_does_not(void **state)
{
	static const size_t lens[] = { 48, 548, 549, 1232, 1233, 1500 };

	(void)state;
	for (size_t i = 0; i < 2 * PV_COUNT(lens); i++) {
		const struct datagram packet = udp(near[i % 2], stray[i % 2], lens[i / 2]);

		assert_verdict(from_lan(packet), PV_DROP_NO_ROUTE);
		assert_error(&lan, own[i % 2], packet,
			     i % 2 ? ICMP6_DST_UNREACH : ICMP_DEST_UNREACH, 0, 0);
		assert_true(i % 2 || lan.packets[0].bytes[1] == IPTOS_PREC_INTERNETCONTROL);
	}
	route.session = NULL;
	assert_verdict(from_lan(udp(near[0], far[0], 100)), PV_DROP_NO_SESSION);
	assert_int_equal(lan.count, 0);
}

static void errors_come_from_no_link_local_address(void **state)
{
	const struct datagram packet = udp(near[1], stray[1], 100);

	(void)state;
	config.lan.addresses[1].address = address_of("fe80::1");
	assert_verdict(from_lan(packet), PV_DROP_NO_ROUTE);
	assert_error(&lan, stray[1], packet, ICMP6_DST_UNREACH, 0, 0);
}

static void there_is_no_error_about_errors_later_fragments_broadcasts_or_damage(void **state)
{
	struct datagram packets[] = {
		packet_of(near[0], stray[0], IPPROTO_ICMP, 64, 100),
		udp(near[0], stray[0], 100),
		with_fragment(udp(near[0], stray[0], 100), 1),
		udp(near[0], "192.0.2.255", 100),
		udp(own[0], stray[0], 100),
		icmpv6(near[1], stray[1], ICMP6_TIME_EXCEEDED, false),
		icmpv6(near[1], stray[1], ICMP6_DST_UNREACH, true),
	};

	(void)state;
	payload_of(&packets[0])[0] = ICMP_TIME_EXCEEDED;
	packets[1].bytes[10] ^= 1;
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		assert_verdict(from_lan(packets[i]), PV_DROP_NO_ROUTE);
		assert_int_equal(lan.count, 0);
	}
}

static void errors_are_limited_and_others_cannot_crowd_out_too_big(void **state)
{
	const struct datagram big = udp(near[0], far[0], 1500);

	(void)state;
	for (int i = 0; i < 150; i++) {
		assert_verdict(from_lan(udp(near[0], stray[0], 100)), PV_DROP_NO_ROUTE);
		assert_int_equal(lan.count, i < 100);
	}
	assert_int_equal(io.counters.host_unsent, 50);
	assert_verdict(from_lan(big), PV_DROP_TOO_BIG);
	assert_error(&lan, own[0], big, ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, session.mtu);
	io.now_ns += PV_NS_PER_MS;
	assert_verdict(from_lan(udp(near[0], stray[0], 100)), PV_DROP_NO_ROUTE);
	assert_int_equal(lan.count, 1);
}

static void without_the_setting_no_ttl_or_checksum_matters(void **state)
{
	(void)state;
	for (uint8_t i = 0; i < 4; i++) {
		struct datagram out = packet_of(near[i % 2], far[i % 2], IPPROTO_UDP, i / 2, 100);
		struct datagram in = packet_of(far[i % 2], near[i % 2], IPPROTO_UDP, i / 2, 100);

		out.bytes[10] ^= i == 0;
		in.bytes[10] ^= i == 0;
		assert_verdict(from_lan(out), PV_FORWARD);
		assert_only(&path, out);
		assert_verdict(from_path(in), PV_DELIVER);
		assert_only(&lan, in);
	}
}

static void a_gateway_that_is_a_hop_lowers_the_ttl_and_reports_its_end(void **state)
{
	struct datagram damaged = udp(near[0], far[0], 100);

	(void)state;
	count_as_a_hop();
	for (int i = 0; i < 2 * 256; i++) {
		const uint8_t ttl = (uint8_t)(i / 2), v = i % 2;
		const uint8_t type = v ? ICMP6_TIME_EXCEEDED : ICMP_TIME_EXCEEDED;
		const struct datagram out = packet_of(near[v], far[v], IPPROTO_UDP, ttl, 100);
		const struct datagram in = packet_of(far[v], near[v], IPPROTO_UDP, ttl, 100);

		assert_verdict(from_lan(out), ttl > 1 ? PV_FORWARD : PV_DROP_TTL_EXPIRED);
		if (ttl > 1)
			assert_only(&path, packet_of(near[v], far[v], IPPROTO_UDP, ttl - 1, 100));
		else
			assert_error(&lan, own[v], out, type, 0, 0);
		assert_verdict(from_path(in), ttl > 1 ? PV_DELIVER : PV_DROP_TTL_EXPIRED);
		if (ttl > 1)
			assert_only(&lan, packet_of(far[v], near[v], IPPROTO_UDP, ttl - 1, 100));
		else
			assert_error(&path, own[v], in, type, 0, 0);
	}
	damaged.bytes[10] ^= 1;
	assert_verdict(from_lan(damaged), PV_DROP_BAD_IP);
}

static void the_gateways_own_address_has_no_open_port_or_protocol(void **state)
{
	struct datagram packet = packet_of(far[0], own[0], IPPROTO_UDP, 1, 100);

	(void)state;
	count_as_a_hop();
	memcpy(payload_of(&packet) + 4, (uint8_t[]){ 0, 80, 0, 0 }, 4);
	assert_int_equal(from_path(packet), PV_TAKEN);
	assert_error(&path, own[0], packet, ICMP_DEST_UNREACH, ICMP_PORT_UNREACH, 0);
	payload_of(&packet)[7] = 1; /* a wrong checksum */
	assert_int_equal(from_path(packet), PV_TAKEN);
	assert_int_equal(path.count, 0);
	packet = packet_of(far[1], own[1], IPPROTO_TCP, 1, 100);
	assert_int_equal(from_path(packet), PV_TAKEN);
	assert_error(&path, own[1], packet, ICMP6_PARAM_PROB, ICMP6_PARAMPROB_NEXTHEADER, 6);
}

/* Returns a SYN that offers an MSS of 9000. */
static struct datagram syn(const char *from, const char *to)
{
	struct datagram packet = packet_of(from, to, IPPROTO_TCP, 64, strchr(to, ':') ? 64 : 44);

	memcpy(payload_of(&packet), (uint8_t[24]){ [12] = 0x60, TH_SYN, [20] = 2, 4, 0x23, 0x28 },
	       24);
	return packet;
}

static unsigned int mss_in(struct side *side)
{
	return pv_get16((const pv_be16 *)(payload_of(&side->packets[0]) + 22));
}

static void errors_and_the_mss_follow_the_sessions_mtu_down_and_up(void **state)
{
	static const uint16_t mtus[] = { 1400, 1300, 1280, 1279, 600, 1400 };

	(void)state;
	for (size_t i = 0; i < 2 * PV_COUNT(mtus); i++) {
		const unsigned int v = i % 2, told = PV_MAX(mtus[i / 2], v * 1280);
		const struct datagram big = udp(near[v], far[v], told + 1);

		session.mtu = mtus[i / 2];
		assert_verdict(from_lan(udp(near[v], far[v], told)), PV_FORWARD);
		assert_verdict(from_lan(big), PV_DROP_TOO_BIG);
		assert_error(&lan, own[v], big, v ? ICMP6_PACKET_TOO_BIG : ICMP_DEST_UNREACH,
			     v ? 0 : ICMP_FRAG_NEEDED, told);
		assert_verdict(from_lan(syn(near[v], far[v])), PV_FORWARD);
		assert_int_equal(mss_in(&path), session.mtu - 40 - 20 * v);
		assert_verdict(from_path(syn(far[v], near[v])), PV_DELIVER);
		assert_int_equal(mss_in(&lan), session.mtu - 40 - 20 * v);
	}
}

/* Asserts that the packets on @side are the fragments of @whole, with a TTL that is lower by 1. */
static void assert_fragments(struct side *side, struct datagram whole)
{
	const uint16_t field = ip_of(&whole).fragment;
	size_t done = 0;

	assert_true(side->count > 1);
	for (unsigned int i = 0; i < side->count; i++) {
		const struct pv_ip ip = ip_of(&side->packets[i]);

		assert_true(pv_ip_header_is_intact(side->packets[i].bytes, &ip));
		assert_int_equal(side->packets[i].bytes[8], whole.bytes[8] - 1);
		assert_int_equal(ip.fragment,
				 (field + done / 8) |
					 (i + 1 < side->count ? RTE_IPV4_HDR_MF_FLAG : 0));
		assert_memory_equal(payload_of(&side->packets[i]), payload_of(&whole) + done,
				    ip.len - ip.header_len);
		done += ip.len - ip.header_len;
	}
	assert_int_equal(done, whole.len - 20);
}

static void ipv4_and_its_fragments_are_fragmented_for_the_path_and_for_the_lan(void **state)
{
	static const uint16_t fields[] = { 0, RTE_IPV4_HDR_MF_FLAG, RTE_IPV4_HDR_MF_FLAG | 185,
					   370 };
	const struct datagram big = udp(far[0], near[0], 1501);

	(void)state;
	count_as_a_hop();
	for (size_t i = 0; i < 2 * PV_COUNT(fields); i++) {
		const struct datagram out =
			with_fragment(udp(near[0], far[0], 1500), fields[i / 2]);
		const struct datagram in =
			with_fragment(udp(far[0], near[0], MAX_LEN), fields[i / 2]);

		session.mtu = i % 2 ? PV_SESSION_MIN_MTU : 1499;
		assert_verdict(from_lan(out), PV_FORWARD);
		assert_fragments(&path, out);
		assert_int_equal(from_path(in), PV_TAKEN);
		assert_fragments(&lan, in);
	}
	assert_verdict(from_lan(with_fragment(udp(near[0], far[0], 1500), 8190)), PV_DROP_BAD_IP);
	session.mtu = 1400;
	assert_verdict(from_path(big), PV_DROP_TOO_BIG);
	assert_error(&path, near[0], packet_of(far[0], near[0], IPPROTO_UDP, 63, 1501),
		     ICMP_DEST_UNREACH, ICMP_FRAG_NEEDED, 1500);
}

/* Has the gateway cut up an IPv6 packet of @len bytes for a path of @mtu. Returns the slices. */
static const struct side *slices_of(size_t len, uint16_t mtu)
{
	static struct side slices;

	session.mtu = mtu;
	assert_verdict(from_lan(udp(near[1], far[1], len)), PV_FORWARD);
	assert_true(path.count > 1);
	slices = path;
	return &slices;
}

static void slices_join_in_any_order_to_the_packet_that_was_sent(void **state)
{
	static const uint16_t cases[][2] = {
		{ 1280, 1279 }, { 1280, 256 }, { 257, 256 }, { 1001, 500 }
	};

	(void)state;
	count_as_a_hop();
	for (size_t i = 0; i < 3 * PV_COUNT(cases); i++) {
		const struct side *slices = slices_of(cases[i / 3][0], cases[i / 3][1]);

		for (unsigned int k = 0; k < slices->count; k++)
			assert_int_equal(from_path(slices->packets[(k + i) % slices->count]),
					 k + 1 < slices->count ? PV_TAKEN : PV_DELIVER);
		assert_only(&lan, packet_of(near[1], far[1], IPPROTO_UDP, 62, cases[i / 3][0]));
	}
}

static void a_fragment_for_an_appliance_is_split_and_not_sliced(void **state)
{
	/* The offset and the flag "more" of a fragment, and of its two parts. */
	static const uint16_t cases[][3] = { { 1, 1, 649 },
					     { 1233, 1233, 1881 },
					     { 2464, 2465, 3112 } };
	struct datagram packet = packet_of(near[1], far[1], IPPROTO_FRAGMENT, 64, 1280);
	struct pv_slice *headers = (struct pv_slice *)packet.bytes;
	const struct pv_slice *parts[] = { (struct pv_slice *)path.packets[0].bytes,
					   (struct pv_slice *)path.packets[1].bytes };

	(void)state;
	session.mtu = 700;
	session.crosses_service = true;
	headers->protocol = IPPROTO_UDP;
	headers->mark = 0;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		pv_put16(&headers->offset, cases[i][0]);
		assert_verdict(from_lan(packet), PV_FORWARD);
		assert_int_equal(path.count, 2);
		for (size_t k = 0; k < 2; k++) {
			const size_t len = k == 0 ? 648 : 584;

			assert_int_equal(pv_get16(&parts[k]->offset), cases[i][1 + k]);
			assert_int_equal(pv_get16(&parts[k]->ip.payload_len), 8 + len);
			assert_int_equal(pv_get32(&parts[k]->id), pv_get32(&headers->id));
			assert_int_equal(parts[k]->protocol, IPPROTO_UDP);
			assert_int_equal(parts[k]->mark, 0);
			assert_memory_equal(parts[k] + 1, (uint8_t *)(headers + 1) + 648 * k, len);
		}
	}
	/* The offset of a part would run over. */
	pv_put16(&headers->offset, 65528);
	assert_verdict(from_lan(packet), PV_FORWARD);
	assert_int_equal(parts[0]->mark, PV_SLICE_MARK);

	pv_put16(&headers->offset, 1);
	session.crosses_service = false;
	assert_verdict(from_lan(packet), PV_FORWARD);
	assert_int_equal(parts[0]->mark, PV_SLICE_MARK);
}

static void slices_that_overlap_or_reach_too_far_are_refused(void **state)
{
	const struct side *slices = slices_of(1280, 700);
	struct datagram last = slices->packets[1];

	(void)state;
	assert_int_equal(from_path(slices->packets[0]), PV_TAKEN);
	assert_verdict(from_path(slices->packets[0]), PV_DROP_BAD_IP);
	for (int shift = -8; shift <= 8; shift += 16) {
		pv_put16(&((struct pv_slice *)last.bytes)->offset, (uint16_t)(648 + shift));
		assert_verdict(from_path(last), PV_DROP_BAD_IP);
	}
	/* Another peer cannot complete the packet. */
	session.peer++;
	assert_int_equal(from_path(slices->packets[1]), PV_TAKEN);
	session.peer--;
	assert_verdict(from_path(slices->packets[1]), PV_DELIVER);
	assert_only(&lan, udp(near[1], far[1], 1280));
}

static void packets_whose_slices_are_missing_make_room_and_are_counted(void **state)
{
	const uint64_t *missing = &io.counters.verdict[PV_DROP_SLICE_MISSING];
	struct datagram slice = slices_of(1280, 700)->packets[0];

	(void)state;
	for (uint32_t id = 0; id <= PV_JOINER_SLOTS; id++, io.now_ns++) {
		pv_put32(&((struct pv_slice *)slice.bytes)->id, id);
		assert_int_equal(from_path(slice), PV_TAKEN);
		assert_int_equal(*missing, id == PV_JOINER_SLOTS);
	}
	io.now_ns += PV_JOINER_WAIT_NS;
	assert_int_equal(from_path(slice), PV_TAKEN);
	assert_int_equal(*missing, PV_JOINER_SLOTS + 1);
}

static void packets_move_for_a_long_header_and_one_without_room_is_dropped(void **state)
{
	const struct pv_ether ether = { .to = io.ports[0]->mac, .type = { { 0x08, 0x00 } } };
	const size_t lens[] = { 1000, 1001, 900 };
	struct rte_mbuf *frames[PV_COUNT(lens)];
	struct pv_packet packets[PV_COUNT(lens)];
	struct datagram sent[PV_COUNT(lens)];

	(void)state;
	for (size_t i = 0; i < PV_COUNT(lens); i++) {
		sent[i] = udp(near[0], far[0], lens[i]);
		frames[i] = pv_frame_new(io.pool, sent[i].bytes, sent[i].len);
		memcpy(rte_pktmbuf_prepend(frames[i], sizeof(ether)), &ether, sizeof(ether));
	}
	/* The first packet and its headers fill a buffer exactly. */
	session.header_len = (uint16_t)(frames[0]->buf_len - lens[0] - sizeof(struct pv_outer));
	assert_int_equal(pv_rx_unwrap(&tx, tx.links->lan_port, frames, PV_COUNT(lens), packets), 2);
	assert_int_equal(io.counters.verdict[PV_DROP_NO_HEADROOM], 1);
	for (size_t i = 0; i < 2; i++) {
		const struct pv_packet *packet = &packets[i];

		assert_true(packet->headroom >= session.header_len + sizeof(struct pv_outer));
		assert_int_equal(packet->headroom + packet->len + packet->tailroom,
				 frames[2 * i]->buf_len);
		assert_int_equal(packet->len, sent[2 * i].len);
		assert_memory_equal(packet->data, sent[2 * i].bytes, packet->len);
		rte_pktmbuf_free(packet->buffer);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_gateway, stop_gateway)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(link_local_and_other_unroutable_addresses_cross_in_neither_direction),
		TEST(neighbor_discovery_does_not_cross_even_between_global_addresses),
		TEST(no_route_gives_an_error_but_a_missing_session_does_not),
		TEST(errors_come_from_no_link_local_address),
		TEST(there_is_no_error_about_errors_later_fragments_broadcasts_or_damage),
		TEST(errors_are_limited_and_others_cannot_crowd_out_too_big),
		TEST(without_the_setting_no_ttl_or_checksum_matters),
		TEST(a_gateway_that_is_a_hop_lowers_the_ttl_and_reports_its_end),
		TEST(the_gateways_own_address_has_no_open_port_or_protocol),
		TEST(errors_and_the_mss_follow_the_sessions_mtu_down_and_up),
		TEST(ipv4_and_its_fragments_are_fragmented_for_the_path_and_for_the_lan),
		TEST(slices_join_in_any_order_to_the_packet_that_was_sent),
		TEST(a_fragment_for_an_appliance_is_split_and_not_sliced),
		TEST(slices_that_overlap_or_reach_too_far_are_refused),
		TEST(packets_whose_slices_are_missing_make_room_and_are_counted),
		TEST(packets_move_for_a_long_header_and_one_without_room_is_dropped),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}

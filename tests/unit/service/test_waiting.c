/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests which waiting packets are released by what an appliance gives back. */
#include <rte_tcp.h>
#include <stdlib.h>

#include "dataplane/service/waiting.h"
#include "tests/unit/support/rig.h"

#define MAX 64
#define TIMEOUT_NS 1000
#define TCP_LEN 32 /* with options */
#define DATA_LEN 3000

static struct pv_waiting *table;
static uint8_t data[DATA_LEN];
static bool ipv6;

/* The packets that have been added, each in a heap buffer of exactly its size. */
static struct pv_packet added[4 * MAX];
static unsigned int n_added;

static void clear_table(void)
{
	pv_waiting_free(table);
	table = NULL;
	while (n_added != 0)
		free(added[--n_added].buffer);
}

static void new_table(void)
{
	uint64_t seed = 1;

	clear_table();
	table = pv_waiting_new(MAX);
	rig_fill(&seed, data, sizeof(data));
}

/* Returns an IP packet with the @head_len bytes of @head, and then @len bytes of data from @at. */
static struct wire packet_of(uint8_t protocol, const void *head, size_t head_len, size_t at,
			     size_t len)
{
	const struct pv_address from = { { 10, 0, 0, 1 }, ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN };
	const struct pv_address to = { { 10, 0, 0, 2 }, from.len };
	struct wire wire;

	wire.len = pv_ip_write(wire.bytes, &from, &to, protocol, PV_TTL, head_len + len);
	memcpy(wire.bytes + wire.len, head, head_len);
	memcpy(wire.bytes + wire.len + head_len, data + at, len);
	wire.len += head_len + len;
	return wire;
}

static struct wire datagram(size_t at, size_t len)
{
	return packet_of(IPPROTO_UDP, "", 0, at, len);
}

/*
 * Returns the part of a datagram from @at up to @end. All of it makes a packet that is no fragment.
 */
static struct wire fragment(uint16_t id, size_t at, size_t end)
{
	const bool more = end != DATA_LEN;
	uint8_t header[8] = { IPPROTO_UDP, [7] = (uint8_t)id };
	struct wire wire = datagram(at, end - at);

	pv_put16((pv_be16 *)&header[2], (uint16_t)(at | more));
	if (ipv6)
		return at == 0 && !more ? wire
					: packet_of(IPPROTO_FRAGMENT, header, 8, at, end - at);
	pv_put16(&((struct pv_ipv4 *)wire.bytes)->id, id);
	pv_put16(&((struct pv_ipv4 *)wire.bytes)->fragment,
		 (uint16_t)(at / 8 | (more ? RTE_IPV4_HDR_MF_FLAG : 0)));
	return wire;
}

/* Returns the part of a stream from @at up to @end. Its sequence numbers wrap at byte 1500. */
static struct wire segment(size_t at, size_t end, uint8_t flags)
{
	uint8_t tcp[TCP_LEN] = { 1, 2, 3, 4, [12] = TCP_LEN / 4 << 4, RTE_TCP_ACK_FLAG | flags };

	pv_put32((pv_be32 *)&tcp[4], (uint32_t)at - 1500);
	tcp[16] = (uint8_t)end; /* the checksum */
	return packet_of(IPPROTO_TCP, tcp, sizeof(tcp), at, end - at);
}

static size_t ttl_at(void)
{
	return ipv6 ? offsetof(struct pv_ipv6, ttl) : offsetof(struct pv_ipv4, ttl);
}

static struct wire changed(struct wire wire, size_t at, int by)
{
	wire.bytes[at] = (uint8_t)(wire.bytes[at] + by);
	return wire;
}

/* Adds a packet whose flow is its number. Returns whether the table has taken it. */
static bool add_on(struct wire wire, uint8_t side)
{
	struct pv_packet *packet = &added[n_added];

	*packet = rig_exact_copy(wire.bytes, wire.len, 0, 0);
	packet->flow = (uint16_t)n_added++;
	return pv_waiting_add(table, packet, (struct pv_span){ packet->data, packet->len }, side,
			      packet->flow) != NULL;
}

static void add(struct wire wire)
{
	assert_true(add_on(wire, 0));
}

static bool give_back(struct wire wire)
{
	const struct pv_packet back = rig_exact_copy(wire.bytes, wire.len, 0, 0);
	const bool matches = pv_waiting_match(table, (struct pv_span){ back.data, back.len });

	free(back.buffer);
	return matches;
}

/* Returns the numbers of the packets whose waits have ended, which must all have @verdict. */
static const char *ended_as(enum pv_verdict verdict)
{
	static char text[4 * PV_BURST];
	struct pv_packet packets[PV_BURST];
	const unsigned int n = pv_waiting_take(table, packets);
	char *end = text;

	*end = '\0';
	for (unsigned int i = 0; i < n; i++) {
		assert_verdict(packets[i].verdict, verdict);
		end += sprintf(end, i != 0 ? " %u" : "%u", packets[i].flow);
	}
	return text;
}

#define assert_releases(wire, numbers) \
	(assert_true(give_back(wire)), assert_string_equal(ended_as(PV_FORWARD), numbers))

#define assert_refused(wire) \
	(assert_false(give_back(wire)), assert_string_equal(ended_as(PV_FORWARD), ""))

static void a_packet_is_released_once_and_by_nothing_but_itself(void **state)
{
	const struct wire packets[] = { datagram(0, 0), datagram(0, 77), segment(0, 0, 0),
					segment(0, 77, RTE_TCP_SYN_FLAG) };

	(void)state;
	for (const struct wire *wire = packets; wire < packets + PV_COUNT(packets); wire++) {
		new_table();
		add(*wire);
		/*
		 * A valid packet keeps its version and length. The router does not see checksums.
		 */
		for (size_t at = 1; at < wire->len; at++)
			if (ipv6 ? at != 4 && at != 5 : at != 2 && at != 3 && at != 10 && at != 11)
				assert_refused(changed(*wire, at, 1));
		assert_releases(changed(*wire, ttl_at(), -1), "0");
		assert_refused(*wire);
	}
}

static void equal_packets_leave_one_for_one_and_the_oldest_first(void **state)
{
	char number[8];

	(void)state;
	new_table();
	for (unsigned int i = 0; i < MAX; i++)
		add(datagram(0, 100));
	for (unsigned int i = 0; i < MAX; i++) {
		snprintf(number, sizeof(number), "%u", i);
		assert_releases(datagram(0, 100), number);
	}
	assert_refused(datagram(0, 100));
}

static void a_packet_cannot_take_the_verdict_of_one_that_the_appliance_tells_apart(void **state)
{
	const struct wire packets[] = { datagram(0, 100), segment(0, 100, 0), fragment(1, 0, 800),
					fragment(1, 800, 1600) };

	(void)state;
	for (const struct wire *wire = packets; wire < packets + PV_COUNT(packets); wire++) {
		new_table();
		add(*wire);
		assert_false(add_on(*wire, 1));
		assert_false(add_on(changed(*wire, ttl_at(), 1), 0));
		assert_releases(*wire, "0");
		assert_true(add_on(*wire, 1));
	}
	/* The appliance has dropped the first for its flags. */
	new_table();
	add(segment(0, 100, RTE_TCP_PSH_FLAG));
	add(segment(0, 100, 0));
	assert_releases(segment(0, 100, 0), "1");
}

static void add_segments(void)
{
	new_table();
	add(segment(0, 1000, RTE_TCP_CWR_FLAG));
	add(segment(1000, 2000, 0));
	add(segment(2000, 3000, RTE_TCP_PSH_FLAG | RTE_TCP_FIN_FLAG));
}

static void segments_may_come_back_coalesced_or_cut_elsewhere(void **state)
{
	const struct wire all = segment(0, 3000, RTE_TCP_CWR_FLAG | RTE_TCP_FIN_FLAG);
	const size_t tcp_at = all.len - 3000 - TCP_LEN;

	(void)state;
	add_segments();
	assert_releases(all, "0 1 2");

	add_segments();
	assert_releases(segment(0, 700, 0), "");
	assert_releases(segment(700, 2999, 0), "0 1");
	assert_refused(segment(2999, 3000, 0));
	assert_releases(segment(2999, 3000, RTE_TCP_FIN_FLAG), "2");

	add_segments();
	for (size_t at = 0; at < TCP_LEN; at++)
		if (at != 12 && at != 16 && at != 17)
			assert_refused(changed(all, tcp_at + at, 2));
	assert_refused(changed(all, 1, 4));
	assert_refused(changed(all, ttl_at(), 1));
	assert_false(give_back(changed(all, all.len - 1500, 1)));
	assert_string_equal(ended_as(PV_FORWARD), "0");

	/* A neighbor on another side cannot slip its bytes into the stream. */
	new_table();
	add(segment(0, 1000, 0));
	assert_true(add_on(segment(1000, 2000, 0), 1));
	assert_false(give_back(segment(0, 2000, 0)));
	assert_string_equal(ended_as(PV_FORWARD), "0");
}

static void add_fragments(uint16_t id)
{
	add(fragment(id, 2000, 3000));
	add(fragment(id, 0, 1000));
	add(fragment(id, 1000, 2000));
}

static void fragments_may_come_back_joined_or_cut_elsewhere(void **state)
{
	const uint16_t new_id = ipv6 ? 99 : 1; /* as in Linux */

	(void)state;
	new_table();
	add_fragments(1);
	assert_releases(fragment(1, 1000, 2000), "2");
	assert_releases(fragment(1, 2000, 3000), "0");
	assert_releases(fragment(1, 0, 1000), "1");

	new_table();
	add_fragments(1);
	assert_releases(fragment(1, 0, 3000), "1 2 0");

	new_table();
	add_fragments(1);
	assert_refused(fragment(98, 1000, 2000));
	assert_releases(fragment(new_id, 0, 1000), "1");
	assert_releases(fragment(new_id, 1000, 2400), "2");
	assert_releases(fragment(new_id, 2400, 3000), "0");
}

static void only_the_fragments_of_the_datagram_that_passed_are_released(void **state)
{
	const struct wire good = fragment(1, 1000, 2000);
	struct wire early_end = good;

	(void)state;
	/* One overlaps with other bytes, one ends the datagram early, and one is of another. */
	early_end.bytes[ipv6 ? sizeof(struct pv_ipv6) + 3 : 6] ^= ipv6 ? 1 : 0x20;
	new_table();
	add(changed(good, good.len - 1, 1));
	add(early_end);
	add(fragment(2, 1000, 2000));
	add_fragments(1);
	assert_releases(fragment(1, 0, 3000), "4 5 3");
	assert_int_equal(pv_waiting_count(table), 3);
}

static void packets_wait_for_a_limited_time_and_give_way_to_new_ones(void **state)
{
	(void)state;
	new_table();
	for (unsigned int i = 0; i < MAX; i++)
		add(datagram(i, 100));
	pv_waiting_make_room(table, 2);
	assert_string_equal(ended_as(PV_DROP_SERVICE_FULL), "0 1");
	add(datagram(100, 100));
	add(datagram(101, 100));
	assert_refused(datagram(1, 100));
	assert_releases(datagram(101, 100), "65");
	pv_waiting_expire(table, 3 + TIMEOUT_NS, TIMEOUT_NS);
	assert_string_equal(ended_as(PV_DROP_SERVICE_DROPPED), "2 3");
	assert_refused(datagram(3, 100));
	assert_releases(datagram(4, 100), "4");
}

/* Under AddressSanitizer, this finds any read past a packet whose later headers are cut short. */
static void any_bytes_after_a_valid_header_are_safe_and_match_themselves(void **state)
{
	static const uint8_t protocols[] = { IPPROTO_TCP, IPPROTO_FRAGMENT, IPPROTO_UDP };
	uint64_t seed = 2;

	(void)state;
	for (unsigned int i = 0; i < 3000; i++) {
		struct wire wire;

		if (i % MAX == 0)
			new_table();
		wire = packet_of(protocols[i % 3], "", 0, i % 2900, rig_random(&seed) % 70);
		if (!ipv6 && i % 2 == 0)
			pv_put16(&((struct pv_ipv4 *)wire.bytes)->fragment,
				 (uint16_t)(rig_random(&seed) & 0x6001));
		assert_refused(wire);
		add(wire);
		assert_true(give_back(wire));
		assert_int_equal(strtoul(ended_as(PV_FORWARD), NULL, 10), i % MAX);
		assert_int_equal(pv_waiting_count(table), 0);
	}
}

static int finish(void **state)
{
	(void)state;
	clear_table();
	return 0;
}

static int with_ipv4(void **state)
{
	(void)state;
	ipv6 = false;
	new_table();
	return 0;
}

static int with_ipv6(void **state)
{
	with_ipv4(state);
	ipv6 = true;
	return 0;
}

#define IN_BOTH_VERSIONS(test)                                  \
	{ #test " in IPv4", test, with_ipv4, finish, NULL },    \
	{                                                       \
		#test " in IPv6", test, with_ipv6, finish, NULL \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_BOTH_VERSIONS(a_packet_is_released_once_and_by_nothing_but_itself),
		IN_BOTH_VERSIONS(equal_packets_leave_one_for_one_and_the_oldest_first),
		IN_BOTH_VERSIONS(
			a_packet_cannot_take_the_verdict_of_one_that_the_appliance_tells_apart),
		IN_BOTH_VERSIONS(segments_may_come_back_coalesced_or_cut_elsewhere),
		IN_BOTH_VERSIONS(fragments_may_come_back_joined_or_cut_elsewhere),
		IN_BOTH_VERSIONS(only_the_fragments_of_the_datagram_that_passed_are_released),
		IN_BOTH_VERSIONS(packets_wait_for_a_limited_time_and_give_way_to_new_ones),
		IN_BOTH_VERSIONS(any_bytes_after_a_valid_header_are_safe_and_match_themselves),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

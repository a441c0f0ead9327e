/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests roaming neighbors, and ICMP from inside a link, on buffers of the exact size. */
#include <stdlib.h>

#include "dataplane/net/icmp.h"
#include "dataplane/net/link_icmp.h"
#include "tests/unit/support/rig.h"

/* A hub has two roaming neighbors and a fixed one. Their ids are their interfaces. */
enum {
	FIRST = 1,
	SECOND,
	FIXED,
	INTERFACES
};

#define HUB 100
#define NAT 200

static struct pv_port port;
static struct pv_underlay hub;
static struct pv_link_facts facts[INTERFACES];
static uint8_t address_len;

static struct pv_address address(uint8_t host)
{
	return (struct pv_address){ { host != 0 ? 32 : 0, 0, 0, host }, address_len };
}

static struct pv_link_config link_between(uint8_t own, uint8_t peer, uint16_t interface)
{
	return (struct pv_link_config){ .peer_id = interface,
					.form = { .address = address(own),
						  .peer_address = address(peer),
						  .interface = interface,
						  .mtu = 1500,
						  .udp_port = PV_DEFAULT_UDP_PORT,
						  .peer_roams = peer == 0 } };
}

/* Makes the hub anew. Both roaming neighbors are behind one NAT, at the ports 1 and 2. */
static void open_hub(bool ipv6)
{
	struct pv_link_config links[FIXED];
	const struct pv_port_config config = { .links = links, .n_links = FIXED };

	address_len = ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN;
	for (unsigned int i = FIRST; i <= FIXED; i++) {
		links[i - 1] = link_between(HUB, i == FIXED ? FIXED : 0, i);
		facts[i] = (struct pv_link_facts){
			.peer_id = i, .endpoint = { .address = address(NAT), .port = i }
		};
	}
	pv_underlay_clear(&hub);
	assert_int_equal(pv_underlay_init(&hub, &config, (struct pv_port *[]){ &port }), 0);
	pv_underlay_follow(&hub, facts);
}

/* Returns the frame in which @link sends the first @len bytes of @payload. */
static struct wire frame_of(const struct pv_link *link, struct wire payload, size_t len)
{
	struct pv_packet packet = rig_exact_copy(payload.bytes, len, PV_MAX_OUTER_LEN, 0);
	struct wire frame;

	packet.flow = 77;
	assert_verdict(pv_link_wrap(link, &packet), PV_FORWARD);
	frame.len = packet.len;
	memcpy(frame.bytes, packet.data, packet.len);
	free(packet.buffer);
	return frame;
}

/*
 * Returns the interface that the hub finds for a datagram, or 0. It is a hello if it has a @sender.
 */
static unsigned int arrives_by(uint8_t host, uint16_t udp_port, uint32_t sender)
{
	struct pv_link_config config = link_between(host, HUB, 1);
	struct wire wire = { .len = 0 };
	struct pv_hello hello = { .piece = { .common.kind = PV_KIND_CONTROL,
					     .index = sender != 0 } };
	struct pv_packet packet;
	struct pv_link link;

	pv_put32(&hello.piece.sender, sender);
	memcpy(wire.bytes, &hello, sizeof(hello));
	config.form.roams = true;
	pv_link_init(&link, &config, &port);
	pv_put16(&((struct pv_udp *)(link.template + link.template_len) - 1)->source, udp_port);
	wire = frame_of(&link, wire, sizeof(hello));
	for (size_t len = 0;; len++) {
		enum pv_verdict verdict;

		packet = rig_exact_copy(wire.bytes, len, 1, 0);
		verdict = pv_underlay_unwrap(&hub, 0, &packet, false);
		free(packet.buffer);
		if (len == wire.len)
			return verdict == PV_FORWARD ? packet.interface : 0;
		assert_true(verdict >= PV_DROP_FIRST);
	}
}

static void only_a_hello_may_come_from_a_new_address(void **state)
{
	(void)state;
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		open_hub(ipv6);
		assert_int_equal(arrives_by(NAT, 1, 0), FIRST);
		assert_int_equal(arrives_by(NAT, 2, 0), SECOND);
		assert_int_equal(arrives_by(FIXED, 9, 0), FIXED);
		assert_int_equal(arrives_by(NAT, 9, 0), 0);
		assert_int_equal(arrives_by(NAT + 1, 1, 0), 0);
		assert_int_equal(arrives_by(0, 0, 0), 0);
		assert_int_equal(arrives_by(NAT + 1, 9, SECOND), SECOND);
		assert_int_equal(arrives_by(NAT, 1, SECOND), SECOND);
		assert_int_equal(arrives_by(NAT + 1, 9, FIXED), 0);

		/* A reload has given the interface to another neighbor. */
		facts[FIRST].peer_id = 9;
		pv_underlay_follow(&hub, facts);
		assert_int_equal(arrives_by(NAT, 1, 0), 0);
		assert_true(pv_underlay_link(&hub, FIRST)->lacks_endpoint);
	}
}

/* Returns a router's error about a packet of 1450 bytes from @link, which claims @mtu. */
static struct wire too_big(const struct pv_link *link, unsigned int mtu, size_t changed_byte)
{
	struct wire sent = frame_of(link, (struct wire){ .len = 0 }, 1450 - 1500 + link->room),
		    error;
	const struct pv_address router = address(50);
	const uint16_t type = pv_ether_type_for(address_len);
	const size_t at = pv_framing_write(error.bytes, &port.mac, &port.mac, 0, type);
	struct pv_icmp kind;
	struct pv_ip ip;

	assert_verdict(pv_ip_read(sent.bytes + at, sent.len - at, type, &ip), PV_FORWARD);
	kind = pv_icmp_too_big(&ip, mtu);
	pv_put32(&kind.value, mtu);
	sent.bytes[changed_byte] ^= 0x40;
	error.len =
		at + pv_icmp_error(error.bytes + at, 200, &router,
				   (struct pv_span){ sent.bytes + at, sent.len - at }, &ip, kind);
	return error;
}

/* Returns the MTU that the hub reads in @error for the link with @interface, or 0. */
static unsigned int claim_in(struct wire error, uint16_t interface)
{
	struct pv_packet frame = rig_exact_copy(error.bytes, error.len, 1, 0);
	uint16_t mtu = 0;
	const struct pv_link *link = pv_link_icmp_read(&hub, 0, &frame, &mtu);

	free(frame.buffer);
	return link == pv_underlay_link(&hub, interface) ? mtu : 0;
}

static void icmp_must_quote_a_packet_of_the_link_that_was_too_big(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 4; i++) {
		const uint16_t interface = i / 2 ? SECOND : FIXED;
		const unsigned int least = i % 2 ? 1280 : 576;
		const struct pv_link *link;
		struct wire error;
		size_t udp_at;

		open_hub(i % 2);
		link = pv_underlay_link(&hub, interface);
		udp_at = link->template_len - sizeof(struct pv_udp);
		assert_int_equal(claim_in(too_big(link, 1449, 0), interface), 1449);
		assert_int_equal(claim_in(too_big(link, 1450, 0), interface), 0);
		assert_int_equal(claim_in(too_big(link, least, 0), interface), least);
		assert_int_equal(claim_in(too_big(link, least - 1, 0), interface), 0);
		/* These change the quoted source, destination and destination port. */
		assert_int_equal(claim_in(too_big(link, 1400, udp_at - address_len - 1), interface),
				 0);
		assert_int_equal(claim_in(too_big(link, 1400, udp_at - 1), interface), 0);
		assert_int_equal(claim_in(too_big(link, 1400, udp_at + 2), interface), 0);
		error = too_big(link, 1400, 0);
		error.bytes[error.len - 1] ^= 1;
		assert_int_equal(claim_in(error, interface), 0);
		while (error.len-- > 0)
			assert_int_equal(claim_in(error, interface), 0);
	}
}

static void a_neighbor_that_ignores_ecn_gets_a_drop_for_a_mark(void **state)
{
	uint8_t bytes[] = { PV_WIRE_VERSION,	1, PV_KIND_DATA, 0, 1, 1, 0, 2, 0x45,
			    0xb8 | PV_ECN_ECT_0 };
	struct pv_packet packet = { .data = bytes, .len = sizeof(bytes) };

	(void)state;
	open_hub(false);
	facts[FIXED].ignores_ecn = true;
	pv_underlay_follow(&hub, facts);
	assert_verdict(pv_link_classify(pv_underlay_link(&hub, FIXED), &packet), PV_FORWARD);
	assert_int_equal(packet.reserved, 0xb8);
	packet.reserved = PV_ECN_CE;
	assert_verdict(pv_link_classify(pv_underlay_link(&hub, FIXED), &packet), PV_DROP_CONGESTED);
}

static int close_hub(void **state)
{
	(void)state;
	pv_underlay_clear(&hub);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_hello_may_come_from_a_new_address),
		cmocka_unit_test(icmp_must_quote_a_packet_of_the_link_that_was_too_big),
		cmocka_unit_test(a_neighbor_that_ignores_ecn_gets_a_drop_for_a_mark),
	};

	return cmocka_run_group_tests(tests, NULL, close_hub);
}

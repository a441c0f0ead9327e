/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes the parsers of Ethernet frames. An input is a byte of switches, a byte that picks the form
 * of the link, and a frame that goes to each parser. A node must be able to parse what it writes in
 * reply.
 */
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include "dataplane/net/discovery.h"
#include "dataplane/net/icmp.h"
#include "dataplane/net/lan.h"
#include "dataplane/net/link_icmp.h"
#include "dataplane/net/mld.h"
#include "dataplane/net/underlay.h"
#include "lab/lab.h"
#include "tests/fuzz/fuzz.h"

#define FORMS 12
#define VLAN 7
#define SESSION_MTU 256
#define HOP_OPTIONS_LEN 8

enum {
	MEND_CHECKSUMS = 1 << 0,
	PORT_SUMS = 1 << 1,
	SECOND_PORT = 1 << 2,
	AT_DESTINATION = 1 << 3,
};

static const struct pv_own_address own[] = {
	{ { { { 192, 0, 2, 1 }, PV_IPV4_LEN }, 24 }, { { 2, [5] = 1 } }, 0, 0 },
	{ { { { 0x20, 1, 0x0d, 0xb8, [15] = 1 }, PV_IPV6_LEN }, 64 }, { { 2, [5] = 1 } }, 0, 0 },
};

/* Replaces DPDK's tables, which need the EAL. The last byte of an address picks its route. */
uint32_t pv_routes_match(const struct pv_routes *table, bool ipv6, const uint8_t *address)
{
	const uint8_t last = address[(ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN) - 1];

	(void)table;
	return last < 128 ? 1U + last / 64 : 0;
}

/* Makes the links of node @hop in a lab of two hops. */
static void open_underlay(struct pv_underlay *underlay, unsigned int form, unsigned int hop)
{
	static struct pv_port port;
	const struct pv_lab lab = {
		.hops = 2,
		.mtu = 1500,
		.encapsulation = (const enum pv_encapsulation[]){ PV_IN_UDP, PV_IN_IP,
								  PV_IN_ETHERNET }[form / 4],
		.ipv6 = form & 1,
		.vlan = form & 2 ? VLAN : 0,
	};
	struct pv_link_config links[2];
	struct pv_port_config port_config;

	pv_lab_port_config(&lab, hop, &port_config, links);
	require(pv_underlay_init(underlay, &port_config, (struct pv_port *[]){ &port, &port }) ==
		0);
}

/* Copies @bytes into a packet with odd headroom, so that no field is aligned by luck. */
static struct pv_packet new_packet(struct pv_span bytes, uint16_t headroom)
{
	uint8_t *buffer = fuzz_copy(bytes, headroom | 1U, 0);

	return (struct pv_packet){ .data = buffer + (headroom | 1U),
				   .buffer = buffer,
				   .len = (uint32_t)bytes.len,
				   .headroom = headroom };
}

static struct pv_span span_of(const struct pv_packet *packet)
{
	return (struct pv_span){ packet->data, packet->len };
}

static bool holds(const struct pv_packet *packet, struct pv_span bytes)
{
	return packet->len == bytes.len && memcmp(packet->data, bytes.data, bytes.len) == 0;
}

/* Returns the offset of the IP packet in @frame, or 0 if the frame has no complete one. */
static size_t find_ip(const struct pv_packet *frame, struct pv_ip *ip)
{
	struct pv_framing framing;

	if (!pv_framing_read(frame, &framing) ||
	    pv_ip_read(frame->data + framing.len, frame->len - framing.len, framing.type, ip) !=
		    PV_FORWARD ||
	    framing.len + ip->len > frame->len)
		return 0;
	return framing.len;
}

static void mend_checksums(const struct pv_packet *frame)
{
	struct pv_ip ip;
	const size_t at = find_ip(frame, &ip);
	uint8_t *bytes = frame->data + at, *message;
	size_t len;

	if (at == 0)
		return;
	if (ip.address_len == PV_IPV4_LEN)
		pv_ipv4_set_checksum((struct pv_ipv4 *)bytes);
	if (ip.protocol == IPPROTO_HOPOPTS && ip.len >= ip.header_len + HOP_OPTIONS_LEN) {
		ip.protocol = bytes[ip.header_len];
		ip.header_len += HOP_OPTIONS_LEN;
	}
	message = bytes + ip.header_len;
	len = ip.len - ip.header_len;
	if (len < sizeof(struct pv_icmp) ||
	    (ip.protocol != IPPROTO_ICMP && ip.protocol != IPPROTO_ICMPV6))
		return;
	pv_checksum_set(((struct pv_icmp *)message)->checksum, message, len,
			ip.protocol == IPPROTO_ICMPV6
				? pv_checksum_pseudo(ip.source, ip.address_len, ip.protocol, len)
				: 0);
}

/* Requires that a packet that a router moves from one link to the other arrives unchanged. */
static void relay(struct pv_underlay *router, unsigned int form, const struct pv_packet *taken)
{
	const struct pv_link *link = pv_underlay_link(router, PV_LAB_EAST);
	struct pv_packet packet = new_packet(span_of(taken), link->template_len);
	struct pv_underlay next;

	open_underlay(&next, form, 2);
	packet.flow = taken->flow;
	packet.reserved = taken->reserved;
	if (pv_link_wrap(link, &packet) == PV_FORWARD)
		require(pv_underlay_unwrap(&next, 0, &packet, false) == PV_FORWARD &&
			holds(&packet, span_of(taken)) && packet.reserved == taken->reserved);
	pv_underlay_clear(&next);
	free(packet.buffer);
}

/* Parses @frame as from a link, and requires that the fast and general parsers agree. */
static void from_link(struct pv_span frame, unsigned int form, uint8_t switches)
{
	const int port = (switches & SECOND_PORT) != 0;
	struct pv_packet packet = new_packet(frame, 0), general = packet;
	struct pv_underlay underlay;
	enum pv_verdict verdict;
	uint16_t mtu;

	open_underlay(&underlay, form, 1);
	verdict = pv_underlay_unwrap(&underlay, port, &packet, switches & PORT_SUMS);
	require(pv_underlay_unwrap_any(&underlay, port, &general, switches & PORT_SUMS) == verdict);
	require(general.data == packet.data && general.len == packet.len &&
		general.interface == packet.interface && general.flow == packet.flow &&
		general.reserved == packet.reserved);
	if (verdict != PV_FORWARD && pv_link_icmp_read(&underlay, port, &packet, &mtu) != NULL)
		require(mtu >= PV_MIN_LINK_MTU);
	if (verdict == PV_FORWARD)
		relay(&underlay, form, &packet);
	else
		require(verdict >= PV_DROP_FIRST && holds(&packet, frame));
	pv_underlay_clear(&underlay);
	free(packet.buffer);
}

static void report_too_big(const struct pv_packet *packet)
{
	const uint16_t type = pv_ether_type_of(packet->data);
	uint8_t error[PV_ICMP_MAX_ERROR_LEN];
	struct pv_ip ip;
	size_t len;

	require(pv_ip_read(packet->data, packet->len, type, &ip) == PV_FORWARD);
	if (!pv_icmp_may_report(span_of(packet), &ip))
		return;
	len = pv_icmp_error(error, SESSION_MTU, &own[ip.address_len == PV_IPV6_LEN].subnet.address,
			    span_of(packet), &ip, pv_icmp_too_big(&ip, SESSION_MTU));
	require(len <= SESSION_MTU && pv_ip_read(error, len, type, &ip) == PV_FORWARD &&
		ip.len == len && pv_icmp_find(error, &ip) != NULL);
}

static void to_lan(const struct pv_lan *lan, struct pv_span inner)
{
	struct pv_packet packet = new_packet(inner, (uint16_t)pv_framing_len(lan->vlan));

	if (packet.len != 0) {
		const uint8_t *quote = pv_icmp_quote(span_of(&packet)).ip;

		require(quote == NULL ||
			quote + (packet.data[0] >> 4 == 6 ? sizeof(struct pv_ipv6)
							  : sizeof(struct pv_ipv4)) <=
				packet.data + packet.len);
	}
	packet.session = lan->routes[0].session;
	if (pv_lan_admit(lan, NULL, &packet) == PV_DELIVER &&
	    pv_lan_wrap(lan, &packet) == PV_DELIVER) {
		pv_packet_pull(&packet, pv_framing_len(lan->vlan));
		require(holds(&packet, inner));
	}
	free(packet.buffer);
}

/* Parses @frame as from the LAN. A gateway may change the MSS, but must keep the packet's sum. */
static void from_lan(struct pv_span frame, unsigned int form, uint8_t switches)
{
	const struct pv_session session = { .mtu = SESSION_MTU,
					    .peer = 1,
					    .hop = (switches & AT_DESTINATION) != 0 };
	const struct pv_route routes[] = { { .session = &session, .peer = 1 }, { .peer = 2 } };
	const struct pv_lan_config config = { .addresses = { own[0].subnet }, .n_addresses = 1 };
	const struct pv_lan lan = { .routes = routes,
				    .live = form & 1 ? &config : NULL,
				    .mtu = 200,
				    .vlan = form & 2 ? VLAN : 0,
				    .clamp_mss = true };
	struct pv_packet packet = new_packet(frame, 0);
	struct pv_headers headers;
	const enum pv_verdict verdict = pv_headers_read(&packet, &headers)
						? pv_lan_unwrap(&lan, &packet, &headers)
						: PV_DROP_TRUNCATED;
	const struct pv_span original = { frame.data + packet.headroom, packet.len };

	if (verdict == PV_FORWARD) {
		require(packet.len <= SESSION_MTU &&
			pv_checksum_fold(pv_checksum_sum(packet.data, packet.len)) ==
				pv_checksum_fold(pv_checksum_sum(original.data, original.len)));
	} else {
		require(verdict >= PV_DROP_FIRST && holds(&packet, original));
		if (verdict == PV_DROP_TOO_BIG)
			report_too_big(&packet);
	}
	to_lan(&lan, original);
	free(packet.buffer);
}

static void answer(const struct pv_discovery *request)
{
	const struct pv_own_address *target = &own[request->wanted.len == PV_IPV6_LEN];
	uint8_t bytes[PV_DISCOVERY_MAX_LEN];
	const struct pv_packet reply = {
		.data = bytes, .len = (uint32_t)pv_discovery_answer(bytes, target, request)
	};
	struct pv_discovery message;
	struct pv_framing framing;

	require(pv_framing_read(&reply, &framing) && pv_discovery_read(&reply, &framing, &message));
	require(message.wanted.len == 0 &&
		pv_address_equal(&message.speaker, &target->subnet.address));
}

static void to_host(struct pv_span frame)
{
	struct pv_packet packet = new_packet(frame, 0);
	struct pv_mld_query query;
	struct pv_headers headers;
	struct pv_discovery message;
	struct pv_framing framing;
	struct pv_icmp kind;
	struct pv_ip ip;
	const size_t at = find_ip(&packet, &ip);
	uint8_t *bytes = packet.data + at;

	if (pv_framing_read(&packet, &framing) && pv_discovery_read(&packet, &framing, &message) &&
	    message.wanted.len != 0)
		answer(&message);
	if (pv_headers_read(&packet, &headers) && pv_mld_read(&packet, &headers, &query))
		require(at != 0 && !pv_mld_concerns(&query, &own[0]));
	if (at != 0 && pv_icmp_closed(bytes, &ip, &kind))
		require(pv_icmp_find(bytes, &ip) == NULL);
	if (at != 0 && pv_icmp_echo(bytes, &ip))
		require(find_ip(&packet, &ip) == at && pv_icmp_find(bytes, &ip) != NULL &&
			!pv_icmp_echo(bytes, &ip));
	else
		require(holds(&packet, frame));
	free(packet.buffer);
}

static void run(const char *name, struct pv_span input)
{
	const uint8_t switches = take8(&input);
	const unsigned int form = take8(&input) % FORMS;
	const struct pv_packet frame = new_packet(input, 0);

	(void)name;
	if (switches & MEND_CHECKSUMS)
		mend_checksums(&frame);
	from_link(span_of(&frame), form, switches);
	from_lan(span_of(&frame), form, switches);
	to_host(span_of(&frame));
	free(frame.buffer);
}

static void seed_link(uint8_t form)
{
	uint8_t input[128] = { MEND_CHECKSUMS, form };
	struct pv_underlay underlay;
	const struct pv_link *link;
	struct pv_packet packet;

	open_underlay(&underlay, form, 0);
	link = pv_underlay_link(&underlay, PV_LAB_EAST);
	packet = (struct pv_packet){ .data = input + 2 + link->template_len,
				     .len = 11,
				     .headroom = link->template_len };
	require(pv_link_wrap(link, &packet) == PV_FORWARD);
	fuzz_seed(input, 2 + packet.len);
	pv_underlay_clear(&underlay);
}

/* Adds a seed with an IP message of @len bytes that begins with @start. */
static void seed_ip(const struct pv_own_address *host, uint8_t protocol, struct pv_span start,
		    size_t len)
{
	const struct pv_address *address = &host->subnet.address;
	uint8_t input[2 * SESSION_MTU] = { MEND_CHECKSUMS }, *at = input + 2;

	at += pv_framing_write(at, &host->mac, &host->mac, 0, pv_ether_type_for(address->len));
	at += pv_ip_write(at, address, address, protocol, PV_TTL, len);
	memcpy(at, start.data, start.len);
	fuzz_seed(input, (size_t)(at - input) + len);
}

/* Adds a seed with an MLD query from a link-local address, made out of a report. */
static void seed_query(void)
{
	uint8_t input[2 + PV_DISCOVERY_MAX_LEN] = { MEND_CHECKSUMS };
	const size_t len = pv_mld_report(input + 2, &own[1]);
	uint8_t *ip = input + 2 + sizeof(struct pv_ether);

	memcpy(ip + offsetof(struct pv_ipv6, source), (uint8_t[]){ 0xfe, 0x80 }, 2);
	ip[sizeof(struct pv_ipv6) + HOP_OPTIONS_LEN] = MLD_LISTENER_QUERY;
	fuzz_seed(input, 2 + len);
}

static void seed(const char *name)
{
	static const uint8_t syn[] = {
		[12] = 7 << 4, TH_SYN, [20] = TCPOPT_NOP, TCPOPT_MAXSEG, TCPOLEN_MAXSEG, 5, 180
	};

	(void)name;
	for (uint8_t form = 0; form < FORMS; form++)
		seed_link(form);
	seed_query();
	for (size_t ipv6 = 0; ipv6 < 2; ipv6++) {
		const uint8_t echo = ipv6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO;
		const uint8_t icmp = ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP;
		const struct pv_own_address *host = &own[ipv6];
		uint8_t input[2 + PV_DISCOVERY_MAX_LEN] = { MEND_CHECKSUMS };

		fuzz_seed(input, 2 + pv_discovery_ask(input + 2, host, &host->subnet.address));
		fuzz_seed(input, 2 + pv_discovery_announce(input + 2, host));
		seed_ip(host, icmp, (struct pv_span){ &echo, 1 }, 12);
		seed_ip(host, icmp, (struct pv_span){ &echo, 1 }, SESSION_MTU);
		seed_ip(host, IPPROTO_TCP, (struct pv_span){ syn, sizeof(syn) }, 28);
	}
}

const struct fuzz_target fuzz_frames = { seed, run };

/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts the gateway, builds IP packets for it, and records what it sends. */
#include <arpa/inet.h>

#include "dataplane/eal/eal.h"
#include "dataplane/net/icmp.h"
#include "tests/unit/support/gateway_rig.h"
#include "util/parse.h"

#define FRAMES 1023

struct side lan, path;
static struct rte_mempool *pool;
struct pv_session session;
struct pv_route route;
static struct pv_routed_prefix prefixes[2];
static struct pv_routes *table;
static struct pv_link_config link_configs[2];
struct pv_port_config config;
static struct pv_port port;
struct pv_io io;
struct pv_tx tx;

static void record(struct side *side, const uint8_t *bytes, size_t len)
{
	assert_true(side->count < PV_COUNT(side->packets));
	side->packets[side->count].len = len;
	memcpy(side->packets[side->count++].bytes, bytes, len);
}

static uint16_t transmit_to_lan(struct pv_port *from, struct rte_mbuf **frames, uint16_t n)
{
	(void)from;
	for (uint16_t i = 0; i < n; i++)
		record(&lan, rte_pktmbuf_mtod_offset(frames[i], uint8_t *, RTE_ETHER_HDR_LEN),
		       frames[i]->data_len - RTE_ETHER_HDR_LEN);
	rte_pktmbuf_free_bulk(frames, n);
	return n;
}

struct pv_address address_of(const char *text)
{
	struct pv_address address = { .len = strchr(text, ':') ? PV_IPV6_LEN : PV_IPV4_LEN };

	assert_int_equal(
		inet_pton(address.len == PV_IPV6_LEN ? AF_INET6 : AF_INET, text, address.bytes), 1);
	return address;
}

struct pv_ip ip_of(const struct datagram *packet)
{
	struct pv_ip ip;

	assert_verdict(pv_ip_read(packet->bytes, packet->len, pv_ether_type_of(packet->bytes), &ip),
		       PV_FORWARD);
	assert_int_equal(ip.len, packet->len);
	return ip;
}

uint8_t *payload_of(struct datagram *packet)
{
	return packet->bytes + ip_of(packet).header_len;
}

struct datagram packet_of(const char *from, const char *to, uint8_t protocol, uint8_t ttl,
			  size_t len)
{
	const struct pv_address source = address_of(from), destination = address_of(to);
	struct datagram packet = { .len = len };
	uint64_t seed = len;

	rig_fill(&seed, packet.bytes, len);
	pv_ip_write(packet.bytes, &source, &destination, protocol, ttl,
		    len - (source.len == PV_IPV6_LEN ? 40 : 20));
	return packet;
}

struct datagram udp(const char *from, const char *to, size_t len)
{
	return packet_of(from, to, IPPROTO_UDP, 64, len);
}

struct datagram with_fragment(struct datagram packet, uint16_t field)
{
	pv_put16((pv_be16 *)&packet.bytes[6], field);
	pv_ipv4_set_checksum((struct pv_ipv4 *)packet.bytes);
	return packet;
}

/* Unwraps a frame from the LAN as a worker does, and records what is to go on the path. */
static void unwrap(struct rte_mbuf *frame)
{
	struct pv_packet packet;

	if (pv_rx_unwrap(&tx, tx.links->lan_port, &frame, 1, &packet) == 0)
		return;
	assert_true(packet.len <= session.mtu);
	record(&path, packet.data, packet.len);
	rte_pktmbuf_free(packet.buffer);
}

static enum pv_verdict deliver(struct rte_mbuf *frame, const struct pv_session *from)
{
	struct pv_packet packet;
	enum pv_verdict verdict;

	assert_true(pv_frame_describe(frame, &packet));
	packet.session = from;
	verdict = pv_gateway_deliver(&tx.links->gateway, &packet);
	if (verdict == PV_DELIVER)
		record(&lan, packet.data + RTE_ETHER_HDR_LEN, packet.len - RTE_ETHER_HDR_LEN);
	if (verdict != PV_TAKEN)
		rte_pktmbuf_free(frame);
	return verdict;
}

static void empty_queues(void)
{
	struct pv_gateway *gateway = &tx.links->gateway;

	for (unsigned int i = 0; i < gateway->to_paths.count; i++)
		unwrap(gateway->to_paths.frames[i]);
	for (unsigned int i = 0; i < gateway->to_lan.count; i++)
		assert_verdict(deliver(gateway->to_lan.frames[i], NULL), PV_DELIVER);
	gateway->to_paths.count = gateway->to_lan.count = 0;
}

enum pv_verdict from_lan(struct datagram packet)
{
	const struct pv_mac host = pv_mac_of_id(9);
	struct rte_mbuf *frame = pv_frame_new(pool, packet.bytes, packet.len);

	lan.count = path.count = 0;
	memset(io.counters.verdict, 0, sizeof(io.counters.verdict));
	pv_framing_write((uint8_t *)rte_pktmbuf_prepend(frame, RTE_ETHER_HDR_LEN), &port.mac, &host,
			 0, pv_ether_type_of(packet.bytes));
	unwrap(frame);
	empty_queues();
	for (int verdict = PV_DROP_FIRST; verdict < PV_VERDICTS; verdict++)
		if (io.counters.verdict[verdict] != 0)
			return (enum pv_verdict)verdict;
	return PV_FORWARD;
}

enum pv_verdict from_path(struct datagram packet)
{
	enum pv_verdict verdict;

	lan.count = path.count = 0;
	verdict = deliver(pv_frame_new(pool, packet.bytes, packet.len), &session);
	empty_queues();
	return verdict;
}

void assert_only(const struct side *side, struct datagram packet)
{
	assert_int_equal(lan.count + path.count, 1);
	assert_int_equal(side->count, 1);
	assert_int_equal(side->packets[0].len, packet.len);
	assert_memory_equal(side->packets[0].bytes, packet.bytes, packet.len);
}

void assert_error(struct side *side, const char *from, struct datagram cause, uint8_t type,
		  uint8_t code, uint32_t value)
{
	const struct pv_address sender = address_of(from);
	const struct pv_ip quoted = ip_of(&cause);
	const struct pv_icmp *icmp;
	struct pv_ip ip;

	assert_int_equal(lan.count + path.count, 1);
	assert_int_equal(side->count, 1);
	ip = ip_of(&side->packets[0]);
	icmp = pv_icmp_find(side->packets[0].bytes, &ip);
	assert_non_null(icmp);
	assert_int_equal(icmp->type << 8 | icmp->code, type << 8 | code);
	assert_int_equal(pv_get32(&icmp->value), value);
	assert_memory_equal(ip.source, sender.bytes, ip.address_len);
	assert_memory_equal(ip.source + ip.address_len, quoted.source, ip.address_len);
	assert_int_equal(ip.len, PV_MIN(ip.header_len + sizeof(*icmp) + cause.len,
					ip.address_len == PV_IPV6_LEN ? 1280U : 576U));
	assert_memory_equal(icmp + 1, cause.bytes, ip.len - ip.header_len - sizeof(*icmp));
}

int start_gateway(void **state)
{
	const struct pv_lab lab = { .hops = 1, .mtu = 1500 };
	struct pv_error error;

	(void)state;
	session = (struct pv_session){ .mtu = 1400, .peer = 2, .egress = PV_LAB_EAST };
	route = (struct pv_route){ .session = &session, .peer = 2 };
	if (pv_parse_prefix("198.51.100.0/24", &prefixes[0].prefix, &error) < 0 ||
	    pv_parse_prefix("2001:db8:2::/48", &prefixes[1].prefix, &error) < 0)
		return -1;
	pv_lab_port_config(&lab, 0, &config, link_configs);
	config.routes = &route;
	config.lan.next_hop.fixed = config.lan.clamp_mss = true;
	config.lan.decrement_ttl = false;
	port = (struct pv_port){ .transmit = transmit_to_lan, .mac = pv_mac_of_id(1), .mtu = 1500 };
	io = (struct pv_io){ .ports = { &port, &port }, .pool = pool, .now_ns = RIG_START_NS };
	if (table == NULL)
		table = pv_routes_new(prefixes, PV_COUNT(prefixes), &error);
	tx = (struct pv_tx){ .io = &io, .links = pv_links_new(&io, &config, table, true) };
	return table != NULL && tx.links != NULL ? 0 : -1;
}

int stop_gateway(void **state)
{
	(void)state;
	pv_links_free(tx.links);
	return rte_mempool_in_use_count(pool) == 0 ? 0 : -1;
}

int start_dpdk(void **state)
{
	struct pv_error error;

	(void)state;
	if (pv_eal_start_private(256 << 20, NULL, 0, &error) == 0)
		pool = pv_pool_new(FRAMES, MAX_LEN + PV_MAX_OUTER_LEN, &error);
	return pool != NULL ? 0 : -1;
}

int stop_dpdk(void **state)
{
	(void)state;
	pv_routes_free(table);
	pv_eal_stop();
	return 0;
}

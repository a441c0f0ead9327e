/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes frames for an appliance, and sends and receives its heartbeats. */
#include "dataplane/service/sides.h"

static uint64_t heard_ns(const struct pv_sides *sides, unsigned int side)
{
	return __atomic_load_n(&sides->io->side_times->heard_ns[side], __ATOMIC_RELAXED);
}

bool pv_sides_is_alive(const struct pv_sides *sides, unsigned int side, uint64_t now_ns)
{
	return sides->stack == NULL ||
	       (!pv_port_is_down(sides->io->ports[sides->config->sides[side].port]) &&
		pv_time_distance(heard_ns(sides, side), now_ns) < PV_SIDE_DEAD_NS);
}

void pv_sides_hear(const struct pv_sides *sides, unsigned int side)
{
	/* Writing only now and then keeps the cache line shared between the workers. */
	if (sides->stack != NULL &&
	    pv_time_distance(heard_ns(sides, side), sides->io->now_ns) >= PV_HEARTBEAT_NS / 2)
		__atomic_store_n(&sides->io->side_times->heard_ns[side], sides->io->now_ns,
				 __ATOMIC_RELAXED);
}

const struct pv_mac *pv_sides_mac(const struct pv_sides *sides, unsigned int side)
{
	const struct pv_neighbor *next_hop;

	if (sides->stack == NULL)
		return &sides->io->ports[sides->config->sides[!side].port]->mac;
	next_hop = pv_local_stack_side_next_hop(sides->stack, side);
	return next_hop->known ? &next_hop->mac : NULL;
}

struct rte_mbuf *pv_sides_frame(const struct pv_sides *sides, unsigned int side,
				const struct pv_mac *to, struct pv_span packet)
{
	const struct pv_side_config *config = &sides->config->sides[side];
	struct rte_mbuf *frame = pv_frame_new(sides->io->pool, packet.data, packet.len);

	if (frame != NULL)
		pv_framing_write((uint8_t *)rte_pktmbuf_prepend(
					 frame, (uint16_t)pv_framing_len(config->vlan)),
				 to, &sides->io->ports[config->port]->mac, config->vlan,
				 pv_ether_type_of(packet.data));
	return frame;
}

/* Returns the router's address on @side for heartbeats, which is of the next hop's IP version. */
static const struct pv_address *own_address(const struct pv_sides *sides, unsigned int side)
{
	const struct pv_side_config *config = &sides->config->sides[side % sides->config->n_sides];

	return &pv_side_address(config, config->next_hop.len)->address;
}

/* Sends an empty UDP packet from the router's address on @side to its address on the next side. */
static void send_udp(const struct pv_sides *sides, unsigned int side, const struct pv_mac *to)
{
	uint8_t packet[sizeof(struct pv_ipv6) + sizeof(struct pv_udp)] = { 0 };
	const size_t at =
		pv_ip_write(packet, own_address(sides, side), own_address(sides, side + 1),
			    IPPROTO_UDP, PV_TTL, sizeof(struct pv_udp));
	struct pv_udp *udp = (struct pv_udp *)(packet + at);
	struct pv_counters *counters = &sides->io->counters;
	struct rte_mbuf *frame;

	pv_put16(&udp->source, PV_HEARTBEAT_PORT);
	pv_put16(&udp->destination, PV_HEARTBEAT_PORT);
	pv_put16(&udp->len, sizeof(*udp));
	if (at == sizeof(struct pv_ipv6))
		pv_udp6_set_checksum((struct pv_ipv6 *)packet);
	frame = pv_sides_frame(sides, side, to, (struct pv_span){ packet, at + sizeof(*udp) });
	if (pv_io_transmit(sides->io, sides->config->sides[side].port, frame))
		counters->host_sent++;
	else
		counters->host_unsent++;
}

void pv_sides_note_heartbeat(const struct pv_sides *sides, const uint8_t *packet,
			     const struct pv_ip *ip)
{
	const struct pv_udp *udp = (const struct pv_udp *)(packet + ip->header_len);
	struct pv_address from, to;

	if (ip->protocol != IPPROTO_UDP || ip->len != ip->header_len + sizeof(*udp) ||
	    pv_get16(&udp->destination) != PV_HEARTBEAT_PORT)
		return;
	from = pv_ip_source(ip);
	to = pv_ip_destination(ip);
	for (unsigned int side = 0; side < sides->config->n_sides; side++)
		if (pv_address_equal(&from, own_address(sides, side)) &&
		    pv_address_equal(&to, own_address(sides, side + 1)))
			pv_sides_hear(sides, side);
}

void pv_sides_poll(struct pv_sides *sides)
{
	const uint64_t now_ns = sides->io->now_ns;
	const bool due = now_ns - sides->beat_ns >= PV_HEARTBEAT_NS;

	if (sides->stack == NULL)
		return;
	sides->beat_ns = due ? now_ns : sides->beat_ns;
	for (unsigned int side = 0; side < sides->config->n_sides; side++) {
		const struct pv_neighbor *next_hop =
			pv_local_stack_side_next_hop(sides->stack, side);

		if (sides->config->heartbeat == PV_HEARTBEAT_ARP &&
		    now_ns - next_hop->confirmed_ns < PV_HEARTBEAT_NS / 2)
			pv_sides_hear(sides, side);
		if (!due)
			continue;
		/*
		 * The request also finds the standby of a pair of appliances soon after it takes
		 * over.
		 */
		pv_local_stack_solicit(sides->stack, next_hop);
		if (sides->config->heartbeat == PV_HEARTBEAT_UDP && next_hop->known)
			send_udp(sides, side, &next_hop->mac);
	}
}

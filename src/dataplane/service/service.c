/* SPDX-License-Identifier: BSD-3-Clause */
/* Moves a router's packets to the appliance and into the waiting table, and out of that again. */
#include <stdlib.h>

#include "dataplane/service/service.h"

struct pv_service *pv_service_new(struct pv_io *io, const struct pv_service_config *config,
				  const struct pv_underlay *underlay, struct pv_local_stack *stack)
{
	struct pv_service *service = calloc(1, sizeof(*service));

	if (service == NULL || (service->waiting = pv_waiting_new(config->max_waiting)) == NULL) {
		free(service);
		return NULL;
	}
	service->sides = (struct pv_sides){ .io = io, .config = config, .stack = stack };
	service->underlay = underlay;
	return service;
}

void pv_service_free(struct pv_service *service)
{
	struct pv_packet packets[PV_BURST];

	if (service == NULL)
		return;
	pv_waiting_expire(service->waiting, 0, 0);
	for (unsigned int n; (n = pv_waiting_take(service->waiting, packets)) != 0;)
		while (n-- > 0)
			rte_pktmbuf_free(packets[n].buffer);
	pv_waiting_free(service->waiting);
	free(service);
}

void pv_service_inherit(struct pv_service *service, struct pv_service *former)
{
	PV_SWAP(service->waiting, former->waiting);
}

/* Drops @packet, so that it counts against the link that it came by. */
static void drop(struct pv_packet *packet, enum pv_verdict verdict)
{
	packet->verdict = (uint16_t)verdict;
	packet->interface = (uint16_t)*pv_frame_ingress(packet);
}

/* Returns the side of the link with @interface, or -1 if there is no such link. */
static int side_of(const struct pv_service *service, uint32_t interface)
{
	const struct pv_link *link = pv_underlay_link(service->underlay, (uint16_t)interface);

	return link != NULL ? link->side : -1;
}

/*
 * Returns whether the appliance is alive on the side of the link with @interface, if there is one.
 */
static bool is_alive_at(const struct pv_service *service, uint32_t interface)
{
	const int side = side_of(service, interface);

	return side < 0 ||
	       pv_sides_is_alive(&service->sides, (unsigned int)side, service->sides.io->now_ns);
}

void pv_service_admit(const struct pv_service *service, const struct pv_snapshot *snapshot,
		      struct pv_packet *packet)
{
	const enum pv_kind kind = ((const struct pv_header *)packet->data)->kind;
	enum pv_verdict verdict = pv_service_classify(snapshot, packet, service->sides.config->mtu,
						      service->sides.io->now_ns);

	if (verdict == PV_FORWARD && (kind == PV_KIND_PROBE || kind == PV_KIND_DATA) &&
	    !(is_alive_at(service, *pv_frame_ingress(packet)) &&
	      is_alive_at(service, packet->interface)))
		verdict = PV_DROP_SERVICE_DOWN;
	packet->session = NULL; /* a renewal may free it while the packet waits */
	if (verdict == PV_FORWARD || verdict == PV_TO_APPLIANCE)
		packet->verdict = (uint16_t)verdict;
	else
		drop(packet, verdict);
}

/* Sends the payloads of the @packets in @which into @side. */
static void send_into(struct pv_service *service, unsigned int side, struct pv_packet *packets,
		      uint32_t which)
{
	struct pv_io *io = service->sides.io;
	struct pv_port *port = io->ports[service->sides.config->sides[side].port];
	const struct pv_mac *to = pv_sides_mac(&service->sides, side);
	struct pv_waiter *waiters[PV_BURST];
	struct rte_mbuf *frames[PV_BURST];
	uint16_t n = 0, sent;

	PV_FOR_EACH_BIT(i, which) {
		const struct pv_span payload = pv_packet_payload(&packets[i]);

		if (to == NULL || pv_port_is_down(port)) {
			drop(&packets[i], PV_DROP_SERVICE_DOWN);
		} else if ((frames[n] = pv_sides_frame(&service->sides, side, to, payload)) ==
			   NULL) {
			drop(&packets[i], PV_DROP_QUEUE_FULL);
		} else if ((waiters[n] = pv_waiting_add(service->waiting, &packets[i], payload,
							(uint8_t)side, io->now_ns)) == NULL) {
			rte_pktmbuf_free(frames[n]);
			drop(&packets[i], PV_DROP_SERVICE_UNFIT);
		} else {
			packets[i].verdict = PV_HELD;
			n++;
		}
	}
	sent = n != 0 ? port->transmit(port, frames, n) : 0;
	io->counters.service.sent += sent;
	for (; sent < n; sent++) {
		rte_pktmbuf_free(frames[sent]);
		pv_waiting_end(service->waiting, waiters[sent], pv_port_refusal(port));
	}
}

void pv_service_send(struct pv_service *service, struct pv_packet *packets, unsigned int n)
{
	uint32_t by_side[PV_MAX_SIDES] = { 0 };

	for (unsigned int i = 0; i < n; i++) {
		const int side = side_of(service, *pv_frame_ingress(&packets[i]));

		if (side >= 0)
			by_side[side] |= UINT32_C(1) << i;
		else
			drop(&packets[i], PV_DROP_UNKNOWN_LINK);
	}
	for (unsigned int side = 0; side < PV_MAX_SIDES; side++)
		if (by_side[side] != 0)
			send_into(service, side, packets, by_side[side]);
}

static bool has_side(const struct pv_service_config *config, int port, uint16_t vlan)
{
	for (unsigned int i = 0; i < config->n_sides; i++)
		if (config->sides[i].port == port && config->sides[i].vlan == vlan)
			return true;
	return false;
}

enum pv_verdict pv_service_unwrap(const struct pv_service *service, int port,
				  struct pv_packet *packet)
{
	const struct pv_sides *sides = &service->sides;
	struct pv_headers headers;
	enum pv_verdict verdict;

	if (!pv_headers_read(packet, &headers))
		return PV_DROP_TRUNCATED;
	if (!has_side(sides->config, port, headers.framing.vlan))
		return PV_DROP_UNKNOWN_LINK;
	verdict = headers.ip_verdict;
	if (verdict == PV_FORWARD && headers.framing.len + headers.ip.len > packet->len)
		return PV_DROP_TRUNCATED;
	if (verdict == PV_FORWARD && sides->stack != NULL)
		pv_sides_note_heartbeat(sides, packet->data + headers.framing.len, &headers.ip);
	if (sides->stack != NULL && pv_local_stack_take(sides->stack, port, packet, &headers))
		return PV_TAKEN;
	if (verdict != PV_FORWARD)
		return verdict;
	pv_packet_pull(packet, headers.framing.len);
	pv_packet_trim(packet, headers.ip.len);
	packet->verdict = PV_FROM_APPLIANCE;
	return PV_FORWARD;
}

/* Notes that the appliance is alive on the side of the link with @interface. */
static void hear_at(const struct pv_service *service, uint32_t interface)
{
	const int side = side_of(service, interface);

	if (side >= 0)
		pv_sides_hear(&service->sides, (unsigned int)side);
}

unsigned int pv_service_take(struct pv_service *service, struct pv_packet packets[PV_BURST])
{
	const unsigned int n = pv_waiting_take(service->waiting, packets);
	struct pv_service_counters *counters = &service->sides.io->counters.service;

	for (unsigned int i = 0; i < n; i++) {
		if (packets[i].verdict != PV_FORWARD) {
			drop(&packets[i], packets[i].verdict);
			continue;
		}
		counters->passed++;
		hear_at(service, *pv_frame_ingress(&packets[i]));
		hear_at(service, packets[i].interface);
	}
	counters->waiting = pv_waiting_count(service->waiting);
	return n;
}

void pv_service_poll(struct pv_service *service, bool flush)
{
	struct pv_sides *sides = &service->sides;

	pv_waiting_expire(service->waiting, sides->io->now_ns,
			  flush ? 0 : sides->config->timeout_ns);
	if (sides->io->worker == 0 && !flush)
		pv_sides_poll(sides);
}

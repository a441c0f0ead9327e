/* SPDX-License-Identifier: BSD-3-Clause */
/* Passes packets between a worker's loop, the other workers and the service. */
#include "dataplane/worker/divert.h"

/* Returns whether the worker forwards @packet as a router. A gateway's own packets are at hop 1. */
static bool is_relayed(const struct pv_packet *packet)
{
	return packet->verdict == PV_FORWARD && packet->buffer != NULL &&
	       ((const struct pv_header *)packet->data)->hop > 1;
}

/* Forwards or drops all packets that wait no longer. */
static void dispatch_ended(struct pv_tx *tx)
{
	struct pv_packet packets[PV_BURST];

	for (unsigned int n; (n = pv_service_take(tx->links->service, packets)) != 0;)
		pv_tx_dispatch(tx, packets, n);
}

/* Sends the payloads of @packets to the appliance, after making room for the packets to wait. */
static void send_to_appliance(struct pv_tx *tx, struct pv_packet *packets, unsigned int n)
{
	struct pv_service *service = tx->links->service;

	pv_waiting_make_room(service->waiting, n);
	dispatch_ended(tx);
	pv_service_send(service, packets, n);
	pv_tx_dispatch(tx, packets, n);
}

/* Credits the IP @packets that the appliance has returned to the packets that wait for them. */
static void take_from_appliance(struct pv_tx *tx, const struct pv_packet *packets, unsigned int n)
{
	struct pv_service *service = tx->links->service;

	for (const struct pv_packet *packet = packets; packet < packets + n; packet++) {
		if (pv_waiting_match(service->waiting,
				     (struct pv_span){ packet->data, packet->len })) {
			tx->io->counters.service.returned++;
			rte_pktmbuf_free(packet->buffer);
		} else {
			pv_tx_drop_at_port(tx, (int)*pv_frame_ingress(packet), packet,
					   PV_DROP_SERVICE_MISMATCH);
		}
	}
}

void pv_divert_own(struct pv_tx *tx, struct pv_packet *packets, unsigned int n)
{
	if (n != 0 && packets[0].verdict == PV_TO_APPLIANCE)
		send_to_appliance(tx, packets, n);
	else
		take_from_appliance(tx, packets, n);
	dispatch_ended(tx);
}

void pv_divert(struct pv_tx *tx, struct pv_handoff *handoff, struct pv_packet *packets,
	       unsigned int n)
{
	static const uint64_t seed[2] = { 0x452821e638d01377, 0xbe5466cf34e90c6c };
	struct pv_packet refused[PV_BURST];
	unsigned int n_refused = 0, kept = n;
	uint16_t flows[PV_BURST];

	if (handoff != NULL && handoff->n_workers > 1) {
		for (unsigned int i = 0; i < n; i++) {
			const uint8_t *ip = packets[i].verdict == PV_TO_APPLIANCE
						    ? pv_packet_payload(&packets[i]).data
						    : packets[i].data;

			flows[i] = (uint16_t)(pv_addresses_hash(ip, seed) >> 48);
		}
		kept = pv_handoff_packets(handoff, tx->io->worker, packets, flows, n, refused,
					  &n_refused);
		tx->io->counters.handed_off += n - kept - n_refused;
	}
	for (unsigned int i = 0; i < n_refused; i++) {
		refused[i].verdict = PV_DROP_QUEUE_FULL;
		refused[i].interface = 0;
	}
	pv_tx_dispatch(tx, refused, n_refused);
	pv_divert_own(tx, packets, kept);
}

unsigned int pv_divert_judged(struct pv_tx *tx, struct pv_handoff *handoff,
			      struct pv_packet *packets, unsigned int n)
{
	struct pv_packet diverted[PV_BURST];
	unsigned int kept = 0, n_diverted = 0;

	for (unsigned int i = 0; i < n; i++) {
		if (is_relayed(&packets[i]))
			pv_service_admit(tx->links->service, tx->worker->snapshot, &packets[i]);
		if (packets[i].verdict == PV_TO_APPLIANCE)
			diverted[n_diverted++] = packets[i];
		else
			packets[kept++] = packets[i];
	}
	if (n_diverted != 0)
		pv_divert(tx, handoff, diverted, n_diverted);
	return kept;
}

void pv_divert_poll(struct pv_tx *tx, bool flush)
{
	pv_service_poll(tx->links->service, flush);
	dispatch_ended(tx);
}

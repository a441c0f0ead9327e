/* SPDX-License-Identifier: BSD-3-Clause */
/* A worker's part in set-up, in probing and in the updates of its node. */
#include <stdlib.h>

#include "inband/piece.h"
#include "live/live_worker.h"

/* Both are well above what a node sends. They keep one sender from crowding out the others. */
#define LINK_RATE pv_rate_of(10000, 255)
#define SESSION_RATE pv_rate_of(400, 64)

/* A measurement's trials have a limit of their own, so that they crowd out no other probe. */
#define MEASUREMENT_RATE pv_rate_of(400, 256)

/* How often a destination's agent needs to hear whose traffic a path has. */
#define AGENT_RATE pv_rate_of(20, 8)

int pv_live_worker_init(struct pv_live_worker *live, struct pv_node *node, struct pv_error *error)
{
	/* A reload may add any interface. The pages of those that no link has take no memory. */
	live->link_limits = calloc(UINT16_MAX + 1, sizeof(*live->link_limits));
	live->probe_limits =
		calloc(pv_snapshot_session_room(&node->state), sizeof(*live->probe_limits));
	if (live->link_limits == NULL || live->probe_limits == NULL)
		return pv_fail_memory(error);
	live->worker = pv_worker_new(node, error);
	if (live->worker == NULL)
		return -ENOMEM;
	live->worker->takes_control = true;
	return 0;
}

void pv_live_worker_clear(struct pv_live_worker *live)
{
	pv_worker_update_clear(&live->update);
	pv_worker_free(live->worker);
	free(live->link_limits);
	free(live->probe_limits);
}

void pv_live_worker_adopt(struct pv_live_worker *live)
{
	pv_worker_update_adopt(&live->update, live->worker, live->next_snapshot);
	live->routes = live->next_routes;
	memcpy(live->censuses.of, live->next_censuses, sizeof(live->censuses.of));
	live->censuses.count = live->n_next_censuses;
	live->censuses.n_last = 0;
	live->worker->censuses = live->censuses.count != 0 ? &live->censuses : NULL;
	__atomic_store_n(&live->has_update, false, __ATOMIC_RELEASE);
}

/* Hands the agent @bytes from @packet, which has no session, if the link's rate allows that. */
static enum pv_verdict punt_from_link(struct pv_live_worker *live, const struct pv_packet *packet,
				      struct pv_span bytes, bool probe, struct pv_punt *punt,
				      uint64_t now_ns)
{
	if (pv_snapshot_link(live->worker->snapshot, packet->interface) == NULL ||
	    !pv_rate_limit_take(&live->link_limits[packet->interface][probe], LINK_RATE, now_ns))
		return PV_DROP_RATE_LIMITED;
	punt->to_agent =
		(struct pv_agent_packet){ bytes, PV_NO_SESSION, packet->interface, 0, probe };
	return PV_TAKEN;
}

/* Takes the @payload of a probe that the protocol has validated. */
static enum pv_verdict punt_probe(struct pv_live_worker *live, const struct pv_packet *packet,
				  struct pv_span payload, struct pv_punt *punt, uint64_t now_ns)
{
	const struct pv_session *session = packet->session;
	struct pv_rate_limit *limits = live->probe_limits[session->index];
	const uint8_t type = payload.data[0];
	const bool plain = type == PV_PROBE_QUESTION;
	const bool measures = packet->verdict == PV_TRIAL &&
			      pv_get64(&((const struct pv_probe *)payload.data)->value) ==
				      PV_TRIAL_OF_MEASUREMENT;

	if (!(measures ? pv_rate_limit_take(&limits[2], MEASUREMENT_RATE, now_ns)
		       : pv_rate_limit_take(&limits[0], SESSION_RATE, now_ns)))
		return PV_DROP_RATE_LIMITED;
	if (session->hop != 0 && pv_probe_is_question(type)) {
		/* The agent needs a plain question unchanged. Others are answered in place. */
		const size_t len =
			plain ? PV_MIN(payload.len, sizeof(punt->answer_bytes)) : payload.len;
		void *bytes = plain ? memcpy(&punt->answer_bytes, payload.data, len)
				    : (void *)payload.data;
		const struct pv_traffic traffic =
			pv_snapshot_traffic(live->worker->snapshot, session->index);

		punt->answer = pv_agent_probe(
			bytes, pv_probe_answer(bytes, len, session, traffic, live->worker->aes),
			session->index, packet->flow);
	}
	/* A destination's agent has no use for the padded probes that its worker has answered. */
	if ((packet->verdict == PV_TRIAL && session->hop != 0) || measures || type == PV_PROBE_SIZE)
		return PV_TAKEN;
	if (session->hop == 0 || pv_rate_limit_take(&limits[1], AGENT_RATE, now_ns))
		punt->to_agent = (struct pv_agent_packet){ payload, session->index,
							   packet->interface, 0, true };
	return PV_TAKEN;
}

/* Returns whether a probe on an unknown session holds the sealed request for that session. */
static bool brings_request(const struct pv_snapshot *snapshot, const struct pv_packet *packet,
			   struct pv_span payload)
{
	const struct pv_protocol *protocol =
		snapshot->protocols[((const struct pv_header *)packet->data)->protocol];

	return snapshot->settings.gateway && protocol != NULL && protocol->retroactive &&
	       payload.data[0] == PV_PROBE_REQUEST;
}

enum pv_verdict pv_live_worker_punt(struct pv_live_worker *live, struct pv_packet *packet,
				    struct pv_punt *punt, uint64_t now_ns)
{
	const struct pv_worker *worker = live->worker;
	enum pv_verdict verdict = packet->verdict;
	struct pv_span bytes;

	punt->to_agent.bytes.len = punt->answer.bytes.len = 0;
	if (verdict == PV_CONTROL) {
		verdict = pv_piece_check(worker->snapshot, worker->aes, packet, now_ns);
		bytes = (struct pv_span){ packet->data, packet->len };
		if (verdict != PV_FORWARD)
			return verdict;
		return punt_from_link(live, packet, bytes, false, punt, now_ns);
	}
	if (verdict == PV_TRIAL)
		return packet->len >= sizeof(struct pv_tagged_probe)
			       ? punt_probe(live, packet,
					    (struct pv_span){ packet->data, packet->len }, punt,
					    now_ns)
			       : PV_DROP_NOT_IP;
	if (verdict != PV_CONSUMED && verdict != PV_DROP_UNKNOWN_SESSION)
		return verdict;
	bytes.data = (const uint8_t *)pv_packet_probe(packet);
	if (bytes.data == NULL)
		return verdict;
	bytes.len = pv_packet_payload_len(packet);
	if (verdict == PV_CONSUMED)
		return punt_probe(live, packet, bytes, punt, now_ns);
	if (brings_request(worker->snapshot, packet, bytes))
		return punt_from_link(live, packet, bytes, true, punt, now_ns);
	return verdict;
}

void pv_live_worker_inject(struct pv_live_worker *live, const struct pv_agent_packet *own,
			   struct pv_packet *packet, size_t headroom, uint64_t now_ns)
{
	packet->interface = own->interface;
	packet->flow = own->flow;
	packet->verdict = own->probe ? PV_DROP_NO_SESSION : PV_FORWARD;
	packet->session =
		own->probe ? pv_snapshot_session(live->worker->snapshot, own->session) : NULL;
	if (packet->session != NULL &&
	    pv_packet_make_headroom(packet, headroom + packet->session->header_len))
		((packet->data[0] & ~1U) == PV_PROBE_TRIAL ? pv_worker_send : pv_worker_probe)(
			live->worker, packet, 1, now_ns);
}

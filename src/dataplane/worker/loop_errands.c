/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker's part in set-up: it passes control packets and probes to the agent and sends those of
 * the agent. It answers probes itself, so that a busy agent takes no path down. In a capture there
 * is no agent, and what would be its packets is consumed.
 */
#include "dataplane/worker/loop_state.h"
#include "inband/piece.h"
#include "inband/probe.h"

/* Both are well above what a node sends. They keep one sender from crowding out the others. */
#define LINK_RATE pv_rate_of(10000, PV_MAX_ERRANDS / 2)
#define SESSION_RATE pv_rate_of(200, 32)

/* How often the agent needs to hear whose traffic a path has. */
#define NEWS_RATE pv_rate_of(10, 4)

static enum pv_verdict pass(struct rte_ring *ring, const struct pv_errand *errand,
			    struct pv_own_traffic *counters)
{
	/* Probes leave half of the room to control packets. */
	if ((errand->probe && rte_ring_count(ring) >= PV_MAX_ERRANDS / 2) ||
	    rte_ring_enqueue_burst_elem(ring, errand, sizeof(*errand), 1, NULL) == 0)
		return PV_DROP_QUEUE_FULL;
	counters->received++;
	return PV_HELD;
}

static bool link_may(struct pv_loop *loop, const struct pv_packet *packet, bool probe)
{
	struct pv_link_account *account = pv_wires_account(&loop->wires, packet->interface);

	return account != NULL &&
	       pv_rate_limit_take(&account->budgets[probe], LINK_RATE, loop->time_ns);
}

static enum pv_verdict divert_control(struct pv_loop *loop, struct pv_packet *packet)
{
	const enum pv_verdict verdict =
		pv_piece_screen(loop->worker->snapshot, loop->worker->aes, packet, loop->time_ns);

	if (verdict != PV_FORWARD)
		return verdict;
	if (loop->setup.crew == NULL)
		return PV_CONSUMED;
	if (!link_may(loop, packet, false))
		return PV_DROP_RATE_LIMITED;
	return pass(loop->setup.crew->to_agent,
		    &(struct pv_errand){ .frame = pv_frame_finish(packet),
					 .interface = packet->interface },
		    &loop->counters.control);
}

static void answer(struct pv_loop *loop, const struct pv_packet *packet,
		   const struct pv_probe *question)
{
	struct pv_errand errand = { .session = packet->session->index,
				    .flow = packet->flow,
				    .probe = true };
	const struct pv_span payload = { (const uint8_t *)question, pv_packet_payload_len(packet) };
	struct pv_tagged_probe probe;
	const size_t len = pv_probe_answer(&probe, payload, packet->session, loop->worker->aes);

	if (loop->n_answers < PV_COUNT(loop->answers))
		errand.frame = pv_frame_new(loop->setup.pool, &probe, len);
	if (errand.frame != NULL)
		loop->answers[loop->n_answers++] = errand;
	else
		loop->counters.probes.unsent++;
}

static enum pv_verdict divert_probe(struct pv_loop *loop, struct pv_packet *packet,
				    const struct pv_probe *probe, const struct pv_session *session)
{
	struct pv_rate_limit *budgets =
		session != NULL ? loop->probe_budgets[session->index] : NULL;

	if (session != NULL ? !pv_rate_limit_take(&budgets[0], SESSION_RATE, loop->time_ns)
			    : !link_may(loop, packet, true))
		return PV_DROP_RATE_LIMITED;
	if (session != NULL && session->hop != 0) {
		if (probe->type == PV_PROBE_QUESTION)
			answer(loop, packet, probe);
		if (!pv_rate_limit_take(&budgets[1], NEWS_RATE, loop->time_ns)) {
			loop->counters.probes.received++;
			rte_pktmbuf_free(packet->buffer);
			return PV_HELD;
		}
	}
	pv_packet_pull(packet, (size_t)((const uint8_t *)probe - packet->data));
	return pass(
		loop->setup.crew->to_agent,
		&(struct pv_errand){ .frame = pv_frame_finish(packet),
				     .session = session != NULL ? session->index : PV_NO_SESSION,
				     .interface = packet->interface,
				     .probe = true },
		&loop->counters.probes);
}

/* The session of such a probe is yet to be opened, by the request in it. */
static bool brings_request(const struct pv_loop *loop, const struct pv_packet *packet,
			   const struct pv_probe *probe)
{
	const struct pv_snapshot *node = loop->worker->snapshot;
	const struct pv_protocol *protocol =
		node->protocols[((const struct pv_header *)packet->data)->protocol];

	return node->settings.gateway && protocol != NULL && protocol->retroactive &&
	       probe->type == PV_PROBE_REQUEST;
}

enum pv_verdict pv_loop_divert(struct pv_loop *loop, struct pv_packet *packet)
{
	const struct pv_probe *probe;

	if (packet->verdict == PV_DROP_BAD_PROTOCOL)
		return pv_packet_is_control(packet) ? divert_control(loop, packet)
						    : packet->verdict;
	if (loop->setup.crew == NULL ||
	    (packet->verdict != PV_CONSUMED && packet->verdict != PV_DROP_UNKNOWN_SESSION))
		return packet->verdict;
	probe = pv_packet_probe(packet);
	if (probe != NULL && packet->verdict == PV_CONSUMED)
		return divert_probe(loop, packet, probe, packet->session);
	if (probe != NULL && brings_request(loop, packet, probe))
		return divert_probe(loop, packet, probe, NULL);
	return packet->verdict;
}

static void wrap_probe(struct pv_loop *loop, uint32_t index, struct pv_packet *packet)
{
	const struct pv_session *session = pv_snapshot_session(loop->worker->snapshot, index);
	const struct pv_link *link =
		session != NULL ? pv_underlay_link(&loop->wires.underlay, session->egress) : NULL;

	((struct rte_mbuf *)packet->buffer)->port = PV_OWN_PROBE;
	packet->session = session;
	packet->verdict = PV_DROP_NO_SESSION;
	if (link != NULL &&
	    pv_packet_make_headroom(packet, link->template_len + session->header_len))
		pv_worker_probe(loop->worker, packet, 1, loop->time_ns);
}

static void run(struct pv_loop *loop, const struct pv_errand *errands, unsigned int n)
{
	for (const struct pv_errand *errand = errands; errand < errands + n; errand++) {
		struct pv_packet packet;

		(void)!pv_frame_describe(errand->frame, &packet); /* it is in one piece */
		packet.interface = errand->interface;
		packet.flow = errand->flow;
		if (errand->probe)
			wrap_probe(loop, errand->session, &packet);
		if (packet.verdict != PV_HELD)
			pv_loop_send_own(loop, &packet,
					 errand->probe ? &loop->counters.probes
						       : &loop->counters.control);
	}
}

void pv_loop_answer_probes(struct pv_loop *loop)
{
	run(loop, loop->answers, loop->n_answers);
	loop->n_answers = 0;
}

unsigned int pv_loop_run_errands(struct pv_loop *loop)
{
	struct pv_errand errands[PV_BURST];
	const unsigned int n = rte_ring_dequeue_burst_elem(loop->setup.crew->to_send, errands,
							   sizeof(*errands), PV_BURST, NULL);

	run(loop, errands, n);
	return n;
}

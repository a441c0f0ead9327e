/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the steps of live_node.h and live_worker.h on one thread, for an embedded node. */
#include <stdlib.h>

#include "live/embedded.h"

/*
 * The time between two ticks of the agent. It is as short as in the daemon after a packet for the
 * agent, and at a source with many paths. It is long where only sessions can run out.
 */
#define SHORT_TICK_NS (2 * PV_NS_PER_MS)
#define TICK_NS (10 * PV_NS_PER_MS)
#define LONG_TICK_NS (50 * PV_NS_PER_MS)
#define MANY_PATHS 256
/* A control packet is repeated or given up within this time. */
#define REPEAT_NS (500 * PV_NS_PER_MS)
#define QUIET_NS (60 * PV_NS_PER_S)

static bool send_later(void *context, const struct pv_agent_packet *packet)
{
	struct pv_live *live = context;
	const struct pv_session *session =
		packet->probe ? pv_snapshot_session(&live->live.node->state, packet->session)
			      : NULL;

	if (!packet->probe) {
		live->control_ns = live->live.agent->ctx.now_ns;
		live->tick_ns = PV_MIN(live->tick_ns, TICK_NS);
	}
	return pv_outbox_add(&live->outbox, packet, session != NULL ? session->header_len : 0);
}

static void log_line(void *context, const char *line)
{
	const struct pv_live *live = context;

	if (live->log != NULL)
		live->log(live->log_context, line);
}

struct pv_agent_io pv_live_agent_io(struct pv_live *live)
{
	return (struct pv_agent_io){ send_later, log_line, live };
}

void pv_live_tick_soon(struct pv_live *live)
{
	live->tick_ns = PV_MIN(live->tick_ns, SHORT_TICK_NS);
}

/* Takes @packet if it is a control packet or a probe for this node. Returns its final verdict. */
static enum pv_verdict take(struct pv_live *live, struct pv_packet *packet, uint64_t now_ns)
{
	struct pv_punt punt;
	const enum pv_verdict verdict =
		pv_live_worker_punt(live->live.workers, packet, &punt, now_ns);

	if (verdict != PV_TAKEN)
		return verdict;
	if (punt.answer.bytes.len != 0)
		send_later(live, &punt.answer);
	if (punt.to_agent.bytes.len != 0) {
		pv_agent_take(live->live.agent, &punt.to_agent, now_ns);
		pv_live_tick_soon(live);
	}
	return PV_CONSUMED;
}

/* Counts up to PV_BURST judged packets. Of those that have @arrived, it takes the node's own. */
static void conclude(struct pv_live *live, struct pv_packet *packets, unsigned int n, bool arrived,
		     uint64_t now_ns)
{
	pv_worker_count_verdicts(live->worker, packets, n, now_ns);
	for (struct pv_packet *packet = packets; packet < packets + n; packet++) {
		if (packet->verdict == PV_HELD)
			continue;
		if (arrived && packet->verdict != PV_FORWARD && packet->verdict != PV_DELIVER)
			packet->verdict = take(live, packet, now_ns);
		live->verdicts[packet->verdict]++;
	}
}

/* Returns whether the other end would take the payload of @packet for a trial. */
static bool looks_like_trial(const struct pv_packet *packet)
{
	return pv_payload_is_trial((struct pv_span){ packet->data, packet->len });
}

void pv_live_send(struct pv_live *live, struct pv_packet *packets, unsigned int n, uint64_t now_ns)
{
	live->settled = false;
	for (unsigned int count; n != 0; packets += count, n -= count) {
		for (count = 0; count < PV_MIN(n, PV_BURST) && !looks_like_trial(&packets[count]);)
			count++;
		if (count != 0)
			pv_worker_send(live->worker, packets, count, now_ns);
		else
			packets[count++].verdict = PV_DROP_NOT_IP;
		conclude(live, packets, count, false, now_ns);
	}
}

void pv_live_receive(struct pv_live *live, struct pv_packet *packets, unsigned int n,
		     uint64_t now_ns)
{
	live->settled = false;
	for (unsigned int count; n != 0; packets += count, n -= count) {
		count = PV_MIN(n, PV_BURST);
		pv_worker_receive(live->worker, packets, count, now_ns);
		conclude(live, packets, count, true, now_ns);
	}
}

/*
 * Concludes @n packets that the worker has handed back, and returns how many are for the caller.
 * Those that are held again are not, and neither are the node's own unless they leave.
 */
static unsigned int hand_out(struct pv_live *live, struct pv_packet *packets, unsigned int n,
			     uint64_t now_ns)
{
	unsigned int kept = 0;

	for (struct pv_packet *packet = packets; packet < packets + n; packet++) {
		if (packet->verdict == PV_HELD)
			continue;
		if (pv_outbox_owns(&live->outbox, packet)) {
			pv_outbox_lend(&live->outbox, packet);
			if (packet->verdict != PV_FORWARD) {
				pv_worker_count_verdicts(live->worker, packet, 1, now_ns);
				live->outbox.unsent++;
				continue;
			}
		}
		packets[kept++] = *packet;
	}
	conclude(live, packets, kept, true, now_ns);
	return kept;
}

static uint64_t time_to_next_tick(const struct pv_live *live, uint64_t now_ns)
{
	const struct pv_live_node *node = &live->live;
	uint64_t tick_ns = LONG_TICK_NS;

	if (node->config->n_paths > MANY_PATHS)
		tick_ns = SHORT_TICK_NS;
	else if (node->config->n_paths != 0 || now_ns - live->control_ns < REPEAT_NS ||
		 node->locator->responder.n_censuses != 0 || node->agent->drain.busy)
		tick_ns = TICK_NS;
	/* The agent takes a pause of more than the skew for a step of the clock. */
	return PV_MIN(tick_ns, PV_MAX(node->config->network.timing.skew_ns / 2, SHORT_TICK_NS));
}

/* Logs the settings that do nothing, as the daemon does, and those that only the daemon obeys. */
static void log_remarks(const struct pv_agent_context *ctx)
{
	const struct pv_config *config = ctx->config;

	for (size_t i = 0; i < config->n_remarks; i++)
		if (!config->remarks[i].harmless)
			pv_agent_log(ctx, "warning: %s", config->remarks[i].text.message);
	if (config->requirements.count != 0)
		pv_agent_log(
			ctx,
			"warning: %s: require: the library reads no addresses, so the program must enforce this",
			config->file);
	if (config->evidence.folder != NULL)
		pv_agent_log(ctx,
			     "warning: %s: evidence: the library writes none; remove the setting",
			     config->file);
}

/* Runs the agent's timers, and publishes its changes. */
static void tick(struct pv_live *live, uint64_t now_ns)
{
	const struct pv_agent_context *ctx = &live->live.agent->ctx;
	struct pv_error error;

	if (live->has_remarks)
		log_remarks(ctx);
	live->has_remarks = false;
	if (pv_live_node_tick(&live->live, now_ns, &error) < 0 &&
	    now_ns - live->warned_ns >= QUIET_NS) {
		live->warned_ns = now_ns;
		pv_agent_log(ctx, "warning: the node cannot use new sessions: %s", error.message);
	}
	live->ticked_ns = now_ns;
	live->tick_ns = time_to_next_tick(live, now_ns);
}

/* Lets the worker adopt the publication, unless it must first give back the packets it returns. */
static unsigned int update(struct pv_live *live, struct pv_packet *packets, uint64_t now_ns)
{
	struct pv_live_worker *worker = live->live.workers;
	const unsigned int n =
		pv_worker_update_drain(&worker->update, live->worker, packets, now_ns);

	if (n != 0)
		return n;
	pv_live_worker_adopt(worker);
	if (live->next_by_name != NULL) {
		free(live->by_name);
		live->by_name = live->next_by_name;
		live->next_by_name = NULL;
	}
	(void)!pv_live_node_finish(&live->live);
	pv_live_node_background(&live->live); /* frees the instances that were replaced */
	return 0;
}

/* Wraps the first packets of the outbox, and returns their number. */
static unsigned int inject(struct pv_live *live, struct pv_packet *packets, uint64_t now_ns)
{
	unsigned int n = 0;

	for (; n < PV_BURST && live->outbox.first != NULL; n++)
		pv_live_worker_inject(live->live.workers,
				      pv_outbox_take(&live->outbox, &packets[n]), &packets[n], 0,
				      now_ns);
	return n;
}

/* Does the slow work that the worker has asked for, and returns whether there was any. */
static bool do_slow_work(const struct pv_worker *worker)
{
	bool worked = false;

	for (const struct pv_instance *at = worker->polled; at != NULL; at = at->next)
		if (at->protocol->instance.background != NULL)
			worked |= at->protocol->instance.background(at->state);
	return worked;
}

static unsigned int run(struct pv_live *live, struct pv_packet *packets, uint64_t now_ns,
			bool flush)
{
	struct pv_live_node *node = &live->live;
	struct pv_error error;
	unsigned int n = 0;

	if (live->outbox.lent != NULL)
		pv_outbox_reclaim(&live->outbox);
	/* The difference wraps if the clock steps back, which also makes the tick due. */
	if (!flush && !node->publishing && now_ns - live->ticked_ns >= live->tick_ns)
		tick(live, now_ns);
	while (n == 0) {
		/* If publishing fails, the next tick tries again and logs why. */
		if (node->publishing ||
		    (node->node->changed && pv_live_node_publish(node, &error) == 0))
			n = update(live, packets, now_ns);
		else if (live->outbox.first != NULL && !node->node->changed)
			n = inject(live, packets, now_ns);
		else if ((n = pv_worker_poll_some(live->worker, NULL, packets, now_ns, flush)) ==
				 0 &&
			 !do_slow_work(live->worker))
			break;
		n = hand_out(live, packets, n, now_ns);
	}
	live->settled = n == 0;
	return n;
}

unsigned int pv_live_poll(struct pv_live *live, struct pv_packet packets[PV_BURST], uint64_t now_ns)
{
	return run(live, packets, now_ns, false);
}

unsigned int pv_live_flush(struct pv_live *live, struct pv_packet packets[PV_BURST],
			   uint64_t now_ns)
{
	return run(live, packets, now_ns, true);
}

uint64_t pv_live_due(const struct pv_live *live)
{
	const struct pv_worker *worker = live->worker;
	const uint64_t due_ns = PV_MIN(live->ticked_ns + live->tick_ns, worker->due_ns);

	if (!live->settled)
		return 0;
	return worker->confirm_sender != NULL
		       ? PV_MIN(due_ns, pv_confirm_sender_due(worker->confirm_sender))
		       : due_ns;
}

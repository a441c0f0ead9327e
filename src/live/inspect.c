/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists counters, links and paths for the callers of the library. */
#include <stdarg.h>
#include <stdio.h>

#include "core/session_data.h"
#include "inband/peer_health.h"
#include "live/embedded.h"
#include "provision/expiry.h"

struct visitor {
	pv_counter_fn *visit;
	void *context;
};

/* Shows the caller one counter, whose name the further arguments give. */
PV_PRINTF(3, 4)
static void show(struct visitor to, uint64_t value, const char *format, ...)
{
	char name[4 * PV_NAME_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	to.visit(to.context, name, value);
}

static void show_by_hop(struct visitor to, const char *name, const uint64_t *by_hop, size_t hops)
{
	for (size_t hop = 0; hop < hops; hop++)
		show(to, by_hop[hop], "%s.%zu", name, hop + 1);
}

/* Shows what the protocol itself keeps for @session. */
static void show_session_data(struct visitor to, const struct pv_worker *worker,
			      const struct pv_session *session)
{
	const struct pv_session_needs *needs = &session->protocol->session;
	const struct pv_workers workers = { { worker }, 1 };
	const struct pv_path_finding finding = pv_session_finding(session, &workers);
	uint64_t sums[PV_MAX_COUNTERS];

	pv_session_sum_counters(session, &workers, sums);
	for (unsigned int i = 0; i < needs->n_counters; i++)
		show(to, sums[i], "counters.%s", needs->counters[i]);
	if (!needs->concludes)
		return;
	for (unsigned int i = PV_UNDECIDED + 1; i < PV_CONCLUSIONS; i++)
		show(to, finding.conclusion == i, "finding.%s", pv_conclusion_names[i]);
	show(to, finding.suspect, "finding.suspect_hop");
}

static void show_session(struct visitor to, const struct pv_worker *worker,
			 const struct pv_session *session)
{
	const struct pv_session_counters *own = &worker->counters[session->index];

	show(to, own->sent, "sent");
	show(to, own->delivered, "delivered");
	show(to, own->sent_bytes, "bytes.sent");
	show(to, own->delivered_bytes, "bytes.delivered");
	if ((session->protocol->kinds & PV_KIND_BIT(PV_KIND_ERROR)) != 0) {
		show(to, own->errors, "errors");
		show_by_hop(to, "errors_by_hop", own->by_hop, session->hops);
	}
	if (session->receipt_len != 0) {
		show(to, own->confirmed, "confirmed");
		show(to, own->mismatched, "mismatched");
		show(to, own->timed_out, "timed_out");
		show(to, own->evicted, "evicted");
		show(to, own->unmatched, "unmatched_receipts");
		show(to, own->unreported, "unsent_receipts");
		show_by_hop(to, "missing_hop", own->by_hop, session->hops);
	}
	show_session_data(to, worker, session);
}

void pv_worker_counters(const struct pv_worker *worker, const struct pv_session *session,
			pv_counter_fn *visit, void *context)
{
	const struct visitor to = { visit, context };

	if (session != NULL) {
		show_session(to, worker, session);
		return;
	}
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_instance *at = worker->instances[id];

		for (unsigned int i = 0; at != NULL && i < at->protocol->n_counters; i++)
			show(to, at->counters[i], "protocols.%s.%s", at->protocol->name,
			     at->protocol->counters[i]);
	}
}

void pv_live_counters(const struct pv_live *live, const struct pv_session *session,
		      pv_counter_fn *visit, void *context)
{
	const struct visitor to = { visit, context };

	pv_worker_counters(live->worker, session, visit, context);
	if (session != NULL)
		return;
	for (unsigned int verdict = 0; verdict < PV_VERDICTS; verdict++)
		if (verdict != PV_HELD)
			show(to, live->verdicts[verdict], "%s%s",
			     verdict >= PV_DROP_FIRST ? "dropped." : "", pv_verdict_name(verdict));
	show(to, live->outbox.unsent, "own_unsent");
#define SHOW(name) show(to, live->live.agent->ctx.counters.name, "setup." #name);
	PV_AGENT_COUNTERS(SHOW)
#undef SHOW
}

void pv_node_links(const struct pv_node *node, pv_link_fn *visit, void *context)
{
	for (size_t i = 0; i < node->n_neighbors; i++) {
		const struct pv_neighbor_entry *neighbor = &node->neighbors[i];
		const struct pv_link_info link = {
			.size = sizeof(link),
			.peer = neighbor->name,
			.mtu = node->state.links[neighbor->interface].mtu,
			.interface = neighbor->interface,
			.peer_interface = neighbor->peer_interface,
		};

		visit(context, &link);
	}
}

void pv_live_links(const struct pv_live *live, pv_link_fn *visit, void *context)
{
	pv_node_links(live->live.node, visit, context);
}

static struct pv_path_info describe(const struct pv_node *node, const struct pv_session *session)
{
	return (struct pv_path_info){
		.size = sizeof(struct pv_path_info),
		.source = session->source,
		.name = session->name,
		.protocol = session->protocol->name,
		.session = pv_session_ends_here(session) ? session : NULL,
		.good_until_ns = pv_session_end_ns(node, session),
		.hops = session->hops,
		.hop = session->hop,
		.backup = session->backup,
	};
}

void pv_node_paths(const struct pv_node *node, pv_path_fn *visit, void *context)
{
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &node->state) {
		const struct pv_path_info path = describe(node, session);

		visit(context, &path);
	}
}

/* Adds what the agent knows of @path. Only a session that the worker has may be handed out. */
static void add_report(struct pv_path_info *path, const struct pv_live *live,
		       struct pv_path_report report)
{
	const struct pv_session *session = report.session, *adopted = NULL;

	if (session != NULL) {
		adopted = pv_snapshot_session(live->worker->snapshot, session->index);
		path->good_until_ns = pv_session_end_ns(live->live.node, session);
	}
	path->session = adopted != NULL && pv_digest_equal(&adopted->digest, &session->digest)
				? adopted
				: NULL;
	path->trouble = report.trouble;
	path->rtt_ns = report.rtt_ns;
	path->health = report.health;
	path->in_use = report.in_use;
}

void pv_live_paths(const struct pv_live *live, pv_path_fn *visit, void *context)
{
	const struct pv_live_node *node = &live->live;
	const struct pv_session *session;

	for (size_t i = 0; i < node->config->n_paths; i++) {
		const struct pv_path *own = &node->config->remotes[i].path;
		struct pv_path_info path = { .size = sizeof(path),
					     .source = own->node[0]->name,
					     .name = own->name,
					     .protocol = own->protocol->name,
					     .hops = own->hops,
					     .backup = own->backup };

		add_report(&path, live, pv_agent_report(node->agent, i));
		visit(context, &path);
	}
	PV_FOR_EACH_SESSION(session, &node->node->state) {
		struct pv_path_info path = describe(node->node, session);

		if (session->hop == session->hops)
			add_report(&path, live,
				   pv_peer_health_report(&node->agent->sessions, session));
		if (session->hop != 0)
			visit(context, &path);
	}
}

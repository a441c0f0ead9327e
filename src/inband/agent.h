/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A live node's part in set-up. The agent asks for the sessions of a source's paths and renews
 * them, grants or refuses what others ask for, probes the paths, and says which one traffic takes.
 *
 * It changes the node (core/node_update.h), and so belongs to the node's thread. It reads no clock,
 * and does no I/O but for a gateway's list of audited paths. live/live_node.h drives it.
 */
#pragma once

#include "inband/admission.h"
#include "inband/clock_step.h"
#include "inband/drain.h"

/*
 * The parts point to each other, so an agent must not be moved. Only agent.c writes these fields.
 */
struct pv_agent {
	struct pv_agent_context ctx;
	struct pv_path_states paths;
	struct pv_session_states sessions;
	struct pv_exchange exchange;
	struct pv_admission admission;
	struct pv_drain drain;
	uint32_t *return_paths; /* at a destination, by peer: the index of the session to it */
	/* With requirements, by peer: the sessions for what they cover, and room for the next. */
	struct pv_return_list *return_lists[2];
	size_t next_path;   /* at a source: the path that is first to ask in the next tick */
	size_t next_probed; /* and the one that is first to be probed */
	struct pv_clock_watch clock;
	uint64_t swept_ns;
};

/* @node is from pv_config_open_live(). It and @config must last until they are replaced. */
struct pv_agent *pv_agent_new(const struct pv_config *config, struct pv_node *node,
			      const struct pv_agent_io *io, struct pv_error *error);
void pv_agent_free(struct pv_agent *agent);

/*
 * Moves the node on to @config, from which @next was opened. It takes the sessions of @next, and
 * keeps those from set-up that the new policy and network allow. If it fails, nothing has changed.
 */
PV_MUST_CHECK int pv_agent_reconfigure(struct pv_agent *agent, const struct pv_config *config,
				       struct pv_node *next, uint64_t now_ns,
				       struct pv_error *error);

/* Takes in a probe's payload, or a control packet that pv_piece_check() has passed. */
void pv_agent_take(struct pv_agent *agent, const struct pv_agent_packet *packet, uint64_t now_ns);

/* Runs the timers. Call it after taking packets, and every few milliseconds. */
void pv_agent_tick(struct pv_agent *agent, uint64_t now_ns);

/* Returns the session that the route with @index takes now, or NULL. */
const struct pv_session *pv_agent_route(const struct pv_agent *agent, size_t index);

/*
 * Brings @routes up to date for a new snapshot that has these @changed_sessions. With @all, @routes
 * is a copy of the configuration's. Otherwise it is what the last call but one has bound, under the
 * same configuration, and only the routes that have changed since are written.
 */
void pv_agent_bind_routes(struct pv_agent *agent, struct pv_route *routes, bool all,
			  const struct pv_index_set *changed_sessions);

/* Calls pv_exchange_fetch_keys() at @now_ns. */
PV_MUST_CHECK int pv_agent_fetch_keys(struct pv_agent *agent, const struct pv_path *path,
				      uint64_t epoch, uint64_t now_ns, struct pv_error *error);

/* Calls pv_drain_set() at @now_ns. */
PV_MUST_CHECK int pv_agent_drain(struct pv_agent *agent, bool draining, uint64_t now_ns,
				 struct pv_error *error);

/* Tells how the source's path with index @remote is doing. */
static inline struct pv_path_report pv_agent_report(const struct pv_agent *agent, size_t remote)
{
	return pv_failover_report(&agent->ctx, &agent->paths.of[remote]);
}

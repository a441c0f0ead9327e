/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What all parts of the agent work with: the node, its configuration, the time, the counters and
 * the callbacks. Each part keeps the rest of its state in a struct of its own.
 */
#pragma once

#include "config/config.h"
#include "inband/setup_limit.h"

/* In the place of a session's index. */
#define PV_NO_SESSION UINT32_MAX

/* In the place of a remote's index, for a session that the node holds as a router. */
#define PV_NO_REMOTE PV_MAX_ROUTES

/* A control packet, or the payload of a probe, on its way to the agent or from it. */
struct pv_agent_packet {
	struct pv_span bytes;
	uint32_t session;   /* of a probe; a request for a new session has PV_NO_SESSION */
	uint16_t interface; /* that it came by, or that a control packet is to leave by */
	uint16_t flow;
	bool probe;
};

/* Describes the payload of a probe that is to be sent on the session with @index. */
static inline struct pv_agent_packet pv_agent_probe(const void *payload, size_t len, uint32_t index,
						    uint16_t flow)
{
	return (struct pv_agent_packet){
		.bytes = { payload, len }, .session = index, .flow = flow, .probe = true
	};
}

struct pv_agent_io {
	/*
	 * Queues a copy of @packet, or returns false if there is no room now. The packet must not
	 * leave before the workers have a snapshot with the changes that the agent has made so far.
	 */
	bool (*send)(void *context, const struct pv_agent_packet *packet);
	void (*log)(void *context, const char *line);
	void *context;
};

/* Takes the messages that travel as those of set-up do, and are not of set-up. All may be NULL. */
struct pv_other_messages {
	/* The message has come by @interface, or in a probe of the session with index @session. */
	void (*take)(void *context, struct pv_span message, uint16_t interface, uint32_t session);
	/* A neighbor has not acknowledged this message. */
	void (*note_silence)(void *context, struct pv_span message);
	void *context;
};

/* The agent's counters, by the names that the statistics give them. */
#define PV_AGENT_COUNTERS(X)                                                         \
	X(requests)  /* that this node made */                                       \
	X(granted)   /* requests and answers that it added its grants to, or took */ \
	X(refused)   /* by this node */                                              \
	X(replayed)  /* or too old */                                                \
	X(limited)   /* by setup_rate */                                             \
	X(invalid)   /* malformed, or with a wrong signature */                      \
	X(failovers) /* to a backup, and back */                                     \
	X(fallbacks) /* exchanges in an earlier version of set-up */

struct pv_agent_counters {
#define PV_AGENT_COUNTER(name) uint64_t name;
	PV_AGENT_COUNTERS(PV_AGENT_COUNTER)
#undef PV_AGENT_COUNTER
};

/* The limits on one end that asks for sessions, so that it cannot crowd out the others. */
struct pv_asker_limits {
	struct pv_setup_limit requests;
	struct pv_setup_limit answers; /* and refusals */
	struct pv_rate_limit sealed;   /* requests in the probes of a session that it has already */
	struct pv_rate_limit questions; /* of its measurements */
	struct pv_rate_limit new_paths; /* that go into the list of audited paths */
};

struct pv_agent_context {
	const struct pv_config *config;
	struct pv_node *node;
	uint64_t now_ns; /* of the present call */
	struct pv_agent_io io;
	struct pv_other_messages other;
	struct pv_agent_counters counters;
	struct pv_asker_limits *askers; /* by node, in the network's order */
	struct pv_request_pacer own_requests;
	struct pv_rate_limit warnings;
	struct pv_rate_limit changes; /* of paths, which other warnings must not crowd out */
	struct pv_rate_limit probes;
	/* A bit for each remote whose route has changed since the last binding, and before that. */
	uint64_t rerouted[2][PV_MAX_ROUTES / 64 + 1];
};

/*
 * Notes that the route of the remote with @index, or of the path whose backup that is, may now take
 * another session. The mere renewal of a session needs no such note.
 */
static inline void pv_agent_reroute(struct pv_agent_context *ctx, size_t index)
{
	ctx->rerouted[0][index / 64] |= UINT64_C(1) << index % 64;
	ctx->node->changed = true;
}

/* Writes one line to the node's log. */
void pv_agent_log(const struct pv_agent_context *ctx, const char *format, ...) PV_PRINTF(2, 3);

/* Returns whether the log has room for one more line about something that another node causes. */
static inline bool pv_agent_may_warn(struct pv_agent_context *ctx)
{
	const struct pv_rate rate = { 10 * PV_NS_PER_S, 100 * PV_NS_PER_S };

	return pv_rate_limit_take(&ctx->warnings, rate, ctx->now_ns);
}

/* Logs something that another node causes, and so only at a limited rate. */
#define pv_agent_warn(ctx, ...) (pv_agent_may_warn(ctx) ? pv_agent_log(ctx, __VA_ARGS__) : (void)0)

/* Logs a change in a path's health or MTU, at a limited rate of its own. */
#define pv_agent_tell(ctx, ...)                                                \
	(pv_rate_limit_take(&(ctx)->changes, pv_rate_of(1, 30), (ctx)->now_ns) \
		 ? pv_agent_log(ctx, __VA_ARGS__)                              \
		 : (void)0)

/* Returns whether this node may make another request, and if so charges for it. */
static inline bool pv_agent_may_ask(struct pv_agent_context *ctx)
{
	return pv_request_pacer_take(&ctx->own_requests, &ctx->config->settings, ctx->now_ns);
}

static inline struct pv_asker_limits *pv_asker_limits(const struct pv_agent_context *ctx,
						      const struct pv_net_node *asker)
{
	return &ctx->askers[asker - ctx->config->network.nodes];
}

/* Returns whether the gateway has started so recently that its stamps would be refused. */
static inline bool pv_agent_is_starting(const struct pv_agent_context *ctx)
{
	return pv_stamp_at(ctx->now_ns) <= ctx->node->state.first_stamp + PV_MAX_WORKERS;
}

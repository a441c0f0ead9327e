/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of the agent share. */
#pragma once

#include "core/epoch.h"
#include "inband/agent.h"
#include "inband/probe.h"
#include "inband/transport.h"
#include "util/rate_limit.h"

/* How long a charter is good for, beside the skew. A router may first have to make an RSA key. */
#define PV_CHARTER_LIFE_NS (30 * PV_NS_PER_S)

/* What the agent knows of the session with the same index. */
struct pv_session_state {
	uint32_t source_id; /* 0 if there is no session */
	uint32_t number;
	uint64_t vacant_since_ns;
	uint32_t former_source_id;
	size_t remote;	  /* its path at a source, and its peer at a destination */
	bool in_new_file; /* only during a reload */

	/* At a destination: the value of its last probe, when that came, and how long after the one
	 * before. */
	uint32_t carries;
	bool carries_is_proven; /* nobody but the source can have said so */
	uint64_t heard_ns;
	uint64_t gap_ns;

	/* At either end: the source's time in the last probe that had the right tag, or 0. */
	uint64_t probe_ns;

	/* Of one that was set up in band. */
	unsigned int version; /* of its latest charter; 0 if that is private or there is none */
	uint32_t older_id;    /* the node that made it fall back to that version, or 0 */
	bool answered;	      /* at a router, the destination may yet refuse */
	uint64_t until_ns;
	uint64_t charter_ns;
	size_t charter_len; /* 0 if it is provisioned */
	uint8_t charter[PV_CHARTER_MAX_LEN];
};

/* One of a source's paths. */
struct pv_path_state {
	struct pv_digest digest;
	uint32_t number;
	uint32_t index; /* of its session, or PV_NO_SESSION */

	uint64_t wanted_epoch; /* the first that it lacks */
	uint64_t asked_ns;
	uint64_t granted_ns; /* the time in the last charter that was granted */
	uint64_t backoff_ns;
	uint64_t wait_ns;  /* that, with some jitter */
	uint32_t older_id; /* the node that has refused the latest version of set-up, or 0 */
	bool waiting;
	bool refused;
	char trouble[PV_NAME_SIZE + 16 + PV_REASON_SIZE];

	enum pv_health health;
	uint64_t probed_ns;
	uint64_t probes;
	uint64_t unanswered;
	uint64_t on_trial; /* the answers that it owes before traffic comes back to it */
};

/* What is limited for each end that asks. */
enum {
	PV_ASKERS_REQUESTS,
	PV_ASKERS_ANSWERS,   /* and refusals */
	PV_ASKERS_SEALED,    /* requests in the probes of a session that it has already */
	PV_ASKERS_NEW_PATHS, /* that go into the book of audited paths */
	PV_ASKER_BUDGETS,
};

/* All that goes by the configuration. */
struct pv_plan {
	const struct pv_config *config;
	struct pv_path_state *ways; /* by remote, at a source */
	/* By remote: the way that its prefixes take, or at a destination the session. */
	uint32_t *chosen;
	struct pv_rate_limit (*askers)[PV_ASKER_BUDGETS]; /* by node, in the network's order */
	struct pv_rate_limit (
		*links)[2]; /* by interface, and by whether the message came in a probe */
};

/* The keys that are being fetched for an audit. */
struct pv_key_fetch {
	struct pv_digest digest;
	uint64_t epoch;
	uint64_t asked_ns;
	int result; /* as pv_agent_fetch_keys() returns it */
	struct pv_error error;
	size_t answer_len;
	uint8_t answer[PV_MESSAGE_MAX_LEN];
};

struct pv_agent {
	struct pv_plan plan;
	struct pv_node *node;
	struct pv_agent_io io;
	struct pv_agent_counters counters;
	uint64_t now_ns; /* of the present call */

	struct pv_transport *transport;
	struct pv_duplicate_filter *seen;
	struct pv_session_state *session_states;
	uint64_t swept_ns;
	uint64_t probe_ns; /* the time in the last probe that it sent */
	bool reconsider;   /* which session each route takes */
	size_t next_way;   /* to ask for */
	struct pv_rate_limit own_requests;
	struct pv_rate_limit log;
	struct pv_key_fetch fetch;

	/* Scratch space. */
	struct pv_duplex_grants grants;
	uint8_t out[PV_MESSAGE_MAX_LEN];
};

/* One asker gets a quarter of what a link does, and keeps to half of that itself. */
static inline struct pv_rate pv_agent_rate(const struct pv_agent *agent, unsigned int divisor)
{
	const uint64_t each_second = agent->node->state.settings.setup_rate / divisor;

	return pv_rate_of(each_second, each_second);
}

static inline struct pv_rate_limit *pv_agent_budgets_of(const struct pv_agent *agent,
							const struct pv_net_node *asker)
{
	return agent->plan.askers[asker - agent->plan.config->network.nodes];
}

static inline struct pv_writer pv_agent_writer(struct pv_agent *agent)
{
	return (struct pv_writer){ agent->out, sizeof(agent->out), 0, false };
}

/* The first epoch that a packet can still be from, and the last that a source asks for by now. */
static inline uint64_t pv_oldest_epoch(const struct pv_timing *timing, uint64_t now_ns)
{
	return pv_epoch_at(timing, pv_time_before(now_ns, timing->lifetime_ns + timing->skew_ns));
}

static inline uint64_t pv_last_due_epoch(const struct pv_timing *timing, uint64_t now_ns)
{
	return pv_epoch_at(timing, now_ns + timing->skew_ns +
					   PV_MAX(timing->epoch_ns / 8, 3 * PV_NS_PER_S));
}

/* agent.c. The second logs what others cause, and so only at a limited rate. */
void pv_agent_log(const struct pv_agent *agent, const char *format, ...) PV_PRINTF(2, 3);
#define pv_agent_warn(agent, ...)                         \
	do {                                              \
		if (pv_agent_may_warn(agent))             \
			pv_agent_log(agent, __VA_ARGS__); \
	} while (0)

static inline bool pv_agent_may_warn(struct pv_agent *agent)
{
	return pv_rate_limit_take(&agent->log,
				  (struct pv_rate){ 10 * PV_NS_PER_S, 100 * PV_NS_PER_S },
				  agent->now_ns);
}

/* agent_probes.c */
bool pv_agent_send_probe(struct pv_agent *agent, uint32_t index, uint16_t flow,
			 enum pv_probe_type type, uint64_t value);

/* door.c: the checks that a message passes, from the cheapest to the dearest. */
void pv_admission_check(struct pv_agent *agent, uint16_t interface, struct pv_span bytes);
void pv_admission_check_sealed(struct pv_agent *agent, const struct pv_session *session,
			       uint16_t interface, struct pv_span sealed);

/* exchange.c: this node's turn. A message has been verified, and its entries are in the grants. */
PV_MUST_CHECK int pv_exchange_ask(struct pv_agent *agent, struct pv_charter *charter,
				  const struct pv_digest *digest, struct pv_error *error);
void pv_exchange_take(struct pv_agent *agent, const struct pv_message *message, unsigned int hop);
void pv_exchange_take_refusal(struct pv_agent *agent, const struct pv_message *message,
			      unsigned int hop, const struct pv_refusal *refusal);
void pv_exchange_give_up(struct pv_agent *agent, struct pv_span bytes);
void pv_exchange_refuse(struct pv_agent *agent, const struct pv_charter *charter,
			uint16_t interface, enum pv_cause cause, const char *reason);

/* fallback.c: an earlier version of set-up, for paths with a node of an earlier release. */
void pv_fallback_ask(struct pv_agent *agent, const struct pv_charter *refused,
		     const struct pv_refusal *refusal);
/* Counts and logs a message that node @hop has agreed to, if it is of an earlier version. */
void pv_fallback_count(struct pv_agent *agent, const struct pv_message *message, unsigned int hop);
/* Records which node has made the session with @index fall back, or 0, and logs a change. */
void pv_fallback_note(struct pv_agent *agent, uint32_t index, uint32_t older_id);

/* leases.c. The first opens the legs whose bits are in @directions, and sets @index. */
#define PV_FORWARD_LEG 1U
#define PV_BOTH_LEGS 3U
PV_MUST_CHECK int pv_session_states_open(struct pv_agent *agent, const struct pv_charter *charter,
					 unsigned int hop, unsigned int directions,
					 uint64_t until_ns, uint32_t *index,
					 struct pv_error *error);
uint32_t pv_session_states_find(const struct pv_agent *agent, uint32_t source_id, uint32_t number);
void pv_session_states_drop(struct pv_agent *agent, uint32_t index);
void pv_session_states_sweep(struct pv_agent *agent);
PV_MUST_CHECK int pv_session_states_check_room(const struct pv_agent *agent,
					       const struct pv_config *config,
					       const struct pv_node *fresh, struct pv_error *error);
/* Judges the sessions by the present plan, and takes over those of @fresh unless that is NULL. */
void pv_session_states_review(struct pv_agent *agent, struct pv_node *fresh);

/* returns.c: a destination's way back to each peer. */
void pv_return_paths_hear(struct pv_agent *agent, uint32_t index, uint32_t carries, bool proven);
void pv_return_paths_sweep(struct pv_agent *agent, uint32_t index);
void pv_return_paths_choose(struct pv_agent *agent);

/* ways.c: a source sets up and renews its paths. */

/* The path's session, once all its nodes have agreed to it; or NULL. It may have run out. */
const struct pv_session *pv_path_states_session(const struct pv_agent *agent,
						const struct pv_path_state *way);
void pv_path_states_plan(struct pv_plan *plan, const struct pv_plan *former);
struct pv_path_state *pv_path_states_find(const struct pv_plan *plan,
					  const struct pv_digest *digest);
void pv_path_states_renew(struct pv_agent *agent, struct pv_path_state *way);
void pv_path_states_start_over(struct pv_path_state *way);
void pv_path_states_granted(struct pv_agent *agent, struct pv_path_state *way, uint64_t epoch,
			    uint64_t time_ns);
/* The path that a refusal of @charter concerns, or NULL if it no longer waits for that request. */
struct pv_path_state *pv_path_states_waiting_for(const struct pv_agent *agent,
						 const struct pv_charter *charter);
void pv_path_states_refused(struct pv_agent *agent, const struct pv_charter *charter,
			    enum pv_cause cause, const char *trouble);

/* failover.c: it probes them, and chooses among them. */
/* Its session, if that can carry packets now. */
const struct pv_session *pv_failover_session(const struct pv_agent *agent,
					     const struct pv_path_state *way);
void pv_failover_tick(struct pv_agent *agent);
void pv_failover_hear(struct pv_agent *agent, struct pv_path_state *way);

/* fetch.c: the outcome of an audit's request. */
void pv_key_fetch_answered(struct pv_agent *agent, const struct pv_message *message);
void pv_key_fetch_refused(struct pv_agent *agent, const struct pv_charter *charter,
			  enum pv_cause cause, const char *trouble);

static inline const struct pv_path *pv_path_state_path(const struct pv_agent *agent,
						       const struct pv_path_state *way)
{
	return &agent->plan.config->remotes[way - agent->plan.ways].path;
}

/* Until then a gateway's stamps would be refused. */
static inline bool pv_agent_is_starting(const struct pv_agent *agent)
{
	return pv_stamp_at(agent->now_ns) <= agent->node->state.first_stamp + PV_MAX_WORKERS;
}

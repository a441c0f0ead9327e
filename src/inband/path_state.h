/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a source knows of each of its paths: the session, the progress of its set-up, and its
 * health. renewal.c and failover.c act on this.
 */
#pragma once

#include "inband/context.h"
#include "inband/loss.h"
#include "inband/message.h"
#include "inband/path_mtu.h"

/* The wait before a request is first repeated. It doubles with each try. */
#define PV_FIRST_BACKOFF_NS (250 * PV_NS_PER_MS)

/* The room for a node's name and its reason for a refusal. */
#define PV_TROUBLE_SIZE (PV_NAME_SIZE + 16 + PV_REASON_SIZE)

/* The number of values of enum pv_health, which probes carry. */
#define PV_HEALTHS (PV_HEALTH_DEGRADED + 1)

static const char *const pv_health_names[PV_HEALTHS] = { "unknown", "up", "down", "degraded" };

struct pv_path_state {
	const struct pv_remote *remote; /* the path in the configuration */
	struct pv_digest digest;	/* of its parameters, by which messages name it */
	uint32_t number;
	uint32_t index; /* of its session, or PV_NO_SESSION */

	/* Set-up. */
	uint64_t wanted_epoch; /* the first for which the session has no keys */
	uint64_t asked_ns;
	uint64_t granted_ns; /* the time in the last charter that was granted */
	uint64_t backoff_ns;
	uint64_t wait_ns;  /* backoff_ns, with some jitter */
	uint32_t older_id; /* the node that has refused the latest version of set-up, or 0 */
	bool waiting;	   /* for the answer to a request */
	bool refused;
	bool revoked;		       /* one of its nodes is, so the source does not ask for it */
	char trouble[PV_TROUBLE_SIZE]; /* why set-up fails, or empty */

	/* Failover. */
	struct pv_path_state *carrier; /* the path that has this one's traffic: it, or a backup */
	enum pv_health health;
	uint64_t answers_owed;	  /* the answers that it owes before traffic comes back to it */
	unsigned int drained_hop; /* the first of its routers that is draining, or 0 */

	/* Probes. */
	uint64_t probed_ns;
	uint64_t silent_ns; /* for how long questions have gone without a sign of life */
	uint64_t rtt_ns;    /* smoothed; 0 before the first answer with a time */
	uint32_t questions;
	uint32_t answers;
	bool unanswered;	   /* the last question is */
	bool silent;		   /* no answer has come for probe_timeout */
	bool reported;		   /* the destination has sent a report since its last answer */
	uint32_t peer_delivered;   /* by the destination's last answer or report */
	struct pv_traffic traffic; /* at the last question */
	uint64_t receiving_ns;	   /* when data was last seen to arrive */

	/* Loss. */
	struct pv_loss_meter loss;
	enum pv_loss_verdict lossy; /* PV_LOSS_SOME or PV_LOSS_ALL, or else PV_LOSS_UNDECIDED */
	unsigned int relapses;	    /* how often it has lately turned lossy */
	uint64_t lossy_ns;	    /* when it last did */

	/* Across a service, whose appliance may drop any data, only lost trials count as loss. */
	struct pv_trials {
		uint32_t sent;
		uint32_t due; /* those that were sent before the last question */
		uint32_t answered;
		uint32_t lost;
		uint32_t missing; /* data packets in both directions, at the last answer */
		bool wanted;	  /* more data was missing than at the answer before */
	} trials;

	/* When the source last measured it by itself, or 0, and how long it then waits. */
	uint64_t located_ns;
	uint64_t locate_pause_ns;

	/* The path's MTU. */
	struct pv_mtu_search search;
	uint64_t searched_ns; /* when the last search began, or 0 */
	uint64_t round_ns;
	uint16_t hint; /* what the first link was last known to leave for a payload */
};

/* All paths of a source, in the order of its configuration. Other nodes have none. */
struct pv_path_states {
	struct pv_path_state *of;
	struct pv_path_state **by_digest; /* sorted */
	size_t count;
};

/*
 * Makes the states for the paths of @config, or returns -ENOMEM. A path that is also among the
 * @former ones keeps its state, but for its session. @provisioned says that the former
 * paths took their sessions from a file.
 */
PV_MUST_CHECK int pv_path_states_init(struct pv_path_states *paths, const struct pv_config *config,
				      const struct pv_path_states *former, bool provisioned);

/* Frees the states. */
void pv_path_states_clear(struct pv_path_states *paths);

/* Returns the path whose parameters have @digest, or NULL. */
struct pv_path_state *pv_path_states_find(const struct pv_path_states *paths,
					  const struct pv_digest *digest);

/* Returns the path that still waits for the answer to @charter, or NULL. */
struct pv_path_state *pv_path_states_waiting_for(const struct pv_path_states *paths,
						 const struct pv_charter *charter);

/* Returns the path's session once all its nodes have agreed to it, or NULL. It may have run out. */
const struct pv_session *pv_path_state_session(const struct pv_agent_context *ctx,
					       const struct pv_path_state *path);

/* Returns the path's session if that can carry packets now, or NULL. */
const struct pv_session *pv_path_state_usable(const struct pv_agent_context *ctx,
					      const struct pv_path_state *path);

/* Makes the source ask for the path's present epoch again, without delay. */
void pv_path_state_start_over(struct pv_path_state *path);

/* Keeps traffic from coming back to the path until it has answered for twice probe_timeout. */
static inline void pv_path_state_owe_answers(struct pv_path_state *path,
					     const struct pv_node_settings *settings)
{
	path->answers_owed = 2 * (settings->probe_timeout_ns / settings->probe_interval_ns);
}

/* Records that the nodes have granted @epoch, in answer to the charter from @time_ns. */
void pv_path_state_granted(struct pv_agent_context *ctx, struct pv_path_state *path, uint64_t epoch,
			   uint64_t time_ns);

/* Records why the path cannot be set up, and logs that if it is new. */
void pv_path_state_set_trouble(struct pv_agent_context *ctx, struct pv_path_state *path,
			       const char *trouble);

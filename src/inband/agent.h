/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A live node's part in set-up. It asks for the sessions of a source's paths and renews them,
 * grants or refuses what others ask for, probes the paths, and says which one traffic takes.
 *
 * It changes the node (revision.h), and so belongs to the node's thread. It does no I/O, but for a
 * gateway's book of audited paths, and reads no clock.
 */
#pragma once

#include "config/config.h"

#define PV_NO_SESSION UINT32_MAX

struct pv_agent;

/* What the agent sends must not leave before the workers have a revision with its changes. */
struct pv_agent_io {
	void (*send_control)(void *context, uint16_t interface, uint16_t flow,
			     struct pv_span packet);
	/* For the session with @index. Returns false if there is no room now. */
	bool (*send_probe)(void *context, uint32_t index, uint16_t flow, struct pv_span payload);
	void (*log)(void *context, const char *line);
	void *context;
};

/* Its name in the counters, and what it counts. */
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

enum pv_health {
	PV_HEALTH_UNKNOWN, /* no probe has told yet */
	PV_HEALTH_UP,
	PV_HEALTH_DOWN,
};

/* How one of a source's paths is doing. */
struct pv_path_report {
	const struct pv_session *session; /* NULL unless it can carry packets */
	enum pv_health health;
	bool in_use;
	const char *trouble; /* why set-up fails, or NULL */
};

/* How a session was set up. */
struct pv_setup_report {
	unsigned int version; /* 0 if no grants were exchanged in band */
	/* The node that keeps it from the latest version, or NULL. Routers know only the source. */
	const char *fallback;
};

/* @node is from pv_config_open_live(). Both must last until they are replaced. */
struct pv_agent *pv_agent_new(const struct pv_config *config, struct pv_node *node,
			      const struct pv_agent_io *io, struct pv_error *error);
void pv_agent_free(struct pv_agent *agent);

/*
 * Reconfigures the node as @fresh, takes the sessions of that, and keeps those from set-up that the
 * new policy and network allow. If it fails, nothing has changed.
 */
PV_MUST_CHECK int pv_agent_reconfigure(struct pv_agent *agent, const struct pv_config *config,
				       struct pv_node *fresh, uint64_t now_ns,
				       struct pv_error *error);

/* For a control packet that pv_piece_screen() has passed. */
void pv_agent_take_control(struct pv_agent *agent, const struct pv_packet *packet, uint64_t now_ns);

/* For the payload of a probe on the session with @index. A request may have PV_NO_SESSION. */
void pv_agent_take_probe(struct pv_agent *agent, uint32_t index, uint16_t interface,
			 struct pv_span payload, uint64_t now_ns);

/* Call it after those, and every few milliseconds. Then see whether the node has changed. */
void pv_agent_tick(struct pv_agent *agent, uint64_t now_ns);

/* Sets the sessions in a copy of the configuration's routes. */
void pv_agent_bind_routes(const struct pv_agent *agent, struct pv_route *routes);

/*
 * Asks the routers of @path for their keys of @epoch, for an audit. Call it again and again until
 * it no longer returns -EAGAIN. It then sets @answer to their message, which holds nothing in the
 * clear, or returns -ERANGE if the epoch is too old for one of them.
 */
PV_MUST_CHECK int pv_agent_fetch_keys(struct pv_agent *agent, const struct pv_path *path,
				      uint64_t epoch, struct pv_span *answer, uint64_t now_ns,
				      struct pv_error *error);

const struct pv_agent_counters *pv_agent_counters(const struct pv_agent *agent);
bool pv_agent_set_up_in_band(const struct pv_agent *agent, const struct pv_session *session);
struct pv_setup_report pv_agent_setup_report(const struct pv_agent *agent,
					     const struct pv_session *session);
struct pv_path_report pv_agent_report(const struct pv_agent *agent, size_t remote);

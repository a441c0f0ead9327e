/* SPDX-License-Identifier: BSD-3-Clause */
/* What the workers of one node share. Once it has a worker, only the replay filter changes. */
#pragma once

#include "session_table.h"

#define PV_PROTOCOL_IDS 256

/* The settings of a node that do not concern its links. */
struct pv_node_settings {
	struct pv_timing timing;
	bool gateway;		     /* it ends paths; otherwise it is a router */
	uint64_t start_ns;	     /* see pv_node_open() */
	bool replay;		     /* whether to suppress replays */
	uint64_t replay_rate;	     /* packets a second */
	uint64_t store_packets;	     /* for each worker: sent packets that can await confirmation */
	uint64_t confirm_delay_ns;   /* how long a receipt waits for company */
	uint64_t confirm_timeout_ns; /* how long a sent packet waits for its receipt */
};

#define PV_NODE_SETTINGS_DEFAULT                                          \
	((struct pv_node_settings){ .timing = PV_TIMING_DEFAULT,          \
				    .replay = true,                       \
				    .replay_rate = 10000000,              \
				    .store_packets = 1U << 19,            \
				    .confirm_delay_ns = 5 * PV_NS_PER_MS, \
				    .confirm_timeout_ns = 4 * PV_NS_PER_S })

struct pv_node {
	struct pv_identity identity;
	struct pv_node_settings settings;
	uint64_t first_stamp; /* a gateway neither issues nor accepts earlier ones */

	const struct pv_protocol *protocols[PV_PROTOCOL_IDS]; /* those that it serves, by id */
	struct pv_session **sessions;
	uint32_t n_sessions;
	struct pv_session_table inbound;

	struct pv_replay *replay; /* made with the first worker */
	unsigned int n_workers;
	struct pv_aes *aes; /* for set-up */
};

struct pv_node *pv_node_new(const struct pv_identity *identity,
			    const struct pv_node_settings *settings, struct pv_error *error);

static inline void pv_node_serve(struct pv_node *node, const struct pv_protocol *protocol)
{
	node->protocols[protocol->id] = protocol;
}

/* Takes over @session and numbers it. Returns -ENOMEM on failure. */
PV_MUST_CHECK int pv_node_add_session(struct pv_node *node, struct pv_session *session);

/* Opens the fastest AES back end, or the one that the environment variable PATHVAL_AES names. */
struct pv_aes *pv_aes_choose(struct pv_error *error);

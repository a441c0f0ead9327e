/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A lab of live nodes in memory: each has its own files, an agent and a worker, and knows the
 * others only by their packets. A test controls the clock and the wires.
 */
#pragma once

#include <limits.h>

#include "inband/message.h"
#include "inband/piece.h"
#include "live/embedded.h"
#include "tests/unit/support/rig.h"

#define SIM_TICK_NS (10 * PV_NS_PER_MS)

#define SECONDS(n) (PV_NS_PER_S * (n))

#define FOR_EACH_PROTOCOL(protocol) \
	for (unsigned int at_ = 0; ((protocol) = pv_protocol_at(at_)) != NULL; at_++)

struct sim;

struct sim_node {
	struct sim *sim;
	unsigned int hop;
	union {
		struct pv_live embedded;
		struct pv_live_node live; /* which that begins with */
	};
	unsigned int unwrapped;
	unsigned int delivered;	   /* those of them that sim_send() has sent */
	enum pv_verdict data_drop; /* why it has last dropped a data packet from a link */
	char log[4096];
};

/* A packet on its way to node @to. */
struct sim_frame {
	struct sim_frame *next;
	unsigned int to;
	uint16_t interface;
	uint16_t flow;
	bool posted; /* by the test, and not by a node */
	size_t len;
	uint8_t bytes[];
};

struct sim {
	char folder[32];
	struct pv_lab lab;
	struct sim_node at[PV_MAX_HOPS + 1];
	uint64_t now_ns;
	int64_t clock_error_ns[PV_MAX_HOPS + 1]; /* by how much each node's clock is ahead */
	struct sim_frame *first, **last;

	/* Sees each packet on a wire, and returns whether it arrives. May be NULL. */
	bool (*tap)(struct sim *sim, const struct sim_frame *frame);
	void *context;
};

/*
 * Writes the files. The further arguments are as for --set. Returns false if the header is too
 * long.
 */
#define sim_plan(sim, ...) sim_plan_with(sim, __VA_ARGS__, NULL)
bool sim_plan_with(struct sim *sim, const char *protocol, unsigned int hops, unsigned int mtu, ...);

/* Replaces the first @old in the file of node @hop, or with SIM_NETWORK in the network's. */
#define SIM_NETWORK UINT_MAX
void sim_edit(const struct sim *sim, unsigned int hop, const char *old, const char *new);

/* Lets paths fall back to version 1 of set-up, as the network files of release 0.1 do. */
#define sim_allow_fallback(sim) sim_edit(sim, SIM_NETWORK, "min_setup_version: 2\n", "")

/* Gives every node a session file with the source's paths. */
void sim_provision(const struct sim *sim);

void sim_start(struct sim *sim);
void sim_restart(struct sim *sim, unsigned int hop);
void sim_reload(struct sim *sim, unsigned int hop);
/* The first leaves the files, so that it can start again. */
void sim_stop(struct sim *sim);
void sim_down(struct sim *sim);

/* The usual beginning: links of 1500 bytes, and the path is up. */
#define sim_up(sim, protocol, hops, ...)                                                  \
	(assert_true(sim_plan(sim, protocol, hops, 1500, ##__VA_ARGS__)), sim_start(sim), \
	 sim_await(sim, 2 * PV_NS_PER_S))

void sim_run(struct sim *sim, uint64_t duration_ns);

/* Runs until probes have found the source's first path up, which must be within @limit_ns. */
void sim_await(struct sim *sim, uint64_t limit_ns);

/* Has a gateway send @count packets on the session of its routes. They travel in sim_run(). */
void sim_send_sized(struct sim *sim, unsigned int hop, unsigned int count, uint32_t len);
#define sim_send(sim, hop, count) sim_send_sized(sim, hop, count, RIG_PAYLOAD_LEN)

/* The same for one packet on @session. */
void sim_send_on(struct sim *sim, unsigned int hop, const struct pv_session *session, uint32_t len);

/* Hands node @hop one burst of packets from rig_exact_copy(), and carries out its verdicts. */
void sim_receive(struct sim *sim, unsigned int hop, struct pv_packet *packets, unsigned int n);

/* Whether a packet gets through each way. */
bool sim_carries(struct sim *sim);

/* Puts a packet on the wire to node @to, which gets it by @interface. */
void sim_post(struct sim *sim, unsigned int to, uint16_t interface, const void *bytes, size_t len);

/* The same for a message of one piece, as the neighbor on that link would send it. */
void sim_post_message(struct sim *sim, unsigned int to, uint16_t interface, struct pv_span message);

/* Hands the agent of node @hop the payload of a probe, as if its worker had punted that. */
void sim_punt_probe(struct sim *sim, unsigned int hop, uint32_t session, struct pv_span payload);

/* The message in a control packet that has all of one, or else an empty span. */
struct pv_span sim_frame_message(const struct sim_frame *frame);

/*
 * For a tap: refuses a request of version 2 in the name of the node that it goes to, as release 0.1
 * does. Returns whether @frame was such a request.
 */
bool sim_refuse_as_old(struct sim *sim, const struct sim_frame *frame);

static inline struct pv_path_report sim_report(const struct sim *sim, size_t path)
{
	return pv_agent_report(sim->at[0].live.agent, path);
}

static inline const struct pv_agent_counters *sim_counters(const struct sim *sim, unsigned int hop)
{
	return &sim->at[hop].live.agent->ctx.counters;
}

unsigned int sim_sessions(const struct sim *sim, unsigned int hop);

#define assert_contains(text, part)                                                            \
	do {                                                                                   \
		if ((text) == NULL || strstr(text, part) == NULL)                              \
			fail_msg("no '%s' in: %s", part, (text) != NULL ? (text) : "nothing"); \
	} while (0)

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A lab of live nodes in memory: each has its own files, an agent and a worker, and knows the
 * others only by their packets. A test controls the clock and the wires.
 */
#pragma once

#include <limits.h>

#include "agent.h"
#include "message.h"
#include "piece.h"
#include "rig.h"

#define TOWN_TICK_NS (10 * PV_NS_PER_MS)

#define SECONDS(n) (PV_NS_PER_S * (n))

#define FOR_EACH_PROTOCOL(protocol) \
	for (unsigned int at_ = 0; ((protocol) = pv_protocol_at(at_)) != NULL; at_++)

struct town;

struct house {
	struct town *town;
	unsigned int hop;
	struct pv_config *config;
	struct pv_node *node;
	struct pv_node *revision;
	struct pv_worker *worker;
	struct pv_agent *agent;
	struct pv_route routes[8];
	unsigned int unwrapped;
	unsigned int delivered; /* those of them that town_send() has sent */
	char log[4096];
};

/* On its way to node @to, or with a @session, from that node's agent to its worker. */
struct parcel {
	struct parcel *next;
	unsigned int to;
	uint16_t interface;
	uint16_t flow;
	uint32_t session;
	bool posted; /* by the test, and not by a node */
	size_t len;
	uint8_t bytes[];
};

struct town {
	char folder[32];
	struct pv_lab lab;
	struct house at[PV_MAX_HOPS + 1];
	uint64_t now_ns;
	struct parcel *first, **last;

	/* Sees each packet on a wire, and returns whether it arrives. May be NULL. */
	bool (*tap)(struct town *town, const struct parcel *parcel);
	void *context;
};

/* Writes the files. The further arguments are as for --set. Returns false if the header is too
 * long. */
#define town_plan(town, ...) town_plan_with(town, __VA_ARGS__, NULL)
bool town_plan_with(struct town *town, const char *protocol, unsigned int hops, unsigned int mtu,
		    ...);

/* Replaces the first @old in the file of node @hop, or with TOWN_NETWORK in the network's. */
#define TOWN_NETWORK UINT_MAX
void town_edit(const struct town *town, unsigned int hop, const char *old, const char *new);

/* Lets paths fall back to version 1 of set-up, as the network files of release 0.1 do. */
#define town_allow_fallback(town) town_edit(town, TOWN_NETWORK, "min_setup_version: 2\n", "")

/* Gives every node a session file with the source's paths. */
void town_provision(const struct town *town);

void town_start(struct town *town);
void town_restart(struct town *town, unsigned int hop);
void town_reload(struct town *town, unsigned int hop);
/* The first leaves the files, so that it can start again. */
void town_stop(struct town *town);
void town_down(struct town *town);

/* The usual beginning: links of 1500 bytes, and the path is up. */
#define town_up(town, protocol, hops, ...)                                                    \
	(assert_true(town_plan(town, protocol, hops, 1500, ##__VA_ARGS__)), town_start(town), \
	 town_await(town, 2 * PV_NS_PER_S))

void town_run(struct town *town, uint64_t duration_ns);

/* Runs until probes have found the source's first path up, which must be within @limit_ns. */
void town_await(struct town *town, uint64_t limit_ns);

/* Has a gateway send @count packets on the session of its routes. They travel when the town runs.
 */
void town_send(struct town *town, unsigned int hop, unsigned int count);

/* Whether a packet gets through each way. */
bool town_carries(struct town *town);

/* Puts a packet on the wire to node @to, which gets it by @interface. */
void town_post(struct town *town, unsigned int to, uint16_t interface, const void *bytes,
	       size_t len);

/* The same for a message of one piece, as the neighbor on that link would send it. */
void town_post_message(struct town *town, unsigned int to, uint16_t interface,
		       struct pv_span message);

/* The message in a control packet that has all of one, or else an empty span. */
struct pv_span parcel_message(const struct parcel *parcel);

/*
 * For a tap: refuses a request of version 2 in the name of the node that it goes to, as release 0.1
 * does. Returns whether @parcel was such a request.
 */
bool town_refuse_as_old(struct town *town, const struct parcel *parcel);

static inline struct pv_path_report town_report(const struct town *town, size_t path)
{
	return pv_agent_report(town->at[0].agent, path);
}

static inline const struct pv_agent_counters *town_counters(const struct town *town,
							    unsigned int hop)
{
	return pv_agent_counters(town->at[hop].agent);
}

unsigned int town_sessions(const struct town *town, unsigned int hop);

#define assert_contains(text, part)                                                            \
	do {                                                                                   \
		if ((text) == NULL || strstr(text, part) == NULL)                              \
			fail_msg("no '%s' in: %s", part, (text) != NULL ? (text) : "nothing"); \
	} while (0)

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Watches a live node's links. It exchanges hellos with each neighbor, and so learns the neighbor's
 * clock, its release, and its address if that is not fixed. It also tests what ICMP claims about a
 * link's MTU. docs/reference/links.md describes the behavior.
 *
 * No decision rests on the time of day, so the watch works while clocks are wrong. An answer is
 * fresh if it repeats the random number of a recent question. A question from a new address is
 * fresh if it repeats the cookie that an answer has lately taken to that address.
 *
 * The watch belongs to the node's thread, and runs only while no update is under way. It reads no
 * clock and does no I/O.
 */
#pragma once

#include "inband/context.h"
#include "inband/hello.h"

struct pv_link_watch;

/* What a worker tells the watch beside a packet's bytes, or the watch tells a worker. */
struct pv_link_note {
	uint64_t received_ns; /* the time of day at which a hello came */
	/* Where a hello of a roaming neighbor came from, or where its answer is to go. */
	struct pv_endpoint endpoint;
	uint16_t mtu; /* if not 0, there are no bytes: ICMP claims that the link has this MTU */
};

/* What the workers need to know of a link. They may read it only while they adopt an update. */
struct pv_link_facts {
	uint32_t peer_id;	     /* the neighbor that the rest is about */
	struct pv_endpoint endpoint; /* of a roaming neighbor; without an address if unknown */
	bool ignores_ecn;	     /* the neighbor runs release 0.1 */
};

struct pv_link_report {
	struct pv_link_facts facts;
	unsigned int mtu;
	uint64_t moves;
	bool answers;		 /* an answer has come lately, and the next two are from that */
	int64_t clock_offset_ns; /* how far the neighbor's clock is ahead */
	uint64_t rtt_ns;
};

struct pv_link_watch_io {
	/* Queues a copy of a control packet. @to is NULL unless it goes to a new address. */
	bool (*send)(void *context, const struct pv_agent_packet *packet,
		     const struct pv_endpoint *to);
	void (*log)(void *context, const char *line);
	void *context;
};

/* A moment, on the clock that never steps and as the time of day. */
struct pv_moment {
	uint64_t steady_ns;
	uint64_t real_ns;
};

/* Makes a watch for the links of @node, which must outlive it, or returns NULL. */
struct pv_link_watch *pv_link_watch_new(struct pv_node *node, const struct pv_link_watch_io *io);
void pv_link_watch_free(struct pv_link_watch *watch);

/* Follows the links of @config, and sends what is due. Call it every few milliseconds. */
void pv_link_watch_tick(struct pv_link_watch *watch, const struct pv_config *config,
			struct pv_moment now);

/*
 * Looks at a punted packet, whose tag a worker has checked. Returns true if it was for the watch,
 * and false if it is the agent's.
 */
PV_MUST_CHECK bool pv_link_watch_take(struct pv_link_watch *watch,
				      const struct pv_agent_packet *packet,
				      const struct pv_link_note *note, struct pv_moment now);

/* Returns the facts by interface. The watch marks the node as changed whenever they change. */
const struct pv_link_facts *pv_link_watch_facts(const struct pv_link_watch *watch);

/* Tells what is known of the link with @config. */
struct pv_link_report pv_link_watch_report(const struct pv_link_watch *watch,
					   const struct pv_link_config *config);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Every node's part in a measurement: it checks the source's questions, has its workers count,
 * answers, and passes on the questions and the other nodes' answers. The source answers its own
 * questions in the same way.
 *
 * Messages go from neighbor to neighbor. To reach the nodes behind one that passes nothing on, a
 * question may also cross the path in a probe, and then go backward from the destination.
 */
#pragma once

#include "inband/agent.h"
#include "locate/messages.h"

#define PV_RESPONDER_SLOTS 64
#define PV_RESPONDER_SLOTS_EACH_SOURCE 4
#define PV_CENSUSES_EACH_SOURCE 2

/* What a node remembers of one measurement. */
struct pv_responder_slot {
	struct pv_block id;
	struct pv_digest digest; /* of the path's parameters */
	uint32_t nodes[PV_MAX_HOPS + 1];
	unsigned int hops; /* 0 if the slot is free */
	unsigned int hop;
	uint16_t ingress, egress; /* on the forward leg */
	uint32_t session;	  /* at the destination: whose probes bring questions */
	uint64_t asked_ns;
	uint64_t owed; /* a bit for each hop whose answer may still pass */
	bool next_is_silent;

	enum pv_counting {
		PV_COUNTING_NOT,
		PV_COUNTING_NOW,
		PV_COUNTING_ENDS,  /* the next publication lacks the census */
		PV_COUNTING_ENDED, /* the last one did */
		PV_COUNTING_DONE,
	} counting;
	struct pv_census *census; /* in the three states between the first and the last */
	uint64_t started_ns, end_ns;
	struct pv_census_counts counts[2];
};

struct pv_responder {
	struct pv_agent *agent;
	unsigned int n_workers;
	/* Gets the verified answers to this node's own questions. */
	void (*deliver)(void *context, const struct pv_locate_answer *answer);
	void *context;

	struct pv_set_cache recent;  /* the hashes of questions, against copies */
	struct pv_rate_limit *links; /* by interface */
	unsigned int n_censuses;
	struct pv_responder_slot slots[PV_RESPONDER_SLOTS];
};

/* Allocates the tables of a zeroed @responder. Returns 0 or -ENOMEM. Clear it in either case. */
PV_MUST_CHECK int pv_responder_init(struct pv_responder *responder);
void pv_responder_clear(struct pv_responder *responder);

/*
 * Takes a question or an answer that has come by @interface, or else in a probe of the session with
 * index @session. The node's own questions have the interface 0 and PV_NO_SESSION.
 */
void pv_responder_take(struct pv_responder *responder, struct pv_span message, uint16_t interface,
		       uint32_t session);

/* Notes that a neighbor has not acknowledged @message. */
void pv_responder_note_silence(struct pv_responder *responder, struct pv_span message);

/* Sends @message in a probe of the session with @index. */
void pv_responder_send_in_probe(const struct pv_responder *responder, struct pv_span message,
				uint32_t index);

/* Ends the counts that are due. All workers must have the latest publication. */
void pv_responder_tick(struct pv_responder *responder);

/* Lists the censuses for a new publication, and returns their number. */
unsigned int pv_responder_publish(struct pv_responder *responder,
				  struct pv_census *censuses[PV_MAX_CENSUSES]);

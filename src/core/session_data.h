/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a protocol keeps for each session on each worker, as protocol->session declares it: data of
 * its own, counters, and a finding about the path. Only that worker writes them, and no other
 * thread reads the data.
 *
 * All three start as zeros. They last through renewals and reloads, for as long as the session
 * keeps its parameters, which are its path, its protocol and the path's options.
 */
#pragma once

#include <jansson.h>

#include "core/worker.h"

/* The order is that in which the conclusions of a node's workers overrule each other. */
enum pv_conclusion {
	PV_UNDECIDED,
	PV_ON_PATH,
	PV_OFF_PATH,
	PV_CONCLUSIONS,
};

extern const char *const pv_conclusion_names[PV_CONCLUSIONS];

/* What a node has concluded about a path from many packets. */
struct pv_path_finding {
	enum pv_conclusion conclusion;
	unsigned int suspect; /* an index into session->nodes; 0, the source, stands for nobody */
	uint64_t since_ns;    /* in whole microseconds; 0 if no worker has concluded anything yet */
};

/* One session's part of instance->slots. */
struct pv_session_slot {
	uint64_t finding;    /* packed into one word, so that other threads read it whole */
	uint64_t counters[]; /* and after them the protocol's data */
};

PV_INLINE size_t pv_session_slot_len(const struct pv_protocol *protocol)
{
	const size_t data_words = (protocol->session.data_len + 7) / sizeof(uint64_t);

	return sizeof(struct pv_session_slot) +
	       (protocol->session.n_counters + data_words) * sizeof(uint64_t);
}

PV_INLINE struct pv_session_slot *pv_instance_slot(const struct pv_instance *instance,
						   uint32_t index)
{
	return (void *)(instance->slots + index * pv_session_slot_len(instance->protocol));
}

/* For packet code: returns the counters that @worker has for @session. */
PV_INLINE uint64_t *pv_worker_session_counters(struct pv_worker *worker,
					       const struct pv_session *session)
{
	return pv_instance_slot(worker->instances[session->protocol->id], session->index)->counters;
}

/*
 * For packet code: returns the data that @worker has for @session. It is aligned for 64-bit words.
 * It is not wiped, so keys belong in the session's legs.
 */
PV_INLINE void *pv_worker_session_data(struct pv_worker *worker, const struct pv_session *session)
{
	return pv_worker_session_counters(worker, session) + session->protocol->session.n_counters;
}

/*
 * For packet code: sets the finding that @worker has about the path of @session. It stands until
 * the worker sets another. Setting the same one again keeps the earlier time.
 */
void pv_worker_conclude(struct pv_worker *worker, const struct pv_session *session,
			struct pv_path_finding finding);

/* The workers of one node. Whoever holds the node may read their slots while they run. */
struct pv_workers {
	const struct pv_worker *of[PV_MAX_WORKERS];
	unsigned int n;
};

/* Adds up the protocol's counters for @session. They are named by protocol->session.counters. */
void pv_session_sum_counters(const struct pv_session *session, const struct pv_workers *workers,
			     uint64_t sums[PV_MAX_COUNTERS]);

/* Returns the worst of the workers' findings about @session, and of those the earliest. */
struct pv_path_finding pv_session_finding(const struct pv_session *session,
					  const struct pv_workers *workers);

/*
 * Gives @object the fields "counters" and "finding" of docs/reference/counters.md, where the
 * protocol of @session has them; at a router, only once they say something. @name_of returns the
 * name of the node with an id, or NULL. Returns non-zero if memory runs out.
 */
int pv_session_data_json(json_t *object, const struct pv_session *session,
			 const struct pv_workers *workers,
			 const char *(*name_of)(const void *context, uint32_t id),
			 const void *context);

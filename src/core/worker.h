/* SPDX-License-Identifier: BSD-3-Clause */
/* What one thread needs to handle a node's packets. Protocols use it; only its thread writes it. */
#pragma once

#include "core/audit_log.h"
#include "core/confirm_sender.h"
#include "core/confirm_store.h"
#include "core/epoch.h"
#include "core/node.h"

/* One protocol on one worker. */
struct pv_instance {
	struct pv_keyring keyring;
	const struct pv_protocol *protocol;
	void *state;
	uint64_t counters[PV_MAX_COUNTERS];
	struct pv_instance *next; /* in the worker's list of those with a poll */
	/* What the state was made for. */
	struct pv_options options;
	uint64_t generation;
};

struct pv_worker {
	const struct pv_snapshot *snapshot;
	unsigned int index;
	struct pv_aes *aes;
	struct pv_stamper stamper;
	struct pv_session_counters *counters;	/* by session */
	struct pv_confirm_store *confirm_store; /* these two are NULL if no session confirms */
	struct pv_confirm_sender *confirm_sender;
	struct pv_instance *polled; /* the engines whose protocols have a poll */
	/* A turn is any bursts, and then the polls up to the one that finds nothing. */
	uint64_t turn;
	bool busy;	    /* this turn has had a burst */
	bool takes_control; /* its caller knows PV_CONTROL, which otherwise is PV_DROP_BAD_PROTOCOL
			     */
	uint64_t due_ns;
	struct pv_instance *instances[PV_PROTOCOL_IDS];
};

/* In a poll: asks for the next one by @time_ns. */
PV_INLINE void pv_worker_wake_by(struct pv_worker *worker, uint64_t time_ns)
{
	worker->due_ns = PV_MIN(worker->due_ns, time_ns);
}

/* Readies a batch of received packets, whose headers all begin like @header, for validate. */
void pv_worker_ready_batch(struct pv_worker *worker, struct pv_batch *batch,
			   const struct pv_header *header);

/* Like pv_worker_send(), for the payloads of probes. A probe that arrives is PV_CONSUMED whole. */
void pv_worker_probe(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		     uint64_t now_ns);

/* Like pv_worker_flush(), for confirmations and for the protocols whose ids are set in @which. */
unsigned int pv_worker_flush_some(struct pv_worker *worker, const bool which[PV_PROTOCOL_IDS],
				  struct pv_packet packets[PV_BURST], uint64_t now_ns);

/* For another thread. It may be NULL. */
static inline const struct pv_instance *pv_worker_instance(const struct pv_worker *worker,
							   size_t id)
{
	return __atomic_load_n(&worker->instances[id], __ATOMIC_ACQUIRE);
}

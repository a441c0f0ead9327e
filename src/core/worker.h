/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A worker is the state that one thread needs to handle a node's packets. Protocols may use it, and
 * only its own thread writes it.
 */
#pragma once

#include "core/audit_log.h"
#include "core/confirm_sender.h"
#include "core/confirm_store.h"
#include "core/epoch.h"
#include "core/node.h"
#include "core/remaining.h"
#include "crypto/rng.h"

/* A protocol instance: the state of one protocol on one worker. */
struct pv_instance {
	struct pv_keyring keyring;
	const struct pv_protocol *protocol;
	void *state;
	uint64_t counters[PV_MAX_COUNTERS];
	struct pv_instance *next; /* in the worker's list of those with a poll */
	/* The node's options and generation at the time when the state was attached. */
	struct pv_options options;
	uint64_t generation;
	/* By session (session_data.h), or NULL. An instance shares them with its replacement. */
	uint8_t *slots;
	bool owns_slots;
};

struct pv_worker {
	const struct pv_snapshot *snapshot;
	unsigned int index;
	struct pv_aes *aes;
	struct pv_stamper stamper;
	struct pv_session_counters *counters;	/* by session */
	struct pv_confirm_store *confirm_store; /* NULL, like the sender, if nothing confirms */
	struct pv_confirm_sender *confirm_sender;
	struct pv_instance *polled; /* the instances whose protocols have a poll */
	/* A turn is any bursts, and then the polls up to the one that finds nothing. */
	uint64_t turn;
	bool busy;	    /* this turn has had a burst */
	bool takes_control; /* if false, PV_CONTROL becomes PV_DROP_BAD_PROTOCOL */
	uint32_t updates;   /* counts the snapshots adopted, with which sessions may have gone */
	uint64_t due_ns;
	struct pv_censuses *censuses; /* NULL unless a source is measuring a path */
	struct pv_instance *instances[PV_PROTOCOL_IDS];
	struct pv_remaining remaining;
	struct pv_rng rng; /* for the protocols' packet operations */
};

/* Asks for the next poll no later than @time_ns. Only a protocol's poll() may call it. */
PV_INLINE void pv_worker_wake_by(struct pv_worker *worker, uint64_t time_ns)
{
	worker->due_ns = PV_MIN(worker->due_ns, time_ns);
}

/*
 * Sets up a batch of received packets for validate(). Their headers all begin like @header, and the
 * caller has set batch->packet, batch->n and batch->now_ns.
 */
void pv_worker_begin_batch(struct pv_worker *worker, struct pv_batch *batch,
			   const struct pv_header *header);

/*
 * Wraps probes as pv_worker_send() wraps data. The receiver's verdict on a valid probe is
 * PV_CONSUMED, and the probe keeps its header.
 */
void pv_worker_probe(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		     uint64_t now_ns);

/*
 * Works like pv_worker_poll(), or with @flush like pv_worker_flush(), but only for confirmations
 * and for the protocols whose ids are set in @which. NULL stands for all protocols.
 */
unsigned int pv_worker_poll_some(struct pv_worker *worker, const bool *which,
				 struct pv_packet packets[PV_BURST], uint64_t now_ns, bool flush);

/* Returns the worker's instance of the protocol with @id, or NULL. Any thread may call it. */
static inline const struct pv_instance *pv_worker_instance(const struct pv_worker *worker,
							   size_t id)
{
	return __atomic_load_n(&worker->instances[id], __ATOMIC_ACQUIRE);
}

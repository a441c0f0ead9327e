/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The one interface that every protocol implements. Nothing outside a protocol's folder asks
 * which protocol it is. docs/adding-a-protocol.md goes through an example.
 *
 *   sender       originate
 *   router       validate -> replay filter -> update
 *   receiver     validate -> replay filter -> accept (data) or feedback (confirmations, errors)
 *
 * Every protocol also carries probes. They are made and validated like data, but never confirmed,
 * and the receiver's pipeline ends them itself.
 *
 * The operations on batches never allocate, log, block or lock, and read neither a clock nor a
 * random generator; only what OpenSSL does inside a slow protocol's arithmetic is exempt. Each
 * gives verdicts only to the packets in batch->live. Any of them may keep a packet: it copies the
 * descriptor, answers PV_HELD, and hands it back from poll.
 */
#pragma once

#include "batch.h"
#include "fields.h"
#include "terms.h"

#define PV_KIND_BIT(kind) (1U << (kind))

#define PV_MAX_COUNTERS 16

/* For a protocol that confirms: the most that it confirms of a packet, and its longest header. */
#define PV_MAX_RECEIPT_LEN 96U
#define PV_MAX_CONFIRMED_HEADER_LEN 768U

/* What an audit makes of a packet. */
enum pv_finding {
	PV_FINDING_ON_PATH,
	PV_FINDING_OFF_PATH,
	PV_FINDING_OTHER_SESSION,
	PV_FINDING_UNANSWERED, /* a router does not give out the keys of its epoch */
	PV_FINDINGS,
};

/* What an end finds a leg by. The protocol builds it from fields of the header. */
struct pv_leg_key {
	uint8_t bytes[16];
};

struct pv_protocol {
	const char *name;
	const char *summary;
	uint8_t id;		  /* on the wire */
	unsigned int variant;	  /* which member of its family this is */
	unsigned int kinds;	  /* a PV_KIND_BIT() for each kind that it has beside probes */
	uint8_t flags;		  /* the header flags that its options can set */
	bool stamped;		  /* validate leaves stamps and identities for the replay filter */
	bool payload_unprotected; /* anyone on a link can change a payload unnoticed */
	bool routers_verify_nothing; /* and so run no replay filter */
	bool routers_hold_sessions;  /* they open legs too, from the grants' PV_FOR_ALL parts */
	bool slow;	  /* a packet takes public-key work, so demos and benchmarks send few */
	bool precomputes; /* an idle worker does some of that work in advance */
	const char *forgeable; /* why a node needs allow_forgeable to run it, or NULL */

	const struct pv_option *options;
	unsigned int n_options;
	const char *const *counters; /* the names of batch->counters */
	unsigned int n_counters;

	/* The most that originate puts in front of a payload. */
	size_t (*header_len)(const struct pv_terms *terms);
	/* The proof that a receiver confirms. NULL if it confirms none. */
	size_t (*receipt_len)(const struct pv_terms *terms);

	/* Takes all fields that follow the common header, up to the payload. */
	void (*dissect)(const struct pv_protocol *protocol, struct pv_fields *fields);

	/* How many packets of a session it would validate as one. NULL if each stands alone. */
	unsigned int (*group_size)(const struct pv_terms *terms);
	/* The most packets that one worker of @node holds. NULL if it holds none. */
	unsigned int (*max_held)(const struct pv_node *node, const struct pv_protocol *protocol);

	/*
	 * Makes the part of node @hop in a leg, into a zeroed @grant. Nodes grant from the receiver
	 * back to the sender, and each sees the PV_FOR_ALL part of the one before it in
	 * @downstream. The same inputs give the same grant. It may refuse terms that the node's
	 * options rule out.
	 *
	 * In band, the receiver has its grants before the sender does, from nodes that were given
	 * an empty @downstream. So nothing that a receiver or a router opens may depend on that.
	 */
	int (*grant)(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		     const struct pv_grant_part *downstream, struct pv_grant *grant,
		     struct pv_error *error);

	/*
	 * Turns the parts of all grants that @node, as node @hop, may read into its @state for the
	 * leg, from pv_secret_new(). The caller frees that even after a failure, which is -EINVAL
	 * for malformed grants, or -ENOMEM. If packets are to find the leg, it sets the zeroed
	 * @key. A router has only the grants of the nodes before it.
	 */
	int (*open)(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant *grants, void **state, struct pv_leg_key *key);
	/* Frees what a leg's state points to. NULL if it is all in one piece. */
	void (*close)(void *state);

	/* The key of a prefix of tags, which the grantor holds. NULL if it has no tags. */
	void (*delegate)(const struct pv_grantor *grantor, uint64_t epoch,
			 struct pv_tag_prefix prefix, struct pv_block *key);

	/*
	 * Judges a logged packet, with a leg that was opened on the routers' grants. If a protocol
	 * has this, its routers grant only at an audit, and its receivers keep an audit log.
	 */
	enum pv_finding (*audit)(const struct pv_node *node, const void *leg, size_t hops,
				 const uint8_t *evidence);

	/*
	 * Makes and frees the batch->state of worker number @worker: scratch space, bounded tables
	 * and queues. It keeps no pointer to @node.
	 */
	void *(*attach)(const struct pv_node *node, const struct pv_protocol *protocol,
			unsigned int worker);
	void (*detach)(void *state);
	/*
	 * A number for what else than its options attach takes from a node that changes. When
	 * either differs, a worker flushes its state and gets a new one. NULL if it takes nothing
	 * else.
	 */
	uint64_t (*basis)(const struct pv_node *node, const struct pv_protocol *protocol);

	/* Writes the header. Size, headroom and batch->leg are already settled. */
	void (*originate)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * Settles the packets that fail, changes no byte, and keeps what the next step will need.
	 * All packets start out live. Their common headers have been checked, but not the lengths
	 * that they claim.
	 */
	void (*validate)(struct pv_worker *worker, struct pv_batch *batch);

	/* Extends the proof, moves the hop index and names the egress. It runs like accept. */
	void (*update)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * Strips the header and notes what to confirm. It runs even if no packet is live. NULL if
	 * pv_packet_deliver() is all that a packet needs.
	 */
	void (*accept)(struct pv_worker *worker, struct pv_batch *batch);

	/* Takes in confirmations and errors. */
	void (*feedback)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * Timers and background work; may be NULL. It gives pv_batch_add() packets that
	 * it held or made, and everything that waits if @flush. Those that it marks live count as
	 * validated, and go on to the replay filter. The others carry their verdicts. It tells
	 * pv_worker_wake_by() of what is left.
	 */
	void (*poll)(struct pv_worker *worker, struct pv_batch *batch, bool flush);

	/* The least pv_session_retired_in() of what it holds. NULL if it holds no session. */
	uint64_t (*oldest_held)(const void *state);

	/* With a poll: slow work on another thread. Returns whether it did any. May be NULL. */
	bool (*background)(void *state);
};

/* The header flags that a path with these options sets, or that a node with them demands. */
static inline uint8_t pv_options_flags(const struct pv_protocol *protocol,
				       const struct pv_options *options)
{
	uint8_t flags = 0;

	for (unsigned int i = 0; protocol->flags != 0 && i < protocol->n_options; i++)
		if (options->changes[i] != 0)
			flags |= protocol->options[i].flag;
	return flags;
}

static inline uint8_t pv_terms_flags(const struct pv_terms *terms)
{
	return pv_options_flags(terms->protocol, &terms->options);
}

/* Whether node @hop keeps a session for the path. */
static inline bool pv_terms_held_at(const struct pv_terms *terms, unsigned int hop)
{
	return hop == 0 || hop == terms->hops || terms->protocol->routers_hold_sessions;
}

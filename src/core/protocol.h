/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The one interface that every protocol implements. Nothing outside a protocol's folder asks
 * which protocol it is. docs/internals/adding-a-protocol.md goes through an example.
 *
 *   sender       originate
 *   router       validate -> replay filter -> update
 *   receiver     validate -> replay filter -> accept (data) or feedback (confirmations, errors)
 *
 * A node may be an end of some paths and a router of others, under one key. So batch->at_end, and
 * not the node's settings, tells which it is for a batch. What a node grants as an end must not get
 * a packet through it as a router.
 *
 * Every protocol also carries probes. They are made and validated like data, but never confirmed,
 * and the receiver's pipeline ends them itself.
 *
 * The operations on batches never allocate, log, block or lock. They take the time from the batch,
 * and random numbers from worker->rng; only what OpenSSL does inside a slow protocol's arithmetic
 * is exempt. Each gives verdicts only to the packets in batch->live. Any of them may keep a packet:
 * it copies the descriptor, answers PV_HELD, and hands it back from poll.
 */
#pragma once

#include "core/batch.h"
#include "core/fields.h"
#include "core/packet_id.h"
#include "core/params.h"

#define PV_KIND_BIT(kind) (1U << (kind))

#define PV_MAX_COUNTERS 16

/* For a protocol that confirms: the most that it confirms of a packet, and its longest header. */
#define PV_MAX_RECEIPT_LEN 96U
#define PV_MAX_CONFIRMED_HEADER_LEN 768U

/* The result of auditing one packet. */
enum pv_finding {
	PV_FINDING_ON_PATH,
	PV_FINDING_OFF_PATH,
	PV_FINDING_OTHER_SESSION,
	PV_FINDING_UNANSWERED, /* a router does not give out the keys of its epoch */
	PV_FINDINGS,
};

/* The key of a leg in the session table. The protocol builds it from fields of the header. */
struct pv_leg_key {
	uint8_t bytes[16];
};

struct pv_protocol;

/* Operations that describe the header. They keep no state, and any thread may call them. */
struct pv_format_ops {
	/* Returns the length of the longest header that originate() puts before a payload. */
	size_t (*header_len)(const struct pv_params *params);

	/* Optional. Returns the length of the proof that a receiver confirms to the sender. */
	size_t (*receipt_len)(const struct pv_params *params);

	/* Optional. Returns how many packets of a session share one proof. */
	unsigned int (*group_size)(const struct pv_params *params);

	/* Shows every field between the common header and the payload, by pv_fields_take(). */
	void (*dissect)(const struct pv_protocol *protocol, struct pv_fields *fields);

	/*
	 * Optional, with leg_id(). Fills in the zeroed @id from a @packet that has a common
	 * header, before or after update(). It trusts no length, and returns false if the packet is
	 * too short or names no leg. Without it, a router cannot count the packets of one path.
	 */
	bool (*read_packet_id)(const struct pv_protocol *protocol, struct pv_span packet,
			       struct pv_packet_id *id);

	/* Returns the identifier that read_packet_id() finds in the packets of @leg. */
	struct pv_leg_id (*leg_id)(const struct pv_leg *leg);
};

/* Operations that set up and audit sessions. They run on the thread that owns the node. */
struct pv_setup_ops {
	/*
	 * Writes the contribution of node @hop to @leg into the zeroed @grant, or fails if the
	 * node's options rule out the leg's parameters. The same inputs give the same grant.
	 *
	 * Nodes grant in turn from the receiver back to the sender. @downstream is the PV_FOR_ALL
	 * part of node @hop + 1. In band, the receiver gets its grants before the sender does, from
	 * nodes that were given an empty @downstream. So what a receiver or a router opens must not
	 * depend on @downstream.
	 */
	int (*grant)(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		     const struct pv_grant_part *downstream, struct pv_grant *grant,
		     struct pv_error *error);

	/*
	 * Builds the @state that @node, as node @hop, needs for the packets of @leg. @grants holds
	 * the parts that the node may read; a router has only those of the nodes before it. If
	 * arriving packets must find the leg, the function also sets the zeroed @key.
	 *
	 * Returns -EINVAL for a malformed grant, or -ENOMEM. @state comes from pv_secret_new(), and
	 * the caller frees it even after a failure.
	 */
	int (*open)(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant *grants, void **state, struct pv_leg_key *key);

	/* Optional. Frees what the @state of a leg points to, but not @state itself. */
	void (*close)(void *state);

	/* With has_tags: derives the @key that lets its holder consent for the tags of @prefix. */
	void (*delegate)(const struct pv_grantor *grantor, uint64_t epoch,
			 struct pv_tag_prefix prefix, struct pv_block *key);

	/* With retroactive: checks a logged packet. @leg was opened on the routers' grants. */
	enum pv_finding (*audit)(const struct pv_node *node, const void *leg, size_t hops,
				 const uint8_t *evidence);
};

/* Operations on the state that the protocol has in each worker, which is its batch->state. */
struct pv_instance_ops {
	/*
	 * Allocates the state of worker number @worker: scratch space, and bounded tables and
	 * queues. The state must keep no pointer into @node, which may change.
	 */
	void *(*attach)(const struct pv_node *node, const struct pv_protocol *protocol,
			unsigned int worker);
	void (*detach)(void *state);

	/*
	 * Optional. Returns a value that changes whenever the node data cached by attach() changes,
	 * apart from the protocol's options. The worker then flushes its state and gets a new one.
	 */
	uint64_t (*generation)(const struct pv_node *node, const struct pv_protocol *protocol);

	/* Optional. Returns the most packets that one worker of @node holds at a time. */
	unsigned int (*max_held)(const struct pv_node *node, const struct pv_protocol *protocol);

	/*
	 * Needed if held packets point to sessions. Returns the least pv_session_retired_in() among
	 * those sessions, or UINT64_MAX, so that the node does not free them yet.
	 */
	uint64_t (*oldest_held)(const void *state);

	/*
	 * Optional, with poll(). Does slow work on another thread. Returns whether there was any.
	 */
	bool (*background)(void *state);
};

/* Operations on batches of packets. They run on a worker's thread. */
struct pv_packet_ops {
	/*
	 * At the sender: writes the header of each packet. The pipeline has checked the size and
	 * the headroom, and has set batch->leg.
	 */
	void (*originate)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * At a router or the receiver: gives a verdict to each packet that fails, and keeps what
	 * the next operation will need. It changes no byte of a packet. The pipeline has checked
	 * the common headers, but not the lengths that they claim.
	 */
	void (*validate)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * At a router: extends the proof, advances the hop index and names the egress. It is called
	 * even if no packet is live.
	 */
	void (*update)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * At the receiver: strips the header and notes what to confirm. It is called even if no
	 * packet is live. If it is NULL, the pipeline calls pv_packet_deliver() on each packet.
	 */
	void (*accept)(struct pv_worker *worker, struct pv_batch *batch);

	/* At the sender: takes in validated confirmations and errors. */
	void (*feedback)(struct pv_worker *worker, struct pv_batch *batch);

	/*
	 * Optional. Runs timers, and hands packets that the protocol held or made to
	 * pv_batch_add(); with @flush, all that it holds. A packet that it marks live counts as
	 * validated and goes on to the replay filter. Any other must carry its verdict. It sets
	 * batch->at_end for the packets that it held, and passes the time of its next timer to
	 * pv_worker_wake_by().
	 */
	void (*poll)(struct pv_worker *worker, struct pv_batch *batch, bool flush);
};

/* What the core keeps for each of the protocol's sessions on each worker; see session_data.h. */
struct pv_session_needs {
	size_t data_len;	     /* of pv_worker_session_data() */
	const char *const *counters; /* the names of pv_worker_session_counters() */
	unsigned int n_counters;
	bool concludes; /* it calls pv_worker_conclude(), so reports show a finding for each path */
};

struct pv_protocol {
	const char *name;
	const char *summary;
	uint8_t id;	      /* on the wire */
	unsigned int variant; /* which member of its family this is */
	unsigned int kinds; /* a PV_KIND_BIT() for each kind of packet that it has beside probes */
	uint8_t flags;	    /* the header flags that its options can set */

	/* Capabilities. Code outside the protocol's folder asks these, and never its name. */
	bool stamped; /* validate() leaves stamps and identities for the replay filter */
	bool payload_unprotected; /* anyone on a link can change a payload unnoticed */
	/*
	 * A router can check each payload against what its proof covers, and can withhold that
	 * proof from one packet alone. Only such a protocol can cross a service.
	 */
	bool binds_payload;
	bool misses_skips;	 /* the receiver delivers a packet that has gone round a router */
	bool always_binds_fully; /* its proofs cover all that "binding: full" adds to others' */
	bool routers_verify_nothing; /* so routers run no replay filter either */
	bool routers_hold_sessions;  /* routers open legs too, from the grants' PV_FOR_ALL parts */
	bool has_tags;	  /* consent is tied to a tag (core/tag.h), and can be delegated */
	bool retroactive; /* routers grant only at an audit, for which the receivers log packets */
	bool slow;	  /* a packet takes public-key work, so demos and benchmarks send few */
	bool precomputes; /* an idle worker does some of that work in advance */
	const char *forgeable; /* why a node needs allow_forgeable to run it, or NULL */

	const struct pv_option *options;
	unsigned int n_options;
	const char *const *counters; /* the names of batch->counters */
	unsigned int n_counters;

	struct pv_format_ops format;
	struct pv_setup_ops setup;
	struct pv_instance_ops instance;
	struct pv_packet_ops packet;
	struct pv_session_needs session;
};

/* Returns whether the protocol has counters or a finding to report for each session. */
static inline bool pv_protocol_reports_sessions(const struct pv_protocol *protocol)
{
	return protocol->session.n_counters != 0 || protocol->session.concludes;
}

/* Returns whether the protocol's packets go through the replay filter at an end, or at a router. */
PV_INLINE bool pv_protocol_filters(const struct pv_protocol *protocol, bool at_end)
{
	return protocol->stamped && (at_end || !protocol->routers_verify_nothing);
}

/* Reads the @id of any @packet of @protocol. Returns false if it has none. */
PV_INLINE PV_MUST_CHECK bool pv_packet_read_id(const struct pv_protocol *protocol,
					       const struct pv_packet *packet,
					       struct pv_packet_id *id)
{
	*id = (struct pv_packet_id){ .stamp = 0 };
	return protocol->format.read_packet_id != NULL && packet->len >= sizeof(struct pv_header) &&
	       protocol->format.read_packet_id(protocol,
					       (struct pv_span){ packet->data, packet->len }, id);
}

/* The header flags that a path with these options sets, or that a node with them demands. */
static inline uint8_t pv_options_flags(const struct pv_protocol *protocol,
				       const struct pv_options *options)
{
	uint8_t flags = 0;

	for (unsigned int i = 0; protocol->flags != 0 && i < protocol->n_options; i++)
		if (options->deltas[i] != 0)
			flags |= protocol->options[i].flag;
	return flags;
}

static inline uint8_t pv_params_flags(const struct pv_params *params)
{
	return pv_options_flags(params->protocol, &params->options);
}

/* Whether the times between packets decide what is on the wire, as they do where groups fill. */
static inline bool pv_params_depend_on_pace(const struct pv_params *params)
{
	return params->protocol->format.group_size != NULL &&
	       params->protocol->format.group_size(params) > 1;
}

/* Whether node @hop keeps a session for the path. */
static inline bool pv_params_held_at(const struct pv_params *params, unsigned int hop)
{
	return hop == 0 || hop == params->hops || params->protocol->routers_hold_sessions;
}

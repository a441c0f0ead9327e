/* SPDX-License-Identifier: BSD-3-Clause */
/* A session is one node's state for a path: the legs of both directions, over a range of epochs. */
#pragma once

#include "core/node_settings.h"

/* A path must leave at least this much for a packet. */
#define PV_SESSION_MIN_MTU 256U

/* The fields that packets need come first, in one cache line. */
struct pv_session {
	alignas(PV_CACHE_LINE) const struct pv_protocol *protocol;
	struct pv_session_leg {
		void *state; /* or NULL */
		struct pv_leg_key key;
		bool passed_on; /* to the session that took the place of this one */
	} (*legs)[2];		/* by epoch, and then forward and reverse */
	uint64_t first_epoch;
	uint32_t n_epochs;
	uint32_t index; /* in its node, and in each worker's counters */
	uint32_t peer;	/* the node at the other end */
	uint32_t source_id;
	uint32_t number;
	uint16_t egress;
	uint16_t mtu; /* the longest payload; less than max_mtu if the path has proved narrower */
	uint16_t header_len;
	uint16_t receipt_len;
	uint8_t hops;
	uint8_t hop;   /* which of the nodes this is: 0 at the path's source */
	uint8_t flags; /* of its packets' common headers, without the epoch's bits */
	struct pv_options options;

	uint64_t meets;	     /* a bit for each of the gateway's requirements that its path meets */
	uint64_t retired_in; /* the first snapshot that lacks the session; see node_update.h */
	struct pv_session *next_retired;
	struct pv_digest digest;   /* of its parameters */
	struct pv_block probe_key; /* at a live gateway: shared with the other end alone */
	uint16_t max_mtu;	   /* what the links' settings allow, and so the longest probe */
	bool backup;		   /* its path stands in for another */
	bool crosses_service;	   /* an appliance sees its payloads */
	bool in_band;		   /* it was set up in band, and not provisioned */
	uint32_t nodes[PV_MAX_HOPS + 1]; /* their ids, from the source to the destination */
	char source[PV_NAME_SIZE];
	char name[PV_NAME_SIZE];
};

/* What became of the packets that one worker sent on one session. */
struct pv_session_counters {
	uint64_t sent;
	uint64_t delivered;  /* data from the peer that has passed validation */
	uint64_t sent_bytes; /* of payloads, like the next */
	uint64_t delivered_bytes;
	uint64_t unsent; /* of those sent: the packets that the node's port could not send */
	uint64_t confirmed;
	uint64_t mismatched;
	uint64_t timed_out;
	uint64_t evicted;    /* pushed out of a full store before their confirmation came */
	uint64_t unmatched;  /* receipts for packets that are not in the store */
	uint64_t unreported; /* packets from the peer that there was no room to confirm */
	uint64_t errors;
	enum pv_verdict last_error;
	/* From the first hop on: mismatches in which its mark was wrong, or errors that it made. */
	uint64_t by_hop[PV_MAX_HOPS];
};

/* Refuses a path whose header leaves too little of the MTU. */
PV_MUST_CHECK int pv_params_check(const struct pv_params *params, struct pv_error *error);

/* The epochs that a session covers. */
struct pv_epoch_range {
	uint64_t first;
	uint32_t count;
};

/*
 * Makes a session without legs for node @hop of the path. The caller owns it until it gives it to a
 * node. Returns NULL on failure.
 */
struct pv_session *pv_session_new(const struct pv_node_settings *settings,
				  const struct pv_params *params, unsigned int hop,
				  struct pv_epoch_range epochs, struct pv_error *error);

/* Builds the protocol's state for @leg from @grants. The session must cover the leg's epoch. */
PV_MUST_CHECK int pv_session_open_leg(const struct pv_node *node, struct pv_session *session,
				      const struct pv_leg *leg, const struct pv_grant *grants,
				      struct pv_error *error);

/* Takes over the legs of @former that @session covers and lacks. Both have the same parameters. */
void pv_session_inherit(struct pv_session *session, struct pv_session *former);

/* Returns a successor of @former that differs only in its @mtu, or NULL if memory runs out. */
struct pv_session *pv_session_with_mtu(struct pv_session *former, uint16_t mtu);

void pv_session_free(struct pv_session *session);

/* Returns whether the node is the source or the destination of @session, and not a router. */
PV_INLINE bool pv_session_ends_here(const struct pv_session *session)
{
	return session->hop == 0 || session->hop == session->hops;
}

/* Returns the protocol's state for a leg, or NULL. */
PV_INLINE const void *pv_session_leg(const struct pv_session *session, uint64_t epoch, bool reverse)
{
	uint64_t at = epoch - session->first_epoch;

	return at < session->n_epochs ? session->legs[at][reverse].state : NULL;
}

PV_INLINE void pv_session_prefetch_legs(const struct pv_session *session, uint64_t epoch)
{
	uint64_t at = epoch - session->first_epoch;

	if (at < session->n_epochs)
		__builtin_prefetch(&session->legs[at][session->hop != 0]);
}

/* Returns the state of the leg on which a gateway sends in @epoch, or NULL. */
PV_INLINE const void *pv_session_outbound(const struct pv_session *session, uint64_t epoch)
{
	return pv_session_leg(session, epoch, session->hop != 0);
}

/*
 * Returns the number of the first snapshot that lacks the session, or UINT64_MAX while it is in
 * use. A worker may ask while the node's thread retires the session.
 */
PV_INLINE uint64_t pv_session_retired_in(const struct pv_session *session)
{
	return __atomic_load_n(&session->retired_in, __ATOMIC_RELAXED);
}

/* Prepends the session's header to packet @i in originate(), and fills in the common part. */
PV_INLINE struct pv_header *pv_batch_push_header(const struct pv_batch *batch, size_t i)
{
	struct pv_packet *packet = batch->packet[i];
	const uint16_t payload_len = (uint16_t)packet->len;
	struct pv_header *header = pv_packet_push(packet, packet->session->header_len);

	*header = (struct pv_header){
		.version = PV_WIRE_VERSION,
		.protocol = batch->protocol->id,
		.kind = (uint8_t)batch->kind,
		.flags = batch->flags | (batch->epoch & PV_EPOCH_MASK),
		.hop = 1,
		.hops = packet->session->hops,
	};
	pv_put16(&header->payload_len, payload_len);
	return header;
}

/* Strips the session's header from a packet in accept(), and gives it the verdict PV_DELIVER. */
PV_INLINE void pv_packet_deliver(struct pv_packet *packet)
{
	pv_packet_pull(packet, packet->session->header_len);
	packet->verdict = PV_DELIVER;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The payload of a probe, which crosses a path in the path's own protocol, and its tag. */
#pragma once

#include "core/node.h"

enum pv_probe_type {
	/* From the source. The value is the number of the path whose traffic this one has, or 0. */
	PV_PROBE_QUESTION = 1,
	PV_PROBE_ANSWER, /* a worker sends the question back with this type */
	/*
	 * Sets up a session that routers must not learn of. A sealed request follows the value 0.
	 */
	PV_PROBE_REQUEST,
	PV_PROBE_GRANT, /* the value is the last epoch that the destination has opened */
	/* From the destination, when data flows and no question comes. */
	PV_PROBE_REPORT,
	/* A question that is padded with zeros to test a size, and its answer of the same size. */
	PV_PROBE_SIZE,
	PV_PROBE_SIZE_ANSWER,
	/* The same two in packets of the kind "data", to test a path that has lost its data. */
	PV_PROBE_TRIAL = PV_TRIAL_TYPE,
	PV_PROBE_TRIAL_ANSWER,
	/* A message of a measurement follows the value 0. */
	PV_PROBE_MESSAGE,
};

/* The value of a trial that only gives the nodes something to count. Others have 0. */
#define PV_TRIAL_OF_MEASUREMENT 1U

/* Returns whether a destination's worker answers this type. The answer has the next number. */
static inline bool pv_probe_is_question(unsigned int type)
{
	return type == PV_PROBE_QUESTION || type == PV_PROBE_SIZE || type == PV_PROBE_TRIAL;
}

struct pv_probe {
	uint8_t type;
	pv_be64 value;
};

/*
 * A question or an answer with a tag under a key of the two ends, since some protocols do not
 * protect their payloads. Release 0.1 sends only the first member, and ignores the others.
 */
struct pv_tagged_probe {
	struct pv_probe head;
	pv_be64 time_ns;  /* at which the source sent the question */
	pv_be32 older_id; /* the node that made the path fall back in set-up, or 0 */
	pv_be16 len;	  /* of the payload, with any padding */

	/* Counts modulo 2^32. The destination's worker fills in the last two. */
	pv_be32 serial;		       /* the questions that the source has sent before this one */
	pv_be32 source_sent;	       /* data packets */
	pv_be32 destination_delivered; /* data packets that have passed validation */
	pv_be32 destination_sent;

	/* What the source knows of the path, for the destination. */
	pv_be32 rtt_us;	     /* the smoothed round-trip time, or 0 */
	pv_be32 interval_ms; /* the next question comes within this time */
	pv_be16 mtu;
	uint8_t health; /* an enum pv_health */
	uint8_t tag[PV_BLOCK_LEN];
};

_Static_assert(sizeof(struct pv_tagged_probe) == 66, "wire size");

/* Sets the probe_key of a session that no worker has yet. @peer is the key of its other end. */
void pv_probe_derive_key(struct pv_session *session, const struct pv_node *node,
			 const struct pv_public_key *peer);

void pv_probe_add_tag(struct pv_tagged_probe *probe, const struct pv_session *session,
		      struct pv_aes *aes);

/* Returns the probe in @payload if it has the session's tag and intact padding, or else NULL. */
const struct pv_tagged_probe *pv_probe_verify(struct pv_span payload,
					      const struct pv_session *session, struct pv_aes *aes);

/*
 * Turns the @len bytes of a @question into its answer, in place, with the destination's @traffic.
 * Returns the answer's length. Without a right tag, a plain question gets the short answer of
 * release 0.1, and a padded one gets none.
 */
size_t pv_probe_answer(struct pv_tagged_probe *question, size_t len,
		       const struct pv_session *session, struct pv_traffic traffic,
		       struct pv_aes *aes);

/* Returns the probe in a packet that still has its header, or NULL if the packet is no probe. */
PV_INLINE struct pv_probe *pv_packet_probe(const struct pv_packet *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;

	if (packet->len < sizeof(*header) || header->kind != PV_KIND_PROBE ||
	    pv_packet_payload_len(packet) < sizeof(struct pv_probe) ||
	    pv_packet_payload_len(packet) > packet->len - sizeof(*header))
		return NULL;
	return (struct pv_probe *)(packet->data + packet->len - pv_packet_payload_len(packet));
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What an end of a path asks for, over its signature. Every message of the exchange carries it
 * whole, so that a router needs to remember nothing. docs/reference/set-up.md has the format.
 */
#pragma once

#include "config/path.h"
#include "core/epoch.h"
#include "util/cursor.h"

/* How long a charter is good for, beside the skew. A router may first have to make an RSA key. */
#define PV_CHARTER_LIFE_NS (30 * PV_NS_PER_S)

/* With 32 hops, tags, and every option changed. */
#define PV_CHARTER_MAX_LEN 448

enum pv_purpose {
	PV_FOR_SESSION,
	PV_FOR_SOURCES_AUDIT,
	PV_FOR_DESTINATIONS_AUDIT,
	PV_PURPOSES,
};

struct pv_charter {
	unsigned int version; /* of set-up, for every message that carries this charter */
	enum pv_purpose purpose;
	uint64_t time_ns;
	uint64_t epoch;
	struct pv_path path;

	/* Of one that has been read. */
	struct pv_span bytes;
	struct pv_digest hash;
	struct pv_params params;
	struct pv_digest digest; /* of the terms */
};

/* Returns the latest epoch that a source asks for at @now_ns, a while before that epoch begins. */
static inline uint64_t pv_last_due_epoch(const struct pv_timing *timing, uint64_t now_ns)
{
	const uint64_t lead_ns = PV_MAX(timing->epoch_ns / 8, 3 * PV_NS_PER_S);

	return pv_epoch_at(timing, now_ns + timing->skew_ns + lead_ns);
}

static inline unsigned int pv_charter_asker(const struct pv_charter *charter)
{
	return charter->purpose == PV_FOR_DESTINATIONS_AUDIT ? charter->path.hops : 0;
}

/* How many hops node @hop is from the asker. It is its own inverse. */
static inline unsigned int pv_charter_distance(const struct pv_charter *charter, unsigned int hop)
{
	return pv_charter_asker(charter) == 0 ? hop : charter->path.hops - hop;
}

/* The distance of the node that answers: the destination, or in an audit the last router. */
static inline unsigned int pv_charter_reach(const struct pv_charter *charter)
{
	return charter->path.hops - (charter->purpose != PV_FOR_SESSION);
}

/* Whether the ends settle it between themselves, and the routers must not hear of it. */
static inline bool pv_charter_is_private(const struct pv_charter *charter)
{
	return charter->purpose == PV_FOR_SESSION && charter->path.protocol->retroactive;
}

/* Whether the network's min_setup_version allows it. A private request has only one form. */
static inline bool pv_charter_is_recent_enough(const struct pv_charter *charter,
					       const struct pv_network *network)
{
	return charter->version >= network->min_setup_version || pv_charter_is_private(charter);
}

/* Writes and signs the first five members, for terms with @digest. */
void pv_charter_write(struct pv_writer *out, const struct pv_charter *charter,
		      const struct pv_digest *digest, const struct pv_identity *identity);

/*
 * The cheap part of reading: the bytes, their hash, the time and the version. A version later than
 * PV_SETUP_VERSION reads as that, for the refusal. Returns false if the bytes are too few.
 */
PV_MUST_CHECK bool pv_charter_peek(struct pv_charter *charter, struct pv_span bytes);

/* The rest, by this node's @network. The error is worded for the asker. */
PV_MUST_CHECK int pv_charter_read(struct pv_charter *charter, const struct pv_network *network,
				  struct pv_error *error);

PV_MUST_CHECK bool pv_charter_verify(const struct pv_charter *charter);

/* A node signs the SHA-256 of @purpose, @context (a charter's hash, or NULL) and @bytes. */
void pv_sign(struct pv_writer *out, const struct pv_identity *identity, const char *purpose,
	     const struct pv_digest *context, struct pv_span bytes);

/* For bytes that end with the signature over the others. */
PV_MUST_CHECK bool pv_verify(const struct pv_public_key *key, const char *purpose,
			     const struct pv_digest *context, struct pv_span signed_bytes);

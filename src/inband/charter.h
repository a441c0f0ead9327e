/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A charter is the signed request of one end of a path. Every message of the exchange carries it
 * whole, so that a router needs to remember nothing. docs/reference/set-up.md has the format.
 */
#pragma once

#include "core/epoch.h"
#include "network/path.h"
#include "util/cursor.h"
#include "util/set_cache.h"

/* How long a charter is good for, beside the skew. A router may first have to make an RSA key. */
#define PV_CHARTER_LIFE_NS (30 * PV_NS_PER_S)

/* The longest charter has 32 hops, tags, and every option changed. */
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

	/* pv_charter_peek() sets the bytes and their hash, and pv_charter_read() the rest. */
	struct pv_span bytes;
	struct pv_digest hash;
	struct pv_params params;
	struct pv_digest digest; /* of the parameters */
};

/* Returns how long a source has to renew its paths before any clock is in the next epoch. */
static inline uint64_t pv_renewal_lead_ns(const struct pv_timing *timing)
{
	return PV_MAX(timing->epoch_ns / 8, 3 * PV_NS_PER_S);
}

/* Returns the latest epoch that a source asks for at @now_ns, a while before that epoch begins. */
static inline uint64_t pv_last_due_epoch(const struct pv_timing *timing, uint64_t now_ns)
{
	return pv_epoch_at(timing, now_ns + timing->skew_ns + pv_renewal_lead_ns(timing));
}

/* Returns the hop index of the asker, which is the end that has signed the charter. */
static inline unsigned int pv_charter_asker(const struct pv_charter *charter)
{
	return charter->purpose == PV_FOR_DESTINATIONS_AUDIT ? charter->path.hops : 0;
}

/* Returns how many hops node @hop is from the asker. It also turns a distance into a hop index. */
static inline unsigned int pv_charter_distance(const struct pv_charter *charter, unsigned int hop)
{
	return pv_charter_asker(charter) == 0 ? hop : charter->path.hops - hop;
}

/*
 * Returns the distance of the node that answers: the destination, or in an audit the last router.
 */
static inline unsigned int pv_charter_reach(const struct pv_charter *charter)
{
	return charter->path.hops - (charter->purpose != PV_FOR_SESSION);
}

/* Returns the interface of node @hop that faces the asker, or else the one that faces away. */
static inline uint16_t pv_charter_link(const struct pv_charter *charter, unsigned int hop,
				       bool to_asker)
{
	const struct pv_hop *at = &charter->params.hop[hop];

	return to_asker == (pv_charter_asker(charter) == 0) ? at->ingress : at->egress;
}

/* Returns whether the ends set up the session alone, since the routers must not learn of it. */
static inline bool pv_charter_is_private(const struct pv_charter *charter)
{
	return charter->purpose == PV_FOR_SESSION && charter->path.protocol->retroactive;
}

/* Returns whether min_setup_version allows the charter. A private request has only one version. */
static inline bool pv_charter_is_recent_enough(const struct pv_charter *charter,
					       const struct pv_network *network)
{
	return charter->version >= network->min_setup_version || pv_charter_is_private(charter);
}

/* Writes and signs the charter's first five members. @digest is that of the path's parameters. */
void pv_charter_write(struct pv_writer *out, const struct pv_charter *charter,
		      const struct pv_digest *digest, const struct pv_identity *identity);

/*
 * Reads only what is cheap: the bytes, their hash, the time and the version. A version later than
 * PV_SETUP_VERSION reads as PV_SETUP_VERSION, in which the node can sign its refusal. Returns false
 * if the bytes are too few or too many.
 */
PV_MUST_CHECK bool pv_charter_peek(struct pv_charter *charter, struct pv_span bytes);

/*
 * Reads the rest after pv_charter_peek(), and checks it against this node's @network, but does not
 * verify the signature. @error is worded for the asker, who gets it in a refusal.
 */
PV_MUST_CHECK int pv_charter_read(struct pv_charter *charter, const struct pv_network *network,
				  struct pv_error *error);

/* Returns whether a charter that has been read bears the asker's signature. */
PV_MUST_CHECK bool pv_charter_verify(const struct pv_charter *charter);

/*
 * Appends a signature of the SHA-256 of @purpose, @context (a charter's hash or NULL) and @bytes.
 */
void pv_sign(struct pv_writer *out, const struct pv_identity *identity, const char *purpose,
	     const struct pv_digest *context, struct pv_span bytes);

/* Returns whether @signed_bytes end with the signature that pv_sign() makes of the bytes before. */
PV_MUST_CHECK bool pv_verify(const struct pv_public_key *key, const char *purpose,
			     const struct pv_digest *context, struct pv_span signed_bytes);

/*
 * For a process that runs a whole network on one thread: makes pv_sign() note its signatures in
 * @cache, and pv_verify() accept those without arithmetic. NULL turns that off again. No verdict
 * changes, since any other signature, key or text is verified as usual.
 */
void pv_share_signatures(struct pv_set_cache *cache);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node's turn in the exchange of set-up: it consents, grants, opens the legs that it holds, and
 * passes the message on. admission.c has verified every message that gets here.
 */
#pragma once

#include "inband/session_state.h"
#include "inband/transport.h"

/* The routers' keys that an end is fetching for an audit: one epoch of one path at a time. */
struct pv_key_fetch {
	struct pv_digest digest; /* of the path's parameters */
	uint64_t epoch;
	uint64_t asked_ns;
	int result;		    /* as pv_exchange_fetch_keys() returns it */
	struct pv_error error;	    /* why a router has refused */
	char refuser[PV_NAME_SIZE]; /* and which */
	size_t answer_len;
	uint8_t answer[PV_MESSAGE_MAX_LEN]; /* the routers' message, with the keys sealed */
};

struct pv_exchange {
	struct pv_agent_context *ctx;
	struct pv_session_states *sessions;
	struct pv_transport *transport;
	struct pv_key_fetch fetch;
	struct pv_duplex_grants grants;	 /* of the message in hand, and wiped afterward */
	uint8_t out[PV_MESSAGE_MAX_LEN]; /* the message that is being written */
};

/*
 * Signs and sends a request. The caller sets the version, purpose, epoch and path of @charter, and
 * gives the @digest of the path's parameters.
 */
PV_MUST_CHECK int pv_exchange_ask(struct pv_exchange *exchange, struct pv_charter *charter,
				  const struct pv_digest *digest, struct pv_error *error);

/*
 * Asks the routers of @path for their keys of @epoch, for an audit. Call it again and again until
 * it no longer returns -EAGAIN. On success exchange->fetch has the answer. -ERANGE means that the
 * epoch is too old for the router that exchange->fetch names.
 */
PV_MUST_CHECK int pv_exchange_fetch_keys(struct pv_exchange *exchange, const struct pv_path *path,
					 uint64_t epoch, struct pv_error *error);

/* Takes this node's turn, as node @hop, with a message whose entries are in exchange->grants. */
void pv_exchange_take(struct pv_exchange *exchange, const struct pv_message *message,
		      unsigned int hop);

/* Passes a refusal on toward the asker, or acts on it if this node, node @hop, is the asker. */
void pv_exchange_take_refusal(struct pv_exchange *exchange, const struct pv_message *message,
			      unsigned int hop, const struct pv_refusal *refusal);

/* Sends a signed refusal of @charter on the link with @interface. */
void pv_exchange_refuse(struct pv_exchange *exchange, const struct pv_charter *charter,
			uint16_t interface, enum pv_cause cause, const char *reason);

/* Repeats unacknowledged messages, and tells the asker when the next node stays silent. */
void pv_exchange_tick(struct pv_exchange *exchange);

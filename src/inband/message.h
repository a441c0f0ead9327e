/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The messages of set-up: a request goes out along the path, and an answer or a refusal comes back.
 * Each node that a request or an answer passes adds an entry with its grants, whose secrets are
 * sealed to the end that the message is going to. docs/reference/set-up.md has the format.
 */
#pragma once

#include "inband/charter.h"
#include "provision/grant.h"

/* 32 hops of 3072-bit Atomos take 33 KB. */
#define PV_MESSAGE_MAX_LEN 40000

#define PV_REASON_SIZE 400

enum pv_step {
	PV_STEP_REQUEST = 1,
	PV_STEP_ANSWER,
	PV_STEP_REFUSAL,
	PV_STEP_OTHER, /* from here on, a message is not of set-up */
};

enum pv_cause {
	PV_CAUSE_REFUSED,
	PV_CAUSE_SILENCE, /* the next node does not answer */
	PV_CAUSE_EPOCH,	  /* a router no longer answers audits for it */
};

struct pv_message {
	enum pv_step step;
	struct pv_charter charter;
	struct pv_span bytes;
	struct pv_span body; /* the entries, or the refusal */
};

/* One node's view of the grants for both directions, forward and reverse. */
struct pv_duplex_grants {
	struct pv_grants of[2];
};

struct pv_refusal {
	unsigned int hop;
	unsigned int version; /* less than the charter's if the node lacks that one */
	enum pv_cause cause;
	char reason[PV_REASON_SIZE]; /* printable ASCII */
};

/* Returns the string that separates the signatures of this version and step from all others. */
const char *pv_message_purpose(unsigned int version, enum pv_step step);

/* Cuts a message into its parts, and peeks at its charter. Returns false if it is malformed. */
PV_MUST_CHECK bool pv_message_split(struct pv_message *message, struct pv_span bytes);

/* Writes the step and the charter. With nothing more, that is a message with no entries. */
void pv_message_begin(struct pv_writer *out, enum pv_step step, struct pv_span charter);

/*
 * Verifies that a request or an answer has exactly the entries of the nodes that it has passed
 * before node @hop, and puts their public parts into @grants. The end that the message goes to
 * passes its @identity, and gets the secret parts too. A router passes NULL.
 */
PV_MUST_CHECK bool pv_message_read_entries(const struct pv_message *message, unsigned int hop,
					   const struct pv_identity *identity,
					   struct pv_duplex_grants *grants);

/* Adds the entry of node @hop, whose grants are among @grants. */
void pv_message_add_entry(struct pv_writer *out, const struct pv_charter *charter,
			  enum pv_step step, unsigned int hop,
			  const struct pv_duplex_grants *grants,
			  const struct pv_identity *identity);

/* Signs the entry that has been written from offset @start on, as pv_message_add_entry() does. */
void pv_message_sign_entry(struct pv_writer *out, const struct pv_charter *charter,
			   enum pv_step step, size_t start, const struct pv_identity *identity);

/* Writes a whole refusal by the node with @id. The charter need only have been peeked at. */
void pv_message_write_refusal(struct pv_writer *out, const struct pv_charter *charter, uint32_t id,
			      enum pv_cause cause, const char *reason,
			      const struct pv_identity *identity);

/* Reads a refusal. Returns whether a node further from the asker than node @hop has signed it. */
PV_MUST_CHECK bool pv_message_read_refusal(const struct pv_message *message, unsigned int hop,
					   struct pv_refusal *refusal);

/* Returns the index of node @hop on the forward or the @reverse leg, and so of its grant. */
static inline unsigned int pv_place_of(const struct pv_charter *charter, unsigned int hop,
				       bool reverse)
{
	return reverse ? charter->path.hops - hop : hop;
}

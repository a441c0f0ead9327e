/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The messages with which a source measures a path: its signed questions, and each node's signed
 * answers. docs/reference/locate.md has the format.
 */
#pragma once

#include "core/census.h"
#include "inband/message.h"

#define PV_LOCATE_MAX_LEN 4096
#define PV_LOCATE_MAX_SECONDS 60
#define PV_LOCATE_MAX_SLACK_MS 5000
#define PV_LOCATE_MAX_LEAD_MS 10000

/* A message starts with one of these. Those of set-up start with a lower number. */
enum pv_locate_type {
	PV_LOCATE_QUESTION = PV_STEP_OTHER,
	PV_LOCATE_ANSWER,
};

enum pv_locate_round {
	PV_ROUND_CLOCK,	 /* the nodes tell their times */
	PV_ROUND_START,	 /* they begin to count */
	PV_ROUND_REPORT, /* they tell their counts */
	PV_ROUNDS,
};

enum pv_locate_status {
	PV_LOCATE_OK,
	PV_LOCATE_REFUSED,     /* by the node's policy, or by its setting "locate" */
	PV_LOCATE_BUSY,	       /* with too many other measurements */
	PV_LOCATE_NOT_COUNTED, /* the node has missed the start, or has restarted since */
	PV_LOCATE_STATUSES,
};

struct pv_locate_question {
	enum pv_locate_round round;
	struct pv_block id; /* random, and the same in all rounds of a measurement */
	uint64_t wanted;    /* a bit for each hop that is to answer */

	/* Only PV_ROUND_START has these. */
	struct pv_locate_window {
		uint64_t from_ns, until_ns;    /* by the sender's clock */
	} windows[2];			       /* forward and reverse */
	uint32_t lead_ms;		       /* until the forward window opens */
	uint32_t slack_ms;		       /* how long a packet may be under way */
	struct pv_block keys[PV_MAX_HOPS + 1]; /* the sketches' key, under each node's pad */

	struct pv_charter charter; /* names the path, and has the time of sending */
};

struct pv_locate_answer {
	enum pv_locate_round round;
	struct pv_block id;
	unsigned int hop;
	enum pv_locate_status status;
	bool next_is_silent; /* the next node has not acknowledged a question */
	uint64_t clock_ns;
	struct pv_census_counts counts[2]; /* only with PV_ROUND_REPORT and PV_LOCATE_OK */
};

/* Writes and signs @question. @digest is that of its path's parameters. */
void pv_locate_write_question(struct pv_writer *out, const struct pv_locate_question *question,
			      const struct pv_digest *digest, const struct pv_identity *identity);

/* Reads a question, and checks its path against @network, but does not verify its signature. */
PV_MUST_CHECK bool pv_locate_read_question(struct pv_locate_question *question,
					   struct pv_span bytes, const struct pv_network *network);

/* Returns whether the source of its path has signed the @bytes that @question was read from. */
PV_MUST_CHECK bool pv_locate_verify_question(const struct pv_locate_question *question,
					     struct pv_span bytes);

/* Writes and signs @answer, for the path whose parameters have @digest. */
void pv_locate_write_answer(struct pv_writer *out, const struct pv_locate_answer *answer,
			    const struct pv_digest *digest, const struct pv_identity *identity);

/* Reads an answer, but does not verify its signature. */
PV_MUST_CHECK bool pv_locate_read_answer(struct pv_locate_answer *answer, struct pv_span bytes);

PV_MUST_CHECK bool pv_locate_verify_answer(struct pv_span bytes, const struct pv_digest *digest,
					   const struct pv_public_key *key);

/*
 * Encrypts or decrypts the sketches' @key in the measurement with @id, between @node and @other.
 * Returns false if @other is no valid key.
 */
PV_MUST_CHECK bool pv_locate_pad_key(struct pv_block *key, const struct pv_block *id,
				     const struct pv_node *node, const struct pv_public_key *other);

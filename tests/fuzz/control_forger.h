/* SPDX-License-Identifier: BSD-3-Clause */
/* The dishonest node of the target "control", which has every node's keys. */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/sim.h"

/* What an input can ask for, each with the bytes that follow it. */
enum order {
	RUN,	 /* ticks */
	ALLOW,	 /* how many more messages arrive */
	WAIT,	 /* step */
	SEND,	 /* end */
	FETCH,	 /* end and epoch: the keys for an audit */
	LOCATE,	 /* the source measures its path, or reads the result */
	PROBE,	 /* end and session, length, payload */
	POST,	 /* this and the rest: which message, from the last; then pieces, route */
	PIECE,	 /* pieces, index, whether the MAC fits, edit */
	SEAL,	 /* it goes to the destination in a probe */
	MESSAGE, /* edit */
	CHARTER, /* edit */
	ENTRIES, /* edit */
	SECRETS, /* edit */
	REFUSE,	 /* node, cause; it becomes a refusal, and turns back */
	COUNTS,	 /* edit, and whether it goes in a probe; for a message of a measurement */
	ORDERS,
};

extern struct sim *sim; /* the lab of the present input */
extern unsigned int n_recordings;
extern unsigned int allowance; /* how many more messages reach their nodes */
extern bool forged;	       /* something has been signed for a node */

/* The lab's tap. It records each message, and holds it back once the allowance is used up. */
bool control_tap(struct sim *tapped, const struct sim_frame *frame);

/* Gives an agent a probe as a worker would: on the session that @choice picks, or on none. */
void control_give_probe(uint8_t choice, struct pv_span payload);

/* Carries out an @order from POST on. There must be a recording. */
void control_tamper(struct pv_span *input, enum order order);

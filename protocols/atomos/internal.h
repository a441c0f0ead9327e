/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the files of this folder share. The two protocols differ only in the scheme that makes and
 * checks the proof.
 */
#pragma once

#include "core/hop_position.h"
#include "core/payload_check.h"
#include "protocols/atomos/pacer.h"
#include "protocols/atomos/wire.h"
#include "protocols/held_queue.h"

enum atomos_variant {
	ATOMOS_PUBLISHED,  /* atomos */
	ATOMOS_SEQUENTIAL, /* atomos-sas */
};

enum {
	ATOMOS_OPTION_SIZE,
	ATOMOS_OPTION_PAYLOAD_CHECK,
	ATOMOS_OPTION_POOL_PAIRS,  /* in atomos */
	ATOMOS_OPTION_BINDING = 2, /* in atomos-sas */
};

enum {
	ATOMOS_PAIRS_FROM_POOL,
	ATOMOS_PAIRS_ON_THE_SPOT,
};

/* What any node keeps for a leg. It is the first member of the scheme's own struct. */
struct atomos_leg {
	struct pv_block session_id;
	unsigned int size; /* the value of ATOMOS_OPTION_SIZE */
	struct pv_hop_position at;
};

/* The operations that return a verdict return PV_FORWARD if all is well. */
struct atomos_scheme {
	size_t (*key_len)(unsigned int size);
	size_t (*proof_len)(unsigned int size);
	void (*dissect)(unsigned int size, struct pv_fields *fields);

	/* Writes the node's public key for @epoch. Returns -ENOMEM on failure. */
	int (*public_key)(const struct pv_node *node, const struct pv_leg *leg, unsigned int size,
			  uint8_t *out);

	/* As a protocol's open, with the public keys of the nodes before this one. */
	int (*open)(const struct pv_node *node, const struct pv_leg *leg,
		    const struct atomos_leg *common, const uint8_t *const *keys, void **state);

	/* A worker's state, with a bit in @sizes for each size that the node's sessions have. */
	void *(*attach)(const struct pv_node *node, const struct pv_protocol *protocol,
			uint32_t sizes);
	void (*detach)(void *state);

	/* The checks that take no arithmetic. */
	enum pv_verdict (*precheck)(const struct atomos_leg *leg, const uint8_t *proof);
	enum pv_verdict (*verify)(void *state, const struct atomos_leg *leg, const uint8_t *header);

	/* Adds this node to the proof. The sender starts from zeros. */
	enum pv_verdict (*extend)(void *state, const struct atomos_leg *leg, uint8_t *header,
				  uint64_t *counters);

	/* Whether there is work to do in advance. If @now, it does a small piece. May be NULL. */
	bool (*precompute)(void *state, bool now);
};

extern const struct atomos_scheme pv_atomos_published;
extern const struct atomos_scheme pv_atomos_sequential;

struct atomos_state {
	const struct atomos_scheme *scheme;
	void *scheme_state;
	struct pv_payload_check *payload_check;
	bool synchronous;
	struct pv_held_queue held;
	struct atomos_pacer pacer;
};

static inline const struct atomos_scheme *atomos_scheme_of(const struct pv_protocol *protocol)
{
	return protocol->variant == ATOMOS_PUBLISHED ? &pv_atomos_published : &pv_atomos_sequential;
}

static inline unsigned int atomos_size(const struct pv_protocol *protocol,
				       const struct pv_options *values)
{
	return pv_option_value(protocol->options, values, ATOMOS_OPTION_SIZE);
}

void pv_atomos_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);
int pv_atomos_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant_part *downstream, struct pv_grant *grant,
		    struct pv_error *error);
int pv_atomos_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant *grants, void **state, struct pv_leg_key *key);
void pv_atomos_sas_close(void *state);

void pv_atomos_originate(struct pv_worker *worker, struct pv_batch *batch);
void pv_atomos_validate(struct pv_worker *worker, struct pv_batch *batch);
void pv_atomos_update(struct pv_worker *worker, struct pv_batch *batch);
void pv_atomos_poll(struct pv_worker *worker, struct pv_batch *batch, bool flush);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The state and functions that Atomos's files share. Its two protocols differ only in the scheme
 * that makes and checks the proof: published.c for atomos, and sas.c for atomos-sas.
 */
#pragma once

#include "core/hop_position.h"
#include "core/payload_check.h"
#include "protocols/atomos/pacer.h"
#include "protocols/atomos/savings.h"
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

/* A received header whose proof has passed the scheme's precheck. */
struct atomos_claim {
	const struct atomos_leg *leg;
	const uint8_t *header;
};

/*
 * The operations of a proof scheme. @size is the value of ATOMOS_OPTION_SIZE. An operation that
 * returns a verdict returns PV_FORWARD on success.
 */
struct atomos_scheme {
	size_t (*key_len)(unsigned int size);
	size_t (*proof_len)(unsigned int size);
	void (*dissect)(unsigned int size, struct pv_fields *fields);

	/* Writes the node's public key for the epoch of @leg. Returns 0 or -ENOMEM. */
	int (*public_key)(const struct pv_node *node, const struct pv_leg *leg, unsigned int size,
			  uint8_t *out);

	/* Works like setup.open. @keys are the verified public keys of the earlier nodes. */
	int (*open)(const struct pv_node *node, const struct pv_leg *leg,
		    const struct atomos_leg *common, const uint8_t *const *keys, void **state);

	/* Allocates a worker's state. @sizes has a bit for each size that the sessions use. */
	void *(*attach)(const struct pv_node *node, const struct pv_protocol *protocol,
			uint32_t sizes);
	void (*detach)(void *state);

	/* Runs the cheap checks on a proof, which need no big-number arithmetic. */
	enum pv_verdict (*precheck)(const struct atomos_leg *leg, const uint8_t *proof);

	/* Checks that the proof in @header covers exactly the nodes before this one. */
	enum pv_verdict (*verify)(void *state, const struct atomos_leg *leg, const uint8_t *header);

	/*
	 * Optional. Returns whether verify would pass all @n @claims, which have one size, and
	 * number at most PV_BURST. It may also return false if OpenSSL fails.
	 */
	bool (*verify_jointly)(void *state, const struct atomos_claim *claims, size_t n,
			       struct pv_rng *rng);

	/* Adds this node to the proof. The sender starts from zeros. */
	enum pv_verdict (*extend)(void *state, const struct atomos_leg *leg, uint8_t *header,
				  uint64_t *counters);

	/* Optional. Returns whether there is work to do in advance, and if @now does a little. */
	bool (*precompute)(void *state, bool now);
};

extern const struct atomos_scheme pv_atomos_published;
extern const struct atomos_scheme pv_atomos_sequential;

/* Each sort of packet waits in a queue of its own, so that a flood of one crowds out no other. */
enum atomos_queue {
	ATOMOS_RECEIVED,
	ATOMOS_ORIGINATED,
	ATOMOS_PROBES,
	ATOMOS_QUEUES,
};

/* The outcome of a joint check, for the next @left packets of a batch or a queue. */
struct atomos_joint {
	unsigned int left;
	bool passed;
};

/* Atomos's state in one worker. */
struct atomos_state {
	const struct atomos_scheme *scheme;
	void *scheme_state;
	struct pv_payload_check *payload_check;
	/* If set, packets are handled as they arrive. Otherwise they wait in held for a poll. */
	bool synchronous;
	struct pv_held_queue held[ATOMOS_QUEUES];
	enum atomos_queue last_data; /* the queue of data that had the last turn */
	unsigned int data_first;     /* how many packets of data go before the next probe */
	struct atomos_pacer pacer;
	struct atomos_savings savings;
	struct atomos_joint joint; /* for the oldest packets of the queue ATOMOS_RECEIVED */
};

/* Returns the operations that make and check the proofs of @protocol. */
static inline const struct atomos_scheme *atomos_scheme_of(const struct pv_protocol *protocol)
{
	return protocol->variant == ATOMOS_PUBLISHED ? &pv_atomos_published : &pv_atomos_sequential;
}

/* Returns the value of the group_bits or modulus_bits option: an index, not a number of bits. */
static inline unsigned int atomos_size(const struct pv_protocol *protocol,
				       const struct pv_options *values)
{
	return pv_option_value(protocol->options, values, ATOMOS_OPTION_SIZE);
}

/* Implements format.dissect. */
void pv_atomos_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);

/* Implements format.read_packet_id. */
bool pv_atomos_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			      struct pv_packet_id *id);

/*
 * Grants everyone the node's signed public key. The receiver grants none. Implements setup.grant.
 */
int pv_atomos_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant_part *downstream, struct pv_grant *grant,
		    struct pv_error *error);

/*
 * Verifies the earlier nodes' public keys, and has the scheme build the leg. Implements setup.open.
 */
int pv_atomos_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/* Frees the RSA public keys of a leg of atomos-sas. Implements setup.close. */
void pv_atomos_sas_close(void *state);

/*
 * Implements packet.originate. Pushes each packet's header, and then proves the packet or queues
 * it.
 */
void pv_atomos_originate(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Implements packet.validate. Runs the cheap checks on each packet, and then verifies its proof or
 * queues it.
 */
void pv_atomos_validate(struct pv_worker *worker, struct pv_batch *batch);

/* Implements packet.update. Adds this router to each live packet's proof, and forwards it. */
void pv_atomos_update(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Proves or verifies one queued packet, if the pacer allows it or @flush is set. With an empty
 * queue, it lets the scheme work in advance. Implements packet.poll.
 */
void pv_atomos_poll(struct pv_worker *worker, struct pv_batch *batch, bool flush);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The protocol tables, options and worker state of atomos and atomos-sas. Both carry a proof whose
 * size does not depend on the path's length, and both take public-key work for each packet.
 *
 * The paper is He, Bu, Li, Chida, Gu and Ren, "Atomos: Constant-Size Path Validation Proof".
 * Sections and tables in this folder are that paper's. docs/reference/atomos.md has the formats,
 * and says why there are two protocols.
 */
#include "protocols/atomos/internal.h"
#include "util/memory.h"

static const struct pv_option published_options[] = {
	[ATOMOS_OPTION_SIZE] = {
		.name = "group_bits",
		.meaning = "the size of the prime",
		.scopes = PV_SCOPE_PATH,
		/* In the order of the table in group.c. */
		.words = (const char *const[]){ "2048", "500", "600", "768", "1024", "3072", NULL },
	},
	[ATOMOS_OPTION_PAYLOAD_CHECK] = PV_PAYLOAD_CHECK_OPTION,
	[ATOMOS_OPTION_POOL_PAIRS] = {
		.name = "pool_pairs",
		.meaning = "how many one-time pairs an idle worker makes in advance",
		.scopes = PV_SCOPE_NODE,
		.max = 65536,
		.preset = 1024,
	},
};

static const struct pv_option sas_options[] = {
	[ATOMOS_OPTION_SIZE] = {
		.name = "modulus_bits",
		.meaning = "the size of the nodes' RSA keys",
		.scopes = PV_SCOPE_PATH,
		/* In the order of the table in rsa.c. */
		.words = (const char *const[]){ "2048", "3072", NULL },
	},
	[ATOMOS_OPTION_PAYLOAD_CHECK] = PV_PAYLOAD_CHECK_OPTION,
	[ATOMOS_OPTION_BINDING] = PV_BINDING_OPTION,
};

static const char *const published_counters[] = {
	[ATOMOS_PAIRS_FROM_POOL] = "pairs_from_pool",
	[ATOMOS_PAIRS_ON_THE_SPOT] = "pairs_on_the_spot",
};

/* Implements format.header_len. The length depends on the key size and binding, not on the hops. */
static size_t header_len(const struct pv_params *params)
{
	return atomos_front_len(pv_params_flags(params)) +
	       atomos_scheme_of(params->protocol)
		       ->proof_len(atomos_size(params->protocol, &params->options));
}

/*
 * Implements instance.max_held. Returns the capacity of the queues, or 0 if the node does
 * its slow work at once or expects no sessions of @protocol.
 */
static unsigned int max_held(const struct pv_node *node, const struct pv_protocol *protocol)
{
	return !node->state.settings.defers_slow_work || !pv_node_expects_sessions(node, protocol)
		       ? 0
		       : ATOMOS_QUEUES * PV_HELD_CAPACITY;
}

/* Implements instance.detach. Wipes and frees a worker's state, even a partly built one. */
static void detach(void *attached)
{
	struct atomos_state *state = attached;

	if (state->scheme_state != NULL)
		state->scheme->detach(state->scheme_state);
	pv_secret_free(state->payload_check);
	pv_secret_free(state);
}

/*
 * Implements instance.generation. Returns a mask with a bit for each key size that the node's
 * sessions use. Bits are never cleared, because a change gives the workers new state, which loses
 * their pools of pairs.
 */
static uint64_t generation(const struct pv_node *node, const struct pv_protocol *protocol)
{
	const struct pv_session *session;
	uint64_t sizes = node->generations[protocol->id];

	PV_FOR_EACH_SESSION(session, &node->state)
		if (session->protocol == protocol)
			sizes |= UINT32_C(1) << atomos_size(protocol, &session->options);
	return sizes;
}

/*
 * Implements instance.attach. Allocates a worker's state, with the payload check and the scheme's
 * own state for each key size in use. Returns NULL on failure.
 */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	struct atomos_state *state = pv_secret_new(sizeof(*state));

	(void)worker;
	if (state == NULL)
		return NULL;
	state->scheme = atomos_scheme_of(protocol);
	state->scheme_state =
		state->scheme->attach(node, protocol, (uint32_t)generation(node, protocol));
	state->synchronous = !node->state.settings.defers_slow_work;
	state->payload_check = pv_payload_check_new(
		node, pv_snapshot_option(&node->state, protocol, ATOMOS_OPTION_PAYLOAD_CHECK));
	if (state->scheme_state != NULL && state->payload_check != NULL)
		return state;
	detach(state);
	return NULL;
}

/*
 * Implements instance.oldest_held. Returns the least pv_session_retired_in() among the sessions of
 * the queued packets, or UINT64_MAX if there are none. The result is not a time.
 */
static uint64_t oldest_held(const void *state)
{
	const struct pv_held_queue *held = ((const struct atomos_state *)state)->held;
	uint64_t oldest = UINT64_MAX;

	for (size_t q = 0; q < ATOMOS_QUEUES; q++) {
		for (uint32_t i = 0; i < held[q].len; i++) {
			const struct pv_packet *packet = &PV_HELD_AT(&held[q], i)->packet;

			oldest = PV_MIN(oldest, pv_session_retired_in(packet->session));
		}
	}
	return oldest;
}

#define COMMON                                                                                    \
	.kinds = PV_KIND_BIT(PV_KIND_DATA), .stamped = true, .routers_hold_sessions = true,       \
	.slow = true, .format.header_len = header_len, .format.dissect = pv_atomos_dissect,       \
	.format.read_packet_id = pv_atomos_read_packet_id, .format.leg_id = pv_leg_id_by_session, \
	.instance.max_held = max_held, .setup.grant = pv_atomos_grant,                            \
	.setup.open = pv_atomos_open, .instance.attach = attach, .instance.detach = detach,       \
	.packet.originate = pv_atomos_originate, .packet.validate = pv_atomos_validate,           \
	.packet.update = pv_atomos_update, .packet.poll = pv_atomos_poll,                         \
	.instance.generation = generation, .instance.oldest_held = oldest_held

const struct pv_protocol pv_atomos = {
	COMMON,
	.name = "atomos",
	.id = 14,
	.variant = ATOMOS_PUBLISHED,
	.summary = "a proof of constant size, as published; anyone can forge it",
	.payload_unprotected = true,
	.misses_skips = true,
	.forgeable = "atomos is for study only: anyone can forge its proofs, unlike atomos-sas's",
	.precomputes = true,
	.options = published_options,
	.n_options = PV_COUNT(published_options),
	.counters = published_counters,
	.n_counters = PV_COUNT(published_counters),
};

const struct pv_protocol pv_atomos_sas = {
	COMMON,
	.name = "atomos-sas",
	.id = 15,
	.variant = ATOMOS_SEQUENTIAL,
	.summary = "a proof of constant size, from RSA signatures that each node adds to",
	.flags = PV_FLAG_FULL_BINDING,
	.binds_payload = true,
	.setup.close = pv_atomos_sas_close,
	.options = sas_options,
	.n_options = PV_COUNT(sas_options),
};

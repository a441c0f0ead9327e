/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ICING's protocol table, options and worker state. Every node checks that it consented to the
 * path, and that all nodes before it handled the packet.
 *
 * The paper is Naous, Walfish, Nicolosi, Mazières, Miller and Seehra, "Verifying and Enforcing
 * Network Paths with ICING". Sections and figures in this folder are that paper's.
 * docs/reference/icing.md has the formats and the departures.
 */
#include "protocols/icing/internal.h"
#include "util/memory.h"

/*
 * The path cache gets one slot for this many cached keys, as a path takes the memory of about 30.
 */
#define KEYS_PER_PATH 16

static const struct pv_option options[] = {
	[ICING_OPTION_ERRORS] = {
		.name = "errors",
		.meaning = "whether the node makes and carries error packets",
		.scopes = PV_SCOPE_NODE,
		.words = (const char *const[]){ "on", "off", NULL },
	},
	[ICING_OPTION_ERROR_RATE] = {
		.name = "error_rate",
		.meaning = "the most errors that it makes in a second",
		.scopes = PV_SCOPE_NODE,
		.min = 1,
		.max = 1000000,
		.preset = 100,
	},
	[ICING_OPTION_KEY_CACHE] = {
		.name = "key_cache",
		.meaning = "how many PoP keys, and how many tag keys, it keeps",
		.scopes = PV_SCOPE_NODE,
		.min = 1024, /* all keys of a path must fit at once */
		.max = 1U << 24,
		.preset = 16384,
	},
};

static const char *const counters[] = {
	[ICING_POP_KEYS_MADE] = "pop_keys_made",
	[ICING_POP_KEYS_EVICTED] = "pop_keys_evicted",
	[ICING_TAG_KEYS_MADE] = "tag_keys_made",
	[ICING_TAG_KEYS_EVICTED] = "tag_keys_evicted",
	[ICING_PATHS_EVICTED] = "paths_evicted",
	[ICING_PACKETS_HELD] = "packets_held",
	[ICING_ERRORS_SUPPRESSED] = "errors_suppressed",
};

_Static_assert(PV_COUNT(counters) <= PV_MAX_COUNTERS, "a worker has room for them");

/* Implements format.header_len. Returns the length for a data packet, not for an error. */
static size_t header_len(const struct pv_params *params)
{
	return icing_header_len(false, params->hops);
}

/*
 * Implements instance.max_held. Returns the capacity of the queue of packets that wait for PoP
 * keys, or 0 if the node's workers make those keys themselves.
 */
static unsigned int max_held(const struct pv_node *node, const struct pv_protocol *protocol)
{
	(void)protocol;
	return !node->state.settings.defers_slow_work ? 0 : PV_HELD_CAPACITY;
}

/* Implements instance.detach. Frees a worker's state and caches, even if partly built. */
static void detach(void *attached)
{
	struct icing_state *state = attached;

	pv_icing_paths_clear(&state->paths);
	pv_set_cache_clear(&state->tag_keys);
	pv_icing_pop_keys_clear(&state->pop_keys);
	pv_secret_free(state);
}

/*
 * Implements instance.attach. Allocates a worker's state, with empty caches of paths, tag keys and
 * PoP keys, and the rate limit for errors. Returns NULL on failure.
 */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	const uint32_t error_rate =
		pv_snapshot_option(&node->state, protocol, ICING_OPTION_ERROR_RATE);
	size_t capacity = pv_snapshot_option(&node->state, protocol, ICING_OPTION_KEY_CACHE);
	struct icing_state *state = pv_secret_new(sizeof(*state));

	(void)worker;
	if (state == NULL)
		return NULL;
	state->synchronous = !node->state.settings.defers_slow_work;
	state->errors.enabled =
		pv_snapshot_option(&node->state, protocol, ICING_OPTION_ERRORS) == 0;
	state->errors.rate = pv_rate_of(error_rate, error_rate / 10);
	if (pv_icing_paths_init(&state->paths, capacity / KEYS_PER_PATH + 1) == 0 &&
	    pv_set_cache_init(&state->tag_keys, capacity) == 0 &&
	    pv_icing_pop_keys_init(&state->pop_keys, node, capacity) == 0)
		return state;
	detach(state);
	return NULL;
}

/*
 * Implements instance.generation. Returns a number that changes with the nodes' public keys, the
 * revoked nodes and the revoked tags, on which the caches depend.
 */
static uint64_t generation(const struct pv_node *node, const struct pv_protocol *protocol)
{
	(void)protocol;
	return node->network_generation;
}

/*
 * Implements packet.poll. Hands out the errors that this worker has made or, if there are none,
 * retries held packets.
 */
static void poll_icing(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	pv_icing_emit_errors(batch);
	if (batch->n == 0)
		pv_icing_retry(worker, batch, flush);
}

/*
 * Implements instance.background, on another thread. Computes the PoP keys that the worker has
 * asked for, and returns whether there were any.
 */
static bool background(void *state)
{
	return pv_icing_pop_keys_answer(&((struct icing_state *)state)->pop_keys);
}

const struct pv_protocol pv_icing = {
	.name = "icing",
	.summary = "every node checks its own consent, the payload and every node before it",
	.id = ICING_PROTOCOL_ID,
	.kinds = PV_KIND_BIT(PV_KIND_DATA) | PV_KIND_BIT(PV_KIND_ERROR),
	.stamped = true,
	.binds_payload = true,
	.always_binds_fully = true,
	.has_tags = true,
	.options = options,
	.n_options = PV_COUNT(options),
	.counters = counters,
	.n_counters = PV_COUNT(counters),
	.format.header_len = header_len,
	.format.dissect = pv_icing_dissect,
	.format.read_packet_id = pv_icing_read_packet_id,
	.format.leg_id = pv_icing_leg_id,
	.instance.max_held = max_held,
	.setup.grant = pv_icing_grant,
	.setup.open = pv_icing_open,
	.setup.delegate = pv_icing_delegate,
	.instance.attach = attach,
	.instance.detach = detach,
	.instance.generation = generation,
	.packet.originate = pv_icing_originate,
	.packet.validate = pv_icing_validate,
	.packet.update = pv_icing_update,
	.packet.accept = pv_icing_accept,
	.packet.feedback = pv_icing_feedback,
	.packet.poll = poll_icing,
	.instance.background = background,
};

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The protocol tables, options and worker state of symphony and symphony-pr. A group of up to 16
 * packets shares one proof, so a node holds packets until their group is complete.
 *
 * The paper is He, Fu, Bu, Zhou, Miao and Ren, "Symphony: Path Validation at Scale". Sections and
 * equations in this folder are that paper's. docs/reference/symphony.md has the formats and the
 * departures.
 */
#include "protocols/symphony/internal.h"
#include "util/memory.h"

/* The places in a worker's lanes. When they run out, the oldest lane closes early. */
#define LANE_PLACES 1024U

/* symphony-pr lacks the last option: a router cannot check the DataHash of an incomplete group. */
static const struct pv_option options[] = {
	[SYMPHONY_OPTION_GROUP_SIZE] = {
		.name = "group_size",
		.meaning = "the most packets that share one proof",
		.scopes = PV_SCOPE_PATH,
		.words = (const char *const[]){ "16", "8", "4", "2", "1", NULL },
	},
	[SYMPHONY_OPTION_LANES] = {
		.name = "lanes",
		.meaning = "how many groups a gateway fills side by side for a path, by flow",
		.scopes = PV_SCOPE_NODE,
		.min = 1,
		.max = 64,
		.preset = 4,
	},
	[SYMPHONY_OPTION_FLUSH_AFTER] = {
		.name = "flush_after",
		.meaning = "how long a packet waits for others to form a group with",
		.scopes = PV_SCOPE_NODE,
		.duration = true,
		.max = 100000,
		.preset = 250,
	},
	[SYMPHONY_OPTION_REASSEMBLY_TIMEOUT] = {
		.name = "reassembly_timeout",
		.meaning = "how long a received packet waits for the rest of its group",
		.scopes = PV_SCOPE_NODE,
		.duration = true,
		.min = 10,
		.max = 1000000,
		.preset = 20000,
	},
	[SYMPHONY_OPTION_REASSEMBLY_PACKETS] = {
		.name = "reassembly_packets",
		.meaning = "the packets that a worker's incomplete groups have places for",
		.scopes = PV_SCOPE_NODE,
		.min = 4 * SYMPHONY_MAX_GROUP,
		.max = 65536,
		.preset = 4096,
	},
	[SYMPHONY_OPTION_PAYLOAD_CHECK] = PV_PAYLOAD_CHECK_OPTION,
};

/* Plain symphony lacks the last counter. */
static const char *const counters[] = {
	[SYMPHONY_GROUPS_FORMED] = "groups_formed",
	[SYMPHONY_FIRST_BUCKET] = "reassembled_in_10us",
	"reassembled_in_100us",
	"reassembled_in_1ms",
	"reassembled_in_10ms",
	"reassembled_in_100ms",
	[SYMPHONY_LAST_BUCKET] = "reassembled_later",
	[SYMPHONY_PACKETS_REGROUPED] = "packets_regrouped",
};

/*
 * Implements format.header_len. Returns the length for a group of one, the longest, since any
 * packet may end up alone.
 */
static size_t header_len(const struct pv_params *params)
{
	return symphony_header_len(params->protocol->variant, SYMPHONY_PROOF_LEN, 0, params->hops);
}

/* The places in a worker's two grids. A node that expects no sessions needs neither grid. */
struct limits {
	unsigned int lanes;
	unsigned int reassembly;
};

/*
 * Returns how many places a worker of @node needs in each grid. Only a node that forms groups has
 * lanes: a gateway, or a router of symphony-pr.
 */
static struct limits limits_of(const struct pv_node *node, const struct pv_protocol *protocol)
{
	if (!pv_node_expects_sessions(node, protocol))
		return (struct limits){ 0, 0 };
	return (struct limits){
		.lanes = node->state.settings.gateway || protocol->variant == SYMPHONY_PR
				 ? LANE_PLACES
				 : 0,
		.reassembly = pv_snapshot_option(&node->state, protocol,
						 SYMPHONY_OPTION_REASSEMBLY_PACKETS),
	};
}

/* Implements instance.max_held. Returns the places in both grids, including the spare ones. */
static unsigned int max_held(const struct pv_node *node, const struct pv_protocol *protocol)
{
	const struct limits limits = limits_of(node, protocol);

	return limits.lanes + limits.reassembly +
	       ((limits.lanes != 0) + (limits.reassembly != 0)) * SYMPHONY_SPARE_PLACES;
}

/* Implements instance.detach. Frees a worker's state and grids, even if partly built. */
static void detach(void *attached)
{
	struct symphony_state *state = attached;

	pv_symphony_grid_clear(&state->lanes);
	pv_symphony_grid_clear(&state->reassembly);
	pv_secret_free(state->payload_check);
	pv_secret_free(state);
}

/*
 * Implements instance.attach. Allocates a worker's state with its two grids and payload check,
 * derives the seed of the groups' identities, and picks the first GroupTag. Returns NULL on
 * failure.
 */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	const struct limits limits = limits_of(node, protocol);
	struct symphony_state *state = pv_secret_new(sizeof(*state));
	struct pv_block seed;

	if (state == NULL)
		return NULL;
	for (size_t g = 0; g < PV_BURST; g++)
		state->step_lead[g].bytes[0] = SYMPHONY_LABEL_STEP;
	seed = pv_epoch_key(node->aes, &node->identity.root, protocol->id, SYMPHONY_KEY_IDENTITIES,
			    0);
	memcpy(state->seed, &seed, sizeof(state->seed));
	sodium_memzero(&seed, sizeof(seed));
	state->n_lanes = pv_snapshot_option(&node->state, protocol, SYMPHONY_OPTION_LANES);
	/*
	 * The low bits of a GroupTag are the worker's number, as in a stamp. The others start at
	 * random, so that they differ from the last run's.
	 */
	pv_random(&state->next_tag, sizeof(state->next_tag));
	state->next_tag = state->next_tag * PV_MAX_WORKERS + worker;
	state->payload_check = pv_payload_check_new(
		node, pv_snapshot_option(&node->state, protocol, SYMPHONY_OPTION_PAYLOAD_CHECK));
	if (state->payload_check != NULL &&
	    pv_symphony_grid_init(
		    &state->lanes, limits.lanes, pv_snapshot_session_room(&node->state),
		    pv_snapshot_option(&node->state, protocol, SYMPHONY_OPTION_FLUSH_AFTER) *
			    PV_NS_PER_US) == 0 &&
	    pv_symphony_grid_init(
		    &state->reassembly, limits.reassembly, pv_snapshot_session_room(&node->state),
		    pv_snapshot_option(&node->state, protocol, SYMPHONY_OPTION_REASSEMBLY_TIMEOUT) *
			    PV_NS_PER_US) == 0)
		return state;
	detach(state);
	return NULL;
}

/*
 * Implements packet.poll. Closes the rows that have timed out, or all with @flush, and asks to be
 * woken for the next timeout. It then constructs or verifies one batch of groups. Lanes go first,
 * so that they have room for the packets that verified groups add by regrouping.
 */
static void poll(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	struct symphony_state *state = batch->state;

	pv_worker_wake_by(worker, pv_symphony_grid_expire(&state->lanes, batch->now_ns, flush));
	pv_worker_wake_by(worker,
			  pv_symphony_grid_expire(&state->reassembly, batch->now_ns, flush));
	if (!TAILQ_EMPTY(&state->lanes.closed))
		pv_symphony_construct(worker, batch);
	else if (!TAILQ_EMPTY(&state->reassembly.closed))
		pv_symphony_verify_rows(worker, batch);
}

/*
 * Implements instance.oldest_held. Returns the least pv_session_retired_in() among the sessions of
 * the rows in both grids, or UINT64_MAX if there are no rows. The result is not a time.
 */
static uint64_t oldest_held(const void *attached)
{
	const struct symphony_state *state = attached;

	return PV_MIN(pv_symphony_grid_oldest_held(&state->lanes),
		      pv_symphony_grid_oldest_held(&state->reassembly));
}

#define VARIANT(which, text)                                                                  \
	.name = (text), .id = 12 + (which), .variant = (which),                               \
	.kinds = PV_KIND_BIT(PV_KIND_DATA), .stamped = true, .routers_hold_sessions = true,   \
	.options = options, .counters = counters, .format.header_len = header_len,            \
	.format.dissect = pv_symphony_dissect,                                                \
	.format.read_packet_id = pv_symphony_read_packet_id,                                  \
	.format.leg_id = pv_leg_id_by_session, .format.group_size = symphony_group_size,      \
	.instance.max_held = max_held, .setup.grant = pv_symphony_grant,                      \
	.setup.open = pv_symphony_open, .instance.attach = attach, .instance.detach = detach, \
	.packet.originate = pv_symphony_originate, .packet.validate = pv_symphony_reassemble, \
	.packet.update = pv_symphony_update, .packet.accept = pv_symphony_accept,             \
	.packet.poll = poll, .instance.oldest_held = oldest_held

const struct pv_protocol pv_symphony = {
	VARIANT(SYMPHONY_PLAIN, "symphony"),
	.summary = "as opt, with one proof for a group of packets, which all fall together",
	.n_options = PV_COUNT(options),
	.n_counters = PV_COUNT(counters) - 1,
};

const struct pv_protocol pv_symphony_pr = {
	VARIANT(SYMPHONY_PR, "symphony-pr"),
	.summary = "as symphony, but routers regroup the packets that are left after a loss",
	.n_options = PV_COUNT(options) - 1,
	.n_counters = PV_COUNT(counters),
};

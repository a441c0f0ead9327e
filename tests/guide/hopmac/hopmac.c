/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * hopmac, the example protocol of docs/internals/adding-a-protocol.md, which quotes this file. Each
 * node i grants the sender a key K_i, and the sender writes a tag for each node:
 *
 *   C_i   = MAC(K_i, label || common header and stamp || SHA-256(payload))
 *   tag_i = the first half of C_i XOR the second half of C_(i-1)
 *
 * A node checks its tag, and XORs the second half of its C into the next tag. A tag is therefore
 * right only after the node before it has seen the packet.
 */
#include "core/hop_position.h"
#include "core/payload_check.h"
#include "core/session_key.h"
#include "core/worker.h"
#include "util/memory.h"

#define TAG_LEN ((size_t)8)

enum {
	LABEL_KEY = 0xf0, /* 2 blocks */
	LABEL_TAG = 0xf1, /* 4 blocks */
};

/* The purposes of a node's epoch keys. */
enum {
	KEY_SESSIONS,
};

struct header {
	struct pv_header common;
	pv_be64 stamp;
	uint8_t session_id[PV_BLOCK_LEN];
	uint8_t tags[][TAG_LEN]; /* of nodes 1 to n */
};

_Static_assert(sizeof(struct header) == 32, "wire size");

/* What a node keeps for one direction of a session in one epoch. */
struct leg {
	struct pv_block session_id;
	struct pv_hop_position at;
	struct pv_block keys[]; /* the sender has K_1 to K_n, and any other node its own */
};

/* A worker's columns, with a block for each packet of a batch. */
struct state {
	PV_COLUMN(key, PV_BURST);
	PV_COLUMN(label, PV_BURST);
	PV_COLUMN(stamped, PV_BURST);
	PV_COLUMN(hash[2], PV_BURST);
	PV_COLUMN(c, PV_BURST);
};

static size_t header_len(const struct pv_params *params)
{
	return sizeof(struct header) + params->hops * TAG_LEN;
}

static void dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	(void)protocol;
	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, sizeof(pv_be64));
	pv_fields_take(fields, "session_id", PV_FIELD_BYTES, PV_BLOCK_LEN);
	for (fields->hop = 1; fields->hop <= fields->common->hops; fields->hop++)
		pv_fields_take(fields, "tag", PV_FIELD_BYTES, TAG_LEN);
}

/* Grants the sender this node's key for @leg. The sender itself grants nothing. */
static int grant_key(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		     const struct pv_grant_part *downstream, struct pv_grant *grant,
		     struct pv_error *error)
{
	struct pv_block key;

	(void)downstream;
	(void)error;
	if (hop == 0)
		return 0;
	key = pv_own_session_key(grantor->node, grantor->aes, leg, KEY_SESSIONS, LABEL_KEY);
	pv_grant_add(grant, PV_FOR_SENDER, &key, sizeof(key));
	sodium_memzero(&key, sizeof(key));
	return 0;
}

/* Builds a struct leg. The sender copies the granted keys, and any other node derives its own. */
static int open_leg(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const size_t n_keys = hop == 0 ? leg->params->hops : 1;
	struct leg *out = pv_secret_new(sizeof(*out) + n_keys * sizeof(out->keys[0]));

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->session_id = pv_leg_session_id(leg);
	out->at = pv_hop_position_of(leg, hop);
	if (hop != 0) {
		out->keys[0] = pv_own_session_key(node, node->aes, leg, KEY_SESSIONS, LABEL_KEY);
		memcpy(key, &out->session_id, sizeof(*key));
		return 0;
	}
	for (size_t h = 0; h < n_keys; h++) {
		const struct pv_grant_part *part = &grants[h + 1].part[PV_FOR_SENDER];

		if (part->len != sizeof(out->keys[h]))
			return -EINVAL;
		memcpy(&out->keys[h], part->bytes, part->len);
	}
	return 0;
}

static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	struct state *state = pv_secret_new(sizeof(*state));

	(void)node;
	(void)protocol;
	(void)worker;
	for (size_t i = 0; state != NULL && i < PV_BURST; i++)
		state->label[i].bytes[0] = LABEL_TAG;
	return state;
}

static struct header *header_of(const struct pv_batch *batch, size_t i)
{
	return (struct header *)batch->packet[i]->data;
}

static const struct leg *leg_of(const struct pv_batch *batch, size_t i)
{
	return batch->leg[i];
}

/* Fills the columns of the live packets with what every node's MAC covers. */
static void gather(const struct pv_snapshot *snapshot, const struct pv_batch *batch)
{
	struct state *state = batch->state;
	struct pv_digest digests[PV_BURST];

	pv_hash_payloads(snapshot, batch, batch->live, digests);
	PV_FOR_EACH_BIT(i, batch->live) {
		pv_block_set(&state->stamped[i], pv_stamped_block(header_of(batch, i)));
		pv_block_set(&state->hash[0][i], pv_vector_load(digests[i].bytes));
		pv_block_set(&state->hash[1][i], pv_vector_load(digests[i].bytes + PV_BLOCK_LEN));
	}
}

/* Computes C for the packets in @which, side by side, each under key number @index of its leg. */
static void compute(struct pv_aes *aes, const struct pv_batch *batch, uint32_t which, size_t index)
{
	struct state *state = batch->state;
	const struct pv_block *message[] = { state->label, state->stamped, state->hash[0],
					     state->hash[1] };

	PV_FOR_EACH_BIT(i, which)
		state->key[i] = leg_of(batch, i)->keys[index];
	pv_aes_mac(aes, state->key, message, PV_COUNT(message), state->c, batch->n);
}

/* Returns the first (0) or second (1) @half of the C that compute() left for packet @i. */
static uint64_t half_of_c(const struct pv_batch *batch, size_t i, size_t half)
{
	return pv_load(((const struct state *)batch->state)->c[i].bytes + half * TAG_LEN, TAG_LEN);
}

static void originate(struct pv_worker *worker, struct pv_batch *batch)
{
	uint64_t masks[PV_BURST] = { 0 };
	uint32_t going = batch->live;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct header *header = (struct header *)pv_batch_push_header(batch, i);

		pv_put64(&header->stamp, pv_stamper_next(&worker->stamper));
		memcpy(header->session_id, &leg_of(batch, i)->session_id, PV_BLOCK_LEN);
	}
	gather(worker->snapshot, batch);

	/* The paths of a batch may differ in length. */
	for (size_t h = 0; going != 0; h++) {
		compute(worker->aes, batch, going, h);
		PV_FOR_EACH_BIT(i, going) {
			pv_store(header_of(batch, i)->tags[h], half_of_c(batch, i, 0) ^ masks[i],
				 TAG_LEN);
			masks[i] = half_of_c(batch, i, 1);
			if (h + 1 == leg_of(batch, i)->at.hops)
				going &= ~(UINT32_C(1) << i);
		}
	}
}

/* Checks that packet @i has the fixed part of the header, and a current stamp and epoch. */
static enum pv_verdict check_front(struct pv_batch *batch, struct pv_window window, size_t i)
{
	if (batch->packet[i]->len < sizeof(struct header))
		return PV_DROP_TRUNCATED;
	return pv_batch_check_time(batch, window, i, &header_of(batch, i)->stamp);
}

/* Checks a packet's length, hop index and ingress link against its session. */
static enum pv_verdict check_leg(struct pv_packet *packet, const struct leg *leg)
{
	if (!pv_packet_fit(packet, packet->session->header_len))
		return PV_DROP_TRUNCATED;
	return pv_hop_position_check(&leg->at, packet);
}

/* Compares this node's tag, and sets the identity of packet @i for the replay filter. */
static enum pv_verdict check_tag(struct pv_batch *batch, size_t i)
{
	const struct header *header = header_of(batch, i);

	if (pv_load(header->tags[header->common.hop - 1], TAG_LEN) != half_of_c(batch, i, 0))
		return PV_DROP_BAD_PROOF;
	batch->identity[i] = half_of_c(batch, i, 1);
	return PV_FORWARD;
}

static void validate(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_snapshot *snapshot = worker->snapshot;
	const struct pv_window window = pv_window_at(&snapshot->settings.timing, batch->now_ns);

	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i, check_front(batch, window, i));
	pv_session_table_find_all(&snapshot->inbound, batch, offsetof(struct header, session_id));
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i, check_leg(batch->packet[i], leg_of(batch, i)));
	gather(snapshot, batch);
	compute(worker->aes, batch, batch->live, 0);
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i, check_tag(batch, i));
}

static void update(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		struct header *header = header_of(batch, i);
		uint8_t *next = header->tags[header->common.hop++];

		pv_store(next, pv_load(next, TAG_LEN) ^ half_of_c(batch, i, 1), TAG_LEN);
		batch->packet[i]->interface = leg_of(batch, i)->at.egress;
		batch->packet[i]->verdict = PV_FORWARD;
	}
}

const struct pv_protocol pv_hopmac = {
	.name = "hopmac",
	.summary = "every node checks the source, the payload and the node before it",
	.id = 255,
	.kinds = PV_KIND_BIT(PV_KIND_DATA),
	.stamped = true,
	.routers_hold_sessions = true,
	.format.header_len = header_len,
	.format.dissect = dissect,
	.setup.grant = grant_key,
	.setup.open = open_leg,
	.instance.attach = attach,
	.instance.detach = pv_secret_free,
	.packet.originate = originate,
	.packet.validate = validate,
	.packet.update = update,
};

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ppm, probabilistic packet marking: the example of docs/internals/adding-a-protocol.md, which
 * quotes this file. A header has room for one router's mark, whatever the length of the path:
 *
 *   mark = MAC(K_i, label || common header and stamp)                        by router i
 *   tag  = MAC(K_n, label || common header and stamp || SHA-256(payload))    by the sender
 *
 * Router i overwrites the mark with the probability 1/i, so every router's marks arrive equally
 * often. The receiver, node n, has all keys. It drops a packet whose tag is wrong, and concludes
 * that the traffic has left its path when one router's marks have stayed away for too long.
 */
#include "core/hop_position.h"
#include "core/payload_check.h"
#include "core/session_data.h"
#include "core/session_key.h"
#include "util/memory.h"

#define MAC_LEN ((size_t)8)

enum {
	LABEL_KEY = 0xf0,  /* 2 blocks */
	LABEL_TAG = 0xf1,  /* 4 blocks */
	LABEL_MARK = 0xf2, /* 2 blocks */
};

/* The purposes of a node's epoch keys. */
enum {
	KEY_SESSIONS,
};

enum {
	OPTION_PATIENCE,
};

static const struct pv_option options[] = {
	[OPTION_PATIENCE] = { .name = "patience",
			      .meaning = "how many of a router's marks may fail to come in a row",
			      .scopes = PV_SCOPE_NODE,
			      .min = 1,
			      .max = 1000,
			      .preset = 20 },
};

enum {
	MARKS_MADE,
};

enum {
	GOOD_MARKS,
	BAD_MARKS,
};

static const char *const counters[] = { [MARKS_MADE] = "marks_made" };
static const char *const session_counters[] = {
	[GOOD_MARKS] = "good_marks", [BAD_MARKS] = "bad_marks"
};

struct header {
	struct pv_header common;
	pv_be64 stamp;
	uint8_t session_id[PV_BLOCK_LEN];
	uint8_t marker; /* the router that made the mark, or 0 */
	uint8_t mark[MAC_LEN];
	uint8_t tag[MAC_LEN];
};

_Static_assert(sizeof(struct header) == 49, "wire size");

/* What a node keeps for one direction of a session in one epoch. */
struct leg {
	struct pv_block session_id;
	struct pv_hop_position at;
	/* The first is K_i at a router and K_n at an end. The receiver also has K_i as keys[i]. */
	struct pv_block keys[];
};

/* What one worker of the receiver knows of a session. */
struct history {
	uint64_t packets;
	uint64_t last_marked[PV_MAX_HOPS]; /* by router: the value of packets at its latest mark */
};

/* A worker's columns, with a block for each packet of a batch. */
struct state {
	PV_COLUMN(key, PV_BURST);
	PV_COLUMN(tag_label, PV_BURST);
	PV_COLUMN(mark_label, PV_BURST);
	PV_COLUMN(stamped, PV_BURST);
	PV_COLUMN(hash[2], PV_BURST);
	PV_COLUMN(mac, PV_BURST);
};

static size_t header_len(const struct pv_params *params)
{
	(void)params;
	return sizeof(struct header);
}

static void dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	(void)protocol;
	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, sizeof(pv_be64));
	pv_fields_take(fields, "session_id", PV_FIELD_BYTES, PV_BLOCK_LEN);
	pv_fields_take(fields, "marker", PV_FIELD_NUMBER, 1);
	pv_fields_take(fields, "mark", PV_FIELD_BYTES, MAC_LEN);
	pv_fields_take(fields, "tag", PV_FIELD_BYTES, MAC_LEN);
}

/* A router grants its key for @leg to the receiver, and the receiver its own to the sender. */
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
	pv_grant_add(grant, hop < leg->params->hops ? PV_FOR_RECEIVER : PV_FOR_SENDER, &key,
		     sizeof(key));
	sodium_memzero(&key, sizeof(key));
	return 0;
}

static int take_key(struct pv_block *key, const struct pv_grant_part *part)
{
	if (part->len != sizeof(*key))
		return -EINVAL;
	memcpy(key, part->bytes, part->len);
	return 0;
}

/* Builds a struct leg from the node's own key and those that it was granted. */
static int open_leg(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const size_t hops = leg->params->hops, n_keys = hop == hops ? hops : 1;
	struct leg *out = pv_secret_new(sizeof(*out) + n_keys * sizeof(out->keys[0]));
	int ret = 0;

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->session_id = pv_leg_session_id(leg);
	out->at = pv_hop_position_of(leg, hop);
	if (hop == 0)
		return take_key(&out->keys[0], &grants[hops].part[PV_FOR_SENDER]);
	out->keys[0] = pv_own_session_key(node, node->aes, leg, KEY_SESSIONS, LABEL_KEY);
	memcpy(key, &out->session_id, sizeof(*key));
	for (size_t router = 1; ret == 0 && router < n_keys; router++)
		ret = take_key(&out->keys[router], &grants[router].part[PV_FOR_RECEIVER]);
	return ret;
}

static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	struct state *state = pv_secret_new(sizeof(*state));

	(void)node;
	(void)protocol;
	(void)worker;
	for (size_t i = 0; state != NULL && i < PV_BURST; i++) {
		state->tag_label[i].bytes[0] = LABEL_TAG;
		state->mark_label[i].bytes[0] = LABEL_MARK;
	}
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

/* Returns the MAC that compute_tags() or compute_marks() has left for packet @i. */
static uint64_t mac_of(const struct pv_batch *batch, size_t i)
{
	return pv_load(((const struct state *)batch->state)->mac[i].bytes, MAC_LEN);
}

/* Computes the tags of the live packets, side by side. */
static void compute_tags(struct pv_worker *worker, const struct pv_batch *batch)
{
	struct state *state = batch->state;
	const struct pv_block *message[] = { state->tag_label, state->stamped, state->hash[0],
					     state->hash[1] };
	struct pv_digest digests[PV_BURST];

	pv_hash_payloads(worker->snapshot, batch, batch->live, digests);
	PV_FOR_EACH_BIT(i, batch->live) {
		state->key[i] = leg_of(batch, i)->keys[0];
		pv_block_set(&state->stamped[i], pv_stamped_block(header_of(batch, i)));
		pv_block_set(&state->hash[0][i], pv_vector_load(digests[i].bytes));
		pv_block_set(&state->hash[1][i], pv_vector_load(digests[i].bytes + PV_BLOCK_LEN));
	}
	pv_aes_mac(worker->aes, state->key, message, PV_COUNT(message), state->mac, batch->n);
}

/* Computes the marks of the packets in @which, each of whose markers is a router of its path. */
static void compute_marks(struct pv_worker *worker, const struct pv_batch *batch, uint32_t which)
{
	struct state *state = batch->state;
	const struct pv_block *message[] = { state->mark_label, state->stamped };

	PV_FOR_EACH_BIT(i, which) {
		const struct header *header = header_of(batch, i);

		state->key[i] = leg_of(batch, i)->keys[batch->at_end ? header->marker : 0];
		pv_block_set(&state->stamped[i], pv_stamped_block(header));
	}
	pv_aes_mac(worker->aes, state->key, message, PV_COUNT(message), state->mac, batch->n);
}

static void originate(struct pv_worker *worker, struct pv_batch *batch)
{
	PV_FOR_EACH_BIT(i, batch->live) {
		struct header *header = (struct header *)pv_batch_push_header(batch, i);

		pv_put64(&header->stamp, pv_stamper_next(&worker->stamper));
		memcpy(header->session_id, &leg_of(batch, i)->session_id, PV_BLOCK_LEN);
		header->marker = 0;
		pv_store(header->mark, 0, MAC_LEN);
	}
	compute_tags(worker, batch);
	PV_FOR_EACH_BIT(i, batch->live)
		pv_store(header_of(batch, i)->tag, mac_of(batch, i), MAC_LEN);
}

/* Checks that packet @i has its header and payload, and a current stamp and epoch. */
static enum pv_verdict check_front(struct pv_batch *batch, struct pv_window window, size_t i)
{
	if (!pv_packet_fit(batch->packet[i], sizeof(struct header)))
		return PV_DROP_TRUNCATED;
	return pv_batch_check_time(batch, window, i, &header_of(batch, i)->stamp);
}

static void validate(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_snapshot *snapshot = worker->snapshot;
	const struct pv_window window = pv_window_at(&snapshot->settings.timing, batch->now_ns);

	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i, check_front(batch, window, i));
	pv_session_table_find_all(&snapshot->inbound, batch, offsetof(struct header, session_id));
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_require(batch, i,
				 pv_hop_position_check(&leg_of(batch, i)->at, batch->packet[i]));
	if (!batch->at_end)
		return;
	compute_tags(worker, batch);
	PV_FOR_EACH_BIT(i, batch->live) {
		batch->identity[i] = mac_of(batch, i);
		if (pv_load(header_of(batch, i)->tag, MAC_LEN) != mac_of(batch, i))
			pv_batch_decide(batch, i, PV_DROP_BAD_END_PROOF);
	}
}

static void update(struct pv_worker *worker, struct pv_batch *batch)
{
	uint32_t chosen = 0;

	PV_FOR_EACH_BIT(i, batch->live) {
		struct header *header = header_of(batch, i);

		if (pv_rng_chance(&worker->rng, 1, header->common.hop)) {
			header->marker = header->common.hop;
			chosen |= UINT32_C(1) << i;
			batch->counters[MARKS_MADE]++;
		}
		header->common.hop++;
		batch->packet[i]->interface = leg_of(batch, i)->at.egress;
		batch->packet[i]->verdict = PV_FORWARD;
	}
	compute_marks(worker, batch, chosen);
	PV_FOR_EACH_BIT(i, chosen)
		pv_store(header_of(batch, i)->mark, mac_of(batch, i), MAC_LEN);
}

/*
 * Returns what @history says of the path of @session. A router that is on it lets @patience of its
 * marks fail to come in a row with a probability below e^-patience.
 */
static struct pv_path_finding judge(const struct history *history, const struct pv_session *session,
				    uint64_t patience)
{
	struct pv_path_finding finding = { .conclusion = PV_ON_PATH };

	for (unsigned int router = 1; router < session->hops; router++) {
		if (history->packets - history->last_marked[router] >
		    patience * (session->hops - 1)) {
			/* The source receives the replies, whose hops count from the other end. */
			finding.suspect = session->hop == 0 ? session->hops - router : router;
			finding.conclusion = PV_OFF_PATH;
			break;
		}
		if (history->last_marked[router] == 0)
			finding.conclusion = PV_UNDECIDED;
	}
	return finding;
}

/* Notes that a packet of @session has come with a good mark of @router, or with none if it is 0. */
static void note_packet(struct pv_worker *worker, const struct pv_session *session,
			unsigned int router, uint64_t now_ns)
{
	struct history *history = pv_worker_session_data(worker, session);
	struct pv_path_finding finding;

	history->last_marked[router] = ++history->packets;
	if (session->hops > 1)
		pv_worker_session_counters(worker, session)[router != 0 ? GOOD_MARKS : BAD_MARKS]++;
	finding = judge(history, session,
			pv_snapshot_option(worker->snapshot, session->protocol, OPTION_PATIENCE));
	finding.since_ns = now_ns;
	pv_worker_conclude(worker, session, finding);
}

/* Marks are counted here and not in validate(), so that a replayed packet is no evidence. */
static void accept_marks(struct pv_worker *worker, struct pv_batch *batch)
{
	uint32_t marked = 0;

	PV_FOR_EACH_BIT(i, batch->live) {
		const struct header *header = header_of(batch, i);

		if (header->marker != 0 && header->marker < header->common.hops)
			marked |= UINT32_C(1) << i;
	}
	compute_marks(worker, batch, marked);
	PV_FOR_EACH_BIT(i, batch->live) {
		const struct header *header = header_of(batch, i);
		const bool good =
			marked >> i & 1 && pv_load(header->mark, MAC_LEN) == mac_of(batch, i);

		note_packet(worker, batch->packet[i]->session, good ? header->marker : 0,
			    batch->now_ns);
		pv_packet_deliver(batch->packet[i]);
	}
}

const struct pv_protocol pv_ppm = {
	.name = "ppm",
	.summary = "routers mark a sample of the packets, and the destination misses their marks",
	.id = 255,
	.kinds = PV_KIND_BIT(PV_KIND_DATA),
	.stamped = true,
	.misses_skips = true,
	.routers_verify_nothing = true,
	.routers_hold_sessions = true,
	.options = options,
	.n_options = PV_COUNT(options),
	.counters = counters,
	.n_counters = PV_COUNT(counters),
	.format.header_len = header_len,
	.format.dissect = dissect,
	.setup.grant = grant_key,
	.setup.open = open_leg,
	.instance.attach = attach,
	.instance.detach = pv_secret_free,
	.packet.originate = originate,
	.packet.validate = validate,
	.packet.update = update,
	.packet.accept = accept_marks,
	.session.data_len = sizeof(struct history),
	.session.counters = session_counters,
	.session.n_counters = PV_COUNT(session_counters),
	.session.concludes = true,
};

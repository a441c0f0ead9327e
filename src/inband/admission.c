/* SPDX-License-Identifier: BSD-3-Clause */
/* Filters, rate-limits and verifies the messages of set-up. */
#include "inband/admission.h"

/* In the place of a step, the duplicate filter has this for a sealed request. */
#define SEALED 0

/* Returns a message's name in the duplicate filter. Messages with one charter differ in @step. */
static struct pv_cache_name name_of(const struct pv_digest *hash, unsigned int step)
{
	struct pv_cache_name name = { { (uint8_t)step } };

	memcpy(name.bytes + 1, hash, sizeof(name) - 1);
	return name;
}

static bool is_duplicate(const struct pv_admission *admission, struct pv_cache_name name)
{
	return pv_set_cache_get(&admission->recent, &name, &(struct pv_block){ 0 });
}

static void remember(struct pv_admission *admission, struct pv_cache_name name)
{
	pv_set_cache_put(&admission->recent, &name, &(struct pv_block){ 0 });
}

/* Returns whether a message is current and no duplicate. Otherwise it counts as replayed. */
static bool is_new(struct pv_admission *admission, const struct pv_message *message)
{
	struct pv_agent_context *ctx = admission->exchange->ctx;
	const uint64_t skew_ns = ctx->config->network.timing.skew_ns;
	const struct pv_charter *charter = &message->charter;
	const bool fresh =
		charter->time_ns <= ctx->now_ns + skew_ns &&
		charter->time_ns >= pv_time_before(ctx->now_ns, skew_ns + PV_CHARTER_LIFE_NS) &&
		!is_duplicate(admission, name_of(&charter->hash, message->step));

	ctx->counters.replayed += !fresh;
	return fresh;
}

/* Charges a message to its link. Returns false, and counts it, if it is over the limit. */
static bool is_within_rate(struct pv_admission *admission, uint16_t interface)
{
	struct pv_agent_context *ctx = admission->exchange->ctx;
	const bool allowed = interface < ctx->node->state.n_interfaces &&
			     pv_setup_limit_take(&admission->links[interface].messages,
						 &ctx->config->settings, 1, ctx->now_ns);

	ctx->counters.limited += !allowed;
	return allowed;
}

/*
 * Does the same for a request that is sealed in a probe, and allows no more than a second's worth
 * at once. On a @session the session's source is charged instead of the link, since anyone can send
 * a request for a session that is not there yet.
 */
static bool is_within_sealed_rate(struct pv_admission *admission, uint16_t interface,
				  const struct pv_session *session)
{
	struct pv_agent_context *ctx = admission->exchange->ctx;
	const struct pv_network *network = &ctx->config->network;
	const uint64_t rate =
		ctx->config->settings.setup_rate / (session != NULL ? PV_ASKER_SETUP_SHARE : 1);
	struct pv_rate_limit *limit = NULL;
	bool allowed;

	if (session != NULL)
		limit = &pv_asker_limits(ctx, pv_network_node_with_id(network, session->source_id))
				 ->sealed;
	else if (interface < ctx->node->state.n_interfaces)
		limit = &admission->links[interface].sealed;
	allowed = limit != NULL && pv_rate_limit_take(limit, pv_rate_of(rate, rate), ctx->now_ns);
	ctx->counters.limited += !allowed;
	return allowed;
}

/* Returns this node's index on the path, or -1 if the message should not have come by this link. */
static int find_hop(const struct pv_net_node *self, const struct pv_message *message,
		    uint16_t interface, bool sealed)
{
	const struct pv_charter *charter = &message->charter;
	const int hop = pv_path_hop_of(&charter->path, self);
	const bool request = message->step == PV_STEP_REQUEST;

	if (hop < 0 || interface != pv_charter_link(charter, (unsigned int)hop, request))
		return -1;
	if (sealed != (message->step != PV_STEP_REFUSAL && pv_charter_is_private(charter)) ||
	    (sealed && hop != (int)charter->path.hops))
		return -1;
	if (charter->purpose != PV_FOR_SESSION && !charter->path.protocol->retroactive)
		return -1;
	if (pv_charter_distance(charter, (unsigned int)hop) + !request > pv_charter_reach(charter))
		return -1;
	return hop;
}

/* Verifies the charter's signature, and then reads the refusal or the entries, checking theirs. */
static bool verify(struct pv_exchange *exchange, const struct pv_message *message, unsigned int hop,
		   struct pv_refusal *refusal)
{
	const bool end = hop == 0 || hop == message->charter.path.hops;

	if (!pv_charter_verify(&message->charter))
		return false;
	if (message->step == PV_STEP_REFUSAL)
		return pv_message_read_refusal(message, hop, refusal);
	return pv_message_read_entries(message, hop, end ? &exchange->ctx->node->identity : NULL,
				       &exchange->grants);
}

/*
 * Reads and verifies a message, and hands it to the exchange. Returns false if it is turned away.
 */
static bool admit(struct pv_admission *admission, struct pv_message *message, uint16_t interface,
		  bool sealed)
{
	struct pv_exchange *exchange = admission->exchange;
	struct pv_agent_context *ctx = exchange->ctx;
	const bool request = message->step == PV_STEP_REQUEST;
	const struct pv_node_settings *settings = &ctx->config->settings;
	struct pv_charter *charter = &message->charter;
	struct pv_refusal refusal;
	struct pv_asker_limits *limits;
	struct pv_setup_limit *asker;
	struct pv_error error;
	int hop;

	if (pv_charter_read(charter, &ctx->config->network, &error) < 0) {
		if (request)
			pv_exchange_refuse(exchange, charter, interface, PV_CAUSE_REFUSED,
					   error.message);
		ctx->counters.invalid += !request;
		return false;
	}
	/* An asker is charged only for a valid signature, so nobody can use up another's rate. */
	limits = pv_asker_limits(ctx, charter->path.node[pv_charter_asker(charter)]);
	asker = request ? &limits->requests : &limits->answers;
	if (!pv_setup_limit_allows(asker, settings, PV_ASKER_SETUP_SHARE, ctx->now_ns)) {
		ctx->counters.limited++;
		return false;
	}
	hop = find_hop(ctx->config->self, message, interface, sealed);
	if (hop < 0 || !verify(exchange, message, (unsigned int)hop, &refusal)) {
		ctx->counters.invalid++;
		return false;
	}
	pv_setup_limit_take(asker, settings, PV_ASKER_SETUP_SHARE, ctx->now_ns);
	remember(admission, name_of(&charter->hash, message->step));
	if (message->step == PV_STEP_REFUSAL)
		pv_exchange_take_refusal(exchange, message, (unsigned int)hop, &refusal);
	else
		pv_exchange_take(exchange, message, (unsigned int)hop);
	return true;
}

void pv_admission_check(struct pv_admission *admission, uint16_t interface, struct pv_span bytes)
{
	struct pv_message message;

	if (!pv_message_split(&message, bytes))
		admission->exchange->ctx->counters.invalid++;
	else if (is_new(admission, &message) && is_within_rate(admission, interface))
		admit(admission, &message, interface, false);
	sodium_memzero(&admission->exchange->grants, sizeof(admission->exchange->grants));
}

void pv_admission_check_sealed(struct pv_admission *admission, const struct pv_session *session,
			       uint16_t interface, struct pv_span sealed)
{
	struct pv_agent_context *ctx = admission->exchange->ctx;
	const struct pv_identity *identity = &ctx->node->identity;
	uint8_t bytes[3 + PV_CHARTER_MAX_LEN];
	const struct pv_span plain = { bytes, sealed.len - crypto_box_SEALBYTES };
	struct pv_message message;
	struct pv_digest hash;

	crypto_hash_sha256(hash.bytes, sealed.data, sealed.len);
	if (is_duplicate(admission, name_of(&hash, SEALED))) {
		ctx->counters.replayed++;
		return;
	}
	if (!is_within_sealed_rate(admission, interface, session))
		return;
	if (plain.len > sizeof(bytes) ||
	    crypto_box_seal_open(bytes, sealed.data, sealed.len, identity->public_key.exchange,
				 identity->exchange) < 0 ||
	    !pv_message_split(&message, plain) || message.step != PV_STEP_REQUEST)
		ctx->counters.invalid++;
	else if (is_new(admission, &message) && admit(admission, &message, interface, true))
		remember(admission, name_of(&hash, SEALED));
}

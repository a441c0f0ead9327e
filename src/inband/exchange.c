/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Handles requests, answers and refusals at one node.
 *
 * Grants chain from a leg's receiver back to its sender. So a request builds the reverse leg for
 * the destination, and an answer the forward leg for the source. A node grants the other leg too,
 * for its receiver, with an empty downstream part.
 */
#include <stdio.h>

#include "inband/exchange.h"
#include "inband/probing.h"
#include "provision/audit.h"
#include "provision/audited_paths.h"

#define FETCH_RETRY_NS (2 * PV_NS_PER_S)

/* What a probe adds to the request that is sealed in it. */
#define SEALED_OVERHEAD (sizeof(struct pv_probe) + crypto_box_SEALBYTES)

/* Each new path of a retroactive protocol makes the node write a file. */
#define NEW_PATHS_RATE pv_rate_of(5, 50)

/* Checks that the node may grant the charter's epoch, given that its consent ends at @until_ns. */
static int check_epoch(const struct pv_agent_context *ctx, const struct pv_charter *charter,
		       uint64_t until_ns, struct pv_error *error)
{
	const struct pv_timing *timing = &charter->params.timing;
	const uint64_t now_ns = ctx->now_ns, epoch = charter->epoch;
	char until[PV_TIME_TEXT_SIZE];

	if (charter->purpose != PV_FOR_SESSION) {
		if (pv_audit_is_answered(&ctx->node->state.settings, epoch, now_ns))
			return 0;
		return pv_fail(error, ERANGE, "audit_epochs: it does not answer for then");
	}
	if (epoch > pv_last_due_epoch(timing, now_ns + timing->skew_ns))
		return pv_fail(error, EPERM, "it grants no keys that far ahead; check the clocks");
	if (epoch < pv_oldest_epoch(timing, now_ns))
		return -ESTALE;
	if (until_ns <= PV_MAX(now_ns, epoch * timing->epoch_ns))
		return pv_fail(error, EPERM, "policy: its consent ends at %s; move 'until'",
			       pv_format_time(until, until_ns));
	return 0;
}

/* Checks the charter against the node's policy, and sets @until_ns to when the consent ends. */
static int consent(const struct pv_agent_context *ctx, const struct pv_charter *charter,
		   unsigned int hop, uint64_t *until_ns, struct pv_error *error)
{
	const struct pv_config *config = ctx->config;
	const size_t skip = strlen(config->file) + strlen(": ");

	if (!pv_charter_is_recent_enough(charter, &config->network))
		return pv_fail(error, EPERM,
			       "min_setup_version: it does not take version %u of set-up; upgrade "
			       "the path's nodes",
			       charter->version);
	/* A source that took another's tags could not be shut out by revoking its own. */
	if (!pv_path_has_own_tags(&charter->path))
		return pv_fail(error, EPERM, "tags: in band, a source gets only its own");
	if (pv_config_consent(config, &charter->path, hop, until_ns, error) == 0)
		return check_epoch(ctx, charter, *until_ns, error);
	/* The asker gets this message, so strip the name of the node's file from its start. */
	if (strlen(error->message) > skip)
		memmove(error->message, error->message + skip, strlen(error->message + skip) + 1);
	return -EPERM;
}

/* Writes this node's grants for both legs into exchange->grants, beside those of the others. */
static int grant(struct pv_exchange *exchange, const struct pv_charter *charter, unsigned int hop,
		 uint64_t until_ns, struct pv_error *error)
{
	const struct pv_setup_ops *setup = &charter->path.protocol->setup;
	const struct pv_node *node = exchange->ctx->node;
	const struct pv_grantor grantor = { .node = node, .aes = node->aes, .until_ns = until_ns };

	for (size_t reverse = 0; reverse < 2; reverse++) {
		const unsigned int place = pv_place_of(charter, hop, reverse);
		struct pv_grant *own = &exchange->grants.of[reverse].hop[place];
		const struct pv_grant_part *next =
			place < charter->path.hops ? &own[1].part[PV_FOR_ALL] : NULL;
		struct pv_leg leg;

		pv_leg_init(&leg, &charter->params, reverse, charter->epoch);
		if (setup->grant(&grantor, &leg, place, next, own, error) < 0)
			return -EPERM;
	}
	return 0;
}

/*
 * Sends @body to the next node in the direction of @step, followed by this node's entry if @entry.
 */
static int pass_on(struct pv_exchange *exchange, const struct pv_charter *charter, unsigned int hop,
		   enum pv_step step, struct pv_span body, bool entry, struct pv_error *error)
{
	struct pv_writer out = { exchange->out, sizeof(exchange->out), 0, false };

	pv_message_begin(&out, step, charter->bytes);
	pv_write_bytes(&out, body.data, body.len);
	if (entry)
		pv_message_add_entry(&out, charter, step, hop, &exchange->grants,
				     &exchange->ctx->node->identity);
	if (out.failed)
		return pv_fail(error, EMSGSIZE, "the grants do not fit a message; take fewer hops");
	pv_transport_post(exchange->transport,
			  pv_charter_link(charter, hop, step != PV_STEP_REQUEST),
			  pv_written_since(&out, 0));
	return 0;
}

/*
 * Opens a session that the routers do not hear of, and returns its index. An audit may come long
 * after the session has gone, so its ends add it to their lists of audited paths.
 */
static int open_private(struct pv_exchange *exchange, const struct pv_charter *charter,
			unsigned int hop, uint64_t until_ns, struct pv_error *error)
{
	struct pv_agent_context *ctx = exchange->ctx;
	const struct pv_net_node *source = charter->path.node[0];
	const bool known = pv_session_states_have(exchange->sessions, source->id,
						  charter->params.number, &charter->digest);
	int index;

	if (!known && hop != 0 &&
	    !pv_rate_limit_take(&pv_asker_limits(ctx, source)->new_paths, NEW_PATHS_RATE,
				ctx->now_ns))
		return -EAGAIN;
	index = pv_session_states_open(exchange->sessions, charter, hop, &exchange->grants,
				       PV_BOTH_LEGS, until_ns, error);
	if (index < 0 || known ||
	    pv_audited_paths_add(ctx->config, &charter->path, &charter->params, error) == 0)
		return index;
	pv_session_states_drop(exchange->sessions, (uint32_t)index);
	return -EIO;
}

/*
 * Opens a private session at the source, and sends the request sealed in a probe on that session.
 */
static int ask_in_private(struct pv_exchange *exchange, const struct pv_charter *charter,
			  struct pv_error *error)
{
	uint8_t bytes[SEALED_OVERHEAD + 3 + PV_CHARTER_MAX_LEN] = { PV_PROBE_REQUEST };
	struct pv_writer out = { exchange->out, sizeof(exchange->out), 0, false };
	const int index = open_private(exchange, charter, 0, UINT64_MAX, error);
	struct pv_agent_packet packet;

	if (index < 0)
		return -EINVAL;
	pv_message_begin(&out, PV_STEP_REQUEST, charter->bytes);
	if (crypto_box_seal(bytes + sizeof(struct pv_probe), out.start, out.len,
			    charter->path.node[charter->path.hops]->key.exchange) < 0)
		return pv_fail(error, EINVAL, "the destination's public_key is no key; correct it");
	packet = pv_agent_probe(bytes, SEALED_OVERHEAD + out.len, (uint32_t)index,
				(uint16_t)exchange->ctx->counters.requests);
	exchange->ctx->io.send(exchange->ctx->io.context, &packet);
	return 0;
}

int pv_exchange_ask(struct pv_exchange *exchange, struct pv_charter *charter,
		    const struct pv_digest *digest, struct pv_error *error)
{
	const bool session = charter->purpose == PV_FOR_SESSION;
	uint8_t bytes[PV_CHARTER_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	int ret;

	exchange->ctx->counters.requests++;
	charter->time_ns = exchange->ctx->now_ns;
	/*
	 * No grant travels in private, and routers of release 0.1 must be able to pass a refusal
	 * on.
	 */
	if (pv_charter_is_private(charter))
		charter->version = 1;
	pv_charter_write(&out, charter, digest, &exchange->ctx->node->identity);
	if (!pv_charter_peek(charter, pv_written_since(&out, 0)) ||
	    pv_charter_read(charter, &exchange->ctx->config->network, error) < 0)
		return pv_fail(error, EINVAL, "the request cannot be written");
	if (pv_charter_is_private(charter))
		return ask_in_private(exchange, charter, error);
	ret = session ? grant(exchange, charter, 0, UINT64_MAX, error) : 0;
	if (ret == 0)
		ret = pass_on(exchange, charter, pv_charter_asker(charter), PV_STEP_REQUEST,
			      (struct pv_span){ NULL, 0 }, session, error);
	sodium_memzero(&exchange->grants, sizeof(exchange->grants));
	return ret;
}

static bool is_fetching(const struct pv_key_fetch *fetch, const struct pv_digest *digest,
			uint64_t epoch)
{
	return fetch->epoch == epoch && pv_digest_equal(&fetch->digest, digest);
}

int pv_exchange_fetch_keys(struct pv_exchange *exchange, const struct pv_path *path, uint64_t epoch,
			   struct pv_error *error)
{
	const struct pv_config *config = exchange->ctx->config;
	struct pv_charter charter = {
		.version = PV_SETUP_VERSION,
		.purpose = path->node[0] == config->self ? PV_FOR_SOURCES_AUDIT
							 : PV_FOR_DESTINATIONS_AUDIT,
		.epoch = epoch,
		.path = *path,
	};
	struct pv_key_fetch *fetch = &exchange->fetch;
	struct pv_digest digest;

	if (!path->protocol->retroactive || path->hops == 1 ||
	    path->node[pv_charter_asker(&charter)] != config->self)
		return pv_fail(error, EINVAL, "%s is no end of a path with routers to audit",
			       config->self->name);
	if (pv_path_params(path, &config->network, &charter.params, error) < 0)
		return -EINVAL;
	digest = pv_params_digest(&charter.params);
	if (!is_fetching(fetch, &digest, epoch) ||
	    exchange->ctx->now_ns - fetch->asked_ns >= FETCH_RETRY_NS) {
		if (!pv_agent_may_ask(exchange->ctx))
			return -EAGAIN;
		fetch->digest = digest;
		fetch->epoch = epoch;
		fetch->asked_ns = exchange->ctx->now_ns;
		fetch->result = -EAGAIN;
		return pv_exchange_ask(exchange, &charter, &digest, error) < 0 ? -EINVAL : -EAGAIN;
	}
	if (fetch->result != -EAGAIN)
		fetch->asked_ns = 0; /* the next audit asks anew */
	*error = fetch->error;
	return fetch->result;
}

/* Keeps the answer to an audit's request for the next call of pv_exchange_fetch_keys(). */
static void take_keys(struct pv_key_fetch *fetch, const struct pv_message *message)
{
	if (!is_fetching(fetch, &message->charter.digest, message->charter.epoch))
		return;
	memcpy(fetch->answer, message->bytes.data, message->bytes.len);
	fetch->answer_len = message->bytes.len;
	fetch->result = 0;
}

/* Opens the source's session on the grants of an answer. */
static int take_at_source(struct pv_exchange *exchange, const struct pv_charter *charter,
			  struct pv_error *error)
{
	struct pv_path_state *path =
		pv_path_states_find(exchange->sessions->paths, &charter->digest);
	int index;

	if (path == NULL || exchange->ctx->config->session_file != NULL)
		return -ESTALE; /* a reload has come between */
	if (grant(exchange, charter, 0, UINT64_MAX, error) < 0)
		return -EPERM;
	index = pv_session_states_open(exchange->sessions, charter, 0, &exchange->grants,
				       PV_BOTH_LEGS, UINT64_MAX, error);
	if (index < 0)
		return index;
	pv_path_state_granted(exchange->ctx, path, charter->epoch, charter->time_ns);
	if (charter->version > 1)
		pv_request_pacer_credit(&exchange->ctx->own_requests);
	if (exchange->sessions->of[index].version == PV_SETUP_VERSION)
		path->older_id = 0;
	pv_session_states_note_fallback(exchange->sessions, (uint32_t)index, path->older_id);
	return 0;
}

/* Grants a session as node @hop, opens what that node holds of it, and passes the message on. */
static int take_for_session(struct pv_exchange *exchange, const struct pv_message *message,
			    unsigned int hop, uint64_t until_ns, struct pv_error *error)
{
	const struct pv_charter *charter = &message->charter;
	const bool last = hop == charter->path.hops;
	/* A router has the grants of those before it on the leg that goes the message's way. */
	const unsigned int leg = PV_FORWARD_LEG << (message->step == PV_STEP_ANSWER);
	int ret;

	if (hop == 0)
		return take_at_source(exchange, charter, error);
	if (pv_charter_is_private(charter)) {
		struct pv_tagged_probe granted = { .head.type = PV_PROBE_GRANT };

		pv_put64(&granted.head.value, charter->epoch);
		ret = open_private(exchange, charter, hop, until_ns, error);
		if (ret >= 0)
			pv_probing_send(exchange->sessions, (uint32_t)ret,
					(uint16_t)charter->time_ns, granted, sizeof(granted.head));
		return PV_MIN(ret, 0);
	}
	ret = grant(exchange, charter, hop, until_ns, error);
	if (ret == 0 && pv_params_held_at(&charter->params, hop))
		ret = pv_session_states_open(exchange->sessions, charter, hop, &exchange->grants,
					     last ? PV_BOTH_LEGS : leg, until_ns, error);
	if (ret < 0)
		return ret;
	return pass_on(exchange, charter, hop, last ? PV_STEP_ANSWER : message->step,
		       last ? (struct pv_span){ NULL, 0 } : message->body, true, error);
}

/* Passes an audit's message on. Each router adds its keys to the answer, on the way back. */
static int take_for_audit(struct pv_exchange *exchange, const struct pv_message *message,
			  unsigned int hop, struct pv_error *error)
{
	const struct pv_charter *charter = &message->charter;
	const bool back = message->step == PV_STEP_ANSWER ||
			  pv_charter_distance(charter, hop) == pv_charter_reach(charter);

	if (back && grant(exchange, charter, hop, UINT64_MAX, error) < 0)
		return -EPERM;
	return pass_on(exchange, charter, hop, back ? PV_STEP_ANSWER : PV_STEP_REQUEST,
		       message->body, back, error);
}

/* Records why node @refuser will not go on with a request that this node has made. */
static void note_refusal(struct pv_exchange *exchange, const struct pv_charter *charter,
			 unsigned int refuser, enum pv_cause cause, const char *reason)
{
	struct pv_path_state *path = pv_path_states_waiting_for(exchange->sessions->paths, charter);
	const char *name = charter->path.node[refuser]->name;
	struct pv_key_fetch *fetch = &exchange->fetch;
	char trouble[PV_TROUBLE_SIZE];

	snprintf(trouble, sizeof(trouble), "%s %s: %.*s", name,
		 cause == PV_CAUSE_SILENCE ? "reports" : "refuses", PV_REASON_SIZE, reason);
	if (charter->purpose == PV_FOR_SESSION && path != NULL) {
		path->refused = cause == PV_CAUSE_REFUSED;
		pv_path_state_set_trouble(exchange->ctx, path, trouble);
	} else if (charter->purpose != PV_FOR_SESSION && fetch->result == -EAGAIN &&
		   is_fetching(fetch, &charter->digest, charter->epoch)) {
		pv_error_set(&fetch->error, "%s", trouble);
		memcpy(fetch->refuser, name, sizeof(fetch->refuser));
		fetch->result = cause == PV_CAUSE_EPOCH ? -ERANGE : -EPERM;
	}
}

/* Tells the asker, which may be this node, why node @hop will not go on. */
static void report_to_asker(struct pv_exchange *exchange, const struct pv_charter *charter,
			    unsigned int hop, enum pv_cause cause, const char *reason)
{
	if (hop == pv_charter_asker(charter))
		note_refusal(exchange, charter, hop, cause, reason);
	else
		pv_exchange_refuse(exchange, charter, pv_charter_link(charter, hop, true), cause,
				   reason);
}

/* Counts and logs a message that node @hop has agreed to, if it is of an earlier version. */
static void count_fallback(struct pv_agent_context *ctx, const struct pv_message *message,
			   unsigned int hop)
{
	const struct pv_charter *charter = &message->charter;
	const unsigned int asker = pv_charter_asker(charter);

	/* A router counts an exchange once, by its request. */
	if (charter->version == PV_SETUP_VERSION || pv_charter_is_private(charter) ||
	    (hop != asker && message->step != PV_STEP_REQUEST))
		return;
	ctx->counters.fallbacks++;
	if (hop != asker)
		pv_agent_warn(
			ctx,
			"warning: %s asks for the path '%s' in version %u of set-up, since it "
			"or a node that its status names has no later one",
			charter->path.node[asker]->name, charter->path.name, charter->version);
}

void pv_exchange_take(struct pv_exchange *exchange, const struct pv_message *message,
		      unsigned int hop)
{
	const struct pv_charter *charter = &message->charter;
	const bool session = charter->purpose == PV_FOR_SESSION;
	struct pv_error error;
	uint64_t until_ns;
	int ret;

	if (!session && hop == pv_charter_asker(charter)) {
		take_keys(&exchange->fetch, message);
		return;
	}
	ret = consent(exchange->ctx, charter, hop, &until_ns, &error);
	if (ret == 0)
		ret = session ? take_for_session(exchange, message, hop, until_ns, &error)
			      : take_for_audit(exchange, message, hop, &error);
	if (ret == 0)
		count_fallback(exchange->ctx, message, hop);
	exchange->ctx->counters.granted += ret == 0;
	exchange->ctx->counters.replayed += ret == -ESTALE;
	exchange->ctx->counters.limited += ret == -EAGAIN;
	if (ret < 0 && ret != -ESTALE && ret != -EAGAIN)
		report_to_asker(exchange, charter, hop,
				ret == -ERANGE ? PV_CAUSE_EPOCH : PV_CAUSE_REFUSED, error.message);
}

void pv_exchange_refuse(struct pv_exchange *exchange, const struct pv_charter *charter,
			uint16_t interface, enum pv_cause cause, const char *reason)
{
	struct pv_writer out = { exchange->out, sizeof(exchange->out), 0, false };

	pv_message_write_refusal(&out, charter, exchange->ctx->config->self->id, cause, reason,
				 &exchange->ctx->node->identity);
	pv_transport_post(exchange->transport, interface, pv_written_since(&out, 0));
	if (cause != PV_CAUSE_REFUSED)
		return;
	exchange->ctx->counters.refused++;
	pv_agent_warn(exchange->ctx, "refused a request: %s", reason);
}

/*
 * Asks again in the earlier version of set-up in which a node has refused. An end always asks in
 * the latest version first. Only a refusal that a node of the path has signed leads here, so nobody
 * else can cause a fallback, and the node that did is known. A source names that node in its
 * probes.
 */
static void fall_back(struct pv_exchange *exchange, const struct pv_charter *refused,
		      const struct pv_refusal *refusal)
{
	struct pv_path_state *path = pv_path_states_waiting_for(exchange->sessions->paths, refused);
	const struct pv_net_node *older = refused->path.node[refusal->hop];
	struct pv_charter charter = { .version = refusal->version,
				      .purpose = refused->purpose,
				      .epoch = refused->epoch,
				      .path = refused->path };
	struct pv_error error;

	if (charter.purpose != PV_FOR_SESSION)
		pv_agent_warn(exchange->ctx,
			      "warning: the audit of the path '%s' falls back to version %u of "
			      "set-up, since %s has no later one" PV_FALLBACK_CURE,
			      charter.path.name, charter.version, older->name);
	else if (path != NULL)
		path->older_id = older->id;
	else
		return;
	if (pv_exchange_ask(exchange, &charter, &refused->digest, &error) < 0)
		pv_agent_warn(exchange->ctx, "warning: the path '%s': %s", charter.path.name,
			      error.message);
}

void pv_exchange_take_refusal(struct pv_exchange *exchange, const struct pv_message *message,
			      unsigned int hop, const struct pv_refusal *refusal)
{
	const struct pv_charter *charter = &message->charter;

	if (hop != pv_charter_asker(charter))
		pv_transport_post(exchange->transport, pv_charter_link(charter, hop, true),
				  message->bytes);
	else if (refusal->version == charter->version)
		note_refusal(exchange, charter, refusal->hop, refusal->cause, refusal->reason);
	else if (refusal->version < exchange->ctx->config->network.min_setup_version)
		note_refusal(
			exchange, charter, refusal->hop, PV_CAUSE_REFUSED,
			"its release is too old for min_setup_version; upgrade it, or lower that "
			"setting on all nodes");
	else
		fall_back(exchange, charter, refusal);
}

/* Reports the next node as silent, if the message that it has not acknowledged is a request. */
static void report_silence(struct pv_exchange *exchange, struct pv_span bytes)
{
	const struct pv_config *config = exchange->ctx->config;
	struct pv_message message;
	struct pv_charter *charter = &message.charter;
	struct pv_error error;
	unsigned int hop, next;

	if (!pv_message_split(&message, bytes) || message.step != PV_STEP_REQUEST ||
	    pv_charter_read(charter, &config->network, &error) < 0)
		return;
	hop = (unsigned int)pv_path_hop_of(&charter->path, config->self);
	next = pv_charter_distance(charter, pv_charter_distance(charter, hop) + 1);
	pv_error_set(&error, "%s does not answer; check that node, its link, its key and its clock",
		     charter->path.node[next]->name);
	report_to_asker(exchange, charter, hop, PV_CAUSE_SILENCE, error.message);
}

void pv_exchange_tick(struct pv_exchange *exchange)
{
	const struct pv_other_messages *other = &exchange->ctx->other;
	struct pv_span message;

	while (pv_transport_tick(exchange->transport, &message)) {
		if (message.data[0] >= PV_STEP_OTHER)
			other->note_silence(other->context, message);
		else
			report_silence(exchange, message);
	}
}

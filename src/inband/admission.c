/* SPDX-License-Identifier: BSD-3-Clause */
/* The checks that a message passes. Nothing dear is done for one before the limits have allowed it.
 */
#include "inband/agent_state.h"
#include "inband/duplicate_filter.h"

/* Beside the steps, as a kind of what has been seen. */
#define SEALED 0

static bool is_new(struct pv_agent *agent, const struct pv_message *message)
{
	const uint64_t skew_ns = agent->node->state.settings.timing.skew_ns, now_ns = agent->now_ns;
	const struct pv_charter *charter = &message->charter;
	const bool fresh =
		charter->time_ns <= now_ns + skew_ns &&
		charter->time_ns >= pv_time_before(now_ns, skew_ns + PV_CHARTER_LIFE_NS) &&
		!pv_duplicate_filter_has(agent->seen, &charter->hash, message->step);

	agent->counters.replayed += !fresh;
	return fresh;
}

static bool link_may(struct pv_agent *agent, uint16_t interface, bool sealed)
{
	const bool may = interface < agent->node->state.n_interfaces &&
			 pv_rate_limit_take(&agent->plan.links[interface][sealed],
					    pv_agent_rate(agent, 1), agent->now_ns);

	agent->counters.limited += !may;
	return may;
}

/* Which node of the path this is, or -1 if the message has no business on that link. */
static int find_hop(const struct pv_agent *agent, const struct pv_message *message,
		    uint16_t interface, bool sealed)
{
	const struct pv_charter *charter = &message->charter;
	const int hop = pv_path_hop_of(&charter->path, agent->plan.config->self);
	const bool forward = (message->step == PV_STEP_REQUEST) == (pv_charter_asker(charter) == 0);

	if (hop < 0 || interface != (forward ? charter->params.hop[hop].ingress
					     : charter->params.hop[hop].egress))
		return -1;
	if (sealed != (message->step != PV_STEP_REFUSAL && pv_charter_is_private(charter)) ||
	    (sealed && hop != (int)charter->path.hops))
		return -1;
	if (charter->purpose != PV_FOR_SESSION && !charter->path.protocol->retroactive)
		return -1;
	return pv_charter_distance(charter, (unsigned int)hop) +
				       (message->step != PV_STEP_REQUEST) <=
			       pv_charter_reach(charter)
		       ? hop
		       : -1;
}

static bool verify(struct pv_agent *agent, const struct pv_message *message, unsigned int hop,
		   struct pv_refusal *refusal)
{
	const bool end = hop == 0 || hop == message->charter.path.hops;

	if (!pv_charter_verify(&message->charter))
		return false;
	if (message->step == PV_STEP_REFUSAL)
		return pv_message_read_refusal(message, hop, refusal);
	return pv_message_read_entries(message, hop, end ? &agent->node->identity : NULL,
				       &agent->grants);
}

/* Returns whether it was authentic. */
static bool judge(struct pv_agent *agent, struct pv_message *message, uint16_t interface,
		  bool sealed)
{
	const struct pv_network *network = &agent->plan.config->network;
	const bool request = message->step == PV_STEP_REQUEST;
	const struct pv_rate rate = pv_agent_rate(agent, 4);
	struct pv_charter *charter = &message->charter;
	struct pv_refusal refusal;
	struct pv_rate_limit *asker;
	struct pv_error error;
	int hop;

	if (pv_charter_read(charter, network, &error) < 0) {
		if (request)
			pv_exchange_refuse(agent, charter, interface, PV_CAUSE_REFUSED,
					   error.message);
		agent->counters.invalid += !request;
		return false;
	}
	/* An asker pays only once its signature has held, so nobody can use up another's share. */
	asker = &pv_agent_budgets_of(
		agent, charter->path.node[pv_charter_asker(charter)])[request ? PV_ASKERS_REQUESTS
									      : PV_ASKERS_ANSWERS];
	if (!pv_rate_limit_allows(asker, rate, agent->now_ns)) {
		agent->counters.limited++;
		return false;
	}
	hop = find_hop(agent, message, interface, sealed);
	if (hop < 0 || !verify(agent, message, (unsigned int)hop, &refusal)) {
		agent->counters.invalid++;
		return false;
	}
	pv_rate_limit_take(asker, rate, agent->now_ns);
	pv_duplicate_filter_add(agent->seen, &charter->hash, message->step);
	if (message->step == PV_STEP_REFUSAL)
		pv_exchange_take_refusal(agent, message, (unsigned int)hop, &refusal);
	else
		pv_exchange_take(agent, message, (unsigned int)hop);
	return true;
}

void pv_admission_check(struct pv_agent *agent, uint16_t interface, struct pv_span bytes)
{
	struct pv_message message;

	if (!pv_message_split(&message, bytes))
		agent->counters.invalid++;
	else if (is_new(agent, &message) && link_may(agent, interface, false))
		judge(agent, &message, interface, false);
	sodium_memzero(&agent->grants, sizeof(agent->grants));
}

/* Anyone can make one for a session that is not there yet, so those have a limit of their own. */
static bool sealed_may(struct pv_agent *agent, const struct pv_session *session, uint16_t interface)
{
	const struct pv_net_node *source;
	bool may;

	if (session == NULL)
		return link_may(agent, interface, true);
	source = pv_network_node_with_id(&agent->plan.config->network, session->source_id);
	may = pv_rate_limit_take(&pv_agent_budgets_of(agent, source)[PV_ASKERS_SEALED],
				 pv_agent_rate(agent, 4), agent->now_ns);
	agent->counters.limited += !may;
	return may;
}

void pv_admission_check_sealed(struct pv_agent *agent, const struct pv_session *session,
			       uint16_t interface, struct pv_span sealed)
{
	const struct pv_identity *identity = &agent->node->identity;
	uint8_t bytes[3 + PV_CHARTER_MAX_LEN];
	const struct pv_span plain = { bytes, sealed.len - crypto_box_SEALBYTES };
	struct pv_message message;
	struct pv_digest hash;

	crypto_hash_sha256(hash.bytes, sealed.data, sealed.len);
	if (pv_duplicate_filter_has(agent->seen, &hash, SEALED)) {
		agent->counters.replayed++;
		return;
	}
	if (!sealed_may(agent, session, interface))
		return;
	if (plain.len > sizeof(bytes) ||
	    crypto_box_seal_open(bytes, sealed.data, sealed.len, identity->public_key.exchange,
				 identity->exchange) < 0 ||
	    !pv_message_split(&message, plain) || message.step != PV_STEP_REQUEST)
		agent->counters.invalid++;
	else if (is_new(agent, &message) && judge(agent, &message, interface, true))
		pv_duplicate_filter_add(agent->seen, &hash, SEALED);
}

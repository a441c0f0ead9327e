/* SPDX-License-Identifier: BSD-3-Clause */
/* An end fetches the routers' keys for an audit: one epoch of one path at a time. */
#include "inband/agent_state.h"

#define RETRY_NS (2 * PV_NS_PER_S)

static bool is_for(const struct pv_key_fetch *fetch, const struct pv_digest *digest, uint64_t epoch)
{
	return fetch->epoch == epoch && memcmp(&fetch->digest, digest, sizeof(*digest)) == 0;
}

void pv_key_fetch_answered(struct pv_agent *agent, const struct pv_message *message)
{
	struct pv_key_fetch *fetch = &agent->fetch;

	if (!is_for(fetch, &message->charter.digest, message->charter.epoch))
		return;
	memcpy(fetch->answer, message->bytes.data, message->bytes.len);
	fetch->answer_len = message->bytes.len;
	fetch->result = 0;
}

void pv_key_fetch_refused(struct pv_agent *agent, const struct pv_charter *charter,
			  enum pv_cause cause, const char *trouble)
{
	struct pv_key_fetch *fetch = &agent->fetch;

	if (!is_for(fetch, &charter->digest, charter->epoch) || fetch->result != -EAGAIN)
		return;
	pv_error_set(&fetch->error, "%s", trouble);
	fetch->result = cause == PV_CAUSE_EPOCH ? -ERANGE : -EPERM;
}

int pv_agent_fetch_keys(struct pv_agent *agent, const struct pv_path *path, uint64_t epoch,
			struct pv_span *answer, uint64_t now_ns, struct pv_error *error)
{
	const struct pv_config *config = agent->plan.config;
	struct pv_charter charter = {
		.version = PV_SETUP_VERSION,
		.purpose = config->role == PV_ROLE_SOURCE ? PV_FOR_SOURCES_AUDIT
							  : PV_FOR_DESTINATIONS_AUDIT,
		.epoch = epoch,
		.path = *path,
	};
	struct pv_key_fetch *fetch = &agent->fetch;
	struct pv_digest digest;

	agent->now_ns = now_ns;
	if (!path->protocol->retroactive || path->hops == 1 ||
	    path->node[pv_charter_asker(&charter)] != config->self)
		return pv_fail(error, EINVAL, "%s is no end of a path with routers to audit",
			       config->self->name);
	if (pv_path_params(path, &config->network, &charter.params, error) < 0)
		return -EINVAL;
	digest = pv_params_digest(&charter.params);
	if (!is_for(fetch, &digest, epoch) || now_ns - fetch->asked_ns >= RETRY_NS) {
		if (!pv_rate_limit_take(&agent->own_requests, pv_agent_rate(agent, 8), now_ns))
			return -EAGAIN;
		fetch->digest = digest;
		fetch->epoch = epoch;
		fetch->asked_ns = now_ns;
		fetch->result = -EAGAIN;
		return pv_exchange_ask(agent, &charter, &digest, error) < 0 ? -EINVAL : -EAGAIN;
	}
	if (fetch->result != -EAGAIN)
		fetch->asked_ns = 0; /* the next audit asks anew */
	*answer = (struct pv_span){ fetch->answer, fetch->answer_len };
	*error = fetch->error;
	return fetch->result;
}

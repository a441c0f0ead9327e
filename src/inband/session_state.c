/* SPDX-License-Identifier: BSD-3-Clause */
/* The sessions of a live node: where each has its place, and when it goes. */
#include "core/node_update.h"
#include "inband/agent_state.h"

#define SWEEP_NS (250 * PV_NS_PER_MS)

uint32_t pv_session_states_find(const struct pv_agent *agent, uint32_t source_id, uint32_t number)
{
	for (uint32_t i = 0; i < agent->node->state.n_sessions; i++)
		if (agent->session_states[i].source_id == source_id &&
		    agent->session_states[i].number == number)
			return i;
	return PV_NO_SESSION;
}

/* The packets of an index's last session are counted under it until their confirmations time out.
 */
static bool is_vacant(const struct pv_agent *agent, uint32_t index)
{
	return agent->session_states[index].source_id == 0 &&
	       agent->now_ns - agent->session_states[index].vacant_since_ns >
		       agent->node->state.settings.confirm_timeout_ns + PV_NS_PER_S &&
	       !pv_node_has_retired(agent->node, index);
}

static uint32_t find_vacancy(const struct pv_agent *agent)
{
	for (uint32_t i = 0; i < pv_node_session_room(agent->node); i++)
		if (is_vacant(agent, i))
			return i;
	return PV_NO_SESSION;
}

void pv_session_states_drop(struct pv_agent *agent, uint32_t index)
{
	struct pv_path_state *way =
		agent->plan.ways != NULL
			? pv_path_states_find(&agent->plan,
					      &agent->node->state.sessions[index]->digest)
			: NULL;

	if (way != NULL)
		way->index = PV_NO_SESSION;
	pv_node_put_session(agent->node, index, NULL);
	agent->session_states[index] =
		(struct pv_session_state){ .vacant_since_ns = agent->now_ns,
					   .former_source_id =
						   agent->session_states[index].source_id };
	agent->reconsider = true;
}

/* Tells the lease and the way of a session of each other. Returns false if no remote wants it. */
static bool enroll(struct pv_agent *agent, struct pv_session *session)
{
	const struct pv_config *config = agent->plan.config;
	struct pv_session_state *state = &agent->session_states[session->index];
	struct pv_path_state *way;

	state->former_source_id = 0;
	state->source_id = session->source_id;
	state->number = session->number;
	agent->reconsider = true;
	if (config->role == PV_ROLE_ROUTER)
		return true;
	pv_probe_derive_key(session, agent->node,
			    &pv_network_node_with_id(&config->network, session->peer)->key);
	if (config->role == PV_ROLE_DESTINATION) {
		state->remote = pv_config_find_peer(
			config, pv_network_node_with_id(&config->network, session->source_id));
		return state->remote < config->n_remotes;
	}
	way = pv_path_states_find(&agent->plan, &session->digest);
	if (way == NULL)
		return false;
	way->index = session->index;
	state->remote = (size_t)(way - agent->plan.ways);
	return true;
}

static bool has_params(const struct pv_session *session, const struct pv_digest *digest)
{
	return session != NULL && memcmp(&session->digest, digest, sizeof(*digest)) == 0;
}

/* A session on the same terms keeps the index, and with that its counters. There is room. */
static uint32_t place(struct pv_agent *agent, struct pv_session *session)
{
	uint32_t index = pv_session_states_find(agent, session->source_id, session->number);

	if (!has_params(pv_snapshot_session(&agent->node->state, index), &session->digest)) {
		if (index != PV_NO_SESSION)
			pv_session_states_drop(agent, index);
		index = find_vacancy(agent);
	}
	pv_node_put_session(agent->node, index, session);
	enroll(agent, session);
	return index;
}

/* One source may not take more than a quarter of another node's places, counting those it has just
 * left. */
static int check_share(const struct pv_agent *agent, uint32_t source_id, uint32_t replaced,
		       struct pv_error *error)
{
	const uint32_t room = pv_node_session_room(agent->node);
	uint32_t taken = 0;

	for (uint32_t i = 0; i < agent->node->state.n_sessions; i++)
		taken += (agent->session_states[i].source_id == source_id && i != replaced) ||
			 (agent->session_states[i].former_source_id == source_id &&
			  !is_vacant(agent, i));
	if (find_vacancy(agent) != PV_NO_SESSION &&
	    (taken < room / 4 || source_id == agent->plan.config->self->id))
		return 0;
	return pv_fail(error, ENOSPC,
		       "max_sessions: it has no room for another of this source's; raise it");
}

/* From the oldest epoch in use, to the charter's or a later one that the session has already. */
static struct pv_epoch_range range_for(const struct pv_agent *agent,
				       const struct pv_charter *charter,
				       const struct pv_session *former)
{
	const struct pv_timing *timing = &charter->params.timing;
	const uint64_t first = PV_MIN(pv_oldest_epoch(timing, agent->now_ns), charter->epoch);
	uint64_t last = charter->epoch;

	if (former != NULL)
		last = PV_MAX(last,
			      PV_MIN(former->first_epoch + former->n_epochs - 1,
				     pv_last_due_epoch(timing, agent->now_ns + timing->skew_ns)));
	return (struct pv_epoch_range){ first, (uint32_t)(last - first + 1) };
}

/* A private session takes no grants, so one request is good for all epochs up to its own. */
static int open_legs(const struct pv_agent *agent, const struct pv_charter *charter,
		     unsigned int directions, struct pv_session *session, struct pv_error *error)
{
	uint64_t epoch = pv_charter_is_private(charter) ? session->first_epoch : charter->epoch;
	struct pv_leg leg;

	for (; epoch <= charter->epoch; epoch++) {
		PV_FOR_EACH_BIT(reverse, directions) {
			pv_leg_init(&leg, &charter->params, reverse, epoch);
			if (pv_session_open_leg(agent->node, session, &leg,
						agent->grants.of[reverse].hop, error) < 0)
				return -EINVAL;
		}
	}
	return 0;
}

int pv_session_states_open(struct pv_agent *agent, const struct pv_charter *charter,
			   unsigned int hop, unsigned int directions, uint64_t until_ns,
			   uint32_t *index, struct pv_error *error)
{
	const uint32_t source_id = charter->params.hop[0].node;
	const uint32_t known = pv_session_states_find(agent, source_id, charter->params.number);
	struct pv_session *former =
		known != PV_NO_SESSION ? agent->node->state.sessions[known] : NULL;
	struct pv_session *session;
	struct pv_session_state *state;

	*index = known;
	/* Its keys are the same, and it lasts longer. */
	if (has_params(former, &charter->digest) && !pv_agent_set_up_in_band(agent, former) &&
	    pv_session_leg(former, charter->epoch, false) != NULL)
		return 0;
	/* A request that was held back must not bring back an earlier version of set-up. */
	if (former != NULL && agent->session_states[known].version > charter->version &&
	    agent->session_states[known].charter_ns > charter->time_ns)
		return -ESTALE;
	if (!has_params(former, &charter->digest)) {
		/* An old request must not bring back what its source has replaced. */
		if (former != NULL && hop != 0 &&
		    agent->session_states[known].charter_ns > charter->time_ns)
			return -ESTALE;
		if (check_share(agent, source_id, known, error) < 0)
			return -ENOSPC;
		former = NULL;
	}
	session = pv_path_session(&charter->path, &charter->params, agent->node, hop,
				  range_for(agent, charter, former), error);
	if (session == NULL || open_legs(agent, charter, directions, session, error) < 0) {
		pv_session_free(session);
		return -EINVAL;
	}
	if (former != NULL)
		pv_session_inherit(session, former);
	*index = place(agent, session);
	state = &agent->session_states[*index];
	state->until_ns = until_ns;
	state->answered |= directions != PV_FORWARD_LEG;
	state->charter_ns = PV_MAX(state->charter_ns, charter->time_ns);
	state->charter_len = charter->bytes.len;
	memcpy(state->charter, charter->bytes.data, charter->bytes.len);
	state->version = pv_charter_is_private(charter) ? 0 : charter->version;
	/* The other end may have gone back to a release that tags no probes. */
	if (charter->version == 1)
		state->probe_ns = 0;
	return 0;
}

static bool has_run_out(const struct pv_agent *agent, const struct pv_session *session)
{
	const struct pv_timing *timing = &agent->node->state.settings.timing;
	const struct pv_session_state *state = &agent->session_states[session->index];

	return state->until_ns <= agent->now_ns ||
	       session->first_epoch + session->n_epochs <= pv_oldest_epoch(timing, agent->now_ns) ||
	       (!state->answered &&
		state->charter_ns + PV_CHARTER_LIFE_NS + timing->skew_ns < agent->now_ns);
}

void pv_session_states_sweep(struct pv_agent *agent)
{
	const struct pv_session *session;

	if (agent->now_ns - agent->swept_ns < SWEEP_NS)
		return;
	agent->swept_ns = agent->now_ns;
	PV_FOR_EACH_SESSION(session, &agent->node->state) {
		pv_return_paths_sweep(agent, session->index);
		if (pv_agent_set_up_in_band(agent, session) && has_run_out(agent, session))
			pv_session_states_drop(agent, session->index);
	}
}

static bool is_known(const struct pv_agent *agent, const struct pv_session *session)
{
	const uint32_t index = pv_session_states_find(agent, session->source_id, session->number);

	return has_params(pv_snapshot_session(&agent->node->state, index), &session->digest);
}

int pv_session_states_check_room(const struct pv_agent *agent, const struct pv_config *config,
				 const struct pv_node *fresh, struct pv_error *error)
{
	const struct pv_session *session;
	size_t needed = 0, vacant = 0;

	PV_FOR_EACH_SESSION(session, &fresh->state)
		needed += !is_known(agent, session);
	for (uint32_t i = 0; vacant < needed && i < pv_node_session_room(agent->node); i++)
		vacant += is_vacant(agent, i);
	if (vacant >= needed)
		return 0;
	return pv_fail(error, ENOSPC,
		       "%s: max_sessions: the old and the new sessions do not fit side by side; "
		       "raise it, and restart the node",
		       config->file);
}

/* The same session under the present configuration, whose links may be narrower; or NULL. */
static struct pv_session *renew(struct pv_agent *agent, struct pv_session *former)
{
	const struct pv_config *config = agent->plan.config;
	const struct pv_epoch_range epochs = { former->first_epoch, former->n_epochs };
	struct pv_session_state *state = &agent->session_states[former->index];
	struct pv_session *session;
	struct pv_charter charter;
	struct pv_error error;
	uint64_t until_ns;

	if (state->charter_len == 0 ||
	    (config->role == PV_ROLE_SOURCE && config->session_file != NULL) ||
	    !pv_charter_peek(&charter, (struct pv_span){ state->charter, state->charter_len }) ||
	    pv_charter_read(&charter, &config->network, &error) < 0 ||
	    !pv_charter_is_recent_enough(&charter, &config->network) ||
	    pv_config_consent(config, &charter.path, former->hop, &until_ns, &error) < 0)
		return NULL;
	state->until_ns = until_ns;
	session = pv_path_session(&charter.path, &charter.params, agent->node, former->hop, epochs,
				  &error);
	if (session != NULL)
		pv_session_inherit(session, former);
	return session;
}

/* One that has run out does not push aside what its source has since set up in band. */
static void take_provisioned(struct pv_agent *agent, struct pv_session *session)
{
	const uint64_t epoch = pv_epoch_at(&agent->node->state.settings.timing, agent->now_ns);
	const struct pv_session *rival = pv_snapshot_session(
		&agent->node->state,
		pv_session_states_find(agent, session->source_id, session->number));
	struct pv_session_state *state;

	if (rival != NULL && rival->hop != 0 && pv_agent_set_up_in_band(agent, rival) &&
	    pv_session_leg(session, epoch, false) == NULL) {
		pv_session_free(session);
		return;
	}
	state = &agent->session_states[place(agent, session)];
	state->charter_len = 0;
	state->version = 0;
	state->probe_ns = 0;
	state->in_new_file = true;
}

void pv_session_states_review(struct pv_agent *agent, struct pv_node *fresh)
{
	struct pv_session *session, *successor;

	if (fresh == NULL) {
		PV_FOR_EACH_SESSION(session, &agent->node->state)
			enroll(agent, session);
		return;
	}
	PV_FOR_EACH_SESSION(session, &fresh->state)
		take_provisioned(agent, session);
	fresh->state.n_sessions = 0;
	PV_FOR_EACH_SESSION(session, &agent->node->state) {
		const uint32_t index = session->index;

		if (agent->session_states[index].in_new_file) {
			agent->session_states[index].in_new_file = false;
			continue;
		}
		successor = renew(agent, session);
		if (successor != NULL)
			pv_node_put_session(agent->node, index, successor);
		if (successor == NULL || !enroll(agent, successor))
			pv_session_states_drop(agent, index);
	}
}

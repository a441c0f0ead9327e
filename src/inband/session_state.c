/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens, renews and ends the sessions of a live node, and gives each an index. */
#include "inband/session_state.h"
#include "core/node_update.h"
#include "inband/probe.h"

/* Returns the session with @index, or NULL for PV_NO_SESSION. */
static struct pv_session *session_at(const struct pv_session_states *states, uint32_t index)
{
	return index != PV_NO_SESSION ? states->ctx->node->state.sessions[index] : NULL;
}

/* Returns the bucket in which the session with this source and number belongs. */
static size_t bucket_of(const struct pv_session_states *states, uint32_t source_id, uint32_t number)
{
	return (pv_mix((uint64_t)source_id << 32 | number, states->seed) >> 32) %
	       PV_COUNT(states->buckets);
}

uint32_t pv_session_states_find(const struct pv_session_states *states, uint32_t source_id,
				uint32_t number)
{
	uint32_t at = states->buckets[bucket_of(states, source_id, number)];

	while (at != 0 &&
	       (states->of[at - 1].source_id != source_id || states->of[at - 1].number != number))
		at = states->of[at - 1].next_alike;
	return at != 0 ? at - 1 : PV_NO_SESSION;
}

/*
 * Returns whether a new session may take @index. The packets of its last session are counted under
 * it until their confirmations time out and no worker has that session.
 */
static bool is_vacant(const struct pv_session_states *states, uint32_t index)
{
	return states->of[index].source_id == 0 &&
	       states->ctx->now_ns - states->of[index].vacant_since_ns >
		       states->ctx->config->settings.confirm_timeout_ns + PV_NS_PER_S &&
	       !pv_node_has_retired(states->ctx->node, index);
}

static uint32_t find_vacancy(const struct pv_session_states *states)
{
	for (uint32_t i = 0; i < pv_snapshot_session_room(&states->ctx->node->state); i++)
		if (is_vacant(states, i))
			return i;
	return PV_NO_SESSION;
}

void pv_session_states_drop(struct pv_session_states *states, uint32_t index)
{
	const struct pv_session *session = states->ctx->node->state.sessions[index];
	struct pv_path_state *path = pv_path_states_find(states->paths, &session->digest);
	uint32_t *link = &states->buckets[bucket_of(states, session->source_id, session->number)];

	while (*link != index + 1)
		link = &states->of[*link - 1].next_alike;
	*link = states->of[index].next_alike;
	if (path != NULL) {
		path->index = PV_NO_SESSION;
		path->searched_ns = 0; /* the next session starts with its full MTU */
	}
	pv_node_put_session(states->ctx->node, index, NULL);
	pv_agent_reroute(states->ctx, states->of[index].remote);
	states->of[index] =
		(struct pv_session_state){ .vacant_since_ns = states->ctx->now_ns,
					   .former_source_id = states->of[index].source_id };
	states->routes_stale = true;
}

/*
 * Fills in the state of @session, derives its probe key, and links it to its path or peer. Returns
 * false if the gateway's configuration has no such path or peer.
 */
static bool bind_state(struct pv_session_states *states, struct pv_session *session)
{
	const struct pv_config *config = states->ctx->config;
	struct pv_session_state *state = &states->of[session->index];
	const struct pv_net_node *peer = pv_network_node_with_id(&config->network, session->peer);
	struct pv_path_state *path;

	if (state->source_id == 0) {
		uint32_t *bucket =
			&states->buckets[bucket_of(states, session->source_id, session->number)];

		state->next_alike = *bucket;
		*bucket = session->index + 1;
	}
	if (state->mtu != 0)
		session->mtu = PV_MIN(state->mtu, session->max_mtu);
	state->former_source_id = 0;
	state->source_id = session->source_id;
	state->number = session->number;
	states->routes_stale = true;
	if (!pv_session_ends_here(session)) {
		state->remote = PV_NO_REMOTE;
		return true;
	}
	pv_probe_derive_key(session, states->ctx->node, &peer->key);
	if (session->hop != 0) {
		state->remote = pv_config_find_peer(config, peer);
		return state->remote < config->n_remotes;
	}
	path = pv_path_states_find(states->paths, &session->digest);
	if (path == NULL)
		return false;
	path->index = session->index;
	state->remote = (size_t)(path - states->paths->of);
	return true;
}

static bool has_params(const struct pv_session *session, const struct pv_digest *digest)
{
	return session != NULL && pv_digest_equal(&session->digest, digest);
}

/*
 * Gives @session to the node, and returns its index. It keeps the index, and so the counters, of a
 * session with the same parameters. The caller has checked that there is room.
 */
static uint32_t place(struct pv_session_states *states, struct pv_session *session)
{
	uint32_t index = pv_session_states_find(states, session->source_id, session->number);

	if (!has_params(session_at(states, index), &session->digest)) {
		if (index != PV_NO_SESSION)
			pv_session_states_drop(states, index);
		index = find_vacancy(states);
	}
	pv_node_put_session(states->ctx->node, index, session);
	bind_state(states, session);
	return index;
}

/*
 * Fails unless there is room for another session of this source. One source may take at most a
 * quarter of another node's indexes, counting those that it has just left, but not @replaced. All
 * others together must leave an index for each of the node's own paths.
 */
static int check_share(const struct pv_session_states *states, uint32_t source_id,
		       uint32_t replaced, struct pv_error *error)
{
	const uint32_t room = pv_snapshot_session_room(&states->ctx->node->state);
	const uint32_t used = states->ctx->node->state.n_sessions;
	const uint32_t own_id = states->ctx->config->self->id;
	const size_t for_others = room - PV_MIN(states->ctx->config->n_paths, room);
	uint32_t taken = 0, of_others = 0;

	/* With fewer sessions than either limit, there is no need to count. */
	for (uint32_t i = 0; used >= PV_MIN(room / 4, for_others) && i < used; i++) {
		const struct pv_session_state *state = &states->of[i];
		const uint32_t holder =
			state->source_id != 0 ? state->source_id : state->former_source_id;

		if (i == replaced || holder == 0 || is_vacant(states, i))
			continue;
		taken += holder == source_id;
		of_others += holder != own_id;
	}
	if (find_vacancy(states) != PV_NO_SESSION &&
	    (source_id == own_id || (taken < room / 4 && of_others < for_others)))
		return 0;
	return pv_fail(error, ENOSPC,
		       "max_sessions: it has no room for another of this source's; raise it");
}

/* Returns the epochs from the oldest in use to the charter's, or to a later one of @former. */
static struct pv_epoch_range range_for(uint64_t now_ns, const struct pv_charter *charter,
				       const struct pv_session *former)
{
	const struct pv_timing *timing = &charter->params.timing;
	const uint64_t first = PV_MIN(pv_oldest_epoch(timing, now_ns), charter->epoch);
	const uint64_t due = pv_last_due_epoch(timing, now_ns + timing->skew_ns);
	uint64_t last = charter->epoch;

	if (former != NULL)
		last = PV_MAX(last, PV_MIN(former->first_epoch + former->n_epochs - 1, due));
	return (struct pv_epoch_range){ first, (uint32_t)(last - first + 1) };
}

/*
 * Opens the charter's epoch. A private session takes no grants, so it opens all earlier ones too.
 */
static int open_legs(const struct pv_node *node, const struct pv_charter *charter,
		     const struct pv_duplex_grants *grants, unsigned int directions,
		     struct pv_session *session, struct pv_error *error)
{
	uint64_t epoch = pv_charter_is_private(charter) ? session->first_epoch : charter->epoch;
	struct pv_leg leg;

	for (; epoch <= charter->epoch; epoch++) {
		PV_FOR_EACH_BIT(reverse, directions) {
			pv_leg_init(&leg, &charter->params, reverse, epoch);
			if (pv_session_open_leg(node, session, &leg, grants->of[reverse].hop,
						error) < 0)
				return -EINVAL;
		}
	}
	return 0;
}

int pv_session_states_open(struct pv_session_states *states, const struct pv_charter *charter,
			   unsigned int hop, const struct pv_duplex_grants *grants,
			   unsigned int directions, uint64_t until_ns, struct pv_error *error)
{
	const uint32_t source_id = charter->params.hop[0].node;
	const uint32_t known = pv_session_states_find(states, source_id, charter->params.number);
	struct pv_session *former = session_at(states, known);
	struct pv_session *session;
	struct pv_session_state *state;

	/* A provisioned session stays, since its keys are the same and it lasts longer. */
	if (has_params(former, &charter->digest) && !former->in_band &&
	    pv_session_leg(former, charter->epoch, false) != NULL)
		return (int)known;
	/* A request that was held back must not bring back an earlier version of set-up. */
	if (former != NULL && states->of[known].version > charter->version &&
	    states->of[known].charter_ns > charter->time_ns)
		return -ESTALE;
	if (!has_params(former, &charter->digest)) {
		/* An old request must not bring back what its source has replaced. */
		if (former != NULL && hop != 0 && states->of[known].charter_ns > charter->time_ns)
			return -ESTALE;
		if (check_share(states, source_id, known, error) < 0)
			return -ENOSPC;
		former = NULL;
	}
	session = pv_path_session(&charter->path, &charter->params, states->ctx->node, hop,
				  range_for(states->ctx->now_ns, charter, former), error);
	if (session == NULL ||
	    open_legs(states->ctx->node, charter, grants, directions, session, error) < 0) {
		pv_session_free(session);
		return -EINVAL;
	}
	if (former != NULL)
		pv_session_inherit(session, former);
	session->in_band = true;
	session->meets = pv_requirements_met(&states->ctx->config->requirements, &charter->path);
	state = &states->of[place(states, session)];
	state->until_ns = until_ns;
	state->answered |= directions != PV_FORWARD_LEG;
	state->charter_ns = PV_MAX(state->charter_ns, charter->time_ns);
	state->charter_len = charter->bytes.len;
	memcpy(state->charter, charter->bytes.data, charter->bytes.len);
	state->version = pv_charter_is_private(charter) ? 0 : charter->version;
	/* The other end may have gone back to a release that tags no probes. */
	if (charter->version == 1)
		state->probe_ns = 0;
	return (int)session->index;
}

void pv_session_states_expire(struct pv_session_states *states, const struct pv_session *session)
{
	const struct pv_timing *timing = &states->ctx->config->network.timing;
	const struct pv_session_state *state = &states->of[session->index];
	const uint64_t now_ns = states->ctx->now_ns;

	if (session->in_band &&
	    (state->until_ns <= now_ns ||
	     session->first_epoch + session->n_epochs <= pv_oldest_epoch(timing, now_ns) ||
	     (!state->answered &&
	      state->charter_ns + PV_CHARTER_LIFE_NS + timing->skew_ns < now_ns)))
		pv_session_states_drop(states, session->index);
}

bool pv_session_states_have(const struct pv_session_states *states, uint32_t source_id,
			    uint32_t number, const struct pv_digest *digest)
{
	return has_params(session_at(states, pv_session_states_find(states, source_id, number)),
			  digest);
}

int pv_session_states_check_room(const struct pv_session_states *states,
				 const struct pv_config *config, const struct pv_node *next,
				 struct pv_error *error)
{
	const struct pv_session *session;
	size_t needed = 0, vacant = 0;

	PV_FOR_EACH_SESSION(session, &next->state)
		needed += !pv_session_states_have(states, session->source_id, session->number,
						  &session->digest);
	for (uint32_t i = 0;
	     vacant < needed && i < pv_snapshot_session_room(&states->ctx->node->state); i++)
		vacant += is_vacant(states, i);
	if (vacant >= needed)
		return 0;
	return pv_fail(error, ENOSPC,
		       "%s: max_sessions: the old and the new sessions do not fit side by side; "
		       "raise it, and restart the node",
		       config->file);
}

/*
 * Returns a successor of an in-band session under the present configuration, whose links may be
 * narrower, or NULL if that configuration does not allow the session.
 */
static struct pv_session *renew(struct pv_session_states *states, struct pv_session *former)
{
	const struct pv_config *config = states->ctx->config;
	const struct pv_epoch_range epochs = { former->first_epoch, former->n_epochs };
	struct pv_session_state *state = &states->of[former->index];
	struct pv_session *session;
	struct pv_charter charter;
	struct pv_error error;
	uint64_t until_ns;

	if (!former->in_band || (former->hop == 0 && config->session_file != NULL) ||
	    !pv_charter_peek(&charter, (struct pv_span){ state->charter, state->charter_len }) ||
	    pv_charter_read(&charter, &config->network, &error) < 0 ||
	    !pv_charter_is_recent_enough(&charter, &config->network) ||
	    pv_config_consent(config, &charter.path, former->hop, &until_ns, &error) < 0)
		return NULL;
	state->until_ns = until_ns;
	session = pv_path_session(&charter.path, &charter.params, states->ctx->node, former->hop,
				  epochs, &error);
	if (session == NULL)
		return NULL;
	session->in_band = true;
	session->meets = pv_requirements_met(&config->requirements, &charter.path);
	pv_session_inherit(session, former);
	return session;
}

/* Takes over a session from a file. An expired one does not displace a session set up in band. */
static void take_provisioned(struct pv_session_states *states, struct pv_session *session)
{
	const struct pv_agent_context *ctx = states->ctx;
	const uint64_t epoch = pv_epoch_at(&ctx->config->settings.timing, ctx->now_ns);
	const struct pv_session *rival = session_at(
		states, pv_session_states_find(states, session->source_id, session->number));
	struct pv_session_state *state;

	if (rival != NULL && rival->hop != 0 && rival->in_band &&
	    pv_session_leg(session, epoch, false) == NULL) {
		pv_session_free(session);
		return;
	}
	state = &states->of[place(states, session)];
	state->version = 0;
	state->probe_ns = 0;
	state->in_new_file = true;
}

void pv_session_states_start(struct pv_session_states *states)
{
	struct pv_session *session;

	pv_random(states->seed, sizeof(states->seed));
	PV_FOR_EACH_SESSION(session, &states->ctx->node->state)
		bind_state(states, session);
}

void pv_session_states_reload(struct pv_session_states *states, struct pv_node *next)
{
	struct pv_session *session, *successor;

	PV_FOR_EACH_SESSION(session, &next->state)
		take_provisioned(states, session);
	next->state.n_sessions = 0;
	PV_FOR_EACH_SESSION(session, &states->ctx->node->state) {
		const uint32_t index = session->index;

		if (states->of[index].in_new_file) {
			states->of[index].in_new_file = false;
			continue;
		}
		successor = renew(states, session);
		if (successor != NULL)
			pv_node_put_session(states->ctx->node, index, successor);
		if (successor == NULL || !bind_state(states, successor))
			pv_session_states_drop(states, index);
	}
}

void pv_session_states_note_fallback(struct pv_session_states *states, uint32_t index,
				     uint32_t older_id)
{
	const struct pv_session *session = session_at(states, index);
	struct pv_agent_context *ctx = states->ctx;
	struct pv_setup_report report;

	if (older_id == states->of[index].older_id)
		return;
	states->of[index].older_id = older_id;
	report = pv_session_states_report(states, session);
	/* At a destination another node decides how often this changes. */
	if (report.version == 0 || (session->hop != 0 && !pv_agent_may_warn(ctx)))
		return;
	if (report.fallback == NULL)
		pv_agent_log(ctx, "the path '%s' of %s now has version %u of set-up", session->name,
			     session->source, report.version);
	else
		pv_agent_log(ctx,
			     "warning: the path '%s' of %s falls back to version %u of set-up, "
			     "since %s has no later one" PV_FALLBACK_CURE,
			     session->name, session->source, report.version, report.fallback);
}

struct pv_setup_report pv_session_states_report(const struct pv_session_states *states,
						const struct pv_session *session)
{
	const struct pv_session_state *state = &states->of[session->index];
	struct pv_setup_report report = { .version = state->version };
	const struct pv_net_node *older =
		pv_network_node_with_id(&states->ctx->config->network, state->older_id);

	if (report.version != 0 && report.version < PV_SETUP_VERSION)
		report.fallback = older != NULL ? older->name : session->source;
	return report;
}

void pv_session_states_set_mtu(struct pv_session_states *states, uint32_t index, unsigned int mtu)
{
	struct pv_session *former = session_at(states, index), *session;

	mtu = PV_MIN(PV_MAX(mtu, PV_SESSION_MIN_MTU), former->max_mtu);
	if (mtu == former->mtu || (session = pv_session_with_mtu(former, (uint16_t)mtu)) == NULL)
		return;
	pv_node_put_session(states->ctx->node, index, session);
	states->of[index].mtu = mtu < session->max_mtu ? session->mtu : 0;
	if (mtu == session->max_mtu)
		pv_agent_tell(states->ctx, "the path '%s' of %s carries its full MTU of %u again",
			      session->name, session->source, mtu);
	else
		pv_agent_tell(
			states->ctx,
			"warning: the path '%s' of %s now has an MTU of %u, since one of its links "
			"carries %u bytes less than its mtu says; widen that link, or lower its mtu",
			session->name, session->source, mtu, session->max_mtu - mtu);
}

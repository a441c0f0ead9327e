/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows a source's probes, and ranks its sessions as return paths. */
#include "inband/return_paths.h"

/* Returns the state of the same source's session that has the traffic of @carries, or NULL. */
static struct pv_session_state *find_rival(struct pv_session_states *states,
					   const struct pv_session_state *state, uint32_t carries)
{
	for (uint32_t i = 0; carries != 0 && i < states->ctx->node->state.n_sessions; i++)
		if (states->of[i].source_id == state->source_id && states->of[i].carries == carries)
			return &states->of[i];
	return NULL;
}

/*
 * Returns whether a probe on @state may take traffic from @rival. An unproven probe displaces only
 * an unproven one, and a delayed probe does not undo what a later one has said.
 */
static bool may_displace(const struct pv_session_state *state, bool proven,
			 const struct pv_session_state *rival)
{
	return proven ? state->probe_ns == 0 || state->probe_ns >= rival->probe_ns
		      : !rival->carries_is_proven;
}

void pv_return_paths_hear(struct pv_session_states *states, uint32_t index, uint32_t carries,
			  bool proven)
{
	struct pv_session_state *state = &states->of[index];
	struct pv_session_state *rival =
		state->carries != carries ? find_rival(states, state, carries) : NULL;

	/* Only a backup can have the traffic of another path. */
	if (!proven && carries != 0 && carries != state->number &&
	    !states->ctx->node->state.sessions[index]->backup)
		return;
	if (rival != NULL && !may_displace(state, proven, rival))
		return;
	/* The path that had this traffic may be cut, and unable to say that it no longer does. */
	if (rival != NULL)
		rival->carries = 0;
	state->gap_ns =
		state->carries != 0 ? pv_time_before(states->ctx->now_ns, state->heard_ns) : 0;
	state->heard_ns = states->ctx->now_ns;
	states->routes_stale |= state->carries != carries || state->carries_is_proven != proven;
	state->carries = carries;
	state->carries_is_proven = proven;
}

/* A path whose probes have stopped is cut, or its source has given it up. */
void pv_return_paths_expire(struct pv_session_states *states, uint32_t index)
{
	struct pv_session_state *state = &states->of[index];

	if (state->carries != 0 && states->ctx->now_ns - state->heard_ns >
					   PV_MAX(states->ctx->config->settings.probe_timeout_ns,
						  4 * PV_MAX(state->gap_ns, state->interval_ns))) {
		state->carries = 0;
		states->routes_stale = true;
	}
}

/*
 * Ranks a session at a destination with requirements. One that has traffic wins, then the one that
 * stands for the return_path, and then the cheapest. Equals go by the order of rank().
 */
static uint64_t rank_with_requirements(const struct pv_session_states *states,
				       const struct pv_session *session)
{
	const struct pv_session_state *state = &states->of[session->index];
	const struct pv_path *wanted = &states->ctx->config->remotes[state->remote].path;
	const bool in_use = state->carries != 0;
	const bool named =
		wanted->name[0] != '\0' && (in_use ? state->carries == pv_path_number(wanted)
						   : strcmp(session->name, wanted->name) == 0);
	const uint64_t high = in_use << 2 | named << 1 | (in_use && state->carries_is_proven);

	return high << PV_RETURN_RANK_HIGH | pv_return_rank(states->ctx->config, session, in_use) |
	       (in_use ? state->carries : state->charter_ns / PV_NS_PER_MS);
}

/*
 * Ranks a session as the return path to its peer: 0 if unusable, otherwise higher is better.
 * Without a return_path setting every session is usable. One that has traffic then wins, by an
 * order that stays the same, and else the one that was asked for last.
 */
static uint64_t rank(const struct pv_session_states *states, const struct pv_session *session)
{
	const struct pv_session_state *state = &states->of[session->index];
	const struct pv_path *wanted = &states->ctx->config->remotes[state->remote].path;

	if (wanted->name[0] == '\0' && states->ctx->config->requirements.count != 0)
		return rank_with_requirements(states, session);
	if (wanted->name[0] == '\0' && state->carries != 0)
		return UINT64_C(1) << 63 | (uint64_t)state->carries_is_proven << 32 |
		       state->carries;
	if (wanted->name[0] == '\0')
		return 1 + ((uint64_t)!session->backup << 62) + state->charter_ns / PV_NS_PER_US;
	if (state->carries == pv_path_number(wanted))
		return 2;
	return strcmp(session->name, wanted->name) == 0;
}

void pv_return_paths_choose(struct pv_session_states *states, uint32_t *chosen)
{
	const struct pv_node *node = states->ctx->node;
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &node->state) {
		if (session->hop != session->hops)
			continue;

		const size_t remote = states->of[session->index].remote;
		const struct pv_session *rival = pv_snapshot_session(&node->state, chosen[remote]);
		const bool stands = rival != NULL && states->of[rival->index].remote == remote;

		if (rank(states, session) > (stands ? rank(states, rival) : 0)) {
			chosen[remote] = session->index;
			pv_agent_reroute(states->ctx, remote);
		}
	}
	for (size_t remote = 0; remote < states->ctx->config->n_remotes; remote++) {
		session = pv_snapshot_session(&node->state, chosen[remote]);
		if (chosen[remote] != PV_NO_SESSION &&
		    (session == NULL || states->of[session->index].remote != remote ||
		     rank(states, session) == 0)) {
			chosen[remote] = PV_NO_SESSION;
			pv_agent_reroute(states->ctx, remote);
		}
	}
}

void pv_return_paths_list(struct pv_session_states *states, struct pv_return_list *lists,
			  const struct pv_return_list *former)
{
	const struct pv_config *config = states->ctx->config;
	const size_t n_peers = config->n_remotes - config->n_paths;
	const struct pv_session *session;

	for (size_t peer = 0; peer < n_peers; peer++)
		lists[peer].count = 0;
	PV_FOR_EACH_SESSION(session, &states->ctx->node->state)
		if (session->hop == session->hops)
			pv_return_list_offer(
				&lists[states->of[session->index].remote - config->n_paths],
				session, rank_with_requirements(states, session));
	for (size_t peer = 0; peer < n_peers; peer++) {
		bool same = lists[peer].count == former[peer].count;

		for (uint32_t i = 0; same && i < lists[peer].count; i++)
			same = lists[peer].of[i].index == former[peer].of[i].index;
		if (!same)
			pv_agent_reroute(states->ctx, config->n_paths + peer);
	}
}

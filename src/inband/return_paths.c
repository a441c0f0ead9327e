/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A destination's way back to each peer. The source knows which of its paths work, and says in its
 * probes whose traffic each one has. So replies follow the path that stands in for the return_path.
 */
#include "inband/agent_state.h"

/* The other session of the same source that last said it has the traffic of @carries, or NULL. */
static struct pv_session_state *find_rival(struct pv_agent *agent,
					   const struct pv_session_state *state, uint32_t carries)
{
	for (uint32_t i = 0; carries != 0 && i < agent->node->state.n_sessions; i++)
		if (agent->session_states[i].source_id == state->source_id &&
		    agent->session_states[i].carries == carries)
			return &agent->session_states[i];
	return NULL;
}

/*
 * Whether a probe on @state may take traffic from @rival. One that anybody could have written takes
 * it only from another like it. One that was held back does not undo what a later one has said.
 */
static bool may_displace(const struct pv_session_state *state, bool proven,
			 const struct pv_session_state *rival)
{
	return proven ? state->probe_ns == 0 || state->probe_ns >= rival->probe_ns
		      : !rival->carries_is_proven;
}

void pv_return_paths_hear(struct pv_agent *agent, uint32_t index, uint32_t carries, bool proven)
{
	struct pv_session_state *state = &agent->session_states[index];
	struct pv_session_state *rival =
		state->carries != carries ? find_rival(agent, state, carries) : NULL;

	/* Only a backup can have the traffic of another path. */
	if (!proven && carries != 0 && carries != state->number &&
	    !agent->node->state.sessions[index]->backup)
		return;
	if (rival != NULL && !may_displace(state, proven, rival))
		return;
	/* The path that had this traffic may be cut, and unable to say that it no longer does. */
	if (rival != NULL)
		rival->carries = 0;
	state->gap_ns = state->carries != 0 ? pv_time_before(agent->now_ns, state->heard_ns) : 0;
	state->heard_ns = agent->now_ns;
	agent->reconsider |= state->carries != carries || state->carries_is_proven != proven;
	state->carries = carries;
	state->carries_is_proven = proven;
}

/* A path whose probes have stopped is cut, or its source has given it up. */
void pv_return_paths_sweep(struct pv_agent *agent, uint32_t index)
{
	struct pv_session_state *state = &agent->session_states[index];

	if (state->carries != 0 &&
	    agent->now_ns - state->heard_ns >
		    PV_MAX(agent->node->state.settings.probe_timeout_ns, 4 * state->gap_ns)) {
		state->carries = 0;
		agent->reconsider = true;
	}
}

/*
 * Higher is better, and 0 will not do. Without a return_path any will: one in use, by a choice that
 * is stable; or else the last that was asked for.
 */
static uint64_t merit(const struct pv_agent *agent, const struct pv_session *session)
{
	const struct pv_session_state *state = &agent->session_states[session->index];
	const struct pv_path *wanted = &agent->plan.config->remotes[state->remote].path;

	if (wanted->name[0] == '\0' && state->carries != 0)
		return UINT64_C(1) << 63 | (uint64_t)state->carries_is_proven << 32 |
		       state->carries;
	if (wanted->name[0] == '\0')
		return 1 + ((uint64_t)!session->backup << 62) + state->charter_ns / PV_NS_PER_US;
	if (state->carries == pv_path_number(wanted))
		return 2;
	return strcmp(session->name, wanted->name) == 0;
}

void pv_return_paths_choose(struct pv_agent *agent)
{
	uint32_t *chosen = agent->plan.chosen;
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &agent->node->state) {
		const size_t remote = agent->session_states[session->index].remote;
		const struct pv_session *rival =
			pv_snapshot_session(&agent->node->state, chosen[remote]);
		const bool stands =
			rival != NULL && agent->session_states[rival->index].remote == remote;

		if (merit(agent, session) > (stands ? merit(agent, rival) : 0)) {
			chosen[remote] = session->index;
			agent->node->changed = true;
		}
	}
	for (size_t remote = 0; remote < agent->plan.config->n_remotes; remote++) {
		session = pv_snapshot_session(&agent->node->state, chosen[remote]);
		if (chosen[remote] != PV_NO_SESSION &&
		    (session == NULL || agent->session_states[session->index].remote != remote ||
		     merit(agent, session) == 0)) {
			chosen[remote] = PV_NO_SESSION;
			agent->node->changed = true;
		}
	}
}

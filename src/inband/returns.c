/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A destination's way back to each peer. The source knows which of its paths work, and says in its
 * probes whose traffic each one has. So replies follow the path that stands in for the return_path.
 */
#include "agent_state.h"

void pv_returns_hear(struct pv_agent *agent, uint32_t index, uint32_t carries)
{
	struct pv_lease *lease = &agent->leases[index];

	if (lease->carries == carries)
		return;
	/* The path that had this traffic may be cut, and unable to say that it no longer does. */
	for (uint32_t i = 0; i < agent->node->n_sessions; i++)
		if (agent->leases[i].source_id == lease->source_id &&
		    agent->leases[i].carries == carries)
			agent->leases[i].carries = 0;
	lease->carries = carries;
	agent->reconsider = true;
}

/* Higher is better, and 0 will not do. Without a return_path any will, and the choice is stable. */
static uint64_t merit(const struct pv_agent *agent, const struct pv_session *session)
{
	const struct pv_lease *lease = &agent->leases[session->index];
	const struct pv_path *wanted = &agent->plan.config->remotes[lease->remote].path;

	if (wanted->name[0] == '\0')
		return (uint64_t)lease->carries << 2 | (session->backup ? 1 : 2);
	if (lease->carries == pv_path_number(wanted))
		return 2;
	return strcmp(session->name, wanted->name) == 0;
}

void pv_returns_choose(struct pv_agent *agent)
{
	uint32_t *chosen = agent->plan.chosen;
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, agent->node) {
		const size_t remote = agent->leases[session->index].remote;
		const struct pv_session *rival = pv_node_session_at(agent->node, chosen[remote]);
		const bool stands = rival != NULL && agent->leases[rival->index].remote == remote;

		if (merit(agent, session) > (stands ? merit(agent, rival) : 0)) {
			chosen[remote] = session->index;
			agent->node->changed = true;
		}
	}
	for (size_t remote = 0; remote < agent->plan.config->n_remotes; remote++) {
		session = pv_node_session_at(agent->node, chosen[remote]);
		if (chosen[remote] != PV_NO_SESSION &&
		    (session == NULL || agent->leases[session->index].remote != remote ||
		     merit(agent, session) == 0)) {
			chosen[remote] = PV_NO_SESSION;
			agent->node->changed = true;
		}
	}
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Falls back to an earlier version of set-up for a path that has a node of an earlier release.
 *
 * An end always asks in the latest version first. Only a refusal that a node of the path has signed
 * in an earlier version makes it ask again in that one, so nobody else can cause a fallback, and
 * the node that did is known. A source tells its destination that node's id in its probes.
 */
#include "inband/agent_state.h"

#define CURE "; upgrade it, and then set min_setup_version"

void pv_fallback_ask(struct pv_agent *agent, const struct pv_charter *refused,
		     const struct pv_refusal *refusal)
{
	const struct pv_net_node *older = refused->path.node[refusal->hop];
	struct pv_charter charter = { .version = refusal->version,
				      .purpose = refused->purpose,
				      .epoch = refused->epoch,
				      .path = refused->path };
	struct pv_error error;

	if (charter.purpose == PV_FOR_SESSION) {
		struct pv_path_state *way = pv_path_states_waiting_for(agent, refused);

		if (way == NULL)
			return;
		way->older_id = older->id;
	} else {
		pv_agent_warn(agent,
			      "warning: the audit of the path '%s' falls back to version %u of "
			      "set-up, since %s has no later one" CURE,
			      charter.path.name, charter.version, older->name);
	}
	if (pv_exchange_ask(agent, &charter, &refused->digest, &error) < 0)
		pv_agent_warn(agent, "warning: the path '%s': %s", charter.path.name,
			      error.message);
}

void pv_fallback_count(struct pv_agent *agent, const struct pv_message *message, unsigned int hop)
{
	const struct pv_charter *charter = &message->charter;
	const bool asker = hop == pv_charter_asker(charter);

	/* A router counts an exchange once, by its request. */
	if (charter->version == PV_SETUP_VERSION || pv_charter_is_private(charter) ||
	    (!asker && message->step != PV_STEP_REQUEST))
		return;
	agent->counters.fallbacks++;
	if (!asker)
		pv_agent_warn(
			agent,
			"warning: %s asks for the path '%s' in version %u of set-up, since it "
			"or a node that its status names has no later one",
			charter->path.node[pv_charter_asker(charter)]->name, charter->path.name,
			charter->version);
}

void pv_fallback_note(struct pv_agent *agent, uint32_t index, uint32_t older_id)
{
	const struct pv_session *session = agent->node->state.sessions[index];
	struct pv_session_state *state = &agent->session_states[index];
	struct pv_setup_report report;

	if (older_id == state->older_id)
		return;
	state->older_id = older_id;
	report = pv_agent_setup_report(agent, session);
	/* At a destination another node decides how often this changes. */
	if (report.version == 0 || (session->hop != 0 && !pv_agent_may_warn(agent)))
		return;
	if (report.fallback == NULL)
		pv_agent_log(agent, "the path '%s' of %s now has version %u of set-up",
			     session->name, session->source, report.version);
	else
		pv_agent_log(
			agent,
			"warning: the path '%s' of %s falls back to version %u of set-up, since "
			"%s has no later one" CURE,
			session->name, session->source, report.version, report.fallback);
}

struct pv_setup_report pv_agent_setup_report(const struct pv_agent *agent,
					     const struct pv_session *session)
{
	const struct pv_session_state *state = &agent->session_states[session->index];
	struct pv_setup_report report = { .version = state->version };
	const struct pv_net_node *older =
		pv_network_node_with_id(&agent->plan.config->network, state->older_id);

	if (report.version != 0 && report.version < PV_SETUP_VERSION)
		report.fallback = older != NULL ? older->name : session->source;
	return report;
}

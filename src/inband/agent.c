/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the agent, and hands what comes in to its parts. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/node_update.h"
#include "inband/agent_state.h"
#include "inband/duplicate_filter.h"
#include "util/memory.h"

void pv_agent_log(const struct pv_agent *agent, const char *format, ...)
{
	struct pv_error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.message, sizeof(line.message), format, arguments);
	va_end(arguments);
	agent->io.log(agent->io.context, line.message);
}

static void clear_plan(struct pv_plan *plan)
{
	free(plan->ways);
	free(plan->chosen);
	free(plan->askers);
	free(plan->links);
}

static int make_plan(struct pv_plan *plan, const struct pv_config *config,
		     const struct pv_node *node, const struct pv_plan *former,
		     struct pv_error *error)
{
	const bool source = config->role == PV_ROLE_SOURCE;

	*plan = (struct pv_plan){
		.config = config,
		.ways = source ? calloc(config->n_remotes + 1, sizeof(*plan->ways)) : NULL,
		.chosen = calloc(config->n_remotes + 1, sizeof(*plan->chosen)),
		.askers = calloc(config->network.n_nodes, sizeof(*plan->askers)),
		.links = calloc(node->state.n_interfaces, sizeof(*plan->links)),
	};
	if ((source && plan->ways == NULL) || plan->chosen == NULL || plan->askers == NULL ||
	    plan->links == NULL) {
		clear_plan(plan);
		return pv_fail_memory(error);
	}
	for (size_t i = 0; i < config->n_remotes; i++)
		plan->chosen[i] = PV_NO_SESSION;
	if (source)
		pv_path_states_plan(plan, former);
	return 0;
}

static void send_control(void *context, uint16_t interface, uint16_t flow, struct pv_span packet)
{
	const struct pv_agent *agent = context;

	agent->io.send_control(agent->io.context, interface, flow, packet);
}

static void give_up(void *agent, struct pv_span message)
{
	pv_exchange_give_up(agent, message);
}

static void reconsider(struct pv_agent *agent)
{
	if (agent->reconsider && agent->plan.config->role == PV_ROLE_DESTINATION)
		pv_return_paths_choose(agent);
	agent->reconsider = false;
}

struct pv_agent *pv_agent_new(const struct pv_config *config, struct pv_node *node,
			      const struct pv_agent_io *io, struct pv_error *error)
{
	struct pv_agent *agent = pv_secret_new(sizeof(*agent));
	const struct pv_transport_setup transport = { node, config->self->id, send_control, give_up,
						      agent };
	struct pv_plan plan;

	if (agent != NULL) {
		agent->node = node;
		agent->io = *io;
		agent->transport = pv_transport_new(&transport);
		agent->seen = pv_duplicate_filter_new();
		agent->session_states =
			pv_secret_new(pv_node_session_room(node) * sizeof(*agent->session_states));
	}
	if (agent == NULL || agent->transport == NULL || agent->seen == NULL ||
	    agent->session_states == NULL ||
	    make_plan(&plan, config, node, &agent->plan, error) < 0) {
		(void)pv_fail_memory(error);
		pv_agent_free(agent);
		return NULL;
	}
	agent->plan = plan;
	pv_session_states_review(agent, NULL);
	reconsider(agent);
	return agent;
}

void pv_agent_free(struct pv_agent *agent)
{
	if (agent == NULL)
		return;
	clear_plan(&agent->plan);
	pv_transport_free(agent->transport);
	pv_secret_free(agent->seen);
	pv_secret_free(agent->session_states);
	pv_secret_free(agent);
}

int pv_agent_reconfigure(struct pv_agent *agent, const struct pv_config *config,
			 struct pv_node *fresh, uint64_t now_ns, struct pv_error *error)
{
	struct pv_plan plan;

	agent->now_ns = now_ns;
	if (pv_session_states_check_room(agent, config, fresh, error) < 0 ||
	    make_plan(&plan, config, fresh, &agent->plan, error) < 0)
		return -ENOMEM;
	clear_plan(&agent->plan);
	agent->plan = plan;
	pv_node_reconfigure(agent->node, fresh);
	pv_session_states_review(agent, fresh);
	reconsider(agent);
	if (config->role == PV_ROLE_SOURCE)
		pv_failover_tick(agent);
	return 0;
}

void pv_agent_take_control(struct pv_agent *agent, const struct pv_packet *packet, uint64_t now_ns)
{
	struct pv_span message;

	agent->now_ns = now_ns;
	if (!pv_transport_take(agent->transport, packet, &message, now_ns))
		agent->counters.invalid++;
	else if (message.len != 0)
		pv_admission_check(agent, packet->interface, message);
}

void pv_agent_tick(struct pv_agent *agent, uint64_t now_ns)
{
	const struct pv_config *config = agent->plan.config;

	agent->now_ns = now_ns;
	pv_transport_tick(agent->transport, now_ns);
	pv_session_states_sweep(agent);
	reconsider(agent);
	if (config->role != PV_ROLE_SOURCE)
		return;
	pv_failover_tick(agent);
	/* In turn, so that paths which keep failing cannot use up the rate before the others ask.
	 */
	for (size_t i = 0, start = agent->next_way;
	     config->session_file == NULL && i < config->n_remotes; i++) {
		const size_t at = (start + i) % config->n_remotes;
		const uint64_t requests = agent->counters.requests;

		pv_path_states_renew(agent, &agent->plan.ways[at]);
		if (agent->counters.requests != requests)
			agent->next_way = at + 1;
	}
}

void pv_agent_bind_routes(const struct pv_agent *agent, struct pv_route *routes)
{
	const struct pv_plan *plan = &agent->plan;

	for (size_t i = 0; i < plan->config->n_remotes; i++) {
		const struct pv_remote *remote = &plan->config->remotes[i];
		const struct pv_session *session =
			plan->ways != NULL
				? pv_path_states_session(agent, &plan->ways[plan->chosen[i]])
				: pv_snapshot_session(&agent->node->state, plan->chosen[i]);

		for (size_t r = 0; r < remote->n_routes; r++)
			routes[remote->first_route + r].session = session;
	}
}

const struct pv_agent_counters *pv_agent_counters(const struct pv_agent *agent)
{
	return &agent->counters;
}

bool pv_agent_set_up_in_band(const struct pv_agent *agent, const struct pv_session *session)
{
	return agent->session_states[session->index].charter_len != 0;
}

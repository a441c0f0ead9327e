/* SPDX-License-Identifier: BSD-3-Clause */
/* Renders a live node's ports, links and paths as JSON. */
#include "daemon/evidence_writer.h"
#include "inband/peer_health.h"
#include "provision/expiry.h"

#define FORMAT_VERSION 1

/* Returns the fields that every path has in the status. @session is NULL if the path has none. */
static json_t *describe(const struct pv_runtime *runtime, const char *source, const char *name,
			const struct pv_protocol *protocol, unsigned int hops, bool backup,
			const struct pv_session *session)
{
	const char *set_up = session == NULL ? NULL : session->in_band ? "in band" : "provisioned";
	const struct pv_setup_report setup =
		session != NULL ? pv_session_states_report(&runtime->live->agent->sessions, session)
				: (struct pv_setup_report){ 0 };
	const enum pv_role role = pv_role_at(session != NULL ? session->hop : 0, hops);
	char until[PV_TIME_TEXT_SIZE];
	json_t *json;

	/* clang-format off */
	json = json_pack("{s:s, s:s, s:s, s:s, s:i, s:b, s:s?, s:o, s:s?, s:o, s:s?}",
		"source", source,
		"name", name,
		"role", pv_role_name(role),
		"protocol", protocol->name,
		"hops", (int)hops,
		"backup", backup,
		"set_up", set_up,
		"setup_version", setup.version != 0 ? json_integer(setup.version) : json_null(),
		"fallback", setup.fallback,
		"mtu", session != NULL ? json_integer(session->mtu) : json_null(),
		"good_until", session != NULL ? pv_format_time(until, pv_session_end_ns(runtime->node, session)) : NULL);
	/* clang-format on */
	return pv_json_unless(json, pv_runtime_add_session_data(runtime, session, json));
}

/* Adds the state and the round-trip time to a path's @json. Returns non-zero if memory runs out. */
static int add_health(json_t *json, struct pv_path_report report)
{
	const uint64_t rtt_us = report.rtt_ns / PV_NS_PER_US;

	return json_object_update_new(
		json, json_pack("{s:s, s:o}", "state", pv_health_names[report.health], "rtt_us",
				rtt_us != 0 ? json_integer((json_int_t)rtt_us) : json_null()));
}

/* Describes a source's configured path @index, whether or not it has a session. */
static json_t *own_path_json(const struct pv_runtime *runtime, size_t index)
{
	const struct pv_path *path = &runtime->config->remotes[index].path;
	const struct pv_path_report report = pv_agent_report(runtime->live->agent, index);
	json_t *json = describe(runtime, path->node[0]->name, path->name, path->protocol,
				path->hops, path->backup, report.session);
	int ret = add_health(json, report);

	ret |= json_object_update_new(json, json_pack("{s:i, s:b, s:s?, s:s?}", "loss_percent",
						      (int)report.loss_percent, "in_use",
						      report.in_use, "trouble", report.trouble,
						      "drained_by", report.drained_by));
	return pv_json_unless(json, ret);
}

/* Lists the node's own paths, and then the sessions that it holds for other sources. */
static json_t *paths_json(const struct pv_runtime *runtime)
{
	const struct pv_session *session;
	json_t *list = json_array();
	int ret = 0;

	for (size_t i = 0; i < runtime->config->n_paths; i++)
		ret |= json_array_append_new(list, own_path_json(runtime, i));
	PV_FOR_EACH_SESSION(session, &runtime->node->state) {
		json_t *json;

		if (session->hop == 0)
			continue;
		json = describe(runtime, session->source, session->name, session->protocol,
				session->hops, session->backup, session);
		if (session->hop == session->hops)
			ret |= add_health(json, pv_peer_health_report(
							&runtime->live->agent->sessions, session));
		ret |= json_array_append_new(list, json);
	}
	return pv_json_unless(list, ret);
}

static json_t *roles_json(const struct pv_config *config)
{
	json_t *list = json_array();
	int ret = 0;

	PV_FOR_EACH_BIT(role, config->roles)
		ret |= json_array_append_new(list, json_string(pv_role_name((enum pv_role)role)));
	return pv_json_unless(list, ret);
}

static json_t *stuck_json(const struct pv_runtime *runtime)
{
	json_t *list = json_array();
	int ret = 0;

	for (unsigned int i = 0; i < runtime->n_loops; i++)
		if (pv_runtime_is_stuck(runtime, i))
			ret |= json_array_append_new(list, json_integer(i));
	return pv_json_unless(list, ret);
}

static json_t *revoked_json(const struct pv_network *network)
{
	json_t *list = json_array();
	int ret = 0;

	for (size_t i = 0; network->n_revoked != 0 && i < network->n_nodes; i++)
		if (network->nodes[i].revoked)
			ret |= json_array_append_new(list, json_string(network->nodes[i].name));
	return pv_json_unless(list, ret);
}

static json_t *reload_error_json(const struct pv_runtime *runtime)
{
	const char *message = runtime->reload_error.message;

	return message[0] != '\0' ? pv_json_message(message) : json_null();
}

/* Returns an array of what @element makes for each index below @count. */
static json_t *list_of(const struct pv_runtime *runtime, size_t count,
		       json_t *(*element)(const struct pv_runtime *, size_t))
{
	json_t *list = json_array();
	int ret = 0;

	for (size_t i = 0; i < count; i++)
		ret |= json_array_append_new(list, element(runtime, i));
	return pv_json_unless(list, ret);
}

json_t *pv_runtime_status(const struct pv_runtime *runtime)
{
	const struct pv_config *config = runtime->config;
	char digest[PV_DIGEST_TEXT_SIZE];

	/* clang-format off */
	return json_pack("{s:i, s:s, s:s, s:o, s:s, s:I, s:s, s:i, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
		"version", FORMAT_VERSION,
		"node", config->self->name,
		"role", pv_role_name(pv_config_first_role(config)),
		"roles", roles_json(config),
		"release", pv_version(),
		"uptime_s", (json_int_t)((pv_clock_ns(CLOCK_MONOTONIC) - runtime->started_ns) / PV_NS_PER_S),
		"backend", pv_aes_name(runtime->node->aes),
		"workers", (int)runtime->n_loops,
		"stuck_workers", stuck_json(runtime),
		"network_digest", pv_format_digest(digest, &config->network.digest),
		"revoked_nodes", revoked_json(&config->network),
		"reload_error", reload_error_json(runtime),
		"drain", pv_runtime_drain_status(runtime),
		"evidence", pv_evidence_status(runtime->evidence),
		"ports", list_of(runtime, config->port_config.n_ports, pv_runtime_port_status),
		"links", list_of(runtime, config->port_config.n_links, pv_runtime_link_status),
		"sides", list_of(runtime, config->port_config.service.n_sides, pv_runtime_side_status),
		"paths", paths_json(runtime));
	/* clang-format on */
}

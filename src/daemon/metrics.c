/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes a node's counters in Prometheus's text format. The value of every label is a validated
 * name, so nothing needs escaping.
 */
#include "daemon/metrics.h"
#include "inband/peer_health.h"

static void heading(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP pathval_%s %s\n# TYPE pathval_%s %s\n", name, help, name, type);
}

/* Writes a sample for each counter in @object, with @labels and then its key as @label. */
static void write_members(FILE *out, const char *name, const char *labels, const char *label,
			  json_t *object)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value)
		/* The two that are left out can fall, so they are no counters. */
		if (json_is_integer(value) && strcmp(key, "pending") != 0 &&
		    strcmp(key, "waiting") != 0)
			fprintf(out, "pathval_%s{%s%s=\"%s\"} %lld\n", name, labels, label, key,
				json_integer_value(value));
}

/* Writes @field of @stats as a counter. With a @label, the field is an object of counters. */
static void write_field(FILE *out, const json_t *stats, const char *field, const char *label,
			const char *help)
{
	char name[PV_NAME_SIZE];

	snprintf(name, sizeof(name), "%s_total", field);
	heading(out, name, "counter", help);
	if (label == NULL)
		fprintf(out, "pathval_%s %llu\n", name, pv_json_number(stats, field));
	else
		write_members(out, name, "", label, json_object_get(stats, field));
}

static void write_counters(FILE *out, const json_t *stats)
{
	unsigned long long received = pv_json_number(stats, "forwarded");
	char labels[4 * PV_NAME_SIZE];
	const char *key;
	json_t *value;
	size_t index;

	/* The field "received" can fall: it counts packets that may prove to be the node's own. */
	json_object_foreach(json_object_get(stats, "dropped"), key, value)
		received += (unsigned long long)json_integer_value(value);
	heading(out, "received_total", "counter", "Packets that came in.");
	fprintf(out, "pathval_received_total %llu\n", received);
	write_field(out, stats, "forwarded", NULL, "Packets that went out again.");
	write_field(out, stats, "missed_by_ports", NULL,
		    "Frames that ports lost before the node saw them.");
	write_field(out, stats, "fragmented", NULL, "Packets that were cut up.");
	/* Every reason is there from the start, or a rate would miss its first packets. */
	heading(out, "dropped_total", "counter", "Packets that were dropped.");
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		fprintf(out, "pathval_dropped_total{reason=\"%s\"} %llu\n", pv_verdict_name(reason),
			pv_json_number(json_object_get(stats, "dropped"), pv_verdict_name(reason)));
	write_field(out, stats, "invalid_by_previous_hop", "peer",
		    "Invalid packets from each neighbor.");
	write_field(out, stats, "feedback", "event", "Confirmations and errors.");
	write_field(out, stats, "host", "event", "ARP, neighbor discovery and ICMP.");
	write_field(out, stats, "control", "event", "Packets of set-up.");
	write_field(out, stats, "hellos", "event", "Packets that watch the links.");
	write_field(out, stats, "probes", "event", "A gateway's probes.");
	write_field(out, stats, "setup", "event", "Messages of set-up, failovers and reloads.");
	write_field(out, stats, "service", "event", "Packets to and from an appliance.");

	heading(out, "path_packets_total", "counter",
		"What became of the packets sent on each path.");
	json_array_foreach(json_object_get(stats, "paths"), index, value) {
		snprintf(labels, sizeof(labels), "source=\"%s\",path=\"%s\",",
			 pv_json_text(value, "source"), pv_json_text(value, "name"));
		write_members(out, "path_packets_total", labels, "event", value);
	}
	heading(out, "protocol_events_total", "counter", "The protocols' own counters.");
	json_object_foreach(json_object_get(stats, "protocols"), key, value) {
		snprintf(labels, sizeof(labels), "protocol=\"%s\",", key);
		write_members(out, "protocol_events_total", labels, "event", value);
	}
	heading(out, "worker_packets_total", "counter", "Each worker's share.");
	json_array_foreach(json_object_get(stats, "workers"), index, value) {
		snprintf(labels, sizeof(labels), "worker=\"%zu\",", index);
		write_members(out, "worker_packets_total", labels, "event", value);
	}
}

/* The gauges that both ends have for each path. */
enum path_gauge {
	GAUGE_STATE,
	GAUGE_RTT,
	GAUGE_MTU,
	PATH_GAUGES,
};

static const char *const path_gauges[PATH_GAUGES][2] = {
	{ "path_state", "1 for the state that each path is in." },
	{ "path_rtt_seconds", "The smoothed round-trip time of each path's probes." },
	{ "path_mtu_bytes", "The longest IP packet that each path now carries whole." },
};

/* Writes one @gauge of the @path of @source, if its value is known. */
static void write_path_gauge(FILE *out, enum path_gauge gauge, const char *source, const char *path,
			     struct pv_path_report report)
{
	const double values[PATH_GAUGES] = { 1, (double)report.rtt_ns / PV_NS_PER_S,
					     report.session != NULL ? report.session->mtu : 0 };

	if (values[gauge] == 0)
		return;
	fprintf(out, "pathval_%s{source=\"%s\",path=\"%s\"", path_gauges[gauge][0], source, path);
	if (gauge == GAUGE_STATE)
		fprintf(out, ",state=\"%s\"", pv_health_names[report.health]);
	fprintf(out, "} %g\n", values[gauge]);
}

static void write_path_gauges(FILE *out, const struct pv_runtime *runtime, enum path_gauge gauge)
{
	const struct pv_config *config = runtime->config;
	const struct pv_agent *agent = runtime->live->agent;
	const struct pv_session *session;

	heading(out, path_gauges[gauge][0], "gauge", path_gauges[gauge][1]);
	for (size_t i = 0; i < config->n_paths; i++)
		write_path_gauge(out, gauge, config->self->name, config->remotes[i].path.name,
				 pv_agent_report(agent, i));
	PV_FOR_EACH_SESSION(session, &runtime->node->state)
		if (session->hop == session->hops)
			write_path_gauge(out, gauge, session->source, session->name,
					 pv_peer_health_report(&agent->sessions, session));
}

static void write_gauges(FILE *out, const struct pv_runtime *runtime)
{
	const struct pv_config *config = runtime->config;
	const struct pv_agent *agent = runtime->live->agent;
	const struct pv_session *session;

	heading(out, "path_up", "gauge",
		"Whether each of a source's paths has a session and is not down.");
	for (size_t i = 0; i < config->n_paths; i++)
		fprintf(out, "pathval_path_up{path=\"%s\"} %d\n", config->remotes[i].path.name,
			pv_agent_report(agent, i).health != PV_HEALTH_DOWN);
	for (enum path_gauge gauge = 0; gauge < PATH_GAUGES; gauge++)
		write_path_gauges(out, runtime, gauge);
	heading(out, "port_up", "gauge", "Whether each port has a link.");
	for (unsigned int i = 0; i < config->port_config.n_ports; i++)
		fprintf(out, "pathval_port_up{port=\"%s\"} %d\n", config->port_config.ports[i].name,
			!pv_port_is_down(&runtime->ports[i]));
	heading(out, "service_up", "gauge", "Whether the appliance is alive on each of its sides.");
	for (unsigned int i = 0; i < config->port_config.service.n_sides; i++) {
		const struct pv_side_config *side = &config->port_config.service.sides[i];

		fprintf(out, "pathval_service_up{port=\"%s\",vlan=\"%u\"} %d\n",
			config->port_config.ports[side->port].name, side->vlan,
			pv_runtime_side_is_alive(runtime, i));
	}
	heading(out, "worker_up", "gauge", "Whether each worker is polling, and not stuck.");
	for (unsigned int i = 0; i < runtime->n_loops; i++)
		fprintf(out, "pathval_worker_up{worker=\"%u\"} %d\n", i,
			!pv_runtime_is_stuck(runtime, i));
	heading(out, "setup_fallback", "gauge",
		"1 for each path that a node keeps on an earlier version of set-up.");
	PV_FOR_EACH_SESSION(session, &runtime->node->state) {
		const char *node = pv_session_states_report(&agent->sessions, session).fallback;

		if (node != NULL)
			fprintf(out,
				"pathval_setup_fallback{source=\"%s\",path=\"%s\",node=\"%s\"} 1\n",
				session->source, session->name, node);
	}
}

/* Writes what the link watch knows of each link. A neighbor that is silent has no clock. */
static void write_links(FILE *out, const struct pv_runtime *runtime)
{
	static const char *const metrics[][3] = {
		{ "link_answers", "gauge", "Whether each neighbor answers hellos." },
		{ "link_mtu_bytes", "gauge", "Each link's MTU, as far as ICMP has lowered it." },
		{ "link_moves_total", "counter", "New addresses of each roaming neighbor." },
		{ "link_clock_offset_seconds", "gauge", "How far each neighbor's clock is ahead." },
		{ "link_rtt_seconds", "gauge", "The round trip to each neighbor." },
	};
	const struct pv_port_config *ports = &runtime->config->port_config;
	const size_t first_measured = 3;

	for (size_t m = 0; m < PV_COUNT(metrics); m++) {
		heading(out, metrics[m][0], metrics[m][1], metrics[m][2]);
		for (size_t i = 0; i < ports->n_links; i++) {
			const struct pv_link_report link =
				pv_link_watch_report(runtime->link_watch, &ports->links[i]);
			const double values[] = { link.answers, link.mtu, (double)link.moves,
						  (double)link.clock_offset_ns / PV_NS_PER_S,
						  (double)link.rtt_ns / PV_NS_PER_S };

			if (m < first_measured || link.answers)
				fprintf(out, "pathval_%s{peer=\"%s\"} %.15g\n", metrics[m][0],
					ports->links[i].peer, values[m]);
		}
	}
}

/* Writes which network file the node runs on, and whether it has failed to move on from that. */
static void write_configuration(FILE *out, const struct pv_runtime *runtime)
{
	char digest[PV_DIGEST_TEXT_SIZE];

	heading(out, "network_info", "gauge", "1, with the digest of the network file in force.");
	fprintf(out, "pathval_network_info{digest=\"%s\"} 1\n",
		pv_format_digest(digest, &runtime->config->network.digest));
	heading(out, "reload_failed", "gauge",
		"Whether the last reload failed, so that the node runs on older files.");
	fprintf(out, "pathval_reload_failed %d\n", runtime->reload_error.message[0] != '\0');
}

bool pv_metrics_write(FILE *out, const struct pv_runtime *runtime)
{
	json_t *stats = pv_runtime_stats(runtime);

	if (stats == NULL)
		return false;
	write_counters(out, stats);
	write_gauges(out, runtime);
	write_links(out, runtime);
	write_configuration(out, runtime);
	json_decref(stats);
	return true;
}

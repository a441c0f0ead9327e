/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Writes a node's counters in Prometheus's text format. The value of every label is a validated
 * name, so nothing needs escaping.
 */
#include <stdlib.h>

#include "daemon/evidence_writer.h"
#include "daemon/metrics.h"
#include "daemon/metrics_paths.h"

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
	pv_metrics_heading(out, name, "counter", help);
	if (label == NULL)
		fprintf(out, "pathval_%s %llu\n", name, pv_json_number(stats, field));
	else
		write_members(out, name, "", label, json_object_get(stats, field));
}

/* Writes the counters of each link or path in @list. They are in its @field, or else in itself. */
static void write_list(FILE *out, const json_t *list, const char *name, const char *field,
		       const char *help)
{
	char labels[4 * PV_NAME_SIZE];
	json_t *each;
	size_t index;

	pv_metrics_heading(out, name, "counter", help);
	json_array_foreach(list, index, each) {
		if (json_object_get(each, "peer") != NULL)
			snprintf(labels, sizeof(labels), "peer=\"%s\",",
				 pv_json_text(each, "peer"));
		else
			snprintf(labels, sizeof(labels), "source=\"%s\",path=\"%s\",",
				 pv_json_text(each, "source"), pv_json_text(each, "name"));
		write_members(out, name, labels, "event",
			      field != NULL ? json_object_get(each, field) : each);
	}
}

/* Writes the finding about each of the @paths whose protocol reaches one. */
static void write_findings(FILE *out, const json_t *paths)
{
	json_t *path;
	size_t index;

	pv_metrics_heading(out, "path_finding", "gauge",
			   "1 for what each path's protocol has concluded from many packets.");
	json_array_foreach(paths, index, path) {
		const json_t *finding = json_object_get(path, "finding");
		const char *suspect = json_string_value(json_object_get(finding, "suspect"));

		if (finding != NULL)
			fprintf(out,
				"pathval_path_finding{source=\"%s\",path=\"%s\",conclusion=\"%s\",node=\"%s\"} 1\n",
				pv_json_text(path, "source"), pv_json_text(path, "name"),
				pv_json_text(finding, "conclusion"),
				suspect != NULL ? suspect : "");
	}
}

/* Writes what has become of the packets that a router's appliance was to see. */
static void write_service(FILE *out, const json_t *stats)
{
	static const enum pv_verdict drops[] = { PV_DROP_SERVICE_DROPPED, PV_DROP_SERVICE_MISMATCH,
						 PV_DROP_SERVICE_UNFIT, PV_DROP_SERVICE_FULL,
						 PV_DROP_SERVICE_DOWN };
	const json_t *service = json_object_get(stats, "service");

	if (service == NULL)
		return;
	pv_metrics_heading(out, "service_verdicts_total", "counter",
			   "The service's verdicts on packets.");
	fprintf(out, "pathval_service_verdicts_total{verdict=\"passed\"} %llu\n",
		pv_json_number(service, "passed"));
	for (size_t i = 0; i < PV_COUNT(drops); i++)
		fprintf(out, "pathval_service_verdicts_total{verdict=\"%s\"} %llu\n",
			pv_verdict_name(drops[i]) + strlen("service_"),
			pv_json_number(json_object_get(stats, "dropped"),
				       pv_verdict_name(drops[i])));
	pv_metrics_heading(out, "service_waiting_packets", "gauge",
			   "Packets that wait for the appliance.");
	fprintf(out, "pathval_service_waiting_packets %llu\n", pv_json_number(service, "waiting"));
}

static void write_counters(FILE *out, const json_t *stats)
{
	const json_t *links = json_object_get(stats, "links"),
		     *paths = json_object_get(stats, "paths");
	unsigned long long received = pv_json_number(stats, "forwarded");
	char labels[4 * PV_NAME_SIZE];
	const char *key;
	json_t *value;
	size_t index;

	/* The field "received" can fall: it counts packets that may prove to be the node's own. */
	json_object_foreach(json_object_get(stats, "dropped"), key, value)
		received += (unsigned long long)json_integer_value(value);
	pv_metrics_heading(out, "received_total", "counter", "Packets that came in.");
	fprintf(out, "pathval_received_total %llu\n", received);
	write_field(out, stats, "forwarded", NULL, "Packets that went out again.");
	write_field(out, stats, "missed_by_ports", NULL,
		    "Frames that ports lost before the node saw them.");
	write_field(out, stats, "fragmented", NULL, "Packets that were cut up.");
	/* Every reason is there from the start, or a rate would miss its first packets. */
	pv_metrics_heading(out, "dropped_total", "counter", "Packets that were dropped.");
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

	write_service(out, stats);
	write_list(out, links, "link_packets_total", NULL, "Frames from and to each neighbor.");
	write_list(out, links, "link_bytes_total", "bytes",
		   "Bytes of frames from and to each neighbor.");
	write_list(out, paths, "path_packets_total", NULL,
		   "What became of the packets sent on each path.");
	write_list(out, paths, "path_bytes_total", "bytes", "Bytes of IP packets on each path.");
	write_list(out, paths, "path_events_total", "counters",
		   "The protocols' own counters for each path.");
	write_findings(out, paths);
	pv_metrics_heading(out, "protocol_events_total", "counter", "The protocols' own counters.");
	json_object_foreach(json_object_get(stats, "protocols"), key, value) {
		snprintf(labels, sizeof(labels), "protocol=\"%s\",", key);
		write_members(out, "protocol_events_total", labels, "event", value);
	}
	pv_metrics_heading(out, "worker_packets_total", "counter", "Each worker's share.");
	json_array_foreach(json_object_get(stats, "workers"), index, value) {
		snprintf(labels, sizeof(labels), "worker=\"%zu\",", index);
		write_members(out, "worker_packets_total", labels, "event", value);
	}
}

static void write_gauges(FILE *out, const struct pv_runtime *runtime)
{
	const struct pv_config *config = runtime->config;
	const enum pv_drain_state drain = pv_runtime_drain_state(runtime);

	pv_metrics_heading(out, "port_up", "gauge", "Whether each port has a link.");
	for (unsigned int i = 0; i < config->port_config.n_ports; i++)
		fprintf(out, "pathval_port_up{port=\"%s\"} %d\n", config->port_config.ports[i].name,
			!pv_port_is_down(&runtime->ports[i]));
	pv_metrics_heading(out, "service_up", "gauge",
			   "Whether the appliance is alive on each of its sides.");
	for (unsigned int i = 0; i < config->port_config.service.n_sides; i++) {
		const struct pv_side_config *side = &config->port_config.service.sides[i];

		fprintf(out, "pathval_service_up{port=\"%s\",vlan=\"%u\"} %d\n",
			config->port_config.ports[side->port].name, side->vlan,
			pv_runtime_side_is_alive(runtime, i));
	}
	pv_metrics_heading(out, "worker_up", "gauge",
			   "Whether each worker is polling, and not stuck.");
	for (unsigned int i = 0; i < runtime->n_loops; i++)
		fprintf(out, "pathval_worker_up{worker=\"%u\"} %d\n", i,
			!pv_runtime_is_stuck(runtime, i));
	pv_metrics_heading(out, "drain_state", "gauge", "1 for how far the node has been drained.");
	for (enum pv_drain_state state = 0; state < PV_DRAIN_STATES; state++)
		fprintf(out, "pathval_drain_state{state=\"%s\"} %d\n", pv_drain_state_names[state],
			state == drain);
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
		pv_metrics_heading(out, metrics[m][0], metrics[m][1], metrics[m][2]);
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

/* Writes what the node is and runs on, and whether it has failed to move on from that. */
static void write_configuration(FILE *out, const struct pv_runtime *runtime)
{
	char digest[PV_DIGEST_TEXT_SIZE];

	pv_metrics_heading(out, "node_info", "gauge", "1, with the node's name and its release.");
	fprintf(out, "pathval_node_info{name=\"%s\",release=\"%s\"} 1\n",
		runtime->config->self->name, pv_version());
	pv_metrics_heading(out, "clock_skew_limit_seconds", "gauge",
			   "How far clocks may differ before packets are dropped.");
	fprintf(out, "pathval_clock_skew_limit_seconds %g\n",
		(double)runtime->config->network.timing.skew_ns / PV_NS_PER_S);
	pv_metrics_heading(out, "network_info", "gauge",
			   "1, with the digest of the network file in force.");
	fprintf(out, "pathval_network_info{digest=\"%s\"} 1\n",
		pv_format_digest(digest, &runtime->config->network.digest));
	pv_metrics_heading(out, "reload_failed", "gauge",
			   "Whether the last reload failed, so that the node runs on older files.");
	fprintf(out, "pathval_reload_failed %d\n", runtime->reload_error.message[0] != '\0');
}

static void write_evidence(FILE *out, const struct pv_runtime *runtime)
{
	const bool on = runtime->evidence != NULL;
	const struct pv_evidence_health health = on ? pv_evidence_health(runtime->evidence)
						    : (struct pv_evidence_health){ .lost = 0 };

	pv_metrics_heading(out, "evidence_up", "gauge", "Whether evidence is being written.");
	if (on)
		fprintf(out, "pathval_evidence_up %d\n", health.trouble.message[0] == '\0');
	pv_metrics_heading(out, "evidence_lost_records_total", "counter",
			   "The records of evidence that could not be written.");
	if (on)
		fprintf(out, "pathval_evidence_lost_records_total %llu\n",
			(unsigned long long)health.lost);
}

bool pv_metrics_write(FILE *out, const struct pv_runtime *runtime)
{
	struct pv_path_gauges paths;
	json_t *stats;
	bool taken;

	pv_runtime_lock(runtime);
	stats = pv_runtime_stats(runtime);
	taken = pv_path_gauges_take(&paths, runtime) && stats != NULL;
	write_gauges(out, runtime);
	write_links(out, runtime);
	write_configuration(out, runtime);
	write_evidence(out, runtime);
	pv_runtime_unlock(runtime);
	/* With many paths these two take longest, and the agent must not wait for them. */
	if (taken) {
		write_counters(out, stats);
		pv_path_gauges_write(out, &paths);
	}
	free(paths.of);
	json_decref(stats);
	return taken;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies what a node knows of each path into a row, and writes the rows one gauge at a time. */
#include <rte_string_fns.h>
#include <stdlib.h>

#include "daemon/metrics_paths.h"
#include "inband/peer_health.h"
#include "provision/expiry.h"

enum gauge {
	UP,
	STATE,
	ACTIVE,
	RTT,
	MTU,
	DRAINED,
	EXPIRY,
	FALLBACK,
	GAUGES
};

static const struct {
	const char *name;
	const char *label; /* beside source and path, or NULL */
	const char *help;
} gauges_of[GAUGES] = {
	[UP] = { "path_up", NULL,
		 "Whether each of a source's paths has a session and is not down." },
	[STATE] = { "path_state", "state", "1 for the state that each path is in." },
	[ACTIVE] = { "path_active", "kind", "Whether the source routes traffic to each path." },
	[RTT] = { "path_rtt_seconds", NULL, "The smoothed round-trip time of each path's probes." },
	[MTU] = { "path_mtu_bytes", NULL,
		  "The longest IP packet that each path now carries whole." },
	[DRAINED] = { "path_drained", "node", "1 for each path that crosses a draining router." },
	[EXPIRY] = { "session_expiry_timestamp_seconds", "set_up",
		     "When each session ends unless it is renewed." },
	[FALLBACK] = { "setup_fallback", "node",
		       "1 for each path that a node keeps on an earlier version of set-up." },
};

struct pv_path_row {
	char source[PV_NAME_SIZE];
	char path[PV_NAME_SIZE];
	struct {
		bool known;
		double value;
		char label[PV_NAME_SIZE];
	} of[GAUGES];
};

static void set(struct pv_path_row *row, enum gauge gauge, double value, const char *label)
{
	row->of[gauge].known = true;
	row->of[gauge].value = value;
	rte_strscpy(row->of[gauge].label, label, PV_NAME_SIZE);
}

static struct pv_path_row *add_row(struct pv_path_gauges *gauges, const char *source,
				   const char *path)
{
	struct pv_path_row *row = &gauges->of[gauges->count++];

	rte_strscpy(row->source, source, PV_NAME_SIZE);
	rte_strscpy(row->path, path, PV_NAME_SIZE);
	return row;
}

/* Sets the gauges that both ends of a path have. */
static void set_health(struct pv_path_row *row, struct pv_path_report report, bool backup)
{
	set(row, STATE, 1, pv_health_names[report.health]);
	set(row, ACTIVE, report.in_use, backup ? "backup" : "main");
	if (report.rtt_ns != 0)
		set(row, RTT, (double)report.rtt_ns / PV_NS_PER_S, "");
	if (report.session != NULL)
		set(row, MTU, report.session->mtu, "");
	if (report.drained_by != NULL)
		set(row, DRAINED, 1, report.drained_by);
}

/* Sets the gauges of every node that holds a @session, even one that has run out. */
static void set_session(struct pv_path_row *row, const struct pv_runtime *runtime,
			const struct pv_session *session)
{
	const char *fallback =
		pv_session_states_report(&runtime->live->agent->sessions, session).fallback;

	set(row, EXPIRY, (double)pv_session_end_ns(runtime->node, session) / PV_NS_PER_S,
	    session->in_band ? "in_band" : "provisioned");
	if (fallback != NULL)
		set(row, FALLBACK, 1, fallback);
}

bool pv_path_gauges_take(struct pv_path_gauges *gauges, const struct pv_runtime *runtime)
{
	const struct pv_snapshot *state = &runtime->node->state;
	const struct pv_config *config = runtime->config;
	const struct pv_agent *agent = runtime->live->agent;
	const struct pv_session *session;

	gauges->count = 0;
	gauges->of = calloc(config->n_paths + state->n_sessions + 1, sizeof(*gauges->of));
	if (gauges->of == NULL)
		return false;
	for (size_t i = 0; i < config->n_paths; i++) {
		const struct pv_path *path = &config->remotes[i].path;
		struct pv_path_report report = pv_agent_report(agent, i);
		struct pv_path_row *row = add_row(gauges, config->self->name, path->name);

		/* Traffic is routed to a path without a session too, if there is no better one. */
		report.in_use = pv_failover_carries(&agent->paths.of[i]) != 0;
		set(row, UP, report.health != PV_HEALTH_DOWN, "");
		set_health(row, report, path->backup);
		session = pv_snapshot_session(state, agent->paths.of[i].index);
		if (session != NULL)
			set_session(row, runtime, session);
	}
	PV_FOR_EACH_SESSION(session, state) {
		struct pv_path_row *row;

		if (session->hop == 0)
			continue;
		row = add_row(gauges, session->source, session->name);
		set_session(row, runtime, session);
		if (session->hop == session->hops)
			set_health(row, pv_peer_health_report(&agent->sessions, session),
				   session->backup);
	}
	return true;
}

static void write_sample(FILE *out, const struct pv_path_row *row, enum gauge gauge)
{
	fprintf(out, "pathval_%s{", gauges_of[gauge].name);
	if (gauge != UP)
		fprintf(out, "source=\"%s\",", row->source);
	fprintf(out, "path=\"%s\"", row->path);
	if (gauges_of[gauge].label != NULL)
		fprintf(out, ",%s=\"%s\"", gauges_of[gauge].label, row->of[gauge].label);
	fprintf(out, "} %.12g\n", row->of[gauge].value);
}

void pv_path_gauges_write(FILE *out, const struct pv_path_gauges *gauges)
{
	for (enum gauge gauge = 0; gauge < GAUGES; gauge++) {
		pv_metrics_heading(out, gauges_of[gauge].name, "gauge", gauges_of[gauge].help);
		for (size_t i = 0; i < gauges->count; i++)
			if (gauges->of[i].of[gauge].known)
				write_sample(out, &gauges->of[i], gauge);
	}
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Adds up a protocol's counters and findings over workers and sessions, and renders them as JSON.
 */
#include "core/protocol_totals.h"
#include "util/json.h"

static void add_session(struct pv_protocol_totals *totals, const struct pv_session *session,
			const struct pv_workers *workers)
{
	const struct pv_path_finding finding = pv_session_finding(session, workers);
	uint64_t sums[PV_MAX_COUNTERS], delivered = 0;

	pv_session_sum_counters(session, workers, sums);
	for (size_t i = 0; i < PV_MAX_COUNTERS; i++)
		totals->session_counters[i] += sums[i];
	for (unsigned int w = 0; w < workers->n; w++)
		delivered += workers->of[w]->counters[session->index].delivered;
	totals->findings[finding.conclusion] += delivered != 0 || finding.since_ns != 0;
}

struct pv_protocol_totals pv_protocol_totals(const struct pv_protocol *protocol,
					     const struct pv_workers *workers)
{
	struct pv_protocol_totals totals = { .protocol = protocol };
	const struct pv_session *session;

	for (unsigned int w = 0; w < workers->n; w++) {
		const struct pv_instance *instance = workers->of[w]->instances[protocol->id];

		for (size_t i = 0; instance != NULL && i < PV_MAX_COUNTERS; i++)
			totals.counters[i] += instance->counters[i];
	}
	if (workers->n == 0 || !pv_protocol_reports_sessions(protocol))
		return totals;
	PV_FOR_EACH_SESSION(session, workers->of[0]->snapshot)
		if (session->protocol == protocol)
			add_session(&totals, session, workers);
	return totals;
}

void pv_protocol_totals_add(struct pv_protocol_totals *sum, const struct pv_protocol_totals *more)
{
	for (size_t i = 0; i < PV_MAX_COUNTERS; i++) {
		sum->counters[i] += more->counters[i];
		sum->session_counters[i] += more->session_counters[i];
	}
	for (size_t i = 0; i < PV_CONCLUSIONS; i++)
		sum->findings[i] += more->findings[i];
}

void pv_protocol_totals_since(struct pv_protocol_totals *totals,
			      const struct pv_protocol_totals *earlier)
{
	for (size_t i = 0; i < PV_MAX_COUNTERS; i++) {
		totals->counters[i] -= earlier->counters[i];
		totals->session_counters[i] -= earlier->session_counters[i];
	}
}

json_t *pv_protocol_totals_counters(const struct pv_protocol_totals *totals)
{
	const struct pv_protocol *protocol = totals->protocol;
	json_t *json = json_object();
	int ret = 0;

	for (unsigned int i = 0; i < protocol->n_counters; i++)
		pv_json_count(json, protocol->counters[i], totals->counters[i], &ret);
	for (unsigned int i = 0; i < protocol->session.n_counters; i++)
		pv_json_count(json, protocol->session.counters[i], totals->session_counters[i],
			      &ret);
	return pv_json_unless(json, ret);
}

json_t *pv_protocol_totals_findings(const struct pv_protocol_totals *totals)
{
	json_t *json = json_object();
	int ret = 0;

	for (size_t i = 0; totals->protocol->session.concludes && i < PV_CONCLUSIONS; i++)
		pv_json_count(json, pv_conclusion_names[i], totals->findings[i], &ret);
	return pv_json_unless(json, ret);
}

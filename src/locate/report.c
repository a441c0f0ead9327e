/* SPDX-License-Identifier: BSD-3-Clause */
/* Describes the hops and the suspects of a measurement. */
#include <stdio.h>

#include "locate/report.h"

#define REPORT_VERSION 1
#define LOGGED_SUSPECTS 4U

static const struct {
	const char *name;
	const char *verb;
} faults[PV_FAULTS] = {
	[PV_FAULT_LOSS] = { "loss", "are lost" },
	[PV_FAULT_CHANGE] = { "change", "are changed" },
	[PV_FAULT_DROP] = { "drop", "are dropped by a node" },
	[PV_FAULT_REJECTED] = { "rejection", "fail validation at its end" },
	[PV_FAULT_SILENCE] = { "silence", NULL },
};

static const char *const statuses[PV_LOCATE_STATUSES] = {
	[PV_LOCATE_REFUSED] = "refused",
	[PV_LOCATE_BUSY] = "busy",
	[PV_LOCATE_NOT_COUNTED] = "late",
};

/* Puts a sentence about @suspect into @text. */
static void describe(const struct pv_observations *result, const struct pv_suspect *suspect,
		     struct pv_error *text)
{
	const bool link = suspect->from + 1 == suspect->to || suspect->to + 1 == suspect->from;

	pv_error_set(text, "the %s from %s to %s: ", link ? "link" : "stretch",
		     result->at[suspect->from].name, result->at[suspect->to].name);
	if (suspect->fault == PV_FAULT_SILENCE)
		pv_error_append(text, "nothing comes back; a link or a node there is down");
	else
		pv_error_append(text, "%s%llu of %llu packets (%.1f%%) %s",
				suspect->fault == PV_FAULT_CHANGE ? "about " : "",
				(unsigned long long)suspect->worst, (unsigned long long)suspect->of,
				100.0 * (double)suspect->worst / (double)suspect->of,
				faults[suspect->fault].verb);
}

static json_t *direction_json(const struct pv_census_counts *counts,
			      const struct pv_hop_finding *finding)
{
	json_t *drops = json_object();
	int ret = 0;

	for (unsigned int verdict = PV_DROP_FIRST; verdict < PV_CENSUS_REASONS; verdict++) {
		const char *name = pv_verdict_name((enum pv_verdict)verdict);
		char unnamed[16]; /* for the reasons of a later release */

		snprintf(unnamed, sizeof(unnamed), "reason_%u", verdict);
		if (counts->drops[verdict] != 0)
			pv_json_count(drops, name != NULL ? name : unnamed, counts->drops[verdict],
				      &ret);
	}
	return json_pack("{s:I, s:I, s:I, s:I, s:o, s:o}", "in", (json_int_t)finding->in, "out",
			 (json_int_t)finding->out, "lost", (json_int_t)finding->lost, "changed",
			 (json_int_t)finding->changed, "drops", pv_json_unless(drops, ret),
			 "delay_us",
			 finding->has_delay ? json_integer(finding->delay_us) : json_null());
}

static json_t *hop_json(const struct pv_observation *at, const struct pv_hop_finding diagnosis[2])
{
	if (!pv_observation_is_known(at))
		return json_pack("{s:s, s:b, s:s, s:s, s:n, s:n}", "node", at->name, "service",
				 at->has_service, "state", "unknown", "reason",
				 at->silent ? "silent" : statuses[at->status], "forward",
				 "reverse");
	return json_pack("{s:s, s:b, s:s, s:n, s:o, s:o}", "node", at->name, "service",
			 at->has_service, "state", "measured", "reason", "forward",
			 direction_json(&at->counts[0], &diagnosis[0]), "reverse",
			 direction_json(&at->counts[1], &diagnosis[1]));
}

static json_t *suspect_json(const struct pv_observations *result, const struct pv_suspect *suspect)
{
	const bool reverse = suspect->from > suspect->to;
	struct pv_error text;

	describe(result, suspect, &text);
	return json_pack(
		"{s:s, s:s, s:s, s:i, s:s, s:I, s:I, s:s}", "from", result->at[suspect->from].name,
		"to", result->at[suspect->to].name, "direction", reverse ? "reverse" : "forward",
		"links", (int)(reverse ? suspect->from - suspect->to : suspect->to - suspect->from),
		"fault", faults[suspect->fault].name, "packets", (json_int_t)suspect->packets, "of",
		(json_int_t)suspect->of, "text", text.message);
}

json_t *pv_locate_report(const struct pv_observations *result)
{
	json_t *hops = json_array(), *suspects = json_array();
	char from[PV_TIME_TEXT_SIZE];
	struct pv_diagnosis diagnosis;
	int ret = 0;

	pv_find_suspects(result, &diagnosis);
	for (unsigned int hop = 0; hop <= result->hops; hop++)
		ret |= json_array_append_new(hops, hop_json(&result->at[hop], diagnosis.at[hop]));
	for (unsigned int i = 0; i < diagnosis.n_suspects; i++)
		ret |= json_array_append_new(suspects,
					     suspect_json(result, &diagnosis.suspects[i]));
	return pv_json_unless(
		json_pack("{s:i, s:s, s:s, s:s, s:i, s:I, s:o, s:o}", "version", REPORT_VERSION,
			  "path", result->name, "protocol", result->protocol->name, "start",
			  pv_format_time(from, result->from_ns), "seconds", (int)result->seconds,
			  "trials", (json_int_t)result->trials, "hops", hops, "suspects", suspects),
		ret);
}

void pv_locate_log(const struct pv_agent_context *ctx, const struct pv_observations *result)
{
	struct pv_diagnosis diagnosis;
	unsigned int known = 0;
	struct pv_error text;

	pv_find_suspects(result, &diagnosis);
	for (unsigned int hop = 0; hop <= result->hops; hop++)
		known += pv_observation_is_known(&result->at[hop]);
	if (diagnosis.n_suspects == 0)
		pv_agent_log(
			ctx,
			"locate: the path '%s' shows no fault in %u s, at the %u of its %u nodes that answer",
			result->name, result->seconds, known, result->hops + 1);
	for (unsigned int i = 0; i < PV_MIN(diagnosis.n_suspects, LOGGED_SUSPECTS); i++) {
		describe(result, &diagnosis.suspects[i], &text);
		pv_agent_log(ctx, "warning: locate: the path '%s' fails on %s", result->name,
			     text.message);
	}
}

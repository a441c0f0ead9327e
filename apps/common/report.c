/* SPDX-License-Identifier: BSD-3-Clause */
/* Formats a node's counters for the node programs and for pvctl stats. */
#include "apps/common/report.h"

void pv_report_counters(FILE *out, const char *lead, json_t *counters)
{
	bool first = true;
	const char *name;
	json_t *count;

	json_object_foreach(counters, name, count) {
		if (json_integer_value(count) == 0)
			continue;
		fprintf(out, "%s%s %lld", first ? lead : ", ", name, json_integer_value(count));
		first = false;
	}
	if (!first)
		fputc('\n', out);
}

void pv_report_totals(FILE *out, const char *counters_lead, const char *findings_lead,
		      const struct pv_protocol_totals *totals)
{
	json_t *counters = pv_protocol_totals_counters(totals);
	json_t *findings = pv_protocol_totals_findings(totals);

	pv_report_counters(out, counters_lead, counters);
	pv_report_counters(out, findings_lead, findings);
	json_decref(counters);
	json_decref(findings);
}

void pv_report_session_data(FILE *out, const json_t *path)
{
	const json_t *finding = json_object_get(path, "finding");
	char since[PV_TIME_TEXT_SIZE];

	pv_report_counters(out, "    ", json_object_get(path, "counters"));
	if (finding == NULL)
		return;
	fprintf(out, "    finding: %s", pv_json_text(finding, "conclusion"));
	if (pv_json_number(finding, "since_ns") != 0)
		fprintf(out, " since %s",
			pv_format_time(since, pv_json_number(finding, "since_ns")));
	if (pv_json_number(finding, "suspect_hop") != 0)
		fprintf(out, "; the suspect is hop %llu, %s",
			pv_json_number(finding, "suspect_hop"), pv_json_text(finding, "suspect"));
	fputc('\n', out);
}

/* Prints a line with one path's counters, and a line for each hop that it may have missed. */
static void report_path(FILE *out, const json_t *path)
{
	const json_t *errors = json_object_get(path, "errors_by_hop");
	const json_t *bytes = json_object_get(path, "bytes");
	const json_t *wrong_marks = json_object_get(path, "missing_hop"), *count;
	size_t index;

	fprintf(out, "  path '%s' of %s: sent %llu", pv_json_text(path, "name"),
		pv_json_text(path, "source"), pv_json_number(path, "sent"));
	if (json_object_get(path, "confirmed") != NULL)
		fprintf(out,
			", confirmed %llu, mismatched %llu, timed out %llu, evicted %llu, pending "
			"%llu",
			pv_json_number(path, "confirmed"), pv_json_number(path, "mismatched"),
			pv_json_number(path, "timed_out"), pv_json_number(path, "evicted"),
			pv_json_number(path, "pending"));
	if (pv_json_number(path, "errors") != 0)
		fprintf(out, ", errors %llu (the last for %s)", pv_json_number(path, "errors"),
			pv_json_text(path, "last_error"));
	json_array_foreach(errors, index, count)
		if (json_integer_value(count) != 0)
			fprintf(out, ", %lld from hop %zu", json_integer_value(count), index + 1);
	fputc('\n', out);
	if (bytes != NULL)
		fprintf(out, "    delivered %llu; bytes sent %llu, delivered %llu\n",
			pv_json_number(path, "delivered"), pv_json_number(bytes, "sent"),
			pv_json_number(bytes, "delivered"));
	json_array_foreach(wrong_marks, index, count)
		if (json_integer_value(count) != 0)
			fprintf(out,
				"    suspected of missing hop %zu: %lld (not proven: a later node or link can spoil its mark)\n",
				index + 1, json_integer_value(count));
	pv_report_session_data(out, path);
}

static void report_link(FILE *out, const json_t *link)
{
	const json_t *bytes = json_object_get(link, "bytes");

	if (pv_json_number(link, "received") != 0 || pv_json_number(link, "sent") != 0)
		fprintf(out, "  link to %s: in %llu (%llu bytes), out %llu (%llu bytes)\n",
			pv_json_text(link, "peer"), pv_json_number(link, "received"),
			pv_json_number(bytes, "received"), pv_json_number(link, "sent"),
			pv_json_number(bytes, "sent"));
}

void pv_report_stats(FILE *out, json_t *stats)
{
	json_t *dropped = json_object_get(stats, "dropped"), *value;
	json_int_t total = 0;
	const char *key;
	size_t index;

	json_object_foreach(dropped, key, value)
		total += json_integer_value(value);
	fprintf(out, "%s: received %llu, forwarded %llu, dropped %lld\n",
		pv_json_text(stats, "node"), pv_json_number(stats, "received"),
		pv_json_number(stats, "forwarded"), total);
	json_object_foreach(dropped, key, value)
		fprintf(out, "  %s: %lld\n", key, json_integer_value(value));
	json_object_foreach(json_object_get(stats, "invalid_by_previous_hop"), key, value)
		if (json_integer_value(value) != 0)
			fprintf(out, "  invalid from %s: %lld\n", key, json_integer_value(value));
	if (pv_json_number(stats, "missed_by_ports") != 0)
		fprintf(out, "  missed by the ports: %llu\n",
			pv_json_number(stats, "missed_by_ports"));
	json_array_foreach(json_object_get(stats, "links"), index, value)
		report_link(out, value);
	json_array_foreach(json_object_get(stats, "paths"), index, value)
		if (pv_json_number(value, "sent") != 0 || pv_json_number(value, "delivered") != 0 ||
		    json_object_get(value, "counters") != NULL ||
		    json_object_get(value, "finding") != NULL)
			report_path(out, value);
	json_object_foreach(json_object_get(stats, "protocols"), key, value) {
		char lead[PV_NAME_SIZE + sizeof("  : ")];

		snprintf(lead, sizeof(lead), "  %s: ", key);
		pv_report_counters(out, lead, value);
	}
}

void pv_report_json(FILE *out, const json_t *json, bool one_line)
{
	json_dumpf(json, out, one_line ? 0 : JSON_INDENT(2));
	fputc('\n', out);
}

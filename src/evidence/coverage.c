/* SPDX-License-Identifier: BSD-3-Clause */
/* Lays the stretches of each node's chains end to end, and lists what lies between them. */
#include <stdlib.h>

#include "evidence/coverage.h"

json_t *pv_json_time_ms(uint64_t time_ms)
{
	char text[PV_TIME_TEXT_SIZE];

	pv_format_time(text, time_ms * PV_NS_PER_MS);
	return time_ms % 1000 == 0 ? json_string(text)
				   : json_sprintf("%.*s.%03uZ", (int)strlen(text) - 1, text,
						  (unsigned int)(time_ms % 1000));
}

const char *pv_chain_sum_name(const struct pv_sums *sums, const struct pv_chain_sum *chain_sum)
{
	const struct pv_net_node *signer = chain_sum->chain->signer;
	const char *claimed = chain_sum->chain->head.node;

	for (size_t f = 1; signer->revoked && f < sums->n_flows; f++) {
		const struct pv_flow *flow = &sums->flows[f];
		const json_t *node;
		bool named = false;
		size_t hop;

		json_array_foreach(json_object_get(flow->path, "nodes"), hop, node)
			named |= pv_json_number(node, "id") == signer->id &&
				 strcmp(pv_json_text(node, "name"), claimed) == 0;
		for (const struct pv_cell *cell = flow->cells; named && cell != NULL;
		     cell = cell->next)
			if (!sums->chains[cell->chain].chain->signer->revoked)
				return claimed;
	}
	return signer->name;
}

struct entry {
	const char *name;
	const struct pv_stretch *stretch;
	const struct pv_chain_sum *chain_sum;
};

static int by_name_and_time(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	const int order = strcmp(a->name, b->name);

	return order != 0 ? order
			  : (a->stretch->from_ms > b->stretch->from_ms) -
				    (a->stretch->from_ms < b->stretch->from_ms);
}

struct survey {
	const struct pv_sums *sums;
	uint64_t from_ms; /* the period, or where it is open, the ends of all records in it */
	uint64_t to_ms;
	json_t *gaps;
	int failed;
};

/* Adds what lies within the period of a gap. A restart within a millisecond is a gap too. */
static void add_gap(struct survey *survey, const char *name, uint64_t from_ms, uint64_t to_ms,
		    const char *reason)
{
	if (from_ms >= survey->to_ms || to_ms <= survey->from_ms)
		return;
	survey->failed |= json_array_append_new(
		survey->gaps,
		json_pack("{s:s, s:o, s:o, s:s}", "node", name, "from",
			  pv_json_time_ms(PV_MAX(from_ms, survey->from_ms)), "to",
			  pv_json_time_ms(PV_MIN(to_ms, survey->to_ms)), "reason", reason));
}

/*
 * Adds the gaps among the @n @entries of one node. Nodes neither start nor stop nor write at the
 * same moment. So at an open end of the period a node has a gap only if it lacks a whole record
 * that another has of validated packets, or if it has not stopped and is two records behind.
 */
static void survey_node(struct survey *survey, const struct entry *entries, size_t n)
{
	const struct pv_sums *sums = survey->sums;
	const struct entry *last = entries;
	const struct pv_stretch *stretch = entries->stretch;

	if (sums->query->from_ms != 0 || stretch->from_ms > sums->first_traffic_ms)
		add_gap(survey, entries->name, 0, stretch->from_ms,
			strcmp(stretch->reason, "started") == 0 ? "started" : "no_records");
	for (const struct entry *entry = entries + 1; entry < entries + n; entry++) {
		const uint64_t covered_ms = last->stretch->to_ms;

		stretch = entry->stretch;
		if (stretch->from_ms >= covered_ms)
			add_gap(survey, entry->name, covered_ms, stretch->from_ms, stretch->reason);
		else if (entry->chain_sum == last->chain_sum) /* these times have two records */
			add_gap(survey, entry->name, stretch->from_ms,
				PV_MIN(covered_ms, stretch->to_ms), "clock_step");
		last = stretch->to_ms >= covered_ms ? entry : last;
	}
	stretch = last->stretch;
	if (sums->query->to_ms != UINT64_MAX || stretch->to_ms < sums->last_traffic_ms ||
	    (!stretch->stopped &&
	     stretch->to_ms + 2 * last->chain_sum->longest_ms < survey->to_ms &&
	     stretch->to_ms + 2 * PV_NS_PER_S / PV_NS_PER_MS < survey->to_ms))
		add_gap(survey, last->name, stretch->to_ms, UINT64_MAX,
			stretch->stopped ? "stopped" : "no_records");
}

json_t *pv_coverage_gaps(const struct pv_sums *sums, const char *const *names)
{
	const struct pv_query *query = sums->query;
	struct survey survey = { .sums = sums, .from_ms = UINT64_MAX };
	struct entry *entries;
	size_t n = 0;

	for (size_t w = 0; w < sums->n_chains; w++) {
		n += sums->chains[w].n_stretches;
		survey.from_ms = PV_MIN(survey.from_ms, sums->chains[w].from_ms);
		survey.to_ms = PV_MAX(survey.to_ms, sums->chains[w].to_ms);
	}
	survey.from_ms = query->from_ms != 0 ? query->from_ms : survey.from_ms;
	survey.to_ms = query->to_ms != UINT64_MAX ? query->to_ms : survey.to_ms;
	entries = calloc(n + 1, sizeof(*entries));
	if (entries == NULL)
		return NULL;
	n = 0;
	for (size_t w = 0; w < sums->n_chains; w++)
		for (size_t i = 0; i < sums->chains[w].n_stretches; i++)
			entries[n++] = (struct entry){ names[w], &sums->chains[w].stretches[i],
						       &sums->chains[w] };
	qsort(entries, n, sizeof(*entries), by_name_and_time);
	survey.gaps = json_array();
	for (size_t first = 0, end = 0; survey.from_ms < survey.to_ms && first < n; first = end) {
		while (end < n && strcmp(entries[end].name, entries[first].name) == 0)
			end++;
		survey_node(&survey, entries + first, end - first);
	}
	free(entries);
	return pv_json_unless(survey.gaps, survey.failed);
}

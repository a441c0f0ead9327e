/* SPDX-License-Identifier: BSD-3-Clause */
/* Takes the records that the reader has verified, and joins routers' counts to gateways' paths. */
#include <stdlib.h>

#include "evidence/sums.h"
#include "util/array.h"

#define MAX_PROBLEMS 100

/* The longest path with the longest names takes half of this. */
#define MAX_PATH_LEN 8192

/* The routers' counts of one leg, and the flow that a gateway has named for it, or 0. */
struct pv_leg_sum {
	size_t flow;
	bool shared;
	struct pv_cell *cells;
};

static void note_problem(void *context, const char *kind, struct pv_place place, const char *text)
{
	struct pv_sums *sums = context;
	const bool torn = strcmp(kind, "torn") == 0;

	if (torn ? json_array_size(sums->torn) < MAX_PROBLEMS : sums->n_problems++ < MAX_PROBLEMS)
		json_array_append_new(torn ? sums->torn : sums->problems,
				      json_pack("{s:s, s:o, s:I, s:s}", "kind", kind, "file",
						pv_json_message(place.file), "line",
						(json_int_t)place.line, "message", text));
}

static bool is_name(const char *text)
{
	struct pv_error ignored;
	char name[PV_NAME_SIZE];

	return text != NULL && pv_parse_name(text, name, &ignored) == 0;
}

/* Returns whether @path has all that a report reads, and no text that needs quoting. */
static bool is_path(json_t *path)
{
	const char *name, *protocol, *key;
	json_t *options, *nodes, *value;
	bool good;
	size_t i;

	if (json_unpack(path, "{s:s, s:s, s:o, s:o !}", "name", &name, "protocol", &protocol,
			"options", &options, "nodes", &nodes) < 0)
		return false;
	good = is_name(name) && is_name(protocol) && json_is_object(options) &&
	       json_array_size(nodes) >= 2 && json_array_size(nodes) <= PV_MAX_HOPS + 1;
	json_object_foreach(options, key, value)
		good = good && is_name(key) && is_name(json_string_value(value));
	json_array_foreach(nodes, i, value)
		good = good &&
		       json_unpack(value, "{s:s, s:I, s:b !}", "name", &name, "id",
				   &(json_int_t){ 0 }, "service", &(int){ 0 }) == 0 &&
		       is_name(name);
	return good;
}

/* Sets @index to that of the forward flow of the path in @text. The reverse flow follows that. */
static int find_path(struct pv_sums *sums, struct pv_span text, size_t *index)
{
	char key[MAX_PATH_LEN];
	json_t *path;

	if (text.len >= sizeof(key) || memchr(text.data, '\0', text.len) != NULL)
		return -EINVAL;
	memcpy(key, text.data, text.len);
	key[text.len] = '\0';
	*index = pv_json_number(sums->flow_indexes, key);
	if (*index != 0)
		return 0;
	path = json_loads(key, JSON_REJECT_DUPLICATES, NULL);
	if (!is_path(path)) {
		json_decref(path);
		return -EINVAL;
	}
	*index = sums->n_flows;
	for (int reverse = 0; reverse < 2 && PV_ARRAY_APPEND(sums->flows, sums->n_flows); reverse++)
		sums->flows[sums->n_flows - 1] =
			(struct pv_flow){ .path = json_incref(path), .reverse = reverse };
	json_decref(path);
	return sums->n_flows == *index + 2 &&
			       json_object_set_new_nocheck(sums->flow_indexes, key,
							   json_integer((json_int_t)*index)) == 0
		       ? 0
		       : -ENOMEM;
}

static struct pv_leg_sum *find_leg(struct pv_sums *sums, const char *leg)
{
	const size_t number = pv_json_number(sums->leg_indexes, leg);

	if (number != 0)
		return &sums->legs[number - 1];
	return PV_ARRAY_APPEND(sums->legs, sums->n_legs) &&
			       json_object_set_new_nocheck(
				       sums->leg_indexes, leg,
				       json_integer((json_int_t)sums->n_legs)) == 0
		       ? &sums->legs[sums->n_legs - 1]
		       : NULL;
}

/* Returns the cell of @chain in @list, or NULL if memory runs out. */
static struct pv_cell *find_cell(struct pv_cell **list, size_t chain)
{
	while (*list != NULL && (*list)->chain != chain)
		list = &(*list)->next;
	if (*list == NULL && (*list = calloc(1, sizeof(**list))) != NULL)
		(*list)->chain = chain;
	return *list;
}

/* How the addresses of a range lie to the prefixes of a query. */
enum overlap {
	OUTSIDE,
	CUT,
	INSIDE,
};

/* Returns an enum overlap, or -EINVAL. A packet without a range may be anywhere. */
static int overlap_of(const struct pv_query *query, struct pv_span text)
{
	enum overlap overlap = OUTSIDE;
	struct pv_range range;

	if (query->n_prefixes == 0 || text.len == 0)
		return query->n_prefixes == 0 ? INSIDE : CUT;
	if (!pv_parse_range(text, &range))
		return -EINVAL;
	for (size_t i = 0; i < query->n_prefixes; i++) {
		const struct pv_range asked = pv_range_of(&query->prefixes[i]);

		if (asked.ipv6 != range.ipv6 || asked.last < range.first ||
		    range.last < asked.first)
			continue;
		if (asked.first <= range.first && range.last <= asked.last)
			return INSIDE;
		overlap = CUT;
	}
	return overlap;
}

/* Returns the node that sends or else receives the packets of @flow, as its path describes it. */
static const json_t *flow_end(const struct pv_flow *flow, bool sender)
{
	const json_t *nodes = json_object_get(flow->path, "nodes");

	return json_array_get(nodes, sender != flow->reverse ? 0 : json_array_size(nodes) - 1);
}

/* Adds a @count of @chain to its @flow, or else to its leg. */
static int add_count(struct pv_sums *sums, const struct pv_chain *chain,
		     const struct pv_record_count *count, size_t flow)
{
	const int from = overlap_of(sums->query, count->from);
	const int to = overlap_of(sums->query, count->to);
	struct pv_leg_sum *leg = count->leg[0] != '\0' ? find_leg(sums, count->leg) : NULL;
	struct pv_cell *cell = find_cell(
		flow == 0 && leg != NULL ? &leg->cells : &sums->flows[flow].cells, chain->index);

	if (cell == NULL || (leg == NULL && count->leg[0] != '\0'))
		return -ENOMEM;
	if (from < 0 || to < 0)
		return -EINVAL;
	/* The header of a refused packet may be forged, so only other packets name a leg. */
	if (leg != NULL && flow != 0 && leg->flow != flow &&
	    (count->volumes[PV_OUTCOME_SENT].packets != 0 ||
	     count->volumes[PV_OUTCOME_VALIDATED].packets != 0)) {
		if (leg->flow != 0)
			leg->shared = sums->flows[flow].shares_leg =
				sums->flows[leg->flow].shares_leg = true;
		leg->flow = flow;
	}
	if (from == OUTSIDE && to == OUTSIDE)
		cell->others_sent += count->volumes[PV_OUTCOME_SENT].packets;
	else
		for (size_t i = 0; i < PV_OUTCOMES; i++)
			pv_volume_add(PV_MAX(from, to) == INSIDE ? &cell->selected[i]
								 : &cell->undecided[i],
				      count->volumes[i]);
	return 0;
}

static int add_counts(struct pv_sums *sums, const struct pv_chain *chain,
		      const struct pv_record *record)
{
	struct pv_record_count count = { .opens_path = false };
	struct pv_span paths = record->paths;
	size_t forward = 0;
	int ret;

	while ((ret = pv_record_next_count(&paths, &count)) > 0) {
		if (count.opens_path && count.path.len == 0) {
			forward = 0;
		} else if (count.opens_path) {
			ret = find_path(sums, count.path, &forward);
			if (ret < 0)
				return ret;
			/* A node has a word only on the paths that end at it. */
			if (pv_json_number(flow_end(&sums->flows[forward], true), "id") !=
				    chain->signer->id &&
			    pv_json_number(flow_end(&sums->flows[forward], false), "id") !=
				    chain->signer->id)
				return -EINVAL;
		}
		ret = add_count(sums, chain, &count,
				forward + (count.direction == PV_DIRECTION_REVERSE));
		if (ret < 0)
			return ret;
		if (count.volumes[PV_OUTCOME_VALIDATED].packets != 0) {
			sums->first_traffic_ms = PV_MIN(sums->first_traffic_ms, record->head.to_ms);
			sums->last_traffic_ms = PV_MAX(sums->last_traffic_ms, record->head.from_ms);
		}
	}
	return ret;
}

/* Extends the coverage of @chain_sum by the record with @head. Returns false without memory. */
static bool cover(struct pv_chain_sum *chain_sum, const struct pv_record_head *head, bool follows)
{
	struct pv_stretch *last;

	if (chain_sum->stretches == NULL || !follows || head->gap != PV_GAP_NONE ||
	    head->from_ms != chain_sum->chain->head.to_ms) {
		if (!PV_ARRAY_APPEND(chain_sum->stretches, chain_sum->n_stretches))
			return false;
		last = &chain_sum->stretches[chain_sum->n_stretches - 1];
		last->from_ms = head->from_ms;
		last->reason = head->gap != PV_GAP_NONE && (follows || head->serial == 1)
				       ? pv_gap_names[head->gap]
				       : "missing";
	}
	last = &chain_sum->stretches[chain_sum->n_stretches - 1];
	last->to_ms = head->to_ms;
	last->stopped = head->last;
	chain_sum->longest_ms = PV_MAX(chain_sum->longest_ms, head->to_ms - head->from_ms);
	return true;
}

/* Adds @digest to a @set, unless it is the @former record's. */
static int note_digest(json_t *set, const char *digest, const char *former)
{
	if (json_object_size(set) != 0 && strcmp(digest, former) == 0)
		return 0;
	if (strspn(digest, "0123456789abcdef") != PV_DIGEST_TEXT_SIZE - 1)
		return -EINVAL;
	return json_object_set_new(set, digest, json_null()) == 0 ? 0 : -ENOMEM;
}

static int take_record(void *context, const struct pv_chain *chain, const struct pv_record *record,
		       bool follows, struct pv_place place)
{
	const struct pv_record_head *head = &record->head;
	struct pv_sums *sums = context;
	struct pv_chain_sum *chain_sum;
	int ret;

	if (chain->index == sums->n_chains) {
		if (!PV_ARRAY_APPEND(sums->chains, sums->n_chains))
			return -ENOMEM;
		sums->chains[chain->index] =
			(struct pv_chain_sum){ .chain = chain,
					       .from_ms = UINT64_MAX,
					       .network_digests = json_object(),
					       .policy_digests = json_object() };
	}
	chain_sum = &sums->chains[chain->index];
	if (!cover(chain_sum, head, follows))
		return -ENOMEM;
	/* A record that has no length may still have counts. */
	if (head->from_ms >= sums->query->to_ms ||
	    PV_MAX(head->to_ms, head->from_ms + 1) <= sums->query->from_ms)
		return 0;
	chain_sum->records++;
	chain_sum->from_ms = PV_MIN(chain_sum->from_ms, head->from_ms);
	chain_sum->to_ms = PV_MAX(chain_sum->to_ms, head->to_ms);
	chain_sum->late += head->late;
	chain_sum->uncounted += head->uncounted;
	ret = note_digest(chain_sum->network_digests, head->network_digest,
			  chain->head.network_digest);
	if (ret == 0)
		ret = note_digest(chain_sum->policy_digests, head->policy_digest,
				  chain->head.policy_digest);
	if (ret == 0)
		ret = add_counts(sums, chain, record);
	if (ret == -EINVAL)
		note_problem(
			sums, "malformed", place,
			"this record is signed, but is not one that its node can have written");
	return ret == -EINVAL ? 0 : ret;
}

static void free_cells(struct pv_cell *cell)
{
	for (struct pv_cell *next; cell != NULL; cell = next) {
		next = cell->next;
		free(cell);
	}
}

/* Adds the routers' counts of each leg to its flow, or to that of no path. */
static int join_legs(struct pv_sums *sums)
{
	for (const struct pv_leg_sum *leg = sums->legs; leg < sums->legs + sums->n_legs; leg++) {
		for (const struct pv_cell *cell = leg->cells; cell != NULL; cell = cell->next) {
			struct pv_cell *sum = find_cell(
				&sums->flows[leg->shared ? 0 : leg->flow].cells, cell->chain);

			if (sum == NULL)
				return -ENOMEM;
			for (size_t i = 0; i < PV_OUTCOMES; i++) {
				pv_volume_add(&sum->selected[i], cell->selected[i]);
				pv_volume_add(&sum->undecided[i], cell->undecided[i]);
			}
		}
	}
	return 0;
}

int pv_sums_read(struct pv_sums *sums, const struct pv_query *query, char *const *folders, size_t n,
		 struct pv_error *error)
{
	int ret = 0;

	*sums = (struct pv_sums){ .query = query,
				  .reader = { .networks = query->networks,
					      .n_networks = query->n_networks,
					      .from_ms = query->from_ms,
					      .take = take_record,
					      .complain = note_problem,
					      .context = sums },
				  .flow_indexes = json_object(),
				  .leg_indexes = json_object(),
				  .problems = json_array(),
				  .torn = json_array(),
				  .first_traffic_ms = UINT64_MAX };
	if (!PV_ARRAY_APPEND(sums->flows, sums->n_flows))
		return pv_fail_memory(error);
	for (size_t i = 0; ret == 0 && i < n; i++)
		ret = pv_chain_reader_add(&sums->reader, folders[i], error);
	if (ret == 0)
		ret = pv_chain_reader_run(&sums->reader, error);
	return ret == 0 && sums->n_legs != 0 && join_legs(sums) < 0 ? pv_fail_memory(error) : ret;
}

void pv_sums_clear(struct pv_sums *sums)
{
	for (size_t i = 0; i < sums->n_chains; i++) {
		free(sums->chains[i].stretches);
		json_decref(sums->chains[i].network_digests);
		json_decref(sums->chains[i].policy_digests);
	}
	for (size_t i = 0; i < sums->n_flows; i++) {
		json_decref(sums->flows[i].path);
		free_cells(sums->flows[i].cells);
	}
	for (size_t i = 0; i < sums->n_legs; i++)
		free_cells(sums->legs[i].cells);
	free(sums->chains);
	free(sums->flows);
	free(sums->legs);
	json_decref(sums->flow_indexes);
	json_decref(sums->leg_indexes);
	json_decref(sums->problems);
	json_decref(sums->torn);
	pv_chain_reader_clear(&sums->reader);
}

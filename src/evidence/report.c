/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sets the nodes' sums side by side for each flow, and judges the claim that all passed one node.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "evidence/coverage.h"
#include "evidence/report.h"
#include "protocols/list.h"

#define FORMAT_VERSION 1

struct draft {
	const struct pv_sums *sums;
	const char **names; /* by chain */
	json_t *gaps;
	json_t *with_gaps; /* sets of names, as the keys of objects */
	json_t *absent;
	json_t *objections; /* to the claim */
	struct pv_volume total;
	uint64_t undecided; /* packets that may belong to the total */
	uint64_t refused;
	int failed;
};

/* What one node says of one flow, in all its chains. */
struct column {
	const json_t *node;
	const char *role;
	bool known; /* it has records of the period */
	bool gapless;
	struct pv_cell sum;
	enum pv_outcome outcome; /* of the packets that got past it */
	uint64_t from_ms;	 /* what its counts cover; it passes nothing while it is stopped */
	uint64_t to_ms;
	uint64_t late;
	uint64_t uncounted;
};

#define object_to(draft, ...) \
	((draft)->failed |= json_array_append_new((draft)->objections, json_sprintf(__VA_ARGS__)))

static json_t *keys_of(json_t *set)
{
	json_t *list = json_array(), *value;
	const char *key;
	int ret = 0;

	json_object_foreach(set, key, value)
		ret |= json_array_append_new(list, json_string(key));
	return pv_json_unless(list, ret);
}

static void add_cell(struct pv_cell *sum, const struct pv_cell *cell)
{
	for (size_t i = 0; i < PV_OUTCOMES; i++) {
		pv_volume_add(&sum->selected[i], cell->selected[i]);
		pv_volume_add(&sum->undecided[i], cell->undecided[i]);
	}
	sum->others_sent += cell->others_sent;
}

static struct column column_of(const struct draft *draft, const struct pv_flow *flow,
			       const json_t *node, const char *role)
{
	const struct pv_sums *sums = draft->sums;
	const bool sends = strcmp(role, "sender") == 0;
	struct column column = { .node = node,
				 .role = role,
				 .gapless = true,
				 .outcome = sends ? PV_OUTCOME_SENT : PV_OUTCOME_VALIDATED,
				 .from_ms = UINT64_MAX };
	const uint64_t id = pv_json_number(node, "id");

	for (size_t w = 0; w < sums->n_chains; w++) {
		const struct pv_chain_sum *chain_sum = &sums->chains[w];
		const struct pv_chain *chain = chain_sum->chain;

		if (chain->signer->id != id || chain_sum->records == 0)
			continue;
		column.known = true;
		column.gapless &= json_object_get(draft->with_gaps, draft->names[w]) == NULL;
		column.from_ms =
			PV_MIN(column.from_ms,
			       chain_sum->from_ms == chain->began_ms ? 0 : chain_sum->from_ms);
		column.to_ms = PV_MAX(column.to_ms,
				      chain->head.last && chain_sum->to_ms == chain->head.to_ms
					      ? UINT64_MAX
					      : chain_sum->to_ms);
		column.late += chain_sum->late;
		column.uncounted += chain_sum->uncounted;
	}
	for (const struct pv_cell *cell = flow->cells; cell != NULL; cell = cell->next)
		if (sums->chains[cell->chain].chain->signer->id == id)
			add_cell(&column.sum, cell);
	return column;
}

static bool spans(const struct column *outer, const struct column *inner)
{
	return outer->known && outer->gapless && outer->from_ms <= inner->from_ms &&
	       inner->to_ms <= outer->to_ms;
}

/*
 * Decides on the packets that a node could not place, where the @sender has sent only packets of
 * the query's prefixes on this flow, or none of them.
 */
static void resolve_undecided(struct column *column, const struct column *sender)
{
	struct pv_volume *undecided = &column->sum.undecided[PV_OUTCOME_VALIDATED];

	if (!spans(sender, column) || sender->uncounted != 0 ||
	    sender->sum.undecided[PV_OUTCOME_SENT].packets != 0 ||
	    undecided->packets >
		    sender->sum.selected[PV_OUTCOME_SENT].packets + sender->sum.others_sent)
		return;
	if (sender->sum.others_sent == 0)
		pv_volume_add(&column->sum.selected[PV_OUTCOME_VALIDATED], *undecided);
	if (sender->sum.others_sent == 0 || sender->sum.selected[PV_OUTCOME_SENT].packets == 0)
		*undecided = (struct pv_volume){ 0, 0 };
}

static uint64_t passed(const struct column *column)
{
	return column->sum.selected[column->outcome].packets;
}

static uint64_t undecided(const struct column *column)
{
	return column->sum.undecided[column->outcome].packets;
}

static json_t *column_json(const struct column *column)
{
	const struct pv_volume *volumes = column->sum.selected;
	const struct {
		const char *key;
		uint64_t value;
	} fields[] = {
		{ "packets", passed(column) },
		{ "bytes", volumes[column->outcome].bytes },
		{ "undecided_packets", undecided(column) },
		{ "refused_packets", volumes[PV_OUTCOME_REFUSED].packets },
		{ "refused_bytes", volumes[PV_OUTCOME_REFUSED].bytes },
		{ "undecided_refused_packets", column->sum.undecided[PV_OUTCOME_REFUSED].packets },
	};
	json_t *json = json_pack("{s:s, s:s}", "node", pv_json_text(column->node, "name"), "role",
				 column->role);
	int ret = 0;

	for (size_t i = 0; i < PV_COUNT(fields); i++)
		ret |= json_object_set_new(json, fields[i].key,
					   column->known ? json_integer((json_int_t)fields[i].value)
							 : json_null());
	return pv_json_unless(json, ret);
}

/* Returns whether @node of a path is the one of the claim, or had its name before a replacement. */
static bool is_claimed(const struct pv_net_node *claimed, const json_t *node)
{
	return pv_json_number(node, "id") == claimed->id ||
	       strcmp(pv_json_text(node, "name"), claimed->name) == 0;
}

/* Returns whether a packet that is delivered in the protocol @name has passed all its routers. */
static bool proves_passage(const char *name)
{
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
		if (strcmp(protocol->name, name) == 0)
			return !protocol->misses_skips && !protocol->retroactive;
	return false;
}

/* Objects if the packets of @flow, whose @n @columns are in the order of travel, fail the claim. */
static void judge(struct draft *draft, const struct pv_flow *flow, const struct column *columns,
		  size_t n)
{
	const struct pv_net_node *claimed = draft->sums->query->must_pass;
	const struct column *receiver = &columns[n - 1];
	const char *protocol = pv_json_text(flow->path, "protocol");
	const json_t *nodes = json_object_get(flow->path, "nodes"), *node, *found = NULL;
	const uint64_t most = PV_MAX(passed(columns), passed(receiver));
	const uint64_t perhaps = PV_MAX(undecided(columns), undecided(receiver));
	struct pv_error what;
	size_t hop;

	if (most == 0 && perhaps == 0)
		return;
	json_array_foreach(nodes, hop, node)
		found = is_claimed(claimed, node) ? node : found;
	pv_error_set(&what, "%" PRIu64 " packets from %s to %s%s took the path '%s'",
		     most != 0 ? most : perhaps, pv_json_text(columns->node, "name"),
		     pv_json_text(receiver->node, "name"),
		     most != 0 ? "" : ", which may be of these prefixes,",
		     pv_json_text(flow->path, "name"));
	if (found == NULL)
		object_to(draft, "%s, which does not pass %s", what.message, claimed->name);
	else if (!proves_passage(protocol))
		object_to(draft, "%s in %s, which does not prove that a packet has passed a node",
			  what.message, protocol);
	else if (claimed->service && !json_is_true(json_object_get(found, "service")))
		object_to(draft, "%s, on which the service of %s did not see them", what.message,
			  claimed->name);
	for (const struct column *router = columns + 1; router < receiver; router++)
		if (router->node == found && spans(router, receiver) &&
		    passed(receiver) >
			    passed(router) + undecided(router) + router->uncounted + receiver->late)
			object_to(draft, "%s, but %s has passed only %" PRIu64, what.message,
				  claimed->name, passed(router));
}

static bool is_empty(const struct pv_cell *cell)
{
	uint64_t any = 0;

	for (size_t i = 0; i < PV_OUTCOMES; i++)
		any |= cell->selected[i].packets | cell->undecided[i].packets;
	return any == 0;
}

/* Adds @flow to the totals and to @list, unless it has no packets that the query is about. */
static void add_flow(struct draft *draft, const struct pv_flow *flow, json_t *list)
{
	json_t *nodes = json_object_get(flow->path, "nodes"), *counts, *names;
	const size_t hops = json_array_size(nodes) - 1;
	struct column columns[PV_MAX_HOPS + 1], *receiver;
	bool empty = true;
	size_t n = 0;

	for (size_t i = 0; i <= hops; i++) {
		const json_t *node = json_array_get(nodes, flow->reverse ? hops - i : i);
		const char *role = i == 0 ? "sender" : i == hops ? "receiver" : "service";

		if (i != 0 && i != hops && !json_is_true(json_object_get(node, "service")))
			continue;
		columns[n] = column_of(draft, flow, node, role);
		if (i != 0)
			resolve_undecided(&columns[n], &columns[0]);
		empty &= is_empty(&columns[n++].sum);
	}
	if (empty)
		return;
	receiver = &columns[n - 1];
	counts = json_array();
	for (struct column *column = columns; column <= receiver; column++) {
		if (!column->known)
			draft->failed |= json_object_set_new(
				draft->absent, pv_json_text(column->node, "name"), json_null());
		column->known &= !flow->shares_leg || column == columns || column == receiver;
		draft->refused += column->sum.selected[PV_OUTCOME_REFUSED].packets;
		draft->failed |= json_array_append_new(counts, column_json(column));
	}
	pv_volume_add(&draft->total, receiver->sum.selected[PV_OUTCOME_VALIDATED]);
	draft->undecided += undecided(receiver);
	if (draft->sums->query->must_pass != NULL)
		judge(draft, flow, columns, n);
	names = json_array();
	for (size_t i = 0; i <= hops; i++)
		draft->failed |=
			json_array_append(names, json_object_get(json_array_get(nodes, i), "name"));
	/* clang-format off */
	draft->failed |= json_array_append_new(list, json_pack("{s:O, s:O, s:s, s:O, s:O, s:o, s:o}",
		"source", json_object_get(json_array_get(nodes, 0), "name"),
		"name", json_object_get(flow->path, "name"),
		"direction", pv_direction_names[PV_DIRECTION_FORWARD + flow->reverse],
		"protocol", json_object_get(flow->path, "protocol"),
		"options", json_object_get(flow->path, "options"),
		"nodes", names,
		"counts", counts));
	/* clang-format on */
}

/* Describes the chain with index @w, with its counts of the packets that have no known path. */
static json_t *chain_json(struct draft *draft, size_t w)
{
	const struct pv_chain_sum *chain_sum = &draft->sums->chains[w];
	const struct pv_chain *chain = chain_sum->chain;
	struct pv_cell rest = { .next = NULL };

	for (const struct pv_cell *cell = draft->sums->flows[0].cells; cell != NULL;
	     cell = cell->next)
		if (cell->chain == w)
			add_cell(&rest, cell);
	draft->refused += rest.selected[PV_OUTCOME_REFUSED].packets;
	/* clang-format off */
	return json_pack("{s:s, s:I, s:s, s:b, s:I, s:o, s:o, s:b, s:I, s:I, s:I, s:o, s:o}",
		"name", draft->names[w],
		"id", (json_int_t)chain->signer->id,
		"key", chain->key,
		"revoked", chain->signer->revoked,
		"records", (json_int_t)chain_sum->records,
		"from", chain_sum->records != 0 ? pv_json_time_ms(chain_sum->from_ms) : json_null(),
		"to", chain_sum->records != 0 ? pv_json_time_ms(chain_sum->to_ms) : json_null(),
		"stopped", chain->head.last,
		"uncounted_packets", (json_int_t)chain_sum->uncounted,
		"pathless_packets", (json_int_t)rest.selected[PV_OUTCOME_VALIDATED].packets,
		"pathless_refused_packets", (json_int_t)rest.selected[PV_OUTCOME_REFUSED].packets,
		"network_digests", keys_of(chain_sum->network_digests),
		"policy_digests", keys_of(chain_sum->policy_digests));
	/* clang-format on */
}

/* Adds the objections that are to no one flow, and returns the claim's part of the report. */
static json_t *claim_json(struct draft *draft, uint64_t uncounted)
{
	const struct pv_net_node *claimed = draft->sums->query->must_pass;
	const char *name;
	json_t *value;

	if (claimed == NULL)
		return json_null();
	if (draft->sums->n_problems != 0)
		object_to(draft, "some records are bad or missing");
	json_object_foreach(draft->with_gaps, name, value)
		object_to(draft, "the records of %s do not cover the period", name);
	if (uncounted != 0)
		object_to(draft, "the paths of %" PRIu64 " packets were not recorded", uncounted);
	if (draft->total.packets == 0)
		object_to(draft, "no gateway is known to have validated any such packet");
	return json_pack("{s:s, s:b, s:O}", "must_pass", claimed->name, "holds",
			 json_array_size(draft->objections) == 0, "objections", draft->objections);
}

static json_t *prefixes_json(const struct pv_query *query)
{
	char text[PV_PREFIX_TEXT_SIZE];
	json_t *list = json_array();
	int ret = 0;

	for (size_t i = 0; i < query->n_prefixes; i++)
		ret |= json_array_append_new(
			list, json_string(pv_format_prefix(text, &query->prefixes[i])));
	return pv_json_unless(list, ret);
}

static json_t *compose(struct draft *draft)
{
	const struct pv_sums *sums = draft->sums;
	const struct pv_query *query = sums->query;
	json_t *nodes = json_array(), *paths = json_array(), *gap, *claim;
	uint64_t records = 0, uncounted = 0;
	bool exact;
	size_t i;

	json_array_foreach(draft->gaps, i, gap)
		draft->failed |= json_object_set_new(draft->with_gaps, pv_json_text(gap, "node"),
						     json_null());
	for (i = 0; i < sums->n_chains; i++) {
		records += sums->chains[i].records;
		uncounted += sums->chains[i].uncounted;
		draft->failed |= json_array_append_new(nodes, chain_json(draft, i));
	}
	for (i = 1; i < sums->n_flows; i++)
		add_flow(draft, &sums->flows[i], paths);
	claim = claim_json(draft, uncounted);
	exact = draft->undecided == 0 && uncounted == 0;
	/* clang-format off */
	return json_pack("{s:i, s:b, s:o, s:o, s:o, s:I, s:I, s:I, s:b, s:I, s:I, s:o, s:o, s:o, s:o, s:O, s:I, s:O, s:O}",
		"version", FORMAT_VERSION,
		"ok", records != 0 && exact && sums->n_problems == 0 && json_array_size(draft->objections) == 0,
		"from", query->from_ms != 0 ? pv_json_time_ms(query->from_ms) : json_null(),
		"to", query->to_ms != UINT64_MAX ? pv_json_time_ms(query->to_ms) : json_null(),
		"prefixes", prefixes_json(query),
		"records", (json_int_t)records,
		"packets", (json_int_t)draft->total.packets,
		"bytes", (json_int_t)draft->total.bytes,
		"exact", exact,
		"undecided_packets", (json_int_t)draft->undecided,
		"refused_packets", (json_int_t)draft->refused,
		"claim", claim,
		"paths", paths,
		"nodes", nodes,
		"absent", keys_of(draft->absent),
		"gaps", draft->gaps,
		"problem_count", (json_int_t)sums->n_problems,
		"problems", sums->problems,
		"torn", sums->torn);
	/* clang-format on */
}

json_t *pv_report(const struct pv_query *query, char *const *folders, size_t n,
		  struct pv_error *error)
{
	struct pv_sums sums;
	struct draft draft = { .sums = &sums };
	json_t *report = NULL;

	if (pv_sums_read(&sums, query, folders, n, error) < 0) {
		pv_sums_clear(&sums);
		return NULL;
	}
	draft.names = (const char **)calloc(sums.n_chains + 1, sizeof(*draft.names));
	draft.with_gaps = json_object();
	draft.absent = json_object();
	draft.objections = json_array();
	if (draft.names != NULL) {
		for (size_t w = 0; w < sums.n_chains; w++)
			draft.names[w] = pv_chain_sum_name(&sums, &sums.chains[w]);
		draft.gaps = pv_coverage_gaps(&sums, draft.names);
		report = compose(&draft);
	}
	report = pv_json_unless(report, draft.failed);
	if (report == NULL)
		(void)pv_fail_memory(error);
	free((void *)draft.names);
	json_decref(draft.gaps);
	json_decref(draft.with_gaps);
	json_decref(draft.absent);
	json_decref(draft.objections);
	pv_sums_clear(&sums);
	return report;
}

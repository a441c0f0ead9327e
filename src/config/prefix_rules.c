/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the classes of a gateway's prefixes, in one walk over their sorted uses. */
#include <stdlib.h>

#include "config/prefix_rules.h"

/* The most pairs of a source prefix and a destination prefix, in all paths. They take 32 MB. */
#define MAX_PAIRS ((size_t)1 << 20)

/* Orders pointers to uses, so that a prefix comes before all that it covers. */
static int by_prefix(const void *a, const void *b)
{
	const struct pv_prefix_use *x = *(struct pv_prefix_use *const *)a;
	const struct pv_prefix_use *y = *(struct pv_prefix_use *const *)b;
	int order = x->prefix.ipv6 - y->prefix.ipv6;

	if (order == 0)
		order = memcmp(x->prefix.address, y->prefix.address, sizeof(x->prefix.address));
	if (order == 0)
		order = x->prefix.len - y->prefix.len;
	if (order == 0)
		order = (int)x->kind - (int)y->kind;
	return order != 0 ? order : (x > y) - (x < y);
}

static bool same_prefix(const struct pv_prefix_use *a, const struct pv_prefix_use *b)
{
	return memcmp(&a->prefix, &b->prefix, sizeof(a->prefix)) == 0;
}

static void fail_twice(struct pv_doc *doc, const char *what, unsigned int a, unsigned int b)
{
	const struct pv_item place = { .line = PV_MAX(a, b) };

	pv_doc_fail(doc, &place, "%s is listed twice, here and on line %u; change or remove one",
		    what, PV_MIN(a, b));
}

/* Refuses a prefix with two routes. Peers may share one that a path has, since that path sends. */
static void check_routes(struct pv_doc *doc, struct pv_prefix_use *const *sorted, size_t count)
{
	for (size_t i = 1, first = 0; i < count; i++) {
		const struct pv_prefix_use *a = sorted[first], *b = sorted[i];

		if (!same_prefix(a, b))
			first = i;
		else if (a->kind == b->kind && b->kind <= PV_USE_PEER &&
			 !(b->inherited && a->value == b->value))
			fail_twice(doc, "this prefix", a->line, b->line);
	}
}

/* Returns whether uses need more than a table that leads from each prefix to one route. */
static bool needs_rules(const struct pv_prefix_use *uses, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (uses[i].kind != uses[0].kind || uses[i].kind > PV_USE_PEER)
			return true;
	return false;
}

/* Allocates the hash table, with at least half of its slots to spare. */
static void make_pairs(struct pv_prefix_rules *rules, struct pv_doc *doc,
		       const struct pv_prefix_use *uses, size_t count)
{
	size_t pairs = 0, owners = 0, sources = 0, slots = 2;

	for (size_t i = 0; i < count; i++) {
		const struct pv_item place = { .line = uses[i].line };

		if (uses[i].kind == PV_USE_SOURCE)
			sources = i > 0 && uses[i - 1].kind == PV_USE_SOURCE ? sources + 1 : 1;
		pairs += uses[i].kind == PV_USE_TARGET ? sources : 0;
		owners += uses[i].kind == PV_USE_OWNER;
		if (pairs > MAX_PAIRS)
			pv_doc_fail(doc, &place,
				    "the paths have more than %zu pairs of a source prefix and a "
				    "destination prefix; aggregate them",
				    MAX_PAIRS);
	}
	while (!doc->failed && slots < 2 * (pairs + owners))
		slots *= 2;
	rules->pairs = pv_doc_array(doc, slots, sizeof(*rules->pairs));
	rules->pair_mask = slots - 1;
}

static void put_pair(const struct pv_prefix_rules *rules, uint32_t first, uint32_t second,
		     uint32_t value)
{
	*pv_prefix_rules_pair(rules, first, second) =
		(struct pv_prefix_pair){ (uint64_t)first << 32 | second, value };
}

/* Adds @use to the class of its prefix. @first is the first use of that prefix. */
static void apply(struct pv_prefix_rules *rules, const struct pv_prefix_use *use,
		  const struct pv_prefix_use *first)
{
	struct pv_prefix_class *class = &rules->classes[use->class];

	if (use == first && use->kind <= PV_USE_PEER) {
		class->route = use->value + 1;
		class->target = class->next_target = 0;
	}
	switch (use->kind) {
	case PV_USE_PATH:
		break;
	case PV_USE_PEER:
		class->peer = use->value + 1;
		break;
	case PV_USE_SOURCE:
		class->source = use->class;
		break;
	case PV_USE_TARGET:
		class->target = use->class;
		break;
	case PV_USE_OWNER:
		if (class->owners == use->class)
			put_pair(rules, PV_PAIR_OWNERS | use->class, use->value, 1);
		else
			class->owner = use->value;
		class->owners = use->class;
		rules->has_owners = true;
		break;
	case PV_USE_REQUIREMENT:
		class->required |= UINT64_C(1) << use->value;
		rules->all_required |= class->required;
		break;
	}
}

/* Makes a prefix and a class of each run of @sorted uses of one prefix. Returns their number. */
static size_t make_classes(struct pv_prefix_rules *rules, struct pv_routed_prefix *prefixes,
			   struct pv_prefix_use *const *sorted, size_t count)
{
	/* The first uses of the prefixes around the present one, and then its own. */
	const struct pv_prefix_use *around[8 * PV_IPV6_LEN + 1];
	struct pv_prefix_class *classes = rules->classes;
	uint32_t n_prefixes = 0;
	size_t depth = 0;

	for (size_t i = 0; i < count; i++) {
		struct pv_prefix_use *use = sorted[i];

		if (depth == 0 || !same_prefix(around[depth - 1], use)) {
			const uint32_t index = n_prefixes++;
			struct pv_prefix_class *class = &classes[index + 1];

			while (depth > 0 &&
			       !pv_prefix_covers(&around[depth - 1]->prefix, &use->prefix))
				depth--;
			prefixes[index] = (struct pv_routed_prefix){ use->prefix, index };
			*class = classes[depth > 0 ? around[depth - 1]->class : 0];
			class->next_source = class->source;
			class->next_target = class->target;
			around[depth++] = use;
		}
		use->class = n_prefixes;
		apply(rules, use, around[depth - 1]);
	}
	return n_prefixes;
}

/* Returns the line on which @route has the target with @class. */
static unsigned int line_of_target(const struct pv_prefix_use *use, uint32_t route, uint32_t class)
{
	while (use->kind != PV_USE_TARGET || use->value != route || use->class != class)
		use++;
	return use->line;
}

/* Enters the route of each pair of a target and a source of the same path and IP version. */
static void enter_pairs(const struct pv_prefix_rules *rules, struct pv_doc *doc,
			const struct pv_prefix_use *uses, size_t count)
{
	const struct pv_prefix_use *sources = uses;

	for (const struct pv_prefix_use *use = uses; !doc->failed && use < uses + count; use++) {
		if (use->kind == PV_USE_SOURCE && use > uses && use[-1].kind != PV_USE_SOURCE)
			sources = use;
		for (const struct pv_prefix_use *source = sources;
		     use->kind == PV_USE_TARGET && source->kind == PV_USE_SOURCE; source++) {
			const uint32_t rival =
				pv_prefix_rules_pair(rules, use->class, source->class)->value;

			if (rival != 0) {
				fail_twice(doc, "this prefix, with the same source prefix,",
					   use->line, line_of_target(uses, rival - 1, use->class));
				break;
			}
			if (source->prefix.ipv6 == use->prefix.ipv6)
				put_pair(rules, use->class, source->class, use->value + 1);
		}
	}
}

/* Allocates the empty rules for @count @uses. */
static struct pv_prefix_rules *new_rules(struct pv_doc *doc, const struct pv_prefix_use *uses,
					 size_t count)
{
	struct pv_prefix_rules *rules = pv_doc_array(doc, 1, sizeof(*rules));

	if (rules != NULL) {
		rules->classes = pv_doc_array(doc, count + 1, sizeof(*rules->classes));
		make_pairs(rules, doc, uses, count);
	}
	return rules;
}

struct pv_prefix_rules *pv_prefix_rules_build(struct pv_doc *doc, struct pv_prefix_use *uses,
					      size_t count, struct pv_routed_prefix *prefixes,
					      size_t *n_prefixes)
{
	struct pv_prefix_use **sorted = pv_doc_array(doc, count, sizeof(struct pv_prefix_use *));
	struct pv_prefix_rules *rules = NULL;

	if (!doc->failed) {
		for (size_t i = 0; i < count; i++)
			sorted[i] = &uses[i];
		qsort(sorted, count, sizeof(struct pv_prefix_use *), by_prefix);
		check_routes(doc, sorted, count);
	}
	if (!doc->failed && needs_rules(uses, count))
		rules = new_rules(doc, uses, count);
	if (!doc->failed && rules != NULL) {
		*n_prefixes = make_classes(rules, prefixes, sorted, count);
		enter_pairs(rules, doc, uses, count);
	} else if (!doc->failed) {
		for (size_t i = 0; i < count; i++)
			prefixes[i] = (struct pv_routed_prefix){ uses[i].prefix, uses[i].value };
		*n_prefixes = count;
	}
	free(sorted);
	return rules;
}

void pv_prefix_rules_free(struct pv_prefix_rules *rules)
{
	if (rules == NULL)
		return;
	free(rules->classes);
	free(rules->pairs);
	free(rules);
}

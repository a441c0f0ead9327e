/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Builds and searches prefix tables. A table is a trie with the layout of DPDK's rte_lpm: the first
 * three bytes of an address index an array, and each further byte a group of 256 entries.
 *
 * DPDK's own tables do not serve. rte_lpm searches its rules and its free groups for each prefix
 * that it adds, which is quadratic. rte_lpm6 takes a group for every byte of a prefix, which is up
 * to 830 MB for 65,536 hosts. This table never changes, so it is built in one walk over the sorted
 * prefixes, and it skips the bytes in which no prefixes part or end.
 */
#include <rte_malloc.h>
#include <stdlib.h>

#include "dataplane/net/routes.h"

#define FIRST_BYTES 3U
#define FIRST_ENTRIES ((size_t)1 << 8 * FIRST_BYTES)
#define GROUP_ENTRIES 256U

/* An entry is 0 for no match, or 1 plus the index of a route, or GROUP plus a group's index. */
#define GROUP (UINT32_C(1) << 31)
#define SKIPS (UINT32_C(1) << 30) /* beside GROUP: the group's struct skip applies */
#define INDEX (SKIPS - 1)

/* Describes a group that is indexed by a later byte than the next one. */
struct skip {
	uint64_t bytes[2];  /* what an address must have before that byte */
	uint64_t mask[2];   /* selects those bytes */
	uint32_t otherwise; /* the entry for any other address */
	uint32_t at;	    /* the byte that indexes the group */
};

/*
 * The table of IPv4 or IPv6. The first array takes 64 MB, so the default route is kept beside it,
 * and a family with no other prefix has no arrays. They are one allocation of DPDK's memory.
 */
struct trie {
	uint32_t *first;
	uint32_t (*groups)[GROUP_ENTRIES];
	struct skip *skips; /* one for each group */
	uint32_t n_groups;
	uint32_t fallback; /* the entry of the default route */
};

struct pv_routes {
	struct trie of[2]; /* IPv4, then IPv6 */
};

/* A prefix, and the entry that stands for its route. */
struct rule {
	struct pv_prefix prefix;
	uint32_t entry;
};

/* Orders rules by address and then by length, so that a prefix comes before all that it covers. */
static int by_prefix(const void *a, const void *b)
{
	const struct pv_prefix *x = a, *y = b;
	const int order = memcmp(x->address, y->address, sizeof(x->address));

	return order != 0 ? order : x->len - y->len;
}

/* Fills @rules with one family's prefixes, sorted and without the default. Returns their number. */
static size_t sort_rules(struct rule *rules, const struct pv_routed_prefix *prefixes, size_t count,
			 bool ipv6)
{
	size_t n = 0;

	for (size_t i = 0; i < count; i++)
		if (prefixes[i].prefix.ipv6 == ipv6 && prefixes[i].prefix.len != 0)
			rules[n++] = (struct rule){ prefixes[i].prefix, prefixes[i].route + 1 };
	qsort(rules, n, sizeof(*rules), by_prefix);
	return n;
}

/* Returns the bytes of @address from @from up to @to, as an index. */
PV_INLINE size_t index_of(const uint8_t *address, size_t from, size_t to)
{
	size_t index = 0;

	while (from < to)
		index = index << 8 | address[from++];
	return index;
}

/* Returns the first byte from @at on in which the @n sorted @rules differ, or one of them ends. */
static size_t parting_byte(const struct rule *rules, size_t n, size_t at)
{
	size_t last = PV_IPV6_LEN - 1;

	for (size_t i = 0; i < n; i++)
		last = PV_MIN(last, ((size_t)rules[i].prefix.len - 1) / 8);
	while (at < last && rules[0].prefix.address[at] == rules[n - 1].prefix.address[at])
		at++;
	return at;
}

/*
 * Makes @entry lead to the group @index, for the addresses that equal @address before the byte @at.
 * @next is the byte after those that lead to @entry. Returns the group's entries, which start out
 * with the route that @entry had.
 */
static uint32_t *link_group(const struct trie *trie, uint32_t index, uint32_t *entry,
			    const uint8_t *address, size_t next, size_t at)
{
	struct skip *skip = &trie->skips[index];

	*skip = (struct skip){ .otherwise = *entry, .at = (uint32_t)at };
	memcpy(skip->bytes, address, at);
	memset(skip->mask, 0xff, at);
	for (size_t i = 0; i < GROUP_ENTRIES; i++)
		trie->groups[index][i] = *entry;
	*entry = GROUP | (at != next ? SKIPS : 0) | index;
	return trie->groups[index];
}

/*
 * Enters @n sorted @rules into @entries, which the address bytes from @from up to @to index, and
 * into new groups below them. If @entries is NULL, it only counts those groups in trie->n_groups.
 */
/* NOLINTNEXTLINE(misc-no-recursion): each level takes a byte of the address */
static void enter(struct trie *trie, uint32_t *entries, size_t from, size_t to,
		  const struct rule *rules, size_t n)
{
	for (size_t i = 0, end; i < n; i = end) {
		const struct pv_prefix *prefix = &rules[i].prefix;
		const size_t index = index_of(prefix->address, from, to);
		uint32_t *group = NULL;
		size_t at;

		end = i + 1;
		if (prefix->len <= 8 * to) {
			const size_t covered = (size_t)1 << (8 * to - prefix->len);
			const uint32_t entry = rules[i].entry;

			for (size_t k = 0; entries != NULL && k < covered; k++)
				entries[(index & ~(covered - 1)) + k] = entry;
			continue;
		}
		while (end < n && index_of(rules[end].prefix.address, from, to) == index)
			end++;
		at = parting_byte(rules + i, end - i, to);
		if (entries != NULL)
			group = link_group(trie, trie->n_groups, &entries[index], prefix->address,
					   to, at);
		trie->n_groups++;
		enter(trie, group, at, at + 1, rules + i, end - i);
	}
}

/* Returns how many groups the @n sorted @rules need, which is at most two for each. */
static size_t count_groups(const struct rule *rules, size_t n)
{
	struct trie trie = { .n_groups = 0 };

	enter(&trie, NULL, 0, FIRST_BYTES, rules, n);
	return trie.n_groups;
}

/* Returns the bytes that the arrays of a trie with @n_groups take. */
static size_t trie_len(size_t n_groups)
{
	return (FIRST_ENTRIES + n_groups * GROUP_ENTRIES) * sizeof(uint32_t) +
	       n_groups * sizeof(struct skip);
}

size_t pv_routes_memory_len(const struct pv_routed_prefix *prefixes, size_t count)
{
	struct rule *rules = calloc(count + 1, sizeof(*rules));
	size_t len = 0;

	if (rules == NULL)
		return 2 * trie_len(count); /* the most that they can take */
	for (size_t ipv6 = 0; ipv6 < 2; ipv6++) {
		const size_t n = sort_rules(rules, prefixes, count, ipv6);

		len += n != 0 ? trie_len(count_groups(rules, n)) : 0;
	}
	free(rules);
	return len;
}

/* Allocates and fills the arrays of @trie for @n sorted @rules. Returns 0 or -ENOMEM. */
static int build(struct trie *trie, const struct rule *rules, size_t n, struct pv_error *error)
{
	const size_t n_groups = count_groups(rules, n);

	if (n == 0)
		return 0;
	trie->first = rte_zmalloc("pv_routes", trie_len(n_groups), 0);
	if (trie->first == NULL)
		return pv_fail(error, ENOMEM,
			       "DPDK has no room for the prefix table of IPv%d, of %zu MB; give it "
			       "more hugepages, or a larger -m after --",
			       rules[0].prefix.ipv6 ? 6 : 4, trie_len(n_groups) >> 20);
	trie->groups = (void *)(trie->first + FIRST_ENTRIES);
	trie->skips = (void *)(trie->groups + n_groups);
	enter(trie, trie->first, 0, FIRST_BYTES, rules, n);
	return 0;
}

struct pv_routes *pv_routes_new(const struct pv_routed_prefix *prefixes, size_t count,
				struct pv_error *error)
{
	struct pv_routes *table = calloc(1, sizeof(*table));
	struct rule *rules = calloc(count + 1, sizeof(*rules));
	int ret = table != NULL && rules != NULL ? 0 : pv_fail_memory(error);

	for (size_t i = 0; ret == 0 && i < count; i++)
		if (prefixes[i].prefix.len == 0)
			table->of[prefixes[i].prefix.ipv6].fallback = prefixes[i].route + 1;
	for (size_t ipv6 = 0; ret == 0 && ipv6 < 2; ipv6++)
		ret = build(&table->of[ipv6], rules, sort_rules(rules, prefixes, count, ipv6),
			    error);
	free(rules);
	if (ret == 0)
		return table;
	pv_routes_free(table);
	return NULL;
}

void pv_routes_free(struct pv_routes *table)
{
	if (table == NULL)
		return;
	rte_free(table->of[0].first);
	rte_free(table->of[1].first);
	free(table);
}

/* Returns whether an IPv6 @address has the bytes that @skip passes over. IPv4 has no skips. */
PV_INLINE bool agrees(const struct skip *skip, const uint8_t *address)
{
	uint64_t halves[2];

	memcpy(halves, address, sizeof(halves));
	return (halves[0] & skip->mask[0]) == skip->bytes[0] &&
	       (halves[1] & skip->mask[1]) == skip->bytes[1];
}

uint32_t pv_routes_match(const struct pv_routes *table, bool ipv6, const uint8_t *address)
{
	const struct trie *trie = &table->of[ipv6];
	uint32_t entry =
		trie->first != NULL ? trie->first[pv_get32((const pv_be32 *)address) >> 8] : 0;

	for (size_t at = FIRST_BYTES; entry & GROUP; at++) {
		if (entry & SKIPS) {
			const struct skip *skip = &trie->skips[entry & INDEX];

			if (!agrees(skip, address)) {
				entry = skip->otherwise;
				break;
			}
			at = skip->at;
		}
		entry = trie->groups[entry & INDEX][address[at]];
	}
	return entry != 0 ? entry : trie->fallback;
}

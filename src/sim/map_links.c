/* SPDX-License-Identifier: BSD-3-Clause */
/* Applies --link, which changes one link of a map or all of them. */
#include <stdlib.h>
#include <strings.h>

#include "sim/map_parts.h"

enum key {
	BETWEEN,
	DELAY,
	RATE,
	LOSS,
	JITTER,
	REORDER,
	QUEUE
};

static const char *const keys[] = {
	"between", "delay", "rate", "loss", "jitter", "reorder", "queue"
};

static int set(struct pv_sim_link *link, enum key key, const char *value, struct pv_error *error)
{
	uint64_t *duration_ns = key == DELAY	? &link->delay_ns
				: key == JITTER ? &link->jitter_ns
						: &link->queue_ns;

	if (key == LOSS || key == REORDER)
		return pv_parse_share(value, key == LOSS ? &link->loss : &link->reorder, error);
	if (key == RATE) {
		link->rate_bps = 0;
		link->rate_given = true;
		if (strcasecmp(value, "unlimited") == 0 ||
		    pv_parse_bit_rate(value, &link->rate_bps, error) == 0)
			return 0;
		pv_error_append(error, ", or as unlimited");
		return -EINVAL;
	}
	return pv_parse_duration(strcmp(value, "0") == 0 ? "0s" : value, 0, PV_SIM_MAX_DELAY_NS,
				 duration_ns, error);
}

/* Splits @text, and points @values, by key, into it. */
static int split(char *text, const char *values[PV_COUNT(keys)], struct pv_error *error)
{
	bool sets_any = false;

	while (text != NULL) {
		char *value = strsep(&text, ",");
		const char *name = strsep(&value, "=");
		int key;

		name += strspn(name, " ");
		if (value == NULL)
			return pv_fail(error, EINVAL,
				       "'%s' has no value; write a list like delay=5ms,loss=1%%",
				       name);
		key = pv_parse_word(name, keys, PV_COUNT(keys), "a setting of a link", error);
		if (key < 0)
			return key;
		if (values[key] != NULL)
			return pv_fail(error, EINVAL,
				       "it has %s twice; give another --link for that", keys[key]);
		values[key] = value;
		sets_any |= key != BETWEEN;
	}
	return sets_any ? 0
			: pv_fail(error, EINVAL, "it changes nothing; add the likes of delay=5ms");
}

int pv_sim_map_set_links(struct pv_sim_map *map, const char *text, struct pv_error *error)
{
	const char *values[PV_COUNT(keys)] = { NULL };
	size_t end = map->topology.n_links;
	char *copy = strdup(text);
	uint32_t first = 0;
	int ret = copy != NULL ? split(copy, values, error) : pv_fail_memory(error);

	if (ret == 0 && values[BETWEEN] != NULL) {
		ret = pv_sim_map_find_link(map, values[BETWEEN], &first, error);
		end = (size_t)first + 1;
	}
	for (enum key key = DELAY; key <= QUEUE; key++)
		for (size_t i = first; ret == 0 && values[key] != NULL && i < end; i++)
			ret = set(&map->links[i], key, values[key], error);
	free(copy);
	return ret < 0 ? pv_fail_in(error, ret, "--link %s", text) : 0;
}

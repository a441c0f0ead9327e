/* SPDX-License-Identifier: BSD-3-Clause */
/* Changes the links of a map: as --link says, and where a file's rate is too low to work with. */
#include <stdlib.h>
#include <strings.h>

#include "scenario/map_parts.h"
#include "scenario/option_list.h"

#define PROBE_BITS (250 * 8) /* about, with its header and framing */
#define MAX_PROBE_LOAD 0.1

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

/* A slow link still queues a burst of packets, but not for so long that probes time out. */
#define MIN_QUEUE_BITS (64 * 1500 * 8)
#define MAX_QUEUE_NS (400 * PV_NS_PER_MS)

void pv_sim_link_fit_queue(struct pv_sim_link *link)
{
	const double burst_ns =
		link->rate_bps != 0 ? MIN_QUEUE_BITS / link->rate_bps * PV_NS_PER_S : 0;

	if (!link->queue_given)
		link->queue_ns = PV_MAX(PV_SIM_LINK_DEFAULT.queue_ns,
					(uint64_t)PV_MIN(burst_ns, MAX_QUEUE_NS));
}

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
	link->queue_given |= key == QUEUE;
	return pv_sim_parse_time(value, PV_SIM_MAX_DELAY_NS, duration_ns, error);
}

int pv_sim_map_set_links(struct pv_sim_map *map, const char *text, struct pv_error *error)
{
	const char *values[PV_COUNT(keys)] = { NULL };
	size_t end = map->topology.n_links;
	char *copy = strdup(text);
	uint32_t first = 0;
	int ret = copy != NULL ? pv_sim_split_list(copy, keys, PV_COUNT(keys),
						   "a setting of a link", values, error)
			       : pv_fail_memory(error);

	if (ret == 0 && values[BETWEEN] != NULL && strchr(text, ',') == NULL)
		ret = pv_fail(error, EINVAL, "it changes nothing; add the likes of delay=5ms");
	if (ret == 0 && values[BETWEEN] != NULL) {
		ret = pv_sim_map_find_link(map, values[BETWEEN], &first, error);
		end = (size_t)first + 1;
	}
	for (enum key key = DELAY; key <= QUEUE; key++)
		for (size_t i = first; ret == 0 && values[key] != NULL && i < end; i++)
			ret = set(&map->links[i], key, values[key], error);
	for (size_t i = first; ret == 0 && i < end; i++)
		pv_sim_link_fit_queue(&map->links[i]);
	free(copy);
	return ret < 0 ? pv_fail_in(error, ret, "--link %s", text) : 0;
}

int pv_sim_map_lift_slow_rates(struct pv_sim_map *map, struct pv_error *error)
{
	const struct pv_topology *topology = &map->topology;
	const uint64_t interval_ns = topology->lab.settings.probe_interval_ns;
	const double path_bps =
		interval_ns != 0 ? PROBE_BITS * (double)PV_NS_PER_S / (double)interval_ns : 0;
	double *probes_bps = calloc(topology->n_links, sizeof(*probes_bps));
	const uint32_t *example = NULL;
	size_t count = 0;

	if (probes_bps == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < topology->n_paths; i++)
		for (unsigned int hop = 0; hop < topology->paths[i].hops; hop++)
			probes_bps[pv_topo_path_link(topology, &topology->paths[i], hop)] +=
				path_bps;
	for (size_t i = 0; i < topology->n_links; i++) {
		struct pv_sim_link *link = &map->links[i];

		if (link->rate_given || link->rate_bps == 0 ||
		    probes_bps[i] <= MAX_PROBE_LOAD * link->rate_bps)
			continue;
		link->rate_bps = 0;
		example = topology->links[i].ends;
		count++;
	}
	free(probes_bps);
	if (example == NULL)
		return 0;
	return pv_sim_map_note(
		map, error,
		"Links such as %s/%s are too slow in the file for the probes of all "
		"their paths, so they have no limit (%zu in all); --link sets one, and "
		"fewer --paths need less.",
		topology->nodes[example[0]].name, topology->nodes[example[1]].name, count);
}

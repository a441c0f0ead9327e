/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a map's notes, and finds its nodes and links by what users call them. */
#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

#include "scenario/map.h"
#include "scenario/random.h"
#include "util/array.h"
#include "util/nearest.h"

#define MAX_LISTED 8

void pv_sim_map_clear(struct pv_sim_map *map)
{
	for (size_t i = 0; map->labels != NULL && i < map->topology.n_nodes; i++)
		free(map->labels[i]);
	for (size_t i = 0; i < map->n_notes; i++)
		free(map->notes[i]);
	free(map->labels);
	free(map->links);
	free(map->demands);
	free(map->notes);
	json_decref(map->node_index);
	pv_topology_clear(&map->topology);
	*map = (struct pv_sim_map){ .labels = NULL };
}

int pv_sim_map_note(struct pv_sim_map *map, struct pv_error *error, const char *format, ...)
{
	va_list arguments;
	char *note;
	int len;

	va_start(arguments, format);
	len = vasprintf(&note, format, arguments);
	va_end(arguments);
	if (len < 0)
		return pv_fail_memory(error);
	if (!PV_ARRAY_APPEND(map->notes, map->n_notes)) {
		free(note);
		return pv_fail_memory(error);
	}
	map->notes[map->n_notes - 1] = note;
	return 0;
}

static int refuse_shared_label(const struct pv_sim_map *map, const char *label,
			       struct pv_error *error)
{
	size_t listed = 0;

	pv_error_set(error, "several nodes are called '%s'; use one of their names:", label);
	for (size_t i = 0; i < map->topology.n_nodes && listed <= MAX_LISTED; i++)
		if (strcmp(map->labels[i], label) == 0)
			pv_error_append(error, " %s",
					listed++ < MAX_LISTED ? map->topology.nodes[i].name
							      : "...");
	return -EINVAL;
}

static int refuse_unknown(const struct pv_sim_map *map, const char *text, struct pv_error *error)
{
	const struct pv_topology *topology = &map->topology;
	struct pv_nearest nearest = { .typed = text };

	for (size_t i = 0; i < topology->n_nodes; i++)
		pv_nearest_offer(&nearest, topology->nodes[i].name);
	pv_error_set(error, "there is no node '%s'", text);
	pv_nearest_suggest(&nearest, "; use a name such as", error);
	for (size_t i = 0; nearest.name == NULL && i < PV_MIN(topology->n_nodes, MAX_LISTED); i++)
		pv_error_append(error, "%s %s", i == 0 ? "" : ",", topology->nodes[i].name);
	return -ENOENT;
}

int pv_sim_map_find_node(const struct pv_sim_map *map, const char *text, uint32_t *node,
			 struct pv_error *error)
{
	const json_t *found = json_object_get(map->node_index, text);

	if (found == NULL)
		return refuse_unknown(map, text, error);
	if (json_integer_value(found) < 0)
		return refuse_shared_label(map, text, error);
	*node = (uint32_t)json_integer_value(found);
	return 0;
}

int pv_sim_map_find_link(const struct pv_sim_map *map, const char *text, uint32_t *link,
			 struct pv_error *error)
{
	const struct pv_topo_node *nodes = map->topology.nodes;
	const struct pv_topo_neighbor *neighbor;
	char *copy = strdup(text);
	uint32_t a = 0, b = 0;
	int ret = pv_fail(error, EINVAL, "'%s' is not a link; write it as NODE/NODE", text);

	if (copy == NULL)
		return pv_fail_memory(error);
	/* A label may have slashes of its own, so each is tried. */
	for (char *at = strchr(copy, '/'); ret < 0 && at != NULL; at = strchr(at + 1, '/')) {
		*at = '\0';
		ret = pv_sim_map_find_node(map, copy, &a, error);
		if (ret == 0)
			ret = pv_sim_map_find_node(map, at + 1, &b, error);
		*at = '/';
	}
	free(copy);
	if (ret < 0)
		return ret;
	neighbor = pv_topo_node_neighbor(&nodes[a], b);
	if (neighbor != NULL) {
		*link = neighbor->link;
		return 0;
	}
	pv_error_set(error, "%s has no link to %s; its neighbors are:%s", nodes[a].name,
		     nodes[b].name, nodes[a].n_neighbors == 0 ? " none" : "");
	for (size_t i = 0; i < PV_MIN(nodes[a].n_neighbors, MAX_LISTED + 1); i++)
		pv_error_append(error, " %s",
				i < MAX_LISTED ? nodes[nodes[a].neighbors[i].node].name : "...");
	return -ENOENT;
}

uint64_t pv_sim_map_fingerprint(const struct pv_sim_map *map)
{
	const struct pv_topology *topology = &map->topology;
	uint64_t hash = pv_sim_hash(0, map->demands, topology->n_paths * sizeof(*map->demands));

	hash = pv_sim_hash(hash, topology->options, sizeof(topology->options));
	for (size_t i = 0; i < topology->lab.n_assignments; i++)
		hash = pv_sim_hash(hash, topology->lab.assignments[i],
				   strlen(topology->lab.assignments[i]));
	for (size_t i = 0; i < topology->n_nodes; i++)
		hash = pv_sim_hash(hash, map->labels[i], strlen(map->labels[i]) + 1);
	for (size_t i = 0; i < topology->n_links; i++) {
		hash = pv_sim_hash(hash, &topology->links[i], offsetof(struct pv_topo_link, line));
		hash = pv_sim_hash(hash, &map->links[i], offsetof(struct pv_sim_link, queue_given));
	}
	for (const struct pv_topo_path *path = topology->paths;
	     path < topology->paths + topology->n_paths; path++) {
		hash = pv_sim_hash(hash, &path->protocol->id, sizeof(path->protocol->id));
		hash = pv_sim_hash(hash, &path->options, sizeof(path->options));
		hash = pv_sim_hash(hash, path->node, (path->hops + 1) * sizeof(*path->node));
	}
	return hash;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives a map's nodes their labels and their unique names, and indexes both. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "scenario/label.h"
#include "scenario/map_parts.h"

/* This leaves room for the number of a repeated name, and for the suffix of a backup. */
#define STEM_SIZE 41

static json_int_t number_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static bool put_number(json_t *object, const char *key, json_int_t number)
{
	return json_object_set_new_nocheck(object, key, json_integer(number)) == 0;
}

/* Lets @text mean @node, or no node at all if it meant another in @index already. */
static bool add_meaning(json_t *index, const char *text, size_t node)
{
	return text[0] == '\0' ||
	       put_number(index, text, json_object_get(index, text) ? -1 : (json_int_t)node);
}

/* Labels each node with its label, or else its name, or else its id. Indexes labels and @ids. */
static bool read_labels(struct pv_sim_map *map, const struct pv_graph *graph, json_t *ids)
{
	static const char *const names[][2] = { { "id" }, { "name" }, { "label" } };

	for (size_t i = 0; i < PV_COUNT(names); i++) {
		const struct pv_graph_attribute attribute =
			pv_graph_find(graph, PV_GRAPH_NODES, names[i]);

		for (size_t node = 0; node < graph->n_nodes; node++) {
			char *text = pv_label_clean(pv_graph_value(graph, &attribute, node));

			if (text != NULL && i != 0 && text[0] == '\0') {
				free(text);
				continue;
			}
			free(map->labels[node]);
			map->labels[node] = text;
			if (text == NULL || (i == 0 && !add_meaning(ids, text, node)))
				return false;
		}
	}
	for (size_t node = 0; node < graph->n_nodes; node++)
		if (!add_meaning(map->node_index, map->labels[node], node))
			return false;
	return true;
}

/* Names each node after its label, and counts in @uses how many nodes have each such stem. */
static bool choose_stems(const struct pv_sim_map *map, json_t *uses)
{
	/* These words mean something else in configuration files or on the command line. */
	static const char *const reserved[] = { "all", "any", "network", "null", "source" };

	for (size_t i = 0; i < map->topology.n_nodes; i++) {
		char *name = map->topology.nodes[i].name;
		json_int_t weight = 1;

		pv_label_to_name(map->labels[i], name, STEM_SIZE);
		if (name[0] == '\0' || pv_find_word(name, reserved, PV_COUNT(reserved)) >= 0)
			weight = 2; /* so that it gets a number */
		if (name[0] == '\0')
			snprintf(name, PV_NAME_SIZE, "node");
		if (!put_number(uses, name, number_at(uses, name) + weight))
			return false;
	}
	return true;
}

/* Numbers the nodes whose stem is not theirs alone, from 1 in the order of the file. */
static int number_stems(struct pv_sim_map *map, const json_t *uses, json_t *last_numbers,
			struct pv_error *error)
{
	size_t count = 0, first = 0;

	for (size_t i = 0; i < map->topology.n_nodes; i++) {
		char *name = map->topology.nodes[i].name, stem[STEM_SIZE];
		json_int_t number = number_at(last_numbers, name);

		if (number_at(uses, name) == 1)
			continue;
		memcpy(stem, name, sizeof(stem));
		do
			snprintf(name, PV_NAME_SIZE, "%s-%lld", stem, (long long)++number);
		while (number_at(uses, name) != 0);
		if (!put_number(last_numbers, stem, number))
			return pv_fail_memory(error);
		first = count++ == 0 ? i : first;
	}
	if (count == 0)
		return 0;
	return pv_sim_map_note(
		map, error,
		"Nodes whose labels are repeated or give no usable name are numbered, "
		"as in %s (%zu in all).",
		map->topology.nodes[first].name, count);
}

/* Indexes the names, which take precedence over labels and ids. */
static int index_names(const struct pv_sim_map *map, struct pv_error *error)
{
	for (size_t i = 0; i < map->topology.n_nodes; i++)
		if (!put_number(map->node_index, map->topology.nodes[i].name, (json_int_t)i))
			return pv_fail_memory(error);
	return 0;
}

static bool allocate_labels(struct pv_sim_map *map)
{
	map->labels = calloc(map->topology.n_nodes, sizeof(*map->labels));
	map->node_index = json_object();
	return map->labels != NULL && map->node_index != NULL;
}

int pv_sim_map_name_graph(struct pv_sim_map *map, const struct pv_graph *graph,
			  struct pv_error *error)
{
	json_t *ids = json_object(), *uses = json_object(), *last_numbers = json_object();
	int ret;

	map->topology.nodes = calloc(graph->n_nodes, sizeof(*map->topology.nodes));
	map->topology.n_nodes = graph->n_nodes;
	if (map->topology.nodes != NULL && allocate_labels(map) && read_labels(map, graph, ids) &&
	    json_object_update_missing(map->node_index, ids) == 0 && choose_stems(map, uses))
		ret = number_stems(map, uses, last_numbers, error);
	else
		ret = pv_fail_memory(error);
	json_decref(ids);
	json_decref(uses);
	json_decref(last_numbers);
	return ret < 0 ? ret : index_names(map, error);
}

int pv_sim_map_name_lab(struct pv_sim_map *map, struct pv_error *error)
{
	if (!allocate_labels(map))
		return pv_fail_memory(error);
	for (size_t i = 0; i < map->topology.n_nodes; i++)
		if ((map->labels[i] = strdup(map->topology.nodes[i].name)) == NULL)
			return pv_fail_memory(error);
	return index_names(map, error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The only file that calls igraph. It uses what the releases 0.10 and 1.0 have in common. */
#include <igraph.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "scenario/graph_file.h"
#include "scenario/graph_repair.h"
#include "scenario/graph_text.h"

struct pv_graph_data {
	igraph_t graph;
	igraph_strvector_t names[2]; /* of the attributes, by enum pv_graph_part */
	igraph_vector_int_t types[2];
};

/* igraph's handlers take no argument of ours. */
static struct pv_error *first_error;
static jmp_buf after_fatal_error;

/* igraph calls this at each level that a failure passes. The first reason is the precise one. */
static void keep_error(const char *reason, const char *file, int line, igraph_error_t code)
{
	(void)file, (void)line, (void)code;
	if (first_error->message[0] == '\0')
		pv_error_set(first_error, "%s", reason);
	IGRAPH_FINALLY_FREE();
}

/* Some damaged files fail an assertion in igraph, which would otherwise abort. */
static void leave_igraph(const char *reason, const char *file, int line)
{
	keep_error(reason, file, line, IGRAPH_FAILURE);
	longjmp(after_fatal_error, 1);
}

static igraph_error_t list_attributes(struct pv_graph_data *data)
{
	for (int part = PV_GRAPH_NODES; part <= PV_GRAPH_EDGES; part++) {
		IGRAPH_CHECK(igraph_strvector_init(&data->names[part], 0));
		IGRAPH_CHECK(igraph_vector_int_init(&data->types[part], 0));
	}
	return igraph_cattribute_list(&data->graph, NULL, NULL, &data->names[PV_GRAPH_NODES],
				      &data->types[PV_GRAPH_NODES], &data->names[PV_GRAPH_EDGES],
				      &data->types[PV_GRAPH_EDGES]);
}

/* Returns whether igraph has read @stream. Once it has made a graph, graph->data is @data. */
static bool call_igraph(struct pv_graph *graph, struct pv_graph_data *data, FILE *stream,
			bool is_xml)
{
	if (setjmp(after_fatal_error) != 0)
		return false;
	if ((is_xml ? igraph_read_graph_graphml(&data->graph, stream, 0)
		    : igraph_read_graph_gml(&data->graph, stream)) != IGRAPH_SUCCESS)
		return false;
	graph->data = data;
	graph->directed = igraph_is_directed(&data->graph);
	graph->n_nodes = (size_t)igraph_vcount(&data->graph);
	graph->n_edges = (size_t)igraph_ecount(&data->graph);
	return list_attributes(data) == IGRAPH_SUCCESS;
}

/* Turns igraph's reason, which may have several lines and a full stop, into our kind of message. */
static int explain(bool is_xml, struct pv_error *error)
{
	size_t len = strcspn(error->message, "\r\n");

	while (len > 0 && strchr(". ", error->message[len - 1]) != NULL)
		len--;
	error->message[len] = '\0';
	for (char *at = error->message; *at != '\0'; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	pv_error_append(error, "; correct that, or export the graph again");
	return pv_fail_in(error, -EINVAL, "this is not valid %s", is_xml ? "GraphML" : "GML");
}

static int parse(struct pv_graph *graph, const struct pv_graph_text *text, struct pv_error *error)
{
	struct pv_graph_data *data = calloc(1, sizeof(*data));
	FILE *stream = fmemopen(text->bytes, text->len, "r");
	int ret = data != NULL && stream != NULL ? 0 : pv_fail_memory(error);

	if (ret == 0) {
		igraph_error_handler_t *on_error = igraph_set_error_handler(keep_error);
		igraph_fatal_handler_t *on_fatal = igraph_set_fatal_handler(leave_igraph);

		/* The warnings are about attributes that a simulation does not use. */
		igraph_set_warning_handler(igraph_warning_handler_ignore);
		igraph_set_attribute_table(&igraph_cattribute_table);
		first_error = error;
		error->message[0] = '\0';
		if (!call_igraph(graph, data, stream, text->is_xml))
			ret = explain(text->is_xml, error);
		igraph_set_error_handler(on_error);
		igraph_set_fatal_handler(on_fatal);
	}
	if (stream != NULL)
		fclose(stream);
	if (graph->data == NULL)
		free(data);
	return ret;
}

static int repair(struct pv_graph_text *text, struct pv_error *error)
{
	char *original = text->bytes;
	FILE *out = open_memstream(&text->bytes, &text->len);
	bool ok = true;

	if (out == NULL)
		return pv_fail_memory(error);
	if (text->is_xml)
		pv_graph_repair_graphml(original, out);
	else
		ok = pv_graph_repair_gml(original, out);
	ok &= !ferror(out);
	ok &= fclose(out) == 0;
	free(original);
	return ok ? 0 : pv_fail_memory(error);
}

int pv_graph_read(struct pv_graph *graph, const char *file, struct pv_error *error)
{
	struct pv_graph_text text;
	int ret = pv_graph_text_read(&text, file, error);

	*graph = (struct pv_graph){ .data = NULL };
	if (ret == 0 &&
	    ((ret = repair(&text, error)) < 0 || (ret = parse(graph, &text, error)) < 0))
		pv_error_prefix(error, "%s", file);
	free(text.bytes);
	return ret;
}

void pv_graph_clear(struct pv_graph *graph)
{
	struct pv_graph_data *data = graph->data;

	for (int part = PV_GRAPH_NODES; data != NULL && part <= PV_GRAPH_EDGES; part++) {
		if (data->names[part].stor_begin != NULL)
			igraph_strvector_destroy(&data->names[part]);
		igraph_vector_int_destroy(&data->types[part]);
	}
	if (data != NULL)
		igraph_destroy(&data->graph);
	free(data);
	graph->data = NULL;
}

uint32_t pv_graph_end(const struct pv_graph *graph, size_t edge, int end)
{
	const igraph_t *inner = &graph->data->graph;

	return (uint32_t)(end == 0 ? IGRAPH_FROM(inner, edge) : IGRAPH_TO(inner, edge));
}

/* Returns whether igraph's @column is the attribute @name, with or without the repair's suffix. */
static bool is_called(const char *column, const char *name)
{
	const char *rest = column + strnlen(column, strlen(name));

	return strncasecmp(column, name, strlen(name)) == 0 &&
	       (*rest == '\0' ||
		strncmp(rest, PV_GRAPH_NAME_SUFFIX, strlen(PV_GRAPH_NAME_SUFFIX)) == 0);
}

struct pv_graph_attribute pv_graph_find(const struct pv_graph *graph, enum pv_graph_part part,
					const char *const *names)
{
	const igraph_strvector_t *present = &graph->data->names[part];
	struct pv_graph_attribute found = { .part = part };

	for (; *names != NULL && found.name == NULL; names++) {
		/* Backward, because igraph adds the id of a GraphML element after any namesake. */
		for (igraph_integer_t i = igraph_strvector_size(present) - 1; i >= 0; i--) {
			const char *column = igraph_strvector_get(present, i);

			if (VECTOR(graph->data->types[part])[i] == IGRAPH_ATTRIBUTE_STRING &&
			    is_called(column, *names) &&
			    found.n_columns < PV_COUNT(found.columns)) {
				found.name = *names;
				found.columns[found.n_columns++] = column;
			}
		}
	}
	return found;
}

const char *pv_graph_value(const struct pv_graph *graph, const struct pv_graph_attribute *attribute,
			   size_t index)
{
	const igraph_t *inner = &graph->data->graph;
	const char *value = "";

	for (size_t i = 0; i < attribute->n_columns && value[0] == '\0'; i++)
		value = attribute->part == PV_GRAPH_NODES
				? VAS(inner, attribute->columns[i], (igraph_integer_t)index)
				: EAS(inner, attribute->columns[i], (igraph_integer_t)index);
	return value;
}

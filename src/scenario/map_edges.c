/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a map's links from the edges of a graph, and works out their delays and rates. */
#include <math.h>
#include <stdlib.h>

#include "scenario/map_parts.h"

#define EARTH_RADIUS_KM 6371.0
#define FIBER_NS_PER_KM 5000.0			  /* light in glass does 200,000 km a second */
#define MIN_DISTANCE_DELAY_NS (10 * PV_NS_PER_US) /* between two nodes in one place */
#define UNKNOWN UINT64_MAX

struct reader {
	const struct pv_graph *graph;
	struct pv_graph_attribute latitude, longitude, delay, distance, raw_rate, rate;
	double rate_unit_bps; /* of a rate that is a bare number */

	/* How many edges took each of these from the file, and how many values were of no use. */
	size_t n_delays, n_distances, n_rates, n_unreadable;
};

struct edge {
	uint32_t ends[2];  /* the lower first */
	uint64_t delay_ns; /* or UNKNOWN */
	double rate_bps;   /* infinite if it is unknown */
	size_t index;
	bool backward; /* in a directed graph, it leads to ends[0] */
};

#define FIND(graph, part, ...) \
	pv_graph_find(graph, part, (const char *const[]){ __VA_ARGS__, NULL })

/* Returns the number that is all of @text, or NaN. */
static double number_in(const char *text)
{
	char *end;
	const double number = strtod(text, &end);

	return end != text && end[strspn(end, " \t\r\n")] == '\0' ? number : NAN;
}

static double number_of(const struct reader *reader, const struct pv_graph_attribute *attribute,
			size_t index)
{
	return number_in(pv_graph_value(reader->graph, attribute, index));
}

/* Finds the place of @node in radians. 0 north and 0 east is what geocoders give for "unknown". */
static bool place_of(const struct reader *reader, uint32_t node, double *north, double *east)
{
	const double latitude = number_of(reader, &reader->latitude, node);
	const double longitude = number_of(reader, &reader->longitude, node);

	*north = latitude * M_PI / 180;
	*east = longitude * M_PI / 180;
	return fabs(latitude) <= 90 && longitude >= -180 && longitude <= 360 &&
	       (latitude != 0 || longitude != 0);
}

/* Returns the length of the great circle between the two @ends, by the haversine, or NaN. */
static double great_circle_km(const struct reader *reader, const uint32_t ends[2])
{
	double north[2], east[2], haversine;

	if (!place_of(reader, ends[0], &north[0], &east[0]) ||
	    !place_of(reader, ends[1], &north[1], &east[1]))
		return NAN;
	haversine = pow(sin((north[1] - north[0]) / 2), 2) +
		    cos(north[0]) * cos(north[1]) * pow(sin((east[1] - east[0]) / 2), 2);
	return 2 * EARTH_RADIUS_KM * asin(sqrt(fmin(haversine, 1)));
}

static bool is_delay(double ns)
{
	return ns >= 0 && ns <= PV_SIM_MAX_DELAY_NS;
}

static uint64_t delay_of(struct reader *reader, const struct edge *edge)
{
	const char *text = pv_graph_value(reader->graph, &reader->delay, edge->index);
	double ns = number_in(text) * PV_NS_PER_MS;
	uint64_t delay_ns = is_delay(ns) ? (uint64_t)llround(ns) : UNKNOWN;
	struct pv_error ignored;

	if (delay_ns != UNKNOWN ||
	    pv_parse_duration(text, 0, PV_SIM_MAX_DELAY_NS, &delay_ns, &ignored) == 0) {
		reader->n_delays++;
		return delay_ns;
	}
	reader->n_unreadable += text[0] != '\0';
	ns = number_of(reader, &reader->distance, edge->index) * FIBER_NS_PER_KM;
	reader->n_distances += is_delay(ns);
	if (!is_delay(ns))
		ns = great_circle_km(reader, edge->ends) * FIBER_NS_PER_KM;
	if (!is_delay(ns))
		return UNKNOWN;
	/* Whole microseconds hide the last bits, in which mathematical libraries differ. */
	return PV_MAX((uint64_t)llround(ns / PV_NS_PER_US) * PV_NS_PER_US, MIN_DISTANCE_DELAY_NS);
}

static double rate_of(struct reader *reader, size_t index)
{
	const char *text = pv_graph_value(reader->graph, &reader->rate, index);
	double bps = number_of(reader, &reader->raw_rate, index);
	struct pv_error ignored;

	if (isnan(bps))
		bps = number_in(text) * reader->rate_unit_bps;
	if (bps >= 1 || pv_parse_bit_rate(text, &bps, &ignored) == 0) {
		reader->n_rates++;
		return bps;
	}
	reader->n_unreadable += text[0] != '\0' && bps != 0;
	return INFINITY;
}

static void find_attributes(struct reader *reader)
{
	const struct pv_graph *graph = reader->graph;

	reader->latitude = FIND(graph, PV_GRAPH_NODES, "latitude", "lat");
	reader->longitude = FIND(graph, PV_GRAPH_NODES, "longitude", "lon", "lng", "long");
	reader->delay = FIND(graph, PV_GRAPH_EDGES, "delay", "latency");
	reader->distance = FIND(graph, PV_GRAPH_EDGES, "dist", "distance");
	reader->raw_rate = FIND(graph, PV_GRAPH_EDGES, "LinkSpeedRaw");
	reader->rate = FIND(graph, PV_GRAPH_EDGES, "rate", "bandwidth", "bw", "capacity", "speed");
	/* Files have no common unit. No link has a million Mbit/s, so larger numbers are bit/s. */
	reader->rate_unit_bps = 1e6;
	for (size_t i = 0; i < graph->n_edges; i++)
		if (number_of(reader, &reader->rate, i) >= 1e6)
			reader->rate_unit_bps = 1;
}

/* Fills @edges with those that join two different nodes, and returns how many there are. */
static size_t read_edges(struct reader *reader, struct edge *edges)
{
	size_t count = 0;

	for (size_t i = 0; i < reader->graph->n_edges; i++) {
		const uint32_t from = pv_graph_end(reader->graph, i, 0);
		const uint32_t to = pv_graph_end(reader->graph, i, 1);
		struct edge edge = { .ends = { PV_MIN(from, to), PV_MAX(from, to) },
				     .index = i,
				     .backward = reader->graph->directed && from > to };

		if (from == to)
			continue;
		edge.delay_ns = delay_of(reader, &edge);
		edge.rate_bps = rate_of(reader, i);
		edges[count++] = edge;
	}
	return count;
}

static int by_ends(const void *first, const void *second)
{
	const struct edge *a = first, *b = second;
	const int end = a->ends[0] == b->ends[0];

	if (a->ends[end] != b->ends[end])
		return (int)a->ends[end] - (int)b->ends[end];
	return (a->index > b->index) - (a->index < b->index);
}

/*
 * Makes one link of all the sorted @edges between two nodes, with their least delay and the sum of
 * their rates. Returns how many edges repeated another in the same direction.
 */
static size_t merge_edges(struct pv_sim_map *map, const struct edge *edges, size_t count)
{
	struct pv_topology *topology = &map->topology;
	size_t n_repeated = 0;

	for (size_t first = 0, i = 0; first < count; first = i) {
		const uint32_t *ends = edges[first].ends;
		struct pv_sim_link link = PV_SIM_LINK_DEFAULT;
		double rates_bps[2] = { 0, 0 };

		link.delay_ns = UNKNOWN;
		for (; i < count && memcmp(edges[i].ends, ends, sizeof(edges->ends)) == 0; i++) {
			link.delay_ns = PV_MIN(link.delay_ns, edges[i].delay_ns);
			n_repeated += rates_bps[edges[i].backward] != 0;
			rates_bps[edges[i].backward] += edges[i].rate_bps;
		}
		link.rate_bps = fmax(rates_bps[0], rates_bps[1]);
		link.rate_bps = isinf(link.rate_bps) ? 0 : link.rate_bps;
		pv_sim_link_fit_queue(&link);
		map->links[topology->n_links] = link;
		topology->links[topology->n_links++] =
			(struct pv_topo_link){ .ends = { ends[0], ends[1] } };
	}
	return n_repeated;
}

static int by_size(const void *first, const void *second)
{
	const uint64_t a = *(const uint64_t *)first, b = *(const uint64_t *)second;

	return (a > b) - (a < b);
}

/* Gives the links whose delay is unknown the median of the others. */
static int assume_delays(struct pv_sim_map *map, struct pv_error *error)
{
	const size_t n_links = map->topology.n_links;
	uint64_t *known = calloc(n_links, sizeof(*known)), delay_ns;
	size_t n_known = 0;

	if (known == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < n_links; i++)
		if (map->links[i].delay_ns != UNKNOWN)
			known[n_known++] = map->links[i].delay_ns;
	qsort(known, n_known, sizeof(*known), by_size);
	delay_ns = n_known != 0 ? known[n_known / 2] : PV_SIM_LINK_DEFAULT.delay_ns;
	free(known);
	for (size_t i = 0; i < n_links; i++)
		if (map->links[i].delay_ns == UNKNOWN)
			map->links[i].delay_ns = delay_ns;
	if (n_known == n_links)
		return 0;
	return pv_sim_map_note(
		map, error,
		"The file has no delay or coordinates for %zu of %zu links, so their "
		"default delay is %g ms%s.",
		n_links - n_known, n_links, (double)delay_ns / PV_NS_PER_MS,
		n_known != 0 ? ", the median of the others" : "");
}

/* Tells the user which attributes were used, where their units are a convention. */
static int note_attributes(struct pv_sim_map *map, const struct reader *reader,
			   struct pv_error *error)
{
	int ret = 0;

	if (reader->n_delays != 0)
		ret = pv_sim_map_note(
			map, error,
			"Delays are from the attribute '%s', in ms unless it has a unit.",
			reader->delay.name);
	if (ret == 0 && reader->n_distances != 0)
		ret = pv_sim_map_note(map, error, "Delays are from the attribute '%s', in km.",
				      reader->distance.name);
	if (ret == 0 && reader->n_rates != 0 && reader->rate.name != NULL)
		ret = pv_sim_map_note(
			map, error,
			"Rates are from the attribute '%s', in %s unless it has a unit.",
			reader->rate.name, reader->rate_unit_bps == 1 ? "bit/s" : "Mbit/s");
	if (ret == 0 && reader->n_unreadable != 0)
		ret = pv_sim_map_note(map, error,
				      "Delays and rates that are unreadable or out of range are "
				      "ignored (%zu in all).",
				      reader->n_unreadable);
	return ret;
}

static int make_links(struct pv_sim_map *map, const struct pv_graph *graph, struct edge *edges,
		      struct pv_error *error)
{
	struct reader reader = { .graph = graph };
	size_t count, n_repeated;
	int ret;

	find_attributes(&reader);
	count = read_edges(&reader, edges);
	qsort(edges, count, sizeof(*edges), by_ends);
	n_repeated = merge_edges(map, edges, count);
	if (count == 0)
		return pv_fail(error, EINVAL,
			       "no edge joins two nodes; give a graph that has links");
	if (map->topology.n_links > PV_LAB_MAX_LINKS)
		return pv_fail(error, E2BIG, "it has %zu links; take a part of it with at most %d",
			       map->topology.n_links, PV_LAB_MAX_LINKS);
	ret = note_attributes(map, &reader, error);
	if (ret == 0 && graph->directed)
		ret = pv_sim_map_note(map, error,
				      "The graph is directed, but each link works both ways.");
	if (ret == 0 && count != graph->n_edges)
		ret = pv_sim_map_note(map, error,
				      "Edges from a node to itself are left out (%zu in all).",
				      graph->n_edges - count);
	if (ret == 0 && n_repeated != 0)
		ret = pv_sim_map_note(map, error,
				      "Edges that repeat another are merged with it (%zu in all).",
				      n_repeated);
	return ret < 0 ? ret : assume_delays(map, error);
}

int pv_sim_map_link_graph(struct pv_sim_map *map, const struct pv_graph *graph,
			  struct pv_error *error)
{
	struct edge *edges = calloc(graph->n_edges + 1, sizeof(*edges));
	int ret;

	map->links = calloc(graph->n_edges + 1, sizeof(*map->links));
	map->topology.links = calloc(graph->n_edges + 1, sizeof(*map->topology.links));
	if (edges != NULL && map->links != NULL && map->topology.links != NULL)
		ret = make_links(map, graph, edges, error);
	else
		ret = pv_fail_memory(error);
	free(edges);
	return ret < 0 ? ret : pv_topology_index_links(&map->topology, error);
}

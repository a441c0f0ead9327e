/* SPDX-License-Identifier: BSD-3-Clause */
/* Offers packets at random, at a constant rate or as a capture has them, and shares them out. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "lab/sizes.h"
#include "scenario/random.h"
#include "scenario/traffic.h"
#include "scenario/traffic_capture.h"
#include "util/heap.h"

/* A capture's peak is that of its busiest slice, since the replay filter has a table for each. */
#define SLICE_NS (125 * PV_NS_PER_MS)

#define DEFAULT_RATE_PPS 1000
#define SLOW_RATE_PPS 20
#define MAX_RATE_PPS 1e9
#define DEFAULT_SIZES "1000"
#define DEFAULT_DURATION_NS (10 * PV_NS_PER_S)
#define MIN_LEN 20
#define MAX_DEFAULT_LOAD 0.25

enum arrivals {
	POISSON,
	CONSTANT
};

static const char *const arrival_names[] = { "poisson", "constant" };

struct share {
	double up_to; /* the sum of the demands of this path and those before it */
	double peak_pps;
	double phase;	/* from 0 to 1: where the path begins in its period and in the sizes */
	uint64_t count; /* of its packets so far; in a capture, of those in this slice of time */
	uint64_t slice; /* of a capture */
};

struct pv_sim_traffic {
	const struct pv_sim_map *map;
	struct share *shares; /* by path */
	uint64_t duration_ns;
	uint64_t fingerprint; /* of the spool */
	FILE *spool;	      /* the offers of a capture, or NULL */

	enum arrivals arrivals;
	struct pv_sizes sizes;
	double rate_pps;
	double clock_ns;
	uint64_t count;
	uint64_t random;
	struct pv_heap turns; /* at a constant rate: the paths, by when each is due */
};

/* Returns the path whose share of the numbers from 0 to 1 has @point. */
static uint32_t path_at(const struct pv_sim_traffic *traffic, double point)
{
	uint32_t low = 0, high = (uint32_t)traffic->map->topology.n_paths - 1;

	point *= traffic->shares[high].up_to;
	while (low < high) {
		const uint32_t middle = (low + high) / 2;

		if (point < traffic->shares[middle].up_to)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Queues @path for the place that its next packet should have among all, in 65536ths. */
static void queue_turn(struct pv_sim_traffic *traffic, uint32_t path)
{
	const struct share *share = &traffic->shares[path];
	const double place = ((double)share->count + share->phase) / traffic->map->demands[path];

	pv_heap_push(&traffic->turns, (uint64_t)fmin(place * 0x1p16, 0x1p63), path);
}

static int generate(struct pv_sim_traffic *traffic, struct pv_sim_offer *offer)
{
	const double period_ns = PV_NS_PER_S / traffic->rate_pps;
	struct share *share;

	if (traffic->arrivals == CONSTANT)
		traffic->clock_ns = round((double)traffic->count++ * period_ns);
	else
		traffic->clock_ns -= log(1 - pv_sim_uniform(&traffic->random)) * period_ns;
	if (traffic->clock_ns >= (double)traffic->duration_ns)
		return 0;
	/* A path has one flow, so that Symphony's groups fill as fast as its rate allows. */
	*offer = (struct pv_sim_offer){
		.at_ns = (uint64_t)traffic->clock_ns,
		.path = traffic->arrivals == CONSTANT
				? (uint32_t)pv_heap_pop(&traffic->turns).index
				: path_at(traffic, pv_sim_uniform(&traffic->random)),
	};
	share = &traffic->shares[offer->path];
	offer->len = pv_sizes_at(&traffic->sizes,
				 share->count++ +
					 (uint64_t)(share->phase * (double)traffic->sizes.count));
	if (traffic->arrivals == CONSTANT)
		queue_turn(traffic, offer->path);
	return 1;
}

static int fail_spool(struct pv_error *error)
{
	return pv_fail(error, EIO, "the list of the capture's packets in /tmp: %s; make room there",
		       strerror(errno));
}

int pv_sim_traffic_next(struct pv_sim_traffic *traffic, struct pv_sim_offer *offer,
			struct pv_error *error)
{
	if (traffic->spool == NULL)
		return generate(traffic, offer);
	if (fread(offer, sizeof(*offer), 1, traffic->spool) == 1)
		return 1;
	return ferror(traffic->spool) ? fail_spool(error) : 0;
}

uint64_t pv_sim_traffic_fingerprint(const struct pv_sim_traffic *traffic)
{
	return traffic->fingerprint;
}

double pv_sim_traffic_peak_pps(const struct pv_sim_traffic *traffic, uint32_t path)
{
	return traffic->shares[path].peak_pps;
}

/* Gives @packet to a path, and adds it to the spool. */
static bool spool(struct pv_sim_traffic *traffic, const struct pv_sim_captured *packet)
{
	struct pv_sim_offer offer;
	struct share *share;

	memset(&offer, 0, sizeof(offer)); /* its padding goes to the file too */
	offer.at_ns = packet->at_ns;
	offer.path = path_at(traffic, (double)(packet->hosts >> 11) * 0x1p-53);
	offer.len = packet->len;
	offer.flow = packet->flow;
	share = &traffic->shares[offer.path];
	share->count = share->slice == offer.at_ns / SLICE_NS ? share->count + 1 : 1;
	share->slice = offer.at_ns / SLICE_NS;
	share->peak_pps = fmax(share->peak_pps, (double)share->count * PV_NS_PER_S / SLICE_NS);
	traffic->fingerprint = pv_sim_hash(traffic->fingerprint, &offer, sizeof(offer));
	return fwrite(&offer, sizeof(offer), 1, traffic->spool) == 1;
}

/* Notes it if the longest packet, of @len bytes, does not fit every path. */
static int note_length(struct pv_sim_map *map, size_t len, struct pv_error *error)
{
	const struct pv_topology *topology = &map->topology;
	const size_t needed_mtu = len + topology->lab.mtu - topology->packet_len;

	if (len <= topology->packet_len)
		return 0;
	return pv_sim_map_note(map, error,
			       "Some packets have %zu bytes, but a path carries only %zu, and its "
			       "source drops longer ones; %s.",
			       len, topology->packet_len,
			       needed_mtu <= PV_MAX_LINK_MTU
				       ? "a larger --mtu lets them pass"
				       : "no --mtu is large enough, so send shorter ones");
}

/*
 * Reads the capture once, into a temporary file of offers. So its faults and its peak rates are
 * known before the run, also if it comes from a pipe, and it takes no memory.
 */
static int spool_capture(struct pv_sim_traffic *traffic, struct pv_sim_traffic_settings *settings,
			 struct pv_sim_capture *capture, struct pv_sim_map *map,
			 struct pv_error *error)
{
	const uint64_t end_ns = settings->duration_ns != 0 ? settings->duration_ns : UINT64_MAX;
	struct pv_sim_captured packet;
	size_t longest = 0;
	int ret;

	traffic->spool = tmpfile();
	if (traffic->spool == NULL)
		return fail_spool(error);
	while (pv_sim_capture_next(capture, &packet) && packet.at_ns < end_ns) {
		if (!spool(traffic, &packet))
			return fail_spool(error);
		longest = PV_MAX(longest, packet.len);
	}
	if (fflush(traffic->spool) != 0 || fseek(traffic->spool, 0, SEEK_SET) != 0)
		return fail_spool(error);
	ret = pv_sim_capture_report(capture, settings->capture, map, error);
	if (settings->duration_ns == 0)
		settings->duration_ns = (capture->at_ns / PV_NS_PER_MS + 1) * PV_NS_PER_MS;
	else if (ret == 0 && capture->at_ns >= end_ns)
		ret = pv_sim_map_note(map, error,
				      "The capture is longer than the run, which ends after its "
				      "packet %" PRIu64 ".",
				      capture->n_packets - 1);
	else if (ret == 0 && end_ns - capture->at_ns > PV_NS_PER_S)
		ret = pv_sim_map_note(map, error,
				      "The capture ends after %.3f s, and is not repeated.",
				      (double)capture->at_ns / PV_NS_PER_S);
	return ret < 0 ? ret : note_length(map, longest, error);
}

static int open_capture(struct pv_sim_traffic *traffic, struct pv_sim_traffic_settings *settings,
			struct pv_sim_map *map, struct pv_error *error)
{
	struct pv_sim_capture capture = { .key = pv_sim_stream(settings->seed, "hosts", 0) };
	int ret = -EIO;

	if (settings->arrivals != NULL || settings->sizes != NULL || settings->rate_pps != 0)
		return pv_fail(error, EINVAL,
			       "--capture brings its own timing and sizes; leave out --rate, "
			       "--arrivals and --sizes");
	capture.file = pv_capture_file_open(settings->capture, error);
	if (capture.file != NULL) {
		ret = spool_capture(traffic, settings, &capture, map, error);
		pv_capture_file_close(capture.file);
	}
	return ret < 0 ? pv_fail_in(error, ret, "--capture") : 0;
}

/* The link that the traffic fills first as its rate grows. */
struct bottleneck {
	double full_pps; /* infinite if no link has a rate */
	const char *ends[2];
};

/*
 * Finds the bottleneck among all links, or among those whose rate is @from_file. It ignores
 * headers.
 */
static int find_bottleneck(const struct pv_sim_traffic *traffic, bool from_file,
			   struct bottleneck *found, struct pv_error *error)
{
	const struct pv_sim_map *map = traffic->map;
	const struct pv_topology *topology = &map->topology;
	const double packet_bits = 8 * pv_sizes_mean(&traffic->sizes);
	double(*shares)[2] = calloc(topology->n_links, sizeof(*shares));

	*found = (struct bottleneck){ .full_pps = INFINITY };
	if (shares == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < topology->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[i];

		for (unsigned int hop = 0; map->demands[i] > 0 && hop < path->hops; hop++) {
			const uint32_t from = path->node[hop], to = path->node[hop + 1];
			const uint32_t at = pv_topo_path_link(topology, path, hop);
			const struct pv_sim_link *link = &map->links[at];
			const double share = shares[at][from < to] += map->demands[i];
			const double full_pps = link->rate_bps / packet_bits / share;

			if (full_pps > 0 && full_pps < found->full_pps &&
			    !(from_file && link->rate_given))
				*found = (struct bottleneck){
					full_pps,
					{ topology->nodes[from].name, topology->nodes[to].name },
				};
		}
	}
	free(shares);
	return 0;
}

/* Sets the default rate, which halves until it congests no link whose rate is from the file. */
static int choose_rate(struct pv_sim_traffic *traffic, struct pv_sim_map *map,
		       struct pv_error *error)
{
	struct bottleneck link;
	const int ret = find_bottleneck(traffic, true, &link, error);

	traffic->rate_pps = DEFAULT_RATE_PPS;
	for (size_t i = 0; i < map->topology.n_paths; i++)
		if (map->topology.paths[i].protocol->slow)
			traffic->rate_pps = SLOW_RATE_PPS;
	if (ret < 0 || traffic->rate_pps <= MAX_DEFAULT_LOAD * link.full_pps)
		return ret;
	while (traffic->rate_pps > MAX_DEFAULT_LOAD * link.full_pps)
		traffic->rate_pps /= 2;
	return pv_sim_map_note(
		map, error,
		"The link %s/%s is slow, so the default rate is only %g packets a second.",
		link.ends[0], link.ends[1], traffic->rate_pps);
}

static int note_congestion(const struct pv_sim_traffic *traffic, struct pv_sim_map *map,
			   struct pv_error *error)
{
	struct bottleneck link;
	const int ret = find_bottleneck(traffic, false, &link, error);

	if (ret < 0 || traffic->rate_pps <= link.full_pps)
		return ret;
	return pv_sim_map_note(
		map, error, "The link %s/%s is offered %.0f%% of its rate, not counting headers.",
		link.ends[0], link.ends[1], 100 * traffic->rate_pps / link.full_pps);
}

/* Gives each path its phase and its peak. A second's count is hardly ever five deviations high. */
static int start_paths(struct pv_sim_traffic *traffic, uint64_t seed, struct pv_error *error)
{
	const struct pv_sim_map *map = traffic->map;

	traffic->random = pv_sim_stream(seed, "arrivals", 0);
	traffic->turns.items = calloc(map->topology.n_paths, sizeof(struct pv_heap_item));
	if (traffic->turns.items == NULL)
		return pv_fail_memory(error);
	for (uint32_t i = 0; i < map->topology.n_paths; i++) {
		const double mean = traffic->rate_pps * map->demands[i];
		uint64_t state = pv_sim_stream(seed, "phases", i);

		if (map->demands[i] == 0)
			continue;
		traffic->shares[i].phase = pv_sim_uniform(&state);
		traffic->shares[i].peak_pps =
			ceil(traffic->arrivals == POISSON ? mean + 5 * sqrt(mean) : mean);
		queue_turn(traffic, i);
	}
	return 0;
}

static int open_generator(struct pv_sim_traffic *traffic, struct pv_sim_traffic_settings *settings,
			  struct pv_sim_map *map, struct pv_error *error)
{
	int ret = POISSON;

	if (settings->arrivals != NULL)
		ret = pv_parse_word(settings->arrivals, arrival_names, PV_COUNT(arrival_names),
				    "a kind of arrivals", error);
	if (ret < 0)
		return pv_fail_in(error, ret, "--arrivals");
	traffic->arrivals = (enum arrivals)ret;
	settings->arrivals = arrival_names[ret];
	settings->sizes = settings->sizes != NULL ? settings->sizes : DEFAULT_SIZES;
	if (pv_sizes_parse(settings->sizes, MIN_LEN, &traffic->sizes, error) < 0)
		return pv_fail_in(error, -EINVAL, "--sizes");
	if (settings->duration_ns == 0)
		settings->duration_ns = DEFAULT_DURATION_NS;
	traffic->duration_ns = settings->duration_ns;
	traffic->rate_pps = settings->rate_pps;
	if (!(settings->rate_pps >= 0 && settings->rate_pps <= MAX_RATE_PPS))
		return pv_fail(error, EINVAL, "--rate: take at most %.0f packets a second",
			       MAX_RATE_PPS);
	ret = settings->rate_pps == 0 ? choose_rate(traffic, map, error) : 0;
	settings->rate_pps = traffic->rate_pps;
	if (ret == 0)
		ret = note_congestion(traffic, map, error);
	if (ret == 0)
		ret = note_length(map, traffic->sizes.longest, error);
	return ret < 0 ? ret : start_paths(traffic, settings->seed, error);
}

unsigned int pv_sim_traffic_packet_len(const struct pv_sim_traffic_settings *settings)
{
	const char *text = settings->sizes != NULL ? settings->sizes : DEFAULT_SIZES;
	struct pv_sizes sizes;
	struct pv_error ignored; /* pv_sim_traffic_open() reports it */
	unsigned int len;

	if (settings->capture != NULL || pv_sizes_parse(text, MIN_LEN, &sizes, &ignored) < 0)
		return 0;
	len = sizes.longest;
	pv_sizes_clear(&sizes);
	return len;
}

struct pv_sim_traffic *pv_sim_traffic_open(struct pv_sim_traffic_settings *settings,
					   struct pv_sim_map *map, struct pv_error *error)
{
	struct pv_sim_traffic *traffic = calloc(1, sizeof(*traffic));
	struct share *shares = calloc(map->topology.n_paths, sizeof(*shares));

	if (traffic == NULL || shares == NULL) {
		free(traffic);
		free(shares);
		pv_error_set(error, "out of memory");
		return NULL;
	}
	*traffic = (struct pv_sim_traffic){ .map = map, .shares = shares };
	for (size_t i = 0; i < map->topology.n_paths; i++)
		shares[i].up_to = (i != 0 ? shares[i - 1].up_to : 0) + map->demands[i];
	if ((settings->capture != NULL ? open_capture(traffic, settings, map, error)
				       : open_generator(traffic, settings, map, error)) == 0)
		return traffic;
	pv_sim_traffic_close(traffic);
	return NULL;
}

void pv_sim_traffic_close(struct pv_sim_traffic *traffic)
{
	if (traffic == NULL)
		return;
	if (traffic->spool != NULL)
		fclose(traffic->spool);
	pv_sizes_clear(&traffic->sizes);
	free(traffic->turns.items);
	free(traffic->shares);
	free(traffic);
}

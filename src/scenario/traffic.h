/* SPDX-License-Identifier: BSD-3-Clause */
/* The packets that the hosts of a simulation offer to the sources, in the order of time. */
#pragma once

#include "scenario/map.h"

struct pv_sim_traffic;

/* What the user has asked for. A text is NULL, and a number 0, for its default. */
struct pv_sim_traffic_settings {
	const char *arrivals; /* "poisson" or "constant" */
	const char *sizes;    /* as for pv-trafficgen, such as "1000" or "imix" */
	const char *capture;  /* a file whose timing, lengths and flows replace all the rest */
	double rate_pps;      /* of all paths together */
	uint64_t duration_ns; /* by default 10 s, or all of a capture */
	uint64_t seed;
};

struct pv_sim_offer {
	uint64_t at_ns; /* since the traffic began */
	uint32_t path;	/* never a backup */
	uint32_t len;	/* of the inner packet, at least 20; it may be too long for the path */
	uint16_t flow;
};

/* Returns the packet_len that a map needs for this traffic. */
unsigned int pv_sim_traffic_packet_len(const struct pv_sim_traffic_settings *settings);

/*
 * Returns NULL on failure. It puts the defaults that it uses into @settings, so that the results
 * can record them, and adds to the notes of @map, which must outlive the traffic.
 */
struct pv_sim_traffic *pv_sim_traffic_open(struct pv_sim_traffic_settings *settings,
					   struct pv_sim_map *map, struct pv_error *error);
void pv_sim_traffic_close(struct pv_sim_traffic *traffic);

/* Returns 1 and the next @offer, 0 at the end, or a negative errno. */
PV_MUST_CHECK int pv_sim_traffic_next(struct pv_sim_traffic *traffic, struct pv_sim_offer *offer,
				      struct pv_error *error);

/* Returns a hash of what a capture offers, or 0 for generated traffic. */
uint64_t pv_sim_traffic_fingerprint(const struct pv_sim_traffic *traffic);

/* Returns about how many packets @path is offered each second, when it is busiest. */
double pv_sim_traffic_peak_pps(const struct pv_sim_traffic *traffic, uint32_t path);

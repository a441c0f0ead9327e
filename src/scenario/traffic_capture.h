/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the times, lengths and flows of a capture's IP packets. */
#pragma once

#include "capture/capture_file.h"
#include "scenario/map.h"

struct pv_sim_captured {
	uint64_t at_ns; /* since the first, and never before the one before it */
	uint64_t hosts; /* a seeded hash of the two addresses */
	uint32_t len;
	uint16_t flow;
};

struct pv_sim_capture {
	struct pv_capture_file *file;
	uint64_t key;
	uint64_t latest_ns; /* the capture's own time that at_ns stands for */
	uint64_t at_ns;
	uint64_t n_packets, n_not_ip, n_early, n_breaks;
};

/* Reads the next IP @packet. Returns false at the end of the file, or if it cannot be read. */
PV_MUST_CHECK bool pv_sim_capture_next(struct pv_sim_capture *capture,
				       struct pv_sim_captured *packet);

/*
 * Fails if the file at @path was unreadable or of no use. Otherwise it notes its oddities in @map.
 */
PV_MUST_CHECK int pv_sim_capture_report(const struct pv_sim_capture *capture, const char *path,
					struct pv_sim_map *map, struct pv_error *error);

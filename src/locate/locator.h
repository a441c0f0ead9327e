/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A live node's part in finding where a path fails. It answers the sources of the paths that cross
 * the node, and measures the node's own paths: on request, and by itself when one degrades or goes
 * down. It works through the agent, on the node's thread, and reads no clock.
 */
#pragma once

#include "locate/measurement.h"
#include "util/json.h"

/* With the rounds before and after it, a measurement of this length takes under ten seconds. */
#define PV_LOCATE_SECONDS 7

/* The latest measurements, of which PV_CENSUSES_EACH_SOURCE may be running. */
#define PV_LOCATOR_MEASUREMENTS 4

struct pv_locator {
	struct pv_responder responder;
	struct pv_measurement measurements[PV_LOCATOR_MEASUREMENTS];
	uint64_t serial;	  /* of the latest measurement */
	uint64_t automatic;	  /* of the latest that the node has begun by itself */
	struct pv_rate_limit own; /* on those */
	uint64_t looked_ns;	  /* when the node last looked for paths in trouble */
	size_t next_path;
};

/* Makes the locator of a node with @n_workers, and has @agent pass it its messages. Or NULL. */
struct pv_locator *pv_locator_new(struct pv_agent *agent, unsigned int n_workers);

/* Frees a locator, which may be NULL, once no worker runs. */
void pv_locator_free(struct pv_locator *locator);

/* Runs the timers, after those of the agent. */
void pv_locator_tick(struct pv_locator *locator);

/*
 * Begins to measure the source's path @name for @seconds, and sets @serial for pv_locator_result().
 * Returns -EAGAIN while other measurements are in the way.
 */
PV_MUST_CHECK int pv_locator_start(struct pv_locator *locator, const char *name,
				   unsigned int seconds, uint64_t now_ns, uint64_t *serial,
				   struct pv_error *error);

/* Sets @report, which the caller frees. Returns -EAGAIN while the measurement runs. */
PV_MUST_CHECK int pv_locator_result(const struct pv_locator *locator, uint64_t serial,
				    json_t **report, struct pv_error *error);

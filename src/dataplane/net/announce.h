/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Announces one of a node's own addresses to its neighbors, and reports that address's multicast
 * group to switches.
 */
#pragma once

#include "dataplane/net/io.h"
#include "dataplane/net/mld.h"

/* How often pv_announce_tick() is called. */
#define PV_LOCAL_TICK_NS (100 * PV_NS_PER_MS)

/* Holds the ticks until each message for one address is due, or 0 if none is planned. */
struct pv_announce_timers {
	uint16_t announcement;
	uint16_t report;
};

/* Announces @own now, and once more a little later. */
void pv_announce(struct pv_io *io, const struct pv_own_address *own,
		 struct pv_announce_timers *timers);

/* Schedules the report that answers @query, after a delay that @random chooses. */
void pv_announce_answer_query(struct pv_announce_timers *timers, const struct pv_mld_query *query,
			      uint64_t random);

/* Sends what has become due for @own. */
void pv_announce_tick(struct pv_io *io, const struct pv_own_address *own,
		      struct pv_announce_timers *timers);

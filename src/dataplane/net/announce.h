/* SPDX-License-Identifier: BSD-3-Clause */
/* Announces one of a node's addresses: to its neighbors, and the address's group to switches. */
#pragma once

#include "dataplane/net/io.h"
#include "dataplane/net/mld.h"

/* How often pv_announce_tick() is called. */
#define PV_LOCAL_TICK_NS (100 * PV_NS_PER_MS)

/* For one address: the ticks until each of its messages is due, or 0. */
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

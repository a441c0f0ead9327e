/* SPDX-License-Identifier: BSD-3-Clause */
/* Logs when a router's appliance dies or comes back, and when it changes packets. */
#pragma once

#include "daemon/run.h"

/* All zeros is the state at a node's start. */
struct pv_service_alarms {
	bool dead[PV_MAX_SIDES];
	uint64_t mismatches; /* that have been reported */
	uint64_t quiet_until_ns;
};

/* Logs what is new, if the node has a service. Hold the runtime's lock. */
void pv_service_alarms_check(struct pv_service_alarms *alarms, const struct pv_run *run,
			     const struct pv_runtime *runtime, uint64_t now_ns);

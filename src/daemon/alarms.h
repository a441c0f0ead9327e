/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the likely cause of invalid packets in the log, at a rate that no packet can raise. */
#pragma once

#include "daemon/run.h"

struct pv_alarms;

/* Returns the state of all links' alarms, or NULL if memory runs out. Free it with free(). */
struct pv_alarms *pv_alarms_new(void);

/* Logs a warning for each link and cause with new invalid packets. Hold the runtime's lock. */
void pv_alarms_check(struct pv_alarms *alarms, const struct pv_run *run,
		     const struct pv_runtime *runtime, uint64_t now_ns);

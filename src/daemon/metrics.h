/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Exports a node's counters to monitoring systems: as a page for Prometheus, and through DPDK's
 * telemetry.
 */
#pragma once

#include "daemon/runtime.h"

/* Writes Prometheus's page to @out. Returns false if memory runs out. It takes the lock itself. */
PV_MUST_CHECK bool pv_metrics_write(FILE *out, const struct pv_runtime *runtime);

/* Serves DPDK's telemetry command /pathval/stats from @runtime. NULL makes the command fail. */
void pv_telemetry_serve(const struct pv_runtime *runtime);

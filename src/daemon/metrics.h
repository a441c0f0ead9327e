/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's counters for monitoring systems: over HTTP for Prometheus, and in DPDK's telemetry. */
#pragma once

#include "daemon/runtime.h"

struct MHD_Daemon;

/* Serves /metrics on a thread of its own, if the node's file asks. Otherwise @daemon is NULL. */
PV_MUST_CHECK int pv_metrics_start(struct MHD_Daemon **daemon, const struct pv_runtime *runtime,
				   struct pv_error *error);
void pv_metrics_stop(struct MHD_Daemon *daemon);

/* Answers /pathval/stats from @runtime, or with nothing once that is NULL. */
void pv_telemetry_show(const struct pv_runtime *runtime);

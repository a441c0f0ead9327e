/* SPDX-License-Identifier: BSD-3-Clause */
/* The HTTP server from which Prometheus fetches a node's metrics. */
#pragma once

#include "daemon/runtime.h"

struct MHD_Daemon;

/* Starts a thread that serves /metrics. If the node's file has no such port, @daemon is NULL. */
PV_MUST_CHECK int pv_metrics_start(struct MHD_Daemon **daemon, const struct pv_runtime *runtime,
				   struct pv_error *error);
void pv_metrics_stop(struct MHD_Daemon *daemon);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The HTTP server from which Prometheus fetches a node's metrics. */
#pragma once

#include "daemon/runtime.h"

struct pv_metrics_server;

/* Fails as pv_metrics_start() would if the address or the port cannot be had. */
PV_MUST_CHECK int pv_metrics_check(const struct pv_config *config, struct pv_error *error);

/* Starts a thread that serves /metrics. If the node's file has no such port, @started is NULL. */
PV_MUST_CHECK int pv_metrics_start(struct pv_metrics_server **started,
				   const struct pv_runtime *runtime, struct pv_error *error);
void pv_metrics_stop(struct pv_metrics_server *server);

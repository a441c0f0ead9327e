/* SPDX-License-Identifier: BSD-3-Clause */
/* What loop.c works on, and loop_setup.c makes. */
#pragma once

#include "gateway.h"

/* Frames on their way out of one port. It is emptied after every burst. */
struct pv_port_queue {
	struct rte_mbuf *frames[PV_BURST];
	uint16_t count;
};

struct pv_loop {
	struct pv_loop_setup setup;
	struct pv_worker *worker;
	struct pv_underlay underlay;
	struct pv_routes *routes;
	struct pv_lan lan;
	struct pv_host *host; /* NULL unless it is on wires */
	struct pv_gateway gateway;
	uint64_t time_ns; /* of the packets in hand */
	struct pv_counters counters;
	uint64_t *invalid; /* by the interface that they came by; the LAN has 0 */
	struct pv_port_queue queues[PV_MAX_PORTS];
};

_Static_assert(PV_MAX_PORTS <= 32, "ports are tracked in a 32-bit mask");

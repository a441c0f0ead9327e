/* SPDX-License-Identifier: BSD-3-Clause */
/* What loop.c works on, and loop_setup.c makes. */
#pragma once

#include "crew.h"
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
	struct pv_routes *routes; /* NULL if it shares another's */
	struct pv_lan lan;
	struct pv_host *host; /* NULL unless it is on wires */
	struct pv_gateway gateway;
	uint64_t time_ns; /* of the packets in hand */
	struct pv_counters counters;
	uint64_t (*invalid)[PV_VERDICTS]; /* by link, in the underlay's order */
	struct pv_port_queue queues[PV_MAX_PORTS];
};

_Static_assert(PV_MAX_PORTS <= 32, "ports are tracked in a 32-bit mask");

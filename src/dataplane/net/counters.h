/* SPDX-License-Identifier: BSD-3-Clause */
/* Declares the counters of one worker's loop. Only that worker writes them. */
#pragma once

#include <stdint.h>

#include "core/verdict.h"

/* Every received packet is counted under one verdict, once it is no longer held. */
struct pv_counters {
	uint64_t received;
	uint64_t verdict[PV_VERDICTS];
	uint64_t handed_off; /* to another worker, which gives the verdict */
	/* Confirmations and errors that this node made. */
	uint64_t feedback_made;
	uint64_t feedback_unsent;
	/*
	 * Packets that the local stack takes, that a gateway cuts up, or that its joiner copies,
	 * get no verdict. The replies and parts that go to a path or through the LAN's queue count
	 * as received anew.
	 */
	uint64_t host_received;
	uint64_t fragmented;
	/* Frames of ARP, neighbor discovery and ICMP that this node made. */
	uint64_t host_sent;
	uint64_t host_unsent;
	/*
	 * Control packets of set-up, hellos, and a gateway's probes. The received ones get no
	 * verdict.
	 */
	struct pv_own_traffic {
		uint64_t received;
		uint64_t sent;
		uint64_t unsent;
	} control, hellos, probes;
	/* Frames to and from an appliance. Those that come back as they should get no verdict. */
	struct pv_service_counters {
		uint64_t sent;
		uint64_t returned;
		uint64_t passed;  /* packets, which may have come back joined */
		uint64_t waiting; /* the packets that wait now */
	} service;
};

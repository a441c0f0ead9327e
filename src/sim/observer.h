/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads from the nodes what their operators would see: alarms, suspects and the results of audits.
 */
#pragma once

#include "sim/network.h"
#include "sim/results.h"

/* The time between two looks at the sources, which is how exact the time of an alarm is. */
#define PV_SIM_LOOK_NS (10 * PV_NS_PER_MS)

struct pv_sim_observer {
	const struct pv_sim_network *network;
	struct pv_sim_results *results;
	struct pv_sim_observed_path {
		/* 0 while it is up, 1 while it is degraded, and 2 while it is down. */
		unsigned int severity;
		/* By hop: since when the last finding of "off path" that was read has held. */
		uint64_t off_path_ns[PV_MAX_HOPS + 1];
		struct pv_auditor *auditor; /* NULL before the first audit */
	} *paths;
	bool concludes; /* some path's protocol reaches findings */
	/* By node: the serial of the last measurement that was read from each of its places. */
	uint64_t (*measured)[PV_LOCATOR_MEASUREMENTS];
};

/* The caller has set the first two fields. Returns 0 or -ENOMEM; clear the observer either way. */
PV_MUST_CHECK int pv_sim_observer_init(struct pv_sim_observer *observer);
void pv_sim_observer_clear(struct pv_sim_observer *observer);

/* Notes the alarms and the suspects that are new at @traffic_ns. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_sim_observer_look(struct pv_sim_observer *observer, uint64_t traffic_ns);

/*
 * Reads the finding of node @hop of @path. A new "off path" is an alarm, and blames the link
 * that leads to its suspect. Returns 1 while the finding is that, 0 if it is not, or -ENOMEM.
 */
PV_MUST_CHECK int pv_sim_observer_read_finding(struct pv_sim_observer *observer, uint32_t path,
					       unsigned int hop, uint64_t traffic_ns);

/*
 * Audits the packet that the destination of @path has just delivered, if its protocol has audits.
 * Returns 1 if that finds the packet off the path, 0 if not, or a negative errno.
 */
PV_MUST_CHECK int pv_sim_observer_audit(struct pv_sim_observer *observer, uint32_t path,
					uint64_t now_ns, struct pv_error *error);

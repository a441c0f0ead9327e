/* SPDX-License-Identifier: BSD-3-Clause */
/* The device that a run starts for itself: a node of a private lab, or testpmd, over memif. */
#pragma once

#include <sched.h>

#include "apps/trafficgen/run/arguments.h"
#include "apps/trafficgen/run/scratch.h"
#include "dataplane/net/counters.h"

/* All zeros stands for the user's device, of which nothing is known. */
struct run_device {
	const char *program;
	pid_t pid;
	bool is_node;
	struct run_scratch scratch;
	cpu_set_t cpus; /* those of the process, before EAL pinned this thread */
	struct pv_cores cores;
	bool has_own_cores;
	char near_ports[2][PV_DEVICE_SIZE];
	char far_ports[2][PV_DEVICE_SIZE];
	char settings[2][32];
};

/* Writes the lab, and points @args to its folder and ports. Call it before DPDK starts. */
PV_MUST_CHECK int run_device_prepare(struct run_device *device, struct run_arguments *args,
				     const struct pv_params *params, struct pv_error *error);

/* Call it once the generator's ports are there to connect to. */
PV_MUST_CHECK int run_device_start(struct run_device *device, const struct run_arguments *args,
				   struct pv_error *error);

/* Fails with its last words if it has ended. */
PV_MUST_CHECK int run_device_check(struct run_device *device, struct pv_error *error);

/* The packets that it has dropped since its start; none unless it is a node. */
PV_MUST_CHECK int run_device_drops(const struct run_device *device, uint64_t dropped[PV_VERDICTS],
				   struct pv_error *error);

/*
 * When one end of memif hangs up, DPDK unmaps the other's rings on its interrupt thread, whatever
 * else is using them. So freeze the device, close the generator's ports, and then remove it.
 */
void run_device_freeze(struct run_device *device);
void run_device_remove(struct run_device *device);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Manages the device under test when the run starts that device itself. It is a child process,
 * either a node of a private lab or testpmd, and is connected over memif.
 */
#pragma once

#include <sched.h>

#include "apps/trafficgen/run/arguments.h"
#include "apps/trafficgen/run/tempdir.h"
#include "core/protocol_totals.h"
#include "dataplane/net/counters.h"

/* If the user supplies the device, nothing is known about it and this struct is all zeros. */
struct run_device {
	const char *program;
	pid_t pid;
	bool is_node;
	struct run_tempdir tempdir;
	cpu_set_t cpus; /* the process's CPUs, before EAL pinned this thread */
	struct pv_cores cores;
	bool has_own_cores;
	char near_ports[2][PV_DEVICE_SIZE];
	char far_ports[2][PV_DEVICE_SIZE];
	char settings[2][32];
};

/* Writes a private lab, and points @args to its folder and ports. Call it before DPDK starts. */
PV_MUST_CHECK int run_device_prepare(struct run_device *device, struct run_arguments *args,
				     const struct pv_params *params, struct pv_error *error);

/* Starts the child process. Call it once the generator's ports exist for it to connect to. */
PV_MUST_CHECK int run_device_start(struct run_device *device, const struct run_arguments *args,
				   struct pv_error *error);

/*
 * Returns 0 unless the device has exited. The error then has the signal, or the last line of the
 * device's log.
 */
PV_MUST_CHECK int run_device_check(struct run_device *device, struct pv_error *error);

/*
 * Fills @dropped with the device's drop counters, and adds to @own, unless that is NULL,
 * what the device has for own->protocol. A device that is not one of our nodes has only zeros.
 */
PV_MUST_CHECK int run_device_drops(const struct run_device *device, uint64_t dropped[PV_VERDICTS],
				   struct pv_protocol_totals *own, struct pv_error *error);

/*
 * Suspends the device. When one end of memif hangs up, DPDK unmaps the other end's rings on its
 * interrupt thread, even while they are in use. So freeze the device, close the generator's ports,
 * and only then remove the device.
 */
void run_device_freeze(struct run_device *device);

/* Kills the device and removes its folder. */
void run_device_remove(struct run_device *device);

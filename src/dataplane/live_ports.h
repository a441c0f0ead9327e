/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a node's ports, and deals out their queues to its workers. */
#pragma once

#include "config.h"
#include "port.h"

struct pv_live_ports {
	unsigned int n_workers;
	unsigned int n_probed;
	struct pv_port (*of)[PV_MAX_PORTS];	 /* by worker, and then as in the wiring */
	struct rte_mempool *pools[PV_MAX_PORTS]; /* ports on one NUMA node share one */
	bool multicast[PV_MAX_PORTS];
	rte_spinlock_t locks[PV_MAX_PORTS];
};

/* @held is how many frames each worker may keep. Close the ports even if it fails. */
PV_MUST_CHECK int pv_live_ports_open(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int n_workers, unsigned int held,
				     struct pv_error *error);
void pv_live_ports_close(struct pv_live_ports *ports);

/* Whether the open ports can serve another @config as they are. */
PV_MUST_CHECK int pv_live_ports_check(const struct pv_live_ports *ports,
				      const struct pv_config *config, struct pv_error *error);

/* Reads a port's link state and its losses. Returns whether the former has changed. It may block.
 */
bool pv_live_ports_refresh(struct pv_live_ports *ports, unsigned int index);

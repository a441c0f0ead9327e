/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a node's ports, and deals out their queues to its workers. */
#pragma once

#include "config/config.h"
#include "dataplane/port/ethdev.h"

struct pv_live_ports {
	void (*log)(const char *format, ...) PV_PRINTF(1, 2); /* for warnings */
	unsigned int n_workers;
	unsigned int n_probed;
	struct pv_port (*of)[PV_MAX_PORTS];	 /* by worker, and then as in the wiring */
	struct rte_mempool *pools[PV_MAX_PORTS]; /* ports on one NUMA node mostly share one */
	struct rte_mempool *pool; /* for the node's own frames: one with the longest buffers */
	uint64_t max_sleep_ns;	  /* the least of the ports' */
	rte_spinlock_t locks[PV_MAX_PORTS];
};

struct pv_port_needs pv_live_port_needs(const struct pv_config *config, unsigned int port);

/*
 * Set the first field, and zero the rest. @held is how many frames each worker may keep. Close the
 * ports even if it fails.
 */
PV_MUST_CHECK int pv_live_ports_open(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int held, struct pv_error *error);
void pv_live_ports_close(struct pv_live_ports *ports);

/* Whether the open ports can serve another @config as they are. */
PV_MUST_CHECK int pv_live_ports_check(const struct pv_live_ports *ports,
				      const struct pv_config *config, struct pv_error *error);

/* Lists with each port the multicast groups that @config's IPv6 addresses need. It may block. */
void pv_live_ports_join_groups(const struct pv_live_ports *ports, const struct pv_config *config);

/* Reads a port's link state and its losses. Returns whether the former has changed. It may block.
 */
bool pv_live_ports_refresh(struct pv_live_ports *ports, unsigned int index);

/* live_pools.c: about how much of DPDK's memory the pools take, with all ports on one NUMA node. */
size_t pv_live_pools_memory_len(const struct pv_config *config, unsigned int held);

/* For pv_live_ports_open(), once all ports are probed. */
PV_MUST_CHECK int pv_live_pools_make(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int held, struct pv_error *error);

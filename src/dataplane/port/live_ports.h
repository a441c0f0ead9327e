/* SPDX-License-Identifier: BSD-3-Clause */
/* All the DPDK ports of a running node, with their pools and each worker's copy of them. */
#pragma once

#include "config/config.h"
#include "dataplane/port/ethdev.h"

struct pv_live_ports {
	void (*log)(const char *format, ...) PV_PRINTF(1, 2); /* for warnings */
	unsigned int n_workers;
	unsigned int n_probed;
	struct pv_port (*of)[PV_MAX_PORTS];	 /* by worker, then by the port's index */
	struct rte_mempool *pools[PV_MAX_PORTS]; /* ports on one NUMA node mostly share one */
	struct rte_mempool *pool; /* for the node's own frames: one with the longest buffers */
	uint64_t max_sleep_ns;	  /* the smallest of the ports' limits */
	rte_spinlock_t locks[PV_MAX_PORTS]; /* for workers that share a transmit queue */
};

/* Returns the MTU, the queues and the offloads that the node of @config asks of @port. */
struct pv_port_needs pv_live_port_needs(const struct pv_config *config, unsigned int port);

/*
 * Probes and starts all ports of @config. The caller sets ports->log and zeroes the rest. @held is
 * how many frames each worker may keep. Call pv_live_ports_close() even if this fails.
 */
PV_MUST_CHECK int pv_live_ports_open(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int held, struct pv_error *error);
void pv_live_ports_close(struct pv_live_ports *ports);

/* Checks at a reload that the open ports can serve the new @config without a restart. */
PV_MUST_CHECK int pv_live_ports_check(const struct pv_live_ports *ports,
				      const struct pv_config *config, struct pv_error *error);

/*
 * Subscribes each port to the multicast groups that the IPv6 addresses of @config need. A failure
 * is logged as a warning. It may block.
 */
void pv_live_ports_join_groups(const struct pv_live_ports *ports, const struct pv_config *config);

/*
 * Reads the link state and the missed frames of port @index, and tells the workers' copies if the
 * link has changed. Returns true in that case. It may block.
 */
bool pv_live_ports_refresh(struct pv_live_ports *ports, unsigned int index);

/* Estimates the bytes of DPDK's heap that the pools take, with all ports on one NUMA node. */
size_t pv_live_pools_memory_len(const struct pv_config *config, unsigned int held);

/* Creates the pools. pv_live_ports_open() calls it once all ports are probed. */
PV_MUST_CHECK int pv_live_pools_make(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int held, struct pv_error *error);

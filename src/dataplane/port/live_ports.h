/* SPDX-License-Identifier: BSD-3-Clause */
/* All the ports of a running node, with their pools and each worker's copy of them. */
#pragma once

#include "config/config.h"
#include "dataplane/port/ethdev.h"
#include "dataplane/port/ingress_filter.h"
#include "dataplane/port/kernel_port.h"

/* What pv_live_ports_refresh() has last seen of a port. */
struct pv_port_watch {
	struct pv_interface interface; /* its index is 0 while the port is on none */
	struct pv_error trouble;       /* empty if there is none */
	bool warned_of_uncut;
	struct pv_ingress_filter filter; /* of a socket port */
};

struct pv_live_ports {
	void (*log)(const char *format, ...) PV_PRINTF(1, 2); /* for warnings and changes */
	const struct pv_config *config;			      /* the one in force */
	unsigned int n_workers;
	unsigned int n_probed;
	struct pv_port (*of)[PV_MAX_PORTS];	 /* by worker, then by the port's index */
	struct rte_mempool *pools[PV_MAX_PORTS]; /* ports on one NUMA node mostly share one */
	struct rte_mempool *pool; /* for the node's own frames: one with the longest buffers */
	uint64_t max_sleep_ns;	  /* the smallest of the ports' limits */
	bool busy_poll;		  /* the user wants the lowest latency */
	struct {
		_Alignas(PV_CACHE_LINE) uint64_t until_ns;
	} gather[PV_MAX_WORKERS];
	rte_spinlock_t locks[PV_MAX_PORTS]; /* for workers that share a transmit queue */
	struct pv_port_watch watch[PV_MAX_PORTS];
	/* A port's MAC address or MTU has changed since the workers' links were made. Atomic. */
	bool links_are_stale;
	bool logged_refused_filter;
};

/* Returns the MTU, the queues and the offloads that the node of @config asks of @port. */
struct pv_port_needs pv_live_port_needs(const struct pv_config *config, unsigned int port);

/*
 * Probes and starts all ports of @config. The caller sets log and busy_poll, and zeroes the rest.
 * @held is how many frames each worker may keep. Call pv_live_ports_close() even if this fails.
 */
PV_MUST_CHECK int pv_live_ports_open(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int held, struct pv_error *error);
void pv_live_ports_close(struct pv_live_ports *ports);

/* Checks that the started @port has the MTU and the MAC address that the links on @index need. */
PV_MUST_CHECK int pv_live_port_check(const struct pv_config *config, unsigned int index,
				     const struct pv_port *port, struct pv_error *error);

/* Checks at a reload that the open ports can serve the new @config without a restart. */
PV_MUST_CHECK int pv_live_ports_check(const struct pv_live_ports *ports,
				      const struct pv_config *config, struct pv_error *error);

/*
 * Moves the ports on to @config, which must last until the next call, and subscribes each to the
 * multicast groups and VLANs that it needs. A failure is logged as a warning. It may block.
 */
void pv_live_ports_configure(struct pv_live_ports *ports, const struct pv_config *config);

/*
 * Reads the link state and the missed frames of port @index, follows and logs any change of its
 * Linux interface, and updates the workers' copies. Returns true if the link has gone down or come
 * up. The caller holds the runtime's lock. It may block.
 */
bool pv_live_ports_refresh(struct pv_live_ports *ports, unsigned int index);

/* Fits the ingress filter of port @index, if that is a socket port, to its interface and links. */
void pv_live_ports_filter(struct pv_live_ports *ports, unsigned int index);

/* Estimates the bytes of DPDK's heap that the pools take, with all ports on one NUMA node. */
size_t pv_live_pools_memory_len(const struct pv_config *config, unsigned int held);

/* Creates the pools. pv_live_ports_open() calls it once all ports are probed. */
PV_MUST_CHECK int pv_live_pools_make(struct pv_live_ports *ports, const struct pv_config *config,
				     unsigned int held, struct pv_error *error);

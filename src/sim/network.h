/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The nodes of a simulation, and the channels between them. Each node is a live node of the
 * library, with a configuration and a key of its own, and knows the others only by their packets.
 */
#pragma once

#include "core/session_data.h"
#include "live/embedded.h"
#include "provision/grant.h"
#include "scenario/traffic.h"
#include "sim/channel.h"
#include "sim/frame.h"

/* Where one of a node's interfaces leads. */
struct pv_sim_port {
	struct pv_sim_channel channel;
	uint32_t link;
	uint32_t peer;
	uint16_t peer_interface;
};

struct pv_sim_node {
	struct pv_live *live;	   /* NULL if no path includes the node */
	struct pv_sim_port *ports; /* by interface */
	uint32_t *paths;	   /* those that start here, in the order of its configuration */
	uint64_t wake_ns;	   /* when its timer is set to run out */
	struct pv_sim_network *network;
};

struct pv_sim_network {
	const struct pv_sim_map *map;
	struct pv_sim_node *nodes;
	uint32_t *remotes; /* by path: its index in its source's configuration */

	/* Gets each line of each node's log. */
	void (*log)(void *context, uint32_t node, const char *line);
	void *context;
};

/*
 * Starts the nodes of network->map, with tables that are large enough for @traffic. The caller has
 * set map, log and context, and zeroed the rest. Call pv_sim_network_clear() even if this fails.
 */
PV_MUST_CHECK int pv_sim_network_open(struct pv_sim_network *network,
				      const struct pv_sim_traffic *traffic, uint64_t seed,
				      uint64_t now_ns, struct pv_error *error);
void pv_sim_network_clear(struct pv_sim_network *network);

/* Returns node @hop of @path. */
static inline struct pv_live_node *pv_sim_network_at(const struct pv_sim_network *network,
						     uint32_t path, unsigned int hop)
{
	return &network->nodes[network->map->topology.paths[path].node[hop]].live->live;
}

/* Returns what the source of @path knows of it. */
static inline const struct pv_path_state *pv_sim_network_state(const struct pv_sim_network *network,
							       uint32_t path)
{
	return &pv_sim_network_at(network, path, 0)->agent->paths.of[network->remotes[path]];
}

/* Returns how @path is doing, in its source's eyes. */
static inline struct pv_path_report pv_sim_network_report(const struct pv_sim_network *network,
							  uint32_t path)
{
	return pv_agent_report(pv_sim_network_at(network, path, 0)->agent, network->remotes[path]);
}

/* Returns the path that has the traffic of the primary @path now: that one, or a backup. */
uint32_t pv_sim_network_carrier(const struct pv_sim_network *network, uint32_t path);

/* Returns the path of any node's @session, or PV_SIM_NO_PATH. */
uint32_t pv_sim_network_path_of(const struct pv_sim_network *network,
				const struct pv_session *session);

/* Returns the session that node @hop has for @path, or NULL. */
const struct pv_session *pv_sim_network_session(const struct pv_sim_network *network, uint32_t path,
						unsigned int hop);

/* Returns what the protocol has concluded about @path at node @hop. */
struct pv_path_finding pv_sim_network_finding(const struct pv_sim_network *network, uint32_t path,
					      unsigned int hop);

/* Returns @path as its source's configuration has it. */
static inline const struct pv_path *pv_sim_network_path(const struct pv_sim_network *network,
							uint32_t path)
{
	return &pv_sim_network_state(network, path)->remote->path;
}

/* Fills the parameters of @path, and a grantor with the keys of each of its nodes. */
PV_MUST_CHECK int pv_sim_network_grantors(const struct pv_sim_network *network, uint32_t path,
					  struct pv_params *params,
					  struct pv_grantor grantors[PV_MAX_HOPS + 1],
					  struct pv_error *error);

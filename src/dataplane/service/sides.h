/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The sides of an appliance: how frames are addressed to each, and whether each is alive.
 *
 * A firewall may drop every packet by its rules, so missing packets say nothing of its health.
 * Worker 0 sends a heartbeat into each side instead. A packet that comes back counts as one too, so
 * that an appliance which loses heartbeats in a full queue stays alive.
 */
#pragma once

#include "dataplane/net/local_stack.h"

#define PV_HEARTBEAT_NS (200 * PV_NS_PER_MS)
#define PV_SIDE_DEAD_NS PV_NS_PER_S
#define PV_HEARTBEAT_PORT 7253

/* When each side has last shown a sign of life. All workers of a node share one of these. */
struct pv_side_times {
	uint64_t heard_ns[PV_MAX_SIDES];
};

struct pv_sides {
	struct pv_io *io;
	const struct pv_service_config *config;
	/* Without a local stack there is no ARP, and the appliance counts as a living bridge. */
	struct pv_local_stack *stack;
	uint64_t beat_ns; /* when the last heartbeats were sent */
};

/* Returns whether @side is alive. Any thread may ask. */
bool pv_sides_is_alive(const struct pv_sides *sides, unsigned int side, uint64_t now_ns);

/* Notes a sign of life from @side. */
void pv_sides_hear(const struct pv_sides *sides, unsigned int side);

/* Returns the MAC address for frames into @side, or NULL while that is unknown. */
const struct pv_mac *pv_sides_mac(const struct pv_sides *sides, unsigned int side);

/* Returns a frame into @side with a copy of the IP @packet, or NULL if the pool has none. */
struct rte_mbuf *pv_sides_frame(const struct pv_sides *sides, unsigned int side,
				const struct pv_mac *to, struct pv_span packet);

/* Notes a sign of life if a complete IP @packet from the appliance is a heartbeat. */
void pv_sides_note_heartbeat(const struct pv_sides *sides, const uint8_t *packet,
			     const struct pv_ip *ip);

/* For worker 0: sends the heartbeats that are due, and takes note of the replies to ARP. */
void pv_sides_poll(struct pv_sides *sides);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A channel is one direction of a simulated link: a queue, a transmitter, and the delay after it.
 */
#pragma once

#include "scenario/map.h"
#include "sim/outcome.h"

struct pv_sim_channel {
	const struct pv_sim_link *link;
	unsigned int framing_len; /* what a packet takes on the link beyond its own length */
	uint64_t random;
	uint64_t idle_ns;    /* when the transmitter will have sent all that is queued */
	uint64_t arrival_ns; /* of the latest packet that keeps its place */
};

/*
 * Sends a packet of @len bytes at @now_ns. Returns PV_FORWARD and sets @arrival_ns, or returns how
 * the link loses the packet.
 */
unsigned int pv_sim_channel_send(struct pv_sim_channel *channel, size_t len, uint64_t now_ns,
				 uint64_t *arrival_ns);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Makes invalid packets for any protocol, by flipping one bit of a valid packet. The bit is in a
 * field that a local copy of the device is seen to check.
 */
#pragma once

#include "apps/trafficgen/run/nodes.h"

/*
 * Sets @distance to how many bytes before the payload the bit to flip is, for the node at @hop.
 * Fails if that node checks no field.
 */
PV_MUST_CHECK int run_forgery_find(const struct run_nodes *nodes, unsigned int hop,
				   unsigned int group_size, size_t *distance,
				   struct pv_error *error);

/*
 * Flips the bit at @distance. Call it for every packet of a group, so that the group fails
 * whichever of its packets arrive.
 */
static inline void run_forge(struct pv_packet *packet, size_t payload_len, size_t distance)
{
	packet->data[packet->len - payload_len - distance] ^= 1;
}

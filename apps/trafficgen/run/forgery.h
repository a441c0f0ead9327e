/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Invalid packets, for any protocol. They are valid ones with one bit changed, in a field that a
 * copy of the device is seen to check.
 */
#pragma once

#include "apps/trafficgen/run/nodes.h"

/* Finds how far before the payload that bit is, for node @hop. */
PV_MUST_CHECK int run_forgery_find(const struct run_nodes *nodes, unsigned int hop,
				   size_t *distance, struct pv_error *error);

/* A group is forged in all of its packets, so that it fails whichever of them arrive. */
static inline void run_forge(struct pv_packet *packet, size_t payload_len, size_t distance)
{
	packet->data[packet->len - payload_len - distance] ^= 1;
}

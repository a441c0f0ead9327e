/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's position on a leg, for protocols whose nodes store it and check packets against it. */
#pragma once

#include "core/params.h"

struct pv_hop_position {
	uint16_t ingress;
	uint16_t egress;
	uint8_t hop; /* which node this is */
	uint8_t hops;
};

static inline struct pv_hop_position pv_hop_position_of(const struct pv_leg *leg, unsigned int hop)
{
	return (struct pv_hop_position){
		.ingress = leg->hop[hop].ingress,
		.egress = leg->hop[hop].egress,
		.hop = (uint8_t)hop,
		.hops = (uint8_t)leg->params->hops,
	};
}

PV_INLINE bool pv_hop_position_is_end(const struct pv_hop_position *position)
{
	return position->hop == 0 || position->hop == position->hops;
}

/* Returns PV_FORWARD if the packet's hop index, path length and ingress match @position. */
PV_INLINE PV_MUST_CHECK enum pv_verdict
pv_hop_position_check(const struct pv_hop_position *position, const struct pv_packet *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;

	if (header->hop != position->hop || header->hops != position->hops)
		return PV_DROP_BAD_HOP;
	return packet->interface == position->ingress ? PV_FORWARD : PV_DROP_WRONG_INGRESS;
}

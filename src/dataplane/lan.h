/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A gateway's LAN side: plain IP packets in Ethernet frames. A gateway is a wire to them, not a
 * router, so it reads lengths and addresses and changes nothing.
 */
#pragma once

#include <rte_ether.h>

#include "routes.h"

struct pv_lan {
	const struct pv_routes *routes;
	struct rte_ether_hdr ether; /* for delivery */
	unsigned int mtu;
};

/*
 * Cuts a frame down to its IP packet, and names its session and flow. Returns PV_FORWARD, or why
 * it cannot be carried.
 */
PV_MUST_CHECK enum pv_verdict pv_lan_unwrap(const struct pv_lan *lan, struct pv_packet *packet);

/* Checks a delivered packet's source, and makes a frame of it. Returns PV_DELIVER or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_wrap(const struct pv_lan *lan, struct pv_packet *packet);

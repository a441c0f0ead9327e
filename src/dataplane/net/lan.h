/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements a gateway's LAN side, which has plain IP packets in Ethernet frames. A gateway carries
 * them as a tunnel does, without acting as an IP hop: it reads lengths and addresses, and changes
 * nothing except TCP's MSS, if it is set to clamp that.
 */
#pragma once

#include "dataplane/net/inet.h"
#include "dataplane/net/routes.h"

struct pv_lan {
	const struct pv_routes *table;
	const struct pv_route *routes;
	struct pv_mac to; /* the next hop, unless a live gateway resolves another */
	struct pv_mac from;
	unsigned int mtu;
	uint16_t vlan;
	bool clamp_mss;
	bool decrement_ttl;
};

/*
 * Strips a frame with these @headers down to its IP packet, and sets the packet's session and flow.
 * Returns PV_FORWARD or a drop. After PV_DROP_TOO_BIG the Ethernet header is gone and the session
 * is set.
 */
PV_MUST_CHECK enum pv_verdict pv_lan_unwrap(const struct pv_lan *lan, struct pv_packet *packet,
					    const struct pv_headers *headers);

/* Sets an unwrapped packet's session from its destination. Returns PV_FORWARD or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_route(const struct pv_lan *lan, struct pv_packet *packet);

/*
 * Checks that a packet from a path is IP from one of the peer's prefixes. Returns PV_DELIVER or a
 * drop.
 */
PV_MUST_CHECK enum pv_verdict pv_lan_admit(const struct pv_lan *lan,
					   const struct pv_packet *packet);

/* Puts the LAN's Ethernet header in front of an IP packet. Returns PV_DELIVER or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_wrap(const struct pv_lan *lan, struct pv_packet *packet);

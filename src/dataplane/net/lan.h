/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A gateway's LAN side: plain IP packets in Ethernet frames. A gateway is a wire to them, not a
 * router, so it reads lengths and addresses and changes nothing but, if told, TCP's MSS.
 */
#pragma once

#include "dataplane/net/inet.h"
#include "dataplane/net/routes.h"

struct pv_lan {
	const struct pv_routes *table;
	const struct pv_route *routes;
	struct pv_mac to; /* for delivery, unless it is looked up afterward */
	struct pv_mac from;
	unsigned int mtu;
	uint16_t vlan;
	bool clamp_mss;
};

/*
 * Cuts a frame down to its IP packet, and names its session and flow. Returns PV_FORWARD, or why
 * it cannot be carried. One that is too big has lost its framing, and has its session.
 */
PV_MUST_CHECK enum pv_verdict pv_lan_unwrap(const struct pv_lan *lan, struct pv_packet *packet);

/* The same for a frame whose headers have been read. */
PV_MUST_CHECK enum pv_verdict pv_lan_unwrap_read(const struct pv_lan *lan, struct pv_packet *packet,
						 const struct pv_headers *headers);

/* Names the session again, for a packet that another worker has unwrapped. */
PV_MUST_CHECK enum pv_verdict pv_lan_route(const struct pv_lan *lan, struct pv_packet *packet);

/* Checks a packet that a path has delivered, and its source. Returns PV_DELIVER or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_admit(const struct pv_lan *lan,
					   const struct pv_packet *packet);

/* Makes a frame of an IP packet. Returns PV_DELIVER or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_wrap(const struct pv_lan *lan, struct pv_packet *packet);

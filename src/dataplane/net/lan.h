/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements a gateway's LAN side, which has plain IP packets in Ethernet frames. On captures, a
 * gateway reads their lengths and addresses, and changes nothing. On live ports, it refuses what a
 * router must not forward, and may be set to lower the TTL and TCP's MSS.
 */
#pragma once

#include "core/snapshot.h"
#include "dataplane/net/inet.h"
#include "dataplane/net/refusals.h"
#include "dataplane/net/routes.h"

struct pv_lan {
	const struct pv_routes *table;
	const struct pv_route *routes;
	const struct pv_prefix_rules *rules; /* NULL if the table leads straight to routes */
	const struct pv_lan_config *live;    /* the settings of a live LAN; NULL on captures */
	struct pv_mac to; /* the next hop, unless a live gateway resolves another */
	struct pv_mac from;
	unsigned int mtu;
	uint16_t vlan;
	bool clamp_mss;
	bool decrement_ttl;
	struct pv_refusals *refusals; /* may be NULL */
};

/*
 * Strips a frame with these @headers down to its IP packet, and sets the packet's session and flow.
 * Returns PV_FORWARD, after lowering the TTL and the MSS if the LAN is set to, or else a drop, with
 * no byte changed. After a drop for anything but the VLAN, the Ethernet header is gone. After
 * PV_DROP_TOO_BIG, the session is set.
 */
PV_MUST_CHECK enum pv_verdict pv_lan_unwrap(const struct pv_lan *lan, struct pv_packet *packet,
					    const struct pv_headers *headers);

/* Sets an unwrapped packet's session from its addresses. Returns PV_FORWARD or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_route(const struct pv_lan *lan, struct pv_packet *packet);

/* Returns the session that carries replies to the packet with the header @ip, or NULL. */
const struct pv_session *pv_lan_route_back(const struct pv_lan *lan, const struct pv_ip *ip);

/*
 * Checks that a packet from a path is IP, that the peer may use its source address, and that the
 * path meets the requirements for its addresses. @snapshot is the worker's, and is needed only for
 * requirements. Returns PV_DELIVER or a drop.
 */
PV_MUST_CHECK enum pv_verdict pv_lan_admit(const struct pv_lan *lan,
					   const struct pv_snapshot *snapshot,
					   const struct pv_packet *packet);

/* Puts the LAN's Ethernet header in front of an IP packet. Returns PV_DELIVER or a drop. */
PV_MUST_CHECK enum pv_verdict pv_lan_wrap(const struct pv_lan *lan, struct pv_packet *packet);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds one worker's links, LAN, local stack, gateway and service. A reload replaces them all. */
#pragma once

#include "dataplane/net/gateway.h"
#include "dataplane/service/service.h"

struct pv_links {
	struct pv_underlay underlay;
	struct pv_local_stack *stack; /* NULL unless the ports are on real wires */
	unsigned int n_ports;
	int lan_port; /* PV_NO_PORT at a router */
	struct pv_lan lan;
	struct pv_gateway gateway;
	struct pv_service *service; /* NULL without one */
	uint32_t service_ports;	    /* a bit for each port of the service */
	/* By link, in the underlay's order, and by verdict: the invalid packets from the link. */
	uint64_t invalid[][PV_VERDICTS];
};

/*
 * Makes the links of @config, and a LAN whose prefixes are in @table. They get a local stack if
 * @live. The arguments must outlive the result, which is NULL if memory runs out.
 */
struct pv_links *pv_links_new(struct pv_io *io, const struct pv_port_config *config,
			      const struct pv_routes *table, bool live);
void pv_links_free(struct pv_links *links);

/* Takes over the counters, the neighbors and the waiting frames of the live links @former. */
void pv_links_inherit(struct pv_links *links, struct pv_links *former);

/*
 * Returns the invalid packets by verdict of the link with @interface, or NULL without such a link.
 */
PV_INLINE uint64_t *pv_links_invalid(struct pv_links *links, uint16_t interface)
{
	const struct pv_link *link = pv_underlay_link(&links->underlay, interface);

	return link != NULL ? links->invalid[link - links->underlay.links] : NULL;
}

/* Reads the MAC address that a link sends to, from any thread. Returns false if it is unknown. */
bool pv_links_next_hop(const struct pv_links *links, uint16_t interface, struct pv_mac *mac);

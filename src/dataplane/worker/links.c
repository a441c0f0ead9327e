/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds a worker's links and LAN from the port configuration. */
#include <stdlib.h>

#include "dataplane/worker/links.h"
#include "util/racy.h"

static void attach_lan(struct pv_links *links, struct pv_io *io, const struct pv_lan_config *config)
{
	const struct pv_port *port = io->ports[links->lan_port];
	struct pv_lan *lan = &links->lan;

	lan->to = config->next_hop.fixed ? config->next_hop.mac : pv_mac_of_id(0);
	if (config->own_host)
		lan->to = port->mac;
	lan->from = port->mac;
	lan->mtu = port->mtu;
	lan->vlan = config->vlan;
	lan->live = links->stack != NULL ? config : NULL;
	lan->decrement_ttl = config->decrement_ttl && links->stack != NULL;
	lan->clamp_mss = config->clamp_mss && links->stack != NULL;
	links->gateway = (struct pv_gateway){
		.io = io, .config = config, .lan = lan, .stack = links->stack
	};
}

struct pv_links *pv_links_new(struct pv_io *io, const struct pv_port_config *config,
			      const struct pv_routes *table, bool live)
{
	struct pv_links *links =
		calloc(1, sizeof(*links) + config->n_links * sizeof(links->invalid[0]));

	if (links == NULL || pv_underlay_init(&links->underlay, config, io->ports) < 0 ||
	    (live && (links->stack = pv_local_stack_new(io, config, &links->underlay)) == NULL) ||
	    (config->service.n_sides != 0 &&
	     (links->service = pv_service_new(io, &config->service, &links->underlay,
					      links->stack)) == NULL)) {
		pv_links_free(links);
		return NULL;
	}
	links->n_ports = config->n_ports;
	links->service_ports = config->service.ports;
	links->lan_port = config->lan.next_hop.port;
	links->lan = (struct pv_lan){ .table = table,
				      .routes = config->routes,
				      .rules = config->rules,
				      .refusals = io->refusals };
	if (links->lan_port != PV_NO_PORT)
		attach_lan(links, io, &config->lan);
	return links;
}

void pv_links_free(struct pv_links *links)
{
	if (links == NULL)
		return;
	pv_service_free(links->service);
	pv_local_stack_free(links->stack);
	pv_underlay_clear(&links->underlay);
	free(links);
}

void pv_links_inherit(struct pv_links *links, struct pv_links *former)
{
	for (size_t i = 0; i < links->underlay.n_links; i++) {
		struct pv_link *link = &links->underlay.links[i];
		const struct pv_link *before =
			pv_underlay_link(&former->underlay, link->form.interface);

		if (before == NULL)
			continue;
		link->traffic = before->traffic;
		memcpy(links->invalid[i], pv_links_invalid(former, link->form.interface),
		       sizeof(links->invalid[i]));
	}
	pv_local_stack_inherit(links->stack, former->stack);
	pv_gateway_inherit(&links->gateway, &former->gateway);
	if (links->service != NULL)
		pv_service_inherit(links->service, former->service);
}

bool pv_links_next_hop(const struct pv_links *links, uint16_t interface, struct pv_mac *mac)
{
	const struct pv_link *link = pv_underlay_link(&links->underlay, interface);
	bool known;

	if (link == NULL || link->revoked)
		return false;
	/* The address is only displayed. It can be torn at the moment when the worker learns it. */
	PV_RACY_READ(*mac = link->next_hop != NULL ? link->next_hop->mac : link->outer.ether.to);
	PV_RACY_READ(known = link->next_hop != NULL ? link->next_hop->known
						    : !(link->learns_mac && link->lacks_endpoint));
	return known;
}

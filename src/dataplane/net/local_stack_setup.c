/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees hosts, and hands one's knowledge to the next. */
#include <stdlib.h>

#include "dataplane/net/local_stack_state.h"
#include "util/memory.h"

static struct pv_own_address *add_address(struct pv_local_stack *host, struct pv_subnet subnet,
					  int port, uint16_t vlan)
{
	host->addresses[host->n_addresses] =
		(struct pv_own_address){ subnet, host->setup->ports[port]->mac, vlan, port };
	return &host->addresses[host->n_addresses++];
}

static void add_link(struct pv_local_stack *host, const struct pv_link_config *port_config,
		     struct pv_link *link)
{
	const struct pv_link_form *form = &port_config->form;
	const struct pv_address *router =
		&port_config->next_hop.routers[form->address.len == PV_IPV6_LEN];
	const struct pv_own_address *own;

	if (form->encapsulation == PV_IN_ETHERNET)
		return;
	own = add_address(host, (struct pv_subnet){ .address = form->address }, link->port,
			  form->vlan);
	if (port_config->next_hop.fixed)
		return;
	link->next_hop = &host->next_hops[host->n_next_hops++];
	*link->next_hop =
		(struct pv_neighbor){ .address = router->len != 0 ? *router : form->peer_address,
				      .own = own };
}

struct pv_local_stack *pv_local_stack_new(const struct pv_loop_setup *setup,
					  const struct pv_port_config *port_config,
					  struct pv_underlay *underlay,
					  struct pv_counters *counters)
{
	const struct pv_lan_config *lan = &port_config->lan;
	struct pv_local_stack *host = calloc(1, sizeof(*host));

	if (host == NULL)
		return NULL;
	host->setup = setup;
	host->counters = counters;
	host->addresses = calloc(lan->n_addresses + port_config->n_links, sizeof(*host->addresses));
	host->countdowns =
		calloc(lan->n_addresses + port_config->n_links, sizeof(*host->countdowns));
	host->next_hops = calloc(port_config->n_links, sizeof(*host->next_hops));
	host->lan = lan->n_addresses != 0 ? pv_region_new(sizeof(*host->lan)) : NULL;
	if (host->addresses == NULL || host->countdowns == NULL || host->next_hops == NULL ||
	    (lan->n_addresses != 0 && host->lan == NULL)) {
		pv_local_stack_free(host);
		return NULL;
	}
	pv_random(host->seed, sizeof(host->seed));
	if (host->lan != NULL)
		pv_random(host->lan->seed, sizeof(host->lan->seed));
	for (unsigned int i = 0; i < lan->n_addresses; i++)
		add_address(host, lan->addresses[i], lan->next_hop.port, lan->vlan);
	for (size_t i = 0; i < port_config->n_links; i++)
		add_link(host, &port_config->links[i],
			 pv_underlay_link(underlay, port_config->links[i].form.interface));
	return host;
}

void pv_local_stack_free(struct pv_local_stack *host)
{
	if (host == NULL)
		return;
	for (size_t i = 0; i < host->n_waiting; i++)
		rte_pktmbuf_free(host->waiting[i].frame);
	pv_region_free(host->lan, sizeof(*host->lan));
	free(host->next_hops);
	free(host->countdowns);
	free(host->addresses);
	free(host);
}

/* The address of @host that is the same as another host's, or NULL. */
static const struct pv_own_address *counterpart(const struct pv_local_stack *host,
						const struct pv_own_address *own)
{
	return own != NULL ? find_own(host, own->port, own->vlan, &own->subnet.address) : NULL;
}

static void inherit_next_hops(struct pv_local_stack *host, const struct pv_local_stack *former)
{
	for (struct pv_neighbor *next = host->next_hops; next < host->next_hops + host->n_next_hops;
	     next++) {
		const struct pv_own_address *own = next->own;

		for (size_t i = 0; i < former->n_next_hops; i++)
			if (is_on(former->next_hops[i].own, own->port, own->vlan) &&
			    pv_address_equal(&former->next_hops[i].address, &next->address))
				*next = former->next_hops[i];
		next->own = own;
	}
}

static void inherit_lan(struct pv_local_stack *host, struct pv_local_stack *former)
{
	PV_SWAP(host->lan, former->lan);
	for (size_t set = 0; set < PV_LAN_NEIGHBOR_SETS; set++) {
		for (size_t way = 0; way < PV_LAN_NEIGHBOR_WAYS; way++) {
			struct pv_neighbor *neighbor = &host->lan->sets[set][way];

			neighbor->own = counterpart(host, neighbor->own);
			if (neighbor->own == NULL)
				*neighbor = (struct pv_neighbor){ 0 };
		}
	}
}

void pv_local_stack_inherit(struct pv_local_stack *host, struct pv_local_stack *former)
{
	bool new_addresses = false;

	inherit_next_hops(host, former);
	if (host->lan != NULL && former->lan != NULL)
		inherit_lan(host, former);
	for (size_t i = 0; i < former->n_waiting; i++) {
		struct waiting waiting = former->waiting[i];

		waiting.own = counterpart(host, waiting.own);
		if (waiting.own != NULL) {
			host->waiting[host->n_waiting++] = waiting;
			continue;
		}
		rte_pktmbuf_free(waiting.frame);
		host->counters->verdict[PV_DROP_NO_NEIGHBOR]++;
	}
	former->n_waiting = 0;
	for (size_t i = 0; i < host->n_addresses; i++) {
		const struct pv_own_address *same = counterpart(former, &host->addresses[i]);

		if (same != NULL)
			host->countdowns[i] = former->countdowns[same - former->addresses];
		new_addresses |= same == NULL;
	}
	host->greeted = new_addresses ? 0 : former->greeted;
	host->speech = former->speech;
}

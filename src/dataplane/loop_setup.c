/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees worker loops, and gives out their counters. */
#include <stdlib.h>

#include "loop_state.h"

static int attach_lan(struct pv_loop *loop, struct pv_error *error)
{
	const struct pv_wiring *wiring = loop->setup.wiring;
	const struct pv_lan_wiring *lan = &wiring->lan;
	const struct pv_port *port = loop->setup.ports[lan->next_hop.port];

	if (loop->setup.first == NULL)
		loop->routes = pv_routes_new(wiring->routes, wiring->n_routes, error);
	loop->lan = (struct pv_lan){
		.routes = loop->setup.first != NULL ? loop->setup.first->routes : loop->routes,
		.to = lan->next_hop.fixed ? lan->next_hop.mac : pv_mac_of_id(0),
		.from = port->mac,
		.mtu = port->mtu,
		.vlan = lan->vlan,
		.clamp_mss = lan->clamp_mss && loop->host != NULL,
	};
	if (lan->own_host)
		loop->lan.to = port->mac;
	loop->gateway.setup = &loop->setup;
	loop->gateway.lan = &loop->lan;
	loop->gateway.host = loop->host;
	loop->gateway.counters = &loop->counters;
	return loop->lan.routes == NULL ? -ENOMEM : 0;
}

static int attach(struct pv_loop *loop, struct pv_error *error)
{
	const struct pv_wiring *wiring = loop->setup.wiring;

	if (pv_underlay_init(&loop->underlay, wiring, loop->setup.ports) < 0)
		return pv_fail_memory(error);
	loop->invalid = calloc(wiring->n_links, sizeof(*loop->invalid));
	if (loop->setup.crew != NULL)
		loop->host = pv_host_new(&loop->setup, &loop->underlay, &loop->counters);
	if (loop->invalid == NULL || (loop->setup.crew != NULL && loop->host == NULL))
		return pv_fail_memory(error);
	if (wiring->lan.next_hop.port != PV_NO_PORT && attach_lan(loop, error) < 0)
		return -ENOMEM;
	loop->worker = pv_worker_new(loop->setup.node, error);
	return loop->worker == NULL ? -ENOMEM : 0;
}

struct pv_loop *pv_loop_new(const struct pv_loop_setup *setup, struct pv_error *error)
{
	struct pv_loop *loop = calloc(1, sizeof(*loop));

	if (loop == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	loop->setup = *setup;
	if (attach(loop, error) < 0) {
		pv_loop_free(loop);
		return NULL;
	}
	return loop;
}

void pv_loop_free(struct pv_loop *loop)
{
	if (loop == NULL)
		return;
	pv_worker_free(loop->worker);
	pv_host_free(loop->host);
	pv_routes_free(loop->routes);
	pv_underlay_clear(&loop->underlay);
	free(loop->invalid);
	free(loop);
}

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop)
{
	return &loop->counters;
}

static const struct pv_link *link_at(const struct pv_loop *loop, size_t index)
{
	return pv_underlay_link(&loop->underlay, loop->setup.wiring->links[index].form.interface);
}

const uint64_t *pv_loop_invalid(const struct pv_loop *loop, size_t index)
{
	return loop->invalid[link_at(loop, index) - loop->underlay.links];
}

bool pv_loop_next_hop(const struct pv_loop *loop, size_t index, struct pv_mac *mac)
{
	const struct pv_link *link = link_at(loop, index);

	*mac = link->next_hop != NULL ? link->next_hop->mac : link->outer.ether.to;
	return link->next_hop == NULL || link->next_hop->known;
}

const struct pv_worker *pv_loop_worker(const struct pv_loop *loop)
{
	return loop->worker;
}

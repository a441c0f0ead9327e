/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees worker loops, and gives out their counters. */
#include <stdlib.h>

#include "dataplane/worker/loop_state.h"
#include "util/racy.h"

void pv_loop_attach_lan(struct pv_loop *loop, const struct pv_routes *table,
			const struct pv_route *routes)
{
	const struct pv_lan_config *lan = &loop->setup.port_config->lan;
	const struct pv_port *port;

	if (lan->next_hop.port == PV_NO_PORT)
		return;
	port = loop->setup.ports[lan->next_hop.port];
	loop->lan = (struct pv_lan){
		.table = table,
		.routes = routes,
		.to = lan->next_hop.fixed ? lan->next_hop.mac : pv_mac_of_id(0),
		.from = port->mac,
		.mtu = port->mtu,
		.vlan = lan->vlan,
		.clamp_mss = lan->clamp_mss && loop->wires.host != NULL,
	};
	if (lan->own_host)
		loop->lan.to = port->mac;
	loop->gateway.setup = &loop->setup;
	loop->gateway.lan = &loop->lan;
	loop->gateway.host = loop->wires.host;
	loop->gateway.counters = &loop->counters;
}

int pv_wires_init(struct pv_wires *wires, struct pv_loop *loop,
		  const struct pv_port_config *port_config)
{
	wires->accounts = calloc(port_config->n_links, sizeof(*wires->accounts));
	if (wires->accounts == NULL ||
	    pv_underlay_init(&wires->underlay, port_config, loop->setup.ports) < 0)
		return -ENOMEM;
	if (loop->setup.crew == NULL)
		return 0;
	wires->host =
		pv_local_stack_new(&loop->setup, port_config, &wires->underlay, &loop->counters);
	return wires->host == NULL ? -ENOMEM : 0;
}

void pv_wires_clear(struct pv_wires *wires)
{
	pv_local_stack_free(wires->host);
	pv_underlay_clear(&wires->underlay);
	free(wires->accounts);
	*wires = (struct pv_wires){ .host = NULL };
}

void pv_loop_show_wires(struct pv_loop *loop)
{
	loop->shown[!loop->shown_at] = loop->wires;
	__atomic_store_n(&loop->shown_at, !loop->shown_at, __ATOMIC_RELEASE);
}

static int attach(struct pv_loop *loop, struct pv_error *error)
{
	const struct pv_loop_setup *setup = &loop->setup;
	const struct pv_port_config *port_config = setup->port_config;

	if (pv_wires_init(&loop->wires, loop, port_config) < 0)
		return pv_fail_memory(error);
	pv_loop_show_wires(loop);
	if (setup->crew != NULL && setup->node->state.settings.gateway) {
		loop->probe_budgets =
			calloc(pv_node_session_room(setup->node), sizeof(*loop->probe_budgets));
		if (loop->probe_budgets == NULL)
			return pv_fail_memory(error);
	}
	if (setup->crew == NULL && port_config->lan.next_hop.port != PV_NO_PORT) {
		loop->own_table = pv_routes_new(port_config->routes, port_config->n_routes, error);
		if (loop->own_table == NULL)
			return -ENOMEM;
		pv_loop_attach_lan(loop, loop->own_table, port_config->routes);
	}
	loop->worker = pv_worker_new(setup->node, error);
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
	pv_wires_clear(&loop->wires);
	pv_routes_free(loop->own_table);
	free(loop->probe_budgets);
	free(loop);
}

const struct pv_counters *pv_loop_counters(const struct pv_loop *loop)
{
	return &loop->counters;
}

static const struct pv_wires *shown_wires(const struct pv_loop *loop)
{
	return &loop->shown[__atomic_load_n(&loop->shown_at, __ATOMIC_ACQUIRE)];
}

const uint64_t *pv_loop_invalid(const struct pv_loop *loop, uint16_t interface)
{
	const struct pv_link_account *account = pv_wires_account(shown_wires(loop), interface);

	return account != NULL ? account->invalid : NULL;
}

bool pv_loop_next_hop(const struct pv_loop *loop, uint16_t interface, struct pv_mac *mac)
{
	const struct pv_link *link = pv_underlay_link(&shown_wires(loop)->underlay, interface);
	bool known;

	if (link == NULL)
		return false;
	/* The address is only displayed. It can be torn at the moment when the worker learns it. */
	PV_RACY_READ(*mac = link->next_hop != NULL ? link->next_hop->mac : link->outer.ether.to);
	PV_RACY_READ(known = link->next_hop == NULL || link->next_hop->known);
	return known;
}

uint64_t pv_loop_heartbeat(const struct pv_loop *loop)
{
	return __atomic_load_n(&loop->heartbeat, __ATOMIC_RELAXED);
}

const struct pv_worker *pv_loop_worker(const struct pv_loop *loop)
{
	return loop->worker;
}

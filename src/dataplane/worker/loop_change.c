/* SPDX-License-Identifier: BSD-3-Clause */
#include "dataplane/worker/loop_state.h"

int pv_loop_change_rewire(struct pv_loop_change *change, struct pv_loop *loop,
			  const struct pv_port_config *port_config)
{
	change->port_config = port_config;
	return pv_wires_init(&change->wires, loop, port_config);
}

void pv_loop_offer(struct pv_loop *loop, struct pv_loop_change *change)
{
	__atomic_store_n(&loop->change, change, __ATOMIC_RELEASE);
}

bool pv_loop_has_adopted(const struct pv_loop *loop)
{
	return __atomic_load_n(&loop->change, __ATOMIC_ACQUIRE) == NULL;
}

static void inherit(struct pv_wires *wires, struct pv_wires *former)
{
	for (size_t i = 0; i < wires->underlay.n_links; i++) {
		const struct pv_link_account *account =
			pv_wires_account(former, wires->underlay.links[i].form.interface);

		if (account != NULL)
			wires->accounts[i] = *account;
	}
	pv_local_stack_inherit(wires->host, former->host);
}

void pv_loop_adopt(struct pv_loop *loop)
{
	struct pv_loop_change *change = loop->change;
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	/* What a drained gateway makes for its paths is routed only later, so it may wait. */
	while ((n = pv_worker_update_drain(&change->update, loop->worker, packets,
					   loop->time_ns)) != 0) {
		pv_loop_dispatch_polled(loop, packets, n);
		pv_loop_beat(loop);
	}
	pv_worker_update_adopt(&change->update, loop->worker, change->snapshot);
	if (change->port_config != NULL) {
		inherit(&change->wires, &loop->wires);
		PV_SWAP(loop->wires, change->wires);
		pv_loop_show_wires(loop);
		loop->setup.port_config = change->port_config;
	}
	pv_loop_attach_lan(loop, change->table, change->routes);
	pv_loop_offer(loop, NULL);
}

void pv_loop_change_clear(struct pv_loop_change *change)
{
	pv_worker_update_clear(&change->update);
	pv_wires_clear(&change->wires);
	change->port_config = NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause */
#include "loop_state.h"

int pv_loop_change_rewire(struct pv_loop_change *change, struct pv_loop *loop,
			  const struct pv_wiring *wiring)
{
	change->wiring = wiring;
	return pv_wires_init(&change->wires, loop, wiring);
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
	pv_host_inherit(wires->host, former->host);
}

void pv_loop_adopt(struct pv_loop *loop)
{
	struct pv_loop_change *change = loop->change;
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	/* What a drained gateway makes for its paths is routed only later, so it may wait. */
	while ((n = pv_refit_drain(&change->refit, loop->worker, packets, loop->time_ns)) != 0) {
		pv_loop_dispatch_polled(loop, packets, n);
		pv_loop_beat(loop);
	}
	pv_refit_adopt(&change->refit, loop->worker, change->revision);
	if (change->wiring != NULL) {
		inherit(&change->wires, &loop->wires);
		PV_SWAP(loop->wires, change->wires);
		pv_loop_show_wires(loop);
		loop->setup.wiring = change->wiring;
	}
	pv_loop_attach_lan(loop, change->table, change->routes);
	pv_loop_offer(loop, NULL);
}

void pv_loop_change_clear(struct pv_loop_change *change)
{
	pv_refit_clear(&change->refit);
	pv_wires_clear(&change->wires);
	change->wiring = NULL;
}

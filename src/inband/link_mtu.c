/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the size of a link's next test, and draws the conclusion from its fate. */
#include "inband/link_mtu.h"

/* A size is ruled out when it has been lost this many times (RFC 8899's MAX_PROBES). */
#define TRIES 3

/* Starts a test, if there is a claim to check or the time has come to hope for more. */
static void start_test(struct pv_link_mtu *state, uint64_t now_ns)
{
	state->tries = 0;
	state->fallback = state->mtu;
	if (state->claim != 0 && state->claim < state->mtu) {
		state->size = state->claim + 1;
		state->fallback = state->claim;
	} else if (state->claim > state->mtu) {
		state->size = state->claim;
	} else if (state->mtu < state->full && now_ns >= state->retest_ns) {
		state->size = state->full;
	}
	state->claim = 0;
	if (state->size == state->full || state->mtu == state->full)
		state->retest_ns = now_ns + PV_LINK_RETEST_NS;
}

unsigned int pv_link_mtu_tick(struct pv_link_mtu *state, uint64_t now_ns, uint64_t wait_ns)
{
	if (now_ns - state->sent_ns < wait_ns)
		return 0;
	if (state->size != 0 && state->tries == TRIES) {
		state->mtu = state->fallback;
		state->size = 0;
	}
	if (state->size == 0)
		start_test(state, now_ns);
	if (state->size != 0) {
		state->tries++;
		state->sent_ns = now_ns;
	}
	return state->size;
}

void pv_link_mtu_pass(struct pv_link_mtu *state)
{
	state->mtu = PV_MAX(state->mtu, state->size);
	state->size = 0;
}

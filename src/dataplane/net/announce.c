/* SPDX-License-Identifier: BSD-3-Clause */
/* What a host says of itself: its addresses to its neighbors, and their groups to switches. */
#include "dataplane/net/local_stack_state.h"

/* Either message may be lost, so each goes out twice (RFC 5227, §2.3). */
#define REPEAT_TICKS (2 * PV_NS_PER_S / TICK_NS)

static void report(struct pv_local_stack *host, const struct pv_own_address *own)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	pv_local_stack_send(host, own->port, frame, pv_mld_report(frame, own));
}

static void announce(struct pv_local_stack *host, const struct pv_own_address *own)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	if (own->subnet.address.len == PV_IPV6_LEN)
		report(host, own);
	pv_local_stack_send(host, own->port, frame, pv_discovery_announce(frame, own));
}

void pv_local_stack_announce(struct pv_local_stack *host, int port)
{
	for (size_t i = 0; i < host->n_addresses; i++) {
		if (host->addresses[i].port != port)
			continue;
		announce(host, &host->addresses[i]);
		host->countdowns[i].announcement = REPEAT_TICKS;
	}
}

bool pv_local_stack_hear_query(struct pv_local_stack *host, int port, uint16_t vlan,
			       const struct pv_mld_query *query, uint64_t now_ns)
{
	/* Ticks come late at times, so only half of the delay is used. */
	const uint64_t choices = query->max_delay_ms * PV_NS_PER_MS / TICK_NS / 2 + 1;
	bool concerned = false;

	for (size_t i = 0; i < host->n_addresses; i++) {
		uint16_t *left = &host->countdowns[i].report;

		if (!is_on(&host->addresses[i], port, vlan) ||
		    !pv_mld_concerns(query, &host->addresses[i]))
			continue;
		/* At random, so that a LAN's listeners do not all answer at once. */
		if (*left == 0 || *left > choices)
			*left = (uint16_t)(1 + (pv_mix(now_ns + i, host->seed) >> 32) % choices);
		concerned = true;
	}
	return concerned;
}

static bool runs_out(uint16_t *ticks)
{
	if (*ticks == 0)
		return false;
	return --*ticks == 0;
}

void pv_local_stack_count_down(struct pv_local_stack *host)
{
	for (size_t i = 0; i < host->n_addresses; i++) {
		if (runs_out(&host->countdowns[i].announcement))
			announce(host, &host->addresses[i]);
		if (runs_out(&host->countdowns[i].report))
			report(host, &host->addresses[i]);
	}
}

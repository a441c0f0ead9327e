/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends gratuitous ARP, unsolicited neighbor advertisements and MLD reports. */
#include "dataplane/net/announce.h"

/* Either message may be lost, so each goes out twice (RFC 5227, §2.3). */
#define REPEAT_TICKS (2 * PV_NS_PER_S / PV_LOCAL_TICK_NS)

static void report_group(struct pv_io *io, const struct pv_own_address *own)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	pv_io_send_local(io, own->port, frame, pv_mld_report(frame, own));
}

static void announce_once(struct pv_io *io, const struct pv_own_address *own)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	if (own->subnet.address.len == PV_IPV6_LEN)
		report_group(io, own);
	pv_io_send_local(io, own->port, frame, pv_discovery_announce(frame, own));
}

void pv_announce(struct pv_io *io, const struct pv_own_address *own,
		 struct pv_announce_timers *timers)
{
	announce_once(io, own);
	timers->announcement = REPEAT_TICKS;
}

void pv_announce_answer_query(struct pv_announce_timers *timers, const struct pv_mld_query *query,
			      uint64_t random)
{
	/* Ticks come late at times, so only half of the delay is used. */
	const uint64_t choices = query->max_delay_ms * PV_NS_PER_MS / PV_LOCAL_TICK_NS / 2 + 1;

	/* The delay is random, so that a LAN's listeners do not all answer at once. */
	if (timers->report == 0 || timers->report > choices)
		timers->report = (uint16_t)(1 + random % choices);
}

/* Counts a running timer down by one tick. Returns true if it has just run out. */
static bool count_down(uint16_t *ticks)
{
	if (*ticks == 0)
		return false;
	*ticks -= 1;
	return *ticks == 0;
}

void pv_announce_tick(struct pv_io *io, const struct pv_own_address *own,
		      struct pv_announce_timers *timers)
{
	if (count_down(&timers->announcement))
		announce_once(io, own);
	if (count_down(&timers->report))
		report_group(io, own);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The table of the packets that wait while the appliance has copies of their payloads. A packet
 * leaves the table once: with PV_FORWARD when all of its payload has come back, or else as a drop.
 * One worker owns each table.
 */
#pragma once

#include "dataplane/service/byte_range.h"

struct pv_waiting;
struct pv_waiter;

/* Makes a table for @max packets, which must be at least a burst. Returns NULL without memory. */
struct pv_waiting *pv_waiting_new(unsigned int max);

/* Frees @table, which may be NULL, but not the buffers of its packets. */
void pv_waiting_free(struct pv_waiting *table);

/* Returns how many packets are in the table. */
unsigned int pv_waiting_count(const struct pv_waiting *table);

/*
 * Adds a @packet, whose valid IP @payload enters the appliance on @side. The table must have room.
 * Returns NULL, and adds nothing, if a waiting packet differs only in its side or its TTL. The
 * appliance may treat those two differently, and what comes back does not show which it passed.
 */
struct pv_waiter *pv_waiting_add(struct pv_waiting *table, const struct pv_packet *packet,
				 struct pv_span payload, uint8_t side, uint64_t now_ns);

/* Ends the wait of a packet that is still in the table, with @verdict. */
void pv_waiting_end(struct pv_waiting *table, struct pv_waiter *waiter, enum pv_verdict verdict);

/*
 * Credits a valid IP packet that has come @back to the waiting packets whose bytes it has, the
 * oldest first. Returns false if any of its bytes are from none of them.
 */
PV_MUST_CHECK bool pv_waiting_match(struct pv_waiting *table, struct pv_span back);

/* Ends the waits of @timeout_ns or more. After the clock has stepped back, that is all of them. */
void pv_waiting_expire(struct pv_waiting *table, uint64_t now_ns, uint64_t timeout_ns);

/*
 * Ends the longest waits, so that @n more packets fit once the ended ones are taken. The packets
 * that a firewall drops stay for the whole timeout, and must not keep the others out.
 */
void pv_waiting_make_room(struct pv_waiting *table, unsigned int n);

/* Moves up to a burst of the packets whose waits have ended to @packets, and returns how many. */
unsigned int pv_waiting_take(struct pv_waiting *table, struct pv_packet packets[PV_BURST]);

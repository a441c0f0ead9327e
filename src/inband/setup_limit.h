/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The limits that setup_rate puts on the messages that a node takes, and on its own requests.
 * docs/reference/set-up.md has the figures.
 */
#pragma once

#include "core/node_settings.h"
#include "util/rate_limit.h"

/* A link gets all of setup_rate, and one asker gets setup_rate divided by this. */
#define PV_ASKER_SETUP_SHARE 4

/*
 * Two token buckets. The first holds the average to the rate, and saves up for as many sessions as
 * the node may hold, so that a source can start quickly. The second spreads such a burst over time.
 */
struct pv_setup_limit {
	struct pv_rate_limit average;
	struct pv_rate_limit peak;
};

/* Returns whether @limit, which gets setup_rate / @divisor, allows one more message. */
bool pv_setup_limit_allows(struct pv_setup_limit *limit, const struct pv_node_settings *settings,
			   unsigned int divisor, uint64_t now_ns);

/* Works like pv_setup_limit_allows(), and charges for the message if it is allowed. */
bool pv_setup_limit_take(struct pv_setup_limit *limit, const struct pv_node_settings *settings,
			 unsigned int divisor, uint64_t now_ns);

/*
 * Paces a node's own requests. Other nodes drop silently what exceeds their limits, which may be
 * lower than this node's. So beyond a steady rate that release 0.1 accepts, each request must be
 * paid for with a credit, which only a granted request earns. Requests that fail, or that cross a
 * node of release 0.1, therefore never leave faster on average than the steady rate.
 */
struct pv_request_pacer {
	struct pv_rate_limit steady;
	struct pv_setup_limit extra;
	unsigned int credits;
};

/* Returns whether the node may make another request now, and if so charges for it. */
bool pv_request_pacer_take(struct pv_request_pacer *pacer, const struct pv_node_settings *settings,
			   uint64_t now_ns);

/* Notes that a request has been granted in a later version of set-up than release 0.1 has. */
void pv_request_pacer_credit(struct pv_request_pacer *pacer);

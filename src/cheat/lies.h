/* SPDX-License-Identifier: BSD-3-Clause */
/* A router that lies in a measurement. Its own responder signs and sends what it makes up. */
#pragma once

#include "core/census.h"

enum pv_lie {
	PV_LIE_NEVER_GOT,     /* it has received only what the next node has */
	PV_LIE_SENT_ALL,      /* it has sent all that it has received */
	PV_LIE_BOTH_LINKS_OK, /* it agrees with both neighbors */
	PV_LIE_INVALID,	      /* what the next node lacks has failed validation */
	PV_LIE_FIREWALL,      /* or an appliance has dropped it */
	PV_LIE_NOISE,	      /* every number is random */
	PV_LIES,
};

/*
 * Rewrites the finished @counts of one direction. A liar can learn what its neighbors have
 * counted, so it is given the @next node's.
 */
void pv_cheat_lie(struct pv_census_counts *counts, const struct pv_census_counts *next,
		  enum pv_lie lie, uint32_t seed);

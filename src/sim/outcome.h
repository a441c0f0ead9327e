/* SPDX-License-Identifier: BSD-3-Clause */
/* How a simulated packet ends: with a node's verdict, or in one of the ways that no node sees. */
#pragma once

#include "core/verdict.h"

enum {
	PV_SIM_LINK_LOSS = PV_VERDICTS,
	PV_SIM_LINK_QUEUE,
	PV_SIM_DROPPED_BY_FAULT,
	PV_SIM_UNFINISHED, /* it was still under way when the simulation ended */
	PV_SIM_OUTCOMES,
};

static inline const char *pv_sim_outcome_name(unsigned int outcome)
{
	static const char *const names[] = { "link_loss", "link_queue", "fault", "unfinished" };

	if (outcome == PV_DELIVER)
		return "delivered";
	return outcome < PV_SIM_LINK_LOSS ? pv_verdict_name(outcome)
					  : names[outcome - PV_SIM_LINK_LOSS];
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides which fault has caused a refusal, an alarm or a suspicion, and counts that in the
 * results. A fault gets no credit for what another one, or a poor link, may have caused.
 */
#pragma once

#include "sim/results.h"

/* Notes the start of each cut on the paths that it breaks, with or without traffic. */
void pv_sim_attribute_cuts(struct pv_sim_results *results);

/* Notes that @fault has attacked @frame, which is a host's packet or a trial of a known path. */
void pv_sim_attribute_attack(struct pv_sim_results *results, struct pv_sim_frame *frame,
			     size_t fault, uint64_t now_ns);

/* Counts the @end of any frame for the faults that have attacked it. */
void pv_sim_attribute_end(struct pv_sim_results *results, const struct pv_sim_end *end);

/* Counts an alarm about @path. It is about loss, unless a protocol's finding has @concluded it. */
void pv_sim_attribute_alarm(struct pv_sim_results *results, uint32_t path, bool concluded,
			    uint64_t now_ns);

/* Judges and keeps a @blame, whose last two fields it sets. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_sim_attribute_blame(struct pv_sim_results *results, struct pv_sim_blame blame);

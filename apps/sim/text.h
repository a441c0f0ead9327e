/* SPDX-License-Identifier: BSD-3-Clause */
/* What pv-sim shows to people: its progress, and the summary of a run. */
#pragma once

#include "sim/report.h"

/* Draws the bar anew on standard error, if that is a terminal and it is time to. */
void sim_show_progress(enum pv_sim_phase phase, double done);

/* Wipes the bar away. */
void sim_end_progress(void);

void sim_print_text(const json_t *summary);

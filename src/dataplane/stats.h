/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's counters, for programs and for people. docs/counters.md describes them. */
#pragma once

#include <stdio.h>

#include "loop.h"

/* @missed is what the ports lost before the loop saw it. Returns -ENOMEM on failure. */
PV_MUST_CHECK int pv_stats_write_json(FILE *out, const char *name, const struct pv_loop *loop,
				      uint64_t missed);
void pv_stats_write_text(FILE *out, const char *name, const struct pv_loop *loop, uint64_t missed);

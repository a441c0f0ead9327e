/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's counters, for people and for programs. */
#pragma once

#include <stdio.h>

#include "daemon/runtime.h"

/* @stats is from pv_runtime_stats(). The stream remembers a failure. */
void pv_report_stats(FILE *out, json_t *stats);
void pv_report_json(FILE *out, const json_t *json, bool one_line);

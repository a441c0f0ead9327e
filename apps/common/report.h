/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints a node's counters as text or as JSON. Write errors show in ferror() of the stream. */
#pragma once

#include <stdio.h>

#include "core/protocol_totals.h"
#include "daemon/runtime.h"

/* Prints @stats, which comes from pv_runtime_stats(), as text. */
void pv_report_stats(FILE *out, json_t *stats);

/* Prints a line with @lead and those of the @counters that are not 0, if there are any. */
void pv_report_counters(FILE *out, const char *lead, json_t *counters);

/*
 * Prints what its protocol has counted and concluded for a @path of the statistics or the status.
 */
void pv_report_session_data(FILE *out, const json_t *path);

/* Prints the lines of pv_report_counters() for the counters and for the findings of @totals. */
void pv_report_totals(FILE *out, const char *counters_lead, const char *findings_lead,
		      const struct pv_protocol_totals *totals);

/* Prints @json and a newline. It is indented unless @one_line is set. */
void pv_report_json(FILE *out, const json_t *json, bool one_line);

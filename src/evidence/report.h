/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers an auditor's question from the nodes' records. See docs/how-to/auditing.md. */
#pragma once

#include "evidence/sums.h"

/*
 * Verifies the records in @n @folders, and returns the report on @query as pvctl prints it in JSON.
 * Returns NULL if a folder cannot be read. Bad records and a false claim are in the report.
 */
json_t *pv_report(const struct pv_query *query, char *const *folders, size_t n,
		  struct pv_error *error);

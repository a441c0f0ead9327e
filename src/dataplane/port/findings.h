/* SPDX-License-Identifier: BSD-3-Clause */
/* The results of the preflight checks: what is fine, and what is not, with its remedy. */
#pragma once

#include "util/error.h"

enum pv_severity {
	PV_FINE,
	PV_DOUBTFUL, /* the node starts, but may be slow or lose packets */
	PV_FATAL,
};

struct pv_findings {
	unsigned int count;
	struct pv_note {
		enum pv_severity severity;
		struct pv_error text;
	} list[48];
};

/* Adds a finding, and returns its text to fill in. In a full list it replaces the last. */
static inline struct pv_error *pv_findings_add(struct pv_findings *findings,
					       enum pv_severity severity)
{
	findings->count = PV_MIN(findings->count + 1, PV_COUNT(findings->list));
	findings->list[findings->count - 1].severity = severity;
	return &findings->list[findings->count - 1].text;
}

/* Adds a finding, whose text is given as for printf(). */
#define pv_note(findings, severity, ...) \
	pv_error_set(pv_findings_add(findings, severity), __VA_ARGS__)

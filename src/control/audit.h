/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the logged packets of one session, with the keys that its routers give out only now. */
#pragma once

#include "audit_log.h"
#include "grant.h"

struct pv_auditor {
	const struct pv_node *node; /* the end that asks */
	bool source;
	struct pv_terms terms;
	struct pv_grantor grantors[PV_MAX_HOPS + 1]; /* of the routers */
	uint64_t now_ns;

	/* The leg of the last record. */
	void *leg;
	uint64_t epoch;
	bool reverse;
};

static inline bool pv_auditor_covers(const struct pv_auditor *auditor,
				     const struct pv_audit_record *record)
{
	return pv_get32(&record->source) == auditor->terms.hop[0].node &&
	       pv_get32(&record->number) == auditor->terms.number;
}

/* For a record that the auditor covers. */
PV_MUST_CHECK int pv_auditor_judge(struct pv_auditor *auditor, const struct pv_audit_record *record,
				   enum pv_finding *finding, struct pv_error *error);
void pv_auditor_clear(struct pv_auditor *auditor);

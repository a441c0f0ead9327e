/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the logged packets of one session, with the keys that its routers give out only now. */
#pragma once

#include "core/audit_log.h"
#include "provision/grant.h"

struct pv_auditor {
	const struct pv_node *node; /* the end that asks */
	bool source;
	struct pv_params params;
	struct pv_grantor grantors[PV_MAX_HOPS + 1]; /* of the routers */
	uint64_t now_ns;
	/*
	 * If it is set, it takes the place of those: it gets the routers' grants for a leg from
	 * afar. It returns -ERANGE if one of them does not answer for the epoch, and then sets
	 * @refuser if it knows which.
	 */
	int (*fetch)(void *context, const struct pv_leg *leg, struct pv_grants *grants,
		     unsigned int *refuser, struct pv_error *error);
	void *context;

	/* The leg of the last record. */
	bool asked;
	bool answered;
	unsigned int refuser; /* if not: the router's hop from the source on, or 0 if unknown */
	void *leg;	      /* without the routers' keys, unless they have answered */
	uint64_t epoch;
	bool reverse;
};

static inline bool pv_auditor_covers(const struct pv_auditor *auditor,
				     const struct pv_audit_record *record)
{
	return pv_get32(&record->source) == auditor->params.hop[0].node &&
	       pv_get32(&record->number) == auditor->params.number;
}

/* Routers answer for a limited past, and never for the future, whose keys are yet to be used. */
bool pv_audit_is_answered(const struct pv_node_settings *router, uint64_t epoch, uint64_t now_ns);

/* For a record that the auditor covers. */
PV_MUST_CHECK int pv_auditor_judge(struct pv_auditor *auditor, const struct pv_audit_record *record,
				   enum pv_finding *finding, struct pv_error *error);
void pv_auditor_clear(struct pv_auditor *auditor);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Audits the logged packets of one session of a retroactive protocol, whose routers give out their
 * keys only when an audit asks for them.
 */
#pragma once

#include "core/audit_log.h"
#include "provision/grant.h"

struct pv_auditor {
	const struct pv_node *node; /* the gateway that audits */
	bool source;		    /* that gateway is the source, not the destination */
	struct pv_params params;
	struct pv_grantor grantors[PV_MAX_HOPS + 1]; /* the routers, if they are local nodes */
	uint64_t now_ns;
	/*
	 * If fetch is set, it replaces grantors, and gets the routers' grants for @leg over the
	 * network. It returns -ERANGE if a router does not answer for the epoch, and then sets
	 * @refuser if it knows which router that is.
	 */
	int (*fetch)(void *context, const struct pv_leg *leg, struct pv_grants *grants,
		     unsigned int *refuser, struct pv_error *error);
	void *context;

	/* The leg of the last record, which starts out zero. */
	bool asked;	      /* the fields below are valid */
	bool answered;	      /* all routers gave their keys */
	unsigned int refuser; /* otherwise the hop of one that did not, or 0 if unknown */
	void *leg;	      /* without the routers' keys, unless they have answered */
	uint64_t epoch;
	bool reverse;
};

/* Returns true if @record has the source and the number of the auditor's session. */
static inline bool pv_auditor_covers(const struct pv_auditor *auditor,
				     const struct pv_audit_record *record)
{
	return pv_get32(&record->source) == auditor->params.hop[0].node &&
	       pv_get32(&record->number) == auditor->params.number;
}

/*
 * Returns true if a router with these settings gives out its keys of @epoch. It answers for a
 * limited past, and never for the future, whose keys have yet to be used.
 */
bool pv_audit_is_answered(const struct pv_node_settings *router, uint64_t epoch, uint64_t now_ns);

/* Sets @finding for a @record that the auditor covers. Returns 0, or -EINVAL without keys. */
PV_MUST_CHECK int pv_auditor_judge(struct pv_auditor *auditor, const struct pv_audit_record *record,
				   enum pv_finding *finding, struct pv_error *error);

/* Wipes and frees the keys of the last leg. The auditor can still be used. */
void pv_auditor_clear(struct pv_auditor *auditor);

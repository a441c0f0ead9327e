/* SPDX-License-Identifier: BSD-3-Clause */
/* Judges the records of an audit log. The keys of one leg are kept from record to record. */
#include "provision/audit.h"
#include "core/epoch.h"
#include "util/memory.h"

bool pv_audit_is_answered(const struct pv_node_settings *router, uint64_t epoch, uint64_t now_ns)
{
	const uint64_t present = pv_epoch_at(&router->timing, now_ns + router->timing.skew_ns);

	return epoch <= present && present - epoch <= router->audit_epochs;
}

/* Gets the routers' @grants for @leg. Returns -ERANGE if a router does not answer for its epoch. */
static int ask_routers(struct pv_auditor *auditor, const struct pv_leg *leg,
		       struct pv_grants *grants, struct pv_error *error)
{
	unsigned int refuser;

	auditor->refuser = 0;
	if (auditor->fetch != NULL)
		return auditor->fetch(auditor->context, leg, grants, &auditor->refuser, error);
	for (unsigned int hop = 1; hop < auditor->params.hops; hop++) {
		if (!pv_audit_is_answered(&auditor->grantors[hop].node->state.settings, leg->epoch,
					  auditor->now_ns)) {
			auditor->refuser = hop;
			return -ERANGE;
		}
	}
	return pv_grants_make(grants, auditor->grantors, leg, &refuser, error);
}

/* Replaces the auditor's leg with that of @epoch and direction @reverse. */
static int open_leg(struct pv_auditor *auditor, uint64_t epoch, bool reverse,
		    struct pv_error *error)
{
	const struct pv_params *params = &auditor->params;
	struct pv_grants grants[2];
	struct pv_leg_key key;
	struct pv_leg leg;
	int ret;

	pv_auditor_clear(auditor);
	auditor->epoch = epoch;
	auditor->reverse = reverse;
	pv_leg_init(&leg, params, reverse, epoch);
	ret = ask_routers(auditor, &leg, &grants[0], error);
	auditor->answered = ret == 0;
	/* A leg without the routers' keys still tells whether a record is of this session. */
	if (ret == -ERANGE) {
		grants[0] = (struct pv_grants){ 0 };
		ret = 0;
	}
	if (ret == 0) {
		pv_grants_for_node(&grants[1], &grants[0], &leg,
				   auditor->source ? 0 : auditor->params.hops);
		if (params->protocol->setup.open(auditor->node, &leg,
						 auditor->source != reverse ? 0 : params->hops,
						 grants[1].hop, &auditor->leg, &key) < 0)
			ret = pv_fail(error, EINVAL, "the session's keys cannot be made");
	}
	sodium_memzero(grants, sizeof(grants));
	auditor->asked = ret == 0;
	return ret;
}

int pv_auditor_judge(struct pv_auditor *auditor, const struct pv_audit_record *record,
		     enum pv_finding *finding, struct pv_error *error)
{
	const uint64_t epoch = pv_get64(&record->epoch);
	const bool reverse = record->reverse != 0;

	if ((!auditor->asked || auditor->epoch != epoch || auditor->reverse != reverse) &&
	    open_leg(auditor, epoch, reverse, error) < 0)
		return -EINVAL;
	*finding = auditor->params.protocol->setup.audit(auditor->node, auditor->leg,
							 auditor->params.hops, record->evidence);
	if (!auditor->answered && *finding != PV_FINDING_OTHER_SESSION)
		*finding = PV_FINDING_UNANSWERED;
	return 0;
}

void pv_auditor_clear(struct pv_auditor *auditor)
{
	pv_secret_free(auditor->leg);
	auditor->leg = NULL;
	auditor->asked = false;
}

/* SPDX-License-Identifier: BSD-3-Clause */
#include "audit.h"
#include "epoch.h"
#include "region.h"

/* Routers answer for a limited past, and never for the future, whose keys are yet to be used. */
static bool routers_answer(const struct pv_auditor *auditor, uint64_t epoch)
{
	const struct pv_timing *timing = &auditor->terms.timing;
	uint64_t present = pv_epoch_at(timing, auditor->now_ns + timing->skew_ns);

	for (unsigned int hop = 1; hop < auditor->terms.hops; hop++)
		if (present - epoch > auditor->grantors[hop].node->settings.audit_epochs)
			return false;
	return true;
}

static int open_leg(struct pv_auditor *auditor, uint64_t epoch, bool reverse,
		    struct pv_error *error)
{
	const struct pv_terms *terms = &auditor->terms;
	struct pv_grants grants[2];
	struct pv_leg_key key;
	unsigned int refuser;
	struct pv_leg leg;
	int ret;

	pv_auditor_clear(auditor);
	auditor->epoch = epoch;
	auditor->reverse = reverse;
	pv_leg_init(&leg, terms, reverse, epoch);
	ret = pv_grants_make(&grants[0], auditor->grantors, &leg, &refuser, error);
	if (ret == 0) {
		pv_grants_for_node(&grants[1], &grants[0], &leg,
				   auditor->source ? 0 : auditor->terms.hops);
		if (terms->protocol->open(auditor->node, &leg,
					  auditor->source != reverse ? 0 : terms->hops,
					  grants[1].hop, &auditor->leg, &key) < 0)
			ret = pv_fail(error, EINVAL, "the session's keys cannot be made");
	}
	sodium_memzero(grants, sizeof(grants));
	return ret;
}

int pv_auditor_judge(struct pv_auditor *auditor, const struct pv_audit_record *record,
		     enum pv_finding *finding, struct pv_error *error)
{
	const uint64_t epoch = pv_get64(&record->epoch);
	const bool reverse = record->reverse != 0;

	*finding = PV_FINDING_UNANSWERED;
	if (!routers_answer(auditor, epoch))
		return 0;
	if ((auditor->leg == NULL || auditor->epoch != epoch || auditor->reverse != reverse) &&
	    open_leg(auditor, epoch, reverse, error) < 0)
		return -EINVAL;
	*finding = auditor->terms.protocol->audit(auditor->node, auditor->leg, auditor->terms.hops,
						  record->evidence);
	return 0;
}

void pv_auditor_clear(struct pv_auditor *auditor)
{
	pv_secret_free(auditor->leg);
	auditor->leg = NULL;
}

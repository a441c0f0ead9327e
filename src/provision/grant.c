/* SPDX-License-Identifier: BSD-3-Clause */
/* Collects the grants of a leg from all its nodes, and selects the parts that each may read. */
#include "provision/grant.h"
#include "core/epoch.h"

int pv_grants_make(struct pv_grants *grants, const struct pv_grantor *grantors,
		   const struct pv_leg *leg, unsigned int *refuser, struct pv_error *error)
{
	const unsigned int hops = leg->params->hops;
	const struct pv_grant_part *downstream = NULL;

	for (unsigned int hop = hops + 1; hop-- > 0;) {
		struct pv_grant *grant = &grants->hop[hop];

		*refuser = leg->reverse ? hops - hop : hop;
		*grant = (struct pv_grant){ 0 };
		if (grantors[*refuser].aes != NULL &&
		    leg->params->protocol->setup.grant(&grantors[*refuser], leg, hop, downstream,
						       grant, error) < 0)
			return -EPERM;
		downstream = &grant->part[PV_FOR_ALL];
	}
	return 0;
}

void pv_grants_for_node(struct pv_grants *out, const struct pv_grants *grants,
			const struct pv_leg *leg, unsigned int hop)
{
	enum pv_audience own = (hop == 0) != leg->reverse ? PV_FOR_SENDER : PV_FOR_RECEIVER;
	const bool end = hop == 0 || hop == leg->params->hops;

	for (unsigned int i = 0; i <= leg->params->hops; i++) {
		out->hop[i] = (struct pv_grant){ 0 };
		out->hop[i].part[PV_FOR_ALL] = grants->hop[i].part[PV_FOR_ALL];
		if (end)
			out->hop[i].part[own] = grants->hop[i].part[own];
	}
}

struct pv_epoch_range pv_epochs_from(const struct pv_timing *timing, uint64_t now_ns,
				     uint32_t count)
{
	uint64_t first = pv_epoch_at(timing, pv_time_before(now_ns, timing->skew_ns));

	return (struct pv_epoch_range){
		.first = first,
		.count = (uint32_t)(pv_epoch_at(timing, now_ns) - first) + count,
	};
}

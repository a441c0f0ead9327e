/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The audit of opt-retro, the paper's Retroactive-PathTrace (§5.2.1). It judges a logged packet
 * once the routers have given out their keys.
 */
#include "protocols/opt/internal.h"

enum pv_finding pv_opt_audit(const struct pv_node *node, const void *opened, size_t hops,
			     const uint8_t *evidence)
{
	const struct opt_front *front = (const struct opt_front *)evidence;
	const struct opt_leg *leg = opened;
	struct pv_block input[3] = { { { OPT_LABEL_FIRST_PVF } } }, pvf;

	_Static_assert(offsetof(struct opt_front, pvf_d) == PV_AUDIT_EVIDENCE_LEN,
		       "a record has it all");
	if (pv_tags_differ(front->session_id, leg->session_id.bytes))
		return PV_FINDING_OTHER_SESSION;
	pv_block_set(&input[1], pv_stamped_block(front));
	pv_block_set(&input[2], pv_vector_load(front->data_hash));
	pvf = pv_aes_mac_one(node->aes, &leg->hop[hops - 1].key, input, sizeof(input));
	input[1] = input[2];
	for (size_t h = 0; h + 1 < hops; h++) {
		pv_block_set(&input[0],
			     opt_step_lead(true, pv_load(&leg->hop[h].egress, 2), front));
		input[2] = pvf;
		pvf = pv_aes_mac_one(node->aes, &leg->hop[h].key, input, sizeof(input));
	}
	return pv_tags_differ(front->pvf, pvf.bytes) ? PV_FINDING_OFF_PATH : PV_FINDING_ON_PATH;
}

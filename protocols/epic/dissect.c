/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the fields of an EPIC header, for pvctl inspect and other tools. */
#include "protocols/epic/internal.h"

void pv_epic_dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	const unsigned int level = protocol->variant;

	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, level >= 1 ? sizeof(pv_be64) : 0);
	pv_fields_take(fields, "v_sd", PV_FIELD_BYTES, level >= 2 ? PV_BLOCK_LEN : 0);
	pv_fields_take(fields, "src_node", PV_FIELD_NUMBER, sizeof(pv_be32));
	pv_fields_take(fields, "src_host", PV_FIELD_NUMBER, sizeof(pv_be32));
	pv_fields_take(fields, "dest_node", PV_FIELD_NUMBER, sizeof(pv_be32));
	pv_fields_take(fields, "dest_host", PV_FIELD_NUMBER, sizeof(pv_be32));
	pv_fields_take(fields, "ts_path", PV_FIELD_NUMBER, sizeof(pv_be32));
	for (fields->hop = 1; fields->hop <= fields->common->hops; fields->hop++) {
		pv_fields_take(fields, "expiry", PV_FIELD_NUMBER, sizeof(pv_be16));
		pv_fields_take(fields, "ingress", PV_FIELD_NUMBER, sizeof(pv_be16));
		pv_fields_take(fields, "egress", PV_FIELD_NUMBER, sizeof(pv_be16));
		pv_fields_take(fields, "s", PV_FIELD_BYTES, level >= 1 ? EPIC_SEGMENT_LEN : 0);
		pv_fields_take(fields, "v", PV_FIELD_BYTES, EPIC_PROOF_LEN);
	}
}

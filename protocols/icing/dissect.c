/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the fields of an ICING header, for pvctl inspect and other tools. */
#include "protocols/icing/internal.h"

void pv_icing_dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	const bool error = fields->common->kind == PV_KIND_ERROR;

	(void)protocol;
	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, sizeof(pv_be64));
	for (fields->hop = 1; fields->hop <= fields->common->hops; fields->hop++) {
		pv_fields_take(fields, "expire", PV_FIELD_NUMBER, sizeof(pv_be16));
		pv_fields_take(fields, "proofs", PV_FIELD_BYTES, ICING_PROOFS_LEN);
		pv_fields_take(fields, "hardener", PV_FIELD_BYTES,
			       sizeof(((struct icing_verifier *)NULL)->hardener));
	}
	fields->hop = 0;
	pv_fields_take(fields, "proofs", PV_FIELD_BYTES, error ? ICING_PROOFS_LEN : 0);
	for (; fields->hop <= fields->common->hops; fields->hop++) {
		pv_fields_take(fields, "id", PV_FIELD_BYTES, ICING_ID_LEN);
		pv_fields_take(fields, "tag", PV_FIELD_BYTES, sizeof(pv_be32));
	}
}

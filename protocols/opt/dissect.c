/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the fields of an OPT header, for pvctl inspect and other tools. */
#include "protocols/opt/internal.h"

void pv_opt_dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	const enum opt_variant variant = opt_form(protocol->variant, fields->common->flags);
	const char *tag = opt_has_opvs(variant) ? "opv" : "ov";
	size_t ov_len;

	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, sizeof(pv_be64));
	pv_fields_take(fields, "data_hash", PV_FIELD_BYTES, OPT_FIELD_LEN);
	pv_fields_take(fields, "session_id", PV_FIELD_BYTES, OPT_FIELD_LEN);
	ov_len = pv_fields_take(fields, "ov_len", PV_FIELD_NUMBER, variant == OPT_ORIGIN);
	pv_fields_take(fields, "pvf", PV_FIELD_BYTES, variant != OPT_ORIGIN ? OPT_FIELD_LEN : 0);
	pv_fields_take(fields, "pvf_d", PV_FIELD_BYTES, opt_has_pvf_d(variant) ? OPT_FIELD_LEN : 0);
	if (variant == OPT_EXT_FULL) {
		pv_fields_take(fields, "data_hash_tail", PV_FIELD_BYTES, OPT_FIELD_LEN);
		pv_fields_take(fields, "receiver", PV_FIELD_NUMBER, sizeof(pv_be32));
	}
	for (fields->hop = 1; fields->hop < fields->common->hops; fields->hop++) {
		pv_fields_take(fields, "egress", PV_FIELD_NUMBER, sizeof(pv_be16));
		pv_fields_take(fields, tag, PV_FIELD_BYTES, opt_tag_len(variant, ov_len));
	}
	pv_fields_take(fields, tag, PV_FIELD_BYTES, variant != OPT_TRACE ? OPT_FIELD_LEN : 0);
}

bool pv_opt_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			   struct pv_packet_id *id)
{
	const struct opt_front *front = (const struct opt_front *)packet.data;

	(void)protocol;
	if (packet.len < offsetof(struct opt_front, session_id) + sizeof(front->session_id))
		return false;
	id->leg = pv_leg_id_of(front->session_id);
	id->stamp = pv_get64(&front->stamp);
	return true;
}

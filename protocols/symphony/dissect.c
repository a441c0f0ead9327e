/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the fields of a Symphony header, for pvctl inspect and other tools. */
#include "protocols/symphony/internal.h"

void pv_symphony_dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	const bool pr = protocol->variant == SYMPHONY_PR;
	unsigned int size, order;
	size_t share_len;

	pv_fields_take(fields, "session_id", PV_FIELD_BYTES, PV_BLOCK_LEN);
	pv_fields_take(fields, "group_tag", PV_FIELD_NUMBER, sizeof(pv_be32));
	size = pv_fields_take(fields, "group_size", PV_FIELD_NUMBER, 1);
	order = pv_fields_take(fields, "order_tag", PV_FIELD_NUMBER, 1);
	fields->cut |= !symphony_size_is_valid(size);
	if (fields->cut)
		return;
	share_len = symphony_share_len(size);
	pv_fields_take(fields, "former", PV_FIELD_NUMBER, pr);
	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, pr || order == 0 ? sizeof(pv_be64) : 0);
	pv_fields_take(fields, "data_hash", PV_FIELD_BYTES, pr ? SYMPHONY_HASH_LEN : 2 * share_len);
	pv_fields_take(fields, "sigma", PV_FIELD_BYTES, pr ? SYMPHONY_PROOF_LEN : share_len);
	for (fields->hop = 1; fields->hop <= fields->common->hops; fields->hop++)
		pv_fields_take(fields, "v", PV_FIELD_BYTES, share_len);
	fields->hop = PV_NO_HOP;
	pv_fields_take(fields, "original_stamp", PV_FIELD_STAMP, pr ? sizeof(pv_be64) : 0);
	pv_fields_take(fields, "epsilon", PV_FIELD_BYTES, pr ? PV_BLOCK_LEN : 0);
}

bool pv_symphony_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
				struct pv_packet_id *id)
{
	const struct symphony_front *front = (const struct symphony_front *)packet.data;
	size_t len;

	if (packet.len < sizeof(*front) || !symphony_size_is_valid(front->group_size))
		return false;
	len = symphony_header_len(protocol->variant, symphony_share_len(front->group_size),
				  front->order_tag, front->common.hops);
	if (packet.len < len)
		return false;
	id->leg = pv_leg_id_of(front->session_id);
	if (protocol->variant == SYMPHONY_PR) {
		/* A router that regroups stamps the group anew, but leaves each packet's tail. */
		id->stamp =
			pv_get64(&((const struct symphony_tail *)(packet.data + len) - 1)->stamp);
		return true;
	}
	id->grouped = true;
	id->group = pv_get32(&front->group_tag);
	if (front->order_tag == 0)
		id->stamp = pv_get64(symphony_stamp(SYMPHONY_PLAIN, front));
	return true;
}

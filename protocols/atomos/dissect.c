/* SPDX-License-Identifier: BSD-3-Clause */
/* Names the fields of an Atomos header, for pvctl inspect and other tools. */
#include "protocols/atomos/internal.h"

void pv_atomos_dissect(const struct pv_protocol *protocol, struct pv_fields *fields)
{
	const struct atomos_scheme *scheme = atomos_scheme_of(protocol);
	const char *const *sizes = protocol->options[ATOMOS_OPTION_SIZE].words;

	pv_fields_take(fields, "stamp", PV_FIELD_STAMP, sizeof(pv_be64));
	pv_fields_take(fields, "data_hash", PV_FIELD_BYTES, PV_BLOCK_LEN);
	pv_fields_take(fields, "session_id", PV_FIELD_BYTES, PV_BLOCK_LEN);
	if (fields->common->flags & protocol->flags & PV_FLAG_FULL_BINDING)
		pv_fields_take(fields, "data_hash_tail", PV_FIELD_BYTES, PV_BLOCK_LEN);
	/* The header does not state the key size, but only one size fits the packet's length. */
	for (unsigned int size = 0; sizes[size] != NULL; size++) {
		if (scheme->proof_len(size) + pv_get16(&fields->common->payload_len) ==
		    fields->left.len) {
			scheme->dissect(size, fields);
			return;
		}
	}
	fields->cut = true;
}

bool pv_atomos_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			      struct pv_packet_id *id)
{
	const struct atomos_front *front = (const struct atomos_front *)packet.data;

	(void)protocol;
	if (packet.len < offsetof(struct atomos_front, session_id) + sizeof(front->session_id))
		return false;
	id->leg = pv_leg_id_of(front->session_id);
	id->stamp = pv_get64(&front->stamp);
	return true;
}

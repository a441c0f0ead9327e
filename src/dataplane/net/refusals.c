/* SPDX-License-Identifier: BSD-3-Clause */
/* Fills and empties the slots for notes of refused packets. */
#include "dataplane/net/refusals.h"

void pv_refusals_note(struct pv_refusals *refusals, enum pv_verdict verdict,
		      const struct pv_session *session, const uint8_t *addresses,
		      size_t address_len)
{
	const size_t reason = (verdict == PV_DROP_WRONG_PATH) + 2 * (verdict == PV_DROP_BAD_SOURCE);
	const size_t slot = reason * PV_REFUSAL_PEERS + session->peer % PV_REFUSAL_PEERS;
	struct pv_refused_packet *refusal = &refusals->slots[slot];

	if (__atomic_load_n(&refusals->full[slot], __ATOMIC_ACQUIRE))
		return;
	*refusal = (struct pv_refused_packet){
		.verdict = verdict,
		.peer = session->peer,
		.path_source = session->source_id,
		.source = pv_address_of(addresses, address_len),
		.destination = pv_address_of(addresses + address_len, address_len),
	};
	memcpy(refusal->path, session->name, sizeof(refusal->path));
	__atomic_store_n(&refusals->full[slot], true, __ATOMIC_RELEASE);
}

bool pv_refusals_take(struct pv_refusals *refusals, size_t slot, struct pv_refused_packet *refusal)
{
	if (!__atomic_load_n(&refusals->full[slot], __ATOMIC_ACQUIRE))
		return false;
	*refusal = refusals->slots[slot];
	__atomic_store_n(&refusals->full[slot], false, __ATOMIC_RELEASE);
	return true;
}

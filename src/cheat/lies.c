/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes up the counts of a lying router. */
#include "cheat/lies.h"

void pv_cheat_lie(struct pv_census_counts *counts, const struct pv_census_counts *next,
		  enum pv_lie lie, uint32_t seed)
{
	const uint64_t missing = counts->in.packets - PV_MIN(next->in.packets, counts->in.packets);
	uint8_t key[randombytes_SEEDBYTES] = { 0 };

	switch (lie) {
	case PV_LIE_NEVER_GOT:
		counts->in = counts->out = next->in;
		break;
	case PV_LIE_SENT_ALL:
		counts->out.packets = counts->in.packets;
		counts->out.payloads = counts->in.payloads;
		break;
	case PV_LIE_NOISE:
		memcpy(key, &seed, sizeof(seed));
		randombytes_buf_deterministic(counts, sizeof(*counts), key);
		counts->unsure = counts->guessed = 0;
		break;
	default:
		counts->out = next->in;
		counts->drops[PV_DROP_BAD_PROOF] += lie == PV_LIE_INVALID ? missing : 0;
		counts->drops[PV_DROP_SERVICE_DROPPED] += lie == PV_LIE_FIREWALL ? missing : 0;
		break;
	}
}

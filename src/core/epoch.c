/* SPDX-License-Identifier: BSD-3-Clause */
/* Resolves the epoch bits of a packet, and derives and caches each epoch's keys. */
#include <sodium.h>

#include "core/epoch.h"
#include "core/label.h"

bool pv_epoch_resolve(const struct pv_timing *timing, uint64_t now_ns, unsigned int bits,
		      uint64_t *epoch)
{
	const uint64_t oldest = pv_oldest_epoch(timing, now_ns);

	*epoch = oldest + ((bits - oldest) & PV_EPOCH_MASK);
	return *epoch * timing->epoch_ns <= now_ns + timing->skew_ns;
}

struct pv_block pv_epoch_key(struct pv_aes *aes, const struct pv_block *root, uint8_t protocol,
			     unsigned int purpose, uint64_t epoch)
{
	struct pv_block input = { { PV_LABEL_EPOCH_KEY, protocol, (uint8_t)purpose } };

	pv_put64((pv_be64 *)(input.bytes + 8), epoch);
	return pv_aes_mac_one(aes, root, &input, sizeof(input));
}

const struct pv_aes_key *pv_keyring_get(struct pv_keyring *ring, struct pv_aes *aes,
					const struct pv_block *root, uint8_t protocol,
					uint64_t epoch)
{
	struct pv_keyring_slot *slot = &ring->slots[epoch & PV_EPOCH_MASK];

	if (PV_UNLIKELY(!slot->filled || slot->epoch != epoch)) {
		for (unsigned int purpose = 0; purpose < PV_EPOCH_KEYS; purpose++) {
			struct pv_block key = pv_epoch_key(aes, root, protocol, purpose, epoch);

			pv_aes_expand_one(aes, &key, &slot->keys[purpose]);
			sodium_memzero(&key, sizeof(key));
		}
		slot->epoch = epoch;
		slot->filled = true;
	}
	return slot->keys;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Key epochs, and the working keys that a node derives for each. */
#pragma once

#include <stdbool.h>

#include "core/header.h"
#include "core/stamp.h"

/* Each protocol has this many working keys in an epoch, and gives them their purposes. */
#define PV_EPOCH_KEYS 2

/* A worker's expanded keys for one protocol, by the epoch's bits on the wire. */
struct pv_keyring {
	struct pv_keyring_slot {
		struct pv_aes_key keys[PV_EPOCH_KEYS];
		uint64_t epoch;
		bool filled;
	} slots[PV_EPOCH_MASK + 1];
};

PV_INLINE uint64_t pv_epoch_at(const struct pv_timing *timing, uint64_t now_ns)
{
	return now_ns / timing->epoch_ns;
}

/* Returns the earliest epoch that a packet which arrives at @now_ns can be from. */
PV_INLINE uint64_t pv_oldest_epoch(const struct pv_timing *timing, uint64_t now_ns)
{
	return pv_epoch_at(timing, pv_time_before(now_ns, timing->lifetime_ns + timing->skew_ns));
}

/* Returns the last moment at which a packet of @epoch can still arrive. */
PV_INLINE uint64_t pv_epoch_last_use_ns(const struct pv_timing *timing, uint64_t epoch)
{
	return (epoch + 1) * timing->epoch_ns + timing->lifetime_ns + timing->skew_ns;
}

/*
 * Finds the epoch whose low bits are @bits among those in use at @now_ns. An epoch is in use for
 * as long as a stamp from it is current, so consecutive epochs overlap. Returns false if there is
 * none.
 */
PV_MUST_CHECK bool pv_epoch_resolve(const struct pv_timing *timing, uint64_t now_ns,
				    unsigned int bits, uint64_t *epoch);

/* Derives from @root the working key of @protocol for @purpose in @epoch. */
struct pv_block pv_epoch_key(struct pv_aes *aes, const struct pv_block *root, uint8_t protocol,
			     unsigned int purpose, uint64_t epoch);

/* Returns the PV_EPOCH_KEYS expanded keys of @epoch, which it derives on first use. */
const struct pv_aes_key *pv_keyring_get(struct pv_keyring *ring, struct pv_aes *aes,
					const struct pv_block *root, uint8_t protocol,
					uint64_t epoch);

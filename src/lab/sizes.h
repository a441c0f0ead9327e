/* SPDX-License-Identifier: BSD-3-Clause */
/* The sizes of the IP packets that a test carries, as a list that repeats. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* The payload of the shortest Ethernet frame. With at least this much, no frame is padded. */
#define PV_SIZES_MIN_LEN 46

struct pv_sizes {
	const uint16_t *list; /* NULL if every packet has the size in longest */
	size_t count;
	uint16_t longest;
	uint16_t *allocated;
	size_t too_long; /* packets of the capture that were left out */
};

/* Sets @sizes so that every packet has @len bytes. */
void pv_sizes_fixed(struct pv_sizes *sizes, uint16_t len);

/*
 * Parses one length of at least @min_len, a list of them with commas between, or "imix" for a
 * pattern of 46, 576 and 1500 bytes. After a success, call pv_sizes_clear().
 */
PV_MUST_CHECK int pv_sizes_parse(const char *text, size_t min_len, struct pv_sizes *sizes,
				 struct pv_error *error);

/*
 * Takes the sizes from the IP packets in @capture that are at most @room bytes long. Returns 0, 1
 * with a warning in @error, or a negative errno. Call pv_sizes_clear() in any case.
 */
PV_MUST_CHECK int pv_sizes_read(struct pv_sizes *sizes, const char *capture, size_t room,
				struct pv_error *error);

double pv_sizes_mean(const struct pv_sizes *sizes);

/* Frees the list that has been allocated, if any. */
void pv_sizes_clear(struct pv_sizes *sizes);

/* Returns the size of packet number @serial. */
static inline uint16_t pv_sizes_at(const struct pv_sizes *sizes, uint64_t serial)
{
	return sizes->list != NULL ? sizes->list[serial % sizes->count] : sizes->longest;
}

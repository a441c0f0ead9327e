/* SPDX-License-Identifier: BSD-3-Clause */
/* The sizes of the IP packets that a run carries, as a list that repeats. */
#pragma once

#include <stddef.h>

#include "util/error.h"

/* The payload of the shortest Ethernet frame. With at least this much, no frame is padded. */
#define RUN_MIN_PAYLOAD_LEN 46

struct run_sizes {
	const uint16_t *list; /* NULL if every packet has the size in longest */
	size_t count;
	uint16_t longest;
	uint16_t *allocated;
};

/* Sets @sizes so that every packet has @len bytes. */
void run_sizes_fixed(struct run_sizes *sizes, uint16_t len);

/* Sets @sizes to the IMIX pattern of 46, 576 and 1500 bytes. */
void run_sizes_imix(struct run_sizes *sizes);

/* Takes the sizes from the IP packets in @capture that are at most @room bytes long. */
PV_MUST_CHECK int run_sizes_read(struct run_sizes *sizes, const char *capture, size_t room,
				 struct pv_error *error);

/* Frees the list that run_sizes_read() has allocated, if any. */
void run_sizes_clear(struct run_sizes *sizes);

/* Returns the size of packet number @serial. */
static inline uint16_t run_sizes_at(const struct run_sizes *sizes, uint64_t serial)
{
	return sizes->list != NULL ? sizes->list[serial % sizes->count] : sizes->longest;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* A common interface to the MAC and the hash of a burst, for pathval and for other libraries. */
#pragma once

#include "crypto/sha.h"
#include "util/error.h"

#define BENCH_SHORT_BLOCKS 3

/* A burst of messages, each @len bytes long and with a key of its own. */
struct bench_work {
	PV_COLUMN(keys, PV_BURST);
	PV_COLUMN(tags, PV_BURST);
	struct pv_digest digests[PV_BURST];
	const uint8_t *messages[PV_BURST];
	size_t len; /* not 0 */
};

enum bench_task {
	BENCH_MAC_SHORT, /* like BENCH_MAC, over just BENCH_SHORT_BLOCKS blocks */
	BENCH_MAC,	 /* expands the keys, and makes AES-128 CBC-MACs with zero padding */
	BENCH_HASH,	 /* SHA-256 */
	BENCH_TASKS,
};

struct bench_library {
	const char *name;
	/* Returns -ENOTSUP if the library cannot run here. Close @state even after a failure. */
	int (*open)(void **state, struct pv_error *error);
	void (*close)(void *state);
	/* A failure shows as a wrong output. */
	void (*run[BENCH_TASKS])(void *state, struct bench_work *work);
};

extern const struct bench_library bench_pathval, bench_openssl, bench_ipsec_mb;

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Declares what the fuzz targets share. They form one program, which scripts/fuzz builds and runs.
 */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#include "core/stamp.h"
#include "crypto/sha.h"
#include "tests/unit/support/seeded_keys.h"
#include "util/error.h"

/* One second before an epoch ends, in 2030. */
#define FUZZ_START_NS ((UINT64_C(22000) * 86400 - 1) * PV_NS_PER_S)

struct fuzz_target {
	/* Both get the name of the target. The first gives fuzz_seed() inputs that reach deep. */
	void (*seed)(const char *name);
	void (*run)(const char *name, struct pv_span input);
};

extern const struct fuzz_target fuzz_packets, fuzz_frames, fuzz_control, fuzz_stored,
	fuzz_configuration, fuzz_captures;

/* The error to pass to every call that takes one. A failed require() prints it. */
extern struct pv_error fuzz_error;

/* Checks an invariant of the product, or a step of the harness that cannot fail. */
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Requires that fuzz_error is one line, without characters that a terminal would act on. */
void fuzz_check_error(void);

void fuzz_seed(const void *bytes, size_t len);
#define FUZZ_SEED(...) \
	fuzz_seed((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* Adds a seed of @prefix and the contents of @files, with a NUL between each two files. */
void fuzz_seed_files(struct pv_span prefix, const char *const *files, size_t count);

/* Returns a path for @name in a temporary folder. The string lasts until the next call. */
const char *fuzz_file(const char *name);
void fuzz_write(const char *file, struct pv_span contents);

/* Returns a heap copy of the exact size, so that AddressSanitizer sees a read past its end. */
uint8_t *fuzz_copy(struct pv_span bytes, size_t headroom, size_t tailroom);

/* The take functions consume the front of an input. An exhausted input gives less, or zeros. */
struct pv_span take_bytes(struct pv_span *input, size_t len);
uint8_t take8(struct pv_span *input);
uint16_t take16(struct pv_span *input);

/* Takes a step of the clock, from a microsecond to three days. One step in eight goes back. */
int64_t take_step_ns(struct pv_span *input);

/*
 * Changes the @len bytes in a buffer of @size, and returns their new length. It flips bits rather
 * than writing values, so libFuzzer cannot copy in a MAC that it has seen compared.
 */
size_t take_edit(struct pv_span *input, uint8_t *bytes, size_t len, size_t size);

/* For seeds: what take_edit() reads. */
enum fuzz_edit {
	EDIT_FLIP,
	EDIT_FLIP_FROM_END,
	EDIT_CUT,
	EDIT_INSERT,
	EDIT_REMOVE,
	EDITS
};
#define FLIP(at, bits) EDIT_FLIP, (at) >> 8, (at) % 256, 0, bits
#define FLIP_FROM_END(at, bits) EDIT_FLIP_FROM_END, (at) >> 8, (at) % 256, 0, bits

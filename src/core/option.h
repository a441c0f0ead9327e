/* SPDX-License-Identifier: BSD-3-Clause */
/* The types with which a protocol declares its options, and in which their values are stored. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PV_MAX_OPTIONS 8

/* Who sets an option. With both scopes, the path asks for a value and each node can limit it. */
enum pv_scope {
	PV_SCOPE_PATH = 1 << 0, /* the source, for both ends of a session */
	PV_SCOPE_NODE = 1 << 1, /* each node for itself */
};

/* An option takes one of a list of words, whose index is its value, or else a number. */
struct pv_option {
	const char *name;
	const char *meaning;
	unsigned int scopes;
	const char *const *words; /* ends with NULL */
	bool duration;		  /* the number is of microseconds, and is written with a unit */
	uint32_t min;
	uint32_t max;
	uint32_t preset;
	uint8_t flag;	   /* of the common header; see pv_options_flags() */
	bool omit_default; /* files leave the default out, because release 0.1 lacks the option */
};

/* For each option in a protocol's table, its value XOR its preset: all zeros are the defaults. */
struct pv_options {
	uint32_t deltas[PV_MAX_OPTIONS];
};

static inline uint32_t pv_option_value(const struct pv_option *table,
				       const struct pv_options *options, unsigned int index)
{
	return options->deltas[index] ^ table[index].preset;
}

/* Returns whether a file that lists a protocol's options must list option @index. */
static inline bool pv_option_is_written(const struct pv_option *table,
					const struct pv_options *options, unsigned int index)
{
	return options->deltas[index] != 0 || !table[index].omit_default;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* A protocol's options. Both ends of a session use the same values. */
#pragma once

#include "fail.h"

#define PV_MAX_OPTIONS 8

/* An option takes one of a list of words, the first by default. */
struct pv_option {
	const char *name;
	const char *meaning;
	const char *const *words; /* ends with NULL */
};

/* The index of the chosen word for each option, in the order of the protocol's table. */
struct pv_options {
	uint8_t value[PV_MAX_OPTIONS];
};

struct pv_protocol;

/* Returns -ENOENT for an unknown name and -EINVAL for a wrong value. */
PV_MUST_CHECK int pv_options_set(struct pv_options *options, const struct pv_protocol *protocol,
				 const char *name, const char *word, struct pv_error *error);

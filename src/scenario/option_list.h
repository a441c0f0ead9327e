/* SPDX-License-Identifier: BSD-3-Clause */
/* The lists of KEY=VALUE, with commas between them, that describe links and faults. */
#pragma once

#include "util/parse.h"

/*
 * Cuts up @text, which may be NULL, and points each of the @values into it whose key is there. A
 * word that is not among the @n @keys is refused as not being @what.
 */
PV_MUST_CHECK int pv_sim_split_list(char *text, const char *const keys[], size_t n,
				    const char *what, const char *values[], struct pv_error *error);

/* Works like pv_parse_duration() from 0 up, and also takes "0" without a unit. */
PV_MUST_CHECK int pv_sim_parse_time(const char *text, uint64_t max_ns, uint64_t *out_ns,
				    struct pv_error *error);

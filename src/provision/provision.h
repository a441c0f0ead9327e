/* SPDX-License-Identifier: BSD-3-Clause */
/* Sets up sessions for nodes whose key files are all at hand, and writes their session files. */
#pragma once

#include <stdio.h>

#include "util/error.h"

#define PV_DEFAULT_EPOCHS 30
#define PV_MAX_EPOCHS 100000

/*
 * Provisions every path of the sources among @files for @epochs epochs from the present one, and
 * says so on @report unless that is NULL. No file changes unless every node agrees. A destination
 * keeps the sessions of its other peers.
 */
PV_MUST_CHECK int pv_provision(char *const *files, size_t n_files, uint64_t now_ns, uint32_t epochs,
			       FILE *report, struct pv_error *error);

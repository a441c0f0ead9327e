/* SPDX-License-Identifier: BSD-3-Clause */
/* Provisioning: sets up sessions among local nodes, and writes their session files. */
#pragma once

#include <stdio.h>

#include "util/error.h"

#define PV_DEFAULT_EPOCHS 30
#define PV_MAX_EPOCHS 100000

/*
 * Provisions every path of the sources among the node @files, for @epochs epochs from the present
 * one. It prints a line for each path on @report, unless that is NULL. No file changes unless every
 * node agrees and every file can be written. A destination keeps the sessions of its other peers.
 * Returns 0 or a negative errno.
 */
PV_MUST_CHECK int pv_provision(char *const *files, size_t n_files, uint64_t now_ns, uint32_t epochs,
			       FILE *report, struct pv_error *error);

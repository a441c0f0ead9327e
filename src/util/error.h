/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How code outside the packet path fails: it returns a negative errno to its caller, and leaves a
 * one-line message for the user in a struct pv_error.
 */
#pragma once

#include <errno.h>
#include <pathval/pathval.h>

#include "util/compiler.h"

/* Replaces the message. Text that does not fit is cut off, here and below. */
void pv_error_set(struct pv_error *error, const char *format, ...) PV_PRINTF(2, 3);

/* Puts the formatted context and ": " in front of the message. */
void pv_error_prefix(struct pv_error *error, const char *format, ...) PV_PRINTF(2, 3);

/* Adds to the end of the message. */
void pv_error_append(struct pv_error *error, const char *format, ...) PV_PRINTF(2, 3);

/* Returns the one of the codes that pv_node_load() documents which stands for the failure @ret. */
int pv_public_code(int ret);

/* Sets the message, and evaluates to -code. */
#define pv_fail(error, code, ...) (pv_error_set(error, __VA_ARGS__), -(code))
#define pv_fail_memory(error) pv_fail(error, ENOMEM, "out of memory")

/* Prefixes context to the message of a failure that is being passed up, and evaluates to @ret. */
#define pv_fail_in(error, ret, ...) (pv_error_prefix(error, __VA_ARGS__), (ret))

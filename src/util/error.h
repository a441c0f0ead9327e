/* SPDX-License-Identifier: BSD-3-Clause */
/* The error path of set-up code: a negative errno for the caller, and a line for the user. */
#pragma once

#include <errno.h>
#include <pathval/pathval.h>

#include "util/compiler.h"

void pv_error_set(struct pv_error *error, const char *format, ...) PV_PRINTF(2, 3);

/* Puts "context: " in front of the message. */
void pv_error_prefix(struct pv_error *error, const char *format, ...) PV_PRINTF(2, 3);

/* Adds to the end of the message. */
void pv_error_append(struct pv_error *error, const char *format, ...) PV_PRINTF(2, 3);

/* Sets the message, and evaluates to -code. */
#define pv_fail(error, code, ...) (pv_error_set(error, __VA_ARGS__), -(code))
#define pv_fail_memory(error) pv_fail(error, ENOMEM, "out of memory")

/* Adds context to a failure that is on its way up, and evaluates to @ret. */
#define pv_fail_in(error, ret, ...) (pv_error_prefix(error, __VA_ARGS__), (ret))

/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the one-line message of a struct pv_error. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"

/*
 * Formats into the message from offset @at. Messages quote files, so control characters become '?':
 * the message stays on one line and cannot steer a terminal.
 */
PV_PRINTF(3, 0)
static void write_at(struct pv_error *error, size_t at, const char *format, va_list args)
{
	vsnprintf(error->message + at, sizeof(error->message) - at, format, args);
	for (char *c = error->message + at; *c != '\0'; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
}

void pv_error_set(struct pv_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_at(error, 0, format, args);
	va_end(args);
}

void pv_error_append(struct pv_error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_at(error, strlen(error->message), format, args);
	va_end(args);
}

void pv_error_prefix(struct pv_error *error, const char *format, ...)
{
	struct pv_error cause = *error;
	va_list args;

	va_start(args, format);
	write_at(error, 0, format, args);
	va_end(args);
	pv_error_append(error, ": %s", cause.message);
}

int pv_public_code(int ret)
{
	switch (-ret) {
	case 0:
	case ENOENT:
	case EACCES:
	case EINVAL:
	case EPERM:
	case ENOTSUP:
	case ENOMEM:
		return ret;
	case ENOTDIR:
		return -ENOENT;
	case E2BIG:
	case EEXIST:
	case EFBIG:
	case ENOSPC:
	case ERANGE:
	case ESTALE:
		return -EINVAL;
	default:
		return -EIO;
	}
}

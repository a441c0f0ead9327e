/* SPDX-License-Identifier: BSD-3-Clause */
/* Formats the lines of the agent's log. */
#include <stdarg.h>
#include <stdio.h>

#include "inband/context.h"

void pv_agent_log(const struct pv_agent_context *ctx, const char *format, ...)
{
	struct pv_error line;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line.message, sizeof(line.message), format, arguments);
	va_end(arguments);
	ctx->io.log(ctx->io.context, line.message);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The names under which verdicts are counted. */
#include <pathval/verdict.h>
#include <stddef.h>

#include "util/compiler.h"

#define DROP_NAME(id, name, meaning) [PV_DROP_##id] = (name),

const char *pv_verdict_name(enum pv_verdict verdict)
{
	static const char *const names[] = { [PV_FORWARD] = "forwarded",
					     [PV_DELIVER] = "delivered",
					     [PV_CONSUMED] = "consumed",
					     [PV_HELD] = "held",
					     PV_DROP_REASONS(DROP_NAME) };

	return (size_t)verdict < PV_COUNT(names) ? names[verdict] : NULL;
}

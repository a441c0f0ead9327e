/* SPDX-License-Identifier: BSD-3-Clause */
/* The number of verdicts, which the public header leaves open because it grows. */
#pragma once

#include <pathval/verdict.h>

/* PV_VERDICTS is the number of verdicts, including all drop reasons. */
#define PV_PLUS_ONE(id, name, meaning) +1 /* NOLINT(bugprone-macro-parentheses) */
#define PV_VERDICTS (PV_DROP_FIRST PV_DROP_REASONS(PV_PLUS_ONE))

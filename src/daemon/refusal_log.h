/* SPDX-License-Identifier: BSD-3-Clause */
/* Logs the packets that a gateway refuses for their inner addresses, at a bounded rate. */
#pragma once

#include "daemon/run.h"
#include "util/rate_limit.h"

/* All zeros is a log that has been quiet. */
struct pv_refusal_log {
	uint64_t quiet_until_ns[PV_REFUSAL_SLOTS];
	struct pv_rate_limit limit;
	size_t next_slot;
};

/*
 * Logs the notes that the workers of @runtime have left, as far as the rates allow at @now_ns. The
 * others wait for a later call. For a live node, hold the runtime's lock.
 */
void pv_refusal_log_check(struct pv_refusal_log *log, const struct pv_run *run,
			  const struct pv_runtime *runtime, uint64_t now_ns);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stalls a worker at a chosen access to shared memory, as a scheduler might, and lets another
 * worker run meanwhile. It protects the memory and runs the other worker in the handler of the
 * fault, so each interleaving repeats exactly, and the code under test has no hook.
 *
 * The memory is a region of util/memory.h. Link with --wrap=pv_region_reserve.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct stall {
	void *region;
	size_t len;
	void (*stalled)(void *context);
	void (*meanwhile)(void *context);
	void *context;
};

/* Makes @stall watch the next region that is made. */
void stall_watch_next_region(struct stall *stall);

/*
 * Runs stalled(), and meanwhile() just before its access number @point. An access counts if it is
 * to another page than the last, or is the first write since then. Returns false if there are not
 * that many, and meanwhile() has then not run.
 */
bool stall_at(const struct stall *stall, unsigned int point);

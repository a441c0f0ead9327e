/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands in front of DPDK's header in the build with ThreadSanitizer.
 *
 * A producer on a ring waits for the producers before it with a relaxed load, and then publishes
 * their elements along with its own. ThreadSanitizer sees that order only if the load acquires.
 */
#pragma once

#include_next <rte_pause.h>

#define rte_wait_until_equal_32(address, expected, order) \
	rte_wait_until_equal_32(address, expected, __ATOMIC_ACQUIRE)

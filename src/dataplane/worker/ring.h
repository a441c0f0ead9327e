/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes the DPDK rings through which the threads of a live node pass things to each other. */
#pragma once

#include <rte_ring.h>

/* Returns a ring for @count elements and one consumer, or NULL. It is freed with DPDK's heap. */
static inline struct rte_ring *pv_ring_new(const char *kind, unsigned int number,
					   unsigned int element_len, unsigned int count)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "pv_%s%u", kind, number);
	return rte_ring_create_elem(name, element_len, count + 1, SOCKET_ID_ANY, RING_F_SC_DEQ);
}

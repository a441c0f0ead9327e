/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A frame pool on transparent hugepages. A real node has its frames on reserved hugepages. The
 * benchmark runs without those, and on small pages each frame would cost a TLB miss or two.
 */
#pragma once

#include "dataplane/net/port.h"

/* Works like pv_pool_new(), but the pool is only for ports that do no DMA. */
struct rte_mempool *bench_pool_new(unsigned int count, size_t frame_len, struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A real node has its frames on hugepages. The benchmark runs without any reserved, where each
 * frame would cost a TLB miss or two, so it asks the kernel for transparent ones.
 */
#pragma once

#include "dataplane/net/port.h"

/* As pv_pool_new(), for ports that do no DMA. */
struct rte_mempool *bench_pool_new(unsigned int count, size_t frame_len, struct pv_error *error);

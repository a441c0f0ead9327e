/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Stands in front of DPDK's header in the build with ThreadSanitizer.
 *
 * A frame that one worker frees reaches another through the pool's ring, whose code is in a library
 * that is not instrumented. This tells ThreadSanitizer that the ring orders the two workers.
 */
#pragma once

#include_next <rte_mbuf.h>
#include <sanitizer/tsan_interface.h>

static struct rte_mempool_ops races_real_pool; /* all pools are of one kind */

static inline int races_put(struct rte_mempool *pool, void *const *frames, unsigned int n)
{
	__tsan_release(pool);
	return races_real_pool.enqueue(pool, frames, n);
}

static inline int races_get(struct rte_mempool *pool, void **frames, unsigned int n)
{
	const int ret = races_real_pool.dequeue(pool, frames, n);

	__tsan_acquire(pool);
	return ret;
}

static inline struct rte_mempool *races_annotate(struct rte_mempool *pool)
{
	if (pool != NULL && races_real_pool.enqueue == NULL) {
		struct rte_mempool_ops *ops = rte_mempool_get_ops(pool->ops_index);

		races_real_pool = *ops;
		ops->enqueue = races_put;
		ops->dequeue = races_get;
	}
	return pool;
}

#define rte_pktmbuf_pool_create(...) races_annotate(rte_pktmbuf_pool_create(__VA_ARGS__))

/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds an mbuf pool in memory from pv_region_new(), outside DPDK's heap. */
#include "apps/trafficgen/bench/pool.h"
#include "util/memory.h"

/* Frees the @region behind a pool's objects. DPDK calls it when the pool is freed. */
static void free_chunk(struct rte_mempool_memhdr *chunk, void *region)
{
	pv_region_free(region, chunk->len);
}

/* Gives the empty @pool a new region for its objects. Returns whether all of them fit. */
static bool populate(struct rte_mempool *pool)
{
	/* Leave room for one more object, since DPDK aligns the first. */
	const size_t len = ((size_t)pool->size + 1) *
			   (pool->header_size + pool->elt_size + pool->trailer_size);
	void *region = pv_region_new(len);
	int count;

	if (region == NULL)
		return false;
	count = rte_mempool_populate_iova(pool, region, RTE_BAD_IOVA, len, free_chunk, region);
	if (count <= 0)
		pv_region_free(region, len);
	return count == (int)pool->size;
}

struct rte_mempool *bench_pool_new(unsigned int count, size_t frame_len, struct pv_error *error)
{
	static unsigned int serial;
	struct rte_pktmbuf_pool_private layout = { .mbuf_data_room_size =
							   pv_frame_room(frame_len) };
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "bench_frames%u", serial++);
	pool = rte_mempool_create_empty(
		name, count + PV_POOL_SLACK, sizeof(struct rte_mbuf) + layout.mbuf_data_room_size,
		PV_POOL_SLACK / 2, sizeof(layout), SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	if (pool == NULL || !populate(pool)) {
		rte_mempool_free(pool);
		(void)pv_fail_memory(error);
		return NULL;
	}
	rte_pktmbuf_pool_init(pool, &layout);
	rte_mempool_obj_iter(pool, rte_pktmbuf_init, NULL);
	return pool;
}

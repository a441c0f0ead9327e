/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes mbuf pools, and frames from bytes. */
#include <rte_errno.h>

#include "dataplane/net/port.h"

#define POOL_CACHE (PV_POOL_SLACK / 2)

struct rte_mempool *pv_pool_new_on(int socket, unsigned int count, size_t frame_len,
				   struct pv_error *error)
{
	static unsigned int serial;
	const size_t room = pv_frame_room(frame_len);
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "pv_frames%u", serial++);
	pool = rte_pktmbuf_pool_create(name, count + PV_POOL_SLACK, POOL_CACHE, 0, (uint16_t)room,
				       socket);
	if (pool == NULL)
		pv_error_set(error,
			     "DPDK has no room for %zu MB of packet buffers: %s; give it more "
			     "hugepages, or a larger -m after --",
			     (count * room >> 20) + 1, rte_strerror(rte_errno));
	return pool;
}

struct rte_mempool *pv_pool_new(unsigned int count, size_t frame_len, struct pv_error *error)
{
	return pv_pool_new_on((int)rte_socket_id(), count, frame_len, error);
}

void pv_frame_fill(struct rte_mbuf *frame, const void *bytes, size_t len)
{
	memcpy(rte_pktmbuf_mtod(frame, void *), bytes, len);
	frame->data_len = (uint16_t)len;
	frame->pkt_len = (uint32_t)len;
}

struct rte_mbuf *pv_frame_new(struct rte_mempool *pool, const void *bytes, size_t len)
{
	struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

	if (frame == NULL || len > rte_pktmbuf_tailroom(frame)) {
		rte_pktmbuf_free(frame);
		return NULL;
	}
	pv_frame_fill(frame, bytes, len);
	return frame;
}

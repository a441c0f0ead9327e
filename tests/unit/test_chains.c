/* SPDX-License-Identifier: BSD-3-Clause */
/* Frames that a driver hands over in several buffers. This is the one test that starts DPDK. */
#include "eal.h"
#include "loop.h"
#include "rig.h"
#include "ring_port.h"
#include "underlay.h"

#define FRAME_ROOM 9100

static struct rte_mempool *pool;

/* An IPv4 packet of @len bytes in a frame, cut into buffers of at most @piece_len. */
static struct rte_mbuf *chain_of(uint8_t *bytes, size_t len, size_t piece_len)
{
	const struct pv_address address = { { 10, 0, 0, 1 }, PV_IPV4_LEN };
	const struct pv_mac mac = pv_mac_of_id(1);
	const size_t at = pv_framing_write(bytes, &mac, &mac, 0, RTE_ETHER_TYPE_IPV4);
	struct rte_mbuf *head = NULL;
	uint64_t seed = len;

	rig_fill(&seed, bytes + at, len);
	pv_ip_write(bytes + at, &address, &address, IPPROTO_UDP, 1, len - sizeof(struct pv_ipv4));
	for (size_t done = 0; done < at + len; done += piece_len) {
		struct rte_mbuf *piece =
			pv_frame_new(pool, bytes + done, PV_MIN(piece_len, at + len - done));

		assert_true(head == NULL || rte_pktmbuf_chain(head, piece) == 0);
		head = head != NULL ? head : piece;
	}
	return head;
}

static void a_chain_is_carried_whole_or_dropped_by_name(void **state)
{
	static const size_t lens[][2] = { { 8000, 2048 }, { 100, 7 }, { 20000, 2048 } };
	static uint8_t bytes[PV_MAX_ETHER_LEN + 20000];
	const unsigned int free_frames = rte_mempool_avail_count(pool);
	struct pv_ring_port lan, link;
	struct pv_link_wiring links[2];
	struct pv_wiring wiring;
	struct pv_route route;
	struct pv_error error;
	struct pv_loop *loop;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt", 1);
	pv_lab_wiring(&rig.lab, 0, &wiring, links);
	route = (struct pv_route){ .session = rig.chain.node[0]->sessions[0] };
	wiring.routes = &route;
	wiring.n_routes = 1;
	assert_int_equal(
		pv_ring_port_open(&lan, pool, &error) | pv_ring_port_open(&link, pool, &error), 0);
	loop = pv_loop_new(&(struct pv_loop_setup){ .node = rig.chain.node[0],
						    .wiring = &wiring,
						    .ports = { &lan.port, &link.port },
						    .pool = pool,
						    .clock_ns = &rig.now_ns },
			   &error);
	assert_non_null(loop);
	for (size_t i = 0; i < PV_COUNT(lens); i++) {
		struct rte_mbuf *frame = chain_of(bytes, lens[i][0], lens[i][1]);
		const size_t len = lens[i][0];

		assert_true(frame->nb_segs > 3);
		assert_int_equal(rte_ring_enqueue(lan.in, frame), 0);
		pv_loop_step(loop);
		assert_int_equal(rte_ring_dequeue(link.out, (void **)&frame) == 0,
				 len < FRAME_ROOM);
		if (len >= FRAME_ROOM)
			continue;
		assert_int_equal(frame->pkt_len,
				 sizeof(struct pv_outer) + route.session->header_len + len);
		assert_memory_equal(rte_pktmbuf_mtod_offset(frame, uint8_t *, frame->pkt_len - len),
				    bytes + sizeof(struct pv_ether), len);
		rte_pktmbuf_free(frame);
	}
	assert_int_equal(pv_loop_counters(loop)->verdict[PV_DROP_TOO_BIG], 1);
	assert_int_equal(rte_mempool_avail_count(pool), free_frames);
	pv_loop_free(loop);
	pv_ring_port_close(&lan);
	pv_ring_port_close(&link);
	rig_down(&rig);
}

static int start_dpdk(void **state)
{
	struct pv_error error;

	(void)state;
	if (pv_eal_start_private(0, NULL, 0, &error) == 0)
		pool = pv_pool_new(64, FRAME_ROOM, &error);
	return pool != NULL ? 0 : -1;
}

static int stop_dpdk(void **state)
{
	(void)state;
	pv_eal_stop();
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_chain_is_carried_whole_or_dropped_by_name),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}

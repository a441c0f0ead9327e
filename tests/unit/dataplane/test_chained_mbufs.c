/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests frames as drivers may hand them over: in several buffers, in a buffer of the driver's own,
 * or with unfinished checksums.
 */
#include "dataplane/eal/eal.h"
#include "dataplane/net/underlay.h"
#include "dataplane/port/ring_port.h"
#include "dataplane/worker/loop.h"
#include "tests/unit/support/rig.h"

#define FRAME_ROOM 9100

static struct rte_mempool *pool;

/* Returns a frame with an IPv4 packet of @len bytes, in buffers of at most @piece_len bytes. */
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

/* One end of a lab of one hop, on ring ports. */
struct end {
	struct pv_ring_port west, east;
	struct pv_link_config links[2];
	struct pv_port_config port_config;
	struct pv_route route;
	struct pv_routed_prefix all;
	struct pv_loop *loop;
};

static void end_up(struct end *end, struct rig *rig, unsigned int hop)
{
	struct pv_error error;

	pv_lab_port_config(&rig->lab, hop, &end->port_config, end->links);
	end->route = (struct pv_route){ .session = rig->nodes.node[hop]->state.sessions[0] };
	end->port_config.routes = &end->route;
	end->all = (struct pv_routed_prefix){ .route = 0 };
	end->port_config.prefixes = &end->all;
	end->port_config.n_prefixes = 1;
	assert_int_equal(pv_ring_port_open(&end->west, pool, &error), 0);
	assert_int_equal(pv_ring_port_open(&end->east, pool, &error), 0);
	end->east.port.sums_udp = true;
	end->loop =
		pv_loop_new(&(struct pv_loop_setup){ .node = rig->nodes.node[hop],
						     .port_config = &end->port_config,
						     .ports = { &end->west.port, &end->east.port },
						     .pool = pool,
						     .clock_ns = &rig->now_ns },
			    &error);
	assert_non_null(end->loop);
}

static void end_down(struct end *end)
{
	pv_loop_free(end->loop);
	pv_ring_port_close(&end->west);
	pv_ring_port_close(&end->east);
}

/* Runs @frame through @end. Returns the frame that leaves on its east port, or NULL. */
static struct rte_mbuf *pass(struct end *end, struct rte_mbuf *frame)
{
	assert_int_equal(rte_ring_enqueue(end->west.in, frame), 0);
	pv_loop_step(end->loop);
	return rte_ring_dequeue(end->east.out, (void **)&frame) == 0 ? frame : NULL;
}

static void a_chain_is_carried_whole_or_dropped_by_name(void **state)
{
	static const size_t lens[][2] = { { 8000, 2048 }, { 100, 7 }, { 20000, 2048 } };
	static uint8_t bytes[PV_MAX_ETHER_LEN + 20000];
	const unsigned int free_frames = rte_mempool_avail_count(pool);
	struct end source;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt", 1);
	end_up(&source, &rig, 0);
	for (size_t i = 0; i < PV_COUNT(lens); i++) {
		struct rte_mbuf *frame = chain_of(bytes, lens[i][0], lens[i][1]);
		const size_t len = lens[i][0];

		assert_true(frame->nb_segs > 3);
		frame = pass(&source, frame);
		assert_int_equal(frame != NULL, len < FRAME_ROOM);
		if (frame == NULL)
			continue;
		assert_int_equal(frame->pkt_len,
				 sizeof(struct pv_outer) + source.route.session->header_len + len);
		assert_memory_equal(rte_pktmbuf_mtod_offset(frame, uint8_t *, frame->pkt_len - len),
				    bytes + sizeof(struct pv_ether), len);
		rte_pktmbuf_free(frame);
	}
	assert_int_equal(pv_loop_counters(source.loop)->verdict[PV_DROP_TOO_BIG], 1);
	assert_int_equal(rte_mempool_avail_count(pool), free_frames);
	end_down(&source);
	rig_down(&rig);
}

static void count_return(void *buffer, void *count)
{
	(void)buffer;
	++*(unsigned int *)count;
}

static void an_offloaded_checksum_is_trusted_if_the_port_says_so_and_buffers_go_home(void **state)
{
	static const uint64_t states[] = { RTE_MBUF_F_RX_L4_CKSUM_UNKNOWN,
					   RTE_MBUF_F_RX_L4_CKSUM_BAD, RTE_MBUF_F_RX_L4_CKSUM_GOOD,
					   RTE_MBUF_F_RX_L4_CKSUM_NONE };
	static uint8_t buffer[1024];
	unsigned int returned = 0;
	struct rte_mbuf_ext_shared_info driver = { .free_cb = count_return,
						   .fcb_opaque = &returned };
	struct end source, destination;
	struct rig rig;

	(void)state;
	rig_up(&rig, "opt", 1);
	rig.lab.ipv6 = true;
	end_up(&source, &rig, 0);
	end_up(&destination, &rig, 1);
	for (size_t i = 0; i < PV_COUNT(states); i++) {
		struct rte_mbuf *frame =
			chain_of(buffer + RTE_PKTMBUF_HEADROOM, 100, sizeof(buffer));

		rte_mbuf_ext_refcnt_set(&driver, 1);
		rte_pktmbuf_attach_extbuf(frame, buffer, 0, sizeof(buffer), &driver);
		frame->data_off = RTE_PKTMBUF_HEADROOM;
		frame->data_len = (uint16_t)frame->pkt_len;
		frame = pass(&source, frame);
		assert_non_null(frame);
		assert_int_equal(frame->ol_flags & RTE_MBUF_F_TX_L4_MASK, RTE_MBUF_F_TX_UDP_CKSUM);
		frame->ol_flags |= states[i];
		rte_pktmbuf_free(pass(&destination, frame));
		assert_int_equal(pv_loop_counters(destination.loop)->verdict[PV_DROP_BAD_CHECKSUM],
				 PV_MIN(i + 1, 2));
		assert_int_equal(returned, i + 1);
	}
	end_down(&source);
	end_down(&destination);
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
		cmocka_unit_test(
			an_offloaded_checksum_is_trusted_if_the_port_says_so_and_buffers_go_home),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}

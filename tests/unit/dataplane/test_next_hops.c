/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests that two workers agree on a link's next hop, though their updates are late or lost. */
#include "dataplane/net/announce.h"
#include "tests/unit/support/gateway_rig.h"

static struct worker {
	struct pv_port port; /* first, so that count_requests() can find the worker */
	struct pv_io io;
	struct pv_links *links;
	unsigned int requests;
} workers[2];

static struct pv_link_config link_config;
static struct pv_neighbor_update shared; /* what worker 0 has last told the other one */
static bool ring_is_full;

static uint16_t count_requests(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	for (uint16_t i = 0; i < n; i++) {
		struct pv_discovery message;
		struct pv_framing framing;
		struct pv_packet frame;

		if (pv_frame_describe(frames[i], &frame) && pv_framing_read(&frame, &framing) &&
		    pv_discovery_read(&frame, &framing, &message))
			((struct worker *)port)->requests +=
				pv_address_equal(&message.wanted, &link_config.form.peer_address);
	}
	rte_pktmbuf_free_bulk(frames, n);
	return n;
}

static void share(struct pv_io *from, const struct pv_neighbor_update *update)
{
	(void)from;
	shared = *update;
	if (!ring_is_full)
		pv_local_stack_learn(workers[1].links->stack, update);
}

static void run_for(uint64_t duration_ns)
{
	struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING];

	for (uint64_t passed_ns = 0; passed_ns < duration_ns; passed_ns += PV_LOCAL_TICK_NS) {
		workers[1].io.now_ns = workers[0].io.now_ns += PV_LOCAL_TICK_NS;
		for (struct worker *each = workers; each < workers + PV_COUNT(workers); each++)
			assert_int_equal(
				pv_local_stack_poll(each->links->stack, false, undelivered), 0);
	}
}

static void reply_to(const struct worker *worker)
{
	const struct pv_neighbor_update reply = {
		.message = { .speaker = link_config.form.peer_address, .mac = pv_mac_of_id(7) },
		.port = link_config.next_hop.port,
	};

	pv_local_stack_learn(worker->links->stack, &reply);
}

static bool knows(const struct worker *worker)
{
	struct pv_mac mac;

	return pv_links_next_hop(worker->links, link_config.form.interface, &mac);
}

static void a_report_of_silence_does_not_undo_a_reply_that_has_overtaken_it(void **state)
{
	(void)state;
	run_for(PV_LOCAL_TICK_NS);
	assert_true(shared.silent);
	reply_to(&workers[1]);
	pv_local_stack_learn(workers[1].links->stack, &shared);
	assert_true(knows(&workers[1]));
}

static void both_workers_forget_a_silent_next_hop_and_only_one_asks_for_it(void **state)
{
	(void)state;
	run_for(PV_LOCAL_TICK_NS);
	reply_to(&workers[0]);
	reply_to(&workers[1]);
	run_for(PV_NEIGHBOR_FRESH_NS + 10 * PV_NS_PER_S);
	assert_false(knows(&workers[0]) || knows(&workers[1]));
	assert_in_range(workers[0].requests, 10, 12);
	assert_int_equal(workers[1].requests, 0);
}

static void a_worker_that_has_missed_a_reply_asks_until_it_gets_one(void **state)
{
	(void)state;
	ring_is_full = true;
	run_for(PV_LOCAL_TICK_NS);
	reply_to(&workers[0]);
	run_for(5 * PV_NS_PER_S);
	assert_int_equal(workers[1].requests, 2);
	reply_to(&workers[1]);
	run_for(5 * PV_NS_PER_S);
	assert_int_equal(workers[1].requests, 2);
	assert_int_equal(workers[0].requests, 1);
}

static void no_worker_asks_on_a_port_that_is_down(void **state)
{
	(void)state;
	workers[0].port.down = workers[1].port.down = true;
	run_for(5 * PV_NS_PER_S);
	assert_int_equal(workers[0].requests + workers[1].requests, 0);
}

static int start_workers(void **state)
{
	if (start_gateway(state) < 0)
		return -1;
	link_config = config.links[0];
	link_config.next_hop.fixed = false;
	config.links = &link_config;
	ring_is_full = shared.silent = false;
	for (unsigned int i = 0; i < PV_COUNT(workers); i++) {
		struct worker *worker = &workers[i];

		*worker = (struct worker){ .port = *io.ports[0], .io = io };
		worker->port.transmit = count_requests;
		worker->io.ports[0] = worker->io.ports[1] = &worker->port;
		worker->io.worker = i;
		worker->io.share = share;
		worker->links = pv_links_new(&worker->io, &config, NULL, true);
		if (worker->links == NULL)
			return -1;
	}
	return 0;
}

static int stop_workers(void **state)
{
	for (size_t i = 0; i < PV_COUNT(workers); i++)
		pv_links_free(workers[i].links);
	return stop_gateway(state);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start_workers, stop_workers)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_report_of_silence_does_not_undo_a_reply_that_has_overtaken_it),
		TEST(both_workers_forget_a_silent_next_hop_and_only_one_asks_for_it),
		TEST(a_worker_that_has_missed_a_reply_asks_until_it_gets_one),
		TEST(no_worker_asks_on_a_port_that_is_down),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}

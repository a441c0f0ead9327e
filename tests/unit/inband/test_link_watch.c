/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests two neighbors' link watches, on a wire whose clocks, NAT and MTU the test controls. */
#include "inband/link_mtu.h"
#include "inband/link_watch.h"
#include "tests/unit/support/sim.h"

#define OUTER_LEN 28
#define HOUR_NS ((int64_t)SECONDS(3600))

enum {
	NEAR, /* the source, which may roam */
	FAR
};

struct sent {
	unsigned int from;
	struct pv_endpoint to;
	size_t len;
	struct pv_hello bytes; /* without any padding */
};

static struct sim sim;

static struct wires {
	struct end {
		struct pv_link_watch *watch;
		int64_t clock_ns; /* how far its clock is ahead */
		bool is_old;	  /* it acts as release 0.1 does */
		char log[2048];
	} ends[2];
	struct pv_endpoint nat; /* where the near end is, as the far one sees it */
	unsigned int mtu;
	uint64_t now_ns;
	struct sent sent[4096];
	size_t n_sent;
	size_t n_carried;
} wires;

static struct pv_endpoint endpoint(uint8_t host, uint16_t port)
{
	return (struct pv_endpoint){ .address = { { 203, 0, 113, host }, PV_IPV4_LEN },
				     .port = port };
}

/* Returns the far end's link to the node with @id. */
static const struct pv_link_config *link_to(uint32_t id)
{
	const struct pv_link_config *link = sim.at[FAR].live.config->port_config.links;

	while (link->peer_id != id)
		link++;
	return link;
}

static const struct pv_link_config *link_at(unsigned int at)
{
	const struct pv_config *near = sim.at[NEAR].live.config;

	return at == NEAR ? near->port_config.links : link_to(near->self->id);
}

static struct pv_link_report report(unsigned int at)
{
	return pv_link_watch_report(wires.ends[at].watch, link_at(at));
}

static struct pv_moment moment(unsigned int at)
{
	return (struct pv_moment){ wires.now_ns, RIG_START_NS + wires.now_ns +
							 (uint64_t)wires.ends[at].clock_ns };
}

static bool record(void *end, const struct pv_agent_packet *packet, const struct pv_endpoint *to)
{
	struct sent *sent = &wires.sent[wires.n_sent++];

	assert_true(wires.n_sent < PV_COUNT(wires.sent));
	*sent = (struct sent){ .from = end == &wires.ends[FAR], .len = packet->bytes.len };
	sent->to = to != NULL ? *to : report(sent->from).facts.endpoint;
	memcpy(&sent->bytes, packet->bytes.data, PV_MIN(sent->len, sizeof(sent->bytes)));
	return true;
}

static void log_line(void *context, const char *line)
{
	struct end *end = context;

	snprintf(end->log + strlen(end->log), sizeof(end->log) - strlen(end->log), "%s\n", line);
}

static void restart(unsigned int at)
{
	const struct pv_link_watch_io io = { record, log_line, &wires.ends[at] };

	pv_link_watch_free(wires.ends[at].watch);
	wires.ends[at].watch = pv_link_watch_new(sim.at[at].live.node, &io);
	assert_non_null(wires.ends[at].watch);
}

/* Hands a packet to the other end, as if from @origin. An empty message is acknowledged. */
static void deliver(const struct sent *sent, struct pv_endpoint origin)
{
	const unsigned int at = !sent->from;
	const struct pv_node *node = sim.at[at].live.node;
	const uint16_t interface = link_at(at)->form.interface;
	struct pv_hello bytes = sent->bytes;
	struct pv_packet packet = { .data = (uint8_t *)&bytes,
				    .len = (uint32_t)PV_MIN(sent->len, sizeof(bytes)),
				    .interface = interface };
	const enum pv_verdict verdict =
		pv_piece_check(&node->state, node->aes, &packet, moment(at).real_ns);
	const struct pv_agent_packet punted = { .bytes = { packet.data, packet.len },
						.interface = interface };
	const struct pv_link_note note = { .received_ns = moment(at).real_ns, .endpoint = origin };

	assert_true(verdict == PV_FORWARD || verdict == PV_DROP_TOO_OLD ||
		    verdict == PV_DROP_TOO_NEW);
	if (bytes.piece.count == 0) {
		if (!wires.ends[at].is_old)
			(void)!pv_link_watch_take(wires.ends[at].watch, &punted, &note, moment(at));
		return;
	}
	bytes.piece.count = 0;
	pv_piece_finish(&bytes.piece, 0, node, sim.at[at].live.config->self->id,
			pv_snapshot_link(&node->state, interface), moment(at).real_ns);
	record(&wires.ends[at], &punted, NULL);
}

/* Runs both ends. Each packet takes one tick, and the NAT passes only its present mapping. */
static void run(uint64_t duration_ns)
{
	for (const uint64_t end_ns = wires.now_ns + duration_ns; wires.now_ns < end_ns;) {
		wires.now_ns += SIM_TICK_NS;
		for (const size_t last = wires.n_sent; wires.n_carried < last; wires.n_carried++) {
			const struct sent *sent = &wires.sent[wires.n_carried];

			if (sent->len + OUTER_LEN <= wires.mtu &&
			    (sent->from == NEAR || pv_endpoint_is_at(&sent->to, &wires.nat)))
				deliver(sent, wires.nat);
		}
		for (unsigned int at = 0; at < 2; at++)
			if (!wires.ends[at].is_old)
				pv_link_watch_tick(wires.ends[at].watch, sim.at[at].live.config,
						   moment(at));
	}
}

static void start(bool roaming)
{
	wires = (struct wires){ .mtu = 1500, .now_ns = SECONDS(100) };
	assert_true(sim_plan(&sim, "epic-l3", 1, 1500));
	if (roaming) {
		sim_edit(&sim, SIM_NETWORK, "address: 198.18.1.1", "address: any");
		sim_edit(&sim, NEAR, "port: east}", "port: east, address: 10.0.0.2}");
		wires.nat = endpoint(1, 4000);
	}
	sim_start(&sim);
	restart(NEAR);
	restart(FAR);
}

static int stop(void **state)
{
	(void)state;
	for (unsigned int at = 0; at < 2; at++)
		pv_link_watch_free(wires.ends[at].watch);
	wires = (struct wires){ 0 };
	sim_down(&sim);
	return 0;
}

static void assert_far_sends_to(struct pv_endpoint expected)
{
	const struct pv_link_report seen = report(FAR);

	assert_memory_equal(&seen.facts.endpoint, &expected, sizeof(expected));
}

static void each_end_reports_the_others_clock(void **state)
{
	(void)state;
	start(false);
	run(SECONDS(2));
	assert_true(report(NEAR).answers && report(FAR).answers);
	assert_in_range(report(NEAR).rtt_ns, 2 * SIM_TICK_NS - 10, 2 * SIM_TICK_NS + 10);
	assert_in_range(report(NEAR).clock_offset_ns + 10, 0, 20);
	assert_string_equal(wires.ends[NEAR].log, "");

	wires.ends[FAR].clock_ns = HOUR_NS;
	run(SECONDS(2));
	assert_in_range(report(NEAR).clock_offset_ns - HOUR_NS + 10, 0, 20);
	assert_in_range(report(FAR).clock_offset_ns + HOUR_NS + 10, 0, 20);
	assert_contains(wires.ends[NEAR].log, "to dst: its clock is 3600.000 s ahead of");
	assert_contains(wires.ends[FAR].log, "to src: its clock is 3600.000 s behind");

	wires.ends[FAR].clock_ns = 0;
	run(SECONDS(2));
	assert_contains(wires.ends[NEAR].log, "its clock agrees");
	wires.mtu = 0;
	run(SECONDS(6));
	assert_false(report(NEAR).answers || report(NEAR).facts.ignores_ecn);
}

static void a_roaming_end_is_followed_through_restarts_and_wrong_clocks(void **state)
{
	(void)state;
	start(true);
	assert_far_sends_to((struct pv_endpoint){ 0 });
	for (uint8_t i = 1; i <= 8; i++) {
		wires.nat = endpoint(i / 2, 4000 + i % 2);
		wires.ends[i % 2].clock_ns = (i % 3 - 1) * HOUR_NS;
		if (i > 4)
			restart(i % 2);
		sim.at[FAR].live.node->changed = false;
		run(300 * PV_NS_PER_MS);
		assert_far_sends_to(wires.nat);
		assert_true(sim.at[FAR].live.node->changed);
		run(SECONDS(1));
	}
	assert_contains(wires.ends[FAR].log, "to src: it is now at 203.0.113.4, port 4000");
	wires.mtu = 0;
	run(SECONDS(6));
	assert_contains(wires.ends[NEAR].log, "UDP passes to and from port 7253 of 198.18.1.2");
	assert_far_sends_to(wires.nat);
}

/* Sends all packets up to now again, from each place where the near end has been and a third. */
static void replay_all(struct pv_endpoint expected)
{
	const size_t count = wires.n_sent;

	for (uint8_t host = 1; host <= 3; host++) {
		for (size_t i = 0; i < count; i++) {
			deliver(&wires.sent[i], endpoint(host, 4000));
			assert_far_sends_to(expected);
		}
	}
	/* The answers to those, with their cookies, reach the near end too. */
	for (size_t i = count; i < wires.n_sent; i++)
		if (wires.sent[i].from == FAR)
			deliver(&wires.sent[i], wires.nat);
	wires.n_carried = wires.n_sent;
}

static void no_replay_moves_a_link(void **state)
{
	size_t next;

	(void)state;
	start(true);
	run(400 * PV_NS_PER_MS);
	wires.nat = endpoint(2, 4000);
	run(500 * PV_NS_PER_MS);
	replay_all(wires.nat);
	next = wires.n_sent;
	run(SECONDS(1));
	for (; next < wires.n_sent; next++)
		assert_int_equal(pv_get64(&wires.sent[next].bytes.cookie), 0);
	assert_int_equal(report(FAR).moves, 2);

	restart(FAR);
	pv_link_watch_tick(wires.ends[FAR].watch, sim.at[FAR].live.config, moment(FAR));
	replay_all((struct pv_endpoint){ 0 });
}

static void a_hello_that_was_held_back_goes_stale(void **state)
{
	struct sent *proof = NULL;

	(void)state;
	start(true);
	run(SECONDS(1));
	wires.nat = endpoint(2, 4000);
	while (proof == NULL) {
		run(SIM_TICK_NS);
		for (size_t i = wires.n_carried; i < wires.n_sent; i++)
			if (wires.sent[i].from == NEAR &&
			    pv_get64(&wires.sent[i].bytes.cookie) != 0)
				proof = &wires.sent[i];
	}
	wires.mtu = 0;
	run(SECONDS(10));
	deliver(proof, wires.nat);
	assert_far_sends_to(endpoint(1, 4000));
}

/* The far end is r1. First src is the near end, and then dst, at the same endpoint. */
static void a_neighbor_takes_over_the_port_that_another_has_lost(void **state)
{
	struct pv_link_report of_src;

	(void)state;
	wires = (struct wires){ .mtu = 1500, .now_ns = SECONDS(100), .nat = endpoint(1, 4000) };
	assert_true(sim_plan(&sim, "epic-l3", 2, 1500));
	sim_edit(&sim, SIM_NETWORK, "address: 198.18.1.1", "address: any");
	sim_edit(&sim, SIM_NETWORK, "address: 198.18.2.2", "address: any");
	sim_edit(&sim, SIM_NETWORK, "address: 198.18.2.1", "address: 198.18.1.2");
	sim_edit(&sim, 0, "port: east}", "port: east, address: 10.0.0.2}");
	sim_edit(&sim, 2, "port: west}", "port: west, address: 10.0.0.3}");
	sim_start(&sim);
	restart(FAR);
	for (unsigned int turn = 0; turn < 2; turn++) {
		restart(NEAR);
		run(SECONDS(1));
		assert_far_sends_to(wires.nat);
		PV_SWAP(sim.at[0].live, sim.at[2].live);
	}
	of_src = pv_link_watch_report(wires.ends[FAR].watch, link_to(1));
	assert_int_equal(of_src.moves, 1);
	assert_int_equal(of_src.facts.endpoint.address.len, 0);
}

static void release_0_1_gets_no_ecn_until_it_is_upgraded(void **state)
{
	(void)state;
	start(false);
	wires.ends[FAR].is_old = true;
	run(SECONDS(6));
	assert_true(report(NEAR).facts.ignores_ecn);
	assert_contains(wires.ends[NEAR].log, "it runs release 0.1");
	wires.ends[FAR].is_old = false;
	run(100 * PV_NS_PER_MS);
	assert_false(report(NEAR).facts.ignores_ecn);
}

/* Tells the near end of an ICMP error, and returns its MTU once it has tested that. */
static unsigned int claim(uint16_t mtu)
{
	const struct pv_agent_packet none = { .interface = PV_LAB_EAST };

	assert_true(pv_link_watch_take(wires.ends[NEAR].watch, &none,
				       &(struct pv_link_note){ .mtu = mtu }, moment(NEAR)));
	run(SECONDS(1));
	return report(NEAR).mtu;
}

static void only_true_icmp_lowers_the_mtu_and_tests_raise_it(void **state)
{
	(void)state;
	start(false);
	run(SECONDS(1));
	assert_int_equal(claim(1400), 1500);
	assert_string_equal(wires.ends[NEAR].log, "");
	wires.mtu = 1400;
	assert_int_equal(claim(1399), 1500);
	assert_int_equal(claim(1400), 1400);
	assert_contains(wires.ends[NEAR].log, "reports an MTU of 1400, and not 1500");
	assert_int_equal(sim.at[NEAR].live.node->state.links[PV_LAB_EAST].shortfall, 100);
	assert_int_equal(claim(1450), 1400);
	run(PV_LINK_RETEST_NS);
	assert_int_equal(report(NEAR).mtu, 1400);
	wires.mtu = 1450;
	assert_int_equal(claim(1450), 1450);
	wires.mtu = 1500;
	run(PV_LINK_RETEST_NS);
	assert_int_equal(report(NEAR).mtu, 1500);
	assert_contains(wires.ends[NEAR].log, "its full MTU of 1500 again");
}

static void without_probes_a_path_follows_its_first_link(void **state)
{
	unsigned int full;

	(void)state;
	assert_true(sim_plan(&sim, "epic-l3", 1, 1500, "probe_interval=off"));
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	full = sim_report(&sim, 0).session->mtu;
	for (int shortfall = 200; shortfall >= 0; shortfall -= 100) {
		sim.at[NEAR].live.node->state.links[PV_LAB_EAST].shortfall = shortfall;
		sim_run(&sim, SIM_TICK_NS);
		assert_int_equal(sim_report(&sim, 0).session->mtu, full - shortfall);
	}
}

static bool lose_long_pieces(struct sim *lab, const struct sim_frame *frame)
{
	const bool lost = frame->len > PV_MIN_LINK_MTU - OUTER_LEN &&
			  ((const struct pv_header *)frame->bytes)->kind == PV_KIND_CONTROL;

	*(unsigned int *)lab->context += lost;
	return !lost;
}

static void set_up_crosses_links_that_are_narrower_than_anyone_knows(void **state)
{
	static unsigned int lost;

	(void)state;
	assert_true(sim_plan(&sim, "opt", 4, 1500));
	sim.tap = lose_long_pieces;
	sim.context = &lost;
	sim_start(&sim);
	sim_await(&sim, SECONDS(3));
	assert_true(lost != 0 && sim_carries(&sim));
	for (unsigned int hop = 0; hop <= 4; hop++)
		assert_int_equal(
			sim_counters(&sim, hop)->invalid + sim_counters(&sim, hop)->replayed, 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, stop)
	const struct CMUnitTest tests[] = {
		TEST(each_end_reports_the_others_clock),
		TEST(a_roaming_end_is_followed_through_restarts_and_wrong_clocks),
		TEST(no_replay_moves_a_link),
		TEST(a_hello_that_was_held_back_goes_stale),
		TEST(a_neighbor_takes_over_the_port_that_another_has_lost),
		TEST(release_0_1_gets_no_ecn_until_it_is_upgraded),
		TEST(only_true_icmp_lowers_the_mtu_and_tests_raise_it),
		TEST(without_probes_a_path_follows_its_first_link),
		TEST(set_up_crosses_links_that_are_narrower_than_anyone_knows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

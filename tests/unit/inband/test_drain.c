/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Draining a router. The path 'main' crosses r1 and r2, and its backup 'spare' avoids r2. Notices
 * reach the source only through r1, and have two ways to get there.
 *
 *   src ===== r1 ===== r2 ===== dst
 *              \_______________/
 */
#include "tests/unit/support/sim.h"

enum {
	SRC,
	R1,
	R2,
	DST
};

#define LOG_OF(hop) sim.at[hop].log

static struct sim sim;
static unsigned int sent; /* in each direction */

static struct {
	bool r2_is_off;
	bool spare_is_cut;
	bool r1_is_old;		   /* it passes on no notices */
	unsigned int across_r2[2]; /* packets of data, by the link that they come on */
	unsigned int notices;
	struct pv_drain_notice notice; /* the last one that the source has got */
} wire;

static bool watch(struct sim *in, const struct sim_frame *frame)
{
	const struct pv_piece *piece = (const struct pv_piece *)frame->bytes;
	const bool notice = piece->common.kind == PV_KIND_CONTROL && piece->count == 0 &&
			    piece->index == PV_DRAIN_NOTICE;
	const bool from_r2 = (frame->to == R1 && frame->interface == PV_LAB_EAST) ||
			     (frame->to == DST && frame->interface == PV_LAB_WEST);

	(void)in;
	wire.notices += notice;
	if (notice && frame->to == SRC && !frame->posted)
		memcpy(&wire.notice, piece + 1, sizeof(wire.notice));
	if (frame->to == R2 && piece->common.kind == PV_KIND_DATA)
		wire.across_r2[frame->interface == PV_LAB_EAST]++;
	return !(wire.r2_is_off && (frame->to == R2 || from_r2)) &&
	       !(wire.spare_is_cut && frame->interface > PV_LAB_EAST) &&
	       !(wire.r1_is_old && notice && frame->to == R1);
}

static void plan(const char *protocol)
{
	assert_true(sim_plan(&sim, protocol, DST, 1500));
	sim_edit(&sim, SIM_NETWORK, "links:\n",
		 "links:\n  - mtu: 1500\n    ends:\n"
		 "      - {node: r1, interface: 3, address: 198.18.9.1}\n"
		 "      - {node: dst, interface: 3, address: 198.18.9.2}\n");
	sim_edit(&sim, R1, "links:\n", "links:\n  - {peer: dst, port: east}\n");
	sim_edit(&sim, DST, "links:\n", "links:\n  - {peer: r1, port: west}\n");
	sim_edit(&sim, SRC, "::/0\"]", "::/0\"]\n    backups: [{name: spare, via: r1}]");
	memset(&wire, 0, sizeof(wire));
	sent = 0;
	sim.tap = watch;
}

static void start(void)
{
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
}

static void drain(unsigned int hop, bool draining)
{
	struct pv_error error;

	assert_int_equal(pv_agent_drain(sim.at[hop].live.agent, draining, sim.now_ns, &error), 0);
}

/* Sends a packet each way in every few ticks. The families with public keys are slow. */
static void run_traffic(uint64_t duration_ns)
{
	const uint64_t step_ns = SIM_TICK_NS * (sim.lab.protocol->precomputes ? 25 : 1);

	for (uint64_t left = duration_ns / step_ns; left > 0; left--, sent++) {
		sim_send(&sim, SRC, 1);
		sim_send(&sim, DST, 1);
		sim_run(&sim, step_ns);
	}
}

static void assert_no_loss(void)
{
	sim_run(&sim, 10 * SIM_TICK_NS);
	assert_int_equal(sim.at[DST].delivered, sent);
	assert_int_equal(sim.at[SRC].delivered, sent);
}

static void assert_both_ends_take(const char *path)
{
	for (unsigned int hop = SRC; hop <= DST; hop += DST)
		if (strcmp(sim.at[hop].live.workers->routes[0].session->name, path) != 0)
			fail_msg("%s: node %u does not take '%s': %s", sim.lab.protocol->name, hop,
				 path, LOG_OF(SRC));
}

static bool traffic_remains_at(unsigned int hop)
{
	return pv_remains(sim.at[hop].live.workers->worker->remaining.last_ns, sim.now_ns);
}

/* Drains r2, keeps it away for @away_ns, and starts it again, all under traffic. */
static void restart_drained(uint64_t away_ns)
{
	run_traffic(SECONDS(1) / 2);
	assert_true(wire.across_r2[0] != 0 && wire.across_r2[1] != 0);
	drain(R2, true);
	run_traffic(SECONDS(1) / 4);
	assert_both_ends_take("spare");
	assert_string_equal(sim_report(&sim, 0).drained_by, "r2");
	assert_null(sim_report(&sim, 1).drained_by);
	assert_contains(LOG_OF(SRC), "r2 is draining, and no traffic of this source crosses it");
	memset(wire.across_r2, 0, sizeof(wire.across_r2));
	run_traffic(PV_REMAINING_NS);
	assert_int_equal(wire.across_r2[0] + wire.across_r2[1], 0);
	assert_false(traffic_remains_at(R2));
	assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_UP);

	wire.r2_is_off = true;
	run_traffic(away_ns);
	sim_restart(&sim, R2);
	wire.r2_is_off = false;
	run_traffic(PV_DRAIN_HOLD_NS + SECONDS(3));
	assert_both_ends_take("main");
	assert_null(sim_report(&sim, 0).drained_by);
	assert_no_loss();
	assert_int_equal(sim_counters(&sim, SRC)->failovers, 2);
	assert_int_equal(sim_counters(&sim, SRC)->invalid, 0);
	sim_down(&sim);
}

static void a_drained_router_restarts_without_loss_in_every_family(void **state)
{
	static const char *const protocols[] = { "epic-l0", "epic-l3",	"opt-ext",   "opt-retro",
						 "icing",   "symphony", "atomos-sas" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		plan(protocols[i]);
		start();
		restart_drained(SECONDS(1) / 2);
	}
}

static void provisioned_paths_move_too_and_wait_for_a_router_that_stays_away(void **state)
{
	static const char *const protocols[] = { "epic-l4", "opt", "icing", "symphony-pr" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		plan(protocols[i]);
		sim_provision(&sim);
		start();
		restart_drained(PV_DRAIN_HOLD_NS + SECONDS(2));
	}
}

static void a_router_that_is_a_source_too_drains_only_what_it_relays(void **state)
{
	(void)state;
	plan("opt-ext");
	sim_edit(&sim, R2, "role: router",
		 "role: [source, router]\n"
		 "paths: [{name: own, to: dst, protocol: opt-ext, prefixes: 10.0.0.0/8}]");
	sim_edit(&sim, DST, "sources: [src]", "sources: [src, r2]");
	sim_edit(&sim, DST, "\n\n# Capture",
		 "\n  - {name: r2, prefixes: 10.9.0.0/16}\n\n# Capture");
	start();
	assert_int_equal(pv_agent_report(sim.at[R2].live.agent, 0).health, PV_HEALTH_UP);
	restart_drained(SECONDS(1) / 2);
}

static void a_drain_outlasts_reloads_and_a_restart_of_the_source_until_it_is_undone(void **state)
{
	(void)state;
	plan("opt-ext");
	sim_edit(&sim, DST, "  - name: src\n", "  - name: src\n    return_path: main\n");
	start();
	drain(R2, true);
	run_traffic(SECONDS(1));
	for (unsigned int hop = SRC; hop <= DST; hop++) {
		sim_reload(&sim, hop);
		assert_string_equal(sim_report(&sim, 0).drained_by, "r2");
		run_traffic(SECONDS(2));
		assert_both_ends_take("spare");
	}
	assert_no_loss();
	assert_int_equal(sim_counters(&sim, SRC)->failovers, 1);

	sim_restart(&sim, SRC);
	sim_run(&sim, SECONDS(3));
	assert_both_ends_take("spare");
	sent = sim.at[DST].delivered = 0;
	drain(R2, false);
	run_traffic(SECONDS(1));
	assert_null(sim_report(&sim, 0).drained_by);
	assert_contains(LOG_OF(SRC), "r2 is no longer draining");
	assert_both_ends_take("spare"); /* until the path has answered for two seconds */
	run_traffic(SECONDS(2));
	assert_both_ends_take("main");
	assert_no_loss();
	wire.notices = 0;
	sim_run(&sim, SECONDS(2));
	assert_int_equal(wire.notices, 0);
	sim_down(&sim);
}

static void assert_traffic_stays_on(unsigned int hop)
{
	drain(hop, true);
	run_traffic(SECONDS(3));
	assert_both_ends_take("main");
	assert_no_loss();
	assert_true(traffic_remains_at(hop));
}

static void traffic_without_a_way_round_stays_and_the_router_sees_it(void **state)
{
	const struct pv_remaining *remaining;

	(void)state;
	plan("epic-l3");
	start();
	assert_traffic_stays_on(R1);
	assert_contains(LOG_OF(SRC), "r1 is draining, but the traffic of 'main' stays on it");
	remaining = &sim.at[R1].live.workers->worker->remaining;
	assert_int_equal(remaining->slots[0].packets + remaining->slots[1].packets, 2 * sent);
	/* A path that is in use counts while it is idle too. */
	sim_run(&sim, 2 * PV_REMAINING_NS);
	assert_true(traffic_remains_at(R1));
	drain(R1, false);

	wire.spare_is_cut = true;
	sim_run(&sim, SECONDS(3));
	assert_traffic_stays_on(R2);
	wire.spare_is_cut = false;
	run_traffic(SECONDS(3));
	assert_both_ends_take("spare");
	assert_no_loss();
	/* A draining router is still better than a dead backup. */
	wire.spare_is_cut = true;
	sim_run(&sim, SECONDS(2));
	assert_both_ends_take("main");
	sim_down(&sim);

	plan("epic-l3");
	wire.r1_is_old = true;
	start();
	assert_traffic_stays_on(R2);
	sim_down(&sim);

	/* The source would drop these packets on the backup. */
	plan("epic-l3");
	sim_edit(&sim, SRC, "role:", "require: [{prefixes: 10.0.0.0/8, must_pass: r2}]\nrole:");
	start();
	assert_traffic_stays_on(R2);
	sim_down(&sim);
}

/* Has r1 hand the source the first @len bytes of @notice, under the key of their link. */
static void post(const struct pv_drain_notice *notice, size_t len)
{
	const struct pv_live_node *r1 = &sim.at[R1].live;
	struct {
		struct pv_piece piece;
		struct pv_drain_notice notice;
	} packet = { { .index = PV_DRAIN_NOTICE }, *notice };

	pv_piece_finish(&packet.piece, len, r1->node, r1->config->self->id,
			pv_snapshot_link(&r1->node->state, PV_LAB_WEST), sim.now_ns);
	sim_post(&sim, SRC, PV_LAB_EAST, &packet, sizeof(packet.piece) + len);
}

/* Returns a notice that node @named is draining, with the signature of node @signer. */
static struct pv_drain_notice make_notice(unsigned int named, unsigned int signer, uint64_t time_ns)
{
	struct pv_drain_notice notice = { .draining = 1 };
	struct pv_writer out = { notice.signature, sizeof(notice.signature), 0, false };

	pv_put32(&notice.router, sim.at[named].live.config->self->id);
	pv_put64(&notice.time_ns, time_ns);
	pv_sign(&out, &sim.at[signer].live.node->identity, "pathval 2 drain", NULL,
		(struct pv_span){ (const uint8_t *)&notice,
				  offsetof(struct pv_drain_notice, signature) });
	return notice;
}

static void assert_moves_nothing(struct pv_drain_notice notice, size_t len)
{
	post(&notice, len);
	sim_run(&sim, 2 * SIM_TICK_NS);
	assert_null(sim_report(&sim, 0).drained_by);
}

static void only_a_routers_own_fresh_notice_moves_the_paths_across_it(void **state)
{
	const struct pv_agent_counters *counters;
	struct pv_drain_notice notice;
	struct pv_error error;

	(void)state;
	plan("epic-l3");
	start();
	counters = sim_counters(&sim, SRC);
	assert_int_equal(pv_agent_drain(sim.at[DST].live.agent, true, sim.now_ns, &error), -EINVAL);
	assert_moves_nothing(make_notice(DST, DST, sim.now_ns), sizeof(notice));
	assert_int_equal(counters->invalid, 0);

	assert_moves_nothing(make_notice(R2, R1, sim.now_ns), sizeof(notice));
	assert_moves_nothing(make_notice(R2, R2, sim.now_ns), sizeof(notice) - 1);
	for (size_t i = 0; i < offsetof(struct pv_drain_notice, signature); i++) {
		notice = make_notice(R2, R2, sim.now_ns);
		((uint8_t *)&notice)[i] ^= 1;
		assert_moves_nothing(notice, sizeof(notice));
	}
	assert_int_equal(counters->invalid + counters->replayed, 2 + 13);
	assert_moves_nothing(make_notice(R2, R2, sim.now_ns - SECONDS(5)), sizeof(notice));
	assert_moves_nothing(make_notice(R2, R2, sim.now_ns + SECONDS(5)), sizeof(notice));

	/* A copy of a true notice does not undo the router's later word. */
	drain(R2, true);
	sim_run(&sim, 5 * SIM_TICK_NS);
	assert_non_null(sim_report(&sim, 0).drained_by);
	notice = wire.notice;
	drain(R2, false);
	sim_run(&sim, 5 * SIM_TICK_NS);
	assert_moves_nothing(notice, sizeof(notice));

	/* A router that floods is cut off at its rate, and one that falls silent is forgotten. */
	for (unsigned int i = 0; i < 100; i++) {
		notice = make_notice(R1, R1, sim.now_ns + i);
		post(&notice, sizeof(notice));
	}
	sim_run(&sim, SIM_TICK_NS);
	assert_int_equal(counters->limited, 100 - 16);
	assert_string_equal(sim_report(&sim, 0).drained_by, "r1");
	sim_run(&sim, PV_DRAIN_HOLD_NS + SIM_TICK_NS);
	assert_null(sim_report(&sim, 0).drained_by);
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_drained_router_restarts_without_loss_in_every_family),
		cmocka_unit_test(provisioned_paths_move_too_and_wait_for_a_router_that_stays_away),
		cmocka_unit_test(a_router_that_is_a_source_too_drains_only_what_it_relays),
		cmocka_unit_test(
			a_drain_outlasts_reloads_and_a_restart_of_the_source_until_it_is_undone),
		cmocka_unit_test(traffic_without_a_way_round_stays_and_the_router_sees_it),
		cmocka_unit_test(only_a_routers_own_fresh_notice_moves_the_paths_across_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Traffic comes back after any node's clock has been wrong, and no packet is delivered twice. */
#include "tests/unit/support/sim.h"

#define HOPS 2
#define ALL_NODES ((1U << (HOPS + 1)) - 1)

static struct sim sim;

/* How the next lab gets its sessions. */
static enum {
	IN_BAND,
	SHORT_EPOCHS,
	PROVISIONED,
	SETUPS
} setup;

/* The data that has reached the destination's link. */
static struct wire recorded[64];
static unsigned int n_recorded;

static bool record(struct sim *in, const struct sim_frame *frame)
{
	(void)in;
	if (frame->to == HOPS && !frame->posted && n_recorded < PV_COUNT(recorded) &&
	    ((const struct pv_header *)frame->bytes)->kind == PV_KIND_DATA) {
		recorded[n_recorded].len = frame->len;
		memcpy(recorded[n_recorded++].bytes, frame->bytes, frame->len);
	}
	return true;
}

/* Shows the destination all recorded packets again. It may take those that it refused before. */
static void replay(void)
{
	/* Without stamps, a protocol does not claim to notice copies. */
	for (unsigned int i = 0; sim.lab.protocol->stamped && i < n_recorded; i++)
		sim_post(&sim, HOPS, PV_LAB_WEST, recorded[i].bytes, recorded[i].len);
	sim_run(&sim, SIM_TICK_NS);
	assert_in_range(sim.at[HOPS].unwrapped, 0, n_recorded);
}

/* Sends a packet each way twice a second, and returns whether the last two have arrived. */
static bool run_traffic(unsigned int seconds)
{
	bool carries = false;

	for (unsigned int i = 0; i < 2 * seconds; i++) {
		sim_run(&sim, 370 * PV_NS_PER_MS);
		sim.at[0].delivered = sim.at[HOPS].delivered = 0;
		sim_send(&sim, 0, 1);
		sim_send(&sim, HOPS, 1);
		sim_run(&sim, 120 * PV_NS_PER_MS);
		carries = sim.at[0].delivered == 1 && sim.at[HOPS].delivered == 1;
		replay();
	}
	return carries;
}

static void set_clocks(unsigned int nodes, int64_t error_s)
{
	for (unsigned int hop = 0; hop <= HOPS; hop++)
		sim.clock_error_ns[hop] = nodes >> hop & 1 ? error_s * (int64_t)PV_NS_PER_S : 0;
}

/*
 * Returns whether the path is up. If it came up while a node still dropped packets as too old, it
 * has been judged lossy, and needs four seconds of trials first.
 */
static bool is_up_soon(void)
{
	return sim_report(&sim, 0).health == PV_HEALTH_UP ||
	       (run_traffic(5) && sim_report(&sim, 0).health == PV_HEALTH_UP);
}

/* Makes the clocks of @nodes wrong for some @seconds, which may begin before they start. */
static void try_step(const char *protocol, unsigned int nodes, int64_t error_s,
		     unsigned int seconds, bool from_start)
{
	assert_true(sim_plan(&sim, protocol, HOPS, 1500,
			     setup == SHORT_EPOCHS ? "epoch_length=10s" : NULL));
	if (setup == PROVISIONED)
		sim_provision(&sim);
	n_recorded = 0;
	sim.tap = record;
	set_clocks(from_start ? nodes : 0, error_s);
	sim_start(&sim);
	if (!from_start)
		assert_true(run_traffic(2));
	set_clocks(nodes, error_s);
	run_traffic(seconds);
	set_clocks(0, 0);
	if (!run_traffic(4) || !run_traffic(1) || !is_up_soon())
		fail_msg("%s, set-up %d, nodes %#x, %+lld s for %u s%s:\n%s\n%s\n%s", protocol,
			 setup, nodes, (long long)error_s, seconds,
			 from_start ? " from the start" : "", sim.at[0].log, sim.at[1].log,
			 sim.at[2].log);
	sim_down(&sim);
}

static void traffic_returns_after_any_nodes_clock_was_wrong(void **state)
{
	static const int64_t errors_s[] = { 3600, -3600, 2, -2, 40000000, -40000000 };

	(void)state;
	for (unsigned int nodes = 1; nodes <= ALL_NODES; nodes++) {
		for (size_t i = 0; i < PV_COUNT(errors_s); i++) {
			for (setup = 0; setup < SETUPS; setup++)
				try_step("epic-l3", nodes, errors_s[i], 1, false);
			setup = IN_BAND;
			try_step("epic-l3", nodes, errors_s[i], 6, i & 2);
		}
		try_step("epic-l3", nodes, 3600, 3, true);
		try_step("epic-l3", nodes, -3600, 3, true);
	}
}

static void every_protocol_survives_a_step(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol)
		for (unsigned int hop = 0; hop <= HOPS; hop++)
			try_step(protocol->name, 1U << hop, 3600, 1, false);
}

static void packets_from_a_time_ahead_are_not_delivered_again_when_it_comes(void **state)
{
	(void)state;
	sim_up(&sim, "epic-l3", HOPS);
	n_recorded = 0;
	sim.tap = record;
	set_clocks(ALL_NODES, 15);
	assert_true(run_traffic(2));
	set_clocks(0, 0);
	assert_true(run_traffic(4));
	assert_contains(sim.at[HOPS].log, "the clock has been set back by 15.0 s");
	sim.tap = NULL;
	for (int tick = 0; tick < 1800; tick++)
		replay();
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(traffic_returns_after_any_nodes_clock_was_wrong),
		cmocka_unit_test(every_protocol_survives_a_step),
		cmocka_unit_test(packets_from_a_time_ahead_are_not_delivered_again_when_it_comes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

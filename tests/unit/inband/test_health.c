/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What the two ends make of a link that loses, spoils, delays or limits packets.
 *
 *   src ===== r1 ==x== dst     'main' suffers at x, and its backup 'spare' does not
 */
#include <stdlib.h>

#include "inband/peer_health.h"
#include "tests/unit/support/sim.h"

#define HOPS 2
#define DATA_LEN 400
#define MS(n) (PV_NS_PER_MS * (n))

static struct sim sim;

/* What the link at x does. */
static struct {
	bool reverse;	/* it acts on packets toward the source, and not on the others */
	bool spare_too; /* it acts on the backup as well */
	bool drop_data; /* it passes only probes and set-up */
	unsigned int
		filtered;     /* the percentage of data that a firewall drops, which is no trials */
	bool spoil_data;      /* it flips a bit in each payload of data */
	size_t mtu;	      /* or 0 */
	unsigned int percent; /* of all packets, lost at random */
	bool slow; /* it passes one packet in each tick, from a queue that drops at its tail */
	struct wire queue[10];
	unsigned int first, len;
	unsigned int seed;
} wire;

static bool suffer(struct sim *in, const struct sim_frame *frame)
{
	const struct pv_header *header = (const struct pv_header *)frame->bytes;
	const bool data = header->kind == PV_KIND_DATA;

	if (frame->posted || frame->to != (wire.reverse ? 0 : HOPS) ||
	    (header->protocol != in->lab.protocol->id && !wire.spare_too))
		return true;
	if (wire.slow && wire.len < PV_COUNT(wire.queue)) {
		struct wire *last = &wire.queue[(wire.first + wire.len++) % PV_COUNT(wire.queue)];

		memcpy(last->bytes, frame->bytes, last->len = frame->len);
	}
	if (data &&
	    frame->bytes[frame->len - pv_get16(&header->payload_len)] >> 1 != PV_TRIAL_TYPE >> 1 &&
	    (unsigned int)rand_r(&wire.seed) % 100 < wire.filtered)
		return false;
	if (wire.spoil_data && data)
		((uint8_t *)frame->bytes)[frame->len - 1] ^= 1;
	return !wire.slow && !(wire.drop_data && data) &&
	       (wire.mtu == 0 || frame->len <= wire.mtu) &&
	       (unsigned int)rand_r(&wire.seed) % 100 >= wire.percent;
}

static void start(const char *protocol)
{
	const char *spare = strcmp(protocol, "opt") != 0 ? "opt" : "epic-l3";
	char old[64], new[200];

	assert_true(sim_plan(&sim, protocol, HOPS, 1500));
	snprintf(new, sizeof(new), "::/0\"]\n    backups: [{name: spare, via: r1, protocol: %s}]",
		 spare);
	sim_edit(&sim, 0, "::/0\"]", new);
	snprintf(old, sizeof(old), "[%s]", protocol);
	snprintf(new, sizeof(new), "[%s, %s]", protocol, spare);
	for (unsigned int hop = 1; hop <= HOPS; hop++)
		sim_edit(&sim, hop, old, new);
	memset(&wire, 0, sizeof(wire));
	sim.tap = suffer;
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_UP);
	assert_int_equal(sim_report(&sim, 1).health, PV_HEALTH_UP);
}

/* Sends @rate packets a second over the link at x, in the direction in which it acts. */
static void run_traffic(uint64_t duration_ns, unsigned int rate, uint32_t len)
{
	for (uint64_t tick = 0; tick < duration_ns / SIM_TICK_NS; tick++) {
		/* Every other tick has none, so that a probe can find room in a full queue. */
		if (tick % 2 == 0)
			sim_send_sized(&sim, wire.reverse ? HOPS : 0,
				       (tick + 2) * rate / 100 - tick * rate / 100, len);
		if (wire.len != 0) {
			const struct wire *first = &wire.queue[wire.first++ % PV_COUNT(wire.queue)];

			sim_post(&sim, HOPS, PV_LAB_WEST, first->bytes, first->len);
			wire.len--;
		}
		sim_run(&sim, SIM_TICK_NS);
	}
}

static const struct pv_session *route_at(unsigned int hop)
{
	return sim.at[hop].live.workers->routes[0].session;
}

static void assert_both_ends_take(const char *path)
{
	for (unsigned int hop = 0; hop <= HOPS; hop += HOPS)
		if (strcmp(route_at(hop)->name, path) != 0)
			fail_msg("%s: node %u does not take '%s': %s", sim.lab.protocol->name, hop,
				 path, sim.at[0].log);
}

/* Returns the destination's view of the main path. */
static struct pv_path_report destination_report(void)
{
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &sim.at[HOPS].live.node->state)
		if (!session->backup)
			return pv_peer_health_report(&sim.at[HOPS].live.agent->sessions, session);
	abort();
}

static void a_path_that_drops_its_data_is_left_in_every_protocol(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		start(protocol->name);
		wire.drop_data = true;
		run_traffic(SECONDS(3), 10, 100);
		assert_both_ends_take("spare");
		assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_DOWN);
		assert_int_equal(destination_report().health, PV_HEALTH_DOWN);
		assert_contains(sim.at[0].log, "'main' is down: it loses");
		assert_contains(sim.at[HOPS].log, "'main' of src is down");
		sim_down(&sim);
	}
}

static void a_lossy_path_gets_its_traffic_back_only_once_it_carries_data(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 8; i++) {
		start("epic-l3");
		wire.reverse = i & 1;
		wire.drop_data = i / 2 == 0;
		wire.spoil_data = i / 2 == 1;
		wire.mtu = i / 2 == 2 ? 200 : 0;
		wire.percent = i / 2 == 3 ? 30 : 0;
		run_traffic(SECONDS(3), 50, DATA_LEN);
		assert_both_ends_take("spare");
		assert_int_equal(sim_report(&sim, 0).health,
				 wire.percent != 0 ? PV_HEALTH_DEGRADED : PV_HEALTH_DOWN);
		run_traffic(SECONDS(40), 50, DATA_LEN);
		assert_int_equal(sim_counters(&sim, 0)->failovers, 1);

		memset(&wire, 0, sizeof(wire));
		run_traffic(SECONDS(15), 50, DATA_LEN);
		assert_both_ends_take("main");
		assert_int_equal(sim_report(&sim, 0).session->mtu,
				 sim_report(&sim, 0).session->max_mtu);
		sim_down(&sim);
	}
}

static void a_firewalls_drops_are_no_loss_but_a_sick_link_beside_it_is(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 4; i++) {
		start("opt-ext");
		((struct pv_net_node *)sim.at[0].live.config->remotes[0].path.node[1])->service =
			true;
		wire.reverse = i & 1;
		wire.filtered = i & 2 ? 100 : 50;
		run_traffic(SECONDS(8), 50, DATA_LEN);
		assert_int_equal(sim_counters(&sim, 0)->failovers, 0);
		assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_UP);

		wire.drop_data = true;
		run_traffic(SECONDS(3), 50, DATA_LEN);
		assert_both_ends_take("spare");

		wire.drop_data = false;
		run_traffic(SECONDS(15), 50, DATA_LEN);
		assert_both_ends_take("main");
		sim_down(&sim);
	}
}

static void a_degraded_path_stays_in_use_if_its_backup_is_no_better(void **state)
{
	(void)state;
	start("epic-l3");
	wire.percent = 20;
	wire.spare_too = true;
	run_traffic(SECONDS(30), 200, DATA_LEN);
	for (size_t path = 0; path < 2; path++) {
		assert_int_equal(sim_report(&sim, path).health, PV_HEALTH_DEGRADED);
		assert_in_range(sim_report(&sim, path).loss_percent, 6, 45);
	}
	assert_in_range(sim_counters(&sim, 0)->failovers, 0, 4);
	assert_int_equal(destination_report().health, PV_HEALTH_DEGRADED);
	sim_down(&sim);
}

static void a_full_path_stays_up_and_shows_its_round_trip(void **state)
{
	(void)state;
	for (unsigned int rate = 150; rate <= 2400; rate *= 4) {
		start("epic-l3");
		wire.slow = true;
		run_traffic(SECONDS(15), rate, DATA_LEN);
		assert_int_equal(sim_counters(&sim, 0)->failovers, 0);
		assert_null(strstr(sim.at[0].log, "warning"));
		if (rate == 150) {
			assert_in_range(sim_report(&sim, 0).rtt_ns, MS(50), MS(120));
			assert_in_range(destination_report().rtt_ns, MS(50), MS(120));
		}
		sim_down(&sim);
	}
}

static void slight_loss_changes_nothing(void **state)
{
	(void)state;
	start("epic-l3");
	wire.percent = 1;
	run_traffic(SECONDS(60), 200, DATA_LEN);
	assert_null(strstr(sim.at[0].log, "warning"));
	sim_down(&sim);
}

/* The source reads its own count a moment after an answer, when more may have arrived or not. */
static void packets_that_are_under_way_do_not_count_as_lost_in_each_window(void **state)
{
	struct pv_loss_meter meter = { .primed = false };
	unsigned int verdicts = 0;

	(void)state;
	for (uint32_t i = 0; i <= 100; i++) {
		const struct pv_loss_sample sample = { { 4 * i, 4 * i, i },
						       { 4 * i, 4 * i + (i % 3 == 0 ? 0 : 4), i },
						       MS(1),
						       MS(250) * i };

		verdicts += pv_loss_add(&meter, &sample, MS(250), 64) == PV_LOSS_NONE;
	}
	assert_int_equal(verdicts, 100 / 8);
}

static void both_ends_lower_the_mtu_to_what_passes_and_raise_it_again(void **state)
{
	(void)state;
	for (unsigned int i = 0; i < 4; i++) {
		uint16_t full;

		start(i & 2 ? "symphony" : "epic-l3");
		full = route_at(0)->mtu;
		wire.reverse = i & 1;
		wire.mtu = route_at(0)->header_len + full - 100;
		run_traffic(MS(300), 50, full);
		run_traffic(SECONDS(3), 50, DATA_LEN);
		for (unsigned int hop = 0; hop <= HOPS; hop += HOPS) {
			assert_int_equal(route_at(hop)->mtu, full - 100);
			assert_contains(sim.at[hop].log, "carries 100 bytes less than its mtu");
		}
		assert_int_equal(sim_counters(&sim, 0)->failovers, 0);

		wire.mtu = 0;
		sim_run(&sim, SECONDS(32));
		assert_int_equal(route_at(0)->mtu, full);
		assert_int_equal(route_at(HOPS)->mtu, full);
		sim_down(&sim);
	}
}

static void thousands_of_idle_paths_share_their_probes_and_stay_up(void **state)
{
	enum {
		PATHS = 2500
	};
	static char text[PATHS * 100] = "paths:\n";
	const struct pv_path_state *paths;
	uint32_t before = 0, after = 0;

	(void)state;
	assert_true(sim_plan(&sim, "epic-l3", 1, 1500));
	for (size_t i = 1, len = strlen(text); i < PATHS; i++)
		len += (size_t)snprintf(
			text + len, sizeof(text) - len,
			"  - {name: p%zu, to: dst, protocol: epic-l3, prefixes: 10.%zu.%zu.0/24}\n",
			i, i / 256, i % 256);
	sim_edit(&sim, 0, "paths:\n", text);
	sim_edit(&sim, 1, "    prefixes", "    return_path: main\n    prefixes");
	for (unsigned int hop = 0; hop <= 1; hop++)
		sim_edit(&sim, hop, "max_sessions: 16", "max_sessions: 16384");
	sim_provision(&sim);
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	paths = sim.at[0].live.agent->paths.of;
	for (size_t i = 0; i < PATHS; i++)
		before += paths[i].questions;
	sim_run(&sim, SECONDS(3));
	for (size_t i = 0; i < PATHS; i++) {
		assert_int_equal(sim_report(&sim, i).health, PV_HEALTH_UP);
		after += paths[i].questions;
	}
	assert_in_range(after - before, 3 * 4000, 3 * 5000);
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_that_drops_its_data_is_left_in_every_protocol),
		cmocka_unit_test(a_lossy_path_gets_its_traffic_back_only_once_it_carries_data),
		cmocka_unit_test(a_firewalls_drops_are_no_loss_but_a_sick_link_beside_it_is),
		cmocka_unit_test(a_degraded_path_stays_in_use_if_its_backup_is_no_better),
		cmocka_unit_test(a_full_path_stays_up_and_shows_its_round_trip),
		cmocka_unit_test(thousands_of_idle_paths_share_their_probes_and_stay_up),
		cmocka_unit_test(slight_loss_changes_nothing),
		cmocka_unit_test(packets_that_are_under_way_do_not_count_as_lost_in_each_window),
		cmocka_unit_test(both_ends_lower_the_mtu_to_what_passes_and_raise_it_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests reloads, probes and failover on live nodes while packets are in flight. */
#include <stdlib.h>

#include "tests/unit/support/sim.h"

static struct sim sim;

static struct sim_frame *delayed;

/* Keeps back the last packet of the first full group to the router. */
static bool delay_one(struct sim *in, const struct sim_frame *frame)
{
	unsigned int *count = in->context;

	if (frame->to != 1 || frame->bytes[2] != PV_KIND_DATA || ++*count != 16)
		return true;
	delayed = malloc(sizeof(*frame) + frame->len);
	assert_non_null(delayed);
	memcpy(delayed, frame, sizeof(*frame) + frame->len);
	return false;
}

static void a_group_that_straddles_a_reload_is_whole(void **state)
{
	(void)state;
	for (int provisioned = 0; provisioned < 2; provisioned++) {
		unsigned int count = 0;

		assert_true(sim_plan(&sim, "symphony", 2, 1500, "reassembly_timeout=1s"));
		if (provisioned)
			sim_provision(&sim);
		sim_start(&sim);
		sim_await(&sim, SECONDS(2));
		sim.tap = delay_one;
		sim.context = &count;
		sim_send(&sim, 0, 16 + 5);
		sim_reload(&sim, 0); /* with five packets in a lane */
		sim_run(&sim, SIM_TICK_NS);
		for (int i = 0; i < 3; i++)
			sim_reload(&sim, 1);
		assert_non_null(sim.at[1].live.node->retired);
		assert_int_equal(sim.at[2].delivered, 5);

		sim_post(&sim, 1, PV_LAB_WEST, delayed->bytes, delayed->len);
		sim_run(&sim, 2 * SIM_TICK_NS);
		assert_int_equal(sim.at[2].delivered, 21);
		sim_run(&sim,
			100 * PV_NS_PER_MS); /* until the node next asks what its worker holds */
		assert_null(sim.at[1].live.node->retired);
		free(delayed);
		sim_down(&sim);
	}
}

static void a_reload_keeps_counters_and_confirmations(void **state)
{
	(void)state;
	sim_up(&sim, "epic-l3", 2, "confirm_delay=100ms");
	sim_send(&sim, 0, 7);
	sim_run(&sim, SIM_TICK_NS);
	for (unsigned int hop = 0; hop <= 2; hop++)
		sim_reload(&sim, hop);
	assert_non_null(sim.at[2].live.node->retired);
	sim_run(&sim, SECONDS(1));
	assert_int_equal(sim.at[0].live.workers->worker->counters[0].confirmed, 7);
	assert_int_equal(sim_counters(&sim, 0)->requests, 1);
	sim_down(&sim);
}

static void a_tighter_policy_ends_a_held_session_at_once(void **state)
{
	(void)state;
	for (unsigned int hop = 1; hop <= 2; hop++) {
		sim_up(&sim, "symphony", 2);
		sim_edit(&sim, hop, "sources: [src]", "sources: [dst]");
		sim_reload(&sim, hop);
		assert_false(sim_carries(&sim));
		sim_run(&sim, SECONDS(2));
		assert_contains(sim_report(&sim, 0).trouble, "does not list the source src");
		sim_down(&sim);
	}
}

static void a_path_moves_to_other_protocols(void **state)
{
	const char *former = "epic-l0";
	const struct pv_protocol *protocol;

	(void)state;
	sim_up(&sim, former, 2, "confirm_timeout=10ms");
	sim_edit(&sim, 0, "role:", "audit_log: src.audit\nrole:");
	sim_edit(&sim, 2, "role:", "audit_log: dst.audit\nrole:");
	FOR_EACH_PROTOCOL(protocol) {
		sim_send(&sim, 0, 3);
		for (unsigned int hop = 3; hop-- > 0;) {
			char old[PV_NAME_SIZE], new[PV_NAME_SIZE];

			snprintf(old, sizeof(old), hop == 0 ? "protocol: %s" : "[%s", former);
			snprintf(new, sizeof(new), hop == 0 ? "protocol: %s" : "[%s",
				 protocol->name);
			sim_edit(&sim, hop, old, new);
			sim_reload(&sim, hop);
		}
		former = protocol->name;
		sim_run(&sim, SECONDS(1));
		assert_true(sim_carries(&sim));
		/* Its index may have been another's. */
		assert_int_equal(
			sim.at[0]
				.live.workers->worker
				->counters[sim.at[0].live.workers->routes[0].session->index]
				.sent,
			protocol->id == 1 ? 4 : 1);
	}
	assert_in_range(sim.at[0].live.node->state.n_sessions, 2, 4);
	sim_down(&sim);
}

static void a_revocation_takes_hold_at_a_reload(void **state)
{
	(void)state;
	sim_up(&sim, "icing", 2);
	assert_true(sim_carries(&sim));
	sim_edit(&sim, 1, "role:", "revoke: [{tags: 0x00000000/0}]\nrole:");
	sim_reload(&sim, 1);
	assert_false(sim_carries(&sim));
	/* The policy still allows the path, so its source gets the new consent by itself. */
	sim_run(&sim, SECONDS(2));
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static bool cut_one_protocol(struct sim *in, const struct sim_frame *frame)
{
	return frame->bytes[1] != *(const uint8_t *)in->context;
}

static void assert_ends_use(const char *name)
{
	assert_string_equal(sim.at[0].live.workers->routes[0].session->name, name);
	assert_string_equal(sim.at[2].live.workers->routes[0].session->name, name);
	assert_true(sim_carries(&sim));
}

static void traffic_moves_to_a_backup_and_back(void **state)
{
	(void)state;
	for (int variant = 0; variant < 4; variant++) {
		uint8_t cut = rig_protocol("epic-l2")->id;

		assert_true(sim_plan(&sim, "epic-l2", 2, 1500));
		sim_edit(&sim, 0, "    prefixes",
			 "    backups: [{name: spare, via: r1, protocol: opt},\n"
			 "              {name: last, via: r1, protocol: icing}]\n    prefixes");
		for (unsigned int hop = 1; hop <= 2; hop++)
			sim_edit(&sim, hop, "[epic-l2]", "[epic-l2, opt, icing]");
		if (variant & 1)
			sim_edit(&sim, 2, "    prefixes", "    return_path: main\n    prefixes");
		if (variant & 2)
			sim_provision(&sim);
		sim_start(&sim);
		sim_await(&sim, SECONDS(2));
		sim_run(&sim, SECONDS(1));
		assert_ends_use("main");
		assert_int_equal(sim_counters(&sim, 0)->failovers, 0);

		sim.tap = cut_one_protocol;
		sim.context = &cut;
		sim_run(&sim, 1300 * PV_NS_PER_MS);
		assert_ends_use("spare");
		assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_DOWN);
		sim_reload(&sim, 0);
		sim_reload(&sim, 2);
		assert_ends_use("spare");

		/* A path that has been down must first prove itself. */
		sim.tap = NULL;
		sim_run(&sim, SECONDS(1));
		assert_int_equal(sim_report(&sim, 0).health, PV_HEALTH_UP);
		assert_ends_use("spare");
		sim_run(&sim, 1300 * PV_NS_PER_MS);
		assert_ends_use("main");
		assert_int_equal(sim_counters(&sim, 0)->failovers, 2);
		sim_down(&sim);
	}
}

static void replies_leave_a_path_that_its_source_has_given_up(void **state)
{
	static const char *const names[] = { "name: main", "name: east", "name: main" };

	(void)state;
	for (int probes = 0; probes < 2; probes++) {
		assert_true(sim_plan(&sim, "opt", 2, 1500,
				     probes ? "probe_timeout=1s" : "probe_interval=off"));
		sim_start(&sim);
		for (size_t i = 1; i < PV_COUNT(names); i++) {
			sim_run(&sim, SECONDS(2));
			sim_edit(&sim, 0, names[i - 1], names[i]);
			sim_reload(&sim, 0);
			sim_run(&sim, 1500 * PV_NS_PER_MS);
			assert_ends_use(names[i] + strlen("name: "));
		}
		sim_down(&sim);
	}
}

static void a_changed_path_leaves_its_traffic_to_the_backup_meanwhile(void **state)
{
	(void)state;
	assert_true(sim_plan(&sim, "epic-l3", 2, 1500));
	sim_edit(&sim, 0, "    prefixes",
		 "    backups: {name: spare, via: r1, protocol: epic-l3}\n    prefixes");
	sim_start(&sim);
	sim_await(&sim, SECONDS(2));
	sim_edit(&sim, 0, "mode: soft", "mode: hard");
	sim_reload(&sim, 0);
	assert_string_equal(sim.at[0].live.workers->routes[0].session->name, "spare");
	sim_run(&sim, SECONDS(1));
	assert_ends_use("main");
	sim_down(&sim);
}

/* The test spoils a route that has not changed, so a publication that rewrote it would mend it. */
static void a_publication_writes_only_the_routes_that_have_changed(void **state)
{
	struct pv_live_node *live = &sim.at[0].live;
	const struct pv_session *other;
	struct pv_error error;

	(void)state;
	assert_true(sim_plan(&sim, "epic-l3", 2, 1500));
	sim_edit(&sim, 0, "paths:\n",
		 "paths:\n  - {name: other, via: r1, to: dst, protocol: epic-l3, "
		 "prefixes: [10.0.0.0/8, 172.16.0.0/12]}\n");
	sim_start(&sim);
	sim_run(&sim, SECONDS(3));
	assert_int_equal(live->config->port_config.prefixes[1].route, 0);
	assert_int_equal(live->config->port_config.prefixes[2].route, 1);
	other = live->workers->routes[0].session;
	assert_string_equal(other->name, "other");
	for (uint16_t mtu = 1000; mtu < 1008; mtu++) {
		/* By then, both copies of the routes have all earlier changes. */
		const bool settled = mtu >= 1004;

		if (settled)
			live->spare_routes[0].session = NULL;
		pv_session_states_set_mtu(&live->agent->sessions,
					  live->workers->routes[1].session->index, mtu);
		assert_int_equal(pv_live_node_publish(live, &error), 0);
		pv_live_worker_adopt(live->workers);
		assert_true(pv_live_node_finish(live));
		assert_int_equal(live->workers->routes[1].session->mtu, mtu);
		assert_ptr_equal(live->workers->routes[0].session, settled ? NULL : other);
	}
	sim_down(&sim);
}

static void a_source_asks_again_for_what_it_cannot_probe(void **state)
{
	(void)state;
	sim_up(&sim, "epic-l0", 2, "epoch_length=10s");
	sim.now_ns -= SECONDS(60);
	sim_run(&sim, SECONDS(1));
	assert_true(sim_carries(&sim));
	sim_down(&sim);

	assert_true(sim_plan(&sim, "opt", 2, 1500, "probe_interval=off"));
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	sim_restart(&sim, 2);
	sim_run(&sim, SECONDS(30));
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static void a_request_does_not_shorten_a_provisioned_session(void **state)
{
	(void)state;
	assert_true(sim_plan(&sim, "symphony", 2, 1500, "epoch_length=100s"));
	sim_provision(&sim);
	sim_edit(&sim, 0, "session_file:", "#");
	sim_start(&sim);
	sim_await(&sim, SECONDS(2));
	assert_false(sim.at[2].live.node->state.sessions[0]->in_band);

	/* Nor does the file take over again once it has run out. */
	sim_run(&sim, SECONDS(210));
	for (unsigned int hop = 1; hop <= 2; hop++)
		sim_reload(&sim, hop);
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static void a_stall_or_a_step_of_the_clock_takes_no_path_down(void **state)
{
	(void)state;
	sim_up(&sim, "epic-l0", 2);
	sim.now_ns += SECONDS(60);
	sim_run(&sim, SECONDS(2));
	sim.now_ns -= SECONDS(30);
	sim_run(&sim, SECONDS(2));
	assert_null(strstr(sim.at[0].log, "is down"));
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static bool swap_kinds(struct sim *in, const struct sim_frame *frame)
{
	uint8_t *kind = (uint8_t *)&frame->bytes[2];

	(void)in;
	if (frame->interface == PV_LAB_WEST && frame->to == 1 &&
	    (*kind == PV_KIND_DATA || *kind == PV_KIND_PROBE))
		*kind = PV_KIND_DATA + PV_KIND_PROBE - *kind;
	return true;
}

static void a_probe_cannot_pass_for_data(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		sim_up(&sim, protocol->name, 2);
		sim.tap = swap_kinds;
		sim_run(&sim, SECONDS(1));
		assert_int_equal(sim.at[2].unwrapped != 0, !protocol->stamped);
		sim_down(&sim);
	}
}

static void the_stores_of_a_live_gateway_fit_every_protocol(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		const struct pv_params params = { .protocol = protocol, .hops = PV_MAX_HOPS };

		if (protocol->format.receipt_len != NULL) {
			assert_in_range(protocol->format.receipt_len(&params), 1,
					PV_MAX_RECEIPT_LEN);
			assert_in_range(protocol->format.header_len(&params), 1,
					PV_MAX_CONFIRMED_HEADER_LEN);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_group_that_straddles_a_reload_is_whole),
		cmocka_unit_test(a_reload_keeps_counters_and_confirmations),
		cmocka_unit_test(a_tighter_policy_ends_a_held_session_at_once),
		cmocka_unit_test(a_path_moves_to_other_protocols),
		cmocka_unit_test(a_revocation_takes_hold_at_a_reload),
		cmocka_unit_test(traffic_moves_to_a_backup_and_back),
		cmocka_unit_test(replies_leave_a_path_that_its_source_has_given_up),
		cmocka_unit_test(a_changed_path_leaves_its_traffic_to_the_backup_meanwhile),
		cmocka_unit_test(a_publication_writes_only_the_routes_that_have_changed),
		cmocka_unit_test(a_source_asks_again_for_what_it_cannot_probe),
		cmocka_unit_test(a_request_does_not_shorten_a_provisioned_session),
		cmocka_unit_test(a_stall_or_a_step_of_the_clock_takes_no_path_down),
		cmocka_unit_test(a_probe_cannot_pass_for_data),
		cmocka_unit_test(the_stores_of_a_live_gateway_fit_every_protocol),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

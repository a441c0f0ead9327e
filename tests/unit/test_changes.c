/* SPDX-License-Identifier: BSD-3-Clause */
/* Nodes that change while packets are on their way: reloads, probes and failover. */
#include <stdlib.h>

#include "town.h"

static struct town town;

static struct parcel *delayed;

/* Keeps back the last packet of the first full group to the router. */
static bool delay_one(struct town *in, const struct parcel *parcel)
{
	unsigned int *count = in->context;

	if (parcel->to != 1 || parcel->bytes[2] != PV_KIND_DATA || ++*count != 16)
		return true;
	delayed = malloc(sizeof(*parcel) + parcel->len);
	assert_non_null(delayed);
	memcpy(delayed, parcel, sizeof(*parcel) + parcel->len);
	return false;
}

static void a_group_that_straddles_a_reload_is_whole(void **state)
{
	(void)state;
	for (int provisioned = 0; provisioned < 2; provisioned++) {
		unsigned int count = 0;

		assert_true(town_plan(&town, "symphony", 2, 1500, "reassembly_timeout=1s"));
		if (provisioned)
			town_provision(&town);
		town_start(&town);
		town_await(&town, SECONDS(2));
		town.tap = delay_one;
		town.context = &count;
		town_send(&town, 0, 16 + 5);
		town_reload(&town, 0); /* with five packets in a lane */
		town_run(&town, TOWN_TICK_NS);
		for (int i = 0; i < 3; i++)
			town_reload(&town, 1);
		assert_non_null(town.at[1].node->retired);
		assert_int_equal(town.at[2].delivered, 5);

		town_post(&town, 1, PV_LAB_WEST, delayed->bytes, delayed->len);
		town_run(&town, 2 * TOWN_TICK_NS);
		assert_int_equal(town.at[2].delivered, 21);
		assert_null(town.at[1].node->retired);
		free(delayed);
		town_down(&town);
	}
}

static void a_reload_keeps_counters_and_confirmations(void **state)
{
	(void)state;
	town_up(&town, "epic-l3", 2, "confirm_delay=100ms");
	town_send(&town, 0, 7);
	town_run(&town, TOWN_TICK_NS);
	for (unsigned int hop = 0; hop <= 2; hop++)
		town_reload(&town, hop);
	assert_non_null(town.at[2].node->retired);
	town_run(&town, SECONDS(1));
	assert_int_equal(town.at[0].worker->counters[0].confirmed, 7);
	assert_int_equal(town_counters(&town, 0)->requests, 1);
	town_down(&town);
}

static void a_tighter_policy_ends_a_held_session_at_once(void **state)
{
	(void)state;
	for (unsigned int hop = 1; hop <= 2; hop++) {
		town_up(&town, "symphony", 2);
		town_edit(&town, hop, "sources: [src]", "sources: [dst]");
		town_reload(&town, hop);
		assert_false(town_carries(&town));
		town_run(&town, SECONDS(2));
		assert_contains(town_report(&town, 0).trouble, "does not list the source src");
		town_down(&town);
	}
}

static void a_path_moves_to_other_protocols(void **state)
{
	const char *former = "epic-l0";
	const struct pv_protocol *protocol;

	(void)state;
	town_up(&town, former, 2, "confirm_timeout=10ms");
	town_edit(&town, 0, "role:", "audit_log: src.audit\nrole:");
	town_edit(&town, 2, "role:", "audit_log: dst.audit\nrole:");
	FOR_EACH_PROTOCOL(protocol) {
		town_send(&town, 0, 3);
		for (unsigned int hop = 3; hop-- > 0;) {
			char old[PV_NAME_SIZE], new[PV_NAME_SIZE];

			snprintf(old, sizeof(old), hop == 0 ? "protocol: %s" : "[%s", former);
			snprintf(new, sizeof(new), hop == 0 ? "protocol: %s" : "[%s",
				 protocol->name);
			town_edit(&town, hop, old, new);
			town_reload(&town, hop);
		}
		former = protocol->name;
		town_run(&town, SECONDS(1));
		assert_true(town_carries(&town));
		/* Its index may have been another's. */
		assert_int_equal(
			town.at[0].worker->counters[town.at[0].routes[0].session->index].sent,
			protocol->id == 1 ? 4 : 1);
	}
	assert_in_range(town.at[0].node->n_sessions, 2, 4);
	town_down(&town);
}

static void a_revocation_takes_hold_at_a_reload(void **state)
{
	(void)state;
	town_up(&town, "icing", 2);
	assert_true(town_carries(&town));
	town_edit(&town, 1, "role:", "revoke: [{tags: 0x00000000/0}]\nrole:");
	town_reload(&town, 1);
	assert_false(town_carries(&town));
	/* The policy still allows the path, so its source gets the new consent by itself. */
	town_run(&town, SECONDS(2));
	assert_true(town_carries(&town));
	town_down(&town);
}

static bool cut_one_protocol(struct town *in, const struct parcel *parcel)
{
	return parcel->bytes[1] != *(const uint8_t *)in->context;
}

static void assert_ends_use(const char *name)
{
	assert_string_equal(town.at[0].routes[0].session->name, name);
	assert_string_equal(town.at[2].routes[0].session->name, name);
	assert_true(town_carries(&town));
}

static void traffic_moves_to_a_backup_and_back(void **state)
{
	(void)state;
	for (int variant = 0; variant < 4; variant++) {
		uint8_t cut = rig_protocol("epic-l2")->id;

		assert_true(town_plan(&town, "epic-l2", 2, 1500));
		town_edit(&town, 0, "    prefixes",
			  "    backups: [{name: spare, via: r1, protocol: opt},\n"
			  "              {name: last, via: r1, protocol: icing}]\n    prefixes");
		for (unsigned int hop = 1; hop <= 2; hop++)
			town_edit(&town, hop, "[epic-l2]", "[epic-l2, opt, icing]");
		if (variant & 1)
			town_edit(&town, 2, "    prefixes", "    return_path: main\n    prefixes");
		if (variant & 2)
			town_provision(&town);
		town_start(&town);
		town_await(&town, SECONDS(2));
		town_run(&town, SECONDS(1));
		assert_ends_use("main");
		assert_int_equal(town_counters(&town, 0)->failovers, 0);

		town.tap = cut_one_protocol;
		town.context = &cut;
		town_run(&town, 1300 * PV_NS_PER_MS);
		assert_ends_use("spare");
		assert_int_equal(town_report(&town, 0).health, PV_HEALTH_DOWN);
		town_reload(&town, 0);
		town_reload(&town, 2);
		assert_ends_use("spare");

		/* A path that has been down must first prove itself. */
		town.tap = NULL;
		town_run(&town, SECONDS(1));
		assert_int_equal(town_report(&town, 0).health, PV_HEALTH_UP);
		assert_ends_use("spare");
		town_run(&town, 1300 * PV_NS_PER_MS);
		assert_ends_use("main");
		assert_int_equal(town_counters(&town, 0)->failovers, 2);
		town_down(&town);
	}
}

static void replies_leave_a_path_that_its_source_has_given_up(void **state)
{
	static const char *const names[] = { "name: main", "name: east", "name: main" };

	(void)state;
	for (int probes = 0; probes < 2; probes++) {
		assert_true(town_plan(&town, "opt", 2, 1500,
				      probes ? "probe_timeout=1s" : "probe_interval=off"));
		town_start(&town);
		for (size_t i = 1; i < PV_COUNT(names); i++) {
			town_run(&town, SECONDS(2));
			town_edit(&town, 0, names[i - 1], names[i]);
			town_reload(&town, 0);
			town_run(&town, 1500 * PV_NS_PER_MS);
			assert_ends_use(names[i] + strlen("name: "));
		}
		town_down(&town);
	}
}

static void a_changed_path_leaves_its_traffic_to_the_backup_meanwhile(void **state)
{
	(void)state;
	assert_true(town_plan(&town, "epic-l3", 2, 1500));
	town_edit(&town, 0, "    prefixes",
		  "    backups: {name: spare, via: r1, protocol: epic-l3}\n    prefixes");
	town_start(&town);
	town_await(&town, SECONDS(2));
	town_edit(&town, 0, "mode: soft", "mode: hard");
	town_reload(&town, 0);
	assert_string_equal(town.at[0].routes[0].session->name, "spare");
	town_run(&town, SECONDS(1));
	assert_ends_use("main");
	town_down(&town);
}

static void a_source_asks_again_for_what_it_cannot_probe(void **state)
{
	(void)state;
	town_up(&town, "epic-l0", 2, "epoch_length=10s");
	town.now_ns -= SECONDS(60);
	town_run(&town, SECONDS(1));
	assert_true(town_carries(&town));
	town_down(&town);

	assert_true(town_plan(&town, "opt", 2, 1500, "probe_interval=off"));
	town_start(&town);
	town_run(&town, SECONDS(2));
	town_restart(&town, 2);
	town_run(&town, SECONDS(30));
	assert_true(town_carries(&town));
	town_down(&town);
}

static void a_request_does_not_shorten_a_provisioned_session(void **state)
{
	(void)state;
	assert_true(town_plan(&town, "symphony", 2, 1500, "epoch_length=100s"));
	town_provision(&town);
	town_edit(&town, 0, "session_file:", "#");
	town_start(&town);
	town_await(&town, SECONDS(2));
	assert_false(pv_agent_set_up_in_band(town.at[2].agent, town.at[2].node->sessions[0]));

	/* Nor does the file take over again once it has run out. */
	town_run(&town, SECONDS(210));
	for (unsigned int hop = 1; hop <= 2; hop++)
		town_reload(&town, hop);
	assert_true(town_carries(&town));
	town_down(&town);
}

static void a_stall_or_a_step_of_the_clock_takes_no_path_down(void **state)
{
	(void)state;
	town_up(&town, "epic-l0", 2);
	town.now_ns += SECONDS(60);
	town_run(&town, SECONDS(2));
	town.now_ns -= SECONDS(30);
	town_run(&town, SECONDS(2));
	assert_null(strstr(town.at[0].log, "is down"));
	assert_true(town_carries(&town));
	town_down(&town);
}

static bool swap_kinds(struct town *in, const struct parcel *parcel)
{
	uint8_t *kind = (uint8_t *)&parcel->bytes[2];

	(void)in;
	if (parcel->interface == PV_LAB_WEST && parcel->to == 1 &&
	    (*kind == PV_KIND_DATA || *kind == PV_KIND_PROBE))
		*kind = PV_KIND_DATA + PV_KIND_PROBE - *kind;
	return true;
}

static void a_probe_cannot_pass_for_data(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		town_up(&town, protocol->name, 2);
		town.tap = swap_kinds;
		town_run(&town, SECONDS(1));
		assert_int_equal(town.at[2].unwrapped != 0, !protocol->stamped);
		town_down(&town);
	}
}

static void the_stores_of_a_live_gateway_fit_every_protocol(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		const struct pv_terms terms = { .protocol = protocol, .hops = PV_MAX_HOPS };

		if (protocol->receipt_len != NULL) {
			assert_in_range(protocol->receipt_len(&terms), 1, PV_MAX_RECEIPT_LEN);
			assert_in_range(protocol->header_len(&terms), 1,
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
		cmocka_unit_test(a_source_asks_again_for_what_it_cannot_probe),
		cmocka_unit_test(a_request_does_not_shorten_a_provisioned_session),
		cmocka_unit_test(a_stall_or_a_step_of_the_clock_takes_no_path_down),
		cmocka_unit_test(a_probe_cannot_pass_for_data),
		cmocka_unit_test(the_stores_of_a_live_gateway_fit_every_protocol),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

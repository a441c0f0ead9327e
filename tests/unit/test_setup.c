/* SPDX-License-Identifier: BSD-3-Clause */
/* In-band set-up between honest nodes: sessions, loss, renewal, refusals, restarts and audits. */
#include "audit.h"
#include "town.h"

static struct town town;

static void every_protocol_comes_up_and_carries_both_ways(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		for (unsigned int hops = 1; hops <= 3; hops += 2) {
			town_up(&town, protocol->name, hops);
			assert_true(town_carries(&town));
			assert_int_equal(town_counters(&town, 0)->requests, 1);
			assert_int_equal(town_sessions(&town, 1),
					 hops == 1 || protocol->routers_hold_sessions);
			assert_string_equal(town.at[0].log, "the path 'main' is set up\n");
			town_down(&town);
		}
	}
}

/* ICING's header leaves no room at 1280 bytes past 22 hops. */
static void the_longest_paths_come_up_on_narrow_links(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		const bool icing = strcmp(protocol->name, "icing") == 0;

		assert_true(town_plan(&town, protocol->name, PV_MAX_HOPS, icing ? 1680 : 1280,
				      "probe_interval=1s", "probe_timeout=2s"));
		town_start(&town);
		town_await(&town, SECONDS(3));
		assert_true(town_carries(&town));
		town_down(&town);
	}
}

static void a_private_request_fits_one_probe_on_the_narrowest_link(void **state)
{
	(void)state;
	assert_true(town_plan(&town, "opt-retro", PV_MAX_HOPS, PV_MIN_LINK_MTU));
	town_edit(&town, 0, "name: main",
		  "name: a123456789b123456789c123456789d123456789e123456789f123456789g12");
	town_start(&town);
	town_await(&town, SECONDS(3));
	town_down(&town);
}

static bool lose_a_third_of_control(struct town *in, const struct parcel *parcel)
{
	return parcel->bytes[1] != 0 || rig_random(in->context) % 3 != 0;
}

static void the_longest_message_survives_heavy_loss_on_every_link(void **state)
{
	uint64_t seed = 1;

	(void)state;
	assert_true(town_plan(&town, "atomos", PV_MAX_HOPS, 1280, "group_bits=3072",
			      "probe_interval=off"));
	town.tap = lose_a_third_of_control;
	town.context = &seed;
	town_start(&town);
	for (int left = 120; left > 0 && town_report(&town, 0).session == NULL; left--)
		town_run(&town, SECONDS(1));
	assert_true(town_carries(&town));
	town_down(&town);
}

static void epochs_roll_without_a_loss_and_old_ones_go(void **state)
{
	static const char *const protocols[] = { "epic-l3", "opt-ext",	   "opt-retro",
						 "icing",   "symphony-pr", "atomos" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		town_up(&town, protocols[i], 2, "epoch_length=1s");
		for (int turn = 0; turn < 200; turn++) {
			assert_true(town_carries(&town));
			town_run(&town, 8 * TOWN_TICK_NS);
		}
		for (unsigned int hop = 0; hop <= 2; hop += 2) {
			assert_int_equal(town.at[hop].node->n_sessions, 1);
			assert_in_range(town.at[hop].node->sessions[0]->n_epochs, 5, 8);
			assert_null(town.at[hop].node->retired);
			assert_int_equal(town.at[hop].worker->counters[0].sent, 200);
		}
		assert_in_range(town_counters(&town, 0)->requests, 20, 28);
		town_down(&town);
	}
}

static void a_day_is_renewed_hours_before_it_ends(void **state)
{
	(void)state;
	town_up(&town, "opt", 2);
	town.now_ns += 8 * SECONDS(3600);
	town_run(&town, SECONDS(1));
	assert_int_equal(town_counters(&town, 0)->requests, 1);
	town.now_ns += SECONDS(3600);
	town_run(&town, SECONDS(1));
	assert_int_equal(town_counters(&town, 0)->requests, 2);
	assert_int_equal(town_report(&town, 0).session->n_epochs, 2);
	town_down(&town);
}

static void a_refusal_names_the_node_and_the_reason(void **state)
{
	static const struct {
		const char *protocol;
		unsigned int hop;
		const char *old, *new, *trouble;
	} cases[] = {
		{ "epic-l2", 2, "sources: [src]", "sources: [src]\n    must_avoid: [r1]",
		  "r2 refuses: policy: no rule allows the path 'main' of src; the rule on line" },
		{ "symphony", 3, "name: src\n    prefixes", "name: r1\n    prefixes",
		  "dst refuses: peers: src has a path that ends here" },
		{ "opt-retro", 3, "sources: [src]", "sources: [r1]",
		  "dst refuses: policy: no rule" },
		{ "icing", 1, "sources: [src]", "sources: [src]\n    until: 2020-01-01",
		  "r1 refuses: policy: its consent ends at 2020-01-01" },
		{ "atomos", 2, "allow_forgeable: true", "allow_forgeable: false",
		  "r2 refuses: atomos is for study only" },
		{ "opt-origin", 0, "      ov_bytes: 16", "      ov_bytes: 4",
		  "r1 refuses: options: it takes OVs of 16 bytes or more" },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		assert_true(town_plan(&town, cases[i].protocol, 3, 1500));
		town_edit(&town, cases[i].hop, cases[i].old, cases[i].new);
		town_start(&town);
		town_run(&town, SECONDS(60));
		assert_contains(town_report(&town, 0).trouble, cases[i].trouble);
		assert_null(strstr(town_report(&town, 0).trouble, town.folder));
		assert_null(town_report(&town, 0).session);
		assert_null(
			strstr(strstr(town.at[0].log, "cannot be set up") + 1, "cannot be set up"));
		/* It waits twice as long each time, up to 16 seconds. */
		assert_in_range(town_counters(&town, 0)->requests, 9, 11);

		town_edit(&town, cases[i].hop, cases[i].new, cases[i].old);
		town_reload(&town, cases[i].hop);
		town_await(&town, SECONDS(17));
		assert_null(town_report(&town, 0).trouble);
		assert_true(town_carries(&town));
		town_down(&town);
	}
}

static void a_node_with_another_network_file_says_so(void **state)
{
	(void)state;
	assert_true(town_plan(&town, "opt", 3, 1500));
	town_start(&town);
	town_edit(&town, TOWN_NETWORK, "id: 4", "id: 44");
	town_restart(&town, 1);
	town_run(&town, SECONDS(1));
	assert_string_equal(town_report(&town, 0).trouble,
			    "r1 refuses: it knows no node with the id 4; give all nodes the same "
			    "network file");
	town_edit(&town, TOWN_NETWORK, "id: 44", "id: 4");
	town_edit(&town, TOWN_NETWORK, "node: dst, interface: 1", "node: dst, interface: 7");
	town_restart(&town, 1);
	town_run(&town, SECONDS(5));
	assert_contains(town_report(&town, 0).trouble, "r1 refuses: it has other keys, interfaces");
	town_down(&town);
}

static bool cut_before(struct town *in, const struct parcel *parcel)
{
	return parcel->to != *(const unsigned int *)in->context;
}

static void a_silent_node_is_named(void **state)
{
	static const char *const troubles[] = { NULL, "src reports: r1 does not answer",
						"r1 reports: r2 does not answer",
						"r2 reports: dst does not answer" };

	(void)state;
	for (unsigned int hop = 1; hop <= 3; hop++) {
		assert_true(town_plan(&town, "epic-l1", 3, 1500));
		town.tap = cut_before;
		town.context = &hop;
		town_start(&town);
		town_run(&town, SECONDS(60));
		assert_contains(town_report(&town, 0).trouble, troubles[hop]);
		town.tap = NULL;
		town_await(&town, SECONDS(3));
		town_down(&town);
	}
}

static void traffic_is_back_soon_after_any_node_restarts(void **state)
{
	static const char *const protocols[] = { "epic-l3", "opt-retro", "symphony", "atomos" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		town_up(&town, protocols[i], 2);
		for (unsigned int hop = 0; hop <= 2; hop++) {
			town_restart(&town, hop);
			town_run(&town, SECONDS(3));
			assert_true(town_carries(&town));
		}
		town_down(&town);
	}
}

static void a_session_goes_when_its_source_has_gone_or_the_consent_ends(void **state)
{
	unsigned int cut = 1;

	(void)state;
	town_up(&town, "symphony", 2, "epoch_length=2s");
	town.tap = cut_before;
	town.context = &cut;
	town_run(&town, SECONDS(10));
	for (unsigned int hop = 0; hop <= 2; hop++)
		assert_int_equal(town_sessions(&town, hop), 0);
	town_down(&town);

	town_up(&town, "opt", 1);
	town_edit(&town, 1, "sources: [src]", "sources: [src]\n    until: 2030-03-27T12:00:05Z");
	town_reload(&town, 1);
	assert_true(town_carries(&town));
	town_run(&town, SECONDS(6));
	assert_false(town_carries(&town));
	assert_contains(town_report(&town, 0).trouble, "its consent ends at 2030-03-27T12:00:05Z");
	town_down(&town);
}

static bool no_control(struct town *in, const struct parcel *parcel)
{
	(void)in;
	assert_int_equal(parcel->bytes[1], rig_protocol("opt-retro")->id);
	assert_null(memmem(parcel->bytes, parcel->len, "main", 4));
	return true;
}

static int fetch(void *asker, const struct pv_leg *leg, struct pv_grants *grants,
		 unsigned int *refuser, struct pv_error *error)
{
	static struct pv_two_ways both;
	const struct house *house = asker;
	struct pv_path path = town.at[0].config->remotes[0].path;
	struct pv_message message;
	struct pv_span answer;
	int ret;

	*refuser = 0;
	for (unsigned int hop = 0; hop <= path.hops; hop++)
		path.node[hop] =
			pv_network_node_with_id(&house->config->network, path.node[hop]->id);
	while ((ret = pv_agent_fetch_keys(house->agent, &path, leg->epoch, &answer, town.now_ns,
					  error)) == -EAGAIN)
		town_run(&town, TOWN_TICK_NS);
	if (ret < 0)
		return ret;
	assert_true(pv_message_split(&message, answer));
	assert_int_equal(pv_charter_read(&message.charter, &house->config->network, error), 0);
	assert_false(
		pv_message_read_entries(&message, house->hop, &town.at[1].node->identity, &both));
	assert_true(pv_message_read_entries(&message, house->hop, &house->node->identity, &both));
	*grants = both.of[leg->reverse];
	return 0;
}

/* Of the destination's first record, which may be spoiled. Or the failure, as a negative errno. */
static int audit(unsigned int asker, bool spoil, struct pv_error *error)
{
	const struct pv_config *config = town.at[0].config;
	struct pv_auditor auditor = { .node = town.at[asker].node,
				      .source = asker == 0,
				      .fetch = fetch,
				      .context = &town.at[asker] };
	struct pv_audit_record record;
	enum pv_finding finding;
	int ret;

	assert_int_equal(
		pv_path_terms(&config->remotes[0].path, &config->network, &auditor.terms, error),
		0);
	assert_true(pv_audit_log_get(town.at[3].node->audit_log, 1, &record));
	record.evidence[PV_AUDIT_EVIDENCE_LEN - 1] ^= spoil;
	ret = pv_auditor_judge(&auditor, &record, &finding, error);
	pv_auditor_clear(&auditor);
	return ret < 0 ? ret : (int)finding;
}

static void routers_hear_of_a_retroactive_session_only_at_its_audit(void **state)
{
	struct pv_error error;

	(void)state;
	assert_true(town_plan(&town, "opt-retro", 3, 1500, "epoch_length=2s", "audit_epochs=5"));
	town.tap = no_control;
	town_start(&town);
	town_await(&town, SECONDS(2));
	assert_true(town_carries(&town));
	town_run(&town, SECONDS(5));
	town.tap = NULL;
	for (unsigned int asker = 0; asker <= 3; asker += 3) {
		assert_int_equal(audit(asker, false, &error), PV_FINDING_ON_PATH);
		assert_int_equal(audit(asker, true, &error), PV_FINDING_OFF_PATH);
	}
	town_run(&town, SECONDS(10));
	assert_int_equal(audit(3, false, &error), PV_FINDING_UNANSWERED);
	town_edit(&town, 2, "sources: [src]", "sources: [r1]");
	town_reload(&town, 2);
	assert_int_equal(audit(3, false, &error), -EINVAL);
	assert_contains(error.message, "r2 refuses: policy");
	town_down(&town);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_protocol_comes_up_and_carries_both_ways),
		cmocka_unit_test(the_longest_paths_come_up_on_narrow_links),
		cmocka_unit_test(a_private_request_fits_one_probe_on_the_narrowest_link),
		cmocka_unit_test(the_longest_message_survives_heavy_loss_on_every_link),
		cmocka_unit_test(epochs_roll_without_a_loss_and_old_ones_go),
		cmocka_unit_test(a_day_is_renewed_hours_before_it_ends),
		cmocka_unit_test(a_refusal_names_the_node_and_the_reason),
		cmocka_unit_test(a_node_with_another_network_file_says_so),
		cmocka_unit_test(a_silent_node_is_named),
		cmocka_unit_test(traffic_is_back_soon_after_any_node_restarts),
		cmocka_unit_test(a_session_goes_when_its_source_has_gone_or_the_consent_ends),
		cmocka_unit_test(routers_hear_of_a_retroactive_session_only_at_its_audit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests in-band set-up between honest nodes: loss, renewal, refusals, restarts and audits. */
#include "provision/audit.h"
#include "tests/unit/support/sim.h"

static struct sim sim;

static void every_protocol_comes_up_and_carries_both_ways(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		for (unsigned int hops = 1; hops <= 3; hops += 2) {
			sim_up(&sim, protocol->name, hops);
			assert_true(sim_carries(&sim));
			assert_int_equal(sim_counters(&sim, 0)->requests, 1);
			assert_int_equal(sim_sessions(&sim, 1),
					 hops == 1 || protocol->routers_hold_sessions);
			assert_contains(sim.at[0].log,
					"the path 'main' is set up\nthe path 'main' is up");
			assert_null(strstr(sim.at[0].log, "warning"));
			sim_down(&sim);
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

		assert_true(sim_plan(&sim, protocol->name, PV_MAX_HOPS, icing ? 1680 : 1280,
				     "probe_interval=1s", "probe_timeout=2s"));
		sim_start(&sim);
		sim_await(&sim, SECONDS(3));
		assert_true(sim_carries(&sim));
		sim_down(&sim);
	}
}

static void a_private_request_fits_one_probe_on_the_narrowest_link(void **state)
{
	(void)state;
	assert_true(sim_plan(&sim, "opt-retro", PV_MAX_HOPS, PV_MIN_LINK_MTU));
	sim_edit(&sim, 0, "name: main",
		 "name: a123456789b123456789c123456789d123456789e123456789f123456789g12");
	sim_start(&sim);
	sim_await(&sim, SECONDS(3));
	sim_down(&sim);
}

static bool lose_a_third_of_control(struct sim *in, const struct sim_frame *frame)
{
	return frame->bytes[1] != 0 || rig_random(in->context) % 3 != 0;
}

static void the_longest_message_survives_heavy_loss_on_every_link(void **state)
{
	uint64_t seed = 1;

	(void)state;
	assert_true(sim_plan(&sim, "atomos", PV_MAX_HOPS, 1280, "group_bits=3072",
			     "probe_interval=off"));
	sim.tap = lose_a_third_of_control;
	sim.context = &seed;
	sim_start(&sim);
	for (int left = 120; left > 0 && sim_report(&sim, 0).session == NULL; left--)
		sim_run(&sim, SECONDS(1));
	assert_true(sim_carries(&sim));
	sim_down(&sim);
}

static void epochs_roll_without_a_loss_and_old_ones_go(void **state)
{
	static const char *const protocols[] = { "epic-l3", "opt-ext",	   "opt-retro",
						 "icing",   "symphony-pr", "atomos" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		sim_up(&sim, protocols[i], 2, "epoch_length=1s");
		for (int turn = 0; turn < 200; turn++) {
			assert_true(sim_carries(&sim));
			sim_run(&sim, 8 * SIM_TICK_NS);
		}
		for (unsigned int hop = 0; hop <= 2; hop += 2) {
			assert_int_equal(sim.at[hop].live.node->state.n_sessions, 1);
			assert_in_range(sim.at[hop].live.node->state.sessions[0]->n_epochs, 5, 8);
			assert_null(sim.at[hop].live.node->retired);
			assert_int_equal(sim.at[hop].live.workers->worker->counters[0].sent, 200);
		}
		assert_in_range(sim_counters(&sim, 0)->requests, 20, 28);
		sim_down(&sim);
	}
}

static void a_day_is_renewed_hours_before_it_ends(void **state)
{
	(void)state;
	sim_up(&sim, "opt", 2);
	sim.now_ns += 8 * SECONDS(3600);
	sim_run(&sim, SECONDS(1));
	assert_int_equal(sim_counters(&sim, 0)->requests, 1);
	sim.now_ns += SECONDS(3600);
	sim_run(&sim, SECONDS(1));
	assert_int_equal(sim_counters(&sim, 0)->requests, 2);
	assert_int_equal(sim_report(&sim, 0).session->n_epochs, 2);
	sim_down(&sim);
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
		assert_true(sim_plan(&sim, cases[i].protocol, 3, 1500));
		sim_edit(&sim, cases[i].hop, cases[i].old, cases[i].new);
		sim_start(&sim);
		sim_run(&sim, SECONDS(60));
		assert_contains(sim_report(&sim, 0).trouble, cases[i].trouble);
		assert_null(strstr(sim_report(&sim, 0).trouble, sim.folder));
		assert_null(sim_report(&sim, 0).session);
		assert_null(
			strstr(strstr(sim.at[0].log, "cannot be set up") + 1, "cannot be set up"));
		/* It waits twice as long each time, up to 16 seconds. */
		assert_in_range(sim_counters(&sim, 0)->requests, 9, 11);

		sim_edit(&sim, cases[i].hop, cases[i].new, cases[i].old);
		sim_reload(&sim, cases[i].hop);
		sim_await(&sim, SECONDS(17));
		assert_null(sim_report(&sim, 0).trouble);
		assert_true(sim_carries(&sim));
		sim_down(&sim);
	}
}

static void a_node_with_another_network_file_says_so(void **state)
{
	(void)state;
	assert_true(sim_plan(&sim, "opt", 3, 1500));
	sim_start(&sim);
	sim_edit(&sim, SIM_NETWORK, "id: 4", "id: 44");
	sim_restart(&sim, 1);
	sim_run(&sim, SECONDS(1));
	assert_string_equal(sim_report(&sim, 0).trouble,
			    "r1 refuses: it knows no node with the id 4; give all nodes the same "
			    "network file");
	sim_edit(&sim, SIM_NETWORK, "id: 44", "id: 4");
	sim_edit(&sim, SIM_NETWORK, "node: dst, interface: 1", "node: dst, interface: 7");
	sim_restart(&sim, 1);
	sim_run(&sim, SECONDS(5));
	assert_contains(sim_report(&sim, 0).trouble, "r1 refuses: it has other keys, interfaces");
	sim_down(&sim);
}

static bool cut_before(struct sim *in, const struct sim_frame *frame)
{
	return frame->to != *(const unsigned int *)in->context;
}

static void a_silent_node_is_named(void **state)
{
	static const char *const troubles[] = { NULL, "src reports: r1 does not answer",
						"r1 reports: r2 does not answer",
						"r2 reports: dst does not answer" };

	(void)state;
	for (unsigned int hop = 1; hop <= 3; hop++) {
		assert_true(sim_plan(&sim, "epic-l1", 3, 1500));
		sim.tap = cut_before;
		sim.context = &hop;
		sim_start(&sim);
		sim_run(&sim, SECONDS(60));
		assert_contains(sim_report(&sim, 0).trouble, troubles[hop]);
		sim.tap = NULL;
		sim_await(&sim, SECONDS(3));
		sim_down(&sim);
	}
}

static void traffic_is_back_soon_after_any_node_restarts(void **state)
{
	static const char *const protocols[] = { "epic-l3", "opt-retro", "symphony", "atomos" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		sim_up(&sim, protocols[i], 2);
		for (unsigned int hop = 0; hop <= 2; hop++) {
			sim_restart(&sim, hop);
			sim_run(&sim, SECONDS(3));
			assert_true(sim_carries(&sim));
		}
		sim_down(&sim);
	}
}

static void a_session_goes_when_its_source_has_gone_or_the_consent_ends(void **state)
{
	unsigned int cut = 1;

	(void)state;
	sim_up(&sim, "symphony", 2, "epoch_length=2s");
	sim.tap = cut_before;
	sim.context = &cut;
	sim_run(&sim, SECONDS(10));
	for (unsigned int hop = 0; hop <= 2; hop++)
		assert_int_equal(sim_sessions(&sim, hop), 0);
	sim_down(&sim);

	sim_up(&sim, "opt", 1);
	sim_edit(&sim, 1, "sources: [src]", "sources: [src]\n    until: 2030-03-27T12:00:05Z");
	sim_reload(&sim, 1);
	assert_true(sim_carries(&sim));
	sim_run(&sim, SECONDS(6));
	assert_false(sim_carries(&sim));
	assert_contains(sim_report(&sim, 0).trouble, "its consent ends at 2030-03-27T12:00:05Z");
	sim_down(&sim);
}

static bool no_control(struct sim *in, const struct sim_frame *frame)
{
	(void)in;
	assert_int_equal(frame->bytes[1], rig_protocol("opt-retro")->id);
	assert_null(memmem(frame->bytes, frame->len, "main", 4));
	return true;
}

static int fetch(void *asker, const struct pv_leg *leg, struct pv_grants *grants,
		 unsigned int *refuser, struct pv_error *error)
{
	static struct pv_duplex_grants both;
	const struct sim_node *sim_node = asker;
	struct pv_path path = sim.at[0].live.config->remotes[0].path;
	struct pv_message message;
	int ret;

	*refuser = 0;
	for (unsigned int hop = 0; hop <= path.hops; hop++)
		path.node[hop] = pv_network_node_with_id(&sim_node->live.config->network,
							 path.node[hop]->id);
	while ((ret = pv_agent_fetch_keys(sim_node->live.agent, &path, leg->epoch, sim.now_ns,
					  error)) == -EAGAIN)
		sim_run(&sim, SIM_TICK_NS);
	if (ret < 0)
		return ret;
	assert_true(pv_message_split(
		&message, (struct pv_span){ sim_node->live.agent->exchange.fetch.answer,
					    sim_node->live.agent->exchange.fetch.answer_len }));
	assert_int_equal(pv_charter_read(&message.charter, &sim_node->live.config->network, error),
			 0);
	assert_false(pv_message_read_entries(&message, sim_node->hop,
					     &sim.at[1].live.node->identity, &both));
	assert_true(pv_message_read_entries(&message, sim_node->hop, &sim_node->live.node->identity,
					    &both));
	*grants = both.of[leg->reverse];
	return 0;
}

/* Of the destination's first record, which may be spoiled. Or the failure, as a negative errno. */
static int audit(unsigned int asker, bool spoil, struct pv_error *error)
{
	const struct pv_config *config = sim.at[0].live.config;
	struct pv_auditor auditor = { .node = sim.at[asker].live.node,
				      .source = asker == 0,
				      .fetch = fetch,
				      .context = &sim.at[asker] };
	struct pv_audit_record record;
	enum pv_finding finding;
	int ret;

	assert_int_equal(
		pv_path_params(&config->remotes[0].path, &config->network, &auditor.params, error),
		0);
	assert_true(pv_audit_log_get(sim.at[3].live.node->state.audit_log, 1, &record));
	record.evidence[PV_AUDIT_EVIDENCE_LEN - 1] ^= spoil;
	ret = pv_auditor_judge(&auditor, &record, &finding, error);
	pv_auditor_clear(&auditor);
	return ret < 0 ? ret : (int)finding;
}

static void routers_hear_of_a_retroactive_session_only_at_its_audit(void **state)
{
	struct pv_error error;

	(void)state;
	assert_true(sim_plan(&sim, "opt-retro", 3, 1500, "epoch_length=2s", "audit_epochs=5"));
	sim.tap = no_control;
	sim_start(&sim);
	sim_await(&sim, SECONDS(2));
	assert_true(sim_carries(&sim));
	sim_run(&sim, SECONDS(5));
	sim.tap = NULL;
	for (unsigned int asker = 0; asker <= 3; asker += 3) {
		assert_int_equal(audit(asker, false, &error), PV_FINDING_ON_PATH);
		assert_int_equal(audit(asker, true, &error), PV_FINDING_OFF_PATH);
	}
	sim_run(&sim, SECONDS(10));
	assert_int_equal(audit(3, false, &error), PV_FINDING_UNANSWERED);
	sim_edit(&sim, 2, "sources: [src]", "sources: [r1]");
	sim_reload(&sim, 2);
	assert_int_equal(audit(3, false, &error), -EINVAL);
	assert_contains(error.message, "r2 refuses: policy");
	sim_down(&sim);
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

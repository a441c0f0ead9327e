/* SPDX-License-Identifier: BSD-3-Clause */
/* A router with a real key forges the messages of set-up that it passes on, and signs them. */
#include "tests/unit/support/trial.h"

#define CHEAT 2

static struct trial trial;

static uint64_t invalid_messages(void)
{
	uint64_t count = 0;

	for (unsigned int hop = 0; hop <= TRIAL_HOPS; hop++)
		count += sim_counters(&trial.sim, hop)->invalid;
	return count;
}

static void assert_refused(struct pv_cheat_plan plan)
{
	const uint64_t before = invalid_messages();

	if (trial_next_epoch(&trial, plan, SIM_TICK_NS))
		fail_msg("%s takes the forgery %d of a request or %d of an answer",
			 trial.sim.lab.protocol->name, plan.request, plan.answer);
	assert_true(invalid_messages() > before);
}

static void start(const struct pv_protocol *protocol, bool poses_as_old)
{
	trial_start(&trial, protocol->name, protocol->forgeable != NULL ? "group_bits=500" : NULL,
		    false, 1);
	trial_corrupt(&trial, 1U << CHEAT);
	assert_true(trial_next_epoch(&trial, (struct pv_cheat_plan){ .poses_as_old = poses_as_old },
				     SIM_TICK_NS));
	assert_int_equal(pv_session_states_report(&trial.sim.at[0].live.agent->sessions,
						  sim_report(&trial.sim, 0).session)
				 .version,
			 poses_as_old ? 1 : 2);
}

static void no_entry_or_sealed_grant_can_be_moved(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		/* No entries travel for a session of opt-retro. */
		if (protocol->retroactive)
			continue;
		start(protocol, false);
		for (enum pv_forgery forgery = PV_FORGE_DROP_ENTRY;
		     forgery <= PV_FORGE_TAKE_OLD_BODY; forgery++) {
			assert_refused((struct pv_cheat_plan){ .request = forgery });
			assert_refused((struct pv_cheat_plan){ .answer = forgery });
		}
		assert_true(trial_next_epoch(&trial, (struct pv_cheat_plan){ 0 }, SIM_TICK_NS));
		trial_end(&trial);
	}
}

static void version_1_refuses_a_key_that_two_nodes_grant(void **state)
{
	static const char *const protocols[] = { "epic-l1", "epic-l4",	  "opt",
						 "opt-ext", "opt-origin", "opt-trace",
						 "icing",   "symphony",	  "symphony-pr" };

	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		start(rig_protocol(protocols[i]), true);
		for (int again = 0; again < 3; again++) {
			assert_refused((struct pv_cheat_plan){ PV_FORGE_TAKE_BOX, PV_FORGE_NOTHING,
							       true });
			assert_refused((struct pv_cheat_plan){ PV_FORGE_NOTHING, PV_FORGE_TAKE_BOX,
							       true });
		}
		trial_end(&trial);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_entry_or_sealed_grant_can_be_moved),
		cmocka_unit_test(version_1_refuses_a_key_that_two_nodes_grant),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

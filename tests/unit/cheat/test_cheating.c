/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What holds against nodes that cheat. The claims are read from the table in
 * docs/first-steps/protocols.md.
 *
 * PATHVAL_TEST_SEED and PATHVAL_TEST_ROUNDS give the property test other seeds and more time.
 */
#include <stdlib.h>

#include "tests/unit/support/trial.h"

#define MAX_ROWS 32

#define ROUNDS (2 * (2 * PV_FORGERIES + 3))
#define ATTACKS_EACH_ROUND 64
#define MAX_TRIES 400

/* The table's columns: what a packet has been through, and whether the source has helped. */
static const struct column {
	enum breach breach;
	enum pv_attack attack;
	bool with_source;
} columns[] = {
	{ ALTERED, PV_ATTACK_ALTER, false },	{ REPLAYED, PV_ATTACK_REPLAY, false },
	{ SKIPPED, PV_ATTACK_SKIP, false },	{ REORDERED, PV_ATTACK_REORDER, false },
	{ DECOY, PV_ATTACK_DECOY, false },	{ SKIPPED, PV_ATTACK_SKIP, true },
	{ REORDERED, PV_ATTACK_REORDER, true }, { DECOY, PV_ATTACK_DECOY, true },
	{ STALE, PV_ATTACK_ADVANCE, true },
};

static const char *const breach_names[BREACHES] = { "altered",	 "replayed", "skipped",
						    "reordered", "decoy",    "stale" };

enum claim {
	CAUGHT,
	CHECKED, /* caught if the routers check payloads */
	AUDITED, /* delivered, and caught by an audit */
	MISSED,
};

static struct row {
	char protocol[PV_NAME_SIZE];
	const char *option;
	enum claim claim[PV_COUNT(columns)];
} rows[MAX_ROWS];

static size_t n_rows;
static struct trial trial;

#define FOR_EACH_ROW(row) for (const struct row *(row) = rows; (row) < rows + n_rows; (row)++)

static bool can_check_payloads(const struct row *row)
{
	bool found = false;

	for (size_t i = 0; i < PV_COUNT(columns); i++)
		found |= row->claim[i] == CHECKED;
	return found;
}

static enum claim read_claim(const char *cell)
{
	static const char *const words[] = { " yes", " if checked", " at an audit", " no" };

	for (size_t i = 0; cell != NULL && i < PV_COUNT(words); i++)
		if (strncmp(cell, words[i], strlen(words[i])) == 0)
			return (enum claim)i;
	fail_msg("the table has the cell '%s'", cell != NULL ? cell : "");
	return MISSED;
}

static void read_row(char *line)
{
	struct row *row = &rows[n_rows++];
	const char *name = strsep(&line, "|");

	assert_int_equal(sscanf(name, " `%63[^`]", row->protocol), 1);
	row->option = strstr(name, "binding: full") != NULL ? "binding=full" : NULL;
	if (strcmp(row->protocol, "atomos") == 0)
		row->option = "group_bits=500";
	for (size_t i = 0; i < PV_COUNT(columns); i++)
		row->claim[i] = read_claim(strsep(&line, "|"));
}

static int read_table(void **state)
{
	FILE *page = fopen(PROTOCOLS_PAGE, "re");
	bool in_section = false;
	char line[400];

	(void)state;
	while (page != NULL && n_rows < MAX_ROWS && fgets(line, sizeof(line), page) != NULL) {
		if (strncmp(line, "## ", 3) == 0)
			in_section = strcmp(line, "## When nodes cheat\n") == 0;
		else if (in_section && strncmp(line, "| `", 3) == 0)
			read_row(line + 1);
	}
	return page != NULL ? fclose(page) : -1;
}

static void the_table_has_every_protocol(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		bool found = false;

		FOR_EACH_ROW(row)
			found |= strcmp(row->protocol, protocol->name) == 0;
		assert_true(found);
	}
}

static uint64_t from_environment(const char *name, uint64_t preset)
{
	const char *text = getenv(name);

	return text != NULL ? strtoull(text, NULL, 10) : preset;
}

/* One or two routers, and perhaps the source. */
static uint32_t draw_cheats(uint64_t *seed, bool with_source)
{
	const uint32_t one = 2U << rig_random(seed) % (TRIAL_HOPS - 1);

	return one | 2U << rig_random(seed) % (TRIAL_HOPS - 1) | with_source;
}

static void check_claims(const struct row *row, bool payloads_checked, const char *where)
{
	for (size_t i = 0; i < PV_COUNT(columns); i++) {
		const enum claim claim = row->claim[i];
		const uint32_t breaches = claim == AUDITED ? trial.breaches : trial.unaudited;

		/* What holds against the source holds without it too. */
		if ((columns[i].with_source || !(trial.cheating & 1)) && claim != MISSED &&
		    (claim != CHECKED || payloads_checked) && (breaches >> columns[i].breach & 1))
			fail_msg("%s has delivered a packet that is %s, with the cheats %#x, in %s",
				 row->protocol, breach_names[columns[i].breach], trial.cheating,
				 where);
	}
	trial.breaches = trial.unaudited = 0;
}

/*
 * The rounds go through every forgery of a request and of an answer, in both versions of set-up.
 * The other rounds are honest in set-up, or take a sealed grant again, since it matters whose that
 * is.
 */
static struct pv_cheat_plan plan_for(unsigned int round)
{
	const unsigned int step = round / 2 % (ROUNDS / 2);
	struct pv_cheat_plan plan = { .poses_as_old = round % 2 };

	if (step < PV_FORGERIES)
		plan.answer = step;
	else if (step < 2 * PV_FORGERIES)
		plan.request = step - PV_FORGERIES;
	else
		plan.answer = PV_FORGE_TAKE_BOX;
	return plan;
}

static void run_rounds(const struct row *row, uint64_t seed, bool check_payloads)
{
	const uint64_t rounds = from_environment("PATHVAL_TEST_ROUNDS", (uint64_t)ROUNDS),
		       first_seed = seed;
	char where[100];

	trial_start(&trial, row->protocol, row->option, check_payloads, seed);
	for (unsigned int round = 0; round < rounds; round++) {
		const unsigned int attacks =
			ATTACKS_EACH_ROUND / (trial.sim.lab.protocol->slow ? 8 : 1);

		trial_corrupt(&trial, draw_cheats(&seed, rig_random(&seed) % 3 == 0));
		trial.only_main = round % 5 != 0;
		if (!trial_next_epoch(&trial, plan_for(round), SIM_TICK_NS))
			continue;
		for (unsigned int i = 0; i < attacks; i++) {
			pv_cheat_attack(trial.cheat, i % PV_ATTACKS,
					1 + rig_random(&seed) % (attacks > 8 ? PV_CHEAT_BURST : 1),
					rig_random(&seed) % 3 == 0);
			snprintf(where, sizeof(where), "attack %u of round %u from the seed %llu",
				 i, round, (unsigned long long)first_seed);
			check_claims(row, check_payloads, where);
		}
	}
	/* The claims are worth nothing if no packet gets through. */
	assert_true(trial.delivered >= rounds / 8);
	trial_end(&trial);
}

static void whatever_is_delivered_meets_the_claims(void **state)
{
	const uint64_t seed = from_environment("PATHVAL_TEST_SEED", 1);

	(void)state;
	FOR_EACH_ROW(row) {
		run_rounds(row, seed, true);
		if (can_check_payloads(row))
			run_rounds(row, seed + 1, false);
	}
}

/*
 * Whether the column's attack gets a packet with its breach delivered, and past an audit if asked.
 */
static bool attack_succeeds(const struct column *column, bool past_audit)
{
	/* In epic-l4 the router after the victim must cheat, and an honest one follow. */
	trial_corrupt(&trial, 1U << 2 | column->with_source);
	assert_true(trial_next_epoch(&trial, (struct pv_cheat_plan){ 0 }, SIM_TICK_NS));
	trial.breaches = trial.unaudited = 0;
	for (unsigned int i = 0; i < MAX_TRIES; i++) {
		pv_cheat_attack(trial.cheat, column->attack, 1, false);
		if ((past_audit ? trial.breaches : trial.unaudited) >> column->breach & 1)
			return true;
	}
	return false;
}

static void each_attack_that_the_table_admits_succeeds(void **state)
{
	(void)state;
	FOR_EACH_ROW(row) {
		for (int checked = 0; checked <= (can_check_payloads(row)); checked++) {
			trial_start(&trial, row->protocol, row->option,
				    checked || !can_check_payloads(row), 1);
			for (size_t i = 0; i < PV_COUNT(columns); i++) {
				const enum claim claim = row->claim[i];

				if (claim != CAUGHT && (claim != CHECKED || !checked) &&
				    !attack_succeeds(&columns[i], claim != AUDITED))
					fail_msg("%s catches more than column %zu says",
						 row->protocol, i + 1);
			}
			trial_end(&trial);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_has_every_protocol),
		cmocka_unit_test(whatever_is_delivered_meets_the_claims),
		cmocka_unit_test(each_attack_that_the_table_admits_succeeds),
	};

	return cmocka_run_group_tests(tests, read_table, NULL);
}

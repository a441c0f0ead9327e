/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes set-up and measurements among live nodes of all three roles. An input picks a lab and then
 * gives orders. The orders run the lab, hold its messages back, change them, and send them as a
 * dishonest node would: with the link's MAC, and with new signatures and seals.
 */
#include <unistd.h>

#include "inband/probe.h"
#include "tests/fuzz/control_forger.h"

#define MAX_ORDERS 48

/* The offset of the name in a charter. */
#define NAME_AT 54

static const struct plan {
	const char *protocol;
	unsigned int hops;
	const char *settings[2];
} plans[] = {
	{ "epic-l0", 2, { NULL } },
	{ "epic-l4", 3, { "mode=hard" } },
	{ "opt-ext", 2, { NULL } },
	{ "opt-ext", 2, { "binding=full" } },
	{ "opt-origin", 2, { "ov_bytes=4" } },
	{ "opt-retro", 3, { NULL } },
	{ "icing", 2, { "key_cache=1024" } },
	{ "symphony-pr", 2, { "reassembly_packets=64", "group_size=2" } },
	{ "atomos", 2, { "group_bits=500" } },
	{ "atomos-sas", 1, { NULL } },
};

static struct sim sims[PV_COUNT(plans)];

static void locate(void)
{
	struct pv_locator *locator = sim->at[0].live.locator;
	json_t *report = NULL;
	uint64_t serial;

	if (pv_locator_result(locator, locator->serial, &report, &fuzz_error) == 0)
		require(json_is_array(json_object_get(report, "suspects")));
	json_decref(report);
	(void)!pv_locator_start(locator, "main", 1, sim->now_ns, &serial, &fuzz_error);
}

static void fetch_keys(uint8_t choice)
{
	const struct sim_node *sim_node = &sim->at[choice % 2 != 0 ? sim->lab.hops : 0];
	const struct pv_network *network = &sim_node->live.config->network;
	struct pv_path path = sim->at[0].live.config->remotes[0].path;

	for (unsigned int hop = 0; hop <= path.hops; hop++)
		path.node[hop] = pv_network_node_with_id(network, hop + 1);
	if (pv_agent_fetch_keys(sim_node->live.agent, &path,
				pv_epoch_at(&network->timing, sim->now_ns) - choice / 2,
				sim->now_ns, &fuzz_error) == 0)
		require(sim_node->live.agent->exchange.fetch.answer_len <= PV_MESSAGE_MAX_LEN);
}

static void obey(struct pv_span *input)
{
	const enum order order = take8(input) % ORDERS;

	if (order == RUN) {
		sim_run(sim, (take8(input) % 8 + 1U) * SIM_TICK_NS);
	} else if (order == ALLOW) {
		allowance = take8(input);
	} else if (order == WAIT) {
		const int64_t step_ns = take_step_ns(input);

		/* In another epoch each node would search for new primes. */
		if (!sim->lab.protocol->slow || llabs(step_ns) < (int64_t)SECONDS(200))
			sim->now_ns += (uint64_t)step_ns;
	} else if (order == SEND) {
		sim_send(sim, take8(input) % 2 != 0 ? sim->lab.hops : 0, 1);
	} else if (order == FETCH) {
		fetch_keys(take8(input));
	} else if (order == LOCATE) {
		locate();
	} else if (order == PROBE) {
		const uint8_t choice = take8(input);

		control_give_probe(choice, take_bytes(input, take8(input)));
	} else if (n_recordings != 0) {
		control_tamper(input, order);
	}
}

static void check_node(const struct sim_node *sim_node)
{
	const struct pv_session *session;

	for (const char *at = sim_node->log; *at != '\0'; at++)
		require(*at == '\n' || (*at >= ' ' && *at <= '~'));
	require(sim_node->delivered == sim_node->unwrapped);
	require(sim_sessions(sim, sim_node->hop) <=
		sim_node->live.node->state.settings.max_sessions);
	/* Without a node's signature, nobody gets a session that the source has not asked for. */
	PV_FOR_EACH_SESSION(session, &sim_node->live.node->state)
		require(forged || (strcmp(session->name, "main") == 0 && session->source_id == 1 &&
				   session->protocol == sim->lab.protocol));
}

static void remove_sims(void)
{
	for (size_t i = 0; i < PV_COUNT(sims); i++)
		if (sims[i].lab.protocol != NULL)
			rig_remove_folder(sims[i].folder);
}

/*
 * Starts the lab @index. Its files and primes outlast an input, since each node finds the same
 * primes every time.
 */
static void start_sim(size_t index)
{
	static struct pv_key_cache *key_caches[PV_COUNT(plans)][PV_MAX_HOPS + 1];
	const struct plan *plan = &plans[index];

	if (sim == NULL)
		atexit(remove_sims);
	sim = &sims[index];
	if (sim->lab.protocol == NULL) {
		rig_seed_keys(1);
		require(sim_plan(sim, plan->protocol, plan->hops, 4000, "replay_rate=1000",
				 "confirm_store=64", "audit_records=64", plan->settings[0],
				 plan->settings[1]));
		sim_allow_fallback(sim);
		rig_seed_keys(0);
	}
	sim->now_ns = RIG_START_NS;
	sim->tap = control_tap;
	sim_start(sim);
	for (unsigned int hop = 0; sim->lab.protocol->slow && hop <= plan->hops; hop++) {
		struct pv_node *node = sim->at[hop].live.node;

		if (key_caches[index][hop] == NULL)
			key_caches[index][hop] = pv_key_cache_new();
		pv_key_cache_free(node->key_cache);
		node->key_cache = pv_key_cache_share(key_caches[index][hop]);
	}
}

static void remove_audit_files(void)
{
	static const char *const names[] = { "src.audit", "src.audit.paths", "dst.audit",
					     "dst.audit.paths" };
	char file[PATH_MAX];

	for (size_t i = 0; i < PV_COUNT(names); i++) {
		snprintf(file, sizeof(file), "%s/%s", sim->folder, names[i]);
		unlink(file);
	}
}

static void run(const char *name, struct pv_span input)
{
	(void)name;
	start_sim(take8(&input) % PV_COUNT(plans));
	n_recordings = 0;
	allowance = take8(&input);
	forged = false;
	sim_run(sim, SIM_TICK_NS);
	for (unsigned int i = 0; i < MAX_ORDERS && input.len != 0; i++)
		obey(&input);
	allowance = UINT8_MAX;
	sim_run(sim, SIM_TICK_NS);
	sim_send(sim, 0, 1);
	sim_run(sim, SIM_TICK_NS);
	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++)
		check_node(&sim->at[hop]);
	sim_stop(sim);
	if (sim->lab.protocol->retroactive)
		remove_audit_files();
}

#define PAUSE WAIT, 19, RUN, 0
#define COUNT PAUSE, LOCATE, RUN, 3, WAIT, 20, SEND, 0, SEND, 1, RUN, 7, WAIT, 20, PAUSE, RUN, 1
#define RENAME(bits) CHARTER, 0, FLIP(NAME_AT, bits), POST, 0, 0, 0

static void seed(const char *name)
{
	(void)name;
	for (uint8_t i = 0; i < (uint8_t)PV_COUNT(plans); i++) {
		const uint8_t hops = (uint8_t)plans[i].hops;

		FUZZ_SEED(i, 0, CHARTER, 0, FLIP(NAME_AT, 2), POST, 0, 2, 0, SEAL, 0);
		FUZZ_SEED(i, hops - 1, SECRETS, 0, FLIP(3, 1), POST, 0, 0, 0);
		FUZZ_SEED(i, 2 * hops - 1, ENTRIES, 0, FLIP(3, 1), POST, 0, 0, 0, SEND, 1);
		FUZZ_SEED(i, hops - 1, REFUSE, 0, hops, 0, PIECE, 0, 0, 0, 1, FLIP(16, 1), WAIT,
			  19);
	}
	/* A whole measurement; one with a forged count; and forged questions. */
	FUZZ_SEED(2, 255, COUNT, PAUSE, RUN, 1, LOCATE);
	FUZZ_SEED(2, 255, COUNT, ALLOW, 4, PAUSE, COUNTS, 0, FLIP(35, 8), 0, POST, 0, 0, 0, RUN, 1,
		  LOCATE);
	FUZZ_SEED(0, 255, PAUSE, LOCATE, RUN, 0, ALLOW, 0, RUN, 0, COUNTS, 0, FLIP(40, 1), 1, POST,
		  0, 0, 0);
	/* Silence; a backup that takes the traffic; more paths than one source may have. */
	FUZZ_SEED(0, 1, PAUSE, PAUSE, PAUSE, PAUSE, PAUSE, PAUSE, PAUSE);
	FUZZ_SEED(0, 0, CHARTER, 0, FLIP(17, 1), ALLOW, 255, RENAME(1), RUN, 7, PROBE, 1, 9,
		  PV_PROBE_QUESTION, 0, 0, 0, 0, 0x0d, 0x6e, 0x40, 0x79);
	FUZZ_SEED(6, 0, ALLOW, 255, RENAME(1), RENAME(2), RENAME(4), RENAME(8), RENAME(2), RUN, 0,
		  WAIT, 25, RUN, 0, WAIT, 30, RUN, 0);
	FUZZ_SEED(4, 255, WAIT, 18, RUN, 1, FETCH, 0, RUN, 0, FETCH, 0, FETCH, 99, RUN, 0, FETCH,
		  99);
	FUZZ_SEED(4, 255, PROBE, 0, 9, PV_PROBE_GRANT, 0, 0, 0, 0, 0, 0, 0x55, 0xf1, PROBE, 1, 9,
		  PV_PROBE_QUESTION, 0, 0, 0, 0, 0, 0, 0, 1);
}

const struct fuzz_target fuzz_control = { seed, run };

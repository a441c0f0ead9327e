/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs traffic past cheating nodes, and compares the verdicts with what really happened. */
#include "tests/unit/support/trial.h"
#include "config/options.h"
#include "tests/unit/support/seeded_keys.h"
#include "util/memory.h"

#define EPOCH_NS SECONDS(3600)
#define PAYLOAD_LEN 40

static void make_payload(uint8_t payload[PAYLOAD_LEN], uint32_t number)
{
	uint64_t seed = number;

	rig_fill(&seed, payload, PAYLOAD_LEN);
	memcpy(payload, &number, sizeof(number));
}

/* The history of the packet that had @payload, or NULL if the source has sent none such. */
static struct history *history_of(struct trial *trial, struct pv_span payload)
{
	uint8_t expected[PAYLOAD_LEN];
	uint32_t number;

	if (payload.len != PAYLOAD_LEN)
		return NULL;
	memcpy(&number, payload.data, sizeof(number));
	make_payload(expected, number);
	return number < trial->sent && memcmp(payload.data, expected, PAYLOAD_LEN) == 0
		       ? &trial->history[number % TRIAL_MAX_PACKETS]
		       : NULL;
}

static void originate(void *context, struct pv_cheat_burst *burst)
{
	struct trial *trial = context;

	for (unsigned int i = 0; i < burst->n; i++, trial->sent++) {
		trial->history[trial->sent % TRIAL_MAX_PACKETS] =
			(struct history){ .deliveries = 0 };
		burst->packet[i].origins = UINT64_C(1) << trial->sent % 64;
		burst->packet[i].len = PAYLOAD_LEN;
		make_payload(burst->packet[i].bytes, trial->sent);
	}
	pv_cheat_burst_send(burst, trial->sim.at[0].live.workers->worker,
			    sim_report(&trial->sim, 0).session, trial->sim.now_ns);
}

static uint32_t honest_routers(const struct trial *trial)
{
	return pv_first_bits(TRIAL_HOPS) & ~(trial->cheating | 1);
}

/* A router has forwarded each packet of the source that gave any of its bytes to this one. */
static void note_visit(struct trial *trial, unsigned int hop, const struct pv_cheat_packet *packet)
{
	const uint32_t earlier = honest_routers(trial) & pv_first_bits(hop);

	for (uint32_t number = trial->sent - PV_MIN(trial->sent, 64); number < trial->sent;
	     number++) {
		struct history *history = &trial->history[number % TRIAL_MAX_PACKETS];

		if (!(packet->origins >> number % 64 & 1))
			continue;
		history->visited |= 1U << hop;
		history->visit_ns[hop] = trial->sim.now_ns;
		if (earlier >> history->reached >> 1 == 0)
			history->reached = PV_MAX(history->reached, hop);
		if (history_of(trial, pv_cheat_payload(packet)) == history)
			history->shown |= 1U << hop;
	}
}

static uint32_t judge(struct trial *trial, struct pv_span payload)
{
	const struct pv_timing *timing = &trial->sim.lab.settings.timing;
	struct history *history = history_of(trial, payload);
	const uint32_t honest = honest_routers(trial);
	uint32_t breaches = 0;

	if (history == NULL)
		return 1U << ALTERED;
	breaches |= (history->deliveries++ != 0) << REPLAYED;
	breaches |= ((honest & ~history->visited) != 0) << SKIPPED;
	breaches |= (honest >> history->reached >> 1 != 0) << REORDERED;
	breaches |= ((honest & ~history->shown) != 0) << DECOY;
	PV_FOR_EACH_BIT(hop, honest)
		breaches |= (trial->sim.now_ns - history->visit_ns[hop] >
			     timing->lifetime_ns + 2 * timing->skew_ns)
			    << STALE;
	return breaches;
}

/* Whether an audit with the routers' true keys would find that @packet took the path. */
static bool passes_audit(const struct trial *trial, const struct pv_cheat_packet *packet)
{
	static struct pv_grants grants;
	const struct sim *sim = &trial->sim;
	const struct pv_config *config = sim->at[0].live.config;
	const struct pv_node *node = sim->at[TRIAL_HOPS].live.node;
	struct pv_grantor grantors[TRIAL_HOPS + 1];
	struct pv_leg_key key = { { 0 } };
	enum pv_finding finding;
	struct pv_params params;
	struct pv_error error;
	unsigned int refuser;
	struct pv_leg leg;
	void *state;

	for (unsigned int hop = 0; hop <= TRIAL_HOPS; hop++)
		grantors[hop] =
			(struct pv_grantor){ sim->at[hop].live.node, NULL, node->aes, UINT64_MAX };
	assert_int_equal(
		pv_path_params(&config->remotes[0].path, &config->network, &params, &error), 0);
	pv_leg_init(&leg, &params, false, sim->now_ns / EPOCH_NS);
	assert_int_equal(pv_grants_make(&grants, grantors, &leg, &refuser, &error), 0);
	assert_int_equal(
		params.protocol->setup.open(node, &leg, TRIAL_HOPS, grants.hop, &state, &key), 0);
	finding = params.protocol->setup.audit(node, state, TRIAL_HOPS, packet->bytes);
	pv_secret_free(state);
	return finding == PV_FINDING_ON_PATH;
}

static void deliver(struct trial *trial, struct pv_cheat_burst *burst, bool audited)
{
	pv_cheat_burst_receive(burst, trial->sim.at[TRIAL_HOPS].live.workers->worker, PV_LAB_WEST,
			       PV_DELIVER, trial->sim.now_ns);
	for (unsigned int i = 0; i < burst->n; i++, trial->delivered++) {
		const uint32_t breaches = judge(
			trial, (struct pv_span){ burst->packet[i].bytes, burst->packet[i].len });

		trial->unaudited |= breaches;
		trial->breaches |= audited ? breaches : 0;
	}
	burst->n = 0;
}

static void visit(void *context, unsigned int hop, struct pv_cheat_burst *burst)
{
	struct trial *trial = context;

	assert_false(trial->cheating >> hop & 1);
	if (hop < TRIAL_HOPS) {
		pv_cheat_burst_receive(burst, trial->sim.at[hop].live.workers->worker, PV_LAB_WEST,
				       PV_FORWARD, trial->sim.now_ns);
		for (unsigned int i = 0; i < burst->n; i++)
			note_visit(trial, hop, &burst->packet[i]);
	} else if (!trial->sim.lab.protocol->retroactive) {
		deliver(trial, burst, true);
	} else {
		for (; burst->n > 0; burst->n--) {
			struct pv_cheat_burst one = { 1, { burst->packet[burst->n - 1] } };

			deliver(trial, &one, passes_audit(trial, &one.packet[0]));
		}
	}
}

static void send_control(void *context, unsigned int hop, uint16_t interface, struct pv_span packet)
{
	sim_post(&((struct trial *)context)->sim, interface == PV_LAB_EAST ? hop + 1 : hop - 1,
		 PV_LAB_WEST + PV_LAB_EAST - interface, packet.data, packet.len);
}

static uint64_t let_time_pass(void *context, uint64_t ns)
{
	return ((struct trial *)context)->sim.now_ns += ns;
}

static bool intercept(struct sim *sim, const struct sim_frame *frame)
{
	const struct trial *trial = sim->context;
	const struct pv_span message = sim_frame_message(frame);

	if (trial->only_main && frame->to == 1 && message.len != 0 &&
	    memmem(message.data, message.len, "\0\4main", 6) == NULL)
		return false;
	return frame->posted || frame->bytes[2] != PV_KIND_CONTROL ||
	       pv_cheat_intercept(trial->cheat,
				  frame->interface == PV_LAB_WEST ? frame->to - 1 : frame->to + 1,
				  PV_LAB_WEST + PV_LAB_EAST - frame->interface,
				  (struct pv_span){ frame->bytes, frame->len });
}

static void write_files(struct sim *sim, const char *protocol, const char *option,
			bool check_payloads)
{
	const char *other = strcmp(protocol, "opt") == 0 ? "symphony" : "opt";
	const char *settings[2] = { option, NULL };
	struct pv_options options = { { 0 } };
	struct pv_error error;
	char old[64], new[400];

	if (check_payloads && pv_options_set(&options, rig_protocol(protocol), PV_SCOPE_NODE,
					     "payload_check", "always", &error) == 0)
		settings[option != NULL] = "payload_check=always";
	assert_true(sim_plan(sim, protocol, TRIAL_HOPS, 1500, "epoch_length=1h", settings[0],
			     settings[1]));
	sim_allow_fallback(sim);
	snprintf(new, sizeof(new),
		 "::/0\"]\n    backups: [{name: twin, via: [r1, r2, r3, r4], protocol: %s},\n"
		 "              {name: other, via: [r1, r2, r3, r4], protocol: %s}]",
		 sim->lab.protocol->slow ? "icing" : protocol, other);
	sim_edit(sim, 0, "::/0\"]", new);
	snprintf(old, sizeof(old), "[%s]", protocol);
	snprintf(new, sizeof(new), "[%s, %s%s]", protocol, other,
		 sim->lab.protocol->slow ? ", icing" : "");
	for (unsigned int hop = 1; hop <= TRIAL_HOPS; hop++)
		sim_edit(sim, hop, old, new);
}

void trial_start(struct trial *trial, const char *protocol, const char *option, bool check_payloads,
		 uint64_t seed)
{
	const struct pv_cheat_io io = { send_control, originate, visit, let_time_pass, trial };
	const struct pv_config *config;
	struct pv_error error;

	rig_seed_keys(seed);
	memset(trial, 0, sizeof(*trial));
	write_files(&trial->sim, protocol, option, check_payloads);
	sim_start(&trial->sim);
	config = trial->sim.at[0].live.config;
	trial->cheat = pv_cheat_new(&config->network, &config->remotes[0].path, &io, &error);
	assert_non_null(trial->cheat);
	pv_cheat_seed(trial->cheat, seed);
	trial->sim.tap = intercept;
	trial->sim.context = trial;
}

void trial_end(struct trial *trial)
{
	pv_cheat_free(trial->cheat);
	sim_down(&trial->sim);
}

void trial_corrupt(struct trial *trial, uint32_t hops)
{
	trial->cheating = hops;
	for (unsigned int hop = 0; hop < TRIAL_HOPS; hop++)
		pv_cheat_corrupt(trial->cheat, hop, trial->sim.at[hop].live.node,
				 hops >> hop & 1 ? trial->sim.at[hop].live.workers->worker : NULL);
}

/* A source of opt-retro gets the routers' keys by asking for an audit of the present epoch. */
static void ask_for_audit(struct sim *sim)
{
	const struct sim_node *source = &sim->at[0];
	struct pv_error error;

	if (pv_agent_fetch_keys(source->live.agent, &source->live.config->remotes[0].path,
				sim->now_ns / EPOCH_NS, sim->now_ns, &error) == -EAGAIN)
		sim_run(sim, SIM_TICK_NS);
}

bool trial_next_epoch(struct trial *trial, struct pv_cheat_plan plan, uint64_t duration_ns)
{
	struct sim *sim = &trial->sim;

	sim->now_ns = (sim->now_ns / EPOCH_NS + 1) * EPOCH_NS + SECONDS(10);
	pv_cheat_plan(trial->cheat, plan);
	sim_run(sim, duration_ns);
	if (sim->lab.protocol->retroactive && (trial->cheating & 1))
		ask_for_audit(sim);
	return sim_report(sim, 0).session != NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Leads a measurement through its rounds, and repeats each question until all nodes answer. */
#include "locate/measurement.h"
#include "inband/probing.h"
#include "util/memory.h"

#define RETRY_NS (300 * PV_NS_PER_MS)

/* The waits for the three rounds, and the time that a packet may take, beside the round trip. */
#define CLOCK_WAIT_NS (500 * PV_NS_PER_MS)
#define LEAD_NS (700 * PV_NS_PER_MS)
#define REPORT_WAIT_NS (3 * PV_NS_PER_S)
#define SLACK_NS (200 * PV_NS_PER_MS)
#define MAX_RTT_NS (2 * PV_NS_PER_S)

/*
 * Trials fill each direction up to this many packets a second, which is below what a gateway
 * takes. Without stamps, some are always needed to tell the nodes the time.
 */
#define TRIAL_RATE 250U
#define SLOW_TRIAL_RATE 150U
#define CLOCK_TRIAL_RATE 50U
#define STRETCH_NS (200 * PV_NS_PER_MS)
#define TRIALS_EACH_TICK 8U

/* One trial in this many is as long as the path allows. */
#define LONG_TRIALS 4U

static uint64_t all_hops(const struct pv_measurement *measurement)
{
	return (UINT64_C(2) << measurement->result.hops) - 1;
}

static void begin_round(struct pv_measurement *measurement, enum pv_locate_round round,
			uint64_t now_ns, uint64_t wait_ns)
{
	measurement->question.round = round;
	measurement->round_ns = now_ns;
	measurement->deadline_ns = now_ns + wait_ns + 2 * measurement->rtt_ns;
	measurement->asked_ns = measurement->answered = 0;
}

void pv_measurement_start(struct pv_measurement *measurement, const struct pv_agent_context *ctx,
			  const struct pv_path_state *state, unsigned int seconds)
{
	const struct pv_path *path = &state->remote->path;
	struct pv_observations *result = &measurement->result;
	struct pv_params params;
	struct pv_error error;

	measurement->running = true;
	measurement->digest = state->digest;
	measurement->rtt_ns = PV_MIN(state->rtt_ns, MAX_RTT_NS);
	memcpy(result->name, path->name, sizeof(result->name));
	result->protocol = path->protocol;
	result->hops = path->hops;
	result->seconds = seconds;
	result->group_size = 1;
	if (path->protocol->format.group_size != NULL &&
	    pv_path_params(path, &ctx->config->network, &params, &error) == 0)
		result->group_size = path->protocol->format.group_size(&params);
	for (unsigned int hop = 0; hop <= path->hops; hop++) {
		memcpy(result->at[hop].name, path->node[hop]->name, sizeof(result->at[hop].name));
		result->at[hop].has_service =
			path->node[hop]->service && hop != 0 && hop != path->hops;
		result->at[hop].silent = true;
		result->at[hop].status = PV_LOCATE_NOT_COUNTED;
	}
	pv_random(&measurement->question.id, sizeof(measurement->question.id));
	begin_round(measurement, PV_ROUND_CLOCK, ctx->now_ns, CLOCK_WAIT_NS);
}

void pv_measurement_hear(struct pv_measurement *measurement, const struct pv_locate_answer *answer,
			 uint64_t now_ns)
{
	const struct pv_locate_question *question = &measurement->question;
	struct pv_observation *at = &measurement->result.at[answer->hop];
	const uint64_t bit = UINT64_C(1) << answer->hop;

	if (!measurement->running || answer->round != question->round ||
	    memcmp(&answer->id, &question->id, sizeof(answer->id)) != 0)
		return;
	at->next_is_silent |= answer->next_is_silent;
	if (measurement->answered & bit)
		return;
	measurement->answered |= bit;
	at->silent = false;
	measurement->heard |= bit;
	if (answer->status == PV_LOCATE_REFUSED || answer->status == PV_LOCATE_BUSY)
		at->status = answer->status;
	if (answer->status != PV_LOCATE_OK)
		return;
	if (answer->round == PV_ROUND_CLOCK) {
		if (answer->hop != measurement->result.hops)
			return;
		measurement->has_offset = true;
		measurement->offset_ns =
			(int64_t)(answer->clock_ns + measurement->rtt_ns / 2 - now_ns);
	} else if (answer->round == PV_ROUND_START) {
		measurement->counting |= bit;
	} else if (measurement->counting & bit) {
		at->status = PV_LOCATE_OK;
		memcpy(at->counts, answer->counts, sizeof(at->counts));
	}
}

/* Chooses the windows, so that both directions are counted at the same time, and the key. */
static bool plan(struct pv_measurement *measurement, const struct pv_agent_context *ctx,
		 const struct pv_path *path)
{
	const uint64_t length_ns = measurement->result.seconds * PV_NS_PER_S;
	const uint64_t skew_ns = ctx->config->network.timing.skew_ns;
	const uint64_t from_ns = measurement->deadline_ns + SLACK_NS / 2;
	const int64_t most_ns = (int64_t)(skew_ns + CLOCK_WAIT_NS);
	struct pv_locate_question *question = &measurement->question;
	uint64_t back_ns = from_ns, margin_ns = 0;
	struct pv_block key;
	bool padded = true;

	/*
	 * Without stamps, the nodes go by trials, which have the source's time in both directions.
	 */
	if (path->protocol->stamped && measurement->has_offset)
		back_ns += (uint64_t)PV_MAX(-most_ns, PV_MIN(measurement->offset_ns, most_ns));
	else if (path->protocol->stamped)
		margin_ns = PV_MIN(skew_ns, length_ns / 2);
	question->windows[0] = (struct pv_locate_window){ from_ns, from_ns + length_ns };
	question->windows[1] =
		(struct pv_locate_window){ back_ns + margin_ns, back_ns + length_ns - margin_ns };
	question->slack_ms = (uint32_t)((SLACK_NS + 2 * measurement->rtt_ns) / PV_NS_PER_MS);
	measurement->result.from_ns = from_ns;
	pv_random(&key, sizeof(key));
	for (unsigned int hop = 0; hop <= path->hops; hop++) {
		question->keys[hop] = key;
		padded &= pv_locate_pad_key(&question->keys[hop], &question->id, ctx->node,
					    &path->node[hop]->key);
	}
	sodium_memzero(&key, sizeof(key));
	return padded;
}

/* Returns the hops whose answers the present round still lacks. */
static uint64_t missing(const struct pv_measurement *measurement)
{
	const bool last = measurement->question.round == PV_ROUND_REPORT;

	return (last ? measurement->heard : all_hops(measurement)) & ~measurement->answered;
}

static void ask(struct pv_measurement *measurement, struct pv_responder *responder,
		const struct pv_path_state *path)
{
	const struct pv_agent_context *ctx = &responder->agent->ctx;
	struct pv_locate_question *question = &measurement->question;
	uint8_t bytes[PV_LOCATE_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };

	/* A service lets no such probe pass. */
	measurement->in_probes |= question->round == PV_ROUND_CLOCK && measurement->asked_ns != 0 &&
				  !pv_path_has_service(&path->remote->path);
	measurement->asked_ns = ctx->now_ns;
	question->wanted = missing(measurement);
	/* The node before a missing one can tell whether that one still acknowledges anything. */
	if (question->round == PV_ROUND_REPORT)
		question->wanted |= question->wanted >> 1 & measurement->heard;
	question->lead_ms = (uint32_t)(pv_time_before(question->windows[0].from_ns, ctx->now_ns) /
				       PV_NS_PER_MS);
	question->charter = (struct pv_charter){ .version = PV_SETUP_VERSION,
						 .purpose = PV_FOR_SESSION,
						 .time_ns = ctx->now_ns,
						 .path = path->remote->path };
	pv_locate_write_question(&out, question, &path->digest, &ctx->node->identity);
	pv_responder_take(responder, pv_written_since(&out, 0), 0, PV_NO_SESSION);
	if (measurement->in_probes && pv_path_state_usable(ctx, path) != NULL)
		pv_responder_send_in_probe(responder, pv_written_since(&out, 0), path->index);
}

/* Sets the rate of trials for the next stretch of time, by the real traffic in the last one. */
static void pace_trials(struct pv_measurement *measurement, const struct pv_agent_context *ctx,
			const struct pv_session *session)
{
	const struct pv_traffic traffic = pv_snapshot_traffic(&ctx->node->state, session->index);
	const uint32_t least = PV_MIN(traffic.sent - measurement->traffic.sent,
				      traffic.delivered - measurement->traffic.delivered);
	const uint64_t real = (least - PV_MIN(least, measurement->trials)) * PV_NS_PER_S /
			      (ctx->now_ns - measurement->trials_ns);
	const unsigned int most = session->protocol->slow ? SLOW_TRIAL_RATE : TRIAL_RATE;

	measurement->trial_rate = most - (unsigned int)PV_MIN(real, most);
	if (!session->protocol->stamped)
		measurement->trial_rate = PV_MAX(measurement->trial_rate, CLOCK_TRIAL_RATE);
	measurement->traffic = traffic;
	measurement->trials_ns = ctx->now_ns;
	measurement->trials = 0;
}

/* Sends the trials that are due. The destination's worker sends each one back. */
static void send_trials(struct pv_measurement *measurement, struct pv_agent *agent,
			const struct pv_path_state *path)
{
	const struct pv_agent_context *ctx = &agent->ctx;
	const struct pv_session *session = pv_path_state_usable(ctx, path);
	const struct pv_locate_window *window = &measurement->question.windows[0];
	struct pv_tagged_probe trial = { .head.type = PV_PROBE_TRIAL };
	uint64_t due;

	/* A destination of release 0.1 would take a trial for a broken IP packet. */
	if (session == NULL || pv_agent_is_starting(ctx) ||
	    (path->rtt_ns == 0 && measurement->result.at[measurement->result.hops].silent) ||
	    ctx->now_ns + 2 * STRETCH_NS < window->from_ns || ctx->now_ns >= window->until_ns)
		return;
	due = PV_MIN(ctx->now_ns - measurement->trials_ns, STRETCH_NS) * measurement->trial_rate /
	      PV_NS_PER_S;
	pv_put64(&trial.head.value, PV_TRIAL_OF_MEASUREMENT);
	for (unsigned int i = 0; i < TRIALS_EACH_TICK && measurement->trials < due; i++) {
		/* Short ones would make a path that loses only long packets look healed. */
		const bool is_long =
			measurement->trials % LONG_TRIALS == 0 || path->lossy != PV_LOSS_UNDECIDED;

		if (!pv_probing_send(&agent->sessions, path->index, (uint16_t)measurement->trials,
				     trial, is_long ? session->mtu : sizeof(trial)))
			break;
		measurement->trials++;
		measurement->result.trials += ctx->now_ns >= window->from_ns;
	}
	if (ctx->now_ns - measurement->trials_ns >= STRETCH_NS)
		pace_trials(measurement, ctx, session);
}

static bool end(struct pv_measurement *measurement, const char *failure)
{
	measurement->running = false;
	measurement->failure = failure;
	return true;
}

/* Ends a measurement whose last round is over. */
static bool conclude(struct pv_measurement *measurement, const struct pv_path_state *path)
{
	struct pv_observations *result = &measurement->result;

	PV_FOR_EACH_BIT(hop, missing(measurement))
		result->at[hop].silent = true;
	result->is_down = path->silent;
	return end(measurement, pv_observation_is_known(&result->at[0])
					? NULL
					: "the source could not count; try again");
}

bool pv_measurement_tick(struct pv_measurement *measurement, struct pv_responder *responder)
{
	const struct pv_agent_context *ctx = &responder->agent->ctx;
	const struct pv_path_state *path =
		pv_path_states_find(&responder->agent->paths, &measurement->digest);
	const struct pv_locate_question *question = &measurement->question;
	const uint64_t now_ns = ctx->now_ns;
	bool over = missing(measurement) == 0 || now_ns >= measurement->deadline_ns;

	if (path == NULL)
		return end(measurement, "a reload has changed the path; try again");
	if (now_ns < measurement->round_ns)
		return end(measurement, "the clock was set back; try again");
	if (over && question->round == PV_ROUND_REPORT)
		return conclude(measurement, path);
	if (over && question->round == PV_ROUND_CLOCK) {
		begin_round(measurement, PV_ROUND_START, now_ns, LEAD_NS);
		if (!plan(measurement, ctx, &path->remote->path))
			return end(measurement, "a node's public_key is no key; correct it");
		over = false;
	} else if (over) {
		/* A node whose answer comes later than this may have missed the first packets. */
		measurement->answered = all_hops(measurement);
	}
	if (question->round == PV_ROUND_START)
		send_trials(measurement, responder->agent, path);
	if (question->round == PV_ROUND_START &&
	    now_ns >= question->windows[0].until_ns + PV_NS_PER_MS * 2 * question->slack_ms +
			      RETRY_NS / 6) {
		begin_round(measurement, PV_ROUND_REPORT, now_ns, REPORT_WAIT_NS);
		over = false;
	}
	if (!over && now_ns - measurement->asked_ns >= RETRY_NS + measurement->rtt_ns)
		ask(measurement, responder, path);
	return false;
}

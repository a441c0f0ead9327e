/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when a source sends which probe, and what the answers mean for a path's health. */
#include "inband/health.h"
#include "inband/mtu_discovery.h"

/* Paths without traffic share this many questions a second, if there are that many paths. */
#define IDLE_QUESTIONS 5000U

/* While data arrives, the answers may be lost in a full queue, and get this many timeouts. */
#define CONGESTED_TIMEOUTS 5U

/* A lossy path must carry this many packets cleanly, and twice as many after each relapse. */
#define CLEAN_PACKETS 64U
#define MAX_RELAPSES 7U
#define RELAPSE_NS (600 * PV_NS_PER_S)

/* Works out the health of @path anew, and logs a change. */
static void update(struct pv_agent_context *ctx, struct pv_path_state *path)
{
	const enum pv_health before = path->health;
	const char *name = path->remote->path.name;
	const double rtt_ms = (double)path->rtt_ns / PV_NS_PER_MS;

	if (path->silent || path->lossy == PV_LOSS_ALL)
		path->health = PV_HEALTH_DOWN;
	else
		path->health = path->lossy == PV_LOSS_SOME ? PV_HEALTH_DEGRADED : PV_HEALTH_UP;
	if (path->health == before || (before == PV_HEALTH_UNKNOWN &&
				       path->health == PV_HEALTH_UP && !pv_agent_may_warn(ctx)))
		return;
	if (path->silent)
		pv_agent_tell(ctx, "warning: the path '%s' is down: its probes get no answer",
			      name);
	else if (path->health != PV_HEALTH_UP)
		pv_agent_tell(
			ctx,
			"warning: the path '%s' is %s: it loses %u%% of its packets, though probes "
			"pass in %.2f ms; 'pvctl locate' shows where",
			name, pv_health_names[path->health], path->loss.percent, rtt_ms);
	else if (path->rtt_ns != 0)
		pv_agent_tell(ctx, "the path '%s' is up, with a round trip of %.2f ms", name,
			      rtt_ms);
	else
		pv_agent_tell(ctx, "the path '%s' is up", name);
}

/* Notes that @path works in both directions, as far as small packets go. */
static void hear_life(struct pv_agent_context *ctx, struct pv_path_state *path)
{
	path->silent = path->reported = false;
	path->silent_ns = 0;
	update(ctx, path);
}

/* Acts on the meter's @verdict. A full path counts as sound only if its own traffic fills it. */
static void take_verdict(struct pv_agent_context *ctx, struct pv_path_state *path,
			 enum pv_loss_verdict verdict, bool in_use)
{
	if (verdict == PV_LOSS_NONE || (verdict == PV_LOSS_CONGESTION && in_use))
		path->lossy = PV_LOSS_UNDECIDED;
	/* If smaller packets pass, the search that is running will cure the loss. */
	if (verdict < PV_LOSS_SOME || (path->search.top != 0 && path->search.low != 0))
		return;
	if (path->lossy == PV_LOSS_UNDECIDED) {
		const bool again = ctx->now_ns - path->lossy_ns < RELAPSE_NS;

		path->relapses = again ? PV_MIN(path->relapses + 1, MAX_RELAPSES) : 0;
		path->lossy_ns = ctx->now_ns;
	}
	path->lossy = verdict;
}

/*
 * Takes the missing data out of a @sample from a path across a service, and puts in the lost
 * trials, which no appliance sees. The path's next question is followed by a trial if more data is
 * missing.
 */
static void count_only_trials(struct pv_trials *trials, struct pv_loss_sample *sample)
{
	const uint32_t unanswered = trials->due - trials->answered;
	uint32_t missing = 0;

	for (size_t i = PV_LOSS_FORWARD; i <= PV_LOSS_REVERSE; i++) {
		missing += sample->sent[i] - sample->arrived[i];
		sample->sent[i] = sample->arrived[i];
	}
	trials->wanted = (int32_t)(missing - trials->missing) > 0;
	trials->missing = missing;
	if ((int32_t)(unanswered - trials->lost) > 0)
		trials->lost = unanswered;
	sample->sent[PV_LOSS_FORWARD] += trials->lost;
}

void pv_health_hear_answer(struct pv_session_states *states, struct pv_path_state *path,
			   const struct pv_tagged_probe *answer, bool in_use)
{
	struct pv_agent_context *ctx = states->ctx;

	path->answers_owed -= path->answers_owed != 0 && path->unanswered;
	path->unanswered = false;
	if (answer != NULL) {
		struct pv_loss_sample sample = {
			.sent = { pv_get32(&answer->source_sent),
				  pv_get32(&answer->destination_sent), pv_get32(&answer->serial) },
			.arrived = { pv_get32(&answer->destination_delivered),
				     pv_snapshot_traffic(&ctx->node->state, path->index).delivered,
				     path->answers++ },
			.rtt_ns =
				PV_MAX(pv_time_before(ctx->now_ns, pv_get64(&answer->time_ns)), 1),
			.time_ns = ctx->now_ns,
		};
		const uint64_t needed =
			path->lossy != PV_LOSS_UNDECIDED ? CLEAN_PACKETS << path->relapses : 0;

		/* The smoothing is TCP's (RFC 6298). */
		path->rtt_ns = path->rtt_ns != 0 ? (7 * path->rtt_ns + sample.rtt_ns + 7) / 8
						 : sample.rtt_ns;
		path->peer_delivered = sample.arrived[PV_LOSS_FORWARD];
		if (pv_path_has_service(&path->remote->path))
			count_only_trials(&path->trials, &sample);
		take_verdict(ctx, path,
			     pv_loss_add(&path->loss, &sample,
					 ctx->config->settings.probe_interval_ns, needed),
			     in_use);
	}
	hear_life(ctx, path);
}

void pv_health_hear_other(struct pv_agent_context *ctx, struct pv_path_state *path,
			  const struct pv_tagged_probe *probe)
{
	const uint64_t time_ns = pv_get64(&probe->time_ns);
	const uint32_t delivered = pv_get32(&probe->destination_delivered);

	if (probe->head.type == PV_PROBE_SIZE_ANSWER && time_ns >= path->searched_ns)
		pv_mtu_search_hear(&path->search, pv_get16(&probe->len));
	path->trials.answered += probe->head.type == PV_PROBE_TRIAL_ANSWER;
	if (probe->head.type != PV_PROBE_REPORT ||
	    pv_window_check(pv_window_at(&ctx->config->network.timing, ctx->now_ns),
			    pv_stamp_at(time_ns)) != PV_FORWARD)
		return;
	/* A copy of a report shows no progress, so a replay cannot keep a path up. */
	path->reported = true;
	if ((int32_t)(delivered - path->peer_delivered) > 0) {
		path->peer_delivered = delivered;
		hear_life(ctx, path);
	}
}

/* Returns the time between two questions on a path without traffic. */
static uint64_t idle_interval(const struct pv_session_states *states)
{
	return PV_MAX(states->ctx->config->settings.probe_interval_ns,
		      states->paths->count * (PV_NS_PER_S / IDLE_QUESTIONS));
}

/* Returns whether the next question on @path is due, @age_ns after the last. */
static bool is_due(const struct pv_session_states *states, const struct pv_path_state *path,
		   uint64_t age_ns)
{
	const uint64_t interval_ns = states->ctx->config->settings.probe_interval_ns;
	const bool overdue =
		path->unanswered && path->silent_ns + age_ns > interval_ns / 2 + 2 * path->rtt_ns;
	const bool losing = path->loss.window.lossy_samples != 0;
	struct pv_traffic traffic;

	/* A destination of release 0.1, which tells no round-trip time, gets the plain interval. */
	if ((overdue || (losing && path->lossy == PV_LOSS_UNDECIDED)) && !path->silent &&
	    path->rtt_ns != 0)
		return age_ns >= interval_ns / PV_PROBE_SPEEDUP;
	if (age_ns < interval_ns || age_ns >= idle_interval(states))
		return age_ns >= interval_ns;
	traffic = pv_snapshot_traffic(&states->ctx->node->state, path->index);
	return memcmp(&traffic, &path->traffic, sizeof(traffic)) != 0;
}

/* Counts @age_ns against a path whose last question has no answer, and takes it down in the end. */
static void count_silence(struct pv_agent_context *ctx, struct pv_path_state *path, uint64_t age_ns)
{
	const struct pv_node_settings *settings = &ctx->config->settings;
	/* A destination that gets no questions reports that. So one that is quiet has answered. */
	const bool crowded_out = path->rtt_ns != 0 && !path->reported &&
				 ctx->now_ns - path->receiving_ns < settings->probe_timeout_ns / 2;

	path->silent_ns += PV_MIN(age_ns, settings->probe_interval_ns);
	if (path->silent ||
	    path->silent_ns < settings->probe_timeout_ns * (crowded_out ? CONGESTED_TIMEOUTS : 1))
		return;
	path->silent = true;
	pv_path_state_owe_answers(path, settings);
	path->search.top = 0;
	path->searched_ns = 0;
	pv_loss_forgive(&path->loss);
	pv_path_state_start_over(path);
	update(ctx, path);
}

/* Sends a question with the source's counts and view of the path. Returns false without room. */
static bool ask(struct pv_session_states *states, struct pv_path_state *path,
		const struct pv_session *session, uint32_t carries)
{
	const struct pv_agent_context *ctx = states->ctx;
	const struct pv_traffic traffic = pv_snapshot_traffic(&ctx->node->state, path->index);
	const bool idle = memcmp(&traffic, &path->traffic, sizeof(traffic)) == 0;
	struct pv_tagged_probe probe = { .head.type = PV_PROBE_QUESTION, .health = path->health };

	pv_put64(&probe.head.value, carries);
	pv_put32(&probe.serial, path->questions);
	pv_put32(&probe.source_sent, traffic.sent);
	pv_put32(&probe.rtt_us, (uint32_t)((path->rtt_ns + PV_NS_PER_US - 1) / PV_NS_PER_US));
	pv_put32(&probe.interval_ms, (uint32_t)((idle ? idle_interval(states)
						      : ctx->config->settings.probe_interval_ns) /
						PV_NS_PER_MS));
	pv_put16(&probe.mtu, session->mtu);
	/* Each question has another flow, so that one dead replica of a router cannot lose all. */
	if (!pv_probing_send(states, path->index, (uint16_t)path->questions, probe, sizeof(probe)))
		return false;
	if (traffic.delivered != path->traffic.delivered)
		path->receiving_ns = ctx->now_ns;
	path->traffic = traffic;
	path->questions++;
	return true;
}

/*
 * Sends the trials that follow a question, which came @age_ns after the one before. Both ends count
 * trials as data, so later answers show whether they passed.
 */
static void send_trials(struct pv_session_states *states, struct pv_path_state *path,
			const struct pv_session *session, uint64_t age_ns)
{
	unsigned int count = path->trials.wanted;

	if (path->lossy != PV_LOSS_UNDECIDED)
		count = age_ns >= states->ctx->config->settings.probe_interval_ns ? PV_PROBE_SPEEDUP
										  : 1;
	path->trials.due = path->trials.sent;
	for (unsigned int i = 0; !path->silent && i < count; i++)
		path->trials.sent += pv_probing_send_padded(states, path, PV_PROBE_TRIAL,
							    PV_MTU_ROUND + i, session->mtu);
}

bool pv_health_tick(struct pv_session_states *states, struct pv_path_state *path, uint32_t carries,
		    unsigned int link_mtu)
{
	struct pv_agent_context *ctx = states->ctx;
	const struct pv_session *session = pv_path_state_usable(ctx, path);
	const uint64_t age_ns = ctx->now_ns - path->probed_ns;

	if (session == NULL || pv_agent_is_starting(ctx))
		return true;
	if (ctx->config->settings.probe_interval_ns == 0) {
		pv_mtu_follow_link(states, path, session, link_mtu);
		return true;
	}
	if (is_due(states, path, age_ns)) {
		if (!pv_rate_limit_take(&ctx->probes, PV_QUESTION_RATE, ctx->now_ns) ||
		    !ask(states, path, session, carries))
			return false;
		if (path->unanswered)
			count_silence(ctx, path, age_ns);
		path->unanswered = true;
		path->probed_ns = ctx->now_ns;
		send_trials(states, path, session, age_ns);
	}
	/* A destination of release 0.1 answers no padded probes, and tells no round-trip time. */
	(path->rtt_ns != 0 ? pv_mtu_discover : pv_mtu_follow_link)(states, path, session, link_mtu);
	return true;
}

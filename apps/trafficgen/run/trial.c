/* SPDX-License-Identifier: BSD-3-Clause */
/* Waits for the device, runs the rounds of a trial, and works out what limited the rate. */
#include <inttypes.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/run/trial.h"
#include "apps/trafficgen/run/verify.h"
#include "dataplane/eal/devargs.h"
#include "dataplane/port/ethdev.h"

#define AWAIT_NS (30 * PV_NS_PER_S)
#define AWAIT_QUIETLY_NS (3 * PV_NS_PER_S)
#define PING_RATE 1000
#define PING_TIMEOUT_NS (30 * PV_NS_PER_MS)
#define TIMEOUT_NS (2 * PV_NS_PER_S) /* as in RFC 2544, section 23 */

#define WARM_UP_NS (20 * PV_NS_PER_MS)
#define FIRST_GUESS 400000
#define SLOW_FIRST_GUESS 500
#define PLAN_MARGIN 1.1 /* an unpaced round is planned for this much more than the last one did */

/* A trial has kept its pace if it ends no later than 1% plus this much after its plan. */
#define LATE_NS (5 * PV_NS_PER_MS)

/* Sets @error to say that a signal came before any result, and returns -EINTR. */
static int interrupted(struct pv_error *error)
{
	return pv_fail(error, EINTR, "interrupted before there was a result");
}

/* Makes and sends a round without faults, whose results are not counted. */
static int play_uncounted_round(struct run_tester *tester, double rate, uint64_t duration_ns,
				struct run_pace pace, struct pv_error *error)
{
	if (run_plan_make(&tester->plan, rate, duration_ns, (struct run_faults){ 0 }, error) < 0)
		return -EINVAL;
	run_round_play(&tester->round, pace);
	return run_device_check(&tester->device, error);
}

/* Fails with the likeliest reason why the device has forwarded nothing. */
static int explain_timeout(const struct run_tester *tester, struct pv_error *error)
{
	uint64_t dropped[PV_VERDICTS];

	if (run_links_up(&tester->links) != tester->links.n_ports)
		return pv_fail(error, ENOLINK,
			       "a port has no link; check the cable, or the socket");
	if (run_device_drops(&tester->device, dropped, NULL, error) == 0 &&
	    run_commonest_drop(dropped) != PV_FORWARD)
		return pv_fail(error, ETIMEDOUT, "%s forwards nothing, and drops packets as %s",
			       tester->device.program,
			       pv_verdict_name(run_commonest_drop(dropped)));
	return pv_fail(error, ETIMEDOUT,
		       "nothing comes back from %s; check --hop, the order of the ports and the "
		       "clocks, and see 'pvctl stats' there",
		       tester->nodes.config[tester->args.hop]->self->name);
}

int run_await_device(struct run_tester *tester, struct pv_error *error)
{
	const uint64_t began_ns = pv_clock_ns(CLOCK_MONOTONIC);
	const uint64_t limit_ns = AWAIT_NS + tester->nodes.params.timing.skew_ns;
	struct run_pace pace = { .timeout_ns = PING_TIMEOUT_NS };
	bool told = false;

	while (tester->round.n_arrivals == 0) {
		const uint64_t waited_ns = pv_clock_ns(CLOCK_MONOTONIC) - began_ns;

		if (*tester->plan.stop)
			return interrupted(error);
		if (run_device_check(&tester->device, error) < 0)
			return -ECHILD;
		if (waited_ns > limit_ns)
			return explain_timeout(tester, error);
		if (waited_ns > AWAIT_QUIETLY_NS && !told)
			pv_cli_log("waiting for the device to forward");
		told = waited_ns > AWAIT_QUIETLY_NS;
		if (run_links_up(&tester->links) != tester->links.n_ports) {
			nanosleep(&(struct timespec){ .tv_nsec = 5 * PV_NS_PER_MS }, NULL);
			continue;
		}
		if (play_uncounted_round(tester, PING_RATE, 0, pace, error) < 0)
			return -EIO;
		/* The device may be one that takes long for each packet. */
		pace.timeout_ns = PV_MIN(pace.timeout_ns * 5 / 4, TIMEOUT_NS);
	}
	return 0;
}

/* Sets tester->top_rate to the rate that the last round reached. */
static void note_top_rate(struct run_tester *tester)
{
	const struct run_round *round = &tester->round;
	const uint64_t count = (uint64_t)round->reached * tester->args.cores.count;

	tester->top_rate = PV_MAX(run_per_second(count, round->heard_ns - round->start_ns), 1);
}

/* Warms the caches, and measures how long packets take to make and how fast they can be sent. */
static int warm_up(struct run_tester *tester, uint64_t rate, struct pv_error *error)
{
	const struct run_pace pace = { .unpaced = rate == 0,
				       .limit_ns = WARM_UP_NS,
				       .timeout_ns = TIMEOUT_NS / 10 };
	const double guess = tester->nodes.params.protocol->slow ? SLOW_FIRST_GUESS : FIRST_GUESS;

	if (rate != 0)
		return play_uncounted_round(tester, PV_MIN((double)rate, guess), WARM_UP_NS, pace,
					    error);
	tester->top_rate = guess;
	for (int i = 0; i < 2; i++) {
		if (play_uncounted_round(tester, tester->top_rate, WARM_UP_NS, pace, error) < 0)
			return -EIO;
		note_top_rate(tester);
	}
	return 0;
}

/* Returns whether the device runs a replay filter on this traffic. */
static bool filters_replays(const struct run_tester *tester)
{
	const unsigned int hop = tester->args.hop;

	return !tester->args.plain && hop != 0 && tester->nodes.config[hop]->settings.replay &&
	       pv_snapshot_filters(&tester->nodes.node[hop]->state, tester->nodes.params.protocol);
}

/* Warns, once each, if --memory or the device's replay filter is too small for @rate. */
static void warn_of_limits(struct run_tester *tester, double rate)
{
	const struct pv_config *config = tester->nodes.config[tester->args.hop];
	const double seconds = (double)run_plan_capacity(&tester->plan) / rate;

	if (!tester->told_of_rounds && seconds * PV_NS_PER_S < (double)tester->args.duration_ns) {
		pv_cli_log("--memory holds %.2g s of these packets, so the trial pauses to prepare "
			   "more",
			   seconds);
		tester->told_of_rounds = true;
	}
	if (!tester->told_of_filter && filters_replays(tester) &&
	    rate > (double)config->settings.replay_rate) {
		pv_cli_log("warning: the device's replay filter is sized for %" PRIu64
			   " packets a second; raise its replay_rate",
			   config->settings.replay_rate);
		tester->told_of_filter = true;
	}
}

/*
 * Returns what limited a finished trial: the device, the link or the generator. Returns
 * RUN_NO_BOTTLENECK if the trial kept its requested rate, and lost no more than a replay filter
 * may.
 */
static enum run_bottleneck find_bottleneck(const struct run_tester *tester,
					   const struct run_stats *stats)
{
	/* A replay filter takes 2 in 10^7 packets for duplicates. Allow ten times that. */
	const uint64_t mistakes = filters_replays(tester) ? (stats->sent + 490000) / 500000 : 0;

	if (stats->lost > mistakes * tester->plan.group_size)
		return stats->missed != 0 || stats->device_dropped[PV_DROP_TX_FULL] != 0
			       ? RUN_BY_GENERATOR
			       : RUN_BY_DEVICE;
	if (stats->rate != 0 &&
	    stats->sending_ns <= stats->planned_ns + stats->planned_ns / 100 + LATE_NS)
		return RUN_NO_BOTTLENECK;
	if (stats->blocked_ns < stats->sending_ns / 10)
		return RUN_BY_GENERATOR;
	/*
	 * A NIC's queue fills when the wire is saturated. A virtual port's queue fills when the
	 * device is.
	 */
	return pv_device_is_pci(tester->args.ports[RUN_WEST]) ? RUN_BY_LINK : RUN_BY_DEVICE;
}

/*
 * Returns how long the trial has yet to send. A small remainder, from rounding or a low estimate of
 * the rate, is not worth another round and counts as 0.
 */
static uint64_t time_left_ns(const struct run_tester *tester, const struct run_stats *stats)
{
	const uint64_t duration_ns = tester->args.duration_ns;
	const uint64_t done_ns = stats->rate != 0 ? stats->planned_ns : stats->sending_ns;
	const uint64_t left_ns = pv_time_before(duration_ns, done_ns);

	if (stats->rate == 0)
		return left_ns > duration_ns / 20 ? left_ns : 0;
	/* A rate that is far out of reach must not make the trial endless. */
	if (stats->sending_ns > duration_ns + tester->nodes.params.timing.lifetime_ns / 2)
		return 0;
	return left_ns > stats->rounds ? left_ns : 0;
}

/*
 * Makes, sends and verifies rounds until the trial's time is up or a signal comes. It adds their
 * counts to @stats and prints progress. Returns 0 or a negative errno.
 */
static int play_rounds(struct run_tester *tester, struct run_stats *stats, struct pv_error *error)
{
	struct run_progress progress = { 0 };
	struct run_pace pace = { .unpaced = stats->rate == 0,
				 .timeout_ns = TIMEOUT_NS,
				 .progress = &progress };

	while ((pace.limit_ns = time_left_ns(tester, stats)) != 0) {
		const double rate =
			pace.unpaced ? PLAN_MARGIN * tester->top_rate : (double)stats->rate;

		warn_of_limits(tester, rate);
		if (run_plan_make(&tester->plan, rate, pace.limit_ns, tester->args.faults, error) <
		    0)
			return -EINVAL;
		if (*tester->plan.stop)
			break;
		run_round_play(&tester->round, pace);
		run_stats_add(stats, &tester->round);
		if (run_device_check(&tester->device, error) < 0 ||
		    run_verify(stats, &tester->round, error) < 0)
			return -EIO;
		if (pace.unpaced)
			note_top_rate(tester);
		progress.elapsed_ns = stats->sending_ns;
		progress.sent += tester->round.sent;
		progress.returned += tester->round.n_arrivals;
	}
	if (*tester->plan.stop && stats->sent == 0)
		return interrupted(error);
	if (progress.shown_ns == 0 || progress.elapsed_ns > progress.shown_ns + PV_NS_PER_S / 2)
		run_progress_show(&progress, progress.elapsed_ns, progress.sent, progress.returned);
	return 0;
}

/* Adds what the nodes after the device have concluded from the sample that they verify. */
static void add_findings_after_device(const struct run_tester *tester,
				      struct pv_protocol_totals *own)
{
	for (unsigned int hop = tester->args.hop + 1; hop <= tester->nodes.params.hops; hop++) {
		const struct pv_workers workers = { { tester->nodes.workers[0][hop] }, 1 };
		const struct pv_protocol_totals after = pv_protocol_totals(own->protocol, &workers);

		for (size_t i = 0; i < PV_CONCLUSIONS; i++)
			own->findings[i] += after.findings[i];
	}
}

int run_trial(struct run_tester *tester, uint64_t rate, struct run_stats *stats,
	      struct pv_error *error)
{
	struct pv_protocol_totals warm = { .protocol = tester->nodes.params.protocol };
	uint64_t dropped[PV_VERDICTS], missed;

	memset(stats, 0, sizeof(*stats));
	stats->rate = rate;
	stats->own = warm;
	if (run_plan_fit(&tester->plan, rate, error) < 0 || warm_up(tester, rate, error) < 0 ||
	    run_device_drops(&tester->device, dropped, &warm, error) < 0)
		return -EIO;
	missed = run_links_missed(&tester->links);
	tester->plan.serial = 0;
	stats->group_size = tester->plan.group_size;
	if (play_rounds(tester, stats, error) < 0 || pv_ethdev_check_health(error) < 0 ||
	    run_device_drops(&tester->device, stats->device_dropped, &stats->own, error) < 0)
		return -EIO;
	pv_protocol_totals_since(&stats->own, &warm);
	add_findings_after_device(tester, &stats->own);
	for (size_t reason = 0; reason < PV_VERDICTS; reason++)
		stats->device_dropped[reason] -= dropped[reason];
	stats->missed = run_links_missed(&tester->links) - missed;
	stats->bottleneck = find_bottleneck(tester, stats);
	return 0;
}

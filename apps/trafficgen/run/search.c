/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a binary search over trials for the highest rate without loss. */
#include <inttypes.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/run/search.h"

#define RESOLUTION 100 /* the search ends when its bounds are within one part in this many */

/* Adds a finished trial to the search's steps, and logs it. */
static void note_step(struct run_search *search, const struct run_stats *stats)
{
	search->steps[search->n_steps++] =
		(struct run_step){ stats->rate, stats->sent, stats->lost, stats->bottleneck };
	pv_cli_log("at %" PRIu64 " pps, %" PRIu64 " of %" PRIu64 " were lost; bottleneck: %s",
		   stats->rate, stats->lost, stats->sent, run_bottleneck_name(stats->bottleneck));
}

int run_search(struct run_tester *tester, struct run_search *search, struct run_stats *result,
	       struct pv_error *error)
{
	uint64_t rate = tester->args.rate, too_high;
	struct run_stats stats;

	*search = (struct run_search){ .rate = 0 };
	/* A device that is flooded may forward less than it can, so start from what was sent. */
	if (rate == 0) {
		if (run_trial(tester, 0, result, error) < 0)
			return -EIO;
		if (run_stats_check(result, error) < 0)
			return 0;
		rate = (uint64_t)run_per_second(result->sent + result->withheld,
						result->sending_ns) +
		       1;
		search->bottleneck = result->bottleneck;
	}
	too_high = rate;
	do {
		if (run_trial(tester, rate, &stats, error) < 0)
			return -EIO;
		if (*tester->plan.stop)
			return pv_fail(error, EINTR, "interrupted before the search had ended");
		note_step(search, &stats);
		if (run_stats_check(&stats, error) < 0) {
			search->rate = 0;
			*result = stats;
			return 0;
		}
		if (stats.bottleneck == RUN_NO_BOTTLENECK) {
			search->rate = rate;
		} else {
			too_high = rate;
			search->bottleneck = stats.bottleneck;
		}
		if (search->rate == rate || search->rate == 0)
			*result = stats;
		rate = (search->rate + too_high) / 2;
	} while (too_high - search->rate > PV_MAX(too_high / RESOLUTION, 1) &&
		 search->n_steps < RUN_MAX_TRIALS);
	return 0;
}

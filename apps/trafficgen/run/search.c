/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/run/output.h"
#include "apps/trafficgen/run/search.h"

#define RESOLUTION 100 /* it ends when the bounds are within one part in this many */

static void note_step(struct run_search *search, const struct run_tally *tally)
{
	search->steps[search->n_steps++] =
		(struct run_step){ tally->rate, tally->sent, tally->lost, tally->bottleneck };
	pv_cli_log("at %" PRIu64 " pps, %" PRIu64 " of %" PRIu64 " were lost; bottleneck: %s",
		   tally->rate, tally->lost, tally->sent, run_bottleneck_name(tally->bottleneck));
}

int run_search(struct run_tester *tester, struct run_search *search, struct run_tally *result,
	       struct pv_error *error)
{
	uint64_t rate = tester->args.rate, too_high;
	struct run_tally tally;

	*search = (struct run_search){ .rate = 0 };
	/* A device that is flooded may forward less than it can, so start from what was sent. */
	if (rate == 0) {
		if (run_trial(tester, 0, result, error) < 0)
			return -EIO;
		if (run_tally_judge(result, error) < 0)
			return 0;
		rate = (uint64_t)run_per_second(result->sent + result->withheld,
						result->sending_ns) +
		       1;
		search->bottleneck = result->bottleneck;
	}
	too_high = rate;
	do {
		if (run_trial(tester, rate, &tally, error) < 0)
			return -EIO;
		if (*tester->plan.stop)
			return pv_fail(error, EINTR, "interrupted before the search had ended");
		note_step(search, &tally);
		if (run_tally_judge(&tally, error) < 0) {
			search->rate = 0;
			*result = tally;
			return 0;
		}
		if (tally.bottleneck == RUN_NO_BOTTLENECK) {
			search->rate = rate;
		} else {
			too_high = rate;
			search->bottleneck = tally.bottleneck;
		}
		if (search->rate == rate || search->rate == 0)
			*result = tally;
		rate = (search->rate + too_high) / 2;
	} while (too_high - search->rate > PV_MAX(too_high / RESOLUTION, 1) &&
		 search->n_steps < RUN_MAX_TRIALS);
	return 0;
}

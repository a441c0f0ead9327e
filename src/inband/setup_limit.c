/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives the token buckets of set-up from setup_rate and max_sessions. */
#include "inband/setup_limit.h"

/* However large max_sessions is, a bucket saves up for no more seconds than this. */
#define MAX_SAVED_S 32
/* How many times faster than its average a burst may come. */
#define PEAK_FACTOR 8

/* The transport repeats no more messages on one link than this. */
#define MAX_CREDITS 16U
/* Together with the steady rate, these keep to about 3/4 of an asker's average and of its peak. */
#define EXTRA_SHARE 16
#define EXTRA_PEAK_FACTOR 24

struct rates {
	struct pv_rate average;
	struct pv_rate peak;
};

/* Returns how many messages a limit with setup_rate / @divisor saves up for. */
static uint64_t burst_of(const struct pv_node_settings *settings, unsigned int divisor)
{
	const uint64_t rate = settings->setup_rate;

	return PV_MAX(rate, PV_MIN(settings->max_sessions, MAX_SAVED_S * rate)) / divisor;
}

static struct rates rates_of(const struct pv_node_settings *settings, unsigned int divisor)
{
	const uint64_t each_second = settings->setup_rate / divisor;

	return (struct rates){ pv_rate_of(each_second, burst_of(settings, divisor)),
			       pv_rate_of(PEAK_FACTOR * each_second, each_second) };
}

static bool allows(struct pv_setup_limit *limit, struct rates rates, uint64_t now_ns)
{
	return pv_rate_limit_allows(&limit->average, rates.average, now_ns) &&
	       pv_rate_limit_allows(&limit->peak, rates.peak, now_ns);
}

static bool take(struct pv_setup_limit *limit, struct rates rates, uint64_t now_ns)
{
	return allows(limit, rates, now_ns) &&
	       pv_rate_limit_take(&limit->average, rates.average, now_ns) &&
	       pv_rate_limit_take(&limit->peak, rates.peak, now_ns);
}

bool pv_setup_limit_allows(struct pv_setup_limit *limit, const struct pv_node_settings *settings,
			   unsigned int divisor, uint64_t now_ns)
{
	return allows(limit, rates_of(settings, divisor), now_ns);
}

bool pv_setup_limit_take(struct pv_setup_limit *limit, const struct pv_node_settings *settings,
			 unsigned int divisor, uint64_t now_ns)
{
	return take(limit, rates_of(settings, divisor), now_ns);
}

bool pv_request_pacer_take(struct pv_request_pacer *pacer, const struct pv_node_settings *settings,
			   uint64_t now_ns)
{
	const uint64_t rate = settings->setup_rate, steady = rate / PV_OWN_SETUP_SHARE;
	/* What other nodes with these settings save up for an asker, beyond one second's worth. */
	const uint64_t saved =
		burst_of(settings, PV_ASKER_SETUP_SHARE) - rate / PV_ASKER_SETUP_SHARE;
	const uint64_t extra = rate / EXTRA_SHARE;
	const struct rates rates = { pv_rate_of(extra, saved),
				     pv_rate_of(EXTRA_PEAK_FACTOR * extra, extra) };

	if (pv_rate_limit_take(&pacer->steady, pv_rate_of(steady, steady), now_ns))
		return true;
	if (pacer->credits == 0 || saved == 0 || !take(&pacer->extra, rates, now_ns))
		return false;
	pacer->credits--;
	return true;
}

void pv_request_pacer_credit(struct pv_request_pacer *pacer)
{
	pacer->credits = PV_MIN(pacer->credits + 1, MAX_CREDITS);
}

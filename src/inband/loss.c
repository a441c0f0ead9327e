/* SPDX-License-Identifier: BSD-3-Clause */
/* Collects the samples of a path into windows, and gives a verdict on each window. */
#include "inband/loss.h"

/* One stall or one burst loses packets too, so loss must show this often, over two intervals. */
#define LOSSY_SAMPLES 3

/* In probe intervals: how long a window lasts without loss, and with too little for a verdict. */
#define CLEAN_WINDOW 4
#define LOSSY_WINDOW 16

/* A queue shows as this much more round-trip time, which is above what polling adds. */
#define QUEUE_NS (3 * PV_NS_PER_MS)

/* From this many packets a second on, a full queue can be too short to show in the round trip. */
#define FAST_RATE 20000

/* Starts a new window at the last sample. It @follows_on from the last window, or stands alone. */
static void start_window(struct pv_loss_meter *meter, bool follows_on)
{
	const struct pv_loss_window former = meter->window;

	meter->window = (struct pv_loss_window){ .since_ns = meter->last.time_ns };
	for (size_t i = 0; i < PV_LOSS_COUNTS; i++) {
		meter->window.missing[i] = meter->last.sent[i] - meter->last.arrived[i];
		meter->missing[i] = follows_on ? former.missing[i] : meter->window.missing[i];
	}
}

/* Returns false if a count has gone down since the last sample, as after a restart of the peer. */
static bool follows(const struct pv_loss_sample *sample, const struct pv_loss_sample *last)
{
	for (size_t i = 0; i < PV_LOSS_COUNTS; i++)
		if ((int32_t)(sample->sent[i] - last->sent[i]) < 0 ||
		    (int32_t)(sample->arrived[i] - last->arrived[i]) < 0)
			return false;
	return sample->time_ns >= last->time_ns;
}

/*
 * Adds @sample to the window, and returns whether it shows loss. The two ends do not count at the
 * same moment, so only what goes beyond the largest difference so far counts as lost.
 */
static bool add_to_window(struct pv_loss_meter *meter, const struct pv_loss_sample *sample)
{
	struct pv_loss_window *window = &meter->window;
	bool lossy = false;

	for (size_t i = 0; i < PV_LOSS_COUNTS; i++) {
		const uint32_t missing = sample->sent[i] - sample->arrived[i];
		const int32_t more = (int32_t)(missing - meter->missing[i]);

		if ((int32_t)(missing - window->missing[i]) > 0)
			window->missing[i] = missing;
		window->sent[i] += sample->sent[i] - meter->last.sent[i];
		window->lost[i] += (uint64_t)PV_MAX(more, 0);
		meter->missing[i] += (uint32_t)PV_MAX(more, 0);
		lossy |= more > 0;
	}
	if (lossy && window->lossy_samples++ == 0) {
		window->first_loss_ns = sample->time_ns;
		window->min_rtt_ns = sample->rtt_ns;
	}
	window->min_rtt_ns = PV_MIN(window->min_rtt_ns, sample->rtt_ns);
	return lossy;
}

/* Returns the worst loss in percent, among the counts whose loss is too large to be chance. */
static unsigned int significant_loss(const struct pv_loss_window *window, bool *all_data)
{
	uint64_t worst = 0;

	for (size_t i = 0; i < PV_LOSS_COUNTS; i++) {
		/* A probe crosses the path twice. */
		const uint64_t sent = window->sent[i] << (i == PV_LOSS_PROBES),
			       lost = window->lost[i];

		if (lost < LOSSY_SAMPLES + sent / 20)
			continue;
		worst = PV_MAX(worst, 100 * lost / PV_MAX(sent, lost));
		*all_data |= i != PV_LOSS_PROBES && 10 * lost > 9 * sent;
	}
	return (unsigned int)worst;
}

/* Returns how many data packets a second have arrived in the window's busier direction. */
static uint64_t arrival_rate(const struct pv_loss_window *window, uint64_t now_ns)
{
	uint64_t arrived = 0;

	for (size_t i = PV_LOSS_FORWARD; i <= PV_LOSS_REVERSE; i++)
		arrived =
			PV_MAX(arrived, window->sent[i] - PV_MIN(window->sent[i], window->lost[i]));
	return arrived * 1000 / PV_MAX((now_ns - window->since_ns) / PV_NS_PER_MS, 1);
}

/* Returns whether a lossy path is full: it has a standing queue, or is as fast as it has been. */
static bool is_full(const struct pv_loss_meter *meter, uint64_t rate)
{
	const uint64_t queue_ns = PV_MAX(QUEUE_NS, meter->base_rtt_ns / 4);

	return (rate != 0 && meter->window.min_rtt_ns >= meter->base_rtt_ns + queue_ns) ||
	       (rate >= FAST_RATE && 5 * rate >= 4 * meter->best_rate);
}

enum pv_loss_verdict pv_loss_add(struct pv_loss_meter *meter, const struct pv_loss_sample *sample,
				 uint64_t interval_ns, uint64_t min_packets)
{
	const struct pv_loss_window *window = &meter->window;
	const bool comparable = meter->primed && follows(sample, &meter->last);
	const bool lossy = comparable && add_to_window(meter, sample);
	const uint64_t now_ns = sample->time_ns, rate = arrival_rate(window, now_ns);
	const uint64_t sent = window->sent[PV_LOSS_FORWARD] + window->sent[PV_LOSS_REVERSE];
	const uint64_t lost = window->lost[PV_LOSS_FORWARD] + window->lost[PV_LOSS_REVERSE];
	const uint64_t length_ns =
		(window->lossy_samples != 0 ? LOSSY_WINDOW : CLEAN_WINDOW) * interval_ns;
	enum pv_loss_verdict verdict = PV_LOSS_UNDECIDED;
	bool all_data = false;
	const unsigned int percent = significant_loss(window, &all_data);

	/* The base creeps up while nothing is lost, so that it follows a change of route. */
	if (window->lossy_samples == 0)
		meter->base_rtt_ns += meter->base_rtt_ns / 256;
	if (meter->base_rtt_ns == 0 || sample->rtt_ns < meter->base_rtt_ns)
		meter->base_rtt_ns = PV_MAX(sample->rtt_ns, 1);
	meter->primed = true;
	meter->last = *sample;
	if (lossy && percent != 0 && window->lossy_samples >= LOSSY_SAMPLES &&
	    now_ns - window->first_loss_ns >= 2 * interval_ns) {
		verdict = is_full(meter, rate) ? PV_LOSS_CONGESTION
			  : all_data	       ? PV_LOSS_ALL
					       : PV_LOSS_SOME;
		meter->percent = percent;
	} else if (comparable && (now_ns - window->since_ns < length_ns || sent < min_packets)) {
		return PV_LOSS_UNDECIDED;
	} else if (comparable && 100 * lost <= sent && percent == 0) {
		verdict = PV_LOSS_NONE;
		meter->percent = 0;
	}
	if (comparable)
		meter->best_rate = PV_MAX(rate, meter->best_rate - meter->best_rate / 64);
	start_window(meter, comparable);
	return verdict;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns capture times, which may step back, into times from the start, which never do. Joined
 * recordings follow each other, and interfaces with different clocks take turns. Each gets a clock
 * of its own, so that its gaps are kept and a change of clock adds no wait.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/pace.h"

/*
 * A step back up to this long is disorder among queues or interfaces. A longer one is a new clock.
 */
#define DISORDER_NS (PV_NS_PER_S / 4)
#define MAX_DUE_NS (PV_NS_PER_S * 50 * 365 * 86400)

int pv_pace_parse(const char *text, struct pv_pace *pace, struct pv_error *error)
{
	const size_t digits = strspn(text, "0123456789.");
	const char *unit = text + digits;
	char number[32], *end;
	double value;

	*pace = (struct pv_pace){ .speed = strcmp(text, "capture") == 0 };
	if (pace->speed != 0 || strcmp(text, "none") == 0)
		return 0;
	snprintf(number, sizeof(number), "%.*s", (int)digits, text);
	value = strtod(number, &end);
	if (digits >= sizeof(number) || *end != '\0' || value == 0 ||
	    (strcmp(unit, "x") != 0 && strcmp(unit, "pps") != 0))
		return pv_fail(
			error, EINVAL,
			"'%s' is not a pace; give capture, a factor as 10x, a rate as 500pps, "
			"or none",
			text);
	*(unit[0] == 'x' ? &pace->speed : &pace->rate) = value;
	return 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

/* Returns the index of the clock that @time_ns continues, or n_clocks if there is none. */
static unsigned int find_clock(const struct pv_pace *pace, uint64_t time_ns)
{
	unsigned int found = pace->n_clocks;
	uint64_t nearest_ns = UINT64_MAX;

	for (unsigned int i = 0; i < pace->n_clocks; i++) {
		const struct pv_pace_clock *clock = &pace->clocks[i];
		const uint64_t away_ns = distance(time_ns, clock->latest_ns);

		if (i == pace->n_clocks - 1 && time_ns >= clock->latest_ns &&
		    away_ns <= PV_MAX(DISORDER_NS, 2 * clock->gap_ns))
			return i;
		if (clock->latest_ns <= time_ns + DISORDER_NS && away_ns < nearest_ns) {
			found = i;
			nearest_ns = away_ns;
		}
	}
	return found;
}

/* Moves the clock that @time_ns continues, or a new one, to the end of the list, and returns it. */
static struct pv_pace_clock *take_clock(struct pv_pace *pace, uint64_t time_ns)
{
	unsigned int at = find_clock(pace, time_ns);
	struct pv_pace_clock clock = { .latest_ns = time_ns, .due_ns = pace->elapsed_ns };

	if (at < pace->n_clocks)
		clock = pace->clocks[at];
	else if (pace->n_clocks < PV_PACE_CLOCKS)
		pace->n_clocks++;
	else
		at = 0; /* which forgets the clock that has been idle for longest */
	for (; at + 1 < pace->n_clocks; at++)
		pace->clocks[at] = pace->clocks[at + 1];
	pace->clocks[at] = clock;
	return &pace->clocks[at];
}

/* Returns when a packet with the capture time @time_ns is due at the capture's own speed. */
static uint64_t advance(struct pv_pace *pace, uint64_t time_ns)
{
	struct pv_pace_clock *clock = take_clock(pace, time_ns);

	if (time_ns <= clock->latest_ns)
		return pace->elapsed_ns;
	clock->gap_ns = time_ns - clock->latest_ns;
	if (clock->gap_ns > PV_PACE_MAX_PAUSE_NS) {
		clock->gap_ns = PV_PACE_SHORTENED_NS;
		pace->shortened++;
	}
	pace->elapsed_ns =
		PV_MIN(PV_MAX(pace->elapsed_ns, clock->due_ns + clock->gap_ns), MAX_DUE_NS);
	clock->latest_ns = time_ns;
	clock->due_ns = pace->elapsed_ns;
	return pace->elapsed_ns;
}

uint64_t pv_pace_next(struct pv_pace *pace, uint64_t time_ns)
{
	const double due_ns = pace->rate != 0 ? (double)pace->packets * PV_NS_PER_S / pace->rate
					      : (double)advance(pace, time_ns) / pace->speed;

	pace->packets++;
	return (uint64_t)PV_MIN(due_ns, (double)MAX_DUE_NS);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Draws the progress bar, and puts a run's summary into words. */
#include <stdio.h>
#include <unistd.h>

#include "apps/sim/text.h"

#define BAR_WIDTH 40
#define REDRAW_NS (100 * PV_NS_PER_MS)

static uint64_t drawn_ns;

void sim_show_progress(enum pv_sim_phase phase, double done)
{
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);
	const int percent = (int)(100 * PV_MIN(done, 1));
	char bar[BAR_WIDTH + 1] = "";

	if (now_ns - drawn_ns < REDRAW_NS)
		return;
	drawn_ns = now_ns;
	memset(bar, '#', (size_t)percent * BAR_WIDTH / 100);
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%-10s [%-*s] %3d%%",
			phase == PV_SIM_SETTING_UP ? "setting up" : "sending", BAR_WIDTH, bar,
			percent);
}

void sim_end_progress(void)
{
	if (drawn_ns != 0 && isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

static double real_of(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static bool has(const json_t *object, const char *key)
{
	return json_is_number(json_object_get(object, key));
}

/* The arguments for "%llu noun%s". */
#define COUNT_OF(object, key) \
	pv_json_number(object, key), pv_json_number(object, key) != 1 ? "s" : ""

static void print_fault(const json_t *fault)
{
	printf("\n%s at %s: %llu packet%s attacked on %llu path%s\n", pv_json_text(fault, "kind"),
	       pv_json_text(fault, "node"), COUNT_OF(fault, "attacked"),
	       COUNT_OF(fault, "attacked_paths"));
	printf("  packets    %llu stopped, %llu exposed by an audit or a finding, %llu succeeded\n",
	       pv_json_number(fault, "stopped"), pv_json_number(fault, "audited"),
	       pv_json_number(fault, "succeeded"));
	if (has(fault, "detection_rate"))
		printf("  detected   %.1f%%", 100 * real_of(fault, "detection_rate"));
	else
		printf("  detected   nothing");
	if (has(fault, "time_to_detection_s"))
		printf(", first after %.3f s", real_of(fault, "time_to_detection_s"));
	printf("\n  alarms     on %llu path%s", COUNT_OF(fault, "alarmed_paths"));
	if (has(fault, "time_to_alarm_s"))
		printf(", first after %.2f s", real_of(fault, "time_to_alarm_s"));
	printf("\n  blamed     %s",
	       pv_json_number(fault, "blames") != 0 ? pv_json_text(fault, "blamed") : "nobody");
	if (has(fault, "time_to_blame_s"))
		printf(", first rightly after %.2f s", real_of(fault, "time_to_blame_s"));
	putchar('\n');
}

void sim_print_text(const json_t *summary)
{
	const json_t *latency = json_object_get(summary, "latency_ms"), *value;
	const char *reason;
	size_t i;

	printf("%s on %llu nodes, %llu link%s and %llu path%s, for %g s, with the seed %llu\n",
	       pv_json_text(summary, "protocol"), pv_json_number(summary, "nodes"),
	       COUNT_OF(summary, "links"), COUNT_OF(summary, "paths"),
	       real_of(json_object_get(summary, "settings"), "seconds"),
	       pv_json_number(summary, "seed"));
	printf("  set-up     %.2f s\n", real_of(summary, "setup_s"));
	printf("  sent       %llu\n", pv_json_number(summary, "sent"));
	printf("  delivered  %llu\n", pv_json_number(summary, "delivered"));
	json_object_foreach(json_object_get(summary, "dropped"), reason, value)
		printf("  dropped    %lld %s\n", json_integer_value(value), reason);
	if (has(summary, "header_bytes"))
		printf("  header     %.1f bytes, %.1f%% of the payload\n",
		       real_of(summary, "header_bytes"), 100 * real_of(summary, "overhead"));
	printf("  goodput    %.3f Mbit/s\n", real_of(summary, "goodput_bps") / 1e6);
	if (has(latency, "p50"))
		printf("  latency    median %.3f ms, 99%% within %.3f ms\n",
		       real_of(latency, "p50"), real_of(latency, "p99"));
	printf("  alarms     %llu, of which %llu false; %llu failover%s\n",
	       pv_json_number(summary, "alarms"), pv_json_number(summary, "false_alarms"),
	       COUNT_OF(summary, "failovers"));
	json_array_foreach(json_object_get(summary, "faults"), i, value)
		print_fault(value);
}

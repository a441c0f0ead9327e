/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the result as one JSON object and prints every format from it, so that all agree. */
#include "apps/trafficgen/run/output.h"
#include "apps/common/report.h"
#include "util/json.h"

#define FORMAT_VERSION 1
#define DIGITS 6

static const struct {
	const char *key;
	const char *label;
	double share;
} percentiles[] = {
	{ "latency_min_us", "min", 0 },	       { "latency_p50_us", "50%", 0.5 },
	{ "latency_p90_us", "90%", 0.9 },      { "latency_p99_us", "99%", 0.99 },
	{ "latency_p999_us", "99.9%", 0.999 }, { "latency_max_us", "max", 1 },
};

/* Returns @count as a JSON integer, or JSON's null if it is 0. */
static json_t *count_or_null(uint64_t count)
{
	return count != 0 ? json_integer((json_int_t)count) : json_null();
}

/* Returns @part / @whole as a JSON real. A @whole of 0 counts as 1. */
static json_t *ratio(uint64_t part, uint64_t whole)
{
	return json_real((double)part / (double)PV_MAX(whole, 1));
}

/* Returns an object of the device's nonzero drop counts by reason. A failure is noted in *@ret. */
static json_t *drops_json(const struct run_stats *stats, int *ret)
{
	json_t *json = json_object();

	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		if (stats->device_dropped[reason] != 0)
			pv_json_count(json, pv_verdict_name(reason), stats->device_dropped[reason],
				      ret);
	return json;
}

/*
 * Returns the mean length of the headers on the wire into the device, or out of it if it is a
 * source.
 */
static json_t *mean_header_json(const struct run_tester *tester, const struct run_stats *stats)
{
	const bool sent = tester->args.hop != 0;
	const uint64_t count = sent ? stats->sent : stats->received;
	const uint64_t len = sent ? stats->sent_frame_len - stats->sent_payload_len
				  : stats->received_frame_len - stats->received_payload_len;
	const enum run_side side = sent ? RUN_WEST : tester->links.return_side;

	if (count == 0)
		return json_null();
	return ratio(len - PV_MIN(len, count * tester->links.neighbors[side].outer_len), count);
}

/* Returns an array with an object for each trial of @search. A failure is noted in *@ret. */
static json_t *steps_json(const struct run_search *search, int *ret)
{
	json_t *json = json_array();

	for (const struct run_step *step = search->steps; step < search->steps + search->n_steps;
	     step++)
		*ret |= json_array_append_new(
			json,
			json_pack("{s:I, s:I, s:I, s:s}", "rate_pps", (json_int_t)step->rate,
				  "sent", (json_int_t)step->sent, "lost", (json_int_t)step->lost,
				  "bottleneck", run_bottleneck_name(step->bottleneck)));
	return json;
}

/*
 * Returns the whole result as a JSON object that the caller owns, or NULL without memory. @search
 * is NULL for a single trial.
 */
static json_t *result_json(const struct run_tester *tester, const struct run_stats *stats,
			   const struct run_search *search, enum run_bottleneck bottleneck)
{
	const struct run_arguments *args = &tester->args;
	const char *program = tester->device.program;
	json_t *json = json_object();
	int ret = 0;

#define SET(key, value) (ret |= json_object_set_new(json, key, value))
#define COUNT(key, value) pv_json_count(json, key, value, &ret)
	COUNT("version", FORMAT_VERSION);
	SET("protocol", json_string(tester->nodes.params.protocol->name));
	COUNT("hops", tester->nodes.params.hops);
	COUNT("hop", args->hop);
	SET("device", program != NULL ? json_string(program) : json_null());
	SET("plain", json_boolean(args->plain));
	SET("mean_payload", ratio(stats->sent_payload_len, stats->sent));
	COUNT("flows", args->flows);
	COUNT("cores", args->cores.count);
	SET("rate_pps", count_or_null(stats->rate));
	SET("seconds", ratio(stats->elapsed_ns, PV_NS_PER_S));
	COUNT("rounds", stats->rounds);
	COUNT("sent", stats->sent);
	COUNT("received", stats->received);
	COUNT("lost", stats->lost);
	COUNT("lost_with_group", stats->lost_with_group);
	COUNT("reordered", stats->reordered);
	COUNT("injected_invalid", stats->invalid);
	COUNT("injected_loss", stats->withheld);
	COUNT("injected_reorder", stats->swapped);
	COUNT("verified", stats->verified);
	COUNT("wrong", stats->wrong);
	COUNT("invalid_passed", stats->invalid_passed);
	COUNT("duplicated", stats->duplicated);
	SET("loss", ratio(stats->lost, stats->sent - stats->invalid));
	SET("sent_mpps", ratio(stats->sent * PV_NS_PER_US, stats->sending_ns));
	SET("mpps", ratio(stats->received * PV_NS_PER_US, stats->elapsed_ns));
	SET("throughput_gbps", ratio(8 * stats->received_frame_len, stats->elapsed_ns));
	SET("goodput_gbps", ratio(8 * stats->received_payload_len, stats->elapsed_ns));
	for (size_t i = 0; i < PV_COUNT(percentiles); i++)
		SET(percentiles[i].key,
		    stats->received != 0
			    ? ratio(pv_latency_at(&stats->latency, percentiles[i].share),
				    PV_NS_PER_US)
			    : json_null());
	SET("bottleneck", json_string(run_bottleneck_name(bottleneck)));
	SET("device_dropped", tester->device.is_node ? drops_json(stats, &ret) : json_null());
	SET("lossless_pps", count_or_null(search != NULL ? search->rate : 0));
	SET("trials", search != NULL ? steps_json(search, &ret) : json_null());
	SET("protocol_counters",
	    tester->device.is_node ? pv_protocol_totals_counters(&stats->own) : json_null());
	SET("findings", pv_protocol_totals_findings(&stats->own));
	COUNT("sessions", args->sessions);
	SET("depends_on_pace", json_boolean(pv_params_depend_on_pace(&tester->nodes.params)));
	SET("group_size", count_or_null(args->hop != 0 ? stats->group_size : 0));
	SET("mean_header_len", mean_header_json(tester, stats));
#undef COUNT
#undef SET
	return pv_json_unless(json, ret);
}

/* Prints reason=count for each member of @dropped, with spaces between and no newline. */
static void print_drops(json_t *dropped)
{
	const char *reason, *space = "";
	json_t *count;

	json_object_foreach(dropped, reason, count) {
		printf("%s%s=%lld", space, reason, json_integer_value(count));
		space = " ";
	}
}

/*
 * Prints a heading and one row. Every string is one of our own names, so none needs quoting. It
 * first deletes "trials" from @result.
 */
static void print_csv(json_t *result)
{
	const char *key, *comma = "";
	json_t *value;

	json_object_del(result, "trials");
	json_object_foreach(result, key, value) {
		printf("%s%s", comma, key);
		comma = ",";
	}
	comma = "\n";
	json_object_foreach(result, key, value) {
		fputs(comma, stdout);
		comma = ",";
		if (json_is_string(value))
			fputs(json_string_value(value), stdout);
		else if (json_is_object(value))
			print_drops(value);
		else if (!json_is_null(value))
			json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
	}
	putchar('\n');
}

/* Prints @result, from result_json(), as text for people. @node names the device. */
static void print_table(json_t *result, const char *node, enum run_bottleneck bottleneck)
{
	json_t *dropped = json_object_get(result, "device_dropped");

#define COUNT(key) pv_json_number(result, key)
#define REAL(key) json_real_value(json_object_get(result, key))
	printf("%s, hop %llu of %llu (%s), %.0f-byte payloads, %llu flows, %.2f s in %llu round%s\n",
	       pv_json_text(result, "protocol"), COUNT("hop"), COUNT("hops"), node,
	       REAL("mean_payload"), COUNT("flows"), REAL("seconds"), COUNT("rounds"),
	       COUNT("rounds") == 1 ? "" : "s");
	if (COUNT("sessions") > 1)
		printf("sessions      %llu\n", COUNT("sessions"));
	printf("headers       %.1f bytes", REAL("mean_header_len"));
	if (json_is_true(json_object_get(result, "depends_on_pace")) && COUNT("group_size") != 0)
		printf(", in groups of %llu at this rate", COUNT("group_size"));
	putchar('\n');
	if (COUNT("lossless_pps") != 0)
		printf("without loss  %llu pps\n", COUNT("lossless_pps"));
	printf("sent          %.4g Mpps, %llu packets\n", REAL("sent_mpps"), COUNT("sent"));
	if (COUNT("injected_invalid") + COUNT("injected_loss") + COUNT("injected_reorder") != 0)
		printf("injected      %llu invalid, %llu lost, %llu reordered\n",
		       COUNT("injected_invalid"), COUNT("injected_loss"),
		       COUNT("injected_reorder"));
	printf("received      %.4g Mpps, %llu packets, %llu out of order\n", REAL("mpps"),
	       COUNT("received"), COUNT("reordered"));
	printf("throughput    %.4g Gbit/s\n", REAL("throughput_gbps"));
	printf("goodput       %.4g Gbit/s\n", REAL("goodput_gbps"));
	printf("loss          %.4g%%, %llu packets", 100 * REAL("loss"), COUNT("lost"));
	if (COUNT("lost_with_group") != 0)
		printf(", and %llu with their groups", COUNT("lost_with_group"));
	for (size_t i = 0; COUNT("received") != 0 && i < PV_COUNT(percentiles); i++)
		printf("%s%s %.1f", i == 0 ? "\nlatency (us)  " : ", ", percentiles[i].label,
		       REAL(percentiles[i].key));
	printf("\nchecks        %llu verified, %llu wrong, %llu invalid passed, %llu duplicated\n",
	       COUNT("verified"), COUNT("wrong"), COUNT("invalid_passed"), COUNT("duplicated"));
#undef REAL
#undef COUNT
	if (json_object_size(dropped) != 0) {
		fputs("device drops  ", stdout);
		print_drops(dropped);
		putchar('\n');
	}
	pv_report_counters(stdout, "device counts ", json_object_get(result, "protocol_counters"));
	pv_report_counters(stdout, "findings      ", json_object_get(result, "findings"));
	printf("bottleneck    %s: %s\n", run_bottleneck_name(bottleneck),
	       run_bottleneck_meaning(bottleneck));
}

int run_output(const struct run_tester *tester, const struct run_stats *stats,
	       const struct run_search *search, struct pv_error *error)
{
	const enum run_bottleneck bottleneck =
		search != NULL ? search->bottleneck : stats->bottleneck;
	const char *node = tester->nodes.config[tester->args.hop]->self->name;
	json_t *result = result_json(tester, stats, search, bottleneck);

	if (result == NULL)
		return pv_fail_memory(error);
	if (tester->args.format == RUN_JSON) {
		json_dumpf(result, stdout, JSON_REAL_PRECISION(DIGITS));
		putchar('\n');
	} else if (tester->args.format == RUN_CSV) {
		print_csv(result);
	} else {
		print_table(result, tester->device.program != NULL ? tester->device.program : node,
			    bottleneck);
	}
	json_decref(result);
	fflush(stdout);
	return 0;
}

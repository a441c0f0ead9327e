/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the packets that a simulation is offered. */
#include <math.h>

#include "scenario/traffic.h"
#include "tests/unit/support/inputs.h"

static struct pv_sim_traffic_settings settings;
static struct pv_sim_offer offers[1 << 15];
static size_t n_offers;
static double peak_pps; /* of the first path */

/* Fills the offers from the given fields of the settings. Returns 0, or -1 on a refusal. */
#define offer(...) (settings = (struct pv_sim_traffic_settings){ __VA_ARGS__ }, collect())

static int collect(void)
{
	struct pv_sim_traffic *traffic = pv_sim_traffic_open(&settings, &map, &error);

	if (traffic == NULL)
		return -1;
	for (n_offers = 0; pv_sim_traffic_next(traffic, &offers[n_offers], &error) == 1;
	     n_offers++) {
		assert_true(n_offers + 1 < PV_COUNT(offers));
		assert_true(n_offers == 0 || offers[n_offers].at_ns >= offers[n_offers - 1].at_ns);
		assert_true(offers[n_offers].at_ns < settings.duration_ns);
		assert_true(map.demands[offers[n_offers].path] > 0);
	}
	peak_pps = pv_sim_traffic_peak_pps(traffic, 0);
	pv_sim_traffic_close(traffic);
	return 0;
}

/* Path 0 gets a quarter of the traffic, and path 2 the rest. Each has a backup. */
static int load_triangle(void **state)
{
	(void)state;
	return try_map(.file = file_of("graph [ node [ id 0 ] node [ id 1 ] node [ id 2 ]\n"
				       "edge [ source 0 target 1 ] edge [ source 1 target 2 ]\n"
				       "edge [ source 0 target 2 ] ]"),
		       .matrix = file_of("0,1,1\n1,2,3\n"), .backups = true);
}

static size_t count_on(uint32_t path, uint32_t len)
{
	size_t count = 0;

	for (size_t i = 0; i < n_offers; i++)
		count += offers[i].path == path && offers[i].len == len;
	return count;
}

static void poisson_arrivals_follow_the_demands_and_the_seed(void **state)
{
	size_t n_long_gaps = 0;
	uint64_t last_ns;

	(void)state;
	assert_int_equal(offer(.seed = 1), 0);
	assert_true(settings.rate_pps == 1000 && settings.duration_ns == 10 * PV_NS_PER_S);
	assert_string_equal(settings.arrivals, "poisson");
	assert_in_range(count_on(0, 1000), 2300, 2700);
	assert_in_range(count_on(2, 1000), 7150, 7850);
	assert_in_range(peak_pps, 300, 350);
	for (size_t i = 1; i < n_offers; i++)
		n_long_gaps += offers[i].at_ns - offers[i - 1].at_ns > 2 * PV_NS_PER_MS;
	assert_true(fabs((double)n_long_gaps / (double)n_offers - exp(-2)) < 0.015);
	last_ns = offers[n_offers - 1].at_ns;
	assert_true(offer(.seed = 1) == 0 && offers[n_offers - 1].at_ns == last_ns);
	assert_true(offer(.seed = 2) == 0 && offers[n_offers - 1].at_ns != last_ns);
}

static void constant_arrivals_give_each_path_the_whole_mix(void **state)
{
	(void)state;
	assert_int_equal(offer(.arrivals = "constant", .sizes = "imix", .rate_pps = 480,
			       .duration_ns = PV_NS_PER_S),
			 0);
	assert_true(n_offers == 480 && offers[240].at_ns == PV_NS_PER_S / 2 && peak_pps == 120);
	assert_true(count_on(0, 46) == 70 && count_on(0, 576) == 40 && count_on(0, 1500) == 10);
	assert_int_equal(count_on(2, 1500), 30);
	for (size_t i = 4; i < n_offers; i++)
		assert_true(offers[i].path == offers[i - 4].path && offers[i].flow == 0);
	assert_int_equal(pv_sim_traffic_packet_len(&settings), 1500);
	assert_false(noted("Some packets"));
	assert_true(offer(.sizes = "1501") == 0 && noted("carries only 1500"));
	assert_refused(offer(.sizes = "19"), "--sizes");
	assert_refused(offer(.arrivals = "bursts"), "--arrivals");
}

static void the_default_rate_suits_slow_protocols_and_links(void **state)
{
	const char *file = file_of("graph [ node [ id 0 ] node [ id 1 ]\n"
				   "edge [ source 0 target 1 LinkSpeedRaw 2000000.0 ] ]");

	(void)state;
	load_map(.hops = 2, .protocol = pv_protocol_find("atomos-sas", &error));
	assert_true(offer(.seed = 1) == 0 && settings.rate_pps == 20);
	load_map(.file = file);
	assert_true(offer(.seed = 1) == 0 && settings.rate_pps == 125 && noted("0/1 is slow"));
	load_map(.file = file, WITH_LINKS("rate=2M"));
	assert_true(offer(.seed = 1) == 0 && settings.rate_pps == 1000 && noted("offered 200%"));
	load_map(.file = file_of(
			 "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 bw 0.1 ] ]"));
	assert_true(link_at("0/1")->rate_bps == 0 && noted("0/1 are too slow"));
}

/* A capture of raw IP that has only the first 24 bytes of each packet. */
static struct {
	uint32_t header[6];
	struct {
		uint32_t seconds, microseconds, captured_len, len;
		uint8_t bytes[24];
	} records[512];
} capture = { .header = { 0xa1b2c3d4, 0x00040002, 0, 0, 24, 101 } };
static size_t n_records;

static void record(uint64_t time_ms, uint16_t len, uint16_t host, uint8_t port)
{
	capture.records[n_records++] = (typeof(*capture.records)){
		(uint32_t)(time_ms / 1000),
		(uint32_t)(time_ms % 1000 * 1000),
		24,
		1500,
		{ 0x45, 0, len >> 8, len & 0xff, [9] = 17, [18] = host >> 8, host & 0xff, port },
	};
}

static const char *recorded(void)
{
	return file_with(&capture, sizeof(capture.header) + n_records * sizeof(*capture.records));
}

static void a_capture_keeps_its_times_lengths_and_flows(void **state)
{
	static const uint64_t times_ms[] = { 0, 10, 10, 30, 1030, 2030, 2035 };
	const char *file;

	(void)state;
	n_records = 0;
	record(4000, 19, 1, 1); /* shorter than its own header */
	assert_refused(offer(.capture = recorded()), "has no IP packet");
	n_records = 0;
	record(4000, 0, 1, 1); /* no valid IP packet */
	assert_refused(offer(.capture = recorded()), "has no IP packet");
	record(5000, 28, 1, 1);
	record(5010, 1400, 1, 2);
	record(5005, 100, 1, 1); /* reordered */
	record(5030, 100, 1, 1);
	record(9000000, 100, 1, 1); /* after a long break */
	record(1000, 100, 1, 1);    /* from an earlier recording */
	record(1005, 9000, 1, 1);
	file = recorded();
	assert_true(offer(.capture = file) == 0 && n_offers == PV_COUNT(times_ms));
	for (size_t i = 0; i < n_offers; i++) {
		assert_int_equal(offers[i].at_ns, times_ms[i] * PV_NS_PER_MS);
		assert_int_equal(offers[i].path, offers[0].path);
		assert_int_equal(offers[i].flow == offers[0].flow, i != 1);
	}
	assert_true(offers[0].len == 28 && offers[1].len == 1400 && offers[6].len == 9000);
	assert_true(noted("left out (1 in") && noted("at once (1 in") && noted("1 s (2 in") &&
		    noted("have 9000 bytes"));
	assert_true(offer(.capture = file, .duration_ns = PV_NS_PER_S) == 0 && n_offers == 4);
	assert_true(noted("ends after its packet 4"));
	assert_true(offer(.capture = file, .duration_ns = 9 * PV_NS_PER_S) == 0);
	assert_true(noted("ends after 2.035 s"));
	assert_refused(offer(.capture = file, .rate_pps = 5), "its own timing");
	assert_refused(offer(.capture = file_of("source,destination,demand\n")), "--capture");
}

static void the_hosts_of_a_capture_are_shared_out_by_demand(void **state)
{
	size_t first_count;

	(void)state;
	for (n_records = 0; n_records < 400;)
		record(0, 100, (uint16_t)n_records, 1);
	assert_int_equal(offer(.capture = recorded(), .seed = 1), 0);
	first_count = count_on(0, 100);
	assert_in_range(first_count, 70, 130);
	assert_int_equal(peak_pps,
			 8 * first_count); /* they all come within an eighth of a second */
	assert_true(offer(.capture = recorded(), .seed = 2) == 0 &&
		    count_on(0, 100) != first_count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(poisson_arrivals_follow_the_demands_and_the_seed,
				       load_triangle),
		cmocka_unit_test_setup(constant_arrivals_give_each_path_the_whole_mix,
				       load_triangle),
		cmocka_unit_test(the_default_rate_suits_slow_protocols_and_links),
		cmocka_unit_test_setup(a_capture_keeps_its_times_lengths_and_flows, load_triangle),
		cmocka_unit_test_setup(the_hosts_of_a_capture_are_shared_out_by_demand,
				       load_triangle),
	};

	return cmocka_run_group_tests(tests, NULL, clear_inputs);
}

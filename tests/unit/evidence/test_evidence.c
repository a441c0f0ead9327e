/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Drives the recorders of a lab's three nodes on a made-up clock, and reads the report on their
 * files. tests/e2e/evidence has the live nodes and the tampering.
 */
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "evidence/recorder.h"
#include "evidence/report.h"
#include "lab/lab.h"
#include "protocols/list.h"
#include "tests/unit/support/rig.h"

#define MINUTE UINT64_C(60000)
#define DAY (1440 * MINUTE)
#define START (22000 * DAY)

enum {
	SRC,
	R1,
	DST,
	NODES
};

static struct pv_error error;
static char folder[64], *records;
static struct pv_config *configs[NODES];
static struct pv_identity identities[NODES];
static struct pv_recorder recorders[NODES];
static struct pv_session through, around;
static struct pv_query query;
static json_t *report;

static void start(size_t node, uint64_t now_ms)
{
	assert_int_equal(
		pv_recorder_init(&recorders[node], configs[node], &identities[node], &error), 0);
	recorders[node].generation = pv_generation_new(configs[node]);
	recorders[node].from_ms = now_ms;
}

static void kill_node(size_t node)
{
	pv_recorder_clear(&recorders[node]);
	recorders[node] = (struct pv_recorder){ .journal = NULL };
}

static const struct pv_protocol *protocol_named(const char *name)
{
	unsigned int i = 0;

	while (strcmp(pv_protocol_at(i)->name, name) != 0)
		i++;
	return pv_protocol_at(i);
}

static int set_up(void **state)
{
	char file[128], name[PV_NAME_SIZE];
	struct pv_lab lab;

	(void)state;
	strcpy(folder, "/tmp/pathval-evidence-XXXXXX");
	assert_non_null(mkdtemp(folder));
	assert_true(asprintf(&records, "%s/records", folder) > 0);
	pv_lab_init(&lab, protocol_named("opt-ext"), 2);
	lab.in_band = true;
	lab.firewalls[lab.n_firewalls++] = "r1";
	assert_int_equal(pv_lab_set(&lab, "evidence=records", &error), 0);
	assert_int_equal(pv_lab_set(&lab, "max_sessions=4", &error), 0);
	assert_int_equal(pv_lab_write(&lab, folder, START * PV_NS_PER_MS, &error), 0);
	for (unsigned int i = 0; i < NODES; i++) {
		snprintf(file, sizeof(file), "%s/%s.yaml", folder, pv_lab_name(name, &lab, i));
		configs[i] = pv_config_load(file, &error);
		assert_non_null(configs[i]);
		assert_int_equal(
			pv_key_file_load(PV_NO_FILES, configs[i]->key_file, &identities[i], &error),
			0);
		start(i, START);
	}
	through = (struct pv_session){
		.protocol = lab.protocol, .hops = 2, .nodes = { 1, 2, 3 }, .name = "through"
	};
	around = (struct pv_session){
		.protocol = lab.protocol, .hops = 1, .nodes = { 1, 3 }, .name = "around"
	};
	query = (struct pv_query){ .networks = &configs[SRC]->network,
				   .n_networks = 1,
				   .to_ms = UINT64_MAX,
				   .must_pass = configs[R1]->self };
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int tear_down(void **state)
{
	(void)state;
	for (size_t i = 0; i < NODES; i++) {
		kill_node(i);
		pv_config_free(configs[i]);
	}
	json_decref(report);
	report = NULL;
	free(records);
	return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Lets @node count a packet of 100 bytes on @session, from the address @from to the right host. */
static void see(size_t node, const struct pv_session *session, const char *from, uint64_t time_ms)
{
	const struct pv_generation *generation = recorders[node].generation;
	struct pv_tally_key key = { .leg = { { session->hops, 0 } } };
	struct pv_prefix source;

	while (generation->next != NULL)
		generation = generation->next;
	assert_int_equal(pv_parse_prefix(from, &source, &error), 0);
	key.generation = generation->number;
	key.interval = time_ms / generation->interval_ms;
	key.from = 1 + pv_ranges_find(&generation->ranges, source.address, false);
	key.to = 1 +
		 pv_ranges_find(&generation->ranges, (const uint8_t[]){ 198, 51, 100, 2 }, false);
	key.path[0] = node != R1 ? session->hops : 0;
	key.direction = node != R1 ? PV_DIRECTION_FORWARD : PV_DIRECTION_UNKNOWN;
	pv_tally_count(recorders[node].tally, &key, node != R1 ? session : NULL,
		       node == SRC ? PV_OUTCOME_SENT : PV_OUTCOME_VALIDATED, 100);
}

static void carry(const struct pv_session *session, const char *from, uint64_t time_ms)
{
	for (size_t node = 0; node < NODES; node++)
		if (node != R1 || session == &through)
			see(node, session, from, time_ms);
}

static void write_all(uint64_t now_ms)
{
	for (size_t node = 0; node < NODES; node++)
		pv_recorder_write(&recorders[node], now_ms);
}

/* Makes the report, and returns whether that is in order. */
static bool ask(void)
{
	json_decref(report);
	report = pv_report(&query, &records, 1, &error);
	assert_non_null(report);
	return json_is_true(json_object_get(report, "ok"));
}

static bool ask_about(const char *prefix)
{
	static struct pv_prefix asked;

	assert_int_equal(pv_parse_prefix(prefix, &asked, &error), 0);
	query.prefixes = &asked;
	query.n_prefixes = 1;
	return ask();
}

/* Asserts that the field @key of the report has @text in its JSON. */
static void assert_report_has(const char *key, const char *text)
{
	char *json = json_dumps(json_object_get(report, key), JSON_ENCODE_ANY);

	if (strstr(json, text) == NULL)
		fail_msg("%s lacks %s: %s", key, text, json);
	free(json);
}

static size_t length_of(const char *key)
{
	return json_array_size(json_object_get(report, key));
}

/* Returns how many files dst has, and puts the name of the one with @index into @path. */
static size_t files_of_dst(size_t index, char path[256])
{
	glob_t found;
	size_t count;

	snprintf(path, 256, "%s/dst/*", records);
	assert_int_equal(glob(path, 0, NULL, &found), 0);
	count = found.gl_pathc;
	snprintf(path, 256, "%s", found.gl_pathv[index]);
	globfree(&found);
	return count;
}

static void test_ranges_end_where_prefixes_do(void **state)
{
	static const char *const given[] = { "10.1.0.0/16", "10.1.5.0/24", "255.255.255.255",
					     "::/0", "8000::/1" };
	static const char *const expected[] = { "0.0.0.0-10.0.255.255",
						"10.1.0.0-10.1.4.255",
						"10.1.5.0/24",
						"10.1.6.0-10.1.255.255",
						"10.2.0.0-255.255.255.254",
						"255.255.255.255/32",
						"::/1",
						"8000::/1" };
	struct pv_prefix prefixes[PV_COUNT(given)];
	char text[PV_RANGE_TEXT_SIZE];
	struct pv_ranges ranges;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(given); i++)
		assert_int_equal(pv_parse_prefix(given[i], &prefixes[i], &error), 0);
	assert_int_equal(pv_ranges_init(&ranges, prefixes, PV_COUNT(given)), 0);
	assert_int_equal(ranges.count, PV_COUNT(expected));
	for (uint32_t i = 0; i < ranges.count; i++) {
		const struct pv_range range = pv_ranges_at(&ranges, i);
		struct pv_range parsed;

		assert_string_equal(pv_format_range(text, &range), expected[i]);
		assert_true(
			pv_parse_range((struct pv_span){ (uint8_t *)text, strlen(text) }, &parsed));
		assert_true(parsed.first == range.first && parsed.last == range.last);
		for (int end = 0; end < 2; end++) {
			const __uint128_t number = end ? range.last : range.first;
			pv_be64 address[2];

			pv_put64(&address[0], (uint64_t)(number >> 64));
			pv_put64(&address[1], (uint64_t)number);
			assert_int_equal(pv_ranges_find(&ranges, (uint8_t *)address, range.ipv6),
					 i);
		}
	}
	pv_ranges_clear(&ranges);
}

static void test_a_claim_is_about_its_prefix_and_period(void **state)
{
	(void)state;
	carry(&through, "192.0.2.2", START + MINUTE - 1);
	carry(&around, "10.0.0.1", START + 1);
	write_all(START + MINUTE + 1);
	assert_false(ask()); /* the record still waits for packets in flight */
	carry(&through, "192.0.2.2", START + MINUTE - 1);
	carry(&around, "192.0.2.2", START + MINUTE);
	write_all(START + 4 * MINUTE);
	assert_false(ask_about("192.0.2.0/24"));
	assert_report_has(
		"claim",
		"1 packets from src to dst took the path 'around', which does not pass r1");
	query.to_ms = START + MINUTE;
	assert_true(ask());
	assert_int_equal(pv_json_number(report, "packets"), 2);
	assert_false(ask_about("192.0.2.0/25"));
	assert_int_equal(pv_json_number(report, "packets"), 0);
	assert_int_equal(pv_json_number(report, "undecided_packets"), 2);
	assert_false(ask_about("2001:db8::/32"));
	assert_report_has("claim", "no gateway is known");
	query.from_ms = START - 1000;
	assert_false(ask_about("192.0.2.0/24"));
	assert_report_has("gaps",
			  "\"from\": \"2030-03-26T23:59:59Z\", \"to\": \"2030-03-27T00:00:00Z\"");
}

static void test_a_claim_needs_a_proof_and_the_firewalls_word(void **state)
{
	(void)state;
	carry(&through, "192.0.2.2", START);
	see(DST, &through, "192.0.2.2", START);
	write_all(START + 2 * MINUTE);
	assert_false(ask());
	assert_report_has(
		"claim",
		"2 packets from src to dst took the path 'through', but r1 has passed only 1");
	query.from_ms = START + MINUTE;
	through.protocol = protocol_named("epic-l2");
	carry(&through, "192.0.2.2", START + MINUTE);
	write_all(START + 3 * MINUTE);
	assert_false(ask());
	assert_report_has("claim", "in epic-l2, which does not prove");
}

static void test_only_the_sender_settles_what_a_router_cannot_place(void **state)
{
	(void)state;
	kill_node(R1);
	configs[R1]->evidence.n_prefixes = 0;
	start(R1, START);
	carry(&through, "192.0.2.2", START);
	carry(&through, "192.0.2.2", START + MINUTE);
	carry(&through, "10.0.0.1", START + MINUTE);
	write_all(START + 3 * MINUTE);
	assert_true(ask_about("192.0.2.0/24"));
	assert_report_has("paths",
			  "\"service\", \"packets\": 0, \"bytes\": 0, \"undecided_packets\": 3");
	query.to_ms = START + MINUTE;
	assert_true(ask());
	assert_report_has("paths",
			  "\"service\", \"packets\": 1, \"bytes\": 100, \"undecided_packets\": 0");
}

static void test_a_reload_ends_a_record_once_all_workers_have_it(void **state)
{
	struct pv_recorder *dst = &recorders[DST];
	struct pv_generation *next;

	(void)state;
	see(DST, &through, "192.0.2.2", START + 31000);
	configs[DST]->digest = (struct pv_digest){ { 0 } };
	next = pv_generation_new(configs[DST]);
	pv_generation_succeed(dst->generation, next, START + 30000);
	see(DST, &through, "192.0.2.2", START + 29000);
	see(DST, &through, "192.0.2.2", START + 29000);
	pv_recorder_write(dst, START + 2 * MINUTE);
	assert_int_equal(dst->written_ms, 0);
	dst->gathered = 1;
	pv_recorder_write(dst, START + 2 * MINUTE);
	query.from_ms = START + 30000;
	assert_true(ask());
	assert_int_equal(pv_json_number(report, "packets"), 2);
	assert_report_has("nodes", "\"policy_digests\": [\"00000000");
}

static void test_each_loss_is_a_stated_gap(void **state)
{
	struct pv_recorder *dst = &recorders[DST], second;
	struct rlimit limit, full;
	char path[256];
	FILE *file;

	(void)state;
	assert_int_equal(pv_recorder_init(&second, configs[DST], &identities[DST], &error), -EIO);
	assert_non_null(strstr(error.message, "another run of dst"));
	pv_recorder_clear(&second);
	pv_recorder_write(dst, START + 2 * MINUTE);

	kill_node(DST);
	files_of_dst(0, path);
	file = fopen(path, "ae");
	if (file == NULL)
		abort();
	fputs("{\"format\":\"pathval-evi", file);
	full.rlim_cur = (rlim_t)ftell(file) + 900;
	fclose(file);
	query.must_pass = NULL;
	assert_true(ask());
	assert_int_equal(length_of("torn"), 1);
	start(DST, START + 2 * MINUTE);

	/* There is room for one more record, and for a part of the next. */
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	full.rlim_max = limit.rlim_max;
	setrlimit(RLIMIT_FSIZE, &full);
	pv_recorder_write(dst, START + 6 * MINUTE);
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_int_equal(dst->lost, 2);
	see(DST, &through, "192.0.2.2", START + DAY);
	pv_recorder_step(dst, START + 7 * MINUTE, START + DAY);
	pv_recorder_step(dst, START + DAY + 1000, START + 9 * MINUTE);
	pv_recorder_write(dst, START + 11 * MINUTE);
	dst->tally->overrun = true;
	pv_recorder_write(dst, START + 12 * MINUTE);
	pv_recorder_stop(dst, START + 13 * MINUTE);
	assert_true(ask());
	assert_int_equal(pv_json_number(report, "packets"), 1);
	assert_int_equal(length_of("torn"), 0);
	assert_report_has("gaps",
			  "00:01:00Z\", \"to\": \"2030-03-27T00:02:00Z\", \"reason\": \"killed");
	assert_report_has(
		"gaps",
		"00:03:00Z\", \"to\": \"2030-03-27T00:05:00Z\", \"reason\": \"write_failed");
	assert_report_has(
		"gaps", "00:07:00Z\", \"to\": \"2030-03-27T00:09:00Z\", \"reason\": \"clock_step");
	assert_report_has("gaps",
			  "00:10:00Z\", \"to\": \"2030-03-27T00:12:00Z\", \"reason\": \"overrun");
	assert_int_equal(length_of("gaps"), 5);
}

static void test_retention_is_no_tampering_and_a_missing_day_is(void **state)
{
	struct pv_recorder *dst = &recorders[DST];
	char path[256], archived[256];

	(void)state;
	query.must_pass = NULL;
	dst->generation->interval_ms = DAY / 2;
	dst->generation->retention_days = 3;
	pv_recorder_write(dst, START + DAY + MINUTE);
	files_of_dst(0, path);
	snprintf(archived, sizeof(archived), "%s/archived.jsonl", records);
	assert_int_equal(link(path, archived), 0);
	pv_recorder_write(dst, START + 10 * DAY + MINUTE);
	assert_int_equal(files_of_dst(0, path), 4);
	assert_true(ask());
	assert_int_equal(length_of("gaps"), 1);
	assert_int_equal(unlink(archived), 0);
	assert_true(ask());
	assert_int_equal(length_of("gaps"), 0);
	pv_recorder_step(dst, START + 10 * DAY + MINUTE, START + 1000 * DAY);
	pv_recorder_stop(dst, START + 1000 * DAY + MINUTE);
	assert_int_equal(files_of_dst(0, path), 4); /* a wrong clock takes no more than a day's */
	assert_true(ask());

	assert_int_equal(unlink(path), 0);
	assert_false(ask());
	assert_report_has("problems", "records 17 to 18 of dst");
	query.from_ms = START + 9 * DAY;
	assert_true(ask());
	files_of_dst(1, path);
	assert_int_equal(unlink(path), 0);
	assert_false(ask());
	assert_report_has("gaps", "missing");
}

static void test_a_node_never_signs_after_a_forged_record(void **state)
{
	char path[256];
	FILE *file;

	(void)state;
	query.must_pass = NULL;
	pv_recorder_write(&recorders[DST], START + 3 * MINUTE);
	kill_node(DST);
	files_of_dst(0, path);
	file = fopen(path, "r+e");
	if (file == NULL)
		abort();
	fseek(file, -(long)strlen("0,\"paths\":[],\"signature\":\"\"}\n") - 128, SEEK_END);
	fputc('7', file);
	fclose(file);
	start(DST, START + 3 * MINUTE);
	pv_recorder_stop(&recorders[DST], START + 3 * MINUTE + 1);
	assert_false(ask());
	assert_report_has("problems", "edited");
	assert_report_has("nodes", "\"uncounted_packets\": 0");
}

static void test_a_tally_is_bounded_and_loses_no_packet_silently(void **state)
{
	struct pv_tally *tally = recorders[DST].tally, *worker = pv_tally_new(1000);
	struct pv_tally_key key = { .interval = START / MINUTE };

	(void)state;
	for (key.leg.words[0] = 1; key.leg.words[0] <= 5000; key.leg.words[0]++)
		pv_tally_count(worker, &key, NULL, PV_OUTCOME_REFUSED, 100);
	assert_int_equal(worker->n_rows, 513);
	for (; key.leg.words[0] <= 6000; key.leg.words[0]++)
		pv_tally_count(worker, &key, NULL, PV_OUTCOME_VALIDATED, 100);
	pv_tally_take(tally, worker);
	pv_recorder_write(&recorders[DST], START + 2 * MINUTE);
	assert_false(ask());
	assert_report_has(
		"nodes",
		"\"uncounted_packets\": 513, \"pathless_packets\": 487, \"pathless_refused_packets\": 5000");
	for (; key.interval < START / MINUTE + 3000; key.interval++)
		pv_tally_count(worker, &key, NULL, PV_OUTCOME_VALIDATED, 100);
	pv_tally_take(tally, worker);
	assert_true(tally->overrun);
	pv_tally_free(worker);
}

#define IN_A_LAB(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ranges_end_where_prefixes_do),
		IN_A_LAB(test_a_claim_is_about_its_prefix_and_period),
		IN_A_LAB(test_a_claim_needs_a_proof_and_the_firewalls_word),
		IN_A_LAB(test_only_the_sender_settles_what_a_router_cannot_place),
		IN_A_LAB(test_a_reload_ends_a_record_once_all_workers_have_it),
		IN_A_LAB(test_each_loss_is_a_stated_gap),
		IN_A_LAB(test_retention_is_no_tampering_and_a_missing_day_is),
		IN_A_LAB(test_a_node_never_signs_after_a_forged_record),
		IN_A_LAB(test_a_tally_is_bounded_and_loses_no_packet_silently),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the public interface on a lab's files. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/unit/support/rig.h"
#include "util/file.h"
#include "util/memory.h"

static char folder[] = "/tmp/pathval-test-XXXXXX";

struct end {
	struct pv_node *node;
	struct pv_worker *worker;
};

static struct end start(const char *name, uint64_t start_ns)
{
	char file[PATH_MAX];
	struct pv_error error;
	struct end end;

	snprintf(file, sizeof(file), "%s/%s.yaml", folder, name);
	end.node = pv_node_open(file, start_ns, &error);
	if (end.node == NULL)
		fail_msg("%s", error.message);
	end.worker = pv_worker_new(end.node, &error);
	assert_non_null(end.worker);
	return end;
}

static void close_end(struct end end)
{
	pv_worker_free(end.worker);
	pv_node_free(end.node);
}

static enum pv_verdict receive(struct rig *clock, struct end end, struct wire wire)
{
	enum pv_verdict verdict;

	rig_burst(clock, end.worker, PV_LAB_WEST, &wire, &verdict, 1);
	return verdict;
}

static void a_node_opens_from_its_file(void **state)
{
	struct end source = start("src", 0);
	const struct pv_session *session = pv_node_session(source.node, "src", "main");

	(void)state;
	assert_non_null(session);
	assert_int_equal(pv_session_headroom(session), 63);
	assert_int_equal(pv_session_mtu(session), 9000 - 28 - 63);
	assert_null(pv_node_session(source.node, "src", "other"));
	close_end(source);
}

static void a_missing_file_is_named(void **state)
{
	struct pv_error error;

	(void)state;
	assert_null(pv_node_open("/nonexistent/r1.yaml", 0, &error));
	assert_string_equal(error.message,
			    "/nonexistent/r1.yaml: cannot read it: No such file or directory");
}

static void a_restarted_destination_delivers_nothing_twice(void **state)
{
	struct end source = start("src", 0), destination = start("dst", 0);
	struct rig clock = { .now_ns = RIG_START_NS + PV_NS_PER_S - PV_NS_PER_US };
	struct wire old, fresh;

	(void)state;
	/* The source's clock is almost the whole skew ahead. */
	assert_verdict(rig_send_on(&clock, source.worker, 0, 10, &old), PV_FORWARD);
	clock.now_ns += PV_NS_PER_US;
	assert_verdict(rig_send_on(&clock, source.worker, 0, 10, &fresh), PV_FORWARD);
	clock.now_ns = RIG_START_NS;
	assert_verdict(receive(&clock, destination, old), PV_DELIVER);

	close_end(destination);
	destination = start("dst", RIG_START_NS);
	assert_verdict(receive(&clock, destination, old), PV_DROP_STARTING);
	assert_verdict(receive(&clock, destination, fresh), PV_DELIVER);
	close_end(destination);
	close_end(source);
}

static void a_restarted_source_repeats_no_stamp_though_its_clock_stepped_back(void **state)
{
	struct rig clock = { .now_ns = RIG_START_NS };
	struct end source = start("src", RIG_START_NS - PV_NS_PER_S + PV_NS_PER_US);
	struct wire wire;

	(void)state;
	assert_verdict(rig_send_on(&clock, source.worker, 0, 10, &wire), PV_DROP_STARTING);
	clock.now_ns += 2 * PV_NS_PER_US;
	assert_verdict(rig_send_on(&clock, source.worker, 0, 10, &wire), PV_FORWARD);
	close_end(source);
}

/* A packet that was passed over would keep the verdict 0, which is PV_FORWARD. */
static void every_packet_of_a_long_array_gets_its_verdict(void **state)
{
	struct end source = start("src", 0), destination = start("dst", 0);
	const struct pv_session *session = pv_node_session(source.node, "src", "main");
	struct pv_packet packets[2 * PV_BURST + 1];
	const size_t last = PV_COUNT(packets) - 1;

	(void)state;
	for (size_t i = 0; i <= last; i++) {
		packets[i] = rig_exact_copy(rig_payload(10), 10, pv_session_headroom(session), 0);
		packets[i].session = session;
	}
	pv_worker_send(source.worker, packets, PV_COUNT(packets), RIG_START_NS);
	for (size_t i = 0; i <= last; i++) {
		assert_verdict(packets[i].verdict, PV_FORWARD);
		packets[i].interface = PV_LAB_WEST;
	}
	packets[last].data[packets[last].len - 1] ^= 1;
	pv_worker_receive(destination.worker, packets, PV_COUNT(packets), RIG_START_NS);
	for (size_t i = 0; i <= last; i++) {
		assert_verdict(packets[i].verdict, i == last ? PV_DROP_BAD_END_PROOF : PV_DELIVER);
		free(packets[i].buffer);
	}
	close_end(destination);
	close_end(source);
}

static void a_packet_without_a_session_is_dropped_alone(void **state)
{
	static const char *const paths[] = { "other", "main", "other" };
	struct end source = start("src", 0);
	struct pv_packet packets[PV_COUNT(paths)];

	(void)state;
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		packets[i] = rig_exact_copy(rig_payload(10), 10, 100, 0);
		packets[i].session = pv_node_session(source.node, "src", paths[i]);
	}
	pv_worker_send(source.worker, packets, PV_COUNT(packets), RIG_START_NS);
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		assert_verdict(packets[i].verdict, i == 1 ? PV_FORWARD : PV_DROP_NO_SESSION);
		free(packets[i].buffer);
	}
	close_end(source);
}

static void a_node_has_at_most_64_workers(void **state)
{
	struct pv_worker *workers[PV_MAX_WORKERS - 1];
	struct end source = start("src", 0);
	struct pv_error error;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(workers); i++)
		assert_non_null(workers[i] = pv_worker_new(source.node, &error));
	assert_null(pv_worker_new(source.node, &error));
	for (size_t i = 0; i < PV_COUNT(workers); i++)
		pv_worker_free(workers[i]);
	close_end(source);
}

static void note_counter(void *text, const char *name, uint64_t value)
{
	if (value != 0)
		sprintf((char *)text + strlen(text), "%s=%" PRIu64 " ", name, value);
}

static void note_link(void *text, const struct pv_link_info *link)
{
	sprintf((char *)text + strlen(text), "%s %u-%u ", link->peer, link->interface,
		link->peer_interface);
}

static void note_path(void *text, const struct pv_path_info *path)
{
	sprintf((char *)text + strlen(text), "%s/%s %s %u ", path->source, path->name,
		path->protocol, pv_session_headroom(path->session));
}

static void a_node_loads_from_memory_and_lists_what_it_has(void **state)
{
	struct pv_file files[] = { { .name = "src.yaml" },
				   { .name = "network.yaml" },
				   { .name = "src.key" },
				   { .name = "src.sessions" } };
	struct rig clock = { .now_ns = RIG_START_NS };
	char text[PATH_MAX];
	struct pv_error error;
	struct end source;
	struct wire wire;

	(void)state;
	for (struct pv_file *file = files; file < files + PV_COUNT(files); file++) {
		snprintf(text, sizeof(text), "%s/%s", folder, file->name);
		assert_int_equal(pv_file_read(text, 0, (char **)&file->data, &file->len, &error),
				 0);
	}
	assert_int_equal(pv_node_load(&source.node, "src.yaml", files, 3, 0, &error), -ENOENT);
	assert_null(source.node);
	assert_int_equal(pv_node_load(&source.node, "src.yaml", files, 4, 0, &error), 0);
	for (size_t i = 0; i < PV_COUNT(files); i++)
		pv_secret_free((void *)files[i].data);
	source.worker = pv_worker_new(source.node, &error);
	assert_verdict(rig_send_on(&clock, source.worker, 0, 10, &wire), PV_FORWARD);

	text[0] = '\0';
	pv_node_links(source.node, note_link, text);
	pv_node_paths(source.node, note_path, text);
	pv_worker_counters(source.worker, pv_node_session(source.node, "src", "main"), note_counter,
			   text);
	assert_string_equal(text, "dst 2-1 src/main epic-l2 63 sent=1 bytes.sent=10 ");
	close_end(source);
}

static void a_key_that_others_can_read_has_a_code_of_its_own(void **state)
{
	char key[PATH_MAX], file[PATH_MAX];
	struct pv_error error;
	struct pv_node *node;

	(void)state;
	snprintf(key, sizeof(key), "%s/src.key", folder);
	snprintf(file, sizeof(file), "%s/src.yaml", folder);
	assert_int_equal(chmod(key, 0644), 0);
	assert_int_equal(pv_node_load(&node, file, NULL, 0, 0, &error), -EACCES);
	assert_int_equal(chmod(key, 0600), 0);
}

/* Programs that were built against an earlier release rely on all of this. */
static void the_binary_interface_is_as_released(void **state)
{
	static const char released[] =
		"forwarded delivered consumed held truncated not_ip bad_ip bad_checksum "
		"not_pathval unknown_link bad_version bad_protocol bad_kind bad_flags bad_hop "
		"too_old too_new bad_epoch wrong_ingress hop_expired bad_path bad_proof "
		"unknown_session bad_end_proof replayed replay_full starting bad_feedback "
		"no_route bad_source session_expired too_big no_headroom tx_full bad_payload "
		"bad_hardener unknown_node queue_full refused bad_group_tag group_mismatch "
		"group_duplicate group_incomplete group_evicted out_of_range crypto_failed "
		"other_mac no_neighbor link_down no_session rate_limited ";
	const size_t fields = 3 * sizeof(void *);
	char names[2 * sizeof(released)] = "", *end = names;

	(void)state;
	for (unsigned int i = 0; end < names + strlen(released); i++) {
		assert_non_null(pv_verdict_name(i));
		end = stpcpy(stpcpy(end, pv_verdict_name(i)), " ");
	}
	assert_string_equal(names, released);
	assert_int_equal(PV_DROP_FIRST, 4);
	assert_int_equal(PV_BURST, 32);
	assert_int_equal(sizeof(struct pv_error), 1024);
	assert_int_equal(offsetof(struct pv_packet, buffer), sizeof(void *));
	assert_int_equal(offsetof(struct pv_packet, session), 2 * sizeof(void *));
	assert_int_equal(offsetof(struct pv_packet, len), fields);
	assert_int_equal(offsetof(struct pv_packet, headroom), fields + 4);
	assert_int_equal(offsetof(struct pv_packet, tailroom), fields + 6);
	assert_int_equal(offsetof(struct pv_packet, interface), fields + 8);
	assert_int_equal(offsetof(struct pv_packet, flow), fields + 10);
	assert_int_equal(offsetof(struct pv_packet, verdict), fields + 12);
	assert_int_equal(sizeof(struct pv_packet), fields + 16);
	assert_int_equal(sizeof(struct pv_file), fields);
	assert_int_equal(offsetof(struct pv_link_info, peer_interface), 2 * sizeof(void *) + 6);
	assert_int_equal(offsetof(struct pv_path_info, in_use), 2 * fields + 23);
	assert_int_equal(PV_HEALTH_DEGRADED, 3);
}

static int write_lab(void **state)
{
	struct pv_error error;
	struct pv_lab lab;

	(void)state;
	pv_lab_init(&lab, rig_protocol("epic-l2"), 1);
	if (mkdtemp(folder) == NULL || pv_lab_set(&lab, "replay_rate=1000", &error) < 0)
		return -1;
	return pv_lab_write(&lab, folder, RIG_START_NS, &error);
}

static int remove_lab(void **state)
{
	(void)state;
	return rig_remove_folder(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_node_opens_from_its_file),
		cmocka_unit_test(a_missing_file_is_named),
		cmocka_unit_test(a_restarted_destination_delivers_nothing_twice),
		cmocka_unit_test(a_restarted_source_repeats_no_stamp_though_its_clock_stepped_back),
		cmocka_unit_test(every_packet_of_a_long_array_gets_its_verdict),
		cmocka_unit_test(a_packet_without_a_session_is_dropped_alone),
		cmocka_unit_test(a_node_has_at_most_64_workers),
		cmocka_unit_test(a_node_loads_from_memory_and_lists_what_it_has),
		cmocka_unit_test(a_key_that_others_can_read_has_a_code_of_its_own),
		cmocka_unit_test(the_binary_interface_is_as_released),
	};

	return cmocka_run_group_tests(tests, write_lab, remove_lab);
}

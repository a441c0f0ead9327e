/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests <pathval/live.h>, on the network of support/embedded_net.h. */
#include <pathval/live.h>
#include <stdlib.h>

#include "tests/unit/support/embedded_net.h"
#include "tests/unit/support/seeded_keys.h"

static void every_protocol_sets_up_its_paths_and_carries_packets(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		net_plan(protocol->name);
		if (protocol->slow)
			net_edit(net.at[SRC].text, ",\n   backups: [{name: spare, via: r2}]}",
				 "}\nprobe_interval: off");
		net_start();
		if (!net_carries())
			fail_msg("%s carries nothing: %s", protocol->name, net.at[SRC].log);
		assert_contains(net.at[SRC].log, "the path 'main' is set up");
		net_stop();
	}
}

struct wanted {
	const char *name;
	unsigned int found;
	uint64_t value;
	struct pv_path_info path;
	char text[256];
};

static void note_counter(void *context, const char *name, uint64_t value)
{
	struct wanted *wanted = context;

	if (strcmp(name, wanted->name) == 0) {
		wanted->found++;
		wanted->value = value;
	}
}

static uint64_t counter(unsigned int i, const struct pv_session *session, const char *name)
{
	struct wanted wanted = { .name = name };

	pv_live_counters(net.at[i].live, session, note_counter, &wanted);
	if (wanted.found != 1)
		fail_msg("%s has the counter %s %u times", net_names[i], name, wanted.found);
	return wanted.value;
}

static void note_path(void *context, const struct pv_path_info *path)
{
	struct wanted *wanted = context;

	assert_int_equal(path->size, sizeof(*path));
	if (strcmp(path->name, wanted->name) == 0)
		wanted->path = *path;
	sprintf(wanted->text + strlen(wanted->text), "%s/%s %s %u/%u%s %s%s;", path->source,
		path->name, path->protocol, path->hop, path->hops, path->backup ? " backup" : "",
		pv_health_names[path->health], path->in_use ? " used" : "");
}

static const struct wanted *paths_at(unsigned int i, const char *name)
{
	static struct wanted wanted;

	wanted = (struct wanted){ .name = name };
	pv_live_paths(net.at[i].live, note_path, &wanted);
	return &wanted;
}

static void note_link(void *text, const struct pv_link_info *link)
{
	assert_int_equal(link->size, sizeof(*link));
	sprintf((char *)text + strlen(text), "%s %u-%u %u;", link->peer, link->interface,
		link->peer_interface, link->mtu);
}

static const char *links_at(unsigned int i)
{
	static char text[256];

	text[0] = '\0';
	pv_live_links(net.at[i].live, note_link, text);
	return text;
}

static const struct pv_session *main_path(void)
{
	return pv_live_path(net.at[SRC].live, "main");
}

static void traffic_moves_to_the_backup_and_back(void **state)
{
	(void)state;
	net_plan("epic-l3");
	net_start();
	assert_string_equal(paths_at(SRC, "")->text,
			    "src/main epic-l3 0/2 up used;src/spare epic-l3 0/2 backup up;");
	assert_ptr_equal(main_path(), paths_at(SRC, "main")->path.session);
	assert_int_equal(paths_at(SRC, "main")->path.rtt_ns / DELAY_NS, 4);
	assert_null(pv_live_path(net.at[SRC].live, "other"));
	assert_null(pv_live_path(net.at[R1].live, "main"));
	assert_null(pv_live_return_path(net.at[DST].live, "r1"));
	assert_null(pv_live_return_path(net.at[R1].live, "nobody"));

	net.at[R1].cut = true;
	assert_false(net_carries());
	net_run(SECONDS(2));
	assert_true(net_carries());
	assert_string_equal(paths_at(SRC, "")->text,
			    "src/main epic-l3 0/2 down;src/spare epic-l3 0/2 backup up used;");
	assert_ptr_equal(main_path(), paths_at(SRC, "spare")->path.session);
	assert_ptr_equal(pv_live_return_path(net.at[DST].live, "src"),
			 paths_at(DST, "spare")->path.session);
	assert_contains(net.at[SRC].log, "the traffic of the path 'main' now takes 'spare'");

	net.at[R1].cut = false;
	net_run(SECONDS(4));
	assert_ptr_equal(main_path(), paths_at(SRC, "main")->path.session);
	assert_int_equal(counter(SRC, NULL, "setup.failovers"), 2);
	net_stop();
}

static void a_node_is_due_for_its_confirmations_and_otherwise_seldom(void **state)
{
	(void)state;
	net_plan("epic-l3");
	net_start();
	for (unsigned int i = 0; i < 10; i++) {
		net_send_on(SRC, main_path());
		assert_int_equal(pv_live_due(net.at[SRC].live), 0);
		/* Two links each way, and confirm_delay. */
		net_run(4 * DELAY_NS + 5 * PV_NS_PER_MS - 1);
		assert_int_equal(counter(SRC, main_path(), "confirmed"), i);
		net_run(1);
		assert_int_equal(counter(SRC, main_path(), "confirmed"), i + 1);
	}
	assert_int_equal(counter(SRC, main_path(), "bytes.sent"), 10 * sizeof(PAYLOAD));
	assert_int_equal(counter(SRC, main_path(), "missing_hop.2"), 0);

	/* Four probes and their answers, and twenty ticks. */
	net.at[R1].polls = 0;
	net_run(SECONDS(1));
	assert_in_range(net.at[R1].polls, 20, 30);
	net_stop();
}

/* Symphony holds packets at every node, and with them their sessions. */
static void held_packets_outlast_renewals_and_reloads(void **state)
{
	unsigned int sent = 0;
	uint64_t until_ns;

	(void)state;
	net_plan("symphony");
	net_start();
	assert_string_equal(paths_at(R2, "")->text, "src/spare symphony 1/2 backup unknown;");
	assert_null(paths_at(R2, "spare")->path.session);
	assert_int_not_equal(pv_live_max_held(net.at[SRC].live), 0);
	until_ns = paths_at(SRC, "main")->path.good_until_ns;
	for (; net.now_ns < until_ns + SECONDS(1); sent++) {
		assert_verdict(net_send_on(SRC, main_path()), PV_HELD);
		net_drain(SRC, pv_live_poll);
		if (sent % 16 == 0) {
			/* Another number of lanes replaces the instance that holds the packet. */
			net_edit(net.at[SRC].text, sent == 0 ? "paths:" : "lanes: 1",
				 sent == 0 ? "options: {lanes: 1}\npaths:" : "lanes: 2");
			assert_int_equal(net_load(SRC), 0);
			net_edit(net.at[SRC].text, sent == 0 ? "paths:" : "lanes: 2",
				 sent == 0 ? "paths:" : "lanes: 1");
		}
		net_run(50 * PV_NS_PER_MS);
	}
	assert_int_equal(net.at[DST].verdicts[PV_DELIVER], sent);
	assert_true(paths_at(SRC, "main")->path.good_until_ns > until_ns);

	/* Closing after a flush loses no buffer. */
	assert_verdict(net_send_on(SRC, main_path()), PV_HELD);
	net_stop();
}

static void a_reload_shows_at_the_next_poll_or_changes_nothing(void **state)
{
	const struct pv_session *before;

	(void)state;
	net_plan("icing");
	net_start();
	before = main_path();
	net_edit(net.at[SRC].text, "max_sessions: 16", "max_sessions: 17");
	assert_int_equal(net_load(SRC), -ENOTSUP);
	assert_contains(net.error.message, "node.yaml: max_sessions: a reload cannot change this");
	net_edit(net.at[SRC].text, "max_sessions: 17", "max_sessions: 16");
	net_edit(net.at[SRC].text, "via: r2", "via: r3");
	assert_int_equal(net_load(SRC), -EINVAL);
	net_edit(net.at[SRC].text, "via: r3", "via: r2");

	net_edit(
		net.at[SRC].text, "paths:\n",
		"paths:\n- {name: added, via: r2, to: dst, protocol: icing, prefixes: 9.0.0.0/8}\n");
	net_send_on(SRC, before);
	assert_int_equal(net_load(SRC), -EBUSY);
	net_drain(SRC, pv_live_poll);
	assert_int_equal(net_load(SRC), 0);
	assert_int_equal(net_load(SRC), -EBUSY);
	assert_ptr_equal(main_path(), before);
	assert_null(paths_at(SRC, "added")->path.session);
	assert_verdict(net_send_on(SRC, before), PV_FORWARD);
	net_run(100 * PV_NS_PER_MS);
	assert_int_equal(net.at[DST].verdicts[PV_DELIVER], 2);
	assert_non_null(pv_live_path(net.at[SRC].live, "added"));
	assert_ptr_equal(main_path(), paths_at(SRC, "main")->path.session);
	assert_int_not_equal(counter(R1, NULL, "protocols.icing.pop_keys_made"), 0);
	assert_int_equal(counter(SRC, main_path(), "errors_by_hop.1"), 0);

	/* A node that has left the network file, and is still named, is revoked. */
	assert_string_equal(links_at(SRC), "r1 2-1 8972;r2 3-1 8972;");
	net_edit(net.text, "- {name: r1", "#");
	net_edit(net.text, "- {mtu: 9000, ends: [{node: src, interface: 2", "#");
	net_edit(net.text, "- {mtu: 9000, ends: [{node: r1", "#");
	assert_int_equal(net_load(SRC), 0);
	net_run(100 * PV_NS_PER_MS);
	assert_string_equal(links_at(SRC), "r1 2-1 0;r2 3-1 8972;");
	assert_string_equal(paths_at(SRC, "main")->path.trouble,
			    "r1 is revoked in the network file");
	assert_ptr_equal(main_path(), paths_at(SRC, "spare")->path.session);
	assert_true(net_carries());
	net_stop();
}

/* An embedded router reaches no appliance, and would give its proof to what none has seen. */
static void a_service_is_refused_at_a_reload_and_at_the_start(void **state)
{
	(void)state;
	net_plan("icing");
	net_start();
	net_edit(net.text, "{name: r1,", "{name: r1, service: true,");
	net_edit(net.at[R1].text, "role:",
		 "service: {sides: [{port: a, neighbors: [src]}, {port: b}]}\n"
		 "ports: [{name: a, interface: a}, {name: b, interface: b}]\nrole:");
	assert_int_equal(net_load(R1), -ENOTSUP);
	assert_true(net_carries());
	net_stop();
	net.at[R1].live = NULL;
	assert_int_equal(net_load(R1), -ENOTSUP);
	assert_contains(net.error.message, "node.yaml: service: only on live ports");
}

static void each_kind_of_failure_has_its_code(void **state)
{
	static const struct {
		const char *old, *new;
		int code;
		const char *message;
	} cases[] = {
		{ "role:", "rule:", -EINVAL, "no/such/node.yaml:9: rule: " },
		{ "key_file: key", "key_file: other", -ENOENT, "no/such/other: cannot read it" },
		{ "role:", "network: other\nrole:", -ENOENT, "no/such/other: cannot read it" },
		{ "role:", "session_file: other\nrole:", -ENOENT, "make it with pvctl provision" },
		{ "role:", "session_file: key\nrole:", -EINVAL, "not a whole session file" },
		{ "key_file: key", "key_file: log", -EINVAL, "this is not a pathval key file" },
		{ "max_sessions: 16", "max_sessions: 1", -EINVAL, "max_sessions" },
		{ "audit_log: log", "", -EPERM, "needs the setting 'audit_log'" },
		{ "audit_log: log", "audit_log: other", -EIO, "no/such/other" },
	};
	struct pv_live *live = (struct pv_live *)&net;

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		net_plan("opt-retro");
		net_edit(net.at[SRC].text, cases[i].old, cases[i].new);
		if (net_load(SRC) != cases[i].code)
			fail_msg("case %zu: %d: %s", i, net_load(SRC), net.error.message);
		assert_contains(net.error.message, cases[i].message);
		assert_null(net.at[SRC].live);
	}
	assert_int_equal(pv_live_open(&live, "no/such/file", NULL, 0, 0, &net.error), -EINVAL);
	assert_null(live);
	pv_live_close(NULL);
}

static void a_file_in_memory_is_refused_unread_if_it_is_too_long(void **state)
{
	const struct pv_file file = { "long.yaml", "", PV_TYPED_FILE_MAX_LEN + 1 };
	struct pv_error why;
	struct pv_live *live;

	(void)state;
	assert_int_equal(pv_live_open(&live, file.name, &file, 1, 1, &why), -EINVAL);
	assert_non_null(strstr(why.message, "long.yaml: it is larger than the limit"));
}

static void each_packet_of_a_long_array_is_counted_under_its_verdict(void **state)
{
	struct pv_packet packets[2 * PV_BURST + 5];

	(void)state;
	net_plan("opt");
	net_start();
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		packets[i] = net_copy_of(PAYLOAD, sizeof(PAYLOAD));
		packets[i].session = i != 1 ? main_path() : NULL;
	}
	packets[0].data[0] = 8;
	packets[PV_BURST + 7].data[0] = 9;
	pv_live_send(net.at[SRC].live, packets, PV_COUNT(packets), net.now_ns);
	assert_verdict(packets[0].verdict, PV_DROP_NOT_IP);
	assert_verdict(packets[1].verdict, PV_DROP_NO_SESSION);
	assert_verdict(packets[PV_BURST + 7].verdict, PV_DROP_NOT_IP);
	packets[2].len = 3;
	packets[3].data[2] = PV_KIND_CONTROL;
	packets[3].data[1] = 0;
	for (size_t i = 0; i < PV_COUNT(packets); i++)
		net_carry_out(SRC, &packets[i]);
	net_run(SECONDS(1));
	assert_int_equal(counter(DST, NULL, "delivered"), PV_COUNT(packets) - 5);
	for (unsigned int i = 0; i < NODES; i++) {
		for (unsigned int verdict = 0; pv_verdict_name(verdict) != NULL; verdict++) {
			char name[64];

			sprintf(name, "%s%s", verdict >= PV_DROP_FIRST ? "dropped." : "",
				pv_verdict_name(verdict));
			if (verdict != PV_HELD)
				assert_int_equal(counter(i, NULL, name),
						 net.at[i].verdicts[verdict]);
		}
	}
	net_stop();
}

/* A caller that does not poll gets no more of the node's packets queued than there are frames. */
static void a_full_outbox_counts_what_it_cannot_take(void **state)
{
	const struct pv_agent_packet control = { .bytes = { rig_payload(50), 50 }, .interface = 2 };
	struct pv_agent_io io;

	(void)state;
	net_plan("opt");
	net_start();
	io = pv_live_agent_io(net.at[SRC].live);
	for (unsigned int i = 0; i < PV_OUTBOX_FRAMES + 3; i++)
		assert_int_equal(io.send(io.context, &control), i < PV_OUTBOX_FRAMES);
	assert_int_equal(counter(SRC, NULL, "own_unsent"), 3);
	net_run(SECONDS(1));
	assert_int_equal(counter(SRC, NULL, "own_unsent"), 3);
	assert_true(net_carries());
	net_stop();
}

static uint64_t digest_of_a_run(uint64_t seed)
{
	rig_seed_keys(seed);
	net_plan("symphony");
	net_start();
	net.at[R1].cut = true;
	net_run(SECONDS(2));
	assert_true(net_carries());
	net_stop();
	return net.digest;
}

static void the_generator_decides_every_byte_and_its_time(void **state)
{
	uint64_t first;

	(void)state;
	first = digest_of_a_run(1);
	assert_int_not_equal(digest_of_a_run(2), first);
	assert_int_equal(digest_of_a_run(1), first);
	randombytes_set_implementation(&randombytes_sysrandom_implementation);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_protocol_sets_up_its_paths_and_carries_packets),
		cmocka_unit_test(traffic_moves_to_the_backup_and_back),
		cmocka_unit_test(a_node_is_due_for_its_confirmations_and_otherwise_seldom),
		cmocka_unit_test(held_packets_outlast_renewals_and_reloads),
		cmocka_unit_test(a_reload_shows_at_the_next_poll_or_changes_nothing),
		cmocka_unit_test(a_service_is_refused_at_a_reload_and_at_the_start),
		cmocka_unit_test(each_kind_of_failure_has_its_code),
		cmocka_unit_test(a_file_in_memory_is_refused_unread_if_it_is_too_long),
		cmocka_unit_test(each_packet_of_a_long_array_is_counted_under_its_verdict),
		cmocka_unit_test(a_full_outbox_counts_what_it_cannot_take),
		cmocka_unit_test(the_generator_decides_every_byte_and_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

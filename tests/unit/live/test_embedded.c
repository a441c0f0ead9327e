/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests <pathval/live.h> on a network whose files exist only in memory. A node is polled only after
 * a packet and when it says that it is due.
 *
 *       r1        the path "main"
 *   src    dst
 *       r2        its backup "spare"
 */
#include <pathval/live.h>
#include <stdlib.h>

#include "network/key_file.h"
#include "tests/unit/support/sim.h"

#define ROOM 2048 /* before and after each packet */
#define DELAY_NS PV_NS_PER_MS
#define PAYLOAD "E: a payload"

/* A node's id, and the interface that leads to it, are these plus 1. */
enum {
	SRC,
	R1,
	R2,
	DST,
	NODES
};

static const char *const names[NODES] = { "src", "r1", "r2", "dst" };

struct frame {
	struct frame *next;
	uint64_t arrival_ns;
	unsigned int to;
	struct pv_packet packet;
};

static struct network {
	char text[2048];
	struct host {
		struct pv_live *live;
		char text[1024], key[128], log[4096];
		bool cut; /* packets to it are lost */
		unsigned int polls, verdicts[PV_DROP_FIRST + 128];
	} at[NODES];
	struct frame *first, **last;
	uint64_t now_ns, digest;
	int buffers; /* that the test has not been given back */
} net;

static struct pv_error error;

static void edit(char *text, const char *old, const char *new)
{
	char *place = strstr(text, old);

	assert_non_null(place);
	memmove(place + strlen(new), place + strlen(old), strlen(place + strlen(old)) + 1);
	memcpy(place, new, strlen(new)); /* NOLINT(bugprone-not-null-terminated-result) */
}

static void plan(const char *protocol)
{
	static const unsigned int links[][2] = {
		{ SRC, R1 }, { SRC, R2 }, { R1, DST }, { R2, DST }
	};
	static const char *const own[NODES] = {
		("role: source\naudit_log: log\npaths:\n"
		 "- {name: main, via: r1, to: dst, protocol: @, prefixes: 10.0.0.0/8,\n"
		 "   backups: [{name: spare, via: r2}]}\n"),
		"role: router\npolicy: [{protocols: @, sources: src}]\n",
		"role: router\npolicy: [{protocols: @, sources: src}]\n",
		("role: destination\naudit_log: log\npolicy: [{protocols: @, sources: src}]\n"
		 "peers: [{name: src, prefixes: 11.0.0.0/8}]\n"),
	};
	char *end = net.text;

	net = (struct network){ .last = &net.first, .now_ns = RIG_START_NS };
	end += sprintf(end, "version: 1\nepoch_length: 10s\nnodes:\n");
	for (unsigned int i = 0; i < NODES; i++) {
		const uint8_t seed[PV_SEED_LEN] = { (uint8_t)i };
		char text[PV_PUBLIC_KEY_TEXT_SIZE];
		struct pv_identity identity;

		pv_identity_derive(&identity, seed);
		end += sprintf(end, "- {name: %s, id: %u, public_key: %s}\n", names[i], i + 1,
			       pv_format_public_key(text, &identity.public_key));
		sprintf(net.at[i].key, "pathval-secret-key 1 %s\n",
			sodium_bin2base64(text, sizeof(text), seed, sizeof(seed),
					  sodium_base64_VARIANT_ORIGINAL));
		sprintf(net.at[i].text,
			"version: 1\nname: %s\nkey_file: key\nreplay_rate: 10000\nmax_sessions: 16\n"
			"confirm_store: 1024\naudit_records: 1024\nallow_forgeable: true\n%s%s",
			names[i], own[i],
			rig_protocol(protocol)->precomputes ? "options: {pool_pairs: 0}\n" : "");
		while (strchr(net.at[i].text, '@') != NULL)
			edit(net.at[i].text, "@", protocol);
	}
	end += sprintf(end, "links:\n");
	for (unsigned int i = 0; i < PV_COUNT(links); i++)
		end += sprintf(end,
			       "- {mtu: 9000, ends: [{node: %s, interface: %u, address: 12.0.%u.1},"
			       " {node: %s, interface: %u, address: 12.0.%u.2}]}\n",
			       names[links[i][0]], links[i][1] + 1, i, names[links[i][1]],
			       links[i][0] + 1, i);
}

static void log_line(void *context, const char *line)
{
	struct host *host = context;
	const size_t len = strlen(host->log);

	snprintf(host->log + len, sizeof(host->log) - len, "%s\n", line);
}

/* Opens node @i or, if it is open, reloads it. The files are gone afterward. */
static int load(unsigned int i)
{
	struct host *host = &net.at[i];
	struct pv_file files[] = { { "no/such/node.yaml", host->text, strlen(host->text) },
				   { "no/such/network.yaml", net.text, strlen(net.text) },
				   { "no/such/key", host->key, strlen(host->key) },
				   { "no/such/log", NULL, 0 } };
	int ret;

	for (size_t f = 0; f < 3; f++)
		files[f].data = rig_exact_copy(files[f].data, files[f].len, 0, 0).buffer;
	if (host->live != NULL)
		ret = pv_live_reload(host->live, files[0].name, files, 4, net.now_ns, &error);
	else
		ret = pv_live_open(&host->live, files[0].name, files, 4, net.now_ns, &error);
	if (host->live != NULL)
		pv_live_set_log(host->live, log_line, host);
	for (size_t f = 0; f < 3; f++)
		free((void *)files[f].data);
	return ret;
}

static struct pv_packet copy_of(const void *bytes, size_t len)
{
	struct pv_packet packet = rig_exact_copy(bytes, len, ROOM, ROOM);

	net.buffers++;
	return packet;
}

static void release(const struct pv_packet *packet)
{
	net.buffers -= packet->buffer != NULL;
	free(packet->buffer);
}

static void carry_out(unsigned int i, const struct pv_packet *packet)
{
	if (packet->verdict == PV_HELD)
		return;
	assert_non_null(pv_verdict_name(packet->verdict));
	net.at[i].verdicts[packet->verdict]++;
	if (packet->verdict == PV_DELIVER) {
		assert_int_equal(packet->len, sizeof(PAYLOAD));
		assert_string_equal((const char *)packet->data, PAYLOAD);
	} else if (packet->verdict == PV_FORWARD && !net.at[packet->interface - 1].cut) {
		struct frame *frame = malloc(sizeof(*frame));

		*frame = (struct frame){ NULL, net.now_ns + DELAY_NS, packet->interface - 1U,
					 copy_of(packet->data, packet->len) };
		frame->packet.interface = (uint16_t)(i + 1);
		frame->packet.flow = packet->flow;
		*net.last = frame;
		net.last = &frame->next;
		for (size_t at = 0; at < packet->len; at++)
			net.digest = net.digest * 1000003 + packet->data[at] + net.now_ns;
	}
	release(packet);
}

static void drain(unsigned int i, __typeof__(pv_live_poll) *poll)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	net.at[i].polls++;
	while ((n = poll(net.at[i].live, packets, net.now_ns)) != 0)
		for (unsigned int p = 0; p < n; p++)
			carry_out(i, &packets[p]);
}

static struct frame *next_frame(void)
{
	struct frame *frame = net.first;

	net.first = frame->next;
	if (net.first == NULL)
		net.last = &net.first;
	return frame;
}

static void run(uint64_t duration_ns)
{
	const uint64_t end_ns = net.now_ns + duration_ns;

	for (;;) {
		uint64_t next_ns = net.first != NULL ? net.first->arrival_ns : UINT64_MAX;
		unsigned int next = NODES;

		for (unsigned int i = 0; i < NODES; i++) {
			if (pv_live_due(net.at[i].live) < next_ns) {
				next_ns = pv_live_due(net.at[i].live);
				next = i;
			}
		}
		net.now_ns = PV_MIN(PV_MAX(net.now_ns, next_ns), end_ns);
		if (next_ns > end_ns)
			return;
		if (next == NODES) {
			struct frame *frame = next_frame();

			next = frame->to;
			pv_live_receive(net.at[next].live, &frame->packet, 1, net.now_ns);
			carry_out(next, &frame->packet);
			free(frame);
		}
		drain(next, pv_live_poll);
	}
}

static void start(void)
{
	for (unsigned int i = 0; i < NODES; i++)
		if (load(i) < 0)
			fail_msg("%s", error.message);
	assert_null(pv_live_path(net.at[SRC].live, "main"));
	run(1400 * PV_NS_PER_MS);
}

static void stop(void)
{
	for (unsigned int i = 0; i < NODES; i++) {
		drain(i, pv_live_flush);
		pv_live_close(net.at[i].live);
	}
	while (net.first != NULL) {
		struct frame *frame = next_frame();

		release(&frame->packet);
		free(frame);
	}
	assert_int_equal(net.buffers, 0);
}

static enum pv_verdict send_on(unsigned int i, const struct pv_session *session)
{
	struct pv_packet packet = copy_of(PAYLOAD, sizeof(PAYLOAD));

	packet.session = session;
	pv_live_send(net.at[i].live, &packet, 1, net.now_ns);
	carry_out(i, &packet);
	return packet.verdict;
}

/* Returns whether a packet gets through each way. */
static bool carries(void)
{
	const unsigned int there = net.at[DST].verdicts[PV_DELIVER];
	const unsigned int back = net.at[SRC].verdicts[PV_DELIVER];

	send_on(SRC, pv_live_path(net.at[SRC].live, "main"));
	send_on(DST, pv_live_return_path(net.at[DST].live, "src"));
	run(50 * PV_NS_PER_MS);
	return net.at[DST].verdicts[PV_DELIVER] == there + 1 &&
	       net.at[SRC].verdicts[PV_DELIVER] == back + 1;
}

static void every_protocol_sets_up_its_paths_and_carries_packets(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		plan(protocol->name);
		if (protocol->slow)
			edit(net.at[SRC].text, ",\n   backups: [{name: spare, via: r2}]}",
			     "}\nprobe_interval: off");
		start();
		if (!carries())
			fail_msg("%s carries nothing: %s", protocol->name, net.at[SRC].log);
		assert_contains(net.at[SRC].log, "the path 'main' is set up");
		stop();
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
		fail_msg("%s has the counter %s %u times", names[i], name, wanted.found);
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
	plan("epic-l3");
	start();
	assert_string_equal(paths_at(SRC, "")->text,
			    "src/main epic-l3 0/2 up used;src/spare epic-l3 0/2 backup up;");
	assert_ptr_equal(main_path(), paths_at(SRC, "main")->path.session);
	assert_int_equal(paths_at(SRC, "main")->path.rtt_ns / DELAY_NS, 4);
	assert_null(pv_live_path(net.at[SRC].live, "other"));
	assert_null(pv_live_path(net.at[R1].live, "main"));
	assert_null(pv_live_return_path(net.at[DST].live, "r1"));
	assert_null(pv_live_return_path(net.at[R1].live, "nobody"));

	net.at[R1].cut = true;
	assert_false(carries());
	run(SECONDS(2));
	assert_true(carries());
	assert_string_equal(paths_at(SRC, "")->text,
			    "src/main epic-l3 0/2 down;src/spare epic-l3 0/2 backup up used;");
	assert_ptr_equal(main_path(), paths_at(SRC, "spare")->path.session);
	assert_ptr_equal(pv_live_return_path(net.at[DST].live, "src"),
			 paths_at(DST, "spare")->path.session);
	assert_contains(net.at[SRC].log, "the traffic of the path 'main' now takes 'spare'");

	net.at[R1].cut = false;
	run(SECONDS(4));
	assert_ptr_equal(main_path(), paths_at(SRC, "main")->path.session);
	assert_int_equal(counter(SRC, NULL, "setup.failovers"), 2);
	stop();
}

static void a_node_is_due_for_its_confirmations_and_otherwise_seldom(void **state)
{
	(void)state;
	plan("epic-l3");
	start();
	for (unsigned int i = 0; i < 10; i++) {
		send_on(SRC, main_path());
		assert_int_equal(pv_live_due(net.at[SRC].live), 0);
		/* Two links each way, and confirm_delay. */
		run(4 * DELAY_NS + 5 * PV_NS_PER_MS - 1);
		assert_int_equal(counter(SRC, main_path(), "confirmed"), i);
		run(1);
		assert_int_equal(counter(SRC, main_path(), "confirmed"), i + 1);
	}
	assert_int_equal(counter(SRC, main_path(), "bytes.sent"), 10 * sizeof(PAYLOAD));
	assert_int_equal(counter(SRC, main_path(), "missing_hop.2"), 0);

	/* Four probes and their answers, and twenty ticks. */
	net.at[R1].polls = 0;
	run(SECONDS(1));
	assert_in_range(net.at[R1].polls, 20, 30);
	stop();
}

/* Symphony holds packets at every node, and with them their sessions. */
static void held_packets_outlast_renewals_and_reloads(void **state)
{
	unsigned int sent = 0;
	uint64_t until_ns;

	(void)state;
	plan("symphony");
	start();
	assert_string_equal(paths_at(R2, "")->text, "src/spare symphony 1/2 backup unknown;");
	assert_null(paths_at(R2, "spare")->path.session);
	assert_int_not_equal(pv_live_max_held(net.at[SRC].live), 0);
	until_ns = paths_at(SRC, "main")->path.good_until_ns;
	for (; net.now_ns < until_ns + SECONDS(1); sent++) {
		assert_verdict(send_on(SRC, main_path()), PV_HELD);
		drain(SRC, pv_live_poll);
		if (sent % 16 == 0) {
			/* Another number of lanes replaces the instance that holds the packet. */
			edit(net.at[SRC].text, sent == 0 ? "paths:" : "lanes: 1",
			     sent == 0 ? "options: {lanes: 1}\npaths:" : "lanes: 2");
			assert_int_equal(load(SRC), 0);
			edit(net.at[SRC].text, sent == 0 ? "paths:" : "lanes: 2",
			     sent == 0 ? "paths:" : "lanes: 1");
		}
		run(50 * PV_NS_PER_MS);
	}
	assert_int_equal(net.at[DST].verdicts[PV_DELIVER], sent);
	assert_true(paths_at(SRC, "main")->path.good_until_ns > until_ns);

	/* Closing after a flush loses no buffer. */
	assert_verdict(send_on(SRC, main_path()), PV_HELD);
	stop();
}

static void a_reload_shows_at_the_next_poll_or_changes_nothing(void **state)
{
	const struct pv_session *before;

	(void)state;
	plan("icing");
	start();
	before = main_path();
	edit(net.at[SRC].text, "max_sessions: 16", "max_sessions: 17");
	assert_int_equal(load(SRC), -ENOTSUP);
	assert_contains(error.message, "node.yaml: max_sessions: a reload cannot change this");
	edit(net.at[SRC].text, "max_sessions: 17", "max_sessions: 16");
	edit(net.at[SRC].text, "via: r2", "via: r3");
	assert_int_equal(load(SRC), -EINVAL);
	edit(net.at[SRC].text, "via: r3", "via: r2");

	edit(net.at[SRC].text, "paths:\n",
	     "paths:\n- {name: added, via: r2, to: dst, protocol: icing, prefixes: 9.0.0.0/8}\n");
	send_on(SRC, before);
	assert_int_equal(load(SRC), -EBUSY);
	drain(SRC, pv_live_poll);
	assert_int_equal(load(SRC), 0);
	assert_int_equal(load(SRC), -EBUSY);
	assert_ptr_equal(main_path(), before);
	assert_null(paths_at(SRC, "added")->path.session);
	assert_verdict(send_on(SRC, before), PV_FORWARD);
	run(100 * PV_NS_PER_MS);
	assert_int_equal(net.at[DST].verdicts[PV_DELIVER], 2);
	assert_non_null(pv_live_path(net.at[SRC].live, "added"));
	assert_ptr_equal(main_path(), paths_at(SRC, "main")->path.session);
	assert_int_not_equal(counter(R1, NULL, "protocols.icing.pop_keys_made"), 0);
	assert_int_equal(counter(SRC, main_path(), "errors_by_hop.1"), 0);

	/* A node that has left the network file, and is still named, is revoked. */
	assert_string_equal(links_at(SRC), "r1 2-1 8972;r2 3-1 8972;");
	edit(net.text, "- {name: r1", "#");
	edit(net.text, "- {mtu: 9000, ends: [{node: src, interface: 2", "#");
	edit(net.text, "- {mtu: 9000, ends: [{node: r1", "#");
	assert_int_equal(load(SRC), 0);
	run(100 * PV_NS_PER_MS);
	assert_string_equal(links_at(SRC), "r1 2-1 0;r2 3-1 8972;");
	assert_string_equal(paths_at(SRC, "main")->path.trouble,
			    "r1 is revoked in the network file");
	assert_ptr_equal(main_path(), paths_at(SRC, "spare")->path.session);
	assert_true(carries());
	stop();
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
		plan("opt-retro");
		edit(net.at[SRC].text, cases[i].old, cases[i].new);
		if (load(SRC) != cases[i].code)
			fail_msg("case %zu: %d: %s", i, load(SRC), error.message);
		assert_contains(error.message, cases[i].message);
		assert_null(net.at[SRC].live);
	}
	assert_int_equal(pv_live_open(&live, "no/such/file", NULL, 0, 0, &error), -EINVAL);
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
	plan("opt");
	start();
	for (size_t i = 0; i < PV_COUNT(packets); i++) {
		packets[i] = copy_of(PAYLOAD, sizeof(PAYLOAD));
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
		carry_out(SRC, &packets[i]);
	run(SECONDS(1));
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
	stop();
}

/* A caller that does not poll gets no more of the node's packets queued than there are frames. */
static void a_full_outbox_counts_what_it_cannot_take(void **state)
{
	const struct pv_agent_packet control = { .bytes = { rig_payload(50), 50 }, .interface = 2 };
	struct pv_agent_io io;

	(void)state;
	plan("opt");
	start();
	io = pv_live_agent_io(net.at[SRC].live);
	for (unsigned int i = 0; i < PV_OUTBOX_FRAMES + 3; i++)
		assert_int_equal(io.send(io.context, &control), i < PV_OUTBOX_FRAMES);
	assert_int_equal(counter(SRC, NULL, "own_unsent"), 3);
	run(SECONDS(1));
	assert_int_equal(counter(SRC, NULL, "own_unsent"), 3);
	assert_true(carries());
	stop();
}

static uint64_t seed;

static void fill_from_seed(void *bytes, size_t len)
{
	rig_fill(&seed, bytes, len);
}

static uint32_t next_from_seed(void)
{
	return (uint32_t)rig_random(&seed);
}

static uint64_t digest_of_a_run(uint64_t first_seed)
{
	seed = first_seed;
	plan("symphony");
	start();
	net.at[R1].cut = true;
	run(SECONDS(2));
	assert_true(carries());
	stop();
	return net.digest;
}

static void the_generator_decides_every_byte_and_its_time(void **state)
{
	static randombytes_implementation seeded = { .random = next_from_seed,
						     .buf = fill_from_seed };
	uint64_t first;

	(void)state;
	randombytes_set_implementation(&seeded);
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
		cmocka_unit_test(each_kind_of_failure_has_its_code),
		cmocka_unit_test(a_file_in_memory_is_refused_unread_if_it_is_too_long),
		cmocka_unit_test(each_packet_of_a_long_array_is_counted_under_its_verdict),
		cmocka_unit_test(a_full_outbox_counts_what_it_cannot_take),
		cmocka_unit_test(the_generator_decides_every_byte_and_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

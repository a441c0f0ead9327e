/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the files of four embedded nodes, and carries the packets between them. */
#include <stdio.h>
#include <stdlib.h>

#include "network/key_file.h"
#include "tests/unit/support/embedded_net.h"

#define ROOM 2048 /* before and after each packet */

struct network net;

void net_edit(char *text, const char *old, const char *new)
{
	char *place = strstr(text, old);

	assert_non_null(place);
	memmove(place + strlen(new), place + strlen(old), strlen(place + strlen(old)) + 1);
	memcpy(place, new, strlen(new)); /* NOLINT(bugprone-not-null-terminated-result) */
}

void net_plan(const char *protocol)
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
		end += sprintf(end, "- {name: %s, id: %u, public_key: %s}\n", net_names[i], i + 1,
			       pv_format_public_key(text, &identity.public_key));
		sprintf(net.at[i].key, "pathval-secret-key 1 %s\n",
			sodium_bin2base64(text, sizeof(text), seed, sizeof(seed),
					  sodium_base64_VARIANT_ORIGINAL));
		sprintf(net.at[i].text,
			"version: 1\nname: %s\nkey_file: key\nreplay_rate: 10000\nmax_sessions: 16\n"
			"confirm_store: 1024\naudit_records: 1024\nallow_forgeable: true\n%s%s",
			net_names[i], own[i],
			rig_protocol(protocol)->precomputes ? "options: {pool_pairs: 0}\n" : "");
		while (strchr(net.at[i].text, '@') != NULL)
			net_edit(net.at[i].text, "@", protocol);
	}
	end += sprintf(end, "links:\n");
	for (unsigned int i = 0; i < PV_COUNT(links); i++)
		end += sprintf(end,
			       "- {mtu: 9000, ends: [{node: %s, interface: %u, address: 12.0.%u.1},"
			       " {node: %s, interface: %u, address: 12.0.%u.2}]}\n",
			       net_names[links[i][0]], links[i][1] + 1, i, net_names[links[i][1]],
			       links[i][0] + 1, i);
}

static void log_line(void *context, const char *line)
{
	struct host *host = context;
	const size_t len = strlen(host->log);

	snprintf(host->log + len, sizeof(host->log) - len, "%s\n", line);
}

int net_load(unsigned int i)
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
		ret = pv_live_reload(host->live, files[0].name, files, 4, net.now_ns, &net.error);
	else
		ret = pv_live_open(&host->live, files[0].name, files, 4, net.now_ns, &net.error);
	if (host->live != NULL)
		pv_live_set_log(host->live, log_line, host);
	for (size_t f = 0; f < 3; f++)
		free((void *)files[f].data);
	return ret;
}

struct pv_packet net_copy_of(const void *bytes, size_t len)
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

void net_carry_out(unsigned int i, const struct pv_packet *packet)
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
					 net_copy_of(packet->data, packet->len) };
		frame->packet.interface = (uint16_t)(i + 1);
		frame->packet.flow = packet->flow;
		*net.last = frame;
		net.last = &frame->next;
		for (size_t at = 0; at < packet->len; at++)
			net.digest = net.digest * 1000003 + packet->data[at] + net.now_ns;
	}
	release(packet);
}

void net_drain(unsigned int i, __typeof__(pv_live_poll) *poll)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	net.at[i].polls++;
	while ((n = poll(net.at[i].live, packets, net.now_ns)) != 0)
		for (unsigned int p = 0; p < n; p++)
			net_carry_out(i, &packets[p]);
}

static struct frame *next_frame(void)
{
	struct frame *frame = net.first;

	net.first = frame->next;
	if (net.first == NULL)
		net.last = &net.first;
	return frame;
}

void net_run(uint64_t duration_ns)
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
			net_carry_out(next, &frame->packet);
			free(frame);
		}
		net_drain(next, pv_live_poll);
	}
}

void net_start(void)
{
	for (unsigned int i = 0; i < NODES; i++)
		if (net_load(i) < 0)
			fail_msg("%s", net.error.message);
	assert_null(pv_live_path(net.at[SRC].live, "main"));
	net_run(1400 * PV_NS_PER_MS);
}

void net_stop(void)
{
	for (unsigned int i = 0; i < NODES; i++) {
		net_drain(i, pv_live_flush);
		pv_live_close(net.at[i].live);
	}
	while (net.first != NULL) {
		struct frame *frame = next_frame();

		release(&frame->packet);
		free(frame);
	}
	assert_int_equal(net.buffers, 0);
}

enum pv_verdict net_send_on(unsigned int i, const struct pv_session *session)
{
	struct pv_packet packet = net_copy_of(PAYLOAD, sizeof(PAYLOAD));

	packet.session = session;
	pv_live_send(net.at[i].live, &packet, 1, net.now_ns);
	net_carry_out(i, &packet);
	return packet.verdict;
}

bool net_carries(void)
{
	const unsigned int there = net.at[DST].verdicts[PV_DELIVER];
	const unsigned int back = net.at[SRC].verdicts[PV_DELIVER];

	net_send_on(SRC, pv_live_path(net.at[SRC].live, "main"));
	net_send_on(DST, pv_live_return_path(net.at[DST].live, "src"));
	net_run(50 * PV_NS_PER_MS);
	return net.at[DST].verdicts[PV_DELIVER] == there + 1 &&
	       net.at[SRC].verdicts[PV_DELIVER] == back + 1;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Runs three live nodes of libpathval on a clock of its own. They set up their path in band, and
 * the source sends a message once its probes have found the path up.
 *
 *   cc embed_live.c -o embed_live $(pkg-config --cflags --libs pathval)
 *   pvctl lab live-lab --protocol epic-l3 --hops 2 --in-band
 *   ./embed_live live-lab
 */
#include <inttypes.h>
#include <pathval/live.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NODES 3
#define SECOND_NS UINT64_C(1000000000)
#define DELAY_NS UINT64_C(1000000) /* of each link */
#define ROOM 4096		   /* before and after a packet, for headers that grow */

static struct node {
	const char *name;
	struct pv_live *live;
	/* By interface. A lab numbers them 1 and 2. */
	struct link {
		struct node *peer;
		uint16_t peer_interface;
	} links[3];
} nodes[NODES] = { { .name = "src" }, { .name = "r1" }, { .name = "dst" } };

/* A packet's buffer. While the packet is on a link, its frame is in the queue. */
static struct frame {
	struct frame *next;
	struct node *to;
	uint64_t arrival_ns;
	struct pv_packet packet;
	uint8_t bytes[];
} *first, *last;

static uint64_t now_ns;
static bool delivered;

static struct frame *new_frame(const void *data, uint32_t len)
{
	struct frame *frame = calloc(1, sizeof(*frame) + ROOM + len + ROOM);

	if (frame == NULL)
		abort();
	frame->packet = (struct pv_packet){ .data = memcpy(frame->bytes + ROOM, data, len),
					    .buffer = frame,
					    .len = len,
					    .headroom = ROOM,
					    .tailroom = ROOM };
	return frame;
}

/* Does what the verdict says. A packet that the node made itself has no buffer to free. */
static void carry_out(const struct node *node, struct pv_packet packet)
{
	if (packet.verdict == PV_HELD)
		return;
	if (packet.verdict == PV_FORWARD) {
		struct frame *frame = new_frame(packet.data, packet.len);

		frame->to = node->links[packet.interface].peer;
		frame->arrival_ns = now_ns + DELAY_NS;
		frame->packet.interface = node->links[packet.interface].peer_interface;
		frame->packet.flow = packet.flow;
		*(first != NULL ? &last->next : &first) = frame;
		last = frame;
	} else if (packet.verdict == PV_DELIVER) {
		printf("%s: %.*s\n", node->name, (int)packet.len, packet.data);
		delivered = true;
	}
	free(packet.buffer);
}

static void poll_node(const struct node *node, bool flush)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	while ((n = (flush ? pv_live_flush : pv_live_poll)(node->live, packets, now_ns)) != 0)
		for (unsigned int i = 0; i < n; i++)
			carry_out(node, packets[i]);
}

/* Moves the clock from one event to the next, up to @end_ns. An event is a timer or an arrival. */
static void run_until(uint64_t end_ns)
{
	while (now_ns < end_ns) {
		uint64_t next_ns = first != NULL ? first->arrival_ns : end_ns;

		for (const struct node *node = nodes; node < nodes + NODES; node++)
			if (pv_live_due(node->live) < next_ns)
				next_ns = pv_live_due(node->live);
		if (next_ns > now_ns)
			now_ns = next_ns;
		while (first != NULL && first->arrival_ns <= now_ns) {
			struct frame *frame = first;

			first = frame->next;
			pv_live_receive(frame->to->live, &frame->packet, 1, now_ns);
			carry_out(frame->to, frame->packet);
		}
		/* A node that has had a packet is due at once. */
		for (const struct node *node = nodes; node < nodes + NODES; node++)
			if (pv_live_due(node->live) <= now_ns)
				poll_node(node, false);
	}
}

static void print_line(void *node, const char *line)
{
	printf("%s: %s\n", ((const struct node *)node)->name, line);
}

static void connect_link(void *context, const struct pv_link_info *link)
{
	struct node *node = context, *peer = nodes;

	while (peer < nodes + NODES && strcmp(peer->name, link->peer) != 0)
		peer++;
	if (peer == nodes + NODES || link->interface > 2) {
		fputs("this example needs a lab of two hops\n", stderr);
		exit(EXIT_FAILURE);
	}
	node->links[link->interface] = (struct link){ peer, link->peer_interface };
}

static bool start(struct node *node, const char *folder)
{
	struct pv_error error;
	char file[4096];

	snprintf(file, sizeof(file), "%s/%s.yaml", folder, node->name);
	if (pv_live_open(&node->live, file, NULL, 0, now_ns, &error) < 0) {
		fprintf(stderr, "%s\n", error.message);
		return false;
	}
	if (node == nodes)
		pv_live_set_log(node->live, print_line, node);
	pv_live_links(node->live, connect_link, node);
	return true;
}

static void note_health(void *up, const struct pv_path_info *path)
{
	*(bool *)up = path->health == PV_HEALTH_UP;
}

static void print_counter(void *context, const char *name, uint64_t value)
{
	(void)context;
	if (value != 0)
		printf("  %s %" PRIu64 "\n", name, value);
}

static void send_message(const struct node *source)
{
	static const char message[] = "hello over a proven path";
	const uint64_t end_ns = now_ns + 10 * SECOND_NS;
	struct pv_packet packet;
	bool up = false;

	while (!up && now_ns < end_ns) {
		run_until(now_ns + SECOND_NS / 10);
		pv_live_paths(source->live, note_health, &up);
	}
	packet = new_frame(message, sizeof(message) - 1)->packet;
	packet.session = pv_live_path(source->live, "main");
	pv_live_send(source->live, &packet, 1, now_ns);
	carry_out(source, packet);
	run_until(now_ns + SECOND_NS / 10);
	/* A session lasts only until the next poll, so it is looked up again. */
	pv_live_counters(source->live, pv_live_path(source->live, "main"), print_counter, NULL);
}

int main(int argc, char **argv)
{
	bool ok = true;

	if (argc != 2) {
		fputs("Usage: embed_live LAB-FOLDER\n", stderr);
		return 2;
	}
	now_ns = (uint64_t)time(NULL) * SECOND_NS;
	for (size_t i = 0; ok && i < NODES; i++)
		ok = start(&nodes[i], argv[1]);
	if (ok)
		send_message(&nodes[0]);
	for (size_t i = 0; i < NODES && nodes[i].live != NULL; i++) {
		poll_node(&nodes[i], true);
		pv_live_close(nodes[i].live);
	}
	for (; first != NULL; first = last) {
		last = first->next;
		free(first);
	}
	return delivered ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Embeds libpathval without DPDK: sends a message through the three nodes of a lab, and then a
 * copy of what its source sent.
 *
 *   cc embed.c -o embed $(pkg-config --cflags --libs pathval)
 *   pvctl lab lab --protocol epic-l3 --hops 2
 *   ./embed lab
 */
#include <pathval/pathval.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define BUFFER_LEN 4096
#define FROM_SOURCE 1 /* a lab's nodes have the link toward the source as interface 1 */

struct hop {
	const char *name;
	struct pv_node *node;
	struct pv_worker *worker;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Opens the node of @hop from its file in @folder, and creates its worker. */
static bool start(struct hop *hop, const char *folder)
{
	struct pv_error error;
	char file[4096];

	snprintf(file, sizeof(file), "%s/%s.yaml", folder, hop->name);
	/* A node that serves real traffic passes the present time instead of 0. */
	hop->node = pv_node_open(file, 0, &error);
	hop->worker = hop->node != NULL ? pv_worker_new(hop->node, &error) : NULL;
	if (hop->worker == NULL)
		fprintf(stderr, "%s\n", error.message);
	return hop->worker != NULL;
}

/*
 * Takes @packet back if the node has held it, and prints its verdict. Some protocols hold packets,
 * as Symphony does until a group is full. A real program polls after each burst; this one has
 * nothing more to send, and so flushes.
 */
static void collect(const struct hop *hop, struct pv_packet *packet)
{
	struct pv_packet out[PV_BURST];
	unsigned int n;

	while ((n = pv_worker_flush(hop->worker, out, now_ns())) != 0) {
		/* The others are confirmations, which a real program sends back. */
		for (unsigned int i = 0; i < n; i++)
			if (out[i].buffer == packet->buffer)
				*packet = out[i];
	}
	printf("%s: %s\n", hop->name, pv_verdict_name(packet->verdict));
}

/* Passes @packet through @n nodes, and prints its message if it is delivered. */
static void carry(const struct hop *hops, size_t n, struct pv_packet *packet)
{
	for (size_t i = 0; i < n && packet->verdict == PV_FORWARD; i++) {
		packet->interface = FROM_SOURCE;
		pv_worker_receive(hops[i].worker, packet, 1, now_ns());
		collect(&hops[i], packet);
	}
	if (packet->verdict == PV_DELIVER)
		printf("%.*s\n", (int)packet->len, packet->data);
}

static bool run(const struct hop hops[3])
{
	static const char message[] = "hello over a proven path";
	static uint8_t buffer[BUFFER_LEN], second_buffer[BUFFER_LEN];
	const struct pv_session *session = pv_node_session(hops[0].node, "src", "main");
	struct pv_packet packet, copy;

	if (session == NULL) {
		fputs("the lab has no provisioned path called main\n", stderr);
		return false;
	}
	packet = (struct pv_packet){
		.data = buffer + pv_session_headroom(session),
		.buffer = buffer,
		.session = session,
		.len = sizeof(message) - 1,
		.headroom = (uint16_t)pv_session_headroom(session),
	};
	memcpy(packet.data, message, packet.len);
	pv_worker_send(hops[0].worker, &packet, 1, now_ns());
	collect(&hops[0], &packet);

	copy = packet;
	copy.buffer = memcpy(second_buffer, buffer, BUFFER_LEN);
	copy.data = second_buffer + (packet.data - buffer);
	carry(hops + 1, 2, &packet);
	carry(hops + 1, 2, &copy);
	return packet.verdict == PV_DELIVER;
}

int main(int argc, char **argv)
{
	struct hop hops[] = { { .name = "src" }, { .name = "r1" }, { .name = "dst" } };
	bool ok = true;

	if (argc != 2) {
		fputs("Usage: embed LAB-FOLDER\n", stderr);
		return 2;
	}
	for (size_t i = 0; ok && i < 3; i++)
		ok = start(&hops[i], argv[1]);
	ok = ok && run(hops);
	for (size_t i = 0; i < 3; i++) {
		pv_worker_free(hops[i].worker);
		pv_node_free(hops[i].node);
	}
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

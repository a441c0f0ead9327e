/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads requests and writes answers without blocking, for a fixed number of clients. */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/control_clients.h"

#define MAX_CLIENTS 32
#define MAX_REQUEST_LEN 8192

/* A client is closed once it has sent or taken nothing for this long. */
#define IDLE_NS (10 * PV_NS_PER_S)
/* A request whose client does not shut down its side ends after this much silence. */
#define REQUEST_END_NS PV_NS_PER_S
#define TICK_MS 250

struct client {
	int fd; /* negative if the slot is free */
	uint64_t active_ns;
	char *answer; /* NULL while the request is being read */
	size_t answer_len;
	size_t sent;
	size_t request_len;
	char *request; /* MAX_REQUEST_LEN bytes */
};

static void close_client(struct client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	free(client->request);
	free(client->answer);
	*client = (struct client){ .fd = -1 };
}

/*
 * Returns whether the client is the node's user or root. The socket's mode already keeps others
 * out, but someone may have changed that mode.
 */
static bool is_owner(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

/* Sends as much of the answer as the socket takes, and closes the client after the last of it. */
static void send_answer(struct client *client)
{
	const ssize_t len = send(client->fd, client->answer + client->sent,
				 client->answer_len - client->sent, MSG_NOSIGNAL);

	if (len < 0 && errno == EAGAIN)
		return;
	client->sent += (size_t)PV_MAX(len, 0);
	client->active_ns = pv_clock_ns(CLOCK_MONOTONIC);
	if (len <= 0 || client->sent == client->answer_len)
		close_client(client);
}

/* Carries out the request as it has arrived so far, and starts sending the answer. */
static void answer(struct client *client, struct pv_commands *commands)
{
	json_t *request = json_loadb(client->request, client->request_len, 0, NULL);
	json_t *reply = is_owner(client->fd)
				? pv_commands_answer(commands, request)
				: json_pack("{s:s}", "error",
					    "this node answers only the user who runs it");

	client->answer = json_dumps(reply, JSON_COMPACT);
	json_decref(reply);
	json_decref(request);
	if (client->answer == NULL) {
		close_client(client);
		return;
	}
	client->answer_len = strlen(client->answer);
	send_answer(client);
}

/* Reads what the client has sent, and answers if that ends the request. */
static void receive(struct client *client, struct pv_commands *commands)
{
	const ssize_t len = recv(client->fd, client->request + client->request_len,
				 MAX_REQUEST_LEN - client->request_len, 0);

	if (len < 0 && errno == EAGAIN)
		return;
	client->request_len += (size_t)PV_MAX(len, 0);
	client->active_ns = pv_clock_ns(CLOCK_MONOTONIC);
	if (len <= 0 || client->request_len == MAX_REQUEST_LEN)
		answer(client, commands);
}

/* Serves a client whose socket was @ready, or not, at @polled_ns. */
static void serve(struct client *client, bool ready, uint64_t polled_ns,
		  struct pv_commands *commands)
{
	const uint64_t idle_ns = polled_ns - client->active_ns;

	if (ready && client->answer != NULL)
		send_answer(client);
	else if (ready)
		receive(client, commands);
	else if (client->answer == NULL && client->request_len != 0 && idle_ns >= REQUEST_END_NS)
		answer(client, commands);
	else if (idle_ns >= IDLE_NS)
		close_client(client);
}

/* Accepts a client into a free slot, or else in the place of the one that has idled the longest. */
static void admit(int listener, struct client clients[MAX_CLIENTS])
{
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct client *slot = clients;

	if (fd < 0) {
		if (errno != EAGAIN)
			pv_sleep_ns(PV_NS_PER_MS); /* out of descriptors or memory, or stopping */
		return;
	}
	for (struct client *client = clients; client < clients + MAX_CLIENTS; client++)
		slot = client->active_ns < slot->active_ns ? client : slot;
	close_client(slot);
	slot->fd = fd;
	slot->active_ns = pv_clock_ns(CLOCK_MONOTONIC);
	slot->request = malloc(MAX_REQUEST_LEN);
	if (slot->request == NULL)
		close_client(slot);
}

void pv_control_clients_serve(int listener, struct pv_commands *commands,
			      const struct pv_thread *thread)
{
	struct pollfd polled[MAX_CLIENTS + 1] = { [MAX_CLIENTS] = { listener, POLLIN, 0 } };
	struct client clients[MAX_CLIENTS];

	for (size_t i = 0; i < MAX_CLIENTS; i++)
		clients[i] = (struct client){ .fd = -1 };
	while (pv_thread_is_wanted(thread)) {
		uint64_t polled_ns;

		for (size_t i = 0; i < MAX_CLIENTS; i++)
			polled[i] =
				(struct pollfd){ clients[i].fd,
						 clients[i].answer != NULL ? POLLOUT : POLLIN, 0 };
		if (poll(polled, PV_COUNT(polled), TICK_MS) < 0)
			pv_sleep_ns(PV_NS_PER_MS);
		polled_ns = pv_clock_ns(CLOCK_MONOTONIC);
		for (size_t i = 0; i < MAX_CLIENTS; i++)
			if (clients[i].fd >= 0)
				serve(&clients[i], polled[i].revents != 0, polled_ns, commands);
		/* Only one comes in each round, so a client is heard before it can be displaced. */
		if (polled[MAX_CLIENTS].revents != 0)
			admit(listener, clients);
	}
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		close_client(&clients[i]);
}

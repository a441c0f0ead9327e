/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements both ends of the Unix socket through which pvctl talks to a live node. A client
 * connects, sends one JSON object, shuts down its side, and gets one object back.
 * docs/reference/control-socket.md lists the commands.
 */
#pragma once

#include "daemon/commands.h"

struct pv_control_socket {
	struct pv_commands commands;
	char *path;
	int fd;
	struct pv_thread thread;
};

/*
 * Listens on the node's socket. Fails if another process serves it, since the node is then running
 * already. The caller closes @control in either case.
 */
PV_MUST_CHECK int pv_control_socket_open(struct pv_control_socket *control,
					 const struct pv_config *config, struct pv_error *error);

/* Fails as opening the socket would, but changes nothing. Returns -EEXIST if a node serves it. */
PV_MUST_CHECK int pv_control_socket_check(const struct pv_config *config, struct pv_error *error);

/* Starts the thread that answers clients until the socket is closed. */
PV_MUST_CHECK int pv_control_socket_serve(struct pv_control_socket *control,
					  struct pv_commands commands, struct pv_error *error);

/* Stops the thread, and removes the socket. */
void pv_control_socket_close(struct pv_control_socket *control);

/*
 * Sends @request, which it frees, to the node at @path. Returns the answer, which the caller frees,
 * or NULL if the node cannot be reached or refuses the request.
 */
json_t *pv_control_ask(const char *path, json_t *request, struct pv_error *error);

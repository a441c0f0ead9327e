/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The socket through which pvctl asks a live node. A client connects, sends one JSON object and
 * shuts down its side, and gets one back. docs/how-to/watching.md has the commands.
 */
#pragma once

#include "daemon/commands.h"

struct pv_control_socket {
	struct pv_commands commands;
	char *path;
	int fd;
	struct pv_thread thread;
};

/* Takes the node's socket, which shows that it is not running already. Close it even if that fails.
 */
PV_MUST_CHECK int pv_control_socket_open(struct pv_control_socket *control,
					 const struct pv_config *config, struct pv_error *error);

/* Answers on a thread of its own, until it is closed. */
PV_MUST_CHECK int pv_control_socket_serve(struct pv_control_socket *control,
					  struct pv_commands commands, struct pv_error *error);
void pv_control_socket_close(struct pv_control_socket *control);

/* For a client. It takes over @request, and returns the answer or NULL. */
json_t *pv_control_ask(const char *path, json_t *request, struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/* What the commands that ask a running node have in common. */
#pragma once

#include "apps/common/cli.h"
#include "daemon/control_socket.h"

#define CLIENT_SOCKET_HELP                                                            \
	"  NODE           the node's configuration file, which leads to its socket\n" \
	"  --socket PATH  the socket itself, in the place of NODE\n"

#define CLIENT_NODE_HELP CLIENT_SOCKET_HELP "  --json         print JSON\n"

#define CLIENT_NODE_OPTIONS \
	{ "socket", required_argument, NULL, 's' }, { "json", no_argument, NULL, 'j' }

/* The options of all these commands. Each accepts only some. */
struct client {
	char *socket;
	bool json;
	bool watch;
	bool drops;
	bool undo;
	uint64_t count;
	uint64_t seconds;
};

/*
 * Fills @client from the command line, and exits on a usage error. Without --socket it reads the
 * node's file to find the control socket. Returns 0 or a negative errno. The caller frees
 * client->socket.
 */
int client_parse(int argc, char **argv, const struct option *options, const char *help,
		 struct client *client, struct pv_error *error);

/* Sends @command to the node. Returns the answer, which the caller owns, or NULL. */
json_t *client_ask(const struct client *client, const char *command, struct pv_error *error);

/* Frees client->socket, prints @error if @ret is negative, and returns the exit status. */
int client_finish(struct client *client, int ret, const struct pv_error *error);

/*
 * Installs the handlers for SIGINT and SIGTERM, flushes standard output, and sleeps for @ns or
 * until a signal comes. Returns false if a signal or a write error means that the command should
 * end.
 */
bool client_pause(uint64_t ns);

/* Prints a line for each kind of traffic that still crosses a router whose state is in @drain. */
void client_print_remaining(const json_t *drain, const char *indent);

/* Returns the control socket of the node in @file, which the caller frees, or NULL. */
char *client_socket_of(const char *file, struct pv_error *error);

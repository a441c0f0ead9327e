/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the options of a command that asks a running node, finds its socket, and asks. */
#include <signal.h>
#include <stdlib.h>

#include "apps/pvctl/client.h"

#define DEFAULT_TRACE_PACKETS 20

static volatile sig_atomic_t stop;

/* Handles SIGINT and SIGTERM by setting stop, which makes client_pause() return false. */
static void on_signal(int number)
{
	(void)number;
	stop = 1;
}

int client_parse(int argc, char **argv, const struct option *options, const char *help,
		 struct client *client, struct pv_error *error)
{
	const char *socket = NULL;
	int option;

	*client = (struct client){ .count = DEFAULT_TRACE_PACKETS };
	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		socket = option == 's' ? optarg : socket;
		client->json |= option == 'j';
		client->watch |= option == 'w';
		client->drops |= option == 'd';
		client->undo |= option == 'u';
		if (option == 'n')
			client->count = pv_cli_number("--count", 1, PV_TRACE_MAX_PACKETS);
		if (option == 't')
			client->seconds = pv_cli_number("--seconds", 1, UINT32_MAX);
	}
	if (argc - optind != (socket == NULL))
		pv_cli_misuse("name either one node's configuration file or its --socket");
	if (socket != NULL) {
		client->socket = strdup(socket);
		return client->socket != NULL ? 0 : pv_fail_memory(error);
	}
	client->socket = client_socket_of(argv[optind], error);
	return client->socket != NULL ? 0 : -EINVAL;
}

json_t *client_ask(const struct client *client, const char *command, struct pv_error *error)
{
	return pv_control_ask(client->socket, json_pack("{s:s}", "command", command), error);
}

int client_finish(struct client *client, int ret, const struct pv_error *error)
{
	free(client->socket);
	return pv_cli_status(ret, error);
}

bool client_pause(uint64_t ns)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (fflush(stdout) == 0 && !stop)
		nanosleep(
			&(struct timespec){ (time_t)(ns / PV_NS_PER_S), (long)(ns % PV_NS_PER_S) },
			NULL);
	return !stop && !ferror(stdout);
}

void client_print_remaining(const json_t *drain, const char *indent)
{
	json_t *each;
	size_t i;

	json_array_foreach(json_object_get(drain, "remaining"), i, each) {
		printf("%sstill here: %s from %s, ", indent, pv_json_text(each, "protocol"),
		       pv_json_text(each, "from"));
		if (json_is_string(json_object_get(each, "path")))
			printf("the path '%s' of %s, ", pv_json_text(each, "path"),
			       pv_json_text(each, "source"));
		if (pv_json_number(each, "packets") != 0)
			printf("%llu packets\n", pv_json_number(each, "packets"));
		else
			puts("in use but idle");
	}
}

char *client_socket_of(const char *file, struct pv_error *error)
{
	struct pv_doc doc;
	char *socket;

	pv_doc_open(&doc, PV_NO_FILES, file, error);
	socket = pv_process_socket(&doc);
	if (pv_doc_close(&doc) == 0)
		return socket;
	free(socket);
	return NULL;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl drain: has a router ask the sources to avoid it, and waits until they do. */
#include "apps/common/report.h"
#include "apps/pvctl/client.h"
#include "apps/pvctl/commands.h"

#define DEFAULT_DRAIN_SECONDS 30
#define DRAIN_PAUSE_NS (100 * PV_NS_PER_MS)

/*
 * Drains a router, and waits until its traffic has left, the time is up or a signal comes. Returns
 * the last state of the drain, or NULL.
 */
static json_t *await_drain(const struct client *client, struct pv_error *error)
{
	const uint64_t seconds = client->seconds != 0 ? client->seconds : DEFAULT_DRAIN_SECONDS;
	const uint64_t end_ns = pv_clock_ns(CLOCK_MONOTONIC) + seconds * PV_NS_PER_S;
	json_t *drain = client_ask(client, "drain", error);

	while (strcmp(pv_json_text(drain, "state"), "draining") == 0 &&
	       pv_clock_ns(CLOCK_MONOTONIC) < end_ns && client_pause(DRAIN_PAUSE_NS)) {
		json_decref(drain);
		drain = client_ask(client, "read_drain", error);
	}
	return drain;
}

/* Returns 0 if @drain has reached its goal. Otherwise it says in @error why not, and what to do. */
static int judge_drain(const json_t *drain, bool undo, struct pv_error *error)
{
	const char *state = pv_json_text(drain, "state");

	if (drain == NULL && strstr(error->message, "no such command") != NULL)
		return pv_fail(
			error, ENOTSUP,
			"the node runs release 0.1, which cannot drain; restart it as it is");
	if (drain == NULL)
		return -EIO;
	if (undo || strcmp(state, "drained") == 0)
		return 0;
	if (strcmp(state, "serving") == 0)
		return pv_fail(error, ECANCELED,
			       "the drain was undone, or the router has restarted");
	if (json_array_size(json_object_get(drain, "remaining")) == 0)
		return pv_fail(
			error, ETIMEDOUT,
			"the router goes on draining, but has not yet seen two quiet seconds; "
			"wait longer, or see whether a worker is stuck");
	return pv_fail(
		error, EBUSY,
		"a restart would lose traffic: its source has no backup that is up, or runs "
		"release 0.1, or is behind nodes that do. The router drains on until --undo");
}

int pvctl_drain(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl drain NODE [--seconds S | --undo] [--json]\n"
		"Moves the traffic that crosses a running router to its backups, and waits until none is\n"
		"left. If some stays, this lists it and exits with 1. The router forwards all the while.\n"
		"Traffic returns after --undo or a restart.\n\n" CLIENT_NODE_HELP
		"  --seconds S    wait at most this long (default 30); draining takes at least 2\n"
		"  --undo         stop draining\n"
		"\nExample:\n  sudo pvctl drain /etc/pathval/firewall.yaml\n";
	static const struct option options[] = { CLIENT_NODE_OPTIONS,
						 { "seconds", required_argument, NULL, 't' },
						 { "undo", no_argument, NULL, 'u' },
						 PV_CLI_END };
	struct client client;
	struct pv_error error;
	int ret = client_parse(argc, argv, options, help, &client, &error);
	json_t *drain;

	if (ret < 0)
		return client_finish(&client, ret, &error);
	drain = client.undo ? client_ask(&client, "undrain", &error) : await_drain(&client, &error);
	ret = judge_drain(drain, client.undo, &error);
	if (drain != NULL && client.json)
		pv_report_json(stdout, drain, false);
	else if (ret == 0)
		puts(client.undo ? "serving: traffic returns once probes have passed"
				 : "drained: no traffic crosses the router");
	else
		client_print_remaining(drain, "");
	fflush(stdout);
	json_decref(drain);
	return client_finish(&client, ret, &error);
}

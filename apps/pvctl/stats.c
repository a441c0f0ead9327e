/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl stats: prints a running node's counters, once or each second. */
#include "apps/common/report.h"
#include "apps/pvctl/client.h"
#include "apps/pvctl/commands.h"

/*
 * Prints the packets received and forwarded each second between two answers to "stats". It prints
 * nothing if the node's count has gone back.
 */
static void print_rates(const json_t *before, const json_t *now, uint64_t elapsed_ns)
{
	const double per_s = (double)PV_NS_PER_S / (double)elapsed_ns;

	/* A node that has restarted counts from 0 again. */
	if (pv_json_number(now, "received") >= pv_json_number(before, "received"))
		printf("  each second: received %.0f, forwarded %.0f\n",
		       per_s * (double)(pv_json_number(now, "received") -
					pv_json_number(before, "received")),
		       per_s * (double)(pv_json_number(now, "forwarded") -
					pv_json_number(before, "forwarded")));
}

/*
 * Asks the node for its counters and prints them: once or, with --watch, each second until
 * interrupted. Returns 0, or -EIO if a request fails.
 */
static int show_stats(const struct client *client, struct pv_error *error)
{
	json_t *before = NULL, *stats;
	uint64_t before_ns = 0;

	while ((stats = client_ask(client, "stats", error)) != NULL) {
		const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);

		if (client->json)
			pv_report_json(stdout, stats, client->watch);
		else
			pv_report_stats(stdout, stats);
		if (!client->json && before != NULL)
			print_rates(before, stats, now_ns - before_ns);
		json_decref(before);
		before = stats;
		before_ns = now_ns;
		if (!client->watch || !client_pause(PV_NS_PER_S))
			break;
	}
	json_decref(before);
	return stats != NULL ? 0 : -EIO;
}

int pvctl_stats(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl stats NODE [--watch] [--json]\n"
		"Shows a running node's counters.\n\n" CLIENT_NODE_HELP
		"  --watch        again each second, until interrupted; JSON then takes one line each\n"
		"\nExample:\n  sudo pvctl stats /etc/pathval/firewall.yaml --watch\n";
	static const struct option options[] = { CLIENT_NODE_OPTIONS,
						 { "watch", no_argument, NULL, 'w' },
						 PV_CLI_END };
	struct client client;
	struct pv_error error;
	const int ret = client_parse(argc, argv, options, help, &client, &error);

	return client_finish(&client, ret == 0 ? show_stats(&client, &error) : ret, &error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl trace: prints the verdicts of a running node's next packets. */
#include "apps/common/report.h"
#include "apps/pvctl/client.h"
#include "apps/pvctl/commands.h"

#define TRACE_PAUSE_NS (50 * PV_NS_PER_MS)

/* Prints a line for one traced packet: time, worker, verdict, protocol, length and route. */
static void print_packet(const json_t *packet)
{
	static const char *const places[] = { "from", "to", "port", "path" };
	const uint64_t time_ns = pv_json_number(packet, "time_ns");
	char time[PV_TIME_TEXT_SIZE];

	printf("%.8s.%06llu  worker %llu  %-16s %-11s %5llu bytes",
	       pv_format_time(time, time_ns) + strlen("2030-01-31T"),
	       (unsigned long long)(time_ns % PV_NS_PER_S / PV_NS_PER_US),
	       pv_json_number(packet, "worker"), pv_json_text(packet, "verdict"),
	       pv_json_text(packet, "protocol"), pv_json_number(packet, "bytes"));
	for (size_t i = 0; i < PV_COUNT(places); i++)
		if (json_is_string(json_object_get(packet, places[i])))
			printf("  %s %s", places[i], pv_json_text(packet, places[i]));
	putchar('\n');
}

/*
 * Starts a trace at the node, and prints its packets until the count or the time is reached or a
 * signal comes. It then stops the trace. Returns 0, or -EIO if a request fails.
 */
static int show_trace(const struct client *client, struct pv_error *error)
{
	const uint64_t end_ns =
		client->seconds != 0 ? pv_clock_ns(CLOCK_MONOTONIC) + client->seconds * PV_NS_PER_S
				     : UINT64_MAX;
	json_t *answer = pv_control_ask(client->socket,
					json_pack("{s:s, s:I, s:b}", "command", "start_trace",
						  "count", (json_int_t)client->count, "drops",
						  client->drops),
					error),
	       *packet;
	const json_int_t trace = (json_int_t)pv_json_number(answer, "trace");
	size_t shown = 0, i;

	for (bool going = true; answer != NULL && going;) {
		json_decref(answer);
		going = shown < client->count && pv_clock_ns(CLOCK_MONOTONIC) < end_ns &&
			client_pause(TRACE_PAUSE_NS);
		answer = pv_control_ask(client->socket,
					json_pack("{s:s, s:I}", "command",
						  going ? "read_trace" : "stop_trace", "trace",
						  trace),
					error);
		json_array_foreach(json_object_get(answer, "packets"), i, packet) {
			if (client->json)
				pv_report_json(stdout, packet, true);
			else
				print_packet(packet);
			shown++;
		}
	}
	if (answer == NULL)
		return -EIO;
	json_decref(answer);
	return 0;
}

int pvctl_trace(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl trace NODE [--count N] [--seconds S] [--drops] [--json]\n"
		"Shows the verdict of each of a running node's next packets. Times are UTC.\n\n" CLIENT_NODE_HELP
		"  --count N      how many: up to 4095 (default 20)\n"
		"  --seconds S    stop after this long at the latest\n"
		"  --drops        only packets that are dropped\n"
		"\nExample:\n  sudo pvctl trace /etc/pathval/firewall.yaml --drops\n";
	static const struct option options[] = {
		CLIENT_NODE_OPTIONS,
		{ "count", required_argument, NULL, 'n' },
		{ "seconds", required_argument, NULL, 't' },
		{ "drops", no_argument, NULL, 'd' },
		PV_CLI_END,
	};
	struct client client;
	struct pv_error error;
	const int ret = client_parse(argc, argv, options, help, &client, &error);

	return client_finish(&client, ret == 0 ? show_trace(&client, &error) : ret, &error);
}

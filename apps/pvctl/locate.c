/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl locate: has a running source measure one of its paths, and prints where it fails. */
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/report.h"
#include "apps/pvctl/client.h"
#include "apps/pvctl/commands.h"
#include "locate/locator.h"
#include "util/memory.h"

#define PAUSE_NS (50 * PV_NS_PER_MS)

/* Longer than any measurement, with the rounds before and after it. */
#define PATIENCE_NS ((PV_LOCATE_MAX_SECONDS + 40) * PV_NS_PER_S)

static const char help[] =
	"Usage: pvctl locate SOURCE PATH [--seconds S] [--json]\n"
	"Has every node of a path count the same packets, and names the link on which they are\n"
	"lost or changed. The source adds packets of its own while the path is idle. The exit\n"
	"status is 0 if the path was measured, with or without suspects, and 1 if it was not.\n"
	"\n"
	"  SOURCE         the configuration file of the path's running source\n"
	"  PATH           the name of a path or a backup in that file\n"
	"  --socket PATH  the source's control socket, in the place of SOURCE\n"
	"  --seconds S    how long to count, 1 to 60 (default 7)\n"
	"  --json         print JSON\n"
	"\n"
	"Example:\n"
	"  sudo pvctl locate /etc/pathval/office.yaml main\n";

/* Sends @request, which it frees, until the answer is no longer pending. Returns that, or NULL. */
static json_t *ask_until_done(const char *socket, json_t *request, struct pv_error *error)
{
	const uint64_t end_ns = pv_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	json_t *answer;

	while ((answer = pv_control_ask(socket, json_copy(request), error)) != NULL &&
	       json_is_true(json_object_get(answer, "pending"))) {
		json_decref(answer);
		answer = NULL;
		if (pv_clock_ns(CLOCK_MONOTONIC) >= end_ns) {
			pv_error_set(error, "%s: the node stays busy; see its log, and try again",
				     socket);
			break;
		}
		pv_sleep_ns(PAUSE_NS);
	}
	json_decref(request);
	return answer;
}

static json_t *measure(const char *socket, const char *path, uint64_t seconds,
		       struct pv_error *error)
{
	json_t *started = ask_until_done(socket,
					 json_pack("{s:s, s:s, s:I}", "command", "start_locate",
						   "path", path, "seconds", (json_int_t)seconds),
					 error);
	const json_int_t serial = (json_int_t)pv_json_number(started, "measurement");

	if (started == NULL)
		return NULL;
	json_decref(started);
	return ask_until_done(
		socket, json_pack("{s:s, s:I}", "command", "read_locate", "measurement", serial),
		error);
}

/* Prints the columns after a node's name. */
static void print_counts(const json_t *counts, bool has_service)
{
	const unsigned long long in = pv_json_number(counts, "in"),
				 lost = pv_json_number(counts, "lost");
	const json_t *delay = json_object_get(counts, "delay_us");
	const char *reason, *separator = "  ";
	json_t *count;

	printf(" %9llu %9llu %8llu %5.1f%% %8llu", in, pv_json_number(counts, "out"), lost,
	       lost != 0 ? 100.0 * (double)lost / (double)(in + lost) : 0.0,
	       pv_json_number(counts, "changed"));
	if (json_is_integer(delay))
		printf(" %9.2f", (double)json_integer_value(delay) / 1000);
	else
		printf(" %9s", "-");
	json_object_foreach(json_object_get(counts, "drops"), reason, count) {
		printf("%s%s %lld%s", separator, reason, (long long)json_integer_value(count),
		       has_service && strcmp(reason, "service_dropped") == 0 ? " (by its firewall)"
									     : "");
		separator = ", ";
	}
	putchar('\n');
}

static const char *why_unknown(const char *reason)
{
	if (strcmp(reason, "refused") == 0)
		return "its policy or its setting 'locate' refuses";
	if (strcmp(reason, "busy") == 0)
		return "it is busy with other measurements";
	if (strcmp(reason, "late") == 0)
		return "it missed the start, or has restarted";
	return "no answer; it is down, out of reach, or of an older release";
}

static void print_direction(const json_t *hops, bool reverse, int width)
{
	const char *direction = reverse ? "reverse" : "forward";
	const size_t count = json_array_size(hops);

	printf("\n%-*s %9s %9s %8s %6s %8s %9s  %s\n", width + 4, direction, "in", "out", "lost",
	       "loss", "changed", "delay/ms", "drops");
	for (size_t place = 0; place < count; place++) {
		const size_t index = reverse ? count - 1 - place : place;
		const json_t *hop = json_array_get(hops, index),
			     *counts = json_object_get(hop, direction);

		printf("%2zu. %-*s", index, width, pv_json_text(hop, "node"));
		if (json_is_object(counts))
			print_counts(counts, json_is_true(json_object_get(hop, "service")));
		else
			printf("   unknown: %s\n", why_unknown(pv_json_text(hop, "reason")));
	}
}

static void print_report(const json_t *report)
{
	const json_t *hops = json_object_get(report, "hops"),
		     *suspects = json_object_get(report, "suspects");
	const json_t *source = json_array_get(hops, 0);
	size_t width = 4, unknown = 0, i;
	json_t *item;

	json_array_foreach(hops, i, item) {
		width = PV_MAX(width, strlen(pv_json_text(item, "node")));
		unknown += !json_is_object(json_object_get(item, "forward"));
	}
	printf("path '%s' of %s, %s: %llu s from %s, with %llu packets of the source's own\n",
	       pv_json_text(report, "path"), pv_json_text(source, "node"),
	       pv_json_text(report, "protocol"), pv_json_number(report, "seconds"),
	       pv_json_text(report, "start"), pv_json_number(report, "trials"));
	print_direction(hops, false, (int)width);
	print_direction(hops, true, (int)width);
	putchar('\n');
	json_array_foreach(suspects, i, item)
		printf("suspect: %s\n", pv_json_text(item, "text"));
	if (json_array_size(suspects) != 0)
		return;
	if (pv_json_number(json_object_get(source, "forward"), "out") == 0)
		puts("no suspect, but the path carried nothing; 'pvctl status' shows whether it is set up");
	else
		puts(unknown != 0 ? "no suspect, as far as the nodes that answered can tell"
				  : "no suspect");
}

int pvctl_locate(int argc, char **argv)
{
	static const struct option options[] = { { "socket", required_argument, NULL, 's' },
						 { "seconds", required_argument, NULL, 't' },
						 { "json", no_argument, NULL, 'j' },
						 PV_CLI_END };
	uint64_t seconds = PV_LOCATE_SECONDS;
	char *found = NULL, name[PV_NAME_SIZE];
	const char *socket = NULL;
	json_t *report = NULL;
	struct pv_error error;
	bool json = false;
	int option;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		socket = option == 's' ? optarg : socket;
		json |= option == 'j';
		if (option == 't')
			seconds = pv_cli_number("--seconds", 1, PV_LOCATE_MAX_SECONDS);
	}
	if (argc - optind != 1 + (socket == NULL))
		pv_cli_misuse(
			"name the source's configuration file or its --socket, and then one path");
	if (pv_parse_name(argv[argc - 1], name, &error) < 0)
		pv_cli_misuse("PATH: %s", error.message);
	if (socket == NULL)
		socket = found = client_socket_of(argv[optind], &error);
	if (socket != NULL)
		report = measure(socket, name, seconds, &error);
	free(found);
	if (report == NULL)
		return pv_cli_status(-EIO, &error);
	if (json)
		pv_report_json(stdout, report, false);
	else
		print_report(report);
	json_decref(report);
	return pv_cli_status(0, &error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl status, stats, trace, reload and drain: the commands that ask a running node. */
#include <signal.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/report.h"
#include "apps/pvctl/commands.h"
#include "daemon/control_socket.h"
#include "util/file.h"
#include "util/memory.h"

#define DEFAULT_TRACE_PACKETS 20
#define TRACE_PAUSE_NS (50 * PV_NS_PER_MS)
#define DEFAULT_DRAIN_SECONDS 30
#define DRAIN_PAUSE_NS (100 * PV_NS_PER_MS)

#define SOCKET_HELP                                                                   \
	"  NODE           the node's configuration file, which leads to its socket\n" \
	"  --socket PATH  the socket itself, in the place of NODE\n"

#define NODE_HELP SOCKET_HELP "  --json         print JSON\n"

#define NODE_OPTIONS { "socket", required_argument, NULL, 's' }, { "json", no_argument, NULL, 'j' }

struct arguments {
	char *socket;
	bool json;
	bool watch;
	bool drops;
	bool undo;
	uint64_t count;
	uint64_t seconds;
};

static volatile sig_atomic_t stop;

/* Handles SIGINT and SIGTERM by setting stop, which makes pause_for() return false. */
static void on_signal(int number)
{
	(void)number;
	stop = 1;
}

/*
 * Fills @args from the command line, and exits on a usage error. Without --socket it reads the
 * node's file to find the control socket. Returns 0 or a negative errno. The caller frees
 * args->socket.
 */
static int parse(int argc, char **argv, const struct option *options, const char *help,
		 struct arguments *args, struct pv_error *error)
{
	const char *socket = NULL;
	struct pv_doc doc;
	int option;

	*args = (struct arguments){ .count = DEFAULT_TRACE_PACKETS };
	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		socket = option == 's' ? optarg : socket;
		args->json |= option == 'j';
		args->watch |= option == 'w';
		args->drops |= option == 'd';
		args->undo |= option == 'u';
		if (option == 'n')
			args->count = pv_cli_number("--count", 1, PV_TRACE_MAX_PACKETS);
		if (option == 't')
			args->seconds = pv_cli_number("--seconds", 1, UINT32_MAX);
	}
	if (argc - optind != (socket == NULL))
		pv_cli_misuse("name either one node's configuration file or its --socket");
	if (socket != NULL) {
		args->socket = strdup(socket);
		return args->socket != NULL ? 0 : pv_fail_memory(error);
	}
	pv_doc_open(&doc, PV_NO_FILES, argv[optind], error);
	args->socket = pv_process_socket(&doc);
	return pv_doc_close(&doc);
}

/* Sends @command to the node. Returns the answer, which the caller owns, or NULL. */
static json_t *ask(const struct arguments *args, const char *command, struct pv_error *error)
{
	return pv_control_ask(args->socket, json_pack("{s:s}", "command", command), error);
}

/* Frees args->socket, prints @error if @ret is negative, and returns the exit status. */
static int finish(struct arguments *args, int ret, const struct pv_error *error)
{
	free(args->socket);
	return pv_cli_status(ret, error);
}

/*
 * Prints one path of a node's status: its session and state, any fallback or trouble and, if
 * @with_role, what the node is on it.
 */
static void print_path(const json_t *path, bool with_role)
{
	printf("  %s '%s' of %s: %s, hops %llu",
	       json_is_true(json_object_get(path, "backup")) ? "backup" : "path",
	       pv_json_text(path, "name"), pv_json_text(path, "source"),
	       pv_json_text(path, "protocol"), pv_json_number(path, "hops"));
	if (with_role)
		printf(", as its %s", pv_json_text(path, "role"));
	if (json_is_string(json_object_get(path, "set_up")))
		printf(", mtu %llu, good until %s, %s", pv_json_number(path, "mtu"),
		       pv_json_text(path, "good_until"), pv_json_text(path, "set_up"));
	else
		fputs(", no session", stdout);
	if (json_is_string(json_object_get(path, "state")))
		printf("; %s%s", pv_json_text(path, "state"),
		       json_is_true(json_object_get(path, "in_use")) ? ", in use" : "");
	if (pv_json_number(path, "loss_percent") != 0)
		printf(", loses %llu%%", pv_json_number(path, "loss_percent"));
	if (pv_json_number(path, "rtt_us") != 0)
		printf(", round trip %.2f ms", (double)pv_json_number(path, "rtt_us") / 1000);
	putchar('\n');
	if (json_is_string(json_object_get(path, "fallback")))
		printf("    falls back to version %llu of set-up, because of %s\n",
		       pv_json_number(path, "setup_version"), pv_json_text(path, "fallback"));
	if (json_is_string(json_object_get(path, "drained_by")))
		printf("    crosses %s, which is draining\n", pv_json_text(path, "drained_by"));
	if (json_is_string(json_object_get(path, "trouble")))
		printf("    %s\n", pv_json_text(path, "trouble"));
	pv_report_session_data(stdout, path);
}

/* Prints a link of the status. A node of release 0.1 gives only what is on the first line. */
static void print_link(const json_t *link)
{
	const json_t *endpoint = json_object_get(link, "endpoint");
	const json_t *offset = json_object_get(link, "clock_offset_us");

	if (json_is_true(json_object_get(link, "revoked"))) {
		printf("  link to %s: closed, since one of its ends is revoked\n",
		       pv_json_text(link, "peer"));
		return;
	}
	printf("  link to %s: %s on %s, next hop %s\n", pv_json_text(link, "peer"),
	       pv_json_text(link, "encapsulation"), pv_json_text(link, "port"),
	       json_is_null(json_object_get(link, "next_hop_mac"))
		       ? "does not answer"
		       : pv_json_text(link, "next_hop_mac"));
	if (offset == NULL)
		return;
	printf("    mtu %llu", pv_json_number(link, "mtu"));
	if (json_is_object(endpoint))
		printf(", at %s port %llu", pv_json_text(endpoint, "address"),
		       pv_json_number(endpoint, "port"));
	else if (json_is_true(json_object_get(link, "peer_roams")))
		fputs(", address unknown", stdout);
	if (json_is_integer(offset))
		printf(", round trip %.2f ms, clock offset %+.3f s\n",
		       (double)pv_json_number(link, "rtt_us") / 1e3,
		       (double)json_integer_value(offset) / 1e6);
	else
		puts(", no answer to hellos");
}

/* Prints which network file a node runs on. A node of release 0.1 does not tell. */
static void print_network(const json_t *status)
{
	json_t *name;
	size_t i;

	if (json_is_string(json_object_get(status, "network_digest")))
		printf("  network digest %s\n", pv_json_text(status, "network_digest"));
	json_array_foreach(json_object_get(status, "revoked_nodes"), i, name)
		printf("    %s is revoked\n", json_string_value(name));
	if (json_is_string(json_object_get(status, "reload_error")))
		printf("  the last reload FAILED, so the old network and settings are still live\n    %s\n",
		       pv_json_text(status, "reload_error"));
}

static void print_evidence(const json_t *evidence)
{
	if (json_is_string(json_object_get(evidence, "trouble")))
		printf("  evidence is NOT being written: %s\n", pv_json_text(evidence, "trouble"));
	if (json_is_string(json_object_get(evidence, "written_until")))
		printf("  evidence is written up to %s\n", pv_json_text(evidence, "written_until"));
	if (pv_json_number(evidence, "lost_records") != 0)
		printf("    %llu records are lost\n", pv_json_number(evidence, "lost_records"));
}

/* Returns the roles in a node's @status as text. Release 0.1 has only the field "role". */
static const char *roles_of(char text[PV_ROLES_TEXT_SIZE], const json_t *status)
{
	unsigned int roles = 0;
	struct pv_error ignored;
	enum pv_role role;
	json_t *each;
	size_t i;

	json_array_foreach(json_object_get(status, "roles"), i, each)
		if (json_is_string(each) &&
		    pv_parse_role(json_string_value(each), &role, &ignored) == 0)
			roles |= PV_ROLE_BIT(role);
	return roles != 0 ? pv_format_roles(text, roles) : pv_json_text(status, "role");
}

static void print_side(const json_t *side)
{
	printf("  appliance on %s", pv_json_text(side, "port"));
	if (pv_json_number(side, "vlan") != 0)
		printf(", vlan %llu", pv_json_number(side, "vlan"));
	puts(json_is_true(json_object_get(side, "alive")) ? ": alive" : ": no sign of life");
}

/* Prints a line for each kind of traffic that still crosses a router whose state is in @drain. */
static void print_remaining(const json_t *drain, const char *indent)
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

/* Prints how far a router has been drained, unless it is serving or is of release 0.1. */
static void print_drain(const json_t *drain)
{
	if (drain == NULL || strcmp(pv_json_text(drain, "state"), "serving") == 0)
		return;
	printf("  it is %s; pvctl drain --undo ends that\n", pv_json_text(drain, "state"));
	print_remaining(drain, "    ");
}

/* Prints a node's answer to "status" as text: the node, stuck workers, ports, links and paths. */
static void print_status(const json_t *status)
{
	const unsigned long long workers = pv_json_number(status, "workers");
	char roles[PV_ROLES_TEXT_SIZE];
	json_t *each;
	size_t i;

	printf("%s: a %s, up for %llu s on %llu core%s; pathval %s with the %s back end\n",
	       pv_json_text(status, "node"), roles_of(roles, status),
	       pv_json_number(status, "uptime_s"), workers, workers == 1 ? "" : "s",
	       pv_json_text(status, "release"), pv_json_text(status, "backend"));
	print_network(status);
	print_drain(json_object_get(status, "drain"));
	print_evidence(json_object_get(status, "evidence"));
	json_array_foreach(json_object_get(status, "stuck_workers"), i, each)
		printf("  worker %lld is stuck\n", json_integer_value(each));
	json_array_foreach(json_object_get(status, "ports"), i, each) {
		printf("  port %s: %s, %s, mtu %llu, queues %llu%s\n", pv_json_text(each, "name"),
		       json_is_true(json_object_get(each, "up")) ? "up" : "down",
		       pv_json_text(each, "mac"), pv_json_number(each, "mtu"),
		       pv_json_number(each, "queues"),
		       json_is_true(json_object_get(each, "hands_off")) ? ", spread in software"
									: "");
		if (json_is_string(json_object_get(each, "trouble")))
			printf("    %s\n", pv_json_text(each, "trouble"));
	}
	json_array_foreach(json_object_get(status, "links"), i, each)
		print_link(each);
	json_array_foreach(json_object_get(status, "sides"), i, each)
		print_side(each);
	json_array_foreach(json_object_get(status, "paths"), i, each)
		print_path(each, json_array_size(json_object_get(status, "roles")) > 1);
}

/* Says so if the network file that @node_file names is not the one that the node has loaded. */
static void compare_with_disk(const json_t *status, const char *node_file)
{
	char digest[PV_DIGEST_TEXT_SIZE], *file, *text;
	struct pv_error ignored;
	struct pv_digest found;
	struct pv_doc doc;
	size_t len;

	pv_doc_open(&doc, PV_NO_FILES, node_file, &ignored);
	file = pv_doc_file_name(&doc, pv_doc_get(&doc.root, "network"));
	if (pv_doc_close(&doc) == 0 && file != NULL &&
	    json_object_get(status, "network_digest") != NULL &&
	    pv_file_read(file, PV_FILE_TYPED, &text, &len, &ignored) == 0) {
		found = pv_text_digest((struct pv_span){ (const uint8_t *)text, len });
		pv_secret_free(text);
		if (strcmp(pv_format_digest(digest, &found),
			   pv_json_text(status, "network_digest")) != 0)
			printf("  %s has changed since the node loaded it; run pvctl reload\n",
			       file);
	}
	free(file);
}

/* Runs pvctl status: asks a running node, and prints its answer. Returns the exit status. */
int pvctl_status(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl status NODE [--json]\n"
		"Shows a running node's ports, links and paths, and the digest of its network file.\n\n" NODE_HELP
		"\nExample:\n  sudo pvctl status /etc/pathval/firewall.yaml\n";
	static const struct option options[] = { NODE_OPTIONS, PV_CLI_END };
	struct arguments args;
	struct pv_error error;
	json_t *status = parse(argc, argv, options, help, &args, &error) == 0
				 ? ask(&args, "status", &error)
				 : NULL;
	const int ret = status != NULL ? 0 : -EIO;

	if (ret == 0 && args.json)
		pv_report_json(stdout, status, false);
	else if (ret == 0)
		print_status(status);
	if (ret == 0 && !args.json && optind < argc)
		compare_with_disk(status, argv[optind]);
	json_decref(status);
	return finish(&args, ret, &error);
}

/*
 * Installs the handlers for SIGINT and SIGTERM, flushes standard output, and sleeps for @ns or
 * until a signal comes. Returns false if a signal or a write error means that the command should
 * end.
 */
static bool pause_for(uint64_t ns)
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
static int show_stats(const struct arguments *args, struct pv_error *error)
{
	json_t *before = NULL, *stats;
	uint64_t before_ns = 0;

	while ((stats = ask(args, "stats", error)) != NULL) {
		const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);

		if (args->json)
			pv_report_json(stdout, stats, args->watch);
		else
			pv_report_stats(stdout, stats);
		if (!args->json && before != NULL)
			print_rates(before, stats, now_ns - before_ns);
		json_decref(before);
		before = stats;
		before_ns = now_ns;
		if (!args->watch || !pause_for(PV_NS_PER_S))
			break;
	}
	json_decref(before);
	return stats != NULL ? 0 : -EIO;
}

/* Runs pvctl stats: prints a running node's counters. Returns the exit status. */
int pvctl_stats(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl stats NODE [--watch] [--json]\n"
		"Shows a running node's counters.\n\n" NODE_HELP
		"  --watch        again each second, until interrupted; JSON then takes one line each\n"
		"\nExample:\n  sudo pvctl stats /etc/pathval/firewall.yaml --watch\n";
	static const struct option options[] = { NODE_OPTIONS,
						 { "watch", no_argument, NULL, 'w' },
						 PV_CLI_END };
	struct arguments args;
	struct pv_error error;
	const int ret = parse(argc, argv, options, help, &args, &error);

	return finish(&args, ret == 0 ? show_stats(&args, &error) : ret, &error);
}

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
static int show_trace(const struct arguments *args, struct pv_error *error)
{
	const uint64_t end_ns = args->seconds != 0
					? pv_clock_ns(CLOCK_MONOTONIC) + args->seconds * PV_NS_PER_S
					: UINT64_MAX;
	json_t *answer = pv_control_ask(args->socket,
					json_pack("{s:s, s:I, s:b}", "command", "start_trace",
						  "count", (json_int_t)args->count, "drops",
						  args->drops),
					error),
	       *packet;
	const json_int_t trace = (json_int_t)pv_json_number(answer, "trace");
	size_t shown = 0, i;

	for (bool going = true; answer != NULL && going;) {
		json_decref(answer);
		going = shown < args->count && pv_clock_ns(CLOCK_MONOTONIC) < end_ns &&
			pause_for(TRACE_PAUSE_NS);
		answer = pv_control_ask(args->socket,
					json_pack("{s:s, s:I}", "command",
						  going ? "read_trace" : "stop_trace", "trace",
						  trace),
					error);
		json_array_foreach(json_object_get(answer, "packets"), i, packet) {
			if (args->json)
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

/* Runs pvctl trace: prints the verdicts of a node's next packets. Returns the exit status. */
int pvctl_trace(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl trace NODE [--count N] [--seconds S] [--drops] [--json]\n"
		"Shows the verdict of each of a running node's next packets. Times are UTC.\n\n" NODE_HELP
		"  --count N      how many: up to 4095 (default 20)\n"
		"  --seconds S    stop after this long at the latest\n"
		"  --drops        only packets that are dropped\n"
		"\nExample:\n  sudo pvctl trace /etc/pathval/firewall.yaml --drops\n";
	static const struct option options[] = {
		NODE_OPTIONS,
		{ "count", required_argument, NULL, 'n' },
		{ "seconds", required_argument, NULL, 't' },
		{ "drops", no_argument, NULL, 'd' },
		PV_CLI_END,
	};
	struct arguments args;
	struct pv_error error;
	const int ret = parse(argc, argv, options, help, &args, &error);

	return finish(&args, ret == 0 ? show_trace(&args, &error) : ret, &error);
}

/* Runs pvctl reload: has a node read its files again, and waits. Returns the exit status. */
int pvctl_reload(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl reload NODE\n"
		"Makes a running node read its files again, as SIGHUP does, and waits for the outcome.\n"
		"If a file is wrong, this says why, and the node runs on as before.\n\n" SOCKET_HELP
		"\nExample:\n  sudo pvctl reload /etc/pathval/firewall.yaml\n";
	static const struct option options[] = { { "socket", required_argument, NULL, 's' },
						 PV_CLI_END };
	struct arguments args;
	struct pv_error error;
	json_t *answer = parse(argc, argv, options, help, &args, &error) == 0
				 ? ask(&args, "reload", &error)
				 : NULL;
	const int ret = answer != NULL ? 0 : -EIO;

	json_decref(answer);
	return finish(&args, ret, &error);
}

/*
 * Drains a router, and waits until its traffic has left, the time is up or a signal comes. Returns
 * the last state of the drain, or NULL.
 */
static json_t *await_drain(const struct arguments *args, struct pv_error *error)
{
	const uint64_t seconds = args->seconds != 0 ? args->seconds : DEFAULT_DRAIN_SECONDS;
	const uint64_t end_ns = pv_clock_ns(CLOCK_MONOTONIC) + seconds * PV_NS_PER_S;
	json_t *drain = ask(args, "drain", error);

	while (strcmp(pv_json_text(drain, "state"), "draining") == 0 &&
	       pv_clock_ns(CLOCK_MONOTONIC) < end_ns && pause_for(DRAIN_PAUSE_NS)) {
		json_decref(drain);
		drain = ask(args, "read_drain", error);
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

/* Runs pvctl drain: has a router ask the sources to avoid it, and waits. Returns the exit status.
 */
int pvctl_drain(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl drain NODE [--seconds S | --undo] [--json]\n"
		"Moves the traffic that crosses a running router to its backups, and waits until none is\n"
		"left. If some stays, this lists it and exits with 1. The router forwards all the while.\n"
		"Traffic returns after --undo or a restart.\n\n" NODE_HELP
		"  --seconds S    wait at most this long (default 30); draining takes at least 2\n"
		"  --undo         stop draining\n"
		"\nExample:\n  sudo pvctl drain /etc/pathval/firewall.yaml\n";
	static const struct option options[] = { NODE_OPTIONS,
						 { "seconds", required_argument, NULL, 't' },
						 { "undo", no_argument, NULL, 'u' },
						 PV_CLI_END };
	struct arguments args;
	struct pv_error error;
	int ret = parse(argc, argv, options, help, &args, &error);
	json_t *drain;

	if (ret < 0)
		return finish(&args, ret, &error);
	drain = args.undo ? ask(&args, "undrain", &error) : await_drain(&args, &error);
	ret = judge_drain(drain, args.undo, &error);
	if (drain != NULL && args.json)
		pv_report_json(stdout, drain, false);
	else if (ret == 0)
		puts(args.undo ? "serving: traffic returns once probes have passed"
			       : "drained: no traffic crosses the router");
	else
		print_remaining(drain, "");
	fflush(stdout);
	json_decref(drain);
	return finish(&args, ret, &error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* pv-trafficgen bench: its arguments and its report. */
#include <inttypes.h>
#include <stdio.h>

#include "bench_ring.h"
#include "cli.h"
#include "commands.h"
#include "eal.h"
#include "sample.h"

#define DEFAULT_SESSIONS 256
#define SLOW_DEFAULT_SESSIONS 16
#define MAX_INTERLEAVE 64
#define MAX_SESSIONS 1000000

/* The replay filter may mistake this share of fresh packets for duplicates. */
#define TOLERATED_LOSS 1e-5

static const char help[] =
	"Usage: pv-trafficgen bench --protocol P --role ROLE --hops N --payload BYTES [OPTION]...\n"
	"Times one node of a path on one core, over packets in memory. The packets are all valid\n"
	"and different, and are prepared outside the timed part.\n\n" PV_CLI_LAB_HELP
	"  --role ROLE      source, router (the path's middle one) or destination\n"
	"  --payload BYTES  the size of the packets that are carried\n"
	"  --sessions N     how many sources send, in mixed order (default 256; Atomos 16)\n"
	"  --interleave N   mix the packets of N of Symphony's groups on the link (default 1)\n"
	"  --io ring        time the whole worker loop, with frames on DPDK ring ports\n"
	"  --seconds S      how long to run, with the preparation (default 2)\n"
	"  --json           print the result as JSON\n\n"
	"The environment variables PATHVAL_AES (vaes, aesni, portable) and PATHVAL_SHA (shani,\n"
	"portable) choose the back ends.\n\n"
	"Examples:\n"
	"  pv-trafficgen bench --protocol epic-l3 --role router --hops 8 --payload 1000\n"
	"  pv-trafficgen bench --protocol epic-l4 --role router --hops 8 --payload 1000 \\\n"
	"                      --set replay=off --io ring --json\n";

static void take_option(struct bench_setup *setup, int option)
{
	struct pv_error error;
	char duration[64];

	if (option == 'r' && pv_parse_role(optarg, &setup->role, &error) < 0)
		pv_cli_misuse("--role: %s", error.message);
	if (option == 'p')
		setup->payload_len = pv_cli_number("--payload", 0, UINT16_MAX);
	if (option == 'n')
		setup->sessions = (uint32_t)pv_cli_number("--sessions", 1, MAX_SESSIONS);
	if (option == 'w')
		setup->interleave = (unsigned int)pv_cli_number("--interleave", 1, MAX_INTERLEAVE);
	if (option == 'i') {
		setup->ring = strcmp(optarg, "ring") == 0;
		if (!setup->ring && strcmp(optarg, "memory") != 0)
			pv_cli_misuse("--io: '%s' is neither ring nor memory", optarg);
	}
	if (option == 't') {
		snprintf(duration, sizeof(duration), "%s%ss", optarg[0] == '.' ? "0" : "", optarg);
		if (pv_parse_duration(duration, PV_NS_PER_MS, 3600 * PV_NS_PER_S,
				      &setup->duration_ns, &error) < 0)
			pv_cli_misuse("--seconds: '%s' is not a number from 0.001 to 3600", optarg);
	}
}

static void check_setup(const struct bench_setup *setup)
{
	struct pv_terms terms;
	struct pv_error error;
	size_t max_len;

	if (setup->role == PV_ROLE_ROUTER && setup->lab.hops < 2)
		pv_cli_misuse("a path of 1 hop has no router; give --hops 2 or more");
	if (pv_lab_terms(&setup->lab, &terms, &error) < 0)
		pv_cli_misuse("%s", error.message);
	max_len = terms.mtu - terms.protocol->header_len(&terms);
	if (setup->payload_len > max_len)
		pv_cli_misuse("--payload: this path carries at most %zu bytes; raise --mtu",
			      max_len);
	if (setup->ring && setup->payload_len < PV_SAMPLE_MIN_LEN)
		pv_cli_misuse("--payload: --io ring carries IP packets, of %d bytes or more",
			      PV_SAMPLE_MIN_LEN);
	if (setup->ring && setup->sessions > BENCH_RING_MAX_SESSIONS)
		pv_cli_misuse("--sessions: --io ring takes at most %d", BENCH_RING_MAX_SESSIONS);
}

static bool parse(int argc, char **argv, struct bench_setup *setup)
{
	static const struct option options[] = {
		PV_CLI_LAB_OPTIONS,
		{ "role", required_argument, NULL, 'r' },
		{ "payload", required_argument, NULL, 'p' },
		{ "sessions", required_argument, NULL, 'n' },
		{ "interleave", required_argument, NULL, 'w' },
		{ "io", required_argument, NULL, 'i' },
		{ "seconds", required_argument, NULL, 't' },
		{ "json", no_argument, NULL, 'j' },
		PV_CLI_END,
	};
	bool seen[UINT8_MAX] = { false };
	struct pv_cli_lab given = { 0 };
	int option;

	*setup = (struct bench_setup){ .sessions = DEFAULT_SESSIONS,
				       .interleave = 1,
				       .duration_ns = 2 * PV_NS_PER_S };
	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		seen[option] = true;
		pv_cli_lab_option(&given, option);
		take_option(setup, option);
	}
	pv_cli_no_operands(argc, argv);
	pv_cli_lab_finish(&given, &setup->lab);
	if (!seen['r'] || !seen['p'])
		pv_cli_misuse("%s is missing", seen['r'] ? "--payload" : "--role");
	if (!seen['n'] && setup->lab.protocol->slow)
		setup->sessions = SLOW_DEFAULT_SESSIONS;
	setup->lab.settings.allow_forgeable = true; /* nobody relies on this path */
	setup->size_the_filter = true;
	for (unsigned int i = 0; i < given.n_assignments; i++)
		if (strncmp(given.assignments[i], "replay_rate=", strlen("replay_rate=")) == 0)
			setup->size_the_filter = false;
	check_setup(setup);
	return seen['j'];
}

static void print_json(const struct bench_setup *setup, const struct bench_result *result)
{
	/* Every string is one of our own names, and needs no escaping. */
	printf("{\"version\": 1, \"protocol\": \"%s\", \"role\": \"%s\", \"hops\": %u, "
	       "\"payload\": %zu, \"sessions\": %" PRIu32 ", \"interleave\": %u, \"io\": \"%s\", "
	       "\"backend\": \"%s\", \"replay_rate\": %" PRIu64 ", \"packets\": %" PRIu64
	       ", \"accepted\": %" PRIu64 ", \"ns_per_packet\": %.2f, "
	       "\"best_ns_per_packet\": %.2f",
	       setup->lab.protocol->name, pv_role_name(setup->role), setup->lab.hops,
	       setup->payload_len, setup->sessions, setup->interleave,
	       setup->ring ? "ring" : "memory", result->backend, result->replay_rate,
	       result->packets, result->accepted, result->mean_ns, result->best_ns);
	if (result->prepared_ns != 0)
		printf(", \"precomputed_ns_per_packet\": %.2f", result->prepared_ns);
	puts("}");
}

static void print_text(const struct bench_setup *setup, const struct bench_result *result)
{
	const bool slow = setup->lab.protocol->slow;
	const double unit_ns = slow ? PV_NS_PER_US : 1;

	printf("%s %s, %u hops, %zu-byte payloads, %" PRIu32 " sessions, %s, %s\n"
	       "%.1f %s a packet (best %.1f), %.2f %s on one core with %s; accepted %" PRIu64
	       " of %" PRIu64 "\n",
	       setup->lab.protocol->name, pv_role_name(setup->role), setup->lab.hops,
	       setup->payload_len, setup->sessions, setup->ring ? "ring ports" : "in memory",
	       result->replay_rate != 0 ? "with replay filter" : "no replay filter",
	       result->mean_ns / unit_ns, slow ? "us" : "ns", result->best_ns / unit_ns,
	       1000 * unit_ns / result->mean_ns, slow ? "kpps" : "Mpps", result->backend,
	       result->accepted, result->packets);
	if (result->prepared_ns != 0)
		printf("%.1f %s a packet while what it precomputed when idle lasts\n",
		       result->prepared_ns / unit_ns, slow ? "us" : "ns");
}

int trafficgen_bench(int argc, char **argv)
{
	struct bench_result result;
	struct bench_setup setup;
	struct pv_error error;
	bool json = parse(argc, argv, &setup);
	int ret = setup.ring ? pv_eal_start_private(0, NULL, 0, &error) : 0;

	if (ret >= 0)
		ret = bench_run(&setup, &result, &error);
	pv_eal_stop();
	if (ret < 0)
		return pv_cli_status(ret, &error);
	(json ? print_json : print_text)(&setup, &result);
	if ((double)(result.packets - result.accepted) >
	    2 * result.group_size + TOLERATED_LOSS * (double)result.packets)
		ret = pv_fail(&error, EIO,
			      "packets were dropped as %s, so the figure does not hold",
			      pv_verdict_name(result.a_drop));
	return pv_cli_status(ret, &error);
}

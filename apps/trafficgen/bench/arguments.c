/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses and checks the command line of pv-trafficgen bench. */
#include <stdio.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/sample.h"
#include "apps/trafficgen/bench/arguments.h"
#include "apps/trafficgen/bench/bench.h"
#include "apps/trafficgen/bench/machine.h"
#include "apps/trafficgen/bench/plain.h"
#include "apps/trafficgen/bench/ring.h"
#include "apps/trafficgen/bench/samples.h"

#define DEFAULT_SESSIONS 256
#define SLOW_DEFAULT_SESSIONS 16
#define MAX_INTERLEAVE 64
#define MAX_SESSIONS 1000000
#define MAX_PACKETS UINT64_C(1000000000000)
#define MAX_LOSS_PERCENT 99

static const char help[] =
	"Usage: pv-trafficgen bench --protocol P --role ROLE --hops N --payload BYTES [OPTION]...\n"
	"Times one node of a path, over packets in memory. The packets are all different, and are\n"
	"prepared outside the timed part.\n\n" PV_CLI_LAB_HELP
	"  --role ROLE      source, router or destination; or setup, to time the in-band\n"
	"                   exchange that makes a session, with no --payload\n"
	"  --hop N          the router to time, from 1 (default: the middle one)\n"
	"  --payload BYTES  the size of the packets that are carried, a list that repeats, as\n"
	"                   480,1400,1400, or imix\n"
	"  --sizes-of FILE  take the sizes from a capture instead\n"
	"  --sessions N     how many sources send, in mixed order (default 256; Atomos 16)\n"
	"  --burst N        the packets that the node takes at once, 1 to 32 (default 32)\n"
	"  --cores N        run N workers of the node, which share its replay filter (default 1)\n"
	"  --io ring        time the whole worker loop, with frames on DPDK ring ports\n"
	"  --service        with --io ring, give the router an appliance that passes everything\n"
	"  --interleave N   mix the packets of N of Symphony's groups on the link (default 1)\n"
	"  --reorder PERCENT\n"
	"                   move packets to a random place in their group, on that link\n"
	"  --loss PERCENT   lose packets on the link before the node, 0 to 99\n"
	"  --invalid PERCENT\n"
	"                   break the proofs of packets on that link; the node must drop them\n"
	"  --cold           empty the node's caches before every packet, or group\n"
	"  --seconds S      how long to run, with the preparation (default 2)\n"
	"  --packets N      run for N packets instead; with --set replay_rate=R, the path's clock\n"
	"                   is paced at exactly R packets a second\n"
	"  --repeat N       run N times, and give each result and the median (default 1)\n"
	"  --subtasks       also split the node's time by operation and by cryptographic call\n"
	"  --baselines      also time the node with no validation, bursts of one and each back\n"
	"                   end, and the MAC and the hash beside OpenSSL's and intel-ipsec-mb's\n"
	"  --json, --csv    print the result in that form\n\n"
	"--protocol no-validation sends the same traffic with only the common header.\n"
	"The environment variables PATHVAL_AES (vaes512, vaes, aesni, portable) and PATHVAL_SHA\n"
	"(mixed, shani, avx512, avx2, portable) choose the back ends.\n\n"
	"Examples:\n"
	"  pv-trafficgen bench --protocol epic-l3 --role router --hops 8 --payload 1000\n"
	"  pv-trafficgen bench --protocol epic-l4 --role router --hops 8 --payload 1000 \\\n"
	"                      --set replay=off --io ring --baselines\n"
	"  pv-trafficgen bench --protocol symphony-pr --role router --hops 8 --payload 1000 \\\n"
	"                      --loss 5 --json\n"
	"  pv-trafficgen bench --protocol opt --role source --hops 8 --payload imix --repeat 9 --csv\n"
	"  pv-trafficgen bench --protocol opt --role setup --hops 8\n";

static const struct option known[] = {
	PV_CLI_LAB_OPTIONS,
	{ "role", required_argument, NULL, 'r' },
	{ "payload", required_argument, NULL, 'p' },
	{ "sizes-of", required_argument, NULL, 'z' },
	{ "hop", required_argument, NULL, 'd' },
	{ "reorder", required_argument, NULL, 'o' },
	{ "cold", no_argument, NULL, 'C' },
	{ "repeat", required_argument, NULL, 'R' },
	{ "subtasks", no_argument, NULL, 'T' },
	{ "csv", no_argument, NULL, 'v' },
	{ "sessions", required_argument, NULL, 'n' },
	{ "burst", required_argument, NULL, 'b' },
	{ "cores", required_argument, NULL, 'k' },
	{ "io", required_argument, NULL, 'i' },
	{ "service", no_argument, NULL, 'a' },
	{ "interleave", required_argument, NULL, 'w' },
	{ "loss", required_argument, NULL, 'l' },
	{ "invalid", required_argument, NULL, 'x' },
	{ "seconds", required_argument, NULL, 't' },
	{ "packets", required_argument, NULL, 'N' },
	{ "baselines", no_argument, NULL, 'B' },
	{ "json", no_argument, NULL, 'j' },
	PV_CLI_END,
};

/* Returns optarg as a percentage from 0 to @max, or exits with a usage error about @option. */
static double parse_percent(const char *option, unsigned int max)
{
	char *end;
	const double percent = strtod(optarg, &end);

	/* The percent sign may be left out, unlike in the shares of the other commands. */
	if (end == optarg || end != optarg + strspn(optarg, "0123456789.") ||
	    (*end != '\0' && strcmp(end, "%") != 0) || percent > max)
		pv_cli_misuse("%s: '%s' is not a number from 0 to %u", option, optarg, max);
	return percent;
}

/* Returns optarg, a number of seconds, in nanoseconds. Exits unless it is from 0.001 to 3600. */
static uint64_t parse_seconds(void)
{
	struct pv_error error;
	uint64_t duration_ns;
	char text[64];

	snprintf(text, sizeof(text), "%s%ss", optarg[0] == '.' ? "0" : "", optarg);
	if (pv_parse_duration(text, PV_NS_PER_MS, 3600 * PV_NS_PER_S, &duration_ns, &error) < 0)
		pv_cli_misuse("--seconds: '%s' is not a number from 0.001 to 3600", optarg);
	return duration_ns;
}

/* Stores the optarg of an @option that is not the lab's, or exits on a bad value. */
static void take_option(struct bench_arguments *arguments, int option)
{
	struct bench_setup *setup = &arguments->setup;
	struct pv_error error;

	switch (option) {
	case 'r':
		arguments->exchange = strcmp(optarg, "setup") == 0;
		if (!arguments->exchange && pv_parse_role(optarg, &setup->role, &error) < 0)
			pv_cli_misuse(
				"--role: '%s' is none of source, router, destination and setup",
				optarg);
		break;
	case 'p':
		pv_sizes_clear(&setup->sizes);
		if (pv_sizes_parse(optarg, 0, &setup->sizes, &error) < 0)
			pv_cli_misuse("--payload: %s", error.message);
		arguments->sizes = optarg;
		break;
	case 'z':
		arguments->sizes = optarg;
		break;
	case 'd':
		setup->hop = (unsigned int)pv_cli_number("--hop", 0, PV_MAX_HOPS);
		break;
	case 'o':
		setup->reorder_percent = parse_percent("--reorder", 100);
		break;
	case 'R':
		arguments->repeat = (unsigned int)pv_cli_number("--repeat", 1, BENCH_MAX_SAMPLES);
		break;
	case 'n':
		setup->sessions = (uint32_t)pv_cli_number("--sessions", 1, MAX_SESSIONS);
		break;
	case 'b':
		setup->burst = (unsigned int)pv_cli_number("--burst", 1, PV_BURST);
		break;
	case 'k':
		setup->cores = (unsigned int)pv_cli_number("--cores", 1, PV_MAX_WORKERS);
		break;
	case 'i':
		setup->ring = strcmp(optarg, "ring") == 0;
		if (!setup->ring && strcmp(optarg, "memory") != 0)
			pv_cli_misuse("--io: '%s' is neither ring nor memory", optarg);
		break;
	case 'w':
		setup->interleave = (unsigned int)pv_cli_number("--interleave", 1, MAX_INTERLEAVE);
		break;
	case 'l':
		setup->loss_percent = parse_percent("--loss", MAX_LOSS_PERCENT);
		break;
	case 'x':
		setup->invalid_percent = parse_percent("--invalid", 100);
		break;
	case 't':
		setup->duration_ns = parse_seconds();
		break;
	case 'N':
		setup->packets = pv_cli_number("--packets", 1, MAX_PACKETS);
		break;
	default:
		break;
	}
}

/* Exits if --loss, --reorder or --invalid makes no sense for the timed node. */
static void check_link(const struct bench_setup *setup)
{
	if (setup->role == PV_ROLE_SOURCE &&
	    (setup->loss_percent != 0 || setup->invalid_percent != 0))
		pv_cli_misuse("%s: no link leads to a source; give --role router or destination",
			      setup->loss_percent != 0 ? "--loss" : "--invalid");
	if (setup->role == PV_ROLE_SOURCE && setup->reorder_percent != 0)
		pv_cli_misuse(
			"--reorder: no link leads to a source; give --role router or destination");
	if (setup->role == PV_ROLE_ROUTER && setup->invalid_percent != 0 &&
	    setup->lab.protocol->routers_verify_nothing)
		pv_cli_misuse(
			"--invalid: the routers of %s verify nothing; give --role destination",
			setup->lab.protocol->name);
}

/* Exits if the payload is too short, or the sessions or cores too many, for --io ring. */
static void check_ring(const struct bench_setup *setup)
{
	for (size_t i = 0; i < PV_MAX(setup->sizes.count, 1); i++)
		if (pv_sizes_at(&setup->sizes, i) < PV_SAMPLE_MIN_LEN)
			pv_cli_misuse(
				"--payload: --io ring carries IP packets, of %d bytes or more",
				PV_SAMPLE_MIN_LEN);
	if (setup->sessions > BENCH_RING_MAX_SESSIONS)
		pv_cli_misuse("--sessions: --io ring takes at most %d", BENCH_RING_MAX_SESSIONS);
	if (setup->cores > BENCH_RING_MAX_CORES)
		pv_cli_misuse("--cores: --io ring takes at most %d", BENCH_RING_MAX_CORES);
}

/*
 * Exits if the payload, cores, length of the run, link faults or --io ring do not suit the
 * path's @params or this machine.
 */
static void check_traffic(const struct bench_setup *setup, const struct pv_params *params)
{
	const size_t max_len = params->mtu - params->protocol->format.header_len(params);
	struct pv_error error;

	if (setup->sizes.longest > max_len)
		pv_cli_misuse("--payload: this path carries at most %zu bytes; raise --mtu",
			      max_len);
	if (setup->cores > bench_cpu_count())
		pv_cli_misuse("--cores: this process may use only %u; give no more than that",
			      bench_cpu_count());
	if (bench_check_epochs(setup, &error) < 0)
		pv_cli_misuse("%s", error.message);
	check_link(setup);
	if (setup->service && (setup->role != PV_ROLE_ROUTER || !setup->ring))
		pv_cli_misuse(
			"--service: it is part of a router's loop; give --role router --io ring");
	if (setup->service && pv_check_service_protocol(params->protocol, "a router", &error) < 0)
		pv_cli_misuse("--service: %s", error.message);
	if (setup->ring)
		check_ring(setup);
}

/* Exits if an option is missing or conflicts with another. @seen is indexed by option letter. */
static void check_given(const struct bench_arguments *arguments, const bool *seen)
{
	if (!seen['r'])
		pv_cli_misuse("--role is missing");
	if (!seen['p'] && !seen['z'] && !arguments->exchange)
		pv_cli_misuse("--payload is missing");
	for (const struct option *option = known; option->name != NULL; option++)
		if (arguments->exchange && seen[option->val] &&
		    strchr("nbkiawlxNBzdoCRT", option->val))
			pv_cli_misuse("--%s: --role setup sends no traffic; leave it out",
				      option->name);
	if (seen['t'] && seen['N'])
		pv_cli_misuse("--packets and --seconds each end the run; give only one");
	if (seen['p'] && seen['z'])
		pv_cli_misuse("--payload and --sizes-of both give the sizes; leave one out");
	if (seen['j'] && seen['v'])
		pv_cli_misuse("--json and --csv both give the form; leave one out");
	if (arguments->setup.lab.protocol == &bench_plain &&
	    (arguments->exchange || arguments->setup.invalid_percent != 0))
		pv_cli_misuse("%s: %s has no keys and no proofs; choose a protocol",
			      arguments->exchange ? "--role setup" : "--invalid", bench_plain.name);
	if ((seen['C'] || seen['T']) && arguments->setup.cores > 1)
		pv_cli_misuse("%s times one core; leave out --cores",
			      seen['C'] ? "--cold" : "--subtasks");
	if (seen['C'] && arguments->setup.ring)
		pv_cli_misuse("--cold times a worker in memory; leave out --io ring");
}

/* Sets the position of the timed node unless it was @given, and exits if the role is not there. */
static void place_node(struct bench_setup *setup, bool given)
{
	const unsigned int hops = setup->lab.hops;
	const unsigned int end = setup->role == PV_ROLE_SOURCE ? 0 : hops;

	if (setup->role != PV_ROLE_ROUTER) {
		if (given && setup->hop != end)
			pv_cli_misuse("--hop: the %s is at hop %u; give --role router",
				      pv_role_name(setup->role), end);
		setup->hop = end;
	} else if (hops < 2) {
		pv_cli_misuse("a path of 1 hop has no router; give --hops 2 or more");
	} else if (!given) {
		setup->hop = hops / 2;
	} else if (setup->hop == 0 || setup->hop >= hops) {
		pv_cli_misuse("--hop: the routers of this path are at hops 1 to %u", hops - 1);
	}
}

/* Completes the setup for a node of the path with @params, and exits if it makes no sense. */
static int fit_traffic(struct bench_arguments *arguments, const struct pv_params *params,
		       const bool *seen, struct pv_error *error)
{
	struct bench_setup *setup = &arguments->setup;
	const struct pv_format_ops *format = &params->protocol->format;

	place_node(setup, seen['d']);
	if (seen['z'] && pv_cli_sizes_of(&setup->sizes, arguments->sizes, params, error) < 0)
		return -EINVAL;
	if (seen['C'])
		setup->cold_round = format->group_size != NULL ? format->group_size(params) : 1;
	check_traffic(setup, params);
	return 0;
}

int bench_arguments_parse(int argc, char **argv, struct bench_arguments *arguments,
			  struct pv_error *error)
{
	struct bench_setup *setup = &arguments->setup;
	bool seen[UINT8_MAX] = { false };
	struct pv_cli_lab *given = &arguments->given;
	struct pv_params params;
	int option;

	*arguments = (struct bench_arguments){ .setup = { .sessions = DEFAULT_SESSIONS,
							  .interleave = 1,
							  .burst = PV_BURST,
							  .cores = 1,
							  .size_the_filter = true,
							  .duration_ns = 2 * PV_NS_PER_S },
					       .given.unlisted = &bench_plain,
					       .repeat = 1 };
	while ((option = pv_cli_next(argc, argv, known, help)) != -1) {
		seen[option] = true;
		pv_cli_lab_option(given, option);
		take_option(arguments, option);
	}
	pv_cli_no_operands(argc, argv);
	pv_cli_lab_finish(given, &setup->lab);
	arguments->baselines = seen['B'];
	arguments->subtasks = seen['T'];
	arguments->json = seen['j'];
	arguments->csv = seen['v'];
	setup->service = seen['a'];
	check_given(arguments, seen);
	if (!seen['n'] && setup->lab.protocol->slow)
		setup->sessions = SLOW_DEFAULT_SESSIONS;
	setup->lab.settings.allow_forgeable = true; /* this path carries only test traffic */
	setup->lab.settings.has_service = setup->service;
	for (unsigned int i = 0; i < given->n_assignments; i++)
		if (strncmp(given->assignments[i], "replay_rate=", strlen("replay_rate=")) == 0)
			setup->size_the_filter = false;
	if (pv_lab_params(&setup->lab, &params, error) < 0)
		pv_cli_misuse("%s", error->message);
	return arguments->exchange ? 0 : fit_traffic(arguments, &params, seen, error);
}

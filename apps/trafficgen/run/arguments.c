/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses and checks the command line of pv-trafficgen run. */
#include <math.h>
#include <sched.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/run/arguments.h"
#include "dataplane/eal/eal.h"
#include "util/parse.h"

#define DEFAULT_PAYLOAD_LEN 1000
#define DEFAULT_FLOWS 256
#define DEFAULT_MEMORY_MB 1024
#define MAX_MEMORY_MB 262144 /* a round numbers its packets in 32 bits */
#define MAX_RATE 1e9

static const char help[] =
	"Usage: pv-trafficgen run --protocol P --hops N [OPTION]...\n"
	"       pv-trafficgen run --lab DIR --port DEVICE [--port DEVICE] [OPTION]... [-- EAL...]\n"
	"Sends valid packets to one node of a path through DPDK ports, and checks what comes\n"
	"back. The first form starts that node itself, over memif, and needs no NIC, root or\n"
	"hugepages. It exits with 1 if the device does something wrong. Loss is only reported.\n"
	"\nA path and a device of its own:\n" PV_CLI_LAB_HELP "\nOr yours:\n"
	"  --lab DIR        the folder from 'pvctl lab' that the device has its files from\n"
	"  --port DEVICE    a PCI address or a DPDK driver's arguments: first the port that sends\n"
	"                   to the device, then the one that it forwards to, if that is another\n"
	"\nWith either:\n"
	"  --hop N          the device: 0 is the source, and the last hop the destination\n"
	"                   (default: the middle one)\n"
	"  --plain          the device only forwards frames; the first form starts dpdk-testpmd\n"
	"  --rate PPS       packets a second, as 5000, 200k or 1.5M (default: as fast as it goes)\n"
	"  --search         find the highest rate without loss, up to --rate\n"
	"  --seconds S      of sending, in each trial (default 2)\n"
	"  --payload BYTES  the size of the IP packets that are carried (default 1000), a list\n"
	"                   that repeats, as 480,1400,1400, or imix\n"
	"  --sizes-of FILE  take the sizes from a capture instead\n"
	"  --flows N        1 to 16384 (default 256, rounded up to a multiple of --sessions)\n"
	"  --sessions N     spread the flows over that many sessions, up to 4096 (default 1)\n"
	"  --invalid SHARE  of the packets get a wrong proof, as 1% or 0.01\n"
	"  --loss SHARE     are lost on their way to the device\n"
	"  --reorder SHARE  are overtaken by the next one; up to 50%\n"
	"  --cores LIST     the CPUs that prepare, send and receive, as 2,4-6 (default: one)\n"
	"  --memory MB      for packets that are prepared ahead (default 1024)\n"
	"  --json, --csv    print the result in that form\n"
	"\nExamples:\n"
	"  pv-trafficgen run --protocol epic-l3 --hops 8 --payload 1000\n"
	"  pv-trafficgen run --protocol epic-l3 --hops 8 --payload 1000 --plain\n"
	"  pv-trafficgen run --protocol opt --hops 4 --payload imix --rate 500k --invalid 1%\n"
	"  sudo pv-trafficgen run --lab lab --hop 1 --port 0000:01:00.0 --port 0000:01:00.1 \\\n"
	"                         --cores 2-5 --search --json\n";

/* Reads the decimal number that the option's argument starts with. Returns the rest, or NULL. */
static const char *read_decimal(double *value)
{
	const size_t len = strspn(optarg, "0123456789.");
	char *end;

	*value = strtod(optarg, &end);
	return len != 0 && end == optarg + len ? end : NULL;
}

/* Returns optarg, such as 5000, 200k or 1.5M, in packets a second. Exits on a bad value. */
static uint64_t parse_rate(void)
{
	static const char *const units[] = { "", "k", "M" };
	static const double factors[] = { 1, 1e3, 1e6 };
	double rate;
	const char *rest = read_decimal(&rate);
	const int unit = rest != NULL ? pv_find_word(rest, units, PV_COUNT(units)) : -1;

	if (unit < 0 || rate * factors[unit] < 1 || rate * factors[unit] > MAX_RATE)
		pv_cli_misuse("--rate: '%s' is not from 1 to 1000M packets a second; write it like "
			      "200k, or leave it out to send as fast as it goes",
			      optarg);
	return (uint64_t)llround(rate * factors[unit]);
}

/* Returns optarg, a number of seconds, in nanoseconds. Exits unless it is from 0.001 to 86400. */
static uint64_t parse_seconds(void)
{
	double seconds;
	const char *rest = read_decimal(&seconds);

	if (rest == NULL || *rest != '\0' || seconds < 0.001 || seconds > 86400)
		pv_cli_misuse("--seconds: '%s' is not a number from 0.001 to 86400", optarg);
	return (uint64_t)llround(seconds * PV_NS_PER_S);
}

/* Returns optarg, such as 1% or 0.01, as a fraction up to @max. Exits on a bad value. */
static double parse_share(const char *option, double max)
{
	double share;
	const char *rest = read_decimal(&share);
	const bool percent = rest != NULL && strcmp(rest, "%") == 0;

	share /= percent ? 100 : 1;
	if (rest == NULL || (*rest != '\0' && !percent) || share > max)
		pv_cli_misuse("%s: '%s' is not a share from 0 to %g%%; write it like 1%% or 0.01",
			      option, optarg, 100 * max);
	return share;
}

/*
 * Stores @option and its optarg in @args, or exits on a bad value. It ignores the lab options and
 * those without an argument.
 */
static void take_option(struct run_arguments *args, int option)
{
	struct pv_error error;

	switch (option) {
	case 'l':
		args->folder = optarg;
		break;
	case 'o':
		if (args->n_ports == PV_COUNT(args->ports))
			pv_cli_misuse("--port: give one or two");
		if (strlen(optarg) >= PV_DEVICE_SIZE)
			pv_cli_misuse("--port: give at most %d characters", PV_DEVICE_SIZE - 1);
		args->ports[args->n_ports++] = optarg;
		break;
	case 'd':
		args->hop = (unsigned int)pv_cli_number("--hop", 0, PV_MAX_HOPS);
		break;
	case 'r':
		args->rate = parse_rate();
		break;
	case 't':
		args->duration_ns = parse_seconds();
		break;
	case 'p':
		pv_sizes_clear(&args->sizes);
		if (pv_sizes_parse(optarg, PV_SIZES_MIN_LEN, &args->sizes, &error) < 0)
			pv_cli_misuse("--payload: %s", error.message);
		break;
	case 'z':
		args->capture = optarg;
		break;
	case 'f':
		args->flows = (unsigned int)pv_cli_number("--flows", 1, RUN_MAX_FLOWS);
		break;
	case 'N':
		args->sessions = (unsigned int)pv_cli_number("--sessions", 1, PV_LAB_MAX_SESSIONS);
		break;
	case 'I':
		args->faults.invalid = parse_share("--invalid", 1);
		break;
	case 'L':
		args->faults.loss = parse_share("--loss", 1);
		break;
	case 'R':
		args->faults.reorder = parse_share("--reorder", 0.5);
		break;
	case 'C':
		if (pv_parse_cores(optarg, &args->cores, &error) < 0)
			pv_cli_misuse("--cores: %s", error.message);
		break;
	case 'm':
		args->memory_len = pv_cli_number("--memory", 1, MAX_MEMORY_MB) << 20;
		break;
	default:
		break;
	}
}

/*
 * Checks --cores, or without it takes the first CPU that the process may use. Exits if the cores
 * are unusable, or outnumber the flows.
 */
static void choose_cores(struct run_arguments *args)
{
	struct pv_cores *cores = &args->cores;
	struct pv_error error;
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (uint16_t cpu = 0; cores->count == 0 && cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			cores->cpu[cores->count++] = cpu;
	if (pv_eal_check_cores(cores, &error) < 0)
		pv_cli_misuse("--cores: %s", error.message);
	if (args->flows < cores->count)
		pv_cli_misuse("--flows: each core sends flows of its own; give at least %u",
			      cores->count);
}

/* Exits if options contradict each other. @seen is indexed by an option's letter. */
static void refuse_conflicts(const bool *seen)
{
	if (seen['l'] && (seen['P'] || seen['H'] || seen['M'] || seen['S']))
		pv_cli_misuse("--lab has its own path; give --protocol, --hops, --mtu and --set to "
			      "'pvctl lab' instead");
	if (seen['l'] != seen['o'])
		pv_cli_misuse("--lab and --port go together");
	if (seen['p'] && seen['z'])
		pv_cli_misuse("--payload and --sizes-of both give the sizes; leave one out");
	if (seen['j'] && seen['v'])
		pv_cli_misuse("--json and --csv both give the form; leave one out");
	if (seen['n'] && seen['I'])
		pv_cli_misuse("--invalid: a --plain device checks nothing; leave one out");
}

void run_arguments_parse(struct run_arguments *args, int argc, char **argv)
{
	static const struct option options[] = {
		PV_CLI_LAB_OPTIONS,
		{ "lab", required_argument, NULL, 'l' },
		{ "port", required_argument, NULL, 'o' },
		{ "hop", required_argument, NULL, 'd' },
		{ "plain", no_argument, NULL, 'n' },
		{ "rate", required_argument, NULL, 'r' },
		{ "search", no_argument, NULL, 's' },
		{ "seconds", required_argument, NULL, 't' },
		{ "payload", required_argument, NULL, 'p' },
		{ "sizes-of", required_argument, NULL, 'z' },
		{ "flows", required_argument, NULL, 'f' },
		{ "sessions", required_argument, NULL, 'N' },
		{ "invalid", required_argument, NULL, 'I' },
		{ "loss", required_argument, NULL, 'L' },
		{ "reorder", required_argument, NULL, 'R' },
		{ "cores", required_argument, NULL, 'C' },
		{ "memory", required_argument, NULL, 'm' },
		{ "json", no_argument, NULL, 'j' },
		{ "csv", no_argument, NULL, 'v' },
		PV_CLI_END,
	};
	bool seen[UINT8_MAX] = { false };
	struct pv_cli_lab given = { 0 };
	int option, n_own = 1;

	*args = (struct run_arguments){ .duration_ns = 2 * PV_NS_PER_S,
					.memory_len = (size_t)DEFAULT_MEMORY_MB << 20,
					.sessions = 1 };
	pv_sizes_fixed(&args->sizes, DEFAULT_PAYLOAD_LEN);
	while (n_own < argc && strcmp(argv[n_own], "--") != 0)
		n_own++;
	args->n_eal_args = PV_MAX(argc - n_own - 1, 0);
	args->eal_args = argv + argc - args->n_eal_args;
	pv_eal_help_if_asked(args->eal_args, args->n_eal_args);

	while ((option = pv_cli_next(n_own, argv, options, help)) != -1) {
		seen[option] = true;
		pv_cli_lab_option(&given, option);
		take_option(args, option);
	}
	pv_cli_no_operands(n_own, argv);
	refuse_conflicts(seen);
	if (!seen['f'])
		args->flows = PV_ROUND_UP(DEFAULT_FLOWS, args->sessions);
	if (args->flows < args->sessions)
		pv_cli_misuse("--flows: each session needs one; give at least %u", args->sessions);
	choose_cores(args);
	args->hop_given = seen['d'];
	args->plain = seen['n'];
	args->search = seen['s'];
	args->format = seen['j'] ? RUN_JSON : seen['v'] ? RUN_CSV : RUN_TABLE;
	if (args->folder != NULL)
		return;
	if (args->n_eal_args != 0)
		pv_cli_misuse("arguments after -- are for your own ports; add --lab and --port");
	pv_cli_lab_finish(&given, &args->lab);
	args->lab.extra_paths = args->sessions - 1;
	/* This path carries only test traffic, so a forgeable protocol does no harm. */
	if (pv_lab_set(&args->lab, "allow_forgeable=true", &(struct pv_error){ "" }) < 0)
		abort();
}

void run_arguments_fit(struct run_arguments *args, const struct pv_params *params)
{
	const struct pv_protocol *protocol = params->protocol;
	const size_t room = params->mtu - protocol->format.header_len(params);

	if (!args->hop_given)
		args->hop = PV_MAX(params->hops / 2, 1);
	if (args->hop > params->hops)
		pv_cli_misuse("--hop: this path ends at hop %u; give 0 to %u", params->hops,
			      params->hops);
	if (args->capture == NULL && args->sizes.longest > room)
		pv_cli_misuse("--payload: this path carries at most %zu bytes, not %u; lower it, "
			      "or raise the lab's --mtu",
			      room, args->sizes.longest);
	if (args->faults.invalid != 0 && args->hop == 0)
		pv_cli_misuse("--invalid: a source is sent no proofs; choose another --hop");
	if (args->faults.invalid != 0 && protocol->routers_verify_nothing &&
	    args->hop != params->hops)
		pv_cli_misuse("--invalid: routers of %s verify nothing; test the destination, with "
			      "--hop %u",
			      protocol->name, params->hops);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the options of pv-sim, and records them for its results. */
#include "apps/sim/arguments.h"
#include "protocols/list.h"

#define MAX_SECONDS (7 * 86400)
#define MAX_RATE_PPS 1e9

static const char help[] =
	"Usage: pv-sim --topology FILE --protocol P [OPTION]...\n"
	"       pv-sim --hops N --protocol P [OPTION]...\n"
	"Runs a network of real nodes on virtual time. They set up their paths in band, and then\n"
	"carry traffic past any faults. The same options give the same results.\n\n"
	"  --topology FILE  a graph in GML or GraphML, or a topology file of 'pvctl lab'\n"
	"  --hops N         a line instead: a source, N-1 routers and a destination, 1 to 32\n"
	"  --protocol P     one of those that 'pvctl protocols' lists\n"
	"  --set KEY=VALUE  a protocol option (mode=hard) or a setting (replay=off, skew=2s)\n"
	"  --seconds S      how long the traffic lasts (default 10, or the whole capture)\n"
	"  --seed N         of the paths, keys, traffic, losses and faults (default 1)\n"
	"  --json           print the summary as JSON\n"
	"  --out FOLDER     also write run.json, and CSV tables of packets, paths, nodes, faults\n"
	"                   and the nodes' logs\n\n"
	"Paths and links:\n"
	"  --paths N        how many random pairs of a graph's nodes get a path (default: all,\n"
	"                   but at most 200)\n"
	"  --matrix FILE    the pairs and their demands instead, in CSV\n"
	"  --backups        each path of a graph gets a backup\n"
	"  --mtu BYTES      of each link\n"
	"  --link SETTINGS  of all links or one, as in delay=5ms,rate=1G,loss=1%,jitter=1ms,\n"
	"                   reorder=1%,queue=50ms,between=NODE/NODE; it may be repeated\n\n"
	"Traffic:\n"
	"  --rate PPS       packets a second on all paths together (default 1000)\n"
	"  --arrivals A     poisson (default) or constant\n"
	"  --sizes SIZES    of the inner packets, as in 1000 (default) or imix\n"
	"  --capture FILE   take the times, sizes and flows from a capture instead\n\n"
	"Faults:\n"
	"  --fault KIND[,KEY=VALUE]...  a cheating router, or a failure; it may be repeated\n"
	"      drop, alter, replay  the router does that to data\n"
	"      skip                 it sends data around the next router\n"
	"      collude              the same, with the source's keys; or with=NODE, around all\n"
	"                           routers up to that one\n"
	"      detour               it sends data by a node off the path, or by with=NODE\n"
	"      cut                  the node, or the link between=NODE/NODE, carries nothing\n"
	"    The keys are node (default: where most paths are hit), share (100%), from (0s), until\n"
	"    and, for the delay of a replay, after (10ms).\n\n"
	"Examples:\n"
	"  pv-sim --topology Abilene.gml --protocol epic-l3 --seconds 10 --seed 1\n"
	"  pv-sim --hops 6 --protocol opt --seconds 15 --fault alter,node=r2,share=20% --out run\n";

/* Returns the current option's argument as a number above 0, or exits. */
static double positive_number(const char *option, double max)
{
	char *end;
	const double number = strtod(optarg, &end);

	if (end == optarg || *end != '\0' || !(number >= 1e-6 && number <= max))
		pv_cli_misuse("%s: '%s' is not a number from 0.000001 to %.0f", option, optarg,
			      max);
	return number;
}

static void read_option(struct sim_arguments *arguments, int option)
{
	struct pv_sim_traffic_settings *traffic = &arguments->traffic;
	struct pv_sim_map_settings *map = &arguments->map;

	switch (option) {
	case 't':
		map->file = optarg;
		break;
	case 's':
		traffic->duration_ns =
			(uint64_t)(positive_number("--seconds", MAX_SECONDS) * PV_NS_PER_S + 0.5);
		break;
	case 'e':
		map->seed = pv_cli_number("--seed", 0, INT64_MAX);
		break;
	case 'j':
		arguments->json = true;
		break;
	case 'o':
		arguments->folder = optarg;
		break;
	case 'p':
		map->paths = (unsigned int)pv_cli_number("--paths", 1, PV_TOPOLOGY_MAX_PATHS);
		break;
	case 'm':
		map->matrix = optarg;
		break;
	case 'b':
		map->backups = true;
		break;
	case 'l':
		if (map->n_links == PV_COUNT(arguments->links))
			pv_cli_misuse("more than %zu times --link", map->n_links);
		arguments->links[map->n_links++] = optarg;
		break;
	case 'r':
		traffic->rate_pps = positive_number("--rate", MAX_RATE_PPS);
		break;
	case 'a':
		traffic->arrivals = optarg;
		break;
	case 'z':
		traffic->sizes = optarg;
		break;
	case 'C':
		traffic->capture = optarg;
		break;
	case 'f':
		if (arguments->n_faults == PV_COUNT(arguments->faults))
			pv_cli_misuse("more than %u times --fault", arguments->n_faults);
		arguments->faults[arguments->n_faults++] = optarg;
		break;
	default:
		pv_cli_lab_option(&arguments->lab, option);
	}
}

void sim_read_arguments(int argc, char **argv, struct sim_arguments *arguments)
{
	static const struct option options[] = {
		PV_CLI_LAB_OPTIONS,
		{ "topology", required_argument, NULL, 't' },
		{ "seconds", required_argument, NULL, 's' },
		{ "seed", required_argument, NULL, 'e' },
		{ "json", no_argument, NULL, 'j' },
		{ "out", required_argument, NULL, 'o' },
		{ "paths", required_argument, NULL, 'p' },
		{ "matrix", required_argument, NULL, 'm' },
		{ "backups", no_argument, NULL, 'b' },
		{ "link", required_argument, NULL, 'l' },
		{ "rate", required_argument, NULL, 'r' },
		{ "arrivals", required_argument, NULL, 'a' },
		{ "sizes", required_argument, NULL, 'z' },
		{ "capture", required_argument, NULL, 'C' },
		{ "fault", required_argument, NULL, 'f' },
		PV_CLI_END,
	};
	struct pv_sim_map_settings *map = &arguments->map;
	const struct pv_cli_lab *lab = &arguments->lab;
	struct pv_error error;
	int option;

	map->seed = 1;
	while ((option = pv_cli_next(argc, argv, options, help)) != -1)
		read_option(arguments, option);
	pv_cli_no_operands(argc, argv);
	if ((map->file != NULL) == (lab->hops != 0))
		pv_cli_misuse("give either --topology, or --hops for a line");
	if (lab->protocol != NULL &&
	    (map->protocol = pv_protocol_find(lab->protocol, &error)) == NULL)
		pv_cli_misuse("--protocol: %s", error.message);
	map->hops = lab->hops;
	map->mtu = lab->mtu;
	map->assignments = lab->assignments;
	map->n_assignments = lab->n_assignments;
	map->links = arguments->links;
	arguments->traffic.seed = map->seed;
	map->packet_len = pv_sim_traffic_packet_len(&arguments->traffic);
}

static json_t *text_or_null(const char *text)
{
	return text != NULL ? pv_json_message(text) : json_null();
}

static json_t *number_or_null(unsigned int number)
{
	return number != 0 ? json_integer(number) : json_null();
}

static json_t *list_of(const char *const *texts, size_t count)
{
	json_t *list = json_array();
	int failed = 0;

	for (size_t i = 0; i < count; i++)
		failed |= json_array_append_new(list, pv_json_message(texts[i]));
	return pv_json_unless(list, failed);
}

json_t *sim_settings_json(const struct sim_arguments *arguments)
{
	const struct pv_sim_traffic_settings *traffic = &arguments->traffic;
	const struct pv_sim_map_settings *map = &arguments->map;

	/* clang-format off */
	return json_pack("{so so so so sf sI so so sb so so so so so so so}",
		"topology", text_or_null(map->file),
		"hops", number_or_null(map->hops),
		"protocol", text_or_null(arguments->lab.protocol),
		"set", list_of(map->assignments, map->n_assignments),
		"seconds", (double)traffic->duration_ns / PV_NS_PER_S,
		"seed", (json_int_t)map->seed,
		"paths", number_or_null(map->paths),
		"matrix", text_or_null(map->matrix),
		"backups", map->backups,
		"mtu", number_or_null(map->mtu),
		"link", list_of(map->links, map->n_links),
		"rate", traffic->capture == NULL ? json_real(traffic->rate_pps) : json_null(),
		"arrivals", text_or_null(traffic->arrivals),
		"sizes", text_or_null(traffic->sizes),
		"capture", text_or_null(traffic->capture),
		"fault", list_of(arguments->faults, arguments->n_faults));
	/* clang-format on */
}

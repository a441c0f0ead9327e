/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl lab: writes the files of a ready network from a line of nodes or a topology file. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "lab/lab_files.h"
#include "lab/topology_read.h"
#include "protocols/list.h"

static const char help[] =
	"Usage: pvctl lab DIR --protocol P --hops N [OPTION]...\n"
	"       pvctl lab DIR --topology FILE [OPTION]...\n"
	"Writes a ready network into DIR: network.yaml, and each node's configuration, key and\n"
	"sessions. With --hops, the nodes are src, r1 ... r(N-1) and dst, and their one path carries\n"
	"all of IPv4 and IPv6.\n\n" PV_CLI_LAB_HELP
	"  --topology FILE  the sites, routers, links and paths, in YAML. --protocol, --mtu and\n"
	"                   --set replace the file's defaults\n"
	"  --sessions N     with --hops, that many paths along the line, for 'pv-trafficgen run'\n"
	"  --firewall NAME  that router hands its packets to a firewall, which scripts/netlab makes\n"
	"  --encapsulation E  of each link: udp (default), ip or ethernet\n"
	"  --ipv6           links have IPv6 addresses\n"
	"  --vlan N         links have this tag\n"
	"  --in-band        no session files: on live ports the nodes set up their own\n"
	"\nExample:\n"
	"  pvctl lab lab --protocol epic-l3 --hops 2\n"
	"  pv-source      -c lab/src.yaml --read in.pcap --write 0.pcap\n"
	"  pv-router      -c lab/r1.yaml  --read 0.pcap  --write 1.pcap\n"
	"  pv-destination -c lab/dst.yaml --read 1.pcap  --write out.pcap\n";

/*
 * Reads the options into @given, and those that only this command has into @own. Returns the name
 * of the topology file, or NULL.
 */
static const char *read_options(int argc, char **argv, struct pv_cli_lab *given, struct pv_lab *own)
{
	static const struct option options[] = {
		PV_CLI_LAB_OPTIONS,
		{ "topology", required_argument, NULL, 't' },
		{ "sessions", required_argument, NULL, 'n' },
		{ "firewall", required_argument, NULL, 'f' },
		{ "encapsulation", required_argument, NULL, 'e' },
		{ "ipv6", no_argument, NULL, '6' },
		{ "vlan", required_argument, NULL, 'v' },
		{ "in-band", no_argument, NULL, 'i' },
		PV_CLI_END,
	};
	const char *file = NULL;
	struct pv_error error;
	int option;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		pv_cli_lab_option(given, option);
		if (option == 'e' &&
		    pv_parse_encapsulation(optarg, &own->encapsulation, &error) < 0)
			pv_cli_misuse("--encapsulation: %s", error.message);
		if (option == 'v')
			own->vlan = (uint16_t)pv_cli_number("--vlan", 1, PV_MAX_VLAN);
		if (option == 'f' && own->n_firewalls == PV_COUNT(own->firewalls))
			pv_cli_misuse("more than %zu times --firewall", PV_COUNT(own->firewalls));
		if (option == 'f')
			own->firewalls[own->n_firewalls++] = optarg;
		if (option == 'n')
			own->extra_paths =
				(unsigned int)pv_cli_number("--sessions", 1, PV_LAB_MAX_SESSIONS) -
				1;
		if (option == 't')
			file = optarg;
		own->ipv6 |= option == '6';
		own->in_band |= option == 'i';
	}
	if (own->ipv6 && own->encapsulation == PV_IN_ETHERNET)
		pv_cli_misuse("--ipv6: links in ethernet have no IP addresses");
	if (optind != argc - 1)
		pv_cli_misuse("name one folder for the lab");
	if (file != NULL && given->hops != 0)
		pv_cli_misuse(
			"--hops makes a line, and --topology another shape; give one of them");
	if (file != NULL && own->extra_paths != 0)
		pv_cli_misuse("--sessions is for a line; list a topology's paths in its file");
	return file;
}

/* Loads the topology @file, with the options of the command line on top. */
static int load(struct pv_topology *topology, const char *file, const struct pv_cli_lab *given,
		struct pv_lab *lab, struct pv_error *error)
{
	if (given->protocol != NULL &&
	    (lab->protocol = pv_protocol_find(given->protocol, error)) == NULL)
		pv_cli_misuse("--protocol: %s", error->message);
	lab->mtu = given->mtu;
	return pv_topology_load(topology, file, lab, given->assignments, given->n_assignments,
				error);
}

static void print_summary(const char *folder, const struct pv_topology *topology)
{
	const struct pv_lab *lab = &topology->lab;

	if (pv_topology_is_line(topology))
		printf("%s: %s over %u hop%s", folder, lab->protocol->name, lab->hops,
		       lab->hops == 1 ? "" : "s");
	else
		printf("%s: %zu nodes with %zu link%s and %zu path%s", folder, topology->n_nodes,
		       topology->n_links, topology->n_links == 1 ? "" : "s", topology->n_paths,
		       topology->n_paths == 1 ? "" : "s");
	printf(", for packets of up to %zu bytes\n", topology->packet_len);
}

/* Runs pvctl lab: writes the lab's files, and prints a summary. Returns the exit status. */
int pvctl_lab(int argc, char **argv)
{
	struct pv_cli_lab given = { 0 };
	struct pv_topology topology;
	struct pv_error error;
	struct pv_lab lab;
	const char *file;
	int ret;

	pv_lab_init(&lab, NULL, 0);
	file = read_options(argc, argv, &given, &lab);
	if (file != NULL) {
		ret = load(&topology, file, &given, &lab, &error);
	} else {
		pv_cli_lab_apply(&given, &lab);
		ret = pv_topology_of_line(&topology, &lab, &error);
	}
	if (ret == 0)
		ret = pv_topology_write(&topology, argv[optind], pv_clock_ns(CLOCK_REALTIME),
					&error);
	if (ret == 0)
		print_summary(argv[optind], &topology);
	pv_topology_clear(&topology);
	return pv_cli_status(ret, &error);
}

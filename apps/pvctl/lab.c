/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl lab: writes the files of a ready network with one path. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "lab/lab_files.h"

static const char help[] =
	"Usage: pvctl lab DIR --protocol P --hops N [OPTION]...\n"
	"Writes a ready network into DIR: network.yaml, and the configuration, key and sessions\n"
	"of src, r1 ... r(N-1) and dst. Its one path carries all of IPv4 and IPv6.\n\n" PV_CLI_LAB_HELP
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

/* Reads the options into @given, and those that only this command has into @own. */
static void read_options(int argc, char **argv, struct pv_cli_lab *given, struct pv_lab *own)
{
	static const struct option options[] = {
		PV_CLI_LAB_OPTIONS,
		{ "firewall", required_argument, NULL, 'f' },
		{ "encapsulation", required_argument, NULL, 'e' },
		{ "ipv6", no_argument, NULL, '6' },
		{ "vlan", required_argument, NULL, 'v' },
		{ "in-band", no_argument, NULL, 'i' },
		PV_CLI_END,
	};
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
		own->ipv6 |= option == '6';
		own->in_band |= option == 'i';
	}
	if (own->ipv6 && own->encapsulation == PV_IN_ETHERNET)
		pv_cli_misuse("--ipv6: links in ethernet have no IP addresses");
	if (optind != argc - 1)
		pv_cli_misuse("name one folder for the lab");
}

/* Runs pvctl lab: writes the lab's files, and prints a summary. Returns the exit status. */
int pvctl_lab(int argc, char **argv)
{
	struct pv_cli_lab given = { 0 };
	struct pv_topology topology;
	struct pv_error error;
	struct pv_lab lab;
	int ret;

	pv_lab_init(&lab, NULL, 0);
	read_options(argc, argv, &given, &lab);
	pv_cli_lab_apply(&given, &lab);
	ret = pv_topology_of_line(&topology, &lab, &error);
	if (ret == 0)
		ret = pv_topology_write(&topology, argv[optind], pv_clock_ns(CLOCK_REALTIME),
					&error);
	if (ret == 0)
		printf("%s: %s over %u hop%s, for packets of up to %zu bytes\n", argv[optind],
		       lab.protocol->name, lab.hops, lab.hops == 1 ? "" : "s", topology.packet_len);
	pv_topology_clear(&topology);
	return pv_cli_status(ret, &error);
}

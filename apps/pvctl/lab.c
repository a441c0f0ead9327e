/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl lab: writes the files of a ready network with one path. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"

static const char help[] =
	"Usage: pvctl lab DIR --protocol P --hops N [OPTION]...\n"
	"Writes a ready network into DIR: network.yaml, and the configuration, key and sessions\n"
	"of src, r1 ... r(N-1) and dst. Its one path carries all of IPv4 and IPv6.\n\n" PV_CLI_LAB_HELP
	"  --encapsulation E  of each link: udp (default), ip or ethernet\n"
	"  --ipv6           links have IPv6 addresses\n"
	"  --vlan N         links have this tag\n"
	"  --in-band        no session files: on live ports the nodes set up their own\n"
	"\nExample:\n"
	"  pvctl lab lab --protocol epic-l3 --hops 2\n"
	"  pv-source      -c lab/src.yaml --read in.pcap --write 0.pcap\n"
	"  pv-router      -c lab/r1.yaml  --read 0.pcap  --write 1.pcap\n"
	"  pv-destination -c lab/dst.yaml --read 1.pcap  --write out.pcap\n";

/* Runs pvctl lab: writes the lab's files, and prints a summary. Returns the exit status. */
int pvctl_lab(int argc, char **argv)
{
	static const struct option options[] = {
		PV_CLI_LAB_OPTIONS,
		{ "encapsulation", required_argument, NULL, 'e' },
		{ "ipv6", no_argument, NULL, '6' },
		{ "vlan", required_argument, NULL, 'v' },
		{ "in-band", no_argument, NULL, 'i' },
		PV_CLI_END,
	};
	enum pv_encapsulation encapsulation = PV_IN_UDP;
	uint16_t vlan = 0;
	bool ipv6 = false, in_band = false;
	struct pv_cli_lab given = { 0 };
	struct pv_params params;
	struct pv_error error;
	struct pv_lab lab;
	int option, ret;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		pv_cli_lab_option(&given, option);
		if (option == 'e' && pv_parse_encapsulation(optarg, &encapsulation, &error) < 0)
			pv_cli_misuse("--encapsulation: %s", error.message);
		if (option == 'v')
			vlan = (uint16_t)pv_cli_number("--vlan", 1, PV_MAX_VLAN);
		ipv6 |= option == '6';
		in_band |= option == 'i';
	}
	if (ipv6 && encapsulation == PV_IN_ETHERNET)
		pv_cli_misuse("--ipv6: links in ethernet have no IP addresses");
	if (optind != argc - 1)
		pv_cli_misuse("name one folder for the lab");
	pv_cli_lab_finish(&given, &lab);
	lab.encapsulation = encapsulation;
	lab.ipv6 = ipv6;
	lab.vlan = vlan;
	lab.in_band = in_band;

	ret = pv_lab_params(&lab, &params, &error);
	if (ret == 0)
		ret = pv_lab_write(&lab, argv[optind], pv_clock_ns(CLOCK_REALTIME), &error);
	if (ret == 0)
		printf("%s: %s over %u hop%s, for packets of up to %zu bytes\n", argv[optind],
		       lab.protocol->name, lab.hops, lab.hops == 1 ? "" : "s",
		       params.mtu - lab.protocol->format.header_len(&params));
	return pv_cli_status(ret, &error);
}

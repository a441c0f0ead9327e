/* SPDX-License-Identifier: BSD-3-Clause */
/* The entry point of pv-trafficgen, which dispatches to the bench and run commands. */
#include "apps/common/cli.h"
#include "apps/trafficgen/commands.h"

int main(int argc, char **argv)
{
	static const struct pv_cli_command commands[] = {
		{ "bench", "time one node of a path on one core", trafficgen_bench },
		{ "run", "drive a device through DPDK ports, and check what comes back",
		  trafficgen_run },
		{ NULL, NULL, NULL },
	};

	return pv_cli_dispatch(
		argc, argv, commands, "Measures pathval's protocols.",
		"  pv-trafficgen bench --protocol epic-l3 --role router --hops 8 --payload 1000\n"
		"  pv-trafficgen run --protocol epic-l3 --hops 8 --payload 1000\n");
}

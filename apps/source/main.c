/* SPDX-License-Identifier: BSD-3-Clause */
/* The entry point of pv-source, the gateway that opens paths and sends packets into them. */
#include "apps/common/node_main.h"

int main(int argc, char **argv)
{
	return pv_node_main(
		argc, argv, PV_ROLE_SOURCE,
		PV_NODE_HELP("pv-source",
			     "Wraps IP packets for the paths that this gateway opens, and "
			     "unwraps the replies.",
			     "src.yaml", "in.pcap", "0.pcap"));
}

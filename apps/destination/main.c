/* SPDX-License-Identifier: BSD-3-Clause */
/* The entry point of pv-destination, the gateway at which paths end. */
#include "apps/common/node_main.h"

int main(int argc, char **argv)
{
	return pv_node_main(
		argc, argv, PV_ROLE_DESTINATION,
		PV_NODE_HELP("pv-destination",
			     "Checks and unwraps the packets of the paths that end here, and "
			     "wraps the replies.",
			     "dst.yaml", "1.pcap", "out.pcap"));
}

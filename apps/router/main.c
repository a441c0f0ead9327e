/* SPDX-License-Identifier: BSD-3-Clause */
/* The entry point of pv-router, which checks and extends the proofs of the packets it forwards. */
#include "apps/common/node_main.h"

int main(int argc, char **argv)
{
	return pv_node_main(
		argc, argv, PV_ROLE_ROUTER,
		PV_NODE_HELP("pv-router",
			     "Checks each packet's proof, extends it and sends the packet on.",
			     "r1.yaml", "0.pcap", "1.pcap"));
}

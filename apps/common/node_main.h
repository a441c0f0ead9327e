/* SPDX-License-Identifier: BSD-3-Clause */
/* The main of pv-source, pv-router and pv-destination, which differ only in their role. */
#pragma once

#include "config/config.h"

#define PV_NODE_HELP(program, purpose, config, input, output)                                       \
	"Usage: " program " -c FILE [--busy-poll] [--stats FILE] [-- EAL-ARGUMENT...]\n"            \
	"       " program                                                                           \
	" -c FILE --read CAPTURE --write CAPTURE [--pace PACE] [--stats FILE]\n" purpose "\n\n"     \
	"  -c, --config FILE  the node's configuration\n"                                           \
	"  --read CAPTURE     take packets from a pcap or pcapng file instead of the ports; this\n" \
	"                     needs no root, hugepages or NIC ('-' is standard input)\n"            \
	"  --write CAPTURE    where the packets go then ('-' is standard output)\n"                 \
	"  --pace PACE        capture: keep the capture's timing, on a simulated clock. A source\n" \
	"                     also takes a factor as 10x, a rate as 500pps, or none (default)\n"    \
	"  --stats FILE       write the counters there at the end, as JSON\n"                       \
	"  --busy-poll        never sleep, and take all memory at the start: less latency\n"        \
	"  -h, --help         show this\n"                                                          \
	"  -V, --version      show the version\n\n"                                                 \
	"A node with several roles runs in all of them under the program of any. On a capture it\n" \
	"has only the program's role.\n"                                                            \
	"SIGINT and SIGTERM end it cleanly, with its counters.\n\n"                                 \
	"Examples:\n"                                                                               \
	"  " program " -c lab/" config " --read " input " --write " output "\n"                     \
	"  sudo " program " -c /etc/pathval/" config " -- -l 2\n"

/* Runs a node of @role, on live ports or on a capture, and returns the exit status. */
int pv_node_main(int argc, char **argv, enum pv_role role, const char *help);

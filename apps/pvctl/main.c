/* SPDX-License-Identifier: BSD-3-Clause */
/* The entry point of pvctl, with the table of its commands. */
#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"

int main(int argc, char **argv)
{
	static const struct pv_cli_command commands[] = {
		{ "demo", "run every protocol over a path in this process, with faults",
		  pvctl_demo },
		{ "protocols", "list the protocols and their options", pvctl_protocols },
		{ "lab", "write a ready network, for captures and experiments", pvctl_lab },
		{ "keygen", "make a node's key", pvctl_keygen },
		{ "provision", "set up sessions for nodes whose keys are at hand",
		  pvctl_provision },
		{ "check", "check configuration files", pvctl_check },
		{ "inspect", "print a capture's headers, and a node's verdicts", pvctl_inspect },
		{ "delegate", "let someone else consent in a node's place", pvctl_delegate },
		{ "audit", "find the logged packets that left their path", pvctl_audit },
		{ "report", "verify the nodes' evidence, and show what crossed where",
		  pvctl_report },
		{ "status", "show a running node's ports, links and paths", pvctl_status },
		{ "stats", "show a running node's counters", pvctl_stats },
		{ "trace", "show what a running node does with its next packets", pvctl_trace },
		{ "locate", "find the link on which a path loses or changes packets",
		  pvctl_locate },
		{ "reload", "make a running node read its files again", pvctl_reload },
		{ "drain", "move traffic off a running router, or let it return", pvctl_drain },
		{ NULL, NULL, NULL },
	};

	return pv_cli_dispatch(argc, argv, commands,
			       "Sets up, tries out and watches pathval networks.",
			       "  pvctl demo\n"
			       "  pvctl lab lab --protocol epic-l3 --hops 3\n");
}

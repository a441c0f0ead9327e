/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdio.h>

#include "cli.h"
#include "commands.h"
#include "list.h"

static const char help[] = "Usage: pvctl protocols\n"
			   "Lists the protocols. An option's first value is its default.\n\n"
			   "Example:\n"
			   "  pvctl protocols\n";

int pvctl_protocols(int argc, char **argv)
{
	static const struct option options[] = { PV_CLI_END };
	const struct pv_protocol *protocol;

	pv_cli_next(argc, argv, options, help);
	pv_cli_no_operands(argc, argv);
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		printf("%-12s %s\n", protocol->name, protocol->summary);
		for (unsigned int o = 0; o < protocol->n_options; o++) {
			const struct pv_option *option = &protocol->options[o];

			printf("%12s   %s", "", option->name);
			for (size_t w = 0; option->words[w] != NULL; w++)
				printf("%c%s", w == 0 ? '=' : '|', option->words[w]);
			printf(": %s\n", option->meaning);
		}
	}
	return pv_cli_status(0, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl protocols: lists the protocols and their options. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "config/options.h"
#include "protocols/list.h"

static const char help[] = "Usage: pvctl protocols\n"
			   "Lists the protocols. An option's first value is its default.\n\n"
			   "Example:\n"
			   "  pvctl protocols\n";

/* Prints a line with @option's name, its values with the default first, its scope and meaning. */
static void print_option(const struct pv_option *option)
{
	static const char *const scopes[] = { [PV_SCOPE_PATH] = "path",
					      [PV_SCOPE_NODE] = "node",
					      [PV_SCOPE_PATH | PV_SCOPE_NODE] = "path and node" };
	char text[3][PV_OPTION_TEXT_SIZE];

	printf("%12s   %s", "", option->name);
	if (option->words == NULL)
		printf("=%s|%s..%s", pv_option_text(text[0], option, option->preset),
		       pv_option_text(text[1], option, option->min),
		       pv_option_text(text[2], option, option->max));
	for (size_t i = 0; option->words != NULL && option->words[i] != NULL; i++)
		printf("%c%s", i == 0 ? '=' : '|', option->words[i]);
	printf(" (%s): %s\n", scopes[option->scopes], option->meaning);
}

/* Runs pvctl protocols: lists each protocol with its options. Returns the exit status. */
int pvctl_protocols(int argc, char **argv)
{
	static const struct option options[] = { PV_CLI_END };
	const struct pv_protocol *protocol;

	pv_cli_next(argc, argv, options, help);
	pv_cli_no_operands(argc, argv);
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		printf("%-12s %s\n", protocol->name, protocol->summary);
		for (unsigned int o = 0; o < protocol->n_options; o++)
			print_option(&protocol->options[o]);
	}
	return pv_cli_status(0, NULL);
}

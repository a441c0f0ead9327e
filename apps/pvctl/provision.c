/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl provision: sets up sessions offline, for nodes whose keys are all at hand. */
#include "provision/provision.h"
#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"

static const char help[] =
	"Usage: pvctl provision [--epochs N] NODE-FILE...\n"
	"Sets up every path of the sources among the files, if each node's policy allows it, and\n"
	"writes the nodes' session files. Name the file of every node on those paths; their keys\n"
	"must be at hand. Running nodes read their session files at a reload.\n\n"
	"  --epochs N  how many epochs the sessions last, from the present one (default 30)\n\n"
	"Example:\n"
	"  pvctl provision --epochs 90 src.yaml r1.yaml r2.yaml dst.yaml\n";

int pvctl_provision(int argc, char **argv)
{
	static const struct option options[] = { { "epochs", required_argument, NULL, 'e' },
						 PV_CLI_END };
	uint32_t epochs = PV_DEFAULT_EPOCHS;
	struct pv_error error;

	while (pv_cli_next(argc, argv, options, help) != -1)
		epochs = (uint32_t)pv_cli_number("--epochs", 1, PV_MAX_EPOCHS);
	if (optind == argc)
		pv_cli_misuse("name the nodes' files");
	return pv_cli_status(pv_provision(argv + optind, (size_t)(argc - optind),
					  pv_clock_ns(CLOCK_REALTIME), epochs, stdout, &error),
			     &error);
}

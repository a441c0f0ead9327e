/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl keygen: creates a node's secret key, or prints the public key of an existing one. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "network/key_file.h"

static const char help[] =
	"Usage: pvctl keygen [--show] FILE\n"
	"Writes a new secret key to FILE, which must not exist, and prints its public key for\n"
	"the network file.\n\n"
	"  --show  make no key: print the public key of the one in FILE\n\n"
	"Examples:\n"
	"  pvctl keygen /etc/pathval/r1.key\n"
	"  pvctl keygen --show /etc/pathval/r1.key\n";

int pvctl_keygen(int argc, char **argv)
{
	static const struct option options[] = { { "show", no_argument, NULL, 's' }, PV_CLI_END };
	char text[PV_PUBLIC_KEY_TEXT_SIZE];
	struct pv_identity identity;
	struct pv_error error;
	bool show = false;
	int ret;

	while (pv_cli_next(argc, argv, options, help) != -1)
		show = true;
	if (optind != argc - 1)
		pv_cli_misuse("name one key file");
	ret = show ? pv_key_file_load(PV_NO_FILES, argv[optind], &identity, &error)
		   : pv_key_file_create(argv[optind], &identity.public_key, &error);
	if (ret == 0)
		puts(pv_format_public_key(text, &identity.public_key));
	sodium_memzero(&identity, sizeof(identity));
	return pv_cli_status(ret, &error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl reload: has a running node read its files again, and waits for the outcome. */
#include "apps/pvctl/client.h"
#include "apps/pvctl/commands.h"

int pvctl_reload(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl reload NODE\n"
		"Makes a running node read its files again, as SIGHUP does, and waits for the outcome.\n"
		"If a file is wrong, this says why, and the node runs on as before.\n\n" CLIENT_SOCKET_HELP
		"\nExample:\n  sudo pvctl reload /etc/pathval/firewall.yaml\n";
	static const struct option options[] = { { "socket", required_argument, NULL, 's' },
						 PV_CLI_END };
	struct client client;
	struct pv_error error;
	json_t *answer = client_parse(argc, argv, options, help, &client, &error) == 0
				 ? client_ask(&client, "reload", &error)
				 : NULL;
	const int ret = answer != NULL ? 0 : -EIO;

	json_decref(answer);
	return client_finish(&client, ret, &error);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the settings of a node that are legal but probably unintended. */
#include "apps/common/warnings.h"
#include "apps/common/cli.h"
#include "protocols/list.h"

static bool has_protocol_with_option(const struct pv_node *node, const char *option)
{
	const struct pv_protocol *protocol;

	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++)
		for (unsigned int i = 0;
		     node->state.protocols[protocol->id] != NULL && i < protocol->n_options; i++)
			if (strcmp(protocol->options[i].name, option) == 0)
				return true;
	return false;
}

/*
 * Warns of the first option that is set but that none of the node's protocols has. An option such
 * as payload_check is a safeguard, which a change of protocol must not silently turn off.
 */
static void warn_of_unused_option(const struct pv_config *config, const struct pv_node *node)
{
	const struct pv_protocol *protocol;

	for (unsigned int p = 0; (protocol = pv_protocol_at(p)) != NULL; p++) {
		for (unsigned int i = 0; i < protocol->n_options; i++) {
			const char *name = protocol->options[i].name;

			if (config->options[protocol->id].deltas[i] == 0 ||
			    has_protocol_with_option(node, name))
				continue;
			pv_cli_log("warning: %s: options: %s has no effect, since none of this "
				   "node's protocols has it",
				   config->file, name);
			return;
		}
	}
}

void pv_warn_about_config(const struct pv_config *config, const struct pv_node *node)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_protocol *protocol = node->state.protocols[id];

		if (protocol != NULL && protocol->forgeable != NULL &&
		    node->state.settings.allow_forgeable)
			pv_cli_log("warning: %s: %s", config->file, protocol->forgeable);
		if (protocol != NULL && protocol->routers_hold_sessions && !node->state.live &&
		    config->session_file == NULL)
			pv_cli_log(
				"warning: %s: without a session_file it drops all of %s; add one",
				config->file, protocol->name);
	}
	warn_of_unused_option(config, node);
}

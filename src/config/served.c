/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells from a configuration which protocols its node serves, and what they use. */
#include "config/config.h"
#include "protocols/list.h"

bool pv_config_serves(const struct pv_config *config, const struct pv_protocol *protocol)
{
	for (size_t i = 0; i < config->n_paths; i++)
		if (config->remotes[i].path.protocol == protocol)
			return true;
	return pv_policy_rules_for_protocol(&config->policy, protocol, PV_POLICY_ROLES) != 0;
}

struct pv_protocol_uses pv_config_protocol_uses(const struct pv_config *config)
{
	const struct pv_snapshot role = { .settings = config->settings };
	struct pv_protocol_uses uses = { false };
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		if (!pv_config_serves(config, protocol))
			continue;
		uses.audits |= protocol->retroactive;
		uses.tags |= protocol->has_tags;
		uses.receipts |= protocol->format.receipt_len != NULL;
		uses.filter |= pv_snapshot_filters(&role, protocol);
		uses.forgeable |= protocol->forgeable != NULL;
	}
	return uses;
}

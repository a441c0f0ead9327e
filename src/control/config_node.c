/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a node of a configuration: its key, and what it knows of its protocols and its network. */
#include <stdlib.h>

#include "config.h"
#include "key_file.h"
#include "list.h"

static struct pv_node *new_node(const struct pv_config *config, struct pv_error *error)
{
	const struct pv_net_node *self = config->self;
	struct pv_identity identity;
	struct pv_node *node = NULL;
	int ret = pv_key_file_load(config->key_file, &identity, error);

	if (ret == 0 && memcmp(&identity.public_key, &self->key, sizeof(self->key)) != 0)
		ret = pv_fail(
			error, EINVAL,
			"%s is not the key that %s:%u lists for %s; restore that key, or list "
			"what this prints: pvctl keygen --show %s",
			config->key_file, config->network.file, self->line, self->name,
			config->key_file);
	if (ret < 0)
		pv_error_prefix(error, "%s: key_file", config->file);
	else
		node = pv_node_new(&identity, &config->settings, error);
	sodium_memzero(&identity, sizeof(identity));
	return node;
}

static int add_link(struct pv_node *node, const struct pv_config *config,
		    const struct pv_net_link *link)
{
	struct pv_node_link view = {
		.rules = pv_policy_rules_for_neighbor(&config->policy, link->peer),
		.mtu = pv_link_room(&link->form),
		.peer_id = link->peer->id,
	};
	int ret;

	/* With a public key that is no point, nobody can pass for that neighbor. */
	if (!pv_identity_agree(&node->identity, &link->peer->key, "pathval 1 link", &view.key))
		pv_random(&view.key, sizeof(view.key));
	node->peers[link->peer - config->network.nodes].interface = link->form.interface;
	ret = pv_node_add_link(node, link->form.interface, view);
	sodium_memzero(&view, sizeof(view));
	return ret;
}

static int add_network(struct pv_node *node, const struct pv_config *config)
{
	const struct pv_network *network = &config->network;

	if (pv_node_set_peers(node, network->n_nodes) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < network->n_nodes; i++)
		node->peers[i].key = network->nodes[i].key;
	for (size_t i = 0; i < network->n_links; i++)
		if (network->links[i].node == config->self &&
		    add_link(node, config, &network->links[i]) < 0)
			return -ENOMEM;
	return 0;
}

static int add_protocols(struct pv_node *node, const struct pv_config *config)
{
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		uint64_t rules = pv_policy_rules_for_protocol(&config->policy, protocol);

		if (rules != 0)
			pv_node_serve(node, protocol, rules);
	}
	for (size_t i = 0; config->role == PV_ROLE_SOURCE && i < config->n_remotes; i++)
		pv_node_serve(node, config->remotes[i].path.protocol, 0);
	memcpy(node->options, config->options, sizeof(node->options));
	for (size_t i = 0; i < config->n_revocations; i++)
		if (pv_node_revoke(node, config->revocations[i]) < 0)
			return -ENOMEM;
	if (config->audit_file != NULL && (node->audit_file = strdup(config->audit_file)) == NULL)
		return -ENOMEM;
	return 0;
}

struct pv_node *pv_config_node(const struct pv_config *config, struct pv_error *error)
{
	struct pv_node *node = new_node(config, error);

	if (node != NULL && (add_network(node, config) < 0 || add_protocols(node, config) < 0)) {
		(void)pv_fail_memory(error);
		pv_node_free(node);
		return NULL;
	}
	return node;
}

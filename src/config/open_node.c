/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates a node from its configuration, and decides which paths the node consents to. */
#include <stdlib.h>

#include "config/config.h"
#include "network/key_file.h"
#include "protocols/list.h"

/* Creates a bare node from the key file, after checking that key against the network file. */
static int new_node(const struct pv_config *config, struct pv_node **node, struct pv_error *error)
{
	const struct pv_net_node *self = config->self;
	struct pv_identity identity;
	int ret = pv_key_file_load(config->files, config->key_file, &identity, error);

	errno = 0; /* tells a lack of memory from a back end that this CPU cannot run */
	if (ret == 0 && memcmp(&identity.public_key, &self->key, sizeof(self->key)) != 0)
		ret = pv_fail(error, EINVAL,
			      "%s is not the key that %s:%u lists for %s; restore that key, or "
			      "list what this prints: pvctl keygen --show %s",
			      config->key_file, config->network.file, self->line, self->name,
			      config->key_file);
	if (ret < 0)
		pv_error_prefix(error, "%s: key_file", config->file);
	else if ((*node = pv_node_new(&identity, &config->settings, error)) == NULL)
		ret = errno == ENOMEM ? -ENOMEM : -ENOTSUP;
	sodium_memzero(&identity, sizeof(identity));
	return ret;
}

/* Adds @link to @node, with the key that the node shares with the neighbor there. */
static int add_link(struct pv_node *node, const struct pv_config *config,
		    const struct pv_net_link *link)
{
	struct pv_node_link node_link = {
		.rules = pv_policy_rules_for_neighbor(&config->policy, link->peer),
		.mtu = pv_net_link_is_revoked(link) ? 0 : pv_link_room(&link->form),
		.peer_id = link->peer->id,
		.revoked = pv_net_link_is_revoked(link),
	};
	int ret;

	/*
	 * If the neighbor's public key is invalid or revoked, a random key lets nobody pass for it.
	 */
	if (node_link.revoked ||
	    !pv_identity_agree(&node->identity, &link->peer->key, "pathval 1 link", &node_link.key))
		pv_random(&node_link.key, sizeof(node_link.key));
	node->state.peers[link->peer - config->network.nodes].interface = link->form.interface;
	ret = pv_node_add_link(node, link->form.interface, node_link);
	sodium_memzero(&node_link, sizeof(node_link));
	return ret;
}

/* Adds the node's links, and notes each neighbor's name and interface. */
static int add_neighbors(struct pv_node *node, const struct pv_config *config)
{
	const struct pv_network *network = &config->network;
	const struct pv_net_link *link = network->links, *end = link + network->n_links;
	struct pv_error unused; /* the network has each link once for either end */
	size_t count = 0;

	while (link < end && link->node != config->self)
		link++;
	while (link + count < end && link[count].node == config->self)
		count++;
	node->neighbors = calloc(count + 1, sizeof(*node->neighbors));
	if (node->neighbors == NULL)
		return -ENOMEM;
	for (; node->n_neighbors < count; link++) {
		struct pv_neighbor_entry *neighbor = &node->neighbors[node->n_neighbors++];

		memcpy(neighbor->name, link->peer->name, sizeof(neighbor->name));
		neighbor->interface = link->form.interface;
		neighbor->peer_interface =
			pv_network_link(network, link->peer, link->node, &unused)->form.interface;
		if (add_link(node, config, link) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Gives @node the public keys of all nodes, the ids of the revoked ones, and its own links. */
static int add_network(struct pv_node *node, const struct pv_config *config)
{
	const struct pv_network *network = &config->network;

	if (pv_node_set_peers(node, network->n_nodes) < 0)
		return -ENOMEM;
	node->state.revoked_ids = calloc(network->n_revoked + 1, sizeof(uint32_t));
	if (node->state.revoked_ids == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < network->n_nodes; i++) {
		node->state.peers[i].key = network->nodes[i].key;
		node->state.peers[i].revoked = network->nodes[i].revoked;
		if (network->by_id[i]->revoked)
			node->state.revoked_ids[node->state.n_revoked_ids++] =
				network->by_id[i]->id;
	}
	return add_neighbors(node, config);
}

/* Gives @node the protocols that it serves, their options, its revocations and its audit file. */
static int add_protocols(struct pv_node *node, const struct pv_config *config)
{
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		if (pv_config_serves(config, protocol))
			pv_node_serve(node, protocol,
				      pv_policy_rules_for_protocol(&config->policy, protocol,
								   PV_ROLE_BIT(PV_ROLE_ROUTER)));
	}
	memcpy(node->state.options, config->options, sizeof(node->state.options));
	for (size_t i = 0; i < config->n_revocations; i++)
		if (pv_node_revoke(node, config->revocations[i]) < 0)
			return -ENOMEM;
	node->audits_in_memory = config->audits_in_memory;
	if (config->audit_file != NULL && !config->audits_in_memory &&
	    (node->audit_file = strdup(config->audit_file)) == NULL)
		return -ENOMEM;
	return 0;
}

int pv_config_make_node(const struct pv_config *config, struct pv_node **node,
			struct pv_error *error)
{
	int ret;

	*node = NULL;
	ret = new_node(config, node, error);
	if (ret == 0 && (add_network(*node, config) < 0 || add_protocols(*node, config) < 0))
		return pv_fail_memory(error);
	return ret;
}

int pv_config_check_self(const struct pv_config *config, struct pv_error *error)
{
	if (!config->self->revoked)
		return 0;
	return pv_fail(
		error, EPERM,
		"%s: name: %s:%u revokes %s; leave this node out, or list it with a new key and a new id",
		config->file, config->network.file, config->self->line, config->self->name);
}

int pv_config_consent(const struct pv_config *config, const struct pv_path *path, unsigned int hop,
		      uint64_t *until_ns, struct pv_error *error)
{
	const enum pv_role role = pv_role_at(hop, path->hops);
	const char *source = path->node[0]->name;
	const struct pv_net_node *revoked = pv_path_revoked_node(path);

	*until_ns = UINT64_MAX;
	if (revoked != NULL)
		return pv_fail(error, EPERM,
			       "%s: network: the path '%s' of %s includes %s, which is revoked",
			       config->file, path->name, source, revoked->name);
	if (!pv_config_has_role(config, role))
		return pv_fail(error, EINVAL,
			       "%s: role: the path '%s' of %s needs %s as a %s; change the path or "
			       "the role",
			       config->file, path->name, source, config->self->name,
			       pv_role_name(role));
	if (role != PV_ROLE_ROUTER && path->protocol->retroactive && config->audit_file == NULL)
		return pv_fail(error, EINVAL, "%s: %s needs the setting 'audit_log'; add it",
			       config->file, path->protocol->name);
	if (pv_settings_allow(&config->settings, path->protocol, error) < 0)
		return pv_fail_in(error, -EPERM, "%s", config->file);
	if (role == PV_ROLE_SOURCE)
		return 0;
	if (pv_policy_check(&config->policy, path, hop, until_ns, error) < 0)
		return pv_fail_in(error, -EPERM, "%s", config->file);
	if (role == PV_ROLE_DESTINATION &&
	    pv_config_find_peer(config, path->node[0]) == config->n_remotes)
		return pv_fail(error, EPERM,
			       "%s: peers: %s has a path that ends here; add it, with its prefixes",
			       config->file, source);
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates a lab's nodes in memory, and sets up their sessions without files or messages. */
#include "lab/lab_nodes.h"

/* Creates a node with random keys. */
static struct pv_node *new_node(const struct pv_node_settings *settings, struct pv_error *error)
{
	struct pv_identity identity;
	struct pv_node *node;

	pv_identity_generate(&identity);
	node = pv_node_new(&identity, settings, error);
	sodium_memzero(&identity, sizeof(identity));
	return node;
}

/* Gives node @hop the public keys of all nodes, and its two links. */
static int introduce(const struct pv_lab_nodes *nodes, unsigned int hop)
{
	const struct pv_node_link link = { .rules = 1, .mtu = nodes->params.mtu };
	const unsigned int hops = nodes->params.hops;
	struct pv_node *node = nodes->node[hop];

	if (pv_node_set_peers(node, hops + 1) < 0 ||
	    pv_node_add_link(node, PV_LAB_WEST, link) < 0 ||
	    pv_node_add_link(node, PV_LAB_EAST, link) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i <= hops; i++)
		node->state.peers[i].key = nodes->node[i]->identity.public_key;
	if (hop > 0)
		node->state.peers[hop - 1].interface = PV_LAB_WEST;
	if (hop < hops)
		node->state.peers[hop + 1].interface = PV_LAB_EAST;
	return 0;
}

int pv_lab_nodes_init(struct pv_lab_nodes *nodes, const struct pv_lab *lab,
		      struct pv_epoch_range epochs, struct pv_error *error)
{
	struct pv_node_settings settings = lab->settings;

	*nodes = (struct pv_lab_nodes){ .epochs = epochs };
	if (pv_lab_params(lab, &nodes->params, error) < 0)
		return -EMSGSIZE;
	for (unsigned int hop = 0; hop <= lab->hops; hop++) {
		settings.gateway = hop == 0 || hop == lab->hops;
		nodes->node[hop] = new_node(&settings, error);
		if (nodes->node[hop] == NULL)
			return -ENOMEM;
		nodes->params.hop[hop].key = &nodes->node[hop]->identity.public_key;
		nodes->node[hop]->state.options[lab->protocol->id] = lab->options;
		nodes->grantors[hop] = (struct pv_grantor){ .node = nodes->node[hop],
							    .aes = nodes->node[hop]->aes,
							    .until_ns = UINT64_MAX };
	}
	for (unsigned int hop = 0; hop <= lab->hops; hop++)
		if (introduce(nodes, hop) < 0)
			return pv_fail_memory(error);
	return 0;
}

void pv_lab_nodes_clear(struct pv_lab_nodes *nodes)
{
	for (size_t hop = 0; hop < PV_COUNT(nodes->node); hop++)
		pv_node_free(nodes->node[hop]);
	*nodes = (struct pv_lab_nodes){ 0 };
}

/* Replaces the secret parts of @grants with random bytes. */
static void guess_secrets(struct pv_grants *grants, unsigned int hops)
{
	for (unsigned int hop = 0; hop <= hops; hop++)
		for (size_t i = PV_FOR_SENDER; i < PV_AUDIENCES; i++)
			pv_random(grants->hop[hop].part[i].bytes, grants->hop[hop].part[i].len);
}

/*
 * Opens a session at each of the first @count @holders whose hop holds sessions, only in the
 * forward direction if @one_way. A holder that is not the lab's own node gets guessed secrets.
 */
static int open_at(const struct pv_lab_nodes *nodes, struct pv_node *const *holders,
		   unsigned int count, bool one_way, struct pv_error *error)
{
	const struct pv_params *params = &nodes->params;
	struct pv_session *sessions[PV_MAX_HOPS + 1] = { NULL };
	struct pv_grantor grantors[PV_MAX_HOPS + 1];
	struct pv_grants grants[2];
	int ret = 0;

	for (unsigned int hop = 0; ret == 0 && hop < count; hop++) {
		pv_node_serve(holders[hop], params->protocol, 1);
		if (!pv_params_held_at(params, hop))
			continue;
		sessions[hop] = pv_session_new(&holders[hop]->state.settings, params, hop,
					       nodes->epochs, error);
		ret = sessions[hop] != NULL ? 0 : -EINVAL;
	}
	memcpy(grantors, nodes->grantors, sizeof(grantors));
	if (params->protocol->retroactive)
		memset(grantors + 1, 0, (params->hops - 1) * sizeof(*grantors));
	for (uint32_t i = 0; ret == 0 && i < 2 * nodes->epochs.count; i += one_way ? 2 : 1) {
		unsigned int refuser;
		struct pv_leg leg;

		pv_leg_init(&leg, params, i % 2, nodes->epochs.first + i / 2);
		ret = pv_grants_make(&grants[0], grantors, &leg, &refuser, error);
		for (unsigned int hop = 0; ret == 0 && hop < count; hop++) {
			if (sessions[hop] == NULL)
				continue;
			pv_grants_for_node(&grants[1], &grants[0], &leg, hop);
			if (holders[hop] != nodes->node[hop])
				guess_secrets(&grants[1], params->hops);
			ret = pv_session_open_leg(holders[hop], sessions[hop], &leg, grants[1].hop,
						  error);
		}
	}
	for (unsigned int hop = 0; hop < count; hop++) {
		if (ret == 0 && sessions[hop] != NULL)
			ret = pv_node_add_session(holders[hop], sessions[hop], error);
		else
			pv_session_free(sessions[hop]);
	}
	for (size_t i = 0; i < PV_COUNT(grants); i++)
		sodium_memzero(&grants[i], (params->hops + 1) * sizeof(grants[i].hop[0]));
	return ret;
}

int pv_lab_nodes_connect(struct pv_lab_nodes *nodes, struct pv_error *error)
{
	return open_at(nodes, nodes->node, nodes->params.hops + 1, false, error);
}

int pv_lab_nodes_connect_up_to(struct pv_lab_nodes *nodes, unsigned int hop, struct pv_error *error)
{
	return open_at(nodes, nodes->node, hop + 1, true, error);
}

struct pv_node *pv_lab_nodes_impostor(const struct pv_lab_nodes *nodes, struct pv_error *error)
{
	struct pv_node *node = new_node(&nodes->node[0]->state.settings, error);

	if (node != NULL && open_at(nodes, &node, 1, false, error) < 0) {
		pv_node_free(node);
		return NULL;
	}
	return node;
}

struct pv_auditor pv_lab_nodes_auditor(const struct pv_lab_nodes *nodes, bool source,
				       uint64_t now_ns)
{
	struct pv_auditor auditor = {
		.node = nodes->node[source ? 0 : nodes->params.hops],
		.source = source,
		.params = nodes->params,
		.now_ns = now_ns,
	};

	memcpy(auditor.grantors, nodes->grantors, sizeof(auditor.grantors));
	return auditor;
}

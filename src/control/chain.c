/* SPDX-License-Identifier: BSD-3-Clause */
#include "chain.h"

static struct pv_node *new_node(const struct pv_node_settings *settings, struct pv_error *error)
{
	struct pv_identity identity;
	struct pv_node *node;

	pv_identity_generate(&identity);
	node = pv_node_new(&identity, settings, error);
	sodium_memzero(&identity, sizeof(identity));
	return node;
}

/* Tells node @hop of all nodes, and of its links. */
static int introduce(const struct pv_chain *chain, unsigned int hop)
{
	const struct pv_node_link link = { .rules = 1, .mtu = chain->terms.mtu };
	const unsigned int hops = chain->terms.hops;
	struct pv_node *node = chain->node[hop];

	if (pv_node_set_peers(node, hops + 1) < 0 ||
	    pv_node_add_link(node, PV_LAB_WEST, link) < 0 ||
	    pv_node_add_link(node, PV_LAB_EAST, link) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i <= hops; i++)
		node->peers[i].key = chain->node[i]->identity.public_key;
	if (hop > 0)
		node->peers[hop - 1].interface = PV_LAB_WEST;
	if (hop < hops)
		node->peers[hop + 1].interface = PV_LAB_EAST;
	return 0;
}

int pv_chain_init(struct pv_chain *chain, const struct pv_lab *lab, struct pv_epoch_range epochs,
		  struct pv_error *error)
{
	struct pv_node_settings settings = lab->settings;

	*chain = (struct pv_chain){ .epochs = epochs };
	if (pv_lab_terms(lab, &chain->terms, error) < 0)
		return -EMSGSIZE;
	for (unsigned int hop = 0; hop <= lab->hops; hop++) {
		settings.gateway = hop == 0 || hop == lab->hops;
		chain->node[hop] = new_node(&settings, error);
		if (chain->node[hop] == NULL)
			return -ENOMEM;
		chain->terms.hop[hop].key = &chain->node[hop]->identity.public_key;
		chain->node[hop]->options[lab->protocol->id] = lab->options;
		chain->grantors[hop] = (struct pv_grantor){ .node = chain->node[hop],
							    .aes = chain->node[hop]->aes,
							    .until_ns = UINT64_MAX };
	}
	for (unsigned int hop = 0; hop <= lab->hops; hop++)
		if (introduce(chain, hop) < 0)
			return pv_fail_memory(error);
	return 0;
}

void pv_chain_clear(struct pv_chain *chain)
{
	for (size_t hop = 0; hop < PV_COUNT(chain->node); hop++)
		pv_node_free(chain->node[hop]);
	*chain = (struct pv_chain){ 0 };
}

static void guess_secrets(struct pv_grants *grants, unsigned int hops)
{
	for (unsigned int hop = 0; hop <= hops; hop++)
		for (size_t i = PV_FOR_SENDER; i < PV_AUDIENCES; i++)
			pv_random(grants->hop[hop].part[i].bytes, grants->hop[hop].part[i].len);
}

/* Opens a session at each of @nodes that holds one. Any but the chain's own has to guess. */
static int open_at(const struct pv_chain *chain, struct pv_node *const *nodes, unsigned int count,
		   bool one_way, struct pv_error *error)
{
	const struct pv_terms *terms = &chain->terms;
	struct pv_session *sessions[PV_MAX_HOPS + 1] = { NULL };
	struct pv_grantor grantors[PV_MAX_HOPS + 1];
	struct pv_grants grants[2];
	int ret = 0;

	for (unsigned int hop = 0; ret == 0 && hop < count; hop++) {
		pv_node_serve(nodes[hop], terms->protocol, 1);
		if (!pv_terms_held_at(terms, hop))
			continue;
		sessions[hop] = pv_session_new(nodes[hop], terms, hop, chain->epochs, error);
		ret = sessions[hop] != NULL ? 0 : -EINVAL;
	}
	memcpy(grantors, chain->grantors, sizeof(grantors));
	if (terms->protocol->audit != NULL)
		memset(grantors + 1, 0, (terms->hops - 1) * sizeof(*grantors));
	for (uint32_t i = 0; ret == 0 && i < 2 * chain->epochs.count; i += one_way ? 2 : 1) {
		unsigned int refuser;
		struct pv_leg leg;

		pv_leg_init(&leg, terms, i % 2, chain->epochs.first + i / 2);
		ret = pv_grants_make(&grants[0], grantors, &leg, &refuser, error);
		for (unsigned int hop = 0; ret == 0 && hop < count; hop++) {
			if (sessions[hop] == NULL)
				continue;
			pv_grants_for_node(&grants[1], &grants[0], &leg, hop);
			if (nodes[hop] != chain->node[hop])
				guess_secrets(&grants[1], terms->hops);
			ret = pv_session_open_leg(nodes[hop], sessions[hop], &leg, grants[1].hop,
						  error);
		}
	}
	for (unsigned int hop = 0; hop < count; hop++) {
		if (ret == 0 && sessions[hop] != NULL)
			ret = pv_node_add_session(nodes[hop], sessions[hop], error);
		else
			pv_session_free(sessions[hop]);
	}
	for (size_t i = 0; i < PV_COUNT(grants); i++)
		sodium_memzero(&grants[i], (terms->hops + 1) * sizeof(grants[i].hop[0]));
	return ret;
}

int pv_chain_connect(struct pv_chain *chain, struct pv_error *error)
{
	return open_at(chain, chain->node, chain->terms.hops + 1, false, error);
}

int pv_chain_connect_up_to(struct pv_chain *chain, unsigned int hop, struct pv_error *error)
{
	return open_at(chain, chain->node, hop + 1, true, error);
}

struct pv_node *pv_chain_impostor(const struct pv_chain *chain, struct pv_error *error)
{
	struct pv_node *node = new_node(&chain->node[0]->settings, error);

	if (node != NULL && open_at(chain, &node, 1, false, error) < 0) {
		pv_node_free(node);
		return NULL;
	}
	return node;
}

struct pv_auditor pv_chain_auditor(const struct pv_chain *chain, bool source, uint64_t now_ns)
{
	struct pv_auditor auditor = {
		.node = chain->node[source ? 0 : chain->terms.hops],
		.source = source,
		.terms = chain->terms,
		.now_ns = now_ns,
	};

	memcpy(auditor.grantors, chain->grantors, sizeof(auditor.grantors));
	return auditor;
}

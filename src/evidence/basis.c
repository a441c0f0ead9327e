/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies what evidence needs out of a configuration. */
#include <stdlib.h>

#include "evidence/basis.h"

/* Cuts the ranges at every inner prefix that @config names. Returns 0 or -ENOMEM. */
static int cut_ranges(struct pv_ranges *ranges, const struct pv_config *config)
{
	const struct pv_port_config *ports = &config->port_config;
	struct pv_prefix *prefixes =
		calloc(ports->n_prefixes + config->evidence.n_prefixes + PV_MAX_LAN_ADDRESSES,
		       sizeof(*prefixes));
	size_t n = 0;
	int ret;

	if (prefixes == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < ports->n_prefixes; i++)
		prefixes[n++] = ports->prefixes[i].prefix;
	for (size_t i = 0; i < config->evidence.n_prefixes; i++)
		prefixes[n++] = config->evidence.prefixes[i];
	for (unsigned int i = 0; i < ports->lan.n_addresses; i++, n++) {
		const struct pv_subnet *subnet = &ports->lan.addresses[i];

		memcpy(prefixes[n].address, subnet->address.bytes, PV_IPV6_LEN);
		prefixes[n].len = subnet->prefix_len;
		prefixes[n].ipv6 = subnet->address.len == PV_IPV6_LEN;
	}
	ret = pv_ranges_init(ranges, prefixes, n);
	free(prefixes);
	return ret;
}

struct pv_basis *pv_basis_new(const struct pv_config *config)
{
	const struct pv_network *network = &config->network;
	const uint64_t flight_ns = network->timing.lifetime_ns + network->timing.skew_ns +
				   config->port_config.service.timeout_ns;
	struct pv_basis *basis = malloc(sizeof(*basis));

	if (basis == NULL)
		return NULL;
	*basis = (struct pv_basis){
		.interval_ms = config->evidence.interval_ms,
		.grace_ms = PV_MIN(flight_ns / PV_NS_PER_MS, config->evidence.interval_ms / 4),
		.retention_days = config->evidence.retention_days,
		.network_digest = network->digest,
		.policy_digest = config->digest,
		.nodes = calloc(network->n_nodes, sizeof(*basis->nodes)),
		.n_nodes = network->n_nodes,
	};
	if (basis->nodes == NULL || cut_ranges(&basis->ranges, config) < 0) {
		pv_basis_free(basis);
		return NULL;
	}
	for (size_t i = 0; i < network->n_nodes; i++) {
		basis->nodes[i].id = network->by_id[i]->id;
		basis->nodes[i].service = network->by_id[i]->service;
		memcpy(basis->nodes[i].name, network->by_id[i]->name, PV_NAME_SIZE);
	}
	return basis;
}

void pv_basis_free(struct pv_basis *basis)
{
	if (basis == NULL)
		return;
	pv_ranges_clear(&basis->ranges);
	free(basis->nodes);
	free(basis);
}

static int by_id(const void *id, const void *node)
{
	const uint32_t a = *(const uint32_t *)id, b = ((const struct pv_basis_node *)node)->id;

	return (a > b) - (a < b);
}

const struct pv_basis_node *pv_basis_node(const struct pv_basis *basis, uint32_t id)
{
	return bsearch(&id, basis->nodes, basis->n_nodes, sizeof(*basis->nodes), by_id);
}

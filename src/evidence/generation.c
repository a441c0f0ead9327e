/* SPDX-License-Identifier: BSD-3-Clause */
/* Copies what evidence needs out of a configuration. */
#include <stdlib.h>

#include "evidence/generation.h"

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

struct pv_generation *pv_generation_new(const struct pv_config *config)
{
	const struct pv_network *network = &config->network;
	const uint64_t flight_ns = network->timing.lifetime_ns + network->timing.skew_ns +
				   config->port_config.service.timeout_ns;
	struct pv_generation *generation = malloc(sizeof(*generation));

	if (generation == NULL)
		return NULL;
	*generation = (struct pv_generation){
		.interval_ms = config->evidence.interval_ms,
		.grace_ms = PV_MIN(flight_ns / PV_NS_PER_MS, config->evidence.interval_ms / 4),
		.retention_days = config->evidence.retention_days,
		.network_digest = network->digest,
		.policy_digest = config->digest,
		.nodes = calloc(network->n_nodes, sizeof(*generation->nodes)),
		.n_nodes = network->n_nodes,
	};
	if (generation->nodes == NULL || cut_ranges(&generation->ranges, config) < 0) {
		pv_generation_free(generation);
		return NULL;
	}
	for (size_t i = 0; i < network->n_nodes; i++) {
		generation->nodes[i].id = network->by_id[i]->id;
		generation->nodes[i].service = network->by_id[i]->service;
		memcpy(generation->nodes[i].name, network->by_id[i]->name, PV_NAME_SIZE);
	}
	return generation;
}

void pv_generation_free(struct pv_generation *generation)
{
	if (generation == NULL)
		return;
	pv_ranges_clear(&generation->ranges);
	free(generation->nodes);
	free(generation);
}

void pv_generation_succeed(struct pv_generation *generation, struct pv_generation *next,
			   uint64_t now_ms)
{
	next->number = generation->number + 1;
	next->from_ms = now_ms;
	__atomic_store_n(&generation->next, next, __ATOMIC_RELEASE);
}

static int by_id(const void *id, const void *node)
{
	const uint32_t a = *(const uint32_t *)id, b = ((const struct pv_generation_node *)node)->id;

	return (a > b) - (a < b);
}

const struct pv_generation_node *pv_generation_node(const struct pv_generation *generation,
						    uint32_t id)
{
	return bsearch(&id, generation->nodes, generation->n_nodes, sizeof(*generation->nodes),
		       by_id);
}

/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "dataplane/net/discovery.h"
#include "dataplane/port/multicast.h"

/* Adds the group on which neighbors ask for @address, if that is IPv6. Returns the new count. */
static unsigned int add_group(struct rte_ether_addr *groups, unsigned int count,
			      const struct pv_address *address)
{
	const struct pv_address group = pv_solicited_group(address);
	const struct pv_mac mac = pv_group_mac(&group);

	if (address->len != PV_IPV6_LEN)
		return count;
	for (unsigned int i = 0; i < count; i++)
		if (memcmp(&groups[i], &mac, sizeof(mac)) == 0)
			return count;
	memcpy(&groups[count], &mac, sizeof(mac));
	return count + 1;
}

int pv_multicast_join(const struct pv_port *port, const struct pv_port_config *port_config,
		      int index, struct pv_error *error)
{
	const struct pv_lan_config *lan = &port_config->lan;
	struct rte_ether_addr *groups =
		calloc(1 + port_config->n_links + lan->n_addresses, sizeof(*groups));
	unsigned int count = 1;
	int ret;

	if (groups == NULL)
		return pv_fail_memory(error);
	/* All nodes: switches send their MLD queries there, and neighbors their announcements. */
	groups[0] = (struct rte_ether_addr){ { 0x33, 0x33, 0, 0, 0, 1 } };
	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].next_hop.port == index)
			count = add_group(groups, count, &port_config->links[i].form.address);
	for (unsigned int i = 0; lan->next_hop.port == index && i < lan->n_addresses; i++)
		count = add_group(groups, count, &lan->addresses[i].address);
	ret = count > 1 ? pv_ethdev_join(port, groups, count, error) : 0;
	free(groups);
	return ret;
}

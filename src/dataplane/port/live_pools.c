/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out what a node needs of each port, and sizes and creates the ports' mbuf pools. */
#include "dataplane/port/live_ports.h"
#include "dataplane/port/socket_port.h"

/* What a pool takes beside each buffer: the mbuf, headers, padding and a slot in its ring. */
#define BUFFER_OVERHEAD 384

/*
 * The sizes of the pools. A frame can end up in any queue, and must have room for the header of any
 * link. So each pool has a buffer for every descriptor of every port, and its buffers hold the
 * longest frame of any port, unless its own ports cannot take that length.
 */
struct pool_plan {
	unsigned int frames;
	size_t frame_len[PV_MAX_PORTS];
};

/* Unless its MTU is configured, a LAN takes an ordinary frame and whatever any link can bring. */
struct pv_port_needs pv_live_port_needs(const struct pv_config *config, unsigned int port)
{
	const struct pv_lan_config *lan = &config->port_config.lan;
	const bool is_lan = lan->next_hop.port == (int)port;
	struct pv_port_needs needs = { .mtu = is_lan ? RTE_ETHER_MTU : 0,
				       .queues = (uint16_t)pv_config_workers(config),
				       .is_lan = is_lan };

	for (size_t i = 0; i < config->port_config.n_links; i++) {
		const struct pv_link_config *link = &config->port_config.links[i];
		const bool here = link->next_hop.port == (int)port;

		if (here || is_lan)
			needs.mtu = PV_MAX(needs.mtu, link->form.mtu);
		needs.udp_checksums |= here && pv_link_needs_udp_checksums(&link->form);
	}
	if (is_lan && lan->mtu != 0)
		needs.mtu = lan->mtu;
	if (pv_service_has_port(&config->port_config.service, (int)port))
		needs.mtu = config->port_config.service.mtu;
	return needs;
}

/* Works out what port @index will ask of its pool. A socket port has a NIC's limits. */
static struct pv_port_demand demand_of(const struct pv_config *config, unsigned int index)
{
	const struct pv_device_config *port = &config->port_config.ports[index];

	return pv_ethdev_demand(pv_is_socket_port(port) ? "" : port->device,
				pv_live_port_needs(config, index));
}

static struct pool_plan plan_pools(const struct pv_config *config, unsigned int held)
{
	const struct pv_port_config *port_config = &config->port_config;
	struct pool_plan plan = { .frames = pv_config_workers(config) * (held + PV_POOL_SLACK) };
	size_t longest = 0;

	for (unsigned int i = 0; i < port_config->n_ports; i++) {
		const struct pv_port_demand demand = demand_of(config, i);
		/* A socket copies what it sends, so no frame waits in its transmit queue. */
		const unsigned int sending =
			pv_is_socket_port(&port_config->ports[i]) ? 0 : PV_ETHDEV_TX_DESCRIPTORS;

		plan.frames += demand.queues * (PV_ETHDEV_RX_DESCRIPTORS + sending + PV_BURST);
		plan.frame_len[i] = demand.max_frame_len;
		longest = PV_MAX(longest, demand.frame_len);
	}
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		plan.frame_len[i] = PV_MIN(plan.frame_len[i], longest);
	return plan;
}

/* Returns the first port with the NUMA node and buffer length of @port, which may be @port. */
static unsigned int first_sharer(const struct pool_plan *plan, const int *sockets,
				 unsigned int port)
{
	unsigned int first = 0;

	while (sockets[first] != sockets[port] || plan->frame_len[first] != plan->frame_len[port])
		first++;
	return first;
}

size_t pv_live_pools_memory_len(const struct pv_config *config, unsigned int held)
{
	const struct pool_plan plan = plan_pools(config, held);
	const int sockets[PV_MAX_PORTS] = { 0 };
	size_t len = 0;

	for (unsigned int i = 0; i < config->port_config.n_ports; i++) {
		/* Without hugepages, each buffer takes whole pages of 4096 bytes. */
		const size_t buffer_len = pv_frame_room(plan.frame_len[i]) + BUFFER_OVERHEAD;

		if (first_sharer(&plan, sockets, i) == i)
			len += (plan.frames + PV_POOL_SLACK) * PV_ROUND_UP(buffer_len, 4096);
	}
	return len;
}

int pv_live_pools_make(struct pv_live_ports *ports, const struct pv_config *config,
		       unsigned int held, struct pv_error *error)
{
	const struct pool_plan plan = plan_pools(config, held);
	unsigned int widest = 0;
	int sockets[PV_MAX_PORTS];

	for (unsigned int i = 0; i < ports->n_probed; i++) {
		sockets[i] = pv_is_socket_port(&config->port_config.ports[i])
				     ? (int)rte_socket_id()
				     : pv_ethdev_socket(&ports->of[0][i]);
		ports->pools[i] = ports->pools[first_sharer(&plan, sockets, i)];
		if (ports->pools[i] == NULL)
			ports->pools[i] =
				pv_pool_new_on(sockets[i], plan.frames, plan.frame_len[i], error);
		if (ports->pools[i] == NULL)
			return -ENOMEM;
		widest = plan.frame_len[i] > plan.frame_len[widest] ? i : widest;
	}
	ports->pool = ports->pools[widest];
	return 0;
}

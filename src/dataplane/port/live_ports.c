/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens a node's ports, checks them against its links, and gives each worker its queues. */
#include <stdlib.h>

#include "dataplane/net/discovery.h"
#include "dataplane/port/live_ports.h"
#include "dataplane/port/preflight.h"
#include "dataplane/port/socket_port.h"

/* Prefixes the message with the file, line and name of @port, and returns -ENODEV. */
static int blame_port(const struct pv_config *config, unsigned int port, struct pv_error *error)
{
	const struct pv_device_config *own = &config->port_config.ports[port];

	return pv_fail_in(error, -ENODEV, "%s:%u: ports: %s", config->file, own->line, own->name);
}

static void warn_of_port(const struct pv_live_ports *ports, const struct pv_config *config,
			 unsigned int port, struct pv_error *warning)
{
	blame_port(config, port, warning);
	ports->log("warning: %s", warning->message);
}

int pv_live_port_check(const struct pv_config *config, unsigned int index,
		       const struct pv_port *port, struct pv_error *error)
{
	const struct pv_address mac = pv_address_of(&port->mac, sizeof(port->mac));
	const struct pv_service_config *service = &config->port_config.service;
	char texts[2][PV_ADDRESS_TEXT_SIZE];

	if (pv_service_has_port(service, (int)index) && port->mtu < service->mtu)
		return pv_fail(
			error, EMSGSIZE,
			"its MTU is %u, and service_mtu is %u; raise the interface's, or lower that in %s",
			port->mtu, service->mtu, config->network.file);
	for (size_t i = 0; i < config->port_config.n_links; i++) {
		const struct pv_link_config *link = &config->port_config.links[i];

		if (link->next_hop.port != (int)index)
			continue;
		if (port->mtu < link->form.mtu)
			return pv_fail(error, EMSGSIZE,
				       "its MTU is %u, and its link has mtu %u; raise the "
				       "interface's, or lower the link's in %s",
				       port->mtu, link->form.mtu, config->network.file);
		if (link->form.encapsulation == PV_IN_ETHERNET &&
		    !pv_address_equal(&mac, &link->form.address))
			return pv_fail(error, EINVAL,
				       "its MAC address is %s, and its link to %s has %s; change "
				       "the link's in %s",
				       pv_format_address(texts[0], &mac), link->peer,
				       pv_format_address(texts[1], &link->form.address),
				       config->network.file);
	}
	return 0;
}

/* Returns true if a link on @port is not in UDP. RSS sees a link's flows only in UDP's ports. */
static bool hides_flows(const struct pv_port_config *port_config, int port)
{
	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].next_hop.port == port &&
		    port_config->links[i].form.encapsulation != PV_IN_UDP)
			return true;
	return false;
}

/*
 * Gives each worker its copy of the started port @index. The first queues of different ports go to
 * different workers.
 */
static void deal_out(struct pv_live_ports *ports, const struct pv_port_config *port_config,
		     unsigned int index)
{
	const struct pv_port started = ports->of[0][index];
	const unsigned int count = ports->n_workers;

	rte_spinlock_init(&ports->locks[index]);
	for (unsigned int turn = 0; turn < count; turn++) {
		const unsigned int worker = (index + turn) % count;
		struct pv_port *port = &ports->of[worker][index];

		*port = started.sockets != NULL
				? pv_socket_port_share(&started, turn, count)
				: pv_ethdev_share(&started, turn, count, &ports->locks[index]);
		if (turn >= started.n_queues)
			port->receive = NULL;
		if (!ports->busy_poll)
			port->gather_until_ns = &ports->gather[worker].until_ns;
		port->spread = started.n_queues < count ||
			       (count > 1 && hides_flows(port_config, (int)index));
	}
}

/* Starts and checks port @index, and hands its queues to the workers. */
static int start_port(struct pv_live_ports *ports, const struct pv_config *config,
		      unsigned int index, struct pv_error *error)
{
	const struct pv_device_config *own = &config->port_config.ports[index];
	const char *device = own->device;
	const struct pv_port_needs needs = pv_live_port_needs(config, index);
	const bool af_xdp = pv_device_has_driver(device, PV_AF_XDP);
	struct pv_port *port = &ports->of[0][index];
	struct pv_af_xdp_queues xdp;

	if (pv_is_socket_port(own)) {
		if (pv_socket_port_open(port, own, needs, ports->pools[index], error) < 0)
			return -ENODEV;
	} else if (pv_ethdev_start(port, needs, ports->pools[index], error) < 0) {
		if (!pv_preflight_explain(device, error) && af_xdp)
			pv_error_append(error,
					"; check that the interface's MTU is not jumbo, that it "
					"has no other XDP program, and 'ulimit -l'");
		return -ENODEV;
	}
	if (pv_live_port_check(config, index, port, error) < 0)
		return -EINVAL;
	if (af_xdp && pv_af_xdp_plan(device, &xdp, error) == 0 && xdp.opened < xdp.receiving)
		warn_of_port(ports, config, index, error);
	ports->max_sleep_ns = PV_MIN(ports->max_sleep_ns, port->max_sleep_ns);
	pv_interface_read(port->if_index, &ports->watch[index].interface);
	port->trouble = ports->watch[index].trouble.message;
	deal_out(ports, &config->port_config, index);
	return 0;
}

int pv_live_ports_open(struct pv_live_ports *ports, const struct pv_config *config,
		       unsigned int held, struct pv_error *error)
{
	const struct pv_port_config *port_config = &config->port_config;

	ports->n_workers = pv_config_workers(config);
	ports->max_sleep_ns = UINT64_MAX;
	ports->of = calloc(ports->n_workers, sizeof(*ports->of));
	if (ports->of == NULL)
		return pv_fail_memory(error);
	/* A port that fails may have some of its devices, which are to be closed. */
	while (ports->n_probed < port_config->n_ports) {
		const unsigned int i = ports->n_probed++;

		if (!pv_is_socket_port(&port_config->ports[i]) &&
		    pv_ethdev_probe(&ports->of[0][i], port_config->ports[i].device,
				    pv_live_port_needs(config, i), error) < 0)
			return blame_port(config, i, error);
	}
	if (pv_live_pools_make(ports, config, held, error) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		if (start_port(ports, config, i, error) < 0)
			return blame_port(config, i, error);
	pv_live_ports_configure(ports, config);
	return 0;
}

/* Adds the solicited-node group of @address, if that is IPv6. Returns the new count. */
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

/* Returns true if a link, a side of the service or the LAN on port @index is in a VLAN. */
static bool has_vlans(const struct pv_port_config *config, int index)
{
	for (size_t i = 0; i < config->n_links; i++)
		if (config->links[i].next_hop.port == index && config->links[i].form.vlan != 0)
			return true;
	for (unsigned int i = 0; i < config->service.n_sides; i++)
		if (config->service.sides[i].port == index && config->service.sides[i].vlan != 0)
			return true;
	return config->lan.next_hop.port == index && config->lan.vlan != 0;
}

/*
 * Makes port @index receive the groups that neighbor discovery needs for its IPv6 addresses. A
 * socket port is made to receive its VLANs too.
 */
static int join_groups(const struct pv_port *port, const struct pv_port_config *config, int index,
		       struct pv_error *error)
{
	const struct pv_lan_config *lan = &config->lan;
	struct rte_ether_addr *groups =
		calloc(1 + config->n_links + lan->n_addresses + PV_MAX_SIDES, sizeof(*groups));
	unsigned int count = 1;
	int ret = 0;

	if (groups == NULL)
		return pv_fail_memory(error);
	/* All nodes: switches send their MLD queries there, and neighbors their announcements. */
	groups[0] = (struct rte_ether_addr){ { 0x33, 0x33, 0, 0, 0, 1 } };
	for (size_t i = 0; i < config->n_links; i++)
		if (config->links[i].next_hop.port == index)
			count = add_group(groups, count, &config->links[i].form.address);
	for (unsigned int i = 0; lan->next_hop.port == index && i < lan->n_addresses; i++)
		count = add_group(groups, count, &lan->addresses[i].address);
	for (unsigned int i = 0; i < config->service.n_sides; i++) {
		const struct pv_subnet *own =
			pv_side_address(&config->service.sides[i], PV_IPV6_LEN);

		if (own != NULL && config->service.sides[i].port == index)
			count = add_group(groups, count, &own->address);
	}
	if (port->sockets != NULL)
		pv_socket_port_listen(port, count > 1, has_vlans(config, index));
	else if (count > 1)
		ret = pv_ethdev_join(port, groups, count, error);
	free(groups);
	return ret;
}

void pv_live_ports_filter(struct pv_live_ports *ports, unsigned int index)
{
	struct pv_port_watch *watch = &ports->watch[index];

	if (ports->of[0][index].sockets != NULL)
		pv_ingress_filter_update(&watch->filter, watch->interface.index,
					 &ports->config->port_config, (int)index);
}

void pv_live_ports_configure(struct pv_live_ports *ports, const struct pv_config *config)
{
	struct pv_error error;

	ports->config = config;
	for (unsigned int i = 0; i < ports->n_probed; i++) {
		if (join_groups(&ports->of[0][i], &config->port_config, (int)i, &error) < 0)
			warn_of_port(ports, config, i, &error);
		pv_live_ports_filter(ports, i);
	}
}

int pv_live_ports_check(const struct pv_live_ports *ports, const struct pv_config *config,
			struct pv_error *error)
{
	const struct pv_port_config *port_config = &config->port_config;

	for (unsigned int i = 0; i < port_config->n_ports; i++) {
		const struct pv_port *port = &ports->of[0][i];
		int ret = pv_live_port_check(config, i, port, error);

		if (ret == -EMSGSIZE)
			pv_error_append(error, "; a port takes a higher MTU only at a restart");
		if (ret == 0 && ports->n_workers > 1 && hides_flows(port_config, (int)i) &&
		    !port->spread)
			ret = pv_fail(error, EINVAL,
				      "it was started for links in UDP; restart the node");
		if (ret < 0)
			return blame_port(config, i, error);
	}
	return 0;
}

/* The pools are not freed here. They go when DPDK releases its heap. */
void pv_live_ports_close(struct pv_live_ports *ports)
{
	for (unsigned int i = 0; i < ports->n_probed; i++) {
		pv_ingress_filter_detach(&ports->watch[i].filter);
		if (ports->of[0][i].sockets != NULL)
			pv_socket_port_close(&ports->of[0][i]);
		else
			pv_ethdev_close(&ports->of[0][i]);
	}
	free(ports->of);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens the generator's ports, and does encapsulation, ARP and ND for the emulated neighbors. */
#include <rte_ethdev.h>

#include "apps/trafficgen/run/links.h"
#include "dataplane/port/ethdev.h"

/* Returns the index of the port on @side. With one port, both sides share it. */
static int port_of(const struct run_links *links, enum run_side side)
{
	return (int)PV_MIN(side, links->n_ports - 1);
}

/* Sets @host to the address of a host on the gateway's LAN: the one after the gateway's own. */
static int find_host(const struct pv_config *gateway, struct pv_address *host,
		     struct pv_error *error)
{
	*host = gateway->port_config.lan.addresses[0].address;
	if (host->len != PV_IPV4_LEN)
		return pv_fail(error, EINVAL, "%s: lan: give it an IPv4 address, as its first",
			       gateway->file);
	host->bytes[PV_IPV4_LEN - 1]++;
	return 0;
}

/* Sets up the neighbor on @side of the device, which is at @hop. */
static int init_neighbor(struct run_links *links, enum run_side side, const struct run_nodes *nodes,
			 unsigned int hop, struct pv_error *error)
{
	const struct pv_path *path = &nodes->config[0]->remotes[0].path;
	const struct pv_config *gateway = nodes->config[side == RUN_WEST ? 0 : path->hops];
	struct run_neighbor *neighbor = &links->neighbors[side];
	const struct pv_net_link *link;

	if (find_host(gateway, &links->hosts[side], error) < 0)
		return -EINVAL;
	neighbor->on_lan = gateway == nodes->config[hop];
	neighbor->own.port = port_of(links, side);
	neighbor->device_mac = pv_mac_of_id(path->node[hop]->id);
	if (neighbor->on_lan) {
		neighbor->own.subnet.address = links->hosts[side];
		neighbor->own.vlan = gateway->port_config.lan.vlan;
		neighbor->device = gateway->port_config.lan.addresses[0].address;
		neighbor->outer_len = pv_framing_len(neighbor->own.vlan);
		return 0;
	}
	link = pv_network_link(&nodes->config[0]->network,
			       path->node[side == RUN_WEST ? hop - 1 : hop + 1], path->node[hop],
			       error);
	if (link == NULL)
		return -EINVAL;
	if (pv_link_has_roaming_end(&link->form))
		return pv_fail(
			error, EINVAL,
			"%s:%u: the generator sends no hellos; give both ends of this link a "
			"fixed address",
			nodes->config[0]->network.file, link->line);
	/* The checksums are made ahead like the rest, so no port is asked to finish them. */
	pv_link_init(&neighbor->link, &(struct pv_link_config){ .form = link->form },
		     &(struct pv_port){ .sums_udp = false });
	neighbor->outer_len = neighbor->link.template_len;
	if (link->form.encapsulation != PV_IN_ETHERNET) {
		neighbor->own.subnet.address = link->form.address;
		neighbor->own.vlan = link->form.vlan;
		neighbor->device = link->form.peer_address;
	}
	return 0;
}

/* Gives each core its own copy of port @index, with its own queue or a lock on a shared one. */
static void share_port(struct run_links *links, unsigned int index, unsigned int n_cores)
{
	const struct pv_port started = links->ports[0][index];

	for (unsigned int core = 0; core < n_cores; core++)
		links->ports[core][index] =
			pv_ethdev_share(&started, core, n_cores, &links->send_locks[index]);
}

/*
 * Probes the ports, creates their receive pool, starts them in promiscuous mode, and gives each
 * core its copies. Returns 0 or a negative errno, also if a port's MTU is below the lab's.
 */
static int start_ports(struct run_links *links, const struct run_arguments *args,
		       struct pv_port_needs needs, struct pv_error *error)
{
	unsigned int frames = args->cores.count * PV_POOL_SLACK;

	while (links->n_probed < links->n_ports) {
		const unsigned int i = links->n_probed++;
		const struct pv_port_demand demand = pv_ethdev_demand(args->ports[i], needs);

		if (pv_ethdev_probe(&links->ports[0][i], args->ports[i], needs, error) < 0)
			return pv_fail_in(error, -ENODEV, "--port");
		links->frame_len = PV_MAX(links->frame_len, demand.frame_len);
		frames += demand.queues * (PV_ETHDEV_RX_DESCRIPTORS + PV_BURST);
	}
	links->pool = pv_pool_new_on(pv_ethdev_socket(&links->ports[0][0]), frames,
				     links->frame_len, error);
	if (links->pool == NULL)
		return -ENOMEM;
	for (unsigned int i = 0; i < links->n_ports; i++) {
		struct pv_port *port = &links->ports[0][i];

		if (pv_ethdev_start(port, needs, links->pool, error) < 0)
			return pv_fail_in(error, -ENODEV, "--port %s", args->ports[i]);
		if (port->mtu < needs.mtu)
			return pv_fail(error, EMSGSIZE,
				       "--port %s: its MTU is %u, and the lab's is %u; raise the "
				       "one, or lower the other",
				       args->ports[i], port->mtu, needs.mtu);
		/* A plain forwarder, and a link in Ethernet, send to other addresses than ours. */
		(void)!rte_eth_promiscuous_enable(port->id);
		share_port(links, i, args->cores.count);
	}
	return 0;
}

int run_links_open(struct run_links *links, const struct run_arguments *args,
		   const struct run_nodes *nodes, struct pv_error *error)
{
	struct pv_port_needs needs = { .queues = (uint16_t)args->cores.count };

	links->n_ports = args->n_ports;
	links->return_side = args->plain ? RUN_WEST : RUN_EAST;
	for (enum run_side side = 0; side < RUN_SIDES; side++) {
		if (init_neighbor(links, side, nodes, args->hop, error) < 0)
			return -EINVAL;
		needs.mtu = PV_MAX(needs.mtu, links->neighbors[side].link.form.mtu);
	}
	if (start_ports(links, args, needs, error) < 0)
		return -ENODEV;
	for (enum run_side side = 0; side < RUN_SIDES; side++)
		links->neighbors[side].own.mac = links->ports[0][port_of(links, side)].mac;
	return 0;
}

void run_links_close(struct run_links *links)
{
	for (unsigned int i = 0; i < links->n_probed; i++)
		pv_ethdev_close(&links->ports[0][i]);
}

unsigned int run_links_up(const struct run_links *links)
{
	unsigned int up = 0;

	for (unsigned int i = 0; i < links->n_probed; i++)
		up += pv_ethdev_has_link(&links->ports[0][i]);
	return up;
}

uint64_t run_links_missed(struct run_links *links)
{
	return pv_ethdev_count_missed(&links->ports[0][port_of(links, RUN_EAST)]);
}

/*
 * Sends a copy of @bytes from @core on the port of @neighbor. It drops the frame silently if the
 * pool is empty or the port is full.
 */
static void send_frame(struct run_links *links, unsigned int core,
		       const struct run_neighbor *neighbor, const uint8_t *bytes, size_t len)
{
	struct pv_port *port = &links->ports[core][neighbor->own.port];
	struct rte_mbuf *frame = pv_frame_new(links->pool, bytes, len);

	if (frame != NULL && port->transmit(port, &frame, 1) == 0)
		rte_pktmbuf_free(frame);
}

void run_links_solicit(struct run_links *links)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	for (enum run_side side = 0; side < RUN_SIDES; side++) {
		const struct run_neighbor *neighbor = &links->neighbors[side];

		if (neighbor->device.len != 0)
			send_frame(links, 0, neighbor, frame,
				   pv_discovery_ask(frame, &neighbor->own, &neighbor->device));
	}
}

void run_links_handle_discovery(struct run_links *links, unsigned int core,
				const struct pv_packet *frame)
{
	uint8_t answer[PV_DISCOVERY_MAX_LEN];
	struct pv_discovery heard;
	struct pv_framing framing;

	if (!pv_framing_read(frame, &framing) || !pv_discovery_read(frame, &framing, &heard))
		return;
	for (enum run_side side = 0; side < RUN_SIDES; side++) {
		struct run_neighbor *neighbor = &links->neighbors[side];

		if (neighbor->device.len == 0)
			continue;
		if (pv_address_equal(&heard.speaker, &neighbor->device))
			neighbor->device_mac = heard.mac;
		if (pv_address_equal(&heard.wanted, &neighbor->own.subnet.address))
			send_frame(links, core, neighbor, answer,
				   pv_discovery_answer(answer, &neighbor->own, &heard));
	}
}

void run_links_wrap(const struct run_links *links, struct pv_packet *packet)
{
	const struct run_neighbor *west = &links->neighbors[RUN_WEST];

	if (west->on_lan)
		pv_packet_push(packet, west->outer_len);
	else
		pv_link_wrap_any(&west->link, packet);
	if (west->device.len != 0)
		pv_framing_write(packet->data, &west->device_mac, &west->own.mac, west->own.vlan,
				 pv_ether_type_for(west->device.len));
}

enum pv_verdict run_links_unwrap(const struct run_links *links, struct pv_packet *frame)
{
	const struct run_neighbor *neighbor = &links->neighbors[links->return_side];
	struct pv_link link = neighbor->link;
	struct pv_underlay underlay = { .links = &link, .n_links = 1, .recent = &link };

	if (links->return_side == RUN_EAST && !neighbor->on_lan)
		return pv_underlay_unwrap_any(&underlay, link.port, frame, false);
	pv_packet_pull(frame, neighbor->outer_len);
	return PV_FORWARD;
}

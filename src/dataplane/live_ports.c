/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "ethdev.h"
#include "inet.h"
#include "live_ports.h"

/* Unless it is told, the LAN takes whatever any link can bring, and an ordinary frame. */
static struct pv_port_needs needs_of(const struct pv_wiring *wiring, int port, unsigned int workers)
{
	const struct pv_lan_wiring *lan = wiring->lan.next_hop.port == port ? &wiring->lan : NULL;
	struct pv_port_needs needs = { .mtu = lan != NULL ? RTE_ETHER_MTU : 0,
				       .queues = (uint16_t)workers };

	for (const struct pv_link_wiring *link = wiring->links;
	     link < wiring->links + wiring->n_links; link++) {
		const bool here = link->next_hop.port == port;

		if (here || lan != NULL)
			needs.mtu = PV_MAX(needs.mtu, link->form.mtu);
		needs.udp_checksums |= here && pv_link_needs_udp_checksums(&link->form);
		needs.multicast |= here && link->form.address.len == PV_IPV6_LEN;
	}
	for (unsigned int i = 0; lan != NULL && i < lan->n_addresses; i++)
		needs.multicast |= lan->addresses[i].address.len == PV_IPV6_LEN;
	if (lan != NULL && lan->mtu != 0)
		needs.mtu = lan->mtu;
	return needs;
}

static int blame_port(const struct pv_config *config, unsigned int port, struct pv_error *error)
{
	return pv_fail_in(error, -ENODEV, "%s:%u: ports: %s", config->file,
			  config->wiring.ports[port].line, config->wiring.ports[port].name);
}

/* Whether a started port can carry its links. */
static int check_port(const struct pv_config *config, int index, const struct pv_port *port,
		      struct pv_error *error)
{
	const struct pv_address mac = pv_address_of(&port->mac, sizeof(port->mac));
	const struct pv_wiring *wiring = &config->wiring;
	char texts[2][PV_ADDRESS_TEXT_SIZE];

	for (const struct pv_link_wiring *link = wiring->links;
	     link < wiring->links + wiring->n_links; link++) {
		if (link->next_hop.port != index)
			continue;
		if (port->mtu < link->form.mtu)
			return pv_fail(
				error, EMSGSIZE,
				"its MTU is %u, and its link has mtu %u; raise the interface's, "
				"or lower the link's in %s",
				port->mtu, link->form.mtu, config->network.file);
		if (link->form.encapsulation == PV_IN_ETHERNET &&
		    !pv_address_equal(&mac, &link->form.address))
			return pv_fail(
				error, EINVAL,
				"its MAC address is %s, and its link to %s has %s; change the "
				"link's in %s",
				pv_format_address(texts[0], &mac), link->peer,
				pv_format_address(texts[1], &link->form.address),
				config->network.file);
	}
	return 0;
}

static int make_pools(struct pv_live_ports *ports, unsigned int held, size_t frame_len,
		      struct pv_error *error)
{
	const unsigned int per_port =
		ports->n_workers * (PV_ETHDEV_RX_DESCRIPTORS + PV_ETHDEV_TX_DESCRIPTORS + PV_BURST);
	const unsigned int frames =
		ports->n_probed * per_port + ports->n_workers * (held + PV_POOL_SLACK);

	for (unsigned int i = 0; i < ports->n_probed; i++) {
		const int socket = pv_ethdev_socket(&ports->of[0][i]);

		for (unsigned int before = 0; before < i; before++)
			if (ports->pools[before]->socket_id == socket)
				ports->pools[i] = ports->pools[before];
		if (ports->pools[i] == NULL)
			ports->pools[i] = pv_pool_new_on(socket, frames, frame_len, error);
		if (ports->pools[i] == NULL)
			return -ENOMEM;
	}
	return 0;
}

/* RSS sees a link's flows only in UDP's ports. */
static bool hides_flows(const struct pv_wiring *wiring, int port)
{
	for (size_t i = 0; i < wiring->n_links; i++)
		if (wiring->links[i].next_hop.port == port &&
		    wiring->links[i].form.encapsulation != PV_IN_UDP)
			return true;
	return false;
}

/* The first queues of different ports go to different workers. */
static void deal_out(struct pv_live_ports *ports, const struct pv_wiring *wiring,
		     unsigned int index)
{
	const struct pv_port started = ports->of[0][index];
	const bool too_few = started.n_queues < ports->n_workers;

	rte_spinlock_init(&ports->locks[index]);
	for (unsigned int turn = 0; turn < ports->n_workers; turn++) {
		struct pv_port *port = &ports->of[(index + turn) % ports->n_workers][index];

		*port = started;
		port->queue = turn % started.n_queues;
		port->receive = turn < started.n_queues ? started.receive : NULL;
		port->lock = too_few ? &ports->locks[index] : NULL;
		port->spread = too_few || (ports->n_workers > 1 && hides_flows(wiring, (int)index));
	}
}

int pv_live_ports_open(struct pv_live_ports *ports, const struct pv_config *config,
		       unsigned int n_workers, unsigned int held, struct pv_error *error)
{
	const struct pv_wiring *wiring = &config->wiring;
	size_t frame_len = 0;

	*ports = (struct pv_live_ports){ .n_workers = n_workers,
					 .of = calloc(n_workers, sizeof(*ports->of)) };
	if (ports->of == NULL)
		return pv_fail_memory(error);
	for (unsigned int i = 0; i < wiring->n_ports; i++, ports->n_probed++)
		if (pv_ethdev_probe(&ports->of[0][i], wiring->ports[i].device,
				    needs_of(wiring, (int)i, n_workers), &frame_len, error) < 0)
			return blame_port(config, i, error);
	if (make_pools(ports, held, frame_len, error) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i < wiring->n_ports; i++) {
		struct pv_port *port = &ports->of[0][i];

		if (pv_ethdev_start(port, needs_of(wiring, (int)i, n_workers), ports->pools[i],
				    error) < 0 ||
		    check_port(config, (int)i, port, error) < 0)
			return blame_port(config, i, error);
		ports->multicast[i] = needs_of(wiring, (int)i, n_workers).multicast;
		deal_out(ports, wiring, i);
	}
	return 0;
}

int pv_live_ports_check(const struct pv_live_ports *ports, const struct pv_config *config,
			struct pv_error *error)
{
	const struct pv_wiring *wiring = &config->wiring;

	for (unsigned int i = 0; i < wiring->n_ports; i++) {
		const struct pv_port *port = &ports->of[0][i];
		int ret = check_port(config, (int)i, port, error);

		if (ret == -EMSGSIZE)
			pv_error_append(error, "; a port takes a higher MTU only at a restart");
		if (ret == 0 && needs_of(wiring, (int)i, 1).multicast && !ports->multicast[i])
			ret = pv_fail(error, EINVAL,
				      "it was started without IPv6; restart the node");
		if (ret == 0 && ports->n_workers > 1 && hides_flows(wiring, (int)i) &&
		    !port->spread)
			ret = pv_fail(error, EINVAL,
				      "it was started for links in UDP; restart the node");
		if (ret < 0)
			return blame_port(config, i, error);
	}
	return 0;
}

/* The pools go with DPDK's heap. */
void pv_live_ports_close(struct pv_live_ports *ports)
{
	for (unsigned int i = 0; i < ports->n_probed; i++)
		pv_ethdev_close(&ports->of[0][i]);
	free(ports->of);
}

bool pv_live_ports_refresh(struct pv_live_ports *ports, unsigned int index)
{
	struct pv_port *first = &ports->of[0][index];
	const bool was_down = pv_port_is_down(first), down = !pv_ethdev_has_link(first);

	__atomic_store_n(&first->missed, pv_ethdev_missed(first), __ATOMIC_RELAXED);
	for (unsigned int worker = 0; down != was_down && worker < ports->n_workers; worker++)
		__atomic_store_n(&ports->of[worker][index].down, down, __ATOMIC_RELAXED);
	return down != was_down;
}

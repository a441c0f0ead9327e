/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "dataplane/port/kernel_port.h"
#include "dataplane/port/live_ports.h"
#include "dataplane/port/multicast.h"
#include "dataplane/port/preflight.h"

/* Unless it is told, the LAN takes whatever any link can bring, and an ordinary frame. */
struct pv_port_needs pv_live_port_needs(const struct pv_config *config, unsigned int port)
{
	const struct pv_port_config *port_config = &config->port_config;
	const struct pv_lan_config *lan =
		port_config->lan.next_hop.port == (int)port ? &port_config->lan : NULL;
	struct pv_port_needs needs = { .mtu = lan != NULL ? RTE_ETHER_MTU : 0,
				       .queues = (uint16_t)pv_config_workers(config) };

	for (const struct pv_link_config *link = port_config->links;
	     link < port_config->links + port_config->n_links; link++) {
		const bool here = link->next_hop.port == (int)port;

		if (here || lan != NULL)
			needs.mtu = PV_MAX(needs.mtu, link->form.mtu);
		needs.udp_checksums |= here && pv_link_needs_udp_checksums(&link->form);
	}
	if (lan != NULL && lan->mtu != 0)
		needs.mtu = lan->mtu;
	return needs;
}

static int blame_port(const struct pv_config *config, unsigned int port, struct pv_error *error)
{
	return pv_fail_in(error, -ENODEV, "%s:%u: ports: %s", config->file,
			  config->port_config.ports[port].line,
			  config->port_config.ports[port].name);
}

static void warn_of_port(const struct pv_live_ports *ports, const struct pv_config *config,
			 unsigned int port, struct pv_error *warning)
{
	blame_port(config, port, warning);
	ports->log("warning: %s", warning->message);
}

/* Whether a started port can carry its links. */
static int check_port(const struct pv_config *config, int index, const struct pv_port *port,
		      struct pv_error *error)
{
	const struct pv_address mac = pv_address_of(&port->mac, sizeof(port->mac));
	const struct pv_port_config *port_config = &config->port_config;
	char texts[2][PV_ADDRESS_TEXT_SIZE];

	for (const struct pv_link_config *link = port_config->links;
	     link < port_config->links + port_config->n_links; link++) {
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

/* RSS sees a link's flows only in UDP's ports. */
static bool hides_flows(const struct pv_port_config *port_config, int port)
{
	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].next_hop.port == port &&
		    port_config->links[i].form.encapsulation != PV_IN_UDP)
			return true;
	return false;
}

/* The first queues of different ports go to different workers. */
static void deal_out(struct pv_live_ports *ports, const struct pv_port_config *port_config,
		     unsigned int index)
{
	const struct pv_port started = ports->of[0][index];
	const unsigned int count = ports->n_workers;

	rte_spinlock_init(&ports->locks[index]);
	for (unsigned int turn = 0; turn < count; turn++) {
		struct pv_port *port = &ports->of[(index + turn) % count][index];

		*port = pv_ethdev_share(&started, turn, count, &ports->locks[index]);
		if (turn >= started.n_queues)
			port->receive = NULL;
		port->spread = started.n_queues < count ||
			       (count > 1 && hides_flows(port_config, (int)index));
	}
}

static int start_port(struct pv_live_ports *ports, const struct pv_config *config,
		      unsigned int index, struct pv_error *error)
{
	const char *device = config->port_config.ports[index].device;
	const struct pv_port_needs needs = pv_live_port_needs(config, index);
	const bool af_xdp = pv_device_has_driver(device, PV_AF_XDP);
	struct pv_port *port = &ports->of[0][index];
	struct pv_af_xdp_queues xdp;

	if (pv_ethdev_start(port, needs, ports->pools[index], error) < 0) {
		if (!pv_preflight_explain(device, error) && af_xdp)
			pv_error_append(error,
					"; check that the interface's MTU is not jumbo, that it "
					"has no other XDP program, and 'ulimit -l'");
		return -ENODEV;
	}
	if (check_port(config, (int)index, port, error) < 0)
		return -EINVAL;
	if (af_xdp && pv_af_xdp_plan(device, &xdp, error) == 0 && xdp.opened < xdp.receiving)
		warn_of_port(ports, config, index, error);
	ports->max_sleep_ns = PV_MIN(ports->max_sleep_ns, port->max_sleep_ns);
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

		if (pv_ethdev_probe(&ports->of[0][i], port_config->ports[i].device,
				    pv_live_port_needs(config, i), error) < 0)
			return blame_port(config, i, error);
	}
	if (pv_live_pools_make(ports, config, held, error) < 0)
		return -ENOMEM;
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		if (start_port(ports, config, i, error) < 0)
			return blame_port(config, i, error);
	pv_live_ports_join_groups(ports, config);
	return 0;
}

void pv_live_ports_join_groups(const struct pv_live_ports *ports, const struct pv_config *config)
{
	struct pv_error error;

	for (unsigned int i = 0; i < ports->n_probed; i++)
		if (pv_multicast_join(&ports->of[0][i], &config->port_config, (int)i, &error) < 0)
			warn_of_port(ports, config, i, &error);
}

int pv_live_ports_check(const struct pv_live_ports *ports, const struct pv_config *config,
			struct pv_error *error)
{
	const struct pv_port_config *port_config = &config->port_config;

	for (unsigned int i = 0; i < port_config->n_ports; i++) {
		const struct pv_port *port = &ports->of[0][i];
		int ret = check_port(config, (int)i, port, error);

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

	pv_ethdev_count_missed(first);
	for (unsigned int worker = 0; down != was_down && worker < ports->n_workers; worker++)
		__atomic_store_n(&ports->of[worker][index].down, down, __ATOMIC_RELAXED);
	return down != was_down;
}

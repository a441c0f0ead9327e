/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows the state of a running node's ports, and what the host does to their interfaces. */
#include "dataplane/port/live_ports.h"
#include "dataplane/port/socket_port.h"

/* Logs a line about port @index. */
#define LOG(ports, index, prefix, format, ...)      \
	(ports)->log(prefix "the port %s: " format, \
		     (ports)->config->port_config.ports[index].name, __VA_ARGS__)

/*
 * Gives all copies of port @index the MAC address and the MTU of its @interface, and asks for new
 * links if they have changed. A worker that compares a frame with the address at this moment can
 * misjudge that frame, as it could a moment earlier.
 */
static void adopt(struct pv_live_ports *ports, unsigned int index,
		  const struct pv_interface *interface)
{
	const struct pv_port_config *config = &ports->config->port_config;
	const struct pv_port *first = &ports->of[0][index];
	/* A TAP device's address is that of the host's end, unless the LAN is the host itself. */
	const bool shares_mac = !pv_device_has_driver(config->ports[index].device, PV_TAP) ||
				(config->lan.own_host && config->lan.next_hop.port == (int)index);
	const bool new_mac =
		shares_mac && memcmp(&first->mac, &interface->mac, sizeof(first->mac)) != 0;
	const struct pv_address mac = pv_address_of(&interface->mac, sizeof(interface->mac));
	const unsigned int mtu = PV_MIN(first->max_mtu, interface->mtu);
	char text[PV_ADDRESS_TEXT_SIZE];

	if (new_mac)
		LOG(ports, index, "", "its MAC address is now %s", pv_format_address(text, &mac));
	if (interface->mtu != ports->watch[index].interface.mtu)
		LOG(ports, index, "", "%s now has MTU %u, and the port uses %u%s", interface->name,
		    interface->mtu, mtu,
		    mtu < interface->mtu ? "; to use more, raise its link's mtu or lan.mtu, and "
					   "restart the node"
					 : "");
	if (!new_mac && mtu == first->mtu)
		return;
	for (unsigned int worker = 0; worker < ports->n_workers; worker++) {
		if (new_mac)
			ports->of[worker][index].mac = interface->mac;
		__atomic_store_n(&ports->of[worker][index].mtu, mtu, __ATOMIC_RELAXED);
	}
	__atomic_store_n(&ports->links_are_stale, true, __ATOMIC_RELAXED);
}

/* Sets @trouble if the state of the @interface under port @index needs the operator. */
static void find_trouble(const struct pv_live_ports *ports, unsigned int index,
			 const struct pv_interface *interface, struct pv_error *trouble)
{
	const struct pv_device_config *config = &ports->config->port_config.ports[index];
	const char *name = interface->name;
	char wanted[PV_DEVICE_SIZE];

	if (pv_live_port_check(ports->config, index, &ports->of[0][index], trouble) < 0)
		return;
	if (!pv_device_argument(config->device, "iface", wanted))
		snprintf(wanted, sizeof(wanted), "%s", config->interface);
	if (!interface->up)
		pv_error_set(trouble, "%s is down; run: ip link set %s up", name, name);
	else if (wanted[0] != '\0' && if_nametoindex(wanted) != interface->index)
		pv_error_set(trouble,
			     "%s is now called %s; the port stays on it, but put that name into %s "
			     "before the next start",
			     wanted, name, ports->config->file);
}

/*
 * Reads the interface under port @index, if it has one, and follows its changes. Sets @trouble if
 * the operator has to act. Returns true if the port has a link.
 */
static bool follow_interface(struct pv_live_ports *ports, unsigned int index,
			     struct pv_error *trouble)
{
	const struct pv_port *port = &ports->of[0][index];
	struct pv_interface *known = &ports->watch[index].interface, now;
	struct pv_error error;
	const int ret = port->sockets != NULL ? pv_socket_port_follow(port, &now, &error) : 0;
	bool moved;

	/* A rename is under way, or the process has no descriptor to spare. */
	if (ret == -EAGAIN) {
		*trouble = ports->watch[index].trouble;
		return !pv_port_is_down(port);
	}
	if (ret < 0) {
		*trouble = error;
		known->index = 0;
		return false;
	}
	if (port->sockets == NULL && !pv_interface_read(port->if_index, &now)) {
		known->index = 0;
		if (port->if_index == 0)
			return pv_ethdev_has_link(port);
		pv_error_set(trouble,
			     "%s was deleted, or has left the node's namespace, and its driver "
			     "cannot follow; restart the node",
			     known->name);
		return false;
	}
	moved = now.index != known->index;
	if (moved)
		LOG(ports, index, "", "it is on the interface %s again", now.name);
	adopt(ports, index, &now);
	find_trouble(ports, index, &now, trouble);
	*known = now;
	if (moved)
		pv_live_ports_filter(ports, index);
	/* A port that has been down, however briefly, makes the node find its neighbors anew. */
	return now.carrier && !moved;
}

/* Updates the count of the frames that port @index has missed, and warns once of uncut frames. */
static void count_missed(struct pv_live_ports *ports, unsigned int index)
{
	struct pv_port_watch *watch = &ports->watch[index];
	struct pv_port *port = &ports->of[0][index];
	struct pv_ring_losses losses;

	if (port->sockets == NULL) {
		pv_ethdev_count_missed(port);
		return;
	}
	losses = pv_socket_port_losses(port);
	__atomic_store_n(&port->missed, losses.overflowed + losses.uncut, __ATOMIC_RELAXED);
	if (losses.uncut != 0 && !watch->warned_of_uncut)
		LOG(ports, index, "warning: ",
		    "it loses long frames that it cannot cut into segments; run 'ethtool -K %s gro "
		    "off', and on the sender's interface 'ip link set NAME gso_max_segs 1'",
		    watch->interface.name);
	watch->warned_of_uncut = losses.uncut != 0;
}

/* Logs that Linux has refused the ingress filter of port @index, but only once for all ports. */
static void log_refused_filter(struct pv_live_ports *ports, unsigned int index)
{
	const struct pv_ingress_filter *filter = &ports->watch[index].filter;

	if (filter->fd >= 0 || ports->logged_refused_filter)
		return;
	LOG(ports, index, "",
	    "it works, but more slowly, without its eBPF ingress filter (%s); the filter needs "
	    "Linux 6.6, CAP_BPF and CAP_NET_ADMIN",
	    strerror(-filter->fd));
	ports->logged_refused_filter = true;
}

bool pv_live_ports_refresh(struct pv_live_ports *ports, unsigned int index)
{
	struct pv_error *known = &ports->watch[index].trouble, trouble = { .message = "" };
	const bool was_down = pv_port_is_down(&ports->of[0][index]);
	const bool down = !follow_interface(ports, index, &trouble);

	if (trouble.message[0] != '\0' && strcmp(trouble.message, known->message) != 0)
		LOG(ports, index, "warning: ", "%s", trouble.message);
	*known = trouble;
	count_missed(ports, index);
	log_refused_filter(ports, index);
	for (unsigned int worker = 0; down != was_down && worker < ports->n_workers; worker++)
		__atomic_store_n(&ports->of[worker][index].down, down, __ATOMIC_RELAXED);
	return down != was_down;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the LAN and the links of a node's file, and which port each is on. */
#include "config/read.h"

/* Reads port, next_hop and next_hop_mac. The port may be left out if @next_hop has one already. */
static void read_next_hop(const struct pv_port_config *port_config, struct pv_doc *doc,
			  const struct pv_item *item, struct pv_next_hop *next_hop)
{
	const struct pv_item *mac = pv_doc_get(item, "next_hop_mac"), *router;

	if (next_hop->port == PV_NO_PORT || pv_doc_get(item, "port") != NULL)
		pv_doc_require(doc, item, "port", pv_config_parse_port, port_config,
			       &next_hop->port);
	pv_doc_parse(doc, mac, pv_parse_mac, &next_hop->mac);
	next_hop->fixed = mac != NULL;
	PV_FOR_EACH_ITEM(router, doc, pv_doc_get(item, "next_hop")) {
		struct pv_address address = { .len = 0 }, *place;

		pv_doc_parse(doc, router, pv_parse_ip, &address);
		place = &next_hop->routers[address.len == PV_IPV6_LEN];
		if (mac != NULL)
			pv_doc_fail(doc, router, "next_hop_mac is given too; remove one of them");
		if (place->len != 0)
			pv_doc_fail(doc, router, "give at most one IPv4 and one IPv6 address");
		*place = address;
	}
}

/*
 * Checks that each router of the LAN is in one of the gateway's subnets. The gateway needs an
 * address of its own there to resolve the router's MAC address.
 */
static void check_lan_routers(const struct pv_lan_config *lan, struct pv_doc *doc,
			      const struct pv_item *item)
{
	for (size_t family = 0; family < PV_COUNT(lan->next_hop.routers); family++) {
		const struct pv_address *router = &lan->next_hop.routers[family];
		char text[PV_ADDRESS_TEXT_SIZE];
		bool reached = router->len == 0;

		for (unsigned int i = 0; i < lan->n_addresses; i++)
			reached |= pv_subnet_has(&lan->addresses[i], router);
		if (!reached)
			pv_doc_fail(doc, pv_doc_get(item, "next_hop"),
				    "%s is in the network of none of the LAN's addresses; add one "
				    "that it is in",
				    pv_format_address(text, router));
	}
}

/* Reads the setting lan at @item, which may be NULL, into port_config->lan. */
static void read_lan(struct pv_port_config *port_config, struct pv_doc *doc,
		     const struct pv_item *item)
{
	const struct pv_item *addresses = pv_doc_get(item, "addresses"), *address;
	struct pv_lan_config *lan = &port_config->lan;

	*lan = (struct pv_lan_config){ .next_hop.port = PV_NO_PORT, .clamp_mss = true };
	pv_doc_expect(doc, item, "port", "addresses", "next_hop", "next_hop_mac", "mtu", "vlan",
		      "clamp_mss", "decrement_ttl");
	read_next_hop(port_config, doc, item, &lan->next_hop);
	if (pv_doc_count(addresses) > PV_MAX_LAN_ADDRESSES)
		pv_doc_fail(doc, addresses, "a LAN has at most %d addresses", PV_MAX_LAN_ADDRESSES);
	PV_FOR_EACH_ITEM(address, doc, addresses)
		pv_doc_parse(doc, address, pv_parse_subnet, &lan->addresses[lan->n_addresses++]);
	lan->mtu = (uint16_t)pv_doc_number(doc, pv_doc_get(item, "mtu"), PV_MIN_LINK_MTU,
					   PV_MAX_LINK_MTU, 0);
	lan->vlan = (uint16_t)pv_doc_number(doc, pv_doc_get(item, "vlan"), 1, PV_MAX_VLAN, 0);
	pv_doc_read(doc, item, "clamp_mss", pv_parse_switch, &lan->clamp_mss);
	pv_doc_read(doc, item, "decrement_ttl", pv_parse_switch, &lan->decrement_ttl);
	check_lan_routers(lan, doc, item);
	if (doc->failed || item == NULL || lan->next_hop.fixed || lan->n_addresses != 0)
		return;
	lan->own_host = strncmp(port_config->ports[lan->next_hop.port].device, "net_tap",
				strlen("net_tap")) == 0;
	if (!lan->own_host)
		pv_doc_fail(doc, item,
			    "the gateway cannot find its hosts; add its own addresses here, or a "
			    "next_hop_mac");
}

/*
 * Copies the node's own links from the network, as yet without ports. Returns the first of them in
 * the network, where they are adjacent and in the same order.
 */
static const struct pv_net_link *copy_links(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_net_link *first = config->network.links;
	const struct pv_net_link *end = first + config->network.n_links;
	struct pv_port_config *port_config = &config->port_config;
	size_t count = 0;

	while (first < end && first->node != config->self)
		first++;
	while (first + count < end && first[count].node == config->self)
		count++;
	if (count == 0)
		pv_doc_fail(doc, pv_doc_get(&doc->root, "name"), "%s has no link in %s; add one",
			    config->self->name, config->network.file);
	port_config->links = pv_doc_array(doc, count, sizeof(*port_config->links));
	for (size_t i = 0; !doc->failed && i < count; i++) {
		struct pv_link_config *link = &port_config->links[port_config->n_links++];

		link->peer_id = first[i].peer->id;
		link->revoked = pv_net_link_is_revoked(&first[i]);
		link->form = first[i].form;
		link->next_hop.port = PV_NO_PORT;
		memcpy(link->peer, first[i].peer->name, PV_NAME_SIZE);
	}
	return first;
}

/* Finds the node's link to the neighbor called @name, in the form of a parser. */
static int parse_peer(const char *name, const struct pv_config *config,
		      const struct pv_net_link **link, struct pv_error *error)
{
	const struct pv_net_node *peer;

	if (pv_network_node(name, &config->network, &peer, error) < 0)
		return -ENOENT;
	*link = pv_network_link(&config->network, config->self, peer, error);
	return *link == NULL ? -ENOENT : 0;
}

/* Reads the address that a roaming end has for now. Other ends have theirs in the network file. */
static void read_own_address(const struct pv_config *config, struct pv_doc *doc,
			     const struct pv_item *item, struct pv_link_form *form)
{
	const struct pv_item *address = pv_doc_get(item, "address");

	if (address != NULL && !form->roams)
		pv_doc_fail(
			doc, address,
			"%s gives this end a fixed one; remove this, or write 'address: any' there",
			config->network.file);
	if (address == NULL && form->roams)
		pv_doc_fail(doc, item,
			    "this end has 'address: any' in %s; add the address that it has here",
			    config->network.file);
	pv_doc_parse(doc, address, pv_parse_ip, &form->address);
	if (form->address.len != form->peer_address.len)
		pv_doc_fail(doc, address,
			    "one end has IPv4 and the other IPv6; give both the same");
}

/* Returns the only port that links can be on, or PV_NO_PORT if there are several or none. */
static int only_link_port(const struct pv_port_config *port_config)
{
	int only = PV_NO_PORT;

	for (int port = 0; port < (int)port_config->n_ports; port++) {
		if (port == port_config->lan.next_hop.port ||
		    pv_service_has_port(&port_config->service, port))
			continue;
		if (only != PV_NO_PORT)
			return PV_NO_PORT;
		only = port;
	}
	return only;
}

void pv_config_read_ports(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *item;
	struct pv_port_config *port_config = &config->port_config;
	const struct pv_net_link *first;
	int only_port;

	if (doc->failed)
		return;
	first = copy_links(config, doc);
	pv_config_read_devices(port_config, doc);
	read_lan(port_config, doc, pv_doc_get(&doc->root, "lan"));
	if (!doc->failed)
		pv_config_read_service(config, doc);
	only_port = only_link_port(port_config);

	PV_FOR_EACH_ITEM(item, doc, pv_doc_get(&doc->root, "links")) {
		const struct pv_net_link *link = first;
		struct pv_next_hop *next_hop;

		pv_doc_expect(doc, item, "peer", "port", "address", "next_hop", "next_hop_mac");
		pv_doc_require(doc, item, "peer", parse_peer, config, &link);
		if (doc->failed)
			return;
		next_hop = &port_config->links[link - first].next_hop;
		if (next_hop->port != PV_NO_PORT)
			pv_doc_fail(doc, item, "the link to %s is listed twice; remove one",
				    link->peer->name);
		next_hop->port = only_port;
		read_next_hop(port_config, doc, item, next_hop);
		read_own_address(config, doc, item, &port_config->links[link - first].form);
		if (next_hop->port == port_config->lan.next_hop.port)
			pv_doc_fail(doc, item, "this port is the LAN's; give the link another");
		if (pv_service_has_port(&port_config->service, next_hop->port))
			pv_doc_fail(doc, item, "this port is the service's; give the link another");
		for (size_t family = 0; family < PV_COUNT(next_hop->routers); family++)
			if (next_hop->routers[family].len != 0 &&
			    next_hop->routers[family].len != link->form.address.len)
				pv_doc_fail(doc, pv_doc_get(item, "next_hop"),
					    "it is not the kind of address that the link has in "
					    "%s; change or remove it",
					    config->network.file);
	}
	/* A roaming end still needs its entry, for its address. */
	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].next_hop.port == PV_NO_PORT && !first[i].form.roams)
			port_config->links[i].next_hop.port = only_port;
}

int pv_config_check_ports(const struct pv_config *config, struct pv_error *error)
{
	const struct pv_port_config *port_config = &config->port_config;

	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].next_hop.port == PV_NO_PORT)
			return pv_fail(
				error, EINVAL,
				"%s: links: the link to %s has no port; add its peer%s and port",
				config->file, port_config->links[i].peer,
				port_config->links[i].form.roams ? ", address" : "");
	if (config->settings.gateway && port_config->lan.next_hop.port == PV_NO_PORT)
		return pv_fail(error, EINVAL,
			       "%s: the setting 'lan' is missing; add its port and addresses",
			       config->file);
	return 0;
}

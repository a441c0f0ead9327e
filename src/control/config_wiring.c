/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the ports of a node's file, and which link or LAN is on which. */
#include "config.h"

static int find_port(const struct pv_wiring *wiring, const char *name)
{
	for (unsigned int i = 0; i < wiring->n_ports; i++)
		if (strcmp(wiring->ports[i].name, name) == 0)
			return (int)i;
	return PV_NO_PORT;
}

static int parse_port(const char *name, const struct pv_wiring *wiring, int *port,
		      struct pv_error *error)
{
	*port = find_port(wiring, name);
	if (*port == PV_NO_PORT)
		return pv_fail(error, ENOENT, "there is no port '%s'; add it under ports", name);
	return 0;
}

static int parse_device(const char *text, const struct pv_wiring *wiring, char *device,
			struct pv_error *error)
{
	size_t name_len = strcspn(text, ",");

	if (strlen(text) >= PV_DEVICE_SIZE)
		return pv_fail(error, EINVAL, "it is longer than %d characters",
			       PV_DEVICE_SIZE - 1);
	for (const struct pv_port_wiring *other = wiring->ports;
	     other < wiring->ports + wiring->n_ports; other++)
		if (strcspn(other->device, ",") == name_len &&
		    strncmp(other->device, text, name_len) == 0)
			return pv_fail(error, EEXIST,
				       "the port on line %u is %.*s too; give each its own device",
				       other->line, (int)name_len, text);
	memcpy(device, text, strlen(text) + 1);
	return 0;
}

static void read_ports(struct pv_wiring *wiring, struct pv_doc *doc)
{
	const struct pv_item *list = pv_doc_get(&doc->root, "ports"), *item;

	if (pv_doc_count(list) > PV_MAX_PORTS)
		pv_doc_fail(doc, list, "a node has at most %d ports", PV_MAX_PORTS);
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_port_wiring *port = &wiring->ports[wiring->n_ports];

		pv_doc_expect(doc, item, "name", "device");
		port->line = item->line;
		pv_doc_parse(doc, pv_doc_need(doc, item, "name"), pv_parse_name, port->name);
		if (find_port(wiring, port->name) != PV_NO_PORT)
			pv_doc_fail(doc, item, "two ports are called '%s'; rename one", port->name);
		pv_doc_parse(doc, pv_doc_need(doc, item, "device"), parse_device, wiring,
			     port->device);
		wiring->n_ports++;
	}
}

static void read_next_hop(const struct pv_wiring *wiring, struct pv_doc *doc,
			  const struct pv_item *item, struct pv_next_hop *next_hop)
{
	pv_doc_parse(doc, pv_doc_need(doc, item, "port"), parse_port, wiring, &next_hop->port);
	pv_doc_parse(doc, pv_doc_need(doc, item, "next_hop_mac"), pv_parse_mac, &next_hop->mac);
}

/* Returns the first of the node's links, which lie together in the network. */
static const struct pv_net_link *copy_links(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_net_link *first = config->network.links;
	const struct pv_net_link *end = first + config->network.n_links;
	struct pv_wiring *wiring = &config->wiring;
	size_t count = 0;

	while (first < end && first->node != config->self)
		first++;
	while (first + count < end && first[count].node == config->self)
		count++;
	if (count == 0)
		pv_doc_fail(doc, pv_doc_get(&doc->root, "name"), "%s has no link in %s; add one",
			    config->self->name, config->network.file);
	wiring->links = pv_doc_array(doc, count, sizeof(*wiring->links));
	for (; !doc->failed && wiring->n_links < count; wiring->n_links++) {
		const struct pv_net_link *link = &first[wiring->n_links];

		wiring->links[wiring->n_links] = (struct pv_link_wiring){
			.address = link->address,
			.peer_address = link->peer_address,
			.interface = link->interface,
			.mtu = link->mtu,
			.udp_port = link->udp_port,
			.next_hop.port = PV_NO_PORT,
		};
		memcpy(wiring->links[wiring->n_links].peer, link->peer->name, PV_NAME_SIZE);
	}
	return first;
}

static int parse_peer(const char *name, const struct pv_config *config,
		      const struct pv_net_link **link, struct pv_error *error)
{
	const struct pv_net_node *peer;

	if (pv_network_node(name, &config->network, &peer, error) < 0)
		return -ENOENT;
	*link = pv_network_link(&config->network, config->self, peer, error);
	return *link == NULL ? -ENOENT : 0;
}

void pv_config_read_wiring(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *lan = pv_doc_get(&doc->root, "lan"), *item;
	struct pv_wiring *wiring = &config->wiring;
	const struct pv_net_link *first;

	if (doc->failed)
		return;
	first = copy_links(config, doc);
	read_ports(wiring, doc);
	wiring->lan.port = PV_NO_PORT;
	pv_doc_expect(doc, lan, "port", "next_hop_mac");
	read_next_hop(wiring, doc, lan, &wiring->lan);

	PV_FOR_EACH_ITEM(item, doc, pv_doc_get(&doc->root, "links")) {
		const struct pv_net_link *link = first;
		struct pv_next_hop *next_hop;

		pv_doc_expect(doc, item, "peer", "port", "next_hop_mac");
		pv_doc_parse(doc, pv_doc_need(doc, item, "peer"), parse_peer, config, &link);
		if (doc->failed)
			return;
		next_hop = &wiring->links[link - first].next_hop;
		if (next_hop->port != PV_NO_PORT)
			pv_doc_fail(doc, item, "the link to %s is listed twice; remove one",
				    link->peer->name);
		read_next_hop(wiring, doc, item, next_hop);
		if (next_hop->port == wiring->lan.port)
			pv_doc_fail(doc, item, "this port is the LAN's; give the link another");
	}
}

int pv_config_check_ports(const struct pv_config *config, struct pv_error *error)
{
	const struct pv_wiring *wiring = &config->wiring;

	for (size_t i = 0; i < wiring->n_links; i++)
		if (wiring->links[i].next_hop.port == PV_NO_PORT)
			return pv_fail(error, EINVAL,
				       "%s: links: the link to %s has no port; add its peer, port "
				       "and next_hop_mac",
				       config->file, wiring->links[i].peer);
	if (config->role != PV_ROLE_ROUTER && wiring->lan.port == PV_NO_PORT)
		return pv_fail(error, EINVAL,
			       "%s: the setting 'lan' is missing; add its port and next_hop_mac",
			       config->file);
	return 0;
}

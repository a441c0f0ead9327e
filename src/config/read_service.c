/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a router's service, and refuses the settings that would let a packet pass it unseen. */
#include <strings.h>

#include "config/read.h"
#include "protocols/list.h"

#define NO_SIDE UINT8_MAX

static int parse_heartbeat(const char *text, enum pv_heartbeat *heartbeat, struct pv_error *error)
{
	static const char *const names[] = { "arp", "udp" };
	const int found = pv_parse_word(text, names, PV_COUNT(names), "a heartbeat", error);

	if (found < 0)
		return found;
	*heartbeat = (enum pv_heartbeat)found;
	return 0;
}

/* Puts the link to the neighbor called @name on side @index, in the form of a parser. */
static int parse_neighbor(const char *name, struct pv_config *config, unsigned int index,
			  struct pv_error *error)
{
	struct pv_link_config *link = config->port_config.links;
	const struct pv_net_node *peer;

	if (pv_network_node(name, &config->network, &peer, error) < 0 ||
	    pv_network_link(&config->network, config->self, peer, error) == NULL)
		return -ENOENT;
	while (link->peer_id != peer->id)
		link++;
	if (link->side != NO_SIDE)
		return pv_fail(error, EINVAL, "%s is listed twice; keep it on one side", name);
	link->side = (uint8_t)index;
	return 0;
}

/* Reads the router's addresses on a @side of an appliance that routes, and the appliance's. */
static void read_addresses(struct pv_side_config *side, struct pv_doc *doc,
			   const struct pv_item *item)
{
	const struct pv_item *address;
	const struct pv_subnet *own;

	PV_FOR_EACH_ITEM(address, doc, pv_doc_need(doc, item, "addresses")) {
		struct pv_subnet subnet = { 0 };

		pv_doc_parse(doc, address, pv_parse_subnet, &subnet);
		if (pv_side_address(side, subnet.address.len) != NULL)
			pv_doc_fail(doc, address, "give at most one IPv4 and one IPv6 address");
		else if (!doc->failed)
			side->addresses[side->n_addresses++] = subnet;
	}
	pv_doc_require(doc, item, "next_hop", pv_parse_ip, &side->next_hop);
	own = pv_side_address(side, side->next_hop.len);
	if (own == NULL || !pv_subnet_has(own, &side->next_hop) ||
	    pv_address_equal(&own->address, &side->next_hop))
		pv_doc_fail(doc, pv_doc_get(item, "next_hop"),
			    "give the appliance's address in the network of one of this side's "
			    "addresses");
}

/*
 * Gives the two sides of a bridge link-local addresses, and makes each the other's next hop. ARP
 * then finds the MAC addresses, and shows that frames cross the bridge.
 */
static void address_bridge(struct pv_side_config *side, unsigned int index)
{
	side->addresses[side->n_addresses++] = (struct pv_subnet){
		.address = { { 169, 254, 72, (uint8_t)(1 + index) }, PV_IPV4_LEN }, .prefix_len = 16
	};
	side->next_hop = (struct pv_address){ { 169, 254, 72, (uint8_t)(2 - index) }, PV_IPV4_LEN };
}

static void read_side(struct pv_config *config, struct pv_doc *doc, const struct pv_item *item,
		      bool bridges)
{
	struct pv_service_config *service = &config->port_config.service;
	const unsigned int index = service->n_sides++;
	struct pv_side_config *side = &service->sides[index];
	const struct pv_item *name;

	pv_doc_expect(doc, item, "port", "vlan", "neighbors", "addresses", "next_hop");
	pv_doc_require(doc, item, "port", pv_config_parse_port, &config->port_config, &side->port);
	side->vlan = (uint16_t)pv_doc_number(doc, pv_doc_get(item, "vlan"), 1, PV_MAX_VLAN, 0);
	PV_FOR_EACH_ITEM(name, doc, pv_doc_get(item, "neighbors"))
		pv_doc_parse(doc, name, parse_neighbor, config, index);
	if (bridges)
		address_bridge(side, index);
	else
		read_addresses(side, doc, item);
	if (doc->failed)
		return;
	service->ports |= UINT32_C(1) << side->port;
	if (side->port == config->port_config.lan.next_hop.port)
		pv_doc_fail(doc, item, "this port is the LAN's; give the side another");
	for (const struct pv_side_config *other = service->sides; other < side; other++) {
		if (other->port == side->port && other->vlan == side->vlan)
			pv_doc_fail(doc, item,
				    "another side is on this port; give each its own port or vlan");
		if (other->next_hop.len != side->next_hop.len)
			pv_doc_fail(doc, pv_doc_get(item, "next_hop"),
				    "one side has IPv4 here and another IPv6; give all the same");
	}
}

/*
 * Reads the @list of sides, and puts the links that none of them names on the one that names none.
 */
static void read_sides(struct pv_config *config, struct pv_doc *doc, const struct pv_item *list)
{
	struct pv_port_config *ports = &config->port_config;
	const struct pv_item *item;
	uint8_t others = NO_SIDE;
	bool bridges = true;

	if (pv_doc_count(list) > PV_MAX_SIDES)
		pv_doc_fail(doc, list, "an appliance has at most %d; merge some", PV_MAX_SIDES);
	PV_FOR_EACH_ITEM(item, doc, list)
		bridges &= !pv_doc_get(item, "addresses") && !pv_doc_get(item, "next_hop");
	if (bridges && pv_doc_count(list) != 2)
		pv_doc_fail(
			doc, list,
			"an appliance that bridges has two; for one that routes, give each side "
			"addresses and a next_hop");
	for (size_t i = 0; i < ports->n_links; i++)
		ports->links[i].side = NO_SIDE;
	PV_FOR_EACH_ITEM(item, doc, list) {
		read_side(config, doc, item, bridges);
		if (pv_doc_get(item, "neighbors") != NULL)
			continue;
		if (others != NO_SIDE)
			pv_doc_fail(doc, item,
				    "only one side can take all other neighbors; list the "
				    "neighbors of this one");
		others = (uint8_t)item_index;
	}
	for (size_t i = 0; !doc->failed && i < ports->n_links; i++) {
		if (ports->links[i].side == NO_SIDE)
			ports->links[i].side = others;
		if (ports->links[i].side == NO_SIDE)
			pv_doc_fail(doc, list, "%s is on none; add it to the neighbors of one",
				    ports->links[i].peer);
	}
}

/* Refuses a rule or an option under which the appliance might be shown a decoy. */
static void check_binding(const struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *check =
		pv_doc_get(pv_doc_get(&doc->root, "options"), "payload_check");
	const char *mode = pv_doc_text(doc, check);
	const struct pv_protocol *protocol;
	const struct pv_item *rule;

	if (mode != NULL && strcasecmp(mode, "always") != 0)
		pv_doc_fail(doc, check, "a service checks every payload; remove this option");
	PV_FOR_EACH_ITEM(rule, doc, pv_doc_get(&doc->root, "policy"))
		for (unsigned int i = 0; !doc->failed && (protocol = pv_protocol_at(i)) != NULL;
		     i++)
			if ((config->policy.rules[rule_index].roles &
			     PV_ROLE_BIT(PV_ROLE_ROUTER)) &&
			    config->policy.rules[rule_index].protocols[protocol->id] &&
			    pv_check_service_protocol(protocol, config->self->name, doc->error) < 0)
				pv_doc_blame(doc, pv_doc_get(rule, "protocols"));
}

void pv_config_read_service(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *item = pv_doc_get(&doc->root, "service");
	struct pv_service_config *service = &config->port_config.service;
	const uint64_t lifetime_ns = config->network.timing.lifetime_ns;

	if (item == NULL && config->self->service)
		pv_doc_fail(doc, pv_doc_get(&doc->root, "name"),
			    "%s:%u says that this node has a service; add the setting 'service' "
			    "here, or remove it there",
			    config->network.file, config->self->line);
	if (item == NULL)
		return;
	if (!config->self->service)
		pv_doc_fail(doc, item,
			    "the other nodes must know of it; add 'service: true' to %s at %s:%u",
			    config->self->name, config->network.file, config->self->line);
	*service = PV_SERVICE_CONFIG_DEFAULT;
	service->timeout_ns = PV_MIN(service->timeout_ns, lifetime_ns);
	config->settings.has_service = true;
	pv_doc_expect(doc, item, "sides", "heartbeat", "timeout", "max_waiting");
	read_sides(config, doc, pv_doc_need(doc, item, "sides"));
	pv_doc_read(doc, item, "heartbeat", parse_heartbeat, &service->heartbeat);
	pv_doc_read(doc, item, "timeout", pv_parse_duration, PV_NS_PER_MS, lifetime_ns,
		    &service->timeout_ns);
	service->max_waiting = (unsigned int)pv_doc_number(doc, pv_doc_get(item, "max_waiting"), 64,
							   1U << 18, service->max_waiting);
	service->mtu = config->self->service_mtu;
	check_binding(config, doc);
}

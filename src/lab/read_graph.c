/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the sites, routers and links of a topology file. */
#include <stdlib.h>

#include "lab/read.h"
#include "protocols/list.h"
#include "util/nearest.h"

static int by_name(const void *first, const void *second)
{
	return strcmp(((const struct pv_topo_name *)first)->name,
		      ((const struct pv_topo_name *)second)->name);
}

int pv_topology_parse_node(const char *name, const struct pv_topology *topology, uint32_t *index,
			   struct pv_error *error)
{
	const struct pv_topo_name key = { .name = name };
	const struct pv_topo_name *found =
		bsearch(&key, topology->names, topology->n_nodes, sizeof(key), by_name);
	struct pv_nearest nearest = { .typed = name };

	if (found != NULL) {
		*index = found->node;
		return 0;
	}
	for (size_t i = 0; i < topology->n_nodes; i++)
		pv_nearest_offer(&nearest, topology->nodes[i].name);
	pv_error_set(error, "there is no node '%s'", name);
	pv_nearest_suggest(&nearest, "; add it under sites or routers", error);
	return -ENOENT;
}

int pv_topology_parse_protocol(const char *name, const struct pv_protocol **protocol,
			       struct pv_error *error)
{
	const struct pv_protocol *found = pv_protocol_find(name, error);

	if (found == NULL)
		return -ENOENT;
	*protocol = found;
	return 0;
}

void pv_topology_read_nodes(const struct pv_topology *topology, struct pv_doc *doc,
			    const struct pv_item *list, struct pv_topo_nodes *nodes)
{
	const struct pv_item *item;

	if (pv_doc_count(list) > PV_COUNT(nodes->list))
		pv_doc_fail(doc, list, "name at most %zu nodes", PV_COUNT(nodes->list));
	PV_FOR_EACH_ITEM(item, doc, list)
		pv_doc_parse(doc, item, pv_topology_parse_node, topology,
			     &nodes->list[nodes->count++]);
}

void pv_topology_read_prefixes(struct pv_doc *doc, const struct pv_item *list,
			       struct pv_topo_prefixes *prefixes)
{
	const struct pv_item *item;

	if (list != NULL && pv_doc_count(list) - 1 >= PV_COUNT(prefixes->list))
		pv_doc_fail(doc, list, "give 1 to %zu prefixes", PV_COUNT(prefixes->list));
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_prefix prefix = { .len = 0 };

		pv_doc_parse(doc, item, pv_parse_prefix, &prefix);
		prefixes->list[prefixes->count++] = (struct pv_subnet){
			pv_address_of(prefix.address, prefix.ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN),
			prefix.len,
		};
	}
}

/* Adds the node whose name is at @item. Returns it, or NULL after a mistake. */
static struct pv_topo_node *add_node(struct pv_topology *topology, struct pv_doc *doc,
				     const struct pv_item *item)
{
	static const char *const reserved[] = { "all", "any", "network" };
	struct pv_topo_node *node = &topology->nodes[topology->n_nodes];

	pv_doc_parse(doc, item, pv_parse_name, node->name);
	if (pv_find_word(node->name, reserved, PV_COUNT(reserved)) >= 0)
		pv_doc_fail(doc, item, "'%s' has another meaning in a lab's files; rename the node",
			    node->name);
	if (doc->failed)
		return NULL;
	node->line = item->line;
	topology->names[topology->n_nodes] =
		(struct pv_topo_name){ node->name, (uint32_t)topology->n_nodes };
	topology->n_nodes++;
	return node;
}

/* Reads a site, which is a name or a map. */
static void read_site(struct pv_topology *topology, struct pv_doc *doc, const struct pv_item *item)
{
	const struct pv_item *list = pv_doc_get(item, "prefixes");
	struct pv_topo_prefixes prefixes = { .count = 0 };
	struct pv_topo_node *site;

	if (item->type == PV_ITEM_MAP) {
		pv_doc_expect(doc, item, "name", "prefixes");
		item = pv_doc_need(doc, item, "name");
	}
	site = add_node(topology, doc, item);
	pv_topology_read_prefixes(doc, list, &prefixes);
	if (list == NULL)
		prefixes = pv_topo_default_prefixes(topology->n_nodes);
	for (unsigned int i = 0; site != NULL && !doc->failed && i < prefixes.count; i++) {
		const struct pv_subnet subnet = pv_subnet_with_host(prefixes.list[i], PV_HOST_NODE);

		if (subnet.prefix_len + 2 > 8 * subnet.address.len)
			pv_doc_fail(
				doc, pv_doc_at(doc, list, i),
				"a site needs room for a gateway and a host; take a /%d or wider",
				8 * subnet.address.len - 2);
		if (!pv_address_is_unicast(&subnet.address))
			pv_doc_fail(
				doc, pv_doc_at(doc, list, i),
				"hosts cannot have these addresses; take some like 10.1.0.0/24");
		site->subnets[site->n_subnets++] = subnet;
	}
}

/* A prefix that is in use, and the site that has it, or NULL for the firewalls. */
struct claim {
	struct pv_subnet prefix;
	const struct pv_topo_node *site;
};

/* Orders claims so that a prefix directly precedes those inside it. */
static int by_prefix(const void *first, const void *second)
{
	const struct pv_subnet *a = first, *b = second;

	return a->address.len != b->address.len ? a->address.len - b->address.len
						: memcmp(a, b, sizeof(*a));
}

/* Refuses the claim @b, which lies inside @a. */
static void refuse_overlap(struct pv_doc *doc, const struct claim *a, const struct claim *b)
{
	char texts[2][PV_ADDRESS_TEXT_SIZE];
	const struct pv_item place = { .line = PV_MAX(a->site != NULL ? a->site->line : 0,
						      b->site != NULL ? b->site->line : 0) };

	pv_doc_fail(doc, &place, "sites: %s/%u of %s overlaps %s/%u of %s; give other prefixes",
		    pv_format_address(texts[0], &a->prefix.address), a->prefix.prefix_len,
		    a->site != NULL ? a->site->name : "the firewalls",
		    pv_format_address(texts[1], &b->prefix.address), b->prefix.prefix_len,
		    b->site != NULL ? b->site->name : "the firewalls");
}

void pv_topology_check_subnets(const struct pv_topology *topology, struct pv_doc *doc)
{
	struct claim *claims =
		pv_doc_array(doc, topology->n_nodes * PV_MAX_LAN_ADDRESSES + 4, sizeof(*claims));
	size_t count = 0;

	if (claims == NULL)
		return;
	for (int i = 0; topology->n_firewalls != 0 && i < 4; i++)
		claims[count++].prefix = pv_firewall_subnet(i / 2 ? PV_OUTSIDE : PV_INSIDE, i % 2);
	for (size_t i = 0; i < topology->n_nodes; i++)
		for (unsigned int at = 0; at < topology->nodes[i].n_subnets; at++)
			claims[count++] = (struct claim){ topology->nodes[i].subnets[at],
							  &topology->nodes[i] };
	for (size_t i = 0; i < count; i++)
		claims[i].prefix = pv_subnet_with_host(claims[i].prefix, 0);
	qsort(claims, count, sizeof(*claims), by_prefix);
	for (size_t i = 1; i < count; i++)
		if (pv_subnet_has(&claims[i - 1].prefix, &claims[i].prefix.address))
			refuse_overlap(doc, &claims[i - 1], &claims[i]);
	free(claims);
}

static void read_nodes(struct pv_topology *topology, struct pv_doc *doc)
{
	const struct pv_item *sites = pv_doc_need(doc, &doc->root, "sites");
	const struct pv_item *routers = pv_doc_get(&doc->root, "routers"), *item;
	const size_t count = pv_doc_count(sites) + pv_doc_count(routers);

	if (count > PV_TOPOLOGY_MAX_NODES)
		pv_doc_fail(doc, routers != NULL ? routers : sites, "a lab has at most %d nodes",
			    PV_TOPOLOGY_MAX_NODES);
	if (pv_doc_count(sites) == 1)
		pv_doc_fail(doc, sites, "a path needs two sites; list them as [a, b]");
	if (doc->failed)
		return;
	topology->nodes = pv_doc_array(doc, count, sizeof(*topology->nodes));
	topology->names = pv_doc_array(doc, count, sizeof(*topology->names));
	PV_FOR_EACH_ITEM(item, doc, sites)
		read_site(topology, doc, item);
	PV_FOR_EACH_ITEM(item, doc, routers)
		add_node(topology, doc, item);
	if (doc->failed)
		return;
	qsort(topology->names, count, sizeof(*topology->names), by_name);
	for (size_t i = 1; i < count; i++) {
		const struct pv_topo_name *a = &topology->names[i - 1], *b = a + 1;
		const struct pv_item place = {
			.line = topology->nodes[PV_MAX(a->node, b->node)].line
		};

		if (by_name(a, b) == 0)
			pv_doc_fail(doc, &place, "two nodes are called '%s'; rename one", a->name);
	}
}

/* Returns the list of nodes that an item of links joins. */
static const struct pv_item *chain_of(const struct pv_item *item)
{
	return item->type == PV_ITEM_MAP ? pv_doc_get(item, "ends") : item;
}

/* Reads an item of links, which joins each node of a list to the next. */
static void read_chain(struct pv_topology *topology, struct pv_doc *doc, const struct pv_item *item)
{
	struct pv_topo_link link = { .line = item->line };
	const struct pv_item *end;

	if (item->type == PV_ITEM_MAP)
		pv_doc_expect(doc, item, "ends", "mtu");
	link.mtu = (unsigned int)pv_doc_number(doc, pv_doc_get(item, "mtu"), PV_MIN_LINK_MTU,
					       PV_MAX_LINK_MTU, topology->lab.mtu);
	if (pv_doc_count(chain_of(item)) < 2)
		pv_doc_fail(doc, item,
			    "write each link as '- [a, b]', or as '- {ends: [a, b], mtu: 1500}'");
	PV_FOR_EACH_ITEM(end, doc, chain_of(item)) {
		link.ends[0] = link.ends[1];
		pv_doc_parse(doc, end, pv_topology_parse_node, topology, &link.ends[1]);
		if (end_index == 0)
			continue;
		if (link.ends[0] == link.ends[1])
			pv_doc_fail(doc, end, "this links %s to itself; name another node",
				    end->text);
		topology->links[topology->n_links++] = link;
	}
}

/* Refuses a node without a link, and two links between the same nodes. */
static void check_links(const struct pv_topology *topology, struct pv_doc *doc)
{
	/* By node: 1 plus the index of the last node that had it as a neighbor. */
	uint32_t *seen_by = pv_doc_array(doc, topology->n_nodes, sizeof(*seen_by));

	for (uint32_t i = 0; !doc->failed && i < topology->n_nodes; i++) {
		const struct pv_topo_node *node = &topology->nodes[i];

		if (node->n_neighbors == 0)
			pv_doc_fail(doc, &(struct pv_item){ .line = node->line },
				    "%s has no link; add one under links, or remove the node",
				    node->name);
		for (size_t at = 0; at < node->n_neighbors; at++) {
			const struct pv_topo_neighbor *peer = &node->neighbors[at];
			const struct pv_item place = { .line = topology->links[peer->link].line };

			if (seen_by[peer->node] == i + 1)
				pv_doc_fail(doc, &place,
					    "links: %s and %s have a link already; remove one",
					    node->name, topology->nodes[peer->node].name);
			seen_by[peer->node] = i + 1;
		}
	}
	free(seen_by);
}

void pv_topology_read_graph(struct pv_topology *topology, struct pv_doc *doc)
{
	const struct pv_item *list, *item;
	size_t count = 0;

	read_nodes(topology, doc);
	list = pv_doc_need(doc, &doc->root, "links");
	PV_FOR_EACH_ITEM(item, doc, list)
		count += PV_MAX(pv_doc_count(chain_of(item)), 1) - 1;
	if (count > PV_LAB_MAX_LINKS)
		pv_doc_fail(doc, list, "a lab has at most %d links", PV_LAB_MAX_LINKS);
	if (doc->failed)
		return;
	topology->links = pv_doc_array(doc, count, sizeof(*topology->links));
	PV_FOR_EACH_ITEM(item, doc, list)
		read_chain(topology, doc, item);
	if (!doc->failed && pv_topology_index_links(topology, doc->error) < 0)
		pv_doc_blame(doc, list);
	check_links(topology, doc);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads and checks the network file, and looks up its nodes and links. */
#include <stdlib.h>
#include <strings.h>

#include "core/epoch.h"
#include "network/key_file.h"
#include "network/network.h"
#include "util/nearest.h"

#define MAX_NODES 250000

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b); /* a node starts with its name */
}

static int by_id(const void *first, const void *second)
{
	const struct pv_net_node *a = first, *b = second;

	return COMPARE(a->id, b->id);
}

static int by_key(const void *first, const void *second)
{
	const struct pv_net_node *a = first, *b = second;

	return memcmp(&a->key, &b->key, sizeof(a->key));
}

static int by_peer(const void *first, const void *second)
{
	const struct pv_net_link *a = first, *b = second;

	return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->peer, b->peer);
}

static int by_interface(const void *first, const void *second)
{
	const struct pv_net_link *a = first, *b = second;

	return a->node != b->node ? COMPARE(a->node, b->node)
				  : COMPARE(a->form.interface, b->form.interface);
}

static int by_addresses(const void *first, const void *second)
{
	const struct pv_net_link *a = first, *b = second;
	int order = COMPARE(a->node, b->node);

	/* Roaming neighbors are told apart by their hellos. */
	if (order == 0)
		order = COMPARE(a->form.peer_roams ? a->form.interface : 0,
				b->form.peer_roams ? b->form.interface : 0);
	if (order == 0)
		order = memcmp(&a->form.address, &b->form.address, sizeof(struct pv_address));
	return order != 0 ? order
			  : memcmp(&a->form.peer_address, &b->form.peer_address,
				   sizeof(struct pv_address));
}

int pv_timing_set(const char *text, const char *name, struct pv_timing *timing,
		  struct pv_error *error)
{
	if (strcmp(name, "epoch_length") == 0)
		return pv_parse_duration(text, PV_NS_PER_S, 86400 * PV_NS_PER_S, &timing->epoch_ns,
					 error);
	if (strcmp(name, "lifetime") != 0 && strcmp(name, "skew") != 0)
		return -ENOENT;
	return pv_parse_duration(
		text, PV_NS_PER_MS, 60 * PV_NS_PER_S,
		strcmp(name, "skew") == 0 ? &timing->skew_ns : &timing->lifetime_ns, error);
}

int pv_timing_check(const struct pv_timing *timing, struct pv_error *error)
{
	/*
	 * The header has few bits for the epoch, and must tell apart all that are in use at once.
	 */
	const unsigned int max_epochs = PV_EPOCH_MASK - 1;

	if (timing->lifetime_ns + 2 * timing->skew_ns <= max_epochs * timing->epoch_ns)
		return 0;
	return pv_fail(
		error, EINVAL,
		"the lifetime and twice the skew span more than %u epochs; make epochs longer",
		max_epochs);
}

static void read_timing(struct pv_doc *doc, struct pv_timing *timing)
{
	static const char *const names[] = { PV_TIMING_NAMES };

	*timing = PV_TIMING_DEFAULT;
	for (size_t i = 0; i < PV_COUNT(names); i++)
		pv_doc_read(doc, &doc->root, names[i], pv_timing_set, names[i], timing);
	if (!doc->failed && pv_timing_check(timing, doc->error) < 0)
		pv_doc_blame(doc, pv_doc_get(&doc->root, "epoch_length"));
}

/* These compare two elements of an index, which are pointers to nodes. */
static int by_id_of(const void *a, const void *b)
{
	return by_id(*(const void *const *)a, *(const void *const *)b);
}

static int by_key_of(const void *a, const void *b)
{
	return by_key(*(const void *const *)a, *(const void *const *)b);
}

/* Returns pointers to the nodes, sorted by @compare. The nodes must be in their final order. */
static const struct pv_net_node **index_nodes(struct pv_doc *doc, const struct pv_network *network,
					      int (*compare)(const void *, const void *))
{
	const struct pv_net_node **index =
		pv_doc_array(doc, network->n_nodes, sizeof(struct pv_net_node *));

	if (doc->failed)
		return index;
	for (size_t i = 0; i < network->n_nodes; i++)
		index[i] = &network->nodes[i];
	qsort(index, network->n_nodes, sizeof(struct pv_net_node *), compare);
	return index;
}

/* Refuses two nodes with one key. If one is revoked, removing it is the wrong cure. */
static void check_keys(struct pv_doc *doc, struct pv_network *network)
{
	if (doc->failed)
		return;
	PV_DOC_SORT_UNIQUE(doc, network->nodes, network->n_nodes, by_key,
			   "this node has the public_key of the one");
	for (size_t i = 1; doc->failed && i < network->n_nodes; i++) {
		const struct pv_net_node *pair = &network->nodes[i - 1];

		if (by_key(&pair[0], &pair[1]) != 0)
			continue;
		if (pair[0].revoked != pair[1].revoked)
			pv_error_append(
				doc->error,
				"; that key is revoked, so give %s a new one from pvctl keygen",
				pair[pair[0].revoked].name);
		break;
	}
}

/* Adds the nodes of @former whose names the file lacks, as revoked. */
static void keep_deleted_nodes(struct pv_network *network, const struct pv_network *former)
{
	const size_t listed = network->n_nodes;

	qsort(network->nodes, listed, sizeof(*network->nodes), by_name);
	for (size_t i = 0; i < former->n_nodes; i++) {
		struct pv_net_node *node = &network->nodes[network->n_nodes];

		if (bsearch(former->nodes[i].name, network->nodes, listed, sizeof(*node), by_name))
			continue;
		*node = former->nodes[i];
		node->revoked = node->deleted = true;
		network->n_nodes++;
		network->n_revoked++;
	}
}

static void read_nodes(struct pv_doc *doc, struct pv_network *network,
		       const struct pv_network *former)
{
	const struct pv_item *list = pv_doc_need(doc, &doc->root, "nodes"), *item;

	if (pv_doc_count(list) > MAX_NODES)
		pv_doc_fail(doc, list, "more than %d; split the network", MAX_NODES);
	network->nodes =
		pv_doc_array(doc, pv_doc_count(list) + former->n_nodes, sizeof(*network->nodes));
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_net_node *node = &network->nodes[network->n_nodes++];

		pv_doc_expect(doc, item, "name", "id", "public_key", "service", "service_mtu",
			      "revoked");
		node->line = item->line;
		pv_doc_require(doc, item, "name", pv_parse_name, node->name);
		if (strcasecmp(node->name, "any") == 0)
			pv_doc_fail(doc, item,
				    "in a policy 'any' means every node; choose another name");
		node->id = (uint32_t)pv_doc_number(doc, pv_doc_need(doc, item, "id"), 1, UINT32_MAX,
						   0);
		pv_doc_require(doc, item, "public_key", pv_parse_public_key, &node->key);
		pv_doc_read(doc, item, "service", pv_parse_switch, &node->service);
		node->service_mtu =
			(uint16_t)pv_doc_number(doc, pv_doc_get(item, "service_mtu"),
						PV_MIN_LINK_MTU, PV_MAX_LINK_MTU, PV_SERVICE_MTU);
		if (!node->service && pv_doc_get(item, "service_mtu") != NULL)
			pv_doc_fail(
				doc, item,
				"this node has no service; add 'service: true', or remove its service_mtu");
		/* An empty value is refused, since whoever wrote the word meant to revoke. */
		if (pv_doc_get(item, "revoked") != NULL)
			pv_doc_require(doc, item, "revoked", pv_parse_switch, &node->revoked);
		network->n_revoked += node->revoked;
	}
	if (!doc->failed && former->n_nodes != 0)
		keep_deleted_nodes(network, former);
	PV_DOC_SORT_UNIQUE(doc, network->nodes, network->n_nodes, by_id,
			   "this node has the id of the one");
	check_keys(doc, network);
	PV_DOC_SORT_UNIQUE(doc, network->nodes, network->n_nodes, by_name,
			   "this node has the name of the one");
}

/* Reads the settings that both ends of a link have in common. */
static void read_form(struct pv_doc *doc, const struct pv_item *item, struct pv_link_form *form)
{
	const struct pv_item *udp_port = pv_doc_get(item, "udp_port");
	const struct pv_item *dscp = pv_doc_get(item, "dscp");

	pv_doc_read(doc, item, "encapsulation", pv_parse_encapsulation, &form->encapsulation);
	form->mtu = (uint16_t)pv_doc_number(doc, pv_doc_get(item, "mtu"), PV_MIN_LINK_MTU,
					    PV_MAX_LINK_MTU, PV_DEFAULT_LINK_MTU);
	form->udp_port = (uint16_t)pv_doc_number(doc, udp_port, 1, UINT16_MAX, PV_DEFAULT_UDP_PORT);
	form->vlan = (uint16_t)pv_doc_number(doc, pv_doc_get(item, "vlan"), 1, PV_MAX_VLAN, 0);
	form->dscp = (uint8_t)pv_doc_number(doc, dscp, 0, PV_MAX_DSCP, 0);
	form->has_dscp = dscp != NULL;
	if (dscp != NULL && form->encapsulation == PV_IN_ETHERNET)
		pv_doc_fail(doc, dscp, "a link in ethernet has no IP header for it; remove it");
	if (udp_port != NULL && form->encapsulation != PV_IN_UDP)
		pv_doc_fail(doc, udp_port, "a link in %s has none; remove it",
			    pv_encapsulation_name(form->encapsulation));
}

/* Reads one link into @halves, once as each of its two ends sees it. */
static void read_link(struct pv_doc *doc, const struct pv_item *item,
		      const struct pv_network *network, struct pv_net_link halves[2])
{
	const struct pv_item *ends, *end;

	pv_doc_expect(doc, item, "ends", "mtu", "encapsulation", "udp_port", "vlan", "dscp");
	read_form(doc, item, &halves[0].form);
	halves[1] = halves[0];
	ends = pv_doc_need(doc, item, "ends");
	if (pv_doc_count(ends) != 2)
		pv_doc_fail(doc, ends, "a link has two ends, not %zu", pv_doc_count(ends));
	PV_FOR_EACH_ITEM(end, doc, ends) {
		struct pv_net_link *own = &halves[end_index], *other = &halves[1 - end_index];
		struct pv_link_form *form = &own->form;

		pv_doc_expect(doc, end, "node", "interface", "address", "vlan");
		own->line = end->line;
		pv_doc_require(doc, end, "node", pv_network_node, network, &own->node);
		form->interface = (uint16_t)pv_doc_number(doc, pv_doc_need(doc, end, "interface"),
							  1, UINT16_MAX, 0);
		form->vlan = (uint16_t)pv_doc_number(doc, pv_doc_get(end, "vlan"), 1, PV_MAX_VLAN,
						     form->vlan);
		pv_doc_require(doc, end, "address", pv_parse_link_address, form);
		other->peer = own->node;
		other->form.peer_address = form->address;
		other->form.peer_roams = form->roams;
	}
	if (halves[0].form.roams && halves[1].form.roams)
		pv_doc_fail(doc, ends,
			    "neither end could find the other; give one a fixed address");
	for (size_t i = 0; i < 2; i++)
		if (halves[i].form.roams)
			halves[i].form.address.len = halves[1 - i].form.peer_address.len =
				halves[i].form.peer_address.len;
	if (halves[0].node == halves[1].node ||
	    pv_address_equal(&halves[0].form.address, &halves[1].form.address))
		pv_doc_fail(doc, ends, "the two ends need different nodes and different addresses");
	if (halves[0].form.address.len != halves[1].form.address.len)
		pv_doc_fail(doc, ends, "one end has IPv4 and the other IPv6; give both the same");
}

/* Adds the links that @former has to deleted nodes, unless the file still lists them. */
static void keep_deleted_links(struct pv_network *network, const struct pv_network *former)
{
	const size_t listed = network->n_links;

	qsort(network->links, listed, sizeof(*network->links), by_peer);
	for (size_t i = 0; i < former->n_links; i++) {
		struct pv_net_link link = former->links[i];

		link.node = pv_network_node_with_name(network, link.node->name);
		link.peer = pv_network_node_with_name(network, link.peer->name);
		if ((link.node->deleted || link.peer->deleted) &&
		    bsearch(&link, network->links, listed, sizeof(link), by_peer) == NULL)
			network->links[network->n_links++] = link;
	}
}

static void read_links(struct pv_doc *doc, struct pv_network *network,
		       const struct pv_network *former)
{
	const struct pv_item *list = pv_doc_need(doc, &doc->root, "links"), *item;

	network->links = pv_doc_array(doc, 2 * pv_doc_count(list) + former->n_links,
				      sizeof(*network->links));
	PV_FOR_EACH_ITEM(item, doc, list) {
		read_link(doc, item, network, &network->links[network->n_links]);
		network->n_links += 2;
	}
	if (!doc->failed && former->n_links != 0)
		keep_deleted_links(network, former);
	PV_DOC_SORT_UNIQUE(doc, network->links, network->n_links, by_interface,
			   "this node uses the same interface");
	PV_DOC_SORT_UNIQUE(doc, network->links, network->n_links, by_addresses,
			   "this node has a link between the same two addresses");
	PV_DOC_SORT_UNIQUE(doc, network->links, network->n_links, by_peer,
			   "the same two nodes are linked");
}

int pv_network_load(struct pv_network *network, const char *file,
		    const struct pv_load_options *options, struct pv_error *error)
{
	static const struct pv_load_options defaults;
	static const struct pv_network none;
	const struct pv_network *former;
	struct pv_doc doc;

	options = options != NULL ? options : &defaults;
	former = options->keep_deleted ? options->running : &none;
	*network = (struct pv_network){ .file = strdup(file), .running = options->running };
	if (network->file == NULL)
		return pv_fail_memory(error);
	pv_doc_open(&doc, options->files, file, error);
	network->digest = doc.digest;
	pv_doc_expect(&doc, &doc.root, "version", PV_TIMING_NAMES, "min_setup_version", "nodes",
		      "links");
	read_timing(&doc, &network->timing);
	network->min_setup_version = (unsigned int)pv_doc_number(
		&doc, pv_doc_get(&doc.root, "min_setup_version"), 1, PV_SETUP_VERSION, 1);
	read_nodes(&doc, network, former);
	network->by_id = index_nodes(&doc, network, by_id_of);
	network->by_key = index_nodes(&doc, network, by_key_of);
	read_links(&doc, network, former);
	return pv_doc_close(&doc);
}

void pv_network_clear(struct pv_network *network)
{
	free(network->file);
	free(network->nodes);
	free(network->by_id);
	free(network->by_key);
	free(network->links);
	*network = (struct pv_network){ 0 };
}

/* Appends the advice for a @name that @network lacks: it was deleted, or else mistyped. */
static void advise_on_missing(const struct pv_network *network, const char *name,
			      struct pv_error *error)
{
	const struct pv_net_node *former =
		network->running != NULL ? pv_network_node_with_name(network->running, name) : NULL;
	struct pv_nearest nearest = { .typed = name };

	if (former != NULL && former->revoked) {
		pv_error_append(
			error,
			"; it is revoked, and other files still name it, so put its entry back");
	} else if (former != NULL) {
		pv_error_append(error,
				"; %s is NOT shut out; to do that, put its entry and its links "
				"back, and add 'revoked: true' to the entry",
				name);
	} else {
		for (size_t i = 0; i < network->n_nodes; i++)
			pv_nearest_offer(&nearest, network->nodes[i].name);
		pv_nearest_suggest(&nearest, "; check the name or add it", error);
		pv_error_append(error,
				" (to shut a node out, keep its entry and add 'revoked: true')");
	}
}

int pv_network_node(const char *name, const struct pv_network *network,
		    const struct pv_net_node **node, struct pv_error *error)
{
	*node = pv_network_node_with_name(network, name);
	if (*node != NULL)
		return 0;
	pv_error_set(error, "there is no node '%s' in %s", name, network->file);
	advise_on_missing(network, name, error);
	return -ENOENT;
}

const struct pv_net_node *pv_network_node_with_name(const struct pv_network *network,
						    const char *name)
{
	return bsearch(name, network->nodes, network->n_nodes, sizeof(*network->nodes), by_name);
}

/* Returns the node in @index that is like @wanted by @compare, or NULL. */
static const struct pv_net_node *search(const struct pv_network *network,
					const struct pv_net_node **index,
					const struct pv_net_node *wanted,
					int (*compare)(const void *, const void *))
{
	const struct pv_net_node *const *found =
		bsearch(&wanted, index, network->n_nodes, sizeof(struct pv_net_node *), compare);

	return found != NULL ? *found : NULL;
}

const struct pv_net_node *pv_network_node_with_id(const struct pv_network *network, uint32_t id)
{
	return search(network, network->by_id, &(struct pv_net_node){ .id = id }, by_id_of);
}

const struct pv_net_node *pv_network_node_with_key(const struct pv_network *network,
						   const struct pv_public_key *key)
{
	return search(network, network->by_key, &(struct pv_net_node){ .key = *key }, by_key_of);
}

const struct pv_net_link *pv_network_link(const struct pv_network *network,
					  const struct pv_net_node *node,
					  const struct pv_net_node *peer, struct pv_error *error)
{
	const struct pv_net_link wanted = { .node = node, .peer = peer }, *link;

	link = bsearch(&wanted, network->links, network->n_links, sizeof(wanted), by_peer);
	if (link == NULL)
		pv_error_set(error, "there is no link between %s and %s in %s; %s", node->name,
			     peer->name, network->file,
			     pv_net_link_is_revoked(&wanted)
				     ? "keep a revoked node's links, which carry nothing"
				     : "check the names or add it");
	return link;
}

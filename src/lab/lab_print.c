/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints a topology's network file, and each node's file with the roles and policy it needs. */
#include "lab/lab_print.h"
#include "config/options.h"
#include "config/settings.h"
#include "lab/wiring.h"
#include "network/key_file.h"
#include "protocols/list.h"

/* Prints the assignments that belong in the network file, or else those for a node's file. */
static void print_settings(FILE *out, const struct pv_lab *lab, bool of_network)
{
	static const char *const network_names[] = { PV_TIMING_NAMES };

	for (unsigned int i = 0; i < lab->n_assignments; i++) {
		const char *value = strchr(lab->assignments[i], '=');
		char name[PV_NAME_SIZE];

		snprintf(name, sizeof(name), "%.*s", (int)(value - lab->assignments[i]),
			 lab->assignments[i]);
		if ((pv_find_word(name, network_names, PV_COUNT(network_names)) >= 0) ==
			    of_network &&
		    strncmp(name, "evidence", strlen("evidence")) != 0)
			fprintf(out, "%s: %s\n", name, value + 1);
	}
}

/* Prints the end that node @index has of link @link. An address with colons needs quotes. */
static void print_end(FILE *out, const struct pv_topology *topology, uint32_t link, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	const struct pv_topo_neighbor *neighbor = pv_topo_node_link(node, link);
	const struct pv_address address =
		pv_wiring_address(topology, node, neighbor, topology->lab.encapsulation);
	const char *quote = address.len == PV_IPV4_LEN ? "" : "\"";
	size_t interface = (size_t)(neighbor - node->neighbors) + 1;
	char text[PV_ADDRESS_TEXT_SIZE];

	if (pv_topology_is_line(topology))
		interface = neighbor->node > index ? PV_LAB_EAST : PV_LAB_WEST;
	fprintf(out, "      - {node: %s, interface: %zu, address: %s%s%s}\n", node->name, interface,
		quote, pv_format_address(text, &address), quote);
}

void pv_lab_print_network(FILE *out, const struct pv_topology *topology,
			  const struct pv_public_key *keys)
{
	const struct pv_lab *lab = &topology->lab;
	char key[PV_PUBLIC_KEY_TEXT_SIZE];

	if (pv_topology_is_line(topology))
		fprintf(out, "# A lab: %s over %u hops.\n", lab->protocol->name, lab->hops);
	fputs("version: 1\n", out);
	print_settings(out, lab, true);
	fprintf(out, "min_setup_version: %u\nnodes:\n", PV_SETUP_VERSION);
	for (size_t i = 0; i < topology->n_nodes; i++)
		fprintf(out, "  - name: %s\n    id: %zu\n    public_key: %s\n%s",
			topology->nodes[i].name, i + 1, pv_format_public_key(key, &keys[i]),
			topology->nodes[i].firewall != 0 ? "    service: true\n" : "");
	fputs("\nlinks:\n", out);
	for (uint32_t i = 0; i < topology->n_links; i++) {
		fprintf(out, "  - mtu: %u\n    encapsulation: %s\n", topology->links[i].mtu,
			pv_encapsulation_name(lab->encapsulation));
		if (lab->vlan != 0)
			fprintf(out, "    vlan: %u\n", lab->vlan);
		fputs("    ends:\n", out);
		print_end(out, topology, i, topology->links[i].ends[0]);
		print_end(out, topology, i, topology->links[i].ends[1]);
	}
}

/* Prints @count subnets or prefixes as a list. */
static void print_subnets(FILE *out, const struct pv_subnet *subnets, size_t count)
{
	char text[PV_ADDRESS_TEXT_SIZE];

	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s\"%s/%u\"", i == 0 ? "[" : ", ",
			pv_format_address(text, &subnets[i].address), subnets[i].prefix_len);
	fputc(']', out);
}

/* Prints a line of @lead and @prefixes, or with @all of every address. */
static void print_prefixes(FILE *out, bool all, const char *lead, struct pv_topo_prefixes prefixes)
{
	fputs(lead, out);
	if (all)
		fputs("[\"0.0.0.0/0\", \"::/0\"]", out);
	else
		print_subnets(out, prefixes.list, prefixes.count);
	fputc('\n', out);
}

/* Prints a line of @lead and the names of @count nodes as a list. */
static void print_names(FILE *out, const struct pv_topology *topology, const char *lead,
			const uint32_t *nodes, size_t count)
{
	fprintf(out, "%s[", lead);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%s", i == 0 ? "" : ", ", topology->nodes[nodes[i]].name);
	fputs("]\n", out);
}

static void print_port(FILE *out, const char *name, const char *interface)
{
	fprintf(out, "  - {name: %s, interface: %s}\n", name, interface);
}

/* Prints the ports of node @index, other than those to a firewall. */
static void print_ports(FILE *out, const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	const size_t n_link_ports = pv_wiring_shares_port(node) ? 1 : node->n_neighbors;
	struct pv_link_config links[2];
	struct pv_port_config config;

	if (pv_topology_is_line(topology)) {
		pv_lab_port_config(&topology->lab, index, &config, links);
		for (unsigned int i = 0; i < config.n_ports; i++)
			fprintf(out, "  - {name: %s, device: \"%s\"}\n", config.ports[i].name,
				config.ports[i].device);
		return;
	}
	for (size_t i = 0; i < n_link_ports + pv_topo_node_is_site(node); i++) {
		const struct pv_lab_port port = pv_wiring_port(
			topology, node, i < n_link_ports ? &node->neighbors[i] : NULL);

		print_port(out, port.name, port.interface);
	}
}

/* Prints the service by which @node hands packets to its firewall. */
static void print_service(FILE *out, const struct pv_topology *topology,
			  const struct pv_topo_node *node)
{
	fputs("service:\n  sides:\n", out);
	for (enum pv_firewall_side side = PV_INSIDE; side <= PV_OUTSIDE; side++) {
		const struct pv_subnet subnets[] = { pv_firewall_subnet(side, false),
						     pv_firewall_subnet(side, true) };
		const struct pv_subnet firewall = pv_subnet_with_host(subnets[0], PV_HOST_LINUX);
		const char *lead = "      neighbors: [";
		char text[PV_ADDRESS_TEXT_SIZE];

		fprintf(out, "    - port: %s\n", pv_wiring_side_name(side));
		for (size_t i = 0; side == PV_INSIDE && i < node->n_neighbors; i++) {
			if (!node->neighbors[i].inside)
				continue;
			fprintf(out, "%s%s", lead, topology->nodes[node->neighbors[i].node].name);
			lead = ", ";
		}
		fprintf(out, "%s      addresses: ", side == PV_INSIDE ? "]\n" : "");
		print_subnets(out, subnets, PV_COUNT(subnets));
		fprintf(out, "\n      next_hop: %s\n", pv_format_address(text, &firewall.address));
	}
}

/* Prints the ports of node @index, and which link, LAN or side of a firewall is on each. */
static void print_attachments(FILE *out, const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];

	fprintf(out, "\n%sports:\n",
		node->firewall == 0 ? "# Capture mode uses none of what follows.\n" : "");
	print_ports(out, topology, index);
	for (enum pv_firewall_side side = PV_INSIDE; node->firewall != 0 && side <= PV_OUTSIDE;
	     side++)
		print_port(out, pv_wiring_side_name(side), pv_wiring_side_name(side));
	fputs("links:\n", out);
	for (size_t i = 0; i < node->n_neighbors; i++)
		fprintf(out, "  - {peer: %s, port: %s}\n",
			topology->nodes[node->neighbors[i].node].name,
			pv_wiring_port(topology, node, &node->neighbors[i]).name);
	if (node->firewall != 0)
		print_service(out, topology, node);
	if (!pv_topo_node_is_site(node))
		return;
	fprintf(out, "lan: {port: %s, addresses: ", pv_wiring_port(topology, node, NULL).name);
	print_subnets(out, node->subnets, node->n_subnets);
	fputs(", decrement_ttl: true}\n", out);
}

/* A map of options that is being printed. Protocols share options by name, so it notes those. */
struct option_map {
	const char *indent;
	enum pv_scope scope;
	bool defaults; /* options that have their default values are printed too */
	const char *names[PV_PROTOCOL_IDS * PV_MAX_OPTIONS];
	size_t count;
};

/* Adds the @options of @protocol to @map. */
static void print_options(FILE *out, struct option_map *map, const struct pv_protocol *protocol,
			  const struct pv_options *options)
{
	char text[PV_OPTION_TEXT_SIZE];

	for (unsigned int i = 0; i < protocol->n_options; i++) {
		const struct pv_option *option = &protocol->options[i];

		if (!(option->scopes & map->scope) ||
		    !(map->defaults ? pv_option_is_written(protocol->options, options, i)
				    : options->deltas[i] != 0) ||
		    pv_find_word(option->name, map->names, map->count) >= 0)
			continue;
		if (map->count == 0)
			fprintf(out, "%soptions:\n", map->indent);
		map->names[map->count++] = option->name;
		fprintf(out, "%s  %s: %s\n", map->indent, option->name,
			pv_options_text(text, options, protocol, i));
	}
}

/* Prints a path or a backup as an item of its list, without prefixes. */
static void print_path(FILE *out, const struct pv_topology *topology,
		       const struct pv_topo_path *path)
{
	const char *indent = path->backup ? "        " : "    ";
	struct option_map map = { .indent = indent, .scope = PV_SCOPE_PATH, .defaults = true };

	fprintf(out, "%s- name: %s\n%s", indent + 2, path->name, indent);
	print_names(out, topology, "via: ", path->node + 1, path->hops - 1);
	fprintf(out, "%sto: %s\n%sprotocol: %s\n", indent,
		topology->nodes[path->node[path->hops]].name, indent, path->protocol->name);
	print_options(out, &map, path->protocol, &path->options);
}

/* Prints the paths that start at node @index. */
static void print_paths(FILE *out, const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];

	fputs("\npaths:\n", out);
	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		if (path->node[0] != index)
			continue;
		if (path->backup && !path[-1].backup)
			fputs("    backups:\n", out);
		print_path(out, topology, path);
		if (path->backup)
			continue;
		print_prefixes(out, pv_topology_is_line(topology) && path->match == NULL,
			       "    prefixes: ", pv_topo_path_match(topology, path).to);
		if (path->match != NULL && path->match->from.count != 0)
			print_prefixes(out, false, "    source_prefixes: ", path->match->from);
	}
}

/* A set of nodes, with a bit for each. */
struct node_set {
	uint8_t bits[PV_TOPOLOGY_MAX_NODES / 8 + 1];
};

/* Adds node @index to @set, and returns whether it is new there. */
static bool add_node(struct node_set *set, uint32_t index)
{
	const bool is_new = !(set->bits[index / 8] >> index % 8 & 1);

	set->bits[index / 8] |= (uint8_t)(1U << index % 8);
	return is_new;
}

/*
 * Prints a rule for the sources of the paths in @protocol on which node @index has @role, if there
 * are any. @heading is what precedes the first rule of the policy, and is empty after it.
 */
static void print_rule(FILE *out, const struct pv_topology *topology, uint32_t index,
		       enum pv_role role, const struct pv_protocol *protocol, const char **heading)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	struct node_set listed = { { 0 } };
	bool first = true;

	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		if (path->protocol != protocol || pv_topo_path_role(path, index) != role ||
		    !add_node(&listed, path->node[0]))
			continue;
		if (first)
			fprintf(out, "%s  - protocols: [%s]\n    sources: [", *heading,
				protocol->name);
		fprintf(out, "%s%s", first ? "" : ", ", topology->nodes[path->node[0]].name);
		first = false;
		*heading = "";
	}
	if (first)
		return;
	fputs("]\n", out);
	if ((pv_topology_roles(topology, index) & PV_POLICY_ROLES) == PV_POLICY_ROLES)
		fprintf(out, "    role: %s\n", pv_role_name(role));
}

/*
 * Returns the path that replies from node @index to the source of @first take, or NULL if that has
 * only one path there. It is the path for all prefixes, or else the first.
 */
static const struct pv_topo_path *return_path(const struct pv_topology *topology, uint32_t index,
					      const struct pv_topo_path *first)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	const struct pv_topo_path *chosen = first;
	size_t count = 0;

	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		if (path->backup || path->node[0] != first->node[0] ||
		    path->node[path->hops] != index)
			continue;
		count++;
		if (path->match == NULL)
			chosen = path;
	}
	return count > 1 ? chosen : NULL;
}

/* Prints the sources of the paths that end at node @index. */
static void print_peers(FILE *out, const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	struct node_set listed = { { 0 } }, with_several = { { 0 } };

	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		if (path->match != NULL)
			add_node(&with_several, path->node[0]);
	}
	fputs("\npeers:\n", out);
	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];
		const struct pv_topo_node *source = &topology->nodes[path->node[0]];

		if (path->node[path->hops] != index || !add_node(&listed, path->node[0]))
			continue;
		fprintf(out, "  - name: %s\n", source->name);
		print_prefixes(out, pv_topology_is_line(topology),
			       "    prefixes: ", pv_topo_site_prefixes(source));
		path = add_node(&with_several, path->node[0]) ? NULL
							      : return_path(topology, index, path);
		if (path != NULL)
			fprintf(out, "    return_path: %s\n", path->name);
	}
}

static void print_protocols(FILE *out, const struct pv_topo_requirement *rule)
{
	const char *lead = "    protocols: [";
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		if (rule->protocols[protocol->id]) {
			fprintf(out, "%s%s", lead, protocol->name);
			lead = ", ";
		}
	}
	fputs("]\n", out);
}

static void print_requirements(FILE *out, const struct pv_topology *topology)
{
	for (size_t i = 0; i < topology->n_requirements; i++) {
		const struct pv_topo_requirement *rule = &topology->requirements[i];

		fputs(i == 0 ? "\nrequire:\n" : "", out);
		print_prefixes(out, false, "  - prefixes: ", rule->prefixes);
		if (rule->must_pass.count != 0)
			print_names(out, topology, "    must_pass: ", rule->must_pass.list,
				    rule->must_pass.count);
		if (rule->must_avoid.count != 0)
			print_names(out, topology, "    must_avoid: ", rule->must_avoid.list,
				    rule->must_avoid.count);
		if (rule->lists_protocols)
			print_protocols(out, rule);
		fputs(rule->full_binding ? "    binding: full\n" : "", out);
	}
}

/* Prints @prefixes as items of the list that *@heading begins, if it has not been printed yet. */
static void print_items(FILE *out, const char **heading, struct pv_topo_prefixes prefixes)
{
	char text[PV_ADDRESS_TEXT_SIZE];

	for (size_t i = 0; i < prefixes.count; i++, *heading = "")
		fprintf(out, "%s  - \"%s/%u\"\n", *heading,
			pv_format_address(text, &prefixes.list[i].address),
			prefixes.list[i].prefix_len);
}

/* Prints the prefixes that all nodes of the paths of @node count by, so that their counts agree. */
static void print_evidence_prefixes(FILE *out, const struct pv_topology *topology,
				    const struct pv_topo_node *node)
{
	const char *heading = "evidence_prefixes:\n";
	struct node_set sites = { { 0 } };

	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		for (unsigned int hop = 0; hop <= path->hops; hop += path->hops)
			if (add_node(&sites, path->node[hop]))
				print_items(
					out, &heading,
					pv_topo_site_prefixes(&topology->nodes[path->node[hop]]));
		if (path->match != NULL) {
			print_items(out, &heading, path->match->from);
			print_items(out, &heading, path->match->to);
		}
	}
	for (size_t i = 0; i < topology->n_requirements; i++)
		print_items(out, &heading, topology->requirements[i].prefixes);
}

/* Prints the settings of evidence. Each node gets a folder of its own within the one given. */
static void print_evidence(FILE *out, const struct pv_topology *topology,
			   const struct pv_topo_node *node)
{
	for (unsigned int i = 0; i < topology->lab.n_assignments; i++) {
		const char *name = topology->lab.assignments[i], *value = strchr(name, '=') + 1;

		if (strncmp(name, "evidence_", strlen("evidence_")) == 0)
			fprintf(out, "%.*s: %s\n", (int)(value - 1 - name), name, value);
		if (strncmp(name, "evidence=", strlen("evidence=")) != 0)
			continue;
		fputs("evidence: \"", out);
		for (; *value != '\0'; value++)
			fprintf(out, *value == '"' || *value == '\\' ? "\\%c" : "%c", *value);
		fprintf(out, "/%s\"\n", node->name);
		print_evidence_prefixes(out, topology, node);
	}
}

/* Prints a node's one role, or the list of its several. */
static void print_roles(FILE *out, unsigned int roles)
{
	const bool several = (roles & (roles - 1)) != 0;
	const char *lead = several ? "role: [" : "role: ";

	for (enum pv_role role = PV_ROLE_SOURCE; role <= PV_ROLE_DESTINATION; role++) {
		if (roles & PV_ROLE_BIT(role)) {
			fprintf(out, "%s%s", lead, pv_role_name(role));
			lead = ", ";
		}
	}
	fputs(several ? "]\n" : "\n", out);
}

void pv_lab_print_node(FILE *out, const struct pv_topology *topology, uint32_t index)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	const unsigned int roles = pv_topology_roles(topology, index);
	/* Defaults differ between protocols, and a service has its own for payload_check. */
	struct option_map map = { .indent = "",
				  .scope = PV_SCOPE_NODE,
				  .defaults =
					  pv_topology_is_line(topology) && node->firewall == 0 };
	bool used[PV_PROTOCOL_IDS] = { false }, audits = false;
	const char *heading = "\npolicy:\n";
	const struct pv_protocol *protocol;

	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		used[path->protocol->id] = true;
		audits |= path->protocol->retroactive &&
			  pv_topo_path_role(path, index) != PV_ROLE_ROUTER;
	}
	fprintf(out, "version: 1\nname: %s\n", node->name);
	print_roles(out, roles);
	fprintf(out, "network: network.yaml\nkey_file: %s.key\n", node->name);
	if (!topology->lab.in_band)
		fprintf(out, "session_file: %s.sessions\n", node->name);
	print_settings(out, &topology->lab, false);
	if (pv_topo_node_is_site(node) || node->firewall != 0)
		print_evidence(out, topology, node);
	if (audits)
		fprintf(out, "audit_log: %s.audit\n", node->name);
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
		if (used[protocol->id])
			print_options(out, &map, protocol, &topology->options[protocol->id]);
	if (roles & PV_ROLE_BIT(PV_ROLE_SOURCE))
		print_paths(out, topology, index);
	for (enum pv_role role = PV_ROLE_ROUTER; role <= PV_ROLE_DESTINATION; role++)
		for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
			if (used[protocol->id])
				print_rule(out, topology, index, role, protocol, &heading);
	if (roles & PV_ROLE_BIT(PV_ROLE_DESTINATION))
		print_peers(out, topology, index);
	if (pv_topo_node_is_site(node))
		print_requirements(out, topology);
	print_attachments(out, topology, index);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes the configuration parsers. An input is a network file, a NUL, and a node file that names
 * the network file. The second is also read as a topology file.
 */
#include <limits.h>
#include <stdio.h>

#include "config/config.h"
#include "lab/lab_print.h"
#include "lab/topology_read.h"
#include "lab/wiring.h"
#include "protocols/list.h"
#include "tests/fuzz/fuzz.h"
#include "util/file.h"

static char network_file[PATH_MAX], node_file[PATH_MAX];
static bool confined;

/* The linker replaces the library's file reader with this, so an input can name no other file. */
int fuzz_file_read(const char *path, unsigned int flags, char **text, size_t *len,
		   struct pv_error *error) __asm__("__wrap_pv_file_read");
int real_file_read(const char *path, unsigned int flags, char **text, size_t *len,
		   struct pv_error *error) __asm__("__real_pv_file_read");

int fuzz_file_read(const char *path, unsigned int flags, char **text, size_t *len,
		   struct pv_error *error)
{
	if (confined && strcmp(path, network_file) != 0 && strcmp(path, node_file) != 0)
		return pv_fail(error, ENOENT, "%s: there is no such file", path);
	return real_file_read(path, flags, text, len, error);
}

/*
 * Requires that @name needs no escaping, since names go unchanged into JSON, metrics, logs and CSV.
 */
static void check_name(const char *name)
{
	for (; *name != '\0'; name++)
		require(*name > ' ' && *name <= '~' && strchr("\"\\,", *name) == NULL);
}

static void check_network(const struct pv_network *network)
{
	for (size_t i = 0; i < network->n_nodes; i++) {
		const struct pv_net_node *node = &network->nodes[i], *named;

		check_name(node->name);
		require(pv_network_node(node->name, network, &named, &fuzz_error) == 0 &&
			named == node && pv_network_node_with_id(network, node->id) == node);
	}
	for (size_t i = 0; i < network->n_links; i++) {
		const struct pv_net_link *link = &network->links[i];

		require(link->node != link->peer && link->form.interface != 0 &&
			link->form.address.len == link->form.peer_address.len &&
			pv_link_room(&link->form) <= link->form.mtu);
	}
}

static void check_path(const struct pv_config *config, const struct pv_path *path)
{
	struct pv_params params;
	uint64_t until_ns;

	require(path->node[0] == config->self && path->hops - 1 < PV_MAX_HOPS);
	if (pv_path_params(path, &config->network, &params, &fuzz_error) < 0 ||
	    pv_config_consent(config, path, 0, &until_ns, &fuzz_error) < 0)
		fuzz_check_error();
}

static void check_config(const struct pv_config *config)
{
	const struct pv_port_config *port_config = &config->port_config;

	check_network(&config->network);
	for (size_t i = 0; i < config->n_remotes; i++) {
		const struct pv_remote *remote = &config->remotes[i];

		check_name(remote->path.name);
		require(i + remote->n_backups < config->n_remotes);
		if (i < config->n_paths)
			check_path(config, &remote->path);
	}
	for (size_t i = 0; i < port_config->n_prefixes; i++)
		require(port_config->prefixes[i].route <
			(port_config->rules != NULL ? port_config->n_prefixes : config->n_remotes));
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		check_name(port_config->ports[i].name);
	for (size_t i = 0; i < port_config->n_links; i++)
		require(port_config->links[i].next_hop.port < (int)port_config->n_ports);
	if (pv_config_check_ports(config, &fuzz_error) < 0)
		fuzz_check_error();
	require(pv_config_check_reload(config, config, &fuzz_error) == 0);
}

/* Loads the node file as a topology, and prints what a lab would write for it. */
static void check_topology(void)
{
	FILE *out = fopen("/dev/null", "w");
	struct pv_topology topology;
	struct pv_lab lab;

	require(out != NULL);
	pv_lab_init(&lab, NULL, 0);
	if (pv_topology_load(&topology, node_file, &lab, NULL, 0, &fuzz_error) == 0) {
		for (uint32_t i = 0; i < topology.n_nodes; i++)
			pv_lab_print_node(out, &topology, i);
		require(pv_wiring_print(out, &topology) == 0);
	} else {
		fuzz_check_error();
	}
	pv_topology_clear(&topology);
	fclose(out);
}

static void run(const char *name, struct pv_span input)
{
	const uint8_t *end = memchr(input.data, '\0', input.len);
	struct pv_config *config;

	(void)name;
	snprintf(network_file, sizeof(network_file), "%s", fuzz_file("network.yaml"));
	snprintf(node_file, sizeof(node_file), "%s", fuzz_file("node.yaml"));
	fuzz_write(network_file, take_bytes(&input, end != NULL ? (size_t)(end - input.data) : 0));
	take_bytes(&input, end != NULL);
	fuzz_write(node_file, input);
	confined = true;
	config = pv_config_load(node_file, &fuzz_error);
	if (config != NULL)
		check_config(config);
	else
		fuzz_check_error();
	pv_config_free(config);
	check_topology();
}

static void seed_node(const char *folder, const char *name)
{
	char network[PATH_MAX], node[PATH_MAX];

	require(snprintf(network, sizeof(network), "%s/network.yaml", folder) < PATH_MAX);
	require(snprintf(node, sizeof(node), "%s/%s.yaml", folder, name) < PATH_MAX);
	fuzz_seed_files((struct pv_span){ (const uint8_t *)"", 0 },
			(const char *[]){ network, node }, 2);
}

/* Adds seeds with the settings that neither the examples nor a lab use. */
static void seed_rarities(void)
{
	static const char *const nodes[] = {
		"\xef\xbb\xbf---\r\n"
		"version: '1'\r\n"
		"name: firewall\r\n"
		"role: Router\r\n"
		"network: network.yaml\n"
		"key_file: k\n"
		"cores: 2,4-6\n"
		"metrics: '[::1]:9100'\n"
		"control_socket: s\n"
		"confirm_delay: 0.5ms\n"
		"options: {payload_check: adaptive, flush_after: 1ms}\n"
		"revoke: [{tags: 0x80010000/16, generation: 2}]\n"
		"policy: [{protocols: [ICING, symphony], sources: any, neighbors: [office, transit],\n"
		"  must_avoid: transit, until: 2030-01-31T12:00:00+01:00}]\n"
		"ports: [{name: a, device: net_null0}]\n"
		"links: [{peer: office, port: a, next_hop: 192.0.2.9},\n"
		"  {peer: transit, port: a, next_hop_mac: 02-00-00-00-00-0A}]\n",
		"version: 1\n"
		"name: office\n"
		"role: source\n"
		"network: network.yaml\n"
		"key_file: k\n"
		"session_file: s\n"
		"delegations: [d]\n"
		"audit_log: a\n"
		"probe_interval: off\n"
		"paths: [{name: p, via: transit, to: datacenter, protocol: icing, tags: {transit: 32769},\n"
		"  prefixes: 10.0.0.0/8, backups: [{name: q, via: [firewall, transit],\n"
		"  protocol: epic-l3, options: {mode: hard}}]}]\n"
		"ports: [{name: a, device: net_null0}]\n"
		"lan: {port: a, addresses: 192.0.2.1/24, next_hop: 192.0.2.2, mtu: 1400, vlan: 3,\n"
		"  clamp_mss: off}\n",
		"version: 1\n"
		"sites: [a, b, {name: c, prefixes: [10.9.0.0/16]}]\n"
		"routers: [r, s]\n"
		"links: [[a, r, b, c], {ends: [a, s, b], mtu: 1500}]\n"
		"firewalls: [r, {router: s, inside: b}]\n"
		"options: {binding: paper}\n"
		"settings: {skew: 2s}\n"
		"require: {prefixes: 10.9.1.0/24, must_pass: s, must_avoid: r}\n"
		"paths: [mesh, {from: a, to: b, via: r, backups: {avoid: r, protocol: icing}},\n"
		"  {from: c, to: [a], name: p, via: s, source_prefixes: 10.9.1.0/24}]\n",
	};
	const char *network = FUZZ_EXAMPLES "/network.yaml";

	for (size_t i = 0; i < PV_COUNT(nodes); i++) {
		fuzz_write(fuzz_file("rare.yaml"),
			   (struct pv_span){ (const uint8_t *)nodes[i], strlen(nodes[i]) });
		fuzz_seed_files((struct pv_span){ (const uint8_t *)"", 0 },
				(const char *[]){ network, fuzz_file("rare.yaml") }, 2);
	}
}

static void seed(const char *name)
{
	static const char *const examples[] = { "office", "firewall", "transit", "datacenter" };
	static const enum pv_encapsulation forms[] = { PV_IN_UDP, PV_IN_IP, PV_IN_ETHERNET };
	const struct pv_protocol *protocol;
	char node[PV_NAME_SIZE], folder[PATH_MAX];

	(void)name;
	for (size_t i = 0; i < PV_COUNT(examples); i++)
		seed_node(FUZZ_EXAMPLES, examples[i]);
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		struct pv_lab lab;

		pv_lab_init(&lab, protocol, 2);
		lab.in_band = true;
		lab.encapsulation = forms[i / 3 % PV_COUNT(forms)];
		lab.ipv6 = i % 2;
		lab.vlan = i & 4;
		snprintf(folder, sizeof(folder), "%s", fuzz_file(protocol->name));
		require(pv_lab_set(&lab, "allow_forgeable=true", &fuzz_error) == 0 &&
			pv_lab_write(&lab, folder, FUZZ_START_NS, &fuzz_error) == 0);
		seed_node(folder, pv_lab_name(node, &lab, i % 3));
	}
	seed_rarities();
	FUZZ_SEED('{', '{'); /* a key that is no name */
}

const struct fuzz_target fuzz_configuration = { seed, run };

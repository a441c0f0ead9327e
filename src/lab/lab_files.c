/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a lab's keys and configuration, and provisions it like any other network. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/config.h"
#include "config/key_file.h"
#include "config/options.h"
#include "config/settings.h"
#include "lab/lab.h"
#include "provision/provision.h"
#include "util/file.h"

/* The files that each node has. */
enum {
	KEY,
	CONFIG,
	SESSIONS,
	KINDS
};

struct files {
	/* The paths of each node's files, by hop and kind, and last that of the network file. */
	char *path[(PV_MAX_HOPS + 1) * KINDS + 1];
	size_t count;
	struct pv_public_key keys[PV_MAX_HOPS + 1];
};

/* Adds a path to @files, and fails if something exists there already. */
static int add_file(struct files *files, const char *folder, const char *name, const char *suffix,
		    struct pv_error *error)
{
	struct stat info;
	char *path;

	if (asprintf(&path, "%s/%s.%s", folder, name, suffix) < 0)
		return pv_fail_memory(error);
	files->path[files->count++] = path;
	if (lstat(path, &info) == 0)
		return pv_fail(
			error, EEXIST,
			"%s exists already, and a lab replaces no file; choose another folder",
			path);
	return 0;
}

/* Lists the paths of all the lab's files, before any is written. */
static int name_files(struct files *files, const struct pv_lab *lab, const char *folder,
		      struct pv_error *error)
{
	static const char *const suffixes[KINDS] = { "key", "yaml", "sessions" };
	char name[PV_NAME_SIZE];
	int ret = 0;

	for (unsigned int i = 0; ret == 0 && i < (lab->hops + 1) * KINDS; i++)
		ret = add_file(files, folder, pv_lab_name(name, lab, i / KINDS),
			       suffixes[i % KINDS], error);
	return ret < 0 ? ret : add_file(files, folder, "network", "yaml", error);
}

/* Creates @folder and its missing parents. */
static int make_folders(const char *folder, struct pv_error *error)
{
	char path[PATH_MAX];
	size_t len = strlen(folder);

	if (len == 0 || len >= sizeof(path))
		return pv_fail(error, EINVAL, "'%s' cannot name a folder", folder);
	for (size_t end = 1; end <= len; end++) {
		if (folder[end] != '/' && folder[end] != '\0')
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)end, folder);
		if (mkdir(path, 0777) < 0 && errno != EEXIST)
			return pv_fail(error, EIO, "%s: cannot make the folder: %s", path,
				       strerror(errno));
	}
	return 0;
}

/* Prints one end of a link. An address with colons needs quotes in YAML. */
static void print_end(FILE *out, const char *node, unsigned int interface,
		      const struct pv_address *address)
{
	const char *quote = address->len == PV_IPV4_LEN ? "" : "\"";
	char text[PV_ADDRESS_TEXT_SIZE];

	fprintf(out, "      - {node: %s, interface: %u, address: %s%s%s}\n", node, interface, quote,
		pv_format_address(text, address), quote);
}

/* Prints the assignments that belong in the network file, or else those for a node's file. */
static void print_settings(FILE *out, const struct pv_lab *lab, bool of_network)
{
	static const char *const network_names[] = { PV_TIMING_NAMES };

	for (unsigned int i = 0; i < lab->n_assignments; i++) {
		const char *value = strchr(lab->assignments[i], '=');
		char name[PV_NAME_SIZE];

		snprintf(name, sizeof(name), "%.*s", (int)(value - lab->assignments[i]),
			 lab->assignments[i]);
		if ((pv_find_word(name, network_names, PV_COUNT(network_names)) >= 0) == of_network)
			fprintf(out, "%s: %s\n", name, value + 1);
	}
}

static void print_network(FILE *out, const struct pv_lab *lab, const struct pv_params *params,
			  const struct pv_public_key *keys)
{
	char name[PV_NAME_SIZE], key[PV_PUBLIC_KEY_TEXT_SIZE];

	fprintf(out, "# A lab: %s over %u hops.\nversion: 1\n", lab->protocol->name, lab->hops);
	print_settings(out, lab, true);
	fprintf(out, "min_setup_version: %u\nnodes:\n", PV_SETUP_VERSION);
	for (unsigned int hop = 0; hop <= lab->hops; hop++)
		fprintf(out, "  - name: %s\n    id: %u\n    public_key: %s\n",
			pv_lab_name(name, lab, hop), params->hop[hop].node,
			pv_format_public_key(key, &keys[hop]));
	fputs("\nlinks:\n", out);
	for (unsigned int hop = 1; hop <= lab->hops; hop++) {
		struct pv_link_config links[2], *west = &links[0];
		struct pv_port_config port_config;

		pv_lab_port_config(lab, hop, &port_config, links);
		fprintf(out, "  - mtu: %u\n    encapsulation: %s\n", lab->mtu,
			pv_encapsulation_name(lab->encapsulation));
		if (lab->vlan != 0)
			fprintf(out, "    vlan: %u\n", lab->vlan);
		fputs("    ends:\n", out);
		print_end(out, west->peer, PV_LAB_EAST, &west->form.peer_address);
		print_end(out, pv_lab_name(name, lab, hop), PV_LAB_WEST, &west->form.address);
	}
}

/* Prints the ports of node @hop, and which link or LAN is on each. */
static void print_ports(FILE *out, const struct pv_lab *lab, unsigned int hop)
{
	struct pv_port_config config;
	const struct pv_lan_config *lan = &config.lan;
	struct pv_link_config links[2];
	char text[PV_ADDRESS_TEXT_SIZE];

	pv_lab_port_config(lab, hop, &config, links);
	fputs("\n# Capture mode uses none of what follows.\nports:\n", out);
	for (unsigned int i = 0; i < config.n_ports; i++)
		fprintf(out, "  - {name: %s, device: \"%s\"}\n", config.ports[i].name,
			config.ports[i].device);
	fputs("links:\n", out);
	for (size_t i = 0; i < config.n_links; i++)
		fprintf(out, "  - {peer: %s, port: %s}\n", links[i].peer,
			config.ports[links[i].next_hop.port].name);
	if (lan->next_hop.port == PV_NO_PORT)
		return;
	fprintf(out, "lan: {port: %s, addresses: [", config.ports[lan->next_hop.port].name);
	for (unsigned int i = 0; i < lan->n_addresses; i++)
		fprintf(out, "%s\"%s/%u\"", i == 0 ? "" : ", ",
			pv_format_address(text, &lan->addresses[i].address),
			lan->addresses[i].prefix_len);
	fputs("], decrement_ttl: true}\n", out);
}

/* Prints those of the protocol's options in @scope that a file has to state. */
static void print_options(FILE *out, const struct pv_lab *lab, enum pv_scope scope,
			  const char *indent)
{
	char text[PV_OPTION_TEXT_SIZE];
	bool first = true;

	for (unsigned int i = 0; i < lab->protocol->n_options; i++) {
		if (!(lab->protocol->options[i].scopes & scope) ||
		    !pv_option_is_written(lab->protocol->options, &lab->options, i))
			continue;
		if (first)
			fprintf(out, "%soptions:\n", indent);
		first = false;
		fprintf(out, "%s  %s: %s\n", indent, lab->protocol->options[i].name,
			pv_options_text(text, &lab->options, lab->protocol, i));
	}
}

#define ALL_PREFIXES "    prefixes: [\"0.0.0.0/0\", \"::/0\"]\n"

static void print_path(FILE *out, const struct pv_lab *lab)
{
	const struct pv_protocol *protocol = lab->protocol;
	char name[PV_NAME_SIZE];

	fputs("\npaths:\n  - name: main\n    via: [", out);
	for (unsigned int hop = 1; hop < lab->hops; hop++)
		fprintf(out, "%s%s", hop > 1 ? ", " : "", pv_lab_name(name, lab, hop));
	fprintf(out, "]\n    to: dst\n    protocol: %s\n", protocol->name);
	print_options(out, lab, PV_SCOPE_PATH, "    ");
	fputs(ALL_PREFIXES, out);
}

static void print_node(FILE *out, const struct pv_lab *lab, unsigned int hop)
{
	enum pv_role role = hop == lab->hops ? PV_ROLE_DESTINATION : PV_ROLE_ROUTER;
	char name[PV_NAME_SIZE];

	if (hop == 0)
		role = PV_ROLE_SOURCE;
	pv_lab_name(name, lab, hop);
	fprintf(out, "version: 1\nname: %s\nrole: %s\nnetwork: network.yaml\nkey_file: %s.key\n",
		name, pv_role_name(role), name);
	if (!lab->in_band)
		fprintf(out, "session_file: %s.sessions\n", name);
	print_settings(out, lab, false);
	if (role != PV_ROLE_ROUTER && lab->protocol->retroactive)
		fprintf(out, "audit_log: %s.audit\n", name);
	print_options(out, lab, PV_SCOPE_NODE, "");
	if (role == PV_ROLE_SOURCE)
		print_path(out, lab);
	else
		fprintf(out, "\npolicy:\n  - protocols: [%s]\n    sources: [src]\n",
			lab->protocol->name);
	if (role == PV_ROLE_DESTINATION)
		fputs("\npeers:\n  - name: src\n" ALL_PREFIXES, out);
	print_ports(out, lab, hop);
}

static int write_files(struct files *files, const struct pv_lab *lab,
		       const struct pv_params *params, uint64_t now_ns, struct pv_error *error)
{
	char *configs[PV_MAX_HOPS + 1];
	struct pv_output output;

	for (unsigned int hop = 0; hop <= lab->hops; hop++) {
		const char *key_file = files->path[hop * KINDS + KEY];

		configs[hop] = files->path[hop * KINDS + CONFIG];
		if (pv_key_file_create(key_file, &files->keys[hop], error) < 0 ||
		    pv_output_open(&output, configs[hop], PV_FILE_NEW, error) < 0)
			return -EIO;
		print_node(output.stream, lab, hop);
		if (pv_output_commit(&output, error) < 0)
			return -EIO;
	}
	if (pv_output_open(&output, files->path[files->count - 1], PV_FILE_NEW, error) < 0)
		return -EIO;
	print_network(output.stream, lab, params, files->keys);
	if (pv_output_commit(&output, error) < 0)
		return -EIO;
	if (lab->in_band)
		return 0;
	return pv_provision(configs, lab->hops + 1, now_ns, PV_DEFAULT_EPOCHS, NULL, error);
}

int pv_lab_write(const struct pv_lab *lab, const char *folder, uint64_t now_ns,
		 struct pv_error *error)
{
	struct files files = { .count = 0 };
	bool undo = false;
	struct pv_params params;
	int ret = pv_lab_params(lab, &params, error);

	if (ret == 0)
		ret = name_files(&files, lab, folder, error);
	if (ret == 0)
		ret = make_folders(folder, error);
	if (ret == 0) {
		ret = write_files(&files, lab, &params, now_ns, error);
		undo = ret < 0;
	}
	for (size_t i = 0; i < files.count; i++) {
		if (undo)
			unlink(files.path[i]);
		free(files.path[i]);
	}
	return ret;
}

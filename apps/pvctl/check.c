/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl check: validates network files and node files, and optionally the machine. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/warnings.h"
#include "apps/pvctl/commands.h"
#include "apps/pvctl/obstacles.h"
#include "config/config.h"
#include "config/settings.h"
#include "daemon/run.h"
#include "dataplane/eal/eal.h"
#include "dataplane/port/preflight.h"
#include "provision/expiry.h"
#include "provision/open.h"

static const char help[] =
	"Usage: pvctl check [--host] [--no-secrets] FILE...\n"
	"Checks network files and node files. For a node it loads the key and the sessions too,\n"
	"as the node would at its start. It warns of what else would fail a start or, if the node\n"
	"is running, a reload, and of settings that do nothing or cannot keep up. It opens no port.\n\n"
	"  --host        also check that this machine is ready for the node: CPUs, hugepages, locked\n"
	"                memory, the clock, and each port's driver, binding, IOMMU, queues and NUMA\n"
	"                node. Run it as the node's user, before the start. It changes nothing.\n"
	"                The check then fails on anything that would fail a start or a reload.\n"
	"  --no-secrets  leave out the key, the sessions and, without --host, all else on this machine\n\n"
	"Examples:\n"
	"  pvctl check /etc/pathval/r1.yaml\n"
	"  pvctl check --host /etc/pathval/r1.yaml\n"
	"  pvctl check --no-secrets configs/*.yaml\n";

/* Says what to check beyond the files themselves. */
struct scope {
	bool secrets;
	bool host;
};

static void advise_on_network(const struct pv_network *network)
{
	if (network->min_setup_version < PV_SETUP_VERSION)
		pv_cli_log(
			"advice: %s: any node of a path can pose as release 0.1, and so get its "
			"weaker set-up; once all nodes are upgraded, set 'min_setup_version: %u'",
			network->file, PV_SETUP_VERSION);
}

/* Prints what pvctl status shows of a node that has loaded @network. */
static void describe_network(const struct pv_network *network)
{
	char digest[PV_DIGEST_TEXT_SIZE];

	printf("  network digest %s\n", pv_format_digest(digest, &network->digest));
	for (size_t i = 0; i < network->n_nodes; i++)
		if (network->nodes[i].revoked)
			printf("    %s is revoked\n", network->nodes[i].name);
}

/* A source with one destination has no other site for which that destination's hosts could pose. */
static void advise_on_peers(const struct pv_config *config)
{
	const struct pv_prefix_rules *rules = config->port_config.rules;

	for (size_t i = 1; i < config->n_paths && (rules == NULL || !rules->has_owners); i++) {
		const struct pv_path *first = &config->remotes[0].path,
				     *path = &config->remotes[i].path;
		const char *const names[] = { first->node[first->hops]->name,
					      path->node[path->hops]->name };

		if (names[0] == names[1])
			continue;
		pv_cli_log(
			"advice: %s: a host behind %s can pose as one behind %s, or as any other; "
			"limit each destination to the prefixes of its paths with 'peers: [%s, %s]'",
			config->file, names[0], names[1], names[0], names[1]);
		break;
	}
}

static int check_network(const char *file, struct pv_error *error)
{
	struct pv_network network;
	int ret = pv_network_load(&network, file, NULL, error);

	if (ret == 0) {
		printf("%s: a network of %zu nodes and %zu link%s\n", file, network.n_nodes,
		       network.n_links / 2, network.n_links == 2 ? "" : "s");
		describe_network(&network);
		advise_on_network(&network);
	}
	pv_network_clear(&network);
	return ret;
}

static void describe_sessions(const struct pv_node *node, const char *file)
{
	for (uint32_t i = 0; i < node->state.n_sessions; i++) {
		const struct pv_session *session = node->state.sessions[i];
		char until[PV_TIME_TEXT_SIZE];
		struct pv_error warning;

		printf("  path '%s' of %s: %s over %u hop%s, packets of up to %u bytes, until %s\n",
		       session->name, session->source, session->protocol->name, session->hops,
		       session->hops == 1 ? "" : "s", session->mtu,
		       pv_format_time(until, pv_session_end_ns(node, session)));
		if (pv_session_ends_soon(node, session, pv_clock_ns(CLOCK_REALTIME), &warning))
			pv_cli_log("warning: %s: %s", file, warning.message);
	}
}

/* Prints the paths that a source will set up in band. */
static void describe_paths(const struct pv_config *config)
{
	for (size_t i = 0; i < config->n_paths; i++) {
		const struct pv_path *path = &config->remotes[i].path;
		struct pv_params params;
		struct pv_error error;

		if (pv_path_revoked_node(path) == NULL &&
		    pv_path_params(path, &config->network, &params, &error) == 0)
			printf("  path '%s' of %s: %s over %u hop%s, packets of up to %zu bytes, set "
			       "up in band\n",
			       path->name, config->self->name, path->protocol->name, path->hops,
			       path->hops == 1 ? "" : "s",
			       params.mtu - path->protocol->format.header_len(&params));
	}
}

/* Prints and removes the findings. Returns how many of them would keep the node from starting. */
static unsigned int print_findings(struct pv_findings *findings, const char *port)
{
	static const char *const labels[] = { "ok", "warning", "problem" };
	unsigned int fatal = 0;

	for (unsigned int i = 0; i < findings->count; i++) {
		struct pv_note *finding = &findings->list[i];

		if (port != NULL)
			pv_error_prefix(&finding->text, "port %s", port);
		printf("  %-8s %s\n", labels[finding->severity], finding->text.message);
		fatal += finding->severity == PV_FATAL;
	}
	findings->count = 0;
	return fatal;
}

/* Prints whether this machine is ready for the node, and fails if the node could not start. */
static int check_host(const struct pv_config *config, const struct pv_node *node,
		      struct pv_error *error)
{
	struct pv_findings findings = { .count = 0 };
	unsigned int fatal;

	pvctl_find_obstacles_in_files(config, &findings);
	pvctl_find_obstacles_on_host(config, &findings);
	pv_preflight_machine(config, pv_run_live_memory_len(config, node), &findings);
	fatal = print_findings(&findings, NULL);
	for (unsigned int i = 0; i < config->port_config.n_ports; i++) {
		pv_preflight_port(config, i, &findings);
		pvctl_find_obstacles_at_port(config, i, &findings);
		fatal += print_findings(&findings, config->port_config.ports[i].name);
	}
	fflush(stdout);
	if (fatal == 0)
		return 0;
	return pv_fail(error, ENODEV,
		       "%s: this machine is not ready for it; mend the %u problem%s above",
		       config->file, fatal, fatal == 1 ? "" : "s");
}

/* Warns of the obstacles to a start that need no look at devices. Uses this machine if @local. */
static void warn_of_obstacles(const struct pv_config *config, bool local)
{
	struct pv_findings findings = { .count = 0 };
	struct pv_error error;

	pvctl_find_obstacles_in_files(config, &findings);
	if (local)
		pvctl_find_obstacles_on_host(config, &findings);
	if (local && pv_eal_check_cores(&config->process.cores, &error) < 0)
		pv_note(&findings, PV_FATAL, "a start would fail: %s: cores: %s", config->file,
			error.message);
	for (unsigned int i = 0; i < findings.count; i++)
		if (findings.list[i].severity != PV_FINE)
			pv_cli_log("warning: %s", findings.list[i].text.message);
}

/* Prints what a source's paths need of their other nodes, where the defaults are too low. */
static void note_needs_of_paths(const struct pv_config *config)
{
	const struct pv_node_settings defaults = PV_NODE_SETTINGS_DEFAULT;
	const struct pv_network *network = &config->network;
	size_t *sessions = calloc(network->n_nodes, sizeof(*sessions));

	/* Another node grants one source a quarter of its sessions and of its setup_rate. */
	for (size_t i = 0; sessions != NULL && i < config->n_paths; i++) {
		const struct pv_path *path = &config->remotes[i].path;

		for (unsigned int hop = 1; hop <= path->hops; hop++)
			sessions[path->node[hop] - network->nodes] +=
				hop == path->hops || path->protocol->routers_hold_sessions;
	}
	for (size_t i = 0; sessions != NULL && i < network->n_nodes; i++)
		if (4 * sessions[i] > defaults.max_sessions)
			printf("  note: %s holds %zu of these paths, and so needs a max_sessions of "
			       "%zu%s\n",
			       network->nodes[i].name, sessions[i], 4 * sessions[i],
			       4 * sessions[i] > PV_MAX_SESSIONS
				       ? ", which is above the limit; spread them over more nodes"
				       : " or more");
	free(sessions);
	if (config->settings.setup_rate / PV_OWN_SETUP_SHARE > defaults.setup_rate / 4)
		printf("  note: the other nodes of these paths need a setup_rate of %" PRIu64
		       " or more\n",
		       config->settings.setup_rate / PV_OWN_SETUP_SHARE * 4);
}

static int check_node(const char *file, struct scope scope, struct pv_error *error)
{
	struct pv_config *config = pv_config_load(file, error);
	struct pv_node *node = NULL;
	char roles[PV_ROLES_TEXT_SIZE];
	bool good = config != NULL &&
		    (!scope.secrets || pv_config_open_live(config, 0, NULL, &node, error) == 0);

	if (good) {
		printf("%s: the %s %s\n", file, pv_format_roles(roles, config->roles),
		       config->self->name);
		describe_network(&config->network);
		if (config->session_file == NULL)
			describe_paths(config);
		if (node != NULL)
			describe_sessions(node, file);
		if (pv_config_has_role(config, PV_ROLE_SOURCE) && config->session_file == NULL)
			note_needs_of_paths(config);
		for (size_t i = 0; i < config->n_remarks; i++)
			if (config->remarks[i].harmless)
				printf("  note: %s\n", config->remarks[i].text.message);
		pv_warn_about_config(config, true);
		if (!scope.host)
			warn_of_obstacles(config, scope.secrets);
		if ((config->roles & PV_POLICY_ROLES) && config->policy.n_rules == 0)
			pv_cli_log("warning: %s: it has no policy, so it refuses every path%s",
				   file, config->n_paths != 0 ? " of other nodes" : "");
		advise_on_peers(config);
		advise_on_network(&config->network);
		good = !scope.host || check_host(config, node, error) == 0;
	}
	pv_node_free(node);
	pv_config_free(config);
	return good ? 0 : -EINVAL;
}

/* Checks @file as a node file if it has a role or a name, and else as a network file. */
static int check_file(const char *file, struct scope scope, struct pv_error *error)
{
	struct pv_doc doc;
	bool is_node;

	pv_doc_open(&doc, PV_NO_FILES, file, error);
	is_node = pv_doc_get(&doc.root, "role") != NULL || pv_doc_get(&doc.root, "name") != NULL;
	if (pv_doc_close(&doc) < 0)
		return -EINVAL;
	return is_node ? check_node(file, scope, error) : check_network(file, error);
}

int pvctl_check(int argc, char **argv)
{
	static const struct option options[] = { { "host", no_argument, NULL, 'H' },
						 { "no-secrets", no_argument, NULL, 'n' },
						 PV_CLI_END };
	struct scope scope = { .secrets = true };
	int status = EXIT_SUCCESS, option;
	struct pv_error error;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		if (option == 'H')
			scope.host = true;
		else
			scope.secrets = false;
	}
	if (optind == argc)
		pv_cli_misuse("name the files to check");
	for (int i = optind; i < argc; i++)
		status |= pv_cli_status(check_file(argv[i], scope, &error), &error);
	return status;
}

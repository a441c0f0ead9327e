/* SPDX-License-Identifier: BSD-3-Clause */
/* Prints a lab's files into memory, opens a node on each, and joins the nodes' interfaces. */
#include "sim/network.h"
#include "lab/lab_print.h"
#include "network/key_file.h"
#include "scenario/random.h"

/* What Ethernet adds to a packet: its header and check sequence, the preamble and the gap. */
#define ETHERNET_FRAMING_LEN 38

/* Each node reads the whole network file. This limits the entries that they read together. */
#define MAX_ENTRIES 10000000

/* A file in memory, while it is printed and afterward. */
struct text {
	FILE *out;
	char *data;
	size_t len;
};

/* What all nodes are opened from. */
struct sources {
	const struct pv_sim_traffic *traffic;
	struct text network;
	struct text *keys; /* by node */
	uint64_t now_ns;
};

static bool begin_text(struct text *text)
{
	text->out = open_memstream(&text->data, &text->len);
	return text->out != NULL;
}

static bool end_text(struct text *text)
{
	return fclose(text->out) == 0;
}

/* Prints a setting, unless the user has given it. */
static void print_default(FILE *out, const struct pv_lab *lab, const char *name, uint64_t value)
{
	const size_t len = strlen(name);

	for (unsigned int i = 0; i < lab->n_assignments; i++)
		if (strncmp(lab->assignments[i], name, len) == 0 && lab->assignments[i][len] == '=')
			return;
	fprintf(out, "%s: %llu\n", name, (unsigned long long)value);
}

/*
 * Prints the sizes of the tables of node @index. A real node's defaults are for ten million packets
 * a second, and would let few nodes fit into memory.
 */
static void print_sizes(FILE *out, const struct pv_topology *topology, uint32_t index,
			const struct pv_sim_traffic *traffic)
{
	const struct pv_topo_node *node = &topology->nodes[index];
	const struct pv_node_settings defaults = PV_NODE_SETTINGS_DEFAULT;
	const double wait_s = (double)topology->lab.settings.confirm_timeout_ns / PV_NS_PER_S;
	double seen_pps = 0, sent_pps = 0;

	for (size_t i = 0; i < node->n_paths; i++) {
		uint32_t primary = node->paths[i];
		double pps;

		while (topology->paths[primary].backup)
			primary--;
		/* A path that is being measured has this many probes and trials at most. */
		pps = pv_sim_traffic_peak_pps(traffic, primary) + 100;
		seen_pps += pps;
		sent_pps += topology->paths[primary].node[0] == index ? pps : 0;
	}
	/* Each packet may have a confirmation, and the filter's slices are not the capture's. */
	print_default(out, &topology->lab, "replay_rate",
		      PV_MIN((uint64_t)(4 * seen_pps) + 4000, defaults.replay_rate));
	print_default(out, &topology->lab, "confirm_store",
		      PV_MIN((uint64_t)(wait_s * sent_pps) + 1024, defaults.confirm_store));
	print_default(out, &topology->lab, "max_sessions", 4 * node->n_paths + 16);
	print_default(out, &topology->lab, "audit_records", 1024);
}

static void log_line(void *context, const char *line)
{
	const struct pv_sim_node *node = context;
	const struct pv_sim_network *network = node->network;

	network->log(network->context, (uint32_t)(node - network->nodes), line);
}

static int open_node(struct pv_sim_network *network, uint32_t index, const struct sources *sources,
		     struct pv_error *error)
{
	static const char *const suffixes[] = { "conf", "key", "audit" };
	const struct pv_topology *topology = &network->map->topology;
	struct pv_sim_node *node = &network->nodes[index];
	char names[PV_COUNT(suffixes)][2 * PV_NAME_SIZE];
	struct text config = { NULL, NULL, 0 };
	int ret = -ENOMEM;

	if (!begin_text(&config))
		return pv_fail_memory(error);
	pv_lab_print_node(config.out, topology, index);
	print_sizes(config.out, topology, index, sources->traffic);
	for (size_t i = 0; i < PV_COUNT(suffixes); i++)
		snprintf(names[i], sizeof(names[i]), "%s.%s", topology->nodes[index].name,
			 suffixes[i]);
	if (end_text(&config)) {
		const struct pv_file files[] = {
			{ names[0], config.data, config.len },
			{ names[1], sources->keys[index].data, sources->keys[index].len },
			{ names[2], "", 0 },
			{ "network.yaml", sources->network.data, sources->network.len },
		};

		ret = pv_live_open(&node->live, names[0], files, PV_COUNT(files), sources->now_ns,
				   error);
	}
	free(config.data);
	if (ret == -ENOMEM)
		return pv_fail_memory(error);
	if (ret < 0)
		return pv_fail_in(error, ret, "the node %s cannot start",
				  topology->nodes[index].name);
	/* Its remarks would be about the sizes of tables that its protocols do not use. */
	node->live->has_remarks = false;
	node->network = network;
	node->wake_ns = UINT64_MAX;
	pv_live_set_log(node->live, log_line, node);
	return 0;
}

/* Gives the open node @index its ports, and notes the paths that start there. */
static int connect_node(struct pv_sim_network *network, uint32_t index, uint64_t seed,
			struct pv_error *error)
{
	const struct pv_topology *topology = &network->map->topology;
	const struct pv_topo_node *own = &topology->nodes[index];
	struct pv_sim_node *node = &network->nodes[index];
	const struct pv_config *config = node->live->live.config;
	uint32_t n_paths = 0;

	/* The first node of a line has only its second interface. */
	node->ports = calloc(own->n_neighbors + 2, sizeof(*node->ports));
	node->paths = calloc(own->n_paths, sizeof(*node->paths));
	if (node->ports == NULL || node->paths == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < own->n_neighbors; i++) {
		const struct pv_topo_neighbor *to = &own->neighbors[i];
		const struct pv_net_node *peer =
			pv_network_node_with_id(&config->network, to->node + 1);
		const struct pv_link_form *near =
			&pv_network_link(&config->network, config->self, peer, error)->form;
		const struct pv_link_form *far =
			&pv_network_link(&config->network, peer, config->self, error)->form;

		node->ports[near->interface] = (struct pv_sim_port){
			.channel = { .link = &network->map->links[to->link],
				     .framing_len = topology->links[to->link].mtu -
						    pv_link_room(near) + ETHERNET_FRAMING_LEN,
				     .random = pv_sim_stream(seed, "channel",
							     (uint64_t)index << 32 | to->node) },
			.link = to->link,
			.peer = to->node,
			.peer_interface = far->interface,
		};
	}
	for (size_t i = 0; i < own->n_paths; i++) {
		if (topology->paths[own->paths[i]].node[0] != index)
			continue;
		network->remotes[own->paths[i]] = n_paths;
		node->paths[n_paths++] = own->paths[i];
	}
	return 0;
}

/* Prints a new key for each node, and the network file. Returns false if memory runs out. */
static bool print_sources(struct sources *sources, const struct pv_topology *topology)
{
	struct pv_public_key *keys = calloc(topology->n_nodes, sizeof(*keys));
	bool ok = keys != NULL;

	for (size_t i = 0; ok && i < topology->n_nodes; i++) {
		ok = begin_text(&sources->keys[i]);
		if (ok) {
			pv_key_file_print(sources->keys[i].out, &keys[i]);
			ok = end_text(&sources->keys[i]);
		}
	}
	ok = ok && begin_text(&sources->network);
	if (ok) {
		pv_lab_print_network(sources->network.out, topology, keys);
		ok = end_text(&sources->network);
	}
	free(keys);
	return ok;
}

static int check_size(const struct pv_topology *topology, struct pv_error *error)
{
	const size_t most = MAX_ENTRIES / (topology->n_nodes + topology->n_links);
	size_t running = 0;

	for (size_t i = 0; i < topology->n_nodes; i++)
		running += topology->nodes[i].n_paths != 0;
	if (running <= most)
		return 0;
	return pv_fail(error, E2BIG,
		       "the paths include %zu nodes, and in a network of this size at most %zu can "
		       "run; ask for fewer paths",
		       running, most);
}

int pv_sim_network_open(struct pv_sim_network *network, const struct pv_sim_traffic *traffic,
			uint64_t seed, uint64_t now_ns, struct pv_error *error)
{
	const struct pv_topology *topology = &network->map->topology;
	struct sources sources = { .traffic = traffic, .now_ns = now_ns };
	int ret = check_size(topology, error);

	network->nodes = calloc(topology->n_nodes, sizeof(*network->nodes));
	network->remotes = calloc(topology->n_paths, sizeof(*network->remotes));
	sources.keys = calloc(topology->n_nodes, sizeof(*sources.keys));
	if (ret == 0 && (network->nodes == NULL || network->remotes == NULL ||
			 sources.keys == NULL || !print_sources(&sources, topology)))
		ret = pv_fail_memory(error);
	for (uint32_t i = 0; ret == 0 && i < topology->n_nodes; i++) {
		if (topology->nodes[i].n_paths == 0)
			continue;
		ret = open_node(network, i, &sources, error);
		if (ret == 0)
			ret = connect_node(network, i, seed, error);
	}
	for (size_t i = 0; sources.keys != NULL && i < topology->n_nodes; i++)
		free(sources.keys[i].data);
	free(sources.keys);
	free(sources.network.data);
	return ret;
}

void pv_sim_network_clear(struct pv_sim_network *network)
{
	for (size_t i = 0; network->nodes != NULL && i < network->map->topology.n_nodes; i++) {
		pv_live_close(network->nodes[i].live);
		free(network->nodes[i].ports);
		free(network->nodes[i].paths);
	}
	free(network->nodes);
	free(network->remotes);
}

uint32_t pv_sim_network_carrier(const struct pv_sim_network *network, uint32_t path)
{
	const struct pv_path_state *state = pv_sim_network_state(network, path);

	/* A path's backups follow it, in the topology as in the configuration. */
	return path + (uint32_t)(state->carrier - state);
}

const struct pv_session *pv_sim_network_session(const struct pv_sim_network *network, uint32_t path,
						unsigned int hop)
{
	const struct pv_live_node *source = pv_sim_network_at(network, path, 0);
	const struct pv_live_node *live = pv_sim_network_at(network, path, hop);
	const struct pv_session *first = pv_snapshot_session(
		&source->node->state, pv_sim_network_state(network, path)->index);
	const uint32_t index = first != NULL
				       ? pv_session_states_find(&live->agent->sessions,
								first->source_id, first->number)
				       : PV_NO_SESSION;

	/* The worker's snapshot, since it clears a session's counters only when it adopts it. */
	return pv_snapshot_session(live->workers->worker->snapshot, index);
}

struct pv_path_finding pv_sim_network_finding(const struct pv_sim_network *network, uint32_t path,
					      unsigned int hop)
{
	const struct pv_session *session = pv_sim_network_session(network, path, hop);
	struct pv_workers workers;

	if (session == NULL)
		return (struct pv_path_finding){ .conclusion = PV_UNDECIDED };
	workers.of[0] = pv_sim_network_at(network, path, hop)->workers->worker;
	workers.n = 1;
	return pv_session_finding(session, &workers);
}

uint32_t pv_sim_network_path_of(const struct pv_sim_network *network,
				const struct pv_session *session)
{
	const struct pv_sim_node *source = &network->nodes[session->source_id - 1];
	const struct pv_path_states *states = &source->live->live.agent->paths;
	const struct pv_path_state *state = pv_path_states_find(states, &session->digest);

	return state != NULL ? source->paths[state - states->of] : PV_SIM_NO_PATH;
}

int pv_sim_network_grantors(const struct pv_sim_network *network, uint32_t path,
			    struct pv_params *params, struct pv_grantor grantors[PV_MAX_HOPS + 1],
			    struct pv_error *error)
{
	const struct pv_path *configured = pv_sim_network_path(network, path);

	for (unsigned int hop = 0; hop <= configured->hops; hop++) {
		const struct pv_node *node = pv_sim_network_at(network, path, hop)->node;

		grantors[hop] = (struct pv_grantor){ node, NULL, node->aes, UINT64_MAX };
	}
	return pv_path_params(configured, &pv_sim_network_at(network, path, 0)->config->network,
			      params, error);
}

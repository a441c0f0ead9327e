/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads a lab's nodes into memory, and passes packets from one node's worker to the next. */
#include <stdio.h>
#include <stdlib.h>

#include "apps/trafficgen/run/nodes.h"
#include "provision/open.h"

/* Loads the node file @folder/@name.yaml. Returns it for the caller to free, or NULL. */
static struct pv_config *load_config(const char *folder, const char *name, struct pv_error *error)
{
	struct pv_config *config;
	char *file;

	if (asprintf(&file, "%s/%s.yaml", folder, name) < 0) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	config = pv_config_load(file, error);
	free(file);
	return config;
}

int run_nodes_load(struct run_nodes *nodes, const char *folder, struct pv_error *error)
{
	const struct pv_config *source = nodes->config[0] = load_config(folder, "src", error);
	const struct pv_path *path;

	if (source == NULL)
		return -EINVAL;
	if (source->n_paths == 0)
		return pv_fail(error, EINVAL, "%s has no path; make the folder with 'pvctl lab'",
			       source->file);
	path = &source->remotes[0].path;
	for (unsigned int hop = 1; hop <= path->hops; hop++) {
		nodes->config[hop] = load_config(folder, path->node[hop]->name, error);
		if (nodes->config[hop] == NULL)
			return -EINVAL;
	}
	if (pv_path_params(path, &source->network, &nodes->params, error) < 0)
		return -EINVAL;
	nodes->group_size = path->protocol->format.group_size != NULL
				    ? path->protocol->format.group_size(&nodes->params)
				    : 1;
	return 0;
}

/*
 * Opens a node that only makes and checks proofs. It has no replay filter, and leaves the audit log
 * on disk alone, because the real device may be using that file.
 */
static struct pv_node *open_stand_in(struct pv_config *config, struct pv_error *error)
{
	struct pv_node *node;

	if (pv_config_open(config, 0, &node, error) < 0)
		return NULL;
	node->state.settings.replay = false;
	node->state.settings.confirm_store = PV_BURST;
	node->state.settings.audit_records = PV_BURST;
	free(node->audit_file);
	node->audit_file = NULL;
	return node;
}

static bool paths_are_alike(const struct pv_path *a, const struct pv_path *b)
{
	return a->protocol == b->protocol && a->hops == b->hops &&
	       memcmp(&a->options, &b->options, sizeof(a->options)) == 0 &&
	       memcmp(a->node, b->node, (a->hops + 1) * sizeof(const struct pv_net_node *)) == 0;
}

/* Lists the sessions of the source's first @count paths. */
static int find_sessions(struct run_nodes *nodes, unsigned int count, struct pv_error *error)
{
	const struct pv_config *source = nodes->config[0];

	for (unsigned int i = 0; i < count; i++) {
		if (i < source->n_paths &&
		    paths_are_alike(&source->remotes[i].path, &source->remotes[0].path))
			nodes->sessions[i] = pv_node_session(nodes->node[0], source->self->name,
							     source->remotes[i].path.name);
		if (nodes->sessions[i] == NULL)
			return pv_fail(error, EINVAL,
				       "%s has sessions for %u like paths, not %u; make the folder "
				       "with 'pvctl lab --sessions %u'",
				       source->file, i, count, count);
	}
	nodes->n_sessions = count;
	return 0;
}

int run_nodes_start(struct run_nodes *nodes, unsigned int device_hop, unsigned int n_cores,
		    unsigned int n_sessions, struct pv_error *error)
{
	for (unsigned int hop = 0; hop <= nodes->params.hops; hop++) {
		nodes->node[hop] = open_stand_in(nodes->config[hop], error);
		if (nodes->node[hop] == NULL)
			return -EINVAL;
		for (unsigned int core = 0; core < (hop < device_hop ? n_cores : 1); core++) {
			nodes->workers[core][hop] = pv_worker_new(nodes->node[hop], error);
			if (nodes->workers[core][hop] == NULL)
				return -ENOMEM;
		}
	}
	return find_sessions(nodes, n_sessions, error);
}

void run_nodes_clear(struct run_nodes *nodes)
{
	for (size_t hop = 0; hop < PV_COUNT(nodes->node); hop++) {
		for (size_t core = 0; core < PV_COUNT(nodes->workers); core++)
			pv_worker_free(nodes->workers[core][hop]);
		pv_node_free(nodes->node[hop]);
		pv_config_free(nodes->config[hop]);
	}
}

/* Copies the forwarded and delivered packets to @out and returns their number. Counts the drops. */
static unsigned int keep_forwarded(struct run_traversal *traversal, const struct pv_packet *packets,
				   unsigned int n, struct pv_packet *out)
{
	unsigned int kept = 0;

	for (const struct pv_packet *packet = packets; packet < packets + n; packet++) {
		if (packet->buffer == NULL)
			continue; /* a confirmation or an error */
		if (packet->verdict == PV_FORWARD || packet->verdict == PV_DELIVER)
			out[kept++] = *packet;
		else if (packet->verdict >= PV_DROP_FIRST)
			traversal->dropped[packet->verdict]++;
	}
	return kept;
}

/* Passes @n packets through the node at @hop, and returns how many come out. */
static unsigned int cross_node(const struct run_nodes *nodes, struct run_traversal *traversal,
			       unsigned int hop, struct pv_packet *packets, unsigned int n)
{
	struct pv_worker *worker = nodes->workers[traversal->core][hop];
	struct pv_packet polled[PV_BURST];
	unsigned int n_polled;

	for (unsigned int i = 0; i < n; i++) {
		packets[i].interface = nodes->params.hop[hop].ingress;
		packets[i].session =
			hop == 0 ? nodes->sessions[packets[i].flow % nodes->n_sessions] : NULL;
	}
	for (unsigned int at = 0; at < n; at += PV_BURST)
		(hop == 0 ? pv_worker_send : pv_worker_receive)(
			worker, packets + at, PV_MIN(n - at, PV_BURST), traversal->now_ns);
	n = keep_forwarded(traversal, packets, n, packets);
	while ((n_polled = (traversal->flush ? pv_worker_flush : pv_worker_poll)(
			worker, polled, traversal->now_ns)) != 0)
		n += keep_forwarded(traversal, polled, n_polled, packets + n);
	return n;
}

unsigned int run_nodes_carry(const struct run_nodes *nodes, struct run_traversal *traversal,
			     struct pv_packet *packets, unsigned int n)
{
	for (unsigned int hop = traversal->first_hop; hop < traversal->end_hop; hop++)
		n = cross_node(nodes, traversal, hop, packets, n);
	return n;
}

enum pv_verdict run_commonest_drop(const uint64_t dropped[PV_VERDICTS])
{
	enum pv_verdict commonest = PV_FORWARD;

	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		if (dropped[reason] > dropped[commonest])
			commonest = reason;
	return commonest;
}

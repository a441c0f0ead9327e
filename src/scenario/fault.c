/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses a fault, and finds its place in the network. */
#include <stdlib.h>

#include "scenario/fault.h"
#include "scenario/option_list.h"

#define DEFAULT_AFTER_NS (10 * PV_NS_PER_MS)
#define MAX_AFTER_NS (30 * PV_NS_PER_S)
#define MAX_TIME_NS (PV_NS_PER_S * 86400 * 365)

#define KIND(kind) (1U << PV_SIM_##kind)

const char *const pv_sim_fault_names[PV_SIM_FAULT_KINDS] = { "drop",   "alter",	  "skip", "detour",
							     "replay", "collude", "cut" };

enum key {
	NODE,
	BETWEEN,
	WITH,
	SHARE,
	FROM,
	UNTIL,
	AFTER,
	KEYS,
};

static const char *const key_names[KEYS] = { "node", "between", "with", "share",
					     "from", "until",	"after" };

/* By key: a bit for each kind of fault that has no use for it. */
static const unsigned int unused_by[KEYS] = {
	[BETWEEN] = ~KIND(CUT),
	[WITH] = ~(KIND(DETOUR) | KIND(COLLUDE)),
	[SHARE] = KIND(CUT),
	[AFTER] = ~KIND(REPLAY),
};

static int set(struct pv_sim_fault *fault, enum key key, const char *value,
	       const struct pv_sim_map *map, struct pv_error *error)
{
	switch (key) {
	case NODE:
		return pv_sim_map_find_node(map, value, &fault->node, error);
	case BETWEEN:
		return pv_sim_map_find_link(map, value, &fault->link, error);
	case WITH:
		if (fault->kind == PV_SIM_COLLUDE && strcmp(value, "source") == 0)
			return 0;
		return pv_sim_map_find_node(map, value, &fault->with, error);
	case SHARE:
		return pv_parse_share(value, &fault->share, error);
	case FROM:
		return pv_sim_parse_time(value, MAX_TIME_NS, &fault->from_ns, error);
	case UNTIL:
		return pv_sim_parse_time(value, MAX_TIME_NS, &fault->until_ns, error);
	default:
		return pv_sim_parse_time(value, MAX_AFTER_NS, &fault->after_ns, error);
	}
}

/* Parses the @words of a fault, which it cuts up. */
static int parse_words(char *words, const struct pv_sim_map *map, struct pv_sim_fault *fault,
		       struct pv_error *error)
{
	const int kind = pv_parse_word(strsep(&words, ","), pv_sim_fault_names, PV_SIM_FAULT_KINDS,
				       "a kind of fault", error);
	const char *values[KEYS] = { NULL };

	if (kind < 0 ||
	    pv_sim_split_list(words, key_names, KEYS, "a setting of a fault", values, error) < 0)
		return -EINVAL;
	fault->kind = kind;
	for (enum key key = NODE; key < KEYS; key++) {
		if (values[key] != NULL && (unused_by[key] >> kind & 1))
			return pv_fail(error, EINVAL, "%s has no '%s'; leave it out",
				       pv_sim_fault_names[kind], key_names[key]);
		if (values[key] != NULL && set(fault, key, values[key], map, error) < 0)
			return pv_fail_in(error, -EINVAL, "%s", key_names[key]);
	}
	if (fault->node != PV_SIM_NO_NODE && fault->link != PV_SIM_NO_LINK)
		return pv_fail(error, EINVAL, "a cut is at a 'node' or 'between' two; give one");
	if (fault->until_ns <= fault->from_ns)
		return pv_fail(error, EINVAL, "'until' must be later than 'from'");
	return 0;
}

static int hop_of_link(const struct pv_topo_link *link, const struct pv_topo_path *path)
{
	const int a = pv_topo_path_hop_of(path, link->ends[0]);
	const int b = pv_topo_path_hop_of(path, link->ends[1]);

	return a >= 0 && b >= 0 && abs(a - b) == 1 ? PV_MIN(a, b) : -1;
}

int pv_sim_fault_hop(const struct pv_sim_fault *fault, const struct pv_topology *topology,
		     const struct pv_topo_path *path)
{
	const int hop = pv_topo_path_hop_of(path, fault->node), last_router = (int)path->hops - 1;
	const int with = pv_topo_path_hop_of(path, fault->with);
	bool fits = hop >= 1 && hop <= last_router;

	if (fault->link != PV_SIM_NO_LINK)
		return hop_of_link(&topology->links[fault->link], path);
	if (fault->kind == PV_SIM_CUT)
		return hop;
	if (fault->kind == PV_SIM_DETOUR)
		fits &= with < 0 && topology->n_nodes > path->hops + 1;
	else if (fault->with != PV_SIM_NO_NODE)
		fits &= with > hop + 1 && with <= last_router;
	else if (fault->kind == PV_SIM_SKIP || fault->kind == PV_SIM_COLLUDE)
		fits &= hop < last_router;
	return fits ? hop : -1;
}

/* Returns how many paths with traffic @fault can affect. With @as_router, it counts no ends. */
static size_t count_paths(const struct pv_sim_fault *fault, const struct pv_topology *topology,
			  bool as_router)
{
	const uint32_t index =
		fault->link != PV_SIM_NO_LINK ? topology->links[fault->link].ends[0] : fault->node;
	const struct pv_topo_node *node = &topology->nodes[index];
	size_t count = 0;

	for (size_t i = 0; i < node->n_paths; i++) {
		const struct pv_topo_path *path = &topology->paths[node->paths[i]];

		if (!as_router ||
		    (!path->backup && pv_topo_path_role(path, index) == PV_ROLE_ROUTER))
			count += pv_sim_fault_hop(fault, topology, path) >= 0;
	}
	return count;
}

/* Puts @fault at the router where it affects the most paths. Returns how many those are. */
static size_t choose_node(struct pv_sim_fault *fault, const struct pv_topology *topology)
{
	struct pv_sim_fault candidate = *fault;
	size_t most = 0;

	for (candidate.node = 0; candidate.node < topology->n_nodes; candidate.node++) {
		const size_t count = count_paths(&candidate, topology, true);

		if (count > most) {
			most = count;
			fault->node = candidate.node;
		}
	}
	return most;
}

/* Says what @fault needs of a path. */
static const char *need_of(const struct pv_sim_fault *fault)
{
	if (fault->link != PV_SIM_NO_LINK)
		return "crosses that link";
	if (fault->kind == PV_SIM_DETOUR)
		return "has a router there, and a node off the path to go by";
	if (fault->with != PV_SIM_NO_NODE)
		return "has a router there, then an honest one, and later the accomplice as a router";
	if (fault->kind == PV_SIM_SKIP || fault->kind == PV_SIM_COLLUDE)
		return "has a router there with another after it";
	return "has a router there";
}

int pv_sim_fault_parse(const char *text, const struct pv_sim_map *map, struct pv_sim_fault *fault,
		       struct pv_error *error)
{
	char *words = strdup(text);
	bool placed;
	int ret;

	*fault = (struct pv_sim_fault){ .node = PV_SIM_NO_NODE,
					.link = PV_SIM_NO_LINK,
					.with = PV_SIM_NO_NODE,
					.share = 1,
					.until_ns = UINT64_MAX,
					.after_ns = DEFAULT_AFTER_NS };
	ret = words != NULL ? parse_words(words, map, fault, error) : pv_fail_memory(error);
	free(words);
	if (ret < 0)
		return ret;
	placed = fault->node != PV_SIM_NO_NODE || fault->link != PV_SIM_NO_LINK;
	if (placed ? count_paths(fault, &map->topology, false) != 0
		   : choose_node(fault, &map->topology) != 0)
		return 0;
	return pv_fail(error, EINVAL, "%s no path %s; choose %sother paths or another topology",
		       placed ? "it would do nothing, since" : "wherever it is put,",
		       need_of(fault), placed ? "another place, " : "");
}

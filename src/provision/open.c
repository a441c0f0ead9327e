/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns a configuration into a node. It opens the sessions of the session file, checks them against
 * the present policy, and points the routes at them.
 */
#include <stdlib.h>

#include "core/node_update.h"
#include "provision/expiry.h"
#include "provision/open.h"
#include "provision/return_path.h"
#include "provision/session_file.h"
#include "util/json.h"

static bool same_path(const struct pv_path *a, const struct pv_path *b)
{
	return strcmp(a->name, b->name) == 0 && a->protocol == b->protocol &&
	       memcmp(&a->options, &b->options, sizeof(a->options)) == 0 &&
	       memcmp(a->block, b->block, sizeof(a->block)) == 0 &&
	       memcmp(a->node, b->node, sizeof(a->node)) == 0;
}

/* Orders a name and a pointer to a path, for bsearch(). */
static int compare_with_path(const void *name, const void *path)
{
	return strcmp(name, (*(const struct pv_path *const *)path)->name);
}

/* Orders pointers to paths by the paths' names, for qsort(). */
static int compare_paths(const void *a, const void *b)
{
	return compare_with_path((*(const struct pv_path *const *)a)->name, b);
}

/* Returns the index of a node's own path called @name, or n_paths. @by_name is sorted. */
static size_t find_path(const struct pv_config *config, const struct pv_path *const *by_name,
			const char *name)
{
	const struct pv_path *const *found = bsearch(name, by_name, config->n_paths,
						     sizeof(struct pv_path *), compare_with_path);

	/* A remote starts with its path. */
	return found != NULL ? (size_t)((const struct pv_remote *)*found - config->remotes)
			     : config->n_paths;
}

/* Returns false for a @path that a source's file no longer lists, whose session is then skipped. */
static bool is_wanted(const struct pv_config *config, const struct pv_path *const *by_name,
		      const struct pv_path *path)
{
	size_t found;

	if (config->n_paths == 0 || path->node[0] != config->self)
		return true;
	found = find_path(config, by_name, path->name);
	return found < config->n_paths && same_path(&config->remotes[found].path, path);
}

/* Returns when the last epoch of the node's newest session starts. */
static uint64_t last_epoch_start_ns(const struct pv_node *node)
{
	return pv_session_end_ns(node, node->state.sessions[node->state.n_sessions - 1]) -
	       node->state.settings.timing.epoch_ns;
}

/* Adds the session in @record to @node, if the node still wants it and still consents to it. */
static int open_session(const struct pv_config *config, const struct pv_path *const *by_name,
			json_t *record, struct pv_node *node, struct pv_error *error)
{
	struct pv_params params;
	struct pv_path path;
	uint64_t until_ns;
	int ret = pv_session_record_path(record, &config->network, &path, &params, error);
	const int hop = ret == 0 ? pv_path_hop_of(&path, config->self) : 0;

	if (hop < 0)
		ret = pv_fail(error, EINVAL, "%s is not on the path '%s'", config->self->name,
			      path.name);
	if (ret == 0 && !pv_params_held_at(&params, hop))
		ret = pv_fail(error, EINVAL, "a router of %s holds no sessions",
			      path.protocol->name);
	if (ret == 0 && is_wanted(config, by_name, &path)) {
		/* The policy may have changed since the session was granted. */
		if (pv_config_consent(config, &path, hop, &until_ns, error) < 0)
			return -EPERM;
		ret = pv_session_record_open(record, &path, &params, hop, node, error);
		if (ret == 0)
			node->state.sessions[node->state.n_sessions - 1]->meets =
				pv_requirements_met(&config->requirements, &path);
		if (ret == 0 && last_epoch_start_ns(node) >= until_ns)
			ret = pv_fail(error, EPERM,
				      "the path '%s' of %s has keys past the policy's 'until'",
				      path.name, path.node[0]->name);
	}
	if (ret == 0)
		return 0;
	pv_error_append(error, "; run pvctl provision again");
	return pv_fail_in(error, ret == -ENOENT ? -EINVAL : ret, "%s: session_file: %s",
			  config->file, config->session_file);
}

/* Notes in @choices if the revoked session in @record would have been a peer's return path. */
static void note_revoked(const struct pv_config *config, const json_t *record,
			 struct pv_return_choice *choices)
{
	const char *source = pv_session_record_source(record);
	const char *end = pv_session_record_destination(record);
	const char *wanted;
	size_t peer;

	if (source == NULL || end == NULL || strcmp(end, config->self->name) != 0)
		return;
	peer = pv_config_find_peer(config, pv_network_node_with_name(&config->network, source));
	if (peer == config->n_remotes)
		return;
	wanted = config->remotes[peer].path.name;
	choices[peer].revoked |=
		wanted[0] == '\0' || strcmp(wanted, pv_json_text(record, "name")) == 0;
}

/* Adds the sessions of the session file to @node, except those with a revoked node. */
static int open_sessions(const struct pv_config *config, const struct pv_path *const *by_name,
			 struct pv_return_choice *choices, struct pv_node *node,
			 struct pv_error *error)
{
	struct pv_session_reader reader;
	int read = pv_session_reader_open(&reader, config, error), ret = 0;

	while (read == 0 && ret == 0 && reader.record != NULL) {
		if (pv_session_record_is_revoked(reader.record, &config->network))
			note_revoked(config, reader.record, choices);
		else
			ret = open_session(config, by_name, reader.record, node, error);
		if (ret == 0)
			read = pv_session_reader_next(&reader, error);
	}
	pv_session_reader_close(&reader);
	if (read == -ENOENT)
		pv_error_append(error, "; make it with pvctl provision");
	return read < 0 ? pv_fail_in(error, read, "%s: session_file", config->file) : ret;
}

/* Puts the place of remote @index in the file before the message in @error, and returns @ret. */
static int blame_remote(const struct pv_config *config, size_t index, int ret,
			struct pv_error *error)
{
	return pv_fail_in(error, ret, "%s:%u: %s", config->file, config->remotes[index].line,
			  index < config->n_paths ? "paths" : "peers");
}

/* Fails unless @choice has found a session for its remote, which may be a @peer. */
static int check_choice(const struct pv_config *config, const struct pv_return_choice *choice,
			bool peer, struct pv_error *error)
{
	const struct pv_path *path = choice->wanted;

	if (choice->revoked || config->self->revoked || pv_path_revoked_node(path) != NULL)
		return 0;
	if (peer && pv_return_check(choice, error) < 0)
		return -ENOENT;
	if (choice->chosen != NULL)
		return 0;
	return pv_fail(
		error, ENOENT,
		"no session has been set up for %s%s%s as it stands here; run pvctl provision",
		path->name, path->name[0] != '\0' ? " from " : "", path->node[0]->name);
}

/*
 * Points each route at the session that carries its remote's traffic. For a destination that is the
 * return path. A source's remote always has a name, so the same choice selects by that name.
 * @choices has one element for each remote, to which nothing has been offered yet.
 */
static int bind_routes(struct pv_config *config, const struct pv_path *const *by_name,
		       struct pv_return_choice *choices, const struct pv_node *node,
		       struct pv_error *error)
{
	for (size_t i = 0; i < config->n_remotes; i++)
		choices[i].wanted = &config->remotes[i].path;
	for (uint32_t s = 0; s < node->state.n_sessions; s++) {
		const struct pv_session *session = node->state.sessions[s];
		size_t i;

		if (!pv_session_ends_here(session))
			continue;
		/* Of the sessions that end here, only those of the remotes have been opened. */
		i = session->hop == 0
			    ? find_path(config, by_name, session->name)
			    : pv_config_find_peer(config,
						  pv_network_node_with_id(&config->network,
									  session->source_id));
		if (pv_return_offer(&choices[i], session->name, session->backup,
				    pv_return_cost(config, session->meets, session->hops)))
			config->port_config.routes[i].session = session;
	}
	for (size_t i = 0; i < config->n_remotes; i++)
		if (check_choice(config, &choices[i], i >= config->n_paths, error) < 0)
			return blame_remote(config, i, -EINVAL, error);
	return pv_return_lists_bind(config, node, error);
}

/* Gives the route of each revoked path its first backup. Only a live node fails over by itself. */
static void bind_backups(struct pv_config *config)
{
	struct pv_route *routes = config->port_config.routes;

	for (size_t i = 0; i < config->n_paths; i++)
		for (size_t b = 1; routes[i].session == NULL && b <= config->remotes[i].n_backups;
		     b++)
			routes[i].session = routes[i + b].session;
}

/* Opens the sessions of the session file, and gives the routes their sessions. */
static int open_provisioned(struct pv_config *config, struct pv_node *node, struct pv_error *error)
{
	const struct pv_path **by_name = calloc(config->n_remotes + 1, sizeof(struct pv_path *));
	struct pv_return_choice *choices = calloc(config->n_remotes + 1, sizeof(*choices));
	int ret = by_name != NULL && choices != NULL ? 0 : pv_fail_memory(error);

	if (ret == 0) {
		for (size_t i = 0; i < config->n_paths; i++)
			by_name[i] = &config->remotes[i].path;
		qsort(by_name, config->n_paths, sizeof(struct pv_path *), compare_paths);
		ret = open_sessions(config, by_name, choices, node, error);
	}
	if (ret == 0)
		ret = bind_routes(config, by_name, choices, node, error);
	if (ret == 0)
		bind_backups(config);
	free(choices);
	free(by_name);
	return ret;
}

int pv_config_check_in_band(const struct pv_config *config, struct pv_error *error)
{
	uint64_t until_ns;

	if (config->n_paths > config->settings.max_sessions)
		return pv_fail(error, E2BIG, "%s: max_sessions: it has %zu paths; raise it",
			       config->file, config->n_paths);
	if (config->n_delegation_files != 0)
		return pv_fail(error, EINVAL,
			       "%s: delegations: only pvctl provision uses them; add a "
			       "session_file, or remove them",
			       config->file);
	for (size_t i = 0; i < config->n_paths; i++) {
		if (!pv_path_has_own_tags(&config->remotes[i].path))
			return pv_fail(error, EINVAL,
				       "%s:%u: tags: only pvctl provision uses them; add a "
				       "session_file, or remove them",
				       config->file, config->remotes[i].line);
		if (pv_path_revoked_node(&config->remotes[i].path) == NULL &&
		    pv_config_consent(config, &config->remotes[i].path, 0, &until_ns, error) < 0)
			return -EPERM;
	}
	return 0;
}

/* Creates the node and opens its session file, if it has one. The caller frees it in any case. */
static int open_node(struct pv_config *config, uint64_t start_ns, const struct pv_node *running,
		     struct pv_node **node, struct pv_error *error)
{
	const bool recording = start_ns == 0; /* as pv_node_open() defines it */
	int ret;

	*node = NULL;
	if (running == NULL && pv_config_check_self(config, error) < 0)
		return -EPERM;
	config->settings.start_ns = start_ns;
	config->settings.guards_restart = config->settings.defers_slow_work = !recording;
	config->settings.in_order = recording;
	ret = pv_config_make_node(config, node, error);
	if (ret < 0)
		return ret;
	if (running != NULL) {
		pv_key_cache_free((*node)->key_cache);
		(*node)->key_cache = pv_key_cache_share(running->key_cache);
	}
	return config->session_file != NULL ? open_provisioned(config, *node, error)
					    : pv_config_check_in_band(config, error);
}

/* Returns @ret. If that is a failure, it frees @node and sets it to NULL. */
static int keep_if_open(struct pv_node **node, int ret)
{
	if (ret < 0) {
		pv_node_free(*node);
		*node = NULL;
	}
	return ret;
}

int pv_config_check_no_service(const struct pv_config *config, struct pv_error *error)
{
	if (config->port_config.service.n_sides == 0)
		return 0;
	return pv_fail(error, ENOTSUP,
		       "%s: service: only on live ports can a router reach its appliance; run "
		       "it there, or remove the service",
		       config->file);
}

int pv_config_open(struct pv_config *config, uint64_t start_ns, struct pv_node **node,
		   struct pv_error *error)
{
	*node = NULL;
	if (pv_config_check_no_service(config, error) < 0)
		return -ENOTSUP;
	if (!config->settings.gateway || config->session_file != NULL)
		return keep_if_open(node, open_node(config, start_ns, NULL, node, error));
	return pv_fail(error, ENOTSUP,
		       "%s: only on live ports can a gateway set up sessions in band; add a "
		       "session_file, and run pvctl provision",
		       config->file);
}

int pv_config_open_live(struct pv_config *config, uint64_t start_ns, const struct pv_node *running,
			struct pv_node **node, struct pv_error *error)
{
	int ret = open_node(config, start_ns, running, node, error);

	if (ret == 0 && (ret = pv_node_make_live(*node, error)) < 0)
		pv_error_prefix(error, "%s", config->file);
	return keep_if_open(node, ret);
}

int pv_node_load(struct pv_node **node, const char *config_file, const struct pv_file *files,
		 size_t n_files, uint64_t start_ns, struct pv_error *error)
{
	const struct pv_load_options options = { .files = { files, n_files } };
	struct pv_config *config;
	int ret = pv_config_read(&config, config_file, &options, error);

	*node = NULL;
	if (ret == 0)
		ret = pv_config_open(config, start_ns, node, error);
	pv_config_free(config);
	return pv_public_code(ret);
}

struct pv_node *pv_node_open(const char *config_file, uint64_t start_ns, struct pv_error *error)
{
	struct pv_node *node;

	return pv_node_load(&node, config_file, NULL, 0, start_ns, error) == 0 ? node : NULL;
}

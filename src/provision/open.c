/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Turns a configuration into a node. It opens the sessions of the session file, checks them against
 * the present policy, and points the routes at them.
 */
#include "provision/open.h"
#include "core/node_update.h"
#include "provision/expiry.h"
#include "provision/return_path.h"
#include "provision/session_file.h"

static bool same_path(const struct pv_path *a, const struct pv_path *b)
{
	return strcmp(a->name, b->name) == 0 && a->protocol == b->protocol &&
	       memcmp(&a->options, &b->options, sizeof(a->options)) == 0 &&
	       memcmp(a->block, b->block, sizeof(a->block)) == 0 &&
	       memcmp(a->node, b->node, sizeof(a->node)) == 0;
}

/* Returns false for a @path that a source's file no longer lists, whose session is then skipped. */
static bool is_wanted(const struct pv_config *config, const struct pv_path *path)
{
	for (size_t i = 0; i < config->n_remotes; i++)
		if (same_path(&config->remotes[i].path, path))
			return true;
	return config->role != PV_ROLE_SOURCE;
}

/* Returns when the last epoch of the node's newest session starts. */
static uint64_t last_epoch_start_ns(const struct pv_node *node)
{
	return pv_session_end_ns(node, node->state.sessions[node->state.n_sessions - 1]) -
	       node->state.settings.timing.epoch_ns;
}

/* Adds the session in @record to @node, if the node still wants it and still consents to it. */
static int open_session(const struct pv_config *config, json_t *record, struct pv_node *node,
			struct pv_error *error)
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
	if (ret == 0 && is_wanted(config, &path)) {
		/* The policy may have changed since the session was granted. */
		if (pv_config_consent(config, &path, hop, &until_ns, error) < 0)
			return -EPERM;
		ret = pv_session_record_open(record, &path, &params, hop, node, error);
		if (ret == 0 && last_epoch_start_ns(node) >= until_ns)
			ret = pv_fail(error, EPERM,
				      "the path '%s' of %s has keys past the policy's 'until'",
				      path.name, path.node[0]->name);
	}
	if (ret == 0)
		return 0;
	pv_error_append(error, "; run pvctl provision again");
	return pv_fail_in(error, ret, "%s: session_file: %s", config->file, config->session_file);
}

static int open_sessions(const struct pv_config *config, struct pv_node *node,
			 struct pv_error *error)
{
	json_t *sessions;
	int ret = pv_session_file_read(config, &sessions, error);

	if (ret == -ENOENT)
		pv_error_append(error, "; make it with pvctl provision");
	if (ret < 0)
		return pv_fail_in(error, ret, "%s: session_file", config->file);
	for (size_t i = 0; ret == 0 && i < json_array_size(sessions); i++)
		ret = open_session(config, json_array_get(sessions, i), node, error);
	pv_json_free(sessions);
	return ret;
}

/*
 * Finds the session that carries the traffic of the remote with @path. For a destination that is
 * the return path. A source's remote always has a name, so the same choice selects by that name.
 */
static int find_session(const struct pv_config *config, const struct pv_node *node,
			const struct pv_path *path, const struct pv_session **found,
			struct pv_error *error)
{
	const char *source = path->node[0]->name;
	struct pv_return_choice choice = { .wanted = path };

	*found = NULL;
	for (uint32_t i = 0; i < node->state.n_sessions; i++) {
		const struct pv_session *session = node->state.sessions[i];
		const int chosen =
			strcmp(session->source, source) == 0
				? pv_return_offer(&choice, session->name, session->backup, error)
				: 0;

		if (chosen < 0)
			return chosen;
		*found = chosen ? session : *found;
	}
	if (config->role == PV_ROLE_DESTINATION && pv_return_check(&choice, error) < 0)
		return -ENOENT;
	if (*found == NULL)
		return pv_fail(error, ENOENT,
			       "no session has been set up for %s%s%s as it stands here; run pvctl "
			       "provision",
			       path->name, path->name[0] != '\0' ? " from " : "", source);
	return 0;
}

/* Points the routes of every remote at that remote's session. */
static int bind_routes(struct pv_config *config, const struct pv_node *node, struct pv_error *error)
{
	for (size_t i = 0; i < config->n_remotes; i++) {
		const struct pv_remote *remote = &config->remotes[i];
		const struct pv_session *session;
		int ret = find_session(config, node, &remote->path, &session, error);

		if (ret < 0)
			return pv_fail_in(error, ret, "%s:%u: %s", config->file, remote->line,
					  config->role == PV_ROLE_SOURCE ? "paths" : "peers");
		for (size_t r = 0; r < remote->n_routes; r++)
			config->port_config.routes[remote->first_route + r].session = session;
	}
	return 0;
}

int pv_config_check_in_band(const struct pv_config *config, struct pv_error *error)
{
	uint64_t until_ns;

	if (config->role != PV_ROLE_SOURCE)
		return 0;
	if (config->n_remotes > config->settings.max_sessions)
		return pv_fail(error, E2BIG, "%s: max_sessions: it has %zu paths; raise it",
			       config->file, config->n_remotes);
	if (config->n_delegation_files != 0)
		return pv_fail(error, EINVAL,
			       "%s: delegations: only pvctl provision uses them; add a "
			       "session_file, or remove them",
			       config->file);
	for (size_t i = 0; i < config->n_remotes; i++) {
		if (!pv_path_has_own_tags(&config->remotes[i].path))
			return pv_fail(error, EINVAL,
				       "%s:%u: tags: only pvctl provision uses them; add a "
				       "session_file, or remove them",
				       config->file, config->remotes[i].line);
		if (pv_config_consent(config, &config->remotes[i].path, 0, &until_ns, error) < 0)
			return -EPERM;
	}
	return 0;
}

/* Creates the node and opens its session file, if it has one. @running may be NULL. */
static struct pv_node *open_node(struct pv_config *config, uint64_t start_ns,
				 const struct pv_node *running, struct pv_error *error)
{
	const bool recording = start_ns == 0; /* as pv_node_open() defines it */
	struct pv_node *node;
	int ret;

	config->settings.start_ns = start_ns;
	config->settings.guards_restart = config->settings.defers_slow_work = !recording;
	config->settings.in_order = recording;
	node = pv_config_node(config, error);
	if (node == NULL)
		return NULL;
	if (running != NULL) {
		pv_key_cache_free(node->key_cache);
		node->key_cache = pv_key_cache_share(running->key_cache);
		pv_node_inherit_generations(running, node);
	}
	ret = config->session_file != NULL ? open_sessions(config, node, error)
					   : pv_config_check_in_band(config, error);
	if (ret == 0 && config->session_file != NULL)
		ret = bind_routes(config, node, error);
	if (ret == 0)
		return node;
	pv_node_free(node);
	return NULL;
}

struct pv_node *pv_config_open(struct pv_config *config, uint64_t start_ns, struct pv_error *error)
{
	if (config->role == PV_ROLE_ROUTER || config->session_file != NULL)
		return open_node(config, start_ns, NULL, error);
	pv_error_set(error,
		     "%s: only on live ports can a gateway set up sessions in band; add a "
		     "session_file, and run pvctl provision",
		     config->file);
	return NULL;
}

struct pv_node *pv_config_open_live(struct pv_config *config, uint64_t start_ns,
				    const struct pv_node *running, struct pv_error *error)
{
	struct pv_node *node = open_node(config, start_ns, running, error);

	if (node == NULL || pv_node_make_live(node, error) == 0)
		return node;
	pv_error_prefix(error, "%s", config->file);
	pv_node_free(node);
	return NULL;
}

struct pv_node *pv_node_open(const char *config_file, uint64_t start_ns, struct pv_error *error)
{
	struct pv_config *config = pv_config_load(config_file, error);
	struct pv_node *node = config != NULL ? pv_config_open(config, start_ns, error) : NULL;

	pv_config_free(config);
	return node;
}

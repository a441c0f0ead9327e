/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the state of a source's paths, also across a reload. */
#include <stdio.h>
#include <stdlib.h>

#include "inband/path_state.h"

/* Orders a digest and an element of by_digest. */
static int compare_with_path(const void *digest, const void *path)
{
	return memcmp(digest, &(*(struct pv_path_state *const *)path)->digest,
		      sizeof(struct pv_digest));
}

static int compare_paths(const void *a, const void *b)
{
	return compare_with_path(&(*(struct pv_path_state *const *)a)->digest, b);
}

struct pv_path_state *pv_path_states_find(const struct pv_path_states *paths,
					  const struct pv_digest *digest)
{
	struct pv_path_state **found = NULL;

	if (paths->count != 0)
		found = bsearch(digest, paths->by_digest, paths->count,
				sizeof(struct pv_path_state *), compare_with_path);
	return found != NULL ? *found : NULL;
}

void pv_path_states_clear(struct pv_path_states *paths)
{
	free(paths->of);
	free(paths->by_digest);
}

void pv_path_state_start_over(struct pv_path_state *path)
{
	path->wanted_epoch = 0;
	path->waiting = false;
	path->backoff_ns = PV_FIRST_BACKOFF_NS;
}

/* Leaves traffic on the backup that it is on, if that is still a backup of the same path. */
static void keep_carriers(struct pv_path_states *paths, const struct pv_path_states *former)
{
	for (size_t i = 0; i < former->count; i++) {
		struct pv_path_state *primary = pv_path_states_find(paths, &former->of[i].digest);
		struct pv_path_state *used =
			pv_path_states_find(paths, &former->of[i].carrier->digest);

		if (primary != NULL && used > primary &&
		    used <= primary + primary->remote->n_backups)
			primary->carrier = used;
	}
}

int pv_path_states_init(struct pv_path_states *paths, const struct pv_config *config,
			const struct pv_path_states *former, bool provisioned)
{
	paths->count = config->n_paths;
	paths->of = calloc(paths->count + 1, sizeof(*paths->of));
	paths->by_digest = calloc(paths->count + 1, sizeof(struct pv_path_state *));
	if (paths->of == NULL || paths->by_digest == NULL)
		return -ENOMEM;
	for (size_t i = 0; i < paths->count; i++) {
		struct pv_path_state *path = &paths->of[i];
		const struct pv_net_node *revoked = pv_path_revoked_node(&config->remotes[i].path);
		const struct pv_path_state *before;
		struct pv_params params;
		struct pv_error error;

		if (pv_path_params(&config->remotes[i].path, &config->network, &params, &error) ==
		    0)
			path->digest = pv_params_digest(&params);
		path->number = params.number;
		before = pv_path_states_find(former, &path->digest);
		/* A path starts anew when one of its nodes is revoked, and when that ends. */
		if (before != NULL && (before->revoked || revoked != NULL))
			before = NULL;
		if (before != NULL)
			*path = *before;
		path->revoked = revoked != NULL;
		if (revoked != NULL)
			snprintf(path->trouble, sizeof(path->trouble),
				 "%s is revoked in the network file", revoked->name);
		/* A reload is also how an operator says: try again now. */
		if (before == NULL || path->waiting || path->older_id != 0 || provisioned)
			pv_path_state_start_over(path);
		path->remote = &config->remotes[i];
		path->index = PV_NO_SESSION;
		path->carrier = paths->by_digest[i] = path;
	}
	qsort(paths->by_digest, paths->count, sizeof(struct pv_path_state *), compare_paths);
	keep_carriers(paths, former);
	return 0;
}

struct pv_path_state *pv_path_states_waiting_for(const struct pv_path_states *paths,
						 const struct pv_charter *charter)
{
	struct pv_path_state *path = pv_path_states_find(paths, &charter->digest);

	/* A refusal that was held back must not undo what has been granted since. */
	return path != NULL && path->waiting && charter->time_ns > path->granted_ns ? path : NULL;
}

const struct pv_session *pv_path_state_session(const struct pv_agent_context *ctx,
					       const struct pv_path_state *path)
{
	const struct pv_session *session = pv_snapshot_session(&ctx->node->state, path->index);

	/* A source has a private session before the destination has agreed to it. */
	return session != NULL && session->in_band && path->granted_ns == 0 ? NULL : session;
}

const struct pv_session *pv_path_state_usable(const struct pv_agent_context *ctx,
					      const struct pv_path_state *path)
{
	const struct pv_session *session = pv_path_state_session(ctx, path);
	const uint64_t epoch = pv_epoch_at(&ctx->config->network.timing, ctx->now_ns);

	return session != NULL && pv_session_outbound(session, epoch) != NULL ? session : NULL;
}

void pv_path_state_set_trouble(struct pv_agent_context *ctx, struct pv_path_state *path,
			       const char *trouble)
{
	if (strcmp(path->trouble, trouble) == 0)
		return;
	snprintf(path->trouble, sizeof(path->trouble), "%s", trouble);
	pv_agent_warn(ctx, "warning: the path '%s' cannot be set up: %s", path->remote->path.name,
		      trouble);
}

void pv_path_state_granted(struct pv_agent_context *ctx, struct pv_path_state *path, uint64_t epoch,
			   uint64_t time_ns)
{
	if (path->granted_ns == 0 || path->trouble[0] != '\0')
		pv_agent_warn(ctx, "the path '%s' is set up", path->remote->path.name);
	/* The path's routes get its session only now. */
	if (path->granted_ns == 0)
		pv_agent_reroute(ctx, (size_t)(path->remote - ctx->config->remotes));
	path->granted_ns = PV_MIN(PV_MAX(path->granted_ns, time_ns), ctx->now_ns);
	path->trouble[0] = '\0';
	path->refused = false;
	if (epoch != path->wanted_epoch)
		return;
	path->wanted_epoch++;
	path->waiting = false;
	if (path->health != PV_HEALTH_DOWN)
		path->backoff_ns = PV_FIRST_BACKOFF_NS;
}

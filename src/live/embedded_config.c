/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens, reloads and closes an embedded node, and finds the sessions for its configured routes. */
#include <stdlib.h>

#include "live/embedded.h"
#include "provision/open.h"

/* A configuration with what has been made from it. */
struct opening {
	struct pv_config *config;
	struct pv_node *node;
	const struct pv_remote **by_name;
};

/* Orders a name and an element of by_name. */
static int compare_with_path(const void *name, const void *remote)
{
	return strcmp(name, (*(const struct pv_remote *const *)remote)->path.name);
}

static int compare_paths(const void *a, const void *b)
{
	return compare_with_path((*(const struct pv_remote *const *)a)->path.name, b);
}

/* Opens the node of the configuration in @next. At a reload, @running is the node in service. */
static int open_node(struct opening *next, const struct pv_live_node *running, uint64_t start_ns,
		     struct pv_error *error)
{
	struct pv_config *config = next->config;

	if (pv_config_check_no_service(config, error) < 0)
		return -ENOTSUP;
	if (running != NULL && pv_config_check_reload(config, running->config, error) < 0)
		return -ENOTSUP;
	next->by_name = calloc(config->n_paths + 1, sizeof(struct pv_remote *));
	if (next->by_name == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; i < config->n_paths; i++)
		next->by_name[i] = &config->remotes[i];
	qsort(next->by_name, config->n_paths, sizeof(struct pv_remote *), compare_paths);
	config->settings.grows_on_demand = true;
	return pv_config_make_live(config, start_ns, running != NULL ? running->node : NULL,
				   &next->node, error);
}

/* Loads @file with pv_config_read(), and opens its node. After a failure, @next holds nothing. */
static int load(struct opening *next, const char *file, struct pv_files files,
		const struct pv_network *former, const struct pv_live_node *running,
		uint64_t start_ns, struct pv_error *error)
{
	int ret;

	*next = (struct opening){ NULL, NULL, NULL };
	ret = pv_config_read(&next->config, file, files, former, error);
	if (ret == 0)
		ret = open_node(next, running, start_ns, error);
	if (ret == 0) {
		next->config->files = PV_NO_FILES;
		return 0;
	}
	pv_config_free(next->config);
	free(next->by_name);
	*next = (struct opening){ NULL, NULL, NULL };
	return pv_public_code(ret);
}

int pv_live_init(struct pv_live *live, const char *config_file, struct pv_files files,
		 uint64_t now_ns, struct pv_error *error)
{
	const struct pv_agent_io io = pv_live_agent_io(live);
	struct opening first;
	int ret;

	if (now_ns == 0)
		return pv_fail(error, EINVAL, "a live node needs the present time, not 0");
	ret = load(&first, config_file, files, NULL, NULL, now_ns, error);
	if (ret < 0)
		return ret;
	live->by_name = first.by_name;
	ret = pv_live_node_init(&live->live, first.config, first.node, 1, &io, error);
	if (ret < 0)
		return pv_public_code(ret);
	live->worker = live->live.workers->worker;
	live->has_remarks = true;
	return 0;
}

void pv_live_clear(struct pv_live *live)
{
	pv_live_node_clear(&live->live);
	pv_outbox_clear(&live->outbox);
	free(live->by_name);
	free(live->next_by_name);
}

int pv_live_open(struct pv_live **live, const char *config_file, const struct pv_file *files,
		 size_t n_files, uint64_t now_ns, struct pv_error *error)
{
	int ret;

	*live = calloc(1, sizeof(**live));
	if (*live == NULL)
		return pv_fail_memory(error);
	ret = pv_live_init(*live, config_file, (struct pv_files){ files, n_files }, now_ns, error);
	if (ret < 0) {
		pv_live_close(*live);
		*live = NULL;
	}
	return ret;
}

void pv_live_close(struct pv_live *live)
{
	if (live != NULL)
		pv_live_clear(live);
	free(live);
}

unsigned int pv_live_max_held(const struct pv_live *live)
{
	return pv_node_max_held(live->live.node);
}

void pv_live_set_log(struct pv_live *live, void (*log)(void *context, const char *line),
		     void *context)
{
	live->log = log;
	live->log_context = context;
}

int pv_live_reload(struct pv_live *live, const char *config_file, const struct pv_file *files,
		   size_t n_files, uint64_t now_ns, struct pv_error *error)
{
	const struct pv_config *running = live->live.config;
	const struct pv_files given = { files, n_files };
	const uint64_t start_ns = running->settings.start_ns;
	struct pv_error second_error;
	struct opening next;
	int ret;

	if (!live->settled || live->live.node->changed)
		return pv_fail(error, EBUSY,
			       "the node has work left; poll it until it returns 0, then reload");
	ret = load(&next, config_file, given, NULL, &live->live, start_ns, error);
	/* As in the daemon, nodes that were deleted but are still named are revoked instead. */
	if (ret < 0 && load(&next, config_file, given, &running->network, &live->live, start_ns,
			    &second_error) < 0)
		return ret;
	ret = pv_live_node_reload(&live->live, next.config, next.node, NULL, NULL, now_ns, error);
	if (ret < 0) {
		free(next.by_name);
		return pv_public_code(ret);
	}
	live->next_by_name = next.by_name;
	live->has_remarks = true;
	live->settled = false;
	pv_live_tick_soon(live);
	return 0;
}

const struct pv_session *pv_live_path(const struct pv_live *live, const char *path)
{
	const struct pv_config *config = pv_live_config(live);
	const struct pv_remote **found = bsearch(path, live->by_name, config->n_paths,
						 sizeof(struct pv_remote *), compare_with_path);

	return found != NULL ? pv_live_route(live, (size_t)(*found - config->remotes)) : NULL;
}

const struct pv_session *pv_live_return_path(const struct pv_live *live, const char *peer)
{
	const struct pv_config *config = pv_live_config(live);
	const size_t index =
		pv_config_find_peer(config, pv_network_node_with_name(&config->network, peer));

	return index < config->n_remotes ? pv_live_route(live, index) : NULL;
}

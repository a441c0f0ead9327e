/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens, reloads and closes an embedded node, and finds the sessions for its configured routes. */
#include <stdlib.h>

#include "live/embedded.h"
#include "provision/open.h"

/* Orders a name and an element of by_name. */
static int compare_with_path(const void *name, const void *remote)
{
	return strcmp(name, (*(const struct pv_remote *const *)remote)->path.name);
}

static int compare_paths(const void *a, const void *b)
{
	return compare_with_path((*(const struct pv_remote *const *)a)->path.name, b);
}

/* Returns the paths of @config sorted by name, to be freed, or NULL if memory runs out. */
static const struct pv_remote **sort_paths(const struct pv_config *config)
{
	const struct pv_remote **by_name = calloc(config->n_paths + 1, sizeof(struct pv_remote *));

	if (by_name == NULL)
		return NULL;
	for (size_t i = 0; i < config->n_paths; i++)
		by_name[i] = &config->remotes[i];
	qsort(by_name, config->n_paths, sizeof(struct pv_remote *), compare_paths);
	return by_name;
}

int pv_live_init(struct pv_live *live, const char *config_file, struct pv_files files,
		 uint64_t now_ns, struct pv_error *error)
{
	const struct pv_agent_io io = pv_live_agent_io(live);
	struct pv_config *config;
	struct pv_node *node;
	int ret;

	if (now_ns == 0)
		return pv_fail(error, EINVAL, "a live node needs the present time, not 0");
	ret = pv_config_read(&config, config_file, &(struct pv_load_options){ .files = files },
			     error);
	if (ret < 0)
		return pv_public_code(ret);
	config->settings.grows_on_demand = true;
	live->by_name = sort_paths(config);
	ret = live->by_name != NULL ? pv_config_check_no_service(config, error)
				    : pv_fail_memory(error);
	if (ret == 0)
		ret = pv_config_open_live(config, now_ns, NULL, &node, error);
	config->files = PV_NO_FILES;
	if (ret == 0)
		ret = pv_live_node_init(&live->live, config, node, 1, &io, error);
	else
		pv_config_free(config);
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
	const struct pv_remote **by_name;
	struct pv_config *config;
	struct pv_node *next;
	int ret;

	if (!live->settled || live->live.node->changed)
		return pv_fail(error, EBUSY,
			       "the node has work left; poll it until it returns 0, then reload");
	ret = pv_live_node_open_next(&live->live, config_file, (struct pv_files){ files, n_files },
				     &config, &next, error);
	if (ret < 0)
		return pv_public_code(ret);
	by_name = sort_paths(config);
	if (by_name == NULL) {
		pv_node_free(next);
		pv_config_free(config);
		return pv_fail_memory(error);
	}
	ret = pv_live_node_reload(&live->live, config, next, NULL, NULL, now_ns, error);
	if (ret < 0) {
		free(by_name);
		return pv_public_code(ret);
	}
	live->next_by_name = by_name;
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

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What is behind the struct pv_live of <pathval/live.h>: a live node with one worker, all on the
 * caller's thread. Code of this project may look inside. It may also call the agent and the locator
 * between two calls of the node, and polls the node afterward.
 */
#pragma once

#include <pathval/live.h>

#include "core/verdict.h"
#include "live/live_node.h"
#include "live/outbox.h"

struct pv_live {
	struct pv_live_node live; /* with its config, node, agent and locator */
	struct pv_worker *worker; /* the same as live.workers->worker */
	bool settled;		  /* the last poll returned 0, and nothing has come since */
	bool has_remarks;	  /* those of the configuration have not been logged yet */
	uint64_t ticked_ns;	  /* when the agent's timers last ran */
	uint64_t tick_ns;	  /* and how long after that they run again */
	uint64_t control_ns;	  /* when the agent last sent a control packet */
	uint64_t warned_ns;	  /* when the node last logged that it cannot publish */
	void (*log)(void *context, const char *line);
	void *log_context;
	/* The source's paths by name: of the worker's configuration, and of one that it awaits. */
	const struct pv_remote **by_name, **next_by_name;
	uint64_t verdicts[PV_VERDICTS]; /* the final ones that the caller has been given */
	struct pv_outbox outbox;
};

/* Returns the configuration that the worker runs. After a reload, that changes with a poll. */
static inline const struct pv_config *pv_live_config(const struct pv_live *live)
{
	return live->live.former_config != NULL ? live->live.former_config : live->live.config;
}

/* Works like pv_live_path() or pv_live_return_path(), for that configuration's remote @index. */
static inline const struct pv_session *pv_live_route(const struct pv_live *live, size_t index)
{
	return live->live.workers->routes[index].session;
}

/* Brings the agent's next tick forward, since it has something new to act on. */
void pv_live_tick_soon(struct pv_live *live);

/* Returns the callbacks through which the agent of @live sends and logs. */
struct pv_agent_io pv_live_agent_io(struct pv_live *live);

/* Works like pv_live_open(), in the caller's zeroed @live. Clear that even if this fails. */
PV_MUST_CHECK int pv_live_init(struct pv_live *live, const char *config_file, struct pv_files files,
			       uint64_t now_ns, struct pv_error *error);
void pv_live_clear(struct pv_live *live);

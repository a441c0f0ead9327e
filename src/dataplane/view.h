/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node as another thread sees it. The workers go on counting meanwhile, so figures that are read
 * together may be a burst apart.
 */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "agent.h"
#include "loop.h"

struct pv_view {
	struct pv_config *config;
	const struct pv_node *node;
	struct pv_loop *loops[PV_MAX_WORKERS];
	unsigned int n_loops;
	/* These are for live ports. */
	const struct pv_port *ports; /* the first worker's */
	struct pv_crew *crew;
	uint64_t started_ns; /* on the monotonic clock */
	struct pv_agent *agent;
	struct pv_node *former_revision; /* while workers may still have it, or NULL */
	uint64_t reloads;
	uint64_t failed_reloads;
	pthread_mutex_t *lock;
	bool stuck[PV_MAX_WORKERS]; /* the watchdog writes these without the lock */
};

static inline bool pv_view_is_stuck(const struct pv_view *view, unsigned int worker)
{
	return __atomic_load_n(&view->stuck[worker], __ATOMIC_RELAXED);
}

/* Whoever reads or changes a live node holds this, but for its workers. */
static inline void pv_view_lock(const struct pv_view *view)
{
	pthread_mutex_lock(view->lock);
}

static inline void pv_view_unlock(const struct pv_view *view)
{
	pthread_mutex_unlock(view->lock);
}

/* docs/counters.md and docs/watching.md describe these. They return NULL if memory runs out. */
json_t *pv_view_stats(const struct pv_view *view);
json_t *pv_view_status(const struct pv_view *view);

/* Takes the records that the trace has made so far. */
json_t *pv_view_trace(const struct pv_view *view);

/* How many packets from the wiring's link @index all workers have dropped as @verdict. */
uint64_t pv_view_invalid(const struct pv_view *view, size_t index, enum pv_verdict verdict);

/* For building them: sets @ret to non-zero if memory runs out. jansson takes NULL for any argument.
 */
static inline void pv_json_count(json_t *object, const char *key, uint64_t count, int *ret)
{
	*ret |= json_object_set_new(object, key, json_integer((json_int_t)count));
}

static inline json_t *pv_json_unless(json_t *json, int failed)
{
	if (!failed)
		return json;
	json_decref(json);
	return NULL;
}

/* For reading them. */
static inline unsigned long long pv_json_number(const json_t *object, const char *key)
{
	return (unsigned long long)json_integer_value(json_object_get(object, key));
}

static inline const char *pv_json_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text != NULL ? text : "-";
}

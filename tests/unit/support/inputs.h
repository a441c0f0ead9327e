/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads the simulator's maps from texts, and describes them for comparison. */
#pragma once

#include "scenario/map.h"
#include "tests/unit/support/rig.h"

extern struct pv_sim_map map;
extern struct pv_error error;

/* Returns the path of a file in memory with @bytes. It lasts until clear_inputs(). */
const char *file_with(const void *bytes, size_t len);
#define file_of(text) file_with(text, strlen(text))

/* Replaces the map by one with the given fields of its settings, and returns 0 or an errno. */
#define try_map(...) try_map_with((struct pv_sim_map_settings){ __VA_ARGS__ })
int try_map_with(struct pv_sim_map_settings settings);

/* The same, but it must succeed, and every node with a path must accept its configuration. */
#define load_map(...) load_map_with((struct pv_sim_map_settings){ __VA_ARGS__ })
void load_map_with(struct pv_sim_map_settings settings);

#define WITH_LINKS(...)                                \
	.links = (const char *const[]){ __VA_ARGS__ }, \
	.n_links = PV_COUNT(((const char *const[]){ __VA_ARGS__ }))

/* Fails unless @ret is a failure whose message has @part. */
void assert_refused(int ret, const char *part);

/* Returns whether one of the map's notes has @part. */
bool noted(const char *part);

/* Returns the link that @text names as NODE/NODE. */
const struct pv_sim_link *link_at(const char *text);

/* Returns the map's paths as "a>b>c 0.25 (a>d>c)", with their demands and backups. */
const char *paths_text(void);

/* The teardown of a group of tests. */
int clear_inputs(void **state);

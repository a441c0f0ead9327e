/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A shared mapping of a file that cannot end the process. Linux sends SIGBUS for a page that the
 * file has lost, because someone has truncated it or its disk has failed. The mapping is then
 * detached: zeroed memory takes its place at the same address, and the access goes on there.
 *
 * The first mapping installs a handler of SIGBUS, which passes all other faults on to the former
 * one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pv_guarded_map;

/* Maps @len bytes of @fd, or zeroed memory if @fd is negative. Returns NULL on failure. */
struct pv_guarded_map *pv_guarded_map_new(int fd, size_t len, bool writable);
void pv_guarded_map_free(struct pv_guarded_map *map);

/* Returns the address of the mapping, which never changes. */
void *pv_guarded_map_start(const struct pv_guarded_map *map);

bool pv_guarded_map_is_detached(const struct pv_guarded_map *map);

/* Detaches @map from its file, as a fault does. Does nothing if it is detached already. */
void pv_guarded_map_detach(struct pv_guarded_map *map);

/*
 * Maps @fd in the place of what @map has, while other threads may be using it. If @map was
 * detached, sets @memory to a mapping of what they wrote meanwhile, which the caller unmaps, and
 * otherwise to NULL. Returns false on failure.
 */
bool pv_guarded_map_attach(struct pv_guarded_map *map, int fd, void **memory);

/* Unblocks SIGBUS in the calling thread. A thread that faults with it blocked ends the process. */
void pv_guarded_map_admit_thread(void);

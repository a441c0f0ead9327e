/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the list of guarded mappings, and handles SIGBUS for them. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "util/guarded_map.h"

enum state {
	UNUSED,
	ATTACHED,
	CHANGING, /* one thread is replacing the mapping, and the others retry their access */
	DETACHED,
};

struct pv_guarded_map {
	struct pv_guarded_map *next;
	enum state state;
	void *start;
	size_t len;
	int protection;
};

/* The handler walks the list without the lock, so entries are reused and never freed. */
static struct pv_guarded_map *maps;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction former_action;

static enum state state_of(const struct pv_guarded_map *map)
{
	return __atomic_load_n(&map->state, __ATOMIC_ACQUIRE);
}

static void set_state(struct pv_guarded_map *map, enum state state)
{
	__atomic_store_n(&map->state, state, __ATOMIC_RELEASE);
}

/* Moves @map from the state @from to CHANGING. Returns false if it is in another state. */
static bool claim(struct pv_guarded_map *map, enum state from)
{
	return __atomic_compare_exchange_n(&map->state, &from, CHANGING, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

/* Replaces an attached mapping with zeroed memory. Returns false if Linux refuses that. */
static bool detach(struct pv_guarded_map *map)
{
	bool done;

	if (!claim(map, ATTACHED))
		return true;
	/* The memory is shared, because mremap() can make a second mapping only of such memory. */
	done = mmap(map->start, map->len, map->protection,
		    MAP_FIXED | MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
	set_state(map, done ? DETACHED : ATTACHED);
	return done;
}

/* Detaches the mapping that has faulted. Any other SIGBUS gets the former handler's treatment. */
static void on_fault(int number, siginfo_t *info, void *context)
{
	const int saved_errno = errno;
	struct pv_guarded_map *map = __atomic_load_n(&maps, __ATOMIC_ACQUIRE);

	while (map != NULL && (state_of(map) == UNUSED ||
			       (uintptr_t)info->si_addr - (uintptr_t)map->start >= map->len))
		map = map->next;
	if (info->si_code > 0 && map != NULL && detach(map)) {
		errno = saved_errno;
	} else if (former_action.sa_handler == SIG_DFL || former_action.sa_handler == SIG_IGN) {
		sigaction(number, &former_action, NULL);
		raise(number);
	} else if (former_action.sa_flags & SA_SIGINFO) {
		former_action.sa_sigaction(number, info, context);
	} else {
		former_action.sa_handler(number);
	}
}

/* Installs on_fault(), unless it is the handler already. The caller holds the lock. */
static void install_handler(void)
{
	const struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	struct sigaction present;

	if (sigaction(SIGBUS, NULL, &present) == 0 && present.sa_sigaction != on_fault)
		sigaction(SIGBUS, &action, &former_action);
}

/* Returns an unused entry of the list, which may be new, or NULL. The caller holds the lock. */
static struct pv_guarded_map *unused_entry(void)
{
	struct pv_guarded_map *map = maps;

	while (map != NULL && state_of(map) != UNUSED)
		map = map->next;
	if (map == NULL && (map = calloc(1, sizeof(*map))) != NULL) {
		map->next = maps;
		__atomic_store_n(&maps, map, __ATOMIC_RELEASE);
	}
	return map;
}

struct pv_guarded_map *pv_guarded_map_new(int fd, size_t len, bool writable)
{
	const int protection = PROT_READ | (writable ? PROT_WRITE : 0);
	void *start = mmap(NULL, len, protection,
			   MAP_SHARED | MAP_POPULATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
	struct pv_guarded_map *map;

	if (start == MAP_FAILED)
		return NULL;
	pthread_mutex_lock(&lock);
	if (fd >= 0)
		install_handler();
	map = unused_entry();
	if (map != NULL) {
		map->start = start;
		map->len = len;
		map->protection = protection;
		set_state(map, fd >= 0 ? ATTACHED : DETACHED);
	} else {
		munmap(start, len);
	}
	pthread_mutex_unlock(&lock);
	return map;
}

void pv_guarded_map_free(struct pv_guarded_map *map)
{
	if (map == NULL)
		return;
	pthread_mutex_lock(&lock);
	set_state(map, UNUSED);
	munmap(map->start, map->len);
	pthread_mutex_unlock(&lock);
}

void *pv_guarded_map_start(const struct pv_guarded_map *map)
{
	return map->start;
}

bool pv_guarded_map_is_detached(const struct pv_guarded_map *map)
{
	return state_of(map) != ATTACHED;
}

void pv_guarded_map_detach(struct pv_guarded_map *map)
{
	detach(map);
}

bool pv_guarded_map_attach(struct pv_guarded_map *map, int fd, void **memory)
{
	const bool was_detached = claim(map, DETACHED);
	bool done;

	*memory = NULL;
	if (!was_detached && !claim(map, ATTACHED))
		return false;
	if (was_detached &&
	    (*memory = mremap(map->start, 0, map->len, MREMAP_MAYMOVE)) == MAP_FAILED)
		*memory = NULL;
	done = mmap(map->start, map->len, map->protection, MAP_FIXED | MAP_SHARED | MAP_POPULATE,
		    fd, 0) != MAP_FAILED;
	set_state(map, done || !was_detached ? ATTACHED : DETACHED);
	if (!done && *memory != NULL) {
		munmap(*memory, map->len);
		*memory = NULL;
	}
	return done;
}

void pv_guarded_map_admit_thread(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

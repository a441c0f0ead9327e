/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the key cache as a reload uses it: shared by two nodes, each on a thread of its own. */
#include <pthread.h>
#include <stdlib.h>

#include "core/key_cache.h"
#include "tests/unit/support/rig.h"

#define NAMES 1000U

static struct pv_key_cache *cache;
static int alive; /* the values that have been made and not freed */

static void *make_value(const struct pv_node *node, const void *name, size_t name_len)
{
	void *value = malloc(name_len);

	(void)node;
	__atomic_add_fetch(&alive, 1, __ATOMIC_RELAXED);
	return value != NULL ? memcpy(value, name, name_len) : NULL;
}

static void free_value(void *value)
{
	__atomic_sub_fetch(&alive, 1, __ATOMIC_RELAXED);
	free(value);
}

static const void *get(unsigned int name)
{
	static const struct pv_key_cache_kind kind = { make_value, free_value, .evictable = true };

	return pv_key_cache_get(cache, NULL, &kind, &name, sizeof(name));
}

static void *get_all(void *values)
{
	for (unsigned int name = 0; name < NAMES; name++)
		((const void **)values)[name] = get(name);
	return NULL;
}

static void two_threads_get_the_same_values_and_none_is_evicted_while_shared(void **state)
{
	static const void *values[2][NAMES];
	pthread_t other;

	(void)state;
	cache = pv_key_cache_share(pv_key_cache_new());
	assert_int_equal(pthread_create(&other, NULL, get_all, values[1]), 0);
	get_all(values[0]);
	assert_int_equal(pthread_join(other, NULL), 0);
	assert_int_equal(alive, NAMES);
	for (unsigned int name = 0; name < NAMES; name++) {
		assert_ptr_equal(values[0][name], values[1][name]);
		assert_memory_equal(values[0][name], &name, sizeof(name));
	}
	pv_key_cache_free(cache);
	assert_non_null(get(NAMES));
	assert_int_equal(alive, 1);
	pv_key_cache_free(cache);
	assert_int_equal(alive, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_threads_get_the_same_values_and_none_is_evicted_while_shared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

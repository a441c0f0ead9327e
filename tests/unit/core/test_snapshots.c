/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests which sessions a snapshot holds, and how much work it takes to make one. */
#include <stdlib.h>

#include "core/node_update.h"
#include "tests/unit/support/rig.h"
#include "util/memory.h"

#define ROOM 200U

static unsigned int n_hashed;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_pv_session_table_add(struct pv_session_table *table, const struct pv_session *session);
int __wrap_pv_session_table_add(struct pv_session_table *table, const struct pv_session *session);

int __wrap_pv_session_table_add(struct pv_session_table *table, const struct pv_session *session)
{
	n_hashed++;
	return __real_pv_session_table_add(table, session);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static struct rig rig;
static struct pv_node *node;
static struct pv_snapshot *snapshot;

static int set_up(void **state)
{
	struct pv_error error;

	(void)state;
	rig_nodes(&rig, "opt", 1);
	node = rig.nodes.node[1];
	node->state.settings.max_sessions = ROOM;
	snapshot = NULL;
	return pv_node_make_live(node, &error);
}

static int tear_down(void **state)
{
	(void)state;
	pv_secret_free(snapshot);
	rig_down(&rig);
	return 0;
}

static struct pv_leg_key key_of(uint64_t name)
{
	struct pv_leg_key key = { { 1 } };

	pv_store(key.bytes + 8, name, 8);
	return key;
}

/* A session with one leg in each of two epochs. */
static void put(uint32_t index, uint64_t name)
{
	struct pv_error error;
	struct pv_session *session = pv_session_new(&node->state.settings, &rig.nodes.params, 1,
						    (struct pv_epoch_range){ 0, 2 }, &error);

	assert_non_null(session);
	session->legs[0][0].key = session->legs[1][0].key = key_of(name);
	pv_node_put_session(node, index, session);
}

static void publish(void)
{
	struct pv_snapshot *former = snapshot;

	snapshot = pv_snapshot_new(node);
	assert_non_null(snapshot);
	pv_node_reclaim(node, UINT64_MAX);
	pv_secret_free(former);
}

static const struct pv_session *find(uint64_t name, uint64_t epoch)
{
	const struct pv_leg_key key = key_of(name);
	struct pv_packet packet = { .session = NULL };
	struct pv_batch batch = { .protocol = rig.lab.protocol,
				  .epoch = epoch,
				  .packet = { &packet } };

	return pv_session_table_find(&snapshot->inbound, &key, &batch, 0) ? packet.session : NULL;
}

static void a_snapshot_hashes_only_the_sessions_that_have_changed(void **state)
{
	(void)state;
	for (uint32_t i = 0; i < ROOM; i++)
		put(i, i);
	publish();
	publish();
	n_hashed = 0;
	put(7, 7);
	for (int i = 0; i < 5; i++)
		publish();
	assert_in_range(n_hashed, 1, 2);
}

static void assert_snapshot_has(struct pv_session *const sessions[ROOM], const uint64_t names[ROOM])
{
	size_t count = 0;

	for (uint32_t i = 0; i < ROOM; i++) {
		assert_ptr_equal(pv_snapshot_session(snapshot, i), sessions[i]);
		assert_ptr_equal(find(names[i], i % 2), sessions[i]);
		count += sessions[i] != NULL;
	}
	assert_int_equal(snapshot->inbound.count, 2 * count);
}

static void a_snapshot_has_the_sessions_of_its_moment_through_any_changes(void **state)
{
	struct pv_session *published[ROOM] = { NULL };
	uint64_t names[ROOM] = { 0 }, published_names[ROOM], seed = 5, last_name = 0;

	(void)state;
	for (unsigned int round = 0; round < 300; round++) {
		publish();
		memcpy(published, node->state.sessions, sizeof(published));
		memcpy(published_names, names, sizeof(names));
		for (uint64_t n = rig_random(&seed) % 40; n > 0; n--) {
			const uint32_t index = (uint32_t)(rig_random(&seed) % ROOM);
			const uint64_t choice = rig_random(&seed) % 3;

			if (choice == 0 || names[index] == 0)
				names[index] = ++last_name;
			if (choice == 1)
				pv_node_put_session(node, index, NULL);
			else
				put(index, names[index]);
		}
		assert_snapshot_has(published, published_names);
	}
}

static void of_two_sessions_with_one_key_either_outlasts_the_other(void **state)
{
	(void)state;
	for (uint32_t dropped = 0; dropped < 2; dropped++) {
		put(0, 9);
		put(1, 9);
		publish();
		publish();
		pv_node_put_session(node, dropped, NULL);
		for (int i = 0; i < 2; i++) {
			publish();
			assert_ptr_equal(find(9, 0), node->state.sessions[!dropped]);
		}
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(a_snapshot_hashes_only_the_sessions_that_have_changed),
		TEST(a_snapshot_has_the_sessions_of_its_moment_through_any_changes),
		TEST(of_two_sessions_with_one_key_either_outlasts_the_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

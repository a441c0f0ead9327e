/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the replay filter on its own. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/replay.h"
#include "tests/unit/support/rig.h"

#define SLICE_NS (PV_NS_PER_S / 8)

static struct pv_replay *make_filter(uint64_t rate, bool on_demand)
{
	static const uint64_t seed[2] = { 0x452821e638d01377, 0xbe5466cf34e90c6c };
	struct pv_replay *replay = pv_replay_new(&PV_TIMING_DEFAULT, rate, seed, on_demand);

	assert_non_null(replay);
	return replay;
}

static struct pv_replay *new_filter(uint64_t rate)
{
	return make_filter(rate, false);
}

struct tally {
	uint64_t passed, replayed, full, too_old;
};

/* Offers the identities from @first on, stamped from @start_ns on at @rate. */
static struct tally offer(struct pv_replay *replay, uint64_t first, uint64_t count,
			  uint64_t start_ns, uint64_t rate)
{
	struct pv_packet packets[PV_BURST];
	struct tally tally = { 0 };
	struct pv_batch batch;

	for (uint64_t done = 0; done < count; done += batch.n) {
		batch.n = (unsigned int)PV_MIN(count - done, PV_BURST);
		batch.live = pv_first_bits(batch.n);
		for (unsigned int i = 0; i < batch.n; i++) {
			packets[i].verdict = PV_FORWARD;
			batch.packet[i] = &packets[i];
			batch.identity[i] = first + done + i;
			batch.stamp[i] = pv_stamp_at(start_ns + (done + i) * PV_NS_PER_S / rate);
		}
		pv_replay_filter(replay, &batch);
		tally.passed += (unsigned int)__builtin_popcount(batch.live);
		for (unsigned int i = 0; i < batch.n; i++) {
			tally.replayed += packets[i].verdict == PV_DROP_REPLAYED;
			tally.full += packets[i].verdict == PV_DROP_REPLAY_FULL;
			tally.too_old += packets[i].verdict == PV_DROP_TOO_OLD;
		}
	}
	return tally;
}

static void it_remembers_a_whole_window_at_its_rate(void **state)
{
	const uint64_t rate = 200000, count = 4 * rate;
	struct pv_replay *replay = new_filter(rate);
	/* A window that straddles slices. */
	const uint64_t start_ns = RIG_START_NS + SLICE_NS / 2;

	(void)state;
	assert_in_range(offer(replay, 0, count, start_ns, rate).passed, count - 2, count);
	assert_int_equal(offer(replay, 0, count, start_ns, rate).replayed, count);
	pv_replay_free(replay);
}

static void it_wrongly_drops_fewer_than_one_in_a_million(void **state)
{
	const uint64_t rate = 2000000, count = 20000000;
	struct pv_replay *replay = new_filter(rate);
	struct tally tally = offer(replay, 0, count, RIG_START_NS, rate);

	(void)state;
	assert_int_equal(tally.full, 0);
	assert_in_range(count - tally.passed, 0, count / 1000000 - 1);
	pv_replay_free(replay);
}

/* All that a slice has room for, within a thousandth of it: at its start, and at its very end. */
static void it_takes_a_slices_packets_in_one_burst(void **state)
{
	const uint64_t rate = 2000000, count = rate / 8;
	const uint64_t starts_ns[] = { RIG_START_NS,
				       RIG_START_NS + 2 * SLICE_NS - SLICE_NS / 1000 };
	struct pv_replay *replay = new_filter(rate);

	(void)state;
	for (size_t i = 0; i < PV_COUNT(starts_ns); i++) {
		const struct tally tally = offer(replay, 0, count, starts_ns[i], 1000 * rate);

		assert_int_equal(tally.full, 0);
		assert_in_range(tally.passed, count - 2, count);
		assert_int_equal(offer(replay, 0, count, starts_ns[i], 1000 * rate).replayed,
				 count);
	}
	pv_replay_free(replay);
}

static void past_its_rate_it_says_so_and_lets_no_duplicate_through(void **state)
{
	const uint64_t rate = 100000, count = 3 * rate;
	struct pv_replay *replay = new_filter(rate);
	struct tally tally = offer(replay, 0, count, RIG_START_NS, 3 * rate);

	(void)state;
	assert_in_range(tally.passed, rate, 2 * rate);
	assert_in_range(tally.full, count - tally.passed - 2, count - tally.passed);
	assert_int_equal(offer(replay, 0, count, RIG_START_NS, 3 * rate).passed, 0);
	pv_replay_free(replay);
}

static void a_clock_that_steps_far_back_does_not_reopen_old_stamps(void **state)
{
	struct pv_replay *replay = new_filter(1000);

	(void)state;
	assert_int_equal(offer(replay, 0, 1, RIG_START_NS, 1000).passed, 1);
	assert_int_equal(offer(replay, 1, 10000, RIG_START_NS, 1000).passed, 10000);
	assert_int_equal(offer(replay, 0, 1, RIG_START_NS, 1000).too_old, 1);
	pv_replay_free(replay);
}

/* One table is filled, and then barely used while its lap number comes round, again and again. */
static void old_entries_never_come_back_to_life(void **state)
{
	const uint64_t rate = 100000, per_slice = rate / 8, circle_ns = 34 * SLICE_NS;
	struct pv_replay *replay = new_filter(rate);

	(void)state;
	for (uint64_t lap = 0; lap <= UINT64_C(3) * 127; lap++) {
		uint64_t count = lap % 127 == 0 ? per_slice : 1;

		assert_int_equal(
			offer(replay, 0, count, RIG_START_NS + lap * circle_ns, rate).passed,
			count);
	}
	pv_replay_free(replay);
}

struct race {
	struct pv_replay *replay;
	pthread_barrier_t *barrier;
	uint64_t passed;
};

#define RACE_ROUNDS UINT64_C(500)
#define RACE_PACKETS UINT64_C(2000)

static void *run_race(void *argument)
{
	struct race *race = argument;

	for (uint64_t round = 0; round < RACE_ROUNDS; round++) {
		pthread_barrier_wait(race->barrier);
		race->passed += offer(race->replay, round * RACE_PACKETS, RACE_PACKETS,
				      RIG_START_NS + round * 10 * PV_NS_PER_MS, 200000)
					.passed;
	}
	return NULL;
}

static void race_two_workers(uint64_t rate, bool on_demand)
{
	pthread_barrier_t barrier;
	struct race races[2] = { { make_filter(rate, on_demand), &barrier, 0 } };
	struct pv_replay *alone = make_filter(rate, on_demand);
	pthread_t other;

	races[1] = races[0];
	pthread_barrier_init(&barrier, NULL, 2);
	assert_int_equal(pthread_create(&other, NULL, run_race, &races[1]), 0);
	run_race(&races[0]);
	pthread_join(other, NULL);
	assert_int_equal(races[0].passed + races[1].passed,
			 offer(alone, 0, RACE_ROUNDS * RACE_PACKETS, RIG_START_NS, 200000).passed);
	pthread_barrier_destroy(&barrier);
	pv_replay_free(races[0].replay);
	pv_replay_free(alone);
}

static void two_workers_with_the_same_packets_pass_each_once(void **state)
{
	(void)state;
	race_two_workers(200000, false);
	race_two_workers(2000000, true);
}

static size_t resident_mb(void)
{
	const int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char line[128] = "";

	assert_true(fd >= 0 && read(fd, line, sizeof(line) - 1) > 0);
	close(fd);
	return strtoul(line + strcspn(line, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) >> 20;
}

static void it_takes_its_memory_only_once_traffic_needs_it(void **state)
{
	/* The probes of 250 paths, for long enough that the lap numbers come round. */
	const uint64_t rate = 2000000, quiet_rate = 2000, quiet_s = 600, burst = rate / 4;
	const uint64_t quiet = quiet_rate * quiet_s, busy_ns = RIG_START_NS + quiet_s * PV_NS_PER_S;
	const size_t full_mb = pv_replay_memory_len(&PV_TIMING_DEFAULT, rate) >> 20;
	struct pv_replay *replay = make_filter(rate, true);
	const size_t before_mb = resident_mb();
	/* A sanitizer's own record of the memory grows too. */
	const size_t slack_mb = full_mb / 4;

	(void)state;
	assert_in_range(offer(replay, 0, quiet, RIG_START_NS, quiet_rate).passed, quiet - 2, quiet);
	pv_replay_populate(replay);
	assert_in_range(resident_mb(), 0, before_mb + slack_mb / 2);

	/* Traffic starts at the full rate, in a slice whose small table has entries already. */
	assert_int_equal(offer(replay, quiet, 10, busy_ns, quiet_rate).passed, 10);
	assert_in_range(offer(replay, quiet + 10, burst, busy_ns, rate).passed, burst - 2, burst);
	for (size_t i = 0; i < full_mb; i++)
		pv_replay_populate(replay);
	assert_true(resident_mb() >= before_mb + full_mb - slack_mb);
	assert_int_equal(
		offer(replay, quiet - 1000, 1000, busy_ns - PV_NS_PER_S / 2, quiet_rate).replayed,
		1000);
	assert_int_equal(offer(replay, quiet, 10, busy_ns, quiet_rate).replayed, 10);
	assert_int_equal(offer(replay, quiet + 10, burst, busy_ns, rate).replayed, burst);
	pv_replay_free(replay);
}

/* A short run, such as the demo, meets only the first tables of a filter that grows. */
static void a_new_filter_hardly_ever_mistakes_light_traffic_for_copies(void **state)
{
	const uint64_t runs = 8000, packets = 1000;
	uint64_t passed = 0;

	(void)state;
	for (uint64_t run = 0; run < runs; run++) {
		struct pv_replay *replay = make_filter(100000, true);

		passed += offer(replay, run * packets, packets, RIG_START_NS, 32000).passed;
		pv_replay_free(replay);
	}
	assert_in_range(passed, runs * packets - 1, runs * packets);
}

static void the_default_filter_leaves_a_router_well_under_512_mb(void **state)
{
	const struct pv_node_settings settings = PV_NODE_SETTINGS_DEFAULT;

	(void)state;
	assert_in_range(pv_replay_memory_len(&settings.timing, settings.replay_rate) >> 20, 1, 256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_remembers_a_whole_window_at_its_rate),
		cmocka_unit_test(it_wrongly_drops_fewer_than_one_in_a_million),
		cmocka_unit_test(it_takes_a_slices_packets_in_one_burst),
		cmocka_unit_test(past_its_rate_it_says_so_and_lets_no_duplicate_through),
		cmocka_unit_test(a_clock_that_steps_far_back_does_not_reopen_old_stamps),
		cmocka_unit_test(old_entries_never_come_back_to_life),
		cmocka_unit_test(two_workers_with_the_same_packets_pass_each_once),
		cmocka_unit_test(it_takes_its_memory_only_once_traffic_needs_it),
		cmocka_unit_test(a_new_filter_hardly_ever_mistakes_light_traffic_for_copies),
		cmocka_unit_test(the_default_filter_leaves_a_router_well_under_512_mb),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

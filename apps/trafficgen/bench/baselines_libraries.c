/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives each crypto library the same burst, checks that their outputs agree, and times them. */
#include "apps/common/cli.h"
#include "apps/trafficgen/bench/baselines.h"
#include "apps/trafficgen/bench/library.h"
#include "util/memory.h"

#define SHARE_OF_DURATION 16
#define BURSTS_A_READING 64 /* bursts between reads of the clock, which take a system call */
#define SHORT_LEN ((size_t)BENCH_SHORT_BLOCKS * PV_BLOCK_LEN)

/* The first library is the reference that the others must agree with. */
static const struct bench_library *const libraries[] = { &bench_pathval, &bench_openssl,
							 &bench_ipsec_mb };

static const char *const kinds[BENCH_TASKS] = {
	[BENCH_MAC_SHORT] = "mac-short",
	[BENCH_MAC] = "mac-payload",
	[BENCH_HASH] = "hash-payload",
};

struct comparison {
	struct bench_work work; /* with no outputs yet */
	void *states[PV_COUNT(libraries)];
	bool takes_part[PV_COUNT(libraries)];
	uint64_t duration_ns;
};

/* Returns the CPU time in nanoseconds that @library takes for one message of @task. */
static double time_task(const struct comparison *comparison, size_t library, enum bench_task task)
{
	struct bench_work work = comparison->work;
	const uint64_t start_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t elapsed_ns, bursts = 0;

	do {
		for (size_t i = 0; i < BURSTS_A_READING; i++, bursts++)
			libraries[library]->run[task](comparison->states[library], &work);
		elapsed_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	} while (elapsed_ns < comparison->duration_ns);
	return (double)elapsed_ns / (double)(bursts * PV_BURST);
}

/* Checks each library's output for @task against the reference, and adds a row with its time. */
static int add_task(struct bench_baselines *baselines, const struct comparison *comparison,
		    enum bench_task task, struct pv_error *error)
{
	struct bench_work expected = comparison->work;

	libraries[0]->run[task](comparison->states[0], &expected);
	for (size_t i = 0; i < PV_COUNT(libraries); i++) {
		struct bench_work work = comparison->work;

		if (!comparison->takes_part[i])
			continue;
		libraries[i]->run[task](comparison->states[i], &work);
		if (memcmp(work.tags, expected.tags, sizeof(work.tags)) != 0 ||
		    memcmp(work.digests, expected.digests, sizeof(work.digests)) != 0)
			return pv_fail(error, EIO, "the baseline %s: %s and %s disagree",
				       kinds[task], libraries[0]->name, libraries[i]->name);
		bench_baselines_add(baselines, kinds[task], libraries[i]->name,
				    time_task(comparison, i, task));
	}
	return 0;
}

/*
 * Opens each library, and marks those that take part. One that cannot run here is logged and left
 * out. Returns 0, or the first other error.
 */
static int open_libraries(struct comparison *comparison, struct pv_error *error)
{
	for (size_t i = 0; i < PV_COUNT(libraries); i++) {
		const int ret = libraries[i]->open(&comparison->states[i], error);

		comparison->takes_part[i] = ret == 0;
		if (ret == -ENOTSUP)
			pv_cli_log("%s is left out: %s", libraries[i]->name, error->message);
		else if (ret < 0)
			return ret;
	}
	return 0;
}

int bench_baselines_of_libraries(struct bench_baselines *baselines, const struct bench_setup *setup,
				 struct pv_error *error)
{
	const size_t len = PV_MAX((size_t)pv_sizes_mean(&setup->sizes), 1);
	const size_t stride = PV_ROUND_UP(PV_MAX(len, SHORT_LEN), PV_CACHE_LINE) | PV_CACHE_LINE;
	struct comparison comparison = { .duration_ns = setup->duration_ns / SHARE_OF_DURATION };
	uint8_t *bytes = pv_region_new(PV_BURST * stride);
	int ret;

	if (bytes == NULL)
		return pv_fail_memory(error);
	pv_random(bytes, PV_BURST * stride);
	pv_random(comparison.work.keys, sizeof(comparison.work.keys));
	for (size_t i = 0; i < PV_BURST; i++)
		comparison.work.messages[i] = bytes + i * stride;
	ret = open_libraries(&comparison, error);
	for (size_t task = 0; ret == 0 && task < BENCH_TASKS; task++) {
		comparison.work.len = task == BENCH_MAC_SHORT ? SHORT_LEN : len;
		ret = add_task(baselines, &comparison, task, error);
	}
	for (size_t i = 0; i < PV_COUNT(libraries); i++)
		libraries[i]->close(comparison.states[i]);
	pv_region_free(bytes, PV_BURST * stride);
	return ret;
}

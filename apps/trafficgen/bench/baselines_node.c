/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Times variants of the node: without validation, with bursts of one, and with each crypto back
 * end. Each variant is a shorter run of the same benchmark.
 */
#include <stdlib.h>

#include "apps/trafficgen/bench/baselines.h"
#include "apps/trafficgen/bench/bench.h"
#include "apps/trafficgen/bench/plain.h"

#define SHARE_OF_DURATION 4
#define AES_VARIABLE "PATHVAL_AES"

/* Runs the benchmark with @setup, and adds its mean as a row. */
static int add_run(struct bench_baselines *baselines, const char *prefix, const char *name,
		   const struct bench_setup *setup, struct pv_error *error)
{
	char row[sizeof(baselines->rows->name)];
	struct bench_result result;
	const int ret = bench_run(setup, &result, error);

	snprintf(row, sizeof(row), "%s%s", prefix, name);
	if (ret < 0)
		return pv_fail_in(error, ret, "the baseline %s", row);
	bench_baselines_add(baselines, "node", row, result.mean_ns);
	return 0;
}

/* Times the node with a protocol that validates nothing, and adds the row "no-validation". */
static int add_plain(struct bench_baselines *baselines, struct bench_setup setup,
		     struct pv_error *error)
{
	setup.lab.protocol = &bench_plain;
	setup.lab.options = (struct pv_options){ 0 };
	setup.invalid_percent = 0;
	return add_run(baselines, "", "no-validation", &setup, error);
}

/* Times the node with bursts of one packet, and adds the row "burst-1". */
static int add_single(struct bench_baselines *baselines, struct bench_setup setup,
		      struct pv_error *error)
{
	setup.burst = 1;
	return add_run(baselines, "", "burst-1", &setup, error);
}

/* Returns whether this CPU supports the AES back end called @name. */
static bool runs_aes(const char *name)
{
	struct pv_aes *aes = NULL;
	const bool runs = pv_aes_new(name, &aes) != -ENOTSUP;

	pv_aes_free(aes);
	return runs;
}

/*
 * Adds a row for each AES back end. Sessions keep keys as one back end expanded them, so the whole
 * path is built anew, with the back end chosen through the environment.
 */
static int add_aes_backends(struct bench_baselines *baselines, const struct bench_setup *setup,
			    struct pv_error *error)
{
	const char *name = getenv(AES_VARIABLE);
	char usual[32];
	int ret = 0;

	snprintf(usual, sizeof(usual), "%s", name != NULL ? name : "");
	for (unsigned int i = 0; ret == 0 && (name = pv_aes_backend_name(i)) != NULL; i++) {
		if (!runs_aes(name))
			continue;
		ret = setenv(AES_VARIABLE, name, true) == 0
			      ? add_run(baselines, "aes-", name, setup, error)
			      : pv_fail_memory(error);
	}
	return setenv(AES_VARIABLE, usual, true) == 0 ? ret : pv_fail_memory(error);
}

/* Set by hash_and_record(). It is global because a SHA back end has no state of its own. */
static bool has_hashed;

/* Hashes with the portable SHA-256 back end, and sets has_hashed if there is any message. */
static void hash_and_record(const struct pv_sha_message *messages, struct pv_digest *digests,
			    uint32_t which)
{
	const struct pv_sha *sha;

	has_hashed |= which != 0;
	if (pv_sha_find("portable", &sha) == 0)
		sha->hash(messages, digests, which);
}

/*
 * Sets has_hashed if the timed node uses SHA-256. That depends on the protocol, the role and the
 * options, so a short run finds out.
 */
static int find_whether_it_hashes(struct bench_setup setup, struct pv_error *error)
{
	static const struct pv_sha recording = { .name = "portable", .hash = hash_and_record };
	struct bench_result result;

	setup.sha = &recording;
	setup.sessions = setup.cores = 1;
	setup.lab.settings.replay = false;
	setup.duration_ns = PV_NS_PER_MS;
	has_hashed = false;
	return bench_run(&setup, &result, error);
}

/*
 * Times the node with each SHA-256 back end that this CPU runs, and adds a row for each. It adds
 * none if a short trial shows that the node hashes nothing.
 */
static int add_sha_backends(struct bench_baselines *baselines, struct bench_setup setup,
			    struct pv_error *error)
{
	int ret = find_whether_it_hashes(setup, error);

	for (unsigned int i = 0; ret == 0 && has_hashed && pv_sha_backend_name(i) != NULL; i++)
		if (pv_sha_find(pv_sha_backend_name(i), &setup.sha) == 0)
			ret = add_run(baselines, "sha-", setup.sha->name, &setup, error);
	return ret;
}

int bench_baselines_of_node(struct bench_baselines *baselines, const struct bench_setup *setup,
			    struct pv_error *error)
{
	struct bench_setup shorter = *setup;
	int ret;

	shorter.duration_ns /= SHARE_OF_DURATION;
	/* Without a count the clock follows the node, and may outrun the configured rate. */
	shorter.size_the_filter |= setup->packets != 0;
	shorter.packets = 0;
	ret = add_plain(baselines, shorter, error);
	if (ret == 0)
		ret = add_single(baselines, shorter, error);
	if (ret == 0)
		ret = add_aes_backends(baselines, &shorter, error);
	return ret < 0 ? ret : add_sha_backends(baselines, shorter, error);
}

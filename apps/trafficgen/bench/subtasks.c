/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads the clock whenever the timed node enters or leaves a wrapped function, and charges the time
 * since the last reading to the subtask that was running.
 */
#include "apps/trafficgen/bench/subtasks.h"
#include "apps/trafficgen/bench/bench.h"
#include "core/worker.h"
#include "crypto/aes_backend.h"

/* A stage's calls of one function are told apart up to this number. The last takes the rest. */
#define ORDINALS 4
#define CALIBRATIONS 200
#define CALIBRATION_READINGS 64

enum stage {
	PIPELINE,
	ORIGINATE,
	VALIDATE,
	REPLAY_FILTER,
	UPDATE,
	ACCEPT,
	FEEDBACK,
	POLL,
	STAGES
};

enum call {
	OTHER,
	AES_PRF,
	AES_DECRYPT,
	AES_EXPAND,
	AES_MAC,
	AES_ABSORB,
	SHA_256,
	CALLS
};

static const char *const stage_names[STAGES] = { "pipeline",	  "originate", "validate",
						 "replay-filter", "update",    "accept",
						 "feedback",	  "poll" };
static const char *const call_names[CALLS] = { "other",	  "aes-prf",	"aes-decrypt", "aes-expand",
					       "aes-mac", "aes-absorb", "sha256" };

/* The sums over some rounds. */
enum sum {
	THIS_ROUND,
	UNINTERRUPTED,
	ALL_ROUNDS,
	SUMS
};

struct subtask {
	double ns[SUMS];
	bool occurred;
};

static struct {
	/* What the wrappers call. */
	const struct pv_protocol *protocol;
	const struct pv_aes_backend *aes;
	const struct pv_sha *sha;

	struct pv_aes_backend wrapped_aes;
	struct subtask subtasks[STAGES][CALLS][ORDINALS];
	uint64_t packets[SUMS];
	double reading_ns; /* what one reading of the clock costs */

	struct subtask *running; /* NULL outside the timed part */
	uint64_t round_began_ns;
	uint64_t since_ns;
	enum stage stage;
	unsigned int calls[CALLS]; /* since the stage began */
} timer;

/* Charges the time so far to the running subtask, and lets @next run. */
static void switch_to(struct subtask *next)
{
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);

	timer.running->ns[THIS_ROUND] += (double)(now_ns - timer.since_ns) - timer.reading_ns;
	timer.running->occurred = true;
	timer.running = next;
	timer.since_ns = now_ns;
}

static void enter_stage(enum stage stage)
{
	if (timer.running == NULL)
		return;
	timer.stage = stage;
	memset(timer.calls, 0, sizeof(timer.calls));
	switch_to(timer.subtasks[stage][OTHER]);
}

static void enter_call(enum call call)
{
	if (timer.running == NULL)
		return;
	switch_to(&timer.subtasks[timer.stage][call][PV_MIN(timer.calls[call], ORDINALS - 1)]);
	timer.calls[call]++;
}

static void leave_call(void)
{
	if (timer.running != NULL)
		switch_to(timer.subtasks[timer.stage][OTHER]);
}

#define WRAP_STAGE(name, stage)                                            \
	static void name(struct pv_worker *worker, struct pv_batch *batch) \
	{                                                                  \
		enter_stage(stage);                                        \
		timer.protocol->packet.name(worker, batch);                \
		enter_stage(PIPELINE);                                     \
	}

WRAP_STAGE(originate, ORIGINATE)
WRAP_STAGE(update, UPDATE)
WRAP_STAGE(feedback, FEEDBACK)

static void accept_batch(struct pv_worker *worker, struct pv_batch *batch)
{
	enter_stage(ACCEPT);
	if (timer.protocol->packet.accept != NULL)
		timer.protocol->packet.accept(worker, batch);
	else
		PV_FOR_EACH_BIT(i, batch->live)
			pv_packet_deliver(batch->packet[i]);
	enter_stage(PIPELINE);
}

/* The pipeline takes validated packets straight to the replay filter, and then calls a wrapper. */
static void enter_filter(const struct pv_worker *worker, const struct pv_batch *batch)
{
	const bool filters = worker->snapshot->replay != NULL && batch->live != 0 &&
			     pv_protocol_filters(batch->protocol, batch->at_end);

	enter_stage(filters ? REPLAY_FILTER : PIPELINE);
}

static void validate(struct pv_worker *worker, struct pv_batch *batch)
{
	enter_stage(VALIDATE);
	timer.protocol->packet.validate(worker, batch);
	enter_filter(worker, batch);
}

static void poll_instance(struct pv_worker *worker, struct pv_batch *batch, bool flush)
{
	enter_stage(POLL);
	timer.protocol->packet.poll(worker, batch, flush);
	enter_filter(worker, batch);
}

#define WRAP_AES(name, call, parameters, ...) \
	static void aes_##name parameters     \
	{                                     \
		enter_call(call);             \
		timer.aes->name(__VA_ARGS__); \
		leave_call();                 \
	}

WRAP_AES(prf, AES_PRF,
	 (struct pv_aes * aes, const struct pv_aes_key *key, const struct pv_block *in,
	  struct pv_block *out, unsigned int n),
	 aes, key, in, out, n)
WRAP_AES(decrypt, AES_DECRYPT,
	 (struct pv_aes * aes, const struct pv_aes_key *key, const struct pv_block *in,
	  struct pv_block *out, unsigned int n),
	 aes, key, in, out, n)
WRAP_AES(expand, AES_EXPAND, (const struct pv_block *keys, struct pv_aes_keys *out, unsigned int n),
	 keys, out, n)
WRAP_AES(mac, AES_MAC,
	 (struct pv_aes * aes, const struct pv_block *keys, const struct pv_block *const *message,
	  unsigned int blocks, struct pv_block *tags, unsigned int n),
	 aes, keys, message, blocks, tags, n)
WRAP_AES(mac_with, AES_MAC,
	 (struct pv_aes * aes, const struct pv_aes_keys *keys,
	  const struct pv_block *const *message, unsigned int blocks, struct pv_block *tags,
	  unsigned int n),
	 aes, keys, message, blocks, tags, n)
WRAP_AES(absorb, AES_ABSORB,
	 (struct pv_aes * aes, const struct pv_aes_keys *keys, const struct pv_span *spans,
	  struct pv_block *state, unsigned int n),
	 aes, keys, spans, state, n)

/* Protocols call the hash even when they have no message, which is not worth a row. */
static void hash(const struct pv_sha_message *messages, struct pv_digest *digests, uint32_t which)
{
	if (which == 0)
		return;
	enter_call(SHA_256);
	timer.sha->hash(messages, digests, which);
	leave_call();
}

/* Implements bench_observer.begin. The worker's AES goes through the wrappers until the end. */
static void begin_round(struct pv_aes *aes)
{
	timer.aes = aes->backend;
	timer.wrapped_aes = *aes->backend;
	timer.wrapped_aes.prf = aes_prf;
	timer.wrapped_aes.decrypt = aes_decrypt;
	timer.wrapped_aes.expand = aes_expand;
	timer.wrapped_aes.mac = aes_mac;
	timer.wrapped_aes.mac_with = aes_mac_with;
	timer.wrapped_aes.absorb = aes_absorb;
	aes->backend = &timer.wrapped_aes;
	timer.stage = PIPELINE;
	timer.running = timer.subtasks[PIPELINE][OTHER];
	timer.round_began_ns = timer.since_ns = pv_clock_ns(CLOCK_MONOTONIC);
}

/* Implements bench_observer.end. */
static void end_round(struct pv_aes *aes)
{
	switch_to(NULL);
	aes->backend = timer.aes;
}

/*
 * Implements bench_observer.count. A thread's CPU clock is too slow to read so often, and the other
 * clock runs on while the thread is preempted. Such rounds are kept apart.
 */
static void count_round(unsigned int packets, uint64_t cpu_ns)
{
	const bool uninterrupted = timer.since_ns - timer.round_began_ns <= cpu_ns;

	timer.packets[UNINTERRUPTED] += uninterrupted ? packets : 0;
	timer.packets[ALL_ROUNDS] += packets;
	for (size_t i = 0; i < (size_t)STAGES * CALLS * ORDINALS; i++) {
		double *ns =
			timer.subtasks[i / ORDINALS / CALLS][i / ORDINALS % CALLS][i % ORDINALS].ns;

		ns[UNINTERRUPTED] += uninterrupted ? ns[THIS_ROUND] : 0;
		ns[ALL_ROUNDS] += ns[THIS_ROUND];
		ns[THIS_ROUND] = 0;
	}
}

/* Implements bench_observer.reset. Forgets all rounds, and measures what a reading costs. */
static void reset(void)
{
	struct subtask idle;
	double least_ns = PV_NS_PER_S;

	memset(timer.subtasks, 0, sizeof(timer.subtasks));
	memset(timer.packets, 0, sizeof(timer.packets));
	timer.reading_ns = 0;
	for (unsigned int i = 0; i < CALIBRATIONS; i++) {
		idle = (struct subtask){ .occurred = false };
		timer.running = &idle;
		timer.since_ns = pv_clock_ns(CLOCK_MONOTONIC);
		for (unsigned int k = 0; k < CALIBRATION_READINGS; k++)
			switch_to(&idle);
		least_ns = PV_MIN(least_ns, idle.ns[THIS_ROUND] / CALIBRATION_READINGS);
	}
	timer.running = NULL;
	timer.reading_ns = least_ns;
}

static void add_row(struct bench_baselines *rows, enum stage stage, enum call call,
		    unsigned int ordinal)
{
	const enum sum sum = timer.packets[UNINTERRUPTED] != 0 ? UNINTERRUPTED : ALL_ROUNDS;
	const struct subtask *subtask = &timer.subtasks[stage][call][ordinal];
	char name[sizeof(rows->rows->name)];

	if (!subtask->occurred)
		return;
	snprintf(name, sizeof(name), call == OTHER ? "%s" : "%s-%u", call_names[call], ordinal + 1);
	bench_baselines_add(rows, stage_names[stage], name,
			    PV_MAX(subtask->ns[sum], 0) / (double)PV_MAX(timer.packets[sum], 1));
}

_Static_assert(STAGES *CALLS *ORDINALS <= BENCH_MAX_BASELINES, "every subtask can have a row");

int bench_subtasks_run(struct bench_baselines *rows, const struct bench_setup *setup,
		       const char *sha_backend, struct pv_error *error)
{
	static const struct bench_observer observer = { reset, begin_round, end_round,
							count_round };
	struct pv_protocol protocol = *setup->lab.protocol;
	struct bench_setup observed = *setup;
	struct bench_result result;
	struct pv_sha sha;
	int ret;

	if (pv_sha_find(sha_backend, &timer.sha) < 0)
		return pv_fail(error, ENOENT, "no back end is called %s", sha_backend);
	sha = (struct pv_sha){ .name = timer.sha->name, .hash = hash };
	timer.protocol = setup->lab.protocol;
	protocol.precomputes = false; /* which saves the second run, with idle time */
	protocol.packet = (struct pv_packet_ops){
		.originate = originate,
		.validate = validate,
		.update = update,
		.accept = accept_batch,
		.feedback = feedback,
		.poll = protocol.packet.poll != NULL ? poll_instance : NULL,
	};
	observed.lab.protocol = &protocol;
	observed.sha = &sha;
	observed.observer = &observer;
	ret = bench_run(&observed, &result, error);
	for (unsigned int i = 0; ret == 0 && i < STAGES * CALLS * ORDINALS; i++)
		add_row(rows, i / ORDINALS / CALLS, i / ORDINALS % CALLS, i % ORDINALS);
	return ret;
}

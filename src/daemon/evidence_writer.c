/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the turns of the thread that writes evidence: watch the clock, gather, write and log. */
#include <stdlib.h>

#include "daemon/evidence_writer.h"
#include "dataplane/worker/meter.h"
#include "evidence/recorder.h"
#include "util/memory.h"
#include "util/thread.h"

#define SLEEP_NS (20 * PV_NS_PER_MS)
/* The workers' tallies are gathered this often, so that they need few rows. */
#define GATHER_MS 1000
/* A clock that moves by this much more or less than the monotonic one has been stepped. */
#define STEP_MS 500
/* A turn that takes this long is waiting for the disk, or for a stuck worker. */
#define STALLED_MS 10000

struct pv_evidence_writer {
	struct pv_meter meters[PV_MAX_WORKERS];
	unsigned int n_meters;
	const struct pv_run *run;
	struct pv_recorder recorder;
	struct pv_thread thread;
	bool recording;		      /* the first generation has been committed */
	struct pv_generation *staged; /* these two belong to the thread that reloads */
	struct pv_generation *latest;
	int64_t offset_ms; /* of the clock from the monotonic one */
	uint64_t gathered_ms;

	pthread_mutex_t lock; /* only ever held to copy the next two */
	struct pv_evidence_health health;
	uint64_t turned_ms;
};

static uint64_t clock_ms(clockid_t clock)
{
	return pv_clock_ns(clock) / PV_NS_PER_MS;
}

/*
 * Takes the counts of all workers. Returns false if the thread is to stop before they are all in.
 */
static bool gather(struct pv_evidence_writer *writer)
{
	uint32_t generation = UINT32_MAX;

	for (unsigned int i = 0; i < writer->n_meters; i++)
		__atomic_store_n(&writer->meters[i].wanted, true, __ATOMIC_RELEASE);
	for (struct pv_meter *meter = writer->meters; meter < writer->meters + writer->n_meters;
	     meter++) {
		while (__atomic_load_n(&meter->wanted, __ATOMIC_ACQUIRE)) {
			if (!pv_thread_is_wanted(&writer->thread))
				return false;
			pv_sleep_ns(PV_NS_PER_MS);
		}
		pv_tally_take(writer->recorder.tally, meter->spare);
		generation = PV_MIN(generation, meter->spare_generation);
	}
	writer->recorder.gathered = generation;
	return true;
}

/*
 * Reads the clock into @now_ms, and returns by how much it has stepped since the last call, or 0.
 */
static int64_t read_clock(struct pv_evidence_writer *writer, uint64_t *now_ms)
{
	const int64_t former_ms = writer->offset_ms;
	uint64_t steady_ms;

	/* A thread that is preempted between the two clocks must not take that for a step. */
	do {
		steady_ms = clock_ms(CLOCK_MONOTONIC);
		*now_ms = clock_ms(CLOCK_REALTIME);
	} while (clock_ms(CLOCK_MONOTONIC) - steady_ms > STEP_MS / 10);
	writer->offset_ms = (int64_t)(*now_ms - steady_ms);
	return llabs(writer->offset_ms - former_ms) >= STEP_MS ? writer->offset_ms - former_ms : 0;
}

/* Logs when records begin to fail and when they are written again, and tells the other threads. */
static void publish(struct pv_evidence_writer *writer)
{
	const struct pv_recorder *recorder = &writer->recorder;
	const bool failing = recorder->failure.message[0] != '\0';

	if (failing && writer->health.trouble.message[0] == '\0')
		writer->run->log("warning: evidence is being lost: %s", recorder->failure.message);
	else if (!failing && writer->health.trouble.message[0] != '\0')
		writer->run->log("evidence is being written again, after a gap");
	pthread_mutex_lock(&writer->lock);
	writer->health = (struct pv_evidence_health){ recorder->written_ms, recorder->lost,
						      recorder->failure };
	writer->turned_ms = clock_ms(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&writer->lock);
}

static void take_turn(struct pv_evidence_writer *writer)
{
	uint64_t now_ms;
	const int64_t step_ms = read_clock(writer, &now_ms);
	bool gathered;

	if (step_ms == 0 && now_ms < pv_recorder_due_ms(&writer->recorder) &&
	    now_ms - writer->gathered_ms < GATHER_MS)
		return;
	writer->gathered_ms = now_ms;
	gathered = gather(writer);
	if (step_ms != 0)
		pv_recorder_step(&writer->recorder, now_ms - (uint64_t)step_ms, now_ms);
	else if (gathered)
		pv_recorder_write(&writer->recorder, now_ms);
	publish(writer);
}

static void run_turns(void *context)
{
	struct pv_evidence_writer *writer = context;

	while (pv_thread_is_wanted(&writer->thread)) {
		if (__atomic_load_n(&writer->recording, __ATOMIC_ACQUIRE))
			take_turn(writer);
		pv_sleep_ns(SLEEP_NS);
	}
}

/* Opens the folder, makes a meter for each worker, and starts the thread, which waits as yet. */
static int open_writer(struct pv_evidence_writer *writer, const struct pv_runtime *runtime,
		       const struct pv_config *config, struct pv_error *error)
{
	pthread_mutex_init(&writer->lock, NULL);
	if (pv_recorder_init(&writer->recorder, config, &runtime->node->identity, error) < 0)
		return -EIO;
	while (writer->n_meters < runtime->n_loops) {
		struct pv_meter *meter = &writer->meters[writer->n_meters++];

		meter->tally = pv_tally_new(pv_recorder_worker_rows(config));
		meter->spare = pv_tally_new(pv_recorder_worker_rows(config));
		if (meter->tally == NULL || meter->spare == NULL)
			return pv_fail_memory(error);
	}
	return pv_thread_start(&writer->thread, "pv-evidence", run_turns, writer, error);
}

int pv_evidence_stage(struct pv_evidence_writer **staged, const struct pv_run *run,
		      const struct pv_runtime *runtime, const struct pv_config *config,
		      struct pv_error *error)
{
	*staged = runtime->evidence;
	if (config->evidence.folder == NULL)
		return 0;
	if (*staged == NULL) {
		*staged = pv_secret_new(sizeof(**staged));
		if (*staged == NULL)
			return pv_fail_memory(error);
		(*staged)->run = run;
		if (open_writer(*staged, runtime, config, error) < 0)
			return -EIO;
	}
	(*staged)->staged = pv_generation_new(config);
	return (*staged)->staged != NULL ? 0 : pv_fail_memory(error);
}

void pv_evidence_commit(struct pv_evidence_writer *writer, struct pv_runtime *runtime)
{
	uint64_t now_ms = clock_ms(CLOCK_REALTIME);

	if (writer == NULL)
		return;
	for (unsigned int i = 0; i < writer->n_meters; i++) {
		writer->meters[i].next_generation = writer->staged;
		pv_loop_stage_meter(runtime->loops[i], &writer->meters[i]);
	}
	if (writer->latest != NULL) {
		pv_generation_succeed(writer->latest, writer->staged, now_ms);
	} else {
		read_clock(writer, &writer->recorder.from_ms);
		writer->recorder.generation = writer->staged;
		writer->turned_ms = clock_ms(CLOCK_MONOTONIC);
		__atomic_store_n(&writer->recording, true, __ATOMIC_RELEASE);
	}
	writer->latest = writer->staged;
	writer->staged = NULL;
	runtime->evidence = writer;
}

void pv_evidence_discard(struct pv_evidence_writer *staged, const struct pv_runtime *runtime)
{
	if (staged == NULL)
		return;
	pv_generation_free(staged->staged);
	staged->staged = NULL;
	if (staged != runtime->evidence)
		pv_evidence_stop(staged);
}

void pv_evidence_stop(struct pv_evidence_writer *writer)
{
	uint64_t now_ms;
	int64_t step_ms;

	if (writer == NULL)
		return;
	pv_thread_stop(&writer->thread);
	for (unsigned int i = 0; i < writer->n_meters; i++) {
		if (writer->recording) {
			pv_tally_take(writer->recorder.tally, writer->meters[i].spare);
			pv_tally_take(writer->recorder.tally, writer->meters[i].tally);
		}
		pv_tally_free(writer->meters[i].tally);
		pv_tally_free(writer->meters[i].spare);
	}
	if (writer->recording) {
		writer->recorder.gathered = writer->latest->number;
		step_ms = read_clock(writer, &now_ms);
		if (step_ms != 0)
			pv_recorder_step(&writer->recorder, now_ms - (uint64_t)step_ms, now_ms);
		pv_recorder_stop(&writer->recorder, now_ms);
		publish(writer);
	}
	pv_recorder_clear(&writer->recorder);
	pthread_mutex_destroy(&writer->lock);
	pv_secret_free(writer);
}

struct pv_evidence_health pv_evidence_health(struct pv_evidence_writer *writer)
{
	struct pv_evidence_health health;

	pthread_mutex_lock(&writer->lock);
	health = writer->health;
	if (clock_ms(CLOCK_MONOTONIC) - writer->turned_ms > STALLED_MS)
		pv_error_set(&health.trouble, "the disk or a worker does not respond");
	pthread_mutex_unlock(&writer->lock);
	return health;
}

json_t *pv_evidence_status(struct pv_evidence_writer *writer)
{
	struct pv_evidence_health health;
	char time[PV_TIME_TEXT_SIZE];

	if (writer == NULL)
		return json_null();
	health = pv_evidence_health(writer);
	pv_format_time(time, health.written_ms * PV_NS_PER_MS);
	/* clang-format off */
	return json_pack("{s:s?, s:I, s:o}",
		"written_until", health.written_ms != 0 ? time : NULL,
		"lost_records", (json_int_t)health.lost,
		"trouble", health.trouble.message[0] != '\0' ? pv_json_message(health.trouble.message) : json_null());
	/* clang-format on */
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests two workers of a node on threads of their own. It also runs under ThreadSanitizer. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/unit/support/rig.h"

#define ROUNDS 100U
#define PACKETS 64U /* in a round */

/* cmocka's assertions are for the main thread, so the threads only count. */
struct side {
	struct pv_worker *worker;
	void (*step)(struct side *side, unsigned int round);
	uint64_t delivered, replayed;
	pthread_t thread;
};

static struct rig rig;
static struct side sides[2];
static pthread_barrier_t barrier;
static struct wire wires[2][PACKETS]; /* what the sides are given in a round */

static void *run_side(void *argument)
{
	struct side *side = argument;

	for (unsigned int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&barrier);
		side->step(side, round);
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

/* In each round this thread runs @prepare, and then two workers of node @hop run @step at once. */
static void race(unsigned int hop, void (*prepare)(void),
		 void (*step)(struct side *side, unsigned int round))
{
	struct pv_error error;

	pthread_barrier_init(&barrier, NULL, 3);
	for (struct side *side = sides; side < sides + 2; side++) {
		*side = (struct side){ .worker = pv_worker_new(rig.nodes.node[hop], &error),
				       .step = step };
		assert_non_null(side->worker);
		assert_int_equal(pthread_create(&side->thread, NULL, run_side, side), 0);
	}
	for (unsigned int round = 0; round < ROUNDS; round++) {
		rig.now_ns += 100 * PV_NS_PER_MS;
		prepare();
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
	}
	for (struct side *side = sides; side < sides + 2; side++)
		pthread_join(side->thread, NULL);
	pthread_barrier_destroy(&barrier);
}

static int tear_down(void **state)
{
	(void)state;
	for (struct side *side = sides; side < sides + 2; side++)
		pv_worker_free(side->worker);
	rig_down(&rig);
	return 0;
}

#define BOTH(field) (sides[0].field + sides[1].field)

static void send_to_both(void)
{
	for (unsigned int i = 0; i < PACKETS; i++)
		wires[0][i] = wires[1][i] = rig_send(&rig);
}

static void receive(struct side *side, unsigned int round)
{
	(void)round;
	for (struct wire *wire = wires[side - sides], *end = wire + PACKETS; wire < end; wire++) {
		struct pv_packet packet = { .data = wire->bytes,
					    .len = (uint32_t)wire->len,
					    .interface = 1 };

		pv_worker_receive(side->worker, &packet, 1, rig.now_ns);
		side->delivered += packet.verdict == PV_DELIVER;
		side->replayed += packet.verdict == PV_DROP_REPLAYED;
	}
}

static void two_workers_with_the_same_packets_deliver_and_log_each_once(void **state)
{
	const struct pv_audit_log *log;

	(void)state;
	rig_up(&rig, "opt-retro", 1);
	race(1, send_to_both, receive);
	/* The filter may mistake a fresh packet for a copy, at both workers. */
	assert_in_range(BOTH(delivered), ROUNDS * PACKETS - 1, ROUNDS * PACKETS);
	assert_int_equal(BOTH(delivered) + BOTH(replayed), 2 * ROUNDS * PACKETS);
	log = rig.nodes.node[1]->state.audit_log;
	assert_int_equal(pv_audit_log_last(log), BOTH(delivered));
	for (uint64_t serial = pv_audit_log_overwritten(log) + 1; serial <= pv_audit_log_last(log);
	     serial++)
		assert_int_equal(rig_audit(&rig, false, serial), PV_FINDING_ON_PATH);
}

#define PROOF_LEN 3U

/* By round, modulo 2: the stamps that each side has used. */
static uint64_t stamps[2][2][PACKETS];

static void prepare_nothing(void)
{
}

static void confirm(const struct side *side, uint64_t stamp)
{
	uint8_t bytes[sizeof(struct pv_receipt) + PROOF_LEN] = { 0 };
	struct pv_receipt *receipt = (struct pv_receipt *)bytes;
	const struct pv_packet payload = { .data = bytes,
					   .len = sizeof(bytes),
					   .session = side->worker->snapshot->sessions[0] };

	pv_put64(&receipt->stamp, stamp);
	pv_store(receipt->proof, stamp / PV_MAX_WORKERS, PROOF_LEN);
	if (pv_confirm_store_match(side->worker->confirm_store, &payload, PROOF_LEN) != PV_CONSUMED)
		abort();
}

/*
 * Each side gets receipts for the packets that both sent in the round before, while its new packets
 * evict those. In every fourth round the old packets time out too.
 */
static void send_and_confirm(struct side *side, unsigned int round)
{
	struct pv_worker *worker = side->worker;

	pv_stamper_sync(&worker->stamper, &worker->snapshot->settings.timing, rig.now_ns);
	for (unsigned int i = 0; i < PACKETS; i++) {
		const uint64_t stamp = pv_stamper_next(&worker->stamper);

		for (unsigned int sender = 0; round != 0 && sender < 2; sender++)
			confirm(side, stamps[(round - 1) % 2][sender][PACKETS - 1 - i]);
		pv_store(pv_confirm_store_add(worker->confirm_store, worker->snapshot->sessions[0],
					      stamp),
			 stamp / PV_MAX_WORKERS, PROOF_LEN);
		pv_confirm_store_publish(worker->confirm_store);
		stamps[round % 2][side - sides][i] = stamp;
		if (round % 4 == 0 && i == PACKETS / 4)
			pv_confirm_store_expire(worker->confirm_store, rig.now_ns);
	}
}

static void each_sent_packet_ends_under_one_outcome(void **state)
{
	(void)state;
	rig_up(&rig, "epic-l3", 1, "confirm_store=64", "confirm_timeout=50ms");
	race(0, prepare_nothing, send_and_confirm);
	for (struct side *side = sides; side < sides + 2; side++)
		pv_confirm_store_expire(side->worker->confirm_store, rig.now_ns + PV_NS_PER_S);
	assert_int_equal(BOTH(worker->counters->confirmed) + BOTH(worker->counters->evicted) +
				 BOTH(worker->counters->timed_out),
			 2 * ROUNDS * PACKETS);
	assert_int_equal(BOTH(worker->counters->confirmed) + BOTH(worker->counters->unmatched),
			 4 * (ROUNDS - 1) * PACKETS);
	assert_int_equal(BOTH(worker->counters->mismatched), 0);
	assert_true(BOTH(worker->counters->confirmed) > 0);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(two_workers_with_the_same_packets_deliver_and_log_each_once),
		TEST(each_sent_packet_ends_under_one_outcome),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

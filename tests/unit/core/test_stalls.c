/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the tables that workers share without a lock, by stalling a worker at each access in turn.
 */
#include "core/replay.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/stall.h"
#include "util/memory.h"

/* The time after which the replay filter uses a table again, and the laps that it tells apart. */
#define LAP_NS (34 * PV_NS_PER_S / 8)
#define LAPS 127U

struct filter_scene {
	struct pv_replay *replay;
	uint32_t lap;	    /* of the stalled worker */
	uint32_t laps_lost; /* by it */
	uint32_t bursts;    /* that the other worker has in its last lap */
	unsigned int passed_late;
};

/* Returns how many packets of a burst pass. The burst and the lap name the packets. */
static unsigned int offer(struct pv_replay *replay, uint32_t lap, uint32_t burst)
{
	struct pv_packet packets[PV_BURST];
	struct pv_batch batch = { .n = PV_BURST, .live = pv_first_bits(PV_BURST) };

	for (unsigned int i = 0; i < PV_BURST; i++) {
		batch.packet[i] = &packets[i];
		batch.identity[i] = (uint64_t)lap << 32 | (burst * PV_BURST + i);
		batch.stamp[i] = pv_stamp_at(RIG_START_NS + lap * LAP_NS);
	}
	pv_replay_filter(replay, &batch);
	return (unsigned int)__builtin_popcount(batch.live);
}

static void offer_late(void *context)
{
	struct filter_scene *scene = context;

	scene->passed_late = offer(scene->replay, scene->lap, 0);
}

/* The other worker has a burst in every lap, and fills half of the table in the last. */
static void move_on(void *context)
{
	const struct filter_scene *scene = context;
	const uint32_t last = scene->lap + scene->laps_lost;

	for (uint32_t lap = scene->lap + 1; lap < last; lap++)
		assert_int_equal(offer(scene->replay, lap, 0), PV_BURST);
	for (uint32_t burst = 0; burst < scene->bursts; burst++)
		assert_int_equal(offer(scene->replay, last, burst), PV_BURST);
}

/*
 * If @copies, the stalled worker has copies of packets that have passed. Otherwise it is the first
 * in its lap, and so also sweeps the table, which is full of old entries.
 */
static void stall_in_the_filter(uint32_t laps_lost, bool copies)
{
	static const uint64_t seed[2] = { 0x452821e638d01377, 0xbe5466cf34e90c6c };
	struct filter_scene scene = { .lap = 40, .laps_lost = laps_lost, .bursts = 24 };
	struct stall stall = { .stalled = offer_late, .meanwhile = move_on, .context = &scene };
	unsigned int point = 0;

	for (bool stalled = true; stalled; point++) {
		stall_watch_next_region(&stall);
		scene.replay = pv_replay_new(&PV_TIMING_DEFAULT, 4000, seed, false);
		assert_non_null(scene.replay);
		for (uint32_t lap = 0; lap < scene.lap + copies; lap++)
			for (uint32_t burst = 0; burst < (lap == 0 ? scene.bursts : 1); burst++)
				assert_int_equal(offer(scene.replay, lap, burst), PV_BURST);
		stalled = stall_at(&stall, point);
		if (copies || !stalled)
			assert_int_equal(scene.passed_late, copies ? 0 : PV_BURST);
		for (uint32_t burst = 0; stalled && burst < scene.bursts; burst++)
			assert_int_equal(offer(scene.replay, scene.lap + laps_lost, burst), 0);
		pv_replay_free(scene.replay);
	}
	assert_true(point > 1);
}

static const uint32_t lengths_of_stalls[] = { 1, 2, 40, LAPS - 40, LAPS - 1, LAPS, LAPS + 1 };

static void a_stalled_worker_erases_nothing_of_a_later_lap(void **state)
{
	(void)state;
	for (size_t i = 0; i < PV_COUNT(lengths_of_stalls); i++)
		stall_in_the_filter(lengths_of_stalls[i], false);
}

static void a_stalled_worker_passes_no_copy_whose_original_is_forgotten(void **state)
{
	(void)state;
	for (size_t i = 0; i < PV_COUNT(lengths_of_stalls); i++)
		stall_in_the_filter(lengths_of_stalls[i], true);
}

/* So large that each column of the store has pages of its own. */
#define STORE 1024U
#define PROOF_LEN 3U

/* A source with two sessions and two workers. The first worker has sent one packet. */
struct store_scene {
	struct rig rig;
	struct pv_worker *sender, *other;
	uint64_t stamp;
	uint64_t sent_later;
	void (*first)(struct store_scene *scene);
	void (*second)(struct store_scene *scene);
};

static const struct pv_session *session_of(const struct store_scene *scene, uint32_t index)
{
	return scene->rig.nodes.node[0]->state.sessions[index];
}

/* Each packet's proof is made of the low bits of its stamp. */
static void write_proof(uint8_t *proof, uint64_t stamp)
{
	pv_store(proof, stamp / PV_MAX_WORKERS + 1, PROOF_LEN);
}

static uint64_t add(struct store_scene *scene, uint32_t session)
{
	const uint64_t stamp = pv_stamper_next(&scene->sender->stamper);

	write_proof(pv_confirm_store_add(scene->sender->confirm_store, session_of(scene, session),
					 stamp),
		    stamp);
	pv_confirm_store_publish(scene->sender->confirm_store);
	return stamp;
}

static void confirm(struct store_scene *scene, struct pv_worker *worker, uint32_t session,
		    uint64_t stamp)
{
	uint8_t bytes[sizeof(struct pv_receipt) + PROOF_LEN] = { 0 };
	struct pv_receipt *receipt = (struct pv_receipt *)bytes;
	const struct pv_packet payload = { .data = bytes,
					   .len = sizeof(bytes),
					   .session = session_of(scene, session) };

	pv_put64(&receipt->stamp, stamp);
	write_proof(receipt->proof, stamp);
	assert_verdict(pv_confirm_store_match(worker->confirm_store, &payload, PROOF_LEN),
		       PV_CONSUMED);
}

static void sender_gets_the_receipt(struct store_scene *scene)
{
	confirm(scene, scene->sender, 0, scene->stamp);
}

static void other_gets_the_receipt(struct store_scene *scene)
{
	confirm(scene, scene->other, 0, scene->stamp);
}

static void sender_times_out(struct store_scene *scene)
{
	pv_confirm_store_expire(scene->sender->confirm_store, scene->rig.now_ns + 10 * PV_NS_PER_S);
}

static void sender_reuses_the_slot(struct store_scene *scene)
{
	for (; scene->sent_later < STORE; scene->sent_later++)
		add(scene, 1);
}

static void run_first(void *scene)
{
	((struct store_scene *)scene)->first(scene);
}

static void run_second(void *scene)
{
	((struct store_scene *)scene)->second(scene);
}

static void set_up_store(struct store_scene *scene, struct stall *stall)
{
	struct rig *rig = &scene->rig;
	struct pv_error error;

	rig_up(rig, "epic-l3", 1, "confirm_store=1024", "replay=off");
	rig->nodes.params.number = 2;
	rig_connect(rig);
	stall_watch_next_region(stall);
	scene->sender = rig_worker(rig, 0);
	scene->other = pv_worker_new(rig->nodes.node[0], &error);
	assert_non_null(scene->other);
	pv_stamper_sync(&scene->sender->stamper, &scene->sender->snapshot->settings.timing,
			rig->now_ns);
	scene->sent_later = 0;
}

#define TOTAL(scene, session, outcome) \
	((scene)->sender->counters[session].outcome + (scene)->other->counters[session].outcome)

/* Runs @second at each point of @first. Both together get @receipts for the packet. */
static void stall_in_the_store(void (*first)(struct store_scene *),
			       void (*second)(struct store_scene *), unsigned int receipts)
{
	static struct store_scene scene;
	struct stall stall = { .stalled = run_first, .meanwhile = run_second, .context = &scene };
	unsigned int point = 0;

	for (bool stalled = true; stalled; point++) {
		scene.first = first;
		scene.second = second;
		set_up_store(&scene, &stall);
		scene.stamp = add(&scene, 0);
		stalled = stall_at(&stall, point);
		if (!stalled)
			second(&scene);
		assert_int_equal(TOTAL(&scene, 0, confirmed) + TOTAL(&scene, 0, timed_out) +
					 TOTAL(&scene, 0, evicted),
				 1);
		assert_int_equal(TOTAL(&scene, 0, confirmed) + TOTAL(&scene, 0, unmatched),
				 receipts);
		assert_int_equal(TOTAL(&scene, 0, mismatched), 0);

		/* The later packets are all still pending. */
		for (uint64_t i = 1; i <= scene.sent_later; i++)
			confirm(&scene, scene.other, 1, scene.stamp + i * PV_MAX_WORKERS);
		assert_int_equal(TOTAL(&scene, 1, confirmed), scene.sent_later);
		pv_worker_free(scene.other);
		rig_down(&scene.rig);
	}
	assert_true(point > 2);
}

static void a_receipt_that_reaches_two_workers_confirms_one_packet(void **state)
{
	(void)state;
	stall_in_the_store(sender_gets_the_receipt, other_gets_the_receipt, 2);
	stall_in_the_store(other_gets_the_receipt, sender_gets_the_receipt, 2);
}

static void a_packet_is_confirmed_or_times_out(void **state)
{
	(void)state;
	stall_in_the_store(sender_times_out, other_gets_the_receipt, 1);
	stall_in_the_store(other_gets_the_receipt, sender_times_out, 1);
}

static void a_late_receipt_leaves_the_next_packet_in_its_slot_alone(void **state)
{
	(void)state;
	stall_in_the_store(other_gets_the_receipt, sender_reuses_the_slot, 1);
}

static void sender_sends(struct store_scene *scene)
{
	struct wire wire;

	assert_verdict(rig_send_on(&scene->rig, scene->sender, 0, 10, &wire), PV_FORWARD);
}

/* A peer can guess a stamp. Until the proof is written, its slot still holds an older packet's. */
static void a_receipt_ahead_of_its_packet_matches_nothing(void **state)
{
	static struct store_scene scene = { .first = sender_sends,
					    .second = other_gets_the_receipt };
	struct stall stall = { .stalled = run_first, .meanwhile = run_second, .context = &scene };
	unsigned int point = 0;

	(void)state;
	for (bool stalled = true; stalled; point++) {
		set_up_store(&scene, &stall);
		scene.stamp = scene.sender->stamper.next;
		stalled = stall_at(&stall, point);
		assert_int_equal(TOTAL(&scene, 0, unmatched), stalled);
		assert_int_equal(TOTAL(&scene, 0, confirmed) + TOTAL(&scene, 0, mismatched), 0);
		other_gets_the_receipt(&scene);
		assert_int_equal(TOTAL(&scene, 0, mismatched), 1); /* the stamp was right */
		pv_worker_free(scene.other);
		rig_down(&scene.rig);
	}
	assert_true(point > 2);
}

struct log_scene {
	struct pv_audit_log *log;
	struct pv_batch batches[2]; /* of the stalled worker, and of the other */
};

static void log_late(void *context)
{
	struct log_scene *scene = context;

	pv_audit_log_add(scene->log, &scene->batches[0]);
}

static void log_a_lap(void *context)
{
	struct log_scene *scene = context;

	pv_audit_log_add(scene->log, &scene->batches[1]);
}

/* The worker stalls when it has taken its serials, at its first look at a packet. */
static void a_stalled_worker_overwrites_no_later_audit_record(void **state)
{
	static uint8_t bytes[PV_AUDIT_EVIDENCE_LEN];
	static const struct pv_session session;
	struct pv_packet packet = { .data = bytes, .session = &session };
	struct log_scene scene = { .batches = { { .epoch = 1 }, { .epoch = 2 } } };
	const struct stall stall = { pv_region_new(sizeof(packet)), sizeof(packet), log_late,
				     log_a_lap, &scene };
	struct pv_audit_record record;
	struct pv_error error;

	(void)state;
	scene.log = pv_audit_log_open(NULL, PV_BURST, &error);
	assert_non_null(scene.log);
	assert_non_null(stall.region);
	memcpy(stall.region, &packet, sizeof(packet));
	for (unsigned int i = 0; i < PV_BURST; i++) {
		scene.batches[0].packet[i] = stall.region;
		scene.batches[1].packet[i] = &packet;
	}
	scene.batches[0].live = scene.batches[1].live = pv_first_bits(PV_BURST);
	assert_true(stall_at(&stall, 0));
	for (uint64_t serial = PV_BURST + 1; serial <= UINT64_C(2) * PV_BURST; serial++) {
		assert_true(pv_audit_log_get(scene.log, serial, &record));
		assert_int_equal(pv_get64(&record.epoch), 2);
	}
	pv_audit_log_close(scene.log);
	pv_region_free(stall.region, stall.len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stalled_worker_erases_nothing_of_a_later_lap),
		cmocka_unit_test(a_stalled_worker_passes_no_copy_whose_original_is_forgotten),
		cmocka_unit_test(a_receipt_that_reaches_two_workers_confirms_one_packet),
		cmocka_unit_test(a_packet_is_confirmed_or_times_out),
		cmocka_unit_test(a_late_receipt_leaves_the_next_packet_in_its_slot_alone),
		cmocka_unit_test(a_receipt_ahead_of_its_packet_matches_nothing),
		cmocka_unit_test(a_stalled_worker_overwrites_no_later_audit_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

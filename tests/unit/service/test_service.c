/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the loop of a router with a service, against a source that has its keys and cheats.
 *
 *   src ===== r1 ===== dst     the test is both gateways, and the appliance on r1's two other ports
 */
#include <stdlib.h>

#include "core/confirm_sender.h"
#include "dataplane/eal/eal.h"
#include "dataplane/port/ring_port.h"
#include "dataplane/worker/loop.h"
#include "inband/probe.h"
#include "tests/unit/support/rig.h"

enum {
	WEST,
	EAST,
	INSIDE,
	OUTSIDE,
	PORTS
};

#define IP_LEN 200
#define RECEIPT_LEN (sizeof(struct pv_receipt) + PV_BLOCK_LEN)

static const char *const protocols[] = { "opt", "opt-ext", "icing", "atomos-sas" };

static struct rte_mempool *pool;
static struct pv_ring_port ports[PORTS];
static struct pv_link_config links[2];
static struct pv_port_config config;
static struct pv_loop *loop;
static struct rig rig;

static void start(const char *protocol)
{
	struct pv_loop_setup setup = { .port_config = &config,
				       .pool = pool,
				       .clock_ns = &rig.now_ns };
	struct pv_error error;

	rig_nodes(&rig, protocol, 2);
	setup.node = rig.nodes.node[1];
	setup.node->state.settings.has_service = true;
	rig_connect(&rig);
	pv_lab_port_config(&rig.lab, 1, &config, links);
	config.n_ports = PORTS;
	config.service = PV_SERVICE_CONFIG_DEFAULT;
	config.service.n_sides = 2;
	config.service.max_waiting = 64;
	for (int side = 0; side < 2; side++) {
		config.service.sides[side].port = INSIDE + side;
		config.service.ports |= 1U << (INSIDE + side);
		links[side].side = (uint8_t)side;
	}
	for (size_t i = 0; i < PORTS; i++)
		setup.ports[i] = &ports[i].port;
	loop = pv_loop_new(&setup, &error);
	assert_non_null(loop);
}

/* Checks that each frame has been counted once, and that none is left over. */
static void stop(void)
{
	const struct pv_counters *counters = pv_loop_counters(loop);
	uint64_t counted;

	pv_loop_flush(loop);
	counted = counters->service.returned;
	for (size_t i = 0; i < PV_VERDICTS; i++)
		counted += counters->verdict[i];
	assert_int_equal(counters->received, counted);
	assert_int_equal(counters->service.waiting, 0);
	pv_loop_free(loop);
	rig_down(&rig);
	assert_int_equal(rte_mempool_in_use_count(pool), 0);
}

static uint64_t count_of(enum pv_verdict verdict)
{
	return pv_loop_counters(loop)->verdict[verdict];
}

static void put_frame(int port, const struct wire *frame)
{
	assert_int_equal(
		rte_ring_enqueue(ports[port].in, pv_frame_new(pool, frame->bytes, frame->len)), 0);
	while (pv_loop_step(loop) != 0)
		;
}

/* Returns the next frame that has left by @port, without its first @skip bytes, or an empty one. */
static struct wire take_frame(int port, size_t skip)
{
	struct wire wire = { .len = 0 };
	struct rte_mbuf *frame;

	if (rte_ring_dequeue(ports[port].out, (void **)&frame) == 0) {
		wire.len = frame->pkt_len - skip;
		memcpy(wire.bytes, rte_pktmbuf_mtod_offset(frame, void *, skip), wire.len);
		rte_pktmbuf_free(frame);
	}
	return wire;
}

/* Has the gateway on the side of @port wrap @payload in a packet of @kind, with a valid proof. */
static struct wire wrap(int port, enum pv_kind kind, const struct wire *payload)
{
	struct pv_worker *worker = rig_worker(&rig, port == WEST ? 0 : 2);
	const struct pv_session *session = worker->snapshot->sessions[0];
	const uint64_t epoch = pv_epoch_at(&rig.lab.settings.timing, rig.now_ns);
	struct pv_packet packet =
		rig_exact_copy(payload->bytes, payload->len, session->header_len, 0);
	struct pv_batch batch = { .packet = { &packet },
				  .leg = { pv_session_outbound(session, epoch) },
				  .n = 1,
				  .live = 1,
				  .protocol = session->protocol,
				  .state = worker->instances[session->protocol->id]->state,
				  .kind = kind,
				  .now_ns = rig.now_ns,
				  .epoch = epoch };
	struct wire wire;

	packet.session = session;
	packet.verdict = PV_FORWARD;
	/* No function of the pipeline puts a payload of the caller's into a confirmation. */
	if (kind == PV_KIND_CONFIRMATION) {
		pv_stamper_sync(&worker->stamper, &rig.lab.settings.timing, rig.now_ns);
		session->protocol->packet.originate(worker, &batch);
	} else {
		(kind == PV_KIND_DATA ? pv_worker_send : pv_worker_probe)(worker, &packet, 1,
									  rig.now_ns);
	}
	rig_await(&rig, worker, &packet, 1);
	assert_verdict(rig_to_wire(&packet, &wire), PV_FORWARD);
	return wire;
}

/* Hands the router a pathval packet on the link of @port. */
static void arrive(int port, const struct wire *wire)
{
	struct pv_packet packet = rig_exact_copy(wire->bytes, wire->len, PV_MAX_OUTER_LEN, 0);
	struct pv_link_config far = links[port];
	struct pv_link link;
	struct wire frame;

	PV_SWAP(far.form.address, far.form.peer_address);
	pv_link_init(&link, &far, &ports[port].port);
	packet.verdict = pv_link_wrap(&link, &packet);
	assert_verdict(rig_to_wire(&packet, &frame), PV_FORWARD);
	put_frame(port, &frame);
}

static void send_from(int port, enum pv_kind kind, const struct wire *payload)
{
	const struct wire wire = wrap(port, kind, payload);

	arrive(port, &wire);
}

/* Returns an IPv4 packet from the host with the number @host. */
static struct wire ip_packet(uint8_t host)
{
	const struct pv_address from = { { 10, 0, 0, host }, PV_IPV4_LEN };
	const struct pv_address to = { { 10, 0, 1, 1 }, PV_IPV4_LEN };
	struct wire wire = { .len = IP_LEN };

	memcpy(wire.bytes, rig_payload(IP_LEN), IP_LEN);
	pv_ip_write(wire.bytes, &from, &to, IPPROTO_UDP, PV_TTL, IP_LEN - sizeof(struct pv_ipv4));
	return wire;
}

static void assert_nothing_left(void)
{
	for (int port = 0; port < PORTS; port++)
		assert_int_equal(take_frame(port, 0).len, 0);
}

/* Checks that the router drops a packet with @payload as @verdict, and shows it to nobody. */
static void assert_stopped(enum pv_kind kind, const struct wire *payload, enum pv_verdict verdict)
{
	const uint64_t before = count_of(verdict);

	send_from(WEST, kind, payload);
	assert_int_equal(count_of(verdict), before + 1);
	assert_nothing_left();
}

static void assert_passes_unseen(enum pv_kind kind, const struct wire *payload)
{
	send_from(WEST, kind, payload);
	assert_int_not_equal(take_frame(EAST, 0).len, 0);
	assert_nothing_left();
}

static void a_packet_gets_its_proof_only_when_it_comes_back(void **state)
{
	const struct wire payload = ip_packet(1);

	(void)state;
	for (size_t i = 0; i < 2 * PV_COUNT(protocols); i++) {
		const int from = i % 2 ? EAST : WEST, to = !from;
		struct wire shown, wire;
		struct fate fate;

		start(protocols[i / 2]);
		send_from(from, PV_KIND_DATA, &payload);
		shown = take_frame(INSIDE + from, 0);
		assert_nothing_left();
		assert_int_equal(shown.len, sizeof(struct pv_ether) + IP_LEN);
		assert_memory_equal(shown.bytes + sizeof(struct pv_ether), payload.bytes, IP_LEN);

		shown.bytes[shown.len - 1] ^= 1;
		put_frame(INSIDE + to, &shown);
		assert_int_equal(count_of(PV_DROP_SERVICE_MISMATCH), 1);
		assert_nothing_left();

		shown.bytes[shown.len - 1] ^= 1;
		shown.bytes[sizeof(struct pv_ether) + offsetof(struct pv_ipv4, ttl)]--;
		shown.len += 10; /* an Ethernet trailer */
		put_frame(INSIDE + to, &shown);
		wire = take_frame(to, sizeof(struct pv_outer));
		wire.egress = (uint16_t)(to + 1);
		fate = to == EAST ? rig_travel(&rig, &wire, 2) : rig_travel_back(&rig, &wire, 0);
		assert_verdict(fate.verdict, PV_DELIVER);
		assert_memory_equal(wire.bytes, payload.bytes, IP_LEN);

		/* The same again comes too late. */
		send_from(from, PV_KIND_DATA, &payload);
		shown = take_frame(INSIDE + from, 0);
		rig.now_ns += config.service.timeout_ns;
		pv_loop_step(loop);
		put_frame(INSIDE + to, &shown);
		assert_int_equal(count_of(PV_DROP_SERVICE_DROPPED), 1);
		assert_int_equal(count_of(PV_DROP_SERVICE_MISMATCH), 2);
		assert_nothing_left();
		stop();
	}
}

static void the_appliance_is_shown_no_decoy_and_nothing_rides_past_it(void **state)
{
	(void)state;
	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		struct wire payload = ip_packet(1), wire;
		enum pv_verdict verdict;

		start(protocols[i]);
		wire = wrap(WEST, PV_KIND_DATA, &payload);
		wire.bytes[wire.len - 1] ^= 1;
		arrive(WEST, &wire);
		assert_int_equal(count_of(PV_DROP_BAD_PAYLOAD) + count_of(PV_DROP_BAD_HARDENER), 1);
		assert_nothing_left();

		/*
		 * On another link, the packet would get the trust that the appliance has in that
		 * one.
		 */
		wire = wrap(WEST, PV_KIND_DATA, &payload);
		rig_burst(&rig, rig_worker(&rig, 1), PV_LAB_EAST + 1, &wire, &verdict, 1);
		assert_true(verdict == PV_DROP_WRONG_INGRESS || verdict == PV_DROP_BAD_PROOF);

		assert_stopped(PV_KIND_PROBE, &payload, PV_DROP_SERVICE_UNFIT);
		payload.len++;
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_SERVICE_UNFIT);
		payload.len -= 2;
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_TRUNCATED);
		payload.len = PV_SERVICE_MTU + 1;
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_TOO_BIG);
		payload = ip_packet(1);
		payload.bytes[offsetof(struct pv_ipv4, checksum)]++;
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_BAD_IP);
		payload.bytes[offsetof(struct pv_ipv4, destination)] = 224;
		pv_ipv4_set_checksum((struct pv_ipv4 *)payload.bytes);
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_NOT_ROUTABLE);
		payload.bytes[0] = 0x55;
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_NOT_IP);
		payload.len = 0;
		assert_stopped(PV_KIND_DATA, &payload, PV_DROP_NOT_IP);
		stop();
	}
}

static struct wire probe_of(enum pv_probe_type type, size_t len)
{
	struct wire wire = { .bytes = { (uint8_t)type }, .len = len };

	pv_put16(&((struct pv_tagged_probe *)wire.bytes)->len, (uint16_t)len);
	return wire;
}

static void probes_and_confirmations_pass_only_in_their_exact_form(void **state)
{
	const size_t plain = sizeof(struct pv_tagged_probe);
	struct wire payload;

	(void)state;
	start("opt-ext");
	for (unsigned int type = PV_PROBE_QUESTION; type <= PV_PROBE_TRIAL_ANSWER; type++) {
		const enum pv_kind kind = type >= PV_PROBE_TRIAL ? PV_KIND_DATA : PV_KIND_PROBE;

		payload = probe_of(type, type >= PV_PROBE_SIZE ? 1000 : plain);
		if (type == PV_PROBE_REQUEST || type == PV_PROBE_GRANT)
			assert_stopped(kind, &payload, PV_DROP_SERVICE_UNFIT);
		else
			assert_passes_unseen(kind, &payload);
		payload = probe_of(type, plain + 1);
		payload.bytes[plain] = type >= PV_PROBE_SIZE;
		assert_stopped(kind, &payload, PV_DROP_SERVICE_UNFIT);
	}
	payload = probe_of(PV_PROBE_QUESTION, sizeof(struct pv_probe)); /* of release 0.1 */
	assert_passes_unseen(PV_KIND_PROBE, &payload);

	payload = (struct wire){ .len = 2 * RECEIPT_LEN };
	pv_put64((pv_be64 *)payload.bytes, pv_stamp_at(rig.now_ns));
	assert_stopped(PV_KIND_CONFIRMATION, &payload, PV_DROP_SERVICE_UNFIT);
	pv_put64((pv_be64 *)(payload.bytes + RECEIPT_LEN),
		 pv_stamp_at(rig.now_ns + 9 * PV_NS_PER_S));
	assert_stopped(PV_KIND_CONFIRMATION, &payload, PV_DROP_SERVICE_UNFIT);
	pv_put64((pv_be64 *)(payload.bytes + RECEIPT_LEN), pv_stamp_at(rig.now_ns));
	assert_passes_unseen(PV_KIND_CONFIRMATION, &payload);
	payload.len--;
	assert_stopped(PV_KIND_CONFIRMATION, &payload, PV_DROP_SERVICE_UNFIT);
	payload.len++;
	payload.bytes[offsetof(struct pv_receipt, flags)] = 2;
	assert_stopped(PV_KIND_CONFIRMATION, &payload, PV_DROP_SERVICE_UNFIT);
	stop();
}

static void a_protocol_that_cannot_bind_the_payload_does_not_pass(void **state)
{
	const struct wire payload = ip_packet(1);

	(void)state;
	start("epic-l3");
	assert_stopped(PV_KIND_DATA, &payload, PV_DROP_REFUSED);
	stop();
}

static void a_flood_that_the_appliance_drops_keeps_no_packet_out(void **state)
{
	const struct wire blocked = ip_packet(1), allowed = ip_packet(2);
	struct wire shown;

	(void)state;
	start("opt");
	for (unsigned int i = 0; i < 200; i++) {
		send_from(WEST, PV_KIND_DATA, &blocked);
		assert_int_not_equal(take_frame(INSIDE, 0).len, 0);
	}
	assert_int_equal(pv_loop_counters(loop)->service.waiting, 64);
	send_from(WEST, PV_KIND_DATA, &allowed);
	shown = take_frame(INSIDE, 0);
	put_frame(OUTSIDE, &shown);
	assert_int_not_equal(take_frame(EAST, 0).len, 0);
	assert_int_equal(count_of(PV_DROP_SERVICE_FULL), 201 - 64);
	assert_nothing_left();
	stop();
}

static int start_dpdk(void **state)
{
	struct pv_error error;
	int ret = pv_eal_start_private(0, NULL, 0, &error);

	(void)state;
	pool = ret == 0 ? pv_pool_new(256, 4096, &error) : NULL;
	for (size_t i = 0; pool != NULL && i < PORTS; i++)
		ret |= pv_ring_port_open(&ports[i], pool, &error);
	return pool != NULL ? ret : -1;
}

static int stop_dpdk(void **state)
{
	(void)state;
	for (size_t i = 0; i < PORTS; i++)
		pv_ring_port_close(&ports[i]);
	pv_eal_stop();
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_packet_gets_its_proof_only_when_it_comes_back),
		cmocka_unit_test(the_appliance_is_shown_no_decoy_and_nothing_rides_past_it),
		cmocka_unit_test(probes_and_confirmations_pass_only_in_their_exact_form),
		cmocka_unit_test(a_protocol_that_cannot_bind_the_payload_does_not_pass),
		cmocka_unit_test(a_flood_that_the_appliance_drops_keeps_no_packet_out),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}

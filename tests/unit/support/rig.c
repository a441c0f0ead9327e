/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the path in memory that rig.h describes, and moves packets along it. */
#include <ftw.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "tests/unit/support/rig.h"
#include "tests/unit/support/seeded_keys.h"

#define must(call)                                     \
	do {                                           \
		if (!(call))                           \
			fail_msg("%s", error.message); \
	} while (0)

/*
 * Short MACs and the replay filter's fingerprints match by chance now and then. With the same keys
 * in every run, a test does not fail by chance, and a failure can be repeated.
 */
__attribute__((constructor)) static void seed_keys(void)
{
	const char *seed = getenv("PATHVAL_TEST_SEED");

	rig_seed_keys(seed != NULL ? strtoull(seed, NULL, 10) : 0);
}

const struct pv_protocol *rig_protocol(const char *name)
{
	struct pv_error error;
	const struct pv_protocol *protocol = pv_protocol_find(name, &error);

	must(protocol != NULL);
	return protocol;
}

void rig_nodes_with(struct rig *rig, const char *protocol, unsigned int hops, ...)
{
	struct pv_error error;
	const char *assignment;
	va_list args;

	*rig = (struct rig){ .now_ns = RIG_START_NS };
	pv_lab_init(&rig->lab, rig_protocol(protocol), hops);
	rig->lab.settings.replay_rate = 10000;
	rig->lab.settings.confirm_store = 4096;
	rig->lab.settings.audit_records = 256;
	rig->lab.settings.allow_forgeable = true;
	va_start(args, hops);
	while ((assignment = va_arg(args, const char *)) != NULL)
		must(pv_lab_set(&rig->lab, assignment, &error) == 0);
	va_end(args);
	must(pv_lab_nodes_init(&rig->nodes, &rig->lab,
			       pv_epochs_from(&rig->lab.settings.timing, rig->now_ns, 2),
			       &error) == 0);
}

void rig_connect(struct rig *rig)
{
	struct pv_error error;

	must(pv_lab_nodes_connect(&rig->nodes, &error) == 0);
}

void rig_grants(const struct rig *rig, const struct pv_leg *leg, struct pv_grants *grants)
{
	struct pv_error error;
	unsigned int refuser;

	must(pv_grants_make(grants, rig->nodes.grantors, leg, &refuser, &error) == 0);
}

void rig_down(struct rig *rig)
{
	for (size_t hop = 0; hop < PV_COUNT(rig->worker); hop++)
		pv_worker_free(rig->worker[hop]);
	pv_lab_nodes_clear(&rig->nodes);
}

struct pv_worker *rig_worker(struct rig *rig, unsigned int hop)
{
	struct pv_error error;

	if (rig->worker[hop] == NULL)
		must((rig->worker[hop] = pv_worker_new(rig->nodes.node[hop], &error)) != NULL);
	return rig->worker[hop];
}

uint64_t rig_random(uint64_t *seed)
{
	return pv_splitmix64(seed);
}

void rig_fill(uint64_t *seed, void *out, size_t len)
{
	for (size_t i = 0; i < len; i++)
		((uint8_t *)out)[i] = (uint8_t)rig_random(seed);
}

const uint8_t *rig_payload(size_t len)
{
	static uint8_t payload[sizeof(((struct wire *)NULL)->bytes)];
	uint64_t seed = len;

	rig_fill(&seed, payload, len);
	return payload;
}

struct pv_packet rig_exact_copy(const uint8_t *bytes, size_t len, size_t headroom, size_t tailroom)
{
	size_t spare = headroom + len == 0;
	uint8_t *buffer = malloc(spare + headroom + len + tailroom);

	if (buffer == NULL)
		abort();
	return (struct pv_packet){
		.data = memcpy(buffer + spare + headroom, bytes, len),
		.buffer = buffer,
		.len = (uint32_t)len,
		.headroom = (uint16_t)headroom,
		.tailroom = (uint16_t)tailroom,
		.verdict = UINT16_MAX,
	};
}

enum pv_verdict rig_to_wire(const struct pv_packet *packet, struct wire *wire)
{
	assert_non_null(pv_verdict_name(packet->verdict));
	assert_in_range(packet->len, 0, sizeof(wire->bytes));
	memcpy(wire->bytes, packet->data, packet->len);
	wire->len = packet->len;
	wire->egress = packet->interface;
	wire->flow = packet->flow;
	if (packet->verdict != PV_HELD)
		free(packet->buffer);
	return packet->verdict;
}

void rig_await(struct rig *rig, struct pv_worker *worker, struct pv_packet *packets, unsigned int n)
{
	struct pv_packet back[PV_BURST];

	for (unsigned int i = 0; !worker->snapshot->settings.defers_slow_work && i < n; i++) {
		while (packets[i].verdict == PV_HELD) {
			unsigned int count = pv_worker_flush(worker, back, rig->now_ns);

			assert_int_not_equal(count, 0);
			for (unsigned int k = 0; k < count * n; k++)
				if (back[k / n].buffer == packets[k % n].buffer)
					packets[k % n] = back[k / n];
		}
	}
}

enum pv_verdict rig_send_on(struct rig *rig, struct pv_worker *worker, uint32_t session, size_t len,
			    struct wire *wire)
{
	const struct pv_session *on = worker->snapshot->sessions[session];
	struct pv_packet packet = rig_exact_copy(rig_payload(len), len, pv_session_headroom(on), 0);

	packet.session = on;
	pv_worker_send(worker, &packet, 1, rig->now_ns);
	rig_await(rig, worker, &packet, 1);
	return rig_to_wire(&packet, wire);
}

struct wire rig_send(struct rig *rig)
{
	struct wire wire;

	assert_verdict(rig_send_on(rig, rig_worker(rig, 0), 0, RIG_PAYLOAD_LEN, &wire), PV_FORWARD);
	return wire;
}

void rig_burst(struct rig *rig, struct pv_worker *worker, uint16_t interface, struct wire *wires,
	       enum pv_verdict *verdicts, unsigned int n)
{
	struct pv_packet packets[PV_BURST];

	for (unsigned int i = 0; i < n; i++) {
		packets[i] = rig_exact_copy(wires[i].bytes, wires[i].len, 0, 0);
		packets[i].interface = interface;
	}
	pv_worker_receive(worker, packets, n, rig->now_ns);
	rig_await(rig, worker, packets, n);
	for (unsigned int i = 0; i < n; i++) {
		/* Validation changes no byte. */
		if (packets[i].verdict >= PV_DROP_FIRST && wires[i].len != 0)
			assert_memory_equal(packets[i].buffer, wires[i].bytes, wires[i].len);
		verdicts[i] = rig_to_wire(&packets[i], &wires[i]);
	}
}

enum pv_verdict rig_at(struct rig *rig, unsigned int hop, struct wire *wire)
{
	enum pv_verdict verdict;

	rig_burst(rig, rig_worker(rig, hop), PV_LAB_WEST, wire, &verdict, 1);
	return verdict;
}

void rig_advance(struct rig *rig, struct wire *wire, unsigned int first, unsigned int stop)
{
	for (unsigned int hop = first; hop < stop; hop++) {
		assert_verdict(rig_at(rig, hop, wire), PV_FORWARD);
		assert_int_equal(wire->egress, PV_LAB_EAST);
	}
}

struct fate rig_travel(struct rig *rig, struct wire *wire, unsigned int first)
{
	struct fate fate = { first, rig_at(rig, first, wire) };

	while (fate.verdict == PV_FORWARD)
		fate.verdict = rig_at(rig, ++fate.hop, wire);
	return fate;
}

struct fate rig_travel_back(struct rig *rig, struct wire *wire, unsigned int first)
{
	struct fate fate = { first + 1, PV_FORWARD };

	while (fate.verdict == PV_FORWARD) {
		assert_int_equal(wire->egress, PV_LAB_WEST);
		rig_burst(rig, rig_worker(rig, --fate.hop), PV_LAB_EAST, wire, &fate.verdict, 1);
	}
	return fate;
}

unsigned int rig_poll(struct rig *rig, unsigned int hop, bool flush, struct wire *wires,
		      unsigned int max)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n = (flush ? pv_worker_flush : pv_worker_poll)(rig_worker(rig, hop), packets,
								    rig->now_ns);

	assert_in_range(n, 0, max);
	for (unsigned int i = 0; i < n; i++)
		assert_verdict(rig_to_wire(&packets[i], &wires[i]), PV_FORWARD);
	return n;
}

unsigned int rig_confirm(struct rig *rig)
{
	static struct wire wires[PV_BURST];
	unsigned int n, total = 0;

	while ((n = rig_poll(rig, rig->lab.hops, true, wires, PV_BURST)) != 0) {
		for (unsigned int i = 0; i < n; i++, total++) {
			struct fate fate = rig_travel_back(rig, &wires[i], rig->lab.hops - 1);

			assert_verdict(fate.verdict, PV_CONSUMED);
		}
	}
	return total;
}

enum pv_finding rig_audit(struct rig *rig, bool by_source, uint64_t serial)
{
	const struct pv_audit_log *log = rig_worker(rig, rig->lab.hops)->snapshot->audit_log;
	struct pv_auditor auditor = pv_lab_nodes_auditor(&rig->nodes, by_source, rig->now_ns);
	enum pv_finding finding = PV_FINDINGS;
	struct pv_audit_record record;
	struct pv_error error;

	if (pv_audit_log_get(log, serial, &record))
		must(pv_auditor_judge(&auditor, &record, &finding, &error) == 0);
	pv_auditor_clear(&auditor);
	return finding;
}

uint64_t rig_counter(struct rig *rig, unsigned int hop, const char *name)
{
	const struct pv_protocol *protocol = rig->lab.protocol;

	for (unsigned int i = 0; i < protocol->n_counters; i++)
		if (strcmp(protocol->counters[i], name) == 0)
			return rig_worker(rig, hop)->instances[protocol->id]->counters[i];
	fail_msg("no counter %s", name);
	return 0;
}

const struct pv_session_counters *rig_counters(struct rig *rig)
{
	return &rig_worker(rig, 0)->counters[0];
}

void assert_delivered(struct fate fate, const struct wire *wire, size_t len)
{
	assert_verdict(fate.verdict, PV_DELIVER);
	assert_int_equal(wire->len, len);
	assert_memory_equal(wire->bytes, rig_payload(len), len);
}

struct pv_block reference_mac(const struct pv_block *key, const void *message, size_t len)
{
	EVP_CIPHER_CTX *ctx = EVP_CIPHER_CTX_new();
	struct pv_block tag = { { 0 } };
	int written;

	assert_true(EVP_EncryptInit_ex(ctx, EVP_aes_128_cbc(), NULL, key->bytes, tag.bytes));
	for (size_t at = 0; at < len; at += PV_BLOCK_LEN) {
		uint8_t block[PV_BLOCK_LEN] = { 0 };

		memcpy(block, (const uint8_t *)message + at, PV_MIN(len - at, PV_BLOCK_LEN));
		assert_true(EVP_EncryptUpdate(ctx, tag.bytes, &written, block, PV_BLOCK_LEN));
	}
	EVP_CIPHER_CTX_free(ctx);
	return tag;
}

struct pv_block reference_blocks(struct pv_block key, const struct pv_block *blocks, size_t count)
{
	return reference_mac(&key, blocks, count * sizeof(*blocks));
}

struct pv_block reference_epoch_key(const struct rig *rig, unsigned int hop, uint8_t purpose)
{
	struct pv_block input = { { 0x01, rig->lab.protocol->id, purpose } };

	pv_put64((pv_be64 *)&input.bytes[8], rig->now_ns / PV_NS_PER_S / 86400);
	return reference_blocks(rig->nodes.node[hop]->identity.root, &input, 1);
}

struct pv_block labelled(uint8_t label, size_t at, const void *bytes, size_t len)
{
	struct pv_block block = { { label } };

	memcpy(block.bytes + at, bytes, len);
	return block;
}

struct pv_block reference_stamped(const uint8_t *header)
{
	struct pv_block block = labelled(0, 0, header, 16);

	block.bytes[4] = 0;
	return block;
}

struct pv_block reference_agreed(const struct rig *rig, unsigned int a, unsigned int b,
				 const char *purpose)
{
	const struct pv_identity *own = &rig->nodes.node[a]->identity;
	const uint8_t *keys[2] = { own->public_key.exchange,
				   rig->nodes.node[b]->identity.public_key.exchange };
	const bool swap = memcmp(keys[0], keys[1], 32) > 0;
	uint8_t text[256], *at = mempcpy(text, purpose, strlen(purpose));

	at = mempcpy(mempcpy(at, keys[swap], 32), keys[!swap], 32);
	assert_int_equal(crypto_scalarmult(at, own->exchange, keys[1]), 0);
	EVP_Digest(text, (size_t)(at + 32 - text), text, NULL, EVP_sha256(), NULL);
	return labelled(0, 0, text, 16);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info;
	(void)type;
	(void)walk;
	return remove(path);
}

int rig_remove_folder(const char *folder)
{
	return nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

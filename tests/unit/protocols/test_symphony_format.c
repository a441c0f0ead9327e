/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests Symphony's bytes against docs/reference/symphony.md, by making them with OpenSSL alone. The
 * same code then plays a dishonest router.
 */
#include <openssl/sha.h>

#include "tests/unit/support/stream.h"

#define HOPS 4
#define PR_FRONT_LEN 87

/* A group as the page describes it. */
struct group {
	unsigned int size;
	unsigned int former;
	uint8_t common[8];
	struct pv_block session_id;
	uint8_t tag[4];
	uint8_t stamp[8];
	struct wire payloads[16];
	uint8_t tails[16][24];
};

static bool regroups(const struct rig *rig)
{
	return rig->lab.protocol->id == 13;
}

/* Returns K_i, or the pairwise key that replaces it when a router forms the group. */
static struct pv_block key_of(const struct rig *rig, const struct group *group, unsigned int former,
			      unsigned int i)
{
	const struct pv_block input[] = { { { 0x40 } }, group->session_id };

	return reference_blocks(former == 0
					? reference_epoch_key(rig, i, 0)
					: reference_agreed(rig, former, i, "pathval 1 symphony-pr"),
				input, 2);
}

/*
 * Writes delta inside the layers of the nodes in @order, which has the innermost first and ends
 * with 0.
 */
static void write_epsilon(const struct rig *rig, struct group *group, size_t k,
			  const unsigned int *order)
{
	const struct wire *payload = &group->payloads[k];
	struct pv_block input[5] = { { { 0x45 } },
				     labelled(0, 0, group->common, 8),
				     group->session_id };
	struct pv_block epsilon;

	input[1].bytes[4] = 0;
	pv_put16((pv_be16 *)&input[1].bytes[6], (uint16_t)payload->len);
	memcpy(input[1].bytes + 8, group->tails[k], 8);
	SHA256(payload->bytes, payload->len, (uint8_t *)&input[3]);
	epsilon = reference_blocks(key_of(rig, group, 0, HOPS), input, 5);
	for (; *order != 0; order++) {
		struct pv_block layer = { { 0x44 } };

		layer = reference_blocks(key_of(rig, group, 0, *order), &layer, 1);
		epsilon = reference_blocks(layer, &epsilon, 1);
	}
	memcpy(group->tails[k] + 8, &epsilon, sizeof(epsilon));
}

struct proofs {
	uint8_t data_hash[32];
	struct pv_block sigma[HOPS + 1];
	struct pv_block v[HOPS + 1];
};

static struct proofs prove(const struct rig *rig, const struct group *group)
{
	struct pv_block h[6] = { { { 0x41, (uint8_t)group->former, (uint8_t)group->size } },
				 labelled(0, 0, group->common, 6),
				 group->session_id };
	struct proofs out = { 0 };
	uint8_t digests[16][32];

	for (size_t k = 0; k < group->size; k++)
		SHA256(group->payloads[k].bytes, group->payloads[k].len, digests[k]);
	SHA256(digests[0], sizeof(digests[0]) * group->size, out.data_hash);
	memcpy(h[0].bytes + 4, group->tag, 4);
	h[1].bytes[4] = 0;
	memcpy(h[1].bytes + 8, group->stamp, 8);
	memcpy(&h[3], out.data_hash, 32);
	out.sigma[group->former] = reference_blocks(key_of(rig, group, group->former, HOPS), h, 5);
	h[0].bytes[0] = 0x42;
	for (unsigned int i = group->former + 1; i <= HOPS; i++) {
		const struct pv_block step[] = { { { 0x43 } }, out.sigma[i - 1] };

		h[5] = out.sigma[i - 1];
		out.v[i] = reference_blocks(key_of(rig, group, group->former, i), h, 6);
		out.sigma[i] = reference_blocks(key_of(rig, group, group->former, i), step, 2);
	}
	return out;
}

/* Builds packet @k of a group as it arrives at node @hop. */
static struct wire packet_of(const struct rig *rig, const struct group *group, size_t k,
			     unsigned int hop)
{
	const struct proofs proofs = prove(rig, group);
	const size_t share = 16 / group->size, len = regroups(rig) ? 16 : share;
	const size_t offset = regroups(rig) ? 0 : k * share;
	struct wire wire;
	uint8_t *at = mempcpy(wire.bytes, group->common, 8);

	wire.bytes[4] = (uint8_t)hop;
	pv_put16((pv_be16 *)&wire.bytes[6], (uint16_t)group->payloads[k].len);
	at = mempcpy(mempcpy(at, &group->session_id, 16), group->tag, 4);
	*at++ = (uint8_t)group->size;
	*at++ = (uint8_t)k;
	if (regroups(rig))
		*at++ = (uint8_t)group->former;
	if (regroups(rig) || k == 0)
		at = mempcpy(at, group->stamp, 8);
	at = mempcpy(at, proofs.data_hash + 2 * offset, 2 * len);
	at = mempcpy(at, proofs.sigma[hop - 1].bytes + offset, len);
	for (size_t i = 1; i <= HOPS; i++)
		at = mempcpy(at, proofs.v[i].bytes + k * share, share);
	if (regroups(rig))
		at = mempcpy(at, group->tails[k], 24);
	at = mempcpy(at, group->payloads[k].bytes, group->payloads[k].len);
	wire.len = (size_t)(at - wire.bytes);
	return wire;
}

/* Takes from real packets what their maker was free to choose. */
static void read_choices(const struct rig *rig, struct group *group, const struct wire *wires,
			 unsigned int size, unsigned int former)
{
	struct pv_leg leg;

	pv_leg_init(&leg, &rig->nodes.params, false, rig->nodes.epochs.first);
	*group = (struct group){
		.size = size,
		.former = former,
		.common = { 1, rig->lab.protocol->id, 0, leg.epoch % 16, 0, HOPS },
		.session_id = pv_leg_session_id(&leg),
	};
	memcpy(group->tag, wires->bytes + 24, 4);
	memcpy(group->stamp, wires->bytes + 30 + regroups(rig), 8);
	for (uint32_t k = 0; k < size; k++) {
		group->payloads[k] = stream_payload(k);
		memcpy(group->tails[k], wires[k].bytes + PR_FRONT_LEN + HOPS * 16 / size, 8);
	}
}

static void follow_group(struct rig *rig, struct stream *stream, unsigned int former)
{
	const unsigned int size = (unsigned int)stream->n;
	static struct group group;

	read_choices(rig, &group, stream->wires, size, former);
	for (unsigned int hop = former + 1; hop <= HOPS; hop++) {
		unsigned int layers[] = { 4, 3, 2, 1, 0 };

		layers[HOPS + 1 - hop] = 0;
		for (size_t k = 0; k < size; k++) {
			struct wire wanted;

			write_epsilon(rig, &group, k, layers);
			wanted = packet_of(rig, &group, k, hop);
			assert_int_equal(stream->wires[k].len, wanted.len);
			assert_memory_equal(stream->wires[k].bytes, wanted.bytes, wanted.len);
		}
		stream_pass(rig, stream, hop, STREAM_POLL);
	}
	stream_expect(stream, 0, size);
}

static void every_byte_on_every_link_is_as_documented(void **state)
{
	struct stream stream = stream_new();

	(void)state;
	for (unsigned int i = 0; i < 10; i++) {
		struct rig rig;

		rig_up(&rig, i % 2 ? "symphony-pr" : "symphony", HOPS);
		stream_send(&rig, &stream, 0, 0, 0, 1U << i / 2);
		stream_poll(&rig, &stream, 0, STREAM_FLUSH);
		follow_group(&rig, &stream, 0);
		rig_down(&rig);
	}
	stream_free(&stream);
}

static void a_group_that_a_router_has_formed_is_as_documented(void **state)
{
	struct stream stream = stream_new();
	struct rig rig;

	(void)state;
	rig_up(&rig, "symphony-pr", HOPS);
	for (unsigned int former = 1; former < HOPS; former++) {
		stream_send(&rig, &stream, 0, 0, 0, 16);
		for (unsigned int hop = 1; hop <= former; hop++) {
			stream.n = hop == former ? 4 : 16;
			stream_pass(&rig, &stream, hop, STREAM_FLUSH);
		}
		follow_group(&rig, &stream, former);
	}
	stream_free(&stream);
	rig_down(&rig);
}

static size_t header_bytes(const char *protocol, unsigned int m, unsigned int n)
{
	struct stream stream = stream_new();
	size_t total = 0;
	struct rig rig;

	rig_up(&rig, protocol, n);
	stream_send(&rig, &stream, 0, 0, 0, m);
	stream_poll(&rig, &stream, 0, STREAM_FLUSH);
	for (uint32_t k = 0; k < m; k++) {
		const size_t len = stream.wires[k].len - stream_payload(k).len;

		assert_true(len <= pv_session_headroom(rig.nodes.node[0]->state.sessions[0]));
		total += len;
	}
	stream_free(&stream);
	rig_down(&rig);
	return total;
}

static void sizes_are_those_of_table_v(void **state)
{
	static const struct {
		unsigned int m, n, size;
	} table[] = { { 4, 8, 64 },  { 4, 12, 80 }, { 8, 8, 41 },
		      { 8, 12, 49 }, { 16, 8, 30 }, { 16, 12, 34 } };
	enum {
		COMMON_HEADER = 8,
		LONGER_TAG = 3,
		LONGER_STAMP = 4,
		FORMER = 1,
		TAIL = 24
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(table); i++) {
		const size_t m = table[i].m, n = table[i].n;
		const size_t plain = header_bytes("symphony", table[i].m, table[i].n);
		const size_t papers = plain - m * (COMMON_HEADER + LONGER_TAG) - LONGER_STAMP;

		assert_int_equal(papers, 19 * m + 16 * n + 52);
		assert_int_equal(papers / m, table[i].size); /* the table rounds down */
		/* The other packets repeat the stamp, DataHash and sigma. */
		assert_int_equal(header_bytes("symphony-pr", table[i].m, table[i].n),
				 plain + (m - 1) * (8 + 32 + 16) + m * (FORMER + TAIL));
	}
}

/* r2 makes a group of one, which r3 cannot tell from an honest one. */
static enum pv_verdict fate_from_r2(struct rig *rig, struct group *group)
{
	struct wire wire;

	rig->now_ns += PV_NS_PER_MS;
	pv_put64((pv_be64 *)group->stamp, pv_stamp_at(rig->now_ns));
	wire = packet_of(rig, group, 0, 3);
	assert_verdict(rig_at(rig, 3, &wire), PV_FORWARD);
	return rig_at(rig, HOPS, &wire);
}

static void only_the_destination_catches_a_dishonest_router(void **state)
{
	static const unsigned int honest[] = { 4, 3, 0 };
	static struct group group;
	struct wire wire;
	struct rig rig;

	(void)state;
	rig_up(&rig, "symphony-pr", HOPS);
	wire = rig_send(&rig);
	read_choices(&rig, &group, &wire, 1, 2);

	/* A layer is left on, as after a skipped router; or two are in the wrong order. */
	write_epsilon(&rig, &group, 0, (const unsigned int[]){ 4, 3, 2, 1, 0 });
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_BAD_END_PROOF);
	write_epsilon(&rig, &group, 0, (const unsigned int[]){ 3, 4, 0 });
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_BAD_END_PROOF);

	/* r2 makes up a packet, changes one, or makes an old one look new. */
	memset(group.tails[0] + 8, 0x55, 16);
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_BAD_END_PROOF);
	write_epsilon(&rig, &group, 0, honest);
	group.payloads[0].bytes[0] ^= 1;
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_BAD_END_PROOF);
	group.payloads[0].bytes[0] ^= 1;
	group.tails[0][7] ^= 0x40;
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_BAD_END_PROOF);
	group.tails[0][7] ^= 0x40;

	/* r2 sends the real packet, and then sends it again in new groups. */
	assert_verdict(fate_from_r2(&rig, &group), PV_DELIVER);
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_REPLAYED);
	rig.now_ns += 3 * PV_NS_PER_S;
	assert_verdict(fate_from_r2(&rig, &group), PV_DROP_TOO_OLD);
	rig_down(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_byte_on_every_link_is_as_documented),
		cmocka_unit_test(a_group_that_a_router_has_formed_is_as_documented),
		cmocka_unit_test(sizes_are_those_of_table_v),
		cmocka_unit_test(only_the_destination_catches_a_dishonest_router),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps track of many packets as they cross a rig whose workers may hold them. */
#include <stdlib.h>

#include "tests/unit/support/stream.h"

struct stream stream_new(void)
{
	struct stream stream = { .wires = calloc(STREAM_MAX, sizeof(struct wire)) };

	assert_null(pv_verdict_name(STREAM_VERDICTS));
	assert_non_null(stream.wires);
	return stream;
}

void stream_free(struct stream *stream)
{
	free(stream->wires);
	assert_int_equal(stream->held, 0);
}

struct wire stream_payload(uint32_t number)
{
	struct wire wire = { .len = sizeof(number) + number * 37 % 300 };
	uint64_t seed = number;

	rig_fill(&seed, wire.bytes, wire.len);
	memcpy(wire.bytes, &number, sizeof(number));
	return wire;
}

uint32_t stream_number(const struct wire *wire)
{
	uint32_t number;
	struct wire sent;

	memcpy(&number, wire->bytes, sizeof(number));
	sent = stream_payload(number);
	assert_int_equal(wire->len, sent.len);
	assert_memory_equal(wire->bytes, sent.bytes, sent.len);
	return number;
}

static void take(struct stream *stream, const struct pv_packet *packets, unsigned int n)
{
	for (unsigned int i = 0; i < n; i++) {
		enum pv_verdict verdict;

		assert_true(stream->n < STREAM_MAX);
		verdict = rig_to_wire(&packets[i], &stream->wires[stream->n]);
		stream->n += verdict == PV_FORWARD || verdict == PV_DELIVER;
		stream->held += verdict == PV_HELD;
		stream->verdicts[verdict] += verdict != PV_HELD && verdict != PV_FORWARD;
	}
}

void stream_poll(struct rig *rig, struct stream *stream, unsigned int hop, enum stream_end end)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	while ((n = (end == STREAM_FLUSH ? pv_worker_flush : pv_worker_poll)(
			rig_worker(rig, hop), packets, rig->now_ns)) != 0) {
		assert_true(n <= stream->held);
		stream->held -= n;
		take(stream, packets, n);
	}
}

void stream_send(struct rig *rig, struct stream *stream, uint32_t session, uint16_t flow,
		 uint32_t first, uint32_t count)
{
	const struct pv_session *on = rig->nodes.node[0]->state.sessions[session];

	for (uint32_t done = 0; done < count; done += PV_BURST) {
		const unsigned int n = PV_MIN(count - done, PV_BURST);
		struct pv_packet packets[PV_BURST];

		for (unsigned int i = 0; i < n; i++) {
			const struct wire wire = stream_payload(first + done + i);

			packets[i] =
				rig_exact_copy(wire.bytes, wire.len, pv_session_headroom(on), 0);
			packets[i].session = on;
			packets[i].flow = flow;
		}
		pv_worker_send(rig_worker(rig, 0), packets, n, rig->now_ns);
		take(stream, packets, n);
		stream_poll(rig, stream, 0, STREAM_POLL);
	}
}

/*
 * As much as a buffer for the link's MTU is sure to have: the room to grow to the longest header.
 */
static size_t tailroom_for(const struct rig *rig, const struct wire *wire)
{
	const size_t longest = rig->lab.protocol->format.header_len(&rig->nodes.params) +
			       pv_get16(&((const struct pv_header *)wire->bytes)->payload_len);

	return rig->lab.protocol == rig_protocol("symphony-pr") && wire->len < longest
		       ? longest - wire->len
		       : 0;
}

void stream_pass(struct rig *rig, struct stream *stream, unsigned int hop, enum stream_end end)
{
	static struct pv_packet packets[STREAM_MAX];
	const size_t count = stream->n;

	for (size_t i = 0; i < count; i++) {
		const struct wire *wire = &stream->wires[i];

		packets[i] = rig_exact_copy(wire->bytes, wire->len, 0, tailroom_for(rig, wire));
		packets[i].interface = PV_LAB_WEST;
		packets[i].flow = wire->flow;
	}
	stream->n = 0;
	for (size_t at = 0; at < count; at += PV_BURST) {
		const unsigned int n = (unsigned int)PV_MIN(count - at, PV_BURST);

		pv_worker_receive(rig_worker(rig, hop), packets + at, n, rig->now_ns);
		take(stream, packets + at, n);
		stream_poll(rig, stream, hop, STREAM_POLL);
	}
	stream_poll(rig, stream, hop, end);
}

void stream_travel(struct rig *rig, struct stream *stream, unsigned int first)
{
	for (unsigned int hop = first; hop <= rig->lab.hops; hop++)
		stream_pass(rig, stream, hop, STREAM_FLUSH);
}

void stream_remove(struct stream *stream, size_t at, size_t count)
{
	stream->n -= count;
	memmove(stream->wires + at, stream->wires + at + count,
		(stream->n - at) * sizeof(struct wire));
}

void stream_shuffle(struct stream *stream, uint64_t *seed)
{
	for (size_t i = stream->n; i > 1; i--) {
		struct wire *other = &stream->wires[rig_random(seed) % i], kept = *other;

		*other = stream->wires[i - 1];
		stream->wires[i - 1] = kept;
	}
}

void stream_expect(struct stream *stream, uint32_t first, uint32_t count)
{
	for (enum pv_verdict each = PV_DROP_FIRST;
	     stream->n != count && pv_verdict_name(each) != NULL; each++)
		if (stream->verdicts[each] != 0)
			print_error("%zu were dropped as %s\n", stream->verdicts[each],
				    pv_verdict_name(each));
	assert_int_equal(stream->n, count);
	assert_int_equal(stream->verdicts[PV_DELIVER], count);
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(stream_number(&stream->wires[i]), first + i);
	stream->n = stream->verdicts[PV_DELIVER] = 0;
}

void stream_expect_drops(struct stream *stream, enum pv_verdict verdict, size_t count)
{
	for (enum pv_verdict each = PV_DROP_FIRST; pv_verdict_name(each) != NULL; each++) {
		if (stream->verdicts[each] != (each == verdict ? count : 0))
			fail_msg("%zu were dropped as %s, and %zu should be as %s",
				 stream->verdicts[each], pv_verdict_name(each), count,
				 pv_verdict_name(verdict));
		stream->verdicts[each] = 0;
	}
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests the finishing of checksums, the cutting of long frames and the joining of segments. The
 * frames are built here byte by byte, once as Linux hands them to a NIC and once as they should be
 * on the wire.
 */
#include "dataplane/port/coalesce.h"
#include "dataplane/port/offload.h"
#include "tests/unit/support/rig.h"

#define ETHER_LEN 14U
#define TCP_LEN 32U
#define SEGMENT_LEN 1001U
#define ROOM 2048U
#define FIN_PSH 0x09
#define PSH 0x08
#define ACK 0x10
#define CWR 0x80

struct kind {
	bool ipv6;
	bool tcp;
	bool options;	/* the inner IP header has options, or an extension header */
	uint8_t tunnel; /* the protocol of a tunnel around the packet, or 0 */
};

/* The part of a stream that one frame holds. */
struct part {
	size_t offset;
	size_t len;
	uint8_t flags;
	bool unfinished;
};

static uint8_t stream[2 * UINT16_MAX];

static void put16(uint8_t *at, size_t value)
{
	at[0] = (uint8_t)(value >> 8);
	at[1] = (uint8_t)value;
}

static uint16_t sum_of(const uint8_t *bytes, size_t len, size_t sum)
{
	for (size_t i = 0; i < len; i++)
		sum += (size_t)bytes[i] << (i % 2 == 0 ? 8 : 0);
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return (uint16_t)sum;
}

static uint16_t pseudo_of(const uint8_t *ip, uint8_t protocol, size_t len)
{
	return ip[0] >> 4 == 6 ? sum_of(ip + 8, 32, protocol + len)
			       : sum_of(ip + 12, 8, protocol + len);
}

static size_t ip_len(bool ipv6, bool options)
{
	return (ipv6 ? 40U : 20U) + (options ? 8U : 0U);
}

/* Writes the header of a zeroed IP packet of @len bytes, which is segment number @index. */
static void put_ip(uint8_t *ip, bool ipv6, bool options, uint8_t protocol, size_t len, size_t index)
{
	if (ipv6) {
		ip[0] = 0x60;
		put16(ip + 4, len - 40);
		ip[options ? 40 : 6] = protocol;
		ip[6] = options ? IPPROTO_DSTOPTS : protocol;
		memcpy(ip + 8, stream, 32);
		return;
	}
	ip[0] = options ? 0x47 : 0x45;
	put16(ip + 2, len);
	put16(ip + 4, 0xfffe + index);
	ip[9] = protocol;
	memcpy(ip + 12, stream, 8);
	put16(ip + 10, ~sum_of(ip, ip_len(false, options), 0));
}

/* Writes the header of a tunnel over IPv4, whose inner packet is finished. */
static void put_tunnel(uint8_t *ip, uint8_t protocol, size_t len, size_t index)
{
	uint8_t *header = ip + 20;

	put_ip(ip, false, false, protocol, len, index);
	len -= 20;
	if (protocol == IPPROTO_UDP) {
		put16(header + 4, len);
		put16(header + 6, ~sum_of(header, len, pseudo_of(ip, protocol, len)));
	} else if (protocol == IPPROTO_GRE) {
		header[0] = 0x80;
		put16(header + 4, ~sum_of(header, len, 0));
	}
}

/* Writes a frame, and the header that Linux would give it. Returns the frame's length. */
static size_t put_frame(uint8_t *frame, struct kind kind, struct part part,
			struct virtio_net_hdr *todo)
{
	const uint8_t protocol = kind.tcp ? IPPROTO_TCP : IPPROTO_UDP;
	const size_t tunnel_len = kind.tunnel == IPPROTO_UDP   ? 20 + 8 + 8 + ETHER_LEN
				  : kind.tunnel == IPPROTO_GRE ? 20 + 8
				  : kind.tunnel != 0	       ? 20
							       : 0;
	const size_t header_len = kind.tcp ? TCP_LEN : 8, len = header_len + part.len;
	const size_t index = part.offset / SEGMENT_LEN, field = kind.tcp ? 16 : 6;
	uint8_t *ip = frame + ETHER_LEN + tunnel_len;
	uint8_t *header = ip + ip_len(kind.ipv6, kind.options);
	const uint32_t sequence = htonl((uint32_t)(0xffffff00 + part.offset));
	const size_t start = (size_t)(header - frame);
	uint16_t pseudo;

	memset(frame, 0, start + header_len);
	put16(frame + 12, kind.ipv6 && kind.tunnel == 0 ? 0x86dd : 0x0800);
	put_ip(ip, kind.ipv6, kind.options, protocol, (size_t)(header - ip) + len, index);
	memcpy(header + header_len, stream + part.offset, part.len);
	if (kind.tcp) {
		memcpy(header + 4, &sequence, sizeof(sequence));
		header[12] = TCP_LEN / 4 << 4;
		header[13] = part.flags;
	} else {
		put16(header + 4, len);
	}
	pseudo = pseudo_of(ip, protocol, len);
	put16(header + field, part.unfinished ? pseudo : (uint16_t)~sum_of(header, len, pseudo));
	if (kind.tunnel != 0)
		put_tunnel(frame + ETHER_LEN, kind.tunnel, start + len - ETHER_LEN, index);
	*todo = (struct virtio_net_hdr){
		.flags = part.unfinished ? VIRTIO_NET_HDR_F_NEEDS_CSUM : 0,
		.gso_type = kind.tcp ? VIRTIO_NET_HDR_GSO_TCPV4 | VIRTIO_NET_HDR_GSO_ECN
				     : PV_GSO_UDP_L4,
		.gso_size = SEGMENT_LEN,
		.csum_start = (uint16_t)start,
		.csum_offset = (uint16_t)field,
	};
	return start + len;
}

#define KINDS 32

static struct kind kind_of(unsigned int number)
{
	static const uint8_t tunnels[] = { 0, IPPROTO_UDP, IPPROTO_GRE, IPPROTO_IPIP };

	return (struct kind){ number & 1, number & 2, number & 4, tunnels[number / 8] };
}

/* Asserts that a frame with @total bytes of payload is cut into the frames of the wire. */
static void assert_cut(struct kind kind, size_t total, bool unfinished)
{
	static uint8_t whole[PV_OFFLOAD_MAX_LEN];
	const struct part all = { 0, total, CWR | ACK | FIN_PSH, unfinished };
	uint8_t got[ROOM], expected[ROOM];
	struct pv_segmenter segmenter;
	struct virtio_net_hdr todo;
	size_t len = put_frame(whole, kind, all, &todo);

	assert_true(pv_segmenter_start(&segmenter, whole, len, &todo));
	for (size_t offset = 0; offset < total; offset += SEGMENT_LEN) {
		struct part part = { offset, PV_MIN(SEGMENT_LEN, total - offset), ACK, false };

		part.flags |= (offset == 0 ? CWR : 0) | (offset + part.len == total ? FIN_PSH : 0);
		len = put_frame(expected, kind, part, &todo);
		assert_true(pv_segmenter_has_more(&segmenter));
		assert_int_equal(pv_segmenter_next(&segmenter, got, sizeof(got)), len);
		assert_memory_equal(got, expected, len);
	}
	assert_false(pv_segmenter_has_more(&segmenter));
}

static void long_frames_become_the_frames_of_the_wire(void **state)
{
	static const size_t totals[] = { 1, SEGMENT_LEN, SEGMENT_LEN + 1, (size_t)3 * SEGMENT_LEN,
					 65000 };

	(void)state;
	for (unsigned int number = 0; number < KINDS; number++) {
		for (size_t i = 0; i < PV_COUNT(totals); i++) {
			assert_cut(kind_of(number), totals[i], true);
			if (kind_of(number).tunnel == 0)
				assert_cut(kind_of(number), totals[i], false);
		}
	}
}

static void checksums_are_finished_when_asked_for_or_guessed(void **state)
{
	(void)state;
	for (unsigned int number = 0; kind_of(number).tunnel == 0; number++) {
		const struct kind kind = kind_of(number);
		uint8_t asked[ROOM], guessed[ROOM], expected[ROOM];
		struct virtio_net_hdr todo, nothing;
		const size_t len = put_frame(expected, kind, (struct part){ .len = 77 }, &nothing);

		put_frame(asked, kind, (struct part){ .len = 77, .unfinished = true }, &todo);
		memcpy(guessed, asked, len);
		pv_offload_finish(asked, len, &nothing);
		pv_offload_finish(asked, todo.csum_start + todo.csum_offset + 1U, &todo);
		pv_offload_finish_by_guess(asked, len - 1);
		assert_memory_equal(asked, guessed, len);
		pv_offload_finish(asked, len, &todo);
		pv_offload_finish_by_guess(guessed, len);
		assert_memory_equal(asked, expected, len);
		assert_memory_equal(guessed, expected, len);

		/* A frame that was damaged keeps the checksum that shows the damage. */
		guessed[len - 1] = expected[len - 1] ^= 1;
		pv_offload_finish_by_guess(guessed, len);
		assert_memory_equal(guessed, expected, len);
	}
}

static void a_udp_checksum_of_zero_becomes_all_ones(void **state)
{
	const struct virtio_net_hdr todo = { VIRTIO_NET_HDR_F_NEEDS_CSUM, .csum_offset = 6 };
	uint8_t udp[] = { 0x12, 0x34, 0, 0, 0, 0, 0xed, 0xcb };

	(void)state;
	pv_offload_finish(udp, sizeof(udp), &todo);
	assert_memory_equal(udp + 6, "\xff\xff", 2);
}

/* The value is that of 32 zeros in RFC 3720, §B.4. */
static void sctp_gets_its_crc(void **state)
{
	const struct virtio_net_hdr todo = { VIRTIO_NET_HDR_F_NEEDS_CSUM, .csum_offset = 8 };
	uint8_t sctp[32] = { 0 };

	(void)state;
	pv_offload_finish(sctp, sizeof(sctp), &todo);
	assert_memory_equal(sctp + 8, "\xaa\x36\x91\x8a", 4);
}

static void a_segment_that_is_too_long_keeps_its_length_in_its_header(void **state)
{
	const struct part all = { .len = SEGMENT_LEN + 1, .unfinished = true };
	uint8_t whole[ROOM], got[512], expected[ROOM];
	struct pv_segmenter segmenter;
	struct virtio_net_hdr todo;
	const size_t len = put_frame(whole, kind_of(0), all, &todo);

	(void)state;
	assert_true(pv_segmenter_start(&segmenter, whole, len, &todo));
	assert_int_equal(pv_segmenter_next(&segmenter, got, sizeof(got)), sizeof(got));
	put_frame(expected, kind_of(0), (struct part){ .len = SEGMENT_LEN }, &todo);
	assert_memory_equal(got, expected, ETHER_LEN + 20);
	assert_int_equal(pv_segmenter_next(&segmenter, got, sizeof(got)), ETHER_LEN + 28 + 1);
}

static void frames_that_contradict_their_header_are_not_cut(void **state)
{
	const struct part all = { .len = 1500, .unfinished = true };
	struct pv_segmenter segmenter;
	struct virtio_net_hdr todo;
	uint8_t frame[ROOM];

	(void)state;
	for (unsigned int fault = 0; fault < 8; fault++) {
		size_t len = put_frame(frame, (struct kind){ .tcp = true }, all, &todo);

		assert_true(pv_segmenter_start(&segmenter, frame, len, &todo));
		len -= fault == 0;
		todo.gso_size = fault == 1 ? 0 : todo.gso_size;
		todo.gso_type = fault == 2 ? VIRTIO_NET_HDR_GSO_UDP : todo.gso_type;
		todo.gso_type = fault == 3 ? PV_GSO_UDP_L4 : todo.gso_type;
		todo.csum_start = fault == 4 ? UINT16_MAX : todo.csum_start;
		frame[ETHER_LEN + 10] ^= fault == 5;		   /* the IPv4 checksum */
		frame[ETHER_LEN + 20 + 12] >>= fault == 6 ? 1 : 0; /* the TCP header's length */
		frame[12] ^= fault == 7;			   /* the EtherType */
		assert_false(pv_segmenter_start(&segmenter, frame, len, &todo));
		assert_false(pv_segmenter_has_more(&segmenter));
	}
}

/* Each frame is in a buffer of its exact size, so that ASan sees any access beyond it. */
static void garbled_frames_yield_no_more_than_they_hold(void **state)
{
	const struct part all = { .len = 200, .unfinished = true };
	unsigned int cut = 0;
	uint64_t seed = 1;

	(void)state;
	for (unsigned int round = 0; round < 50000; round++) {
		uint8_t whole[ROOM], out[512], *frame;
		struct pv_segmenter segmenter;
		struct virtio_net_hdr todo;
		size_t len = put_frame(whole, kind_of(round % KINDS), all, &todo), payload_len = 0;

		todo.gso_size = (uint16_t)(rig_random(&seed) % 300);
		whole[rig_random(&seed) % (len - all.len)] = (uint8_t)rig_random(&seed);
		if (round % 3 == 0)
			((uint8_t *)&todo)[rig_random(&seed) % sizeof(todo)] = (uint8_t)round;
		if (round % 5 == 0)
			len = 1 + rig_random(&seed) % len;
		frame = memcpy(malloc(len), whole, len);
		if (pv_segmenter_start(&segmenter, frame, len, &todo)) {
			while (pv_segmenter_has_more(&segmenter))
				payload_len += pv_segmenter_next(&segmenter, out, sizeof(out)) -
					       segmenter.headers_len;
			assert_int_equal(segmenter.headers_len + payload_len, len);
			cut++;
		}
		pv_offload_finish_by_guess(frame, len);
		pv_offload_finish(frame, len, &todo);
		free(frame);
	}
	assert_in_range(cut, 10000, 40000);
}

#define RUN 70U

/* Consecutive segments of a stream. */
struct run {
	uint8_t bytes[RUN][ROOM];
	struct iovec frames[RUN];
	struct kind kind;
	size_t tcp;
};

static void put_segment(struct run *run, size_t index, size_t len, uint8_t flags)
{
	const struct part part = { index * SEGMENT_LEN, len, flags, false };
	struct virtio_net_hdr todo;

	run->frames[index].iov_base = run->bytes[index];
	run->frames[index].iov_len = put_frame(run->bytes[index], run->kind, part, &todo);
	run->tcp = todo.csum_start;
}

static struct run *new_run(struct kind kind, unsigned int n, size_t len)
{
	static struct run run;

	run.kind = kind;
	for (unsigned int i = 0; i < n; i++)
		put_segment(&run, i, len, ACK);
	return &run;
}

/* Makes the checksums of a changed segment right again. */
static void mend(struct run *run, size_t index)
{
	uint8_t *ip = run->bytes[index] + ETHER_LEN, *tcp = run->bytes[index] + run->tcp;
	const size_t len = run->frames[index].iov_len - run->tcp;

	put16(tcp + 16, 0);
	put16(tcp + 16, ~sum_of(tcp, len, pseudo_of(ip, IPPROTO_TCP, len)));
	if (!run->kind.ipv6) {
		put16(ip + 10, 0);
		put16(ip + 10, ~sum_of(ip, 20, 0));
	}
}

/* Returns how many of @n frames are joined, and asserts that cutting makes the same ones again. */
static unsigned int join(const struct run *run, unsigned int n, size_t mtu)
{
	static uint8_t whole[PV_OFFLOAD_MAX_LEN];
	struct pv_segmenter segmenter;
	struct pv_coalesced front;
	struct iovec frames[RUN] = { 0 };
	unsigned int count;
	uint8_t got[ROOM];
	size_t len;

	/* Each frame is in a buffer of its exact size, for ASan. */
	for (unsigned int i = 0; i < n; i++) {
		len = run->frames[i].iov_len;
		frames[i] = (struct iovec){ memcpy(malloc(len), run->bytes[i], len), len };
	}
	count = pv_coalesce(frames, n, mtu, &front);
	for (unsigned int i = 0; i < n; i++)
		free(frames[i].iov_base);
	if (count == 1)
		return 1;
	len = front.todo.hdr_len;
	memcpy(whole, front.headers, len);
	for (unsigned int i = 0; i < count; i++) {
		memcpy(whole + len, run->bytes[i] + front.todo.hdr_len,
		       run->frames[i].iov_len - front.todo.hdr_len);
		len += run->frames[i].iov_len - front.todo.hdr_len;
	}
	assert_int_equal(front.todo.gso_type,
			 run->kind.ipv6 ? VIRTIO_NET_HDR_GSO_TCPV6 : VIRTIO_NET_HDR_GSO_TCPV4);
	assert_true(pv_segmenter_start(&segmenter, whole, len, &front.todo));
	for (unsigned int i = 0; i < count; i++) {
		assert_int_equal(pv_segmenter_next(&segmenter, got, ROOM), run->frames[i].iov_len);
		assert_memory_equal(got, run->bytes[i], run->frames[i].iov_len);
	}
	assert_false(pv_segmenter_has_more(&segmenter));
	return count;
}

static void a_run_of_segments_is_joined_up_to_its_end(void **state)
{
	(void)state;
	for (unsigned int number = 0; number < KINDS; number++) {
		const struct kind kind = kind_of(number);
		struct run *run = new_run(kind, 4, SEGMENT_LEN);
		const size_t mtu = run->frames[0].iov_len - ETHER_LEN;

		if (!kind.tcp || kind.options || kind.tunnel != 0) {
			assert_int_equal(join(run, 4, ROOM), 1);
			continue;
		}
		assert_int_equal(join(run, 1, mtu), 1);
		assert_int_equal(join(run, 4, mtu), 4);
		assert_int_equal(join(run, 4, mtu - 1), 1);
		put_segment(run, 2, SEGMENT_LEN, ACK | PSH);
		assert_int_equal(join(run, 4, ROOM), 3);
		put_segment(run, 2, SEGMENT_LEN + 1, ACK);
		assert_int_equal(join(run, 4, ROOM), 2);
		put_segment(run, 2, 0, ACK);
		assert_int_equal(join(run, 4, ROOM), 2);
		put_segment(run, 2, 1, ACK);
		assert_int_equal(join(run, 4, ROOM), 3);
		run->frames[2].iov_len++; /* padding */
		assert_int_equal(join(run, 4, ROOM), 2);
		for (run->frames[0].iov_len = 1; run->frames[0].iov_len < 400;
		     run->frames[0].iov_len++)
			assert_int_equal(join(run, 4, ROOM), 1);

		/* A 66th segment would take the frame past 64 KB. */
		assert_int_equal(join(new_run(kind, RUN, SEGMENT_LEN), RUN, ROOM), 65);

		for (size_t len = 255; len <= 256; len++) {
			run = new_run(kind, 2, len);
			put16(run->bytes[1] + run->tcp + 4, (0xffffff00 + len) >> 16);
			put16(run->bytes[1] + run->tcp + 6, 0xffffff00 + len);
			mend(run, 1);
			assert_int_equal(join(run, 2, ROOM), len == 256 ? 2 : 1);
		}
	}
}

static void any_other_bit_in_a_header_or_a_wrong_checksum_ends_a_run(void **state)
{
	(void)state;
	for (unsigned int number = 0; number < 6; number++) {
		const unsigned int index = number / 2;
		struct run *run =
			new_run((struct kind){ .ipv6 = number & 1, .tcp = true }, 3, SEGMENT_LEN);

		/* It covers the first byte of the payload too. */
		for (size_t bit = 0; bit < 8 * (run->tcp + TCP_LEN + 1); bit++) {
			const size_t at = bit / 8;
			const uint8_t mask = (uint8_t)(1U << bit % 8);
			const bool is_psh = at == run->tcp + 13 && mask == PSH;
			const bool is_free = at == run->tcp + TCP_LEN ||
					     at / 2 == run->tcp / 2 + 8 ||
					     (!run->kind.ipv6 && at / 2 == ETHER_LEN / 2 + 5);

			run->bytes[index][at] ^= mask;
			assert_int_equal(join(run, 3, ROOM), PV_MAX(index, 1U));
			mend(run, index);
			assert_int_equal(join(run, 3, ROOM), is_free  ? 3
							     : is_psh ? index + 1
								      : PV_MAX(index, 1U));
			put_segment(run, index, SEGMENT_LEN, ACK);
		}
	}
}

static void segments_that_agree_are_joined_only_if_all_nics_cut_them_alike(void **state)
{
	static const struct {
		size_t at; /* in the IPv4 packet */
		uint8_t flip;
		bool joined;
	} changes[] = {
		{ 1, 0x03, true },   /* ECN's mark */
		{ 6, 0x40, true },   /* don't fragment */
		{ 6, 0x20, false },  /* more fragments */
		{ 7, 0x01, false },  /* a later fragment */
		{ 9, 0x80, false },  /* another protocol */
		{ 32, 0x01, false }, /* AE */
		{ 32, 0xc0, false }, /* a TCP header of 16 bytes */
		{ 33, 0x01, false }, /* FIN */
		{ 33, 0x02, false }, /* SYN */
		{ 33, 0x04, false }, /* RST */
		{ 33, 0x08, false }, /* PSH */
		{ 33, 0x10, false }, /* no ACK */
		{ 33, 0x20, false }, /* URG */
		{ 33, 0x40, true },  /* ECE */
		{ 33, 0x80, false }, /* CWR */
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(changes); i++) {
		struct run *run = new_run((struct kind){ .tcp = true }, 2, SEGMENT_LEN);

		for (size_t index = 0; index < 2; index++) {
			run->bytes[index][ETHER_LEN + changes[i].at] ^= changes[i].flip;
			mend(run, index);
		}
		assert_int_equal(join(run, 2, ROOM), changes[i].joined ? 2 : 1);
	}
}

static void a_segment_whose_checksum_is_zero_in_either_form_is_not_joined(void **state)
{
	struct run *run = new_run((struct kind){ .tcp = true }, 3, SEGMENT_LEN);
	uint8_t *tcp = run->bytes[2] + run->tcp;

	(void)state;
	put16(tcp + TCP_LEN, 0);
	mend(run, 2);
	memcpy(tcp + TCP_LEN, tcp + 16, 2);
	mend(run, 2);
	assert_memory_equal(tcp + 16, "\0\0", 2);
	assert_int_equal(join(run, 3, ROOM), 2);
	put16(tcp + 16, UINT16_MAX);
	assert_int_equal(join(run, 3, ROOM), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(long_frames_become_the_frames_of_the_wire),
		cmocka_unit_test(checksums_are_finished_when_asked_for_or_guessed),
		cmocka_unit_test(a_udp_checksum_of_zero_becomes_all_ones),
		cmocka_unit_test(sctp_gets_its_crc),
		cmocka_unit_test(a_segment_that_is_too_long_keeps_its_length_in_its_header),
		cmocka_unit_test(frames_that_contradict_their_header_are_not_cut),
		cmocka_unit_test(garbled_frames_yield_no_more_than_they_hold),
		cmocka_unit_test(a_run_of_segments_is_joined_up_to_its_end),
		cmocka_unit_test(any_other_bit_in_a_header_or_a_wrong_checksum_ends_a_run),
		cmocka_unit_test(segments_that_agree_are_joined_only_if_all_nics_cut_them_alike),
		cmocka_unit_test(a_segment_whose_checksum_is_zero_in_either_form_is_not_joined),
	};
	uint64_t seed = 15;

	rig_fill(&seed, stream, sizeof(stream));
	return cmocka_run_group_tests(tests, NULL, NULL);
}

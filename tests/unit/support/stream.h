/* SPDX-License-Identifier: BSD-3-Clause */
/* Many packets on their way through a rig, for protocols whose workers hold them. */
#pragma once

#include "tests/unit/support/rig.h"

#define STREAM_MAX 2048
#define STREAM_VERDICTS 64

struct stream {
	struct wire *wires;
	size_t n;
	size_t held;			  /* by any worker */
	size_t verdicts[STREAM_VERDICTS]; /* of the packets that have been dropped or delivered */
};

enum stream_end {
	STREAM_POLL,
	STREAM_FLUSH,
};

struct stream stream_new(void);

/* Insists that no worker still holds a packet. */
void stream_free(struct stream *stream);

/* Sends the packets numbered from @first, which differ in length, and adds what comes out. */
void stream_send(struct rig *rig, struct stream *stream, uint32_t session, uint16_t flow,
		 uint32_t first, uint32_t count);

/* Adds what node @hop gives back. */
void stream_poll(struct rig *rig, struct stream *stream, unsigned int hop, enum stream_end end);

/* Hands the stream to node @hop in bursts, and replaces it with what that forwards or delivers. */
void stream_pass(struct rig *rig, struct stream *stream, unsigned int hop, enum stream_end end);

/* The same for all nodes from @first on, with a flush at each. */
void stream_travel(struct rig *rig, struct stream *stream, unsigned int first);

void stream_remove(struct stream *stream, size_t at, size_t count);
void stream_shuffle(struct stream *stream, uint64_t *seed);

/* Packet @number as it is sent. */
struct wire stream_payload(uint32_t number);

/* The number of a delivered packet, which must be unchanged. */
uint32_t stream_number(const struct wire *wire);

/* Insists that the stream is the packets from @first, in order, and empties it. */
void stream_expect(struct stream *stream, uint32_t first, uint32_t count);

/* Insists that @count packets were dropped as @verdict, and none as anything else, and forgets. */
void stream_expect_drops(struct stream *stream, enum pv_verdict verdict, size_t count);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A batch is the part of a burst that one protocol handles in one call. This file also has the
 * helpers with which protocols give verdicts and resize packets.
 */
#pragma once

#include <pathval/pathval.h>

#include "core/header.h"
#include "core/stamp.h"

_Static_assert(PV_BURST <= 32, "a burst's packets are tracked in 32-bit masks");
_Static_assert(PV_BURST <= PV_AES_BURST, "a burst fits the AES kernels");

/*
 * Two verdicts that the public interface never returns. PV_CONTROL marks a control packet of
 * set-up, which belongs to no protocol. PV_TAKEN says that some other part of the node has taken
 * the packet's buffer and will count it, so that the caller must do neither.
 */
#define PV_CONTROL ((enum pv_verdict)0x8000)
#define PV_TAKEN ((enum pv_verdict)0x8001)

/*
 * A third marks a trial, a probe that has travelled as data and so has lost its header. Its first
 * byte is PV_TRIAL_TYPE or the number after that. No IP packet starts with either.
 */
#define PV_TRIAL ((enum pv_verdict)0x8002)
#define PV_TRIAL_TYPE 8U

/* Runs @i over the set bits of @mask, as it was at the start, lowest first. */
#define PV_FOR_EACH_BIT(i, mask)                                                   \
	for (size_t i, i##_left = (mask); /* NOLINT(bugprone-macro-parentheses) */ \
	     i##_left != 0 && ((i) = (size_t)__builtin_ctzl(i##_left), true);      \
	     i##_left &= i##_left - 1)

/*
 * All packets of a batch have the same protocol, kind, flags and epoch, and this node is an end of
 * all their paths or of none. A packet keeps its index from one operation to the next, so a
 * protocol can keep columns of its own beside these.
 */
struct pv_batch {
	struct pv_packet *packet[PV_BURST];
	/* The protocol's own state for each packet's leg, where the packet has a session. */
	const void *leg[PV_BURST];
	/*
	 * Left by validate for the replay filter: the packet's stamp, and a digest of nothing but
	 * fields that this node authenticated, the protocol and the kind among them.
	 */
	uint64_t stamp[PV_BURST];
	uint64_t identity[PV_BURST];

	struct pv_packet *room; /* in a poll: the descriptors for pv_batch_add() */
	unsigned int n;
	uint32_t live; /* the packets that have no verdict yet */
	/* Live packets of a group, after its first. They share the first's replay verdict. */
	uint32_t followers;

	const struct pv_protocol *protocol;
	void *state;	    /* what the protocol attached to this worker */
	uint64_t *counters; /* the protocol's own, on this worker */
	enum pv_kind kind;
	bool at_end; /* this node is the packets' sender or receiver, and not their router */
	uint64_t now_ns;
	uint64_t epoch; /* not in a poll */
	uint8_t flags;	/* of the common header, without the epoch's bits; not in a poll */
	/* The node's working keys, for validate and update. NULL if the epoch is not in use. */
	const struct pv_aes_key *keys;
};

/* Returns a mask with the lowest @n bits set. */
PV_INLINE uint32_t pv_first_bits(unsigned int n)
{
	return (uint32_t)((UINT64_C(1) << n) - 1);
}

/* Appends a copy of the descriptor @packet to the batch. Only a protocol's poll() may call it. */
PV_INLINE void pv_batch_add(struct pv_batch *batch, const struct pv_packet *packet)
{
	batch->room[batch->n] = *packet;
	batch->packet[batch->n] = &batch->room[batch->n];
	batch->n++;
}

/* Gives packet @i its verdict, so that it is no longer live. */
PV_INLINE void pv_batch_decide(struct pv_batch *batch, size_t i, enum pv_verdict verdict)
{
	batch->packet[i]->verdict = verdict;
	batch->live &= ~(UINT32_C(1) << i);
}

/* Applies the outcome of a check: PV_FORWARD leaves packet @i live, and any other decides it. */
PV_INLINE void pv_batch_require(struct pv_batch *batch, size_t i, enum pv_verdict verdict)
{
	if (verdict != PV_FORWARD)
		pv_batch_decide(batch, i, verdict);
}

PV_INLINE size_t pv_packet_payload_len(const struct pv_packet *packet)
{
	return pv_get16(&((const struct pv_header *)packet->data)->payload_len);
}

/* Returns the payload of a packet that has a common header, whatever length that claims. */
PV_INLINE struct pv_span pv_packet_payload(const struct pv_packet *packet)
{
	const size_t len =
		PV_MIN(pv_packet_payload_len(packet), packet->len - sizeof(struct pv_header));

	return (struct pv_span){ packet->data + packet->len - len, len };
}

/* Returns whether the @payload of a data packet is a trial, or the answer to one. */
PV_INLINE bool pv_payload_is_trial(struct pv_span payload)
{
	return payload.len != 0 && (payload.data[0] & ~1U) == PV_TRIAL_TYPE;
}

/* Cuts the packet to @len bytes, which must not exceed its length. */
PV_INLINE void pv_packet_trim(struct pv_packet *packet, size_t len)
{
	if (PV_UNLIKELY(len != packet->len)) {
		packet->tailroom =
			(uint16_t)PV_MIN(packet->tailroom + packet->len - len, UINT16_MAX);
		packet->len = (uint32_t)len;
	}
}

/* Checks that the packet holds the header and the payload that it claims, and cuts off the rest. */
PV_INLINE PV_MUST_CHECK bool pv_packet_fit(struct pv_packet *packet, size_t header_len)
{
	size_t len = header_len + pv_packet_payload_len(packet);

	if (PV_UNLIKELY(len > packet->len))
		return false;
	pv_packet_trim(packet, len);
	return true;
}

/* Prefetches the whole header of a packet that has passed pv_packet_fit(). */
PV_INLINE void pv_packet_prefetch_header(const struct pv_packet *packet)
{
	pv_prefetch(packet->data, packet->len - pv_packet_payload_len(packet));
}

/* Prepends @len bytes, and returns the new start. The caller has checked the headroom. */
PV_INLINE void *pv_packet_push(struct pv_packet *packet, size_t len)
{
	packet->data -= len;
	packet->len += (uint32_t)len;
	packet->headroom -= (uint16_t)len;
	return packet->data;
}

/* Removes the first @len bytes, which become headroom. */
PV_INLINE void pv_packet_pull(struct pv_packet *packet, size_t len)
{
	packet->data += len;
	packet->len -= (uint32_t)len;
	packet->headroom = (uint16_t)PV_MIN(packet->headroom + len, UINT16_MAX);
}

/* Makes sure of @headroom bytes, if need be by moving the packet. Returns false if it cannot. */
PV_INLINE PV_MUST_CHECK bool pv_packet_make_headroom(struct pv_packet *packet, size_t headroom)
{
	size_t shift = headroom - packet->headroom;

	if (packet->headroom >= headroom)
		return true;
	if (shift > packet->tailroom || headroom > UINT16_MAX - PV_CACHE_LINE)
		return false;
	/* A move by whole cache lines aligns the loads along with the stores. */
	shift = PV_MIN(PV_ROUND_UP(shift, PV_CACHE_LINE), packet->tailroom);
	packet->data = memmove(packet->data + shift, packet->data, packet->len);
	packet->headroom += (uint16_t)shift;
	packet->tailroom -= (uint16_t)shift;
	return true;
}

/*
 * Checks the stamp in @field against @window, and then that the batch's epoch is in use. Keeps the
 * stamp for the replay filter as packet @i's. Returns PV_FORWARD or the reason for a drop.
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict
pv_batch_check_time(struct pv_batch *batch, struct pv_window window, size_t i, const pv_be64 *field)
{
	uint64_t stamp = pv_get64(field);
	enum pv_verdict verdict = pv_window_check(window, stamp);

	batch->stamp[i] = stamp;
	return verdict == PV_FORWARD && PV_UNLIKELY(batch->keys == NULL) ? PV_DROP_BAD_EPOCH
									 : verdict;
}

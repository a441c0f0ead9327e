/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks and compares the fronts of received packets, before anything in them is authenticated. */
#pragma once

#include "core/batch.h"
#include "protocols/symphony/wire.h"

/*
 * What the packets of a received group agree on: their link, and their front without the payload
 * length and the OrderTag. Plain symphony uses only two parts.
 */
struct symphony_likeness {
	pv_vector part[6];
};

/* Returns the length of the fixed start of a header, which every packet of @variant has. */
PV_INLINE size_t symphony_front_len(enum symphony_variant variant)
{
	return variant == SYMPHONY_PR ? sizeof(struct symphony_pr_front)
				      : sizeof(struct symphony_front);
}

/* Returns how many parts of a struct symphony_likeness @variant uses. */
PV_INLINE size_t symphony_likeness_parts(enum symphony_variant variant)
{
	return PV_ROUND_UP(symphony_front_len(variant), sizeof(pv_vector)) / sizeof(pv_vector);
}

/* Returns part @k of the likeness of a @packet that has a whole front. */
PV_INLINE pv_vector symphony_likeness_part(enum symphony_variant variant,
					   const struct pv_packet *packet, size_t k)
{
	const size_t len_shift = 8 * offsetof(struct pv_header, payload_len);
	const size_t order_at = offsetof(struct symphony_front, order_tag);

	/* The link takes the place of the payload length. */
	if (k == 0)
		return (pv_vector_load(packet->data) &
			pv_vector_of((UINT64_C(1) << len_shift) - 1, UINT64_MAX)) |
		       pv_vector_of((uint64_t)packet->interface << len_shift, 0);
	if (k == 1)
		return pv_vector_load(packet->data + order_at - sizeof(pv_vector));
	return pv_vector_load(packet->data +
			      PV_MIN(order_at + 1 + (k - 2) * sizeof(pv_vector),
				     symphony_front_len(variant) - sizeof(pv_vector)));
}

_Static_assert(sizeof(struct symphony_front) + 4 * sizeof(pv_vector) >=
		       sizeof(struct symphony_pr_front),
	       "the last four parts cover all that follows the OrderTag");

/* Sets @likeness to that of a @packet that has a whole front. */
PV_INLINE void symphony_take_likeness(enum symphony_variant variant, const struct pv_packet *packet,
				      struct symphony_likeness *likeness)
{
	PV_UNROLLED
	for (size_t k = 0; k < symphony_likeness_parts(variant); k++)
		likeness->part[k] = symphony_likeness_part(variant, packet, k);
}

/* Returns whether @packet has a whole front, and this @likeness. */
PV_INLINE bool symphony_is_like(enum symphony_variant variant, const struct pv_packet *packet,
				const struct symphony_likeness *likeness)
{
	pv_vector diff = { 0, 0 };

	if (PV_UNLIKELY(packet->len < symphony_front_len(variant)))
		return false;
	PV_UNROLLED
	for (size_t k = 0; k < symphony_likeness_parts(variant); k++)
		diff |= likeness->part[k] ^ symphony_likeness_part(variant, packet, k);
	return (diff[0] | diff[1]) == 0;
}

/* Returns the length of the header that begins with @front, if its OrderTag is not 0. */
PV_INLINE size_t symphony_later_header_len(enum symphony_variant variant,
					   const struct symphony_front *front)
{
	return symphony_header_len(variant, symphony_share_len(front->group_size), 1,
				   front->common.hops);
}

/*
 * Trims the packet with the OrderTag @order to its stated length, and prefetches its header.
 * Returns false if it is truncated. @header_len is what symphony_later_header_len() gives.
 */
PV_INLINE bool symphony_fit(enum symphony_variant variant, struct pv_packet *packet,
			    unsigned int order, size_t header_len)
{
	if (variant == SYMPHONY_PLAIN && order == 0)
		header_len += sizeof(pv_be64);
	__builtin_prefetch(packet->data + header_len - 1);
	return pv_packet_fit(packet, header_len);
}

/*
 * Checks the length, group size and OrderTag of a packet that begins a run. Returns PV_FORWARD or a
 * drop reason.
 */
PV_INLINE enum pv_verdict symphony_check_front(enum symphony_variant variant,
					       const struct pv_packet *packet)
{
	const struct symphony_front *front = (const struct symphony_front *)packet->data;

	if (PV_UNLIKELY(packet->len < symphony_front_len(variant)))
		return PV_DROP_TRUNCATED;
	if (PV_UNLIKELY(!symphony_size_is_valid(front->group_size) ||
			front->order_tag >= front->group_size))
		return PV_DROP_BAD_GROUP_TAG;
	return PV_FORWARD;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The eight bytes that start every pathval packet. See docs/reference/wire-format.md. */
#pragma once

#include <stdbool.h>

#include "crypto/aes.h"

#define PV_WIRE_VERSION 1
#define PV_MAX_HOPS 32

/* The low bits of the flags byte are those of the key epoch. */
#define PV_EPOCH_MASK 0x0fU

/* The packet has the form of "binding: full". Only protocols with that option take this flag. */
#define PV_FLAG_FULL_BINDING 0x10U

enum pv_kind {
	PV_KIND_DATA,
	PV_KIND_CONTROL,
	PV_KIND_CONFIRMATION,
	PV_KIND_ERROR,
	PV_KIND_PROBE,
	PV_KINDS,
};

struct pv_header {
	uint8_t version;
	uint8_t protocol;
	uint8_t kind;
	uint8_t flags;
	uint8_t hop; /* the node that validates next; the sender is node 0 */
	uint8_t hops;
	pv_be16 payload_len;
};

_Static_assert(sizeof(struct pv_header) == 8, "wire size");
_Static_assert(offsetof(struct pv_header, hop) == 4, "wire offset");

/* The bits of pv_load(header, 8) that MACs take: all but the hop index, which changes in flight. */
#define PV_HEADER_FIXED (~(UINT64_C(0xff) << 8 * offsetof(struct pv_header, hop)))

/* The length of the first fields, which all packets of a batch share. */
#define PV_HEADER_CLASS_LEN offsetof(struct pv_header, hop)

/* Returns whether the hop index names a router, which is any node between the ends. */
PV_INLINE bool pv_header_is_for_router(const struct pv_header *header)
{
	return header->hop != 0 && header->hop < header->hops;
}

/* Returns a packet's first 16 bytes, the common header and the stamp, with the hop index zeroed. */
PV_INLINE pv_vector pv_stamped_block(const void *packet)
{
	return pv_vector_load(packet) & pv_vector_of(PV_HEADER_FIXED, UINT64_MAX);
}

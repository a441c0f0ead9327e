/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The format of hellos, the control packets by which two neighbors watch their link.
 * docs/reference/wire-format.md has the format.
 *
 * A hello has the header of an acknowledgment, so release 0.1 takes it for that of a message which
 * it never sent, and ignores it.
 */
#pragma once

#include "inband/piece.h"

/* A hello has one of these where a piece has its index. */
enum pv_hello_type {
	PV_HELLO_QUESTION = 1,
	PV_HELLO_ANSWER = 2,
};

/* With this in that place, a packet is no hello but the notice of a draining router (drain.h). */
#define PV_DRAIN_NOTICE 16

struct pv_hello {
	struct pv_piece piece; /* "message" is the question's random number */
	pv_be64 received;      /* in an answer: when the question came, as a stamp */
	pv_be64 cookie;	       /* see link_watch.h; or 0 */
};

_Static_assert(sizeof(struct pv_hello) == 80, "wire size");

/* Returns the hello that @bytes claim to be, or NULL. It checks neither the tag nor the hash. */
static inline const struct pv_hello *pv_hello_in(struct pv_span bytes)
{
	const struct pv_hello *hello = (const struct pv_hello *)bytes.data;

	return bytes.len >= sizeof(*hello) && hello->piece.common.kind == PV_KIND_CONTROL &&
			       hello->piece.count == 0 && hello->piece.index != 0 &&
			       hello->piece.index != PV_DRAIN_NOTICE
		       ? hello
		       : NULL;
}

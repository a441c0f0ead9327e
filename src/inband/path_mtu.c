/* SPDX-License-Identifier: BSD-3-Clause */
/* Narrows the bounds on a path's MTU, round by round. */
#include "inband/path_mtu.h"

/* How many sizes between the bounds a round tries. */
#define STEPS (PV_MTU_ROUND - 2U)

/* A size is ruled out when it has been lost this many times (RFC 8899's MAX_PROBES). */
#define TRIES 3

/* Returns the size with index @i of a round. Until one has passed, they start at the least MTU. */
static uint16_t size_at(const struct pv_mtu_search *search, unsigned int i)
{
	const unsigned int span = search->high - PV_MAX(search->low, PV_SESSION_MIN_MTU);

	if (search->low == 0)
		return (uint16_t)(PV_SESSION_MIN_MTU + span * i / STEPS);
	return (uint16_t)(search->low + (span * (i + 1) + STEPS) / (STEPS + 1));
}

void pv_mtu_search_hear(struct pv_mtu_search *search, size_t size)
{
	if (size <= search->low || size > search->top)
		return;
	search->low = (uint16_t)size;
	/* A size that was ruled out may only have been unlucky. */
	if (size > search->high)
		search->high = search->top;
	search->rounds = 1;
}

unsigned int pv_mtu_search_round(struct pv_mtu_search *search, uint16_t sizes[PV_MTU_ROUND],
				 uint16_t *mtu)
{
	unsigned int count = 0;

	if (search->rounds > TRIES) {
		/* If not even the least MTU passes, no lower MTU would cure the fault. */
		search->high = search->low != 0 ? size_at(search, 0) - 1 : 0;
		search->ruled_out++;
		search->rounds = 1;
	}
	/* By then the top has been lost about ten times, which random loss seldom does. */
	if (search->low != 0 && (search->ruled_out >= 2 || search->low == search->high))
		*mtu = search->low;
	if (search->low == search->high) {
		search->top = 0;
		return 0;
	}
	sizes[count++] = search->top;
	/* As a rule the top passes, so the first round tries nothing else. */
	if (search->rounds++ == 0)
		return count;
	if (search->hint > search->low && search->hint < search->top)
		sizes[count++] = search->hint;
	for (unsigned int i = 0; i < STEPS; i++)
		if (size_at(search, i) != sizes[count - 1])
			sizes[count++] = size_at(search, i);
	return count;
}

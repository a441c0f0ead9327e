/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides how many proofs a worker may check together. A joint check that fails is wasted, since
 * its proofs must then be checked singly. So a worker risks only the work that it has saved before,
 * and no pattern of forgeries makes joint checks cost more than they save.
 */
#pragma once

#include <pathval/pathval.h>

#include "util/compiler.h"

/*
 * The costs of checks, rounded up from counts of multiplications. A unit is what a valid single
 * check adds to the savings, so that joint checks resume after an attack.
 */
#define ATOMOS_SINGLE_COST 256U
#define ATOMOS_JOINT_COST 320U /* and for each proof: */
#define ATOMOS_JOINT_COST_EACH 104U

/* Fewer proofs than this are checked faster singly. */
#define ATOMOS_JOINT_MIN 3U

/* A check risks only one part in this many of the savings, so checks shrink as they fail. */
#define ATOMOS_RISK_PARTS 4U

/* The most that a worker saves up, and what it starts with. */
#define ATOMOS_MAX_SAVED \
	(ATOMOS_RISK_PARTS * (ATOMOS_JOINT_COST + PV_BURST * ATOMOS_JOINT_COST_EACH))

/* Zeroed savings are full. */
struct atomos_savings {
	unsigned int spent;
};

/* Returns how many of @n proofs may be checked together, which may be none. */
static inline unsigned int atomos_savings_allow(const struct atomos_savings *savings,
						unsigned int n)
{
	const unsigned int stake = (ATOMOS_MAX_SAVED - savings->spent) / ATOMOS_RISK_PARTS;

	if (n < ATOMOS_JOINT_MIN ||
	    stake < ATOMOS_JOINT_COST + ATOMOS_JOINT_MIN * ATOMOS_JOINT_COST_EACH)
		return 0;
	return PV_MIN(n, (stake - ATOMOS_JOINT_COST) / ATOMOS_JOINT_COST_EACH);
}

/* Books a joint check of @n proofs, which atomos_savings_allow() has allowed. */
static inline void atomos_savings_book_joint(struct atomos_savings *savings, unsigned int n,
					     bool passed)
{
	savings->spent += ATOMOS_JOINT_COST + n * ATOMOS_JOINT_COST_EACH;
	if (passed)
		savings->spent -= PV_MIN(savings->spent, n * ATOMOS_SINGLE_COST);
}

/* Books a single check that has passed. */
static inline void atomos_savings_book_single(struct atomos_savings *savings)
{
	savings->spent -= savings->spent != 0;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* A lab in memory, with fresh keys and no files: for the demo, benchmarks and tests. */
#pragma once

#include "grant.h"
#include "lab.h"

struct pv_chain {
	struct pv_terms terms;
	struct pv_epoch_range epochs;
	struct pv_node *node[PV_MAX_HOPS + 1];
	uint64_t until_ns[PV_MAX_HOPS + 1]; /* when each node's consent ends: at first, never */
};

/* Makes the nodes, with no session yet. Call pv_chain_clear() even if it fails. */
PV_MUST_CHECK int pv_chain_init(struct pv_chain *chain, const struct pv_lab *lab,
				struct pv_epoch_range epochs, struct pv_error *error);
void pv_chain_clear(struct pv_chain *chain);

/* Sets up a session on the chain's terms, which may be changed between calls. */
PV_MUST_CHECK int pv_chain_connect(struct pv_chain *chain, struct pv_error *error);

/* What the chain's nodes would grant for @leg. */
void pv_chain_grants(const struct pv_chain *chain, const struct pv_leg *leg,
		     struct pv_grants *grants);

/*
 * Makes a gateway that poses as the chain's source. It knows all that packets show, but has only
 * guesses for the source's key and for the secrets in its grants.
 */
struct pv_node *pv_chain_impostor(const struct pv_chain *chain, struct pv_error *error);

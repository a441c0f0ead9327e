/* SPDX-License-Identifier: BSD-3-Clause */
/* A lab in memory, with fresh keys and no files: for the demo, benchmarks and tests. */
#pragma once

#include "lab/lab.h"
#include "provision/audit.h"

struct pv_lab_nodes {
	struct pv_params params;
	struct pv_epoch_range epochs;
	struct pv_node *node[PV_MAX_HOPS + 1];
	struct pv_grantor grantors[PV_MAX_HOPS + 1]; /* by default the nodes, consenting forever */
};

/* Creates the nodes, as yet without sessions. Call pv_lab_nodes_clear() even if it fails. */
PV_MUST_CHECK int pv_lab_nodes_init(struct pv_lab_nodes *nodes, const struct pv_lab *lab,
				    struct pv_epoch_range epochs, struct pv_error *error);
void pv_lab_nodes_clear(struct pv_lab_nodes *nodes);

/* Sets up a session with nodes->params, which the caller may change between calls. */
PV_MUST_CHECK int pv_lab_nodes_connect(struct pv_lab_nodes *nodes, struct pv_error *error);

/* Sets up only the forward direction of such a session, and only at the nodes up to @hop. */
PV_MUST_CHECK int pv_lab_nodes_connect_up_to(struct pv_lab_nodes *nodes, unsigned int hop,
					     struct pv_error *error);

/*
 * Creates a gateway that poses as the lab's source. It knows all that packets show, but has only
 * guesses for the source's key and for the secrets in its grants. Returns NULL on failure; the
 * caller frees the node.
 */
struct pv_node *pv_lab_nodes_impostor(const struct pv_lab_nodes *nodes, struct pv_error *error);

/* Returns an auditor for the present nodes->params, acting for the @source or the destination. */
struct pv_auditor pv_lab_nodes_auditor(const struct pv_lab_nodes *nodes, bool source,
				       uint64_t now_ns);

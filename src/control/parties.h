/* SPDX-License-Identifier: BSD-3-Clause */
/* Nodes whose files and keys are all at hand in one process, to be asked for their consent. */
#pragma once

#include "session_file.h"

struct pv_party {
	struct pv_config *config;
	struct pv_node *node; /* without sessions */
};

struct pv_parties {
	struct pv_party *list; /* in the order of the files */
	size_t count;
};

/* Clear them even if it fails. */
PV_MUST_CHECK int pv_parties_load(struct pv_parties *parties, char *const *files, size_t n_files,
				  struct pv_error *error);
void pv_parties_clear(struct pv_parties *parties);

const struct pv_party *pv_parties_find(const struct pv_parties *parties, const char *name);

/*
 * Asks node @hop of the session in @record, which means @path to the node that asks. It judges the
 * path by its own copy of the network file. Returns -ENOENT if its file is not among the parties.
 */
PV_MUST_CHECK int pv_parties_ask(const struct pv_parties *parties, json_t *record,
				 const struct pv_path *path, unsigned int hop,
				 struct pv_grantor *grantor, struct pv_error *error);

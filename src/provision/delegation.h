/* SPDX-License-Identifier: BSD-3-Clause */
/* Delegations of a node's consent, and their files. docs/reference/icing.md has the format. */
#pragma once

#include "core/node.h"

struct pv_delegation_file {
	const struct pv_protocol *protocol;
	char node[PV_NAME_SIZE]; /* whose consent it is */
	struct pv_public_key key;
	uint64_t epoch_ns;
	struct pv_delegation *delegation; /* free it with pv_secret_free() */
};

/*
 * Derives the keys that delegate the tags of @prefix for @epochs. A @grantor that is itself a
 * delegate must hold @prefix, and passes on only the epochs that it holds. Returns NULL on failure;
 * the caller frees the result with pv_secret_free().
 */
struct pv_delegation *pv_delegation_new(const struct pv_protocol *protocol,
					const struct pv_grantor *grantor,
					struct pv_tag_prefix prefix, struct pv_epoch_range epochs,
					struct pv_error *error);

/* Cuts @epochs down to those that a delegation has keys for. Returns false if none is left. */
PV_MUST_CHECK bool pv_delegation_trim(const struct pv_delegation *delegation,
				      struct pv_epoch_range *epochs);

/* Reads a delegation @file. On success the caller frees contents->delegation. */
PV_MUST_CHECK int pv_delegation_read(struct pv_delegation_file *contents, const char *file,
				     struct pv_error *error);

/* Writes a delegation @file, which must not exist: an existing file may hold other keys. */
PV_MUST_CHECK int pv_delegation_write(const struct pv_delegation_file *contents, const char *file,
				      struct pv_error *error);

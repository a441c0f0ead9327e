/* SPDX-License-Identifier: BSD-3-Clause */
/* Gets the routers' keys for an audit through the running gateway, which only sees them sealed. */
#pragma once

#include "provision/session_file.h"

struct key_fetcher {
	const struct pv_config *config;
	const struct pv_node *node;
	json_t *record; /* the session's record, as a session file has it */
};

/*
 * Gets the routers' @grants for @leg. It is the fetch callback of a pv_auditor, and @fetcher is a
 * struct key_fetcher. Returns -ERANGE if a router gives no keys, and sets @refuser to its hop, or
 * to 0 if that is unknown.
 */
PV_MUST_CHECK int fetch_keys(void *fetcher, const struct pv_leg *leg, struct pv_grants *grants,
			     unsigned int *refuser, struct pv_error *error);

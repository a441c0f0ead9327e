/* SPDX-License-Identifier: BSD-3-Clause */
/* Gets the routers' keys for an audit through the running gateway, which only sees them sealed. */
#pragma once

#include "provision/session_file.h"

struct key_fetcher {
	const struct pv_config *config;
	const struct pv_node *node;
	json_t *record; /* of the session */
};

/* As an auditor's fetch, with a key_fetcher. */
PV_MUST_CHECK int fetch_keys(void *fetcher, const struct pv_leg *leg, struct pv_grants *grants,
			     unsigned int *refuser, struct pv_error *error);

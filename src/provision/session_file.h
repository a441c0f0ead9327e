/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's provisioned sessions, as JSON. docs/reference/configuration.md has the format. */
#pragma once

#include "config/config.h"
#include "provision/grant.h"
#include "provision/secret_json.h"

/* Reads a session file's list of sessions. Returns -ENOENT if there is no such file. */
PV_MUST_CHECK int pv_session_file_read(const struct pv_config *config, json_t **sessions,
				       struct pv_error *error);
PV_MUST_CHECK int pv_session_file_write(const struct pv_config *config, json_t *sessions,
					struct pv_error *error);

/* A session with no epochs yet, or NULL if memory has run out. */
json_t *pv_session_record_new(const struct pv_path *path, const struct pv_params *params);

/* Adds a leg. They come in the order of their epochs, forward before reverse. */
PV_MUST_CHECK int pv_session_record_add(json_t *record, const struct pv_leg *leg,
					const struct pv_grants *grants);

/* The name of the node that opened a session, or NULL if the record is damaged. */
const char *pv_session_record_source(const json_t *record);

/* Reads a record's path and terms, and checks that they mean the same in @network. */
PV_MUST_CHECK int pv_session_record_path(json_t *record, const struct pv_network *network,
					 struct pv_path *path, struct pv_params *params,
					 struct pv_error *error);

/* Adds the session to @node, which is node @hop of it, with all its legs. */
PV_MUST_CHECK int pv_session_record_open(json_t *record, const struct pv_path *path,
					 const struct pv_params *params, unsigned int hop,
					 struct pv_node *node, struct pv_error *error);

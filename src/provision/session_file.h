/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's provisioned sessions, as JSON. docs/reference/configuration.md has the format. */
#pragma once

#include "config/config.h"
#include "provision/grant.h"
#include "provision/secret_json.h"

/*
 * Reads the node's session file, and sets @sessions to its array of records, which the caller frees
 * with pv_json_free(). Returns 0, -ENOENT if there is no such file, or another negative errno.
 */
PV_MUST_CHECK int pv_session_file_read(const struct pv_config *config, json_t **sessions,
				       struct pv_error *error);

/*
 * Writes the array of records @sessions, which the caller keeps, to @output. Committing @output
 * then replaces the node's session file.
 */
PV_MUST_CHECK int pv_session_file_stage(struct pv_output *output, const struct pv_config *config,
					json_t *sessions, struct pv_error *error);

/* Returns a new record of a session, as yet without epochs, or NULL if memory runs out. */
json_t *pv_session_record_new(const struct pv_path *path, const struct pv_params *params);

/* Adds the @grants of @leg to @record. Legs must come by epoch, forward before reverse. */
PV_MUST_CHECK int pv_session_record_add(json_t *record, const struct pv_leg *leg,
					const struct pv_grants *grants);

/* Returns the name of the session's source, or NULL if @record is damaged. */
const char *pv_session_record_source(const json_t *record);

/* Returns the name of the destination in @record, or NULL. */
const char *pv_session_record_destination(const json_t *record);

/*
 * Reads the @path and the @params of @record by way of @network. Fails with -ESTALE if the network
 * has changed so that the parameters are not those that were granted.
 */
PV_MUST_CHECK int pv_session_record_path(json_t *record, const struct pv_network *network,
					 struct pv_path *path, struct pv_params *params,
					 struct pv_error *error);

/* Opens all legs of @record, and adds the session to @node, which is node @hop of @path. */
PV_MUST_CHECK int pv_session_record_open(json_t *record, const struct pv_path *path,
					 const struct pv_params *params, unsigned int hop,
					 struct pv_node *node, struct pv_error *error);

/* Returns whether @record names a revoked node. The rest of it need not agree with @network. */
bool pv_session_record_is_revoked(const json_t *record, const struct pv_network *network);

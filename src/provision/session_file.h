/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's provisioned sessions, as JSON. docs/reference/configuration.md has the format. */
#pragma once

#include "config/config.h"
#include "provision/grant.h"
#include "provision/secret_json.h"

/* Reads a session file one record at a time, since a tree of all would take far more memory. */
struct pv_session_reader {
	const struct pv_config *config;
	char *text;
	size_t len;
	size_t at;	/* in the text: where the next record starts, or 0 if that is unknown */
	size_t count;	/* of the records that have been read */
	json_t *all;	/* or NULL: the records of a file that had to be parsed as a whole */
	json_t *record; /* the present one, which the reader owns, or NULL at the end */
};

/*
 * Opens the node's session file, and reads the first record. Returns 0, -ENOENT if there is no such
 * file, or another negative errno. Close the reader even if this fails.
 */
PV_MUST_CHECK int pv_session_reader_open(struct pv_session_reader *reader,
					 const struct pv_config *config, struct pv_error *error);

/* Moves on to the next record. It fails if the file turns out to be damaged. */
PV_MUST_CHECK int pv_session_reader_next(struct pv_session_reader *reader, struct pv_error *error);
void pv_session_reader_close(struct pv_session_reader *reader);

/* Appends @record, which the caller keeps, to the node's session file in @text. */
PV_MUST_CHECK int pv_session_file_add(struct pv_json_text *text, const struct pv_config *config,
				      const json_t *record, struct pv_error *error);

/* Ends @text and writes it to @output. Committing @output then replaces the node's session file. */
PV_MUST_CHECK int pv_session_file_stage(struct pv_output *output, const struct pv_config *config,
					struct pv_json_text *text, struct pv_error *error);

/* Returns a new record of a session, as yet without epochs, or NULL if memory runs out. */
json_t *pv_session_record_new(const struct pv_path *path, const struct pv_params *params);

/* Adds the @grants of @leg to @record. Legs must come by epoch, forward before reverse. */
PV_MUST_CHECK int pv_session_record_add(json_t *record, const struct pv_leg *leg,
					const struct pv_grants *grants);

/* Wipes and removes the grants in @record. */
void pv_session_record_forget_keys(json_t *record);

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

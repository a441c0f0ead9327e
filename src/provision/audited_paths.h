/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The paths that a gateway's audit log has packets of, if they were set up in band. They are in a
 * file beside the log, as the records of a session file but with no epochs.
 */
#pragma once

#include "provision/session_file.h"

/* Adds the book's records to the list @records. It is no failure if there is no book. */
PV_MUST_CHECK int pv_audited_paths_read(const struct pv_config *config, json_t *records,
					struct pv_error *error);

/* Writes down a path, unless it is there. A source has as many as it may have sessions, and
 * pushes out only its own. */
PV_MUST_CHECK int pv_audited_paths_add(const struct pv_config *config, const struct pv_path *path,
				       const struct pv_params *params, struct pv_error *error);

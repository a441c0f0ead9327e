/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The list of audited paths: those paths that were set up in band, and whose packets are in a
 * gateway's audit log. An audit needs them, because no session file describes them. The list is a
 * file beside the log, with the records of a session file but without epochs.
 */
#pragma once

#include "provision/session_file.h"

/* Appends the listed paths to the JSON array @records. A missing file counts as an empty list. */
PV_MUST_CHECK int pv_audited_paths_read(const struct pv_config *config, json_t *records,
					struct pv_error *error);

/* Fails if the list is damaged, or if its folder does not let it be replaced. */
PV_MUST_CHECK int pv_audited_paths_check(const struct pv_config *config, struct pv_error *error);

/*
 * Adds @path to the file, unless it is there already. Each source may have as many entries as it
 * may have sessions. Beyond that it displaces its own oldest entry, and never another source's.
 */
PV_MUST_CHECK int pv_audited_paths_add(const struct pv_config *config, const struct pv_path *path,
				       const struct pv_params *params, struct pv_error *error);

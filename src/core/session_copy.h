/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A copy of a node's list of sessions, with the table that finds their legs. Workers read it as
 * part of a snapshot. It is brought up to date by redoing only the indexes that have changed.
 */
#pragma once

#include "core/session_table.h"

struct pv_session_copy {
	struct pv_session **sessions; /* by index */
	struct pv_session_table inbound;
	struct pv_index_set updated; /* by the last update */

	/* The indexes that the next update must redo. Workers do not read them. */
	struct pv_index_set stale;
	bool *is_stale; /* by index */
};

/* Makes an empty copy for indexes below @room, or returns -ENOMEM. Clear it even if it fails. */
PV_MUST_CHECK int pv_session_copy_init(struct pv_session_copy *copy, size_t room);
void pv_session_copy_clear(struct pv_session_copy *copy);

/* Notes that the node has another session at @index, or none. Workers may be reading the copy. */
void pv_session_copy_mark_stale(struct pv_session_copy *copy, uint32_t index);

/* Removes the sessions at stale indexes, which can then be freed. No worker may be reading. */
void pv_session_copy_drop_stale(struct pv_session_copy *copy);

/* Makes the copy equal to @sessions. No worker may be reading. After -ENOMEM, try again. */
PV_MUST_CHECK int pv_session_copy_update(struct pv_session_copy *copy,
					 struct pv_session *const *sessions);

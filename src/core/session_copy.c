/* SPDX-License-Identifier: BSD-3-Clause */
/* Tracks which indexes of a copy of the sessions are stale, and brings them up to date. */
#include <stdlib.h>

#include "core/session_copy.h"

int pv_session_copy_init(struct pv_session_copy *copy, size_t room)
{
	*copy = (struct pv_session_copy){
		.sessions = calloc(room, sizeof(struct pv_session *)),
		.updated.indexes = calloc(room, sizeof(uint32_t)),
		.stale.indexes = calloc(room, sizeof(uint32_t)),
		.is_stale = calloc(room, sizeof(bool)),
	};
	if (copy->sessions == NULL || copy->updated.indexes == NULL ||
	    copy->stale.indexes == NULL || copy->is_stale == NULL)
		return -ENOMEM;
	return 0;
}

void pv_session_copy_clear(struct pv_session_copy *copy)
{
	pv_session_table_clear(&copy->inbound);
	free(copy->sessions);
	free(copy->updated.indexes);
	free(copy->stale.indexes);
	free(copy->is_stale);
}

void pv_session_copy_mark_stale(struct pv_session_copy *copy, uint32_t index)
{
	if (!copy->is_stale[index])
		copy->stale.indexes[copy->stale.count++] = index;
	copy->is_stale[index] = true;
}

void pv_session_copy_drop_stale(struct pv_session_copy *copy)
{
	for (uint32_t i = 0; i < copy->stale.count; i++) {
		struct pv_session **session = &copy->sessions[copy->stale.indexes[i]];

		if (*session != NULL)
			pv_session_table_remove(&copy->inbound, *session);
		*session = NULL;
	}
}

int pv_session_copy_update(struct pv_session_copy *copy, struct pv_session *const *sessions)
{
	pv_session_copy_drop_stale(copy);
	for (uint32_t i = 0; i < copy->stale.count; i++) {
		const uint32_t index = copy->stale.indexes[i];

		copy->sessions[index] = sessions[index];
		if (sessions[index] != NULL &&
		    pv_session_table_add(&copy->inbound, sessions[index]) == -ENOMEM)
			return -ENOMEM;
	}
	for (uint32_t i = 0; i < copy->stale.count; i++)
		copy->is_stale[copy->stale.indexes[i]] = false;
	PV_SWAP(copy->updated, copy->stale);
	copy->stale.count = 0;
	return 0;
}

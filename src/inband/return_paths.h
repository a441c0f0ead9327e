/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses the session on which a destination sends to each peer. The source knows which of its
 * paths work, and says in its probes whose traffic each one has. So replies follow the path that
 * stands in for the return_path.
 */
#pragma once

#include "inband/session_state.h"
#include "provision/return_path.h"

/* Takes in a probe which says that the session with @index has the traffic of the path @carries. */
void pv_return_paths_hear(struct pv_session_states *states, uint32_t index, uint32_t carries,
			  bool proven);

/* Forgets what the probes on the session with @index have said, if they have stopped. */
void pv_return_paths_expire(struct pv_session_states *states, uint32_t index);

/* Updates @chosen, which has for each peer the index of its return session, or PV_NO_SESSION. */
void pv_return_paths_choose(struct pv_session_states *states, uint32_t *chosen);

/*
 * Makes @lists, which has for each peer its sessions for the packets that requirements cover.
 * @former has the lists that the routes follow so far.
 */
void pv_return_paths_list(struct pv_session_states *states, struct pv_return_list *lists,
			  const struct pv_return_list *former);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source's discovery of each path's MTU. In both calls, @link_mtu is what the first link of @path
 * is known to carry of a pathval packet.
 */
#pragma once

#include "inband/probing.h"

/* Takes the search for the MTU a round further, if that is due. */
void pv_mtu_discover(struct pv_session_states *states, struct pv_path_state *path,
		     const struct pv_session *session, unsigned int link_mtu);

/* Gives a path that cannot search the MTU that its first link leaves, whenever that changes. */
void pv_mtu_follow_link(struct pv_session_states *states, struct pv_path_state *path,
			const struct pv_session *session, unsigned int link_mtu);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source probes each path, and judges it by the answers: whether they come, what they say of the
 * data (loss.h), and how long they can be (mtu_discovery.h). Only time in which probes go out
 * counts against a path, so that a stall of the source's own thread takes none down.
 */
#pragma once

#include "inband/probing.h"

/*
 * Sends the probes of @path that are due. Its questions say that it has the traffic of the path
 * numbered @carries. @link_mtu is what its first link is known to carry of a pathval packet.
 * Returns false if a question had to wait, so that the caller starts with this path next time.
 */
bool pv_health_tick(struct pv_session_states *states, struct pv_path_state *path, uint32_t carries,
		    unsigned int link_mtu);

/* Takes in a fresh answer on @path. @answer is NULL if it has no tag, as from release 0.1. */
void pv_health_hear_answer(struct pv_session_states *states, struct pv_path_state *path,
			   const struct pv_tagged_probe *answer, bool in_use);

/* Takes in an authentic report or answer to a padded probe. It ignores any other type. */
void pv_health_hear_other(struct pv_agent_context *ctx, struct pv_path_state *path,
			  const struct pv_tagged_probe *probe);

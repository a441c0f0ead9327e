/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells when provisioned sessions run out. */
#pragma once

#include "core/node.h"

/* Returns the time at which the last epoch of @session ends. */
uint64_t pv_session_end_ns(const struct pv_node *node, const struct pv_session *session);

/*
 * Returns true, with a message in @warning, if @now_ns is in the last quarter of the session's
 * epochs or outside them.
 */
bool pv_session_ends_soon(const struct pv_node *node, const struct pv_session *session,
			  uint64_t now_ns, struct pv_error *warning);

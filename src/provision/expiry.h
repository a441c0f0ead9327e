/* SPDX-License-Identifier: BSD-3-Clause */
/* When provisioned sessions run out. */
#pragma once

#include "core/node.h"

/* The end of the session's last epoch. */
uint64_t pv_session_end_ns(const struct pv_node *node, const struct pv_session *session);

/* Whether it is in the last quarter of its epochs, or outside them. If so, words a @warning. */
bool pv_session_ends_soon(const struct pv_node *node, const struct pv_session *session,
			  uint64_t now_ns, struct pv_error *warning);

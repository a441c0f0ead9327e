/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the tables of protocols, as the build does when it adds some from outside the tree. */
#pragma once

#include "core/protocol.h"

/*
 * Fails unless @protocol has all that a table needs, within the limits, and shares neither its name
 * nor its id with another in the list.
 */
PV_MUST_CHECK int pv_protocol_check(const struct pv_protocol *protocol, struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The one list of protocols. */
#pragma once

#include "core/protocol.h"

/* Protocol @index in the order of the documentation, or NULL past the last. */
const struct pv_protocol *pv_protocol_at(unsigned int index);

/* Finds a protocol by name, in any letter case. The error names the nearest, or all. */
const struct pv_protocol *pv_protocol_find(const char *name, struct pv_error *error);

/* By its number on the wire, or NULL. */
const struct pv_protocol *pv_protocol_with_id(uint64_t id);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The list of protocols. Code outside protocols/ reaches a protocol only through these look-ups. */
#pragma once

#include "core/protocol.h"

/* Returns protocol number @index in the order of the documentation, or NULL past the last. */
const struct pv_protocol *pv_protocol_at(unsigned int index);

/*
 * Finds a protocol by name, in any letter case. If there is none, returns NULL and sets @error,
 * which suggests the nearest name or lists them all.
 */
const struct pv_protocol *pv_protocol_find(const char *name, struct pv_error *error);

/* Returns the protocol whose number on the wire is @id, or NULL. */
const struct pv_protocol *pv_protocol_with_id(uint64_t id);

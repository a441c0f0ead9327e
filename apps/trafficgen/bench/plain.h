/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A protocol that proves nothing, to time all that a node does beside validating. It is not in the
 * list of protocols, so no real node can be made to serve it.
 */
#pragma once

#include "core/protocol.h"

extern const struct pv_protocol bench_plain;

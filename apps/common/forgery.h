/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes a valid packet invalid, in the way that takes a node longest to find out. */
#pragma once

#include "core/protocol.h"

/* Flips one bit of the proof that the next node checks, if it finds one. */
void pv_break_proof(const struct pv_protocol *protocol, struct pv_packet *packet);

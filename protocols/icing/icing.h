/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ICING: Naous, Walfish, Nicolosi, Mazières, Miller and Seehra, "Verifying and Enforcing Network
 * Paths with ICING". Sections and figures in this folder are that paper's. docs/icing.md has the
 * formats and the departures.
 */
#pragma once

#include "protocol.h"

extern const struct pv_protocol pv_icing;

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Atomos: He, Bu, Li, Chida, Gu and Ren, "Atomos: Constant-Size Path Validation Proof". Sections
 * and tables in this folder are that paper's. docs/atomos.md has the formats, and says why there
 * are two protocols.
 */
#pragma once

#include "protocol.h"

extern const struct pv_protocol pv_atomos;
extern const struct pv_protocol pv_atomos_sas;

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The OPT family: Kim, Basescu, Jia, Lee, Hu and Perrig, "Lightweight Source Authentication and
 * Path Validation". Sections and equations in this folder are that paper's. docs/opt.md has the
 * formats and the departures.
 */
#pragma once

#include "protocol.h"

extern const struct pv_protocol pv_opt;
extern const struct pv_protocol pv_opt_ext;
extern const struct pv_protocol pv_opt_origin;
extern const struct pv_protocol pv_opt_trace;
extern const struct pv_protocol pv_opt_retro;

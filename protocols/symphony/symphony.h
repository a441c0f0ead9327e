/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Symphony: He, Fu, Bu, Zhou, Miao and Ren, "Symphony: Path Validation at Scale". Sections and
 * equations in this folder are that paper's. docs/symphony.md has the formats and the departures.
 */
#pragma once

#include "protocol.h"

extern const struct pv_protocol pv_symphony;
extern const struct pv_protocol pv_symphony_pr;

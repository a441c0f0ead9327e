/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EPIC, levels 0 to 4: Legner, Klenze, Wyss, Sprenger and Perrig, "EPIC: Every Packet Is Checked
 * in the Data Plane of a Path-Aware Internet". Sections and equations in this folder are that
 * paper's. docs/epic.md has the formats and the departures.
 */
#pragma once

#include "protocol.h"

extern const struct pv_protocol pv_epic_l0;
extern const struct pv_protocol pv_epic_l1;
extern const struct pv_protocol pv_epic_l2;
extern const struct pv_protocol pv_epic_l3;
extern const struct pv_protocol pv_epic_l4;

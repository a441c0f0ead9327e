/* SPDX-License-Identifier: BSD-3-Clause */
/* What is allowed in a node's file, but may not be what its owner means. */
#pragma once

#include "config/config.h"

void pv_warn_of_doubts(const struct pv_config *config, const struct pv_node *node);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Warns about settings that a node's file may have, but that are probably mistakes. */
#pragma once

#include "config/config.h"

/* Logs a warning for a forgeable protocol, a missing session file, or an option without effect. */
void pv_warn_about_config(const struct pv_config *config, const struct pv_node *node);

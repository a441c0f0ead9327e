/* SPDX-License-Identifier: BSD-3-Clause */
/* Warns about settings that a node's file may have, but that are probably mistakes. */
#pragma once

#include "config/config.h"

/*
 * Logs a warning for a forgeable protocol, a missing session file and each setting without effect.
 * For a @live node it also warns of settings that cannot keep up.
 */
void pv_warn_about_config(const struct pv_config *config, bool live);

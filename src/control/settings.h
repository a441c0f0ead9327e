/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a node that both its file and --set can give. */
#pragma once

#include "node.h"

#define PV_SETTING_NAMES                                                              \
	"replay", "replay_rate", "confirm_store", "confirm_delay", "confirm_timeout", \
		"audit_records", "audit_epochs", "allow_forgeable"

#define PV_MAX_REPLAY_RATE UINT64_C(1000000000)

/* In the form of a parser of parse.h. Returns -ENOENT, and no message, for another name. */
PV_MUST_CHECK int pv_settings_set(const char *text, const char *name,
				  struct pv_node_settings *settings, struct pv_error *error);

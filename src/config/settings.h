/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a node that can come both from files and from --set. */
#pragma once

#include "core/node.h"

#define PV_SETTING_NAMES                                                                          \
	"replay", "replay_rate", "confirm_store", "confirm_delay", "confirm_timeout",             \
		"audit_records", "audit_epochs", "allow_forgeable", "max_sessions", "setup_rate", \
		"probe_interval", "probe_timeout", "locate"

#define PV_MAX_REPLAY_RATE UINT64_C(1000000000)
#define PV_MAX_SETUP_RATE 10000
#define PV_MAX_SESSIONS 65536

/*
 * Sets the setting @name to @text, in the form of the parsers of util/parse.h. Returns -ENOENT,
 * without a message, if @name is not among PV_SETTING_NAMES.
 */
PV_MUST_CHECK int pv_settings_set(const char *text, const char *name,
				  struct pv_node_settings *settings, struct pv_error *error);

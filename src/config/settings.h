/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a node, and of its network, that both their files and --set can give. */
#pragma once

#include "core/node.h"

#define PV_SETTING_NAMES                                                                          \
	"replay", "replay_rate", "confirm_store", "confirm_delay", "confirm_timeout",             \
		"audit_records", "audit_epochs", "allow_forgeable", "max_sessions", "setup_rate", \
		"probe_interval", "probe_timeout"

#define PV_MAX_REPLAY_RATE UINT64_C(1000000000)

/* In the form of a parser of parse.h. Returns -ENOENT, and no message, for another name. */
PV_MUST_CHECK int pv_settings_set(const char *text, const char *name,
				  struct pv_node_settings *settings, struct pv_error *error);

#define PV_TIMING_NAMES "epoch_length", "lifetime", "skew"

/* The same for the network's times, which are then checked together. */
PV_MUST_CHECK int pv_timing_set(const char *text, const char *name, struct pv_timing *timing,
				struct pv_error *error);
PV_MUST_CHECK int pv_timing_check(const struct pv_timing *timing, struct pv_error *error);

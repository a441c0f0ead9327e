/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a node that writes evidence. See docs/reference/evidence.md. */
#pragma once

#include "util/parse.h"

#define PV_EVIDENCE_SETTING_NAMES \
	"evidence", "evidence_interval", "evidence_retention", "evidence_prefixes"

struct pv_evidence_config {
	char *folder; /* NULL if the node writes none */
	uint64_t interval_ms;
	unsigned int retention_days;
	struct pv_prefix *prefixes; /* to be counted beside those that the node routes by */
	size_t n_prefixes;
};

/* Sets evidence_interval or evidence_retention, as @name says. Returns -ENOENT for other names. */
PV_MUST_CHECK int pv_evidence_config_set(const char *text, const char *name,
					 struct pv_evidence_config *config, struct pv_error *error);

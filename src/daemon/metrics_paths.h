/* SPDX-License-Identifier: BSD-3-Clause */
/* The gauges of a node's paths. They are copied with the runtime's lock, and written without it. */
#pragma once

#include "daemon/runtime.h"

struct pv_path_gauges {
	struct pv_path_row *of; /* the caller frees this */
	size_t count;
};

/* Copies the state of all paths, with the lock held. Returns false if memory runs out. */
PV_MUST_CHECK bool pv_path_gauges_take(struct pv_path_gauges *gauges,
				       const struct pv_runtime *runtime);

void pv_path_gauges_write(FILE *out, const struct pv_path_gauges *gauges);

static inline void pv_metrics_heading(FILE *out, const char *name, const char *type,
				      const char *help)
{
	fprintf(out, "# HELP pathval_%s %s\n# TYPE pathval_%s %s\n", name, help, name, type);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the files of a lab. */
#pragma once

#include "lab/topology.h"

/*
 * Writes the keys, configuration, sessions and wiring of @topology into @folder, which it creates
 * if necessary. It replaces no file, and leaves none behind if it fails.
 */
PV_MUST_CHECK int pv_topology_write(const struct pv_topology *topology, const char *folder,
				    uint64_t now_ns, struct pv_error *error);

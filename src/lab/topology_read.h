/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a topology file, which docs/reference/topology.md describes. */
#pragma once

#include "lab/topology.h"

/*
 * Loads @file, checks it, and works out its paths. Call pv_topology_clear() even if that fails.
 *
 * @given has the form of the links and further firewalls. Its protocol and MTU replace the file's
 * defaults, unless they are NULL and 0. The @assignments, as for pv_lab_set(), are applied after
 * the file's settings and options, and must outlive @topology.
 */
PV_MUST_CHECK int pv_topology_load(struct pv_topology *topology, const char *file,
				   const struct pv_lab *given, const char *const *assignments,
				   size_t n_assignments, struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds what would make a node's start or reload fail although its files load. */
#pragma once

#include "config/config.h"
#include "dataplane/port/findings.h"

/* Adds a fatal finding for each obstacle that is in the files themselves. */
void pvctl_find_obstacles_in_files(const struct pv_config *config, struct pv_findings *findings);

/*
 * Adds the obstacles on this machine, apart from those of dataplane/port/preflight.h: the audit
 * log, the memory and the sockets. If the node is running, asks it whether it would take the files.
 */
void pvctl_find_obstacles_on_host(const struct pv_config *config, struct pv_findings *findings);

/* Adds a fatal finding if the Linux interface of port @index lacks the MAC address of its links. */
void pvctl_find_obstacles_at_port(const struct pv_config *config, unsigned int index,
				  struct pv_findings *findings);

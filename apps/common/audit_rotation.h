/* SPDX-License-Identifier: BSD-3-Clause */
/* The thread that gives a node's audit log a file again after a rotation, and logs that. */
#pragma once

#include "config/config.h"

/* Starts the thread if @config has an audit log and the thread is not running yet. */
PV_MUST_CHECK int pv_audit_rotation_start(const struct pv_config *config, struct pv_error *error);

/* Checks the audit log's file once, in the calling thread. */
void pv_audit_rotation_check(void);

/* Stops the thread, if it is running. */
void pv_audit_rotation_stop(void);

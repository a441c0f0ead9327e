/* SPDX-License-Identifier: BSD-3-Clause */
/* Reloads a live node's files, on SIGHUP or for pvctl. A bad file leaves the node as it is. */
#pragma once

#include "daemon/controller.h"

struct pv_reloader {
	struct pv_controller *controller;
	unsigned int max_held;	 /* the frames that the pools have for a worker's protocols */
	pthread_mutex_t lock;	 /* lets one reload run at a time */
	char *file;		 /* a copy of the name, since a reload frees the configuration */
	struct pv_routes *table; /* the prefix table that the workers share */
	struct pv_routes *next_table;  /* the one that a reload has built, if prefixes change */
	struct pv_routes *spare_table; /* the former one, until no worker has it */
	bool unsettled;		       /* a worker may still have the former links or table */
	struct pv_thread thread;
};

/*
 * Starts the thread that reloads whenever the run asks for it, and that makes the workers' links
 * anew when a port has changed. Set the first five fields.
 */
PV_MUST_CHECK int pv_reloader_start(struct pv_reloader *reloader, struct pv_error *error);

/*
 * Reads the node's files again, waits until the workers have them, and logs the outcome. Any thread
 * may call it that does not hold the runtime's lock.
 */
PV_MUST_CHECK int pv_reloader_reload(struct pv_reloader *reloader, struct pv_error *error);

/* Fails as a reload from the node's @file would, but changes nothing. It takes the lock. */
PV_MUST_CHECK int pv_reloader_check(struct pv_reloader *reloader, const char *file,
				    struct pv_error *error);

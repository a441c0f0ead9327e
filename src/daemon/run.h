/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a node from start to end, on live ports or from one capture into another. */
#pragma once

#include <signal.h>

#include "capture/capture_file.h"
#include "capture/pace.h"
#include "daemon/runtime.h"

struct pv_run {
	struct pv_config *config; /* a live run takes over these two, and sets them to NULL */
	struct pv_node *node;
	enum pv_role role;     /* of the program, which says where a capture's packets come from */
	const char *pace_name; /* in capture mode: the argument of --pace, or NULL */
	struct pv_pace pace;
	char **eal_args;
	int n_eal_args;
	const volatile sig_atomic_t *stop;
	volatile sig_atomic_t *reload; /* a signal handler sets it to ask for a reload */

	/* Writes a line to the log. It is never called on the packet path. */
	void (*log)(const char *format, ...) PV_PRINTF(1, 2);
	/* Gets each configuration that a reload has put in force, with the runtime's lock held. */
	void (*after_reload)(const struct pv_config *config, const struct pv_node *node);
	/* Called once when the loop has ended, unless the run has failed. */
	int (*report)(const struct pv_run *run, const struct pv_runtime *runtime,
		      struct pv_error *error);
	/* Ends the process at once with @error, from any thread. Only a live run needs it. */
	void (*abandon)(const struct pv_run *run, const struct pv_error *error);
	/* In capture mode, these may see each frame as it is read, and then its verdict. */
	void (*watch_record)(void *context, const struct pv_capture_record *record,
			     struct rte_mbuf *frame);
	void (*watch_verdict)(void *context, const struct rte_mbuf *frame,
			      const struct pv_trace_record *record);
	void *context;
};

/* Returns whether a signal has asked the run to stop. */
static inline bool pv_run_is_to_stop(const struct pv_run *run)
{
	return __atomic_load_n(run->stop, __ATOMIC_RELAXED) != 0;
}

/*
 * Returns about how many bytes of DPDK's memory pv_run_live() takes. If @node is NULL, the figure
 * leaves out the packets that protocols hold.
 */
size_t pv_run_live_memory_len(const struct pv_config *config, const struct pv_node *node);

/*
 * Runs until *stop is set, or fails when a NIC has died. It sleeps while there is no traffic,
 * unless @busy_poll. If a worker is stuck at the end, it calls abandon and does not return.
 */
PV_MUST_CHECK int pv_run_live(struct pv_run *run, bool busy_poll, struct pv_error *error);

/* Runs until the end of @input, or until *stop is set. It replaces the node's ports. */
PV_MUST_CHECK int pv_run_capture(const struct pv_run *run, const char *input, const char *output,
				 struct pv_error *error);

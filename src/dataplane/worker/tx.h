/* SPDX-License-Identifier: BSD-3-Clause */
/* The output half of a worker's loop: it carries out verdicts, wraps packets and transmits them. */
#pragma once

#include "dataplane/worker/meter.h"
#include "dataplane/worker/punt.h"
#include "dataplane/worker/trace.h"

struct pv_tx {
	struct pv_io *io;
	struct pv_links *links; /* other threads read this pointer; see pv_loop_links() */
	struct pv_worker *worker;
	struct pv_punter *punter; /* NULL unless the node is live */
	struct pv_meter *meter;	  /* NULL unless it writes evidence */
	struct pv_tracer tracer;
	bool discard_feedback;
	/* By port: the frames on their way out. Every call leaves these empty. */
	struct pv_tx_queue {
		struct rte_mbuf *frames[PV_BURST];
		uint16_t count;
		uint32_t bytes;
		/* Frames for one link mostly come in runs, so links count runs and not frames. */
		struct pv_link *link; /* of the last run */
		unsigned int n_runs;
		struct pv_tx_run {
			struct pv_link *link;
			uint16_t frames_before;
			uint32_t bytes_before;
		} runs[PV_BURST];
	} queues[PV_MAX_PORTS];
};

_Static_assert(PV_MAX_PORTS <= 32, "ports are tracked in a 32-bit mask");

/* Carries out the verdicts on up to a burst of received packets, and counts each packet. */
void pv_tx_dispatch(struct pv_tx *tx, struct pv_packet *packets, unsigned int n);

/* Dispatches what a poll has returned: released packets, own probes, and the worker's feedback. */
void pv_tx_dispatch_polled(struct pv_tx *tx, struct pv_packet *packets, unsigned int n);

/* Sends the control packets and probes in @entries, which the node has made. */
void pv_tx_inject(struct pv_tx *tx, const struct pv_punt_entry *entries, unsigned int n);

/* Frees, counts and traces a packet from @port that does not get to the worker. */
void pv_tx_drop_at_port(struct pv_tx *tx, int port, const struct pv_packet *packet,
			enum pv_verdict verdict);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The input half of a worker's loop: it takes the outer headers off the frames from a port. */
#pragma once

#include "dataplane/worker/tx.h"

/*
 * Turns up to a burst of @frames from @port into @packets for the worker, and returns their number.
 * The local stack or the gateway takes some of the other frames, and the rest are dropped in @tx.
 */
unsigned int pv_rx_unwrap(struct pv_tx *tx, int port, struct rte_mbuf **frames, unsigned int n,
			  struct pv_packet *packets);

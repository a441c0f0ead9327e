/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * One transmit queue of a Linux interface: a packet socket without a ring, which tells of every
 * frame whether Linux took it.
 */
#pragma once

#include "dataplane/net/port.h"

struct pv_packet_sender {
	int fd;
	bool bypass;	    /* frames go out past the interface's qdisc, and unseen by tcpdump */
	bool coalesces;	    /* it joins TCP segments */
	unsigned int pause; /* for this many bursts it joins none; use atomics */
};

/* Opens the socket of @sender, which the caller binds and closes. It receives nothing. */
PV_MUST_CHECK int pv_packet_sender_open(struct pv_packet_sender *sender, bool bypass,
					bool coalesces, struct pv_error *error);

/*
 * Sends up to a burst on an interface with @mtu, frees the frames that Linux took, and returns
 * their number. The others are moved to the end of @frames, so that a frame that is too long does
 * not hold back the rest. Sets @joined if Linux took joined segments. Workers may share a sender.
 */
uint16_t pv_packet_sender_send(struct pv_packet_sender *sender, size_t mtu,
			       struct rte_mbuf **frames, uint16_t n, bool *joined);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A packet socket gets only a copy of a frame, so Linux also looks for a route for every frame of a
 * link, and then drops it. On a veth that is a fifth of the sender's time. An ingress filter is
 * an eBPF program that marks those frames as being for another host, which the IP stack ignores.
 * The filter drops nothing, and Linux removes it when the process ends.
 */
#pragma once

#include "config/port_config.h"

/* Frames for further addresses of a port take the slow way. */
#define PV_INGRESS_FILTER_ENDPOINTS 16U

/* A zeroed filter is attached nowhere. */
struct pv_ingress_filter {
	bool attached;
	int fd; /* of the attachment, or the negative errno with which Linux refused it */
	unsigned int if_index;
	unsigned int n_endpoints;
	struct pv_endpoint endpoints[PV_INGRESS_FILTER_ENDPOINTS];
};

/*
 * Makes @filter match the UDP links of @port, on the interface with @if_index. That takes Linux
 * 6.6, CAP_BPF and CAP_NET_ADMIN, and is left undone without them, which costs only time. It may
 * block.
 */
void pv_ingress_filter_update(struct pv_ingress_filter *filter, unsigned int if_index,
			      const struct pv_port_config *config, int port);

/* Removes the filter from its interface, if it is on one. */
void pv_ingress_filter_detach(struct pv_ingress_filter *filter);

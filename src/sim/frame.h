/* SPDX-License-Identifier: BSD-3-Clause */
/* A packet in a simulated network: its bytes, and the truth about it, which no node sees. */
#pragma once

#include <stdlib.h>

#include "core/header.h"
#include "util/error.h"

#define PV_SIM_NO_PATH UINT32_MAX

struct pv_sim_truth {
	uint64_t number; /* of a host's packet, from 1; 0 if a node has made the packet */
	uint64_t sent_ns;
	uint32_t path;	     /* of data and trials that travel from its source, or PV_SIM_NO_PATH */
	uint32_t len;	     /* of the inner packet */
	uint32_t faults;     /* a bit for each fault that has attacked the packet */
	uint16_t header_len; /* on the first link, or 0 before that */
	uint8_t copied_by; /* 1 plus the fault that has made it of the packet with its number, or 0
			    */
};

struct pv_sim_frame {
	struct pv_packet packet; /* whose buffer is the frame */
	struct pv_sim_truth truth;
	uint8_t bytes[];
};

/*
 * Returns a frame with a copy of @packet, with as much room around it as that says, or NULL. If the
 * packet has no data, the frame has zeros. Free it with free().
 */
static inline struct pv_sim_frame *pv_sim_frame_new(const struct pv_packet *packet,
						    const struct pv_sim_truth *truth)
{
	struct pv_sim_frame *frame =
		malloc(sizeof(*frame) + packet->headroom + packet->len + packet->tailroom);

	if (frame == NULL)
		return NULL;
	frame->truth = *truth;
	frame->packet = *packet;
	frame->packet.buffer = frame;
	frame->packet.data = frame->bytes + packet->headroom;
	if (packet->data != NULL)
		memcpy(frame->packet.data, packet->data, packet->len);
	else
		memset(frame->packet.data, 0, packet->len);
	return frame;
}

static inline const struct pv_header *pv_sim_frame_header(const struct pv_sim_frame *frame)
{
	return (const struct pv_header *)frame->packet.data;
}

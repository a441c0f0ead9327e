/* SPDX-License-Identifier: BSD-3-Clause */
/* The link layers of captured frames, by their link types in tcpdump.org's registry. */
#pragma once

#include <stdbool.h>

#include "util/bytes.h"

/* One captured frame. */
struct pv_capture_record {
	struct pv_span bytes; /* valid until the next record is read */
	uint64_t time_ns;     /* before the year 2106, where stamps end */
	uint16_t link_type;
	bool cut; /* the snap length has cut the packet short */
};

#define PV_LINK_TYPE_ETHERNET 1

bool pv_link_type_is_known(uint16_t link_type);

/*
 * Sets @contents to what follows the link layer and any VLAN tags, SNAP, PPPoE and MPLS,
 * and @type to its EtherType, or to 0 if that is unknown. What is not IP behind PPPoE or MPLS keeps
 * their EtherType. Returns false if the frame ends inside those headers.
 */
PV_MUST_CHECK bool pv_capture_contents(const struct pv_capture_record *record,
				       struct pv_span *contents, uint16_t *type);

/*
 * Points @ip at what was captured of the record's IP packet, which has at least its fixed header.
 * Returns the length that this header states, or 0 if the record has no such packet.
 */
size_t pv_capture_ip(const struct pv_capture_record *record, struct pv_span *ip);

/* Names the framing with EtherType @type if it may hold IP but is not stripped, or returns NULL. */
const char *pv_unread_framing(uint16_t type);

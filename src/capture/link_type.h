/* SPDX-License-Identifier: BSD-3-Clause */
/* What lies before the packet in a captured frame, by the link types of tcpdump.org's registry. */
#pragma once

#include "capture/capture_file.h"

#define PV_LINK_TYPE_ETHERNET 1

bool pv_link_type_is_known(uint16_t link_type);

/*
 * Finds what follows the link layer and any VLAN tags, and its EtherType; which is 0 if that cannot
 * be told. Returns false if the frame ends before then.
 */
PV_MUST_CHECK bool pv_capture_contents(const struct pv_capture_record *record,
				       struct pv_span *contents, uint16_t *type);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The multicast groups that a port must receive for IPv6 neighbor discovery. */
#pragma once

#include "ethdev.h"
#include "wiring.h"

/* Lists with @port those of the addresses that @wiring puts on its port @index. It may block. */
PV_MUST_CHECK int pv_multicast_join(const struct pv_port *port, const struct pv_wiring *wiring,
				    int index, struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/* The multicast groups that a port must receive for IPv6 neighbor discovery. */
#pragma once

#include "config/port_config.h"
#include "dataplane/port/ethdev.h"

/* Lists with @port those of the addresses that @port_config puts on its port @index. It may block.
 */
PV_MUST_CHECK int pv_multicast_join(const struct pv_port *port,
				    const struct pv_port_config *port_config, int index,
				    struct pv_error *error);

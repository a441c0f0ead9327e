/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The checks that a message of set-up passes before the exchange gets it, from the cheapest to the
 * most costly. No signature is verified before the rate limits have allowed that.
 */
#pragma once

#include "inband/exchange.h"
#include "util/set_cache.h"

/*
 * The duplicate filter holds the messages of a charter's life at the default rate, on five links.
 */
#define PV_ADMISSION_RECENT 32768

struct pv_link_limits {
	struct pv_setup_limit messages;
	struct pv_rate_limit sealed; /* requests in probes, which anyone can send */
};

struct pv_admission {
	struct pv_exchange *exchange;
	/*
	 * The duplicate filter: the hashes of recent messages. When it is overrun it forgets the
	 * oldest. A copy then costs what the original did, and gains nothing, since grants are the
	 * same each time and sealed to the ends.
	 */
	struct pv_set_cache recent;
	struct pv_link_limits *links; /* by interface */
};

/* Checks a message that the transport has put together, and hands it to the exchange. */
void pv_admission_check(struct pv_admission *admission, uint16_t interface, struct pv_span bytes);

/* Unseals and checks a request from a probe on @session, which is NULL if it is not open yet. */
void pv_admission_check_sealed(struct pv_admission *admission, const struct pv_session *session,
			       uint16_t interface, struct pv_span sealed);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out when a provisioned session ends, and words the warning about that. */
#include "provision/expiry.h"
#include "util/parse.h"

uint64_t pv_session_end_ns(const struct pv_node *node, const struct pv_session *session)
{
	return (session->first_epoch + session->n_epochs) * node->state.settings.timing.epoch_ns;
}

bool pv_session_ends_soon(const struct pv_node *node, const struct pv_session *session,
			  uint64_t now_ns, struct pv_error *warning)
{
	uint64_t start_ns = session->first_epoch * node->state.settings.timing.epoch_ns;
	uint64_t end_ns = pv_session_end_ns(node, session);
	char time[PV_TIME_TEXT_SIZE];

	pv_error_set(warning, "the session of the path '%s' of %s ", session->name,
		     session->source);
	if (now_ns < start_ns) {
		pv_error_append(warning, "begins only at %s; check the clock",
				pv_format_time(time, start_ns));
		return true;
	}
	pv_error_append(warning, "%s out at %s; run pvctl provision, and reload %s",
			now_ns < end_ns ? "runs" : "ran", pv_format_time(time, end_ns),
			session->protocol->routers_hold_sessions ? "its nodes" : "both gateways");
	return now_ns >= end_ns - (end_ns - start_ns) / 4;
}

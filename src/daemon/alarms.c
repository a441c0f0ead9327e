/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Groups drop reasons by their likely cause, and logs advice when a link's count for a cause grows.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "daemon/alarms.h"

/* The least time between two warnings about one cause on one link. */
#define QUIET_NS (60 * PV_NS_PER_S)

static const struct cause {
	enum pv_verdict verdicts[5]; /* the rest are PV_FORWARD, which is never invalid */
	const char *advice;
} causes[] = {
	{ { PV_DROP_TOO_OLD, PV_DROP_TOO_NEW, PV_DROP_BAD_EPOCH },
	  "the clock here or at their source is skewed; synchronize them" },
	{ { PV_DROP_BAD_PROOF, PV_DROP_BAD_END_PROOF, PV_DROP_BAD_HARDENER },
	  "they were made with a wrong key, or have left their path; check that all nodes "
	  "have the same network file, and provision again where sessions are provisioned" },
	{ { PV_DROP_BAD_PATH, PV_DROP_UNKNOWN_SESSION, PV_DROP_HOP_EXPIRED, PV_DROP_REFUSED,
	    PV_DROP_BAD_PROTOCOL },
	  "this node refuses their path, or has restarted since it was set up; if it goes on, check "
	  "its policy, and provision again where sessions are provisioned" },
	{ { PV_DROP_SERVICE_UNFIT },
	  "they have bytes that the appliance would not see, or equal a packet that has entered it "
	  "on another side; suspect their source" },
};

struct pv_alarms {
	struct alarm {
		uint64_t reported; /* packets */
		uint64_t quiet_until_ns;
	} of[PV_COUNT(causes)];
};

struct pv_alarms *pv_alarms_new(void)
{
	/* The index is the interface, which survives a reload. Unused pages take no memory. */
	return calloc(UINT16_MAX + 1, sizeof(struct pv_alarms));
}

void pv_alarms_check(struct pv_alarms *alarms, const struct pv_run *run,
		     const struct pv_runtime *runtime, uint64_t now_ns)
{
	const struct pv_port_config *ports = &runtime->config->port_config;

	for (size_t i = 0; i < ports->n_links * PV_COUNT(causes); i++) {
		const size_t link = i / PV_COUNT(causes), c = i % PV_COUNT(causes);
		const struct cause *cause = &causes[c];
		struct alarm *alarm = &alarms[ports->links[link].form.interface].of[c];
		enum pv_verdict commonest = cause->verdicts[0];
		uint64_t total = 0;

		if (now_ns < alarm->quiet_until_ns)
			continue;
		for (size_t v = 0; v < PV_COUNT(cause->verdicts); v++) {
			const uint64_t n = pv_runtime_invalid(runtime, link, cause->verdicts[v]);

			if (n > pv_runtime_invalid(runtime, link, commonest))
				commonest = cause->verdicts[v];
			total += n;
		}
		if (total <= alarm->reported)
			continue;
		run->log("warning: %" PRIu64 " packet%s from %s dropped, as %s or the like: %s",
			 total - alarm->reported, total - alarm->reported == 1 ? "" : "s",
			 ports->links[link].peer, pv_verdict_name(commonest), cause->advice);
		*alarm = (struct alarm){ total, now_ns + QUIET_NS };
	}
}

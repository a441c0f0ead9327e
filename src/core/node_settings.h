/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a node, apart from its ports and links. docs/reference/ describes each. */
#pragma once

#include "core/protocol.h"

/* The steady rate of a node's own requests is setup_rate divided by this. */
#define PV_OWN_SETUP_SHARE 8
/* The most probes that a source sends in a second, over all its paths. */
#define PV_MAX_PROBE_RATE 16000U
#define PV_MAX_CONFIRM_DELAY_NS PV_NS_PER_S

struct pv_node_settings {
	struct pv_timing timing;
	bool has_service; /* as a router, it shows each payload to an appliance */
	bool gateway;	  /* the node ends paths; otherwise it is a router */
	bool transit;	  /* the node is a gateway, and a router of other paths as well */
	bool allow_forgeable;
	bool replay;		   /* whether to suppress replays */
	uint64_t replay_rate;	   /* packets a second */
	uint64_t confirm_store;	   /* for each worker: sent packets that can await confirmation */
	uint64_t confirm_delay_ns; /* how long a receipt waits for others to share a packet with */
	uint64_t confirm_timeout_ns; /* how long a sent packet waits for its receipt */
	uint64_t audit_records;	     /* in a new audit log */
	uint64_t audit_epochs;	     /* how far back a router answers an audit */
	uint64_t max_sessions;	     /* of a live node */
	uint64_t setup_rate;	     /* messages a second from each link */
	uint64_t probe_interval_ns;  /* or 0 for no probes */
	uint64_t probe_timeout_ns;
	bool locate; /* it lets sources measure their paths, and measures its own when they fail */

	/* No file sets the rest, which differ for live traffic and recordings (pv_node_open()). */
	bool guards_restart;   /* a gateway refuses the stamps that an earlier run may have seen */
	uint64_t start_ns;     /* with guards_restart: when this run began */
	bool defers_slow_work; /* protocols hold packets for it, so that it delays no others */
	bool in_order;	       /* packets leave in the order of arrival, whatever their flows */
	bool grows_on_demand; /* tables whose size no setting gives take memory only as they fill */
	bool grows_with_load; /* so do its replay filter and its confirmation stores */
};

#define PV_NODE_SETTINGS_DEFAULT                                             \
	((struct pv_node_settings){ .timing = PV_TIMING_DEFAULT,             \
				    .replay = true,                          \
				    .locate = true,                          \
				    .replay_rate = 10000000,                 \
				    .confirm_store = 1U << 19,               \
				    .confirm_delay_ns = 5 * PV_NS_PER_MS,    \
				    .confirm_timeout_ns = 4 * PV_NS_PER_S,   \
				    .audit_records = 1U << 18,               \
				    .audit_epochs = 30,                      \
				    .max_sessions = 4096,                    \
				    .setup_rate = 200,                       \
				    .probe_interval_ns = 250 * PV_NS_PER_MS, \
				    .probe_timeout_ns = PV_NS_PER_S })

/* Refuses a protocol that can be forged, unless the settings allow such protocols. */
static inline PV_MUST_CHECK int pv_settings_allow(const struct pv_node_settings *settings,
						  const struct pv_protocol *protocol,
						  struct pv_error *error)
{
	if (protocol->forgeable == NULL || settings->allow_forgeable)
		return 0;
	return pv_fail(error, EPERM, "%s; to run it all the same, set allow_forgeable to true",
		       protocol->forgeable);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The controller is the thread that owns a live node (live/live_node.h). It passes packets between
 * the agent and the workers, watches the ports and the counters, and does the other work that may
 * block or log.
 */
#pragma once

#include "daemon/alarms.h"
#include "daemon/refusal_log.h"
#include "daemon/service_alarms.h"
#include "dataplane/port/live_ports.h"
#include "util/thread.h"

struct pv_controller {
	const struct pv_run *run;
	struct pv_runtime *runtime;
	struct pv_live_ports *ports;
	struct pv_punt_rings *rings;
	struct pv_alarms *alarms;

	bool halted; /* the run is to stop, or a NIC is dead, and the workers may end */
	bool paused; /* a reload waits for the workers, so the agent must change nothing */
	struct pv_thread thread;
	struct pv_service_alarms service_alarms;
	uint64_t checked_ns;
	uint64_t reminded_ns;
	uint64_t quiet_until_ns;
	struct pv_refusal_log refusal_log;

	/* The agent's packets wait here until the workers have the changes that go with them. */
	struct pv_punt_entry outbox[PV_PUNT_PACKETS];
	unsigned int n_outgoing;
};

/* Returns the callbacks through which the node's agent sends and logs. */
struct pv_agent_io pv_controller_agent_io(struct pv_controller *controller);

/* Returns the same for the link watch. */
struct pv_link_watch_io pv_controller_link_io(struct pv_controller *controller);

/* Starts the thread, given the first five fields. The workers must then run until it has halted. */
PV_MUST_CHECK int pv_controller_start(struct pv_controller *controller, struct pv_error *error);

/* Tells the workers to end. Any thread may call it. */
static inline void pv_controller_halt(struct pv_controller *controller)
{
	__atomic_store_n(&controller->halted, true, __ATOMIC_RELEASE);
}

static inline bool pv_controller_has_halted(const struct pv_controller *controller)
{
	return __atomic_load_n(&controller->halted, __ATOMIC_ACQUIRE);
}

/*
 * Calls pv_live_node_finish(), with the runtime's lock held. Returns 0 if all workers have the
 * latest snapshot, -ETIMEDOUT if all that lack it are stuck, and otherwise -EAGAIN.
 */
PV_MUST_CHECK int pv_controller_finish(const struct pv_controller *controller,
				       struct pv_error *error);

/* Logs which provisioned sessions end soon. */
void pv_controller_warn_of_expiry(const struct pv_controller *controller);

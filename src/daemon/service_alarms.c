/* SPDX-License-Identifier: BSD-3-Clause */
/* Compares the state of a router's service with what has been logged of it. */
#include <inttypes.h>
#include <stdio.h>

#include "daemon/service_alarms.h"
#include "util/racy.h"

/* The least time between two warnings about changed packets. */
#define QUIET_NS (60 * PV_NS_PER_S)

static void check_side(struct pv_service_alarms *alarms, const struct pv_run *run,
		       const struct pv_runtime *runtime, unsigned int index)
{
	const struct pv_port_config *ports = &runtime->config->port_config;
	const struct pv_side_config *side = &ports->service.sides[index];
	const char *port = ports->ports[side->port].name;
	const bool dead = !pv_runtime_side_is_alive(runtime, index);
	char vlan[sizeof(", vlan 65535")] = "";

	if (side->vlan != 0)
		snprintf(vlan, sizeof(vlan), ", vlan %u", side->vlan);
	if (dead && !alarms->dead[index])
		run->log(
			"warning: the appliance shows no sign of life on %s%s, so the paths through it "
			"are down; check that it runs, and lets %s through",
			port, vlan,
			ports->service.heartbeat == PV_HEARTBEAT_UDP
				? "UDP port 7253 between this router's addresses"
				: "ARP and neighbor discovery");
	else if (!dead && alarms->dead[index])
		run->log("the appliance is alive on %s%s", port, vlan);
	alarms->dead[index] = dead;
}

void pv_service_alarms_check(struct pv_service_alarms *alarms, const struct pv_run *run,
			     const struct pv_runtime *runtime, uint64_t now_ns)
{
	uint64_t mismatches = 0;

	/* The first heartbeats get their time. */
	if (pv_clock_ns(CLOCK_MONOTONIC) - runtime->started_ns < PV_SIDE_DEAD_NS)
		return;
	for (unsigned int i = 0; i < runtime->config->port_config.service.n_sides; i++)
		check_side(alarms, run, runtime, i);
	for (unsigned int i = 0; i < runtime->n_loops; i++)
		PV_RACY_READ(
			mismatches +=
			pv_loop_counters(runtime->loops[i])->verdict[PV_DROP_SERVICE_MISMATCH]);
	if (mismatches == alarms->mismatches || now_ns < alarms->quiet_until_ns)
		return;
	run->log(
		"warning: %" PRIu64
		" packet%s from the appliance dropped as service_mismatch; only "
		"unchanged packets cross, so turn off its NAT and rewriting, and let it drop rather "
		"than reject; if it is slow, raise the service's timeout or max_waiting",
		mismatches - alarms->mismatches, mismatches - alarms->mismatches == 1 ? "" : "s");
	alarms->mismatches = mismatches;
	alarms->quiet_until_ns = now_ns + QUIET_NS;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Notices when a NIC stops working for good. A virtual function is reset whenever its host changes
 * a setting of it, and a cloud's NIC when its watchdog fires. Its link may then still read "up".
 */
#include <rte_ethdev.h>

#include "dataplane/port/ethdev.h"

/* The first such event and its device. It is global, because a process has only one DPDK. */
static union failure {
	struct {
		uint16_t id;
		uint16_t event; /* 0, which is RTE_ETH_EVENT_UNKNOWN, while there is none */
	};
	uint32_t whole;
} first;

/*
 * Records the first event. It runs on a thread of DPDK or the driver, so must not call the driver.
 */
static int on_event(uint16_t id, enum rte_eth_event_type event, void *context, void *details)
{
	const union failure failure = { .id = id, .event = event };
	uint32_t none = 0;

	(void)context;
	(void)details;
	__atomic_compare_exchange_n(&first.whole, &none, failure.whole, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
	return 0;
}

/*
 * Resets are watched on all devices, because a bond or netvsc goes on without a member that is
 * removed, but does not notice one that is reset. DPDK registers a callback only once, however
 * often it is asked to.
 */
int pv_ethdev_watch(uint16_t id)
{
	int ret = rte_eth_dev_callback_register(id, RTE_ETH_EVENT_INTR_RMV, on_event, NULL);

	if (ret == 0)
		ret = rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_INTR_RESET, on_event,
						    NULL);
	if (ret == 0)
		ret = rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_RECOVERY_FAILED,
						    on_event, NULL);
	return ret;
}

int pv_ethdev_check_health(struct pv_error *error)
{
	const union failure failure = { .whole = __atomic_load_n(&first.whole, __ATOMIC_RELAXED) };
	char name[RTE_ETH_NAME_MAX_LEN] = "of a port";

	if (failure.event == RTE_ETH_EVENT_UNKNOWN)
		return 0;
	(void)!rte_eth_dev_get_name_by_port(failure.id, name);
	return pv_fail(error, ENODEV,
		       "the device %s %s, and passes no frames until it is opened anew", name,
		       failure.event == RTE_ETH_EVENT_INTR_RMV	   ? "was removed"
		       : failure.event == RTE_ETH_EVENT_INTR_RESET ? "was reset"
								   : "has failed");
}

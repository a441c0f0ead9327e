/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds or creates the DPDK devices that a port's device setting names, or explains why not. */
#include <rte_dev.h>
#include <rte_ethdev.h>

#include "dataplane/eal/eal.h"
#include "dataplane/port/kernel_port.h"
#include "dataplane/port/preflight.h"

/*
 * Intel's NICs take a buffer's size in whole kilobytes, also inside a bond. Their drivers and
 * virtio's want up to 8 bytes beyond the frame, or else they chain buffers or do not start.
 */
#define NIC_BUFFER_STEP 1024
#define DRIVER_SLACK 8

struct pv_port_demand pv_ethdev_demand(const char *device, struct pv_port_needs needs)
{
	const size_t len = needs.mtu + PV_FRAME_OVERHEAD + DRIVER_SLACK;
	struct pv_port_demand demand = { PV_ROUND_UP(len, NIC_BUFFER_STEP), SIZE_MAX,
					 needs.queues };
	char full[PV_FULL_DEVICE_SIZE];
	struct pv_af_xdp_queues xdp;
	struct pv_error error;

	if (pv_device_has_driver(device, PV_AF_PACKET)) {
		pv_af_packet_complete(full, device, needs);
		demand.frame_len = PV_MAX(len, pv_af_packet_frame_len(full));
		demand.queues = (unsigned int)pv_device_number(full, "qpairs", 1);
	} else if (pv_device_has_driver(device, PV_AF_XDP)) {
		demand.max_frame_len = PV_AF_XDP_BUFFER_LEN;
		demand.frame_len = PV_MIN(len + PV_AF_XDP_HEADROOM, demand.max_frame_len);
		demand.queues = pv_af_xdp_plan(device, &xdp, &error) == 0 ? xdp.opened : 1;
	}
	return demand;
}

/* Sets @id to the DPDK port that @device names. Returns false if there is none yet. */
static bool find_device(const char *device, uint16_t *id)
{
	char name[PV_DEVICE_SIZE];
	struct rte_dev_iterator iterator;
	uint16_t match;

	if (rte_eth_dev_get_port_by_name(pv_device_name(device, name), id) == 0)
		return true;
	/* This also finds a PCI address written without its domain. */
	RTE_ETH_FOREACH_MATCHING_DEV(match, name, &iterator) {
		*id = match;
		rte_eth_iterator_cleanup(&iterator);
		return true;
	}
	return false;
}

/* Sets a message with the likely reason why @device cannot be probed. Returns -ENODEV. */
static int explain_absence(const char *device, struct pv_error *error)
{
	struct rte_pci_addr nics[PV_MAX_DEVICE_NICS];

	pv_error_set(error, "there is no port '%s'", device);
	if (!pv_preflight_explain(device, error)) {
		if (pv_device_nics(device, nics) != 0 && !rte_eal_has_pci())
			pv_error_append(error, "; leave --no-pci out of the arguments after --");
		else if (pv_device_nics(device, nics) != 0)
			pv_error_append(error, "; check that no other process has the NIC, and see "
					       "what DPDK says with: -- --log-level=debug");
		else
			pv_error_append(error,
					"; check its arguments, that the interface or socket "
					"exists, and that you may open it");
		if (pv_device_has_driver(device, PV_AF_PACKET))
			pv_error_append(error, "; if mmap failed, raise 'ulimit -l' or lower "
					       "framecnt; if PACKET_FANOUT failed, try again");
	}
	pv_eal_explain(error);
	return -ENODEV;
}

/*
 * Adds a device to @port, and probes it if necessary. @full has its complete arguments, and @device
 * is the user's setting, for messages. DPDK tried all NICs at once when it started; a second try at
 * a missing one gets DPDK's error about that one alone.
 */
static int add_device(struct pv_port *port, const char *device, const char *full,
		      struct pv_error *error)
{
	uint16_t *id = &port->devices[port->n_devices];

	if (!find_device(full, id)) {
		pv_eal_forget();
		if (rte_dev_probe(full) != 0 || !find_device(full, id))
			return explain_absence(device, error);
	}
	port->n_devices++;
	port->id = port->devices[0];
	return 0;
}

/*
 * Creates an AF_XDP device for each queue. One device could have them all, but before DPDK 25.11
 * only on interfaces that count their queues in pairs, which veth and some NICs do not.
 */
static int probe_af_xdp(struct pv_port *port, const char *device, struct pv_error *error)
{
	char name[PV_DEVICE_SIZE], full[PV_FULL_DEVICE_SIZE];
	struct pv_af_xdp_queues xdp;
	int ret = pv_af_xdp_plan(device, &xdp, error);

	if (ret == 0)
		ret = add_device(port, device, device, error);
	if (ret < 0 || xdp.chosen_by_user)
		return ret;
	pv_device_name(device, name);
	for (unsigned int queue = 1; ret == 0 && queue < xdp.opened; queue++) {
		snprintf(full, sizeof(full), "%s_%u%s,start_queue=%u", name, queue,
			 device + strlen(name), queue);
		ret = add_device(port, device, full, error);
	}
	port->n_queues = (uint16_t)xdp.opened;
	port->n_tx_queues = (uint16_t)PV_MIN(xdp.sending, xdp.opened);
	return ret;
}

/* Returns how many pairs of queues to open on a device for this many @workers. */
static unsigned int choose_queues(const struct rte_eth_dev_info *info, unsigned int workers)
{
	const char *driver = info->driver_name;
	const unsigned int pairs = PV_MIN(info->max_rx_queues, info->max_tx_queues);

	/* The kernel fills every queue of these drivers, whether or not anyone reads it. */
	if (strcmp(driver, PV_AF_PACKET) == 0 || strcmp(driver, PV_AF_XDP) == 0)
		return pairs;
	/* More queues help only if the NIC, the kernel or virtio's host steers flows to them. */
	if ((info->flow_type_rss_offloads & RTE_ETH_RSS_UDP) != 0 || info->if_index != 0 ||
	    pv_device_has_driver(driver, "net_virtio"))
		return PV_MAX(PV_MIN(workers, pairs), 1);
	return 1;
}

int pv_ethdev_probe(struct pv_port *port, const char *device, struct pv_port_needs needs,
		    struct pv_error *error)
{
	char full[PV_FULL_DEVICE_SIZE];
	struct rte_eth_dev_info info;
	int ret;

	if (pv_device_has_driver(device, PV_AF_PACKET)) {
		pv_af_packet_complete(full, device, needs);
		if (pv_af_packet_check(full, needs.mtu, error) < 0)
			return -EINVAL;
		ret = add_device(port, device, full, error);
	} else if (pv_device_has_driver(device, PV_AF_XDP)) {
		ret = probe_af_xdp(port, device, error);
	} else {
		ret = add_device(port, device, device, error);
	}
	if (ret < 0 || port->n_devices > 1)
		return ret;
	ret = rte_eth_dev_info_get(port->id, &info);
	if (ret < 0)
		return pv_fail(error, EIO, "cannot query the port: %s", rte_strerror(-ret));
	port->n_queues = port->n_tx_queues = (uint16_t)choose_queues(&info, needs.queues);
	return 0;
}

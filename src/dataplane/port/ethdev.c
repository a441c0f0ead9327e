/* SPDX-License-Identifier: BSD-3-Clause */
/* Configures and starts a DPDK port, sets its filters, and reads its state. */
#include <rte_dev.h>
#include <rte_ethdev.h>

#include "dataplane/eal/eal.h"
#include "dataplane/port/ethdev.h"
#include "dataplane/port/kernel_port.h"

/*
 * How long a worker may sleep for each receive descriptor. A worker handles at most about 20
 * million frames a second, so a faster stream is lost anyway. At that rate, such a sleep fills half
 * of the receive queue.
 */
#define SLEEP_FOR_A_DESCRIPTOR_NS 25U

static bool is_driver(const struct rte_eth_dev_info *info, const char *name)
{
	return strcmp(info->driver_name, name) == 0;
}

/* Returns the largest MTU that this driver can be configured with and its buffers can hold. */
static unsigned int max_mtu(const struct rte_eth_dev_info *info)
{
	const unsigned int mtu =
		info->max_mtu != UINT16_MAX && info->max_mtu < info->max_rx_pktlen
			? info->max_mtu
			: info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;

	return is_driver(info, PV_AF_XDP) ? PV_MIN(mtu, PV_AF_XDP_MAX_MTU) : mtu;
}

bool pv_ethdev_has_link(const struct pv_port *port)
{
	struct rte_eth_dev_info info;
	struct rte_eth_link link;
	bool carrier;
	int ret;

	/* af_packet and AF_XDP always claim a link, and TAP's can lag by a second. */
	if (rte_eth_dev_info_get(port->id, &info) == 0 &&
	    pv_kernel_carrier(info.if_index, &carrier))
		return carrier;
	ret = rte_eth_link_get_nowait(port->id, &link);
	return ret == 0 ? link.link_status == RTE_ETH_LINK_UP : ret == -ENOTSUP;
}

int pv_ethdev_socket(const struct pv_port *port)
{
	const int socket = rte_eth_dev_socket_id(port->id);

	return socket >= 0 ? socket : (int)rte_socket_id();
}

/* Chooses the MTU, RSS and offloads: what the node @needs, as far as the device offers it. */
static struct rte_eth_conf choose_settings(const struct rte_eth_dev_info *info,
					   struct pv_port_needs needs, uint16_t n_queues)
{
	const uint64_t rss =
		info->flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP);
	struct rte_eth_conf conf = {
		.rxmode.mtu = PV_MIN(PV_MAX(needs.mtu, RTE_ETHER_MTU), max_mtu(info)),
		.intr_conf.rmv = (*info->dev_flags & RTE_ETH_DEV_INTR_RMV) != 0,
	};

	if (n_queues > 1 && rss != 0) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf.rss_hf = rss;
	}
	/* An offload can cost a driver its fastest code, so none is taken without need. */
	if (needs.udp_checksums) {
		conf.rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
		conf.txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	}
	return conf;
}

/* Configures one device of @port and its queues. Returns the RX ring size, or a negative errno. */
static int configure(const struct pv_port *port, uint16_t id, const struct rte_eth_dev_info *info,
		     const struct rte_eth_conf *conf, struct rte_mempool *pool)
{
	const unsigned int socket = (unsigned int)pv_ethdev_socket(port);
	const uint16_t n_queues = port->n_queues / port->n_devices;
	uint16_t n_rx = PV_ETHDEV_RX_DESCRIPTORS, n_tx = PV_ETHDEV_TX_DESCRIPTORS;
	int ret = pv_ethdev_watch(id);

	/* vmxnet3 fills two receive rings of the given size. */
	if (is_driver(info, "net_vmxnet3"))
		n_rx /= 2;
	if (ret == 0)
		ret = rte_eth_dev_configure(id, n_queues, n_queues, conf);
	/*
	 * ena and gve pass the MTU to their NIC only in this call. A driver that has done so
	 * already may refuse it.
	 */
	if (ret == 0 && conf->rxmode.mtu > RTE_ETHER_MTU &&
	    pv_device_is_pci(rte_dev_name(info->device))) {
		(void)!rte_eth_dev_set_mtu(id, (uint16_t)conf->rxmode.mtu);
		pv_eal_forget();
	}
	if (ret == 0)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(id, &n_rx, &n_tx);
	for (uint16_t queue = 0; ret == 0 && queue < n_queues; queue++) {
		ret = rte_eth_rx_queue_setup(id, queue, n_rx, socket, NULL, pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(id, queue, n_tx, socket, NULL);
	}
	return ret < 0 ? ret : n_rx;
}

/* Sets the message for a @step that failed with @ret, adds DPDK's errors, and returns @ret. */
static int fail_step(struct pv_error *error, int ret, const char *step)
{
	pv_error_set(error, "cannot %s the port: %s", step, rte_strerror(-ret));
	pv_eal_explain(error);
	return ret;
}

int pv_ethdev_start(struct pv_port *port, struct pv_port_needs needs, struct rte_mempool *pool,
		    struct pv_error *error)
{
	unsigned int mtu = needs.mtu;
	struct rte_eth_dev_info info;
	struct rte_ether_addr mac;
	struct rte_eth_conf conf;
	int ret, n_rx = 0;
	bool af_packet;

	pv_eal_forget();
	ret = rte_eth_dev_info_get(port->id, &info);
	if (ret < 0)
		return fail_step(error, ret, "query");
	af_packet = is_driver(&info, PV_AF_PACKET);
	conf = choose_settings(&info, needs, port->n_queues);
	for (unsigned int i = 0; i < port->n_devices; i++) {
		n_rx = configure(port, port->devices[i], &info, &conf, pool);
		if (n_rx < 0)
			return fail_step(error, n_rx, "configure");
		ret = rte_eth_dev_start(port->devices[i]);
		if (ret < 0)
			return fail_step(error, ret, "start");
	}
	/* A bond has an address only once it has started its members. */
	ret = rte_eth_macaddr_get(port->id, &mac);
	if (ret < 0)
		return fail_step(error, ret, "query");
	for (uint16_t queue = 0; af_packet && queue < port->n_queues; queue++)
		pv_af_packet_drain(port->id, queue);
	/*
	 * virtio's host drops VLAN-tagged frames unless the port is promiscuous or lists the VLAN.
	 */
	if (is_driver(&info, "net_virtio"))
		(void)!rte_eth_promiscuous_enable(port->id);

	/* These two drivers claim a limit of 1500 that they do not have. */
	if (!af_packet && !is_driver(&info, "net_memif"))
		mtu = PV_MIN(mtu, conf.rxmode.mtu);
	port->max_mtu = mtu;
	port->if_index = info.if_index;
	/* XDP turns off the segmentation of a veth's peer, but not its checksum offload. */
	port->guesses_checksums = pv_kernel_is_veth(info.if_index);
	port->mtu = PV_MIN(mtu, pv_kernel_mtu(info.if_index));
	memcpy(&port->mac, &mac, sizeof(port->mac));
	port->sums_udp = conf.txmode.offloads != 0;
	port->max_sleep_ns = af_packet || is_driver(&info, PV_TAP)
				     ? PV_SOCKET_SLEEP_NS
				     : (uint64_t)n_rx * SLEEP_FOR_A_DESCRIPTOR_NS;
	*port = pv_ethdev_share(port, 0, 1, NULL);
	return 0;
}

/*
 * This asks both for the list of groups and for all multicast, since neither works on every NIC.
 * Some have no list, and the host of an untrusted virtual function accepts a request for all
 * multicast but ignores it. A driver that supports none of these calls filters nothing.
 */
int pv_ethdev_join(const struct pv_port *port, struct rte_ether_addr *groups, unsigned int count,
		   struct pv_error *error)
{
	const int ret = rte_eth_dev_set_mc_addr_list(port->id, groups, count);

	if (rte_eth_allmulticast_enable(port->id) < 0 && ret < 0)
		(void)!rte_eth_promiscuous_enable(port->id);
	if (ret == 0 || ret == -ENOTSUP)
		return 0;
	return pv_fail(error, EIO,
		       "the NIC refuses a list of %u multicast groups: %s; if it is a virtual "
		       "function, IPv6 neighbors cannot find the node until its host runs: ip link "
		       "set PF vf N trust on",
		       count, rte_strerror(-ret));
}

uint64_t pv_ethdev_count_missed(struct pv_port *port)
{
	uint64_t reading = 0;

	for (unsigned int i = 0; i < port->n_devices; i++) {
		struct rte_eth_stats stats;

		if (rte_eth_stats_get(port->devices[i], &stats) != 0)
			return port->missed;
		reading += stats.imissed + stats.ierrors;
	}
	/* A driver that has recovered from a fault by itself may count from zero again. */
	if (reading < port->missed_reading)
		port->missed_reading = 0;
	__atomic_store_n(&port->missed, port->missed + reading - port->missed_reading,
			 __ATOMIC_RELAXED);
	port->missed_reading = reading;
	return port->missed;
}

void pv_ethdev_close(struct pv_port *port)
{
	/* Neither can be helped if it fails, and the process is about to end. */
	for (unsigned int i = 0; i < port->n_devices; i++) {
		(void)!rte_eth_dev_stop(port->devices[i]);
		(void)!rte_eth_dev_close(port->devices[i]);
	}
}

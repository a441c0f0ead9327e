/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_dev.h>
#include <rte_ethdev.h>

#include "eal.h"
#include "ethdev.h"
#include "kernel_port.h"
#include "wiring.h"

/*
 * Intel's NICs take a buffer's size in whole kilobytes. Their drivers and virtio's also want up to
 * 8 bytes beyond the frame, or else they chain buffers or do not start.
 */
#define NIC_BUFFER_STEP 1024
#define DRIVER_SLACK 8

_Static_assert(PV_BURST % 8 == 0, "vector drivers receive in steps of 4 or 8");

static bool find_port(const char *device, uint16_t *id)
{
	char name[PV_DEVICE_SIZE];
	struct rte_dev_iterator iterator;
	uint16_t match;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	if (rte_eth_dev_get_port_by_name(name, id) == 0)
		return true;
	/* This also finds a PCI address written without its domain. */
	RTE_ETH_FOREACH_MATCHING_DEV(match, name, &iterator) {
		*id = match;
		rte_eth_iterator_cleanup(&iterator);
		return true;
	}
	return false;
}

int pv_ethdev_probe(struct pv_port *port, const char *device, struct pv_port_needs needs,
		    size_t *frame_len, struct pv_error *error)
{
	const bool pci = pv_device_is_pci(device);
	const bool af_packet = strncmp(device, PV_AF_PACKET, strlen(PV_AF_PACKET)) == 0;
	const size_t buffer_len = needs.mtu + PV_FRAME_OVERHEAD + DRIVER_SLACK;
	char arguments[PV_DEVICE_SIZE + 80];

	snprintf(arguments, sizeof(arguments), "%s", device);
	*frame_len =
		PV_MAX(*frame_len, pci ? PV_ROUND_UP(buffer_len, NIC_BUFFER_STEP) : buffer_len);
	if (af_packet &&
	    pv_af_packet_fit(arguments, sizeof(arguments), needs, frame_len, error) < 0)
		return -EINVAL;
	if (find_port(device, &port->id))
		return 0;
	pv_eal_forget();
	if (!pci && rte_dev_probe(arguments) == 0 && find_port(device, &port->id))
		return 0;
	pv_error_set(error, "there is no port '%s'", device);
	if (!pci)
		pv_eal_explain(error);
	pv_error_append(error, pci ? "; check the address, and that the NIC is bound to vfio-pci"
				   : "; check the driver's name, that the interface or socket "
				     "exists, and that you may open it");
	if (!pv_af_packet_is_allowed())
		pv_error_append(error, "; this process has no CAP_NET_RAW, so run it as root");
	else if (af_packet)
		pv_error_append(error, "; if mmap failed, raise 'ulimit -l' or lower framecnt");
	return -ENODEV;
}

static uint16_t ethdev_receive(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	return rte_eth_rx_burst(port->id, port->queue, frames, n);
}

static uint16_t send_burst(const struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	/* Only the driver knows what its NIC needs of a frame that asks for an offload. */
	if (port->sums_udp)
		n = rte_eth_tx_prepare(port->id, port->queue, frames, n);
	return rte_eth_tx_burst(port->id, port->queue, frames, n);
}

static uint16_t ethdev_transmit(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	if (pv_port_is_down(port))
		return 0;
	if (port->lock == NULL)
		return send_burst(port, frames, n);
	rte_spinlock_lock(port->lock);
	n = send_burst(port, frames, n);
	rte_spinlock_unlock(port->lock);
	return n;
}

static bool is_driver(const struct rte_eth_dev_info *info, const char *name)
{
	return strcmp(info->driver_name, name) == 0;
}

/* The MTU that rte_eth_dev_configure() takes from this driver. */
static unsigned int max_mtu(const struct rte_eth_dev_info *info)
{
	if (info->max_mtu != UINT16_MAX && info->max_mtu < info->max_rx_pktlen)
		return info->max_mtu;
	return info->max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN;
}

bool pv_ethdev_has_link(const struct pv_port *port)
{
	struct rte_eth_dev_info info;
	struct rte_eth_link link;
	bool carrier;

	/* af_packet and AF_XDP always claim a link, and TAP's can lag by a second. */
	if (rte_eth_dev_info_get(port->id, &info) == 0 &&
	    pv_kernel_carrier(info.if_index, &carrier))
		return carrier;
	return rte_eth_link_get_nowait(port->id, &link) < 0 || link.link_status == RTE_ETH_LINK_UP;
}

static int fail_step(struct pv_error *error, int ret, const char *step)
{
	pv_error_set(error, "cannot %s the port: %s", step, rte_strerror(-ret));
	pv_eal_explain(error);
	return ret;
}

int pv_ethdev_socket(const struct pv_port *port)
{
	const int socket = rte_eth_dev_socket_id(port->id);

	return socket >= 0 ? socket : (int)rte_socket_id();
}

static int configure(struct pv_port *port, struct pv_port_needs needs,
		     const struct rte_eth_dev_info *info, struct rte_eth_conf *conf,
		     struct rte_mempool *pool)
{
	const uint64_t rss =
		info->flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP | RTE_ETH_RSS_TCP);
	const unsigned int socket = (unsigned int)pv_ethdev_socket(port);
	uint16_t n_rx = PV_ETHDEV_RX_DESCRIPTORS, n_tx = PV_ETHDEV_TX_DESCRIPTORS;
	int ret;

	/* More than one queue is of use only if the port, or the kernel, steers flows to them. */
	port->n_queues = 1;
	if (needs.queues > 1 && ((rss & RTE_ETH_RSS_UDP) != 0 || info->if_index != 0))
		port->n_queues =
			PV_MIN(needs.queues, PV_MIN(info->max_rx_queues, info->max_tx_queues));
	if (port->n_queues > 1 && rss != 0) {
		conf->rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf->rx_adv_conf.rss_conf.rss_hf = rss;
	}
	conf->rxmode.mtu = PV_MIN(PV_MAX(needs.mtu, RTE_ETHER_MTU), max_mtu(info));
	/* An offload can cost a driver its fastest code, so none is taken without need. */
	if (needs.udp_checksums) {
		conf->rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
		conf->txmode.offloads = info->tx_offload_capa & RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	}
	/* It fills two rings of that size. */
	if (is_driver(info, "net_vmxnet3"))
		n_rx /= 2;
	ret = rte_eth_dev_configure(port->id, port->n_queues, port->n_queues, conf);
	/* ena and gve tell their NIC only here. A driver that has done so already may refuse. */
	if (ret == 0 && conf->rxmode.mtu > RTE_ETHER_MTU &&
	    pv_device_is_pci(rte_dev_name(info->device))) {
		(void)!rte_eth_dev_set_mtu(port->id, (uint16_t)conf->rxmode.mtu);
		pv_eal_forget();
	}
	if (ret == 0)
		ret = rte_eth_dev_adjust_nb_rx_tx_desc(port->id, &n_rx, &n_tx);
	for (uint16_t queue = 0; ret == 0 && queue < port->n_queues; queue++) {
		ret = rte_eth_rx_queue_setup(port->id, queue, n_rx, socket, NULL, pool);
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(port->id, queue, n_tx, socket, NULL);
	}
	return ret;
}

/*
 * virtio's host drops frames with a VLAN tag unless the port is promiscuous or has listed the VLAN,
 * and a reload can bring any. A driver that can do none of this filters nothing.
 */
static void open_filters(uint16_t id, const struct rte_eth_dev_info *info, bool multicast)
{
	const bool deaf_to_groups = multicast && rte_eth_allmulticast_enable(id) < 0;

	if (deaf_to_groups || is_driver(info, "net_virtio"))
		(void)!rte_eth_promiscuous_enable(id);
}

int pv_ethdev_start(struct pv_port *port, struct pv_port_needs needs, struct rte_mempool *pool,
		    struct pv_error *error)
{
	struct rte_eth_conf conf = { 0 };
	unsigned int mtu = needs.mtu;
	struct rte_eth_dev_info info;
	struct rte_ether_addr mac;
	bool af_packet;
	int ret;

	pv_eal_forget();
	ret = rte_eth_dev_info_get(port->id, &info);
	if (ret < 0)
		return fail_step(error, ret, "query");
	af_packet = is_driver(&info, PV_AF_PACKET);
	/* The kernel fills every queue that af_packet has, whether or not anyone reads it. */
	if (af_packet && info.max_rx_queues > needs.queues)
		return pv_fail(error, EINVAL,
			       "it has more qpairs than the node has cores; remove them");
	ret = configure(port, needs, &info, &conf, pool);
	if (ret == 0)
		ret = rte_eth_macaddr_get(port->id, &mac);
	if (ret < 0)
		return fail_step(error, ret, "configure");
	ret = rte_eth_dev_start(port->id);
	if (ret < 0)
		return fail_step(error, ret, "start");
	for (uint16_t queue = 0; af_packet && queue < port->n_queues; queue++)
		pv_af_packet_drain(port->id, queue);
	open_filters(port->id, &info, needs.multicast);

	/* These two drivers claim a limit of 1500 that they do not have. */
	if (!af_packet && !is_driver(&info, "net_memif"))
		mtu = PV_MIN(mtu, conf.rxmode.mtu);
	port->mtu = PV_MIN(mtu, pv_kernel_mtu(info.if_index));
	memcpy(&port->mac, &mac, sizeof(port->mac));
	port->sums_udp = conf.txmode.offloads != 0;
	port->receive = ethdev_receive;
	port->transmit = ethdev_transmit;
	return 0;
}

uint64_t pv_ethdev_missed(const struct pv_port *port)
{
	struct rte_eth_stats stats;

	return rte_eth_stats_get(port->id, &stats) == 0 ? stats.imissed + stats.ierrors : 0;
}

void pv_ethdev_close(struct pv_port *port)
{
	/* Neither can be helped if it fails, and the process is about to end. */
	(void)!rte_eth_dev_stop(port->id);
	(void)!rte_eth_dev_close(port->id);
}

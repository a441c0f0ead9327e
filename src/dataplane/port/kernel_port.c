/* SPDX-License-Identifier: BSD-3-Clause */
/* Sizes af_packet's rings, plans AF_XDP's queues, and queries kernel interfaces with ioctl(). */
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <rte_ethdev.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "dataplane/port/kernel_port.h"

#define AF_PACKET_FRAMES 1024
#define AF_PACKET_MAX_QUEUES 16

/* What the driver takes a slot of its ring to have in front of the frame. */
#define SLOT_HEADER_LEN (TPACKET2_HDRLEN - sizeof(struct sockaddr_ll))

/*
 * af_packet silently cuts frames to the slots of its ring, and its default slots do not hold jumbo
 * frames. So the ring is sized for the MTU, unless the user has sized it.
 */
void pv_af_packet_complete(char full[PV_FULL_DEVICE_SIZE], const char *device,
			   struct pv_port_needs needs)
{
	const size_t page_len = (size_t)sysconf(_SC_PAGESIZE);
	size_t slot_len =
		TPACKET_ALIGN(TPACKET2_HDRLEN) + TPACKET_ALIGNMENT + PV_FRAME_OVERHEAD + needs.mtu;

	snprintf(full, PV_FULL_DEVICE_SIZE, "%s", device);
	pv_device_add_default(full, PV_FULL_DEVICE_SIZE, "qpairs",
			      PV_MIN(needs.queues, AF_PACKET_MAX_QUEUES));
	if (pv_device_argument(device, "framesz", NULL))
		return;
	/* The driver takes slots to be adjacent, so they must fill their blocks exactly. */
	slot_len = PV_ROUND_UP(slot_len, slot_len <= page_len / 2 ? page_len / 2 : page_len);
	pv_device_add_default(full, PV_FULL_DEVICE_SIZE, "framesz", slot_len);
	pv_device_add_default(full, PV_FULL_DEVICE_SIZE, "blocksz", PV_MAX(slot_len, page_len));
	pv_device_add_default(full, PV_FULL_DEVICE_SIZE, "framecnt", AF_PACKET_FRAMES);
}

size_t pv_af_packet_frame_len(const char *full)
{
	return PV_MAX(pv_device_number(full, "framesz", SIZE_MAX), SLOT_HEADER_LEN) -
	       SLOT_HEADER_LEN;
}

int pv_af_packet_check(const char *full, unsigned int mtu, struct pv_error *error)
{
	const size_t slot_len = pv_device_number(full, "framesz", SIZE_MAX);

	if (slot_len >= TPACKET2_HDRLEN + PV_FRAME_OVERHEAD + mtu)
		return 0;
	return pv_fail(error, EINVAL, "framesz=%zu would cut frames of mtu %u; remove it", slot_len,
		       mtu);
}

/*
 * af_packet's socket hears every interface until the driver binds it, so the first frames in its
 * ring may be from another link.
 */
void pv_af_packet_drain(uint16_t id, uint16_t queue)
{
	struct rte_mbuf *frame;

	for (int i = 0; i < AF_PACKET_FRAMES && rte_eth_rx_burst(id, queue, &frame, 1) == 1; i++)
		rte_pktmbuf_free(frame);
}

/* Runs the ioctl @question on an interface. Returns false if there is none, or the ioctl fails. */
static bool ask_kernel(unsigned int if_index, unsigned long question, struct ifreq *answer)
{
	int fd = if_index != 0 ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
	bool known = fd >= 0 && if_indextoname(if_index, answer->ifr_name) != NULL &&
		     ioctl(fd, question, answer) == 0;

	if (fd >= 0)
		close(fd);
	return known;
}

bool pv_interface_read(unsigned int if_index, struct pv_interface *interface)
{
	struct ifreq flags = { .ifr_flags = 0 }, mtu = flags, address = flags;

	if (!ask_kernel(if_index, SIOCGIFFLAGS, &flags) ||
	    !ask_kernel(if_index, SIOCGIFMTU, &mtu) ||
	    !ask_kernel(if_index, SIOCGIFHWADDR, &address))
		return false;
	*interface = (struct pv_interface){
		.index = if_index,
		.mtu = (unsigned int)mtu.ifr_mtu,
		.ethernet = address.ifr_hwaddr.sa_family == ARPHRD_ETHER ||
			    address.ifr_hwaddr.sa_family == ARPHRD_LOOPBACK,
		.up = (flags.ifr_flags & IFF_UP) != 0,
	};
	memcpy(interface->name, address.ifr_name, sizeof(interface->name));
	memcpy(&interface->mac, address.ifr_hwaddr.sa_data, sizeof(interface->mac));
	/* IFF_RUNNING can lag behind the carrier by a second. */
	if (!pv_kernel_carrier(if_index, &interface->carrier))
		interface->carrier = (flags.ifr_flags & IFF_RUNNING) != 0;
	return true;
}

bool pv_kernel_is_veth(unsigned int if_index)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq question = { .ifr_data = (void *)&info };

	return ask_kernel(if_index, SIOCETHTOOL, &question) && strcmp(info.driver, "veth") == 0;
}

unsigned int pv_kernel_interface(const char *device)
{
	char name[PV_DEVICE_SIZE];

	return pv_device_argument(device, "iface", name) ? if_nametoindex(name) : 0;
}

int pv_af_xdp_plan(const char *device, struct pv_af_xdp_queues *queues, struct pv_error *error)
{
	struct ethtool_channels channels = { .cmd = ETHTOOL_GCHANNELS };
	struct ifreq question = { .ifr_data = (void *)&channels };
	const char *name = question.ifr_name, *kind;

	/* An interface that does not tell has one queue. */
	(void)ask_kernel(pv_kernel_interface(device), SIOCETHTOOL, &question);
	kind = channels.combined_count != 0 ? "combined" : "rx";
	queues->receiving = PV_MAX(channels.combined_count + channels.rx_count, 1);
	queues->sending = PV_MAX(channels.combined_count + channels.tx_count, 1);
	/* A second device could not load the user's own program again. */
	queues->chosen_by_user = pv_device_argument(device, "xdp_prog", NULL) ||
				 pv_device_argument(device, "start_queue", NULL) ||
				 pv_device_argument(device, "queue_count", NULL);
	queues->opened = queues->chosen_by_user
				 ? (unsigned int)pv_device_number(device, "queue_count", 1)
				 : queues->receiving;
	if (!queues->chosen_by_user && queues->opened > PV_MAX_PORT_DEVICES)
		return pv_fail(error, E2BIG,
			       "%s has %u queues, and an AF_XDP port opens at most %u unless it is "
			       "given a queue_count; run: ethtool -L %s %s %u",
			       name, queues->receiving, PV_MAX_PORT_DEVICES, name, kind,
			       PV_MAX_PORT_DEVICES);
	pv_error_set(
		error,
		"it hears %u of the %u queues of %s, and frames on the others are lost uncounted; "
		"give a queue_count for all, or steer the node's frames with 'ethtool -N'",
		queues->opened, queues->receiving, name);
	return 0;
}

unsigned int pv_kernel_mtu(unsigned int if_index)
{
	struct ifreq answer = { .ifr_mtu = 0 };

	return ask_kernel(if_index, SIOCGIFMTU, &answer) ? (unsigned int)answer.ifr_mtu
							 : UINT16_MAX;
}

bool pv_kernel_carrier(unsigned int if_index, bool *carrier)
{
	struct ethtool_value link = { .cmd = ETHTOOL_GLINK };
	struct ifreq question = { .ifr_data = (void *)&link };
	const bool known = ask_kernel(if_index, SIOCETHTOOL, &question);

	*carrier = link.data != 0;
	return known;
}

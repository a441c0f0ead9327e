/* SPDX-License-Identifier: BSD-3-Clause */
#include <linux/ethtool.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <rte_ethdev.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "kernel_port.h"

#define AF_PACKET_FRAMES 1024
#define AF_PACKET_MAX_QUEUES 16

static void add_default(char *device, size_t size, const char *key, size_t value)
{
	const size_t len = strlen(device);

	if (strstr(device, key) == NULL)
		snprintf(device + len, size - len, "%s%zu", key, value);
}

/*
 * af_packet cuts frames to its ring's slots without a word, and its default slots do not hold
 * jumbo frames. Unless the user has sized the ring, size it for the MTU. Returns the slot length.
 */
static size_t size_ring(char *device, size_t size, unsigned int mtu)
{
	const size_t page_len = (size_t)sysconf(_SC_PAGESIZE);
	const char *given = strstr(device, ",framesz=");
	size_t slot_len =
		TPACKET_ALIGN(TPACKET2_HDRLEN) + TPACKET_ALIGNMENT + PV_FRAME_OVERHEAD + mtu;

	if (given != NULL)
		return strtoul(given + strlen(",framesz="), NULL, 10);
	/* The driver takes slots to be adjacent, so they must fill their blocks exactly. */
	slot_len = PV_ROUND_UP(slot_len, slot_len <= page_len / 2 ? page_len / 2 : page_len);
	add_default(device, size, ",framesz=", slot_len);
	add_default(device, size, ",blocksz=", PV_MAX(slot_len, page_len));
	add_default(device, size, ",framecnt=", AF_PACKET_FRAMES);
	return slot_len;
}

int pv_af_packet_fit(char *device, size_t size, struct pv_port_needs needs, size_t *frame_len,
		     struct pv_error *error)
{
	const size_t slot_len = size_ring(device, size, needs.mtu);

	add_default(device, size, ",qpairs=", PV_MIN(needs.queues, AF_PACKET_MAX_QUEUES));
	if (slot_len < TPACKET2_HDRLEN + PV_FRAME_OVERHEAD + needs.mtu)
		return pv_fail(error, EINVAL, "framesz=%zu would cut frames of mtu %u; remove it",
			       slot_len, needs.mtu);
	*frame_len = PV_MAX(*frame_len, slot_len - TPACKET2_HDRLEN + sizeof(struct sockaddr_ll));
	return 0;
}

/* With protocol 0 the socket hears nothing. */
bool pv_af_packet_is_allowed(void)
{
	const int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno != EPERM;
	close(fd);
	return true;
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

/* Asks about the kernel's interface behind a port. Returns false if there is none. */
static bool ask_kernel(unsigned int if_index, unsigned long question, struct ifreq *answer)
{
	int fd = if_index != 0 ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
	bool known = fd >= 0 && if_indextoname(if_index, answer->ifr_name) != NULL &&
		     ioctl(fd, question, answer) == 0;

	if (fd >= 0)
		close(fd);
	return known;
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

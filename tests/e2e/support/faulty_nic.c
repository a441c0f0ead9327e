/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A library for LD_PRELOAD that makes each of a program's ports misbehave as real NICs do. It wraps
 * DPDK's public calls, because Debian ships no headers for writing a driver.
 *
 * Like an untrusted virtual function, a port says "yes" to all multicast and gets only the groups
 * that it has listed. Like ENA, it offers UDP checksums and refuses them for IPv6, and its watchdog
 * runs on one of DPDK's timers.
 *
 * A test orders the other faults by creating files in the folder $FAULTY_NIC:
 *
 *   event    "reset", "removed" or "failed": the watchdog reports that, and the port goes deaf
 *   missed   the number for its statistics, or "error"; it is deleted once it has been read
 *   no-list  the port refuses lists of groups
 */
#include <dlfcn.h>
#include <rte_ethdev.h>
#include <rte_timer.h>
#include <stdlib.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))
#define MAX_GROUPS 8

/* From DPDK's interface for drivers. */
struct rte_eth_dev *rte_eth_dev_allocated(const char *name);
int rte_eth_dev_callback_process(struct rte_eth_dev *device, enum rte_eth_event_type event,
				 void *details);

static struct nic {
	eth_rx_burst_t receive;
	struct rte_timer watchdog;
	struct rte_ether_addr groups[MAX_GROUPS];
	uint32_t n_groups;
	bool dead;
} nics[RTE_MAX_ETHPORTS];

/* Reads the named order into @text, and deletes its file if @once. Returns false without one. */
static bool read_order(const char *name, char text[32], bool once)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", getenv("FAULTY_NIC"), name);
	file = fopen(path, "re");
	if (file == NULL)
		return false;
	text[fread(text, 1, 31, file)] = '\0';
	fclose(file);
	return !once || unlink(path) == 0;
}

static bool passes_filter(const struct nic *nic, const struct rte_ether_addr *to)
{
	bool passes = !rte_is_multicast_ether_addr(to) || rte_is_broadcast_ether_addr(to);

	for (uint32_t i = 0; i < nic->n_groups; i++)
		passes |= rte_is_same_ether_addr(to, &nic->groups[i]);
	return passes && !nic->dead;
}

/* Drops the frames that the NIC would filter. All ports share the first port's driver. */
static uint16_t receive(void *queue, struct rte_mbuf **frames, uint16_t n)
{
	uint16_t kept = 0;

	n = nics[0].receive(queue, frames, n);
	for (uint16_t i = 0; i < n; i++) {
		if (passes_filter(&nics[frames[i]->port],
				  rte_pktmbuf_mtod(frames[i], struct rte_ether_addr *)))
			frames[kept++] = frames[i];
		else
			rte_pktmbuf_free(frames[i]);
	}
	return kept;
}

/* Accepts frames up to the first that asks for a checksum over IPv6. */
static uint16_t prepare(void *queue, struct rte_mbuf **frames, uint16_t n)
{
	uint16_t i = 0;

	(void)queue;
	while (i < n && (frames[i]->ol_flags & RTE_MBUF_F_TX_IPV6) == 0)
		i++;
	return i;
}

/* Raises the ordered event from the watchdog's timer, once. */
static void watch(struct rte_timer *timer, void *context)
{
	struct nic *nic = context;
	char text[32], name[RTE_ETH_NAME_MAX_LEN];

	(void)timer;
	if (nic->dead || !read_order("event", text, false) ||
	    rte_eth_dev_get_name_by_port((uint16_t)(nic - nics), name) != 0)
		return;
	nic->dead = true;
	rte_eth_dev_callback_process(rte_eth_dev_allocated(name),
				     strcmp(text, "reset") == 0	    ? RTE_ETH_EVENT_INTR_RESET
				     : strcmp(text, "removed") == 0 ? RTE_ETH_EVENT_INTR_RMV
								    : RTE_ETH_EVENT_RECOVERY_FAILED,
				     NULL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): DPDK's differ by release */
int rte_eth_dev_info_get(uint16_t id, struct rte_eth_dev_info *info)
{
	const int ret = REAL(rte_eth_dev_info_get)(id, info);

	info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	return ret;
}

int rte_eth_dev_configure(uint16_t id, uint16_t n_rx, uint16_t n_tx,
			  const struct rte_eth_conf *conf)
{
	struct rte_eth_conf plain = *conf;

	plain.txmode.offloads = 0;
	return REAL(rte_eth_dev_configure)(id, n_rx, n_tx, &plain);
}

int rte_eth_dev_start(uint16_t id)
{
	const int ret = REAL(rte_eth_dev_start)(id);
	struct nic *nic = &nics[id];

	nic->receive = rte_eth_fp_ops[id].rx_pkt_burst;
	rte_eth_fp_ops[id].rx_pkt_burst = receive;
	rte_eth_fp_ops[id].tx_pkt_prepare = prepare;
	rte_timer_subsystem_init();
	rte_timer_init(&nic->watchdog);
	rte_timer_reset(&nic->watchdog, rte_get_timer_hz() / 20, PERIODICAL, rte_lcore_id(), watch,
			nic);
	return ret;
}

int rte_eth_allmulticast_enable(uint16_t id)
{
	(void)id;
	return 0;
}

int rte_eth_dev_set_mc_addr_list(uint16_t id, struct rte_ether_addr *groups, uint32_t count)
{
	char text[32];

	if (count > MAX_GROUPS || read_order("no-list", text, false))
		return -ENOSPC;
	memcpy(nics[id].groups, groups, count * sizeof(*groups));
	nics[id].n_groups = count;
	return 0;
}

/* Only the first port misses frames. */
int rte_eth_stats_get(uint16_t id, struct rte_eth_stats *stats)
{
	static char text[32] = "0";

	if (id == 0)
		read_order("missed", text, true);
	*stats = (struct rte_eth_stats){ .imissed = id == 0 ? strtoull(text, NULL, 10) : 0 };
	return id == 0 && strcmp(text, "error") == 0 ? -EIO : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

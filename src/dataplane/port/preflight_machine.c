/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks what a node needs of the machine as a whole. */
#include <mntent.h>
#include <sys/resource.h>
#include <sys/timex.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dataplane/eal/eal.h"
#include "dataplane/eal/system.h"
#include "dataplane/port/kernel_port.h"
#include "dataplane/port/live_ports.h"
#include "dataplane/port/preflight.h"

#define MB(len) ((size_t)(((len) + (1 << 20) - 1) >> 20))
/* Stands for the NUMA node of a NIC for which Linux names none. */
#define ANY_NODE 63

static void check_cores(const struct pv_cores *cores, struct pv_findings *findings)
{
	cpu_set_t spare = pv_usable_cpus();
	struct pv_error error;

	for (unsigned int i = 0; i < cores->count; i++)
		CPU_CLR(cores->cpu[i], &spare);
	if (pv_eal_check_cores(cores, &error) < 0)
		pv_note(findings, PV_FATAL, "cores: %s", error.message);
	else if (cores->count == 0)
		pv_note(findings, PV_FINE,
			"cores: one worker runs on the first CPU that DPDK gets");
	else if (CPU_COUNT(&spare) == 0)
		pv_note(findings, PV_DOUBTFUL,
			"cores: the workers take every CPU, so set-up and pvctl will hold them up; "
			"leave one out");
	else
		pv_note(findings, PV_FINE, "cores: this process may use those that are listed");
}

/* Returns a mask of the NUMA nodes on which the ports' NICs want their buffers. */
static uint64_t nodes_of_nics(const struct pv_port_config *port_config)
{
	uint64_t nodes = 0;

	for (unsigned int i = 0; i < port_config->n_ports; i++) {
		struct rte_pci_addr nics[PV_MAX_DEVICE_NICS];
		int node;

		if (pv_device_nics(port_config->ports[i].device, nics) == 0)
			continue;
		node = pv_nic_numa_node(&nics[0]);
		nodes |= UINT64_C(1) << (node >= 0 && node < ANY_NODE ? node : ANY_NODE);
	}
	return nodes;
}

/* Reads a count such as "free" of one size of pages, and returns it in kilobytes. */
static long hugepages_kb(int node, long page_kb, const char *count)
{
	char folder[64] = "/sys/kernel/mm";

	if (node != ANY_NODE)
		snprintf(folder, sizeof(folder), "/sys/devices/system/node/node%d", node);
	return page_kb * pv_sysfs_number(0, "%s/hugepages/hugepages-%ldkB/%s_hugepages", folder,
					 page_kb, count);
}

/*
 * Returns the free kilobytes of hugepages on @node, or -1 if no usable hugetlbfs is mounted. DPDK
 * takes pages of each size that has such a mount.
 */
static long usable_hugepages_kb(int node)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	const struct mntent *mount;
	long sizes_seen = 0, total = 0;

	while (mounts != NULL && (mount = getmntent(mounts)) != NULL) {
		struct statfs info;

		if (strcmp(mount->mnt_type, "hugetlbfs") != 0 ||
		    statfs(mount->mnt_dir, &info) < 0 || access(mount->mnt_dir, W_OK) < 0 ||
		    (sizes_seen & info.f_bsize) != 0)
			continue;
		sizes_seen |= info.f_bsize;
		total += hugepages_kb(node, info.f_bsize / 1024, "free");
	}
	if (mounts != NULL)
		endmntent(mounts);
	return sizes_seen != 0 ? total : -1;
}

/*
 * Appends the command that reserves @len bytes of hugepages. dpdk-hugepages.py sets the total, so
 * the amount includes the pages that other programs have taken.
 */
static void advise_reserving(int node, size_t len, struct pv_error *text)
{
	const long taken_kb = hugepages_kb(node, 2048, "nr") - hugepages_kb(node, 2048, "free");

	pv_error_append(text, "; run as root: dpdk-hugepages.py");
	if (node != ANY_NODE)
		pv_error_append(text, " --node %d", node);
	pv_error_append(text, " --pagesize 2M --mount --reserve %zuM",
			PV_ROUND_UP(MB(len), 2) + (size_t)PV_MAX(taken_kb, 0) / 1024);
}

/* Checks for @len bytes of free hugepages on @node. A lack is fatal only if they are @essential. */
static void check_hugepages_on(int node, size_t len, bool essential, struct pv_findings *findings)
{
	const long free_kb = usable_hugepages_kb(node);
	const bool enough = free_kb >= 0 && (size_t)free_kb >> 10 >= MB(len);
	const enum pv_severity if_short = essential ? PV_FATAL : PV_DOUBTFUL;
	struct pv_error *text = pv_findings_add(findings, enough ? PV_FINE : if_short);

	pv_error_set(text, "hugepages: the node needs about %zu MB", MB(len));
	if (node != ANY_NODE)
		pv_error_append(text, " on NUMA node %d", node);
	if (free_kb < 0)
		pv_error_append(text, ", and no hugetlbfs is mounted that this user may write to");
	else
		pv_error_append(text, ", and %ld MB are free", free_kb >> 10);
	if (!enough)
		advise_reserving(node, len, text);
	if (!enough && !essential)
		pv_error_append(text, "; or start the node with: -- --no-huge -m %zu", MB(len));
}

/* Checks the hugepages on each NUMA node that has a NIC. Without NICs they are optional. */
static void check_hugepages(const struct pv_port_config *port_config, size_t heap_len,
			    struct pv_findings *findings)
{
	const uint64_t nodes = nodes_of_nics(port_config);

	if (nodes == 0)
		check_hugepages_on(ANY_NODE, heap_len, false, findings);
	for (int node = 0; node <= ANY_NODE; node++)
		if (nodes >> node & 1)
			check_hugepages_on(node, heap_len, true, findings);
}

/*
 * Returns the bytes that the ports will lock. VFIO locks all of DPDK's memory, and each AF_XDP
 * socket its pool.
 */
static size_t locked_len(const struct pv_config *config, size_t heap_len)
{
	const struct pv_port_config *port_config = &config->port_config;
	size_t len = nodes_of_nics(port_config) != 0 ? heap_len : 0;

	for (unsigned int i = 0; i < port_config->n_ports; i++) {
		const struct pv_port_needs needs = pv_live_port_needs(config, i);
		const char *device = port_config->ports[i].device;

		if (pv_device_has_driver(device, PV_AF_XDP))
			len += heap_len * pv_ethdev_demand(device, needs).queues;
	}
	return len;
}

/*
 * Returns true if the process has CAP_IPC_LOCK in the initial user namespace. The root of another
 * user namespace has the capability too, but Linux does not honor it.
 */
static bool may_lock_any_amount(void)
{
	char map[64];

	pv_sysfs_text(map, sizeof(map), "/proc/self/uid_map");
	return pv_has_capability(CAP_IPC_LOCK) && (map[0] == '\0' || strstr(map, "4294967295"));
}

static void check_locked_memory(size_t len, struct pv_findings *findings)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (len == 0)
		pv_note(findings, PV_FINE, "locked memory: the ports need none");
	else if (may_lock_any_amount() || limit.rlim_cur >= len)
		pv_note(findings, PV_FINE, "locked memory: the ports may lock the %zu MB they need",
			MB(len));
	else
		pv_note(findings, PV_FATAL,
			"locked memory: the ports need about %zu MB, and the limit is %llu KB; run as "
			"root, or raise it with: ulimit -l %zu",
			MB(len), (unsigned long long)limit.rlim_cur >> 10, MB(len) << 10);
}

/* Checks that the kernel's clock is synchronized to within half of the network's skew. */
static void check_clock(uint64_t skew_ns, struct pv_findings *findings)
{
	const unsigned long long skew_ms = skew_ns / PV_NS_PER_MS;
	struct timex clock = { .modes = 0 }; /* it only reads */
	const int state = adjtimex(&clock);

	if (state < 0)
		pv_note(findings, PV_DOUBTFUL,
			"clock: Linux does not tell whether it is synchronized: %s; ask: chronyc "
			"tracking",
			strerror(errno));
	else if (state == TIME_ERROR)
		pv_note(findings, PV_DOUBTFUL,
			"clock: it is not synchronized, and packets are dropped once it is %llu ms off; "
			"install chrony",
			skew_ms);
	else if ((uint64_t)clock.maxerror * PV_NS_PER_US > skew_ns / 2)
		pv_note(findings, PV_DOUBTFUL,
			"clock: it may be %ld ms off, and two nodes may differ by %llu ms; take a nearer "
			"time server, or raise skew",
			clock.maxerror / 1000, skew_ms);
	else
		pv_note(findings, PV_FINE, "clock: it is synchronized to within %ld ms",
			(clock.maxerror + 999) / 1000);
}

void pv_preflight_machine(const struct pv_config *config, size_t heap_len,
			  struct pv_findings *findings)
{
	check_cores(&config->process.cores, findings);
	check_hugepages(&config->port_config, heap_len, findings);
	check_locked_memory(locked_len(config, heap_len), findings);
	check_clock(config->settings.timing.skew_ns, findings);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A library for LD_PRELOAD that makes a program's workers hang. A test orders a fault by creating
 * a file in the folder $FAULTY_CORES, and ends a hang by deleting that file:
 *
 *   hang-N         lcore N stays in the driver's receive function
 *   hang-init-N    rte_eal_init() waits for lcore N
 *   hang-launch-N  DPDK waits for lcore N to start its worker
 *   no-launch-N    DPDK fails to start that worker
 *
 * The library creates the file hanging-N once the hang has begun.
 *
 * It also aborts the program if a thread that is not an lcore uses a pool. Such a thread can be
 * preempted inside the pool's ring, and the workers would then spin until it runs again.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <rte_ethdev.h>
#include <stdlib.h>
#include <unistd.h>

#undef rte_eal_remote_launch /* tests/races makes it a macro */

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

static eth_rx_burst_t real_receive; /* all ports have one driver */
static struct rte_mempool_ops real_pool;

static const char *path_of(char path[PATH_MAX], const char *name, unsigned int lcore)
{
	snprintf(path, PATH_MAX, "%s/%s-%u", getenv("FAULTY_CORES"), name, lcore);
	return path;
}

static bool is_ordered(const char *name, unsigned int lcore)
{
	char path[PATH_MAX];

	return access(path_of(path, name, lcore), F_OK) == 0;
}

static void hang_while_ordered(const char *name, unsigned int lcore)
{
	char path[PATH_MAX];

	while (is_ordered(name, lcore)) {
		close(creat(path_of(path, "hanging", lcore), 0600));
		usleep(10000);
	}
}

static uint16_t receive(void *queue, struct rte_mbuf **frames, uint16_t n)
{
	hang_while_ordered("hang", rte_lcore_id());
	return real_receive(queue, frames, n);
}

static void insist_on_lcore(void)
{
	if (rte_lcore_id() != LCORE_ID_ANY)
		return;
	fputs("faulty_cores: a thread that is not an lcore uses a pool\n", stderr);
	abort();
}

static int put(struct rte_mempool *pool, void *const *objects, unsigned int n)
{
	insist_on_lcore();
	return real_pool.enqueue(pool, objects, n);
}

static int get(struct rte_mempool *pool, void **objects, unsigned int n)
{
	insist_on_lcore();
	return real_pool.dequeue(pool, objects, n);
}

/* Puts the checks of put() and get() in front of the pool's own operations. */
static void watch_pool(struct rte_mempool *pool, void *context)
{
	struct rte_mempool_ops *ops = rte_mempool_get_ops(pool->ops_index);

	(void)context;
	if (ops->enqueue == put)
		return;
	real_pool = *ops; /* all pools are of one kind */
	ops->enqueue = put;
	ops->dequeue = get;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): DPDK's differ by release */
int rte_eth_dev_start(uint16_t id)
{
	const int ret = REAL(rte_eth_dev_start)(id);

	real_receive = rte_eth_fp_ops[id].rx_pkt_burst;
	rte_eth_fp_ops[id].rx_pkt_burst = receive;
	rte_mempool_walk(watch_pool, NULL);
	return ret;
}

int rte_eal_remote_launch(lcore_function_t *function, void *context, unsigned int lcore)
{
	const bool has_ports = real_receive != NULL;

	hang_while_ordered(has_ports ? "hang-launch" : "hang-init", lcore);
	if (has_ports && is_ordered("no-launch", lcore))
		return -EPIPE;
	return REAL(rte_eal_remote_launch)(function, context, lcore);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* SPDX-License-Identifier: BSD-3-Clause */
#include "background.h"
#include "eal.h"
#include "ethdev.h"
#include "expiry.h"
#include "run.h"

/* An idle node sleeps for an eighth of the time that it has been idle, within these bounds. */
#define MIN_SLEEP_NS (10 * PV_NS_PER_US)
#define MAX_SLEEP_NS PV_NS_PER_MS
/* A sleep can take this much longer than asked: Linux's timer slack, and the wake-up. */
#define OVERSLEEP_NS (100 * PV_NS_PER_US)

#define REMINDER_NS (3600 * PV_NS_PER_S)
#define STEPS_PER_CLOCK_CHECK 1024

struct live {
	const struct pv_run *run;
	struct pv_port ports[PV_MAX_PORTS];
	unsigned int n_probed;
	struct rte_mempool *pool;
	cpu_set_t cpus; /* those of the process, before EAL pinned this thread */
};

/* The largest MTU of the links on @port. The LAN takes whatever any link can bring. */
static unsigned int wanted_mtu(const struct pv_wiring *wiring, int port)
{
	unsigned int mtu = 0;

	for (size_t i = 0; i < wiring->n_links; i++)
		if (wiring->links[i].next_hop.port == port || wiring->lan.port == port)
			mtu = PV_MAX(mtu, wiring->links[i].mtu);
	return mtu;
}

static int blame_port(const struct pv_config *config, unsigned int port, struct pv_error *error)
{
	return pv_fail_in(error, -ENODEV, "%s:%u: ports: %s", config->file,
			  config->wiring.ports[port].line, config->wiring.ports[port].name);
}

static int open_ports(struct live *live, struct pv_error *error)
{
	const struct pv_config *config = live->run->config;
	const struct pv_wiring *wiring = &config->wiring;
	const unsigned int per_port =
		PV_ETHDEV_RX_DESCRIPTORS + PV_ETHDEV_TX_DESCRIPTORS + PV_BURST;
	size_t frame_len = 0;

	for (unsigned int i = 0; i < wiring->n_ports; i++, live->n_probed++)
		if (pv_ethdev_probe(&live->ports[i], wiring->ports[i].device,
				    wanted_mtu(wiring, (int)i), &frame_len, error) < 0)
			return blame_port(config, i, error);
	live->pool = pv_pool_new(wiring->n_ports * per_port + pv_node_max_held(live->run->node),
				 frame_len, error);
	if (live->pool == NULL)
		return -ENOMEM;
	for (unsigned int i = 0; i < wiring->n_ports; i++) {
		unsigned int mtu = wanted_mtu(wiring, (int)i);

		if (pv_ethdev_start(&live->ports[i], mtu, live->pool, error) < 0)
			return blame_port(config, i, error);
		if (live->ports[i].mtu < mtu && (int)i != wiring->lan.port) {
			pv_error_set(
				error,
				"its MTU is %u, and its link has mtu %u; raise the interface's, "
				"or lower the link's in %s",
				live->ports[i].mtu, mtu, config->network.file);
			return blame_port(config, i, error);
		}
	}
	return 0;
}

static void remind(const struct pv_run *run)
{
	struct pv_error warning;

	for (uint32_t i = 0; i < run->node->n_sessions; i++)
		if (pv_session_ends_soon(run->node, run->node->sessions[i],
					 pv_clock_ns(CLOCK_REALTIME), &warning))
			run->say("warning: %s", warning.message);
}

/* Sleeps, but not past the worker's next timer. Returns for how long. */
static uint64_t doze(const struct pv_loop *loop, uint64_t idle_ns)
{
	uint64_t left_ns = pv_time_before(pv_worker_due(pv_loop_worker(loop)),
					  pv_clock_ns(CLOCK_REALTIME) + OVERSLEEP_NS);
	uint64_t sleep_ns = PV_MIN(PV_MIN(MIN_SLEEP_NS + idle_ns / 8, MAX_SLEEP_NS), left_ns);

	if (sleep_ns != 0)
		nanosleep(&(struct timespec){ .tv_nsec = (long)sleep_ns }, NULL);
	return sleep_ns;
}

static void serve(const struct pv_run *run, struct pv_loop *loop, bool busy_poll)
{
	uint64_t idle_ns = 0, reminded_ns = pv_clock_ns(CLOCK_MONOTONIC);

	for (unsigned int steps = 0; !*run->stop; steps++) {
		if (pv_loop_step(loop) != 0)
			idle_ns = 0;
		else if (!busy_poll)
			idle_ns += doze(loop, idle_ns);
		if (steps % STEPS_PER_CLOCK_CHECK == 0 &&
		    pv_clock_ns(CLOCK_MONOTONIC) - reminded_ns >= REMINDER_NS) {
			reminded_ns += REMINDER_NS;
			remind(run);
		}
	}
	pv_loop_flush(loop);
}

static int run_loop(struct live *live, bool busy_poll, struct pv_error *error)
{
	const struct pv_run *run = live->run;
	const struct pv_config *config = run->config;
	struct pv_loop_setup setup = { .node = run->node,
				       .wiring = &config->wiring,
				       .pool = live->pool };
	struct pv_background background;
	struct pv_loop *loop;
	uint64_t missed = 0;
	int ret;

	for (unsigned int i = 0; i < live->n_probed; i++)
		setup.ports[i] = &live->ports[i];
	loop = pv_loop_new(&setup, error);
	if (loop == NULL)
		return -ENOMEM;
	if (pv_background_start(&background, pv_loop_worker(loop), &live->cpus, error) < 0) {
		pv_loop_free(loop);
		return -EAGAIN;
	}
	pv_eal_show_warnings(true);
	run->say("%s is running on %u port%s, with the %s back end", config->self->name,
		 live->n_probed, live->n_probed == 1 ? "" : "s", pv_aes_name(run->node->aes));
	serve(run, loop, busy_poll);
	pv_background_stop(&background);
	pv_eal_show_warnings(false);

	for (unsigned int i = 0; i < live->n_probed; i++)
		missed += pv_ethdev_missed(&live->ports[i]);
	ret = run->report(run, loop, missed, error);
	pv_loop_free(loop);
	return ret;
}

int pv_run_live(const struct pv_run *run, bool busy_poll, struct pv_error *error)
{
	const struct pv_config *config = run->config;
	struct live live = { .run = run };
	int ret = pv_config_check_ports(config, error);

	sched_getaffinity(0, sizeof(live.cpus), &live.cpus);
	if (ret == 0)
		ret = pv_eal_start(config->self->name, &config->wiring, run->eal_args,
				   run->n_eal_args, error);
	if (ret == 0)
		ret = open_ports(&live, error);
	if (ret == 0)
		ret = run_loop(&live, busy_poll, error);
	for (unsigned int i = 0; i < live.n_probed; i++)
		pv_ethdev_close(&live.ports[i]);
	pv_eal_stop();
	return ret;
}

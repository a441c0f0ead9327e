/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts and stops a live node: its ports, a worker on each of its cores, and its other threads. */
#include <rte_errno.h>
#include <rte_launch.h>
#include <rte_timer.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "daemon/control_socket.h"
#include "daemon/evidence_writer.h"
#include "daemon/metrics.h"
#include "daemon/metrics_server.h"
#include "daemon/watchdog.h"
#include "dataplane/eal/eal.h"

/*
 * An idle node sleeps for an eighth of the time that it has been idle, within these bounds and
 * within what its ports allow.
 */
#define MIN_SLEEP_NS (10 * PV_NS_PER_US)
#define MAX_SLEEP_NS PV_NS_PER_MS
/* A sleep can take this much longer than asked: Linux's timer slack, and the wake-up. */
#define OVERSLEEP_NS (100 * PV_NS_PER_US)
/* Linux's default slack of 50 microseconds would double a sleep that a fast port has cut short. */
#define SHORT_SLACK_NS PV_NS_PER_US

/* How often a worker runs DPDK's timers. ENA's driver needs one to notice that its NIC is dead. */
#define STEPS_BETWEEN_TIMERS 64

/* The DPDK memory that a node needs beside pools and routes, mostly for rings and drivers. */
#define BASE_HEAP_LEN ((size_t)16 << 20)

/* Spare frames for each worker, so that a reload can add protocols that hold only a few packets. */
#define SPARE_HELD 2048

/* How long a node with a stuck worker waits for the runtime's lock, to report its last counters. */
#define LOCK_TIMEOUT_S 5

struct live {
	struct pv_run *run;
	bool busy_poll;
	cpu_set_t cpus; /* those of the process, before EAL pinned this thread */
	struct pv_live_ports ports;
	struct pv_live_node node;
	struct pv_handoff handoff;
	struct pv_punt_rings punt_rings;
	struct pv_trace trace;
	struct pv_side_times side_times;
	struct pv_runtime runtime;
	unsigned int lcores[PV_MAX_WORKERS];

	pthread_mutex_t lock;
	struct pv_controller controller;
	struct pv_watchdog watchdog;
	struct pv_reloader reloader;
	struct pv_thread background;
	struct pv_control_socket control;
	struct pv_metrics_server *metrics;
};

/* Sleeps after @idle_ns without traffic, but not past the worker's next timer. Returns how long. */
static uint64_t sleep_while_idle(const struct pv_loop *loop, uint64_t idle_ns, uint64_t max_ns)
{
	uint64_t left_ns = pv_time_before(pv_worker_due(pv_loop_worker(loop)),
					  pv_clock_ns(CLOCK_REALTIME) + OVERSLEEP_NS);
	uint64_t sleep_ns = PV_MIN(PV_MIN(MIN_SLEEP_NS + idle_ns / 8, max_ns), left_ns);

	if (sleep_ns != 0)
		pv_sleep_ns(sleep_ns);
	return sleep_ns;
}

/* Runs the calling lcore's loop until the controller halts. */
static int run_worker(void *context)
{
	struct live *live = context;
	const uint64_t max_sleep_ns = PV_MIN(live->ports.max_sleep_ns, MAX_SLEEP_NS);
	unsigned int index = 0;
	struct pv_loop *loop;
	uint64_t idle_ns = 0;

	while (live->lcores[index] != rte_lcore_id())
		index++;
	loop = live->runtime.loops[index];
	if (max_sleep_ns < MAX_SLEEP_NS)
		prctl(PR_SET_TIMERSLACK, SHORT_SLACK_NS);
	for (unsigned int step = 0; !pv_controller_has_halted(&live->controller); step++) {
		if (step % STEPS_BETWEEN_TIMERS == 0)
			rte_timer_manage();
		if (pv_loop_step(loop) != 0)
			idle_ns = 0;
		else if (!live->busy_poll)
			idle_ns += sleep_while_idle(loop, idle_ns, max_sleep_ns);
	}
	pv_watchdog_expect(&live->watchdog, index, false);
	return 0;
}

/* Returns how many frames a worker may keep beside those in its ports' queues. */
static unsigned int frames_held(const struct pv_config *config, const struct pv_node *node)
{
	const unsigned int workers = pv_config_workers(config);

	return (node != NULL ? pv_node_max_held(node) : 0) + SPARE_HELD + PV_BURST +
	       config->port_config.service.max_waiting + PV_LOCAL_STACK_MAX_WAITING +
	       PV_PUNT_FRAMES / workers + (workers > 1 ? PV_HANDOFF_PACKETS : 0) +
	       (config->settings.gateway ? 2 * PV_GATEWAY_QUEUE_LEN : 0);
}

size_t pv_run_live_memory_len(const struct pv_config *config, const struct pv_node *node)
{
	return BASE_HEAP_LEN + pv_live_pools_memory_len(config, frames_held(config, node)) +
	       pv_routes_memory_len(config->port_config.prefixes, config->port_config.n_prefixes);
}

/* Opens the ports, and makes the rings between the threads. */
static int open_ports(struct live *live, const struct pv_config *config, struct pv_error *error)
{
	const unsigned int held = frames_held(config, live->run->node);

	if (pv_live_ports_open(&live->ports, config, held, error) < 0)
		return -ENODEV;
	live->trace.records =
		pv_ring_new("trace", 0, sizeof(struct pv_trace_record), PV_TRACE_MAX_PACKETS);
	if (live->trace.records != NULL &&
	    pv_handoff_init(&live->handoff, pv_config_workers(config)) &&
	    pv_punt_rings_init(&live->punt_rings, live->ports.pool))
		return 0;
	return pv_fail(error, ENOMEM,
		       "DPDK has no room for the workers' rings: %s; give it more memory",
		       rte_strerror(rte_errno));
}

/*
 * Makes the live node, which takes over the run's configuration and node, and the workers' loops.
 */
static int make_workers(struct live *live, struct pv_error *error)
{
	const struct pv_agent_io io = pv_controller_agent_io(&live->controller);
	struct pv_run *run = live->run;
	struct pv_runtime *runtime = &live->runtime;
	const struct pv_port_config *ports = &run->config->port_config;
	const struct pv_link_watch_io link_io = pv_controller_link_io(&live->controller);
	unsigned int lcore = rte_get_main_lcore();
	const int ret = pv_live_node_init(&live->node, run->config, run->node,
					  pv_config_workers(run->config), &io, error);

	*runtime = (struct pv_runtime){ .config = run->config,
					.node = run->node,
					.live = &live->node,
					.ports = live->ports.of[0],
					.trace = &live->trace,
					.lock = &live->lock,
					.started_ns = pv_clock_ns(CLOCK_MONOTONIC) };
	run->config = NULL;
	run->node = NULL;
	if (ret < 0 || (live->reloader.table =
				pv_routes_new(ports->prefixes, ports->n_prefixes, error)) == NULL)
		return -ENOMEM;
	runtime->link_watch = pv_link_watch_new(live->node.node, &link_io);
	if (runtime->link_watch == NULL)
		return pv_fail_memory(error);
	for (unsigned int w = 0; w < live->node.n_workers; w++, runtime->n_loops++) {
		struct pv_loop_setup setup = { .port_config = ports,
					       .pool = live->ports.pool,
					       .tracer.trace = &live->trace,
					       .live = &live->node.workers[w],
					       .table = live->reloader.table,
					       .handoff = &live->handoff,
					       .side_times = &live->side_times,
					       .punt_rings = &live->punt_rings,
					       .link_facts =
						       pv_link_watch_facts(runtime->link_watch) };

		for (unsigned int i = 0; i < live->ports.n_probed; i++)
			setup.ports[i] = &live->ports.of[w][i];
		live->lcores[w] = lcore;
		lcore = rte_get_next_lcore(lcore, false, true);
		runtime->loops[w] = pv_loop_new(&setup, error);
		if (runtime->loops[w] == NULL)
			return -ENOMEM;
	}
	return 0;
}

/* Does the workers' slow work on a thread of its own, so that it waits for no worker or set-up. */
static void run_background(void *context)
{
	struct live *live = context;

	while (pv_thread_is_wanted(&live->background)) {
		const uint64_t sleep_ns = pv_live_node_background(&live->node);

		if (sleep_ns != 0)
			pv_sleep_ns(sleep_ns);
	}
}

/* Returns the CPUs of the process that no worker uses, or all of its CPUs if none is spare. */
static cpu_set_t spare_cpus(const struct live *live, const cpu_set_t *own)
{
	const struct pv_cores *cores = &live->runtime.config->process.cores;
	cpu_set_t spare;

	CPU_AND(&spare, own, &live->cpus);
	CPU_XOR(&spare, &spare, &live->cpus);
	for (unsigned int i = 0; i < cores->count; i++)
		CPU_CLR(cores->cpu[i], &spare);
	return CPU_COUNT(&spare) != 0 ? spare : live->cpus;
}

static void log_start(const struct live *live)
{
	const struct pv_runtime *runtime = &live->runtime;
	char digest[PV_DIGEST_TEXT_SIZE];

	live->run->log(
		"%s is running on %u port%s and %u core%s, with the %s back end; the network file has the digest %s",
		runtime->config->self->name, live->ports.n_probed,
		live->ports.n_probed == 1 ? "" : "s", runtime->n_loops,
		runtime->n_loops == 1 ? "" : "s", pv_aes_name(runtime->node->aes),
		pv_format_digest(digest, &runtime->config->network.digest));
}

/* Ends the process with its counters. It frees nothing, as the stuck worker may yet wake up. */
static void abandon(void *context, struct pv_error *error)
{
	struct live *live = context;
	const struct timespec deadline = { .tv_sec = time(NULL) + LOCK_TIMEOUT_S };
	struct pv_error other;

	unlink(live->control.path);
	if (pthread_mutex_timedlock(&live->lock, &deadline) == 0 &&
	    live->run->report(live->run, &live->runtime, &other) < 0)
		live->run->log("warning: %s", other.message);
	if (pv_ethdev_check_health(&other) < 0)
		pv_error_append(error, "; %s", other.message);
	live->run->abandon(live->run, error);
}

static int start_evidence(struct live *live, struct pv_error *error)
{
	struct pv_runtime *runtime = &live->runtime;
	struct pv_evidence_writer *staged;

	if (pv_evidence_stage(&staged, live->run, runtime, runtime->config, error) < 0) {
		pv_evidence_discard(staged, runtime);
		return -EIO;
	}
	pv_evidence_commit(staged, runtime);
	for (unsigned int i = 0; i < runtime->n_loops; i++)
		pv_loop_adopt_meter(runtime->loops[i]);
	return 0;
}

/*
 * Starts the evidence, metrics, background, control, reloader and controller threads. They inherit
 * the spare CPUs and a mask that blocks all signals, which this thread takes on meanwhile.
 */
static int start_threads(struct live *live, struct pv_error *error)
{
	const struct pv_commands commands = { &live->runtime, &live->reloader, 0 };
	sigset_t all, signals;
	cpu_set_t own, spare;
	int ret;

	sched_getaffinity(0, sizeof(own), &own);
	spare = spare_cpus(live, &own);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &signals);
	sched_setaffinity(0, sizeof(spare), &spare);
	ret = start_evidence(live, error);
	if (ret == 0)
		ret = pv_metrics_start(&live->metrics, &live->runtime, error);
	if (ret == 0)
		ret = pv_thread_start(&live->background, "pv-background", run_background, live,
				      error);
	pv_runtime_lock(&live->runtime);
	if (ret == 0)
		ret = pv_control_socket_serve(&live->control, commands, error);
	if (ret == 0)
		ret = pv_reloader_start(&live->reloader, error);
	if (ret == 0)
		ret = pv_controller_start(&live->controller, error);
	if (ret == 0) {
		pv_watchdog_watch_workers(&live->watchdog, &spare);
		log_start(live);
	} else {
		pv_controller_halt(&live->controller);
	}
	pv_runtime_unlock(&live->runtime);
	sched_setaffinity(0, sizeof(own), &own);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
	pv_telemetry_serve(&live->runtime);
	return ret;
}

static void stop_threads(struct live *live)
{
	pv_thread_stop(&live->watchdog.thread);
	pv_telemetry_serve(NULL);
	pv_thread_stop(&live->controller.thread);
	pv_thread_stop(&live->reloader.thread);
	pv_thread_stop(&live->background);
	pv_control_socket_close(&live->control);
	pv_metrics_stop(live->metrics);
	pv_evidence_stop(live->runtime.evidence);
	live->runtime.evidence = NULL;
}

/* Starts all workers but the first. If one fails to start, the others end at once. */
static int launch_workers(struct live *live, struct pv_error *error)
{
	int ret = 0;

	for (unsigned int i = 1; i < live->runtime.n_loops; i++) {
		const int failure = rte_eal_remote_launch(run_worker, live, live->lcores[i]);

		if (failure == 0)
			continue;
		ret = pv_fail(error, EAGAIN, "DPDK cannot start worker %u on lcore %u: %s", i,
			      live->lcores[i], strerror(-failure));
		pv_watchdog_expect(&live->watchdog, i, false);
		pv_controller_halt(&live->controller);
	}
	return ret;
}

/* Runs the workers until they halt, and then flushes them. The watchdog bounds every wait here. */
static int run_workers(struct live *live, struct pv_error *error)
{
	const struct pv_runtime *runtime = &live->runtime;
	int ret;

	pv_eal_show_warnings(true);
	ret = launch_workers(live, error);
	run_worker(live);
	rte_eal_mp_wait_lcore();
	/* Only now has every worker stopped passing packets to the others. */
	for (unsigned int i = 0; i < runtime->n_loops; i++) {
		pv_watchdog_expect(&live->watchdog, i, true);
		pv_loop_flush(runtime->loops[i]);
		pv_watchdog_expect(&live->watchdog, i, false);
	}
	pv_eal_show_warnings(false);
	return ret;
}

int pv_run_live(struct pv_run *run, bool busy_poll, struct pv_error *error)
{
	struct live live = {
		.run = run,
		.busy_poll = busy_poll,
		.ports = { .log = run->log, .busy_poll = busy_poll },
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.control.fd = -1,
		.watchdog = { .controller = &live.controller,
			      .abandon = abandon,
			      .context = &live },
		.controller = { .run = run,
				.runtime = &live.runtime,
				.ports = &live.ports,
				.rings = &live.punt_rings,
				.alarms = pv_alarms_new() },
		.reloader = { .controller = &live.controller,
			      .max_held = pv_node_max_held(run->node) + SPARE_HELD,
			      .lock = PTHREAD_MUTEX_INITIALIZER,
			      .file = strdup(run->config->file) },
	};
	int ret = pv_config_check_ports(run->config, error);

	sched_getaffinity(0, sizeof(live.cpus), &live.cpus);
	if (live.controller.alarms == NULL || live.reloader.file == NULL)
		ret = pv_fail_memory(error);
	if (ret == 0)
		ret = pv_control_socket_open(&live.control, run->config, error);
	if (ret == 0)
		ret = pv_watchdog_start(&live.watchdog, error);
	if (ret == 0)
		ret = pv_eal_start(run->config, run->eal_args, run->n_eal_args, error);
	if (ret == 0)
		ret = open_ports(&live, run->config, error);
	if (ret == 0)
		ret = make_workers(&live, error);
	if (ret == 0)
		ret = start_threads(&live, error);
	if (ret == 0)
		ret = run_workers(&live, error);
	stop_threads(&live);
	for (unsigned int i = 0; ret == 0 && i < live.ports.n_probed; i++)
		pv_live_ports_refresh(&live.ports, i);
	if (ret == 0)
		ret = run->report(run, &live.runtime, error);
	/* A new process gets the NIC back in every driver, which rte_eth_dev_reset() does not. */
	if (ret == 0 && pv_ethdev_check_health(error) < 0) {
		pv_error_append(error, "; start the node again, as its systemd unit does");
		ret = -ENODEV;
	}
	for (unsigned int i = 0; i < live.runtime.n_loops; i++)
		pv_loop_free(live.runtime.loops[i]);
	pv_routes_free(live.reloader.table);
	pv_routes_free(live.reloader.spare_table);
	pv_link_watch_free(live.runtime.link_watch);
	pv_live_node_clear(&live.node);
	free(live.controller.alarms);
	free(live.reloader.file);
	pv_live_ports_close(&live.ports);
	pv_eal_stop();
	return ret;
}

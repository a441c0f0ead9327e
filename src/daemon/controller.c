/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the controller thread's turns: feed the agent, publish its changes, and check the ports. */
#include "daemon/controller.h"
#include "provision/expiry.h"

/* Waking the thread would cost a worker a system call, so the thread polls this often. */
#define SLEEP_NS (2 * PV_NS_PER_MS)
/* Even under a flood, the thread releases the lock for this long between turns. */
#define BUSY_SLEEP_NS (100 * PV_NS_PER_US)
#define CHECK_NS (100 * PV_NS_PER_MS)
#define QUIET_NS (60 * PV_NS_PER_S)
#define REMINDER_NS (3600 * PV_NS_PER_S)

/*
 * Copies one of the agent's packets into a blank frame, and puts that into the outbox. There are
 * only as many blank frames as the outbox and the ring behind it can each take.
 */
static bool send_later(void *context, const struct pv_agent_packet *packet)
{
	struct pv_controller *controller = context;
	const size_t room =
		rte_pktmbuf_data_room_size(controller->ports->pool) - RTE_PKTMBUF_HEADROOM;
	struct pv_punt_entry entry = { .packet = *packet };

	/* Probes can wait for the next turn, and control packets cannot. */
	if ((packet->probe && controller->n_outgoing >= PV_PUNT_PACKETS / 4) ||
	    packet->bytes.len > room ||
	    rte_ring_dequeue(controller->rings->blank_frames, (void **)&entry.frame) != 0)
		return false;
	pv_frame_fill(entry.frame, packet->bytes.data, packet->bytes.len);
	controller->outbox[controller->n_outgoing++] = entry;
	return true;
}

static void log_line(void *controller, const char *line)
{
	((const struct pv_controller *)controller)->run->log("%s", line);
}

struct pv_agent_io pv_controller_agent_io(struct pv_controller *controller)
{
	return (struct pv_agent_io){ send_later, log_line, controller };
}

/* Works like send_later(), for the link watch. */
static bool send_for_link(void *context, const struct pv_agent_packet *packet,
			  const struct pv_endpoint *to)
{
	struct pv_controller *controller = context;
	struct pv_punt_entry *entry = &controller->outbox[controller->n_outgoing];

	if (!send_later(controller, packet))
		return false;
	entry->of_link_watch = true;
	if (to != NULL)
		entry->note.endpoint = *to;
	return true;
}

struct pv_link_watch_io pv_controller_link_io(struct pv_controller *controller)
{
	return (struct pv_link_watch_io){ send_for_link, log_line, controller };
}

static struct pv_moment read_clocks(void)
{
	return (struct pv_moment){ pv_clock_ns(CLOCK_MONOTONIC), pv_clock_ns(CLOCK_REALTIME) };
}

/* Passes the outbox to worker 0, which injects its packets. */
static void empty_outbox(struct pv_controller *controller)
{
	rte_ring_enqueue_bulk_elem(controller->rings->from_agent, controller->outbox,
				   sizeof(*controller->outbox), controller->n_outgoing, NULL);
	controller->n_outgoing = 0;
}

/*
 * Hands out all that the workers have punted, so that a turn takes in more answers than it can
 * send questions. Returns whether that was much.
 */
static bool feed_agent(const struct pv_runtime *runtime, struct pv_punt_rings *rings)
{
	struct pv_punt_entry entries[PV_PUNT_PACKETS];
	const unsigned int room = rte_ring_free_count(rings->spent_frames);
	const unsigned int n = rte_ring_dequeue_burst_elem(
		rings->to_agent, entries, sizeof(*entries), PV_MIN(room, PV_PUNT_PACKETS), NULL);

	for (unsigned int i = 0; i < n; i++) {
		const struct pv_moment now = read_clocks();

		if (!pv_link_watch_take(runtime->link_watch, &entries[i].packet, &entries[i].note,
					now))
			pv_agent_take(runtime->live->agent, &entries[i].packet, now.real_ns);
		rte_ring_enqueue(rings->spent_frames, entries[i].frame);
	}
	return n >= PV_BURST;
}

void pv_controller_warn_of_expiry(const struct pv_controller *controller)
{
	const struct pv_node *node = controller->runtime->node;
	const struct pv_session *session;
	struct pv_error warning;

	PV_FOR_EACH_SESSION(session, &node->state)
		if (!session->in_band &&
		    pv_session_ends_soon(node, session, pv_clock_ns(CLOCK_REALTIME), &warning))
			controller->run->log("warning: %s", warning.message);
}

/* Logs changes of link state and alarms, and once an hour the sessions that end soon. */
static void check_health(struct pv_controller *controller, uint64_t now_ns)
{
	const struct pv_runtime *runtime = controller->runtime;

	controller->checked_ns = now_ns;
	for (unsigned int i = 0; i < controller->ports->n_probed; i++)
		if (pv_live_ports_refresh(controller->ports, i))
			controller->run->log("the link of the port %s is %s",
					     runtime->config->port_config.ports[i].name,
					     pv_port_is_down(&runtime->ports[i]) ? "down" : "up");
	pv_alarms_check(controller->alarms, controller->run, runtime, now_ns);
	pv_service_alarms_check(&controller->service_alarms, controller->run, runtime, now_ns);
	pv_refusal_log_check(&controller->refusal_log, controller->run, runtime, now_ns);
	if (now_ns - controller->reminded_ns >= REMINDER_NS) {
		controller->reminded_ns = now_ns;
		pv_controller_warn_of_expiry(controller);
	}
}

int pv_controller_finish(const struct pv_controller *controller, struct pv_error *error)
{
	struct pv_live_node *live = controller->runtime->live;
	int ret = -EAGAIN;

	if (pv_live_node_finish(live))
		return 0;
	for (unsigned int i = 0; i < live->n_workers; i++) {
		if (!pv_live_worker_has_update(&live->workers[i]))
			continue;
		if (!pv_runtime_is_stuck(controller->runtime, i))
			return -EAGAIN;
		ret = pv_fail(error, ETIMEDOUT, "worker %u is stuck", i);
	}
	return ret;
}

/* Takes the steps of live/live_node.h once. Returns whether the next turn should come soon. */
static bool take_turn(struct pv_controller *controller)
{
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);
	struct pv_live_node *live = controller->runtime->live;
	struct pv_error error;
	int ret = pv_controller_finish(controller, &error);
	bool busy = ret == -EAGAIN;

	if (now_ns - controller->checked_ns >= CHECK_NS)
		check_health(controller, now_ns);
	if (ret == 0 && !controller->paused) {
		empty_outbox(controller);
		pv_link_watch_tick(controller->runtime->link_watch, live->config, read_clocks());
		busy = feed_agent(controller->runtime, controller->rings);
		ret = pv_live_node_tick(live, pv_clock_ns(CLOCK_REALTIME), &error);
		if (live->publishing)
			return true;
		empty_outbox(controller);
	}
	if (ret < 0 && ret != -EAGAIN && now_ns >= controller->quiet_until_ns) {
		controller->quiet_until_ns = now_ns + QUIET_NS;
		controller->run->log("warning: the workers cannot get new sessions: %s",
				     error.message);
	}
	return busy;
}

static void run(void *context)
{
	struct pv_controller *controller = context;
	struct pv_error error;

	while (!pv_run_is_to_stop(controller->run) && pv_thread_is_wanted(&controller->thread) &&
	       pv_ethdev_check_health(&error) == 0) {
		bool busy;

		pv_runtime_lock(controller->runtime);
		busy = take_turn(controller);
		pv_runtime_unlock(controller->runtime);
		pv_sleep_ns(busy ? BUSY_SLEEP_NS : SLEEP_NS);
	}
	pv_controller_halt(controller);
}

int pv_controller_start(struct pv_controller *controller, struct pv_error *error)
{
	controller->reminded_ns = controller->runtime->started_ns;
	return pv_thread_start(&controller->thread, "pv-controller", run, controller, error);
}

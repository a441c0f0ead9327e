/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "daemon/alarms.h"
#include "daemon/controller.h"
#include "provision/expiry.h"

/* Waking the thread would cost a worker a system call, so it looks for work this often. */
#define SLEEP_NS (2 * PV_NS_PER_MS)
/* Even under a flood it lets go of the lock for this long. */
#define BREATH_NS (100 * PV_NS_PER_US)
#define LOOK_NS (100 * PV_NS_PER_MS)
#define QUIET_NS (60 * PV_NS_PER_S)
#define REMINDER_NS (3600 * PV_NS_PER_S)

/* There are only as many blank frames as the outbox and the ring behind it can each take. */
static bool post(struct pv_controller *controller, struct pv_errand errand, struct pv_span bytes)
{
	const size_t room =
		rte_pktmbuf_data_room_size(controller->ports->pool) - RTE_PKTMBUF_HEADROOM;

	if (bytes.len > room ||
	    rte_ring_dequeue(controller->runtime->crew->blank_frames, (void **)&errand.frame) != 0)
		return false;
	pv_frame_fill(errand.frame, bytes.data, bytes.len);
	controller->outbox[controller->n_errands++] = errand;
	return true;
}

static void send_control(void *controller, uint16_t interface, uint16_t flow, struct pv_span packet)
{
	post(controller, (struct pv_errand){ .interface = interface, .flow = flow }, packet);
}

static bool send_probe(void *context, uint32_t index, uint16_t flow, struct pv_span payload)
{
	struct pv_controller *controller = context;

	/* Probes can wait for the next turn, and control packets cannot. */
	return controller->n_errands < PV_MAX_ERRANDS / 4 &&
	       post(controller, (struct pv_errand){ .session = index, .flow = flow, .probe = true },
		    payload);
}

static void log_line(void *controller, const char *line)
{
	((const struct pv_controller *)controller)->run->log("%s", line);
}

static void empty_outbox(struct pv_controller *controller)
{
	rte_ring_enqueue_bulk_elem(controller->runtime->crew->to_send, controller->outbox,
				   sizeof(*controller->outbox), controller->n_errands, NULL);
	controller->n_errands = 0;
}

/* Returns whether more may be waiting. */
static bool feed_agent(const struct pv_runtime *runtime)
{
	struct pv_errand errands[PV_BURST];
	const unsigned int room = rte_ring_free_count(runtime->crew->spent_frames);
	const unsigned int n = rte_ring_dequeue_burst_elem(
		runtime->crew->to_agent, errands, sizeof(*errands), PV_MIN(room, PV_BURST), NULL);

	for (const struct pv_errand *errand = errands; errand < errands + n; errand++) {
		const uint64_t now_ns = pv_clock_ns(CLOCK_REALTIME);
		const struct pv_packet packet = { .data = rte_pktmbuf_mtod(errand->frame,
									   uint8_t *),
						  .len = errand->frame->data_len,
						  .interface = errand->interface };

		if (errand->probe)
			pv_agent_take_probe(runtime->agent, errand->session, errand->interface,
					    (struct pv_span){ packet.data, packet.len }, now_ns);
		else
			pv_agent_take_control(runtime->agent, &packet, now_ns);
		rte_ring_enqueue(runtime->crew->spent_frames, errand->frame);
	}
	return n == PV_BURST;
}

void pv_controller_remind(const struct pv_controller *controller)
{
	const struct pv_runtime *runtime = controller->runtime;
	const struct pv_session *session;
	struct pv_error warning;

	PV_FOR_EACH_SESSION(session, &runtime->node->state)
		if (!pv_agent_set_up_in_band(runtime->agent, session) &&
		    pv_session_ends_soon(runtime->node, session, pv_clock_ns(CLOCK_REALTIME),
					 &warning))
			controller->run->log("warning: %s", warning.message);
}

static void look_around(struct pv_controller *controller, uint64_t now_ns)
{
	const struct pv_runtime *runtime = controller->runtime;

	controller->looked_ns = now_ns;
	for (unsigned int i = 0; i < controller->ports->n_probed; i++)
		if (pv_live_ports_refresh(controller->ports, i))
			controller->run->log("the link of the port %s is %s",
					     runtime->config->port_config.ports[i].name,
					     pv_port_is_down(&runtime->ports[i]) ? "down" : "up");
	pv_alarms_check(controller->alarms, controller->run, runtime, now_ns);
	if (now_ns - controller->reminded_ns >= REMINDER_NS) {
		controller->reminded_ns = now_ns;
		pv_controller_remind(controller);
	}
	/* A revision is also how it learns that the workers have let go of retired sessions. */
	if (!controller->publisher.under_way && runtime->node->retired != NULL)
		controller->publisher.node->changed = true;
}

static void warn_of_failure(struct pv_controller *controller, const struct pv_error *error,
			    uint64_t now_ns)
{
	if (now_ns < controller->quiet_until_ns)
		return;
	controller->quiet_until_ns = now_ns + QUIET_NS;
	controller->run->log("warning: the workers cannot get new sessions: %s", error->message);
}

/*
 * Returns whether the next turn should come soon. The agent rests while a revision is under way, so
 * a stuck worker cannot make retired sessions pile up.
 */
static bool take_turn(struct pv_controller *controller)
{
	const uint64_t now_ns = pv_clock_ns(CLOCK_MONOTONIC);
	struct pv_publisher *publisher = &controller->publisher;
	struct pv_error error;
	int ret = pv_publisher_finish(publisher, &error);
	bool busy = ret == -EAGAIN;

	if (now_ns - controller->looked_ns >= LOOK_NS)
		look_around(controller, now_ns);
	if (ret == 0 && !controller->reload_waits) {
		empty_outbox(controller);
		busy = feed_agent(controller->runtime);
		pv_agent_tick(controller->runtime->agent, pv_clock_ns(CLOCK_REALTIME));
		if (publisher->node->changed)
			ret = pv_publisher_publish(publisher, &error);
		if (publisher->under_way)
			return true;
		empty_outbox(controller);
	}
	if (ret < 0 && ret != -EAGAIN)
		warn_of_failure(controller, &error, now_ns);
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
		pv_sleep_ns(busy ? BREATH_NS : SLEEP_NS);
	}
	pv_controller_halt(controller);
}

int pv_controller_init(struct pv_controller *controller, struct pv_error *error)
{
	const struct pv_agent_io io = { send_control, send_probe, log_line, controller };
	struct pv_runtime *runtime = controller->runtime;

	controller->reminded_ns = runtime->started_ns;
	controller->reloading = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	controller->file = strdup(runtime->config->file);
	controller->alarms = pv_alarms_new();
	if (controller->file == NULL || controller->alarms == NULL)
		return pv_fail_memory(error);
	runtime->agent = pv_agent_new(runtime->config, controller->run->node, &io, error);
	if (runtime->agent == NULL)
		return -ENOMEM;
	return pv_publisher_init(&controller->publisher, runtime, controller->run->node, error);
}

int pv_controller_start(struct pv_controller *controller, struct pv_error *error)
{
	if (pv_thread_start(&controller->reloader, "pv-reloader", pv_controller_await_reloads,
			    controller, error) < 0)
		return -EAGAIN;
	return pv_thread_start(&controller->thread, "pv-controller", run, controller, error);
}

void pv_controller_stop(struct pv_controller *controller)
{
	pv_thread_stop(&controller->thread);
	pv_thread_stop(&controller->reloader);
}

void pv_controller_clear(struct pv_controller *controller)
{
	pv_publisher_clear(&controller->publisher);
	pv_agent_free(controller->runtime->agent);
	free(controller->alarms);
	free(controller->file);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs one worker's loop from an input capture to an output capture, on the capture's own clock. */
#include <inttypes.h>

#include "daemon/refusal_log.h"
#include "dataplane/eal/eal.h"
#include "dataplane/port/capture_port.h"

/* Beside the frames that protocols hold, the pool has a burst for input and one for feedback. */
#define POOL_FRAMES (2 * PV_BURST)

enum {
	READER_PORT,
	WRITER_PORT,
};

/*
 * Puts the side that traffic comes from on one port, and the side that it goes to on another. A
 * router has its links on both sides, so its one port reads and writes.
 */
static void assign_ports(struct pv_config *config, enum pv_role role)
{
	struct pv_port_config *port_config = &config->port_config;
	const bool source = role == PV_ROLE_SOURCE;

	port_config->n_ports = role == PV_ROLE_ROUTER ? 1 : 2;
	for (size_t i = 0; i < port_config->n_links; i++)
		port_config->links[i].next_hop.port = source ? WRITER_PORT : READER_PORT;
	port_config->lan.vlan = 0;
	port_config->lan.next_hop.port = PV_NO_PORT;
	if (role != PV_ROLE_ROUTER)
		port_config->lan.next_hop.port = source ? READER_PORT : WRITER_PORT;
}

/* The reader comes first, so that pass_to_writer() can find the writer from the reader's port. */
struct captures {
	struct pv_capture_reader reader;
	struct pv_capture_writer writer;
	struct pv_pace pace;
	const char *input;
};

static uint16_t pass_to_writer(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	struct pv_port *writer = &((struct captures *)port)->writer.port;

	return writer->transmit(writer, frames, n);
}

/*
 * Sets up the clock. A source's capture may be of any date, so with a pace it begins now, when the
 * sessions are valid, and without one the source goes by the system's clock.
 */
static void set_clock(const struct pv_run *run, struct captures *captures)
{
	struct pv_capture_reader *reader = &captures->reader;

	captures->pace = run->pace;
	reader->keep_time = run->role != PV_ROLE_SOURCE || pv_pace_is_set(&run->pace);
	if (!pv_pace_is_set(&run->pace))
		return;
	/* Groups then form by flow, as on live ports. */
	run->node->state.settings.in_order = false;
	if (run->role != PV_ROLE_SOURCE)
		return;
	reader->pace = &captures->pace;
	reader->now_ns = reader->start_ns =
		pv_clock_ns(CLOCK_REALTIME) / PV_NS_PER_US * PV_NS_PER_US;
}

/* Moves the clock on from timer to timer, so that the last packets wait as long as the others. */
static void run_out_timers(struct pv_loop *loop, struct pv_capture_reader *reader)
{
	uint64_t due_ns;

	while ((due_ns = pv_worker_due(pv_loop_worker(loop))) != UINT64_MAX &&
	       due_ns > reader->now_ns) {
		reader->now_ns = due_ns;
		pv_loop_step(loop);
	}
}

/* Returns whether the result on the source's own path called @name depends on the pace. */
static bool path_depends_on_pace(const struct pv_config *config, const char *name)
{
	struct pv_params params;
	struct pv_error ignored;

	for (size_t i = 0; i < config->n_paths; i++)
		if (strcmp(config->remotes[i].path.name, name) == 0)
			return pv_path_params(&config->remotes[i].path, &config->network, &params,
					      &ignored) == 0 &&
			       pv_params_depend_on_pace(&params);
	return false;
}

/* Returns the protocol of such a path on which the source has sent, or NULL. */
static const struct pv_protocol *find_timed_protocol(const struct pv_run *run,
						     const struct pv_worker *worker)
{
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &run->node->state)
		if (session->protocol->format.group_size != NULL &&
		    worker->counters[session->index].sent != 0 &&
		    path_depends_on_pace(run->config, session->name))
			return session->protocol;
	return NULL;
}

/* At a source: notes the pace in @runtime, and warns of what it, or the lack of one, has caused. */
static void review_pace(const struct pv_run *run, const struct captures *captures,
			struct pv_runtime *runtime)
{
	const struct pv_loop *loop = runtime->loops[0];
	const struct pv_protocol *timed = find_timed_protocol(run, pv_loop_worker(loop));

	runtime->pace = run->pace_name != NULL ? run->pace_name : "none";
	runtime->depends_on_pace = timed != NULL;
	if (timed != NULL && run->pace_name == NULL)
		run->log(
			"warning: in %s, header sizes and the effect of a loss depend on the pace "
			"of the packets, and these came as fast as they could be read; give --pace "
			"capture for their real timing",
			timed->name);
	if (!pv_pace_is_set(&run->pace))
		return;
	runtime->paced_ns = captures->reader.now_ns - captures->reader.start_ns;
	if (captures->pace.shortened != 0)
		run->log("warning: pauses of over a week in the capture were shortened to an hour "
			 "(%" PRIu64 " in all)",
			 captures->pace.shortened);
	if (pv_loop_counters(loop)->verdict[PV_DROP_SESSION_EXPIRED] != 0)
		run->log("warning: at this pace the capture outlasts the sessions; run pvctl "
			 "provision --epochs %" PRIu64 ", or give a faster --pace",
			 runtime->paced_ns / run->config->network.timing.epoch_ns + 2);
}

/* Runs the loop until the input ends, commits the output, and reports the counters. */
static int convert(const struct pv_run *run, struct captures *captures, struct pv_error *error)
{
	struct pv_capture_reader *reader = &captures->reader;
	const struct pv_loop_setup setup = {
		.node = run->node,
		.port_config = &run->config->port_config,
		.ports = { [READER_PORT] = &reader->port, [WRITER_PORT] = &captures->writer.port },
		.pool = reader->pool,
		.clock_ns = &reader->now_ns,
		.discard_feedback = true,
		.tracer = { .watch = run->watch_verdict, .context = run->context },
	};
	struct pv_runtime runtime = { .config = run->config, .node = run->node, .n_loops = 1 };
	struct pv_refusal_log refusal_log = { .next_slot = 0 };
	struct pv_loop *loop;
	int ret = 0;

	reader->port.mac = captures->writer.port.mac = pv_mac_of_id(run->config->self->id);
	reader->port.transmit = pass_to_writer;
	reader->keep_framing = run->role != PV_ROLE_SOURCE;
	set_clock(run, captures);
	reader->watch = run->watch_record;
	reader->context = run->context;
	assign_ports(run->config, run->role);
	loop = runtime.loops[0] = pv_loop_new(&setup, error);
	if (loop == NULL)
		return -ENOMEM;

	while (!reader->ended && !*run->stop && !ferror(captures->writer.output.stream)) {
		reader->pause_ns = pv_worker_due(pv_loop_worker(loop));
		pv_loop_step(loop);
	}
	if (reader->ended && pv_pace_is_set(&run->pace))
		run_out_timers(loop, reader);
	pv_loop_flush(loop);
	pv_refusal_log_check(&refusal_log, run, &runtime, pv_clock_ns(CLOCK_MONOTONIC));

	if (*run->stop)
		run->log("stopped before the end of %s", captures->input);
	else
		ret = pv_capture_file_result(reader->file, error);
	if (ret > 0)
		run->log("warning: %s", error->message);
	if (reader->unread_framing != NULL)
		run->log("warning: %s: packets inside %s are not read; capture them without it",
			 captures->input, reader->unread_framing);
	if (ret >= 0 && run->role == PV_ROLE_SOURCE)
		review_pace(run, captures, &runtime);
	/* The capture gets its name last, so that a report that fails leaves the old one. */
	if (ret >= 0)
		ret = pv_output_finish(&captures->writer.output, error);
	if (ret == 0)
		ret = run->report(run, &runtime, error);
	if (ret == 0)
		ret = pv_output_commit(&captures->writer.output, error);
	pv_loop_free(loop);
	return ret;
}

int pv_run_capture(const struct pv_run *run, const char *input, const char *output,
		   struct pv_error *error)
{
	const unsigned int frames = POOL_FRAMES + pv_node_max_held(run->node);
	struct captures captures = { .input = input };
	int ret = pv_capture_reader_open(&captures.reader, input, error);

	if (ret == 0)
		ret = pv_capture_writer_open(&captures.writer, output, &captures.reader.now_ns,
					     error);
	if (ret == 0)
		ret = pv_eal_start_private((size_t)frames * PV_MAX_FRAME_LEN, run->eal_args,
					   run->n_eal_args, error);
	if (ret == 0) {
		captures.reader.pool = pv_pool_new(frames, PV_MAX_FRAME_LEN, error);
		ret = captures.reader.pool != NULL ? convert(run, &captures, error) : -ENOMEM;
	}
	/* The pool goes with DPDK's heap, since freeing it would touch every unused page. */
	pv_eal_stop();
	pv_output_discard(&captures.writer.output);
	pv_capture_file_close(captures.reader.file);
	return ret;
}

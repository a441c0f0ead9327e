/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Times in-band set-up on a path of live nodes in memory. A source that sends no probes requests
 * its session again at intervals, and every node then repeats all its work. So each step of the
 * simulated clock causes one whole exchange.
 */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "apps/trafficgen/bench/exchange.h"
#include "apps/trafficgen/bench/machine.h"
#include "inband/piece.h"
#include "live/live_node.h"
#include "provision/open.h"

#define STEP_NS (60 * PV_NS_PER_S)
#define HEADROOM 2048 /* for the header of a probe */

/* A packet on its way to a node, or from a node's agent to its worker. */
struct frame {
	STAILQ_ENTRY(frame) next;
	struct timed_node *to;
	bool injected;
	struct pv_agent_packet about;
	uint8_t bytes[];
};

/* One node of the path, with what has been measured there. */
struct timed_node {
	struct path *path;
	struct pv_live_node live;
	uint64_t elapsed_ns;
	uint64_t received_len; /* without acknowledgments */
};

struct path {
	struct timed_node at[PV_MAX_HOPS + 1];
	unsigned int hops;
	STAILQ_HEAD(, frame) frames;
	bool out_of_memory;
	uint64_t now_ns;
};

/* Queues a copy of @packet for the node @to. Returns false if memory has run out. */
static bool enqueue(struct timed_node *to, bool injected, const struct pv_agent_packet *packet)
{
	struct frame *frame = malloc(sizeof(*frame) + HEADROOM + packet->bytes.len);

	to->path->out_of_memory |= frame == NULL;
	if (frame == NULL)
		return false;
	*frame = (struct frame){ .to = to, .injected = injected, .about = *packet };
	memcpy(frame->bytes + HEADROOM, packet->bytes.data, packet->bytes.len);
	STAILQ_INSERT_TAIL(&to->path->frames, frame, next);
	return true;
}

/* Queues an agent's @packet for its own node's worker to inject. Returns false without memory. */
static bool send_from_agent(void *timed, const struct pv_agent_packet *packet)
{
	return enqueue(timed, true, packet);
}

/* Discards a log message of an agent. */
static void log_nothing(void *context, const char *text)
{
	(void)context;
	(void)text;
}

/*
 * Handles @frame as a worker's loop and the controller would. No protocol holds these packets, so
 * the worker needs no poll.
 */
static void deliver(struct timed_node *timed, struct frame *frame)
{
	struct pv_live_worker *worker = timed->live.workers;
	const uint64_t now_ns = timed->path->now_ns;
	struct pv_packet packet = { .data = frame->bytes + HEADROOM,
				    .buffer = frame,
				    .len = (uint32_t)frame->about.bytes.len,
				    .headroom = HEADROOM,
				    .interface = frame->about.interface };
	struct pv_punt punt;

	if (frame->injected) {
		pv_live_worker_inject(worker, &frame->about, &packet, 0, now_ns);
	} else {
		pv_worker_receive(worker->worker, &packet, 1, now_ns);
		if (packet.verdict != PV_CONTROL ||
		    ((const struct pv_piece *)packet.data)->count != 0)
			timed->received_len += frame->about.bytes.len;
	}
	if (packet.verdict == PV_FORWARD) {
		const struct pv_agent_packet sent = { .bytes = { packet.data, packet.len },
						      .interface = PV_LAB_WEST + PV_LAB_EAST -
								   packet.interface };

		enqueue(packet.interface == PV_LAB_EAST ? timed + 1 : timed - 1, false, &sent);
	} else if (pv_live_worker_punt(worker, &packet, &punt, now_ns) == PV_TAKEN &&
		   punt.to_agent.bytes.len != 0) {
		pv_agent_take(timed->live.agent, &punt.to_agent, now_ns);
	}
}

/*
 * Gives a node @frame, or runs its timers if that is NULL, and then updates its worker. This is the
 * timed part.
 */
static int step_node(struct timed_node *timed, struct frame *frame, struct pv_error *error)
{
	const uint64_t start_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct pv_live_node *live = &timed->live;
	int ret;

	if (frame != NULL)
		deliver(timed, frame);
	ret = frame != NULL ? pv_live_node_publish(live, error)
			    : pv_live_node_tick(live, timed->path->now_ns, error);
	if (pv_live_worker_has_update(live->workers))
		pv_live_worker_adopt(live->workers);
	(void)!pv_live_node_finish(live);
	timed->elapsed_ns += pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return ret;
}

/* Advances the clock, delivers frames until none is left, and checks that a session was granted. */
static int set_up_once(struct path *path, struct pv_error *error)
{
	struct timed_node *source = &path->at[0], *destination = &path->at[path->hops];
	const uint64_t granted = destination->live.agent->ctx.counters.granted;
	const uint64_t replied_len = source->received_len;
	const char *trouble;
	int ret = 0;

	path->now_ns += STEP_NS;
	for (unsigned int hop = 0; ret == 0 && hop <= path->hops; hop++)
		ret = step_node(&path->at[hop], NULL, error);
	while (!STAILQ_EMPTY(&path->frames)) {
		struct frame *frame = STAILQ_FIRST(&path->frames);

		STAILQ_REMOVE_HEAD(&path->frames, next);
		if (ret == 0)
			ret = step_node(frame->to, frame, error);
		free(frame);
	}
	if (ret < 0 || path->out_of_memory)
		return ret < 0 ? ret : pv_fail_memory(error);
	trouble = pv_agent_report(source->live.agent, 0).trouble;
	if (trouble != NULL || source->received_len == replied_len ||
	    destination->live.agent->ctx.counters.granted != granted + 1)
		return pv_fail(error, EIO, "the session was not set up: %s",
			       trouble != NULL ? trouble : "no answer came");
	return 0;
}

/*
 * Repeats the set-up for @duration_ns of real time, at least once, and fills @result with the mean
 * CPU times and message sizes. Returns 0 or a negative errno.
 */
static int measure(struct path *path, uint64_t duration_ns, struct bench_exchange_result *result,
		   struct pv_error *error)
{
	const struct timed_node *source = &path->at[0], *destination = &path->at[path->hops];
	uint64_t end_ns, routers_ns = 0;
	double setups;
	/* The first set-up is not counted, since it also makes keys that all sessions share. */
	int ret = set_up_once(path, error);

	for (unsigned int hop = 0; hop <= path->hops; hop++)
		path->at[hop].elapsed_ns = path->at[hop].received_len = 0;
	end_ns = pv_clock_ns(CLOCK_MONOTONIC) + duration_ns;
	while (ret == 0 && (result->setups == 0 || pv_clock_ns(CLOCK_MONOTONIC) < end_ns)) {
		ret = set_up_once(path, error);
		result->setups++;
	}
	if (ret < 0)
		return ret;
	for (unsigned int hop = 1; hop < path->hops; hop++)
		routers_ns += path->at[hop].elapsed_ns;
	setups = (double)result->setups;
	result->source_ns = (double)source->elapsed_ns / setups;
	result->router_ns = (double)routers_ns / setups / PV_MAX(path->hops - 1, 1);
	result->destination_ns = (double)destination->elapsed_ns / setups;
	result->total_ns = result->source_ns + (double)routers_ns / setups + result->destination_ns;
	result->request_len = destination->received_len / result->setups;
	result->reply_len = source->received_len / result->setups;
	result->memory_len = bench_resident_len();
	result->aes_backend = pv_aes_name(source->live.node->aes);
	result->sha_backend = source->live.node->state.sha->name;
	return 0;
}

/*
 * Loads the node's @file, and makes @timed a live node with one worker. Returns 0 or a negative
 * errno.
 */
static int open_node(struct timed_node *timed, const char *file, struct pv_error *error)
{
	const struct pv_agent_io io = { send_from_agent, log_nothing, timed };
	struct pv_config *config = pv_config_load(file, error);
	struct pv_node *node;

	if (config != NULL &&
	    pv_config_open_live(config, timed->path->now_ns, NULL, &node, error) == 0)
		return pv_live_node_init(&timed->live, config, node, 1, &io, error);
	pv_config_free(config);
	return -EINVAL;
}

/* Writes an in-band lab into @folder, and opens each of its nodes. */
static int open_path(struct path *path, struct pv_lab lab, const char *folder,
		     struct pv_error *error)
{
	/* No traffic flows, so the tables for that are as small as they can be. */
	static const char *const settings[] = { "probe_interval=off", "replay_rate=1000",
						"confirm_store=1024", "audit_records=1024",
						"allow_forgeable=true" };
	char file[PATH_MAX + sizeof("/.yaml") + PV_NAME_SIZE], name[PV_NAME_SIZE];
	int ret = 0;

	lab.in_band = true;
	for (size_t i = 0; ret == 0 && i < PV_COUNT(settings); i++)
		ret = pv_lab_set(&lab, settings[i], error);
	if (ret == 0)
		ret = pv_lab_write(&lab, folder, path->now_ns, error);
	for (unsigned int hop = 0; ret == 0 && hop <= lab.hops; hop++) {
		snprintf(file, sizeof(file), "%s/%s.yaml", folder, pv_lab_name(name, &lab, hop));
		path->at[hop].path = path;
		ret = open_node(&path->at[hop], file, error);
	}
	/* Skip the hold-down of a gateway, which lasts for the skew after its start. */
	path->now_ns += lab.settings.timing.skew_ns;
	return ret;
}

/* Removes one file or empty folder for nftw(). A failure ends the walk. */
static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info;
	(void)type;
	(void)walk;
	return remove(path);
}

int bench_exchange_run(const struct bench_setup *setup, struct bench_exchange_result *result,
		       struct pv_error *error)
{
	const uint64_t epoch_ns = setup->lab.settings.timing.epoch_ns;
	const char *parent = secure_getenv("TMPDIR");
	struct path path = {
		.hops = setup->lab.hops,
		.frames = STAILQ_HEAD_INITIALIZER(path.frames),
		.now_ns = pv_clock_ns(CLOCK_REALTIME) / epoch_ns * epoch_ns,
	};
	char folder[PATH_MAX];
	struct pv_params params;
	int ret;

	if (pv_lab_params(&setup->lab, &params, error) < 0)
		return -EINVAL;
	*result = (struct bench_exchange_result){ .header_len = params.protocol->format.header_len(
							  &params) };
	parent = parent != NULL && parent[0] != '\0' ? parent : P_tmpdir;
	snprintf(folder, sizeof(folder), "%s/pathval-bench-XXXXXX", parent);
	if (mkdtemp(folder) == NULL)
		return pv_fail(error, EIO, "cannot make a folder in %s: %s; set TMPDIR to another",
			       parent, strerror(errno));
	ret = open_path(&path, setup->lab, folder, error);
	if (ret == 0)
		ret = measure(&path, setup->duration_ns, result, error);
	for (unsigned int hop = 0; hop <= path.hops; hop++)
		pv_live_node_clear(&path.at[hop].live);
	nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	return ret;
}

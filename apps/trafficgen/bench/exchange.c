/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A source that sends no probes asks for its session anew every so often, and every node then does
 * all that it did the first time. So each step of the clock brings one whole exchange.
 */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "apps/trafficgen/bench/exchange.h"
#include "apps/trafficgen/bench/machine.h"
#include "core/node_update.h"
#include "core/worker_update.h"
#include "inband/agent.h"
#include "inband/piece.h"
#include "inband/probe.h"
#include "provision/open.h"
#include "util/memory.h"

#define STEP_NS (60 * PV_NS_PER_S)
#define HEADROOM 2048 /* for the header of a probe */

/* A packet on its way to a node, or with a session, from a node's agent to its worker. */
struct sim_frame {
	STAILQ_ENTRY(sim_frame) next;
	struct station *to;
	uint32_t session;
	struct pv_packet packet;
	uint8_t bytes[];
};

struct station {
	struct line *line;
	struct pv_config *config;
	struct pv_node *node;
	struct pv_snapshot *snapshot;
	struct pv_worker *worker;
	struct pv_agent *agent;
	uint64_t elapsed_ns;
	uint64_t received_len; /* without acknowledgments */
};

struct line {
	struct station at[PV_MAX_HOPS + 1];
	unsigned int hops;
	STAILQ_HEAD(, sim_frame) parcels;
	bool out_of_memory;
	uint64_t now_ns;
};

static void post(struct station *to, uint32_t session, uint16_t interface, struct pv_span bytes)
{
	struct sim_frame *sim_frame = malloc(sizeof(*sim_frame) + HEADROOM + bytes.len);

	if (sim_frame == NULL) {
		to->line->out_of_memory = true;
		return;
	}
	*sim_frame = (struct sim_frame){ .to = to, .session = session };
	sim_frame->packet = (struct pv_packet){
		.data = memcpy(sim_frame->bytes + HEADROOM, bytes.data, bytes.len),
		.buffer = sim_frame,
		.len = (uint32_t)bytes.len,
		.headroom = HEADROOM,
		.interface = interface,
	};
	STAILQ_INSERT_TAIL(&to->line->parcels, sim_frame, next);
}

static void send_on_link(void *context, uint16_t interface, uint16_t flow, struct pv_span packet)
{
	struct station *from = context;

	(void)flow;
	if (interface == PV_LAB_EAST)
		post(from + 1, PV_NO_SESSION, PV_LAB_WEST, packet);
	else
		post(from - 1, PV_NO_SESSION, PV_LAB_EAST, packet);
}

static bool send_probe(void *context, uint32_t index, uint16_t flow, struct pv_span payload)
{
	(void)flow;
	post(context, index, 0, payload);
	return true;
}

static void say_nothing(void *context, const char *text)
{
	(void)context;
	(void)text;
}

/* Gives the worker what the agent has changed. It holds no packet, so there is none to drain. */
static int publish(struct station *station, struct pv_error *error)
{
	struct pv_worker_update update = { 0 };
	struct pv_snapshot *snapshot = NULL;
	int ret = pv_worker_update_prepare(&update, station->worker, station->node, station->node,
					   error);

	if (ret == 0)
		snapshot = pv_snapshot_new(station->node);
	if (snapshot != NULL) {
		pv_worker_update_adopt(&update, station->worker, snapshot);
		pv_node_reclaim(station->node, update.oldest_held);
		pv_secret_free(station->snapshot);
		station->snapshot = snapshot;
	} else if (ret == 0) {
		ret = pv_fail_memory(error);
	}
	pv_worker_update_clear(&update);
	return ret;
}

/* Where routers must not hear of a session, its request and its grant travel in probes. */
static void carry_probe(struct station *station, struct sim_frame *sim_frame)
{
	const uint64_t now_ns = station->line->now_ns;
	struct pv_packet *packet = &sim_frame->packet;
	struct pv_span payload;

	packet->session = pv_snapshot_session(station->snapshot, sim_frame->session);
	if (packet->session != NULL) {
		pv_worker_probe(station->worker, packet, 1, now_ns);
	} else {
		station->received_len += packet->len;
		pv_worker_receive(station->worker, packet, 1, now_ns);
	}
	if (packet->verdict == PV_FORWARD) {
		send_on_link(station, packet->interface, 0,
			     (struct pv_span){ packet->data, packet->len });
		return;
	}
	payload = (struct pv_span){ (const uint8_t *)pv_packet_probe(packet),
				    pv_packet_payload_len(packet) };
	if (packet->verdict == PV_CONSUMED)
		pv_agent_take_probe(station->agent, packet->session->index, packet->interface,
				    payload, now_ns);
	else if (packet->verdict == PV_DROP_UNKNOWN_SESSION)
		pv_agent_take_probe(station->agent, PV_NO_SESSION, packet->interface, payload,
				    now_ns);
}

static void deliver(struct station *station, struct sim_frame *sim_frame)
{
	const uint64_t now_ns = station->line->now_ns;
	struct pv_packet *packet = &sim_frame->packet;

	if (sim_frame->session != PV_NO_SESSION || !pv_packet_is_control(packet)) {
		carry_probe(station, sim_frame);
		return;
	}
	if (pv_piece_screen(station->snapshot, station->worker->aes, packet, now_ns) != PV_FORWARD)
		return;
	if (((const struct pv_piece *)packet->data)->count != 0)
		station->received_len += packet->len;
	pv_agent_take_control(station->agent, packet, now_ns);
}

/* The timed part: a station takes @sim_frame, or without one runs its timers. */
static int take_turn(struct station *station, struct sim_frame *sim_frame, struct pv_error *error)
{
	const uint64_t start_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int ret = 0;

	if (sim_frame != NULL)
		deliver(station, sim_frame);
	else
		pv_agent_tick(station->agent, station->line->now_ns);
	if (station->node->changed)
		ret = publish(station, error);
	station->elapsed_ns += pv_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return ret;
}

static int set_up_once(struct line *line, struct pv_error *error)
{
	struct station *source = &line->at[0], *destination = &line->at[line->hops];
	const uint64_t granted = pv_agent_counters(destination->agent)->granted;
	const uint64_t replied_len = source->received_len;
	const char *trouble;
	int ret = 0;

	line->now_ns += STEP_NS;
	for (unsigned int hop = 0; ret == 0 && hop <= line->hops; hop++)
		ret = take_turn(&line->at[hop], NULL, error);
	while (!STAILQ_EMPTY(&line->parcels)) {
		struct sim_frame *sim_frame = STAILQ_FIRST(&line->parcels);

		STAILQ_REMOVE_HEAD(&line->parcels, next);
		if (ret == 0)
			ret = take_turn(sim_frame->to, sim_frame, error);
		free(sim_frame);
	}
	if (ret < 0 || line->out_of_memory)
		return ret < 0 ? ret : pv_fail_memory(error);
	trouble = pv_agent_report(source->agent, 0).trouble;
	if (trouble != NULL || source->received_len == replied_len ||
	    pv_agent_counters(destination->agent)->granted != granted + 1)
		return pv_fail(error, EIO, "the session was not set up: %s",
			       trouble != NULL ? trouble : "no answer came");
	return 0;
}

static int measure(struct line *line, uint64_t duration_ns, struct bench_exchange_result *result,
		   struct pv_error *error)
{
	const struct station *source = &line->at[0], *destination = &line->at[line->hops];
	uint64_t end_ns, routers_ns = 0;
	double setups;
	/* The first also makes the keys that a node keeps for all its sessions. */
	int ret = set_up_once(line, error);

	for (unsigned int hop = 0; hop <= line->hops; hop++)
		line->at[hop].elapsed_ns = line->at[hop].received_len = 0;
	end_ns = pv_clock_ns(CLOCK_MONOTONIC) + duration_ns;
	while (ret == 0 && (result->setups == 0 || pv_clock_ns(CLOCK_MONOTONIC) < end_ns)) {
		ret = set_up_once(line, error);
		result->setups++;
	}
	if (ret < 0)
		return ret;
	for (unsigned int hop = 1; hop < line->hops; hop++)
		routers_ns += line->at[hop].elapsed_ns;
	setups = (double)result->setups;
	result->source_ns = (double)source->elapsed_ns / setups;
	result->router_ns = (double)routers_ns / setups / PV_MAX(line->hops - 1, 1);
	result->destination_ns = (double)destination->elapsed_ns / setups;
	result->total_ns = result->source_ns + (double)routers_ns / setups + result->destination_ns;
	result->request_len = destination->received_len / result->setups;
	result->reply_len = source->received_len / result->setups;
	result->memory_len = bench_resident_len();
	result->aes_backend = pv_aes_name(source->node->aes);
	result->sha_backend = source->node->state.sha->name;
	return 0;
}

static int open_station(struct station *station, const char *file, struct pv_error *error)
{
	const struct pv_agent_io io = { send_on_link, send_probe, say_nothing, station };

	station->config = pv_config_load(file, error);
	if (station->config == NULL)
		return -EINVAL;
	station->node = pv_config_open_live(station->config, station->line->now_ns, NULL, error);
	if (station->node == NULL)
		return -EINVAL;
	station->worker = pv_worker_new(station->node, error);
	if (station->worker == NULL)
		return -ENOMEM;
	station->agent = pv_agent_new(station->config, station->node, &io, error);
	return station->agent != NULL ? publish(station, error) : -ENOMEM;
}

static void close_station(struct station *station)
{
	pv_worker_free(station->worker);
	pv_secret_free(station->snapshot);
	pv_agent_free(station->agent);
	pv_node_free(station->node);
	pv_config_free(station->config);
}

static int open_line(struct line *line, struct pv_lab lab, const char *folder,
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
		ret = pv_lab_write(&lab, folder, line->now_ns, error);
	for (unsigned int hop = 0; ret == 0 && hop <= lab.hops; hop++) {
		snprintf(file, sizeof(file), "%s/%s.yaml", folder, pv_lab_name(name, &lab, hop));
		line->at[hop].line = line;
		ret = open_station(&line->at[hop], file, error);
	}
	/* A gateway holds back for the skew after its start. */
	line->now_ns += lab.settings.timing.skew_ns;
	return ret;
}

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
	struct line line = {
		.hops = setup->lab.hops,
		.parcels = STAILQ_HEAD_INITIALIZER(line.parcels),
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
	ret = open_line(&line, setup->lab, folder, error);
	if (ret == 0)
		ret = measure(&line, setup->duration_ns, result, error);
	for (unsigned int hop = 0; hop <= line.hops; hop++)
		close_station(&line.at[hop]);
	nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
	return ret;
}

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

#include "agent.h"
#include "exchange.h"
#include "machine.h"
#include "piece.h"
#include "probe.h"
#include "refit.h"
#include "revision.h"

#define STEP_NS (60 * PV_NS_PER_S)
#define HEADROOM 2048 /* for the header of a probe */

/* A packet on its way to a node, or with a session, from a node's agent to its worker. */
struct parcel {
	STAILQ_ENTRY(parcel) next;
	struct station *to;
	uint32_t session;
	struct pv_packet packet;
	uint8_t bytes[];
};

struct station {
	struct line *line;
	struct pv_config *config;
	struct pv_node *node;
	struct pv_node *revision;
	struct pv_worker *worker;
	struct pv_agent *agent;
	uint64_t elapsed_ns;
	uint64_t received_len; /* without acknowledgments */
};

struct line {
	struct station at[PV_MAX_HOPS + 1];
	unsigned int hops;
	STAILQ_HEAD(, parcel) parcels;
	bool out_of_memory;
	uint64_t now_ns;
};

static void post(struct station *to, uint32_t session, uint16_t interface, struct pv_span bytes)
{
	struct parcel *parcel = malloc(sizeof(*parcel) + HEADROOM + bytes.len);

	if (parcel == NULL) {
		to->line->out_of_memory = true;
		return;
	}
	*parcel = (struct parcel){ .to = to, .session = session };
	parcel->packet = (struct pv_packet){
		.data = memcpy(parcel->bytes + HEADROOM, bytes.data, bytes.len),
		.buffer = parcel,
		.len = (uint32_t)bytes.len,
		.headroom = HEADROOM,
		.interface = interface,
	};
	STAILQ_INSERT_TAIL(&to->line->parcels, parcel, next);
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
	struct pv_refit refit = { 0 };
	struct pv_node *revision = NULL;
	int ret = pv_refit_prepare(&refit, station->worker, station->node, station->node, error);

	if (ret == 0)
		revision = pv_revision_new(station->node);
	if (revision != NULL) {
		pv_refit_adopt(&refit, station->worker, revision);
		pv_node_reclaim(station->node, refit.oldest_held);
		pv_revision_free(station->revision);
		station->revision = revision;
	} else if (ret == 0) {
		ret = pv_fail_memory(error);
	}
	pv_refit_clear(&refit);
	return ret;
}

/* Where routers must not hear of a session, its request and its grant travel in probes. */
static void carry_probe(struct station *station, struct parcel *parcel)
{
	const uint64_t now_ns = station->line->now_ns;
	struct pv_packet *packet = &parcel->packet;
	struct pv_span payload;

	packet->session = pv_node_session_at(station->revision, parcel->session);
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

static void deliver(struct station *station, struct parcel *parcel)
{
	const uint64_t now_ns = station->line->now_ns;
	struct pv_packet *packet = &parcel->packet;

	if (parcel->session != PV_NO_SESSION || !pv_packet_is_control(packet)) {
		carry_probe(station, parcel);
		return;
	}
	if (pv_piece_screen(station->revision, station->worker->aes, packet, now_ns) != PV_FORWARD)
		return;
	if (((const struct pv_piece *)packet->data)->count != 0)
		station->received_len += packet->len;
	pv_agent_take_control(station->agent, packet, now_ns);
}

/* The timed part: a station takes @parcel, or without one runs its timers. */
static int take_turn(struct station *station, struct parcel *parcel, struct pv_error *error)
{
	const uint64_t start_ns = pv_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int ret = 0;

	if (parcel != NULL)
		deliver(station, parcel);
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
		struct parcel *parcel = STAILQ_FIRST(&line->parcels);

		STAILQ_REMOVE_HEAD(&line->parcels, next);
		if (ret == 0)
			ret = take_turn(parcel->to, parcel, error);
		free(parcel);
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
	result->sha_backend = source->node->sha->name;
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
	pv_revision_free(station->revision);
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
	struct pv_terms terms;
	int ret;

	if (pv_lab_terms(&setup->lab, &terms, error) < 0)
		return -EINVAL;
	*result =
		(struct bench_exchange_result){ .header_len = terms.protocol->header_len(&terms) };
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

/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "apps/pvctl/demo_path.h"
#include "core/worker.h"
#include "dataplane/net/underlay.h"
#include "dataplane/port/ring_port.h"
#include "lab/lab_nodes.h"

#define WEST (PV_LAB_WEST - 1)
#define EAST (PV_LAB_EAST - 1)

/* The demo keeps its own time, and sends a burst each millisecond of it. */
#define STEP_NS PV_NS_PER_MS
#define REPLAY_RATE 100000
#define STORE_PACKETS 4096
#define AUDIT_RECORDS 16384

struct station {
	struct pv_ring_port ports[2];
	struct pv_port_config port_config;
	struct pv_link_config links[2];
	struct pv_route routes[2];
	struct pv_loop *loop;
};

struct demo_path {
	struct station stations[DEMO_HOPS + 1];
	struct rte_mempool *pool;
	uint64_t now_ns;
	struct pv_lab lab;
	struct pv_lab_nodes nodes;
	uint64_t audited; /* the last record of the destination's log that has been */
};

/* Frames on the wire. */
struct flight {
	struct rte_mbuf *frames[4 * PV_BURST];
	unsigned int count;
};

struct demo_path *demo_path_new(struct rte_mempool *pool, struct pv_error *error)
{
	struct demo_path *path = calloc(1, sizeof(*path));

	if (path == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	path->pool = pool;
	for (size_t i = 0; i < 2 * PV_COUNT(path->stations); i++) {
		if (pv_ring_port_open(&path->stations[i / 2].ports[i % 2], pool, error) < 0) {
			demo_path_free(path);
			return NULL;
		}
	}
	return path;
}

void demo_path_free(struct demo_path *path)
{
	if (path == NULL)
		return;
	for (size_t i = 0; i < 2 * PV_COUNT(path->stations); i++)
		pv_ring_port_close(&path->stations[i / 2].ports[i % 2]);
	pv_lab_nodes_clear(&path->nodes);
	free(path);
}

int demo_path_set_up(struct demo_path *path, const struct pv_protocol *protocol,
		     struct pv_error *error)
{
	struct pv_node_settings *settings = &path->lab.settings;
	int ret;

	pv_lab_nodes_clear(&path->nodes);
	path->now_ns = pv_clock_ns(CLOCK_REALTIME);
	path->audited = 0;
	pv_lab_init(&path->lab, protocol, DEMO_HOPS);
	settings->replay_rate = REPLAY_RATE;
	settings->confirm_store = STORE_PACKETS;
	settings->audit_records = AUDIT_RECORDS;
	settings->in_order = true;
	settings->allow_forgeable = true;
	ret = pv_lab_nodes_init(&path->nodes, &path->lab,
				pv_epochs_from(&settings->timing, path->now_ns, 2), error);
	return ret < 0 ? ret : pv_lab_nodes_connect(&path->nodes, error);
}

static int start_station(struct demo_path *path, unsigned int hop, struct pv_node *node,
			 struct pv_error *error)
{
	struct station *station = &path->stations[hop];
	const struct pv_loop_setup setup = {
		.node = node,
		.port_config = &station->port_config,
		.ports = { &station->ports[WEST].port, &station->ports[EAST].port },
		.pool = path->pool,
		.clock_ns = &path->now_ns,
	};

	pv_lab_port_config(&path->lab, hop, &station->port_config, station->links);
	if (node->state.settings.gateway) {
		for (size_t ipv6 = 0; ipv6 < PV_COUNT(station->routes); ipv6++)
			station->routes[ipv6] = (struct pv_route){ { .ipv6 = ipv6 },
								   node->state.sessions[0],
								   node->state.sessions[0]->peer };
		station->port_config.routes = station->routes;
		station->port_config.n_routes = PV_COUNT(station->routes);
	}
	station->loop = pv_loop_new(&setup, error);
	return station->loop == NULL ? -ENOMEM : 0;
}

/* Puts the flight in at one side of a station, and replaces it with what leaves by @out. */
static void pass(struct station *station, struct flight *flight, int in, int out)
{
	unsigned int taken = rte_ring_enqueue_burst(station->ports[in].in, (void **)flight->frames,
						    flight->count, NULL);

	rte_pktmbuf_free_bulk(flight->frames + taken, flight->count - taken);
	while (pv_loop_step(station->loop) != 0)
		;
	if (in == WEST && in == station->port_config.lan.next_hop.port)
		pv_loop_flush(station->loop); /* what waits for company leaves with this flight */
	/* Half is left free for replayed copies. */
	flight->count = rte_ring_dequeue_burst(station->ports[out].out, (void **)flight->frames,
					       PV_COUNT(flight->frames) / 2, NULL);
}

/* Makes frames look as if they had come to @hop the regular way, as anyone on a link can. */
static void divert(const struct demo_path *path, struct flight *flight, unsigned int hop)
{
	const struct pv_link_config *west = &path->stations[hop].links[0];

	for (unsigned int i = 0; i < flight->count; i++) {
		struct pv_outer *outer = rte_pktmbuf_mtod(flight->frames[i], struct pv_outer *);

		memcpy(outer->ip.source, &west->form.peer_address, sizeof(outer->ip.source));
		memcpy(outer->ip.destination, &west->form.address, sizeof(outer->ip.destination));
		pv_ipv4_set_checksum(&outer->ip);
		((struct pv_header *)(outer + 1))->hop = (uint8_t)hop;
	}
}

static void tamper(const struct demo_path *path, struct flight *flight, enum demo_fault fault)
{
	for (unsigned int i = 0, count = flight->count; i < count; i++) {
		uint8_t *bytes = rte_pktmbuf_mtod(flight->frames[i], uint8_t *);
		size_t len = flight->frames[i]->data_len;

		if (fault == DEMO_ALTER)
			bytes[len - 1] ^= 1;
		if (fault == DEMO_REPLAY) {
			flight->frames[flight->count] = pv_frame_new(path->pool, bytes, len);
			flight->count += flight->frames[flight->count] != NULL;
		}
	}
}

static void travel(struct demo_path *path, struct flight *flight, enum demo_fault fault)
{
	static const unsigned int regular[] = { 1, 2, 3, 4, 0 }, skip[] = { 1, 3, 4, 0 },
				  swap[] = { 1, 3, 2, 4, 0 };
	const unsigned int *order = fault == DEMO_SKIP ? skip : regular;

	pass(&path->stations[0], flight, WEST, EAST);
	for (order = fault == DEMO_SWAP ? swap : order; *order != 0; order++) {
		if (fault == DEMO_SKIP || fault == DEMO_SWAP)
			divert(path, flight, *order);
		pass(&path->stations[*order], flight, WEST, EAST);
		if (*order == 1)
			tamper(path, flight, fault);
	}
}

/* Carries what the destination has sent back to the source. */
static void travel_back(struct demo_path *path)
{
	struct flight flight = { .count = 0 };

	for (unsigned int hop = DEMO_HOPS + 1; hop-- > 0;)
		pass(&path->stations[hop], &flight, EAST, WEST);
	rte_pktmbuf_free_bulk(flight.frames, flight.count);
}

/* Whether @frame holds the packet of @sent, which may be padded. */
static bool same_packet(const struct rte_mbuf *frame, const struct pv_span *sent)
{
	return frame->data_len <= sent->len &&
	       memcmp(rte_pktmbuf_mtod_offset(frame, void *, RTE_ETHER_HDR_LEN),
		      sent->data + RTE_ETHER_HDR_LEN, frame->data_len - RTE_ETHER_HDR_LEN) == 0;
}

static void send_traffic(struct demo_path *path, enum demo_fault fault,
			 const struct demo_traffic *traffic, struct demo_result *result)
{
	const uint64_t enough = path->lab.protocol->slow ? DEMO_SLOW_PACKETS : UINT64_MAX;
	const uint64_t *left_source =
		&pv_loop_counters(path->stations[0].loop)->verdict[PV_FORWARD];
	size_t sent = 0, matched = 0;

	while (sent < traffic->count && *left_source < enough) {
		struct flight flight = { .count = 0 };

		for (; flight.count < PV_MIN(PV_BURST, enough - *left_source) &&
		       sent < traffic->count;
		     sent++) {
			const struct pv_span *frame = &traffic->frames[sent];

			flight.frames[flight.count] =
				pv_frame_new(path->pool, frame->data, frame->len);
			flight.count += flight.frames[flight.count] != NULL;
		}
		travel(path, &flight, fault);
		for (unsigned int i = 0; i < flight.count; i++) {
			while (matched < sent &&
			       !same_packet(flight.frames[i], &traffic->frames[matched]))
				matched++;
			if (matched < sent) {
				result->intact++;
				matched++;
			}
		}
		rte_pktmbuf_free_bulk(flight.frames, flight.count);
		path->now_ns += STEP_NS;
		travel_back(path);
	}
	result->offered = sent;
	pv_loop_flush(path->stations[DEMO_HOPS].loop);
	travel_back(path);
}

static void read_counters(const struct demo_path *path, struct demo_result *result)
{
	const struct pv_worker *source = pv_loop_worker(path->stations[0].loop);

	for (size_t hop = 0; hop <= DEMO_HOPS; hop++)
		result->node[hop] = *pv_loop_counters(path->stations[hop].loop);
	result->confirms = source->snapshot->sessions[0]->receipt_len != 0;
	result->confirmed = source->counters[0].confirmed;
	result->mismatched = source->counters[0].mismatched;
}

static int audit(struct demo_path *path, struct demo_result *result, struct pv_error *error)
{
	const struct pv_audit_log *log = path->nodes.node[DEMO_HOPS]->state.audit_log;
	struct pv_auditor auditor = pv_lab_nodes_auditor(&path->nodes, false, path->now_ns);
	int ret = 0;

	while (ret == 0 && log != NULL && path->audited < pv_audit_log_last(log)) {
		enum pv_finding finding = PV_FINDING_UNANSWERED;
		struct pv_audit_record record;

		if (pv_audit_log_get(log, ++path->audited, &record))
			ret = pv_auditor_judge(&auditor, &record, &finding, error);
		result->strays += finding == PV_FINDING_OFF_PATH;
	}
	pv_auditor_clear(&auditor);
	return ret;
}

int demo_path_run(struct demo_path *path, enum demo_fault fault, const struct demo_traffic *traffic,
		  struct demo_result *result, struct pv_error *error)
{
	struct pv_node *impostor = NULL;
	int ret = 0;

	*result = (struct demo_result){ .intact = 0 };
	if (fault == DEMO_FORGE) {
		impostor = pv_lab_nodes_impostor(&path->nodes, error);
		ret = impostor == NULL ? -ENOMEM : 0;
	}
	for (unsigned int hop = 0; ret == 0 && hop <= DEMO_HOPS; hop++)
		ret = start_station(path, hop,
				    hop == 0 && impostor != NULL ? impostor : path->nodes.node[hop],
				    error);
	if (ret == 0) {
		send_traffic(path, fault, traffic, result);
		read_counters(path, result);
		ret = audit(path, result, error);
	}
	for (size_t hop = 0; hop <= DEMO_HOPS; hop++) {
		pv_loop_free(path->stations[hop].loop);
		path->stations[hop].loop = NULL;
	}
	pv_node_free(impostor);
	return ret;
}

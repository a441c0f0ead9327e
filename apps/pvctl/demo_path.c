/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries bursts of frames between the demo's nodes, and injects the faults on the way. */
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

struct demo_node {
	struct pv_ring_port ports[2];
	struct pv_port_config port_config;
	struct pv_link_config links[2];
	struct pv_routed_prefix prefixes[2];
	struct pv_route route;
	struct pv_loop *loop;
};

struct demo_path {
	struct demo_node hops[DEMO_HOPS + 1];
	struct rte_mempool *pool;
	uint64_t now_ns;
	struct pv_lab lab;
	struct pv_lab_nodes nodes;
	uint64_t audited; /* the last record of the destination's log that was audited */
};

/* The frames that are in flight between two nodes. */
struct burst {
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
	for (size_t i = 0; i < 2 * PV_COUNT(path->hops); i++) {
		if (pv_ring_port_open(&path->hops[i / 2].ports[i % 2], pool, error) < 0) {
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
	for (size_t i = 0; i < 2 * PV_COUNT(path->hops); i++)
		pv_ring_port_close(&path->hops[i / 2].ports[i % 2]);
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
	settings->in_order = settings->grows_with_load = true;
	settings->allow_forgeable = true;
	ret = pv_lab_nodes_init(&path->nodes, &path->lab,
				pv_epochs_from(&settings->timing, path->now_ns, 2), error);
	return ret < 0 ? ret : pv_lab_nodes_connect(&path->nodes, error);
}

/* Creates the worker loop of @node at @hop. A gateway routes all addresses into its session. */
static int start_node(struct demo_path *path, unsigned int hop, struct pv_node *node,
		      struct pv_error *error)
{
	struct demo_node *own = &path->hops[hop];
	const struct pv_loop_setup setup = {
		.node = node,
		.port_config = &own->port_config,
		.ports = { &own->ports[WEST].port, &own->ports[EAST].port },
		.pool = path->pool,
		.clock_ns = &path->now_ns,
	};

	pv_lab_port_config(&path->lab, hop, &own->port_config, own->links);
	if (node->state.settings.gateway) {
		own->route =
			(struct pv_route){ node->state.sessions[0], node->state.sessions[0]->peer };
		for (size_t ipv6 = 0; ipv6 < PV_COUNT(own->prefixes); ipv6++)
			own->prefixes[ipv6] = (struct pv_routed_prefix){ .prefix.ipv6 = ipv6 };
		own->port_config.routes = &own->route;
		own->port_config.prefixes = own->prefixes;
		own->port_config.n_prefixes = PV_COUNT(own->prefixes);
	}
	own->loop = pv_loop_new(&setup, error);
	return own->loop == NULL ? -ENOMEM : 0;
}

/* Feeds @burst into port @in of a node, and replaces it with what leaves by port @out. */
static void cross_node(struct demo_node *own, struct burst *burst, int in, int out)
{
	unsigned int taken = rte_ring_enqueue_burst(own->ports[in].in, (void **)burst->frames,
						    burst->count, NULL);

	rte_pktmbuf_free_bulk(burst->frames + taken, burst->count - taken);
	while (pv_loop_step(own->loop) != 0)
		;
	if (in == WEST && in == own->port_config.lan.next_hop.port)
		pv_loop_flush(own->loop); /* send incomplete groups with this burst */
	/* Half is left free for replayed copies. */
	burst->count = rte_ring_dequeue_burst(own->ports[out].out, (void **)burst->frames,
					      PV_COUNT(burst->frames) / 2, NULL);
}

/*
 * Makes frames look as if they had come to @hop the regular way, as anyone on a link can. It
 * rewrites their outer addresses and their hop index.
 */
static void divert(const struct demo_path *path, struct burst *burst, unsigned int hop)
{
	const struct pv_link_config *west = &path->hops[hop].links[0];

	for (unsigned int i = 0; i < burst->count; i++) {
		struct pv_outer *outer = rte_pktmbuf_mtod(burst->frames[i], struct pv_outer *);

		memcpy(outer->ip.source, &west->form.peer_address, sizeof(outer->ip.source));
		memcpy(outer->ip.destination, &west->form.address, sizeof(outer->ip.destination));
		pv_ipv4_set_checksum(&outer->ip);
		((struct pv_header *)(outer + 1))->hop = (uint8_t)hop;
	}
}

/* Alters or duplicates each frame of @burst, if @fault says so. */
static void tamper(const struct demo_path *path, struct burst *burst, enum demo_fault fault)
{
	for (unsigned int i = 0, count = burst->count; i < count; i++) {
		uint8_t *bytes = rte_pktmbuf_mtod(burst->frames[i], uint8_t *);
		size_t len = burst->frames[i]->data_len;

		if (fault == DEMO_ALTER)
			bytes[len - 1] ^= 1;
		if (fault == DEMO_REPLAY) {
			burst->frames[burst->count] = pv_frame_new(path->pool, bytes, len);
			burst->count += burst->frames[burst->count] != NULL;
		}
	}
}

/* Carries @burst from the source's LAN to the destination's, under @fault. */
static void carry_forward(struct demo_path *path, struct burst *burst, enum demo_fault fault)
{
	static const unsigned int regular[] = { 1, 2, 3, 4, 0 }, skip[] = { 1, 3, 4, 0 },
				  swap[] = { 1, 3, 2, 4, 0 };
	const unsigned int *order = fault == DEMO_SKIP ? skip : regular;

	cross_node(&path->hops[0], burst, WEST, EAST);
	for (order = fault == DEMO_SWAP ? swap : order; *order != 0; order++) {
		if (fault == DEMO_SKIP || fault == DEMO_SWAP)
			divert(path, burst, *order);
		cross_node(&path->hops[*order], burst, WEST, EAST);
		if (*order == 1)
			tamper(path, burst, fault);
	}
}

/* Carries what the destination has sent back to the source. */
static void carry_back(struct demo_path *path)
{
	struct burst burst = { .count = 0 };

	for (unsigned int hop = DEMO_HOPS + 1; hop-- > 0;)
		cross_node(&path->hops[hop], &burst, EAST, WEST);
	rte_pktmbuf_free_bulk(burst.frames, burst.count);
}

/* Returns whether @frame holds the same IP packet as @sent, which may be padded. */
static bool same_packet(const struct rte_mbuf *frame, const struct pv_span *sent)
{
	return frame->data_len <= sent->len &&
	       memcmp(rte_pktmbuf_mtod_offset(frame, void *, RTE_ETHER_HDR_LEN),
		      sent->data + RTE_ETHER_HDR_LEN, frame->data_len - RTE_ETHER_HDR_LEN) == 0;
}

/*
 * Sends @traffic a burst at a time, and counts the packets that arrive intact. It advances the
 * demo's clock, carries feedback back to the source, and stops a slow protocol after
 * DEMO_SLOW_PACKETS.
 */
static void send_traffic(struct demo_path *path, enum demo_fault fault,
			 const struct demo_traffic *traffic, struct demo_result *result)
{
	const uint64_t enough = path->lab.protocol->slow ? DEMO_SLOW_PACKETS : UINT64_MAX;
	const uint64_t *left_source = &pv_loop_counters(path->hops[0].loop)->verdict[PV_FORWARD];
	size_t sent = 0, matched = 0;

	while (sent < traffic->count && *left_source < enough) {
		struct burst burst = { .count = 0 };

		for (;
		     burst.count < PV_MIN(PV_BURST, enough - *left_source) && sent < traffic->count;
		     sent++) {
			const struct pv_span *frame = &traffic->frames[sent];

			burst.frames[burst.count] =
				pv_frame_new(path->pool, frame->data, frame->len);
			burst.count += burst.frames[burst.count] != NULL;
		}
		carry_forward(path, &burst, fault);
		for (unsigned int i = 0; i < burst.count; i++) {
			while (matched < sent &&
			       !same_packet(burst.frames[i], &traffic->frames[matched]))
				matched++;
			if (matched < sent) {
				result->intact++;
				matched++;
			}
		}
		rte_pktmbuf_free_bulk(burst.frames, burst.count);
		path->now_ns += STEP_NS;
		carry_back(path);
	}
	result->offered = sent;
	pv_loop_flush(path->hops[DEMO_HOPS].loop);
	carry_back(path);
}

/* Copies each node's counters and finding, and the source's confirmations, into @result. */
static void read_counters(const struct demo_path *path, struct demo_result *result)
{
	const struct pv_worker *source = pv_loop_worker(path->hops[0].loop);

	for (size_t hop = 0; hop <= DEMO_HOPS; hop++) {
		const struct pv_workers workers = { { pv_loop_worker(path->hops[hop].loop) }, 1 };
		const struct pv_session *session = pv_snapshot_session(workers.of[0]->snapshot, 0);

		result->node[hop] = *pv_loop_counters(path->hops[hop].loop);
		result->totals[hop] = pv_protocol_totals(path->lab.protocol, &workers);
		if (session != NULL)
			result->finding[hop] = pv_session_finding(session, &workers);
	}
	result->confirms = source->snapshot->sessions[0]->receipt_len != 0;
	result->confirmed = source->counters[0].confirmed;
	result->mismatched = source->counters[0].mismatched;
}

/* Audits the new records of the destination's log, if it has one, and counts the strays. */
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
		ret = start_node(path, hop,
				 hop == 0 && impostor != NULL ? impostor : path->nodes.node[hop],
				 error);
	if (ret == 0) {
		send_traffic(path, fault, traffic, result);
		read_counters(path, result);
		ret = audit(path, result, error);
	}
	for (size_t hop = 0; hop <= DEMO_HOPS; hop++) {
		pv_loop_free(path->hops[hop].loop);
		path->hops[hop].loop = NULL;
	}
	pv_node_free(impostor);
	return ret;
}

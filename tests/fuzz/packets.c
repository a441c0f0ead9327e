/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes the packets of one family of protocols. An input picks a path and then gives orders:
 * gateways send, packets are changed, copied, lost and misrouted on the wires, nodes take them in
 * bursts, and the clock moves. What a node sees is therefore authentic, or nearly so.
 */
#include "core/replay.h"
#include "core/worker.h"
#include "lab/lab_nodes.h"
#include "protocols/list.h"
#include "tests/fuzz/fuzz.h"

#define MAX_WIRES 96
#define MAX_WIRE_LEN 2048
#define MAX_SENT 256
#define SESSIONS 2

/* How many packets the nodes handle for one input. */
#define MAX_HANDLED 1024
#define SLOW_MAX_HANDLED 48

struct path {
	const char *protocol;
	unsigned int hops;
	bool live; /* slow work waits for its turn */
	const char *settings[3];
};

static const struct path paths[] = {
	{ "epic-l0", 3, false, { NULL } },
	{ "epic-l1", 3, false, { NULL } },
	{ "epic-l2", 3, true, { NULL } },
	{ "epic-l3", 3, false, { NULL } },
	{ "epic-l3", 1, true, { "mode=hard" } },
	{ "epic-l4", 4, false, { NULL } },
	{ "epic-l4", PV_MAX_HOPS, true, { NULL } },
	{ "opt", 3, false, { "payload_check=adaptive" } },
	{ "opt", 1, true, { NULL } },
	{ "opt-ext", 3, true, { "payload_check=always" } },
	{ "opt-ext", PV_MAX_HOPS, false, { NULL } },
	{ "opt-ext", 3, false, { "binding=full", "payload_check=always" } },
	{ "opt-origin", 3, false, { NULL } },
	{ "opt-origin", 4, true, { "ov_bytes=3" } },
	{ "opt-trace", 3, false, { NULL } },
	{ "opt-retro", 3, false, { NULL } },
	{ "icing", 3, false, { "key_cache=1024" } },
	{ "icing", 3, true, { "key_cache=1024", "error_rate=1000" } },
	{ "icing", 1, true, { "key_cache=1024", "errors=off" } },
	{ "icing", 9, false, { "key_cache=1024" } },
	{ "symphony", 3, false, { "reassembly_packets=64", "payload_check=adaptive" } },
	{ "symphony",
	  2,
	  true,
	  { "reassembly_packets=64", "group_size=2", "payload_check=always" } },
	{ "symphony-pr", 3, false, { "reassembly_packets=64" } },
	{ "symphony-pr", 4, true, { "reassembly_packets=64", "group_size=4" } },
	{ "symphony-pr", 1, true, { "reassembly_packets=64", "group_size=8", "lanes=1" } },
	{ "atomos", 2, false, { "group_bits=500", "pool_pairs=0", "payload_check=always" } },
	{ "atomos", 3, true, { "group_bits=600", "pool_pairs=2" } },
	{ "atomos-sas", 2, true, { "payload_check=always" } },
	{ "atomos-sas", 1, false, { "binding=full" } },
};

enum order {
	SEND,	  /* end and session, count, length (2) */
	PROBE,	  /* the same */
	CARRY,	  /* count: one burst, to the node that the first packet is on its way to */
	DRAIN,	  /* carries and flushes until nothing moves */
	POLL,	  /* node and manner */
	WAIT,	  /* step */
	INJECT,	  /* length, bytes, node and side */
	EDIT,	  /* this and the rest: which packet; then an edit */
	COPY,	  /* edit */
	LOSE,	  /* count */
	OVERTAKE, /* it changes places with the first */
	MISLEAD,  /* node and side; the hop index is made to fit */
	CONFIRM,  /* end and session, edit: its payload is sent as an authentic confirmation */
	ORDERS,
};

/* A packet between two nodes. */
struct wire {
	unsigned int to;
	uint16_t interface;
	uint16_t flow;
	size_t len;
	uint8_t bytes[MAX_WIRE_LEN];
};

/* A packet at a node. It is the packet's handle, and lives until the packet has its verdict. */
struct ticket {
	const struct pv_worker *worker;
	uint8_t *buffer;
	size_t headroom;
	size_t size;
	size_t len;
	uint8_t original[];
};

struct sent {
	const struct pv_session *session;
	size_t len;
	bool delivered;
};

static struct {
	struct pv_lab_nodes *nodes;
	const struct pv_protocol *protocol;
	unsigned int hops;
	struct pv_worker *workers[PV_MAX_HOPS + 1];
	uint64_t now_ns;
	bool stepped_back;
	int packets_left;
	uint16_t room; /* before and after a packet that is received */
	unsigned int tickets;
	struct wire *wires[MAX_WIRES];
	unsigned int n_wires;
	struct sent sent[MAX_SENT];
	unsigned int n_sent;
} net;

/* Returns how many paths @family has. They are adjacent, and start at the index @first. */
static size_t find_paths(const char *family, size_t *first)
{
	size_t count = 0;

	for (size_t i = PV_COUNT(paths); i-- > 0;) {
		if (strncmp(paths[i].protocol, family, strlen(family)) == 0) {
			*first = i;
			count++;
		}
	}
	require(count != 0);
	return count;
}

/* Returns the nodes of path @index. They outlast an input, since packets do not change them. */
static struct pv_lab_nodes *nodes_of(size_t index)
{
	static const char *const small[] = { "replay_rate=1000", "confirm_store=64",
					     "audit_records=64", "allow_forgeable=true" };
	static struct pv_lab_nodes chains[PV_COUNT(paths)];
	const struct path *path = &paths[index];
	struct pv_lab_nodes *nodes = &chains[index];
	struct pv_lab lab;

	if (nodes->node[0] != NULL)
		return nodes;
	pv_lab_init(&lab, pv_protocol_find(path->protocol, &fuzz_error), path->hops);
	lab.mtu = 1500;
	lab.settings.start_ns = FUZZ_START_NS - 10 * PV_NS_PER_S;
	lab.settings.guards_restart = lab.settings.defers_slow_work = path->live;
	for (size_t i = 0; i < PV_COUNT(small); i++)
		require(pv_lab_set(&lab, small[i], &fuzz_error) == 0);
	for (size_t i = 0; i < PV_COUNT(path->settings) && path->settings[i] != NULL; i++)
		require(pv_lab_set(&lab, path->settings[i], &fuzz_error) == 0);
	rig_seed_keys(1);
	require(pv_lab_nodes_init(nodes, &lab,
				  pv_epochs_from(&lab.settings.timing, FUZZ_START_NS,
						 lab.protocol->slow ? 1 : 2),
				  &fuzz_error) == 0);
	if (lab.protocol->has_tags && !path->live)
		require(pv_node_revoke(nodes->node[1], (struct pv_revocation){ { 0, 16 }, 1 }) ==
			0);
	for (unsigned int i = 0; i < SESSIONS; i++) {
		nodes->params.number = i + 1;
		require(pv_lab_nodes_connect(nodes, &fuzz_error) == 0);
		/* In the next session, the consent of one node runs out. */
		nodes->grantors[path->hops - 1].until_ns = FUZZ_START_NS + 400 * PV_NS_PER_S;
	}
	rig_seed_keys(0);
	return nodes;
}

static struct pv_worker *worker_at(unsigned int hop)
{
	if (net.workers[hop] == NULL)
		net.workers[hop] = pv_worker_new(net.nodes->node[hop], &fuzz_error);
	require(net.workers[hop] != NULL);
	return net.workers[hop];
}

/* Leaves a node as it was before its worker. */
static void free_worker(unsigned int hop)
{
	struct pv_node *node = net.nodes->node[hop];

	pv_worker_free(net.workers[hop]);
	pv_replay_free(node->state.replay);
	pv_audit_log_close(node->state.audit_log);
	pv_confirm_store_free(node->confirm_stores[0]);
	node->state.replay = NULL;
	node->state.audit_log = NULL;
	node->confirm_stores[0] = NULL;
	node->n_workers = 0;
}

static struct wire *add_wire(unsigned int to, uint16_t interface, struct pv_span bytes)
{
	struct wire *wire;

	if (net.n_wires == MAX_WIRES || to > net.hops)
		return NULL;
	wire = net.wires[net.n_wires++] = malloc(sizeof(*wire));
	require(wire != NULL && bytes.len <= sizeof(wire->bytes));
	wire->to = to;
	wire->interface = interface;
	wire->flow = 0;
	wire->len = bytes.len;
	memcpy(wire->bytes, bytes.data, bytes.len);
	return wire;
}

static void remove_wire(unsigned int index)
{
	free(net.wires[index]);
	for (net.n_wires--; index < net.n_wires; index++)
		net.wires[index] = net.wires[index + 1];
}

static struct pv_packet new_packet(unsigned int hop, struct pv_span bytes, uint16_t headroom,
				   uint16_t tailroom)
{
	struct ticket *ticket = malloc(sizeof(*ticket) + bytes.len);

	require(ticket != NULL);
	*ticket = (struct ticket){
		.worker = worker_at(hop),
		.buffer = fuzz_copy(bytes, headroom, tailroom),
		.headroom = headroom,
		.size = headroom + bytes.len + tailroom,
		.len = bytes.len,
	};
	memcpy(ticket->original, bytes.data, bytes.len);
	net.tickets++;
	net.packets_left--;
	return (struct pv_packet){
		.data = ticket->buffer + headroom,
		.buffer = ticket,
		.len = (uint32_t)bytes.len,
		.headroom = headroom,
		.tailroom = tailroom,
		.verdict = UINT16_MAX,
	};
}

/* Returns the payload of the packet that is sent as number @serial. */
static struct pv_span payload_of(unsigned int serial, size_t len)
{
	static uint8_t bytes[MAX_SENT + MAX_WIRE_LEN];

	if (bytes[1] == 0)
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (uint8_t)(i * 167 + i / 256);
	return (struct pv_span){ bytes + serial, len };
}

/* Requires that the other end sent a delivered packet on that session, and that it is new. */
static void check_delivery(const struct pv_packet *packet)
{
	if (strcmp(net.protocol->name, "epic-l0") == 0 ||
	    strcmp(net.protocol->name, "epic-l1") == 0)
		return;
	for (unsigned int i = 0; i < net.n_sent; i++) {
		struct sent *sent = &net.sent[i];

		if (sent->len == packet->len && sent->session->hop != packet->session->hop &&
		    sent->session->number == packet->session->number &&
		    (!sent->delivered || net.stepped_back) &&
		    memcmp(payload_of(i, sent->len).data, packet->data, sent->len) == 0) {
			sent->delivered = true;
			return;
		}
	}
	require(!"what is delivered was sent, and comes once");
}

/* Returns whether @verdict is the only drop that comes after the packet has been updated. */
static bool failed_to_regroup(unsigned int hop, enum pv_verdict verdict)
{
	return strcmp(net.protocol->name, "symphony-pr") == 0 && hop != 0 && hop != net.hops &&
	       (verdict == PV_DROP_NO_HEADROOM || verdict == PV_DROP_QUEUE_FULL);
}

/* Acts on a packet's verdict. A second verdict on it would be a use of its freed ticket. */
static void conclude(unsigned int hop, const struct pv_packet *packet)
{
	struct ticket *ticket = packet->buffer;

	require(pv_verdict_name(packet->verdict) != NULL);
	require(ticket != NULL ? ticket->worker == net.workers[hop] : packet->verdict != PV_HELD);
	if (packet->verdict == PV_HELD)
		return;
	if (packet->verdict == PV_FORWARD) {
		const bool east = packet->interface == PV_LAB_EAST;
		struct wire *wire =
			add_wire(east ? hop + 1 : hop - 1, east ? PV_LAB_WEST : PV_LAB_EAST,
				 (struct pv_span){ packet->data, packet->len });

		if (wire != NULL)
			wire->flow = packet->flow;
	} else if (packet->verdict == PV_DELIVER || packet->verdict == PV_CONSUMED) {
		require((hop == 0 || hop == net.hops) && packet->session != NULL);
		if (packet->verdict == PV_DELIVER)
			check_delivery(packet);
	}
	if (ticket == NULL)
		return;
	require(packet->data - packet->headroom >= ticket->buffer &&
		packet->data + packet->len + packet->tailroom <= ticket->buffer + ticket->size);
	if (packet->verdict >= PV_DROP_FIRST && !failed_to_regroup(hop, packet->verdict))
		require(memcmp(ticket->buffer + ticket->headroom, ticket->original, ticket->len) ==
			0);
	free(ticket->buffer);
	free(ticket);
	net.tickets--;
}

static void conclude_all(unsigned int hop, const struct pv_packet *packets, unsigned int n)
{
	require(n <= PV_BURST);
	for (unsigned int i = 0; i < n; i++)
		conclude(hop, &packets[i]);
}

static void poll_node(unsigned int hop, bool flush)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n;

	if (net.workers[hop] == NULL)
		return;
	do {
		n = (flush ? pv_worker_flush : pv_worker_poll)(net.workers[hop], packets,
							       net.now_ns);
		conclude_all(hop, packets, n);
	} while (n != 0);
}

static const struct pv_session *take_session(struct pv_span *input)
{
	const uint8_t choice = take8(input);

	return net.nodes->node[choice % 2 != 0 ? net.hops : 0]
		->state.sessions[choice / 2 % SESSIONS];
}

static void send_burst(struct pv_span *input, bool probes)
{
	const struct pv_session *session = take_session(input);
	const uint8_t choice = take8(input);
	const size_t len = take16(input) % (session->mtu + 2U);
	struct pv_packet packets[PV_BURST];
	unsigned int n = 0;

	for (; n <= choice % PV_BURST && net.n_sent < MAX_SENT && net.packets_left > 0; n++) {
		packets[n] = new_packet(session->hop, payload_of(net.n_sent, len),
					session->header_len, 0);
		packets[n].session = session;
		packets[n].flow = (uint16_t)(n * (choice / PV_BURST));
		net.sent[net.n_sent++] = (struct sent){ session, probes ? SIZE_MAX : len, false };
	}
	(probes ? pv_worker_probe : pv_worker_send)(worker_at(session->hop), packets, n,
						    net.now_ns);
	conclude_all(session->hop, packets, n);
	poll_node(session->hop, false);
}

/* Sends any payload as an authentic confirmation, as a dishonest peer with the keys could. */
static void confirm(struct pv_span *input, struct wire *wire)
{
	const struct pv_session *session = take_session(input);
	const size_t skipped = PV_MIN(session->header_len, wire->len);
	const size_t len = take_edit(input, wire->bytes + skipped, wire->len - skipped,
				     sizeof(wire->bytes) - skipped);
	struct pv_worker *worker = worker_at(session->hop);
	const struct pv_instance *instance = worker->instances[net.protocol->id];
	const uint64_t epoch = pv_epoch_at(&worker->snapshot->settings.timing, net.now_ns);
	struct pv_packet packet;
	struct pv_batch batch = {
		.protocol = net.protocol,
		.state = instance->state,
		.kind = PV_KIND_CONFIRMATION,
		.now_ns = net.now_ns,
		.epoch = epoch,
		.flags = session->flags,
		.n = 1,
		.live = 1,
		.packet = { &packet },
		.leg = { pv_session_outbound(session, epoch) },
	};

	wire->len = skipped + len;
	if (net.protocol->format.receipt_len == NULL || batch.leg[0] == NULL || len > session->mtu)
		return;
	packet = new_packet(session->hop, (struct pv_span){ wire->bytes + skipped, len },
			    session->header_len, 0);
	packet.session = session;
	packet.interface = session->egress;
	packet.verdict = PV_FORWARD;
	pv_stamper_sync(&worker->stamper, &worker->snapshot->settings.timing, net.now_ns);
	net.protocol->packet.originate(worker, &batch);
	conclude(session->hop, &packet);
}

static void carry(unsigned int most)
{
	struct pv_packet packets[PV_BURST];
	unsigned int to, n = 0;

	if (net.n_wires == 0)
		return;
	to = net.wires[0]->to;
	for (unsigned int i = 0; i < net.n_wires && n < most;) {
		const struct wire *wire = net.wires[i];

		if (wire->to != to) {
			i++;
			continue;
		}
		packets[n] = new_packet(to, (struct pv_span){ wire->bytes, wire->len }, net.room,
					net.room);
		packets[n].interface = wire->interface;
		packets[n++].flow = wire->flow;
		remove_wire(i);
	}
	pv_worker_receive(worker_at(to), packets, n, net.now_ns);
	conclude_all(to, packets, n);
	poll_node(to, false);
}

/* Does the slow work of the node's background thread, and polls for what has waited on it. */
static void run_background(unsigned int hop)
{
	if (net.workers[hop] != NULL)
		pv_worker_background(net.workers[hop]);
	poll_node(hop, false);
}

static void settle(void)
{
	do {
		while (net.n_wires != 0 && net.packets_left > 0)
			carry(PV_BURST);
		for (unsigned int hop = 0; hop <= net.hops; hop++) {
			run_background(hop);
			poll_node(hop, true);
		}
	} while (net.n_wires != 0 && net.packets_left > 0);
}

static void take_place(struct pv_span *input, struct wire *wire)
{
	const uint8_t choice = take8(input);

	wire->to = choice % 64 % (net.hops + 1);
	wire->interface = choice / 64;
}

static void tamper(struct pv_span *input, enum order order)
{
	const unsigned int index = take8(input) % net.n_wires;
	struct wire *wire = net.wires[index];

	if (order == COPY)
		wire = add_wire(wire->to, wire->interface,
				(struct pv_span){ wire->bytes, wire->len });
	if (wire == NULL)
		return;
	if (order == EDIT || order == COPY) {
		wire->len = take_edit(input, wire->bytes, wire->len, sizeof(wire->bytes));
	} else if (order == LOSE) {
		for (unsigned int left = take8(input) % 16 + 1; left > 0 && index < net.n_wires;
		     left--)
			remove_wire(index);
	} else if (order == OVERTAKE) {
		net.wires[index] = net.wires[0];
		net.wires[0] = wire;
	} else if (order == MISLEAD) {
		take_place(input, wire);
		wire->bytes[offsetof(struct pv_header, hop)] =
			(uint8_t)(wire->interface == PV_LAB_EAST ? net.hops - wire->to : wire->to);
	} else {
		confirm(input, wire);
	}
}

static void obey(struct pv_span *input)
{
	const enum order order = take8(input) % ORDERS;

	if (order == SEND || order == PROBE) {
		send_burst(input, order == PROBE);
	} else if (order == CARRY) {
		carry(take8(input) % PV_BURST + 1);
	} else if (order == DRAIN) {
		settle();
	} else if (order == POLL) {
		const uint8_t choice = take8(input);
		const unsigned int hop = choice % 64 % (net.hops + 1);

		if (choice & 64)
			run_background(hop);
		poll_node(hop, choice & 128);
	} else if (order == WAIT) {
		const int64_t step_ns = take_step_ns(input);

		net.now_ns += (uint64_t)step_ns;
		net.stepped_back |= step_ns < 0;
	} else if (order == INJECT) {
		struct wire *wire = add_wire(0, 0, take_bytes(input, take8(input)));

		if (wire != NULL)
			take_place(input, wire);
	} else if (net.n_wires != 0) {
		tamper(input, order);
	}
}

static void run(const char *family, struct pv_span input)
{
	size_t first = 0;
	const size_t count = find_paths(family, &first);
	const uint8_t choice = take8(&input);

	memset(&net, 0, sizeof(net));
	net.nodes = nodes_of(first + choice % 64 % count);
	net.protocol = net.nodes->params.protocol;
	net.hops = net.nodes->params.hops;
	net.now_ns = FUZZ_START_NS;
	net.packets_left = net.protocol->slow ? SLOW_MAX_HANDLED : MAX_HANDLED;
	net.room = (const uint16_t[]){ 0, 0, 24, 256 }[choice / 64];
	while (input.len != 0 && net.packets_left > 0)
		obey(&input);
	settle();
	for (unsigned int hop = 0; hop <= net.hops; hop++)
		free_worker(hop);
	while (net.n_wires != 0)
		remove_wire(net.n_wires - 1);
	require(net.tickets == 0);
}

#define OUTLAST_CONSENT WAIT, 27, WAIT, 27, WAIT, 27, WAIT, 27

static void seed(const char *family)
{
	size_t first = 0;
	const uint8_t count = (uint8_t)find_paths(family, &first);

	for (uint8_t i = 0; i < count; i++) {
		const uint8_t last = (uint8_t)paths[first + i].hops;

		FUZZ_SEED(i, SEND, 0, 1, 0, 100, PROBE, 3, 0, 0, 9);
		FUZZ_SEED(i, SEND, 1, 3, 0, 40, POLL, 128 + last, EDIT, 1, FLIP_FROM_END(1, 1),
			  COPY, 0, FLIP(0, 0), CARRY, 31, WAIT, 10);
		FUZZ_SEED(192 + i, SEND, 0, 15, 0, 20, POLL, 128, LOSE, 3, 1, CARRY, 31, WAIT, 15,
			  POLL, 1, EDIT, 0, FLIP_FROM_END(26, 1));
		/* The first router's proof is changed, and then what comes back. */
		FUZZ_SEED(i, SEND, 0, 1, 0, 0, CARRY, 31, POLL, 65, EDIT, 0, FLIP_FROM_END(5, 1),
			  CARRY, 31, POLL, 66, CARRY, 31, POLL, 128 + last, CONFIRM, 0, 1,
			  FLIP(9, 1), OVERTAKE, 1);
		FUZZ_SEED(i, OUTLAST_CONSENT, SEND, 2, 0, 0, 1, DRAIN, SEND, 0, 0, 0, 1, MISLEAD, 0,
			  64 + last);
		/* Errors are changed on their last link. */
		FUZZ_SEED(i, OUTLAST_CONSENT, SEND, 2, 3, 0, 1, CARRY, 31, POLL, 65, CARRY, 31,
			  POLL, 66, CARRY, 31, EDIT, 0, FLIP_FROM_END(1, 1), EDIT, 1, FLIP(20, 1),
			  EDIT, 2, FLIP_FROM_END(60, 1));
	}
}

const struct fuzz_target fuzz_packets = { seed, run };

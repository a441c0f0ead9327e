/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the live nodes of a simulated network, and carries the frames between them. */
#include <stdlib.h>

#include "inband/probe.h"
#include "provision/provision.h"
#include "tests/unit/support/sim.h"
#include "util/file.h"
#include "util/memory.h"

#define HEADROOM 2048

static struct pv_error error;

#define must(condition)                                                \
	do {                                                           \
		if (!(condition)) {                                    \
			fail_msg("%s: %s", #condition, error.message); \
			abort();                                       \
		}                                                      \
	} while (0)

bool sim_plan_with(struct sim *sim, const char *protocol, unsigned int hops, unsigned int mtu, ...)
{
	static const char *const small[] = { "replay_rate=10000", "confirm_store=1024",
					     "audit_records=1024", "max_sessions=16",
					     "allow_forgeable=true" };
	const char *assignment;
	struct pv_params params;
	va_list more;

	*sim = (struct sim){ .folder = "/tmp/pathval-test-XXXXXX", .now_ns = RIG_START_NS };
	sim->last = &sim->first;
	pv_lab_init(&sim->lab, rig_protocol(protocol), hops);
	sim->lab.mtu = mtu;
	sim->lab.in_band = true;
	for (size_t i = 0; i < PV_COUNT(small); i++)
		must(pv_lab_set(&sim->lab, small[i], &error) == 0);
	if (sim->lab.protocol->precomputes)
		must(pv_lab_set(&sim->lab, "pool_pairs=0", &error) == 0);
	va_start(more, mtu);
	while ((assignment = va_arg(more, const char *)) != NULL)
		must(pv_lab_set(&sim->lab, assignment, &error) == 0);
	va_end(more);
	if (pv_lab_params(&sim->lab, &params, &error) < 0)
		return false;
	must(mkdtemp(sim->folder) != NULL);
	must(pv_lab_write(&sim->lab, sim->folder, sim->now_ns, &error) == 0);
	return true;
}

/* Returns the time by the clock of node @at. */
static uint64_t now_at(const struct sim_node *at)
{
	return at->sim->now_ns + (uint64_t)at->sim->clock_error_ns[at->hop];
}

static const char *file_of(const struct sim *sim, unsigned int hop)
{
	static char file[PATH_MAX];
	char name[PV_NAME_SIZE];

	snprintf(file, sizeof(file), "%s/%s.yaml", sim->folder,
		 hop == SIM_NETWORK ? "network" : pv_lab_name(name, &sim->lab, hop));
	return file;
}

void sim_edit(const struct sim *sim, unsigned int hop, const char *old, const char *new)
{
	char *text, *place;
	size_t len;
	FILE *out;

	must(pv_file_read(file_of(sim, hop), 0, &text, &len, &error) == 0);
	place = strstr(text, old);
	out = fopen(file_of(sim, hop), "w");
	must(place != NULL && out != NULL);
	fprintf(out, "%.*s%s%s", (int)(place - text), text, new, place + strlen(old));
	fclose(out);
	pv_secret_free(text);
}

void sim_provision(const struct sim *sim)
{
	static char names[PV_MAX_HOPS + 1][PATH_MAX];
	char *files[PV_MAX_HOPS + 1], name[PV_NAME_SIZE], setting[2 * PV_NAME_SIZE];

	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++) {
		snprintf(setting, sizeof(setting),
			 "session_file: %s.sessions\nrole:", pv_lab_name(name, &sim->lab, hop));
		sim_edit(sim, hop, "role:", setting);
		files[hop] = memcpy(names[hop], file_of(sim, hop), PATH_MAX);
	}
	must(pv_provision(files, sim->lab.hops + 1, sim->now_ns, 2, NULL, &error) == 0);
}

static struct sim_frame *add_frame(struct sim *sim, unsigned int to, struct pv_span bytes)
{
	struct sim_frame *frame = malloc(sizeof(*frame) + bytes.len);

	must(frame != NULL);
	*frame = (struct sim_frame){ .to = to, .len = bytes.len };
	memcpy(frame->bytes, bytes.data, bytes.len);
	*sim->last = frame;
	sim->last = &frame->next;
	return frame;
}

void sim_post(struct sim *sim, unsigned int to, uint16_t interface, const void *bytes, size_t len)
{
	struct sim_frame *frame = add_frame(sim, to, (struct pv_span){ bytes, len });

	frame->interface = interface;
	frame->posted = true;
}

void sim_post_message(struct sim *sim, unsigned int to, uint16_t interface, struct pv_span message)
{
	const struct sim_node *from = &sim->at[interface == PV_LAB_WEST ? to - 1 : to + 1];
	struct {
		struct pv_piece piece;
		uint8_t payload[4096];
	} packet;
	uint64_t id;

	pv_random(&id, sizeof(id));
	pv_piece_begin(&packet.piece, id, message, 0, 1);
	pv_piece_finish(
		&packet.piece, message.len, from->live.node, from->live.config->self->id,
		pv_snapshot_link(&from->live.node->state, PV_LAB_WEST + PV_LAB_EAST - interface),
		sim->now_ns);
	sim_post(sim, to, interface, &packet, sizeof(packet.piece) + message.len);
}

struct pv_span sim_frame_message(const struct sim_frame *frame)
{
	const struct pv_piece *piece = (const struct pv_piece *)frame->bytes;

	if (piece->common.kind != PV_KIND_CONTROL || piece->count != 1)
		return (struct pv_span){ frame->bytes, 0 };
	return (struct pv_span){ frame->bytes + sizeof(*piece), frame->len - sizeof(*piece) };
}

bool sim_refuse_as_old(struct sim *sim, const struct sim_frame *frame)
{
	const struct sim_node *sim_node = &sim->at[frame->to];
	const unsigned int back = frame->interface == PV_LAB_WEST ? frame->to - 1 : frame->to + 1;
	const uint16_t interface = PV_LAB_WEST + PV_LAB_EAST - frame->interface;
	struct pv_piece acknowledgment;
	uint8_t bytes[2 * PV_CHARTER_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	struct pv_message message;

	if (!pv_message_split(&message, sim_frame_message(frame)) ||
	    message.step != PV_STEP_REQUEST || message.charter.version == 1)
		return false;
	message.charter.version = 1;
	pv_message_write_refusal(&out, &message.charter, sim_node->live.config->self->id,
				 PV_CAUSE_REFUSED, "it cannot read the request",
				 &sim_node->live.node->identity);
	sim_post_message(sim, back, interface, pv_written_since(&out, 0));
	acknowledgment = *(const struct pv_piece *)frame->bytes;
	acknowledgment.count = 0;
	pv_piece_finish(&acknowledgment, 0, sim_node->live.node, sim_node->live.config->self->id,
			pv_snapshot_link(&sim_node->live.node->state, frame->interface),
			sim->now_ns);
	sim_post(sim, back, interface, &acknowledgment, sizeof(acknowledgment));
	return true;
}

void sim_punt_probe(struct sim *sim, unsigned int hop, uint32_t session, struct pv_span payload)
{
	const struct pv_agent_packet packet = { payload, session,
						hop != 0 ? PV_LAB_WEST : PV_LAB_EAST, 0, true };

	pv_agent_take(sim->at[hop].live.agent, &packet, sim->now_ns);
}

static void transmit(const struct sim_node *from, const struct pv_packet *packet)
{
	const struct pv_node_link *link = &from->live.node->state.links[packet->interface];
	struct sim_frame *frame = add_frame(
		from->sim, packet->interface == PV_LAB_EAST ? from->hop + 1 : from->hop - 1,
		(struct pv_span){ packet->data, packet->len });

	assert_in_range(packet->len, 0, link->mtu);
	frame->interface = PV_LAB_WEST + PV_LAB_EAST - packet->interface;
	/* A link that a test adds to the line has the same interface at both ends. */
	if (packet->interface > PV_LAB_EAST) {
		frame->to = link->peer_id - 1;
		frame->interface = packet->interface;
	}
	frame->flow = packet->flow;
}

static void log_line(void *context, const char *line)
{
	struct sim_node *sim_node = context;
	const size_t len = strlen(sim_node->log);

	snprintf(sim_node->log + len, sizeof(sim_node->log) - len, "%s\n", line);
}

/* Carries out a node's verdict. */
static void dispatch(struct sim_node *at, const struct pv_packet *packet)
{
	if (packet->verdict == PV_HELD)
		return;
	if (packet->verdict == PV_FORWARD) {
		transmit(at, packet);
	} else if (packet->verdict == PV_DELIVER) {
		at->unwrapped++;
		at->delivered += memcmp(packet->data, rig_payload(packet->len), packet->len) == 0;
	}
	free(packet->buffer);
}

/* Polls the node past turns that come up empty, since slow protocols do one packet in each. */
static void poll_node(struct sim_node *at, bool flush)
{
	const uint64_t n_snapshots = at->live.node->n_snapshots;
	struct pv_packet packets[PV_BURST];

	for (unsigned int empty = 0; empty < 3;) {
		const unsigned int n =
			(flush ? pv_live_flush : pv_live_poll)(&at->embedded, packets, now_at(at));

		for (unsigned int i = 0; i < n; i++)
			dispatch(at, &packets[i]);
		empty = n == 0 ? empty + 1 : 0;
	}
	assert_false(at->live.node->changed);
	if (at->live.node->n_snapshots == n_snapshots)
		return;
	/*
	 * Only the routes that have changed are bound anew, so one that was missed would show here.
	 */
	for (size_t i = 0; i < at->live.config->port_config.n_routes; i++)
		assert_ptr_equal(pv_live_route(&at->embedded, i),
				 pv_agent_route(at->live.agent, i));
}

static void open_node(struct sim *sim, unsigned int hop)
{
	struct sim_node *at = &sim->at[hop];

	memset(at, 0, sizeof(*at));
	at->sim = sim;
	at->hop = hop;
	must(pv_live_init(&at->embedded, file_of(sim, hop), PV_NO_FILES, now_at(at), &error) == 0);
	pv_live_set_log(&at->embedded, log_line, at);
}

static void close_node(struct sim_node *at)
{
	poll_node(at, true);
	pv_live_clear(&at->embedded);
}

void sim_start(struct sim *sim)
{
	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++)
		open_node(sim, hop);
}

void sim_restart(struct sim *sim, unsigned int hop)
{
	close_node(&sim->at[hop]);
	open_node(sim, hop);
}

void sim_reload(struct sim *sim, unsigned int hop)
{
	struct sim_node *at = &sim->at[hop];

	poll_node(at, false);
	must(pv_live_reload(&at->embedded, file_of(sim, hop), NULL, 0, now_at(at), &error) == 0);
	poll_node(at, false);
}

void sim_stop(struct sim *sim)
{
	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++)
		close_node(&sim->at[hop]);
	while (sim->first != NULL) {
		struct sim_frame *frame = sim->first;

		sim->first = frame->next;
		free(frame);
	}
	sim->last = &sim->first;
}

void sim_down(struct sim *sim)
{
	sim_stop(sim);
	assert_int_equal(rig_remove_folder(sim->folder), 0);
}

static void deliver(struct sim *sim, const struct sim_frame *frame)
{
	/* A router that regroups packets moves them, to make room for longer headers. */
	const size_t tailroom = sim->lab.protocol->format.group_size != NULL ? HEADROOM : 0;
	struct sim_node *at = &sim->at[frame->to];
	struct pv_packet packet;

	if (sim->tap != NULL && !sim->tap(sim, frame))
		return;
	packet = rig_exact_copy(frame->bytes, frame->len, frame->bytes[1] != 0 ? HEADROOM : 0,
				tailroom);
	packet.interface = frame->interface;
	packet.flow = frame->flow;
	pv_live_receive(&at->embedded, &packet, 1, now_at(at));
	if (packet.verdict >= PV_DROP_FIRST && frame->len >= sizeof(struct pv_header) &&
	    ((const struct pv_header *)frame->bytes)->kind == PV_KIND_DATA)
		at->data_drop = packet.verdict;
	dispatch(at, &packet);
	poll_node(at, false);
}

void sim_run(struct sim *sim, uint64_t duration_ns)
{
	for (uint64_t left = duration_ns / SIM_TICK_NS; left > 0; left--) {
		sim->now_ns += SIM_TICK_NS;
		for (struct sim_node *at = sim->at; at <= sim->at + sim->lab.hops; at++) {
			at->embedded.tick_ns = 0; /* every node ticks, whatever it has to do */
			poll_node(at, false);
		}
		while (sim->first != NULL) {
			struct sim_frame *frame = sim->first;

			sim->first = frame->next;
			if (sim->first == NULL)
				sim->last = &sim->first;
			deliver(sim, frame);
			free(frame);
		}
	}
}

void sim_await(struct sim *sim, uint64_t limit_ns)
{
	for (const uint64_t end_ns = sim->now_ns + limit_ns;
	     sim_report(sim, 0).health != PV_HEALTH_UP;) {
		if (sim->now_ns >= end_ns)
			fail_msg("%s is not up: %s", sim->lab.protocol->name, sim->at[0].log);
		sim_run(sim, SIM_TICK_NS);
	}
}

void sim_send_on(struct sim *sim, unsigned int hop, const struct pv_session *session, uint32_t len)
{
	struct sim_node *at = &sim->at[hop];
	struct pv_packet packet = rig_exact_copy(rig_payload(len), len, HEADROOM, 0);

	packet.session = session;
	pv_live_send(&at->embedded, &packet, 1, now_at(at));
	dispatch(at, &packet);
	poll_node(at, false);
}

void sim_send_sized(struct sim *sim, unsigned int hop, unsigned int count, uint32_t len)
{
	const struct pv_live_worker *worker = sim->at[hop].live.workers;

	for (unsigned int i = 0; i < count && worker->routes[0].session != NULL; i++)
		sim_send_on(sim, hop, worker->routes[0].session, len);
}

void sim_receive(struct sim *sim, unsigned int hop, struct pv_packet *packets, unsigned int n)
{
	struct sim_node *at = &sim->at[hop];

	pv_live_receive(&at->embedded, packets, n, now_at(at));
	for (unsigned int i = 0; i < n; i++)
		dispatch(at, &packets[i]);
	poll_node(at, false);
}

bool sim_carries(struct sim *sim)
{
	struct sim_node *source = &sim->at[0], *destination = &sim->at[sim->lab.hops];

	source->delivered = destination->delivered = 0;
	sim_send(sim, 0, 1);
	sim_send(sim, sim->lab.hops, 1);
	sim_run(sim, 2 * SIM_TICK_NS);
	return source->delivered == 1 && destination->delivered == 1;
}

unsigned int sim_sessions(const struct sim *sim, unsigned int hop)
{
	const struct pv_session *session;
	unsigned int count = 0;

	PV_FOR_EACH_SESSION(session, &sim->at[hop].live.node->state)
		count++;
	return count;
}

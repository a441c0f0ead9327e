/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "core/node_update.h"
#include "core/worker_update.h"
#include "inband/probe.h"
#include "provision/open.h"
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

static struct sim_frame *add_parcel(struct sim *sim, unsigned int to, struct pv_span bytes)
{
	struct sim_frame *sim_frame = malloc(sizeof(*sim_frame) + bytes.len);

	must(sim_frame != NULL);
	*sim_frame = (struct sim_frame){ .to = to, .session = PV_NO_SESSION, .len = bytes.len };
	memcpy(sim_frame->bytes, bytes.data, bytes.len);
	*sim->last = sim_frame;
	sim->last = &sim_frame->next;
	return sim_frame;
}

void sim_post(struct sim *sim, unsigned int to, uint16_t interface, const void *bytes, size_t len)
{
	struct sim_frame *sim_frame = add_parcel(sim, to, (struct pv_span){ bytes, len });

	sim_frame->interface = interface;
	sim_frame->posted = true;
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
	pv_piece_finish(&packet.piece, message.len, from->node, from->config->self->id,
			pv_snapshot_link(&from->node->state, PV_LAB_WEST + PV_LAB_EAST - interface),
			sim->now_ns);
	sim_post(sim, to, interface, &packet, sizeof(packet.piece) + message.len);
}

struct pv_span sim_frame_message(const struct sim_frame *sim_frame)
{
	const struct pv_piece *piece = (const struct pv_piece *)sim_frame->bytes;

	if (piece->common.kind != PV_KIND_CONTROL || piece->count != 1)
		return (struct pv_span){ sim_frame->bytes, 0 };
	return (struct pv_span){ sim_frame->bytes + sizeof(*piece),
				 sim_frame->len - sizeof(*piece) };
}

bool sim_refuse_as_old(struct sim *sim, const struct sim_frame *sim_frame)
{
	const struct sim_node *sim_node = &sim->at[sim_frame->to];
	const unsigned int back =
		sim_frame->interface == PV_LAB_WEST ? sim_frame->to - 1 : sim_frame->to + 1;
	const uint16_t interface = PV_LAB_WEST + PV_LAB_EAST - sim_frame->interface;
	struct pv_piece acknowledgment;
	uint8_t bytes[2 * PV_CHARTER_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	struct pv_message message;

	if (!pv_message_split(&message, sim_frame_message(sim_frame)) ||
	    message.step != PV_STEP_REQUEST || message.charter.version == 1)
		return false;
	message.charter.version = 1;
	pv_message_write_refusal(&out, &message.charter, sim_node->config->self->id,
				 PV_CAUSE_REFUSED, "it cannot read the request",
				 &sim_node->node->identity);
	sim_post_message(sim, back, interface, pv_written_since(&out, 0));
	acknowledgment = *(const struct pv_piece *)sim_frame->bytes;
	acknowledgment.count = 0;
	pv_piece_finish(&acknowledgment, 0, sim_node->node, sim_node->config->self->id,
			pv_snapshot_link(&sim_node->node->state, sim_frame->interface),
			sim->now_ns);
	sim_post(sim, back, interface, &acknowledgment, sizeof(acknowledgment));
	return true;
}

static void send_control(void *context, uint16_t interface, uint16_t flow, struct pv_span packet)
{
	const struct sim_node *sim_node = context;
	struct sim_frame *sim_frame = add_parcel(
		sim_node->sim, interface == PV_LAB_EAST ? sim_node->hop + 1 : sim_node->hop - 1,
		packet);

	assert_in_range(packet.len, 0, sim_node->node->state.links[interface].mtu);
	sim_frame->interface = PV_LAB_WEST + PV_LAB_EAST - interface;
	sim_frame->flow = flow;
}

static bool send_probe(void *context, uint32_t index, uint16_t flow, struct pv_span payload)
{
	const struct sim_node *sim_node = context;
	struct sim_frame *sim_frame = add_parcel(sim_node->sim, sim_node->hop, payload);

	sim_frame->session = index;
	sim_frame->flow = flow;
	return true;
}

static void log_line(void *context, const char *line)
{
	struct sim_node *sim_node = context;
	const size_t len = strlen(sim_node->log);

	snprintf(sim_node->log + len, sizeof(sim_node->log) - len, "%s\n", line);
}

static void take_probe(struct sim_node *sim_node, const struct pv_packet *packet,
		       struct pv_probe *probe)
{
	const uint32_t index =
		packet->verdict == PV_CONSUMED ? packet->session->index : PV_NO_SESSION;
	const struct pv_span payload = { (const uint8_t *)probe, pv_packet_payload_len(packet) };

	pv_agent_take_probe(sim_node->agent, index, packet->interface, payload,
			    sim_node->sim->now_ns);
	if (index != PV_NO_SESSION && probe->type == PV_PROBE_QUESTION) {
		struct pv_tagged_probe answer;
		const size_t len =
			pv_probe_answer(&answer, payload, packet->session, sim_node->worker->aes);

		send_probe(sim_node, index, packet->flow,
			   (struct pv_span){ (const uint8_t *)&answer, len });
	}
}

/* What a worker loop would do. */
static void dispatch(struct sim_node *sim_node, struct pv_packet *packet)
{
	const uint64_t now_ns = sim_node->sim->now_ns;

	if (packet->verdict == PV_HELD)
		return;
	sim_node->unwrapped += packet->verdict == PV_DELIVER;
	if (packet->verdict == PV_FORWARD)
		send_control(sim_node, packet->interface, packet->flow,
			     (struct pv_span){ packet->data, packet->len });
	else if (packet->verdict == PV_DELIVER)
		sim_node->delivered +=
			memcmp(packet->data, rig_payload(packet->len), packet->len) == 0;
	else if (packet->verdict == PV_DROP_BAD_PROTOCOL && pv_packet_is_control(packet) &&
		 pv_piece_screen(sim_node->snapshot, sim_node->worker->aes, packet, now_ns) ==
			 PV_FORWARD)
		pv_agent_take_control(sim_node->agent, packet, now_ns);
	else if ((packet->verdict == PV_CONSUMED || packet->verdict == PV_DROP_UNKNOWN_SESSION) &&
		 sim_node->node->state.settings.gateway && pv_packet_probe(packet) != NULL)
		take_probe(sim_node, packet, pv_packet_probe(packet));
	free(packet->buffer);
}

static void publish(struct sim_node *sim_node)
{
	struct pv_snapshot *former = sim_node->snapshot;
	struct pv_packet packets[PV_BURST];
	struct pv_worker_update update = { 0 };
	unsigned int n;

	must(pv_worker_update_prepare(&update, sim_node->worker, sim_node->node, sim_node->node,
				      &error) == 0);
	while ((n = pv_worker_update_drain(&update, sim_node->worker, packets,
					   sim_node->sim->now_ns)) != 0)
		for (unsigned int i = 0; i < n; i++)
			dispatch(sim_node, &packets[i]);
	sim_node->snapshot = pv_snapshot_new(sim_node->node);
	must(sim_node->snapshot != NULL);
	pv_agent_bind_routes(sim_node->agent, sim_node->routes);
	pv_worker_update_adopt(&update, sim_node->worker, sim_node->snapshot);
	pv_node_reclaim(sim_node->node, update.oldest_held);
	pv_worker_update_clear(&update);
	pv_secret_free(former);
}

/* It polls past turns that come up empty, since slow protocols do one packet in each. */
static void settle(struct sim_node *sim_node, bool flush)
{
	struct pv_packet packets[PV_BURST];

	for (unsigned int empty = 0; empty < 3;) {
		const unsigned int n = (flush ? pv_worker_flush : pv_worker_poll)(
			sim_node->worker, packets, sim_node->sim->now_ns);

		for (unsigned int i = 0; i < n; i++)
			dispatch(sim_node, &packets[i]);
		empty = n == 0 && !pv_worker_background(sim_node->worker) ? empty + 1 : 0;
	}
}

static void open_house(struct sim *sim, unsigned int hop)
{
	struct sim_node *sim_node = &sim->at[hop];
	const struct pv_agent_io io = { send_control, send_probe, log_line, sim_node };

	*sim_node = (struct sim_node){ .sim = sim, .hop = hop };
	sim_node->config = pv_config_load(file_of(sim, hop), &error);
	must(sim_node->config != NULL);
	sim_node->node = pv_config_open_live(sim_node->config, sim->now_ns, NULL, &error);
	must(sim_node->node != NULL);
	sim_node->worker = pv_worker_new(sim_node->node, &error);
	sim_node->agent = pv_agent_new(sim_node->config, sim_node->node, &io, &error);
	must(sim_node->worker != NULL && sim_node->agent != NULL);
	publish(sim_node);
}

static void close_house(struct sim_node *sim_node)
{
	settle(sim_node, true);
	pv_worker_free(sim_node->worker);
	pv_secret_free(sim_node->snapshot);
	pv_agent_free(sim_node->agent);
	pv_node_free(sim_node->node);
	pv_config_free(sim_node->config);
}

void sim_start(struct sim *sim)
{
	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++)
		open_house(sim, hop);
}

void sim_restart(struct sim *sim, unsigned int hop)
{
	close_house(&sim->at[hop]);
	open_house(sim, hop);
}

void sim_reload(struct sim *sim, unsigned int hop)
{
	struct sim_node *sim_node = &sim->at[hop];
	struct pv_config *config = pv_config_load(file_of(sim, hop), &error);
	struct pv_node *fresh;

	must(config != NULL && pv_config_check_reload(config, sim_node->config, &error) == 0);
	fresh = pv_config_open_live(config, sim_node->node->state.settings.start_ns, sim_node->node,
				    &error);
	must(fresh != NULL &&
	     pv_agent_reconfigure(sim_node->agent, config, fresh, sim->now_ns, &error) == 0);
	PV_SWAP(sim_node->config, config);
	publish(sim_node);
	pv_node_free(fresh);
	pv_config_free(config);
}

void sim_stop(struct sim *sim)
{
	for (unsigned int hop = 0; hop <= sim->lab.hops; hop++)
		close_house(&sim->at[hop]);
	while (sim->first != NULL) {
		struct sim_frame *sim_frame = sim->first;

		sim->first = sim_frame->next;
		free(sim_frame);
	}
	sim->last = &sim->first;
}

void sim_down(struct sim *sim)
{
	sim_stop(sim);
	assert_int_equal(rig_remove_folder(sim->folder), 0);
}

static void deliver(struct sim *sim, const struct sim_frame *sim_frame)
{
	struct sim_node *sim_node = &sim->at[sim_frame->to];
	struct pv_packet packet;

	if (sim_frame->session == PV_NO_SESSION && sim->tap != NULL && !sim->tap(sim, sim_frame))
		return;
	if (sim_node->node->changed)
		publish(sim_node);
	packet = rig_exact_copy(
		sim_frame->bytes, sim_frame->len,
		sim_frame->session != PV_NO_SESSION || sim_frame->bytes[1] != 0 ? HEADROOM : 0, 0);
	packet.interface = sim_frame->interface;
	packet.flow = sim_frame->flow;
	packet.session = pv_snapshot_session(sim_node->snapshot, sim_frame->session);
	if (sim_frame->session == PV_NO_SESSION)
		pv_worker_receive(sim_node->worker, &packet, 1, sim->now_ns);
	else if (packet.session != NULL)
		pv_worker_probe(sim_node->worker, &packet, 1, sim->now_ns);
	dispatch(sim_node, &packet);
	settle(sim_node, false);
}

void sim_run(struct sim *sim, uint64_t duration_ns)
{
	for (uint64_t left = duration_ns / SIM_TICK_NS; left > 0; left--) {
		sim->now_ns += SIM_TICK_NS;
		for (struct sim_node *sim_node = sim->at; sim_node <= sim->at + sim->lab.hops;
		     sim_node++) {
			pv_agent_tick(sim_node->agent, sim->now_ns);
			if (sim_node->node->changed || sim_node->node->retired != NULL)
				publish(sim_node);
			settle(sim_node, false);
		}
		while (sim->first != NULL) {
			struct sim_frame *sim_frame = sim->first;

			sim->first = sim_frame->next;
			if (sim->first == NULL)
				sim->last = &sim->first;
			deliver(sim, sim_frame);
			free(sim_frame);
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

void sim_send(struct sim *sim, unsigned int hop, unsigned int count)
{
	struct sim_node *sim_node = &sim->at[hop];

	for (unsigned int i = 0; i < count && sim_node->routes[0].session != NULL; i++) {
		struct pv_packet packet =
			rig_exact_copy(rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN, HEADROOM, 0);

		packet.session = sim_node->routes[0].session;
		pv_worker_send(sim_node->worker, &packet, 1, sim->now_ns);
		dispatch(sim_node, &packet);
		settle(sim_node, false);
	}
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

	PV_FOR_EACH_SESSION(session, &sim->at[hop].node->state)
		count++;
	return count;
}

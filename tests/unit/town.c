/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "file.h"
#include "probe.h"
#include "provision.h"
#include "refit.h"
#include "region.h"
#include "revision.h"
#include "town.h"

#define HEADROOM 2048

static struct pv_error error;

#define must(condition)                                                \
	do {                                                           \
		if (!(condition)) {                                    \
			fail_msg("%s: %s", #condition, error.message); \
			abort();                                       \
		}                                                      \
	} while (0)

bool town_plan_with(struct town *town, const char *protocol, unsigned int hops, unsigned int mtu,
		    ...)
{
	static const char *const small[] = { "replay_rate=10000", "confirm_store=1024",
					     "audit_records=1024", "max_sessions=16",
					     "allow_forgeable=true" };
	const char *assignment;
	struct pv_terms terms;
	va_list more;

	*town = (struct town){ .folder = "/tmp/pathval-test-XXXXXX", .now_ns = RIG_START_NS };
	town->last = &town->first;
	pv_lab_init(&town->lab, rig_protocol(protocol), hops);
	town->lab.mtu = mtu;
	town->lab.in_band = true;
	for (size_t i = 0; i < PV_COUNT(small); i++)
		must(pv_lab_set(&town->lab, small[i], &error) == 0);
	if (town->lab.protocol->precomputes)
		must(pv_lab_set(&town->lab, "pool_pairs=0", &error) == 0);
	va_start(more, mtu);
	while ((assignment = va_arg(more, const char *)) != NULL)
		must(pv_lab_set(&town->lab, assignment, &error) == 0);
	va_end(more);
	if (pv_lab_terms(&town->lab, &terms, &error) < 0)
		return false;
	must(mkdtemp(town->folder) != NULL);
	must(pv_lab_write(&town->lab, town->folder, town->now_ns, &error) == 0);
	return true;
}

static const char *file_of(const struct town *town, unsigned int hop)
{
	static char file[PATH_MAX];
	char name[PV_NAME_SIZE];

	snprintf(file, sizeof(file), "%s/%s.yaml", town->folder,
		 hop == TOWN_NETWORK ? "network" : pv_lab_name(name, &town->lab, hop));
	return file;
}

void town_edit(const struct town *town, unsigned int hop, const char *old, const char *new)
{
	char *text, *place;
	size_t len;
	FILE *out;

	must(pv_file_read(file_of(town, hop), 0, &text, &len, &error) == 0);
	place = strstr(text, old);
	out = fopen(file_of(town, hop), "w");
	must(place != NULL && out != NULL);
	fprintf(out, "%.*s%s%s", (int)(place - text), text, new, place + strlen(old));
	fclose(out);
	pv_secret_free(text);
}

void town_provision(const struct town *town)
{
	static char names[PV_MAX_HOPS + 1][PATH_MAX];
	char *files[PV_MAX_HOPS + 1], name[PV_NAME_SIZE], setting[2 * PV_NAME_SIZE];

	for (unsigned int hop = 0; hop <= town->lab.hops; hop++) {
		snprintf(setting, sizeof(setting),
			 "session_file: %s.sessions\nrole:", pv_lab_name(name, &town->lab, hop));
		town_edit(town, hop, "role:", setting);
		files[hop] = memcpy(names[hop], file_of(town, hop), PATH_MAX);
	}
	must(pv_provision(files, town->lab.hops + 1, town->now_ns, 2, NULL, &error) == 0);
}

static struct parcel *add_parcel(struct town *town, unsigned int to, struct pv_span bytes)
{
	struct parcel *parcel = malloc(sizeof(*parcel) + bytes.len);

	must(parcel != NULL);
	*parcel = (struct parcel){ .to = to, .session = PV_NO_SESSION, .len = bytes.len };
	memcpy(parcel->bytes, bytes.data, bytes.len);
	*town->last = parcel;
	town->last = &parcel->next;
	return parcel;
}

void town_post(struct town *town, unsigned int to, uint16_t interface, const void *bytes,
	       size_t len)
{
	struct parcel *parcel = add_parcel(town, to, (struct pv_span){ bytes, len });

	parcel->interface = interface;
	parcel->posted = true;
}

void town_post_message(struct town *town, unsigned int to, uint16_t interface,
		       struct pv_span message)
{
	const struct house *from = &town->at[interface == PV_LAB_WEST ? to - 1 : to + 1];
	struct {
		struct pv_piece piece;
		uint8_t payload[4096];
	} packet;
	uint64_t id;

	pv_random(&id, sizeof(id));
	pv_piece_begin(&packet.piece, id, message, 0, 1);
	pv_piece_finish(&packet.piece, message.len, from->node, from->config->self->id,
			pv_node_link(from->node, PV_LAB_WEST + PV_LAB_EAST - interface),
			town->now_ns);
	town_post(town, to, interface, &packet, sizeof(packet.piece) + message.len);
}

struct pv_span parcel_message(const struct parcel *parcel)
{
	const struct pv_piece *piece = (const struct pv_piece *)parcel->bytes;

	if (piece->common.kind != PV_KIND_CONTROL || piece->count != 1)
		return (struct pv_span){ parcel->bytes, 0 };
	return (struct pv_span){ parcel->bytes + sizeof(*piece), parcel->len - sizeof(*piece) };
}

bool town_refuse_as_old(struct town *town, const struct parcel *parcel)
{
	const struct house *house = &town->at[parcel->to];
	const unsigned int back =
		parcel->interface == PV_LAB_WEST ? parcel->to - 1 : parcel->to + 1;
	const uint16_t interface = PV_LAB_WEST + PV_LAB_EAST - parcel->interface;
	struct pv_piece acknowledgment;
	uint8_t bytes[2 * PV_CHARTER_MAX_LEN];
	struct pv_writer out = { bytes, sizeof(bytes), 0, false };
	struct pv_message message;

	if (!pv_message_split(&message, parcel_message(parcel)) ||
	    message.step != PV_STEP_REQUEST || message.charter.version == 1)
		return false;
	message.charter.version = 1;
	pv_message_write_refusal(&out, &message.charter, house->config->self->id, PV_CAUSE_REFUSED,
				 "it cannot read the request", &house->node->identity);
	town_post_message(town, back, interface, pv_written_since(&out, 0));
	acknowledgment = *(const struct pv_piece *)parcel->bytes;
	acknowledgment.count = 0;
	pv_piece_finish(&acknowledgment, 0, house->node, house->config->self->id,
			pv_node_link(house->node, parcel->interface), town->now_ns);
	town_post(town, back, interface, &acknowledgment, sizeof(acknowledgment));
	return true;
}

static void send_control(void *context, uint16_t interface, uint16_t flow, struct pv_span packet)
{
	const struct house *house = context;
	struct parcel *parcel = add_parcel(
		house->town, interface == PV_LAB_EAST ? house->hop + 1 : house->hop - 1, packet);

	assert_in_range(packet.len, 0, house->node->links[interface].mtu);
	parcel->interface = PV_LAB_WEST + PV_LAB_EAST - interface;
	parcel->flow = flow;
}

static bool send_probe(void *context, uint32_t index, uint16_t flow, struct pv_span payload)
{
	const struct house *house = context;
	struct parcel *parcel = add_parcel(house->town, house->hop, payload);

	parcel->session = index;
	parcel->flow = flow;
	return true;
}

static void say(void *context, const char *line)
{
	struct house *house = context;
	const size_t len = strlen(house->log);

	snprintf(house->log + len, sizeof(house->log) - len, "%s\n", line);
}

static void take_probe(struct house *house, const struct pv_packet *packet, struct pv_probe *probe)
{
	const uint32_t index =
		packet->verdict == PV_CONSUMED ? packet->session->index : PV_NO_SESSION;
	const struct pv_span payload = { (const uint8_t *)probe, pv_packet_payload_len(packet) };

	pv_agent_take_probe(house->agent, index, packet->interface, payload, house->town->now_ns);
	if (index != PV_NO_SESSION && probe->type == PV_PROBE_QUESTION) {
		struct pv_tagged_probe answer;
		const size_t len =
			pv_probe_answer(&answer, payload, packet->session, house->worker->aes);

		send_probe(house, index, packet->flow,
			   (struct pv_span){ (const uint8_t *)&answer, len });
	}
}

/* What a worker loop would do. */
static void dispatch(struct house *house, struct pv_packet *packet)
{
	const uint64_t now_ns = house->town->now_ns;

	if (packet->verdict == PV_HELD)
		return;
	house->unwrapped += packet->verdict == PV_DELIVER;
	if (packet->verdict == PV_FORWARD)
		send_control(house, packet->interface, packet->flow,
			     (struct pv_span){ packet->data, packet->len });
	else if (packet->verdict == PV_DELIVER)
		house->delivered +=
			memcmp(packet->data, rig_payload(packet->len), packet->len) == 0;
	else if (packet->verdict == PV_DROP_BAD_PROTOCOL && pv_packet_is_control(packet) &&
		 pv_piece_screen(house->revision, house->worker->aes, packet, now_ns) == PV_FORWARD)
		pv_agent_take_control(house->agent, packet, now_ns);
	else if ((packet->verdict == PV_CONSUMED || packet->verdict == PV_DROP_UNKNOWN_SESSION) &&
		 house->node->settings.gateway && pv_packet_probe(packet) != NULL)
		take_probe(house, packet, pv_packet_probe(packet));
	free(packet->buffer);
}

static void publish(struct house *house)
{
	struct pv_node *former = house->revision;
	struct pv_packet packets[PV_BURST];
	struct pv_refit refit = { 0 };
	unsigned int n;

	must(pv_refit_prepare(&refit, house->worker, house->node, house->node, &error) == 0);
	while ((n = pv_refit_drain(&refit, house->worker, packets, house->town->now_ns)) != 0)
		for (unsigned int i = 0; i < n; i++)
			dispatch(house, &packets[i]);
	house->revision = pv_revision_new(house->node);
	must(house->revision != NULL);
	pv_agent_bind_routes(house->agent, house->routes);
	pv_refit_adopt(&refit, house->worker, house->revision);
	pv_node_reclaim(house->node, refit.oldest_held);
	pv_refit_clear(&refit);
	pv_revision_free(former);
}

/* It polls past turns that come up empty, since slow protocols do one packet in each. */
static void settle(struct house *house, bool flush)
{
	struct pv_packet packets[PV_BURST];

	for (unsigned int empty = 0; empty < 3;) {
		const unsigned int n = (flush ? pv_worker_flush : pv_worker_poll)(
			house->worker, packets, house->town->now_ns);

		for (unsigned int i = 0; i < n; i++)
			dispatch(house, &packets[i]);
		empty = n == 0 && !pv_worker_background(house->worker) ? empty + 1 : 0;
	}
}

static void open_house(struct town *town, unsigned int hop)
{
	struct house *house = &town->at[hop];
	const struct pv_agent_io io = { send_control, send_probe, say, house };

	*house = (struct house){ .town = town, .hop = hop };
	house->config = pv_config_load(file_of(town, hop), &error);
	must(house->config != NULL);
	house->node = pv_config_open_live(house->config, town->now_ns, NULL, &error);
	must(house->node != NULL);
	house->worker = pv_worker_new(house->node, &error);
	house->agent = pv_agent_new(house->config, house->node, &io, &error);
	must(house->worker != NULL && house->agent != NULL);
	publish(house);
}

static void close_house(struct house *house)
{
	settle(house, true);
	pv_worker_free(house->worker);
	pv_revision_free(house->revision);
	pv_agent_free(house->agent);
	pv_node_free(house->node);
	pv_config_free(house->config);
}

void town_start(struct town *town)
{
	for (unsigned int hop = 0; hop <= town->lab.hops; hop++)
		open_house(town, hop);
}

void town_restart(struct town *town, unsigned int hop)
{
	close_house(&town->at[hop]);
	open_house(town, hop);
}

void town_reload(struct town *town, unsigned int hop)
{
	struct house *house = &town->at[hop];
	struct pv_config *config = pv_config_load(file_of(town, hop), &error);
	struct pv_node *fresh;

	must(config != NULL && pv_config_check_reload(config, house->config, &error) == 0);
	fresh = pv_config_open_live(config, house->node->settings.start_ns, house->node, &error);
	must(fresh != NULL &&
	     pv_agent_reconfigure(house->agent, config, fresh, town->now_ns, &error) == 0);
	PV_SWAP(house->config, config);
	publish(house);
	pv_node_free(fresh);
	pv_config_free(config);
}

void town_stop(struct town *town)
{
	for (unsigned int hop = 0; hop <= town->lab.hops; hop++)
		close_house(&town->at[hop]);
	while (town->first != NULL) {
		struct parcel *parcel = town->first;

		town->first = parcel->next;
		free(parcel);
	}
	town->last = &town->first;
}

void town_down(struct town *town)
{
	town_stop(town);
	assert_int_equal(rig_remove_folder(town->folder), 0);
}

static void deliver(struct town *town, const struct parcel *parcel)
{
	struct house *house = &town->at[parcel->to];
	struct pv_packet packet;

	if (parcel->session == PV_NO_SESSION && town->tap != NULL && !town->tap(town, parcel))
		return;
	if (house->node->changed)
		publish(house);
	packet = rig_exact_copy(
		parcel->bytes, parcel->len,
		parcel->session != PV_NO_SESSION || parcel->bytes[1] != 0 ? HEADROOM : 0, 0);
	packet.interface = parcel->interface;
	packet.flow = parcel->flow;
	packet.session = pv_node_session_at(house->revision, parcel->session);
	if (parcel->session == PV_NO_SESSION)
		pv_worker_receive(house->worker, &packet, 1, town->now_ns);
	else if (packet.session != NULL)
		pv_worker_probe(house->worker, &packet, 1, town->now_ns);
	dispatch(house, &packet);
	settle(house, false);
}

void town_run(struct town *town, uint64_t duration_ns)
{
	for (uint64_t left = duration_ns / TOWN_TICK_NS; left > 0; left--) {
		town->now_ns += TOWN_TICK_NS;
		for (struct house *house = town->at; house <= town->at + town->lab.hops; house++) {
			pv_agent_tick(house->agent, town->now_ns);
			if (house->node->changed || house->node->retired != NULL)
				publish(house);
			settle(house, false);
		}
		while (town->first != NULL) {
			struct parcel *parcel = town->first;

			town->first = parcel->next;
			if (town->first == NULL)
				town->last = &town->first;
			deliver(town, parcel);
			free(parcel);
		}
	}
}

void town_await(struct town *town, uint64_t limit_ns)
{
	for (const uint64_t end_ns = town->now_ns + limit_ns;
	     town_report(town, 0).health != PV_HEALTH_UP;) {
		if (town->now_ns >= end_ns)
			fail_msg("%s is not up: %s", town->lab.protocol->name, town->at[0].log);
		town_run(town, TOWN_TICK_NS);
	}
}

void town_send(struct town *town, unsigned int hop, unsigned int count)
{
	struct house *house = &town->at[hop];

	for (unsigned int i = 0; i < count && house->routes[0].session != NULL; i++) {
		struct pv_packet packet =
			rig_exact_copy(rig_payload(RIG_PAYLOAD_LEN), RIG_PAYLOAD_LEN, HEADROOM, 0);

		packet.session = house->routes[0].session;
		pv_worker_send(house->worker, &packet, 1, town->now_ns);
		dispatch(house, &packet);
		settle(house, false);
	}
}

bool town_carries(struct town *town)
{
	struct house *source = &town->at[0], *destination = &town->at[town->lab.hops];

	source->delivered = destination->delivered = 0;
	town_send(town, 0, 1);
	town_send(town, town->lab.hops, 1);
	town_run(town, 2 * TOWN_TICK_NS);
	return source->delivered == 1 && destination->delivered == 1;
}

unsigned int town_sessions(const struct town *town, unsigned int hop)
{
	const struct pv_session *session;
	unsigned int count = 0;

	PV_FOR_EACH_SESSION(session, town->at[hop].node)
		count++;
	return count;
}

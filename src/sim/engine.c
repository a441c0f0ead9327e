/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows each frame from a node's verdict to its arrival at the next node, or to its end. */
#include "sim/engine.h"
#include "sim/attribution.h"
#include "util/array.h"

/* A protocol that forms groups may give a packet a longer header at any router. */
#define GROWTH_LEN 1024

static void note_no_memory(struct pv_sim_engine *engine)
{
	if (engine->failure == 0)
		engine->failure = pv_fail_memory(engine->error);
}

static uint64_t traffic_time(const struct pv_sim_engine *engine)
{
	return engine->events.now_ns - engine->start_ns;
}

/* Returns whether an audit or a protocol's finding exposes the packet that is delivered at @end. */
static bool is_exposed(struct pv_sim_engine *engine, const struct pv_sim_end *end)
{
	const uint32_t path = end->frame->truth.path;
	const bool attacked = end->frame->truth.faults != 0;
	int ret = 0;

	if (engine->observer->concludes)
		ret = pv_sim_observer_read_finding(engine->observer, path,
						   engine->results->topology->paths[path].hops,
						   end->at_ns);
	if (ret < 0)
		note_no_memory(engine);
	if (ret == 0 && attacked && engine->failure == 0) {
		ret = pv_sim_observer_audit(engine->observer, path, engine->events.now_ns,
					    engine->error);
		engine->failure = PV_MIN(ret, 0);
	}
	return ret > 0 && attacked;
}

/* Counts and frees a frame whose last node was @node. */
static void end_frame(struct pv_sim_engine *engine, uint32_t node, struct pv_sim_frame *frame,
		      unsigned int outcome, uint32_t dropped_by)
{
	struct pv_sim_end end = { .frame = frame,
				  .at_ns = traffic_time(engine),
				  .node = node,
				  .outcome = outcome,
				  .dropped_by = dropped_by };

	if (frame->truth.number != 0) {
		end.audited = outcome == PV_DELIVER && is_exposed(engine, &end);
		if (pv_sim_results_ended(engine->results, &end) < 0)
			note_no_memory(engine);
		if (engine->ended != NULL)
			engine->ended(engine->context, &end);
		engine->under_way--;
	}
	if (frame->truth.faults != 0)
		pv_sim_attribute_end(engine->results, &end);
	free(frame);
}

static void add_event(struct pv_sim_engine *engine, struct pv_sim_event event)
{
	if (pv_sim_events_add(&engine->events, event) == 0)
		return;
	note_no_memory(engine);
	if (event.kind == PV_SIM_ARRIVAL)
		free(event.frame);
}

/* Has @frame arrive at @node by @interface. */
static void schedule(struct pv_sim_engine *engine, uint64_t at_ns, uint32_t node,
		     uint16_t interface, struct pv_sim_frame *frame)
{
	frame->packet.interface = interface;
	add_event(engine,
		  (struct pv_sim_event){
			  .kind = PV_SIM_ARRIVAL, .at_ns = at_ns, .node = node, .frame = frame });
}

/*
 * Drops @frame if a fault has cut @link, or one of the three @nodes, of which the first has it.
 * Returns whether it has done so.
 */
static bool drop_if_cut(struct pv_sim_engine *engine, struct pv_sim_frame *frame, uint32_t link,
			const uint32_t nodes[3])
{
	struct pv_sim_results *results = engine->results;

	for (unsigned int i = 0; engine->start_ns != 0 && i < results->n_faults; i++) {
		const struct pv_sim_fault *fault = &results->faults[i];
		const bool hits = fault->link != PV_SIM_NO_LINK
					  ? fault->link == link
					  : fault->node == nodes[0] || fault->node == nodes[1] ||
						    fault->node == nodes[2];

		if (fault->kind != PV_SIM_CUT || !hits ||
		    !pv_sim_fault_is_active(fault, traffic_time(engine)))
			continue;
		if (frame->truth.number != 0)
			pv_sim_attribute_attack(results, frame, i, traffic_time(engine));
		end_frame(engine, nodes[0], frame, PV_SIM_DROPPED_BY_FAULT, 1U << i);
		return true;
	}
	return false;
}

/* Puts @frame on the link that @node has chosen for it. It arrives @late_ns later than it would. */
static void transmit(struct pv_sim_engine *engine, uint32_t node, struct pv_sim_frame *frame,
		     uint64_t late_ns)
{
	struct pv_sim_port *port = &engine->network->nodes[node].ports[frame->packet.interface];
	uint64_t arrival_ns = 0;
	unsigned int outcome;

	if (drop_if_cut(engine, frame, port->link, (uint32_t[]){ node, port->peer, port->peer }))
		return;
	outcome = pv_sim_channel_send(&port->channel, frame->packet.len, engine->events.now_ns,
				      &arrival_ns);
	if (outcome == PV_FORWARD && engine->network->nodes[port->peer].live != NULL)
		schedule(engine, arrival_ns + late_ns, port->peer, port->peer_interface, frame);
	else
		end_frame(engine, node, frame, outcome, 0);
}

/* Sends @frame on from the cheating router @node, as its @fate says. */
static void send_on(struct pv_sim_engine *engine, uint32_t node, struct pv_sim_frame *frame,
		    const struct pv_sim_fate *fate, uint64_t late_ns)
{
	if (fate->tunnel_to == PV_SIM_NO_NODE)
		transmit(engine, node, frame, late_ns);
	else if (!drop_if_cut(engine, frame, PV_SIM_NO_LINK,
			      (uint32_t[]){ node, fate->tunnel_by, fate->tunnel_to }))
		schedule(engine, engine->events.now_ns + fate->tunnel_ns + late_ns, fate->tunnel_to,
			 fate->interface, frame);
}

static void carry_out(struct pv_sim_engine *engine, uint32_t node, struct pv_sim_frame *frame,
		      const struct pv_sim_fate *fate)
{
	struct pv_sim_frame *copies[PV_SIM_MAX_FAULTS];

	if (fate->dropped_by != 0) {
		end_frame(engine, node, frame, PV_SIM_DROPPED_BY_FAULT, fate->dropped_by);
		return;
	}
	PV_FOR_EACH_BIT(fault, fate->replayed_by)
		copies[fault] = pv_sim_frame_new(&frame->packet, &frame->truth);
	send_on(engine, node, frame, fate, 0);
	PV_FOR_EACH_BIT(fault, fate->replayed_by) {
		struct pv_sim_frame *copy = copies[fault];

		if (copy == NULL) {
			note_no_memory(engine);
			continue;
		}
		copy->truth.copied_by = (uint8_t)(fault + 1);
		engine->under_way += copy->truth.number != 0;
		pv_sim_attribute_attack(engine->results, copy, fault, traffic_time(engine));
		send_on(engine, node, copy, fate, engine->results->faults[fault].after_ns);
	}
}

/* Lets the cheating router @node attack what it has forwarded in its turn, group by group. */
static void attack_intercepted(struct pv_sim_engine *engine, uint32_t node)
{
	struct pv_sim_frame **frames = engine->intercepted;
	const size_t n = engine->n_intercepted;

	for (size_t at = 0; at < n;) {
		struct pv_sim_fate fates[PV_BURST];
		const int count = pv_sim_cheaters_attack(engine->cheaters, node, frames + at,
							 n - at, fates, engine->events.now_ns,
							 traffic_time(engine), engine->error);

		if (count < 0) {
			engine->failure = count;
			end_frame(engine, node, frames[at++], PV_SIM_UNFINISHED, 0);
		}
		for (int i = 0; i < count; i++)
			carry_out(engine, node, frames[at++], &fates[i]);
	}
	engine->n_intercepted = 0;
}

/* Returns a frame for a @packet that a node has made itself, or NULL. */
static struct pv_sim_frame *frame_own(const struct pv_sim_engine *engine, struct pv_packet packet)
{
	const struct pv_header *header = (const struct pv_header *)packet.data;
	struct pv_sim_truth truth = { .path = PV_SIM_NO_PATH };

	/* A trial looks like data, and so shares the fate of data. */
	if (header->kind == PV_KIND_DATA && packet.session != NULL && packet.session->hop == 0)
		truth.path = pv_sim_network_path_of(engine->network, packet.session);
	packet.headroom = 0;
	packet.tailroom = header->kind != PV_KIND_CONTROL ? GROWTH_LEN : 0;
	return pv_sim_frame_new(&packet, &truth);
}

/* Acts on the verdict that @node has given to @packet. */
static void dispatch(struct pv_sim_engine *engine, uint32_t node, const struct pv_packet *packet)
{
	struct pv_sim_frame *frame = packet->buffer;

	if (packet->verdict == PV_HELD || (frame == NULL && packet->verdict != PV_FORWARD))
		return;
	if (frame != NULL) {
		frame->packet = *packet;
	} else if ((frame = frame_own(engine, *packet)) == NULL) {
		note_no_memory(engine);
		return;
	}
	if (packet->verdict != PV_FORWARD) {
		end_frame(engine, node, frame, packet->verdict, 0);
		return;
	}
	if (engine->start_ns != 0)
		pv_sim_results_forwarded(engine->results, node, frame);
	if (engine->start_ns == 0 || frame->truth.path == PV_SIM_NO_PATH ||
	    !pv_sim_cheaters_include(engine->cheaters, node)) {
		transmit(engine, node, frame, 0);
	} else if (PV_ARRAY_APPEND(engine->intercepted, engine->n_intercepted)) {
		engine->intercepted[engine->n_intercepted - 1] = frame;
	} else {
		note_no_memory(engine);
		free(frame);
	}
}

/* Polls @index until it has nothing more, and sets its timer. */
static void finish_turn(struct pv_sim_engine *engine, uint32_t index)
{
	struct pv_sim_node *node = &engine->network->nodes[index];
	const uint64_t now_ns = engine->events.now_ns;
	struct pv_packet packets[PV_BURST];
	uint64_t due_ns;
	unsigned int n;

	while ((n = pv_live_poll(node->live, packets, now_ns)) != 0)
		for (unsigned int i = 0; i < n; i++)
			dispatch(engine, index, &packets[i]);
	attack_intercepted(engine, index);
	/* The clock must move on, even if the node says that it has more to do at once. */
	due_ns = PV_MAX(pv_live_due(node->live), now_ns + 1);
	if (due_ns >= node->wake_ns)
		return;
	node->wake_ns = due_ns;
	add_event(engine,
		  (struct pv_sim_event){ .kind = PV_SIM_TIMER, .at_ns = due_ns, .node = index });
}

void pv_sim_engine_start(struct pv_sim_engine *engine)
{
	for (uint32_t i = 0; i < engine->results->topology->n_nodes; i++)
		if (engine->network->nodes[i].live != NULL)
			finish_turn(engine, i);
}

/* Hands the packet of an @event of the kind PV_SIM_OFFER to its source. */
static void send_offered(struct pv_sim_engine *engine, const struct pv_sim_event *event)
{
	struct pv_live *source = engine->network->nodes[event->node].live;
	const struct pv_session *session =
		pv_live_route(source, engine->network->remotes[event->path]);
	const struct pv_sim_truth truth = {
		.number = event->number,
		.sent_ns = traffic_time(engine),
		.path = pv_sim_network_carrier(engine->network, event->path),
		.len = event->len,
	};
	struct pv_packet packet = { .session = session, .len = event->len, .flow = event->flow };
	struct pv_sim_frame *frame;

	if (session != NULL) {
		packet.headroom = (uint16_t)pv_session_headroom(session);
		packet.tailroom = session->protocol->format.group_size != NULL ? GROWTH_LEN : 0;
	}
	frame = pv_sim_frame_new(&packet, &truth);
	if (frame == NULL || pv_sim_results_sent(engine->results, frame) < 0) {
		note_no_memory(engine);
		free(frame);
		return;
	}
	packet = frame->packet;
	pv_live_send(source, &packet, 1, event->at_ns);
	dispatch(engine, event->node, &packet);
}

static void receive(struct pv_sim_engine *engine, const struct pv_sim_event *event)
{
	struct pv_packet packet = event->frame->packet;

	packet.session = NULL;
	pv_live_receive(engine->network->nodes[event->node].live, &packet, 1, event->at_ns);
	dispatch(engine, event->node, &packet);
}

void pv_sim_engine_run(struct pv_sim_engine *engine, uint64_t until_ns)
{
	struct pv_sim_event event;

	while (engine->failure == 0 && pv_sim_events_take(&engine->events, until_ns, &event)) {
		struct pv_sim_node *node = &engine->network->nodes[event.node];

		if (event.kind == PV_SIM_ARRIVAL)
			receive(engine, &event);
		else if (event.kind == PV_SIM_OFFER)
			send_offered(engine, &event);
		else if (event.at_ns == node->wake_ns)
			node->wake_ns = UINT64_MAX;
		else
			continue; /* the timer was set to another time since */
		finish_turn(engine, event.node);
	}
}

void pv_sim_engine_offer(struct pv_sim_engine *engine, const struct pv_sim_offer *offer)
{
	engine->under_way++;
	add_event(engine, (struct pv_sim_event){
				  .kind = PV_SIM_OFFER,
				  .at_ns = engine->start_ns + offer->at_ns,
				  .node = engine->results->topology->paths[offer->path].node[0],
				  .number = ++engine->offered,
				  .path = offer->path,
				  .len = offer->len,
				  .flow = offer->flow,
			  });
}

void pv_sim_engine_stop(struct pv_sim_engine *engine)
{
	struct pv_packet packets[PV_BURST];
	struct pv_sim_event event;
	unsigned int n;

	for (uint32_t i = 0; i < engine->results->topology->n_nodes; i++) {
		struct pv_live *live = engine->network->nodes[i].live;

		while (live != NULL &&
		       (n = pv_live_flush(live, packets, engine->events.now_ns)) != 0)
			for (unsigned int j = 0; j < n; j++)
				if (packets[j].buffer != NULL)
					end_frame(engine, i, packets[j].buffer, PV_SIM_UNFINISHED,
						  0);
	}
	while (pv_sim_events_take(&engine->events, UINT64_MAX, &event))
		if (event.kind == PV_SIM_ARRIVAL)
			end_frame(engine, event.node, event.frame, PV_SIM_UNFINISHED, 0);
	free(engine->intercepted);
	engine->intercepted = NULL;
}

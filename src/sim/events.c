/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a binary heap of events for each node, and one that says whose turn is next. */
#include "sim/events.h"

/* The start of a frame, with the header of a packet on a path of middling length. */
#define PREFETCH_LEN 384

/* Makes sure that @events has room for @count more. */
static bool reserve(struct pv_sim_heap *events, size_t count)
{
	const size_t capacity = 2 * events->heap.count + count;
	void *larger;

	if (events->heap.count + count <= events->capacity)
		return true;
	larger = reallocarray(events->heap.items, capacity, sizeof(struct pv_sim_event));
	if (larger == NULL)
		return false;
	events->heap.items = larger;
	events->capacity = capacity;
	return true;
}

/* Returns the first of @events, or NULL. */
static const struct pv_sim_event *first_of(const struct pv_sim_heap *events)
{
	return events->heap.count != 0 ? events->heap.items : NULL;
}

static void push(struct pv_sim_heap *events, const struct pv_sim_event *event)
{
	pv_heap_add(&events->heap, event, sizeof(*event));
}

/* Takes the first @event of @events, unless there is none up to @until_ns. */
static bool pop(struct pv_sim_heap *events, uint64_t until_ns, struct pv_sim_event *event)
{
	const struct pv_sim_event *first = first_of(events);

	if (first == NULL || first->at_ns > until_ns)
		return false;
	pv_heap_take(&events->heap, event, sizeof(*event));
	return true;
}

int pv_sim_events_init(struct pv_sim_events *events, const struct pv_sim_map *map, uint64_t now_ns)
{
	events->now_ns = now_ns;
	events->queues = calloc(map->topology.n_nodes, sizeof(*events->queues));
	if (events->queues == NULL)
		return -ENOMEM;
	events->n_nodes = map->topology.n_nodes;
	for (size_t i = 0; i < events->n_nodes; i++) {
		const struct pv_topo_node *node = &map->topology.nodes[i];
		struct pv_sim_queue *queue = &events->queues[i];

		queue->listed_ns = UINT64_MAX;
		queue->lookahead_ns = PV_SIM_MAX_DELAY_NS;
		for (size_t j = 0; j < node->n_neighbors; j++)
			queue->lookahead_ns = PV_MIN(queue->lookahead_ns,
						     map->links[node->neighbors[j].link].delay_ns);
	}
	return 0;
}

void pv_sim_events_clear(struct pv_sim_events *events)
{
	for (size_t i = 0; i < events->n_nodes; i++)
		free(events->queues[i].due.heap.items);
	free(events->queues);
	free(events->agenda.heap.items);
}

/* Enters the first event of @queue in the agenda, which has room, unless that has it already. */
static void list(struct pv_sim_events *events, struct pv_sim_queue *queue)
{
	const struct pv_sim_event *first = first_of(&queue->due);

	if (first == NULL || first->at_ns >= queue->listed_ns)
		return;
	queue->listed_ns = first->at_ns;
	push(&events->agenda, first);
}

int pv_sim_events_add(struct pv_sim_events *events, struct pv_sim_event event)
{
	struct pv_sim_queue *queue = &events->queues[event.node];

	/* The agenda also keeps room for the running node, which left it to take its turn. */
	if (!reserve(&queue->due, 1) || !reserve(&events->agenda, 2))
		return -ENOMEM;
	event.serial = events->serial++;
	push(&queue->due, &event);
	if (queue != events->running)
		list(events, queue);
	return 0;
}

/* Ends the present turn, and gives the next to a node with an event up to @until_ns, if any has. */
static bool pass_turn(struct pv_sim_events *events, uint64_t until_ns)
{
	struct pv_sim_event first;

	if (events->running != NULL)
		list(events, events->running);
	events->running = NULL;
	while (pop(&events->agenda, until_ns, &first)) {
		struct pv_sim_queue *queue = &events->queues[first.node];

		if (first.at_ns != queue->listed_ns)
			continue;
		queue->listed_ns = UINT64_MAX;
		events->running = queue;
		events->horizon_ns =
			PV_MIN(until_ns, first.at_ns + PV_MAX(queue->lookahead_ns, 1) - 1);
		return true;
	}
	return false;
}

bool pv_sim_events_take(struct pv_sim_events *events, uint64_t until_ns, struct pv_sim_event *event)
{
	const struct pv_sim_event *next;

	while (events->running == NULL || !pop(&events->running->due, events->horizon_ns, event)) {
		if (!pass_turn(events, until_ns)) {
			events->now_ns = until_ns;
			return false;
		}
	}
	events->now_ns = event->at_ns;
	next = first_of(&events->running->due);
	if (next != NULL && next->kind == PV_SIM_ARRIVAL)
		for (size_t at = 0; at < PREFETCH_LEN; at += PV_CACHE_LINE)
			__builtin_prefetch((const uint8_t *)next->frame + at);
	return true;
}

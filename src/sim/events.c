/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a simulation's events in a binary heap. */
#include "sim/events.h"

static bool comes_before(const struct pv_sim_event *a, const struct pv_sim_event *b)
{
	return a->at_ns != b->at_ns ? a->at_ns < b->at_ns : a->serial < b->serial;
}

int pv_sim_events_add(struct pv_sim_events *events, uint64_t at_ns, uint32_t node,
		      struct pv_sim_frame *frame)
{
	const struct pv_sim_event event = { PV_MAX(at_ns, events->now_ns), events->serial++, frame,
					    node };
	struct pv_sim_event *heap = events->heap;
	size_t at = events->count;

	if (at == events->capacity) {
		heap = reallocarray(heap, 2 * at + 1, sizeof(*heap));
		if (heap == NULL) {
			free(frame);
			return -ENOMEM;
		}
		events->heap = heap;
		events->capacity = 2 * at + 1;
	}
	for (; at > 0 && comes_before(&event, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = event;
	events->count++;
	return 0;
}

bool pv_sim_events_take(struct pv_sim_events *events, uint64_t until_ns, struct pv_sim_event *event)
{
	struct pv_sim_event *heap = events->heap;
	size_t at = 0, last;

	if (events->count == 0 || heap[0].at_ns > until_ns)
		return false;
	*event = heap[0];
	events->now_ns = event->at_ns;
	last = --events->count;
	for (size_t child = 1; child < last; at = child, child = 2 * at + 1) {
		child += child + 1 < last && comes_before(&heap[child + 1], &heap[child]);
		if (!comes_before(&heap[child], &heap[last]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[last];
	return true;
}

void pv_sim_events_clear(struct pv_sim_events *events)
{
	for (size_t i = 0; i < events->count; i++)
		free(events->heap[i].frame);
	free(events->heap);
	*events = (struct pv_sim_events){ .now_ns = events->now_ns };
}

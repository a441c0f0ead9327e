/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells how far a router has been drained, and which traffic still crosses it. */
#include <stdlib.h>

#include "daemon/runtime.h"
#include "util/racy.h"

/* Copies a worker's notes. One that the worker is just writing may be torn, and is only shown. */
static struct pv_remaining notes_of(const struct pv_runtime *runtime, unsigned int worker)
{
	struct pv_remaining notes;

	PV_RACY_READ(notes = pv_loop_worker(runtime->loops[worker])->remaining);
	return notes;
}

enum pv_drain_state pv_runtime_drain_state(const struct pv_runtime *runtime)
{
	const uint64_t now_ns = pv_clock_ns(CLOCK_REALTIME);
	bool remains = pv_remains(runtime->live->agent->drain.since_ns, now_ns);

	if (!runtime->node->state.draining)
		return PV_SERVING;
	/* A stuck worker takes no notes, and its node may have sent no notice. */
	for (unsigned int w = 0; w < runtime->n_loops; w++)
		remains |= pv_remains(notes_of(runtime, w).last_ns, now_ns) ||
			   pv_runtime_is_stuck(runtime, w);
	return remains ? PV_DRAINING : PV_DRAINED;
}

/* Returns what identifies the traffic in @slot. */
static json_t *describe(const struct pv_runtime *runtime, const struct pv_remaining_slot *slot)
{
	const struct pv_protocol *protocol = runtime->node->state.protocols[slot->protocol];
	const struct pv_session *session =
		pv_snapshot_session(&runtime->node->state, slot->session);

	return json_pack("{s:s?, s:s?, s:s?, s:s?}", "from",
			 pv_port_config_peer(&runtime->config->port_config, slot->interface),
			 "protocol", protocol != NULL ? protocol->name : NULL, "source",
			 session != NULL ? session->source : NULL, "path",
			 session != NULL ? session->name : NULL);
}

/* Adds the traffic in @slot to its entry in @entries, which several workers may share. */
static void add_slot(json_t *entries, const struct pv_runtime *runtime,
		     const struct pv_remaining_slot *slot, int *ret)
{
	json_t *entry = describe(runtime, slot);
	char *key = json_dumps(entry, 0);

	pv_json_count(entry, "packets",
		      slot->packets + pv_json_number(json_object_get(entries, key), "packets"),
		      ret);
	*ret |= json_object_set_new(entries, key, entry);
	free(key);
}

json_t *pv_runtime_drain_status(const struct pv_runtime *runtime)
{
	const enum pv_drain_state state = pv_runtime_drain_state(runtime);
	const uint64_t now_ns = pv_clock_ns(CLOCK_REALTIME);
	json_t *entries = json_object(), *list = json_array(), *entry;
	const char *key;
	int ret = 0;

	for (unsigned int w = 0; state == PV_DRAINING && w < runtime->n_loops; w++) {
		const struct pv_remaining notes = notes_of(runtime, w);

		for (size_t i = 0; i < PV_REMAINING_SLOTS; i++)
			if (pv_remains(notes.slots[i].last_ns, now_ns))
				add_slot(entries, runtime, &notes.slots[i], &ret);
	}
	json_object_foreach(entries, key, entry)
		ret |= json_array_append(list, entry);
	json_decref(entries);
	return pv_json_unless(
		json_pack("{s:s, s:o}", "state", pv_drain_state_names[state], "remaining", list),
		ret);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Nodes take their events in turns, and that must not let any of them see time go back. */
#include "sim/events.h"
#include "tests/unit/support/rig.h"

#define NODES 5
#define TOKENS 200
#define UNTIL_NS 100000

static void each_node_gets_its_events_in_order(void **state)
{
	/* A ring, in which link i joins node i to the next. */
	struct pv_sim_link links[NODES] = { { .delay_ns = 900 },
					    { .delay_ns = 500 },
					    { .delay_ns = 0 },
					    { .delay_ns = 70 },
					    { .delay_ns = 1 } };
	struct pv_topo_neighbor neighbors[NODES][2];
	struct pv_topo_node nodes[NODES];
	struct pv_sim_map map = { .topology = { .nodes = nodes, .n_nodes = NODES },
				  .links = links };
	struct pv_sim_event event = { .kind = PV_SIM_TIMER }, last[NODES] = { { 0 } };
	struct pv_sim_events events = { 0 };
	uint64_t seed = 1, previous_ns = 0, steps_back = 0, left = 0;

	(void)state;
	for (uint32_t i = 0; i < NODES; i++) {
		const uint32_t before = (i + NODES - 1) % NODES;

		neighbors[i][0] = (struct pv_topo_neighbor){ .node = (i + 1) % NODES, .link = i };
		neighbors[i][1] = (struct pv_topo_neighbor){ .node = before, .link = before };
		nodes[i] = (struct pv_topo_node){ .neighbors = neighbors[i], .n_neighbors = 2 };
	}
	assert_int_equal(pv_sim_events_init(&events, &map, 0), 0);
	for (unsigned int i = 0; i < TOKENS; i++) {
		event.node = i % NODES;
		event.at_ns = 1 + rig_random(&seed) % 1000;
		assert_int_equal(pv_sim_events_add(&events, event), 0);
	}
	while (pv_sim_events_take(&events, UNTIL_NS, &event)) {
		const struct pv_topo_neighbor *to = &neighbors[event.node][rig_random(&seed) % 2];
		const struct pv_sim_event *before = &last[event.node];

		assert_true(event.at_ns > before->at_ns ||
			    (event.at_ns == before->at_ns && event.serial > before->serial));
		assert_in_range(event.at_ns, events.now_ns, PV_MIN(events.now_ns, UNTIL_NS));
		steps_back += event.at_ns < previous_ns;
		previous_ns = event.at_ns;
		last[event.node] = event;
		event.node = to->node;
		event.at_ns += links[to->link].delay_ns;
		assert_int_equal(pv_sim_events_add(&events, event), 0);
	}
	assert_true(steps_back > 0); /* so nodes have run ahead of each other */
	for (; pv_sim_events_take(&events, UINT64_MAX, &event); left++)
		assert_true(event.at_ns > UNTIL_NS);
	assert_int_equal(left, TOKENS);
	pv_sim_events_clear(&events);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_node_gets_its_events_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

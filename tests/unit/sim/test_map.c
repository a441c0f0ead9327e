/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests the paths, the links and the demands of a simulation's map. */
#include <stdlib.h>

#include "tests/unit/support/inputs.h"

/*
 * The way round by b and c is quicker than the direct link. Only d has a link to e, and z has none.
 */
static const char ring[] =
	"graph [ node [ id 0 label \"a\" ] node [ id 1 label \"b\" ] node [ id 2 label \"c\" ]\n"
	"node [ id 3 label \"d\" ] node [ id 4 label \"e, f\" ] node [ id 5 label \"z\" ]\n"
	"edge [ source 0 target 1 delay 1 ] edge [ source 1 target 2 delay 1 ]\n"
	"edge [ source 2 target 3 delay 1 ] edge [ source 0 target 3 delay 9 ]\n"
	"edge [ source 1 target 3 delay 3 ] edge [ source 3 target 4 delay 1 ] ]";

static const char *line_of(int n_nodes)
{
	char text[8192], *end = stpcpy(text, "graph [ node [ id 0 ]");

	for (int i = 1; i < n_nodes; i++)
		end += sprintf(end, " node [ id %d ] edge [ source %d target %d ]", i, i - 1, i);
	stpcpy(end, " ]");
	return file_of(text);
}

static void paths_take_the_least_delay_and_backups_keep_apart(void **state)
{
	const char *file = file_of(ring), *matrix = file_of("a,e-f,3\nd,e-f,1\n");
	uint64_t delays_ns[6];

	(void)state;
	load_map(.file = file, .matrix = matrix, .backups = true);
	assert_string_equal(paths_text(), "a>b>c>d>e-f 0.75 (a>d>e-f) d>e-f 0.25");
	assert_true(noted("1 of 2 paths have no backup"));
	assert_int_equal(pv_sim_map_delays_from(&map, 0, delays_ns, &error), 0);
	assert_true(delays_ns[0] == 0 && delays_ns[4] == 4 * PV_NS_PER_MS &&
		    delays_ns[5] == UINT64_MAX);
	load_map(.file = file, .matrix = matrix, WITH_LINKS("delay=0"));
	assert_string_equal(paths_text(), "a>d>e-f 0.75 d>e-f 0.25");
}

static void the_seed_chooses_the_pairs(void **state)
{
	const char *file = line_of(40);
	char *first;

	(void)state;
	load_map(.file = file, .paths = 20, .seed = 1);
	first = strdup(paths_text());
	load_map(.file = file, .paths = 20, .seed = 1,
		 .protocol = pv_protocol_find("icing", &error));
	assert_string_equal(paths_text(), first);
	load_map(.file = file, .paths = 20, .seed = 2);
	assert_string_not_equal(paths_text(), first);
	free(first);
	load_map(.file = file);
	assert_true(map.topology.n_paths == 200 && noted("200 of the 1560"));

	/* Of all pairs, 2 * (1 + ... + 7) are more than 32 hops apart. None may come twice. */
	load_map(.file = file, .paths = 2000);
	assert_int_equal(map.topology.n_paths, 1560 - 56);
	assert_true(noted("(56 of the 1560 tried)") && noted("Only 1504 pairs"));
	assert_refused(try_map(.file = file, .matrix = file_of("0,1\n0,33\n")),
		       ":2: the path from 0 to 33: its route has more than 32 hops");
}

static void every_protocol_has_room_for_its_header(void **state)
{
	const char *file = line_of(4);
	const struct pv_protocol *protocol;

	(void)state;
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		load_map(.file = file, .protocol = protocol);
		assert_int_equal(map.topology.packet_len, 1500);
		assert_true(map.topology.links[0].mtu > 1500 && map.topology.lab.in_band);
		assert_int_equal(noted("allow_forgeable"), protocol->forgeable != NULL);
		assert_int_equal(
			try_map(.hops = PV_MAX_HOPS, .protocol = protocol, .packet_len = 1000), 0);
		assert_true(map.topology.packet_len >= 1000);
	}
	load_map(.hops = 3, .packet_len = 1000);
	assert_true(map.topology.links[2].mtu == 1500 && map.n_notes == 0);

	protocol = pv_protocol_find("icing", &error);
	load_map(.file = line_of(12), .protocol = protocol, .mtu = 576);
	assert_true(map.topology.links[0].mtu == 576 && noted("too many for the MTU"));
	assert_refused(try_map(.hops = 11, .protocol = protocol, .mtu = 576), "raise its mtu");
	assert_refused(try_map(.file = file, .assignments = (const char *[]){ "colour=red" },
			       .n_assignments = 1),
		       "--set colour=red");
}

static void links_are_set_in_order(void **state)
{
	static const char *const wrong[][2] = {
		{ "delay", "no value" },
		{ "dealy=1ms", "did you mean 'delay'" },
		{ "delay=5", "not a duration" },
		{ "delay=11s", "to 10s" },
		{ "loss=2", "not a share" },
		{ "rate=fast", "unlimited" },
		{ "loss=0,loss=1", "twice" },
		{ "between=src/r1", "changes nothing" },
		{ "between=src,loss=1", "NODE/NODE" },
		{ "between=src/dst,loss=1", "no link" },
	};
	const struct pv_sim_link *link;

	(void)state;
	load_map(.hops = 2, WITH_LINKS("delay=5ms,rate=1G,loss=1%,jitter=2ms,reorder=0.5,queue=7ms",
				       "loss=0,between=dst/r1,rate=unlimited"));
	link = link_at("src/r1");
	assert_true(link->delay_ns == 5 * PV_NS_PER_MS && link->rate_bps == 1e9 &&
		    link->loss == 0.01 && link->jitter_ns == 2 * PV_NS_PER_MS &&
		    link->reorder == 0.5 && link->queue_ns == 7 * PV_NS_PER_MS);
	link = link_at("r1/dst");
	assert_true(link->delay_ns == 5 * PV_NS_PER_MS && link->rate_bps == 0 && link->loss == 0);
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_refused(try_map(.hops = 2, WITH_LINKS(wrong[i][0])), wrong[i][1]);
}

static void a_matrix_is_a_list_or_a_table(void **state)
{
	static const char *const same[] = {
		"source,destination,demand\na,b,1.5\nd,\"e, f\",4.5\n",
		",demand,Target,Source,note\n0,1e0,b,a,\"x\ny\"\n1,1,\"e, f\",d,\n2,2,4,3,\n3,0,z,a,\n",
		"\357\273\277from;to;rate;\r\n\r\n a ; b ;0,5;\r\n;;\r\nd;e, f;1,5;\r\nc;c;9;",
		"# Without headings\ra\tb\t1\rd\te-f\t3\r",
		"source,b,\"e, f\"\na,1,\nd,NaN,3\n",
	};
	static const char *const wrong[][2] = {
		{ "", "no demand" },
		{ "a b 1\n", ":1: it has one column" },
		{ "a,b,1\n\na,q,1\n", ":3: there is no node 'q'" },
		{ "a,b,1\nd,e, f,1\n", ":2: the first row has 3 cells" },
		{ "a,b,-1\n", "'-1' is not a demand" },
		{ "a,b,1\na,c,\n", "'' is not a demand" },
		{ "a;b;1,5\na;c;1.200\n", "both points and commas" },
		{ "a,\"b,1\n", "not closed" },
		{ "source,destination,size\na,b,1\n", "no column is called demand" },
		{ "a,z,1\n", ":1: the path from a to z: no links lead there" },
	};
	const char *file = file_of(ring);

	(void)state;
	for (size_t i = 0; i < PV_COUNT(same); i++) {
		load_map(.file = file, .matrix = file_of(same[i]));
		assert_string_equal(paths_text(), "a>b 0.25 d>e-f 0.75");
	}
	for (size_t i = 0; i < PV_COUNT(wrong); i++)
		assert_refused(try_map(.file = file, .matrix = file_of(wrong[i][0])), wrong[i][1]);
	assert_refused(try_map(.file = file, .matrix = file, .paths = 3), "leave out --paths");
}

static void a_lab_keeps_its_paths_and_loses_its_firewalls(void **state)
{
	const char *file = file_of("version: 1\nsites: [a, b, c]\nrouters: [r, s]\n"
				   "links: [[a, r, b, s, a], [b, c]]\nfirewalls: [r]\n"
				   "paths:\n  - {from: a, to: b, via: [r], backups: [{via: [s]}]}\n"
				   "  - {from: c, to: b}\n");

	(void)state;
	/* No firewall could be crossed in this protocol. */
	load_map(.file = file, .protocol = pv_protocol_find("epic-l1", &error));
	assert_string_equal(paths_text(), "a>r>b 0.5 (a>s>b) c>b 0.5");
	assert_true(noted("Firewalls") && link_at("a/s")->delay_ns == PV_NS_PER_MS);
	load_map(.file = file, .matrix = file_of("a,b,7\n"));
	assert_string_equal(paths_text(), "a>r>b 1 (a>s>b) c>b 0");
	assert_refused(try_map(.file = file, .matrix = file_of("a,c,7\n")), "no path from a to c");
	assert_refused(try_map(.file = file, .backups = true), "has its own paths");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(paths_take_the_least_delay_and_backups_keep_apart),
		cmocka_unit_test(the_seed_chooses_the_pairs),
		cmocka_unit_test(every_protocol_has_room_for_its_header),
		cmocka_unit_test(links_are_set_in_order),
		cmocka_unit_test(a_matrix_is_a_list_or_a_table),
		cmocka_unit_test(a_lab_keeps_its_paths_and_loses_its_firewalls),
	};

	return cmocka_run_group_tests(tests, NULL, clear_inputs);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests how GML and GraphML become nodes and links. The graphs here are model-written. */
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "tests/unit/support/inputs.h"

static void assert_node(const char *text, uint32_t index, const char *name, const char *label)
{
	uint32_t found = UINT32_MAX;

	assert_int_equal(pv_sim_map_find_node(&map, text, &found, &error), 0);
	assert_int_equal(found, index);
	assert_string_equal(map.topology.nodes[index].name, name);
	assert_string_equal(map.labels[index], label);
}

static void labels_become_unique_names(void **state)
{
	uint32_t node;

	(void)state;
	load_map(.file = file_of(
			 "\xef\xbb\xbf# A comment with \"a quote\r\ngraph [\r\n"
			 "node [ id 10 label \"St. Louis,  MO\" ]\r\n"
			 "node [ id 11 label \"None\" ] node [ id 12 label \"None\" ]\r\n"
			 "node [ id 13 label \"None-1\" ]\r\n"
			 "node [ id 14 label \"Z&#252;rich &amp; S&atilde;o/\xc5\x81\xf3\x64\" ]\r\n"
			 "node [ id 15 label \"\xe6\x9d\xb1\" ] node [ id 16 label \"all\" ]\r\n"
			 "node [ id 17 ] node [ id 18 label \"-A label that is much longer than "
			 "any name that a node of pathval can have\" ]\r\n"
			 "edge [ source 10 target 11 ] edge [ source 10 target 12 ]\r\n"
			 "edge [ source 10 target 14 ] edge [ source 15 target 16 ]\r\n"
			 "edge [ source 17 target 18 ] ]\r\n"));
	assert_node("St. Louis, MO", 0, "St.Louis-MO", "St. Louis, MO");
	assert_node("None-2", 1, "None-2", "None");
	assert_node("12", 2, "None-3", "None");
	assert_node("None-1", 3, "None-1", "None-1");
	assert_node("14", 4, "Zurich-Sao-Lod", "Zürich & São/Łód");
	assert_node("東", 5, "node-1", "東");
	assert_node("all", 6, "all-1", "all");
	assert_node("17", 7, "17", "17");
	assert_string_equal(map.topology.nodes[8].name, "A-label-that-is-much-longer-than-any-nam");
	assert_ptr_equal(link_at("Zürich & São/Łód/St. Louis, MO"), link_at("10/14"));
	assert_refused(pv_sim_map_find_node(&map, "None", &node, &error), "names: None-2 None-3");
	assert_refused(pv_sim_map_find_node(&map, "St.Luis-MO", &node, &error), "St.Louis-MO");
	assert_refused(pv_sim_map_find_link(&map, "None-2/None-3", &node, &error),
		       "its neighbors are: St.Louis-MO");
	/* The islands have 4, 1, 2 and 2 nodes. */
	assert_int_equal(map.topology.n_paths, 12 + 2 + 2);
	assert_true(noted("4 islands") && noted("as in None-2 (4 in all)"));
}

static void delays_come_from_attributes_or_coordinates(void **state)
{
	(void)state;
	load_map(.file = file_of(
			 "graph [ node [ id 0 Latitude 60 Longitude 179.5 ]\n"
			 "node [ id 1 Latitude 60.0 Longitude -179.5 ]\n"
			 "node [ id 2 Latitude \"-30\" Longitude 179.5 ]\n"
			 "node [ id 3 Latitude 60 Longitude 179.5 ] node [ id 4 Latitude 0 Longitude 0 ]\n"
			 "node [ id 5 Latitude 91 Longitude 7 ] node [ id 6 Latitude NAN Longitude 7 ]\n"
			 "edge [ source 0 target 1 ] edge [ source 0 target 2 delay \"soon\" ]\n"
			 "edge [ source 0 target 3 ] edge [ source 0 target 4 ]\n"
			 "edge [ source 0 target 5 ] edge [ source 0 target 6 ]\n"
			 "edge [ source 1 target 2 delay 2.5 dist 9 ] edge [ source 1 target 3 dist 300 ]\n"
			 "edge [ source 2 target 3 delay \"70us\" ] ]"));
	/* These are half a degree of the equator, and a quarter of it. */
	assert_int_equal(link_at("0/1")->delay_ns, 278 * PV_NS_PER_US);
	assert_int_equal(link_at("0/2")->delay_ns, 50038 * PV_NS_PER_US);
	assert_int_equal(link_at("0/3")->delay_ns, 10 * PV_NS_PER_US);
	assert_int_equal(link_at("1/2")->delay_ns, 2500 * PV_NS_PER_US);
	assert_int_equal(link_at("1/3")->delay_ns, 1500 * PV_NS_PER_US);
	assert_int_equal(link_at("2/3")->delay_ns, 70 * PV_NS_PER_US);
	for (char link[] = "0/4"; link[2] <= '6'; link[2]++)
		assert_int_equal(link_at(link)->delay_ns, 1500 * PV_NS_PER_US);
	assert_true(noted("for 3 of 9 links, so their default delay is 1.5 ms"));
	assert_true(noted("are ignored (1 in all)"));
}

static void repeated_edges_are_one_link(void **state)
{
	static const char edges[] =
		"node [ id 0 ] node [ id 1 ] node [ id 2 ] node [ id 3 ]\n"
		"edge [ source 0 target 1 LinkSpeedRaw 1e9 delay 3 ]\n"
		"edge [ source 1 target 0 LinkSpeedRaw 2e9 delay 2 ]\n"
		"edge [ source 1 target 1 ] edge [ source 1 target 2 bw 10 ]\n"
		"edge [ source 2 target 3 bw \"1 Gbit\" ] edge [ source 2 target 3 ]";
	char text[512];

	(void)state;
	for (int directed = 0; directed <= 1; directed++) {
		snprintf(text, sizeof(text), "graph [ directed %d %s ]", directed, edges);
		load_map(.file = file_of(text));
		assert_int_equal(map.topology.n_links, 3);
		assert_int_equal(link_at("0/1")->delay_ns, 2 * PV_NS_PER_MS);
		assert_true(link_at("0/1")->rate_bps == (directed ? 2e9 : 3e9));
		assert_true(link_at("1/2")->rate_bps == 1e7 && link_at("2/3")->rate_bps == 0);
		assert_true(noted(directed ? "merged with it (1 in" : "merged with it (2 in"));
		assert_int_equal(link_at("0/1")->queue_ns, 50 * PV_NS_PER_MS);
		assert_int_equal(link_at("1/2")->queue_ns, 76800 * PV_NS_PER_US);
		assert_true(noted("to itself") && noted("is directed") == directed);
	}
}

static const char graphml[] =
	"\n<?xml version='1.0' encoding='utf-8'?>\n"
	"<graphml xmlns='http://graphml.graphdrawing.org/xmlns'>\n"
	"<key id='a' for='node' attr.name='label' attr.type='string'/>\n"
	"<key id='b' for='node' attr.name='lat' attr.type='integer'/>\n"
	"<key id='c' for='node' attr.name='lat' attr.type='double'/>\n"
	"<key id='d' for='node' attr.name=\"lon\" attr.type=\"double\"><default>5</default></key>\n"
	"<key id='e' for='edge' attr.name='capacity' attr.type='long'/>\n"
	"<graph edgedefault='undirected'>\n"
	"<node id='n0'><data key='a'>Köln</data><data key='b'>10</data></node>\n"
	"<node id='A &amp; B'><data key='c'>11.0</data></node>\n"
	"<node id='n2'><data key='c'>None</data></node>\n"
	"<edge source='n0' target='A &amp; B'><data key='e'>2500000</data></edge>\n"
	"<edge source='n0' target='n2'/></graph></graphml>\n";

static void what_networkx_and_gephi_write_loads(void **state)
{
	const char *packed = file_of("");
	gzFile out = gzopen(packed, "w");

	(void)state;
	gzputs(out, graphml);
	gzclose(out);
	for (int i = 0; i < 2; i++) {
		load_map(.file = i == 0 ? file_of(graphml) : packed);
		assert_node("n0", 0, "Koln", "Köln");
		assert_node("A & B", 1, "A-B", "A & B");
		assert_int_equal(link_at("Köln/A-B")->delay_ns, 556 * PV_NS_PER_US);
		assert_true(link_at("Köln/A-B")->rate_bps == 2.5e6 && noted("for 1 of 2 links"));
	}
	assert_int_equal(truncate(packed, 100), 0);
	assert_refused(try_map(.file = packed), "cut short");

	load_map(.file = file_of("graph\n[ Creator Gephi\n node [ id \"a b\" graphics [ id 1 ] ]\n"
				 "node [ id 6773333337 label x ] node [ id n2 ]\n"
				 "edge [ id e source \"a b\" target \"6773333337\" ] ]"));
	assert_string_equal(paths_text(), "a-b>x 0.5 x>a-b 0.5");
	assert_node("6773333337", 1, "x", "x");
}

static void broken_files_are_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "", "it is empty" },
		{ "<!DOCTYPE html><html>", "not GraphML" },
		{ "graph [\nnode [ id 1 ]\nnode [ id 2 ", "line 3" },
		{ "graph [ node [ id 1 ] node [ id 1 ] ]", "not valid GML" },
		{ "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "not valid GML" },
		{ "graph [ node [ id 1 ] ]", "needs two nodes" },
		{ "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 1 ] ]", "no edge" },
	};

	(void)state;
	for (size_t i = 0; i < PV_COUNT(cases); i++) {
		const char *file = file_of(cases[i][0]);

		assert_refused(try_map(.file = file), cases[i][1]);
		assert_memory_equal(error.message, file, strlen(file));
	}
	assert_refused(try_map(.file = file_with(graphml,
						 strlen(graphml) - strlen("</graph></graphml>\n"))),
		       "not valid GraphML");
	assert_refused(try_map(.file = "/nonexistent.gml"), "/nonexistent.gml");
}

/* The hub has more links than a node has ports. */
static void a_hub_with_many_links_loads(void **state)
{
	char text[8192], *end = stpcpy(text, "graph [ node [ id 0 ]");

	(void)state;
	for (int i = 1; i <= 2 * PV_MAX_PORTS; i++)
		end += sprintf(end, " node [ id %d ] edge [ source 0 target %d ]", i, i);
	stpcpy(end, " ]");
	load_map(.file = file_of(text), .paths = 1000);
	assert_int_equal(map.topology.nodes[0].n_paths, 1000);
}

static void published_topologies_load(void **state)
{
	char pattern[PATH_MAX];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s/*.{gml,graphml}", (const char *)*state);
	assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		load_map(.file = found.gl_pathv[i], .backups = true);
	globfree(&found);
}

int main(void)
{
	char *folder = getenv("PATHVAL_TEST_TOPOLOGIES");
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(labels_become_unique_names),
		cmocka_unit_test(delays_come_from_attributes_or_coordinates),
		cmocka_unit_test(repeated_edges_are_one_link),
		cmocka_unit_test(what_networkx_and_gephi_write_loads),
		cmocka_unit_test(broken_files_are_refused),
		cmocka_unit_test(a_hub_with_many_links_loads),
		cmocka_unit_test_prestate(published_topologies_load, folder),
	};

	/* The last test exists only where there is such a folder. */
	return _cmocka_run_group_tests("graphs", tests, PV_COUNT(tests) - (folder == NULL), NULL,
				       clear_inputs);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the files and the one map that the tests of the simulator's inputs work on. */
#include <sodium.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lab/lab_print.h"
#include "tests/unit/support/inputs.h"

struct pv_sim_map map;
struct pv_error error;

static struct {
	int fd;
	char path[32];
} files[128];
static size_t n_files;

const char *file_with(const void *bytes, size_t len)
{
	const int fd = memfd_create("input", 0);

	assert_true(n_files < PV_COUNT(files));
	assert_int_equal(write(fd, bytes, len), len);
	files[n_files].fd = fd;
	snprintf(files[n_files].path, sizeof(files->path), "/proc/self/fd/%d", fd);
	return files[n_files++].path;
}

int try_map_with(struct pv_sim_map_settings settings)
{
	pv_sim_map_clear(&map);
	return pv_sim_map_load(&map, &settings, &error);
}

/* Returns the network file, with a made-up key for each node. The caller frees its data. */
static struct pv_file network_file(void)
{
	struct pv_public_key *keys = calloc(map.topology.n_nodes, sizeof(*keys));
	uint8_t secret[crypto_sign_SECRETKEYBYTES];
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);

	assert_true(keys != NULL && sodium_init() >= 0);
	for (size_t i = 0; i < map.topology.n_nodes; i++)
		crypto_sign_keypair((uint8_t *)&keys[i], secret);
	pv_lab_print_network(out, &map.topology, keys);
	fclose(out);
	free(keys);
	return (struct pv_file){ "network.yaml", text, len };
}

static struct pv_config *config_of(uint32_t node, struct pv_file network,
				   const struct pv_config *first)
{
	struct pv_config *config;
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);

	pv_lab_print_node(out, &map.topology, node);
	fclose(out);
	if (pv_config_read(
		    &config, "node.yaml",
		    &(struct pv_load_options){
			    .files = { (struct pv_file[]){ { "node.yaml", text, len }, network },
				       2 },
			    .running = first != NULL ? &first->network : NULL,
			    .keep_deleted = first != NULL },
		    &error) < 0)
		fail_msg("%s", error.message);
	free(text);
	return config;
}

void load_map_with(struct pv_sim_map_settings settings)
{
	struct pv_config *first = NULL;
	struct pv_file network;

	if (try_map_with(settings) < 0)
		fail_msg("%s", error.message);
	network = network_file();
	for (uint32_t i = 0; i < map.topology.n_nodes; i++) {
		struct pv_config *config =
			map.topology.nodes[i].n_paths != 0 ? config_of(i, network, first) : NULL;

		if (first == NULL)
			first = config;
		else
			pv_config_free(config);
	}
	pv_config_free(first);
	free((void *)network.data);
}

void assert_refused(int ret, const char *part)
{
	if (ret >= 0 || strstr(error.message, part) == NULL)
		fail_msg("wanted '%s', and got %d: %s", part, ret, ret < 0 ? error.message : "");
}

bool noted(const char *part)
{
	for (size_t i = 0; i < map.n_notes; i++)
		if (strstr(map.notes[i], part) != NULL)
			return true;
	return false;
}

const struct pv_sim_link *link_at(const char *text)
{
	uint32_t link = 0;

	if (pv_sim_map_find_link(&map, text, &link, &error) < 0)
		fail_msg("%s", error.message);
	return &map.links[link];
}

const char *paths_text(void)
{
	static char text[1 << 14];
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (size_t i = 0; i < map.topology.n_paths; i++) {
		const struct pv_topo_path *path = &map.topology.paths[i];

		fprintf(out, "%s%s", i == 0 ? "" : " ", path->backup ? "(" : "");
		for (unsigned int hop = 0; hop <= path->hops; hop++)
			fprintf(out, "%s%s", hop == 0 ? "" : ">",
				map.topology.nodes[path->node[hop]].name);
		fprintf(out, path->backup && map.demands[i] == 0 ? ")" : " %.3g", map.demands[i]);
	}
	fclose(out);
	return text;
}

int clear_inputs(void **state)
{
	(void)state;
	pv_sim_map_clear(&map);
	while (n_files > 0)
		close(files[--n_files].fd);
	return 0;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a lab's keys and configuration, and provisions it like any other network. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lab/lab_files.h"
#include "lab/lab_print.h"
#include "lab/wiring.h"
#include "network/key_file.h"
#include "provision/provision.h"
#include "util/file.h"

/* The files that each node has. */
enum {
	KEY,
	CONFIG,
	SESSIONS,
	KINDS
};

struct files {
	/*
	 * The paths of the nodes' files, by kind and node, then of the network file and the wiring.
	 */
	char **path;
	size_t count;
	struct pv_public_key *keys;
};

/* Adds a path to @files, and fails if something exists there already. */
static int add_file(struct files *files, const char *folder, const char *name, const char *suffix,
		    struct pv_error *error)
{
	struct stat info;
	char *path;

	if (asprintf(&path, "%s/%s.%s", folder, name, suffix) < 0)
		return pv_fail_memory(error);
	files->path[files->count++] = path;
	if (lstat(path, &info) == 0)
		return pv_fail(
			error, EEXIST,
			"%s exists already, and a lab replaces no file; choose another folder",
			path);
	return 0;
}

/* Lists the paths of all the lab's files, before any is written. */
static int name_files(struct files *files, const struct pv_topology *topology, const char *folder,
		      struct pv_error *error)
{
	static const char *const suffixes[KINDS] = { "key", "yaml", "sessions" };
	const size_t n_nodes = topology->n_nodes;
	int ret = 0;

	files->path = calloc(n_nodes * KINDS + 2, sizeof(*files->path));
	files->keys = calloc(n_nodes, sizeof(*files->keys));
	if (files->path == NULL || files->keys == NULL)
		return pv_fail_memory(error);
	for (size_t i = 0; ret == 0 && i < n_nodes * KINDS; i++)
		ret = add_file(files, folder, topology->nodes[i % n_nodes].name,
			       suffixes[i / n_nodes], error);
	if (ret == 0)
		ret = add_file(files, folder, "network", "yaml", error);
	return ret < 0 ? ret : add_file(files, folder, "wiring", "txt", error);
}

static int write_files(const struct files *files, const struct pv_topology *topology,
		       uint64_t now_ns, struct pv_error *error)
{
	const size_t n_nodes = topology->n_nodes;
	char **configs = &files->path[CONFIG * n_nodes], **shared = &files->path[KINDS * n_nodes];
	struct pv_output output;

	for (uint32_t i = 0; i < n_nodes; i++) {
		if (pv_key_file_create(files->path[KEY * n_nodes + i], &files->keys[i], error) <
			    0 ||
		    pv_output_open(&output, configs[i], PV_FILE_NEW, error) < 0)
			return -EIO;
		pv_lab_print_node(output.stream, topology, i);
		if (pv_output_commit(&output, error) < 0)
			return -EIO;
	}
	if (pv_output_open(&output, shared[0], PV_FILE_NEW, error) < 0)
		return -EIO;
	pv_lab_print_network(output.stream, topology, files->keys);
	if (pv_output_commit(&output, error) < 0 ||
	    pv_output_open(&output, shared[1], PV_FILE_NEW, error) < 0)
		return -EIO;
	if (pv_wiring_print(output.stream, topology) < 0) {
		pv_output_discard(&output);
		return pv_fail_memory(error);
	}
	if (pv_output_commit(&output, error) < 0)
		return -EIO;
	if (topology->lab.in_band)
		return 0;
	return pv_provision(configs, n_nodes, now_ns,
			    topology->lab.epochs != 0 ? topology->lab.epochs : PV_DEFAULT_EPOCHS,
			    NULL, error);
}

int pv_topology_write(const struct pv_topology *topology, const char *folder, uint64_t now_ns,
		      struct pv_error *error)
{
	struct files files = { .count = 0 };
	bool undo = false;
	int ret = name_files(&files, topology, folder, error);

	if (ret == 0)
		ret = pv_make_folders(folder, error);
	if (ret == 0) {
		ret = write_files(&files, topology, now_ns, error);
		undo = ret < 0;
	}
	for (size_t i = 0; i < files.count; i++) {
		if (undo)
			unlink(files.path[i]);
		free(files.path[i]);
	}
	free(files.path);
	free(files.keys);
	return ret;
}

int pv_lab_write(const struct pv_lab *lab, const char *folder, uint64_t now_ns,
		 struct pv_error *error)
{
	struct pv_topology topology;
	int ret = pv_topology_of_line(&topology, lab, error);

	if (ret == 0)
		ret = pv_topology_write(&topology, folder, now_ns, error);
	pv_topology_clear(&topology);
	return ret;
}

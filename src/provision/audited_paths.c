/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads and extends the list of audited paths, in the file <audit_log>.paths. */
#include <stdlib.h>
#include <unistd.h>

#include "provision/audited_paths.h"

static const struct pv_json_format format = { "pathval-paths", 1, "list of audited paths",
					      "move it away" };

/* Returns the name of the list's file, which the caller frees, or NULL. */
static char *file_of(const struct pv_config *config)
{
	char *file;

	return asprintf(&file, "%s.paths", config->audit_file) < 0 ? NULL : file;
}

int pv_audited_paths_read(const struct pv_config *config, json_t *records, struct pv_error *error)
{
	char *file = file_of(config);
	json_t *root;
	int ret = file != NULL ? pv_json_read(PV_NO_FILES, file, &format, &root, error)
			       : pv_fail_memory(error);

	if (ret == 0) {
		if (json_array_extend(records, json_object_get(root, "paths")) < 0)
			ret = pv_fail(error, EINVAL, "%s: it is damaged; %s", file, format.cure);
		json_decref(root);
	}
	free(file);
	return ret == -ENOENT ? 0 : ret;
}

int pv_audited_paths_check(const struct pv_config *config, struct pv_error *error)
{
	char *folder = pv_file_beside(config->audit_file, ".");
	json_t *records = json_array();
	int ret = folder != NULL && records != NULL ? pv_audited_paths_read(config, records, error)
						    : pv_fail_memory(error);

	if (ret == 0 && eaccess(folder, W_OK | X_OK) < 0)
		ret = pv_fail(
			error, EACCES,
			"%s.paths: cannot write it: %s; put the log in a folder of the node's",
			config->audit_file, strerror(errno));
	json_decref(records);
	free(folder);
	return ret;
}

/* Returns true if one of @records has the same digest of parameters as @record. */
static bool has(const json_t *records, const json_t *record)
{
	const json_t *each;
	size_t index;

	json_array_foreach(records, index, each)
		if (json_equal(json_object_get(each, "digest"), json_object_get(record, "digest")))
			return true;
	return false;
}

/* Removes the oldest records of @source, until one more makes no more than @most. */
static void make_room(json_t *records, const char *source, size_t most)
{
	size_t kept = 0;

	for (size_t index = json_array_size(records); index-- > 0;) {
		const char *name = pv_session_record_source(json_array_get(records, index));

		if (name != NULL && strcmp(name, source) == 0 && ++kept >= most)
			json_array_remove(records, index);
	}
}

static int add_to_file(const struct pv_config *config, const struct pv_path *path,
		       const struct pv_params *params, struct pv_error *error)
{
	json_t *fields = json_pack("{s:[]}", "paths"), *records = json_object_get(fields, "paths");
	json_t *record = pv_session_record_new(path, params);
	char *file = file_of(config);
	int ret = records != NULL && record != NULL && file != NULL
			  ? pv_audited_paths_read(config, records, error)
			  : pv_fail_memory(error);

	if (ret == 0 && !has(records, record)) {
		make_room(records, path->node[0]->name,
			  config->settings.max_sessions / (path->node[0] == config->self ? 1 : 4));
		ret = json_array_append(records, record) == 0
			      ? pv_json_write(file, &format, fields, 0, error)
			      : pv_fail_memory(error);
	}
	free(file);
	json_decref(record);
	json_decref(fields);
	return ret;
}

int pv_audited_paths_add(const struct pv_config *config, const struct pv_path *path,
			 const struct pv_params *params, struct pv_error *error)
{
	return config->audits_in_memory ? 0 : add_to_file(config, path, params, error);
}

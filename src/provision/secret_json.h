/* SPDX-License-Identifier: BSD-3-Clause */
/* JSON files that hold keys. Each names its format and version. */
#pragma once

#include <jansson.h>

#include "core/params.h"
#include "util/error.h"

struct pv_json_format {
	const char *name;
	int version;
	const char *noun; /* what users call such a file */
	const char *cure; /* for a damaged one */
};

/* Returns -ENOENT if there is no such file. No message quotes it. */
PV_MUST_CHECK int pv_json_read(const char *file, const struct pv_json_format *format, json_t **root,
			       struct pv_error *error);

/* Writes the format's heading and then @fields, which may be NULL if memory ran out. */
PV_MUST_CHECK int pv_json_write(const char *file, const struct pv_json_format *format,
				json_t *fields, unsigned int file_flags, struct pv_error *error);

/* Wipes the strings that only this tree holds, and drops a reference to it. */
void pv_json_free(json_t *json);

/* For up to PV_GRANT_PART_MAX bytes. */
json_t *pv_json_hex(const void *bytes, size_t len);
PV_MUST_CHECK bool pv_json_unhex(const json_t *json, void *bytes, size_t max_len, size_t *len);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Loads the text of a graph file, and tells its format. */
#pragma once

#include <stdbool.h>

#include "util/error.h"

struct pv_graph_text {
	char *bytes; /* unpacked, without a byte-order mark, and with a NUL after them */
	size_t len;
	bool is_xml;
};

/* Returns what pv_graph_read() does. The caller frees text->bytes in any case. */
PV_MUST_CHECK int pv_graph_text_read(struct pv_graph_text *text, const char *file,
				     struct pv_error *error);

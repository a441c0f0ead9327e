/* SPDX-License-Identifier: BSD-3-Clause */
/* Unpacks a graph file, and tells GML from GraphML and from other files by its text and name. */
#include <stdlib.h>

#include "capture/gzip_stream.h"
#include "scenario/graph_text.h"
#include "util/file.h"
#include "util/memory.h"

static const char blanks[] = " \t\r\n";

/* Reads all of @gzip, which may also be a stream that is not compressed. */
static int unpack(struct pv_graph_text *text, struct pv_gzip_stream *gzip, struct pv_error *error)
{
	for (size_t room = 1 << 16; room <= PV_FILE_MAX_LEN; room *= 2) {
		char *larger = realloc(text->bytes, room + 1);

		if (larger == NULL)
			return pv_fail_memory(error);
		text->bytes = larger;
		text->len += pv_gzip_stream_read(gzip, larger + text->len, room - text->len);
		larger[text->len] = '\0';
		if (gzip->trouble != NULL || gzip->cut)
			return pv_fail(error, EIO, "%s; fetch the file again",
				       gzip->cut ? "it is cut short" : gzip->trouble);
		if (text->len < room)
			return 0;
	}
	return pv_fail(error, EFBIG, "it unpacks to %zu MiB or more; take a smaller graph",
		       PV_FILE_MAX_LEN >> 20);
}

static int load(struct pv_graph_text *text, const char *file, struct pv_error *error)
{
	struct pv_gzip_stream gzip;
	FILE *stream;
	char *packed;
	size_t len;
	int ret = pv_file_read(file, 0, &packed, &len, error);

	if (ret < 0)
		return ret;
	if (len == 0) {
		ret = pv_fail(error, EINVAL, "it is empty; give a graph or a lab's topology");
	} else if ((stream = fmemopen(packed, len, "r")) == NULL) {
		ret = pv_fail_memory(error);
	} else {
		ret = pv_gzip_stream_open(&gzip, stream) < 0 ? pv_fail_memory(error)
							     : unpack(text, &gzip, error);
		pv_gzip_stream_close(&gzip);
	}
	pv_secret_free(packed);
	return ret < 0 ? pv_fail_in(error, ret, "%s", file) : 0;
}

/* Returns whether a line of @text has "graph [", outside a comment. */
static bool opens_gml_graph(const char *text)
{
	bool in_comment = false;

	for (const char *at = text; *at != '\0'; at++) {
		in_comment = *at == '#' || (in_comment && *at != '\n');
		if (!in_comment && strncmp(at, "graph", 5) == 0 &&
		    (at == text || strchr(blanks, at[-1]) != NULL) &&
		    at[5 + strspn(at + 5, blanks)] == '[')
			return true;
	}
	return false;
}

static bool has_suffix(const char *file, const char *suffix)
{
	const char *dot = strrchr(file, '.');

	return dot != NULL && strcasecmp(dot, suffix) == 0;
}

int pv_graph_text_read(struct pv_graph_text *text, const char *file, struct pv_error *error)
{
	const char *start;
	int ret;

	*text = (struct pv_graph_text){ .bytes = NULL };
	if (has_suffix(file, ".yaml") || has_suffix(file, ".yml"))
		return 1;
	ret = load(text, file, error);
	if (ret < 0)
		return ret;
	start = pv_text_after_bom(text->bytes);
	/* XML allows nothing before its declaration. GML's lines keep their numbers. */
	text->is_xml = start[strspn(start, blanks)] == '<';
	start += text->is_xml ? strspn(start, blanks) : 0;
	text->len -= (size_t)(start - text->bytes);
	memmove(text->bytes, start, text->len + 1);
	if (text->is_xml && strstr(text->bytes, "graphml") == NULL)
		return pv_fail(error, EINVAL,
			       "%s: this is XML or HTML, but not GraphML; download the graph file "
			       "itself, or convert it to GraphML or GML",
			       file);
	if (strlen(text->bytes) != text->len)
		return pv_fail(error, EINVAL,
			       "%s: this is not plain text; unpack it, or save it in UTF-8", file);
	if (text->is_xml || opens_gml_graph(text->bytes))
		return 0;
	if (has_suffix(file, ".gml") || has_suffix(file, ".graphml"))
		return pv_fail(error, EINVAL,
			       "%s: it has neither GML's 'graph [' nor GraphML's '<graphml>'; "
			       "export the graph again",
			       file);
	return 1;
}

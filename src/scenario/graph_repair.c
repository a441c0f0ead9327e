/* SPDX-License-Identifier: BSD-3-Clause */
/* Replaces single words of a graph file. It checks nothing, which remains igraph's job. */
#include <jansson.h>
#include <string.h>

#include "scenario/graph_repair.h"

#define BLANKS " \t\r\n"

/* Returns the opening quote of the value if @text starts with the XML attribute @name, or NULL. */
static const char *value_of(const char *text, const char *name)
{
	if (strncmp(text, name, strlen(name)) != 0)
		return NULL;
	text += strlen(name);
	text += strspn(text, BLANKS "=");
	return *text == '"' || *text == '\'' ? text : NULL;
}

void pv_graph_repair_graphml(const char *text, FILE *out)
{
	size_t n_names = 0;

	for (const char *at = strstr(text, "attr."); at != NULL; at = strstr(at + 1, "attr.")) {
		const char *type = value_of(at, "attr.type");
		const char *quote = type != NULL ? type : value_of(at, "attr.name");
		const char *end = quote != NULL ? strchr(quote + 1, *quote) : NULL;

		if (end == NULL)
			continue;
		fwrite(text, 1, (size_t)((type != NULL ? quote + 1 : end) - text), out);
		if (type != NULL)
			fputs("string", out);
		else
			fprintf(out, PV_GRAPH_NAME_SUFFIX "%zu", n_names++);
		at = text = end;
	}
	fputs(text, out);
}

struct word {
	const char *start;
	int len;
};

/*
 * Copies the blanks and comments at *@text, and steps over the word, string or bracket after them.
 */
static struct word next_word(const char **text, FILE *out)
{
	const char *start = *text + strspn(*text, BLANKS), *end;

	while (*start == '#') {
		start += strcspn(start, "\r\n");
		start += strspn(start, BLANKS);
	}
	fwrite(*text, 1, (size_t)(start - *text), out);
	if (*start == '"') {
		end = strchrnul(start + 1, '"');
		end += *end == '"';
	} else {
		end = start + (*start == '[' || *start == ']' ? 1 : strcspn(start, BLANKS "[]\""));
	}
	*text = end;
	return (struct word){ start, (int)(end - start) };
}

static bool is(struct word word, const char *text)
{
	return (size_t)word.len == strlen(text) && memcmp(word.start, text, strlen(text)) == 0;
}

/*
 * Prints the number that @numbers has for @id, or a new one. A node keeps its id as an attribute.
 */
static bool put_id(struct word id, bool of_node, json_t *numbers, FILE *out)
{
	if (id.len >= 2 && id.start[0] == '"')
		id = (struct word){ id.start + 1, id.len - 2 };
	if (json_object_getn(numbers, id.start, (size_t)id.len) == NULL &&
	    json_object_setn_new_nocheck(numbers, id.start, (size_t)id.len,
					 json_integer((json_int_t)json_object_size(numbers))) < 0)
		return false;
	fprintf(out, "%lld",
		(long long)json_integer_value(json_object_getn(numbers, id.start, (size_t)id.len)));
	if (of_node)
		fprintf(out, " id" PV_GRAPH_NAME_SUFFIX "0 \"%.*s\"", id.len, id.start);
	return true;
}

static void put_value(struct word key, struct word value, FILE *out)
{
	const char *quote = is(key, "directed") || strchr("\"[]", *value.start) != NULL ? "" : "\"";

	fprintf(out, "%s%.*s%s", quote, value.len, value.start, quote);
}

bool pv_graph_repair_gml(const char *text, FILE *out)
{
	json_t *numbers = json_object();
	struct word key, parent = { "", 0 };
	bool ok = numbers != NULL;
	long depth = 0;

	while (ok && (key = next_word(&text, out)).len != 0) {
		struct word value;
		bool is_id;

		fwrite(key.start, 1, (size_t)key.len, out);
		if (is(key, "]")) {
			depth--;
			continue;
		}
		value = next_word(&text, out);
		is_id = is(parent, "node")
				? is(key, "id")
				: is(parent, "edge") && (is(key, "source") || is(key, "target"));
		if (is(value, "[") && ++depth == 2)
			parent = key;
		if (is_id && depth == 2 && strchr("[]", *value.start) == NULL)
			ok = fputc(' ', out) != EOF && put_id(value, is(key, "id"), numbers, out);
		else
			put_value(key, value, out);
	}
	json_decref(numbers);
	return ok;
}

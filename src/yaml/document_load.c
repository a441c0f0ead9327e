/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds a document's tree from libyaml's events, within limits that no real file comes near. */
#include <stdlib.h>
#include <yaml.h>

#include "util/memory.h"
#include "yaml/document.h"

#define FORMAT_VERSION "1"
#define MAX_DEPTH 16
#define MAX_KEYS 64
#define MAX_ITEMS 500000 /* in one list */
#define MAX_VALUES 8000000

struct loader {
	struct pv_doc *doc;
	yaml_parser_t parser;
	yaml_event_t event;
	const char *text; /* the whole file */
	size_t values;
};

/* Records a byte that libyaml cannot read as text. Libyaml gives its offset, but not its line. */
static void blame_byte(const struct loader *loader)
{
	const yaml_parser_t *parser = &loader->parser;
	const char *text = loader->text;
	struct pv_item place = { .line = 1 };

	/* A lone CR ends a line too. In UTF-16 a zero byte comes between CR and LF. */
	for (size_t i = 0; i < parser->problem_offset; i++)
		place.line += text[i] == '\n' ||
			      (text[i] == '\r' && text[i + 1] != '\n' && text[i + 1] != '\0');
	pv_doc_fail(loader->doc, &place,
		    "this is not valid YAML: %s; save the file as UTF-8, or remove that character",
		    parser->problem);
}

/* Moves to the next event. Returns its type, or YAML_NO_EVENT after a mistake. */
static yaml_event_type_t advance(struct loader *loader)
{
	const yaml_parser_t *parser = &loader->parser;

	yaml_event_delete(&loader->event);
	if (!loader->doc->failed && !yaml_parser_parse(&loader->parser, &loader->event)) {
		struct pv_item place = { .line = (unsigned int)parser->problem_mark.line + 1 };

		if (parser->error == YAML_READER_ERROR)
			blame_byte(loader);
		pv_doc_fail(loader->doc, &place, "this is not valid YAML: %s",
			    parser->problem != NULL ? parser->problem : "out of memory");
		if (parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer[0] == '\t')
			pv_error_append(loader->doc->error, "; indent with spaces, not tabs");
	}
	return loader->event.type;
}

static unsigned int current_line(const struct loader *loader)
{
	return (unsigned int)loader->event.start_mark.line + 1;
}

/* Returns a copy of the present event's text. A mistake is recorded at @place. */
static char *copy_scalar(struct loader *loader, const struct pv_item *place)
{
	const char *value = (const char *)loader->event.data.scalar.value;
	char *copy = strdup(value);

	if (copy == NULL)
		pv_doc_fail(loader->doc, place, "out of memory");
	else if (strlen(value) != loader->event.data.scalar.length)
		pv_doc_fail(loader->doc, place, "the text holds a NUL character; remove it");
	return copy;
}

/* Adds an empty item to @parent and returns it, or returns NULL after a mistake. */
static struct pv_item *append(struct loader *loader, struct pv_item *parent)
{
	size_t count = parent->count;

	if (count == MAX_ITEMS)
		pv_doc_fail(loader->doc, parent, "a list has at most %d items", MAX_ITEMS);
	if (++loader->values > MAX_VALUES)
		pv_doc_fail(loader->doc, parent, "a file has at most %d values", MAX_VALUES);
	if (loader->doc->failed)
		return NULL;
	/* The array doubles whenever the count reaches a power of two. */
	if ((count & (count - 1)) == 0) {
		void *items = reallocarray(parent->items, PV_MAX(2 * count, 1), sizeof(*parent));

		if (items == NULL) {
			pv_doc_fail(loader->doc, parent, "out of memory");
			return NULL;
		}
		parent->items = items;
	}
	parent->items[count] = (struct pv_item){ .line = current_line(loader) };
	return &parent->items[parent->count++];
}

/* Reads the key of @item, the newest entry of @map, and moves on to its value. */
static void load_key(struct loader *loader, const struct pv_item *map, struct pv_item *item)
{
	if (loader->event.type != YAML_SCALAR_EVENT) {
		pv_doc_fail(loader->doc, item, "expected the name of a setting here");
		return;
	}
	item->key = copy_scalar(loader, item);
	if (map->count > MAX_KEYS)
		pv_doc_fail(loader->doc, item, "more than %d settings in one place", MAX_KEYS);
	if (!loader->doc->failed && pv_doc_get(map, item->key) != item)
		pv_doc_fail(loader->doc, item, "it is set on line %u already; remove one",
			    pv_doc_get(map, item->key)->line);
	advance(loader);
}

/* Reads the value that starts at the present event into @item, with all that it contains. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void load_item(struct loader *loader, struct pv_item *item, unsigned int depth)
{
	yaml_event_type_t type = loader->event.type, end;

	if (type == YAML_SCALAR_EVENT) {
		if (loader->event.data.scalar.length != 0) {
			item->type = PV_ITEM_TEXT;
			item->text = copy_scalar(loader, item);
		}
		return;
	}
	if (type == YAML_ALIAS_EVENT)
		pv_doc_fail(loader->doc, item, "aliases are not read; write the value out");
	if (depth > MAX_DEPTH)
		pv_doc_fail(loader->doc, item, "nested more than %d deep", MAX_DEPTH);

	item->type = type == YAML_MAPPING_START_EVENT ? PV_ITEM_MAP : PV_ITEM_LIST;
	end = item->type == PV_ITEM_MAP ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
	while (advance(loader) != end && !loader->doc->failed) {
		struct pv_item *child = append(loader, item);

		if (child == NULL)
			return;
		if (item->type == PV_ITEM_MAP)
			load_key(loader, item, child);
		else
			child->key = item->key;
		if (!loader->doc->failed)
			load_item(loader, child, depth + 1);
	}
}

/* Reads the file's one YAML document into the root. */
static void load_stream(struct loader *loader)
{
	struct pv_doc *doc = loader->doc;

	advance(loader); /* the start of the stream */
	if (advance(loader) != YAML_DOCUMENT_START_EVENT)
		return;
	if (advance(loader) == YAML_NO_EVENT)
		return;
	doc->root.line = current_line(loader);
	load_item(loader, &doc->root, 0);
	advance(loader); /* the end of the document */
	if (advance(loader) != YAML_STREAM_END_EVENT) {
		struct pv_item place = { .line = current_line(loader) };

		pv_doc_fail(doc, &place, "a second YAML document starts here; keep one to a file");
	}
}

/* Records a mistake unless the root is a map with the version that this release reads. */
static void check_version(struct pv_doc *doc)
{
	const struct pv_item *item;
	const char *version;

	if (doc->root.type != PV_ITEM_MAP)
		pv_doc_fail(doc, &doc->root,
			    "this is not a pathval configuration, which starts with 'version: %s'",
			    FORMAT_VERSION);
	item = pv_doc_need(doc, &doc->root, "version");
	version = pv_doc_text(doc, item);
	if (version != NULL && strcmp(version, FORMAT_VERSION) != 0)
		pv_doc_fail(
			doc, item,
			"this release reads version %s, not '%s'; correct it, or upgrade pathval",
			FORMAT_VERSION, version);
}

/*
 * Adds the line of the first no-break space to the message. Text pasted from a web page has such
 * characters. They look like spaces, and libyaml fails only some lines later.
 */
static void point_out_no_break_space(const char *text, struct pv_error *error)
{
	unsigned int line = 1;
	bool in_comment = false;

	for (const char *at = text; *at != '\0'; at++) {
		line += *at == '\n';
		in_comment = *at == '#' || (in_comment && *at != '\n');
		if (!in_comment && strncmp(at, "\xc2\xa0", 2) == 0) {
			pv_error_append(
				error, "; line %u has a no-break space, so type a plain one", line);
			return;
		}
	}
}

void pv_doc_open(struct pv_doc *doc, struct pv_files files, const char *file,
		 struct pv_error *error)
{
	struct loader loader = { .doc = doc };
	size_t len;
	char *text;

	*doc = (struct pv_doc){ .file = file, .error = error, .root.line = 1 };
	doc->code = pv_files_read(files, file, PV_FILE_TYPED, &text, &len, error);
	if (doc->code < 0) {
		doc->failed = true;
		return;
	}
	loader.text = text;
	doc->digest = pv_text_digest((struct pv_span){ (const uint8_t *)text, len });
	if (yaml_parser_initialize(&loader.parser)) {
		yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text, len);
		load_stream(&loader);
		if (doc->failed)
			point_out_no_break_space(text, error);
		yaml_event_delete(&loader.event);
		yaml_parser_delete(&loader.parser);
	} else {
		pv_doc_fail(doc, &doc->root, "out of memory");
	}
	pv_secret_free(text);
	/* A partial tree may have an entry without a key, so it is freed before anyone reads it. */
	if (!doc->failed)
		check_version(doc);
	if (doc->failed)
		(void)!pv_doc_close(doc);
}

/* Frees what @item holds, but not @item itself or its key. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void free_item(struct pv_item *item)
{
	for (size_t i = 0; i < item->count; i++) {
		if (item->type == PV_ITEM_MAP)
			free(item->items[i].key);
		free_item(&item->items[i]);
	}
	free(item->items);
	free(item->text);
}

int pv_doc_close(struct pv_doc *doc)
{
	free_item(&doc->root);
	doc->root = (struct pv_item){ 0 };
	return doc->failed && doc->code == 0 ? -EINVAL : doc->code;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the parts of a node's file that concern its protocols: options, tags and delegations. */
#include "config/options.h"
#include "config/read.h"
#include "protocols/list.h"
#include "util/nearest.h"

#define MAX_REVOCATIONS 1024

/* Sets the option @name in every protocol that has it as an option of nodes. */
static int parse_node_option(const char *text, const char *name, struct pv_config *config,
			     struct pv_error *error)
{
	const struct pv_protocol *protocol;
	struct pv_nearest nearest = { .typed = name };
	int ret = -ENOENT;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		int result = pv_options_set(&config->options[protocol->id], protocol, PV_SCOPE_NODE,
					    name, text, error);

		if (result == -EINVAL)
			return result;
		ret = PV_MAX(ret, result);
		for (unsigned int at = 0; at < protocol->n_options; at++)
			if (protocol->options[at].scopes & PV_SCOPE_NODE)
				pv_nearest_offer(&nearest, protocol->options[at].name);
	}
	if (ret == 0)
		return 0;
	pv_error_set(error, "no protocol has this option for nodes");
	pv_nearest_suggest(&nearest,
			   "; 'pvctl protocols' shows which belong under the options of a path",
			   error);
	return ret;
}

static int parse_path_option(const char *text, const char *name, struct pv_path *path,
			     struct pv_error *error)
{
	return pv_options_set(&path->options, path->protocol, PV_SCOPE_PATH, name, text, error);
}

/* Sets the block of tags that @path uses at its node called @name. */
static int parse_path_tag(const char *text, const char *name, struct pv_path *path,
			  struct pv_error *error)
{
	uint32_t tag;

	if (!path->protocol->has_tags)
		return pv_fail(error, EINVAL, "%s has no tags; remove them", path->protocol->name);
	if (pv_parse_tag(text, &tag, error) < 0)
		return -EINVAL;
	if ((uint16_t)tag != 0)
		return pv_fail(error, EINVAL,
			       "a tag's low 16 bits come from the link; write 0x%04x0000",
			       tag >> 16);
	for (unsigned int hop = 0; hop <= path->hops; hop++) {
		if (strcmp(path->node[hop]->name, name) == 0) {
			path->block[hop] = (uint16_t)(tag >> 16);
			return 0;
		}
	}
	return pv_fail(error, ENOENT, "that node is not on this path; remove it");
}

void pv_config_read_path_extras(struct pv_path *path, struct pv_doc *doc,
				const struct pv_item *item)
{
	const struct pv_item *options = pv_doc_map(doc, item, "options");
	const struct pv_item *tags = pv_doc_map(doc, item, "tags");

	for (size_t i = 0; options != NULL && i < options->count; i++)
		pv_doc_parse(doc, &options->items[i], parse_path_option, options->items[i].key,
			     path);
	for (size_t i = 0; tags != NULL && i < tags->count; i++)
		pv_doc_parse(doc, &tags->items[i], parse_path_tag, tags->items[i].key, path);
}

static void read_revocations(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *list = pv_doc_get(&doc->root, "revoke"), *item;

	if (pv_doc_count(list) > MAX_REVOCATIONS)
		pv_doc_fail(doc, list, "more than %d; revoke shorter prefixes", MAX_REVOCATIONS);
	config->revocations = pv_doc_array(doc, pv_doc_count(list), sizeof(*config->revocations));
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_revocation *revocation = &config->revocations[config->n_revocations++];

		pv_doc_expect(doc, item, "tags", "generation");
		pv_doc_require(doc, item, "tags", pv_parse_tags, &revocation->prefix);
		revocation->generation = (uint32_t)pv_doc_number(
			doc, pv_doc_get(item, "generation"), 1, UINT32_MAX, 1);
		for (const struct pv_revocation *other = config->revocations; other < revocation;
		     other++)
			if (memcmp(&other->prefix, &revocation->prefix, sizeof(other->prefix)) == 0)
				pv_doc_fail(doc, item,
					    "these tags are listed twice; raise the generation of "
					    "one entry");
	}
}

void pv_config_read_protocols(struct pv_config *config, struct pv_doc *doc)
{
	const struct pv_item *options = pv_doc_map(doc, &doc->root, "options");
	const struct pv_item *files = pv_doc_get(&doc->root, "delegations"), *item;

	for (size_t i = 0; options != NULL && i < options->count; i++)
		pv_doc_parse(doc, &options->items[i], parse_node_option, options->items[i].key,
			     config);
	read_revocations(config, doc);
	config->delegation_files = pv_doc_array(doc, pv_doc_count(files), sizeof(char *));
	PV_FOR_EACH_ITEM(item, doc, files)
		config->delegation_files[config->n_delegation_files++] =
			pv_doc_file_name(doc, item);
}

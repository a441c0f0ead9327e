/* SPDX-License-Identifier: BSD-3-Clause */
/* Derives delegations, and reads and writes their JSON files. */
#include "provision/delegation.h"
#include "config/options.h"
#include "network/key_file.h"
#include "protocols/list.h"
#include "provision/secret_json.h"
#include "util/file.h"
#include "util/memory.h"
#include "util/parse.h"

static const struct pv_json_format format = { "pathval-delegation", 1, "delegation file",
					      "ask for a new one" };

/* Allocates a delegation with room for a key for each of @epochs. Returns NULL on failure. */
static struct pv_delegation *allocate(struct pv_tag_prefix prefix, struct pv_epoch_range epochs,
				      struct pv_error *error)
{
	struct pv_delegation *delegation =
		pv_secret_new(sizeof(*delegation) + epochs.count * sizeof(delegation->keys[0]));

	if (delegation == NULL)
		(void)pv_fail_memory(error);
	else
		*delegation = (struct pv_delegation){ prefix, epochs.first, epochs.count };
	return delegation;
}

struct pv_delegation *pv_delegation_new(const struct pv_protocol *protocol,
					const struct pv_grantor *grantor,
					struct pv_tag_prefix prefix, struct pv_epoch_range epochs,
					struct pv_error *error)
{
	const struct pv_delegation *held = grantor->delegation;
	struct pv_delegation *delegation;

	if (held != NULL && !pv_tag_prefix_covers(held->prefix, prefix)) {
		pv_error_set(error, "it holds only 0x%08x/%u; choose tags within that",
			     held->prefix.tag, held->prefix.len);
		return NULL;
	}
	if (held != NULL && !pv_delegation_trim(held, &epochs)) {
		pv_error_set(error, "it holds no key for these epochs; ask for a new one");
		return NULL;
	}
	delegation = allocate(prefix, epochs, error);
	for (uint32_t i = 0; delegation != NULL && i < epochs.count; i++)
		protocol->setup.delegate(grantor, epochs.first + i, prefix, &delegation->keys[i]);
	return delegation;
}

bool pv_delegation_trim(const struct pv_delegation *delegation, struct pv_epoch_range *epochs)
{
	uint64_t end = PV_MIN(epochs->first + epochs->count,
			      delegation->first_epoch + delegation->n_epochs);

	epochs->first = PV_MAX(epochs->first, delegation->first_epoch);
	epochs->count = end > epochs->first ? (uint32_t)(end - epochs->first) : 0;
	return epochs->count != 0;
}

/* Fills @contents from a file's JSON. Returns false if the file is damaged. */
static bool read_contents(struct pv_delegation_file *contents, json_t *root, struct pv_error *error)
{
	const char *protocol, *node, *key, *tags;
	json_int_t epoch_ns, first;
	struct pv_tag_prefix prefix;
	size_t index, len;
	json_t *keys, *value;

	if (json_unpack(root, "{s:s, s:s, s:s, s:I, s:s, s:I, s:o}", "protocol", &protocol, "node",
			&node, "public_key", &key, "epoch_ns", &epoch_ns, "tags", &tags,
			"first_epoch", &first, "keys", &keys) < 0 ||
	    (uint64_t)first > UINT32_MAX || epoch_ns < (json_int_t)PV_NS_PER_S ||
	    !json_is_array(keys) || pv_parse_name(node, contents->node, error) < 0 ||
	    pv_parse_public_key(key, &contents->key, error) < 0 ||
	    pv_parse_tags(tags, &prefix, error) < 0)
		return false;
	contents->epoch_ns = (uint64_t)epoch_ns;
	contents->protocol = pv_protocol_find(protocol, error);
	if (contents->protocol == NULL || !contents->protocol->has_tags)
		return false;
	contents->delegation = allocate(
		prefix, (struct pv_epoch_range){ (uint64_t)first, (uint32_t)json_array_size(keys) },
		error);
	json_array_foreach(keys, index, value)
		if (contents->delegation == NULL ||
		    !pv_json_unhex(value, &contents->delegation->keys[index], PV_BLOCK_LEN, &len) ||
		    len != PV_BLOCK_LEN)
			return false;
	return contents->delegation != NULL;
}

int pv_delegation_read(struct pv_delegation_file *contents, const char *file,
		       struct pv_error *error)
{
	json_t *root;
	int ret = pv_json_read(PV_NO_FILES, file, &format, &root, error);

	*contents = (struct pv_delegation_file){ 0 };
	if (ret < 0)
		return ret;
	if (!read_contents(contents, root, error)) {
		pv_secret_free(contents->delegation);
		contents->delegation = NULL;
		ret = pv_fail(error, EINVAL, "%s: it is damaged; %s", file, format.cure);
	}
	pv_json_free(root);
	return ret;
}

int pv_delegation_write(const struct pv_delegation_file *contents, const char *file,
			struct pv_error *error)
{
	const struct pv_delegation *delegation = contents->delegation;
	char key[PV_PUBLIC_KEY_TEXT_SIZE];
	json_t *keys = json_array(), *fields;
	int ret = 0;

	for (uint32_t i = 0; i < delegation->n_epochs; i++)
		ret |= json_array_append_new(keys, pv_json_hex(&delegation->keys[i], PV_BLOCK_LEN));
	fields = json_pack(
		"{s:s, s:s, s:s, s:I, s:o, s:I, s:o}", "protocol", contents->protocol->name, "node",
		contents->node, "public_key", pv_format_public_key(key, &contents->key), "epoch_ns",
		(json_int_t)contents->epoch_ns, "tags",
		json_sprintf("0x%08x/%u", delegation->prefix.tag, delegation->prefix.len),
		"first_epoch", (json_int_t)delegation->first_epoch, "keys", keys);
	ret = pv_json_write(file, &format, ret == 0 ? fields : NULL, PV_FILE_NEW, error);
	pv_json_free(fields);
	return ret;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses and formats the options of protocols, and parses tags. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "config/options.h"
#include "util/nearest.h"
#include "util/parse.h"

/* Parses the value of @option: a duration in microseconds, a number, or the index of a word. */
static int parse_value(const struct pv_option *option, const char *text, uint64_t *value,
		       struct pv_error *error)
{
	const char *word = text;
	int found;
	bool on;

	if (option->duration) {
		int ret = pv_parse_duration(text, option->min * PV_NS_PER_US,
					    option->max * PV_NS_PER_US, value, error);

		*value /= PV_NS_PER_US;
		return ret;
	}
	if (option->words == NULL)
		return pv_parse_number(text, option->min, option->max, value, error);
	/* Tools that rewrite YAML turn on and off into true and false. */
	if (pv_parse_switch(text, &on, error) == 0)
		word = on ? "on" : "off";
	found = pv_find_word(word, option->words, pv_count_words(option->words));
	if (found < 0)
		found = pv_parse_word(text, option->words, pv_count_words(option->words),
				      "among its values", error);
	*value = (uint64_t)found;
	return PV_MIN(found, 0);
}

int pv_options_set(struct pv_options *options, const struct pv_protocol *protocol,
		   unsigned int scopes, const char *name, const char *text, struct pv_error *error)
{
	const char *names[PV_MAX_OPTIONS];
	size_t n_names = 0;

	for (unsigned int i = 0; i < protocol->n_options; i++) {
		const struct pv_option *option = &protocol->options[i];
		uint64_t value = 0;

		if (strcasecmp(name, option->name) != 0)
			continue;
		if (!(option->scopes & scopes))
			return pv_fail(error, ENOENT, "this option belongs under the options of %s",
				       scopes == PV_SCOPE_PATH ? "each node" : "a path");
		if (parse_value(option, text, &value, error) < 0)
			return -EINVAL;
		options->deltas[i] = (uint32_t)value ^ option->preset;
		return 0;
	}
	pv_error_set(error, "%s has no option '%s'", protocol->name, name);
	for (unsigned int i = 0; i < protocol->n_options; i++)
		if (protocol->options[i].scopes & scopes)
			names[n_names++] = protocol->options[i].name;
	pv_error_offer(error, name, "it has:", names, n_names);
	return -ENOENT;
}

const char *pv_option_text(char buffer[PV_OPTION_TEXT_SIZE], const struct pv_option *option,
			   uint32_t value)
{
	if (option->words != NULL)
		return option->words[value];
	if (option->duration && value % 1000 == 0)
		snprintf(buffer, PV_OPTION_TEXT_SIZE, "%" PRIu32 "ms", value / 1000);
	else
		snprintf(buffer, PV_OPTION_TEXT_SIZE, "%" PRIu32 "%s", value,
			 option->duration ? "us" : "");
	return buffer;
}

const char *pv_options_text(char buffer[PV_OPTION_TEXT_SIZE], const struct pv_options *options,
			    const struct pv_protocol *protocol, unsigned int index)
{
	return pv_option_text(buffer, &protocol->options[index],
			      pv_option_value(protocol->options, options, index));
}

static const size_t tag_len = sizeof("0x12345678") - 1;

static bool starts_with_tag(const char *text)
{
	return strncasecmp(text, "0x", 2) == 0 &&
	       2 + strspn(text + 2, "0123456789abcdefABCDEF") == tag_len;
}

int pv_parse_tag(const char *text, uint32_t *out, struct pv_error *error)
{
	if (!starts_with_tag(text) || text[tag_len] != '\0')
		return pv_fail(error, EINVAL,
			       "'%s' is not a tag of eight hex digits, like 0x80010000", text);
	*out = (uint32_t)strtoul(text, NULL, 16);
	return 0;
}

int pv_parse_tags(const char *text, struct pv_tag_prefix *out, struct pv_error *error)
{
	uint64_t len;

	if (!starts_with_tag(text) || text[tag_len] != '/' ||
	    pv_parse_number(text + tag_len + 1, 0, PV_TAG_BITS, &len, error) < 0)
		return pv_fail(error, EINVAL,
			       "'%s' is not eight hex digits and a length, like 0x80010000/16",
			       text);
	*out = (struct pv_tag_prefix){ (uint32_t)strtoul(text, NULL, 16), (unsigned int)len };
	if ((out->tag & ~pv_tag_mask(out->len)) != 0)
		return pv_fail(error, EINVAL,
			       "'%s' has bits set past its length; did you mean 0x%08x/%u?", text,
			       out->tag & pv_tag_mask(out->len), out->len);
	return 0;
}

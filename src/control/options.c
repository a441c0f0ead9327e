/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "nearest.h"
#include "options.h"
#include "parse.h"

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
		options->changes[i] = (uint32_t)value ^ option->preset;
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

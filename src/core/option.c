/* SPDX-License-Identifier: BSD-3-Clause */
#include <strings.h>

#include "option.h"
#include "protocol.h"

static int choose(const struct pv_option *option, const char *word, uint8_t *value,
		  struct pv_error *error)
{
	for (uint8_t i = 0; option->words[i] != NULL; i++) {
		if (strcasecmp(word, option->words[i]) == 0) {
			*value = i;
			return 0;
		}
	}
	pv_error_set(error, "%s cannot be '%s'; use one of:", option->name, word);
	for (size_t i = 0; option->words[i] != NULL; i++)
		pv_error_append(error, " %s", option->words[i]);
	return -EINVAL;
}

int pv_options_set(struct pv_options *options, const struct pv_protocol *protocol, const char *name,
		   const char *word, struct pv_error *error)
{
	for (unsigned int i = 0; i < protocol->n_options; i++)
		if (strcasecmp(name, protocol->options[i].name) == 0)
			return choose(&protocol->options[i], word, &options->value[i], error);

	pv_error_set(error, "%s has no option '%s'; it has%s", protocol->name, name,
		     protocol->n_options == 0 ? " none" : ":");
	for (unsigned int i = 0; i < protocol->n_options; i++)
		pv_error_append(error, " %s", protocol->options[i].name);
	return -ENOENT;
}

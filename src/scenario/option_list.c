/* SPDX-License-Identifier: BSD-3-Clause */
/* Splits a list of KEY=VALUE, and parses its times. */
#include <string.h>

#include "scenario/option_list.h"

int pv_sim_split_list(char *text, const char *const keys[], size_t n, const char *what,
		      const char *values[], struct pv_error *error)
{
	while (text != NULL) {
		char *value = strsep(&text, ",");
		const char *name = strsep(&value, "=");
		int key;

		name += strspn(name, " ");
		if (value == NULL)
			return pv_fail(error, EINVAL,
				       "'%s' has no value; write a list of KEY=VALUE", name);
		key = pv_parse_word(name, keys, n, what, error);
		if (key < 0)
			return key;
		if (values[key] != NULL)
			return pv_fail(error, EINVAL, "it has %s twice; give '%s' once", keys[key],
				       keys[key]);
		values[key] = value;
	}
	return 0;
}

int pv_sim_parse_time(const char *text, uint64_t max_ns, uint64_t *out_ns, struct pv_error *error)
{
	return pv_parse_duration(strcmp(text, "0") == 0 ? "0s" : text, 0, max_ns, out_ns, error);
}

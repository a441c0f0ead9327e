/* SPDX-License-Identifier: BSD-3-Clause */
/* Searches the user's EAL arguments for options, and merges them with pathval's defaults. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dataplane/eal/devargs.h"
#include "dataplane/eal/eal_args.h"

/* The limit leaves room for one more argument and for the final NULL. */
#define MAX_ARGS(args) ((int)PV_COUNT((args)->argv) - 2)

void pv_eal_args_init(struct pv_eal_args *args, char **given, int n_given)
{
	*args = (struct pv_eal_args){ .given = given, .n_given = n_given };
	pv_eal_args_add(args, "", "%s", program_invocation_short_name);
}

void pv_eal_args_clear(struct pv_eal_args *args)
{
	while (args->argc > 0)
		free(args->argv[--args->argc]);
}

/*
 * Returns true if @argument is the option in the first @len bytes of @option. A value may follow a
 * short option directly, and a long one after "=".
 */
static bool is_option(const char *argument, const char *option, size_t len)
{
	return strncmp(argument, option, len) == 0 &&
	       (option[1] != '-' || argument[len] == '\0' || argument[len] == '=');
}

bool pv_eal_args_have(const struct pv_eal_args *args, const char *options)
{
	for (size_t len; *options != '\0'; options += len + strspn(options + len, " ")) {
		len = strcspn(options, " ");
		for (int i = 0; i < args->n_given; i++)
			if (is_option(args->given[i], options, len))
				return true;
	}
	return false;
}

/* Returns the value of the user's argument @i if that argument is @option, or else "". */
static const char *value_of(const struct pv_eal_args *args, int i, const char *option)
{
	const char *argument = args->given[i];
	const size_t len = strlen(option);

	if (!is_option(argument, option, len))
		return "";
	if (argument[len] != '\0')
		return argument + len + (argument[len] == '=');
	return i + 1 < args->n_given ? args->given[i + 1] : "";
}

bool pv_eal_args_allow_nic(const struct pv_eal_args *args)
{
	for (int i = 0; i < args->n_given; i++)
		if (pv_device_is_pci(value_of(args, i, "-a")) ||
		    pv_device_is_pci(value_of(args, i, "--allow")))
			return true;
	return false;
}

void pv_eal_args_add(struct pv_eal_args *args, const char *options, const char *format, ...)
{
	va_list values;

	if (pv_eal_args_have(args, options) || args->argc > MAX_ARGS(args))
		return;
	va_start(values, format);
	if (vasprintf(&args->argv[args->argc], format, values) < 0)
		args->failed = true;
	else
		args->argc++;
	va_end(values);
}

int pv_eal_args_finish(const struct pv_eal_args *args, char **argv, struct pv_error *error)
{
	int argc = args->argc;

	if (args->failed)
		return pv_fail_memory(error);
	if (argc + args->n_given > MAX_ARGS(args))
		return pv_fail(error, E2BIG, "more than %d arguments for DPDK", MAX_ARGS(args));
	memcpy(argv, args->argv, (size_t)argc * sizeof(*argv));
	for (int i = 0; i < args->n_given; i++)
		argv[argc++] = args->given[i];
	argv[argc] = NULL;
	return argc;
}

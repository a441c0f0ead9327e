/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses a return path: the one that is named, or else the peer's only primary path. */
#include "provision/return_path.h"

int pv_return_offer(struct pv_return_choice *choice, const char *name, bool backup,
		    struct pv_error *error)
{
	const struct pv_path *wanted = choice->wanted;

	choice->other = name;
	if (wanted->name[0] != '\0' && strcmp(name, wanted->name) != 0)
		return 0;
	if (choice->chosen != NULL && backup)
		return 0;
	if (choice->chosen != NULL && !choice->chosen_is_backup)
		return pv_fail(error, EINVAL,
			       "%s has several paths to this node; say which takes the traffic "
			       "back, as in 'return_path: %s'",
			       wanted->node[0]->name, choice->chosen);
	choice->chosen = name;
	choice->chosen_is_backup = backup;
	return 1;
}

int pv_return_check(const struct pv_return_choice *choice, struct pv_error *error)
{
	if (choice->chosen != NULL || choice->other == NULL)
		return 0;
	return pv_fail(error, ENOENT,
		       "return_path: %s has no path '%s' to here; did you mean '%s'?",
		       choice->wanted->node[0]->name, choice->wanted->name, choice->other);
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads and writes the names of roles. */
#include <stdio.h>

#include "network/role.h"

static const char *const role_names[] = { "source", "router", "destination" };

const char *pv_role_name(enum pv_role role)
{
	return role_names[role];
}

const char *pv_format_roles(char text[PV_ROLES_TEXT_SIZE], unsigned int roles)
{
	size_t len = 0;

	text[0] = '\0';
	PV_FOR_EACH_BIT(role, roles) {
		const char *const joint = roles >> role == 1 ? " and " : ", ";

		len += (size_t)snprintf(text + len, PV_ROLES_TEXT_SIZE - len, "%s%s",
					len == 0 ? "" : joint, role_names[role]);
	}
	return text;
}

int pv_parse_role(const char *text, enum pv_role *role, struct pv_error *error)
{
	const int found = pv_parse_word(text, role_names, PV_COUNT(role_names), "a role", error);

	if (found < 0)
		return found;
	*role = (enum pv_role)found;
	return 0;
}

/* Adds the role called @name to the mask @roles, in the form of a parser. */
static int add_role(const char *name, unsigned int *roles, struct pv_error *error)
{
	enum pv_role role;

	if (pv_parse_role(name, &role, error) < 0)
		return -EINVAL;
	if (*roles & PV_ROLE_BIT(role))
		return pv_fail(error, EINVAL, "%s is listed twice; remove one", role_names[role]);
	*roles |= PV_ROLE_BIT(role);
	return 0;
}

unsigned int pv_roles_read(struct pv_doc *doc, const struct pv_item *map)
{
	const struct pv_item *list = pv_doc_need(doc, map, "role"), *item;
	unsigned int roles = 0;

	PV_FOR_EACH_ITEM(item, doc, list)
		pv_doc_parse(doc, item, add_role, &roles);
	return roles;
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* The roles that a node has on a path. A node may have several, on different paths. */
#pragma once

#include "network/path.h"

enum pv_role {
	PV_ROLE_SOURCE,
	PV_ROLE_ROUTER,
	PV_ROLE_DESTINATION,
};

#define PV_ROLE_BIT(role) (1U << (role))

/* The roles in which a node judges paths by its policy. */
#define PV_POLICY_ROLES (PV_ROLE_BIT(PV_ROLE_ROUTER) | PV_ROLE_BIT(PV_ROLE_DESTINATION))

#define PV_ROLES_TEXT_SIZE sizeof("source, router and destination")

/* Returns the role of node @hop of a path that has @hops. */
static inline enum pv_role pv_role_at(unsigned int hop, unsigned int hops)
{
	if (hop == 0)
		return PV_ROLE_SOURCE;
	return hop == hops ? PV_ROLE_DESTINATION : PV_ROLE_ROUTER;
}

const char *pv_role_name(enum pv_role role);

/* Writes the mask @roles into @text, as in "source and destination", and returns @text. */
const char *pv_format_roles(char text[PV_ROLES_TEXT_SIZE], unsigned int roles);

/* Parses the name of a role, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_parse_role(const char *text, enum pv_role *role, struct pv_error *error);

/* Reads the setting 'role' of @map, which is one role or a list, and returns it as a mask. */
unsigned int pv_roles_read(struct pv_doc *doc, const struct pv_item *map);

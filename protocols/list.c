/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds the tables of all protocols that were built in, and looks them up. */
#include <strings.h>

#include "protocols/list.h"
#include "util/nearest.h"

/* The build defines PV_PROTOCOL_TABLES(X), from what the folders in meson.build contribute. */
#define DECLARE(table) extern const struct pv_protocol table;
#define ADDRESS(table) &(table),

PV_PROTOCOL_TABLES(DECLARE)

static const struct pv_protocol *const protocols[] = { PV_PROTOCOL_TABLES(ADDRESS) };

const struct pv_protocol *pv_protocol_at(unsigned int index)
{
	return index < PV_COUNT(protocols) ? protocols[index] : NULL;
}

const struct pv_protocol *pv_protocol_find(const char *name, struct pv_error *error)
{
	const char *names[PV_COUNT(protocols)];

	for (size_t i = 0; i < PV_COUNT(protocols); i++) {
		if (strcasecmp(name, protocols[i]->name) == 0)
			return protocols[i];
		names[i] = protocols[i]->name;
	}
	pv_error_set(error, "there is no protocol '%s'", name);
	pv_error_offer(error, name, "use one of:", names, PV_COUNT(names));
	return NULL;
}

const struct pv_protocol *pv_protocol_with_id(uint64_t id)
{
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
		if (protocol->id == id)
			break;
	return protocol;
}

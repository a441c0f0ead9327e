/* SPDX-License-Identifier: BSD-3-Clause */
#include <strings.h>

#include "atomos/atomos.h"
#include "epic/epic.h"
#include "icing/icing.h"
#include "list.h"
#include "nearest.h"
#include "opt/opt.h"
#include "symphony/symphony.h"

static const struct pv_protocol *const protocols[] = {
	&pv_epic_l0, &pv_epic_l1,  &pv_epic_l2,	    &pv_epic_l3,   &pv_epic_l4,
	&pv_opt,     &pv_opt_ext,  &pv_opt_origin,  &pv_opt_trace, &pv_opt_retro,
	&pv_icing,   &pv_symphony, &pv_symphony_pr, &pv_atomos,	   &pv_atomos_sas,
};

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

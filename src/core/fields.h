/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The cursor with which a protocol's dissect() takes a header apart for people to read. Dissection
 * verifies nothing and trusts no length.
 */
#pragma once

#include <stdbool.h>

#include "core/header.h"

#define PV_NO_HOP (-1)

enum pv_field_form {
	PV_FIELD_NUMBER,
	PV_FIELD_BYTES,
	PV_FIELD_STAMP,
};

struct pv_fields {
	const struct pv_header *common; /* whose number of hops is in range */
	struct pv_span left;		/* the bytes that have not been shown yet */
	bool cut;			/* the packet has ended inside a field */
	int hop;			/* that the next fields belong to, or PV_NO_HOP */
	void (*show)(const struct pv_fields *fields, const char *name, enum pv_field_form form,
		     struct pv_span value);
	void *context;
};

/* Shows the next @len bytes as a field. Returns the first of them, or 0 if the packet is cut. */
static inline uint8_t pv_fields_take(struct pv_fields *fields, const char *name,
				     enum pv_field_form form, size_t len)
{
	const struct pv_span value = { fields->left.data, len };

	fields->cut |= len > fields->left.len;
	if (fields->cut || len == 0)
		return 0;
	fields->left = (struct pv_span){ value.data + len, fields->left.len - len };
	fields->show(fields, name, form, value);
	return value.data[0];
}

/* SPDX-License-Identifier: BSD-3-Clause */
/* Protocol options as text. */
#pragma once

#include "core/protocol.h"

#define PV_OPTION_TEXT_SIZE 16

/* Returns -ENOENT if the protocol has no such option in any of @scopes, -EINVAL for a wrong value.
 */
PV_MUST_CHECK int pv_options_set(struct pv_options *options, const struct pv_protocol *protocol,
				 unsigned int scopes, const char *name, const char *text,
				 struct pv_error *error);

/* A value of an option, and the present one of option @index. They may be written into @buffer. */
const char *pv_option_text(char buffer[PV_OPTION_TEXT_SIZE], const struct pv_option *option,
			   uint32_t value);
const char *pv_options_text(char buffer[PV_OPTION_TEXT_SIZE], const struct pv_options *options,
			    const struct pv_protocol *protocol, unsigned int index);

/* A tag in hex, and a prefix of tags: 0x80010000 and 0x80010000/16. */
PV_MUST_CHECK int pv_parse_tag(const char *text, uint32_t *out, struct pv_error *error);
PV_MUST_CHECK int pv_parse_tags(const char *text, struct pv_tag_prefix *out,
				struct pv_error *error);

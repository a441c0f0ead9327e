/* SPDX-License-Identifier: BSD-3-Clause */
/* Protocol options and tags as text. */
#pragma once

#include "core/protocol.h"

#define PV_OPTION_TEXT_SIZE 16

/*
 * Sets the option @name of @protocol to @text. Returns 0, -ENOENT if the protocol has no such
 * option in any of @scopes, or -EINVAL for a wrong value.
 */
PV_MUST_CHECK int pv_options_set(struct pv_options *options, const struct pv_protocol *protocol,
				 unsigned int scopes, const char *name, const char *text,
				 struct pv_error *error);

/* Formats @value of @option. Returns @buffer, or a constant string. */
const char *pv_option_text(char buffer[PV_OPTION_TEXT_SIZE], const struct pv_option *option,
			   uint32_t value);

/* Formats the value that option @index has in @options. Returns @buffer, or a constant string. */
const char *pv_options_text(char buffer[PV_OPTION_TEXT_SIZE], const struct pv_options *options,
			    const struct pv_protocol *protocol, unsigned int index);

/* Parses a tag in hex, such as 0x80010000. */
PV_MUST_CHECK int pv_parse_tag(const char *text, uint32_t *out, struct pv_error *error);

/* Parses a prefix of tags, such as 0x80010000/16. */
PV_MUST_CHECK int pv_parse_tags(const char *text, struct pv_tag_prefix *out,
				struct pv_error *error);

/* SPDX-License-Identifier: BSD-3-Clause */
/* Values as people type them. An error says what was expected; the caller says where. */
#pragma once

#include "util/address.h"
#include "util/clock.h"
#include "util/error.h"

/* The room for the name of a node, a path or a port, with its NUL. */
#define PV_NAME_SIZE 64

PV_MUST_CHECK int pv_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *out,
				  struct pv_error *error);

/* A number with a unit: us, ms, s, m, h or d. */
PV_MUST_CHECK int pv_parse_duration(const char *text, uint64_t min_ns, uint64_t max_ns,
				    uint64_t *out_ns, struct pv_error *error);

/* 2030-01-31, or 2030-01-31T12:00:00Z. Both are UTC, unless the second has an offset.
 */
PV_MUST_CHECK int pv_parse_time(const char *text, uint64_t *out_ns, struct pv_error *error);

/* Returns which of the @n words @text is, in any case, or -1. */
int pv_find_word(const char *text, const char *const words[], size_t n);

/* The same, with -EINVAL and an error that says that it is not @what. */
PV_MUST_CHECK int pv_parse_word(const char *text, const char *const words[], size_t n,
				const char *what, struct pv_error *error);

/* Of a list that ends with NULL. */
size_t pv_count_words(const char *const *words);

PV_MUST_CHECK int pv_parse_switch(const char *text, bool *out, struct pv_error *error);

/* Letters, digits, '-', '_' and '.', and one of the first two at the start. So a name needs no
 * quoting anywhere, and no program or spreadsheet takes it for an option or a formula. */
PV_MUST_CHECK int pv_parse_name(const char *text, char out[PV_NAME_SIZE], struct pv_error *error);

PV_MUST_CHECK int pv_parse_mac(const char *text, struct pv_mac *out, struct pv_error *error);

/* One machine's IPv4 or IPv6 address; and the same with the length of its network's prefix. */
PV_MUST_CHECK int pv_parse_ip(const char *text, struct pv_address *out, struct pv_error *error);
PV_MUST_CHECK int pv_parse_subnet(const char *text, struct pv_subnet *out, struct pv_error *error);

PV_MUST_CHECK int pv_parse_prefix(const char *text, struct pv_prefix *out, struct pv_error *error);

#define PV_ADDRESS_TEXT_SIZE 46

/* Returns @text. */
const char *pv_format_address(char text[PV_ADDRESS_TEXT_SIZE], const struct pv_address *address);

#define PV_TIME_TEXT_SIZE 32

/* The inverse of pv_parse_time(). Returns @text. */
const char *pv_format_time(char text[PV_TIME_TEXT_SIZE], uint64_t time_ns);

/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Parsers for values as people type them.
 *
 * A parser takes the text first and the error last, which is the form that pv_doc_parse() calls. It
 * returns 0, or -EINVAL with a message that says what was expected. The caller adds where the text
 * came from.
 */
#pragma once

#include "util/address.h"
#include "util/clock.h"
#include "util/error.h"

/* The room for the name of a node, a path or a port, with its NUL. */
#define PV_NAME_SIZE 64

/* Parses a whole decimal number from @min to @max. */
PV_MUST_CHECK int pv_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *out,
				  struct pv_error *error);

/* Parses a number, which may have a fraction, and a unit: us, ms, s, m, h or d. */
PV_MUST_CHECK int pv_parse_duration(const char *text, uint64_t min_ns, uint64_t max_ns,
				    uint64_t *out_ns, struct pv_error *error);

/* Parses a share from 0 to 1, which is written as a fraction, 0.1, or a percentage, 10%. */
PV_MUST_CHECK int pv_parse_share(const char *text, double *out, struct pv_error *error);

/* Parses bits a second, with an optional prefix and unit, as in 64000, 2.5G or 100Mbit/s. */
PV_MUST_CHECK int pv_parse_bit_rate(const char *text, double *out_bps, struct pv_error *error);

/* Parses 2030-01-31 or 2030-01-31T12:00:00Z. Times are in UTC unless they have an offset. */
PV_MUST_CHECK int pv_parse_time(const char *text, uint64_t *out_ns, struct pv_error *error);

/* Returns the index of @text among the @n @words, ignoring case, or -1. */
int pv_find_word(const char *text, const char *const words[], size_t n);

/* Returns the index of @text among @words, or -EINVAL with a message that it is not @what. */
PV_MUST_CHECK int pv_parse_word(const char *text, const char *const words[], size_t n,
				const char *what, struct pv_error *error);

/* Counts the words of a list that ends with NULL. */
size_t pv_count_words(const char *const *words);

/* Parses on, true or yes, and off, false or no. */
PV_MUST_CHECK int pv_parse_switch(const char *text, bool *out, struct pv_error *error);

/*
 * Parses a name of letters, digits, '-', '_' and '.' that starts with a letter or a digit. Such a
 * name needs no quoting anywhere, and no program or spreadsheet takes it for an option or a
 * formula.
 */
PV_MUST_CHECK int pv_parse_name(const char *text, char out[PV_NAME_SIZE], struct pv_error *error);

PV_MUST_CHECK int pv_parse_mac(const char *text, struct pv_mac *out, struct pv_error *error);

/* Parses a unicast IPv4 or IPv6 address. IPv4's loopback addresses pass too. */
PV_MUST_CHECK int pv_parse_ip(const char *text, struct pv_address *out, struct pv_error *error);

/* Parses such an address with the length of its subnet's prefix, as in 192.0.2.1/24. */
PV_MUST_CHECK int pv_parse_subnet(const char *text, struct pv_subnet *out, struct pv_error *error);

/* Parses a prefix such as 192.0.2.0/24, or a single address. Host bits must be zero. */
PV_MUST_CHECK int pv_parse_prefix(const char *text, struct pv_prefix *out, struct pv_error *error);

#define PV_ADDRESS_TEXT_SIZE 46

/* Formats a MAC, IPv4 or IPv6 address, and returns @text. */
const char *pv_format_address(char text[PV_ADDRESS_TEXT_SIZE], const struct pv_address *address);

#define PV_PREFIX_TEXT_SIZE (PV_ADDRESS_TEXT_SIZE + 4)

/* Formats a prefix with its length, and returns @text. */
const char *pv_format_prefix(char text[PV_PREFIX_TEXT_SIZE], const struct pv_prefix *prefix);

#define PV_TIME_TEXT_SIZE 32

/* Formats a time as 2030-01-31T12:00:00Z, and returns @text. */
const char *pv_format_time(char text[PV_TIME_TEXT_SIZE], uint64_t time_ns);

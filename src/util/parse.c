/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses and formats the values of configuration files and command lines. */
#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "util/nearest.h"
#include "util/parse.h"

static const char decimal[] = "0123456789";

int pv_parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *out,
		    struct pv_error *error)
{
	size_t digits = strspn(text, decimal);
	uint64_t value = strtoull(text, NULL, 10); /* saturates above every maximum */

	if (digits == 0 || text[digits] != '\0' || value < min || value > max)
		return pv_fail(error, EINVAL,
			       "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, min,
			       max);
	*out = value;
	return 0;
}

static const struct unit {
	const char *name;
	uint64_t ns;
} units[] = {
	{ "d", 86400 * PV_NS_PER_S }, { "h", 3600 * PV_NS_PER_S }, { "m", 60 * PV_NS_PER_S },
	{ "s", PV_NS_PER_S },	      { "ms", PV_NS_PER_MS },	   { "us", PV_NS_PER_US },
};

/* Returns the largest unit of which @ns is a whole multiple, or the smallest unit for 0. */
static const struct unit *largest_unit(uint64_t ns)
{
	const struct unit *unit = units;

	while (unit < &units[PV_COUNT(units) - 1] && (ns == 0 || ns % unit->ns != 0))
		unit++;
	return unit;
}

/*
 * Reads the digits and the fraction at the start of @text, and returns what follows them. This is
 * not strtod(), which follows the embedding program's locale and takes "nan" and hex.
 */
static const char *read_decimal(const char *text, double *value)
{
	const char *rest = text;
	double divisor = 1;

	for (*value = 0; isdigit((unsigned char)*rest); rest++)
		*value = 10 * *value + (*rest - '0');
	if (rest == text || *rest != '.')
		return rest;
	/* One division makes 0.3 the nearest double. Further digits would not change it. */
	for (rest++; isdigit((unsigned char)*rest); rest++) {
		if (divisor < 1e18) {
			*value = 10 * *value + (*rest - '0');
			divisor *= 10;
		}
	}
	*value /= divisor;
	return rest;
}

/* Like read_decimal(), and also reads an exponent, which Python prints in small numbers: 1e-05. */
static const char *read_scientific(const char *text, double *value)
{
	const char *rest = read_decimal(text, value), *digits;
	double power = 1;
	size_t n_digits;

	if (rest == text || tolower((unsigned char)*rest) != 'e')
		return rest;
	digits = rest + 1 + (rest[1] == '-' || rest[1] == '+');
	n_digits = strspn(digits, decimal);
	if (n_digits == 0 || n_digits > 2)
		return rest;
	for (long left = strtol(digits, NULL, 10); left > 0; left--)
		power *= 10;
	*value = rest[1] == '-' ? *value / power : *value * power;
	return digits + n_digits;
}

int pv_parse_share(const char *text, double *out, struct pv_error *error)
{
	double value;
	const char *rest = read_scientific(text, &value);
	const bool percent = strcmp(rest + strspn(rest, " "), "%") == 0;

	if (rest == text || (!percent && *rest != '\0') || value > (percent ? 100 : 1))
		return pv_fail(error, EINVAL,
			       "'%s' is not a share; write it from 0%% to 100%%, or from 0 to 1",
			       text);
	*out = percent ? value / 100 : value;
	return 0;
}

int pv_parse_bit_rate(const char *text, double *out_bps, struct pv_error *error)
{
	static const char *const suffixes[] = { "", "bit", "bit/s", "b/s", "bps" };
	static const char prefixes[] = "kmgt";
	double value;
	const char *number_end = read_scientific(text, &value);
	const char *rest = number_end + strspn(number_end, " ");
	const char *prefix = *rest != '\0' ? strchr(prefixes, tolower((unsigned char)*rest)) : NULL;

	for (const char *at = prefixes; prefix != NULL && at <= prefix; at++)
		value *= 1000;
	rest += prefix != NULL;
	/* A capital B would mean bytes. */
	if (number_end == text || *rest == 'B' || value < 1 || value > 1e15 ||
	    pv_find_word(rest, suffixes, PV_COUNT(suffixes)) < 0)
		return pv_fail(error, EINVAL,
			       "'%s' is not a rate in bits a second; write it as 64k, 100M or 2.5G",
			       text);
	*out_bps = value;
	return 0;
}

int pv_parse_duration(const char *text, uint64_t min_ns, uint64_t max_ns, uint64_t *out_ns,
		      struct pv_error *error)
{
	const struct unit *min = largest_unit(min_ns), *max = largest_unit(max_ns);
	double value;
	const char *rest = read_decimal(text, &value);

	for (size_t i = 0; rest != text && i < PV_COUNT(units); i++) {
		double ns = value * (double)units[i].ns + 0.5;

		if (strcasecmp(rest + strspn(rest, " "), units[i].name) == 0 &&
		    ns >= (double)min_ns && ns < (double)max_ns + 1) {
			*out_ns = (uint64_t)ns;
			return 0;
		}
	}
	return pv_fail(error, EINVAL,
		       "'%s' is not a duration from %" PRIu64 "%s to %" PRIu64
		       "%s; write a number and one of us, ms, s, m, h and d",
		       text, min_ns / min->ns, min->name, max_ns / max->ns, max->name);
}

int pv_parse_time(const char *text, uint64_t *out_ns, struct pv_error *error)
{
	struct tm parts = { 0 };
	const char *rest = strptime(text, "%Y-%m-%d", &parts);
	time_t time_s;
	int day;

	if (rest != NULL && *rest != '\0' && strchr("Tt ", *rest) != NULL) {
		rest = strptime(rest + 1, "%H:%M:%S", &parts);
		if (rest != NULL)
			rest = *rest == 'z' ? rest + 1 : strptime(rest, "%z", &parts);
	}
	day = parts.tm_mday;
	time_s = -parts.tm_gmtoff;
	time_s += timegm(&parts); /* moves 30 February on into March */
	if (rest == NULL || *rest != '\0' || parts.tm_mday != day || time_s < 0 ||
	    time_s > UINT32_MAX)
		return pv_fail(error, EINVAL,
			       "'%s' is not a time like 2030-01-31 or 2030-01-31T12:00:00Z", text);
	*out_ns = (uint64_t)time_s * PV_NS_PER_S;
	return 0;
}

const char *pv_format_prefix(char text[PV_PREFIX_TEXT_SIZE], const struct pv_prefix *prefix)
{
	char address[PV_ADDRESS_TEXT_SIZE];

	inet_ntop(prefix->ipv6 ? AF_INET6 : AF_INET, prefix->address, address, sizeof(address));
	snprintf(text, PV_PREFIX_TEXT_SIZE, "%s/%u", address, prefix->len);
	return text;
}

const char *pv_format_time(char text[PV_TIME_TEXT_SIZE], uint64_t time_ns)
{
	time_t time_s = (time_t)(time_ns / PV_NS_PER_S);
	struct tm parts;

	strftime(text, PV_TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&time_s, &parts));
	return text;
}

int pv_find_word(const char *text, const char *const words[], size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (strcasecmp(text, words[i]) == 0)
			return (int)i;
	return -1;
}

int pv_parse_word(const char *text, const char *const words[], size_t n, const char *what,
		  struct pv_error *error)
{
	const int found = pv_find_word(text, words, n);

	if (found >= 0)
		return found;
	pv_error_set(error, "'%s' is not %s", text, what);
	pv_error_offer(error, text, "use one of:", words, n);
	return -EINVAL;
}

size_t pv_count_words(const char *const *words)
{
	size_t n = 0;

	while (words[n] != NULL)
		n++;
	return n;
}

int pv_parse_switch(const char *text, bool *out, struct pv_error *error)
{
	static const char *const words[] = { "off", "on", "false", "true", "no", "yes" };
	const int found = pv_find_word(text, words, PV_COUNT(words));

	if (found < 0)
		return pv_fail(error, EINVAL, "'%s' is neither on nor off", text);
	*out = found % 2;
	return 0;
}

int pv_parse_name(const char *text, char out[PV_NAME_SIZE], struct pv_error *error)
{
	size_t len =
		strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");

	if (len == 0 || len >= PV_NAME_SIZE || text[len] != '\0' || strchr("-_.", text[0]) != NULL)
		return pv_fail(error, EINVAL,
			       "'%s' is not a name; use 1 to %d letters, digits, '-', '_' and '.', "
			       "and start with a letter or a digit",
			       text, PV_NAME_SIZE - 1);
	memcpy(out, text, len + 1);
	return 0;
}

int pv_parse_mac(const char *text, struct pv_mac *out, struct pv_error *error)
{
	const char *end;
	size_t len;

	if (strlen(text) != 3 * sizeof(out->bytes) - 1 ||
	    sodium_hex2bin(out->bytes, sizeof(out->bytes), text, strlen(text), ":-", &len, &end) <
		    0 ||
	    len != sizeof(out->bytes) || *end != '\0')
		return pv_fail(error, EINVAL, "'%s' is not a MAC address like 02:00:5e:10:00:01",
			       text);
	return 0;
}

int pv_parse_ip(const char *text, struct pv_address *out, struct pv_error *error)
{
	const bool ipv6 = strchr(text, ':') != NULL;

	*out = (struct pv_address){ .len = ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN };
	if (inet_pton(ipv6 ? AF_INET6 : AF_INET, text, out->bytes) != 1)
		return pv_fail(error, EINVAL,
			       "'%s' is not an IP address like 192.0.2.1 or 2001:db8::1", text);
	if (!pv_address_is_unicast(out) && (ipv6 || out->bytes[0] != IN_LOOPBACKNET))
		return pv_fail(error, EINVAL,
			       "'%s' cannot name one machine on a wire; take a unicast address",
			       text);
	return 0;
}

int pv_parse_subnet(const char *text, struct pv_subnet *out, struct pv_error *error)
{
	const size_t address_len = strcspn(text, "/");
	char address[PV_ADDRESS_TEXT_SIZE];
	uint64_t len;

	snprintf(address, sizeof(address), "%.*s", (int)address_len, text);
	if (pv_parse_ip(address, &out->address, error) < 0)
		return -EINVAL;
	if (text[address_len] == '\0' ||
	    pv_parse_number(text + address_len + 1, 0, UINT64_C(8) * out->address.len, &len,
			    error) < 0)
		return pv_fail(error, EINVAL,
			       "'%s' needs the length of its network's prefix, as in %s/%d", text,
			       address, out->address.len == PV_IPV4_LEN ? 24 : 64);
	out->prefix_len = (uint8_t)len;
	return 0;
}

const char *pv_format_address(char text[PV_ADDRESS_TEXT_SIZE], const struct pv_address *address)
{
	const uint8_t *b = address->bytes;

	if (address->len != PV_MAC_LEN)
		return inet_ntop(address->len == PV_IPV4_LEN ? AF_INET : AF_INET6, b, text,
				 PV_ADDRESS_TEXT_SIZE);
	snprintf(text, PV_ADDRESS_TEXT_SIZE, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2],
		 b[3], b[4], b[5]);
	return text;
}

int pv_parse_prefix(const char *text, struct pv_prefix *out, struct pv_error *error)
{
	size_t address_len = strcspn(text, "/");
	char address[INET6_ADDRSTRLEN] = "";
	bool ipv6 = strchr(text, ':') != NULL, stray_bits = false;
	int family = ipv6 ? AF_INET6 : AF_INET;
	uint64_t len = ipv6 ? 128 : 32; /* a bare address stands for itself */

	*out = (struct pv_prefix){ .ipv6 = ipv6 };
	if (address_len < sizeof(address))
		memcpy(address, text, address_len);
	if (inet_pton(family, address, out->address) != 1 ||
	    (text[address_len] != '\0' &&
	     pv_parse_number(text + address_len + 1, 0, len, &len, error) < 0))
		return pv_fail(error, EINVAL,
			       "'%s' is not a prefix like 192.0.2.0/24 or 2001:db8::/32", text);
	out->len = (uint8_t)len;

	for (size_t bit = len; bit < 8 * sizeof(out->address); bit++) {
		uint8_t mask = 0x80 >> bit % 8;

		stray_bits |= (out->address[bit / 8] & mask) != 0;
		out->address[bit / 8] &= (uint8_t)~mask;
	}
	if (stray_bits)
		return pv_fail(error, EINVAL,
			       "'%s' has bits set past its length; did you mean %s/%u?", text,
			       inet_ntop(family, out->address, address, sizeof(address)), out->len);
	return 0;
}

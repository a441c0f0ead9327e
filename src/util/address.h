/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses, as configuration gives them to the data plane. All are in network byte order. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pv_mac {
	uint8_t bytes[6];
};

/* Multicast or broadcast. */
static inline bool pv_mac_is_group(const struct pv_mac *mac)
{
	return mac->bytes[0] & 1;
}

#define PV_MAC_LEN 6
#define PV_IPV4_LEN 4
#define PV_IPV6_LEN 16

/* Of any of the three lengths, or of length 0 for none. The bytes past it are zero. */
struct pv_address {
	uint8_t bytes[PV_IPV6_LEN];
	uint8_t len;
};

static inline struct pv_address pv_address_of(const void *bytes, size_t len)
{
	struct pv_address address = { .len = (uint8_t)len };

	memcpy(address.bytes, bytes, len);
	return address;
}

static inline bool pv_address_equal(const struct pv_address *a, const struct pv_address *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

/* A node's own address on a wire, and the length of the prefix that its neighbors there share. */
struct pv_subnet {
	struct pv_address address;
	uint8_t prefix_len;
};

static inline bool pv_subnet_has(const struct pv_subnet *subnet, const struct pv_address *address)
{
	const size_t whole = subnet->prefix_len / 8, rest = subnet->prefix_len % 8;

	return address->len == subnet->address.len &&
	       memcmp(address->bytes, subnet->address.bytes, whole) == 0 &&
	       (rest == 0 ||
		(address->bytes[whole] ^ subnet->address.bytes[whole]) >> (8 - rest) == 0);
}

/* The last address of an IPv4 network that is more than a pair. */
static inline bool pv_subnet_is_broadcast(const struct pv_subnet *subnet,
					  const struct pv_address *address)
{
	uint32_t value;

	if (address->len != PV_IPV4_LEN || subnet->prefix_len > 30)
		return false;
	memcpy(&value, address->bytes, sizeof(value));
	return (uint32_t)(~be32toh(value) << subnet->prefix_len) == 0 &&
	       pv_subnet_has(subnet, address);
}

/* Whether an IP address can be one machine's: not multicast, broadcast, loopback or all zeros. */
static inline bool pv_address_is_unicast(const struct pv_address *address)
{
	static const uint8_t zeros[PV_IPV6_LEN - 1];
	const uint8_t first = address->bytes[0];

	if (address->len == PV_IPV4_LEN)
		return first != 0 && first != 127 && first < 224;
	return first != 0xff && (memcmp(address->bytes, zeros, sizeof(zeros)) != 0 ||
				 address->bytes[sizeof(zeros)] > 1);
}

struct pv_prefix {
	uint8_t address[16]; /* IPv4 takes the first four bytes */
	uint8_t len;
	bool ipv6;
};

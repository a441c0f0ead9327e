/* SPDX-License-Identifier: BSD-3-Clause */
/* MAC and IP addresses, subnets and prefixes. All addresses are in network byte order. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pv_mac {
	uint8_t bytes[6];
};

/* Returns true for a multicast or broadcast address. */
static inline bool pv_mac_is_group(const struct pv_mac *mac)
{
	return mac->bytes[0] & 1;
}

#define PV_MAC_LEN 6
#define PV_IPV4_LEN 4
#define PV_IPV6_LEN 16

/*
 * A MAC, IPv4 or IPv6 address, told apart by len, or no address if len is 0. The unused bytes are
 * zero, so that addresses can be compared whole.
 */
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

/* A node's own address on a link or LAN, and the length of the prefix that its neighbors share. */
struct pv_subnet {
	struct pv_address address;
	uint8_t prefix_len;
};

/* Returns true if @address is of the same family as @subnet and lies within its prefix. */
static inline bool pv_subnet_has(const struct pv_subnet *subnet, const struct pv_address *address)
{
	const size_t whole = subnet->prefix_len / 8, rest = subnet->prefix_len % 8;

	return address->len == subnet->address.len &&
	       memcmp(address->bytes, subnet->address.bytes, whole) == 0 &&
	       (rest == 0 ||
		(address->bytes[whole] ^ subnet->address.bytes[whole]) >> (8 - rest) == 0);
}

/* Returns true for the last address of an IPv4 subnet. A /31 or /32 has no broadcast address. */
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

/* Returns true unless the IP @address is multicast, broadcast, reserved, loopback or zero. */
static inline bool pv_address_is_unicast(const struct pv_address *address)
{
	static const uint8_t zeros[PV_IPV6_LEN - 1];
	const uint8_t first = address->bytes[0];

	if (address->len == PV_IPV4_LEN)
		return first != 0 && first != 127 && first < 224;
	return first != 0xff && (memcmp(address->bytes, zeros, sizeof(zeros)) != 0 ||
				 address->bytes[sizeof(zeros)] > 1);
}

/* A prefix of inner addresses. */
struct pv_prefix {
	uint8_t address[16]; /* IPv4 takes the first four bytes */
	uint8_t len;	     /* in bits */
	bool ipv6;
};

/* Returns true if all addresses of @inner lie within @outer. */
static inline bool pv_prefix_covers(const struct pv_prefix *outer, const struct pv_prefix *inner)
{
	const struct pv_subnet subnet = { pv_address_of(outer->address, PV_IPV6_LEN), outer->len };
	const struct pv_address address = pv_address_of(inner->address, PV_IPV6_LEN);

	return outer->ipv6 == inner->ipv6 && outer->len <= inner->len &&
	       pv_subnet_has(&subnet, &address);
}

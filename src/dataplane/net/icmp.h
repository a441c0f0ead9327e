/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads and writes the ICMP and ICMPv6 messages of a node, in IP packets without Ethernet headers.
 */
#pragma once

#include "dataplane/net/inet.h"

/* The longest ICMP error is as long as IPv6's minimum MTU. */
#define PV_ICMP_MAX_ERROR_LEN 1280

struct pv_icmp {
	uint8_t type;
	uint8_t code;
	uint8_t checksum[2];
	pv_be32 value;
};

/* Returns the ICMP message in a complete packet, or NULL if it has none with a right checksum. */
struct pv_icmp *pv_icmp_find(uint8_t *bytes, const struct pv_ip *ip);

/*
 * Writes an IP header at @out, in front of an ICMP message of @len bytes that is already in place,
 * and sets the message's checksum. Returns the packet's length.
 */
size_t pv_icmp_finish(uint8_t *out, const struct pv_address *from, const struct pv_address *to,
		      uint8_t ttl, size_t len);

/* IPv6 extension headers are at least this long. */
#define PV_EXTENSION_UNIT 8

/*
 * Returns the length of an IPv6 extension header of type @protocol. Returns 0 for other protocols,
 * and for a later fragment, in which no header follows.
 */
size_t pv_extension_len(uint8_t protocol, const uint8_t header[PV_EXTENSION_UNIT]);

/* Turns an echo request into its reply, in place. Returns false for any other packet. */
PV_MUST_CHECK bool pv_icmp_echo(uint8_t *bytes, const struct pv_ip *ip);

/* Returns the ICMP header for the error that the packet @ip exceeds @mtu. */
struct pv_icmp pv_icmp_too_big(const struct pv_ip *ip, unsigned int mtu);

/* Returns the ICMP header for the error that the destination of @ip is unreachable. */
struct pv_icmp pv_icmp_unreachable(const struct pv_ip *ip);

/*
 * Writes an IP packet of at most @max_len bytes with the error @kind about @packet, which may be
 * truncated. Returns its length, or 0 if the RFCs forbid an error about such a packet.
 */
size_t pv_icmp_error(uint8_t out[PV_ICMP_MAX_ERROR_LEN], size_t max_len,
		     const struct pv_address *from, struct pv_span packet, const struct pv_ip *ip,
		     struct pv_icmp kind);

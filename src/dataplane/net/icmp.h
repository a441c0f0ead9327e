/* SPDX-License-Identifier: BSD-3-Clause */
/* The ICMP and ICMPv6 messages that a node makes. All of these work on IP packets. */
#pragma once

#include "dataplane/net/inet.h"

/* The longest error: IPv6's least MTU. */
#define PV_ICMP_MAX_ERROR_LEN 1280

struct pv_icmp {
	uint8_t type;
	uint8_t code;
	uint8_t checksum[2];
	pv_be32 value;
};

/* The message in a packet that is all there, if it is ICMP with a right checksum; or NULL. */
struct pv_icmp *pv_icmp_find(uint8_t *bytes, const struct pv_ip *ip);

/* Puts an IP header at @out before the message of @len bytes, and sets its checksum. */
size_t pv_icmp_finish(uint8_t *out, const struct pv_address *from, const struct pv_address *to,
		      uint8_t ttl, size_t len);

/* The length of an IPv6 extension header, or 0 if it is none or no header follows it. */
#define PV_EXTENSION_UNIT 8
size_t pv_extension_len(uint8_t protocol, const uint8_t header[PV_EXTENSION_UNIT]);

/* Turns an echo request into its reply, which is as long. Returns false if it is none. */
PV_MUST_CHECK bool pv_icmp_echo(uint8_t *bytes, const struct pv_ip *ip);

/* The kinds of error about a packet: it exceeds @mtu, or its destination does not answer. */
struct pv_icmp pv_icmp_too_big(const struct pv_ip *ip, unsigned int mtu);
struct pv_icmp pv_icmp_unreachable(const struct pv_ip *ip);

/*
 * Writes an error about a @packet, which may be cut short, in at most @max_len bytes. Returns their
 * number, or 0 if such a packet must cause no error.
 */
size_t pv_icmp_error(uint8_t out[PV_ICMP_MAX_ERROR_LEN], size_t max_len,
		     const struct pv_address *from, struct pv_span packet, const struct pv_ip *ip,
		     struct pv_icmp kind);

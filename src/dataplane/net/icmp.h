/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads and writes the ICMP and ICMPv6 messages of a node, in IP packets without Ethernet headers.
 */
#pragma once

#include "dataplane/net/inet.h"
#include "util/rate_limit.h"

/* The longest ICMP error is as long as IPv6's minimum MTU. */
#define PV_ICMP_MAX_ERROR_LEN PV_IPV6_MIN_MTU

/* The rate of each token bucket that limits errors (RFC 1812, §4.3.2.8; RFC 4443, §2.4). */
#define PV_ICMP_ERROR_RATE pv_rate_of(1000, 100)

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

/* What an ICMP error shows of the packet that it is about. */
struct pv_quote {
	const uint8_t *ip; /* that packet's fixed IP header, or NULL if there is none */
	bool hidden;	   /* a first fragment ends before it would show whether there is one */
};

/* Looks for a quoted packet in the IP @packet, which may be truncated, damaged or a fragment. */
struct pv_quote pv_icmp_quote(struct pv_span packet);

/*
 * Cuts the quote of a complete and intact ICMP error, so that the packet has @len bytes, which must
 * be fewer than it has. Returns false, and changes nothing, for any other packet.
 */
PV_MUST_CHECK bool pv_icmp_shorten(uint8_t *bytes, const struct pv_ip *ip, size_t len);

/* Turns an echo request into its reply, in place. Returns false for any other packet. */
PV_MUST_CHECK bool pv_icmp_echo(uint8_t *bytes, const struct pv_ip *ip);

/* Why a packet was not forwarded, in the terms that ICMP and ICMPv6 share. */
enum pv_icmp_reason {
	PV_ICMP_NO_ROUTE,
	PV_ICMP_NO_HOST, /* there is a route, but it leads nowhere at present */
	PV_ICMP_NO_PORT,
	PV_ICMP_TTL_EXPIRED,
	PV_ICMP_BEYOND_SCOPE, /* only if pv_icmp_is_beyond_scope() */
};

/* Returns the ICMP header of the error for @reason, in the IP version of @ip. */
struct pv_icmp pv_icmp_kind(const struct pv_ip *ip, enum pv_icmp_reason reason);

/* Returns the ICMP header for the error that @ip exceeds @mtu. IPv6 is told at least 1280. */
struct pv_icmp pv_icmp_too_big(const struct pv_ip *ip, unsigned int mtu);

/* Returns whether @kind is an error of pv_icmp_too_big() about @ip. */
bool pv_icmp_is_too_big(const struct pv_ip *ip, struct pv_icmp kind);

/*
 * Returns whether only a link-local IPv6 source keeps @packet from being forwarded. Its sender is
 * owed "beyond scope of source address" (RFC 4443, §3.1).
 */
bool pv_icmp_is_beyond_scope(struct pv_span packet, const struct pv_ip *ip);

/*
 * Sets @kind to the error for a complete packet to the node's own address, which has no open port
 * and no protocol but UDP and ICMP. Returns false if there is none: for ICMP, for a fragment, and
 * for damaged UDP.
 */
PV_MUST_CHECK bool pv_icmp_closed(const uint8_t *bytes, const struct pv_ip *ip,
				  struct pv_icmp *kind);

/*
 * Returns whether the RFCs allow an error about @packet, which may be truncated. The caller must
 * rule out a subnet's broadcast address and frames to a group, and limit the rate.
 */
bool pv_icmp_may_report(struct pv_span packet, const struct pv_ip *ip);

/*
 * Writes an IP packet of at most @max_len bytes with the error @kind about @packet, and returns its
 * length. pv_icmp_may_report() must have allowed it.
 */
size_t pv_icmp_error(uint8_t out[PV_ICMP_MAX_ERROR_LEN], size_t max_len,
		     const struct pv_address *from, struct pv_span packet, const struct pv_ip *ip,
		     struct pv_icmp kind);

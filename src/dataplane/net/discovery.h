/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads and writes the messages of ARP (RFC 826) and neighbor discovery (RFC 4861) behind one
 * interface. Here a request is an ARP request or a neighbor solicitation, and a reply is an ARP
 * reply or a neighbor advertisement.
 */
#pragma once

#include "dataplane/net/inet.h"

/* The room that a caller gives for any frame of ARP, neighbor discovery or MLD. */
#define PV_DISCOVERY_MAX_LEN 96

/* One of a node's own addresses, with the port and VLAN that it is on. */
struct pv_own_address {
	struct pv_subnet subnet;
	struct pv_mac mac;
	uint16_t vlan;
	int port;
};

/* A received request or reply. An absent address has the length 0. */
struct pv_discovery {
	struct pv_address wanted;  /* the target of a request; absent in a reply */
	struct pv_address speaker; /* the address that resolves to @mac, if any */
	struct pv_address sender;  /* where a reply goes; not unicast in a probe for duplicates */
	struct pv_mac mac;	   /* the link-layer address that the message gives */
	bool no_override;	   /* @mac must not replace another one that is known */
};

static const struct pv_address pv_ipv6_unspecified = { .len = PV_IPV6_LEN };

/* Returns the solicited-node multicast group of an IPv6 @address (RFC 4291, §2.7.1). */
static inline struct pv_address pv_solicited_group(const struct pv_address *address)
{
	const uint8_t *b = address->bytes;

	return (struct pv_address){ { 0xff, 0x02, [11] = 1, 0xff, b[13], b[14], b[15] },
				    PV_IPV6_LEN };
}

/* Returns the Ethernet address of an IPv6 multicast @group. */
static inline struct pv_mac pv_group_mac(const struct pv_address *group)
{
	const uint8_t *b = group->bytes;

	return (struct pv_mac){ { 0x33, 0x33, b[12], b[13], b[14], b[15] } };
}

/* Parses @frame into @message. Returns false unless it is a well-formed request or reply. */
PV_MUST_CHECK bool pv_discovery_read(const struct pv_packet *frame,
				     const struct pv_framing *framing,
				     struct pv_discovery *message);

/* Writes a frame with a request for the target @wanted, and returns its length. */
size_t pv_discovery_ask(uint8_t *out, const struct pv_own_address *own,
			const struct pv_address *wanted);

/* Writes a frame with the reply to @request, and returns its length. */
size_t pv_discovery_answer(uint8_t *out, const struct pv_own_address *own,
			   const struct pv_discovery *request);

/* Writes a gratuitous ARP or an unsolicited advertisement, and returns the frame's length. */
size_t pv_discovery_announce(uint8_t *out, const struct pv_own_address *own);
